"""Each stage of the clusterer against a reference implementation or a manually computed case."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csr_array
from scipy.spatial.distance import cdist

from benchmarks.cut import fit_model
from solisom._kernels.neighbors import find_nearest_rows
from solisom._kernels.threads import limit_threads
from solisom.soli import SOLI
from solisom.soli.clustering import cut, embedding, split_features
from solisom.soli.clustering.dendrogram import Dendrogram
from solisom.soli.clustering.dendrogram_kernels import merge_clusters
from solisom.soli.clustering.neighbor_graph import build_neighbor_graph

RNG = np.random.default_rng(0)
# Leaves 0 and 1 merge, then 2 and 3, then those two pairs.
TWO_PAIRS = Dendrogram(np.array([[0, 1], [2, 3], [4, 5]]), np.arange(3.0))


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize(
    ("n_rows", "n_features", "k"), [(300, 3, 20), (300, 40, 49), (7, 9, 7), (500, 8, 1)]
)
@pytest.mark.parametrize("offset", [0, 1e4])
def test_nearest_rows_match_brute_force(convert, n_rows, n_features, k, offset):
    points, rows = np.random.default_rng(n_rows).normal(offset, 1, (2, n_rows, n_features))
    index, distance = find_nearest_rows(convert(points), convert(rows), k)
    all_distances = cdist(points, rows)
    assert distance == pytest.approx(np.sort(all_distances)[:, :k], rel=1e-3)
    assert np.take_along_axis(all_distances, index, 1) == pytest.approx(distance, rel=1e-3)


def test_tied_distances_do_not_create_hubs():
    rows = np.eye(400)
    index = find_nearest_rows(rows, rows, 11)[0]
    assert np.array_equal(index[:, 0], np.arange(400))
    assert np.bincount(index[:, 1:].ravel()).max() < 60


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_inverse_dimension_matches_manifold_dimension(dimension):
    rows = RNG.random((4000, dimension)) @ np.linalg.qr(RNG.normal(size=(8, dimension)))[0].T
    inverse_dimension = build_neighbor_graph(rows, np.ones(4000), 48, RNG).inverse_dimension
    assert inverse_dimension.mean() == pytest.approx(1 / dimension, rel=0.1)


def test_embedding_kernel_matches_numpy_reference():
    expected = RNG.normal(size=(30, 4))
    neighbors_by_rank = RNG.integers(30, size=(5, 30))
    ranks = RNG.integers(5, size=4)
    offsets = RNG.integers(1, 30, (4, 3))
    actual = np.array(expected.T, np.float32, order="C")
    embedding._optimize_embedding(actual, neighbors_by_rank, ranks, offsets, 2.0)
    for step, rate in enumerate([1, 0.75, 0.5, 0.25]):
        for row, neighbor in enumerate(neighbors_by_rank[ranks[step]]):
            difference = expected[neighbor] - expected[row]
            expected[row] += rate * difference / (1 + difference @ difference)
            expected[neighbor] -= rate * difference / (1 + difference @ difference)
        for offset in offsets[step]:
            differences = expected - np.roll(expected, -offset, axis=0)
            squared_distances = (differences**2).sum(axis=1, keepdims=True)
            expected += (
                2 * rate * differences / ((0.05 + squared_distances) * (1 + squared_distances))
            )
    assert pytest.approx(expected, abs=2e-3) == actual.T


@pytest.mark.parametrize("seed", range(5))
def test_dendrogram_matches_greedy_reference(seed):
    # With equal coordinates no merge lowers a cost, so the search order cannot matter.
    weights = np.triu(np.random.default_rng(seed).random((25, 25)) ** 8, 1)
    weights += weights.T
    graph = csr_array(weights)
    children, _ = merge_clusters(graph.indptr, graph.indices, graph.data, np.zeros((25, 4)))
    subtrees = [frozenset([leaf]) for leaf in range(25)]
    for a, b in children:
        subtrees.append(subtrees[a] | subtrees[b])

    def compute_cost(pair):
        a, b = map(list, pair)
        return len(a) * len(b) / (len(a) + len(b)) / weights[np.ix_(a, b)].mean()

    clusters = set(subtrees[:25])
    expected = set(subtrees[:25])
    while len(clusters) > 1:
        a, b = min(combinations(clusters, 2), key=compute_cost)
        clusters = clusters - {a, b} | {a | b}
        expected.add(a | b)
    assert set(subtrees) == expected


def test_bottleneck_score_matches_known_value():
    edges = coo_array(([8.0, 4.0, 0.5, 0.5], ([0, 2, 1, 3], [1, 3, 2, 0])), shape=(4, 4))
    boundary_weights = np.bincount(TWO_PAIRS.find_edge_merges(edges), edges.data)
    assert boundary_weights.tolist() == [8, 4, 1]
    smoothing = 13 / 16
    assert split_features.compute_bottleneck_score(TWO_PAIRS, boundary_weights)[2] == pytest.approx(
        np.log((4 + smoothing) / (1 + smoothing))
    )


def test_separation_and_shape_difference_match_known_values():
    # The children have the means 0 and 10, the variances 1 and 16, and the weights 6 and 2.
    arguments = (TWO_PAIRS, np.array([3, 3, 1, 1]), np.array([[-1.0], [1], [6], [14]]))
    pooled_variance = (6 * 1 + 2 * 16) / 8
    assert split_features.compute_separation(*arguments)[2] == pytest.approx(
        -np.log(pooled_variance / 100 + 0.001) / 2
    )
    first, second = np.array([1, 16]) + 0.01 * (pooled_variance + 100 * 3 / 16)
    distance = np.log((first + second) / 2 / np.sqrt(first * second)) / 2
    assert split_features.compute_shape_difference(*arguments)[2] == pytest.approx(
        np.log(0.02 + distance)
    )


def test_fitted_cut_model_takes_unscaled_features():
    features = pd.DataFrame(RNG.normal([5, -3], [2, 0.1], (400, 2)), columns=["a", "b"])
    is_split = (features.a > 5) != (features.b > -3)
    model = fit_model(features, is_split, np.full(400, 1000))
    assert np.mean((model.score_splits(features) > 0) == is_split) > 0.97


@pytest.mark.parametrize(
    ("split_scores", "expected"),
    [([-1, -1, 1], [0, 0, 1]), ([3, -1, -2], [1, 0, 1]), ([1, 0.5, -2], [0, 0, 0])],
)
def test_cut_maximizes_total_split_score(split_scores, expected):
    assert cut.select_splits(TWO_PAIRS.children, np.array(split_scores, float)).tolist() == expected


def test_embedding_is_independent_of_thread_count():
    X = RNG.normal(size=(1500, 20))
    with limit_threads(1):
        single_threaded = SOLI(random_state=0).fit(X).embedding_
    assert np.array_equal(SOLI(random_state=0).fit(X).embedding_, single_threaded)
