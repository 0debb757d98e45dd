"""Figures of a SOLI network and its clusters, drawn over the data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing, indexable

from solisom.plots import style
from solisom.plots._axes import get_or_create_axes
from solisom.soli import SOLI, is_active
from solisom.soli.preprocessing import normalize_for_metric

_MAX_ROWS = 10_000
_MAX_CLUSTER_LABELS = 50
# The legend label, marker, marker size and colour of each activation level.
_LEVEL_STYLES = [
    ("Idle", "+", 14, "#444444"),
    ("Low", "o", 22, style.COLORS[0]),
    ("Middle", "s", 26, style.COLORS[2]),
    ("High", "*", 90, style.COLORS[1]),
]


def plot_network(model: SOLI, X: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw a fitted :class:`~solisom.SOLI`: rows coloured by cluster, neurons and their links.

    Parameters
    ----------
    model : SOLI
    X : array-like of shape (n_samples, n_features)
        Rows as the model takes them; at most 10,000 are drawn. With more than two features, each
        row is drawn at its neuron's coordinates in the embedding. A single feature is drawn
        against the cluster label.
    ax : Axes, optional
        The Axes to draw on; by default those of a new figure.

    Returns
    -------
    Axes
    """
    (X,) = indexable(X)
    row_count = np.shape(X)[0]
    sample_indices = np.linspace(0, row_count - 1, min(row_count, _MAX_ROWS)).astype(int)
    X = _safe_indexing(X, sample_indices)
    ax = get_or_create_axes(ax)
    winners = model.winners(X)
    labels = np.where(winners >= 0, model.neuron_labels_[winners], -1)
    if model.n_features_in_ > 2 or issparse(model.neurons_) or issparse(X):
        neurons = model.neuron_embedding_
        rows = np.where(winners[:, None] >= 0, neurons[winners], np.nan)
        axis_labels = ["", ""]
        ax.set(xticks=[], yticks=[])
    else:
        neurons = model.neurons_
        rows = normalize_for_metric(np.asarray(X, dtype=float), model.metric)
        feature_names = getattr(model, "feature_names_in_", ["x₁", "x₂"])
        axis_labels = [style.escape_label(name) for name in feature_names]
    if rows.shape[1] == 1:
        rows = np.c_[rows, labels]
        neurons = np.c_[neurons, model.neuron_labels_]
        axis_labels = [axis_labels[0], "Cluster"]
    else:
        ax.set_aspect("equal", adjustable="datalim")
    row_size = np.clip(6000 / len(rows), 4, 18)
    colors = _get_cluster_colors(labels)
    ax.scatter(rows[:, 0], rows[:, 1], c=colors, s=row_size, linewidths=0, rasterized=True)
    link_alpha = np.clip(300 / (1 + len(model.links_)), 0.08, 0.6)
    segments = list(neurons[model.links_])
    ax.add_collection(LineCollection(segments, color="black", lw=0.4, alpha=link_alpha, zorder=0.5))
    # Neurons that never moved coincide with rows and would hide their colours, so they get size 0.
    neuron_size = row_size / 2.5 * np.any(getattr(model, "history_", 0))
    ax.scatter(neurons[:, 0], neurons[:, 1], color="black", s=neuron_size, linewidths=0, zorder=3)
    ax.set(xlabel=axis_labels[0], ylabel=axis_labels[1])
    return ax


def labelled_map(
    places: ArrayLike, labels: ArrayLike, names: Sequence[str], ax: Axes | None = None
) -> Axes:
    """Draw rows at the coordinates ``places``, such as a SOLI's ``embedding_``, and label clusters.

    Cluster k is labelled with k and ``names[k]``, unless that would overlap a larger one's label.
    """
    coordinates = np.asarray(places)
    labels = np.asarray(labels)
    ax = get_or_create_axes(ax)
    stride = 1 + len(coordinates) // (3 * _MAX_ROWS)
    sample = coordinates[::stride]
    size = np.clip(20_000 / len(coordinates), 3, 24)
    colors = _get_cluster_colors(labels[::stride])
    ax.scatter(sample[:, 0], sample[:, 1], c=colors, s=size, linewidths=0, rasterized=True)
    ax.set(xticks=[], yticks=[])
    ax.margins(0.08)
    ax.autoscale_view()
    background = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.75, "lw": 0}
    occupied_boxes: list[Bbox] = []
    for label in pd.Series(labels).value_counts().index[:_MAX_CLUSTER_LABELS]:
        members = coordinates[labels == label]
        x, y = members[np.linalg.norm(members - np.median(members, axis=0), axis=1).argmin()]
        name = style.escape_label(f"{label} {names[label][:24]}")
        text = ax.text(x, y, name, size=8, ha="center", va="center", bbox=background)
        box = text.get_window_extent().padded(2)
        if box.count_overlaps(occupied_boxes):
            text.remove()
        else:
            occupied_boxes.append(box)
    return ax


def activation_levels(model: SOLI, X: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw SOLI's neurons over the rows in grey, marked by their activation as in the paper.

    Idle neurons are plus signs. Active ones are circles, squares or stars, for the lowest, middle
    and highest third of the maximum activation. Only the first two features are shown.
    """
    # A column of zeros provides the y coordinate for data with one feature.
    rows = np.pad(np.asarray(X), [(0, 0), (0, 1)])
    neurons = np.pad(np.asarray(model.neurons_), [(0, 0), (0, 1)])
    active_levels = np.ceil(3 * (model.activation_ / max(model.activation_.max(), 1)))
    levels = np.where(is_active(model.activation_), active_levels, 0)
    ax = get_or_create_axes(ax)
    ax.scatter(rows[:_MAX_ROWS, 0], rows[:_MAX_ROWS, 1], s=3, color=style.GREY, linewidths=0)
    for level, (name, marker, size, color) in enumerate(_LEVEL_STYLES):
        members = neurons[levels == level]
        ax.scatter(members[:, 0], members[:, 1], size, color, marker=marker, lw=0.7, label=name)
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def _get_cluster_colors(labels: np.ndarray) -> np.ndarray:
    """Return each row's cluster colour, or grey for a negative label, which means no cluster."""
    return np.array([*style.make_palette(labels.max() + 1), style.GREY])[np.maximum(labels, -1)]
