"""Put a conversation's own details back into a reply, where there is no doubt which are meant."""

import re
from collections import Counter, defaultdict

from rsel.dialogue import Role
from rsel.privacy import cues
from rsel.privacy.lexicon import HAN, before, lower, pattern
from rsel.privacy.names import Mention
from rsel.privacy.values import GUESS, SECRET, Value, key_of

_PLACEHOLDER = pattern(r"(?<!\{)\{([a-z_]+)\}(?!\})")
_TITLED = pattern(r"(?:mrs?|ms|mx|miss|dr|prof|herr|frau|mme|sra)\b|.*(?:先生|女士|小姐)$", re.I)
_SPOKEN_TO = pattern(
    r"(?:^|[,，.!?。！\n]|\{handle\}|您好|你好|的|\b(?:hi|hello|hey|hiya|dear|there|again|back"
    r"|morning|afternoon|evening|thanks|thank you|cheers"
    r"|sorry|bye|yes|no|ok|okay|sure|welcome|waiting))\s*$",
    re.I,
)
_GREETED = pattern(r"\b(?:hi|hello|hey|dear) $", re.I)
_SPOKEN_OF = pattern(rf"['’]s| [a-z]|(?![您你请再])[{HAN}]")
_SELF = pattern(r"(?:\b(?:name is|this is|i['’]m|i am|ing with)|[,.!\n~–—-]|^|我是|客服)\s*$", re.I)
_ANOTHER = pattern(
    r"(?:\b(?:new|replacement|another|other|second|our|return)\b|新)[^.!?,]{0,30}$", re.I
)
_LAST_FOUR = pattern(
    r"(?:\b(?:ending|ends|digits)(?: in| with| are)?:? |[*•]{2} ?|尾号[是为]?)$", re.I
)
_SAME_THING = {"acct": "account", "a/c": "account", "case": "ticket", "reservation": "booking"}
_SAME_THING |= {"member": "membership", "订单": "order", "": "order", GUESS: "order"}


class Details:
    """The candidates for each placeholder."""

    def __init__(self) -> None:
        self._values: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        """By kind and key: the text, empty if it may not be filled in, and the noun for it."""
        self._names: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def note(self, text: str, role: Role, values: list[Value], mentions: list[Mention]) -> None:
        for value in values:
            kind, key, shown = value.kind, value.key, text[value.start : value.end]
            if not kind or kind == "handle" or value.noun == SECRET:
                continue
            if kind in ("phone", "email"):
                if role == "assistant":
                    if not cues.is_customers(text, value.start):
                        self._values["theirs"].setdefault(key, ("", ""))
                        continue
                elif not cues.is_own(text, value.start):
                    if key in self._values["theirs"] or cues.is_third_partys(text, value.start):
                        continue
                    if kind == "phone" and len(text) > len(shown) + 12:
                        shown = ""  # It may be anyone's, so it only makes others doubtful.
            elif kind == "card_number":
                key = shown = key[-4:]
            if not self._values[kind].get(key, ("",))[0]:
                self._values[kind][key] = (shown.removeprefix("#"), value.noun)
        for mention in mentions:
            if mention.sure:
                self.note_name(text[mention.start : mention.end], mention.person)

    def note_name(self, name: str, person: str) -> None:
        self._names[person][name] = None

    def note_author(self, kind: str, value: str) -> None:
        shown = f"@{value}" if kind == "handle" else value
        self._values[kind][key_of(value, kind)] = (shown, "")

    def fill(self, text: str) -> str:
        if "{" not in text:
            return text
        uses = Counter(_PLACEHOLDER().findall(text))
        names = {
            "name": _one_person(list(self._names["user"])),
            "agent_name": _one_person(list(self._names["assistant"])),
        }

        def value(match: re.Match[str]) -> str:
            kind = match[1]
            if kind in names:
                return names[kind] if names[kind] and _is_a_party(text, match) else match[0]
            # Twice in one reply, a placeholder may stand for two values.
            return (uses[kind] == 1 and self._value(kind, text, match.start())) or match[0]

        return _PLACEHOLDER().sub(value, text)

    def _value(self, kind: str, text: str, start: int) -> str:
        candidates = self._values.get(kind, {})
        if len(candidates) != 1:
            return ""
        [(shown, noun)] = candidates.values()
        if kind in ("phone", "email"):
            meant = cues.is_customers(text, start)
        elif kind == "handle":
            meant = cues.is_addressed(text, start)
        elif before(_ANOTHER(), text, start):
            meant = False
        elif kind == "card_number":
            meant = bool(before(_LAST_FOUR(), text, start))
        else:  # A ticket's number is no booking's, and an invoice's is no order's.
            cue = cues.cue_before(text, start)
            if cue is None or kind == "tracking_number":
                meant = kind != "reference_number"
            else:
                meant = _SAME_THING.get(cue.noun, cue.noun) == _SAME_THING.get(noun, noun)
        return shown if meant else ""


def _is_a_party(text: str, placeholder: re.Match[str]) -> bool:
    """Whether the name is that of the writer or the reader, and not of someone spoken of."""
    start, end = placeholder.span()
    if placeholder[1] == "agent_name":
        return bool(before(_SELF(), text, start))
    if before(_GREETED(), text, start):
        return True
    return bool(before(_SPOKEN_TO(), text, start)) and not _SPOKEN_OF().match(text, end)


def _one_person(names: list[str]) -> str:
    """How to address the person, if all the names are forms of one: Dana, Dana Lee, Ms Lee."""
    plain = [name for name in names if not _TITLED().match(name)]
    if not plain:
        return names[0] if len({lower(name).replace(".", "") for name in names}) == 1 else ""
    fullest = max(plain, key=len)
    parts = lower(fullest).split()
    if not all(set(lower(name).split()) <= set(parts) for name in plain):
        return ""
    # What the person was called alone is their given name, whichever end of the full name it is.
    first = min(plain, key=len).split()[0]
    return first.title() if first.islower() or first.isupper() else first
