"""Knows a conversation again by hashes that hold none of its text: to erase it, and after that."""

from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from rsel.core.dialogue import Conversation
from rsel.data.messages import made_up_id
from rsel.index.occurrences import Occurrences, run_keys
from rsel.index.pool import owner
from rsel.privacy.customers import PARTICULAR

LONGEST_OPENING = 200
"""In turns."""
OWNERS = "owners.npy"


def load_owners(folder: Path) -> np.ndarray:
    """The `owner` of every conversation that the index has held, in this version or before."""
    return np.load(folder / OWNERS)


def save_owners(uses: Occurrences, folder: Path, *earlier: np.ndarray) -> None:
    own = np.fromiter(map(owner, set(uses.conversations()) - {None}), np.uint64)
    np.save(folder / OWNERS, np.unique(np.concatenate([own, *earlier])))


def was_erased(conversation: Conversation, marks: Container[int]) -> bool:
    return any(mark in marks for mark in _marks(conversation))


def _marks(conversation: Conversation) -> Iterator[int]:
    yield owner(conversation.id)
    if not conversation.number:
        return
    # Its id was made up from its text, so it was another before the conversation went on.
    yield from run_keys(conversation)
    said = 0
    for end, turn in enumerate(conversation.turns[:LONGEST_OPENING], 1):
        said += len(turn.text) * (turn.role == "user")
        if said >= PARTICULAR:
            yield owner(made_up_id(conversation.turns[:end]))
