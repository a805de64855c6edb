"""A message's mentions: its typed values, its private spans, and phrases known from elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from rsel.privacy.spans import Span
from rsel.templates.filling import SLOT
from rsel.templates.mentions import FAMILIES, Mention, describe
from rsel.text.language import is_common
from rsel.text.lists import listed
from rsel.text.tokens import Phrases, is_unspaced, key_of
from rsel.values.document import Document, per_document
from rsel.values.value import Text, Value, ValueSpan

WHOLE, PART = "whole", "part"
_LIGHT = {"from", "to", "until", "till", "by", "in", "at", "on", "for", "leaving", "check"}
"""Function words that still tell what a question is about."""
_JOINING = ("s", "the", "a", "of", "in", "at", "on", "and", "by", "to", "for", "from", "is")


@dataclass(frozen=True)
class Glossary:
    """What many customers' conversations share. Nothing in it is one person's."""

    labels: dict[str, str] = field(default_factory=dict)
    """Values that tools give, with the key that they come under."""
    weak: frozenset[str] = frozenset()
    """Keys of those that are more often ordinary words."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The key of what a spelling stands for. A relative date is never written as that."""
    vocabulary: frozenset[str] = frozenset()
    """Words that agents write in lower case."""

    @cached_property
    def phrases(self) -> Phrases[str]:
        return Phrases((text, text) for text in self.labels)

    @cached_property
    def label_of(self) -> dict[str, str]:
        return {key: self.labels[text] for key, text in self.phrases.meanings.items()}

    @cached_property
    def known_words(self) -> frozenset[str]:
        return self.vocabulary | listed("function_words") | {"<", ">"}


class MarkedMessage(NamedTuple):
    document: Document
    private: Sequence[Span]

    @property
    def slots(self) -> list[tuple[int, int]]:
        """Those that its text has already."""
        text = self.document.text
        return [slot.span() for slot in SLOT().finditer(text)] if "{" in text else []

    def words(self, outside: Iterable[Span | Mention] = ()) -> Iterator[tuple[int, str]]:
        """The place and key of each word that is not private, nor within one of `outside`."""
        document = self.document
        hidden = {
            n for one in (*self.private, *outside) for n in document.within(one.start, one.end)
        }
        return (
            (n, key) for n, key in enumerate(document.keys) if key.isalpha() and n not in hidden
        )

    def content(self) -> tuple[str, ...]:
        """Its last few words that say something, the last first."""
        return _content(self.document, *self.private)


@per_document
def _content(document: Document, *private: Span) -> tuple[str, ...]:
    function, words = listed("function_words"), MarkedMessage(document, private).words()
    kept = [key for _, key in words if key not in function or key in _LIGHT]
    return tuple(dict.fromkeys(reversed(kept)))[:6]


@per_document
def stated_values(document: Document) -> list[tuple[ValueSpan, bool]]:
    """The values that can be a slot by their form alone, each with whether it is `weak`."""
    spans = (span for span in document.spans if _may_be_slot(document, span))
    return [(span, _is_weak(document, span)) for span in spans]


def _may_be_slot(document: Document, span: ValueSpan) -> bool:
    """A lone capital says nothing at the start of a sentence, unless a verb follows."""
    first, word = span.tokens.start, document.words[span.tokens.start]
    if span.value.kind != "name" or len(span.tokens) > 1 or not word.isascii():
        return span.value.kind in (*FAMILIES, "address", "name", "identifier")
    if document.text[span.start : span.end].isupper():
        return len(word) < 4
    is_subject = word not in listed("ordinary_words") and document.word(first + 1) in listed(
        "verbs"
    )
    return is_subject or first not in document.breaks


def _is_weak(document: Document, span: ValueSpan) -> bool:
    first, after, kind = span.tokens.start, span.tokens.stop, span.value.kind
    written, language = document.text[span.start : span.end], document.locale.language
    if document.quoted[first] or written.lower() == "one" or span.value.keys == ("today",):
        return True
    if kind == "number":  # The numbers of a list, and 24/7.
        is_item = (
            len(written) == 1 and document.gap(after)[:2] in (". ", ") ") and after < len(document)
        )
        is_idiom = "24/7" in document.low[max(0, span.start - 3) : span.end + 2]
        return is_idiom or (is_item and (not first or document.closes(first)))
    if kind != "name":
        return kind == "identifier" and not document.is_capital(first)
    # The list of function words is English, and German gives every noun a capital.
    if language == "de" and all(is_common(document.words[n], language) for n in span.tokens):
        return True
    is_plain = written.removesuffix("s").isupper() or written[:-1].lower() in listed("calendar")
    return (
        after == first + 1 and not is_unspaced(written) and (is_plain or first in document.breaks)
    )


