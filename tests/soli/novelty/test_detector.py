import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from solisom import SOLINoveltyDetector
from solisom.soli.novelty.distances import compute_patch_distances
from solisom.soli.novelty.metric import apply_metric, learn_metric


def fit_detector(X, **settings):
    return SOLINoveltyDetector(random_state=0, **settings).fit(X)


def test_patch_distance_equals_ridge_regression():
    rng = np.random.default_rng(0)
    neurons = rng.normal(size=(30, 5))
    X = rng.normal(size=(20, 5))
    distances = compute_patch_distances(X, neurons, neurons, np.arange(30))[0]
    for x, distance in zip(X, distances, strict=True):
        patch = neurons[np.argsort(np.linalg.norm(neurons - x, axis=1))[:8]]
        edges = (patch - patch[0]).T
        system = np.vstack([edges, np.eye(8) * np.sqrt((edges**2).sum() / 16)])
        residuals = np.linalg.lstsq(system, np.r_[x - patch[0], np.zeros(8)])[1]
        assert distance == pytest.approx(np.sqrt(residuals[0]))


@pytest.mark.parametrize("n_features", [1, 2, 16])
@pytest.mark.parametrize("n_outliers", [0, 90])
def test_false_positive_rate_is_near_contamination(n_features, n_outliers):
    rng = np.random.default_rng(n_features)
    X = np.r_[rng.normal(size=(3000, n_features)), rng.uniform(-20, 20, (n_outliers, n_features))]
    predictions = fit_detector(X).predict(rng.normal(size=(10_000, n_features)))
    assert np.mean(predictions < 0) == pytest.approx(0.05, rel=0.5)


def test_training_outliers_are_found_even_in_pairs():
    X = np.random.default_rng(0).normal(size=(300, 6))
    X[:3] = [[9, 0, 0, 0, 0, 0], [0, 12, 0, 0, 0, 0], [0, 12, 4, 0, 0, 0]]
    assert (fit_detector(X).predict(X[:3]) == -1).all()


def test_rows_off_a_curve_are_novel_and_rows_on_it_are_not():
    positions = np.random.default_rng(0).uniform(0, 100, 200)
    X = np.c_[positions, positions, np.ones(200)]
    assert fit_detector(X).predict([[50, 50, 1], [49, 51, 1], [50, 50, 2]]).tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    "X",
    [np.ones((50, 2)), np.eye(2), np.tile(np.eye(3, dtype=int), (40, 1)), np.eye(10, 300)],
    ids=["constant", "two rows", "duplicates", "wide"],
)
def test_degenerate_training_rows_are_normal_and_distant_rows_are_novel(X):
    detector = fit_detector(X)
    assert (detector.predict(X) == 1).mean() >= 0.9
    assert (detector.predict(X[:1] + np.array([[1e3], [1e300]])) == -1).all()


@pytest.mark.parametrize("distribution", ["normal", "flags", "ratings"])
@pytest.mark.parametrize("seed", range(3))
def test_a_score_does_not_depend_on_its_batch(distribution, seed):
    X = generate_rows(distribution, np.random.default_rng(seed), 200, 4)
    detector = fit_detector(X[:100])
    assert detector.score_samples(X) == pytest.approx(
        [detector.score_samples(x[None])[0] for x in X]
    )


