"""Starting weights for a model that is trained from scratch."""

from itertools import pairwise

from torch import nn

from rsel.nn.attention import Comparison

INPUT_GAIN = 2.5
"""Word vectors and recurrent states are about this many times smaller than a gate's range."""


def keep_signal(model: nn.Module) -> None:
    """Start recurrent and ReLU layers large enough to pass on what they read.

    Torch's defaults shrink it at each layer. Then states are too small for their inner products
    to align words, and a deep matcher spends its first hundreds of steps on a plateau.
    """
    for module in model.modules():
        if isinstance(module, nn.LSTM | nn.GRU):
            nn.init.normal_(
                module.get_parameter("weight_ih_l0"), std=INPUT_GAIN * module.input_size**-0.5
            )
        elif isinstance(module, Comparison):
            nn.init.kaiming_normal_(module.linear.weight)
        elif isinstance(module, nn.Sequential):
            for layer, after in pairwise(module):
                if isinstance(layer, nn.Linear) and isinstance(after, nn.ReLU):
                    nn.init.kaiming_normal_(layer.weight)
