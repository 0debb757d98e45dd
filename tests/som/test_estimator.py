import numpy as np
import pandas as pd
import pytest
from minisom import MiniSom
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import plain_som
from solisom import SOM
from solisom.som import default_shape

X = make_blobs(400, 3, centers=4, cluster_std=0.5, random_state=1)[0]


@parametrize_with_checks([SOM()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(7, 11), (10, 5), (6, 6)])
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_bmus_and_errors_match_minisom(shape, lattice):
    rows = np.random.default_rng(0).normal(size=(400, 3))
    som = SOM(shape, lattice=lattice, final_radius=0.5).fit(rows)
    reference = MiniSom(shape[1], shape[0], 3, topology=lattice)
    # MiniSom indexes by (x, y), and shifts every other row left, starting from the last.
    is_mirrored = lattice == "hexagonal" and shape[0] % 2 == 0
    order = np.arange(shape[0] * shape[1]).reshape(shape)[:, :: -1 if is_mirrored else 1].T
    reference._weights = som.codebook_.reshape(-1, 3)[order]
    assert [order[reference.winner(row)] for row in rows] == list(som.predict(rows))
    assert som.quantization_error(rows) == pytest.approx(reference.quantization_error(rows))
    assert 0 < som.topographic_error(rows) == pytest.approx(reference.topographic_error(rows))


@pytest.mark.parametrize("shape", [(2, 1), (2, 2), (4, 3), (6, 7)])
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("diagonal", [False, True])
def test_topographic_error_transform_and_u_matrix_match_reference(
    shape, lattice, toroidal, diagonal
):
    geometry = {"lattice": lattice, "toroidal": toroidal}
    codebook = np.random.default_rng(0).normal(0, 5, (*shape, 3))
    som = SOM(init=codebook, n_epochs=0, **geometry).fit(X)
    expected = plain_som.compute_topographic_error(X, codebook, diagonal, **geometry)
    assert som.topographic_error(X, diagonal) == expected
    np.testing.assert_allclose(som.transform(X), plain_som.compute_distances(X, codebook))
    lattice_distances = plain_som.compute_lattice_distances(shape, **geometry)
    max_distance = 1.5 if diagonal and lattice == "rectangular" else 1.01
    is_adjacent = (lattice_distances > 0) & (lattice_distances < max_distance)
    unit_distances = plain_som.compute_distances(codebook.reshape(-1, 3), codebook)
    np.testing.assert_allclose(
        som.u_matrix(diagonal).ravel(), unit_distances.mean(1, where=is_adjacent)
    )


def test_score_is_negative_fitness_and_invariant_to_scale_and_offset():
    som = SOM((5, 5)).fit(X)
    scale = np.sqrt(X.var(axis=0).mean())
    expected = -(som.quantization_error(X) / scale + som.topographic_error(X)) / 2
    assert som.score(X) == pytest.approx(expected)
    assert SOM((5, 5)).fit(X * 1e3 + 1e9).score(X * 1e3 + 1e9) == pytest.approx(expected)


def test_default_shape_follows_row_count_and_aspect_ratio():
    rows = np.random.default_rng(0).normal(size=(1600, 2)) * [2, 1]
    assert default_shape(rows) == SOM().fit(rows).codebook_.shape[:2] == (10, 20)
    assert SOM(lattice="hexagonal", toroidal=True).fit(X[:100]).codebook_.shape[0] % 2 == 0


def test_nan_is_skipped_in_distances_and_imputed_from_bmu():
    som = SOM(init=[[[0, 0], [10, 7]]], n_epochs=0).fit([[0, 0]])
    rows = np.array([[9, np.nan], [np.nan, 1]])
    assert som.quantization_error(rows) == 1
    assert som.transform(rows).tolist() == [[9, 1], [1, 6]]
    assert som.impute(rows).tolist() == [[9, 7], [0, 1]]
    assert np.isnan(rows).sum() == 2


def test_class_map_returns_majority_and_skips_missing_labels():
    som = SOM(init=[[[0], [5], [9]]], n_epochs=0).fit([[0]])
    labels = pd.Series(["b", "a", "b", None, "c"])
    assert som.class_map([[0], [0], [0], [5], [9]], labels).tolist() == [["b", None, "c"]]


def test_grid_search_selects_better_shape():
    grid = {"som__shape": [(1, 2), (6, 6)]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SOM()), grid, cv=3).fit(X)
    assert search.best_params_ == {"som__shape": (6, 6)}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.empty((0, 2)), "0 sample"),
        ([["a", "b"]], "could not convert string"),
        ([[1, 2], [np.nan, np.nan]], "Row 1 .* only NaN"),
        (pd.DataFrame({"a": [1, 2], "b": np.nan}), "Column 'b' .* only NaN"),
        ([[1, 2], [-np.inf, np.nan]], "Row 1 .* infinity"),
        (np.array([[1, np.inf]], np.float32), "Row 0 .* infinity"),
        ([[1e200, 2]], "beyond"),
        ([1, 2, 3], "Expected 2D"),
    ],
)
def test_invalid_input_error_reports_cause(rows, message):
    with pytest.raises(ValueError, match=message):
        SOM().fit(rows)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"shape": 5}, "shape"),
        ({"shape": (0, 3)}, "shape"),
        ({"shape": (2.5, 3)}, "shape"),
        ({"shape": (5000, 5000)}, "limit"),
        ({"lattice": "hexagon"}, "Did you mean 'hexagonal'"),
        ({"shape": (3, 4), "lattice": "hexagonal", "toroidal": True}, "even number of rows"),
        ({"toroidal": "no"}, "toroidal"),
        ({"init": "linear"}, "init"),
        ({"init": np.zeros((2, 2, 2))}, "init has shape"),
        ({"init": np.zeros((2, 3))}, r"init must be .* got ndarray of shape \(2, 3\)"),
        ({"schedule": [1, 0]}, r"schedule .* got \[1, 0\]"),
        ({"schedule": "fast"}, "schedule"),
        ({"n_epochs": -1}, "n_epochs"),
        ({"final_radius": float("nan")}, "final_radius"),
        ({"solver": "sgd"}, "solver"),
        ({"learning_rate": 2}, "learning_rate"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_invalid_parameter_error_names_parameter(parameters, message):
    with pytest.raises(ValueError, match=message):
        SOM(**parameters).fit(X)
