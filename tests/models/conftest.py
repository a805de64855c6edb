"""Tiny rankers and random inputs for them."""

import pytest
import torch

from rsel.rerank.models import MODELS, Hints

WIDTH = 8
SIZES = {
    "esim": {"hidden": 6},
    "dam": {"layers": 1, "turns": 4, "length": 7, "filters": (6, 4)},
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(params=[0, 2], ids=["published", "hinted"])
def features(request):
    return request.param


@pytest.fixture(params=MODELS)
def ranker(request, seed, features):
    model = MODELS[request.param](WIDTH, hint_features=features, **SIZES[request.param])
    # Published starting weights are so small that a leak could hide under the tolerance.
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.15 * torch.randn_like(weight))
    return model.eval()


@pytest.fixture
def draw(ranker, features):
    """Makes the arguments of `forward`, with texts of uneven lengths."""

    def text(*shape):
        lengths = torch.randint(1, shape[-1] + 1, (*shape[:-1], 1))
        return torch.randn(*shape, WIDTH), torch.arange(shape[-1]) < lengths

    def arguments(batch=3, candidates=4, turns=3, words=6, response_words=5):
        turns = 1 if ranker.joined else turns
        context, context_mask = text(batch, turns, words)
        context_mask[0, :-1] = False
        hints = Hints(
            torch.rand(batch, candidates, turns, words, response_words),
            torch.randn(batch, candidates, turns, words, features),
            torch.randn(batch, candidates, response_words, features),
        )
        response = text(batch, candidates, response_words)
        return context, context_mask, *response, hints if features else None

    return arguments
