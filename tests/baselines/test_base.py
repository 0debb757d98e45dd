"""The behaviour that both estimators share."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from solisom import datasets
from solisom.baselines import GrowingNeuralGas, NeuralGas

parametrize_estimators = pytest.mark.parametrize("estimator_class", [NeuralGas, GrowingNeuralGas])


@parametrize_estimators
def test_defaults_match_k_means_error_and_separate_rings(estimator_class):
    rings = datasets.load("soli_2")
    model = estimator_class(random_state=0).fit(rings.data)
    k_means = KMeans(100, random_state=0).fit(rings.data)
    k_means_error = k_means.transform(rings.data).min(axis=1).mean()
    assert model.quantization_error(rings.data) < 1.05 * k_means_error
    assert adjusted_rand_score(rings.target, model.cluster(rings.data)) == 1


@parametrize_estimators
def test_methods_match_known_distances(estimator_class):
    model = estimator_class(random_state=0).fit([[0, 0]])
    assert model.transform([[3, 4]]).tolist() == [[5]]
    assert model.score([[3, 4], [0, 1]]) == -3
    assert model.cluster([[3, 4]]).tolist() == [0]


EDGE_CASES = {
    "duplicates": np.repeat([[0.0, 1], [5, 1], [9, 3]], 40, axis=0),
    "all equal": np.ones((20, 3)),
    "constant column": np.column_stack([np.arange(30.0), np.full(30, 5)]),
    "integers": np.random.default_rng(0).integers(4, size=(60, 3)),
    "ten rows": np.random.default_rng(0).normal(size=(10, 2)),
    "one feature": np.random.default_rng(0).normal(size=(50, 1)),
    "hundreds of features": np.random.default_rng(0).normal(size=(40, 300)),
    "far from the origin": 1e9 + np.random.default_rng(0).normal(size=(50, 2)),
}


@parametrize_estimators
@pytest.mark.parametrize("name", EDGE_CASES)
def test_edge_case_data_has_low_quantization_error(estimator_class, name):
    X = EDGE_CASES[name]
    model = estimator_class(20, random_state=0).fit(X)
    assert len(model.neurons_) <= min(20, len(np.unique(X, axis=0)))
    np.testing.assert_array_equal(model.labels_, cdist(X, model.neurons_).argmin(axis=1))
    single_neuron_error = np.linalg.norm(X - X.mean(axis=0), axis=1).mean()
    assert model.quantization_error(X) <= 0.75 * single_neuron_error


@parametrize_estimators
def test_fit_is_scale_equivariant_accepts_dataframe_and_preserves_input(estimator_class):
    X = np.random.default_rng(0).normal(size=(100, 3))
    original = X.copy()
    unscaled = estimator_class(10, random_state=1).fit(X)
    scaled = estimator_class(10, random_state=1).fit(pd.DataFrame(1024 * X))
    np.testing.assert_array_equal(scaled.neurons_, 1024 * unscaled.neurons_)
    np.testing.assert_array_equal(X, original)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (NeuralGas(10**9), [[0]], "n_neurons must be a whole number from 1 to 5,000"),
        (NeuralGas(n_steps=0), [[0]], "n_steps"),
        (NeuralGas(learning_rate=2), [[0]], "learning_rate"),
        (NeuralGas(final_rank_range=0), [[0]], "final_rank_range"),
        (GrowingNeuralGas(interval=0.5), [[0]], "interval"),
        (GrowingNeuralGas(max_age=-1), [[0]], "max_age"),
        (GrowingNeuralGas(), [[np.nan]], "NaN"),
        (GrowingNeuralGas(), [[1e200], [0]], "overflow"),
    ],
)
def test_invalid_input_error_names_the_cause(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


@parametrize_with_checks([NeuralGas(8), GrowingNeuralGas(8)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
