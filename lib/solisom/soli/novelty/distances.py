"""A row's distance from the network: from the affine patch that its nearest neurons span.

Seeds are the rows that the neurons started from, sorted by neuron. Those of neuron j are
``seeds[seed_offsets[j]:seed_offsets[j + 1]]``, so ``seed_offsets`` has shape (n_neurons + 1,).
"""

import math

import numpy as np
from sklearn.utils.extmath import row_norms

from solisom._kernels.compiling import kernel
from solisom._kernels.nearest import nearest
from solisom._kernels.neighbors import find_nearest_rows
from solisom._kernels.threads import run_in_parallel
from solisom._utils.inputs import Matrix

# The number of neurons that span a patch.
PATCH_SIZE = 8
# A row within this distance of a seed, in scaled units, is treated as that seed.
DUPLICATE_TOLERANCE = 1e-6


def compute_patch_distances(
    X: np.ndarray, neurons: np.ndarray, seeds: np.ndarray, seed_neurons: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's distance from its patch, and the index of the seed that it equals, or -1.

    A row that equals a seed is measured against the network without it, as a new row would be.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
    neurons : ndarray of shape (n_neurons, n_features)
    seeds : ndarray of shape (n_seeds, n_features)
    seed_neurons : ndarray of shape (n_seeds,)
        The neuron of each seed, in ascending order.
    """
    nearest_neurons = nearest(X, neurons, min(PATCH_SIZE + 1, len(neurons)))[0]
    seed_offsets = np.searchsorted(seed_neurons, np.arange(len(neurons) + 1))
    distances = np.empty(len(X))
    matching_seeds = np.empty(len(X), np.intp)
    arguments = (X, nearest_neurons, (neurons, seeds, seed_offsets), distances, matching_seeds)
    run_in_parallel(_fill_patch_distances, len(X), X.size * PATCH_SIZE**2, *arguments)
    return distances, matching_seeds


def compute_sparse_distances(rows: Matrix, neurons: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return each sparse row's distance from the nearest neuron that it does not equal.

    The second result is the index of the neuron that it equals, or -1.
    """
    nearest_neurons = find_nearest_rows(rows, neurons, 2)[0]
    first_distances = row_norms(rows - neurons[nearest_neurons[:, 0]])
    second_distances = row_norms(rows - neurons[nearest_neurons[:, -1]])
    is_match = first_distances <= DUPLICATE_TOLERANCE
    distances = np.where(is_match, second_distances, first_distances)
    return distances, np.where(is_match, nearest_neurons[:, 0], -1)


@kernel(fastmath={"contract", "reassoc"})
def _compute_squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Return ``|a - b|²`` for two vectors of shape (n_features,)."""
    total = 0.0
    for feature in range(len(a)):
        total += (a[feature] - b[feature]) ** 2
    return total


@kernel
def _find_matching_seed(
    x: np.ndarray, neuron_indices: np.ndarray, seeds: np.ndarray, seed_offsets: np.ndarray
) -> int:
    """Return the seed of one of ``neuron_indices`` that equals the vector ``x``, or -1."""
    for neuron in neuron_indices:
        for seed in range(seed_offsets[neuron], seed_offsets[neuron + 1]):
            for feature in range(len(x)):
                if abs(x[feature] - seeds[seed, feature]) > DUPLICATE_TOLERANCE:
                    break
            else:
                return seed
    return -1


@kernel(fastmath={"contract", "reassoc"})
def _compute_ridge_distance(x: np.ndarray, patch: np.ndarray, gram: np.ndarray) -> float:
    """Return the square root of ``min |x - w₀ - Σ aᵢ(wᵢ - w₀)|² + r·Σ aᵢ²`` over the aᵢ.

    r is half the mean ``|wᵢ - w₀|²``. So a displacement along the patch counts less than one
    orthogonal to it. ``x`` has shape (n_features,), and ``patch`` holds the wᵢ in shape
    (k, n_features). It is overwritten, as is the buffer ``gram``, of shape at least (k, k).
    """
    k = len(patch)
    ridge = 1e-30
    for feature in range(len(x)):
        origin = patch[0, feature]
        for i in range(1, k):
            patch[i - 1, feature] = patch[i, feature] - origin
        patch[k - 1, feature] = x[feature] - origin
    for i in range(k):
        for j in range(i + 1):
            product = 0.0
            for feature in range(len(x)):
                product += patch[i, feature] * patch[j, feature]
            gram[i, j] = product
    for i in range(k - 1):
        ridge += 0.5 * gram[i, i] / k
    # Gaussian elimination leaves the minimum, a Schur complement, in the last diagonal element.
    for i in range(k - 1):
        inverse_pivot = 1 / (gram[i, i] + ridge)
        for j in range(i + 1, k):
            for m in range(i + 1, j + 1):
                gram[j, m] -= gram[j, i] * gram[m, i] * inverse_pivot
    return math.sqrt(max(gram[k - 1, k - 1], 0.0))


@kernel(fastmath={"contract", "reassoc"})
def _fill_patch_distances(
    start: int,
    stop: int,
    X: np.ndarray,
    nearest_neurons: np.ndarray,
    network: tuple[np.ndarray, np.ndarray, np.ndarray],
    distances: np.ndarray,
    matching_seeds: np.ndarray,
) -> None:
    """Write the results of :func:`compute_patch_distances` for the rows ``X[start:stop]``.

    ``nearest_neurons`` has shape (n_rows, at most PATCH_SIZE + 1), ``network`` is
    ``(neurons, seeds, seed_offsets)``, and the two outputs have shape (n_rows,).
    """
    neurons, seeds, seed_offsets = network
    patch = np.empty((PATCH_SIZE, X.shape[1]))
    gram = np.empty((PATCH_SIZE, PATCH_SIZE))
    seed_mean = np.empty(X.shape[1])
    for row in range(start, stop):
        x = X[row]
        size = 0
        closest = 0
        min_squared_distance = math.inf
        matching_seed = -1
        if len(seeds) > 1:
            matching_seed = _find_matching_seed(x, nearest_neurons[row], seeds, seed_offsets)
        for neuron in nearest_neurons[row]:
            seed_start = seed_offsets[neuron]
            seed_stop = seed_offsets[neuron + 1]
            n_other_seeds = seed_stop - seed_start - (seed_start <= matching_seed < seed_stop)
            if size == PATCH_SIZE or n_other_seeds == 0:
                continue
            for feature in range(len(x)):
                patch[size, feature] = neurons[neuron, feature]
            squared_distance = _compute_squared_distance(x, patch[size])
            if matching_seed >= 0:
                seed_mean[:] = 0.0
                for seed in range(seed_start, seed_stop):
                    is_other = seed != matching_seed
                    for feature in range(len(x)):
                        seed_mean[feature] += is_other * seeds[seed, feature] / n_other_seeds
                # If this row attracted the neuron in training, use the mean of its other seeds.
                if squared_distance < 0.7 * _compute_squared_distance(x, seed_mean):
                    for feature in range(len(x)):
                        patch[size, feature] = seed_mean[feature]
                    squared_distance = _compute_squared_distance(x, seed_mean)
            if squared_distance < min_squared_distance:
                closest = size
                min_squared_distance = squared_distance
            size += 1
        for feature in range(len(x)):  # The closest neuron becomes w₀.
            patch[0, feature], patch[closest, feature] = patch[closest, feature], patch[0, feature]
        distances[row] = _compute_ridge_distance(x, patch[:size], gram)
        matching_seeds[row] = matching_seed
