"""Sampling and scaling of the training rows.

Both estimators compute on scaled rows, ``(X - origin) / unit``, so that their results do not
depend on the data's offset and unit.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from solisom._utils.inputs import Matrix

# The default size limit of a training sample.
MAX_ROWS = 10_000
# This many random rows suffice to estimate the median.
PROBE_ROW_COUNT = 256
_ELEMENTS_PER_BLOCK = 2**21
# Scaled values are clipped to this magnitude, whose square still fits in single precision.
_MAX_SCALED_VALUE = 1e15


def normalize_for_metric(X: Matrix, metric: str) -> Matrix:
    """Return rows whose Euclidean distances rank as ``metric`` does: unit vectors for "cosine".

    A row of zeros has no direction, and stays zero.
    """
    if metric != "cosine":
        return X
    return normalize(normalize(X, "max"), copy=False)  # In two steps, no square overflows.


def is_zero_row(rows: Matrix) -> np.ndarray:
    """Return a mask, of shape (n_rows,), of the rows that hold only zeros."""
    return (rows != 0).sum(axis=1) == 0


def sample_indices(n_rows: int, max_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return at most ``max_count`` distinct row indices, in random order."""
    return rng.choice(n_rows, min(n_rows, max_count), replace=False)


def fit_scaling(rows: Matrix) -> tuple[np.ndarray, float]:
    """Return an origin and a unit for shuffled ``rows``. Both are robust to a few outliers."""
    if issparse(rows):
        origin = np.zeros(rows.shape[1])
        max_norms = abs(rows).max(axis=1).toarray()
    else:
        origin = np.median(rows[:PROBE_ROW_COUNT], axis=0).astype(float)
        max_norms = np.abs(rows - origin).max(axis=1)
    return origin, float(np.median(max_norms[max_norms > 0])) if max_norms.any() else 1.0


def apply_scaling(rows: Matrix, origin: np.ndarray, unit: float) -> Matrix:
    """Return ``(rows - origin) / unit``, clipped. For sparse rows, the origin is taken to be 0."""
    scaled = rows / unit if issparse(rows) else (rows - origin) / unit
    values = scaled.data if issparse(scaled) else scaled
    np.clip(values, -_MAX_SCALED_VALUE, _MAX_SCALED_VALUE, out=values)
    return scaled


def iterate_blocks(
    X: Matrix, as_sparse: bool, row_indices: np.ndarray | None = None
) -> Iterator[Matrix]:
    """Yield ``X``, or ``X[row_indices]``, in sparse or dense blocks small enough to copy."""
    n_rows = X.shape[0] if row_indices is None else len(row_indices)
    elements_per_row = 1 + X.size // X.shape[0] if as_sparse else X.shape[1]
    for batch in gen_batches(n_rows, 1 + _ELEMENTS_PER_BLOCK // elements_per_row):
        block = X[batch if row_indices is None else row_indices[batch]]
        if as_sparse:
            yield csr_array(block)
        else:
            yield block.toarray() if issparse(X) else block
