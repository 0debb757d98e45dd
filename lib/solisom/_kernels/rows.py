"""Input data for kernels: float32 or float64, without a copy and with one compiled signature."""

from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import inline_kernel


class Rows(NamedTuple):
    """A matrix of shape (n_rows, n_features) in one of two precisions. The other array is empty."""

    float64: np.ndarray
    float32: np.ndarray


def as_readonly(array: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Return a contiguous read-only view, since numba recompiles for each layout and flag."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def as_rows(X: np.ndarray) -> Rows:
    """Wrap ``X``, of shape (n_rows, n_features). Any dtype but float32 becomes float64."""
    if X.dtype == np.float32:
        return Rows(as_readonly(X[:0]), as_readonly(X, np.float32))
    return Rows(as_readonly(X), as_readonly(X[:0], np.float32))


@inline_kernel
def get_element(rows: Rows, row: int, feature: int) -> float:
    """Return ``X[row, feature]`` as a float64."""
    if len(rows.float64):
        return rows.float64[np.uintp(row), np.uintp(feature)]
    return np.float64(rows.float32[np.uintp(row), np.uintp(feature)])
