"""Format 1 made up the id FILE:N for a conversation that came without one."""

import re

from rsel.core.dialogue import given_id
from rsel.index.occurrences import Occurrences


def marks_of_numbered(uses: Occurrences) -> set[int]:
    """Such an id is not made again, so the conversation is known by its last run of replies."""
    last = dict(zip(uses.conversations(), uses.runs().tolist(), strict=True))
    return {run for id, run in last.items() if id and re.search(r":\d+$", given_id(id))}
