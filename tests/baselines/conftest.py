import numpy as np
import pytest


@pytest.fixture
def sample_training_inputs():
    """A function that returns the initial neurons and the row sequence of a seeded fit."""

    def sample_inputs(X, n_neurons, n_steps, seed):
        rng = np.random.default_rng(seed)
        initial_neurons = X[rng.choice(len(X), n_neurons, replace=False)]
        return initial_neurons, X[rng.integers(len(X), size=n_steps)]

    return sample_inputs
