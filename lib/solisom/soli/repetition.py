"""Repeated rows. The copies of a row are that row with a weight."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from solisom._utils.inputs import Matrix, check_weights, compute_row_hashes
from solisom.soli.preprocessing import iterate_blocks


def merge_duplicate_rows(
    X: Matrix, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Validate ``sample_weight``, and find the distinct rows of ``X`` that have a positive weight.

    They are sorted along one direction, so shuffle them before taking a sample. Their order does
    not depend on the order or repetition of the rows of ``X``. Apart from rounding errors, it does
    not depend on its offset, unit, dtype or sparsity either.

    Returns
    -------
    distinct_indices : ndarray of shape (n_distinct,)
        The index in ``X`` of each distinct row's first copy, whatever the weight of that copy.
    weights : ndarray of shape (n_distinct,)
        The total weight of each distinct row's copies.
    inverse : ndarray of shape (n_rows,)
        For each row of ``X``, the index in ``distinct_indices`` of its distinct row, or -1 if that
        has no weight.
    """
    row_weights = check_weights(sample_weight, X.shape[0])
    direction = _choose_direction(X if row_weights.all() else X[row_weights > 0])
    if issparse(X):
        projections = X @ direction
    else:  # The rounding errors of a dense matrix product would depend on a row's index.
        blocks = iterate_blocks(X, as_sparse=False)
        projections = np.concatenate([(block * direction).sum(axis=1) for block in blocks])
    hashes = compute_row_hashes(X)
    order = np.lexsort((hashes, projections))
    is_first = np.r_[True, (np.diff(projections[order]) != 0) | (np.diff(hashes[order]) != 0)]
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(is_first) - 1
    weights = np.bincount(inverse, row_weights)
    has_weight = weights > 0
    new_indices = np.where(has_weight, np.cumsum(has_weight) - 1, -1)
    return order[is_first][has_weight], weights[has_weight], new_indices[inverse]


def _choose_direction(X: Matrix) -> np.ndarray:
    """Return a fixed random vector of shape (n_features,), on which no projection overflows.

    The columns get its elements in the order of their ranges. So the projections do not depend on
    the order of the columns, unless ranges are equal.
    """
    half_ranges = X.max(axis=0) / 2 - X.min(axis=0) / 2
    if issparse(half_ranges):
        half_ranges = half_ranges.toarray().ravel()
    # In single precision, ranges that differ only by rounding errors are equal.
    relative_ranges = (half_ranges / (half_ranges.max() or 1)).astype(np.float32)
    elements = np.random.default_rng(0).uniform(-0.5, 0.5, X.shape[1]) / X.shape[1]
    return elements[np.argsort(np.argsort(relative_ranges, kind="stable"))]


def sample_weighted_rows(
    weights: np.ndarray, max_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw at most ``max_count`` distinct rows by priority sampling, which favors heavy rows.

    Multiplying all ``weights``, which must be positive, by one factor does not change the result.

    Returns
    -------
    indices : ndarray of shape (n_drawn,)
        In random order. Each prefix is such a sample too.
    shares : ndarray of shape (n_drawn,)
        The fraction of the total weight that each row represents, with the rows not drawn.
    """
    shares = weights / weights.sum()
    priorities = shares / (1 - rng.random(len(shares)))
    order = np.argsort(-priorities)
    indices = order[:max_count]
    min_share = priorities[order[max_count]] if len(order) > max_count else 0
    shares = np.maximum(shares[indices], min_share)
    return indices, shares / shares.sum()


def compute_weighted_quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    """Return the quantile that a new value stays below with probability ``level``.

    This is NumPy's method "weibull" for repeated values, with the least weight as one copy.
    """
    order = np.argsort(values)
    counts = weights[order] / weights.min()
    last_ranks = np.cumsum(counts)
    ranks = np.column_stack([last_ranks - counts + 1, last_ranks]).ravel()
    return float(np.interp(level * (last_ranks[-1] + 1), ranks, values[order].repeat(2)))
