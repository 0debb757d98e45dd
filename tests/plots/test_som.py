"""The figures of a map, checked through their artists and their rendered pixels."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from solisom import SOM, plots

LATTICES = ["rectangular", "hexagonal"]
CODEBOOK = np.array([[0.0, 1, 2], [3, 4, 50]])[..., None]


def make_fixed_som(codebook=CODEBOOK, **options):
    """Return a fitted SOM with exactly this ``codebook``."""
    return SOM(init=codebook, n_epochs=0, **options).fit(codebook.reshape(-1, codebook.shape[2]))


def make_dataframe(columns=("a", "b", "c")):
    rows = np.random.default_rng(0).normal(100, 5, (60, len(columns)))
    return pd.DataFrame(rows, columns=list(columns))


def get_tick_positions(axis):
    labels = [label.get_text() for label in axis.get_ticklabels()]
    return dict(zip(labels, axis.get_ticklocs(), strict=True))


def get_pixel_position(ax, row, col):
    """Return a unit's position according to the tick labels, in pixels from the lower left."""
    x = get_tick_positions(ax.xaxis)
    y = get_tick_positions(ax.yaxis)
    # A quarter step to the right lies inside the cell on odd rows of hexagons too.
    return ax.transData.transform((x[str(col)] + 0.25, y[str(row)]))


def get_unit_color(ax, row, col):
    ax.figure.canvas.draw()
    x, y = get_pixel_position(ax, row, col).astype(int)
    return tuple(np.asarray(ax.figure.canvas.buffer_rgba())[::-1][y, x])


@pytest.mark.parametrize("lattice", LATTICES)
@pytest.mark.parametrize("draw_map", [plots.hits, lambda som, X: plots.class_map(som, X, ["a"])])
def test_unit_0_2_is_drawn_at_the_top_right(lattice, draw_map):
    ax = draw_map(make_fixed_som(lattice=lattice), [[2.0]])
    empty_color = (230, 230, 230, 255)
    assert get_unit_color(ax, 0, 2) != empty_color
    empty_units = [(0, 0), (0, 1), (1, 1), (1, 2)]
    assert {get_unit_color(ax, *unit) for unit in empty_units} == {empty_color}
    assert get_pixel_position(ax, 0, 2)[0] > get_pixel_position(ax, 0, 0)[0]
    assert get_pixel_position(ax, 0, 0)[1] > get_pixel_position(ax, 1, 0)[1]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Column", "Row")


def test_planes_and_u_matrix_draw_outlier_unit_at_the_bottom_right():
    (plane,) = plots.component_planes(make_fixed_som())
    assert get_unit_color(plane, 1, 2) == (253, 231, 37, 255)  # The maximum of viridis.
    assert get_unit_color(plots.u_matrix(make_fixed_som()), 1, 2) == (0, 0, 0, 255)


def test_hexagons_are_regular_and_tile_the_plane():
    ax = plots.u_matrix(make_fixed_som(lattice="hexagonal"))
    ax.figure.canvas.draw()
    cells = [path.vertices[:-1] for path in ax.collections[0].get_paths()]
    pixels = ax.transData.transform(cells[0])
    sides = np.linalg.norm(pixels - np.roll(pixels, 1, axis=0), axis=1)
    np.testing.assert_allclose(sides, [sides[0]] * 6)
    shared_vertex_counts = [np.isclose(cells[3][:, None], cell).all(axis=2).sum() for cell in cells]
    assert shared_vertex_counts == [2, 2, 0, 6, 2, 0]


def test_scaler_pipeline_keeps_feature_names_and_input_units():
    X = make_dataframe()
    model = make_pipeline(StandardScaler(), SOM((3, 4))).fit(X)
    (ax,) = plots.component_planes(model, ["b"])
    expected = model[-1].codebook_[..., 1].ravel() * X.b.std(ddof=0) + X.b.mean()
    np.testing.assert_allclose(ax.collections[0].get_array(), expected)
    assert ax.get_title() == "b"
    counts = plots.hits(model, X).collections[0].get_array().filled(0)
    np.testing.assert_array_equal(counts, np.bincount(model.predict(X), minlength=12))


