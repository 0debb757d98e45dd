"""Prototype selection: a neuron on each distinct row of a sample, and on rare groups it missed."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from solisom._kernels.nearest import nearest
from solisom._kernels.neighbors import find_nearest_rows
from solisom._utils.inputs import Matrix
from solisom._utils.progress import make_progress_bar
from solisom.soli.clustering.neighbor_graph import (
    MIN_NEIGHBORS,
    NeighborGraph,
    build_neighbor_graph,
)
from solisom.soli.clustering.resolution import dequantize_columns
from solisom.soli.preprocessing import apply_scaling, fit_scaling, iterate_blocks
from solisom.soli.repetition import merge_duplicate_rows, sample_weighted_rows

# Rare groups are searched for among at most this many of the rows that the sample covers worst.
MAX_RARE_CANDIDATES = 4000


class PrototypeSample(NamedTuple):
    """A neuron on each of some distinct rows of ``X``, in random order, and their graph."""

    origin: np.ndarray  # (n_features,)
    unit: float
    neurons: Matrix  # (n_neurons, n_features), in the data's unit
    rows: Matrix  # (n_neurons, n_features): the neurons, scaled and dequantized
    graph: NeighborGraph
    winners: np.ndarray  # (n_samples,): the nearest neuron of each row of X


def select_prototypes(
    X: Matrix,
    sample_weight: np.ndarray,
    max_rows: int,
    n_neighbors: int,
    rng: np.random.Generator,
    progress: bool,
) -> PrototypeSample:
    """Sample at most ``max_rows`` distinct rows of ``X``, and add rare groups far from those."""
    distinct_indices, weights, inverse = merge_duplicate_rows(X, sample_weight)

    def build_sample(drawn: np.ndarray, shares: np.ndarray) -> tuple[PrototypeSample, np.ndarray]:
        """Return the sample of these distinct rows, and each row's scaled distance from it."""
        order = np.resize(rng.permutation(len(drawn)), max(2, len(drawn)))  # A graph needs two.
        neurons = X[distinct_indices[drawn[order]]].astype(float)
        origin, unit = fit_scaling(neurons)
        rows = dequantize_columns(apply_scaling(neurons, origin, unit), rng)
        graph = build_neighbor_graph(rows, shares[order], n_neighbors, rng)
        own_neurons = np.full(len(weights) + 1, -1)  # The last is for the rows without weight.
        own_neurons[drawn] = np.argsort(order[: len(drawn)])
        winners = own_neurons[inverse]
        distances = np.zeros(X.shape[0])
        if len(unsampled := np.flatnonzero(winners < 0)):
            winners[unsampled], distances[unsampled] = find_winners(
                X, neurons, origin, unit, unsampled, progress
            )
        return PrototypeSample(origin, unit, neurons, rows, graph, winners), distances

    drawn, shares = sample_weighted_rows(weights, max_rows, rng)
    sample, distances = build_sample(drawn, shares)
    if len(drawn) == len(weights):
        return sample
    # A row is badly covered if its neuron is far from it, or far from the other neurons.
    radii = sample.graph.distances[:, :MIN_NEIGHBORS].max(axis=1)
    coverage_errors = (distances + radii[sample.winners])[distinct_indices]
    n_candidates = max(2, min(MAX_RARE_CANDIDATES, max_rows, len(weights) // 2))
    candidates = np.argsort(-coverage_errors)[:n_candidates]
    candidate_rows = apply_scaling(X[distinct_indices[candidates]], sample.origin, sample.unit)
    rare = np.setdiff1d(candidates[_find_rare_rows(candidate_rows, rng)], drawn)
    if not len(rare):
        return sample
    return build_sample(np.r_[drawn, rare], np.r_[shares, np.full(len(rare), shares.min())])[0]


def _find_rare_rows(candidates: Matrix, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of the ``candidates``, sorted from the worst covered, that form rare groups.

    The tail of a sampled cluster connects to the better-covered half. A rare group does not.
    """
    n_candidates = candidates.shape[0]
    graph = build_neighbor_graph(candidates, np.ones(n_candidates), MIN_NEIGHBORS, rng)
    labels = graph.find_components(MIN_NEIGHBORS)[1]
    return ~np.isin(labels, labels[n_candidates // 2 :])


def find_winners(
    X: Matrix,
    neurons: Matrix,
    origin: np.ndarray,
    unit: float,
    row_indices: np.ndarray | None = None,
    progress: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest neuron of each row of ``X``, or of ``X[row_indices]``, and its distance.

    Distances are computed and returned in scaled units, in which no square overflows.
    """
    find_nearest = find_nearest_rows if issparse(neurons) else nearest
    neurons = apply_scaling(neurons, origin, unit)
    n_rows = X.shape[0] if row_indices is None else len(row_indices)
    results = []
    with make_progress_bar(n_rows, "SOLI", "row", progress) as progress_bar:
        for block in iterate_blocks(X, issparse(neurons), row_indices):
            results.append(find_nearest(apply_scaling(block, origin, unit), neurons, 1))
            progress_bar.update(block.shape[0])
    winners, distances = (np.concatenate(arrays)[:, 0] for arrays in zip(*results, strict=True))
    return winners, distances
