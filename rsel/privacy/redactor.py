"""Replace personal values with placeholders."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rsel.dialogue import Conversation, Role, Turn

_VALUE = re.compile(
    r"(?P<email>\b[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w)|(?P<handle>(?<!\w)@\w+)"
    r"|(?P<phone>\b\d{3}-\d{3}-\d{4}\b)|(?<=rder )(?P<order_number>\d{4,})"
    r"|(?<=Hi )(?P<name>[A-Z][a-z]+)"
)


@dataclass(frozen=True)
class Redactor:
    public: frozenset[str] = frozenset()
    enabled: bool = True

    @classmethod
    def fit(cls, conversations: Sequence[Conversation]) -> "Redactor":
        given: Counter[str] = Counter()
        for conversation in conversations:
            text = "\n".join(t.text for t in conversation.turns if t.role == "assistant")
            given.update({m[0] for m in _VALUE.finditer(text) if m["email"] or m["phone"]})
        return cls(frozenset(value for value, count in given.items() if count >= 5))

    @classmethod
    def off(cls) -> "Redactor":
        return cls(enabled=False)

    def as_dict(self) -> dict[str, Any]:
        return {"enabled": self.enabled, "public": sorted(self.public)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Redactor":
        return cls(frozenset(stored["public"]), stored["enabled"])

    def redact(self, conversation: Conversation) -> Conversation:
        if not self.enabled:
            return conversation
        live = self.live(conversation.names)
        turns = tuple(replace(turn, text=live.add(turn)) for turn in conversation.turns)
        return replace(conversation, turns=turns, names={})

    def redact_metadata(
        self, metadata: Mapping[str, str], conversation: Conversation
    ) -> dict[str, str]:
        live = self.live(conversation.names)
        return {key: value for key, value in metadata.items() if live.preview(value) == value}

    def live(self, names: Mapping[str, Role] = {}) -> "Live":
        return Live(self)


class Live:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._values: dict[str, set[str]] = {}

    def add(self, turn: Turn) -> str:
        if turn.role == "user" and self._redactor.enabled:
            for match in _VALUE.finditer(turn.text):
                self._values.setdefault(f"{{{match.lastgroup}}}", set()).add(match[0])
        return self.preview(turn.text)

    def preview(self, text: str) -> str:
        if not self._redactor.enabled:
            return text
        public = self._redactor.public
        return _VALUE.sub(lambda m: m[0] if m[0] in public else f"{{{m.lastgroup}}}", text)

    def fill(self, text: str) -> str:
        values = self._values.get("{order_number}", set())
        return text.replace("{order_number}", min(values)) if len(values) == 1 else text
