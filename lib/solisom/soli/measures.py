"""Measures of a network that the paper's rule has trained."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

# An active neuron has at least this fraction of the highest activation, and at least the
# activation from one row at its centre.
MIN_ACTIVATION_FRACTION = 0.01


def is_active(activation: np.ndarray) -> np.ndarray:
    """Which neurons are active: those with 1% of the highest activation, and at least 1."""
    return activation >= max(1.0, MIN_ACTIVATION_FRACTION * activation.max())


def places(neurons: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """Label the neurons by position: those within σ/10 of each other share a label.

    ``sigma`` is one width, or one for each neuron, in which case a pair uses the smaller.
    """
    n_neurons = len(neurons)
    if n_neurons == 0:
        return np.empty(0, int)
    neighbor_lists = KDTree(neurons).query_ball_point(neurons, np.asarray(sigma) / 10)
    sources = np.repeat(np.arange(n_neurons), [len(neighbors) for neighbors in neighbor_lists])
    targets = np.concatenate(neighbor_lists)
    adjacency = csr_array((np.ones(len(sources)), (sources, targets)), shape=(n_neurons, n_neurons))
    return connected_components(adjacency.multiply(adjacency.T), directed=False)[1]


def effective_nodes(neurons: np.ndarray, sigma: float | np.ndarray) -> int:
    """The number of distinct positions of the neurons, as :func:`places` labels them."""
    return len(np.unique(places(neurons, sigma)))


def dead_zone(X: np.ndarray, neurons: np.ndarray, active: np.ndarray) -> float:
    """The margin, in distance to the nearest row, between the active and the inactive neurons.

    It runs from the farthest active neuron to the nearest inactive one, in the data's unit. It is
    negative if the two groups overlap, and NaN if either is empty.
    """
    if active.all() or not active.any():
        return float("nan")
    distances = KDTree(X).query(neurons)[0]
    return float(distances[~active].min() - distances[active].max())


def compute_centered_fraction(
    neurons: np.ndarray, active: np.ndarray, centers: np.ndarray, radius: float
) -> float:
    """Return the fraction of active neurons within ``radius`` of their center, at the worst center.

    Each neuron belongs to the nearest of ``centers``, which has the shape (n_centers, n_features).
    The fraction is 0 at a center without an active neuron.
    """
    distances, center_indices = KDTree(centers).query(neurons[active])
    active_counts = np.bincount(center_indices, minlength=len(centers))
    centered_counts = np.bincount(center_indices[distances < radius], minlength=len(centers))
    return float(np.min(centered_counts / np.maximum(active_counts, 1)))


def compute_peak_activations(
    neurons: np.ndarray, activations: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """Return the highest activation at each of ``centers``, or NaN if it has no active neuron.

    Each neuron belongs to the nearest of ``centers``, which has the shape (n_centers, n_features).
    """
    active = is_active(activations)
    peaks = np.full(len(centers), np.nan)
    np.fmax.at(peaks, KDTree(centers).query(neurons[active])[1], activations[active])
    return peaks


def compute_relative_changes(trajectory: np.ndarray) -> np.ndarray:
    """Return ``‖W' - W‖ / ‖W‖`` for each epoch, which the paper's stopping rule tests.

    ``trajectory`` holds the weights before training and after each epoch, with the shape
    (n_epochs + 1, n_neurons, n_features). The result has the shape (n_epochs,).
    """
    step_norms = np.linalg.norm(np.diff(trajectory, axis=0), axis=(1, 2))
    return step_norms / np.linalg.norm(trajectory[:-1], axis=(1, 2))
