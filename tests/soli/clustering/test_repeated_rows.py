"""Copies, weights, rounded values and near replicates, on seeded twins of each case."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from solisom import SOLI

SEEDS = range(6)


def fit_labels(X, seed=0, **arguments):
    return SOLI(random_state=seed).fit(X, **arguments).labels_


def draw_groups(rng, n_rows, n_features):
    """Return three distant groups, with row i in group i mod 3."""
    labels = np.arange(n_rows) % 3
    return rng.normal(size=(n_rows, n_features)) + 12 * np.eye(3, n_features)[labels], labels


def draw_ratings(rng):
    """Return one population's answers on a scale of 1 to 5."""
    return rng.normal(3, 1, (1000, rng.integers(2, 5))).round().clip(1, 5)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("n_neurons", [None, 60])
def test_repeating_every_row_changes_nothing(seed, n_neurons):
    rng = np.random.default_rng(seed)
    X = draw_ratings(rng) if seed % 2 else make_blobs(150, cluster_std=2, random_state=seed)[0]
    indices = rng.permutation(np.repeat(np.arange(len(X)), 2 + seed))
    original, repeated = (SOLI(n_neurons, random_state=seed).fit(Z) for Z in (X, X[indices]))
    assert np.array_equal(repeated.labels_, original.labels_[indices])
    assert np.array_equal(repeated.labels_at(5), original.labels_at(5)[indices])


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_weight_counts_as_that_many_copies(seed, convert):
    X = make_blobs(200, 3, cluster_std=2, random_state=seed)[0]
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    weighted = SOLI(random_state=0).fit(convert(X), sample_weight=weights)
    repeated = SOLI(random_state=0).fit(convert(np.repeat(X, weights, axis=0)))
    assert np.array_equal(weighted.labels_, repeated.predict(convert(X)))
    assert np.array_equal(np.repeat(weighted.labels_at(6), weights), repeated.labels_at(6))


def test_the_papers_rule_takes_whole_weights_as_copies():
    X = make_blobs(50, random_state=0)[0]
    weights = np.arange(50) % 3
    model = SOLI(10, sigma=1, solver="online", max_epochs=3, random_state=0)
    expected = model.fit(np.repeat(X, weights, axis=0)).neurons_
    assert np.array_equal(model.fit(X, sample_weight=weights).neurons_, expected)
    for invalid_weights in (weights / 2, weights * 1e12):
        with pytest.raises(ValueError, match="sample_weight counts the copies"):
            model.fit(X, sample_weight=invalid_weights)


def test_the_heaviest_cluster_has_label_zero():
    X, y = make_blobs([100, 40], centers=[[0, 0], [20, 0]], random_state=0)
    assert np.array_equal(fit_labels(X), y)
    assert np.array_equal(fit_labels(X, sample_weight=1 + 4 * y), 1 - y)


@pytest.mark.parametrize("seed", SEEDS)
def test_ratings_are_one_cluster_with_or_without_a_value_off_the_grid(seed):
    X = draw_ratings(np.random.default_rng(seed))
    assert not fit_labels(X, seed).any()
    X[0, 0] = 3.5
    assert not fit_labels(X, seed).any()


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_rounded_column_does_not_split_a_continuous_one_into_stripes(seed):
    X = np.random.default_rng(seed).normal(size=(2000, 2))
    X[1:, 0] = X[1:, 0].round()
    assert not fit_labels(X, seed).any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_replicates_do_not_hide_the_groups_above_them(seed, noise):
    rng = np.random.default_rng(seed)
    samples, labels = draw_groups(rng, rng.integers(45, 200), rng.integers(3, 8))
    counts = [2, 3, 5, 8, 20, rng.integers(2, 9, len(samples))][seed]
    X = np.repeat(samples, counts, axis=0)
    X += rng.normal(0, noise, X.shape)
    assert adjusted_rand_score(np.repeat(labels, counts), fit_labels(X, seed)) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_distant_copies_of_one_row_are_a_cluster(seed):
    rng = np.random.default_rng(seed)
    n_rows = [300, 300, 100, 1000, 3000, 30_000][seed]
    X = np.r_[rng.normal(20, 1, (n_rows, 2 + seed)), np.zeros((rng.integers(10, 99), 2 + seed))]
    assert np.array_equal(fit_labels(scale(X), seed), np.arange(len(X)) >= n_rows)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_copies_of_a_row_within_a_cluster_do_not_split_it(seed):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    assert not fit_labels(X, seed, sample_weight=np.r_[100, np.ones(299)]).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_frequencies_alone_reveal_clusters_of_flags(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(2000) % 2
    X = rng.random((2000, 5 + seed % 3)) < np.where(labels, 0.93, 0.07)[:, None]
    predicted = fit_labels(X, seed)
    assert predicted.max() == 1
    assert adjusted_rand_score(labels, predicted) > 0.9
    assert not fit_labels(rng.permuted(X, axis=0), seed).any()
