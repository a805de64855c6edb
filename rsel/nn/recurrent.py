"""Recurrent encoders over left-aligned, padded sequences."""

import torch
from torch import Tensor, nn


class BiLSTM(nn.Module):
    """A two-direction LSTM whose backward pass starts at the last real word.

    Two one-direction LSTMs around a reversal stand in for packed sequences, which on a CPU
    leave the fused kernel for a loop over time steps.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, hidden)
        self.leftward = nn.LSTM(width, hidden)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """[B, T, d], [B, T] -> [B, T, 2H], zero at padding."""
        words = words.transpose(0, 1).contiguous()  # [T, B, d]: the kernel's own layout.
        order = _reversal(mask)
        rightward, _ = self.rightward(words)
        leftward, _ = self.leftward(_reorder(words, order))
        states = torch.cat([rightward, _reorder(leftward, order)], -1).transpose(0, 1)
        return states * mask.unsqueeze(-1).to(states.dtype)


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
