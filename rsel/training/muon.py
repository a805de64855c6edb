"""Muon (Jordan et al. 2024): momentum, with each matrix's update made orthogonal.

torch's own always multiplies in bfloat16, which takes a CPU without it fifteen times as long.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from rsel.training.compute import mixed_precision
from rsel.training.workers import each

MOMENTUM = 0.9
POLYNOMIAL, ROUNDS = (3.4445, -4.775, 2.0315), 5
"""Of the Newton-Schulz iteration, which drives every singular value towards 1."""
ADAM_SIZE = 0.2
"""The root mean square of AdamW's updates, so that a learning rate means the same for both."""


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {"weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                if not (state := self.state[matrix]):
                    state["mean"] = torch.zeros_like(matrix)
            each(partial(self._move, group["lr"], group["weight_decay"]), group["params"])

    def _move(self, rate: float, decay: float, matrix: Tensor) -> None:
        assert matrix.grad is not None
        mean = self.state[matrix]["mean"].lerp_(matrix.grad, 1 - MOMENTUM)
        size = ADAM_SIZE * max(matrix.shape) ** 0.5
        matrix.mul_(1 - rate * decay)
        matrix.sub_(orthogonal(matrix.grad.lerp(mean, MOMENTUM)), alpha=rate * size)


def orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.size(1):  # Its products with itself are smaller that way round.
        return orthogonal(matrix.T).T
    linear, cubic, quintic = POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    with mixed_precision(matrix.device):
        for _ in range(ROUNDS):
            gram = matrix @ matrix.T
            powers = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrix = torch.addmm(matrix, powers, matrix, beta=linear)
    return matrix
