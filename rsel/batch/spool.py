"""The logs, read once and cut into chunks on disk.

Reading ahead gives the number of turns and the metadata columns before any row is written, lets
standard input be gone through twice, and spreads one big file as well as many small ones.
"""

import os
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import xxhash

from rsel.batch.columns import MetadataColumns, metadata_of
from rsel.core.dialogue import Conversation, split_messages

CHUNK_REPLIES = 256
CHUNK_CHARACTERS = 1_000_000


@dataclass(frozen=True, slots=True)
class Chunk:
    """Whole conversations, scored and saved together."""

    digest: str
    """Of everything in it that can change a score."""
    replies: int
    start: int
    size: int


class Spool:
    def __init__(self, conversations: Iterable[Conversation], file: IO[bytes]) -> None:
        """`file` is a temporary one that no one else can write, since it holds pickles."""
        self._file = file
        self.chunks: list[Chunk] = []
        self.columns = MetadataColumns()
        for group, replies in _groups(conversations):
            for conversation, place in agent_turns(group):
                self.columns.observe(metadata_of(conversation, place))
            start = file.tell()
            size = file.write(pickle.dumps(group))
            self.chunks.append(Chunk(_digest(group), replies, start, size))
        self.replies = sum(chunk.replies for chunk in self.chunks)
        file.flush()

    def packed(self, chunk: Chunk) -> bytes:
        self._file.seek(chunk.start)
        return self._file.read(chunk.size)

    def packed_in_fork(self, chunk: Chunk) -> bytes:
        """Forks share their position in the file, so none may move it."""
        return os.pread(self._file.fileno(), chunk.size, chunk.start)

    def conversations(self, chunk: Chunk) -> list[Conversation]:
        return pickle.loads(self.packed(chunk))


def agent_turns(conversations: Iterable[Conversation]) -> Iterator[tuple[Conversation, int]]:
    """Each turn that gets a row, as its conversation and its index in `turns`."""
    for conversation in conversations:
        for place, turn in enumerate(conversation.turns):
            if turn.is_reply:
                yield conversation, place


def _groups(conversations: Iterable[Conversation]) -> Iterator[tuple[list[Conversation], int]]:
    group: list[Conversation] = []
    replies = characters = 0
    for conversation in conversations:
        group.append(conversation)
        replies += sum(turn.is_reply for turn in conversation.turns)
        characters += sum(len(turn.text) for turn in conversation.turns)
        if replies >= CHUNK_REPLIES or characters >= CHUNK_CHARACTERS:
            yield group, replies
            group, replies, characters = [], 0, 0
    if group:
        yield group, replies


def _digest(group: list[Conversation]) -> str:
    said = [
        (c.id, [(t.role, t.text, t.position, t.automatic) for t in split_messages(c.turns)])
        for c in group
    ]
    return xxhash.xxh3_128_hexdigest(ascii(said).encode())
