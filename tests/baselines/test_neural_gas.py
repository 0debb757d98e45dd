"""Neural gas against a reference implementation in NumPy."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from solisom.baselines import NeuralGas
from solisom.baselines.neural_gas import find_hebbian_edges


def train_reference_neural_gas(neurons, rows):
    rates = np.geomspace(0.5, 0.005, len(rows))
    rank_ranges = np.geomspace(10, 0.01, len(rows))
    for x, rate, rank_range in zip(rows, rates, rank_ranges, strict=True):
        ranks = np.linalg.norm(x - neurons, axis=1).argsort().argsort()
        neurons = neurons + rate * np.exp(-ranks / rank_range)[:, None] * (x - neurons)
    return neurons


@pytest.mark.parametrize(("seed", "n_features"), [(0, 1), (1, 2), (2, 7)])
def test_neural_gas_matches_reference(seed, n_features, sample_training_inputs):
    X = np.random.default_rng(seed + 10).normal(size=(200, n_features))
    model = NeuralGas(8, n_steps=4500, random_state=seed).fit(X)
    expected = train_reference_neural_gas(*sample_training_inputs(X, 8, 4500, seed))
    np.testing.assert_allclose(model.neurons_, expected, atol=1e-4)


def test_hebbian_edges_are_delaunay_edges_covered_by_data():
    neurons = np.array([[0.0], [1], [2], [9]])
    assert find_hebbian_edges(np.array([[0.4], [0.6], [8]]), neurons).tolist() == [[0, 1], [2, 3]]
    rng = np.random.default_rng(0)
    neurons = rng.random((30, 2))
    triangles = [set(triangle) for triangle in Delaunay(neurons).simplices]
    edges = find_hebbian_edges(rng.random((3000, 2)), neurons)
    assert len(edges) > 50
    assert all(any(set(edge) < triangle for triangle in triangles) for edge in edges)
