"""What each use of a reply keeps for conditions to be learned from."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rsel.core.dialogue import Conversation, Turn
from rsel.core.errors import RselError
from rsel.core.progress import Progress
from rsel.data.values import keyword
from rsel.facts.focus import Known
from rsel.facts.situation import ClosedKeys, Situation, is_under_way, shows_an_action
from rsel.index.pool import reply_id
from rsel.review.conditions.grammar import When, parse_when
from rsel.review.conditions.learning import facts_of_use
from rsel.review.conditions.table import StoredConditions


def facts_of_uses(
    conversations: Sequence[Conversation],
    written: Sequence[Conversation],
    known: Sequence[Sequence[Known]],
    before: StoredConditions,
    progress: Progress,
) -> tuple[StoredConditions, list[list[str]]]:
    """With the closed keys and precedents of these logs; and a text for each of their replies.

    `known` has what held before each of their messages.
    """
    logs = [
        list(zip(c.turns, own, strict=True)) for c, own in zip(conversations, known, strict=True)
    ]
    closed = before.closed.extended(logs, _keys_in_prose(written, known))
    precedents = before.precedents.extended(logs, closed)
    whens = _whens([one for one in conversations if one.id is None], progress)
    return StoredConditions(closed, precedents), [
        [str(whens[_answer(one)])] * len(log) if one.id is None else list(_facts(log, closed))
        for one, log in zip(conversations, logs, strict=True)
    ]


def _keys_in_prose(written: Sequence[Conversation], known: Sequence[Sequence[Known]]) -> set[str]:
    prose, every = Counter[str](), Counter[str]()
    for conversation, own in zip(written, known, strict=True):
        for turn, after in zip(conversation.turns, own[1:], strict=False):
            if turn.role == "tool":
                every.update(after.newest)
                prose.update(() if turn.text.lstrip().startswith(("{", "[")) else after.newest)
    return {key for key, count in prose.items() if 2 * count > every[key]}


def _facts(log: Sequence[tuple[Turn, Known]], closed: ClosedKeys) -> Iterator[str]:
    before, now, acted, after_a_result = Situation(), Situation(), False, False
    has_spoken, result = False, ""
    for (turn, known), told in zip(log, closed.told(turn for turn, _ in log), strict=True):
        result = result if turn.role == "assistant" else turn.text * (turn.role == "tool")
        if turn.is_reply:
            now = closed.at(known, told, acted, has_spoken)
            yield facts_of_use(now, before, after_a_result, is_under_way(result, known))
        elif turn.role == "tool":
            acted, after_a_result = acted or shows_an_action(turn), True
        elif turn.role == "user" and now is not before:
            before, after_a_result = now, False
        has_spoken |= turn.role == "assistant"


def _whens(curated: Sequence[Conversation], progress: Progress) -> dict[int, When]:
    """An answer that stands in several rows may be sent under the conditions of any."""
    found, remarks = defaultdict(list), 0
    for one in curated:
        text = next((cell for key, cell in one.metadata.items() if keyword(key) == "when"), "")
        is_remark = bool(text) and text.lower() != "always" and not set(text) & set("=<>≥≤≠＝")
        remarks += is_remark
        try:
            found[_answer(one)].append(parse_when("" if is_remark else text))
        except RselError as error:
            reply = one.turns[-1].text[:40]
            raise RselError(f"in the `when` of {reply!r}, {error.problem}", error.fix) from None
    if remarks:
        progress.note(
            f"Warning: the `when` of {remarks:,} curated replies is not a condition such as "
            "status=shipped, so they may be suggested under any facts."
        )
    return {key: When.any_of(own) if all(own) else When() for key, own in found.items()}


def _answer(curated: Conversation) -> int:
    return reply_id(curated.turns[-1].template)
