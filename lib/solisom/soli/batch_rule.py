"""Our batch form of the paper's rule: each neuron has its own σ and moves until it converges."""

import math
from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import kernel
from solisom._kernels.nearest import nearest
from solisom._kernels.neighbors import find_nearest_rows
from solisom._kernels.threads import run_in_parallel
from solisom._utils.progress import make_progress_bar
from solisom.soli.measures import places


class Network(NamedTuple):
    """Trained neurons, and the history of their training."""

    neurons: np.ndarray  # (n_neurons, n_features)
    sigma: np.ndarray  # (n_neurons,)
    activation: np.ndarray  # (n_neurons,)
    changes: np.ndarray  # (n_epochs,): each epoch's change, in units of σ


def find_neighborhoods(
    rows: np.ndarray, neurons: np.ndarray, sigma_factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that train each neuron, and its σ.

    Returns
    -------
    neighbor_indices : ndarray of shape (n_neurons, n_neighbors)
        Each neuron's 12k nearest rows, where k is 1.5 times the rows per neuron, and at least 5.
    sigma : ndarray of shape (n_neurons,)
        ``sigma_factor`` times the distance to the k-th of them.
    """
    k = max(5, int(1.5 * len(rows) / len(neurons)))
    neighbor_indices, distances = find_nearest_rows(neurons, rows, 12 * k)
    return neighbor_indices, np.maximum(sigma_factor * distances[:, min(k, len(rows) // 3)], 1e-9)


@kernel(fastmath={"contract", "reassoc"})
def _update_neurons(
    start: int,
    stop: int,
    unconverged: np.ndarray,
    rows: np.ndarray,
    neighbor_indices: np.ndarray,
    network: Network,
    lam: float,
    gain_factor: float,
) -> None:
    """Move neurons by ``Σ h·(x - w) / Σ e``, with ``h = e - g·i`` and ``g = Σ e / (λ² Σ i)``.

    ``e`` and ``i`` are the excitatory and the inhibitory Gaussian. On a manifold of dimension D,
    this ``g`` is the balanced ``λ^-(D+2)``, so it adapts to the local dimension. ``gain_factor``
    is 1, or 0 for no inhibition.

    The neurons ``unconverged[start:stop]`` of ``network`` are updated in place. Here
    ``network.changes`` has shape (n_neurons,), and receives the length of each step divided by σ.
    :func:`train_batch` gives the other shapes.

    This cannot call the online rule's hat, because ``g`` depends on the sums of both Gaussians.
    A NumPy version that uses :func:`solisom.soli.hat` takes over twice the CPU time.
    """
    excitation = np.empty(neighbor_indices.shape[1])
    inhibition = np.empty(neighbor_indices.shape[1])
    step = np.empty(rows.shape[1])
    for neuron in unconverged[start:stop]:
        w = network.neurons[neuron]
        neighbors = neighbor_indices[neuron % len(neighbor_indices)]
        total_excitation = 0.0
        total_inhibition = 0.0
        for rank in range(len(neighbors)):
            squared_distance = 0.0
            for feature in range(len(w)):
                squared_distance += (rows[neighbors[rank], feature] - w[feature]) ** 2
            exponent = max(-0.5 * squared_distance / network.sigma[neuron] ** 2, -600.0)
            narrow = math.exp(exponent)
            wide = math.exp(exponent / lam**2)
            excitation[rank] = narrow
            inhibition[rank] = wide
            total_excitation += excitation[rank]
            total_inhibition += inhibition[rank]
        gain = gain_factor * total_excitation / (lam**2 * total_inhibition)
        step[:] = 0.0
        network.activation[neuron] = 0.0
        for rank in range(len(neighbors)):
            h = excitation[rank] - gain * inhibition[rank]
            network.activation[neuron] += max(h, 0.0)
            for feature in range(len(w)):
                step[feature] += h * (rows[neighbors[rank], feature] - w[feature])
        squared_step = 0.0
        for feature in range(len(w)):
            w[feature] += step[feature] / total_excitation
            squared_step += (step[feature] / total_excitation) ** 2
        network.changes[neuron] = math.sqrt(squared_step) / network.sigma[neuron]


def train_batch(
    rows: np.ndarray,
    initial_neurons: np.ndarray,
    neighbor_indices: np.ndarray,
    sigma: np.ndarray,
    lam: float = 2.0,
    inhibit: bool = True,
    max_epochs: int = 2000,
    tol: float = 1e-3,
    progress: bool = False,
) -> Network:
    """Update each neuron until its step is below ``tol`` times its σ.

    Parameters
    ----------
    rows : ndarray of shape (n_rows, n_features)
    initial_neurons : ndarray of shape (n_neurons, n_features)
    neighbor_indices : ndarray of shape (n_neurons, n_neighbors) or (1, n_neighbors)
        The rows that train each neuron, or one list for all neurons.
    sigma : ndarray of shape (n_neurons,)

    Returns
    -------
    Network
        Its ``changes`` are the largest step of each epoch.
    """
    n_neurons = len(initial_neurons)
    network = Network(initial_neurons.copy(), sigma, np.zeros(n_neurons), np.zeros(n_neurons))
    unconverged = np.arange(n_neurons)
    changes: list[float] = []
    arguments = (rows, np.ascontiguousarray(neighbor_indices), network, float(lam), float(inhibit))
    with make_progress_bar(n_neurons, "SOLI", "neuron", progress) as progress_bar:
        while len(unconverged) and len(changes) < max_epochs:
            count = len(unconverged)
            operation_count = count * neighbor_indices.shape[1] * (2 * rows.shape[1] + 40)
            run_in_parallel(_update_neurons, count, operation_count, unconverged, *arguments)
            steps = network.changes[unconverged]
            changes.append(steps.max())
            unconverged = unconverged[steps >= tol]
            progress_bar.update(count - len(unconverged))
    return network._replace(changes=np.array(changes))


def merge_neurons(rows: np.ndarray, network: Network) -> Network:
    """Keep one of each group of coincident neurons, if it is the nearest neuron of some row."""
    kept = np.unique(places(network.neurons, network.sigma), return_index=True)[1]
    kept = kept[np.unique(nearest(rows, network.neurons[kept])[0])]
    neurons, sigma, activation, changes = network
    return Network(neurons[kept], sigma[kept], activation[kept], changes)