def literal_values(template: str) -> tuple[str, ...]:
    """The addresses, amounts, dates, times, numbers and proper names in a template's own text."""
    document = Document(SLOT().sub("{slot}", template) if "{" in template else template, None)
    weak = {span.start: is_weak for span, is_weak in stated_values(document)}
    kept = []
    for start, end, value, _ in document.spans:
        text = document.text[start:end]
        is_name = value.kind == "name" and start in weak and text.istitle()
        kept += [text] * (is_name or value.kind == "phone" or not weak.get(start, True))
    return tuple(dict.fromkeys(kept))


def find_mentions(
    message: MarkedMessage, glossary: Glossary, *known: Phrases[str]
) -> list[Mention]:
    """In order. They cover every private span, and none overlap.

    `known` are this conversation's facts and mentions. Of two readings, the longer wins.
    """
    document, stated = message.document, stated_values(message.document)
    options = list[_Option]()
    for phrases in *known, glossary.phrases:
        if found := phrases.find(document.keys):
            options += _phrases(document, found, 2 * (phrases is glossary.phrases), glossary)
    if not (options or stated or message.private):
        return []
    cover = _Cover(message)
    begun = {option.start for option in options if " " in document.text[option.start : option.end]}
    names = []
    for span, weak in stated:
        # A known address is found without the town that follows it here.
        if span.value.kind in FAMILIES or (
            span.value.kind == "address" and span.start not in begun
        ):
            options.append(_Option(1, span.start, span.end, span.value, weak))
        else:
            names.append((span, weak))
    for hidden in cover.private:
        if hidden.secret:
            cover.take_private(hidden, hidden.start, hidden.end)
    for option in sorted(options, key=lambda option: (option.start - option.end, option.rank)):
        rank, start, end, value, weak = option
        if not cover.is_hidden(start, end):
            cover.take(start, end, value, weak=weak)
        elif cover.may_split(start, end, is_own=rank == 0 and not weak):
            cover.take(start, end, value, private=True)
    for span, _ in names if cover.private else ():  # A name with a rare word is still one value.
        touching = [one for one in cover.private if one.start < span.end and span.start < one.end]
        if (
            touching
            and all(one.kind == "value" for one in touching)
            and cover.may_split(span.start, span.end, False)
        ):
            cover.take(span.start, span.end, None, private=True)
    cover.take_all_private()
    ordinary = listed("function_words", "ordinary_words")
    for span, weak in names:
        for start, end in cover.free(span.start, span.end):
            own = {document.keys[n] for n in document.within(start, end)}
            common = glossary.vocabulary.issuperset(own - ordinary)
            cover.take(start, end, None, weak=weak or (common and document.text[start].isascii()))
    mentions = cover.mentions
    if mentions[1:]:
        mentions = _with_regions(document.text, sorted(mentions, key=attrgetter("start")))
    describe(document, mentions, cover.slots)
    for mention in mentions:
        if alias := glossary.aliases.get(mention.keys[0]):
            mention.keys = (alias, *mention.keys)
        if mention.family == "text":
            mention.label = glossary.label_of.get(mention.keys[0], "")
    return mentions


def whole_names(document: Document, mentions: Sequence[Mention]) -> list[Mention]:
    """The names that their mentions cut up, as a person's name does "Trader Vic's".

    Either reading may be meant, so both are kept. The `order` of each says which it is.
    """
    wholes = []
    for span, _ in stated_values(document):
        if span.value.kind != "name":
            continue
        after, end = span.tokens.stop, span.end
        if document.word(after) == "s" and document.gap(after) == "'":
            goes_on = document.gap(after + 1) == " " and document.word(after + 1)
            if not goes_on or goes_on in listed("function_words"):
                end = document.ends[after]
        parts = [one for one in mentions if one.start < end and span.start < one.end]
        if any(one.secret or one.start < span.start or end < one.end for one in parts):
            continue
        unknown = [one for one in parts if one.weak or not one.label]
        if unknown and (parts[0].start, parts[0].end) != (span.start, end):
            text, private = document.text[span.start : end], any(one.private for one in parts)
            wholes.append(whole := Mention.of(text, None, span.start, private=private))
            describe(document, [whole])
            whole.order = WHOLE
            for part in unknown:
                part.order = PART
    return wholes


