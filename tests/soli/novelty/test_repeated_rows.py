"""The copies of a row are that row with a weight."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from solisom import SOLINoveltyDetector
from solisom.analysis.outliers import score_table
from solisom.table_model import TableModel


def fit_detector(X, sample_weight=None, **settings):
    return SOLINoveltyDetector(random_state=0, **settings).fit(X, sample_weight=sample_weight)


def add_far_copies(rng, n_rows, n_features, copy_count, distance):
    """Return standard normal rows, followed by copies of a row at ``distance`` from their mean."""
    direction = rng.normal(size=n_features)
    copies = np.tile(distance * direction / np.linalg.norm(direction), (copy_count, 1))
    return np.r_[rng.normal(size=(n_rows, n_features)), copies]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("distribution", ["normal", "poisson"])
def test_weights_repetition_and_row_order_give_equal_scores(metric, convert, distribution):
    rng = np.random.default_rng(0)
    X = getattr(rng, distribution)(size=(200, 4))
    counts = rng.integers(0, 4, 200)
    counts[:2] = [15, 90]
    expected = fit_detector(convert(X), counts, metric=metric).decision_function(convert(X))
    for factor in (1, 3):
        repeated = convert(rng.permutation(X.repeat(factor * counts, axis=0)))
        decisions = fit_detector(repeated, metric=metric).decision_function(convert(X))
        assert np.array_equal(decisions, expected)
    decisions = fit_detector(convert(X), counts / 1000, metric=metric).decision_function(convert(X))
    assert decisions == pytest.approx(expected)


def test_repetition_and_row_order_do_not_change_the_sample_of_a_large_table():
    rng = np.random.default_rng(0)
    X = add_far_copies(rng, 20_000, 3, 1000, 30)
    detector = fit_detector(X, n_neurons=200)
    repeated_detector = fit_detector(rng.permutation(np.tile(X, (2, 1))), n_neurons=200)
    assert np.array_equal(detector.decision_function(X), repeated_detector.decision_function(X))
    assert detector.outlier_share_ == pytest.approx(1000 / 21_000, rel=0.1)


def test_fit_predict_takes_weights():
    X = add_far_copies(np.random.default_rng(0), 100, 2, 1, 30)
    detector = SOLINoveltyDetector(random_state=0)
    assert detector.fit_predict(X)[-1] == -1
    assert detector.fit_predict(X, sample_weight=np.r_[np.ones(100), 50])[-1] == 1


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1]])
def test_invalid_weight_error_names_parameter(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        fit_detector(np.eye(3), weights)


@pytest.mark.parametrize(("X", "weights"), [(np.eye(3), [0, 1, 0]), (np.zeros((3, 3)), None)])
def test_too_few_usable_rows_are_rejected(X, weights):
    with pytest.raises(ValueError, match="at least 2"):
        fit_detector(X, weights, metric="cosine")


@pytest.mark.parametrize(
    ("n_features", "distance"), [(1, 8), (3, 10), (3, 1e4), (10, 15), (50, 40)]
)
@pytest.mark.parametrize("copy_count", [1, 8, 9, 30, 90])
def test_small_share_of_far_copies_is_unusual(n_features, distance, copy_count):
    rng = np.random.default_rng([n_features, copy_count])
    X = add_far_copies(rng, 1000, n_features, copy_count, distance)
    detector = fit_detector(X)
    assert detector.predict(X[-1:]) == -1
    assert detector.score_samples(X[-1:]) < np.quantile(detector.score_samples(X[:1000]), 0.005)
    assert 0.025 < np.mean(detector.predict(rng.normal(size=(3000, n_features))) < 0) < 0.08


@pytest.mark.parametrize(("n_rows", "copy_count"), [(60, 20), (300, 40), (300, 100), (300, 900)])
@pytest.mark.parametrize("n_features", [1, 3, 20])
def test_large_share_of_far_copies_is_normal_and_masks_no_small_share(
    n_rows, copy_count, n_features
):
    X = add_far_copies(np.random.default_rng(n_features), n_rows, n_features, copy_count, 40)
    far_row = X[-1]
    detector = fit_detector(np.r_[X, np.tile(-far_row, (n_rows // 30, 1))])
    assert detector.predict([far_row, -far_row, -far_row / 2]).tolist() == [1, -1, -1]


@pytest.mark.parametrize("seed", range(4))
def test_common_discrete_values_are_normal_and_far_copies_are_not(seed):
    X = np.random.default_rng(seed).poisson(1, (1000, 2))
    values, counts = np.unique(X, axis=0, return_counts=True)
    detector = fit_detector(np.r_[X, np.full((20 * seed + 9, 2), 99)])
    assert (detector.predict(values[counts > 50]) == 1).all()
    assert detector.predict([[99, 99]]) == -1


@pytest.mark.parametrize(("copy_count", "expected"), [(9, True), (35, True), (130, False)])
def test_analysis_flags_dropouts_but_not_an_idle_state(copy_count, expected):
    readings = np.random.default_rng(copy_count).normal([230, 12, 1500], [5, 1, 50], (400, 3))
    table = pd.DataFrame(np.r_[readings, np.zeros((copy_count, 3))], columns=list("abc"))
    model = TableModel(max_neurons=9, random_state=0).fit(table)
    results = score_table(model, model.prepare_table(table))
    assert (results.loc[400:, ["unusual", "stands_out"]] == expected).all(axis=None)


def test_common_value_among_many_scores_higher_than_rare_ones():
    X = np.random.default_rng(0).geometric(0.4, (3000, 4))
    values, counts = np.unique(X, axis=0, return_counts=True)
    scores = fit_detector(X).score_samples(values)
    assert np.median(scores[counts >= 20]) > 0.5 * np.median(scores[counts == 3])
