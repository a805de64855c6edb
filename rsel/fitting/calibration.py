"""Fits confidence to how often it was right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rsel.core.progress import Progress
from rsel.evaluation.examples import Example
from rsel.evaluation.systems import Moment, cosines_at, suggestions_for
from rsel.fitting.pool import FEWEST_EXAMPLES
from rsel.fitting.regression import fit_logistic
from rsel.index.fitted import Calibration
from rsel.pipeline.confidence import EVIDENCE, RERANKED
from rsel.pipeline.objections import is_customers_turn
from rsel.pipeline.snapshot import Snapshot
from rsel.rerank.utility import SAME, nearness

USUAL = [0.8, 0.1, 0.4, 0.3, 0.0, -1.0, -0.5, 0.0, -0.5]
"""The coefficients with which EVIDENCE usually tells that a pick is near the agent's words."""
LEAST = (0, 0, 0.3, 0.3, 0)
"""Of the first of them. A strange context must not gain by having less of these."""
RARE = [EVIDENCE.index(name) for name in ("kept", "doubt", "blank")]
"""Logs may have no case of these, so their usual coefficients must not be scaled."""


def fit_suggestions(
    snapshot: Snapshot, moments: Sequence[Moment], progress: Progress
) -> Calibration:
    """With and without the reranker's score. Where rsel is silent by rule, nothing is learned."""
    before = snapshot.models.calibration
    spoken = [one for one in moments if not is_customers_turn(one.prefix.context)]
    if len(spoken) < FEWEST_EXAMPLES:
        return before
    prefixes = [moment.prefix for moment in spoken]
    (found,) = suggestions_for(snapshot, prefixes, ["rerank"], "Calibrating", progress)
    found = [[one for one in row if EVIDENCE[0] in one.features] for row in found]
    if not (picks := [one for row in found for one in row]):
        return before
    pairs = zip(spoken, found, strict=True)
    cosines = np.concatenate([cosines_at(snapshot, m, [s.template for s in r]) for m, r in pairs])
    evidence = np.array([[one.features.get(name, 0) for name in RERANKED] for one in picks])
    plain, reranked = _fit(evidence[:, :-1], cosines, USUAL), None
    if snapshot.models.ranker.reranker:
        reranked = _fit(evidence, cosines, [*USUAL[:-1], 0, USUAL[-1]])
    return replace(before, confidence=plain, reranked=reranked, calibrated=True)


def _fit(evidence: np.ndarray, cosines: np.ndarray, usual: list[float]) -> list[float]:
    """ "Means the same" is a loose label. So the evidence is weighed by how near each pick came,
    which tells better what can be sent, and only the scale of the sum is fitted to that label.

    Later suggestions are many and seldom right, and would make the first too sure. So they
    decide only what it costs to follow another."""
    follows, right = EVIDENCE.index("follows"), cosines >= SAME
    later = evidence[:, follows] > 0
    first, near = evidence[~later], nearness(cosines[~later])
    weighed = np.array(fit_logistic(first, near, usual, least=LEAST))
    weighed[RARE] = 0
    parts = np.column_stack([first @ weighed[:-1] + weighed[-1], first[:, RARE]])
    expected = [1, *(usual[place] for place in RARE), 0.5]
    scale, *rare, shift = fit_logistic(parts, right[~later], expected, least=(0.5, LEAST[RARE[0]]))
    weighed *= scale
    weighed[RARE] = rare
    fitted = [*weighed[:-1].tolist(), float(weighed[-1]) + shift]
    fitted[follows] = 0
    offsets = evidence[later] @ fitted[:-1] + fitted[-1]
    fitted[follows] = min(0, *fit_logistic(evidence[later, :0], right[later], [0], offsets))
    return fitted


def fit_pairs(
    snapshot: Snapshot, examples: Sequence[Example], random: np.random.Generator
) -> list[float]:
    """The confidence of a given reply, from true replies and as many random ones."""
    models, contexts = snapshot.models, [example.context for example in examples]
    shuffled = random.permutation(len(examples))
    pairs = [(one.reply, examples[i].reply) for one, i in zip(examples, shuffled, strict=True)]
    vectors = models.encoder.contexts(contexts)
    scores = np.stack(models.score_lists(contexts, pairs, vectors=vectors))
    leads = scores - snapshot.retriever.typical_scores(vectors)[:, None]
    truth = np.tile([1, 0], len(examples))
    return fit_logistic(leads.reshape(-1, 1), truth, models.calibration.pair_confidence)
