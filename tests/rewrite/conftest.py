import functools

import pytest

import rsel

SIZES = {
    "rewriter": {"width": 48, "heads": 2, "layers": 1, "decoder_layers": 1, "inner": 64},
    "rewriter-tagger": {"width": 32, "heads": 2, "layers": 1},
}


@pytest.fixture(scope="session")
def rewriter_folder(examples, tiny_encoder, tmp_path_factory):
    """A tiny rewriter that has learned the example set. Do not change it."""

    @functools.cache
    def trained(name, steps=200, device="cpu", **switches):
        return rsel.train(
            name,
            examples / "rewrites.jsonl",
            tmp_path_factory.mktemp(name),
            settings=SIZES[name] | {"rate": 5e-3, "batch": 16} | switches,
            steps=steps,
            encoder=tiny_encoder if name == "rewriter-tagger" else None,
            device=device,
        ).model

    return trained


@pytest.fixture(params=list(SIZES))
def either(request, rewriter_folder):
    return rewriter_folder(request.param)
