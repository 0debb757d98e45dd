"""Operations between one row and all neurons.

The neurons are stored feature-major, as ``weights`` of shape (n_features, n_neurons), so that the
inner loops vectorise. A feature that is NaN in the row is skipped.
"""

import numpy as np

from solisom._kernels.compiling import inline_kernel, internal_kernel, kernel
from solisom._kernels.rows import Rows, as_rows, get_element
from solisom._kernels.threads import run_in_parallel


@internal_kernel(fastmath={"contract"}, forceinline=True)
def compute_squared_distances(rows: Rows, row: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Set ``out[j] = Σ_f (x[f] - weights[f, j])²`` for ``x = rows[row]``, skipping NaN in ``x``.

    ``weights`` has shape (n_features, n_neurons), and ``out`` has shape (n_neurons,).
    """
    for feature in range(len(weights)):
        value = get_element(rows, row, feature)
        if feature == 0:
            for neuron in range(len(out)):
                out[neuron] = (value - weights[0, neuron]) ** 2 if value == value else 0.0
        elif value == value:
            for neuron in range(len(out)):
                out[neuron] += (value - weights[feature, neuron]) ** 2


@internal_kernel(fastmath={"contract"}, forceinline=True)
def move_towards(rows: Rows, row: int, weights: np.ndarray, rate: float, h: np.ndarray) -> None:
    """Apply ``w += rate · h · (x - w)`` to every neuron for ``x = rows[row]``, skipping NaN.

    ``weights`` has shape (n_features, n_neurons), and ``h`` has shape (n_neurons,).
    """
    for feature in range(len(weights)):
        value = get_element(rows, row, feature)
        if value == value:
            for neuron in range(len(h)):
                weights[feature, neuron] += rate * h[neuron] * (value - weights[feature, neuron])


@inline_kernel
def select_nearest(squared_distances: np.ndarray, indices: np.ndarray) -> None:
    """Set ``indices``, of shape (k,), to the first k of ``argsort(squared_distances)``.

    ``squared_distances`` has shape (n_neurons,). A tie goes to the lower index.
    """
    last_rank = len(indices) - 1
    threshold = np.inf
    for neuron in range(len(squared_distances)):
        squared_distance = squared_distances[neuron]
        if neuron <= last_rank or squared_distance < threshold:
            rank = min(neuron, last_rank)
            while rank > 0 and squared_distances[indices[rank - 1]] > squared_distance:
                indices[rank] = indices[rank - 1]
                rank -= 1
            indices[rank] = neuron
            threshold = squared_distances[indices[min(neuron, last_rank)]]


@kernel(_nrt=False)
def _fill_distances(
    start: int, stop: int, rows: Rows, weights: np.ndarray, out: np.ndarray
) -> None:
    """Write Euclidean distances into ``out[start:stop]``; ``out`` is (n_rows, n_neurons)."""
    for row in range(start, stop):
        compute_squared_distances(rows, row, weights, out[row])
        for neuron in range(out.shape[1]):
            out[row, neuron] = np.sqrt(out[row, neuron])


def compute_distance_matrix(X: np.ndarray, neurons: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances, of shape (n_rows, n_neurons), skipping NaN in ``X``.

    ``X`` has shape (n_rows, n_features), and ``neurons`` has shape (..., n_features).
    """
    weights = np.array(neurons.reshape(-1, X.shape[1]).T, np.float64, order="C")
    distances = np.empty((len(X), weights.shape[1]))
    cost = 4 * len(X) * weights.size
    run_in_parallel(_fill_distances, len(X), cost, as_rows(X), weights, distances)
    return distances
