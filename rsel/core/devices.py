"""Decides whether ONNX Runtime and FAISS work on the CPU or on a GPU. Torch is not asked."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, Generic, TypeVar

from rsel.core.errors import RselError
from rsel.core.installs import BUILDS, Library, explained_imports, installed, repair

R = TypeVar("R")
Opener = Callable[[], Callable[..., R]]

DEVICES = ("auto", "cpu", "cuda")
CUDA_PROVIDER = "CUDAExecutionProvider"
CPU_SECONDS = 2.0
"""With "auto", the seconds that a part works on the CPU before it is worth moving to a GPU."""


def onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with explained_imports():
        import onnxruntime
        from onnxruntime import InferenceSession  # noqa: F401  An emptied folder imports too.
    return onnxruntime


def is_gpu_build(library: Library) -> bool:
    if library == "onnxruntime":
        return CUDA_PROVIDER in onnxruntime().get_available_providers()
    import faiss

    return hasattr(faiss, "GpuIndexFlatIP")


def stays_on_cpu(device: str) -> bool:
    return device == "cpu" or not any(map(is_gpu_build, BUILDS))


def check_device_name(name: str) -> None:
    if name not in DEVICES:
        raise RselError(f"there is no device {name!r}", f"use {' or '.join(DEVICES)}.")


def check_device(device: str) -> None:
    """For "cuda", one library at least must be a GPU build, and none an overwritten one."""
    check_device_name(device)
    if device == "cpu":
        return
    for library, (cpu, gpu) in BUILDS.items():
        if gpu in installed(library) and not is_gpu_build(library):
            problem = f"{cpu} has overwritten {gpu}, which installs into the same folder"
            if device == "cuda":
                raise RselError(problem, repair(library))
            _warn(f"Warning: {problem}, so it works on the CPU.\n  Fix: {repair(library)}")
    if device == "cuda" and stays_on_cpu(device):
        raise RselError(
            "--device cuda was asked for, but ONNX Runtime and FAISS are installed without CUDA",
            "use --device cpu or, with an NVIDIA GPU, run `pip uninstall -y onnxruntime faiss-cpu "
            "&& pip install -r requirements/gpu.txt` in the rsel checkout.",
        )


@cache
def _warn(message: str) -> None:
    logging.getLogger("rsel").warning(message)


def no_gpu(library: str, reason: object) -> RselError:
    return RselError(
        f"--device cuda was asked for, but {library} cannot use a CUDA device: {reason}",
        "check `nvidia-smi` and $CUDA_VISIBLE_DEVICES, or use --device cpu.",
    )


def placed(
    device: str, library: Library, open_cpu: Opener[R], open_gpu: Opener[R]
) -> Callable[..., R]:
    """One of two forms of a function. `open_gpu` raises an RselError if there is no GPU for it."""
    if device == "cpu" or not is_gpu_build(library):
        return open_cpu()
    return open_gpu() if device == "cuda" else CpuThenGpu(open_cpu(), open_gpu)


class CpuThenGpu(Generic[R]):
    """Starting CUDA takes longer than many queries, so it waits until there is work for it."""

    def __init__(self, on_cpu: Callable[..., R], open_gpu: Opener[R]) -> None:
        self._on_cpu, self._open_gpu = on_cpu, open_gpu
        self._on_gpu: Callable[..., R] | None = None
        self._spent, self._tried = 0.0, threading.Lock()

    def __call__(self, *arguments: Any, **named: Any) -> R:
        if self._spent >= CPU_SECONDS and self._tried.acquire(blocking=False):
            with suppress(RselError):
                self._on_gpu = self._open_gpu()
        if on_gpu := self._on_gpu:
            with suppress(Exception):  # The libraries' exceptions share no base class.
                return on_gpu(*arguments, **named)
        started = time.perf_counter()
        result = self._on_cpu(*arguments, **named)
        self._spent += time.perf_counter() - started
        if on_gpu:  # The CPU could do it, so the fault was not in the arguments.
            self._on_gpu = None
            _warn("Warning: the GPU has failed or is out of memory, so work goes on on the CPU.")
        return result
