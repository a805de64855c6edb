"""What a message calls the values that it gives: "Purchase date: {date}", "my pin is 4471"."""

from collections.abc import Iterator

from rsel.core.recent import remembered
from rsel.text.acts import acts_of
from rsel.text.lists import listed
from rsel.text.patterns import pattern
from rsel.text.tokens import Tokens

LABEL_WORDS = 2
SELF_EVIDENT = ("email", "phone", "username", "order_number", "tracking_number")
"""Slots that need no label."""
_VALUE = pattern(r"\{(\w+)\}|(?<![^\s:#=\u3000-\uffff])(?=[a-z\d-]{4})[a-z-]*\d")
_SIGNS = frozenset(":：#=")


@remembered(4096)
def labels_in(text: str) -> tuple[str, ...]:
    """Of a redacted message. A short number is a quantity, as in "my order is 2 weeks late"."""
    return tuple(filter(None, _labels(Tokens(text))))


def _labels(tokens: Tokens) -> Iterator[str]:
    for value in _VALUE().finditer(tokens.low):
        if value[1] in SELF_EVIDENT:
            yield value[1]
        if value[1] != "name":  # "The name of the item" is another.
            first = tokens.within(*value.span()).start
            yield _label_before(tokens, first, is_slot=bool(value[1]))


def _label_before(tokens: Tokens, first: int, is_slot: bool) -> str:
    """Without a colon or an "is", only a number has a label, and of one word: "order 55120"."""
    end, links = first, listed("labels", "equals")
    while tokens.word(end - 1) in links:
        end -= 1
    is_linked = end < first or not _SIGNS.isdisjoint(tokens.gaps[first])
    content, start = acts_of(tokens.text).content, end
    most = LABEL_WORDS if is_linked else int(not is_slot and tokens.gaps[first] == " ")
    while end - start < most and tokens.word(start - 1) in content:
        start -= 1
        if tokens.gaps[start].strip(" -"):
            break
    return " ".join(tokens.words[start:end])
