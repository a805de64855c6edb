"""Recurrent encoders over padded sequences."""

from typing import Literal

import torch
from torch import Tensor, nn

from rsel.nn.packing import pack, unpack

Cell = Literal["lstm", "gru"]

_CELLS = {"lstm": nn.LSTM, "gru": nn.GRU}


class Recurrent(nn.Module):
    """An LSTM or GRU. Its backward pass, if it has one, starts at the last real word.

    Two one-direction networks around a reversal stand in for packed sequences, which on a CPU
    leave the fused kernel for a loop over time steps.
    """

    def __init__(self, width: int, hidden: int, cell: Cell, both_ways: bool = False) -> None:
        super().__init__()
        self.hidden = hidden
        self.size = 2 * hidden if both_ways else hidden
        self.rightward = _CELLS[cell](width, hidden)
        self.leftward = _CELLS[cell](width, hidden) if both_ways else None

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """Left-aligned [..., T, d], [..., T] -> [..., T, size], zero at padding."""
        if mask.dim() > 2:
            states = self.forward(words.flatten(0, -3), mask.flatten(0, -2))
            return states.reshape(*mask.shape, self.size)
        words = words.transpose(0, 1).contiguous()  # [T, B, d]: the kernel's own layout.
        states, _ = self.rightward(words)
        if self.leftward is not None:
            order = _reversal(mask)
            leftward, _ = self.leftward(_reorder(words, order))
            states = torch.cat([states, _reorder(leftward, order)], -1)
        return states.transpose(0, 1) * mask.unsqueeze(-1).to(states.dtype)

    def over_slots(self, turns: Tensor, mask: Tensor) -> Tensor:
        """As `forward`, with empty slots anywhere: the state crosses them unchanged."""
        states = self(*pack(turns.flatten(0, -3), mask.flatten(0, -2)))
        return unpack(states, mask.flatten(0, -2)).reshape(*mask.shape, self.size)

    def last(self, states: Tensor, mask: Tensor) -> Tensor:
        """Where each direction ends, [..., size]; zeros for an empty sequence."""
        rank = mask.long().cumsum(-1)
        final = _pick(states[..., : self.hidden], mask & (rank == rank[..., -1:]))
        if self.leftward is None:
            return final
        return torch.cat([final, _pick(states[..., self.hidden :], mask & (rank == 1))], -1)

    def summary(self, words: Tensor, mask: Tensor) -> Tensor:
        """Read the words and keep only `last`."""
        return self.last(self(words, mask), mask)


class BiLSTM(Recurrent):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(width, hidden, "lstm", both_ways=True)


class BiGRU(Recurrent):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(width, hidden, "gru", both_ways=True)


def _pick(states: Tensor, chosen: Tensor) -> Tensor:
    return (states * chosen.unsqueeze(-1).to(states.dtype)).sum(-2)


def _reversal(mask: Tensor) -> Tensor:
    """Rows of a flattened [T, B] grid that mirror each sequence's real words; its own inverse."""
    step = torch.arange(mask.size(1), device=mask.device).unsqueeze(1)  # [T, 1]
    sequence = torch.arange(mask.size(0), device=mask.device)  # [B]
    lengths = mask.sum(1)  # [B]
    source = torch.where(step < lengths, lengths - 1 - step, step)  # [T, B]
    return (source * mask.size(0) + sequence).flatten()


def _reorder(states: Tensor, order: Tensor) -> Tensor:
    # Copying whole rows is cheaper than `gather`, which looks up an index for every element.
    return states.flatten(0, 1).index_select(0, order).view_as(states)
