"""DL2R, deep learning to respond.

Yan, Song and Wu, "Learning to Respond with Deep Neural Networks", SIGIR 2016. O counts the
reformulated queries; the other shapes are those of `base`. As in the benchmarks, the factor for
the post that a reply once answered is left out.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from rsel.nn.convolution import TextCNN
from rsel.nn.masking import filled
from rsel.nn.packing import pack
from rsel.nn.recurrent import BiLSTM
from rsel.rerank.models.base import Extra, Ranker

Strategy = Literal["combined", "none", "whole", "add_one", "drop_out"]


class DL2R(Ranker):
    """Rewrites the newest turn with earlier ones, and sums faithfulness times fit over the queries.

    That sum g is the score under the paper's hinge loss. Other losses get the logit of g / O.
    """

    subsets: Tensor
    about: Tensor

    def __init__(
        self,
        width: int,
        hidden: int = 128,
        filters: int = 256,
        window: int = 3,
        turns: int = 10,
        joined_length: int = 160,
        *,
        strategy: Strategy = "combined",
        loss: str = "hinge",
    ) -> None:
        super().__init__()
        self.turns, self.joined_length, self.as_logit = turns, joined_length, loss != "hinge"
        self.encoder = BiLSTM(width, hidden)
        self.convolution = TextCNN(2 * hidden, filters, window)
        self.faithfulness, self.fit = PairMLP(filters), PairMLP(filters)
        queries = reformulations(turns, strategy)
        subsets = [[float(slot in query) for slot in range(turns)] for query in queries]
        self.register_buffer("subsets", torch.tensor(subsets), persistent=False)
        self.register_buffer("about", torch.tensor(list(queries.values())), persistent=False)

    def queries(self, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's turns [B, O, N], and 1 where it is real and not a repeat [B, O]."""
        real = functional.pad(filled(mask).float(), (self.turns - mask.size(1), 0))
        subsets = self.subsets * real.unsqueeze(1)
        exists = real.index_select(1, self.about)
        same = (subsets.unsqueeze(2) - subsets.unsqueeze(1)).abs().sum(-1) == 0
        copies = (same.float() * exists.unsqueeze(1)).tril(-1).sum(-1)
        return subsets[..., self.turns - mask.size(1) :] > 0, exists * (copies == 0).float()

    def encode_context(self, words: Tensor, mask: Tensor, extra: Extra = None) -> Tensor:
        """[B, O, F + 2]: each query's vector, its faithfulness, and whether it counts."""
        subsets, counts = self.queries(mask)
        chosen = (subsets.unsqueeze(-1) & mask.unsqueeze(1)).flatten(2)  # [B, O, N·L]
        queries = self.encode_response(*pack(words.flatten(1, 2), chosen, self.joined_length))
        faithful = self.faithfulness(queries, queries[:, :1]) * counts
        return torch.cat([queries, faithful.unsqueeze(-1), counts.unsqueeze(-1)], -1)

    def encode_response(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.convolution(self.encoder(words, mask), mask)

    def match(
        self, context: Tensor, c_mask: Tensor, response: Tensor, r_mask: Tensor, extra: Extra = None
    ) -> Tensor:
        context = context.unsqueeze(1)
        queries, faithful, counts = context[..., :-2], context[..., -2], context[..., -1]
        total = (faithful * self.fit(queries, response.unsqueeze(2))).sum(-1)  # [B, K]
        if not self.as_logit:
            return total
        return (total + 1e-8).log() - ((counts.sum(-1) - total).relu() + 1e-8).log()


class PairMLP(nn.Module):
    """An MLP from [a; b] to a sigmoid. Its first layer is split, so that a and b broadcast."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.left, self.right = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, 1)
        # The halves meet only at the ReLU's bend, so training stalls if they start small.
        for half in (self.left, self.right):
            nn.init.normal_(half.weight, std=4 * width**-0.5)
            half.weight.data -= half.weight.data.mean(1, keepdim=True)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.output((self.left(a) + self.right(b)).relu())[..., 0].sigmoid()


def reformulations(turns: int, strategy: Strategy) -> dict[frozenset[int], int]:
    """Each distinct query's slots, the newest turn alone first, and the slot that it needs."""
    newest, everything = turns - 1, frozenset(range(turns))
    kinds = {
        "none": [],
        "whole": [(everything, newest)],
        "add_one": [(frozenset({slot, newest}), slot) for slot in range(newest)],
        "drop_out": [(everything - {slot}, slot) for slot in range(newest)],
    }
    queries = {frozenset({newest}): newest}
    for kind in kinds if strategy == "combined" else [strategy]:
        for query, slot in kinds[kind]:
            queries.setdefault(query, slot)
    return queries
