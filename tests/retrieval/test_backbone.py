import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from rsel.retrieval.models.backbone import load_backbone


@pytest.fixture(scope="module")
def three_layers(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    AutoModel.from_pretrained(tiny_encoder, num_hidden_layers=3).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(folder)
    return str(folder)


def layers_in(backbone, wanted=lambda weight: True):
    """The number of each layer, and None for the weights outside them."""
    names = (name for name, weight in backbone.named_parameters() if wanted(weight))
    return {int(n.partition(".layer.")[2][0]) if ".layer." in n else None for n in names}


@pytest.mark.parametrize(("asked", "kept"), [(0, 0), (2, 2), (3, 3), (12, 3), (None, 3)])
def test_only_pretrained_layers_are_kept(three_layers, asked, kept):
    backbone, _ = load_backbone(three_layers, asked)
    assert layers_in(backbone) == {None, *range(kept)}
    whole = load_backbone(three_layers)[0].state_dict()
    for name, weight in backbone.state_dict().items():
        if "word_embeddings" not in name:  # A placeholder: the vocabulary holds the word table.
            assert torch.equal(whole[name], weight), name


@pytest.mark.parametrize(("frozen", "tuned"), [(0, {None, 0, 1, 2}), (1, {1, 2}), (5, set())])
def test_the_layers_above_the_frozen_ones_are_tuned(three_layers, frozen, tuned):
    backbone, _ = load_backbone(three_layers)
    backbone.above(frozen).requires_grad_()
    assert layers_in(backbone, lambda weight: weight.requires_grad) == tuned
