"""The base class of both estimators: input validation, row sampling and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from solisom._kernels.distances import compute_distance_matrix
from solisom._kernels.nearest import nearest
from solisom._utils.checks import MAX_NEURONS, check_integer
from solisom._utils.graphs import label_components
from solisom._utils.inputs import Seed, check_rows, make_random_generator
from solisom._utils.progress import make_progress_bar

STEPS_PER_NEURON = 400
_BLOCK_SIZE = 4_096

# The index of a block's first step, and its rows, of shape (block_size, n_features).
RowBlocks = Iterator[tuple[int, np.ndarray]]


class BaseNeuralGas(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A graph of neurons that is trained online, on one randomly sampled row at each step."""

    n_neurons: int
    n_steps: int | None
    random_state: Seed
    progress: bool

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError if a parameter that is specific to the subclass is invalid."""

    @abstractmethod
    def _train_network(
        self, X: np.ndarray, initial_neurons: np.ndarray, blocks: RowBlocks
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the neurons, (n_neurons, n_features), and the edges, (n_edges, 2).

        ``initial_neurons`` has as many distinct rows of ``X`` as the network may have neurons.
        """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn neurons and edges from the rows of ``X``; ``y`` is ignored."""
        check_integer("n_neurons", self.n_neurons, high=MAX_NEURONS["gas"])
        if self.n_steps is not None:
            check_integer("n_steps", self.n_steps)
        self._check_parameters()
        rows = np.asarray(check_rows(self, X, reset=True), np.float64)
        rng = make_random_generator(self.random_state)
        initial_neurons = _sample_distinct_rows(rows, self.n_neurons, rng)
        self.n_steps_ = self.n_steps or STEPS_PER_NEURON * len(initial_neurons)
        blocks = self._sample_row_blocks(rows, rng)
        self.neurons_, self.edges_ = self._train_network(rows, initial_neurons, blocks)
        self.neuron_labels_ = label_components(self.edges_, len(self.neurons_))
        self.labels_ = nearest(rows, self.neurons_)[0][:, 0]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the index of each row's nearest neuron."""
        return nearest(check_rows(self, X), self.neurons_)[0][:, 0]

    def cluster(self, X: ArrayLike) -> np.ndarray:
        """Return the label of the connected component that contains each row's nearest neuron."""
        winners = self.predict(X)
        return self.neuron_labels_[winners]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the distance from each row to each neuron, with shape (n_samples, n_neurons)."""
        return compute_distance_matrix(check_rows(self, X), self.neurons_)

    def quantization_error(self, X: ArrayLike) -> float:
        """Return the mean Euclidean distance from a row to its nearest neuron."""
        return float(nearest(check_rows(self, X), self.neurons_)[1].mean())

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the negative quantization error, so that higher is better."""
        return -self.quantization_error(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.neurons_)

    def _sample_row_blocks(self, X: np.ndarray, rng: np.random.Generator) -> RowBlocks:
        """Yield ``n_steps_`` rows of ``X`` in blocks, sampled with replacement."""
        with make_progress_bar(self.n_steps_, type(self).__name__, "step", self.progress) as bar:
            for first_step in range(0, self.n_steps_, _BLOCK_SIZE):
                row_count = min(_BLOCK_SIZE, self.n_steps_ - first_step)
                yield first_step, X.take(rng.integers(len(X), size=row_count), axis=0)
                bar.update(row_count)


def _sample_distinct_rows(X: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``count`` distinct rows of ``X`` at random, or all distinct rows if it has fewer."""
    sample = X[rng.choice(len(X), min(len(X), count), replace=False)]
    if len(np.unique(sample, axis=0)) == count:  # This avoids sorting all of X.
        return sample
    return rng.permutation(np.unique(X, axis=0))[:count]
