"""Figures of a trained map.

Each takes a fitted ``SOM``, a fitted ``GASOM``, or a ``Pipeline`` that ends in one of them, and
rows as that model's ``predict`` takes them. Maps are drawn in matrix orientation: row 0 at the top
and column 0 on the left.
"""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from solisom._utils.checks import check_choice, check_integer
from solisom.plots import style
from solisom.plots._axes import get_or_create_axes
from solisom.plots._models import (
    MapModel,
    apply_preprocessing,
    get_fitted_map,
    get_flat_codebook,
    invert_scaling,
    resolve_feature_names,
)
from solisom.som.fitted import FittedMap

MAX_PLANES = 100
MAX_LEGEND_CLASSES = 20
MAX_POINTS = 5000
EMPTY_COLOR = "#e6e6e6"
# On a map with a longer side, an isolated cell is too small to see without a marker.
_MAX_SIDE_WITHOUT_MARKERS = 40

_SQUARE_VERTICES = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_VERTEX_ANGLES = np.radians(np.arange(30, 390, 60))
_HEXAGON_VERTICES = np.column_stack([np.cos(_VERTEX_ANGLES), np.sin(_VERTEX_ANGLES)]) / math.sqrt(3)


def u_matrix(model: MapModel, ax: Axes | None = None) -> Axes:
    """Draw each unit's mean distance to its neighbours. Dark units mark cluster boundaries.

    Distances are clipped at their 99th percentile, so that an outlier hides no boundary.
    """
    distances = get_fitted_map(model).u_matrix()
    clipped = np.minimum(distances, np.quantile(distances, 0.99, method="higher"))
    return unit_values(model, clipped, "Distance to neighbours", ax, cmap="bone_r")


