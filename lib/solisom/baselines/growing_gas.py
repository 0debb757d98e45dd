"""Growing neural gas (Fritzke, 1995)."""

from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import kernel
from solisom._kernels.distances import compute_squared_distances, select_nearest
from solisom._kernels.rows import Rows, as_rows
from solisom._utils.checks import check_integer, check_number
from solisom._utils.inputs import Seed
from solisom.baselines.base import BaseNeuralGas, RowBlocks


class _Graph(NamedTuple):
    """Arrays preallocated for ``capacity`` neurons, of which the first ones are in use."""

    weights: np.ndarray  # (n_features, capacity)
    errors: np.ndarray  # (capacity,), the accumulated squared distances
    ages: np.ndarray  # (capacity, capacity), symmetric: an edge's age plus 1, or 0 for no edge


class _Hyperparameters(NamedTuple):
    """The parameters of :class:`GrowingNeuralGas` that the kernel reads."""

    learning_rate: float
    neighbour_rate: float
    error_decay: float
    max_age: int
    interval: int


@kernel
def train_growing_gas(
    rows: Rows, first_step: int, graph: _Graph, neuron_count: int, parameters: _Hyperparameters
) -> int:
    """Run one step of Fritzke's algorithm for each row, and return the new ``neuron_count``.

    Parameters
    ----------
    rows : Rows of shape (n_steps, n_features), in double precision
    first_step : int
        The number of steps before this call.
    graph : _Graph
        Updated in place.
    neuron_count : int
        The number of neurons in use.
    parameters : _Hyperparameters
    """
    weights, errors, ages = graph
    capacity = len(errors)
    squared_distances = np.empty(capacity)
    nearest_two = np.empty(2, np.uintp)
    disconnected = np.empty(capacity, np.intp)
    for step, x in enumerate(rows.float64):
        # Find the two neurons nearest to x.
        compute_squared_distances(rows, step, weights, squared_distances[:neuron_count])
        select_nearest(squared_distances[:neuron_count], nearest_two)
        winner = np.intp(nearest_two[0])
        runner_up = np.intp(nearest_two[1])

        # Add the squared distance to the winner's error, and move the winner towards x.
        errors[winner] += squared_distances[winner]
        _move_neuron(weights, winner, x, parameters.learning_rate)

        # Move its neighbours too. Increment the ages of its edges, and remove the expired ones.
        winner_ages = ages[winner]
        disconnected_count = 0
        for neuron in range(neuron_count):
            age = winner_ages[neuron]
            if age:
                _move_neuron(weights, neuron, x, parameters.neighbour_rate)
                is_expired = age > parameters.max_age and neuron != runner_up
                _set_edge_age(ages, winner, neuron, 0 if is_expired else age + 1)
                disconnected[disconnected_count] = neuron
                disconnected_count += is_expired

        # Connect the two nearest neurons, or reset the age of their edge.
        _set_edge_age(ages, winner, runner_up, 1)

        # Remove neurons without edges. In descending order, no pending index changes.
        for index in range(disconnected_count - 1, -1, -1):
            neuron_count = _remove_neuron_if_isolated(graph, neuron_count, disconnected[index])

        # Periodically insert a neuron where the error is largest.
        if (first_step + step + 1) % parameters.interval == 0 and neuron_count < capacity:
            _insert_neuron(graph, neuron_count)
            neuron_count += 1

        # Decay all errors.
        for neuron in range(neuron_count):
            errors[neuron] *= parameters.error_decay
    return neuron_count


# inline="always" makes the training loop about 5% faster than `inline_kernel` does.
@kernel(inline="always")
def _move_neuron(weights: np.ndarray, neuron: int, x: np.ndarray, rate: float) -> None:
    """Apply ``w += rate·(x - w)`` to column ``neuron`` of ``weights``, (n_features, capacity)."""
    for feature in range(len(x)):
        weights[feature, neuron] += rate * (x[feature] - weights[feature, neuron])


@kernel(inline="always")
def _set_edge_age(ages: np.ndarray, first: int, second: int, value: int) -> None:
    """Store ``value`` symmetrically in ``ages``: 0 removes the edge, and 1 makes it new."""
    ages[first, second] = value
    ages[second, first] = value


@kernel
def _remove_neuron_if_isolated(graph: _Graph, neuron_count: int, neuron: int) -> int:
    """If ``neuron`` has no edge, move the last neuron to its index. Returns the new count."""
    for other in range(neuron_count):
        if graph.ages[neuron, other]:
            return neuron_count
    last = neuron_count - 1
    graph.errors[neuron] = graph.errors[last]
    for feature in range(len(graph.weights)):
        graph.weights[feature, neuron] = graph.weights[feature, last]
    for other in range(neuron_count):
        age = graph.ages[last, other]
        _set_edge_age(graph.ages, last, other, 0)
        _set_edge_age(graph.ages, neuron, other, age)
    return neuron_count - 1


