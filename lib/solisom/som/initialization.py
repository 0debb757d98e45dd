"""What is computed from the data before training: a map's shape, initial codebook and scale."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from solisom._kernels.compiling import kernel
from solisom._kernels.rows import Rows, as_rows, get_element
from solisom._kernels.threads import limit_blas_threads
from solisom._utils.inputs import compute_row_hashes
from solisom.som.lattice import Lattice

_PCA_SAMPLE_ELEMENTS = 1_000_000
_MAX_ASPECT_RATIO = 3.0


class ColumnStatistics(NamedTuple):
    """Weighted statistics of each column's non-missing values, each of shape (n_features,)."""

    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray

    @property
    def scale(self) -> float:
        """The root mean square of the standard deviations, or 1 if all columns are constant."""
        return math.sqrt(self.variance.mean()) or 1.0


def compute_column_statistics(X: np.ndarray, weights: np.ndarray) -> ColumnStatistics:
    """Summarise the columns of ``X`` in one pass, without a copy. Rows of weight 0 are skipped."""
    accumulators = np.zeros((6, X.shape[1]))
    total_weight, sums, squared_sums, minimum, maximum, origin = accumulators
    minimum[:] = np.inf
    maximum[:] = -np.inf
    # Centring on one of the rows avoids cancellation in the variance of data far from zero.
    origin[:] = np.nan_to_num(X[weights.argmax()])
    _accumulate_statistics(as_rows(X), weights, accumulators)
    first_moment = np.divide(sums, total_weight, where=total_weight > 0, out=sums)
    second_moment = np.divide(squared_sums, total_weight, where=total_weight > 0, out=squared_sums)
    variance = np.maximum(second_moment - first_moment**2, 0)
    return ColumnStatistics(total_weight, origin + first_moment, variance, minimum, maximum)


@kernel(_nrt=False)
def _accumulate_statistics(rows: Rows, weights: np.ndarray, accumulators: np.ndarray) -> None:
    """Update ``accumulators``, of shape (6, n_features), with ``weights`` of shape (n_rows,).

    Its rows are ``Σw``, ``Σw·(x - origin)``, ``Σw·(x - origin)²``, ``min x``, ``max x``, and the
    input ``origin``.
    """
    total_weight = accumulators[0]
    sums = accumulators[1]
    squared_sums = accumulators[2]
    minimum = accumulators[3]
    maximum = accumulators[4]
    for row in range(len(weights)):
        weight = weights[row]
        if weight > 0:
            for feature in range(len(total_weight)):
                value = get_element(rows, row, feature)
                deviation = value - accumulators[5, feature] if value == value else 0.0
                total_weight[feature] += weight if value == value else 0.0
                sums[feature] += weight * deviation
                squared_sums[feature] += weight * deviation * deviation
            for feature in range(len(total_weight)):
                value = get_element(rows, row, feature)
                minimum[feature] = np.fmin(minimum[feature], value)
                maximum[feature] = np.fmax(maximum[feature], value)


@limit_blas_threads()
def compute_principal_axes(X: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the first two principal axes of a fixed sample of ``X``, as (2, n_features).

    The length of each axis is the standard deviation along it.
    """
    sample = np.flatnonzero(weights)
    sample_size = max(64, min(4096, _PCA_SAMPLE_ELEMENTS // X.shape[1]))
    if len(sample) > sample_size:
        sample = np.random.default_rng(0).choice(sample, sample_size, replace=False)
    row_scales = np.sqrt(weights[sample] / weights[sample].sum())
    centered = (X[sample] - mean) * row_scales[:, None]
    centered[np.isnan(centered)] = 0
    _, deviations, directions = randomized_svd(centered, 2, n_oversamples=14, random_state=0)
    largest_loadings = directions[np.arange(len(directions)), abs(directions).argmax(axis=1)]
    axes = np.zeros((2, X.shape[1]))
    axes[: len(directions)] = directions * (deviations * np.sign(largest_loadings))[:, None]
    return axes


def make_pca_codebook(lattice: Lattice, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return a planar grid of units through ``mean``, with its longer side along ``axes[0]``."""
    positions = lattice.compute_positions()
    positions -= positions.mean(axis=(0, 1))
    positions /= np.maximum(abs(positions).max(axis=(0, 1)), 0.5)
    x_axis, y_axis = axes if lattice.cols >= lattice.rows else axes[::-1]
    return mean + positions[..., :1] * x_axis + positions[..., 1:] * y_axis


def make_random_codebook(
    lattice: Lattice, statistics: ColumnStatistics, rng: np.random.Generator
) -> np.ndarray:
    """Return units drawn uniformly from the data's bounding box."""
    fractions = rng.random((lattice.rows, lattice.cols, len(statistics.minimum)))
    return statistics.minimum + (statistics.maximum - statistics.minimum) * fractions


def estimate_neuron_count(n_rows: int) -> int:
    """Return the heuristic map size, ``5·√n_rows``."""
    return round(5 * math.sqrt(n_rows))


def count_distinct_rows(X: np.ndarray, weights: np.ndarray) -> int:
    """Count the distinct rows of positive weight. A duplicate only adds weight to a row."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(compute_row_hashes(X)[weights > 0]))))


def choose_shape(n_neurons: int, axes: np.ndarray, even_rows: bool = False) -> tuple[int, int]:
    """Return (rows, cols) in the ratio of the lengths of ``axes``, up to an aspect ratio of 3."""
    major_length, minor_length = np.linalg.norm(axes, axis=1)
    minor_length = max(minor_length, major_length / _MAX_ASPECT_RATIO)
    aspect_ratio = major_length / minor_length if major_length else 1.0
    row_step = 2 if even_rows else 1
    rows = row_step * max(1, round(math.sqrt(n_neurons / aspect_ratio) / row_step))
    return rows, max(1, round(n_neurons / rows))


def default_shape(X: np.ndarray) -> tuple[int, int]:
    """Return the shape that ``SOM()`` uses: about 5√n neurons, with the data's aspect ratio."""
    X = np.asarray(X, np.float64)
    weights = np.ones(len(X))
    axes = compute_principal_axes(X, weights, compute_column_statistics(X, weights).mean)
    return choose_shape(estimate_neuron_count(count_distinct_rows(X, weights)), axes)
