"""The pool's vectors in FAISS. A vector's position is its reply's row in the pool.

Nothing is ever deleted from a FAISS index or added to a mapped one: a change fills it anew.
"""

import mmap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from rsel.core.devices import placed
from rsel.core.progress import Progress, in_batches
from rsel.index import layouts
from rsel.index.fitted import Search
from rsel.index.gpu import open_gpu_search
from rsel.index.layouts import widen
from rsel.index.manifest import Manifest
from rsel.index.recall import DEPTH, SHORTLISTS, exact_top, recall, set_effort

VECTORS = "vectors.faiss"
PROJECTION = "projection.npy"
MEASURED_QUERIES = 500
FULL_PRECISION_UP_TO = 200_000
"""While a larger pool is indexed, its vectors are held in half precision."""
COMMON = 0.25
"""A filter that keeps this share of the pool is first tried on a deeper, unfiltered search."""
SPARE = 12
"""Further rows that it is expected to keep, since a search for a few would often come short."""

_BLOCK = 16_384


def blank_vectors(size: int, width: int) -> np.ndarray:
    return np.zeros((size, width), np.float32 if size <= FULL_PRECISION_UP_TO else np.float16)


class VectorIndex:
    def __init__(
        self,
        index: faiss.Index,
        about: Search,
        projection: np.ndarray | None = None,
        device: str = "cpu",
    ) -> None:
        self._index, self.about, self._projection = index, about, projection
        refined = isinstance(index, faiss.IndexRefine)
        self._store = faiss.downcast_index(index.refine_index) if refined else index
        on_cpu = partial(_nearest, index)
        self._nearest = placed(
            device, "faiss", lambda: on_cpu, partial(open_gpu_search, self._store, on_cpu)
        )

    @classmethod
    def build(
        cls,
        vectors: np.ndarray,
        queries: np.ndarray | None = None,
        factory: str | None = None,
        progress: Progress | None = None,
    ) -> "VectorIndex":
        """Given a sample of `queries`, the search is fitted to most and measured on the others."""
        extremes, size = _extremes(vectors), len(vectors)
        name = factory or layouts.default_factory(size, vectors.shape[1], queries is not None)
        fitting = measured = None
        if queries is not None:
            apart = min(MEASURED_QUERIES, -(-len(queries) // 2))
            fitting, measured = queries[apart:] if len(queries) > 1 else queries, queries[:apart]
        try:
            index, projection = layouts.trained(vectors, fitting, factory)
            built = cls(index, Search(), projection)
            built._fill(vectors, extremes, progress)
            reached = 1.0 if name == "Flat" else None
            if measured is not None and name != "Flat":
                exact = exact_top(vectors, measured)
                if index is not built._store:
                    set_effort(index, widen(measured, index.d), exact)
                reached = recall(built.search(measured, DEPTH), exact)
        except RuntimeError as error:
            if factory is None:
                raise
            raise layouts.factory_error(factory, error) from None
        built.about = Search(name, factory is not None, size, reached)
        return built

    @classmethod
    def load(
        cls, folder: Path, manifest: Manifest, device: str = "cpu", mapped: bool = True
    ) -> "VectorIndex":
        """Only one that is not `mapped` can be updated."""
        index = _read(folder / VECTORS, mapped)
        projection = np.load(folder / PROJECTION) if PROJECTION in manifest.files else None
        return cls(index, manifest.search, projection, device)

    def save(self, folder: Path) -> Search:
        with (folder / VECTORS).open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))
        if self._projection is not None:
            np.save(folder / PROJECTION, self._projection)
        return self.about

    def updated(
        self,
        vectors: np.ndarray,
        queries: Callable[[], np.ndarray],
        progress: Progress | None = None,
    ) -> "VectorIndex":
        """An index of these vectors, for which this one is used up.

        What it learned is kept until the pool has doubled or is due for another type.
        """
        about, (size, width) = self.about, vectors.shape
        now, then = (layouts.default_factory(n, width) for n in (size, about.fitted_to))
        if size > 2 * about.fitted_to or (now != then and not about.given):
            return self.build(vectors, queries(), about.factory if about.given else None, progress)
        self._fill(vectors, _extremes(vectors), progress)
        return self

    def search(
        self, queries: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """For each query, up to `count` rows, best first. `allowed` has a boolean for each row."""
        queries, size = widen(queries, self._index.d), self._index.ntotal
        if allowed is None:
            return [rows[rows >= 0] for rows in self._nearest(queries, min(count, size))]
        if (share := np.count_nonzero(allowed) / size) >= COMMON:
            deeper = self.search(queries, int((1.25 * count + SPARE) / share))
            kept = [rows[allowed[rows]][:count] for rows in deeper]
            if all(len(rows) == count for rows in kept):
                return kept
        # Only the store looks at every row, and so finds all that a narrow filter leaves.
        bitmap = np.packbits(allowed, bitorder="little")
        parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        _, found = self._store.search(queries, min(count, size), params=parameters)
        return [rows[rows >= 0] for rows in found]

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """Stored vectors, possibly followed by zero columns."""
        store = self._store
        if not isinstance(store, faiss.IndexScalarQuantizer):
            return store.reconstruct_batch(rows)
        # FAISS decodes row by row, which takes as long as the search that found them.
        codes = faiss.rev_swig_ptr(store.codes.data(), store.codes.size()).reshape(-1, store.d)
        lowest, widths = faiss.vector_to_array(store.sq.trained).reshape(2, -1)
        decoded = codes[rows].astype(np.float32)
        decoded *= widths / 255
        decoded += lowest + widths / 510
        return decoded

    def gathered(self, rows: np.ndarray, into: np.ndarray) -> np.ndarray:
        """Copy stored vectors into the first rows of a matrix, a block at a time."""
        for start in range(0, len(rows), _BLOCK):
            block = self.vectors(rows[start : start + _BLOCK])
            into[start : start + len(block)] = block[:, : into.shape[1]]
        return into

    def _fill(self, vectors: np.ndarray, extremes: np.ndarray, progress: Progress | None) -> None:
        index, store = self._index, self._store
        index.reset()
        if isinstance(store, faiss.IndexScalarQuantizer):
            _set_ranges(store, widen(extremes, store.d))
        index.is_trained = True
        if self._projection is None:
            for block in _blocks(vectors, store.d, progress):
                index.add(block)
            return
        # FAISS would transform the replies with the matrix that is meant for queries.
        transformed = faiss.downcast_index(index.base_index)
        layouts.file_by_distance(transformed, True)
        for block in _blocks(vectors, store.d, progress):
            store.add(block)
            transformed.index.add(block @ self._projection)
        layouts.file_by_distance(transformed, False)
        index.ntotal = transformed.ntotal = store.ntotal


def _read(path: Path, mapped: bool) -> faiss.Index:
    """Python opens the file, since FAISS on Windows cannot if its path is not ASCII."""
    with path.open("rb") as file:
        if not mapped:
            return faiss.read_index(faiss.PyCallbackIOReader(file.read))
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if hasattr(mmap, "MADV_RANDOM"):
        mapping.madvise(mmap.MADV_RANDOM)
    content = np.frombuffer(mapping, np.uint8)
    index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(content), content.size))
    index.referenced_objects = [content]
    return index


