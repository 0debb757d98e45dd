from itertools import combinations
from operator import itemgetter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_wine,
    make_blobs,
    make_circles,
    make_moons,
)
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.generators import draw_noise
from solisom import SOLI, SOLINoveltyDetector, datasets
from solisom.plots.network import plot_network


def make_separated_blobs(n_rows, n_features, n_clusters=3, cluster_std=1.0):
    centers = np.eye(n_clusters, n_features) * 15
    return make_blobs(n_rows, centers=centers, cluster_std=cluster_std, random_state=0)


def make_spirals():
    angle = np.tile(np.sqrt(np.linspace(4, 80, 120)), 3)
    arm = np.repeat([0, 1, 2], 120)
    points = angle * np.exp(1j * (angle + arm * 2 * np.pi / 3))
    return np.c_[points.real, points.imag], arm


def transform_features(function, data):
    return function(data[0]), data[1]


DATASETS = {
    "moons": make_moons(1000, noise=0.06, random_state=0),
    "rings": make_circles(1500, noise=0.04, factor=0.5, random_state=0),
    "spirals": make_spirals(),
    "the paper's rings": itemgetter("data", "target")(datasets.load("soli_2")),
    "unequal density": make_separated_blobs([1000, 100, 300], 2, cluster_std=[0.3, 1, 2]),
    "ten rows": make_separated_blobs(10, 2, 2, 0.5),
    "one feature": make_separated_blobs(400, 1, 2),
    "hundreds of features": make_separated_blobs(300, 300, cluster_std=0.5),
    "integers": transform_features(lambda X: X.round().astype(int), make_separated_blobs(3000, 2)),
    "duplicates": (
        np.repeat(make_separated_blobs(150, 2)[0], 20, axis=0),
        np.repeat(make_separated_blobs(150, 2)[1], 20),
    ),
    "three points": make_separated_blobs(300, 2, cluster_std=0),
    "constant column": transform_features(
        lambda X: np.c_[X, np.full(len(X), 7)], make_separated_blobs(300, 2)
    ),
    "one extreme outlier": transform_features(
        lambda X: np.r_[X[:-1], [[1e12, 0]]], make_separated_blobs(600, 2)
    ),
    "more rows than are sampled": make_separated_blobs(12_000, 2),
}


@parametrize_with_checks([SOLI(), SOLINoveltyDetector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", DATASETS)
def test_known_clusters_are_recovered(name):
    X, y = DATASETS[name]
    model = SOLI(random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.97
    assert np.array_equal(model.predict(X), model.labels_)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_default_neurons_are_untrained_rows():
    X = make_separated_blobs(100, 2)[0]
    model = SOLI(random_state=0).fit(X)
    assert np.array_equal(np.unique(model.neurons_, axis=0), np.unique(X, axis=0))


@pytest.mark.parametrize(("max_epochs", "expected"), [(2, False), (None, True)])
def test_converged_reports_whether_batch_rule_reached_tol(max_epochs, expected):
    model = SOLI(sigma=2, tol=1e-4, max_epochs=max_epochs, random_state=0)
    model.fit_neurons(make_separated_blobs(100, 2)[0])
    assert model.converged_ is expected
    assert (model.history_[-1] < 1e-4) == expected
    assert (model.history_[:-1] >= 1e-4).all()


@pytest.mark.parametrize("shape", [(10, 2), (200, 2), (500, 1), (400, 5), (100, 50)])
def test_one_blob_is_nearly_always_one_cluster(shape):
    samples = (np.random.default_rng(seed).normal(size=shape) for seed in range(5))
    assert sum(SOLI(random_state=0).fit(X).n_clusters_ == 1 for X in samples) >= 4


def test_few_fresh_sets_of_noise_are_split():
    rngs = (np.random.default_rng([seed, 2]) for seed in range(80))
    samples = (draw_noise(rng, rng.integers(50, 500), rng.integers(2, 20)) for rng in rngs)
    # At the calibrated rate of 4% for such sizes, more than 7 have a probability of 2%.
    assert sum(SOLI(random_state=0).fit(X).n_clusters_ > 1 for X in samples) <= 7


@pytest.mark.parametrize(
    ("n_rows", "n_neighbors", "expected"),
    [(9, None, 6), (100, None, 10), (900, None, 21), (900, 5, 5), (900, 100, 100), (30, 99, 29)],
)
def test_n_neighbors_follows_the_rows_unless_given(n_rows, n_neighbors, expected):
    model = SOLI(n_neighbors=n_neighbors, random_state=0).fit(make_separated_blobs(n_rows, 3)[0])
    assert model.n_neighbors_ == expected


@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((100, 2))])
def test_a_single_point_is_one_cluster(X):
    assert not SOLI().fit_predict(X).any()


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e6)])
def test_results_are_invariant_to_unit_and_offset(unit, offset):
    X = DATASETS["moons"][0][:300]
    transformed = X * unit + offset
    model = SOLI(random_state=0)
    assert np.array_equal(model.fit_predict(X), model.fit_predict(transformed))
    scores = [SOLINoveltyDetector(random_state=0).fit(Z).score_samples(Z) for Z in (X, transformed)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)


