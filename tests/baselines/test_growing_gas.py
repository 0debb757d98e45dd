"""Growing neural gas against a reference implementation on dictionaries."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from solisom.baselines import GrowingNeuralGas


def train_reference_growing_gas(initial_neurons, rows, interval, max_age):
    """Run Fritzke's steps. Returns the neurons, the edges and the number of removed neurons."""
    weights = {0: initial_neurons[0].copy(), 1: initial_neurons[1].copy()}
    errors = {0: 0, 1: 0}
    ages = {}
    removed_count = 0

    def find_neighbors(unit):
        return [other for other in weights if frozenset((unit, other)) in ages]

    for step, x in enumerate(rows, 1):
        winner, runner_up = sorted(weights, key=lambda unit: np.sum((x - weights[unit]) ** 2))[:2]
        errors[winner] += np.sum((x - weights[winner]) ** 2)
        weights[winner] += 0.05 * (x - weights[winner])
        for neighbor in find_neighbors(winner):
            ages[frozenset((winner, neighbor))] += 1
            weights[neighbor] += 0.0006 * (x - weights[neighbor])
        ages[frozenset((winner, runner_up))] = 0
        ages = {edge: age for edge, age in ages.items() if age <= max_age}
        for unit in set(weights) - set().union(*ages):
            del weights[unit], errors[unit]
            removed_count += 1
        if step % interval == 0 and len(weights) < len(initial_neurons):
            q = max(errors, key=errors.get)
            f = max(find_neighbors(q), key=errors.get)
            new_unit = step + 1
            weights[new_unit] = (weights[q] + weights[f]) / 2
            del ages[frozenset((q, f))]
            for parent in (q, f):
                ages[frozenset((parent, new_unit))] = 0
                errors[parent] /= 2
            errors[new_unit] = errors[q]
        errors = {unit: 0.9995 * error for unit, error in errors.items()}
    indices = {unit: index for index, unit in enumerate(weights)}
    edges = {frozenset(indices[unit] for unit in edge) for edge in ages}
    return np.array(list(weights.values())), edges, removed_count


@pytest.mark.parametrize(("seed", "n_features"), [(0, 1), (1, 2), (2, 7)])
def test_growing_gas_matches_reference(seed, n_features, sample_training_inputs):
    X = np.random.default_rng(seed + 10).normal(size=(200, n_features))
    model = GrowingNeuralGas(12, n_steps=4500, interval=23, max_age=3, random_state=seed).fit(X)
    expected_neurons, expected_edges, removed_count = train_reference_growing_gas(
        *sample_training_inputs(X, 12, 4500, seed), interval=23, max_age=3
    )
    assert removed_count > 0
    assert len(model.neurons_) == len(expected_neurons)
    # The two implementations order their neurons differently.
    reference_indices = cdist(model.neurons_, expected_neurons).argmin(axis=1)
    np.testing.assert_allclose(model.neurons_, expected_neurons[reference_indices], atol=1e-12)
    assert {frozenset(edge) for edge in reference_indices[model.edges_]} == expected_edges
