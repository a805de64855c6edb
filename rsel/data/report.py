"""An account of what was read, kept and dropped."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(slots=True)
class ReadReport:
    """Filled in while records are read; complete once the iterator is exhausted."""

    conversations: int = 0
    dropped: Counter[str] = field(default_factory=Counter)

    def lines(self) -> list[str]:
        return [f"Kept {self.conversations:,} conversations."]

    def as_dict(self) -> dict[str, object]:
        return {"conversations": self.conversations, "dropped": dict(self.dropped)}
