"""The pool's vectors in FAISS. A vector's position is its reply's row in the pool."""

from pathlib import Path

import faiss
import numpy as np

EXACT_UP_TO = 5000
"""A larger pool is scanned in 4-bit codes, and the best of those are scored again in 8 bits."""
REFINE_FACTOR = 4
CODE_WIDTH = 4
TRAINING_VECTORS = 20_000


class VectorIndex:
    def __init__(self, index: faiss.Index) -> None:
        self._index = index

    @classmethod
    def build(cls, vectors: np.ndarray, earlier: "VectorIndex | None" = None) -> "VectorIndex":
        """Vectors that were read from `earlier` are stored without being rounded again."""
        if not np.isfinite(vectors).all():  # FAISS would take them, and then find nothing.
            raise FloatingPointError("a reply's vector is not finite")
        width = -(-vectors.shape[1] // (2 * CODE_WIDTH)) * 2 * CODE_WIDTH
        exact = len(vectors) <= EXACT_UP_TO
        factory = "Flat" if exact else f"PQ{width // CODE_WIDTH}x4fs,Refine(SQ8)"
        built = cls(faiss.index_factory(width, factory, faiss.METRIC_INNER_PRODUCT))
        # The extremes are in the sample, since SQ8 clips whatever lies outside its range.
        spread = np.linspace(0, len(vectors) - 1, min(len(vectors), TRAINING_VECTORS), dtype=int)
        sample = np.unique(np.concatenate([spread, vectors.argmin(0), vectors.argmax(0)]))
        built._index.train(built._widen(vectors[sample]))
        if earlier is not None and not exact and isinstance(earlier._index, faiss.IndexRefine):
            _keep_ranges(built._index, earlier._index)
        for start in range(0, len(vectors), 16_384):
            built._index.add(built._widen(vectors[start : start + 16_384]))
        return built

    @classmethod
    def load(cls, path: Path) -> "VectorIndex":
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC))

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    def search(
        self, queries: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """For each query, up to `count` rows, best first. `allowed` has a boolean for each row."""
        index, parameters = self._index, None
        refined = isinstance(index, faiss.IndexRefine)
        if refined and allowed is not None and 2 * np.count_nonzero(allowed) > len(allowed):
            # A few blocked replies should not cost every query the slower, filtered scan.
            kept = [found[allowed[found]][:count] for found in self.search(queries, count * 5 // 4)]
            if all(len(found) == count for found in kept):
                return kept
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
            index = index.refine_index if refined else index
        elif refined:
            parameters = faiss.IndexRefineSearchParameters(k_factor=REFINE_FACTOR)
        _, rows = index.search(self._widen(queries), min(count, index.ntotal), params=parameters)
        return [found[found >= 0] for found in rows]

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """Stored vectors, possibly followed by zero columns."""
        return self._index.reconstruct_batch(rows)

    def _widen(self, vectors: np.ndarray) -> np.ndarray:
        return np.pad(vectors.astype(np.float32), ((0, 0), (0, self._index.d - vectors.shape[1])))


def _keep_ranges(built: faiss.Index, earlier: faiss.Index) -> None:
    """Give each 8-bit dimension its earlier range, unless new values would be clipped by it."""
    new, old = (faiss.downcast_index(index.refine_index).sq for index in (built, earlier))
    needed, had = (faiss.vector_to_array(sq.trained).reshape(2, -1) for sq in (new, old))
    slack = had[1] / 255  # Each has a row of minimums and a row of widths.
    fits = (needed[0] >= had[0] - slack) & (needed.sum(0) <= had.sum(0) + slack)
    faiss.copy_array_to_vector(np.where(fits, had, needed).ravel(), new.trained)
