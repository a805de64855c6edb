import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rsel import Progress
from rsel.core.dialogue import Conversation, Turn
from rsel.evaluation.examples import NegativeSampler, examples_of, split_logs
from rsel.fitting.lists import correction_weight
from rsel.fitting.regression import fit_logistic, fit_softmax
from rsel.index.channels import Channels
from rsel.retrieval.encoder import Encoder
from rsel.retrieval.vocabulary import Vocabulary
from rsel.training.loop import PATIENCE, Limit, Need, train
from rsel.training.pieces import TokenizedCorpus


def conversation(name, length):
    roles = ("user", "assistant")
    return Conversation(str(name), tuple(Turn(roles[i % 2], f"{name} {i}") for i in range(length)))


def run(limit, quality, need=None, **options):
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    groups = [{"params": model.parameters(), "lr": 0.1}]
    return train(
        model,
        groups,
        itertools.count(),
        lambda batch: -model.weight.sum(),
        lambda average: quality(average.weight.item()),
        5,
        limit,
        "",
        Progress(),
        need=need,
        **options,
    )


def test_training_stops_when_quality_stops_rising_and_keeps_the_best():
    trained = run(Limit(0, 1000), lambda weight: -abs(weight - 2))
    assert trained.model.weight.item() == pytest.approx(2, abs=0.3)
    assert PATIENCE * 5 < trained.steps < 100


def test_training_waits_longer_on_a_plateau_that_can_be_left():
    def quality(weight):
        return 1.0 if weight > 2 else 0.5

    assert quality(run(Limit(0, 1000), quality).model.weight.item()) == 0.5
    assert quality(run(Limit(0, 1000), quality, plateau=0.9).model.weight.item()) == 1


def test_training_stops_at_its_steps_or_when_its_time_is_gone():
    assert run(Limit(0, 37), float).steps == 37
    assert run(Limit(1e-9), float).steps == 1


@pytest.mark.parametrize(("epoch", "steps"), [(1, 10), (6, 18), (100, 25)])
def test_without_a_limit_the_data_sets_the_steps_however_slow_they_are(epoch, steps, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count(step=3600).__next__)
    monkeypatch.setattr("rsel.training.loop.time", clock)
    need = Need(epoch, passes=3, least=10, most=25)
    trained = run(Limit(), float, need)
    assert (trained.steps, trained.cut_short) == (steps, False)
    assert run(Limit(600), float, need).cut_short


@pytest.mark.parametrize("seed", range(5))
def test_a_split_covers_the_logs_and_keeps_copies_together(seed):
    logs = [conversation(n % 80, 2 + n % 80 % 9 * 2) for n in range(200)]
    split = split_logs(logs, True, np.random.default_rng(seed))
    parts = [split.encoder, split.reranker, split.tuning, split.report]
    assert all(parts) and sum(map(len, parts)) == 200
    assert sum(len({c.id for c in part}) for part in parts) == 80


def test_too_few_logs_have_no_split():
    assert (
        split_logs([conversation(n, 4) for n in range(50)], True, np.random.default_rng(0)) is None
    )


@pytest.mark.parametrize("length", [2, 9, 32, 33, 34, 57, 500])
def test_each_reply_of_a_long_conversation_is_trained_on_once(trained_index, length):
    (folder,) = {path.parent for path in trained_index.glob("*/words.npy")}
    corpus = TokenizedCorpus(
        [conversation("a", length)], Encoder.of(Vocabulary.load(folder), {}, Channels({}))
    )
    replies = [p.texts[(p.keys[:, 0] >= 0) & (p.roles == 1)] for p in corpus.pieces]
    assert np.concatenate(replies).tolist() == [[row, row] for row in range(1, length, 2)]


def test_after_a_change_of_topic_no_turn_is_predicted_from_another_conversation_alone(
    trained_index,
):
    (folder,) = {path.parent for path in trained_index.glob("*/words.npy")}
    encoder = Encoder.of(Vocabulary.load(folder), {}, Channels({}))
    corpus = TokenizedCorpus([conversation(n, 4 + 9 * n) for n in range(4)], encoder)
    random, piece = np.random.default_rng(0), corpus.pieces[0]
    for _ in range(20):
        joined = corpus.after_another(piece, random)
        assert 4 < len(joined.texts) <= 32 and joined.roles[-5] == 1
        assert (joined.texts[-4:] == piece.texts).all() and (joined.keys[-4] == -1).all()


def test_distractors_differ_and_come_from_other_conversations():
    cases = examples_of([conversation(n % 10, 6) for n in range(20)])
    for case in range(len(cases)):
        drawn = [cases[i] for i in NegativeSampler(cases).draw(case, 99, np.random.default_rng(0))]
        assert len({c.reply for c in drawn} - {cases[case].reply}) == len(drawn) > 20
        assert cases[case].conversation not in {c.conversation for c in drawn}


def test_fits_recover_the_weights_that_made_the_data():
    random = np.random.default_rng(0)
    features = random.normal(size=(3000, 8, 2)).astype(np.float32)
    chosen = (features @ [2.0, 0.0] + random.gumbel(size=(3000, 8))).argmax(1)
    weights, _ = fit_softmax(features, np.eye(8, dtype=bool)[chosen], 0.0, [1, 1], [1, 1])
    np.testing.assert_allclose(weights, [2, 0], atol=0.15)
    outcomes = 1.5 * features[:, 0, 0] - 1 + random.logistic(size=3000) > 0
    np.testing.assert_allclose(
        fit_logistic(features[:, 0, :1], outcomes, [0, 0]), [1.5, -1], atol=0.15
    )


def test_a_correction_counts_only_if_it_helps():
    random = np.random.default_rng(0)
    correct = np.eye(6, dtype=bool)[random.integers(6, size=500)]
    base, useful = (correct + random.normal(size=(500, 6)) for _ in range(2))
    assert correction_weight(base, useful, correct) == pytest.approx(1, abs=0.3)
    assert correction_weight(base, -useful, correct) == 0
