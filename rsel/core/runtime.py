"""Runs exported networks without torch, and remembers what they computed."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from rsel.core.cores import pool_size
from rsel.core.devices import CUDA_PROVIDER, is_gpu_build, no_gpu, onnxruntime, placed
from rsel.core.eight_bits import in_floats
from rsel.core.recent import Recent

_CPU = "CPUExecutionProvider"
SMALL = 8 << 20
"""Bytes of a graph whose operations are over before a second thread has woken."""

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

Graph = Callable[..., list[np.ndarray]]
"""A network as a function of named arrays: ONNX when serving, torch while building."""
Graphs = Mapping[str, Graph]


def quantized_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.int8.onnx"


def open_named(folder: Path, name: str, threads: int | None = None, device: str = "cpu") -> Graph:
    """One of an index's graphs. The encoder gives its threads whole calls of "sentence"."""
    quantized = quantized_path(folder, name)
    path = quantized if quantized.exists() else folder / f"{name}.onnx"
    is_split = name != "sentence" and path.stat().st_size > SMALL
    return open_graph(path, threads if is_split else 1, device)


def open_graph(path: Path | bytes, threads: int | None = None, device: str = "cpu") -> Graph:
    # The move to a GPU may come after this version of the index has been deleted.
    may_move = device == "auto" and is_gpu_build("onnxruntime")
    model = path.read_bytes() if may_move and isinstance(path, Path) else path
    return placed(
        device,
        "onnxruntime",
        lambda: _as_graph(_session(path, threads, [_CPU])),
        lambda: _as_graph(_cuda_session(model, threads)),
    )


def _as_graph(session: Any) -> Graph:
    names = [node.name for node in session.get_inputs()]  # The exporter drops unused inputs.
    return lambda **arrays: session.run(None, {name: arrays[name] for name in names})


def _session(model: Path | bytes, threads: int | None, providers: list[Any]) -> Any:
    options = onnxruntime().SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads or pool_size()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime().InferenceSession(model, options, providers, enable_fallback=False)


def _cuda_session(model: Path | bytes, threads: int | None) -> Any:
    # TF32 would give other scores than a CPU does, and every batch has a new shape to tune for.
    settings = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
    model = in_floats(model.read_bytes() if isinstance(model, Path) else model)
    try:
        with redirect_stdout(sys.stderr):  # It finds the CUDA libraries that pip installed.
            onnxruntime().preload_dlls()
        session = _session(model, threads, [(CUDA_PROVIDER, settings), _CPU])
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        raise no_gpu("ONNX Runtime", error) from error
    if CUDA_PROVIDER not in session.get_providers():
        raise no_gpu("ONNX Runtime", "the CUDA or cuDNN libraries did not load")
    return session


class Cache(Generic[K, V]):
    """Computes missing values in one batch and keeps the `size` most recently used."""

    def __init__(self, compute: Callable[[list[K]], Sequence[V]], size: int) -> None:
        self._compute = compute
        self._values: Recent[K, V] = Recent(size)

    def clear(self) -> None:
        self._values.clear()

    def __call__(self, keys: Sequence[K]) -> list[V]:
        found = {key: value for key in keys if (value := self._values.get(key)) is not None}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            for key, value in zip(missing, self._compute(missing), strict=True):
                found[key] = self._values.put(key, value)
        return [found[key] for key in keys]
