"""Regression tests for bugs that users have reported in other SOM libraries, one per test."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import plain_som
import solisom
from solisom import SOM


def make_fixed_map(codebook, **parameters):
    """Return a fitted SOM with exactly this codebook."""
    codebook = np.asarray(codebook, float)
    return SOM(init=codebook, n_epochs=0, **parameters).fit(codebook[0])


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(200, 3))


def test_quantization_error_is_euclidean_distance():
    assert make_fixed_map([[[0, 0]]]).quantization_error([[3, 4]]) == 5


def test_adjacency_with_four_and_eight_neighbors():
    som = make_fixed_map([[[0], [10]], [[20], [1]]])
    assert som.topographic_error([[0.4]], diagonal=False) == 1
    assert som.topographic_error([[0.4]]) == 0


@pytest.mark.parametrize("shape", [(11, 7), (7, 11)])
def test_non_square_hexagonal_map_has_correct_geometry(shape):
    row, col = np.indices(shape)
    positions = np.stack([col + row % 2 / 2, row * np.sqrt(3) / 2], axis=-1)
    som = make_fixed_map(positions, lattice="hexagonal")
    np.testing.assert_allclose(som.positions_, positions)
    rows = positions.reshape(-1, 2).repeat(20, axis=0)
    rows += np.random.default_rng(0).uniform(-0.2, 0.2, rows.shape)
    assert som.topographic_error(rows) == 0


def test_rows_and_columns_are_not_swapped():
    som = make_fixed_map(np.arange(6).reshape(2, 3, 1))
    assert som.predict([[2]]) == [2]
    assert som.hits([[2]]).tolist() == [[0, 0, 1], [0, 0, 0]]
    assert som.class_map([[2]], ["a"]).tolist() == [[None, None, "a"], [None] * 3]
    assert som.component_planes()[0, 0, 2] == 2


@pytest.mark.parametrize("shape", [(3, 9), (9, 3)])
def test_pca_init_aligns_longer_side_with_first_component(shape):
    rng = np.random.default_rng(0)
    direction = np.array([1, 2, 3]) / np.sqrt(14)
    X = rng.normal(size=(300, 1)) * direction + rng.normal(0, 0.01, (300, 3))
    codebook = SOM(shape, n_epochs=0).fit(X).codebook_
    side = codebook[0, -1] - codebook[0, 0] if shape[1] == 9 else codebook[-1, 0] - codebook[0, 0]
    assert abs(side @ direction) / np.linalg.norm(side) > 0.999


@pytest.mark.parametrize("solver", ["batch", "online"])
def test_labels_match_final_codebook(X, solver):
    som = SOM((5, 5), n_epochs=1, solver=solver, random_state=0).fit(X)
    np.testing.assert_array_equal(som.labels_, som.predict(X))


@pytest.mark.parametrize("radius", [1e-200, 0.01, 0.1])
def test_units_without_hits_keep_their_weights(X, radius):
    initial_codebook = np.random.default_rng(1).normal(size=(30, 30, 3))
    has_no_hits = make_fixed_map(initial_codebook).hits(X[:20]) == 0
    som = SOM(init=initial_codebook, schedule=[radius] * 3).fit(X[:20])
    np.testing.assert_array_equal(som.codebook_[has_no_hits], initial_codebook[has_no_hits])
    assert som.quantization_error(X[:20]) < 0.05


@pytest.mark.parametrize("n_rows", [1, 100])
def test_large_offsets_lose_no_precision(n_rows):
    som = make_fixed_map([[[1e9], [1e9 + 1], [0]]])
    rows = np.full((n_rows, 1), 1e9 + 0.9)
    assert set(som.predict(rows)) == {1}
    assert som.quantization_error(rows) == pytest.approx(0.1, abs=1e-6)
    assert som.transform(rows)[0, :2] == pytest.approx([0.9, 0.1], abs=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fit_allocates_neither_data_copy_nor_distance_matrix(dtype):
    X = np.random.default_rng(0).random((2**15, 2), dtype).repeat(64, axis=1)
    SOM((2, 2), init="random").fit(X[:20])
    tracemalloc.start()
    som = SOM((50, 50), init="random", n_epochs=1, random_state=0).fit(X)
    som.topographic_error(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2**15 * 128 * 8
    assert som.labels_[-1] == plain_som.compute_distances(X[-1:], som.codebook_).argmin()


def test_constant_column_stays_constant():
    som = SOM((2, 2)).fit([[1, 5], [2, 5], [3, 5]])
    assert np.isfinite(som.codebook_).all()
    assert (som.codebook_[..., 1] == 5).all()


@pytest.mark.parametrize("X", [np.arange(5.0)[:, None], [[1.0, 2.0]], np.ones((20, 3))])
@pytest.mark.parametrize("init", ["pca", "random"])
def test_fit_accepts_single_column_single_row_and_constant_data(X, init):
    som = SOM(init=init, final_radius=0.1, random_state=0).fit(X)
    assert som.quantization_error(X) < 0.5
    assert np.isfinite(som.score(X))
    assert len(som.cluster(X)) == len(X)


def test_data_frame_and_array_give_same_codebook(X):
    frame = pd.DataFrame(X, columns=list("abc"))
    np.testing.assert_array_equal(SOM().fit(frame).codebook_, SOM().fit(X).codebook_)


@pytest.mark.parametrize("solver", ["batch", "online"])
def test_seed_determines_codebook_and_global_rng_is_unchanged(X, solver):
    state = np.random.get_state()  # noqa: NPY002
    codebook, same_seed, other_seed = (
        SOM((4, 4), init="random", solver=solver, random_state=seed).fit(X).codebook_
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(codebook, same_seed)
    assert not np.allclose(codebook, other_seed)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


def test_saved_pipeline_scales_new_rows_exactly_once(X, tmp_path):
    X = X * [1, 100, 0.01] + 50
    model = make_pipeline(StandardScaler(), SOM((5, 6))).fit(X)
    solisom.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(
        solisom.load(tmp_path / "model.npz").predict(X), model[-1].labels_
    )