@pytest.mark.parametrize(("n_rows", "k"), [(300, 1), (300, 2), (300, 7), (300, 100), (10, 10)])
def test_n_clusters_sets_cluster_count(n_rows, k):
    model = SOLI(n_clusters=k, random_state=0).fit(make_separated_blobs(n_rows, 2)[0])
    assert model.n_clusters_ == len(set(model.labels_)) == k


def test_batch_solver_uses_given_sigma():
    X, y = make_separated_blobs(300, 2)
    model = SOLI(sigma=2, random_state=0).fit(X)
    centres = [X[y == k].mean(axis=0) for k in range(3)]
    assert len(model.neurons_) == 3
    assert np.linalg.norm(model.neurons_[:, None] - centres, axis=2).min(axis=0).max() < 0.2


@pytest.mark.parametrize(
    "options",
    [
        {"n_neurons": 0}, {"n_neurons": 10**6}, {"n_clusters": 31}, {"sigma": -1}, {"lam": 1},
        {"solver": "onlin"}, {"metric": "l1"}, {"n_neighbors": 2}, {"n_neighbors": 10**6},
        {"inhibition": "printed"}, {"init": "boxes"}, {"tol": -1},
        {"init": np.zeros((4, 3))}, {"decay": 2}, {"learning_rate": 0}, {"max_epochs": 1.5},
    ],
)  # fmt: skip
def test_invalid_parameter_error_names_parameter(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SOLI(**options).fit(make_separated_blobs(30, 2)[0])


@pytest.mark.parametrize("estimator", [SOLI, SOLINoveltyDetector])
def test_nan_error_reports_row_and_column(estimator):
    with pytest.raises(ValueError, match=r"NaN.*row 1, column 'b'"):
        estimator().fit(pd.DataFrame({"a": [1, 2, 3], "b": [1, np.nan, 3]}))


@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_the_plot_shows_every_row_link_and_neuron(n_features):
    X = make_separated_blobs(100, n_features, 2)[0]
    model = SOLI(random_state=0).fit(X)
    rows, links, neurons = plot_network(model, X).collections
    plt.close()
    assert len(rows.get_offsets()) == len(X)
    assert len(links.get_segments()) == len(model.links_)
    assert len(neurons.get_offsets()) == len(model.neurons_)


def test_high_dimensional_rows_are_plotted_at_embedding_coordinates():
    X = make_separated_blobs(100, 5, 2)[0]
    model = SOLI(random_state=0).fit(X)
    rows = plot_network(model, X).collections[0]
    plt.close()
    assert np.array_equal(rows.get_offsets(), model.embedding_)


def test_embedding_separates_classes_better_than_pca():
    X, y = load_digits(return_X_y=True)
    embedding = SOLI(random_state=0).fit(X).embedding_
    pca_projection = PCA(2, random_state=0).fit_transform(X)
    embedding_scores, pca_scores = (
        cross_val_score(KNeighborsClassifier(), Z, y) for Z in (embedding, pca_projection)
    )
    assert embedding_scores.mean() > 0.93 > pca_scores.mean()


@pytest.mark.parametrize("options", [{}, {"sigma": 0.3}, {"solver": "online"}, {"n_neurons": 90}])
def test_labels_at_returns_nested_clusterings(options):
    X = make_separated_blobs(300, 2)[0]
    model = SOLI(random_state=0, **options).fit(X)
    assert np.array_equal(model.labels_at(model.n_clusters_), model.labels_)
    for k in range(1, 7):
        coarse = model.labels_at(k)
        fine = model.labels_at(k + 1)
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine)) == k + 1
    refitted = SOLI(n_clusters=5, random_state=0, **options).fit(X)
    assert np.array_equal(refitted.labels_, model.labels_at(5))
    assert np.array_equal(refitted.predict(X), refitted.labels_)


