"""SMN, the sequential matching network, also called SCN.

Wu et al., "Sequential Matching Network", ACL 2017. Shapes are those of `sequential`.
"""

import torch
from torch import Tensor, nn

from rsel.nn.attention import Bilinear
from rsel.nn.packing import pad_images
from rsel.rerank.models.sequential import Channels, Head, SequentialMatcher


class SMN(SequentialMatcher):
    """Convolves two similarity images of each turn: one of embeddings, one of GRU states."""

    def __init__(
        self,
        width: int,
        hidden: int = 200,
        filters: int = 8,
        match_size: int = 50,
        accumulator: int = 50,
        turns: int = 10,
        length: int = 50,
        response_length: int = 50,
        *,
        head: Head = "last",
        channels: Channels = "both",
    ) -> None:
        super().__init__(width, hidden, match_size, accumulator, turns, head, channels)
        if min(length, response_length) < 5:
            raise ValueError("SMN's filters need a length and a response_length of at least 5")
        self.sides = (length, response_length)
        self.transforms = nn.ModuleList(
            Bilinear(hidden, gain=0.25) if name == "segment" else nn.Identity()
            for name in self.channels
        )
        self.matcher = nn.Sequential(
            nn.Conv2d(len(self.channels), filters, 3),
            nn.MaxPool2d(3),  # Before the ReLU, which gives the same on a ninth of the values.
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(filters * ((length - 2) // 3) * ((response_length - 2) // 3), match_size),
            nn.Tanh(),
        )

    def match_turns(self, u: Tensor, u_mask: Tensor, r: Tensor, r_mask: Tensor) -> Tensor:
        u, r = u * u_mask.unsqueeze(-1).to(u.dtype), r * r_mask.unsqueeze(-1).to(r.dtype)
        images = [
            transform(u[..., span]) @ r[..., span].transpose(-1, -2)
            for transform, span in zip(self.transforms, self.channels.values(), strict=True)
        ]
        stack = torch.stack(images, 3)  # [B, K, N, channels, L, Lr]
        padded = pad_images(stack.flatten(0, 2), len(images), *self.sides)
        return self.matcher(padded).reshape(*stack.shape[:3], -1)
