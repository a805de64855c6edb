"""Learns under which facts agents used each reply.

A group that goes with some values of a key, and never with the others, has that condition. How
many uses it takes depends on the key: where nearly every statement after an order's status is
about one status, one use is enough.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from rsel.facts.keys import is_state
from rsel.facts.situation import (
    ACTION,
    FINDING,
    LOOKUP,
    OTHER,
    TURN,
    ClosedKeys,
    Situation,
    names_a_state,
    state_meant,
    states_said,
    subject_of,
)
from rsel.index.meaning import Meaning, spread_of
from rsel.index.pool import Pool
from rsel.index.sentences import SentenceVectors
from rsel.review.conditions.findings import unshown_findings
from rsel.review.conditions.grammar import UNKNOWN, Condition, Source
from rsel.review.groups import Groups
from rsel.templates.signature import signature
from rsel.text.acts import acts_of, thing_named
from rsel.text.lists import phrases

if TYPE_CHECKING:  # Its imports would slow every query's start.
    from rsel.index.occurrences import Occurrences

NEW = "*"
"""Marks a fact of a use that was not known at the agent's turn before."""
HIDDEN = f"{FINDING}=hidden"
"""The last fact of a use that came straight after a look-up whose outcome the logs lack."""
NOISE = 0.07
"""A value with a smaller share of a group's uses is taken for agents' slips."""
ALWAYS_KNOWN = 0.9
"""A group that had the fact in this share of its uses needs it."""
LIKELY = 0.6
"""The probability from which a condition is set."""
USUAL, AFTER_A_STATE, PRIOR_GROUPS = 0.005, 0.7, 3
"""The share of groups that are expected to depend on a key, and how many groups that counts for."""
TELLING_USES = 4
TELLING = 0.6
"""To name a value means something if this share of the replies that do so had that value."""
ALIKE, ABOUT_THE_SAME = 0.75, 0.55
"""The standard cosines from which a statement inherits a condition: on what customers tell, and on
what is looked up. Nearly any statement about an order depends on its status."""
FEWEST_REPORTS = 10
MOST_READ = 50_000


def facts_of_use(now: Situation, before: Situation, after_a_result: bool, is_hidden: bool) -> str:
    """What a use keeps of its situation: only the values that several customers share."""
    lines = (
        f"{NEW * (before.closed.get(key) != value or (after_a_result and key in _OF_EACH))}"
        f"{key}={value}"
        for key, value in sorted(now.closed.items())
    )
    return "\n".join([*lines, *[HIDDEN] * is_hidden])


_OF_EACH = (LOOKUP, "count")


@dataclass
class _ValueCounts:
    """One group's uses with one key, counted once a conversation."""

    values: Counter[str] = field(default_factory=Counter)
    new: int = 0

    def usual(self) -> list[str]:
        found = sorted(v for v, n in self.values.items() if n >= NOISE * self.values.total())
        return [value for value in found if value != OTHER] or found


