import numpy as np
import pytest
from scipy.sparse import csr_array

from solisom.soli.repetition import (
    compute_weighted_quantile,
    merge_duplicate_rows,
    sample_weighted_rows,
)


def generate_rows(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "discrete":
        return rng.poisson(1, (300, 4)).astype(float), rng
    return rng.choice(rng.normal(size=(200, 4)), 300), rng


@pytest.mark.parametrize("kind", ["discrete", "continuous"])
@pytest.mark.parametrize("seed", range(3))
def test_weights_equal_the_counts_of_repeated_rows_in_any_order(kind, seed):
    X, rng = generate_rows(kind, seed)
    counts = rng.integers(0, 3, len(X))
    X[counts.argmin()] = [0, 99, 0, 0]
    indices, weights, inverse = merge_duplicate_rows(X, counts)

    repeated = rng.permutation(np.repeat(X, counts, axis=0))
    expected_rows, expected_counts = np.unique(repeated, axis=0, return_counts=True)
    expected = dict(zip(map(tuple, expected_rows), expected_counts, strict=True))
    assert dict(zip(map(tuple, X[indices]), weights, strict=True)) == expected
    assert (inverse >= 0).tolist() == [tuple(row) in expected for row in X]
    assert np.array_equal(X[indices][inverse[inverse >= 0]], X[inverse >= 0])
    assert np.array_equal(repeated[merge_duplicate_rows(repeated, None)[0]], X[indices])


@pytest.mark.parametrize("kind", ["discrete", "continuous"])
@pytest.mark.parametrize(
    "transform",
    [lambda X: 0.1 * X + [1e6, 0, -3, 7], lambda X: 1e307 * X, np.float32, csr_array],
    ids=["offset", "unit", "dtype", "sparse"],
)
def test_order_does_not_depend_on_the_representation(kind, transform):
    X = generate_rows(kind, 0)[0]
    expected = merge_duplicate_rows(X, None)[0]
    assert np.array_equal(merge_duplicate_rows(transform(X), None)[0], expected)


def test_order_does_not_depend_on_the_order_of_columns_with_distinct_ranges():
    X = generate_rows("continuous", 0)[0]
    expected = merge_duplicate_rows(X, None)[0]
    assert np.array_equal(merge_duplicate_rows(X[:, [2, 0, 3, 1]], None)[0], expected)


def test_rows_with_equal_projections_stay_distinct():
    X = np.array([[1e300, 1], [1e300, 2], [1e300, 1]])
    assert sorted(merge_duplicate_rows(X, None)[1]) == [1, 2]


def test_sample_keeps_heavy_rows_and_estimates_shares():
    weights = np.r_[5000, np.full(5000, 2), np.ones(10_000)]
    indices, shares = sample_weighted_rows(weights, 2000, np.random.default_rng(0))
    assert len(set(indices)) == 2000
    assert 0 in indices[:10]
    totals = [shares[weights[indices] == weight].sum() for weight in (5000, 2, 1)]
    assert totals == pytest.approx([0.2, 0.4, 0.4], abs=0.03)


@pytest.mark.parametrize("level", [0.001, 0.5, 0.95, 0.999])
def test_weighted_quantile_equals_that_of_repeated_values(level):
    rng = np.random.default_rng(0)
    values = rng.normal(size=50)
    counts = rng.integers(1, 5, 50)
    expected = np.quantile(values.repeat(counts), level, method="weibull")
    assert compute_weighted_quantile(values, 0.3 * counts, level) == pytest.approx(expected)
