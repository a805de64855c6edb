"""The interface of every ranker.

Shapes: B contexts, K candidates each, N turn slots, L words a turn, Lr words a response,
d embedding width, D state width, F features a word.

Words arrive embedded, so the embedding can be a word table or another model's states. Masks are
boolean and True is a real token. Words are left-aligned in their turn, the newest turn is in the
last slot, and an empty slot is all False.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from torch import Tensor, nn


class Hints(NamedTuple):
    """Lexical evidence that is not in the papers. It spares a model learning what a match is.

    A model built with `hint_features=0` is the published one and does not read hints. Any other
    treats missing hints as zeros.
    """

    similarity: Tensor
    """[B, K, N, L, Lr]: cosine of frozen word embeddings."""
    context: Tensor
    """[B, K, N, L, F]: features of each context word."""
    response: Tensor
    """[B, K, Lr, F]: features of each response word."""


class Ranker(nn.Module, ABC):
    """Encodes each side alone, so that states can be cached, and then matches them."""

    joined: ClassVar[bool]
    """Whether the context arrives as one joined turn (N = 1)."""
    output: nn.Linear
    """The last layer. Zeroed, the model starts as a correction that changes nothing."""

    @abstractmethod
    def encode_context(self, words: Tensor, mask: Tensor) -> Tensor:
        """[B, N, L, d], [B, N, L] -> states [B, N, L, D]."""

    @abstractmethod
    def encode_response(self, words: Tensor, mask: Tensor) -> Tensor:
        """[R, Lr, d], [R, Lr] -> states [R, Lr, D], for any R responses."""

    @abstractmethod
    def match(
        self,
        context: Tensor,
        context_mask: Tensor,
        response: Tensor,
        response_mask: Tensor,
        hints: Hints | None = None,
    ) -> Tensor:
        """States [B, N, L, D] and [B, K, Lr, D], with their masks -> logits [B, K]."""

    def forward(
        self,
        context_words: Tensor,
        context_mask: Tensor,
        response_words: Tensor,
        response_mask: Tensor,
        hints: Hints | None = None,
    ) -> Tensor:
        """Words [B, N, L, d] and [B, K, Lr, d], with their masks -> logits [B, K]."""
        context = self.encode_context(context_words, context_mask)
        response = self.encode_response(response_words.flatten(0, 1), response_mask.flatten(0, 1))
        response = response.reshape(*response_mask.shape, -1)
        return self.match(context, context_mask, response, response_mask, hints)
