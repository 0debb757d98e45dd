"""Computing the fitness of candidates: the folds, parallel training, and a cache of the errors."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from solisom._kernels.threads import get_thread_count, limit_threads, run_on_threads
from solisom.gasom.genes import Genes
from solisom.som import initialization, quality
from solisom.som.lattice import make_lattice
from solisom.som.schedules import make_geometric_schedule, paper_schedule
from solisom.som.training import train_batch

_FOLDS_PER_SHUFFLE = 5
# Folds are added, over several shuffles of small data, until about this many rows are scored.
_TARGET_TEST_ROWS = 2000
_MAX_FOLDS = 15
# Cross-validation uses a random sample of larger data.
_MAX_ROWS = 25_000

# A boolean mask of rows, or a slice of all rows.
RowSelector = np.ndarray | slice


class Fold(NamedTuple):
    """A split into training and test rows, with the statistics for a PCA initialization."""

    train: RowSelector
    test: RowSelector
    mean: np.ndarray  # Of the training rows, shape (n_features,).
    principal_axes: np.ndarray  # Of the training rows, shape (2, n_features).


class Problem(NamedTuple):
    """The data and settings that a worker needs to evaluate any candidate."""

    X: np.ndarray
    column_statistics: initialization.ColumnStatistics
    folds: list[Fold]
    # Random initialization, the paper's radius schedule, and 4 neighbours instead of 8.
    paper_protocol: bool
    seed: int


class Score(NamedTuple):
    """A candidate's errors and fitness, as means over the folds."""

    quantization_error: float
    topographic_error: float
    fitness: float


class FitnessEvaluator:
    """Trains and scores candidates, each at most once for a given number of epochs.

    A score depends only on the genes, the epochs and the problem's seed: not on the order of
    evaluation, nor on ``n_jobs``.
    """

    def __init__(self, problem: Problem, te_weight: float, n_jobs: int | None) -> None:
        self.problem = problem
        self.te_weight = te_weight
        self._fold_errors: dict[tuple[Genes, int], np.ndarray] = {}
        backend, _ = get_active_backend(prefer="threads")
        self._uses_threads = getattr(backend, "uses_threads", False)
        self._n_jobs = get_thread_count() if n_jobs == -1 and self._uses_threads else n_jobs

    def evaluate_genes(self, genomes: Sequence[Genes], epochs: int) -> list[int]:
        """Train those of ``genomes`` that have no score for ``epochs`` yet.

        Returns the cost of each, in epochs summed over the folds: 0 if it was cached or a repeat.
        """
        uncached = [genes for genes in dict.fromkeys(genomes) if not self.has_score(genes, epochs)]
        # Starting with the largest maps balances the load of the workers.
        uncached.sort(key=lambda genes: -genes.neuron_count)
        self._train_in_parallel(uncached, epochs)
        costs = dict.fromkeys(uncached, epochs * len(self.problem.folds))
        return [costs.pop(genes, 0) for genes in genomes]

    def has_score(self, genes: Genes, epochs: int) -> bool:
        """Return whether ``genes`` have been evaluated with this number of ``epochs``."""
        return (genes, epochs) in self._fold_errors

    def get_score(self, genes: Genes, epochs: int) -> Score:
        """Return the score from an earlier call of :meth:`evaluate_genes`."""
        quantization, topographic = map(float, self._fold_errors[genes, epochs].mean(axis=0))
        scale = self.problem.column_statistics.scale
        fitness = quality.compute_fitness(quantization, topographic, scale, self.te_weight)
        return Score(quantization, topographic, fitness)

    def _train_in_parallel(self, genomes: list[Genes], epochs: int) -> None:
        """Compute and cache the errors of each of ``genomes``."""
        worker_count = effective_n_jobs(self._n_jobs)
        is_parallel = len(genomes) > 1 and worker_count > 1
        compute_errors = partial(
            compute_fold_errors, self.problem, epochs=epochs, single_threaded=is_parallel
        )
        queue = iter(genomes)

        def process_queue(_thread_index: int) -> None:
            try:
                for genes in queue:
                    self._fold_errors[genes, epochs] = compute_errors(genes)
            finally:  # After Ctrl-C or an error, drain the queue so that the other threads stop.
                list(queue)

        if self._uses_threads:
            # joblib polls its threads, which takes longer than training a small map.
            run_on_threads(process_queue, worker_count if is_parallel else 1)
        else:
            tasks = (delayed(compute_errors)(genes) for genes in genomes)
            results = Parallel(worker_count, batch_size=1)(tasks)
            for genes, errors in zip(genomes, results, strict=True):
                self._fold_errors[genes, epochs] = errors


