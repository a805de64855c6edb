"""The distinct replies that can be suggested, as an Arrow table with a row for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from rsel.dialogue import Conversation
from rsel.privacy import find_specifics, reply_key

SCHEMA = pa.schema(
    [
        ("id", pa.uint64()),
        ("text", pa.large_string()),
        ("count", pa.int64()),
        ("conversation", pa.string()),
        ("turn", pa.int32()),
        ("specifics", pa.list_(pa.string())),
    ]
)

STANDARD_AFTER = 5
"""A reply given word for word in this many conversations states policy, not one case's facts."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    text: str
    count: int
    conversation: str | None
    turn: int
    specifics: list[str]
    """Addresses, prices, dates and the like that may be true of its own conversation alone."""


def reply_id(text: str) -> int:
    """The same for all spellings of a reply, in any index. Users see it as 16 hex digits."""
    return xxhash.xxh3_64_intdigest(reply_key(text).encode())


@dataclass(slots=True)
class _Uses:
    spellings: Counter[str] = field(default_factory=Counter)
    conversations: set[str] = field(default_factory=set)
    example: tuple[str | None, int] = (None, 0)
    curated: bool = False


class Pool:
    def __init__(self, table: pa.Table) -> None:
        self.table = table

    @classmethod
    def collect(cls, conversations: Sequence[Conversation], min_count: int = 1) -> "Pool":
        """One entry for each reply, in its commonest spelling. FAQ answers pass any `min_count`."""
        found: dict[int, _Uses] = {}
        for conversation in conversations:
            for turn in conversation.turns:
                if not turn.is_reply or not turn.text.strip():
                    continue
                uses = found.setdefault(reply_id(turn.text), _Uses())
                uses.spellings[turn.text] += 1
                if conversation.id is None:
                    uses.curated = True
                elif len(uses.conversations) < STANDARD_AFTER:
                    uses.conversations.add(conversation.id)
                    if uses.example[0] is None:
                        uses.example = (conversation.id, turn.position)
        rows = []
        for key, uses in found.items():
            text, count = uses.spellings.most_common(1)[0][0], uses.spellings.total()
            if count >= min_count or uses.curated:
                standard = uses.curated or len(uses.conversations) >= STANDARD_AFTER
                specifics = [] if standard else list(find_specifics(text))
                values = (key, text, count, *uses.example, specifics)
                rows.append(dict(zip(SCHEMA.names, values, strict=True)))
        return cls(pa.Table.from_pylist(rows, SCHEMA))

    @classmethod
    def load(cls, path: Path) -> "Pool":
        return cls(pa.ipc.open_file(pa.memory_map(str(path))).read_all())

    def save(self, path: Path) -> None:
        with pa.ipc.new_file(str(path), self.table.schema) as writer:
            writer.write_table(self.table)

    def __len__(self) -> int:
        return self.table.num_rows

    def __getitem__(self, row: int) -> Entry:
        return Entry(*(self.table.column(name)[row].as_py() for name in SCHEMA.names))

    def text(self, row: int) -> str:
        return self.table.column("text")[row].as_py()

    def column(self, name: str) -> list:
        return self.table.column(name).to_pylist()

    def rows(self, texts: Sequence[str]) -> np.ndarray:
        """The row of each text's reply, or -1 where the pool lacks it."""
        known = {key: row for row, key in enumerate(self.column("id"))}
        return np.array([known.get(reply_id(text), -1) for text in texts], np.int64)

    def counts(self) -> np.ndarray:
        return self.table.column("count").to_numpy()

    def sample(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """About `size` rows that stand for the pool, and how many rows each stands for.

        A reply's chance grows with its count. Its id decides, so the sample hardly changes when
        the pool does.
        """
        counts = self.counts()
        if len(counts) <= size:
            return np.arange(len(counts)), np.ones(len(counts), np.float32)
        priority = self.table.column("id").to_numpy() / 2.0**64 / counts
        cut = np.partition(priority, size)[size]
        rows = np.flatnonzero(priority < cut)
        return rows, np.maximum(1, 1 / (cut * counts[rows])).astype(np.float32)
