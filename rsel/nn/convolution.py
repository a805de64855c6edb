"""Convolutions over words, and CliqueNet's block for match images."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rsel.nn.masking import masked_max


class TextCNN(nn.Module):
    """A convolution, a ReLU and the maximum over time. A text may be shorter than the window."""

    def __init__(self, width: int, filters: int, window: int) -> None:
        super().__init__()
        self.margins = ((window - 1) // 2, window // 2)
        self.convolution = nn.Conv1d(width, filters, window)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        """[..., T, d], [..., T] -> [..., F]."""
        words = (words * mask.unsqueeze(-1).to(words.dtype)).flatten(0, -3).transpose(1, 2)
        features = self.convolution(functional.pad(words, self.margins)).transpose(1, 2)
        return masked_max(features, mask.flatten(0, -2)).relu().reshape(*mask.shape[:-1], -1)


class CliqueBlock(nn.Module):
    """Layers that all feed each other (Yang et al., CVPR 2018). Layer 0 is the input.

    Stage one computes each layer from those before it. Stage two recomputes each from all the
    others, with the same kernels. Stage one alone is a DenseNet block.
    """

    def __init__(self, inputs: int, layers: int, channels: int, both_stages: bool = True) -> None:
        super().__init__()
        self.layers, self.both_stages = layers, both_stages
        sizes = [inputs] + [channels] * layers
        self.kernels = nn.ParameterDict(
            {
                f"{source}_{target}": nn.Parameter(
                    torch.randn(channels, size, 3, 3) * (2 / (9 * size * layers)) ** 0.5
                )
                for source, size in enumerate(sizes)
                for target in range(1, layers + 1)
                if source < target or (both_stages and source > target)
            }
        )
        self.first_norms = _norms(sizes[:-1])
        self.stale_norms = _norms(sizes[2:] if both_stages else [])
        self.fresh_norms = _norms(sizes[1:-1] if both_stages else [])

    def forward(self, image: Tensor) -> Tensor:
        """[B, C, H, W] -> the layers side by side, [B, layers · channels, H, W]."""
        layers = self.first_stage(image)
        return torch.cat(self.second_stage(layers) if self.both_stages else layers, 1)

    def first_stage(self, image: Tensor) -> list[Tensor]:
        layers, sources = [image], {}
        for source, norm in enumerate(self.first_norms):
            sources[source] = norm(layers[-1])
            layers.append(self._feed(source + 1, sources))
        return layers[1:]

    def second_stage(self, first: list[Tensor]) -> list[Tensor]:
        sources = {i + 2: norm(first[i + 1]) for i, norm in enumerate(self.stale_norms)}
        layers = [self._feed(1, sources)]
        for source, norm in enumerate(self.fresh_norms, 1):
            sources[source] = norm(layers[-1])
            del sources[source + 1]
            layers.append(self._feed(source + 1, sources))
        return layers

    def _feed(self, target: int, sources: dict[int, Tensor]) -> Tensor:
        """The sum of each source's convolution, as one convolution."""
        kernel = torch.cat([self.kernels[f"{source}_{target}"] for source in sources], 1)
        return functional.conv2d(torch.cat(list(sources.values()), 1), kernel, padding=1)


def _norms(sizes: list[int]) -> nn.ModuleList:
    return nn.ModuleList(nn.Sequential(nn.BatchNorm2d(size), nn.ReLU()) for size in sizes)
