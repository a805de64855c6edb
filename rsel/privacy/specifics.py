"""Parts of a reply that may hold for one conversation only."""

import re
from collections.abc import Iterable


def find_specifics(text: str) -> tuple[str, ...]:
    """Numbers and proper names."""
    return tuple(re.findall(r"\d+(?:[.:,]\d+)*|(?<=[a-z] )[A-Z][a-z]+(?: [A-Z][a-z]+)*", text))


def specific_key(span: str) -> str:
    return " ".join(re.findall(r"\w+", span.casefold()))


class Support:
    """What a conversation has mentioned."""

    def __init__(self, context_texts: Iterable[str]) -> None:
        self._text = f" {specific_key(' '.join(context_texts))} "

    def missing(self, specifics: Iterable[str]) -> tuple[str, ...]:
        return tuple(s for s in specifics if f" {specific_key(s)} " not in self._text)
