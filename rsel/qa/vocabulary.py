"""The words that CAN reads and writes, and texts as tensors of them."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rsel.data.formats.stories import QAExample, spelled, words
from rsel.nn.device import tensor

PAD, UNKNOWN, START, ANSWERED, ASKED = range(5)
_SYMBOLS = ("<pad>", "<unknown>", "<start>", ".", "?")
Story = tuple[str, ...]


class QAVocabulary:
    """The symbols, the words of answers, those of clarifying questions, then all others.

    In this order, what may be written is a prefix: the first `answering` ids for an answer, and
    the first `writing` for either.
    """

    def __init__(self, spellings: Sequence[str], answering: int, writing: int) -> None:
        self.spellings, self.answering, self.writing = list(spellings), answering, writing
        self._ids = {word.casefold(): number for number, word in enumerate(spellings)}

    def __len__(self) -> int:
        return len(self.spellings)

    @classmethod
    def of(cls, examples: Sequence[QAExample]) -> "QAVocabulary":
        known = {symbol: symbol for symbol in _SYMBOLS}

        def add(texts: Iterable[str], commas: bool) -> int:
            for text in dict.fromkeys(texts):
                for word in spelled(text, commas):
                    known.setdefault(word.casefold(), word)
            return len(known)

        answering = add((example.answer for example in examples), True)
        writing = add((example.clarification for example in examples), True)
        add((text for e in examples for text in (*e.story, e.question, e.feedback)), False)
        return cls(list(known.values()), answering, writing)

    @classmethod
    def load(cls, path: Path) -> "QAVocabulary":
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        saved = {"spellings": self.spellings, "answering": self.answering, "writing": self.writing}
        path.write_text(json.dumps(saved) + "\n", encoding="ascii")

    def read(self, text: str) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words(text)]

    def target(self, text: str, end: int) -> list[int]:
        return [*(self._ids[word.casefold()] for word in spelled(text, commas=True)), end]

    def text(self, ids: Sequence[int]) -> str:
        return " ".join(self.spellings[number] for number in ids).replace(" ,", ",")

    def unknown(self, texts: Iterable[str]) -> list[str]:
        """Each word that was not in the training data, as it is first spelled."""
        found = (word for text in dict.fromkeys(texts) for word in spelled(text))
        return list(dict.fromkeys(word for word in found if word.casefold() not in self._ids))


class Batcher:
    def __init__(self, vocabulary: QAVocabulary, device: torch.device) -> None:
        self._ids, self._device = lru_cache(100_000)(vocabulary.read), device

    def inputs(
        self, stories: Sequence[Story], questions: Sequence[str]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The arguments of `CAN.read`. A text that recurs is there once, to be encoded once."""
        rows = {"": PAD}
        story = [[rows.setdefault(text, len(rows)) for text in story] for story in stories]
        question = [rows.setdefault(text, len(rows)) for text in questions]
        return self.texts(list(rows)), self.padded(story), self.padded([question])[0]

    def texts(self, texts: Sequence[str]) -> Tensor:
        return self.padded([self._ids(text) for text in texts])

    def padded(self, rows: Sequence[list[int]]) -> Tensor:
        lengths = np.fromiter(map(len, rows), np.int64)
        real = np.arange(max(1, lengths.max())) < lengths[:, None]
        ids = np.full(real.shape, PAD, np.int64)
        ids[real] = np.fromiter(chain.from_iterable(rows), np.int64)
        return tensor(ids, self._device)
