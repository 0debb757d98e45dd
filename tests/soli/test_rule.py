import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from solisom import SOLI
from solisom._kernels.threads import limit_threads
from solisom.soli import (
    activation,
    dead_zone,
    effective_nodes,
    hat,
    inhibition_gain,
    is_active,
    online_epoch,
)
from solisom.soli.batch_rule import find_neighborhoods, train_batch

PAPER_SETTINGS = {"n_neurons": 200, "sigma": 0.15, "solver": "online", "random_state": 0}


@pytest.fixture(scope="module")
def imbalanced_blobs():
    rng = np.random.default_rng(0)
    return np.r_[rng.normal((-1, 0), 0.25, (1000, 2)), rng.normal((1, 0), 0.25, (5000, 2))]


def test_hat_and_gains_match_known_values():
    gains = [inhibition_gain(name, 2, 2) for name in ("printed", "balanced", "none")]
    assert gains == [0.5, 1 / 16, 0]
    assert hat([0, 2], 1, 2, 0.5) == pytest.approx([0.5, np.exp(-2) - np.exp(-0.5) / 2])


@pytest.mark.parametrize("lam", [2, 1.3, 40])
@pytest.mark.parametrize(("n_features", "n_neurons"), [(1, 1), (2, 37), (7, 16)])
def test_epoch_and_activation_match_numpy_reference(lam, n_features, n_neurons):
    rng = np.random.default_rng(n_features)
    X = rng.normal(size=(200, n_features))
    initial_neurons = rng.uniform(-9, 9, (n_neurons, n_features))
    expected_neurons = initial_neurons.copy()
    expected_activation = 0
    for x in X:
        h = hat(np.linalg.norm(x - expected_neurons, axis=1), 0.7, lam, 0.2)
        expected_neurons += 0.5 * h[:, None] * (x - expected_neurons)
        initial_distances = np.linalg.norm(x - initial_neurons, axis=1)
        expected_activation += hat(initial_distances, 0.7, lam, 0.2).clip(0)
    neurons = online_epoch(X, initial_neurons, 0.7, lam, 0.2, 0.5)
    activations = activation(X, initial_neurons, 0.7, lam, 0.2)
    assert neurons == pytest.approx(expected_neurons, abs=1e-9)
    assert activations == pytest.approx(expected_activation, abs=1e-9)


def test_batch_neurons_converge_to_fixed_point_of_reference_step():
    X = np.random.default_rng(0).normal(size=(300, 3))
    neighbor_indices, sigma = find_neighborhoods(X, X[:100], 0.5)
    network = train_batch(X, X[:100], neighbor_indices, sigma, lam=3, tol=1e-8, max_epochs=50_000)
    for w, neighbors, width in zip(network.neurons, neighbor_indices, sigma, strict=True):
        exponents = ((X[neighbors] - w) ** 2).sum(axis=1) / (2 * width**2)
        narrow, wide = (np.average(X[neighbors] - w, 0, np.exp(-exponents / s)) for s in (1, 9))
        assert narrow == pytest.approx(wide / 9, abs=1e-6)


def test_measures_match_known_values():
    neurons = np.array([[0.0], [0.09], [0.18], [0.5], [3.0]])
    assert effective_nodes(neurons, 1) == 3
    assert effective_nodes(neurons[:0], 1) == 0
    assert is_active(np.array([500, 5, 4.9])).tolist() == [True, True, False]
    assert dead_zone(np.zeros((1, 1)), neurons, neurons[:, 0] < 1) == 2.5
    assert np.isnan(dead_zone(np.zeros((1, 1)), neurons, np.zeros(5, bool)))


def test_balanced_rule_finds_both_centres_and_leaves_a_dead_zone(imbalanced_blobs):
    model = SOLI(**PAPER_SETTINGS).fit(imbalanced_blobs)
    active = is_active(model.activation_)
    is_left = model.neurons_[:, 0] < 0
    assert model.converged_
    assert np.abs(np.abs(model.neurons_[active]) - (1, 0)).max() < 0.15
    assert 4 < model.activation_[~is_left].max() / model.activation_[is_left].max() < 6
    assert dead_zone(imbalanced_blobs, model.neurons_, active) > 0.15
    assert model.trajectory_.shape == (model.n_iter_ + 1, 200, 2)


def test_printed_rule_leaves_no_active_neuron(imbalanced_blobs):
    model = SOLI(**PAPER_SETTINGS, inhibition="printed").fit_neurons(imbalanced_blobs)
    assert not is_active(model.activation_).any()


def test_constant_learning_rate_does_not_converge(imbalanced_blobs):
    model = SOLI(**PAPER_SETTINGS, decay=1, max_epochs=40).fit(imbalanced_blobs)
    assert (model.converged_, model.n_iter_) == (False, 40)


@pytest.mark.parametrize("settings", [PAPER_SETTINGS, {"random_state": 0}])
def test_seeded_result_is_independent_of_thread_count(imbalanced_blobs, settings, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    model = SOLI(**settings).fit(imbalanced_blobs)
    with limit_threads(1):
        single_threaded = SOLI(**settings).fit(imbalanced_blobs)
    assert np.array_equal(model.neurons_, single_threaded.neurons_)
    assert np.array_equal(model.labels_, single_threaded.labels_)


def test_numeric_inhibition_is_used_as_gain():
    X = np.random.default_rng(0).normal(size=(50, 2))
    settings = {"sigma": 1.0, "solver": "online", "max_epochs": 2, "random_state": 0}
    printed, half, quarter = (SOLI(5, inhibition=g, **settings) for g in ("printed", 0.5, 0.25))
    np.testing.assert_array_equal(printed.fit_neurons(X).neurons_, half.fit_neurons(X).neurons_)
    assert quarter.fit(X).gain_ == 0.25 and not np.allclose(quarter.neurons_, half.neurons_)


def test_fit_neurons_matches_fit_trajectory_and_discards_old_clusters():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = SOLI(20, solver="online", max_epochs=3, random_state=0).fit(X)
    trajectory = model.trajectory_
    np.testing.assert_array_equal(model.fit_neurons(X).trajectory_, trajectory)
    with pytest.raises(NotFittedError):
        model.predict(X)
