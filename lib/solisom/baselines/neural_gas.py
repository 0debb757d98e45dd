"""Neural gas (Martinetz, Berkovich and Schulten, 1993), with topology-representing edges."""

import numpy as np

from solisom._kernels.compiling import kernel
from solisom._kernels.distances import compute_squared_distances, select_nearest
from solisom._kernels.nearest import nearest
from solisom._kernels.rows import Rows, as_rows, get_element
from solisom._utils.checks import check_number
from solisom._utils.graphs import find_unique_edges
from solisom._utils.inputs import Seed
from solisom.baselines.base import BaseNeuralGas, RowBlocks

# Beyond rank RANK_CUTOFF·λ, a neuron's rate is below a millionth of the winner's, and is skipped.
RANK_CUTOFF = 14


@kernel
def train_neural_gas(
    rows: Rows, weights: np.ndarray, learning_rates: np.ndarray, rank_ranges: np.ndarray
) -> None:
    """For each row ``x``, update the neuron of distance rank ``k``: ``w += ε·exp(-k/λ)·(x - w)``.

    Parameters
    ----------
    rows : Rows of shape (n_steps, n_features)
    weights : ndarray of shape (n_features, n_neurons)
        Updated in place.
    learning_rates : ndarray of shape (n_steps,)
        ε at each step.
    rank_ranges : ndarray of shape (n_steps,)
        λ at each step.
    """
    neuron_count = weights.shape[1]
    squared_distances = np.empty(neuron_count)
    ranking = np.empty(neuron_count, np.uintp)
    rates = np.empty(neuron_count)
    for step in range(len(learning_rates)):
        # Rank the neurons by their distance from x.
        rank_count = int(min(neuron_count, RANK_CUTOFF * rank_ranges[step] + 1))
        compute_squared_distances(rows, step, weights, squared_distances)
        select_nearest(squared_distances, ranking[:rank_count])

        # The rate of rank k is ε·exp(-k/λ).
        rate = learning_rates[step]
        decay = np.exp(-1 / rank_ranges[step])
        for rank in range(rank_count):
            rates[rank] = rate
            rate *= decay

        # Move each neuron towards x.
        for feature, feature_weights in enumerate(weights):
            value = get_element(rows, step, feature)
            for rank in range(rank_count):
                neuron = ranking[rank]
                feature_weights[neuron] += rates[rank] * (value - feature_weights[neuron])


def find_hebbian_edges(X: np.ndarray, neurons: np.ndarray) -> np.ndarray:
    """Connect the two nearest neurons of each row of ``X``: competitive Hebbian learning.

    Returns the topology-representing edges as pairs of neuron indices, with shape (n_edges, 2).
    """
    if len(neurons) < 2:
        return np.empty((0, 2), np.intp)
    winners, runners_up = nearest(X, neurons, 2)[0].T
    return find_unique_edges(winners, runners_up, len(neurons))


class NeuralGas(BaseNeuralGas):
    """Neural gas: each row updates the neurons at a rate that decays with their distance rank.

    The learning rate and the rank range both decay geometrically. After training, an edge connects
    the two nearest neurons of each row, which makes a topology-representing network.

    Parameters
    ----------
    n_neurons : int, default=100
        At most 5,000. Data with fewer distinct rows get one neuron for each.
    n_steps : int, optional
        The number of rows to sample, with replacement. The default is 400 for each neuron.
    learning_rate : float, default=0.5
        The fraction of its distance to the row that the nearest neuron moves, at the first step.
    final_learning_rate : float, default=0.005
        The same at the last step.
    rank_range : float, default=10
        The difference in rank over which the rate decays by a factor of e, at the first step.
    final_rank_range : float, default=0.01
        The same at the last step.
    random_state : int, optional
    progress : bool, default=True
        Show a progress bar if the fit takes long.

    Attributes
    ----------
    neurons_ : ndarray of shape (n_neurons, n_features)
    edges_ : ndarray of shape (n_edges, 2)
        Pairs of neuron indices, the lower first.
    labels_ : ndarray of shape (n_samples,)
        The index of each training row's nearest neuron.
    neuron_labels_ : ndarray of shape (n_neurons,)
        The label of the connected component that contains each neuron.
    n_steps_ : int
    """

    def __init__(
        self,
        n_neurons: int = 100,
        *,
        n_steps: int | None = None,
        learning_rate: float = 0.5,
        final_learning_rate: float = 0.005,
        rank_range: float = 10.0,
        final_rank_range: float = 0.01,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.n_neurons = n_neurons
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.final_learning_rate = final_learning_rate
        self.rank_range = rank_range
        self.final_rank_range = final_rank_range
        self.random_state = random_state
        self.progress = progress

    def _check_parameters(self) -> None:
        for name in ("learning_rate", "final_learning_rate"):
            check_number(name, getattr(self, name), at_most=1)
        for name in ("rank_range", "final_rank_range"):
            check_number(name, getattr(self, name))

    def _train_network(
        self, X: np.ndarray, initial_neurons: np.ndarray, blocks: RowBlocks
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = initial_neurons.T.copy()
        for first_step, rows in blocks:
            times = np.arange(first_step, first_step + len(rows)) / max(1, self.n_steps_ - 1)
            rates = _interpolate_geometrically(self.learning_rate, self.final_learning_rate, times)
            rank_ranges = _interpolate_geometrically(self.rank_range, self.final_rank_range, times)
            train_neural_gas(as_rows(rows), weights, rates, rank_ranges)
        neurons = weights.T.copy()
        return neurons, find_hebbian_edges(X, neurons)


def _interpolate_geometrically(initial: float, final: float, times: np.ndarray) -> np.ndarray:
    """Return the paper's schedule at ``times``, which run from 0 (``initial``) to 1 (``final``)."""
    return initial * (final / initial) ** times