@kernel
def _insert_neuron(graph: _Graph, neuron_count: int) -> None:
    """Insert a neuron at index ``neuron_count``, with the weights ``(w_q + w_f) / 2``.

    As in the paper, q is the neuron with the largest error, and f is the neighbour of q with the
    largest error. The new neuron splits their edge. Their errors are halved, and it gets that of q.
    """
    weights, errors, ages = graph
    q = np.argmax(errors[:neuron_count])
    f = -1
    for neuron in range(neuron_count):
        if ages[q, neuron] and (f < 0 or errors[neuron] > errors[f]):
            f = neuron
    new_neuron = neuron_count
    for feature_weights in weights:
        feature_weights[new_neuron] = (feature_weights[q] + feature_weights[f]) / 2
    _set_edge_age(ages, q, f, 0)
    for parent in (q, f):
        _set_edge_age(ages, parent, new_neuron, 1)
        errors[parent] /= 2
    errors[new_neuron] = errors[q]


class GrowingNeuralGas(BaseNeuralGas):
    """Growing neural gas: a graph that adds neurons where its error is largest.

    Each row resets the age of the edge between its two nearest neurons, and increments the ages of
    the other edges of the nearest one, the winner. The winner and its neighbours move towards the
    row. Expired edges are removed, and so are neurons without edges. Once fitted, it has the
    attributes of :class:`NeuralGas`.

    Parameters
    ----------
    n_neurons : int, default=100
        The maximum number of neurons: at most 5,000, and at most the number of distinct rows.
    n_steps : int, optional
        The number of rows to sample, with replacement. The default is 400 for each neuron.
    interval : int, optional
        Steps between two insertions. By default, growth takes the first half of the steps.
    learning_rate : float, default=0.05
        The fraction of its distance to the row that the winner moves.
    neighbour_rate : float, default=0.0006
        The same for the winner's neighbours.
    max_age : int, default=88
        An edge expires once its two neurons have won more often than this since its last reset.
    error_decay : float, default=0.9995
        The factor on every neuron's accumulated error at each step.
    random_state : int, optional
    progress : bool, default=True
        Show a progress bar if the fit takes long.
    """

    def __init__(
        self,
        n_neurons: int = 100,
        *,
        n_steps: int | None = None,
        interval: int | None = None,
        learning_rate: float = 0.05,
        neighbour_rate: float = 0.0006,
        max_age: int = 88,
        error_decay: float = 0.9995,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.n_neurons = n_neurons
        self.n_steps = n_steps
        self.interval = interval
        self.learning_rate = learning_rate
        self.neighbour_rate = neighbour_rate
        self.max_age = max_age
        self.error_decay = error_decay
        self.random_state = random_state
        self.progress = progress

    def _check_parameters(self) -> None:
        for name in ("learning_rate", "neighbour_rate", "error_decay"):
            check_number(name, getattr(self, name), at_most=1)
        check_integer("max_age", self.max_age, high=10**9)
        if self.interval is not None:
            check_integer("interval", self.interval, high=10**18)

    def _train_network(
        self, X: np.ndarray, initial_neurons: np.ndarray, blocks: RowBlocks
    ) -> tuple[np.ndarray, np.ndarray]:
        capacity = len(initial_neurons)
        if capacity == 1:
            return X.mean(axis=0, keepdims=True), np.empty((0, 2), np.intp)
        graph = _Graph(
            weights=initial_neurons.T.copy(),
            errors=np.zeros(capacity),
            ages=np.zeros((capacity, capacity), np.int32),
        )
        # Fixed types, so that numba compiles the kernel only once.
        parameters = _Hyperparameters(
            learning_rate=float(self.learning_rate),
            neighbour_rate=float(self.neighbour_rate),
            error_decay=float(self.error_decay),
            max_age=int(self.max_age),
            interval=int(self.interval or max(1, self.n_steps_ // (2 * capacity))),
        )
        neuron_count = 2
        for first_step, rows in blocks:
            neuron_count = train_growing_gas(
                as_rows(rows), first_step, graph, neuron_count, parameters
            )
        edges = np.argwhere(graph.ages[:neuron_count, :neuron_count])
        return graph.weights[:, :neuron_count].T.copy(), edges[edges[:, 0] < edges[:, 1]]
