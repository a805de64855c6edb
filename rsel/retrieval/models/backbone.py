"""The sentence-transformers model that a build starts from."""

import copy
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from rsel.core.errors import RselError
from rsel.nn.masking import masked_mean
from rsel.retrieval.vocabulary import Vocabulary


class Backbone(nn.Module):
    """The model without its word table, which the vocabulary holds for all of an index's models."""

    def __init__(self, stages: list[nn.Module]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)  # None at all for a model of static word vectors.

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """Word vectors [B, L, E] and their mask -> unit sentence vectors [B, P]."""
        if not self.stages:
            return functional.normalize(masked_mean(words, mask), dim=-1)
        features = {"inputs_embeds": words, "attention_mask": mask.long()}
        for stage in self.stages:
            features = stage(features)
        return functional.normalize(features["sentence_embedding"].float(), dim=-1)

    def states(self, words: Tensor, mask: Tensor) -> Tensor:
        """As `forward`, before pooling: [B, L, E]."""
        if not self.stages:
            return words
        features = {"inputs_embeds": words, "attention_mask": mask.long()}
        return self.stages[0](features)["token_embeddings"]

    def above(self, frozen: int) -> nn.Module:
        """What lies above the lowest `frozen` Transformer layers; with 0, the whole model."""
        if not (frozen and self.stages):
            return self
        first, depth = self.stages[0], _depth(self.stages[0])
        stacks = [m for m in first.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
        return nn.ModuleList(layer for stack in stacks for layer in stack[frozen:])


def _depth(stage: Any) -> int:
    return stage.auto_model.config.num_hidden_layers if hasattr(stage, "auto_model") else 0


def load_backbone(name: str, layers: int | None = None) -> tuple[Backbone, Vocabulary]:
    """Open a model by name or folder, keeping at most `layers` Transformer layers."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        model = SentenceTransformer(name, device="cpu")
        if layers is not None and layers < _depth(model[0]):  # More would be random layers.
            shallow = {"num_hidden_layers": layers}
            model = SentenceTransformer(name, device="cpu", config_kwargs=shallow)
    except Exception as error:  # The hub, its HTTP client and the loaders share no base class.
        reason = str(error).strip().partition("\n")[0]
        raise RselError(
            f"cannot load the encoder {name!r}: {reason}",
            "check the name and the network, or give --encoder the folder of a saved "
            "sentence-transformers model.",
        ) from error

    first: Any = model.float().eval()[0]
    tokenizer = getattr(first.tokenizer, "backend_tokenizer", first.tokenizer)
    if not isinstance(tokenizer, Tokenizer):
        raise RselError(
            f"the encoder {name!r} has no tokenizer.json, which serving needs",
            "choose a model with a fast tokenizer.",
        )
    with torch.no_grad():
        if hasattr(first, "auto_model"):
            lookup = first.auto_model.get_input_embeddings()
            table = lookup(torch.arange(lookup.num_embeddings))  # Some models scale their rows.
            first.auto_model.set_input_embeddings(nn.Embedding(1, table.size(1)))
            backbone = Backbone(list(model))
        else:
            table, backbone = first.embedding.weight, Backbone([])
    vocabulary = Vocabulary(copy.deepcopy(tokenizer), table.detach().half().numpy())
    return backbone.eval().requires_grad_(False), vocabulary