def compute_fold_errors(
    problem: Problem, genes: Genes, epochs: int, single_threaded: bool
) -> np.ndarray:
    """Train a map on each fold, and compute its errors on the fold's test rows.

    Returns an array of shape (n_folds, 2): the quantization error and the topographic error.
    """
    lattice = make_lattice(genes.shape, genes.lattice, toroidal=False)
    radii = make_radius_schedule(genes, epochs, problem.paper_protocol)
    rng = np.random.default_rng([problem.seed, genes.rows, genes.cols])
    diagonal = not problem.paper_protocol
    errors = []
    with limit_threads(1) if single_threaded else nullcontext():
        for fold in problem.folds:
            if problem.paper_protocol:
                statistics = problem.column_statistics
                codebook = initialization.make_random_codebook(lattice, statistics, rng)
            else:
                codebook = initialization.make_pca_codebook(lattice, fold.mean, fold.principal_axes)
            X_train = problem.X[fold.train]
            X_test = problem.X[fold.test]
            train_batch(X_train, np.ones(len(X_train)), codebook, lattice, radii)
            errors.append(quality.compute_errors(X_test, codebook, lattice, diagonal=diagonal))
    return np.array(errors)


def make_radius_schedule(genes: Genes, epochs: int, paper_protocol: bool) -> np.ndarray:
    """Return the radius of each epoch. The paper's fine phase takes a fifth of ``epochs``."""
    if paper_protocol:
        return paper_schedule(genes.shape, epochs - epochs // 5, epochs // 5)
    return make_geometric_schedule(genes.shape, epochs, genes.final_radius)


def make_problem(X: np.ndarray, cross_validate: bool, paper_protocol: bool, seed: int) -> Problem:
    """Split the rows once, so that all candidates are evaluated on the same folds.

    With ``cross_validate=False`` there is one fold, which trains and tests on all rows.
    """
    column_statistics = initialization.compute_column_statistics(X, np.ones(len(X)))
    if cross_validate:
        rng = np.random.default_rng(seed)
        if len(X) > _MAX_ROWS:
            X = X[rng.choice(len(X), _MAX_ROWS, replace=False)]
        if not paper_protocol:  # A random codebook would lie outside the span of the rows.
            X = _project_onto_row_span(X)
        folds = [_make_fold(X, ~test, test) for test in _make_test_masks(len(X), rng)]
    else:
        folds = [_make_fold(X, slice(None), slice(None))]
    return Problem(X, column_statistics, folds, paper_protocol, seed)


def _make_test_masks(row_count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the test rows of each fold of a repeated k-fold split, as boolean masks."""
    split_count = min(_FOLDS_PER_SHUFFLE, row_count)
    fold_count = min(_MAX_FOLDS, math.ceil(_TARGET_TEST_ROWS * split_count / row_count))
    masks = []
    for fold_index in range(fold_count):
        split_index = fold_index % split_count
        if split_index == 0:
            row_splits = rng.permutation(row_count) % split_count
        masks.append(row_splits == split_index)
    return masks


def _make_fold(X: np.ndarray, train: RowSelector, test: RowSelector) -> Fold:
    X_train = X[train]
    weights = np.ones(len(X_train))
    mean = initialization.compute_column_statistics(X_train, weights).mean
    return Fold(train, test, mean, initialization.compute_principal_axes(X_train, weights, mean))


def _project_onto_row_span(X: np.ndarray) -> np.ndarray:
    """Reduce ``X`` to shape (n_samples, n_samples), preserving the distances between its rows.

    Units are weighted means of rows, so they stay in the span of the rows and the errors do not
    change. ``X`` is returned as it is if n_samples >= n_features, or if it has missing values.
    """
    if len(X) >= X.shape[1] or np.isnan(X).any():
        return X
    centered = X - X.mean(axis=0, dtype=float)
    return np.ascontiguousarray(np.transpose(np.linalg.qr(centered.T, mode="r")))