def hits(model: MapModel, X: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw how many rows of ``X`` have each unit as best matching unit. Empty units are grey."""
    som = get_fitted_map(model)
    counts = np.ma.masked_equal(som.hits(apply_preprocessing(model, X)), 0)
    ax = unit_values(model, counts, "Rows won", ax, cmap="viridis_r")
    if max(counts.shape) > _MAX_SIDE_WITHOUT_MARKERS:
        cells = ax.collections[-1]
        x, y = som.positions_[~counts.mask].T
        ax.scatter(x, y, s=9, c=cells.to_rgba(counts.compressed()), lw=0)
    return ax


def class_map(model: MapModel, X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Colour each unit by the most frequent label ``y`` among the rows of ``X`` mapped to it.

    Units without rows are grey. The legend is omitted for more than 20 classes.
    """
    som = get_fitted_map(model)
    majority = som.class_map(apply_preprocessing(model, X), y)
    # Colours follow the classes of y, so that they agree between maps of the same rows.
    classes = pd.Categorical(np.asarray(y)).categories
    codes = np.ma.masked_all(majority.shape)
    codes[~np.ma.getmaskarray(majority)] = classes.get_indexer(majority.compressed())
    if len(classes) <= len(style.COLORS):
        palette = ListedColormap(style.COLORS[: len(classes)])
    else:
        palette = ListedColormap(plt.get_cmap("turbo")(np.linspace(0, 1, len(classes))))
    ax = get_or_create_axes(ax)
    _draw_cells(som, codes, palette, ax).set_clim(-0.5, len(classes) - 0.5)
    if len(classes) <= MAX_LEGEND_CLASSES:
        ax.legend(
            [Patch(color=palette(code)) for code in range(len(classes))],
            [style.escape_label(str(name)) for name in classes],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            handlelength=1,
            frameon=False,
        )
    return ax


def component_planes(
    model: MapModel,
    features: Sequence[str | int] | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    feature_names: Sequence[str] | None = None,
) -> list[Axes]:
    """Draw the value of a feature across the map, one panel for each feature.

    Parameters
    ----------
    model : SOM, GASOM or Pipeline
        If only scalers precede the map, values are in the units of the input data.
    features : list of names or column indices, optional
        The features to draw, at most 100. By default, all.
    ax : Axes or list of Axes, optional
        One for each feature drawn. By default, a new figure three panels wide.
    feature_names : list of str, optional
        The names of all features. By default, the columns of the DataFrame that was fitted.
    """
    som = get_fitted_map(model)
    names = resolve_feature_names(model, feature_names)
    selected_features = range(len(names)) if features is None else features
    columns = [_get_column_index(feature, names) for feature in selected_features]
    if not 1 <= len(columns) <= MAX_PLANES:
        raise ValueError(f"features must select 1 to {MAX_PLANES} features, got {len(columns)}.")
    axes = _create_panels(som, len(columns)) if ax is None else list(np.ravel(np.array(ax)))
    if len(axes) != len(columns):
        raise ValueError(
            f"ax must contain one Axes for each of the {len(columns)} features, got {len(axes)}."
        )
    units = invert_scaling(model, get_flat_codebook(som))
    planes = units.T.reshape(-1, *som.codebook_.shape[:2])
    for column, panel in zip(columns, axes, strict=True):
        unit_values(som, planes[column], "", panel).set_title(style.escape_label(names[column]))
    return axes


def convergence(model: MapModel, ax: Axes | None = None, **line: Any) -> Axes:
    """Draw the quantization error at the start of each epoch; ``line`` goes to ``Axes.plot``."""
    som: Any = get_fitted_map(model)
    errors = getattr(som, "best_estimator_", som).history_
    ax = get_or_create_axes(ax)
    ax.plot(np.arange(len(errors)), errors, **line)
    ax.set(xlabel="Epoch", ylabel="Quantization error")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return ax


def data_space(
    model: MapModel,
    X: ArrayLike,
    ax: Axes | None = None,
    feature_names: Sequence[str] | None = None,
) -> Axes:
    """Draw the map as a mesh over the rows of ``X``, of which at most 5,000 are shown.

    With more than two features, both are projected on the rows' first two principal components.
    Missing values are imputed from the best matching unit. The wrap-around edges of a toroidal map
    are omitted.
    """
    som = get_fitted_map(model)
    axis_labels = resolve_feature_names(model, feature_names)
    X = apply_preprocessing(model, X)
    rows = np.asarray(som.impute(X), dtype=float)
    stride = math.ceil(len(rows) / MAX_POINTS)
    rows = rows[::stride]
    units = get_flat_codebook(som)
    if len(axis_labels) > 2:
        pca = PCA(2, random_state=0).fit(rows if len(rows) > 2 else np.vstack([rows, units]))
        rows = pca.transform(rows)
        units = pca.transform(units)
        axis_labels = ["Principal component 1", "Principal component 2"]
    else:
        rows = invert_scaling(model, rows)
        units = invert_scaling(model, units)
    if len(axis_labels) == 1:
        rows = np.c_[rows, som.predict(X)[::stride]]
        units = np.c_[units, np.arange(len(units))]
        axis_labels = [axis_labels[0], "Unit"]
    edges = som.lattice_._replace(toroidal=False).find_edges(diagonal=False)
    size_factor = min(1.0, 12 / math.sqrt(len(units)))
    mesh_color = style.COLORS[0]
    ax = get_or_create_axes(ax)
    ax.scatter(rows[:, 0], rows[:, 1], s=7, color=style.GREY, linewidths=0)
    ax.add_collection(LineCollection(list(units[edges]), colors=mesh_color, lw=0.7 * size_factor))
    ax.scatter(units[:, 0], units[:, 1], 6 * size_factor**2, mesh_color, lw=0, zorder=3)
    ax.set(xlabel=style.escape_label(axis_labels[0]), ylabel=style.escape_label(axis_labels[1]))
    return ax


def unit_values(
    model: MapModel,
    values: ArrayLike,
    label: str = "",
    ax: Axes | None = None,
    cmap: str | Colormap = "viridis",
) -> Axes:
    """Draw any array of shape (rows, cols) on the map's lattice, with a labelled colour bar."""
    som = get_fitted_map(model)
    values = np.ma.asarray(values)
    shape = som.codebook_.shape[:2]
    if values.shape != shape:
        raise ValueError(f"values must have the map's shape {shape}, got {values.shape}.")
    ax = get_or_create_axes(ax)
    cells = _draw_cells(som, values, cmap, ax)
    is_integer = bool(np.issubdtype(values.dtype, np.integer))
    if is_integer:
        cells.set_clim(min(values.min(), 0), max(values.max(), 1))
    ticks = MaxNLocator(4, integer=is_integer)
    layout: dict[str, Any] = {"location": "bottom", "aspect": 18, "pad": 0.03, "shrink": 0.85}
    ax.figure.colorbar(cells, ax=ax, label=style.escape_label(label), ticks=ticks, **layout)
    return ax


def compute_unit_polygons(som: FittedMap) -> np.ndarray:
    """Return each unit's square or regular hexagon, with shape (n_units, n_vertices, 2)."""
    vertices = _HEXAGON_VERTICES if som.lattice_.hexagonal else _SQUARE_VERTICES
    return som.positions_.reshape(-1, 1, 2) + vertices


def _draw_cells(
    som: FittedMap, values: np.ndarray, cmap: str | Colormap, ax: Axes
) -> PolyCollection:
    """Draw each unit's polygon in the colour of its entry in ``values``, of shape (rows, cols)."""
    rows, cols = values.shape
    polygons = compute_unit_polygons(som)
    colormap = plt.get_cmap(cmap).with_extremes(bad=EMPTY_COLOR)
    cells = PolyCollection(
        list(polygons), array=values.ravel(), cmap=colormap, edgecolors="face", lw=0.2
    )
    ax.add_collection(cells)
    left, top = polygons.min(axis=(0, 1))
    right, bottom = polygons.max(axis=(0, 1))
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="Column", ylabel="Row")
    col_ticks = np.unique([0, (cols - 1) // 2, cols - 1])
    row_ticks = np.unique([0, (rows - 1) // 2, rows - 1])
    ax.set_xticks(som.positions_[0, col_ticks, 0], map(str, col_ticks))
    ax.set_yticks(som.positions_[row_ticks, 0, 1], map(str, row_ticks))
    ax.grid(False)
    ax.spines[:].set_visible(False)
    return cells


def _create_panels(som: FittedMap, panel_count: int) -> list[Axes]:
    """Create a figure with ``panel_count`` Axes, three to a row, sized for the map's shape."""
    rows, cols = som.codebook_.shape[:2]
    grid_cols = min(panel_count, 3)
    grid_rows = math.ceil(panel_count / grid_cols)
    panel_height = 1.2 + 1.7 * min(rows / cols, 1.3)
    figure = plt.figure(figsize=(2.3 * grid_cols, panel_height * grid_rows), layout="constrained")
    return [figure.add_subplot(grid_rows, grid_cols, index + 1) for index in range(panel_count)]


def _get_column_index(feature: str | int, feature_names: list[str]) -> int:
    """Validate ``feature``, which is a name or a column index, and return its column index."""
    if isinstance(feature, str):
        check_choice("feature", feature, feature_names)
        return feature_names.index(feature)
    check_integer("A column index in features", feature, 0, len(feature_names) - 1)
    return feature