def test_feature_names_come_from_pipeline_transformers():
    model = make_pipeline(SimpleImputer(), "passthrough", PCA(2), SOM((2, 2))).fit(make_dataframe())
    assert [ax.get_title() for ax in plots.component_planes(model)] == ["pca0", "pca1"]


def test_labels_are_escaped():
    X = make_dataframe([r"$\bad{$", "_b"])
    som = SOM((2, 2)).fit(X)
    labels = np.where(X._b > 100, "_hidden", r"$\bad{$")
    axes = [*plots.component_planes(som), plots.data_space(som, X), plots.class_map(som, X, labels)]
    for ax in axes:
        ax.figure.canvas.draw()  # This would raise if the labels were parsed as mathtext.
    assert len(axes[-1].get_legend().get_texts()) == 2


@pytest.mark.parametrize(("lattice", "edge_count"), [("rectangular", 7), ("hexagonal", 9)])
@pytest.mark.parametrize("toroidal", [False, True])
def test_data_space_mesh_connects_adjacent_units(lattice, edge_count, toroidal):
    codebook = make_fixed_som(lattice=lattice).positions_
    som = make_fixed_som(codebook, lattice=lattice, toroidal=toroidal)
    segments = np.array(plots.data_space(som, [[0.0, 0.0]]).collections[1].get_segments())
    np.testing.assert_allclose(
        np.linalg.norm(np.diff(segments, axis=1), axis=2), [[1]] * edge_count
    )


@pytest.mark.parametrize("n_features", [1, 2, 5])
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (3, 2)])
def test_every_figure_draws_into_the_given_axes(n_features, shape):
    X = make_dataframe("abcde"[:n_features])
    X.iloc[3, 0] = np.nan if n_features > 1 else 0
    som = SOM(shape).fit(X)
    axes = plt.subplots(2, 3)[1].ravel()
    returned_axes = [
        plots.u_matrix(som, axes[0]),
        plots.hits(som, X, axes[1]),
        plots.class_map(som, X, np.arange(60) % 25, axes[2]),
        *plots.component_planes(som, [0], axes[3]),
        plots.data_space(som, X, axes[4]),
        plots.convergence(som, axes[5]),
    ]
    assert returned_axes == list(axes)
    assert len(plt.get_fignums()) == 1
    assert np.isfinite(axes[4].collections[0].get_offsets()).sum() == 120
    np.testing.assert_array_equal(axes[5].lines[0].get_ydata(), som.history_)


@pytest.mark.parametrize(
    ("draw_figure", "error", "message"),
    [
        (lambda: plots.u_matrix(SOM()), NotFittedError, "not fitted"),
        (lambda: plots.u_matrix(PCA()), TypeError, "got PCA"),
        (lambda: plots.front(make_fixed_som()), TypeError, "GASOM"),
        (lambda: plots.component_planes(make_fixed_som(), ["x1"]), ValueError, "Unknown feature"),
        (lambda: plots.component_planes(make_fixed_som(), [1]), ValueError, "from 0 to 0"),
        (lambda: plots.component_planes(make_fixed_som(), [0] * 101), ValueError, "1 to 100"),
        (
            lambda: plots.component_planes(make_fixed_som(), [0, 0], plt.gca()),
            ValueError,
            "one Axes",
        ),
        (lambda: plots.component_planes(make_fixed_som(), feature_names="ab"), ValueError, "has 2"),
        (lambda: plots.unit_values(make_fixed_som(), np.zeros((3, 2))), ValueError, "shape"),
    ],
)
def test_errors_name_the_cause(draw_figure, error, message):
    with pytest.raises(error, match=message):
        draw_figure()


def test_u_matrix_color_scale_excludes_outlier():
    codebook = np.indices((30, 30)).transpose(1, 2, 0).astype(float)
    codebook[0, 0] = -1e6
    assert plots.u_matrix(make_fixed_som(codebook)).collections[0].norm.vmax < 2


def test_hits_on_large_map_have_markers():
    X = np.random.default_rng(0).normal(size=(20, 2))
    som = SOM((50, 50), n_epochs=3).fit(X)
    markers = plots.hits(som, X).collections[-1].get_offsets()
    assert {row * 50 + col for col, row in markers} == set(som.labels_)
