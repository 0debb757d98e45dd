"""With the Mexican-hat rule, clusters come from the trained neurons, and SOLI says what ran."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from solisom import SOLI, datasets
from solisom.plots import plot_network
from solisom.soli import is_active
from solisom.soli.clustering.neuron_clusters import build_spanning_tree, compute_count_drops

X, Y = make_blobs(300, centers=[[0, 0], [15, 0], [0, 15]], random_state=0)


def test_no_active_neuron_gives_no_clusters_and_a_warning():
    rows = datasets.load("soli_6").data
    settings = {"sigma": 0.15, "solver": "online", "decay": 1, "max_epochs": 10, "random_state": 0}
    with pytest.warns(ConvergenceWarning, match="No neuron is active.*inhibition='printed'"):
        model = SOLI(100, inhibition="printed", **settings).fit(rows)
    assert model.n_clusters_ == 0
    assert set(model.labels_) == set(model.predict(rows[:9])) == set(model.neuron_labels_) == {-1}
    assert len(model.links_) == 0
    plot_network(model, rows)
    plt.close()
    assert SOLI(100, inhibition="balanced", **settings).fit(rows).n_clusters_ == 2


@pytest.mark.parametrize("solver", ["batch", "online"])
def test_a_blob_without_neurons_is_no_cluster(solver):
    model = SOLI(sigma=1, solver=solver, init=[[0, 0], [1, 1], [15, 0]], random_state=0)
    assert model.fit(X).n_clusters_ == 2
    assert is_active(model.activation_)[model.winners(X)].all()


@pytest.mark.parametrize("options", [{"sigma": 2}, {"init": "rows"}, {"solver": "online"}])
@pytest.mark.parametrize("n_features", [2, 20])
def test_trained_neurons_find_separate_blobs_and_leave_one_whole(options, n_features):
    rows, labels = make_blobs(600, centers=15 * np.eye(3, n_features), random_state=1)
    model = SOLI(random_state=0, **({"init": "rows"} | options))
    assert adjusted_rand_score(labels, model.fit_predict(rows)) == 1
    assert np.array_equal(model.predict(rows), model.labels_)
    assert not model.fit_predict(rows[labels == 0]).any()


def test_trained_neurons_follow_curved_clusters():
    rows, labels = make_moons(1000, noise=0.05, random_state=0)
    assert adjusted_rand_score(labels, SOLI(init="rows", random_state=0).fit_predict(rows)) == 1


def test_spanning_tree_matches_scipy():
    points = np.random.default_rng(0).normal(size=(60, 3))
    expected = minimum_spanning_tree(cdist(points, points)).nonzero()
    edges = build_spanning_tree(points)
    assert set(map(frozenset, edges.T)) == set(map(frozenset, np.transpose(expected)))


def test_count_drop_matches_known_value():
    rows = np.repeat([0.0, 4, 8], [48, 8, 75])[:, None]
    # The midpoint has 8 rows, and needs two thirds of 48.
    assert compute_count_drops(rows[:1], rows[-1:], rows) == pytest.approx(
        np.sqrt(64) - np.sqrt(16)
    )


@pytest.mark.parametrize(
    ("method", "ignored"),
    [
        ({}, {"lam": 3}),
        ({}, {"learning_rate": 0.1}),
        ({}, {"decay": 1}),
        ({}, {"max_epochs": 5}),
        ({}, {"tol": 0}),
        ({"sigma": 2}, {"decay": 1}),
        ({"sigma": 2}, {"n_neighbors": 9}),
        ({"sigma": 2, "solver": "online"}, {"n_neighbors": 9}),
    ],
)
def test_an_ignored_parameter_gives_a_warning_and_changes_no_cluster(method, ignored):
    with warnings.catch_warnings(action="error"):
        expected = SOLI(30, random_state=0, **method).fit(X)
    with pytest.warns(UserWarning, match=f"{next(iter(ignored))}=.* has no effect") as records:
        model = SOLI(30, random_state=0, **method, **ignored).fit(X)
    assert records[0].filename == __file__
    assert np.array_equal(model.embedding_, expected.embedding_)
    assert np.array_equal(model.labels_, expected.labels_)


def test_a_refit_has_the_attributes_of_a_first_fit():
    model = SOLI(30, sigma=2, solver="online", random_state=0).fit(X)
    for options in ({"solver": "batch"}, {"sigma": None}, {"solver": "online", "sigma": 2}):
        model.set_params(**options)
        assert set(vars(model.fit(X))) == set(vars(SOLI(**model.get_params()).fit(X)))
    assert set(vars(model.fit_neurons(X))) == set(vars(SOLI(**model.get_params()).fit_neurons(X)))


def test_the_embedding_reports_no_convergence():
    assert not {"converged_", "history_", "n_iter_"} & set(vars(SOLI().fit(X)))
