import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

import plain_som
from solisom import SOM
from solisom.som import paper_schedule

GEOMETRIES = st.fixed_dictionaries(
    {"lattice": st.sampled_from(["rectangular", "hexagonal"]), "toroidal": st.booleans()}
)


def make_problem(seed, shape, n_features, has_nan, geometry):
    """Return a generator, random rows and a random initial codebook."""
    rng = np.random.default_rng(seed)
    if geometry == {"lattice": "hexagonal", "toroidal": True}:
        shape = shape[0] + shape[0] % 2, shape[1]
    X = rng.normal(size=(60, n_features))
    if has_nan:
        X[:, 1:][rng.random((60, n_features - 1)) < 0.3] = np.nan
    return rng, X, rng.normal(size=(*shape, n_features))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 19), st.integers(1, 19)),
    n_features=st.integers(1, 9),
    radius=st.sampled_from([0.02, 0.15, 0.4, 1.0, 6.0]),
    has_nan=st.booleans(),
    weighted=st.booleans(),
    geometry=GEOMETRIES,
)
def test_batch_epoch_matches_reference(
    seed, shape, n_features, radius, has_nan, weighted, geometry
):
    rng, X, init = make_problem(seed, shape, n_features, has_nan, geometry)
    weights = rng.integers(4, size=len(X)) if weighted else None
    som = SOM(init=init, schedule=[radius], **geometry).fit(X, sample_weight=weights)
    expected = plain_som.train_batch(X, init, [radius], weights, **geometry)
    np.testing.assert_allclose(som.codebook_, expected, atol=1e-10)
    initial_error = np.average(plain_som.compute_distances(X, init).min(axis=1), weights=weights)
    assert som.history_ == pytest.approx([initial_error])


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (2, 19), (19, 2), (13, 21)])
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_batch_fit_matches_reference(shape, lattice):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    init = rng.normal(size=(*shape, 3))
    radii = paper_schedule(shape, 16, 4)
    som = SOM(init=init, schedule=radii, lattice=lattice).fit(X)
    expected = plain_som.train_batch(X, init, radii, lattice=lattice)
    np.testing.assert_allclose(som.codebook_, expected, atol=1e-10)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    has_nan=st.booleans(),
    geometry=GEOMETRIES,
)
def test_online_epoch_matches_reference(seed, shape, has_nan, geometry):
    _, X, init = make_problem(seed, shape, 3, has_nan, geometry)
    som = SOM(init=init, schedule=[1.3], solver="online", random_state=seed, **geometry).fit(X)
    order = np.random.default_rng(seed).permutation(len(X))
    rates = 0.5 * 0.02 ** (np.arange(len(X)) / len(X))
    expected = plain_som.train_online(X[order], init, 1.3, rates, **geometry)
    np.testing.assert_allclose(som.codebook_, expected, atol=1e-10)


def test_paper_schedule_matches_worked_examples():
    np.testing.assert_allclose(paper_schedule((35, 45), 3, 2), [15, 8.75, 2.5, 3.75, 1])
    np.testing.assert_allclose(paper_schedule((1, 12), 2, 2), [2, 1, 1, 1])


@pytest.mark.parametrize("solver", ["batch", "online"])
def test_codebook_is_independent_of_thread_count(monkeypatch, solver):
    X = make_blobs(3000, 30, random_state=0)[0]
    monkeypatch.setattr("solisom._kernels.threads.MIN_COST_PER_THREAD", 1)
    codebooks = []
    for n_threads in (1, 2, 3):
        monkeypatch.setattr(
            "solisom._kernels.threads.get_thread_count", lambda n_threads=n_threads: n_threads
        )
        som = SOM((11, 26), init="random", n_epochs=3, solver=solver, random_state=0)
        codebooks.append(som.fit(X).codebook_)
    np.testing.assert_array_equal(codebooks[0], codebooks[1])
    np.testing.assert_array_equal(codebooks[0], codebooks[2])


def test_partial_fit_on_chunks_matches_quality_of_fit():
    X = make_blobs(6000, 4, centers=6, random_state=0)[0]
    streamed = SOM((8, 8), random_state=0)
    for chunk in np.split(X, 30):
        streamed.partial_fit(chunk)
    assert streamed.quantization_error(X) < 1.1 * SOM((8, 8)).fit(X).quantization_error(X)
    assert streamed.topographic_error(X) < 0.1
    assert len(streamed.history_) == 30
    assert streamed.unit_weights_.sum() == len(X)


def test_partial_fit_continues_from_fitted_map():
    X = make_blobs(1000, 4, random_state=0)[0]
    som = SOM((8, 8), random_state=0).fit(X)
    initial_error = som.quantization_error(X)
    assert som.partial_fit(X[:100]).quantization_error(X) == pytest.approx(initial_error, rel=0.02)


def test_online_step_of_weight_2_equals_two_steps():
    som = SOM(init=[[[0.0]]], schedule=[1], solver="online", random_state=1)
    assert list(np.random.default_rng(1).permutation(2)) == [0, 1]
    assert som.fit([[1.0], [9.0]], sample_weight=[2, 0]).codebook_.item() == 0.75


def test_partial_fit_does_not_normalize_sample_weight():
    def measure_displacement(weight):
        som = SOM(init=[[[0.0]]], schedule=[1]).fit([[0.0]], sample_weight=[3])
        som.partial_fit([[1.0]], sample_weight=[weight])
        assert som.unit_weights_.item() == 3 + weight
        return som.codebook_.item()

    # A fitted map continues at its final learning rate, 0.5 / 50.
    displacements = [measure_displacement(weight) for weight in (1e-9, 1, 2)]
    assert displacements == pytest.approx([0, 0.01, 1 - 0.99**2], abs=1e-10)
