"""SAN, the sequential attention network.

Wu et al., "A Sequential Matching Framework for Multi-turn Response Selection in Retrieval-based
Chatbots", Computational Linguistics 45(1), 2019. Shapes are those of `sequential`.
"""

import torch
from torch import Tensor, nn

from rsel.nn.attention import Bilinear, attend
from rsel.nn.recurrent import Recurrent
from rsel.rerank.models.sequential import Channels, Head, SequentialMatcher


class SAN(SequentialMatcher):
    """Each response word attends to a turn, and a GRU reads what they found along the response."""

    def __init__(
        self,
        width: int,
        hidden: int = 200,
        match_size: int = 400,
        accumulator: int = 50,
        turns: int = 10,
        *,
        head: Head = "last",
        channels: Channels = "both",
    ) -> None:
        super().__init__(width, hidden, match_size, accumulator, turns, head, channels)
        sizes = [span.stop - span.start for span in self.channels.values()]
        self.attentions = nn.ModuleList(WordAttention(size) for size in sizes)
        self.matcher = Recurrent(sum(sizes), match_size, "gru")

    def match_turns(self, u: Tensor, u_mask: Tensor, r: Tensor, r_mask: Tensor) -> Tensor:
        found = [
            attention(u[..., span], u_mask, r[..., span])
            for attention, span in zip(self.attentions, self.channels.values(), strict=True)
        ]
        return self.matcher.summary(torch.cat(found, -1), r_mask.expand(-1, -1, u.size(2), -1))


class WordAttention(nn.Module):
    """The paper multiplies a scalar tanh by a "vector", which is read here as a learned gain."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bilinear = Bilinear(width, gain=2 * width**-0.5)
        self.bias = nn.Parameter(torch.zeros(1))
        self.gain = nn.Parameter(torch.full([1], 5.0))

    def forward(self, u: Tensor, u_mask: Tensor, r: Tensor) -> Tensor:
        """[..., L, D], [..., L], [..., Lr, D] -> [..., Lr, D]."""
        energy = self.gain * (r @ self.bilinear(u).transpose(-1, -2) + self.bias).tanh()
        return attend(energy, u, u_mask) * r
