import numpy as np
import pytest

import rsel
from rsel.data.read import read_conversations
from rsel.privacy import Support
from rsel.progress import Progress
from rsel.retrieval.channels import take
from rsel.training.cases import cases_of
from rsel.training.pool_fit import calibrate


def test_the_first_suggestion_claims_its_own_rate_of_hits(trained_index, examples):
    chooser = rsel.Selector.load(trained_index)._chooser
    encoder = chooser.scorer.encoder
    cases = cases_of(list(read_conversations([examples / "new-logs.jsonl"])))
    calibrate(chooser, cases, Progress())
    gaps = []
    for case in cases:
        vectors = take(encoder.contexts([case.context]), 0)
        choices = chooser.choose(case.context, vectors, Support(t.text for t in case.context), 3)
        chosen = chooser.channels.split(chooser.index.vectors(np.array([c.row for c in choices])))
        (right,) = chooser.scorer.meaning.same(encoder.responses([case.reply]), chosen)
        gaps.append(chooser.confidences(choices) - right)
    first, *later = np.mean(gaps, 0)
    assert first == pytest.approx(0, abs=0.015)
    assert np.mean(later) < 0.015  # They may claim less, as each is capped by the one before.
