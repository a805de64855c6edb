"""Measures a search against the exact one, and makes it as thorough as that shows it must be."""

from collections.abc import Iterator, Sequence

import faiss
import numpy as np

TOP = 20
DEPTH = 128
"""How many rows a query first asks for. Recall is that of the best TOP among them."""
SHORTLISTS = (512, 1024, 2048, 4096)
TARGET = 0.99
"""Of the exact TOP, the share that the shortlist is to hold. The store's rounding loses more."""
RESCORING = 4000
"""Scoring one row from the store takes about as long as scanning this many bytes of codes."""


def exact_top(vectors: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """For each query, the rows of the TOP highest inner products."""
    heap = faiss.ResultHeap(len(queries), min(TOP, len(vectors)), keep_max=True)
    for start in range(0, len(vectors), 16_384):
        scores = queries @ vectors[start : start + 16_384].astype(np.float32).T
        rows = np.arange(start, start + scores.shape[1])
        heap.add_result_subset(np.arange(len(queries)), scores, rows)
    heap.finalize()
    return heap.I


def recall(found: Sequence[np.ndarray], exact: np.ndarray, depth: int = TOP) -> float:
    pairs = zip(found, exact, strict=True)
    return float(np.mean([np.isin(best, rows[:depth]).mean() for rows, best in pairs]))


def set_effort(index: faiss.IndexRefine, queries: np.ndarray, exact: np.ndarray) -> None:
    """Choose the cheapest setting that reaches the TARGET, or else comes close to the best one."""
    shortlist, space = index.base_index, faiss.ParameterSpace()
    tried: list[tuple[float, float, str, int]] = []
    for setting, cost in _breadths(shortlist):
        if any(share >= TARGET and total <= cost + SHORTLISTS[0] for total, share, *_ in tried):
            break
        space.set_index_parameters(shortlist, setting)
        for length in SHORTLISTS:
            share = recall(shortlist.search(queries, length)[1], exact, length)
            tried.append((cost + length, share, setting, length))
            if share >= TARGET:
                break
    goal = min(TARGET, max(share for _, share, *_ in tried) - 0.002)
    _, _, setting, length = min(trial for trial in tried if trial[1] >= goal)
    space.set_index_parameters(shortlist, setting)
    index.k_factor = length / DEPTH


def _breadths(shortlist: faiss.Index) -> Iterator[tuple[str, float]]:
    """Ever broader settings, each with its cost in rescored rows."""
    inner = faiss.downcast_index(shortlist)
    while isinstance(inner, faiss.IndexPreTransform | faiss.IndexRefine):
        inner = faiss.downcast_index(getattr(inner, "index", None) or inner.base_index)
    if isinstance(inner, faiss.IndexIVF):
        each = inner.ntotal / inner.nlist * inner.code_size / RESCORING
        for lists in np.unique(np.geomspace(max(1, inner.nlist / 128), inner.nlist, 15).round()):
            yield f"nprobe={lists:.0f}", lists * each
    elif isinstance(inner, faiss.IndexHNSW):
        yield from ((f"efSearch={2**power}", 16 * 2**power) for power in range(6, 13))
    else:
        yield "", 0
