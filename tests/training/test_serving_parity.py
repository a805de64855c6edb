"""Exported models give torch's scores, whatever else is in the batch or the cache."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from rsel import Progress
from rsel.core.dialogue import Turn
from rsel.data import parse_context, read_conversations
from rsel.evaluation.examples import split_logs
from rsel.index.fitted import FusionWeights
from rsel.index.store import Draft
from rsel.pipeline.models import Models
from rsel.rerank.reranker import Reranker
from rsel.retrieval.encoder import Encoder
from rsel.training import stages
from rsel.training.settings import Settings


@pytest.fixture(scope="module")
def static_encoder(tiny_encoder, tmp_path_factory):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{tiny_encoder}/tokenizer.json")
    folder = str(tmp_path_factory.mktemp("static"))
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=32)]).save(folder)
    return folder


@pytest.fixture(
    scope="module",
    params=[
        ("esim", "tiny_encoder", 0, "cpu", "few logs"),
        ("dam", "tiny_encoder", 1, "cpu", "many logs"),
        ("esim", "static_encoder", 0, "cpu", "few logs"),
        ("esim", "tiny_encoder", None, "cuda", "few logs"),
        ("dam", "tiny_encoder", None, "cuda", "many logs"),
    ],
    ids=lambda case: "-".join(map(str, case)),
)
def models(request, examples, tmp_path_factory):
    """The trained torch models, and a function that opens their export with empty caches."""
    reranker, encoder, layers, device, size = request.param
    if device == "cuda":
        request.getfixturevalue("cuda")
    encoder = request.getfixturevalue(encoder)
    settings = Settings(60, (12, 30), encoder, layers, reranker, device, 0, True, 1)
    random = np.random.default_rng(0)
    logs = list(islice(read_conversations([examples / "support.jsonl"]), 150))
    with pytest.MonkeyPatch.context() as patch:
        if size == "many logs":
            patch.setattr(stages, "AFFORDABLE_TOKENS", 0)
        draft = Draft(tmp_path_factory.mktemp("index"))
        trainer = stages.Trainer(settings, random, Progress(), draft)
        trained = trainer.train(logs, split_logs(logs, True, random))
    assert trained.encoder.channels.informed == (size == "few logs")
    weights = FusionWeights(lists=trained.ranker.weights.lists | {"reranker": 1.0})
    trained = replace(trained, ranker=replace(trained.ranker, weights=weights))
    stored, encoder, graphs = trained.save(draft.folder), trained.encoder, trainer.networks.in_torch
    encoder = Encoder.of(encoder.vocabulary, graphs, encoder.channels, encoder.whitening)
    ranker = replace(trained.ranker, reranker=Reranker(stored.window, graphs, encoder))
    in_torch = replace(trained, encoder=encoder, ranker=ranker)
    return in_torch, lambda: Models.load(draft.folder, stored), device


@pytest.fixture
def lists(example_lists):
    contexts = [parse_context(item["context"]) for item in example_lists[:6]]
    contexts += [parse_context(["a"]), (Turn("user", ""),), parse_context(["no " * 300] * 45)]
    candidates = [[*item["candidates"], "", "yes " * 200] for item in example_lists[:9]]
    return contexts, candidates


def test_onnx_agrees_with_torch(models, lists):
    trained, load, device = models
    served = load()
    tolerance = 1e-4 if device == "cpu" else 2e-2  # cuDNN multiplies in TensorFloat-32.
    np.testing.assert_allclose(
        served.score_lists(*lists), trained.score_lists(*lists), atol=tolerance
    )
    assert np.ptp(served.ranker.reranker.corrections(*lists)) > 0.01


def test_a_score_ignores_padding_batch_and_neighbours(models, lists):
    _, load, _ = models
    together, alone = load().score_lists(*lists), load()
    for context, candidates, scores in zip(*lists, together, strict=True):
        single = [alone.score_lists([context], [[text]])[0][0] for text in candidates]
        np.testing.assert_allclose(single, scores, atol=1e-4)


def test_prefixes_that_share_a_pass_get_their_own_vectors(models, lists):
    encoder, context = models[1]().encoder, lists[0][-1]
    prefixes = [context[:end] for end in range(1, len(context))]
    for name, shared in encoder.contexts(prefixes).items():
        apart = [encoder.contexts([prefix])[name][0] for prefix in prefixes]
        np.testing.assert_allclose(shared, apart, atol=1e-5)


def test_a_new_turn_is_the_only_one_encoded(models):
    encoder, sizes = models[1]().encoder, []
    context = parse_context(["hello", "how can i help", "my order", "which one", "the lamp"])
    encoder.contexts([context[:4]])
    graph = encoder.graphs["turn"]
    encoder.graphs["turn"] = lambda **arrays: sizes.append(len(arrays["ids"])) or graph(**arrays)
    encoder.contexts([context])
    assert sizes == [1]


def test_esim_shows_its_word_alignment(models):
    reranker, context = (
        models[1]().ranker.reranker,
        parse_context(["hello", "hi", "my parcel is late"]),
    )
    found = reranker.alignment(context, "which parcel")
    if not reranker.window.joined:
        assert found is None
        return
    assert (found.context[-4:], found.reply) == (
        ["my", "parcel", "is", "late"],
        ["which", "parcel"],
    )
    np.testing.assert_allclose(found.weights.sum(1), 1, atol=1e-5)
    assert found.context[found.weights[1].argmax()] == "parcel"
    assert reranker.alignment(context, "") is None