def test_n_clusters_splits_main_clusters_before_outliers():
    scores = []
    for seed in range(5):
        X, y = make_blobs(600, centers=[[0, 0], [2.5, 0]], random_state=seed)
        outliers = np.random.default_rng(seed).normal(0, 8, (6, 2))
        labels = SOLI(n_clusters=2, random_state=0).fit_predict(np.r_[X, outliers])
        assert np.bincount(labels).min() > 50
        scores.append(adjusted_rand_score(y, labels[:600]))
    assert np.mean(scores) > 0.3


@pytest.mark.parametrize(
    "options",
    [
        {"n_samples": 900, "n_features": 10, "centers": 60},
        {"n_samples": 2000, "n_features": 2, "centers": 100, "center_box": (-300, 300)},
    ],
)
def test_many_small_clusters_are_found(options):
    X, y = make_blobs(**options, random_state=1)
    assert adjusted_rand_score(y, SOLI(random_state=0).fit_predict(X)) > 0.93


@pytest.mark.parametrize(("n_rare_rows", "n_features"), [(50, 2), (300, 2), (50, 10)])
def test_rare_distant_cluster_is_recovered(n_rare_rows, n_features):
    X = np.random.default_rng(n_rare_rows).normal(size=(200_000, n_features))
    X[:n_rare_rows, 0] += 30
    model = SOLI(random_state=0).fit(X)
    assert np.array_equal(model.labels_, np.arange(len(X)) < n_rare_rows)
    assert np.array_equal(model.predict(X[:1000]), model.labels_[:1000])


@pytest.mark.parametrize("shape", [(3000, 2), (3000, 5), (3000, 20), (60_000, 3)])
def test_skewed_noise_is_one_cluster(shape):
    X = scale(np.random.default_rng(3).lognormal(size=shape))
    assert SOLI(random_state=0).fit(X).n_clusters_ == 1
    X[: len(X) // 3] -= 6
    assert SOLI(random_state=0).fit(X).n_clusters_ == 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_counts_without_structure_are_one_cluster(metric):
    counts = np.random.default_rng(3).poisson(0.1, (2000, 100))
    for X in (counts, csr_array(counts)):
        assert SOLI(metric=metric, random_state=0).fit(X).n_clusters_ == 1


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_labels_are_stable_across_seeds(load):
    X = scale(load().data)
    labelings = [SOLI(random_state=seed).fit_predict(X) for seed in range(5)]
    assert min(labels.max() for labels in labelings) > 0
    assert np.mean([adjusted_rand_score(*pair) for pair in combinations(labelings, 2)]) > 0.85


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(float, st.tuples(st.integers(1, 70), st.integers(1, 7)), elements=st.integers(-2, 6)),
    st.sampled_from([np.asarray, csr_array]),
    st.sampled_from(["euclidean", "cosine"]),
    st.sampled_from([None, 1, 2, 20]),
)
def test_predict_reproduces_labels_on_any_small_table(X, convert, metric, n_neurons):
    has_direction = X.any(axis=1) | (metric != "cosine")
    assume(has_direction.any())
    model = SOLI(n_neurons, metric=metric, random_state=0).fit(convert(X))
    assert set(model.labels_[has_direction]) == set(range(model.n_clusters_))
    assert np.array_equal(model.predict(convert(X)), model.labels_)
    assert np.array_equal(np.isfinite(model.embedding_).all(axis=1), has_direction)
    assert model.embedding_.shape == (len(X), 2)