@pytest.mark.parametrize("settings", [{"contamination": 0.6}, {"inhibition": "printed"}])
def test_invalid_parameter_error_names_parameter(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fit_detector(np.eye(5), **settings)


def generate_rows(distribution, rng, n_rows, n_features):
    if distribution == "counts":
        return rng.poisson(1, (n_rows, n_features))
    if distribution == "mostly zero":
        return rng.lognormal(size=(n_rows, n_features)) * (rng.random((n_rows, 1)) < 0.4)
    if distribution == "ratings":
        return rng.integers(1, 6, (n_rows, n_features))
    if distribution == "flags":
        return rng.random((n_rows, n_features)) < 0.2
    if distribution == "far states":
        states = np.random.default_rng(0).normal(0, 40, (10, n_features))
        is_state = rng.random((n_rows, 1)) < 0.4
        return np.where(is_state, rng.choice(states, n_rows), rng.normal(size=(n_rows, n_features)))
    if distribution == "correlated":
        return rng.normal(size=(n_rows, n_features)).cumsum(axis=1)
    return getattr(rng, distribution)(size=(n_rows, n_features))


DUPLICATIONS = {
    "once": lambda X, rng: X,
    "twice": lambda X, rng: np.tile(X, (2, 1)),
    "ten times": lambda X, rng: np.tile(X, (10, 1)),
    "unequal": lambda X, rng: X.repeat(rng.integers(1, 11, len(X)), axis=0),
    "bootstrap": lambda X, rng: rng.choice(X, len(X)),
}


@pytest.mark.parametrize(
    ("distribution", "n_rows", "n_features", "duplication"),
    [
        ("normal", 200, 300, "once"),
        ("correlated", 200, 120, "once"),
        ("uniform", 300, 1, "once"),
        ("counts", 200, 3, "once"),
        ("counts", 3000, 2, "once"),
        ("ratings", 1000, 3, "once"),
        ("flags", 500, 8, "ten times"),
        ("far states", 500, 3, "once"),
        ("mostly zero", 200, 3, "once"),
        ("normal", 200, 100, "bootstrap"),
        *(("normal", 200, 5, duplication) for duplication in DUPLICATIONS),
    ],
)
def test_mean_false_positive_rate_is_five_percent(distribution, n_rows, n_features, duplication):
    rates = []
    for rng in map(np.random.default_rng, range(12)):
        detector = fit_detector(
            DUPLICATIONS[duplication](generate_rows(distribution, rng, n_rows, n_features), rng)
        )
        rates.append(
            np.mean(detector.predict(generate_rows(distribution, rng, 400, n_features)) < 0)
        )
    assert 0.03 <= np.mean(rates) <= 0.07


def test_training_rows_score_like_held_out_rows():
    X, held_out = np.random.default_rng(0).normal(size=(2, 200, 300))
    detector = fit_detector(X)
    training_scores = detector.score_samples(X)
    held_out_scores = detector.score_samples(held_out)
    assert abs(training_scores.mean() - held_out_scores.mean()) < held_out_scores.std() / 2


def test_metric_size_is_linear_in_feature_count():
    detector = fit_detector(np.random.default_rng(0).normal(size=(20, 5000)))
    assert sum(np.size(factor) for factor in detector.metric_) < 30 * 5000


def test_metric_matches_eigendecomposition():
    rows = np.random.default_rng(0).normal(size=(100, 4)) * [9, 3, 1, 0]
    differences = rows - rows[cdist(rows, rows).argsort()[:, 1]]
    differences = differences[
        (squared_norms := (differences**2).sum(axis=1)) <= np.sort(squared_norms)[95]
    ]
    variances, axes = np.linalg.eigh(differences.T @ differences)
    expected = axes / np.sqrt(variances / variances.mean() + 0.05 + 0.08) @ axes.T
    np.testing.assert_allclose(apply_metric(np.eye(4), learn_metric(rows)), expected, atol=1e-9)


def test_refit_equals_a_first_fit():
    X = np.random.default_rng(0).normal(size=(60, 3))
    detector = fit_detector(pd.DataFrame(X, columns=list("abc")), metric="cosine")
    detector.set_params(metric="euclidean").fit(X[:30, :2])
    np.testing.assert_equal(vars(detector), vars(fit_detector(X[:30, :2])))


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("zero_count", [0, 5, 200])
@pytest.mark.parametrize("sign", [1, -1])
def test_zero_row_is_novel_under_cosine_in_any_column_order(convert, zero_count, sign):
    X = np.random.default_rng(zero_count).normal([sign * 9, 0, 0, 0], size=(200, 4))
    X = np.r_[X, np.zeros((zero_count, 4))]
    for columns in ([0, 1, 2, 3], [3, 1, 0, 2]):
        detector = fit_detector(convert(X[:, columns]), metric="cosine")
        assert detector.predict(convert(np.zeros((1, 4)))) == -1
        assert detector.score_samples(convert(np.zeros((1, 4)))) == -np.sqrt(2)
        assert detector.offset_ == fit_detector(convert(X[:200, columns]), metric="cosine").offset_


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_zero_row_is_novel_even_among_orthogonal_rows(convert):
    detector = fit_detector(convert(np.eye(20)), metric="cosine")
    assert detector.predict(convert(np.zeros((1, 20)))) == -1
