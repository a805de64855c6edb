"""Where and in what precision torch runs, and how a network becomes a graph."""

import inspect
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rsel.errors import RselError


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise RselError(
            "--device cuda was asked for, but torch finds no CUDA device",
            "use --device cpu, or install a CUDA build of torch on a machine with an NVIDIA GPU.",
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Train in bfloat16 where the hardware multiplies it; emulating it would be far slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16 if native else None, enabled=native)


def tensors(arrays: Mapping[str, np.ndarray], device: torch.device) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


class TorchGraph(nn.Module):
    """One method of a network as a `Graph`, so that a build runs the serving code on torch."""

    def __init__(self, network: nn.Module, method: str, device: torch.device) -> None:
        super().__init__()
        self.network, self.method, self.device = network.to(device).eval(), method, device
        self.inputs = list(inspect.signature(getattr(network, method)).parameters)
        self.example: dict[str, np.ndarray] = {}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = getattr(self.network, self.method)(*inputs)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    @torch.no_grad()
    def run(self, **arrays: np.ndarray) -> list[np.ndarray]:
        self.example = {name: arrays[name] for name in self.inputs}
        outputs = self.forward(*tensors(self.example, self.device).values())
        return [output.cpu().numpy() for output in outputs]

    def export(self, path: Path) -> None:
        """Write ONNX, traced on the arrays of the latest run. Only a vector's width is fixed."""
        axes = {
            name: {axis: f"{name}_{axis}" for axis in range(array.ndim - (array.dtype.kind == "f"))}
            for name, array in self.example.items()
        }
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # The tracer warns of every shape check.
            torch.onnx.export(
                self.cpu().eval(),
                tuple(tensors(self.example, torch.device("cpu")).values()),
                str(path),
                input_names=self.inputs,
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,  # Four times quicker than the default exporter, and one file.
            )
        self.to(self.device)