def learn_conditions(
    pool: Pool, grouping: Groups, uses: "Occurrences", closed: ClosedKeys
) -> dict[int, list[Condition]]:
    """By row, for the replies that state something. A question is never untrue."""
    rows, heads = pool.find(uses.replies()), grouping.by_row(pool).tolist()
    columns = rows.tolist(), uses.conversations(), uses.table["facts"].to_pylist()
    logged = [use for use in zip(*columns, strict=True) if use[0] >= 0 and use[1] is not None]
    if not any(facts for *_, facts in logged):
        return {}
    read = np.argsort(-pool.counts(), kind="stable")[:MOST_READ].tolist()
    acts = {row: own for row in read if (own := acts_of(pool.logged(row))).stated}
    once = {(heads[row], id): facts or "" for row, id, facts in reversed(logged) if row in acts}
    totals = Counter(group for group, _ in once)
    tallies: defaultdict[str, defaultdict[int, _ValueCounts]] = defaultdict(
        lambda: defaultdict(_ValueCounts)
    )
    for (group, _), facts in once.items():
        for fact in facts.splitlines():
            key, _, value = fact.removeprefix(NEW).partition("=")
            tallies[key][group].values[value] += 1
            tallies[key][group].new += fact.startswith(NEW)

    reports = {heads[row] for row, own in acts.items() if own.reports}

    def condition(
        key: str, values: Sequence[str], group: int, source: Source, claims: bool
    ) -> Condition:
        """A reply that `claims` the fact, or nearly always had it, needs it to be known."""
        known = tallies[key][group].values.total() if group in tallies[key] else 0
        is_usual = known >= ALWAYS_KNOWN * max(1, totals[group])
        needed = (claims or is_usual) and not (key == LOOKUP and "ok" in values)
        return Condition(key, "=", (*values, *[UNKNOWN] * (not needed)), source)

    by_group: defaultdict[int, dict[str, Condition]] = defaultdict(dict)
    for key in sorted(tallies.keys() - {ACTION, TURN, FINDING}):
        if closed.is_incidental(key):
            continue
        for group, values in _dependent(key, tallies[key]):
            by_group[group][key] = condition(key, values, group, "learned", False)
    found = {row: dict(by_group.get(heads[row], {})) for row in acts}

    named = {row: keys for row in acts if (keys := _named(acts[row].stated, closed))}
    for key in _telling(named, tallies, heads):
        for row in (row for row, own in named.items() if key in own):
            tally, values = tallies[key].get(heads[row], _ValueCounts()), sorted(named[row][key])
            if 2 * sum(tally.values[value] for value in values) >= tally.values.total():
                # A level is also named in general: "Gold members get free shipping."
                addresses = any(any(phrases("addressing").find(own)) for own in acts[row].stated)
                claims = len(values) == 1 and (addresses or is_state(key)) and not acts[row].reports
                found[row][key] = condition(key, values, heads[row], "named", claims)
            elif key not in found[row]:  # "Only Gold members can" is said to all the others.
                found[row][key] = condition(key, tally.usual(), heads[row], "learned", False)

    for key in filter(names_a_state, sorted(tallies)):
        bar = ALIKE if key in closed.asked else ABOUT_THE_SAME
        own_values = {row: own[key].values for row, own in found.items() if key in own}
        others = [row for row in acts if row not in own_values and not acts[row].reports]
        if key not in closed.asked:
            others = [row for row in others if subject_of(key) & thing_named(pool.logged(row))]
        for row, alike in _inherited(others, own_values, bar, pool, grouping.sentences):
            # A cosine shows that a statement is about the state, but not which one it claims.
            alike = alike if key in closed.asked else set()
            alike |= set(tallies[key].get(heads[row], _ValueCounts()).values)
            if not alike >= set(closed.values.get(key, ())):
                found[row][key] = Condition(
                    key, "=", (*sorted(alike - {OTHER}), UNKNOWN), "learned"
                )

    shown = sum(
        tally.values.total() for group, tally in tallies[ACTION].items() if group in reports
    )
    are_shown = 2 * shown >= sum(map(totals.__getitem__, reports)) >= FEWEST_REPORTS
    for row in (row for row, own in acts.items() if own.reports):
        if are_shown:
            found[row][ACTION] = Condition(ACTION, "=", ("done",), "learned")
        elif tallies[TURN].get(heads[row], _ValueCounts()).usual() == ["later"]:
            found[row][TURN] = Condition(TURN, "=", ("later",), "learned")

    used = np.array([row for row, *_ in logged], np.int64)
    hidden = [(facts or "").endswith(HIDDEN) for *_, facts in logged]
    every, after = (np.bincount(used, own, len(pool)) for own in (None, hidden))
    unnamed = {row: own for row, own in acts.items() if row not in named}
    for row in unshown_findings(unnamed, every, after, pool, grouping.sentences):
        found[row][FINDING] = Condition(FINDING, "=", ("shown",), "learned")
    return {row: list(own.values()) for row, own in found.items() if own}


