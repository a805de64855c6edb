"""Chooses from one context's shortlist, by expected utility."""

import math
from bisect import insort
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property

import numpy as np

from rsel.pipeline.likeness import utilities_of
from rsel.pipeline.promises import Promises
from rsel.pipeline.query import Query
from rsel.pipeline.scope import Scope
from rsel.pipeline.snapshot import Snapshot
from rsel.rerank.ranker import Candidate, fill_features
from rsel.rerank.utility import log_odds, softmax
from rsel.rerank.votes import with_votes
from rsel.retrieval.retriever import Shortlist

CALLED_FOR = 0.5
"""The probability of the replies that depend on a state, from which the reply turns on it."""
COVERED = 0.7
"""How far a suggestion covers the replies that mean the same in other words."""
SLACK = 0.15
"""Of a score. No further reply is filled for a gain below this."""


class Choice:
    """The shortlist is a distribution over what the agent means to send. Rows that may not be
    offered are part of it, since they show what the context calls for."""

    def __init__(
        self, snapshot: Snapshot, query: Query, shortlist: Shortlist, scope: Scope
    ) -> None:
        self._snapshot, self._query, self._scope = snapshot, query, scope
        self.shortlist, self._groups = shortlist, snapshot.pool.groups[rows := shortlist.rows]
        self.chances, self._kept = softmax(shortlist.matches), 1.0
        self.utilities = utilities_of(snapshot, shortlist)
        if shortlist.votes and shortlist.votes.weights.any():
            self.chances = with_votes(self.chances, rows, shortlist.votes, self.utilities)
        self._open = np.ones(len(rows), bool) if scope.logged is None else scope.logged[rows]
        self._depends = scope.depending(rows)
        if self._depends @ self.chances >= CALLED_FOR and not scope.typed:
            self._open &= ~self._unchecked
        if scope.holds is not None:  # Nothing does for a reply that needs a fact which is lacking.
            self.chances = self.chances * scope.holds[rows]
        self._promises = Promises(snapshot, shortlist, query.context)
        self._candidates: dict[int, Candidate] = {}
        self.withdrawn: list[int] = []
        """The rows that would have come first, but are out of place."""

    def picks(
        self,
        top: int,
        among: Sequence[Candidate] | None = None,
        may_show: Callable[[dict[str, float]], bool] | None = None,
    ) -> list[Candidate]:
        """Each adds most to those before it, and gets that as its score. They end where `may_show`
        refuses the best evidence that another could have."""
        picks: list[Candidate] = []
        while len(picks) < top:
            if picks and may_show and not may_show(self._best_evidence(picks)):
                break
            if among is None:
                best = self._best(picks, 1)
            else:
                gains = self._gains(picks)
                scored = (one.gaining(gains[one.place]) for one in among if gains[one.place])
                best = sorted(scored, key=lambda one: -one.score)[:1]
            if not best:
                break
            picks += best
        return picks

    def rivals(self, picks: Sequence[Candidate], count: int) -> list[Candidate]:
        """The best others for the first place, each of a group of its own."""
        taken = {int(self._groups[pick.place]) for pick in picks}
        return self._best((), count, taken) if count > 0 else []

    def as_first(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """With the score that each has for the first place."""
        gains = self._gains(())
        return [one.gaining(max(gains[one.place], 1e-30)) for one in candidates]

    def evidence(self, picks: Sequence[Candidate]) -> list[dict[str, float]]:
        """What each pick's confidence is made from, beside its own features."""
        left, found = self.chances, []
        for number, pick in enumerate(picks):
            utility, same = self.utilities.utility[pick.place], self.utilities.same[pick.place]
            if self._depends[pick.place]:  # To claim the same state is to say much the same.
                alike = self._snapshot.reviewed.conditions.alike(self.shortlist.rows, pick.row)
                same = np.maximum(same, COVERED * alike)
            found.append(self._evidence(utility @ left, same @ left, pick.match, number > 0))
            left = left * (1 - np.maximum(utility, same))
        return found

    def _best_evidence(self, picks: Sequence[Candidate]) -> dict[str, float]:
        """No reply has more of any kind, after these picks."""
        utility, same, taken = self.utilities.utility, self.utilities.same, [p.place for p in picks]
        left = self.chances * (1 - np.maximum(utility[taken], same[taken])).prod(0)
        meant = same @ left + COVERED * (self._depends @ left) * self._depends
        rest = self._gains(picks) > 0
        best = np.stack([utility @ left, meant]).max(1, initial=0, where=rest).clip(max=1)
        return self._evidence(best[0], best[1], self.shortlist.matches.max(), follows=True)

    def _evidence(
        self, utility: np.ndarray, same: np.ndarray, match: float, follows: bool
    ) -> dict[str, float]:
        evidence = {
            "utility": log_odds(utility),
            "same": log_odds(same),
            "share": max(self._log_share, -5),
            "kept": math.log(max(self._kept, 0.01)),
            "lift": (match - self.shortlist.sampled.mean()) / 10,
            "follows": follows,
        }
        return {name: float(value) for name, value in evidence.items()}

    @cached_property
    def _log_share(self) -> float:
        """The shortlist's, of the whole pool's probability."""
        shortlist, sample = self.shortlist, self._snapshot.retriever.sample
        outside = ~sample.among(shortlist.rows)
        outside &= True if self._scope.voters is None else self._scope.voters[sample.rows]
        inside = np.logaddexp.reduce(shortlist.matches)
        rest = np.logaddexp.reduce(shortlist.sampled[outside], initial=-np.inf)
        return inside - np.logaddexp(inside, rest)

    @cached_property
    def _unchecked(self) -> np.ndarray:
        """Where the reply turns on a state, a statement that ignores it may say the opposite."""
        return ~self._depends & self._scope.stating(self.shortlist.rows)

    def _gains(self, taken: Iterable[Candidate]) -> np.ndarray:
        """The expected utility that each reply adds; 0 for one that may not stand beside them."""
        utilities, left, apart = self.utilities, self.chances, self._open
        for place in (pick.place for pick in taken):
            left = left * (
                1 - np.maximum(utilities.utility[place], COVERED * utilities.same[place])
            )
            apart = apart & ~utilities.paraphrases[place] & (self._groups != self._groups[place])
            apart = apart & ~self._unchecked if self._depends[place] else apart
        return np.maximum(utilities.utility @ left, 1e-30) * apart

    def _best(
        self, taken: Sequence[Candidate], count: int, but: Set[int] = frozenset()
    ) -> list[Candidate]:
        """Of any group `but` these. To fill a reply is slow and never raises its score, so as few
        are filled as can be."""
        kept: list[Candidate] = []
        gains, groups = self._gains(taken), set(but)
        for place in np.lexsort((-self.shortlist.matches, -gains)).tolist():
            if not gains[place] or (
                len(kept) == count and math.log(gains[place]) <= kept[-1].score + SLACK
            ):
                break
            if but and int(self._groups[place]) in groups:
                continue
            row = int(self.shortlist.rows[place])
            if place not in self._candidates and self._is_out_of_place(row):
                self._open[place] = False
                if not (taken or but or kept) and self._withdraw(place):
                    return self._best(taken, count)
            elif one := self._filled(place, row):
                groups.add(int(self._groups[place]))
                insort(kept, one.gaining(gains[place]), key=lambda one: -one.score)
                del kept[count:]
        return kept

    def _is_out_of_place(self, row: int) -> bool:
        scope = self._scope
        return scope.objects_to(row) or (not scope.typed and self._promises.is_contested(row))

    def _withdraw(self, place: int) -> bool:
        """What is out of place is not meant either, so its likes stop counting."""
        left = self.chances * (1 - 0.95 * self.utilities.utility[place])
        if (share := float(1 - self.chances.sum() + left.sum())) > 0.98:
            return False
        self.chances, self._kept = left / share, self._kept * share
        self.withdrawn.append(int(self.shortlist.rows[place]))
        return True

    def _filled(self, place: int, row: int) -> Candidate | None:
        if place not in self._candidates:
            if not self._scope.fits(row):
                self._open[place] = False
                return None
            entry, match = self._snapshot.pool[row], float(self.shortlist.matches[place])
            filled = self._query.fill(entry)
            one = Candidate(row, place, entry, filled, match, fill_features(filled))
            self._candidates[place] = self._snapshot.models.ranker.weighed(one)
        return self._candidates[place]
