"""The tokenizer and the frozen word table that every model of an index reads."""

from collections.abc import Iterator, Sequence, Sized
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from rsel.core.dialogue import CONTEXT_TURNS

TURN_TOKENS = 128
"""A longer turn keeps its start and its end, where the question usually stands."""

_TURN_CHARACTERS = 16 * TURN_TOKENS


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, table: np.ndarray) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A typed "[SEP]" is text.
        self.tokenizer = tokenizer
        self.table = table  # [V, E], half precision
        self._unknown = {tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        marked = tokenizer.encode("a")
        words = [i for i, special in enumerate(marked.special_tokens_mask) if not special]
        self._opening = np.array(marked.ids[: words[0]], np.int64)
        self._closing = np.array(marked.ids[words[-1] + 1 :], np.int64)

    @classmethod
    def load(cls, folder: Path, prefix: str = "") -> "Vocabulary":
        tokenizer = Tokenizer.from_file(str(folder / f"{prefix}tokenizer.json"))
        return cls(tokenizer, np.asarray(np.load(folder / f"{prefix}words.npy", mmap_mode="r")))

    def save(self, folder: Path, prefix: str = "") -> None:
        self.tokenizer.save(str(folder / f"{prefix}tokenizer.json"), pretty=False)
        np.save(folder / f"{prefix}words.npy", self.table)

    def tokenize(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Token ids of each text, without special tokens."""
        rows = []
        half = TURN_TOKENS // 2
        for start in range(0, len(texts), 4096):
            clipped = [clip(text) for text in texts[start : start + 4096]]
            for encoding in self._encode(clipped):
                ids = encoding.ids
                kept = ids if len(ids) <= TURN_TOKENS else ids[:half] + ids[-half:]
                rows.append(np.array(kept, np.int64))
        return rows

    def unknown_share(self, texts: Sequence[str]) -> float:
        """Of the texts' letters and digits, the share that the tokenizer cannot spell."""
        unknown = total = 0
        for text in map(clip, texts):
            encoding = self.tokenizer.encode(text, add_special_tokens=False)
            total += sum(map(str.isalnum, text))
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
                if token in self._unknown:
                    unknown += sum(map(str.isalnum, text[start:end]))
        return unknown / max(1, total)

    def _encode(self, texts: Sequence[str]) -> list[Encoding]:
        """The offsets may be missing."""
        if len(texts) > CONTEXT_TURNS:  # For fewer, waking its threads takes longer than the work.
            return self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [self.tokenizer.encode(text, add_special_tokens=False) for text in texts]

    def with_special_tokens(self, ids: np.ndarray) -> np.ndarray:
        """A turn as the pretrained model expects it."""
        return np.concatenate([self._opening, ids, self._closing])

    def embed(self, ids: np.ndarray) -> np.ndarray:
        return self.table[ids].astype(np.float32)


def clip(text: str) -> str:
    """The start and the end of a very long text, which bounds the work on it."""
    if len(text) <= 2 * _TURN_CHARACTERS:
        return text
    return f"{text[:_TURN_CHARACTERS]} {text[-_TURN_CHARACTERS:]}"


def pad(rows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Stack rows of different length, at least one wide; the mask is True where real."""
    if len(rows) == 1 and len(rows[0]):
        return rows[0][None].copy(), np.ones((1, len(rows[0])), bool)
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(max(1, lengths.max())) < lengths[:, None]
    padded = np.zeros(mask.shape + rows[0].shape[1:], rows[0].dtype)
    padded[mask] = np.concatenate(rows)
    return padded, mask


def length_groups(
    rows: Sequence[Sized], tokens: int, padding: float = np.inf
) -> Iterator[np.ndarray]:
    """Positions of rows of similar length: about `tokens` a group, with at most `padding` in it."""
    lengths = np.array([max(1, len(row)) for row in rows])
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        longest = lengths[order[start]]
        group = order[start : start + max(1, tokens // longest)]
        group = group[(longest - lengths[group]).cumsum() <= padding]
        yield group
        start += len(group)