def _dependent(key: str, tallies: Mapping[int, _ValueCounts]) -> Iterator[tuple[int, list[str]]]:
    """The groups that probably depend on the key, with their values.

    Among those that come straight after the fact, the larger groups show how usual that is
    (empirical Bayes). Any other needs strong evidence, as values also go with subjects.
    """
    for is_new in (True, False):
        own = {g: t for g, t in tallies.items() if (2 * t.new >= t.values.total()) == is_new}
        base = sum((tally.values for tally in own.values()), Counter())
        usual = [tally.usual() for tally in own.values()]
        ratios = np.zeros(len(own))
        for i, (tally, values) in enumerate(zip(own.values(), usual, strict=True)):
            share = sum(map(base.__getitem__, values)) / base.total()
            if share < 1 or len(base) == 1:
                uses = sum(map(tally.values.__getitem__, values))
                slips = NOISE ** (tally.values.total() - uses)
                free = (1 - share) ** (tally.values.total() - uses)
                ratios[i] = share ** max(len(values) - uses, -20) / 2 ** (len(values) - 1)
                ratios[i] *= (slips + 1e-300) / (free + 1e-300)
        expected = prior = AFTER_A_STATE if is_new and (is_state(key) or key == LOOKUP) else USUAL
        telling = ratios[[tally.values.total() >= TELLING_USES for tally in own.values()]]
        for _ in range(30 * is_new):
            dependent = (prior * telling / (prior * telling + 1 - prior)).sum()
            prior = (dependent + PRIOR_GROUPS * expected) / (len(telling) + PRIOR_GROUPS)
        chances = prior * ratios / (prior * ratios + 1 - prior)
        yield from ((g, v) for g, v, p in zip(own, usual, chances, strict=True) if p >= LIKELY)


def _inherited(
    rows: Sequence[int],
    conditioned: Mapping[int, Sequence[str]],
    bar: float,
    pool: Pool,
    sentences: SentenceVectors,
) -> Iterator[tuple[int, set[str]]]:
    """Agents also state what they saw on another screen: "It has left our warehouse". Such a row
    gets the values of the statements with a condition that it is most like."""
    both = np.array([*conditioned, *rows], np.int64)
    places = sentences.find(pool.ids()[both])
    count, both = int((places[: len(conditioned)] >= 0).sum()), both[places >= 0].tolist()
    if not 0 < count < len(both):
        return
    vectors = sentences.vectors(places[places >= 0])
    standard = Meaning(spread=spread_of(vectors[:: len(both) // 500 + 1])).standard
    cosines = standard(vectors[count:] @ vectors[:count].T)
    negated = np.array([signature(pool.logged(row)).negated for row in both[:count]])
    for i in np.flatnonzero(cosines.max(1) >= bar).tolist():
        own = np.where(
            negated == signature(pool.logged(row := both[count + i])).negated, cosines[i], 0
        )
        nearest = np.flatnonzero(own >= max(bar, own.max() - 0.05)).tolist()
        if nearest:
            yield row, {value for j in nearest for value in conditioned[both[j]]} - {UNKNOWN}


def _named(sentences: Sequence[Sequence[str]], closed: ClosedKeys) -> dict[str, set[str]]:
    found = defaultdict(set)
    for key, value in (named for sentence in sentences for named in closed.named(sentence)):
        if not closed.is_incidental(key):
            found[key].add(value)
    for key in filter(is_state, closed.values):  # "On its way" names `shipped` too.
        said = {state for sentence in sentences for state in states_said(key, sentence)}
        if values := {value for value in closed.values[key] if state_meant(value) in said}:
            found[key] |= values
    return found


def _telling(
    named: Mapping[int, Mapping[str, set[str]]],
    tallies: Mapping[str, Mapping[int, _ValueCounts]],
    heads: Sequence[int],
) -> list[str]:
    right, tried = Counter[str](), Counter[str]()
    for row, own in named.items():
        for key, values in own.items():
            if tally := tallies.get(key, {}).get(heads[row]):
                right[key] += sum(tally.values[value] for value in values)
                tried[key] += tally.values.total()
    return sorted(key for key in tried if right[key] >= TELLING * tried[key])
