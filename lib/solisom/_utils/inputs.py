"""Validation of every estimator's inputs: rows, sample weights and a random state."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from solisom._utils.checks import MAX_MAGNITUDE, check_integer

Seed = int | np.random.RandomState | np.random.Generator | None
# A NumPy array or a SciPy ``csr_array``, which has no annotations.
Matrix: TypeAlias = Any
_DTYPES = [np.float64, np.float32]


def check_rows(
    estimator: BaseEstimator,
    X: ArrayLike,
    reset: bool = False,
    allow_nan: bool = False,
    largest: float = MAX_MAGNITUDE,
) -> np.ndarray:
    """Return ``X`` as a contiguous float array, with no value beyond ``largest``.

    With ``reset`` it is training data; otherwise it must have the columns of that. With
    ``allow_nan`` it may hold NaN, but no row may hold only NaN.
    """
    if not (reset or hasattr(estimator, "labels_")):
        check_is_fitted(estimator, ["labels_", "offset_", "classes_"], all_or_any=any)
    if not reset and isinstance(X, np.ndarray) and _needs_no_validation(estimator, X):
        rows = X
    else:
        rows = validate_data(
            estimator, X, reset=reset, dtype=_DTYPES, order="C", ensure_all_finite=False
        )
    # One fast pass accepts nearly all input.
    if np.einsum("ij,ij->", rows, rows).item() < MAX_MAGNITUDE**2:
        return rows
    if not (allow_nan or np.isfinite(rows).all()):
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise ValueError(
            f"X holds NaN or infinity in row {row}, column "
            f"{_get_column_name(estimator, column)!r}. {type(estimator).__name__} needs complete "
            "rows: drop or impute the missing values first."
        )
    magnitudes = np.fmax(np.fmax.reduce(rows, axis=1), -np.fmin.reduce(rows, axis=1)).astype(
        np.float64
    )
    if np.isnan(magnitudes).any():
        row = np.isnan(magnitudes).argmax()
        raise ValueError(f"Row {row} of X holds only NaN, so it has no nearest unit.")
    if magnitudes.max() > largest:
        row = magnitudes.argmax()
        raise ValueError(
            f"Row {row} of X holds infinity or a value beyond ±{largest:g}, whose square overflows."
        )
    return rows


def check_matrix(estimator: BaseEstimator, X: ArrayLike, reset: bool = False) -> Matrix:
    """Return ``X`` as finite rows of any magnitude. Sparse input stays sparse."""
    if not issparse(X):
        return check_rows(estimator, X, reset, largest=np.inf)
    if not reset:
        check_is_fitted(estimator)
    rows = csr_array(
        validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64, copy=True)
    )
    rows.sum_duplicates()
    return rows


def _needs_no_validation(estimator: BaseEstimator, X: np.ndarray) -> bool:
    """Return whether `validate_data`, which is slower than a small search, would accept ``X``."""
    return (
        type(X) is np.ndarray
        and X.dtype in _DTYPES
        and X.flags.c_contiguous
        and X.shape[1:] == (estimator.n_features_in_,)
        and len(X) > 0
        and not hasattr(estimator, "feature_names_in_")
    )


def _get_column_name(estimator: BaseEstimator, column: int) -> str | int:
    return getattr(estimator, "feature_names_in_", range(column + 1))[column]


def check_columns(estimator: BaseEstimator, weight: np.ndarray) -> None:
    """Raise a ValueError if the total ``weight`` of a column's non-missing values is zero."""
    if not weight.all():
        raise ValueError(
            f"Column {_get_column_name(estimator, int(weight.argmin()))!r} of X holds only NaN."
        )


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Return ``sample_weight`` as an array of shape (n_rows,). None gives ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            "sample_weight must not be negative, nor may every weight be zero; got values from "
            f"{weights.min():g} to {weights.max():g}."
        )
    return weights


def compute_row_hashes(X: Matrix) -> np.ndarray:
    """Return a 64-bit hash of each row. Equal rows have equal hashes."""
    factors = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    if issparse(X):
        return csr_array((_mix_bits(X.data), X.indices, X.indptr), X.shape) @ factors
    hashes = np.empty(len(X), np.uint64)
    for block in gen_batches(len(X), max(1, 1_000_000 // X.shape[1])):
        hashes[block] = _mix_bits(X[block]) @ factors
    return hashes


def _mix_bits(values: np.ndarray) -> np.ndarray:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # Adding 0 turns -0 into 0.
    return bits ^ (bits >> 32)


def make_random_generator(random_state: Seed) -> np.random.Generator:
    """Return a generator. As in scikit-learn, None draws its seed from NumPy's global one."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(
            check_random_state(random_state).randint(2**31, dtype=np.int64)
        )
    if not isinstance(random_state, np.random.Generator):
        check_integer("random_state", random_state, low=0)
    return np.random.default_rng(random_state)