class _Option(NamedTuple):
    rank: int
    start: int
    end: int
    value: Value
    weak: bool


class _Cover:
    """The mentions that a message has so far, and the characters that are still free."""

    def __init__(self, message: MarkedMessage) -> None:
        self._document, self._text = message.document, message.document.text
        self.slots = message.slots
        self._taken = self._marked(self.slots)
        self.private = [span for span in message.private if 0 in self._taken[span.start : span.end]]
        self._hidden = self._marked((span.start, span.end) for span in self.private)
        self.mentions: list[Mention] = []

    def _marked(self, stretches: Iterable[tuple[int, int]]) -> bytearray:
        marks = bytearray(len(self._text) + 1)
        for start, end in stretches:
            marks[start:end] = b"\1" * (end - start)
        return marks

    def take(self, start: int, end: int, value: Value | None, **more: Any) -> Mention | None:
        if 1 in self._taken[start:end]:
            return None
        self._taken[start:end] = b"\1" * (end - start)
        self.mentions.append(Mention.of(self._text[start:end], value, start, **more))
        return self.mentions[-1]

    def take_private(self, span: Span, start: int, end: int) -> None:
        if mention := self.take(start, end, None, private=True, secret=span.secret):
            mention.kind, mention.family = span.kind, FAMILIES.get(span.kind, "text")

    def take_all_private(self) -> None:
        """What is left of each private span. One that is taken whole gives its mention its kind."""
        if not self.private:
            return
        by_place = {(mention.start, mention.end): mention for mention in self.mentions}
        for span in self.private:
            same = by_place.get((span.start, span.end))
            if same and span.kind not in ("value", *FAMILIES) and same.kind in ("value", "number"):
                same.kind, same.family, same.keys = (
                    span.kind,
                    "text",
                    (*same.keys, key_of(same.text)),
                )
            for start, end in self.free(span.start, span.end):
                self.take_private(span, start, end)

    def is_hidden(self, start: int, end: int) -> bool:
        return 1 in self._hidden[start:end]

    def may_split(self, start: int, end: int, is_own: bool) -> bool:
        """Only the conversation's own values may take part of a span, and only whole words."""
        hidden, text = self._hidden, self._text
        cuts_start, cuts_end = (
            start and hidden[start - 1] and hidden[start],
            hidden[end] and hidden[end - 1],
        )
        at_words = (not cuts_start or text[start - 1] in " #") and (
            not cuts_end or text[end] in " ,"
        )
        return not (cuts_start or cuts_end) or (is_own and at_words)

    def free(self, start: int, end: int) -> list[tuple[int, int]]:
        """The stretches of a span that are not taken, without the words that only join them."""
        if 1 not in self._taken[start:end]:
            return [(start, end)]
        document, runs = self._document, [list[int]()]
        for place in document.within(start, end):
            if self._taken[max(start, document.starts[place])]:
                runs.append([])
            elif document.keys[place] not in _JOINING:
                runs[-1].append(place)
        return [
            (max(start, document.starts[run[0]]), min(end, document.ends[run[-1]]))
            for run in runs
            if run
        ]


def _phrases(
    document: Document, found: list[tuple[int, int, str]], rank: int, glossary: Glossary
) -> Iterator[_Option]:
    text = document.text
    for first, after, original in found:
        keys, start, end = (
            document.keys[first:after],
            document.starts[first],
            document.ends[after - 1],
        )
        # Take in the plus of a phone number, or the bracket that ends a name.
        start -= not original[0].isalnum() and text[start - 1 : start] == original[0]
        end += original[-1] in ")）]+" and text[end : end + 1] == original[-1]
        is_everyday = listed("function_words").issuperset(keys)
        if rank and is_everyday and keys[1:] and not document.is_capital(after - 1):
            continue  # "I would like" is a song only where this conversation shows it to be.
        weak = is_everyday or "".join(keys) in glossary.weak
        yield _Option(rank, start, end, Text("".join(keys)), weak)


def _with_regions(text: str, mentions: list[Mention]) -> list[Mention]:
    """The initials in "San Diego, CA" belong to the value before them."""
    kept: list[Mention] = []
    for mention in mentions:
        last = kept[-1] if kept and len(mention.text) == 2 and mention.text.isupper() else None
        named = last and last.kind == "value" and last.text[0].isupper() and not last.weak
        if last and named and text[last.end : mention.start] in (" ", ", ") and not mention.private:
            last.end, last.text = mention.end, text[last.start : mention.end]
        else:
            kept.append(mention)
    return kept
