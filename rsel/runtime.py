"""Runs exported networks without torch, and remembers what they computed."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

import numpy as np

from rsel.errors import RselError

_CUDA = "CUDAExecutionProvider"

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

Graph = Callable[..., list[np.ndarray]]
"""A network as a function of named arrays: ONNX when serving, torch while building."""


def uses_cuda(device: str) -> bool:
    """Whether the networks run on a GPU when `device` is "auto", "cpu" or "cuda"."""
    if device not in ("auto", "cpu", "cuda"):
        raise RselError(f"there is no device {device!r}", "use auto or cpu or cuda.")
    possible = device != "cpu" and _CUDA in _onnxruntime().get_available_providers()
    if device == "cuda" and not possible:
        raise RselError(
            "--device cuda was asked for, but this ONNX Runtime has no CUDA provider",
            "use --device cpu, or install onnxruntime-gpu on a machine with an NVIDIA GPU.",
        )
    return possible


def _onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def open_graph(path: Path, threads: int | None = None, cuda: bool = False) -> Graph:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads or 0
    # An index has several graphs. Threads that spin after one would slow the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = [_CUDA] * cuda + ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(path, options, providers=providers)
    names = [node.name for node in session.get_inputs()]  # The exporter drops unused inputs.
    return lambda **arrays: session.run(None, {name: arrays[name] for name in names})


class Cache(Generic[K, V]):
    """Computes missing values in one batch and keeps the `size` most recently used."""

    def __init__(self, compute: Callable[[list[K]], Sequence[V]], size: int) -> None:
        self._compute, self._size = compute, size
        self._values: OrderedDict[K, V] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, keys: Sequence[K]) -> list[V]:
        with self._lock:
            found = {key: self._values[key] for key in keys if key in self._values}
        missing = [key for key in dict.fromkeys(keys) if key not in found]
        if missing:
            found.update(zip(missing, self._compute(missing), strict=True))
        with self._lock:
            for key, value in found.items():
                self._values[key] = value
                self._values.move_to_end(key)
            while len(self._values) > self._size:
                self._values.popitem(last=False)
        return [found[key] for key in keys]
