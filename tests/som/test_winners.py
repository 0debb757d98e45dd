import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plain_som
from solisom.som.winners import nearest


@pytest.fixture(autouse=True, scope="module")
def forced_tile_search():
    """Use the tile search even where brute force would be cheaper."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("solisom._kernels.nearest._MAX_BRUTE_FORCE_COST", 0)
        yield


def assert_matches_brute_force(X, prototypes, k):
    indices, distances = nearest(X, prototypes, k)
    all_distances = plain_som.compute_distances(X.astype(float), prototypes)
    np.testing.assert_allclose(distances, np.sort(all_distances, axis=1)[:, :k], rtol=1e-12)
    distances_at_indices = np.take_along_axis(all_distances, indices, axis=1)
    np.testing.assert_allclose(distances_at_indices, distances, rtol=1e-12)
    assert all(len(set(row)) == k for row in indices)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([1, 8, 9, 127, 128, 129, 257]),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    n_features=st.sampled_from([1, 2, 3, 7, 24, 33]),
    k=st.sampled_from([1, 2, 5, 16]),
    scale=st.sampled_from([1e-40, 1, 1e30]),
    offset=st.sampled_from([0, 1e9]),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_search_equals_brute_force(seed, n_rows, shape, n_features, k, scale, offset, flags):
    is_smooth, is_flat, has_nan, is_float32 = flags
    rng = np.random.default_rng(seed)
    prototypes = rng.normal(size=(*shape, n_features))
    if is_smooth:
        prototypes = prototypes.cumsum(axis=0).cumsum(axis=1)
    X = rng.choice(prototypes.reshape(-1, n_features), n_rows)
    X = (X + rng.normal(size=X.shape) + offset) * scale
    prototypes = (prototypes + offset) * scale
    if has_nan:
        X[:, 1:][rng.random((n_rows, n_features - 1)) < 0.3] = np.nan
    if is_float32 and scale == 1:
        X = X.astype(np.float32)
    prototypes = prototypes.reshape(-1, n_features) if is_flat else prototypes
    assert_matches_brute_force(X, prototypes, min(k, shape[0] * shape[1]))


@pytest.mark.parametrize("offset", [1e6, 1e9, 1e25, 1e100])
@pytest.mark.parametrize("k", [1, 2])
def test_search_is_exact_beyond_float32_precision_and_range(offset, k):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    prototypes = rng.normal(size=(300, 3))
    X[1::50] += offset
    prototypes[::3] += offset
    assert_matches_brute_force(X, prototypes, k)


def test_tie_goes_to_lower_index():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(300, 2)).astype(float)
    prototypes = rng.integers(4, size=(9, 11, 2)).astype(float)
    expected = plain_som.compute_distances(X, prototypes).argsort(axis=1, kind="stable")[:, :3]
    np.testing.assert_array_equal(nearest(X, prototypes, 3)[0], expected)
