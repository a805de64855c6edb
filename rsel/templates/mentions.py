"""A value where it occurs: in a message, with the words around it, or in a field."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import chain, filterfalse, starmap, zip_longest
from typing import Any

from rsel.facts.records import Field
from rsel.facts.settings import RecordSettings
from rsel.text.lists import listed
from rsel.text.tokens import key_of
from rsel.values.document import Document, per_document
from rsel.values.value import Text, Value

CUE_REACH = 8
"""Tokens on either side of a value."""
FAMILIES = {"time": "time", "date": "date", "number": "number", "amount": "number"}
_FLAGS = {"true", "false", "yes", "no"}


@dataclass(slots=True, eq=False)
class Mention:
    text: str
    value: Value
    kind: str
    """`time`, `date`, `amount`, `number`, `address`, `value`, or the kind of a privacy span."""
    family: str
    """`time`, `date`, `number` or `text`. Values of one family can stand in for each other."""
    keys: tuple[str, ...]
    vaguer: tuple[str, ...]
    """Those of its value, and of what the logs show it to stand for."""
    start: int = 0
    end: int = 0
    private: bool = False
    secret: bool = False
    weak: bool = False
    """Often no value at all: "one", "today"."""
    label: str = ""
    """A fact's key, or the key that the logs' tool results give this value under."""

    # In a message.
    document: Document | None = None
    around: tuple[str, ...] = ("", "", "", "")
    """The two tokens before it and the two after it."""
    cues: tuple[str, ...] = ()
    """The content words near it, nearest first."""
    order: str = ""
    """Its place among the values of its family in its message."""
    question: tuple[str, ...] = ()
    """Content words of the agent's message that it answers."""

    # In a field, which makes it a fact.
    field: Field | None = None
    names: tuple[str, ...] = ()
    """The slot names that mean it."""
    settings: RecordSettings = RecordSettings()
    in_doubt: bool = False
    """Its unit or its zone is not known. It has the keys of each reading, and fills nothing."""

    # In its conversation.
    source: str = ""
    position: int | None = None
    exchange: int = 0
    """How many times the customer had taken the floor."""
    result: int = 0
    """How many tool results had come, its own included."""

    @classmethod
    def of(cls, text: str, value: Value | None = None, start: int = 0, **more: Any) -> "Mention":
        value = value or Text.parse(text)
        kind, keys = value.kind, value.keys
        if kind == "address":
            keys = (key_of(text), *keys)
        elif kind not in FAMILIES:
            kind = "value"
        family = FAMILIES.get(kind, "text")
        return cls(text, value, kind, family, keys, value.vaguer, start, start + len(text), **more)

    @property
    def is_flag(self) -> bool:
        return self.text.lower() in _FLAGS

    def matches(self, other: "Mention") -> bool:
        """As `Value.agrees`."""
        for key in self.keys:
            if key in other.keys or key in other.vaguer:
                return not self.value.conflicts(other.value)
        return bool(self.vaguer) and not set(self.vaguer).isdisjoint(other.keys)

    def reveals(self, secrets: Set[str]) -> bool:
        """Whether it, or a word of it, has one of these keys."""
        if not secrets:
            return False
        words = map(key_of, self.text.split()) if self.family == "text" else ()
        return not secrets.isdisjoint((*self.keys, *words))

    def shortens(self, other: "Mention") -> bool:
        """Whether it is the start of the other's name, as "Le Tasty" of "Le Tasty Diner"."""
        key = self.keys[-1]
        return self.family == "text" and len(key) > 4 and other.keys[-1].startswith(key)

    def sentence(self) -> range:
        """The tokens of its sentence, but no more than thirty on either side."""
        assert self.document is not None
        first = self.document.within(self.start, self.end).start
        own = self.document.sentence(first)
        return range(max(own.start, first - 30), min(own.stop, first + 30))


def describe(
    document: Document, mentions: Sequence[Mention], slots: Sequence[tuple[int, int]] = ()
) -> None:
    """Note what stands around each mention in its sentence. Another value is a `#` there."""
    marks = tuple([(one.start, one.end, one.weak, one.family) for one in mentions])
    for mention, found in zip(mentions, _surroundings(document, marks, *slots), strict=True):
        mention.document, (mention.around, mention.cues, mention.order) = document, found


@per_document
def _surroundings(
    document: Document, marks: tuple[tuple[int, int, bool, str], ...], *slots: tuple[int, int]
) -> list[tuple[tuple[str, ...], tuple[str, ...], str]]:
    """`around`, `cues` and `order` for each start, end, `weak` and `family`."""
    words, function = document.keys[:], listed("function_words")
    places, totals = [], dict[str, int]()
    for start, end, weak, family in marks:
        totals[family] = totals.get(family, 0) + 1
        places.append((own := document.within(start, end), family, min(totals[family], 3)))
        if not weak:
            words[own.start : own.stop] = "#" * len(own)
    for own in starmap(document.within, slots):
        words[own.start : own.stop] = "#" * len(own)
    found: list[tuple[tuple[str, ...], tuple[str, ...], str]] = []
    for own, family, nth in places:
        opening = max(document.sentence(own.start).start, own.start - CUE_REACH)
        closing = min(document.sentence(max(own.start, own.stop - 1)).stop, own.stop + CUE_REACH)
        left = [*_squeezed(words[opening : own.start][::-1]), "<", "<"]
        right = [*_squeezed(words[own.stop : closing]), ">", ">"]
        near = chain.from_iterable(zip_longest(right, left, fillvalue=""))
        cues = tuple(dict.fromkeys(filter(str.isalpha, filterfalse(function.__contains__, near))))
        around = left[1], left[0], right[0], right[1]
        found.append((around, cues, f"{nth}/{min(totals[family], 3)}"))
    return found


def _squeezed(words: list[str]) -> list[str]:
    if "#" not in words:
        return words
    return [word for n, word in enumerate(words) if word != "#" or n == 0 or words[n - 1] != "#"]
