from dataclasses import replace

import numpy as np
import pytest
from selector_helpers import recalibrated

from rsel.core.progress import Progress
from rsel.data.read import read_conversations
from rsel.evaluation.systems import are_right, moments
from rsel.fitting.calibration import USUAL, _fit, fit_suggestions
from rsel.pipeline.confidence import EVIDENCE
from rsel.pipeline.query import encode
from rsel.rerank.utility import SAME

pytestmark = pytest.mark.usefixtures("no_threshold")


def test_the_first_suggestion_claims_its_own_rate_of_hits(selector, examples):
    snapshot = replace(selector.snapshot, detector=None)
    held_out = list(moments(snapshot, read_conversations([examples / "new-logs.jsonl"])))
    fitted = fit_suggestions(snapshot, held_out, Progress())
    selector, gaps = recalibrated(selector, fitted, detector=None), []
    for moment, query in zip(held_out, encode(snapshot, [m.prefix for m in held_out]), strict=True):
        found = selector.suggest(query)
        right = are_right(snapshot, moment, [one.template for one in found])
        gaps.append(np.array([one.confidence for one in found]) - right)
    first, *later = np.mean(gaps, 0)
    assert first == pytest.approx(0, abs=0.015)
    assert np.mean(later) < 0.015  # They may claim less, as each is capped by the one before.


@pytest.mark.parametrize("seed", range(3))
def test_a_blank_costs_the_usual_where_the_logs_have_none(seed):
    random = np.random.default_rng(seed)
    evidence = np.zeros((400, len(EVIDENCE)))
    evidence[:, 0] = random.normal(0, 2, 400)
    cosines = SAME + 0.1 * evidence[:, 0] + random.normal(0, 0.02, 400)  # So the scale is large.
    fitted = dict(zip(EVIDENCE, _fit(evidence, cosines, USUAL), strict=False))
    assert fitted["utility"] > 2
    assert (fitted["doubt"], fitted["blank"]) == pytest.approx((-1, -0.5), abs=0.01)
