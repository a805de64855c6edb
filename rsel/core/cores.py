"""How many cores this process may really use, and the thread pools that follow from that."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

# A thread that spins while it waits takes the core from the very thread that it waits for.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
# On macOS, torch and FAISS each bring an OpenMP. The second aborts as it starts, and if that is
# let pass, its worker threads call into the first and crash. With one thread there are no workers.
_TWO_OPENMPS = {"KMP_DUPLICATE_LIB_OK": "TRUE", "OMP_NUM_THREADS": "1"}

_threads: int | None = None
_set: dict[str, str] = {}


@cache
def available_cores() -> int:
    """The cores of this process's affinity, or its cgroup's CPU quota if that is less."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min([allowed, *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores, the quota of each cgroup that holds this process."""
    files = ("cpu.cfs_quota_us", "cpu.cfs_period_us"), ("cpu.max",)
    for text in _cgroup_settings(root, "cpu", *files):
        with suppress(ValueError):  # Absent, or "max".
            quota, period = map(int, text.split())
            if quota > 0:
                yield quota / period


def available_memory(root: Path = Path("/")) -> int:
    """Bytes of the machine, or a cgroup's limit if that is less. On Windows, 8 GiB is assumed."""
    limits = _cgroup_settings(root, "memory", ("memory.limit_in_bytes",), ("memory.max",))
    whole = 8 << 30
    if sys.platform != "win32":
        whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([whole, *(int(text) for text in limits if text.strip().isdecimal())])


def _cgroup_settings(
    root: Path, controller: str, first: tuple[str, ...], second: tuple[str, ...]
) -> Iterator[str]:
    """Of each cgroup that holds this process, from the files of the `first` version or `second`."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / (controller if controllers else "")
        # A container has its own group at the mount's top, whatever name the host gives it.
        group, files = PurePosixPath(name.lstrip("/")), first if controllers else second
        for folder in (group, *group.parents):
            yield " ".join(_text(mount / folder / file) for file in files)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def pool_size() -> int:
    """The threads of one pool: $OMP_NUM_THREADS if the user has set it, else what was sized."""
    given = (_users_own("OMP_NUM_THREADS") or "").partition(",")[0].strip()
    return (given.isdecimal() and int(given)) or _threads or available_cores()


def size_thread_pools(threads: int | None = None) -> None:
    """Give each library `threads`, or the available cores. The user's own variables win.

    OpenMP (torch, FAISS), BLAS, Arrow and Rayon (tokenizers) read the variables as they load.
    """
    global _threads
    _threads, wanted = threads, dict(_NO_SPINNING)
    if (size := pool_size()) != os.cpu_count():  # With the whole machine, each knows best.
        wanted |= dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(size))
    if size == 1:  # Else every caller would queue for Rayon's one thread.
        wanted["TOKENIZERS_PARALLELISM"] = "false"
    if sys.platform == "darwin" and find_spec("torch"):
        wanted |= _TWO_OPENMPS
    wanted = {name: value for name, value in wanted.items() if _users_own(name) is None}
    os.environ.update(wanted)
    _set.update(wanted)
    if "OMP_NUM_THREADS" in wanted:
        _shrink_loaded_pools(int(wanted["OMP_NUM_THREADS"]))


def keep_to_one_thread() -> None:
    """In a fork, whatever the user has set: it has its parent's pools, but not their threads."""
    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    _shrink_loaded_pools(1)


def _users_own(variable: str) -> str | None:
    value = os.getenv(variable)
    return None if value == _set.get(variable) else value


def _shrink_loaded_pools(threads: int) -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(min(threads, torch.get_num_threads()))
    if arrow := sys.modules.get("pyarrow"):
        arrow.set_cpu_count(min(threads, arrow.cpu_count()))
    if "numpy" in sys.modules:
        from threadpoolctl import ThreadpoolController

        for pool in ThreadpoolController().lib_controllers:
            pool.set_num_threads(min(threads, pool.num_threads))
