"""Arithmetic on rows of vectors."""

import numpy as np

Vectors = dict[str, np.ndarray]
"""One matrix a channel, with a row for each context or reply."""


def take(vectors: Vectors, rows: np.ndarray | slice | int) -> Vectors:
    return {name: matrix[rows] for name, matrix in vectors.items()}


def normalize(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A zero row stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def dot(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """The inner products of a vector, or of each of some rows, with each row of `those`."""
    if these.ndim == 1 or len(these) <= 16:
        # BLAS would wake its threads, which then spin on the cores that the networks need.
        return np.vecdot(these[..., None, :], those)
    return these @ those.T


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A query's few rows are multiplied one by one, so that BLAS wakes no thread."""
    return (rows[:, None] @ matrix)[:, 0] if len(rows) <= 32 else rows @ matrix


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