def _nearest(index: faiss.Index, queries: np.ndarray, count: int) -> np.ndarray:
    parameters = None
    if isinstance(index, faiss.IndexRefine):
        length = max(index.k_factor * DEPTH, SHORTLISTS[0], 2 * count)
        parameters = faiss.IndexRefineSearchParameters(k_factor=length / count)
    threads = faiss.omp_get_max_threads()  # OpenMP keeps this for each calling thread.
    # For one query, more threads gain less than it takes to wake them.
    faiss.omp_set_num_threads(min(threads, len(queries)))
    try:
        return index.search(queries, count, params=parameters)[1]
    finally:
        faiss.omp_set_num_threads(threads)


def _blocks(vectors: np.ndarray, width: int, progress: Progress | None) -> Iterator[np.ndarray]:
    starts = range(0, len(vectors), _BLOCK)
    for (start,) in in_batches(starts, 1, "Indexing", progress if len(starts) > 1 else None):
        yield widen(vectors[start : start + _BLOCK], width)


def _extremes(vectors: np.ndarray) -> np.ndarray:
    """Each dimension's lowest and highest value."""
    ends = np.array([(b.min(0), b.max(0)) for b in _blocks(vectors, vectors.shape[1], None)])
    if not np.isfinite(ends).all():  # FAISS would take them, and then find nothing.
        raise FloatingPointError("a reply's vector is not finite")
    return np.stack([ends[:, 0].min(0), ends[:, 1].max(0)])


def _set_ranges(store: faiss.IndexScalarQuantizer, extremes: np.ndarray) -> None:
    """A dimension keeps its 8-bit range while that clips nothing, so rounding does not add up."""
    had = faiss.vector_to_array(store.sq.trained).reshape(2, -1)  # Minimums, then widths.
    needed = np.stack([extremes[0], extremes[1] - extremes[0]])
    if had.size:
        slack = had[1] / 255
        fits = (extremes[0] >= had[0] - slack) & (extremes[1] <= had.sum(0) + slack)
        needed = np.where(fits, had, needed)
    faiss.copy_array_to_vector(needed.ravel(), store.sq.trained)
    store.is_trained = True
