"""A few hundred dimensions that keep most of the scores between these queries and these replies.

Queries are distributed unlike replies, so the replies' own principal axes are the wrong ones.
With the queries whitened, a reply's squared error is the squared error of its scores, and that is
what k-means, principal components and quantizers all minimise.
"""

import numpy as np

SHRINKAGE = 0.1
"""Of the queries' mean variance, added in every direction: a sample misses many rare words."""


def fit_projection(
    replies: np.ndarray, queries: np.ndarray, width: int, group: int
) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices of `width` columns, so that (query @ second) . (reply @ first) is its score.

    That holds up to a constant for each query. Each `group` of neighbouring columns, which will
    share one code, gets about the same variance.
    """
    moments = (queries.T @ queries).astype(np.float64) / len(queries)
    variances, axes = np.linalg.eigh(moments)
    spreads = np.sqrt(variances.clip(0) + SHRINKAGE * variances.mean() + 1e-12)
    scaled = axes * spreads
    centred = replies - replies.mean(0)
    _, principal = np.linalg.eigh(scaled.T @ (centred.T @ centred) @ scaled)
    ranks = np.arange(width).reshape(group, -1)
    ranks[1:] = ranks[1:, ::-1]
    kept = np.pad(principal[:, ::-1], ((0, 0), (0, width)))[:, ranks.T.ravel()]
    return (scaled @ kept).astype(np.float32), (axes / spreads @ kept).astype(np.float32)
