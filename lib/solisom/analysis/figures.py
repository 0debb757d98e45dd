"""The reports' figures of the cluster means and of the distribution of novelty."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from solisom.plots import style

MAX_LABEL_LENGTH = 24


def truncate_middle(name: object) -> str:
    """Return ``name`` with its middle replaced by an ellipsis if it is too long for an axis."""
    text = str(name)
    if len(text) <= MAX_LABEL_LENGTH:
        return text
    half_length = MAX_LABEL_LENGTH // 2
    return f"{text[:half_length]}…{text[1 - half_length :]}"


def plot_cluster_means(means: pd.DataFrame) -> Figure:
    """Plot the standardised ``means``, of shape (n_clusters, n_features), as a heatmap."""
    cluster_count, column_count = means.shape
    width = min(6.8, 4.2 + 0.4 * cluster_count)
    height = 1.4 + 0.27 * max(column_count, 5)
    fig, ax = plt.subplots(figsize=(width, height))
    color_limit = float(np.clip(np.abs(means.to_numpy()).max(), 1, 3))
    image = ax.imshow(means.T, cmap="RdBu_r", vmin=-color_limit, vmax=color_limit, aspect="auto")
    ax.set_xticks(range(cluster_count), map(str, means.index), rotation=90 * (cluster_count > 12))
    ax.set_yticks(
        range(column_count), [style.escape_label(truncate_middle(name)) for name in means.columns]
    )
    ax.set(xlabel="Cluster", ylabel="Column")
    fig.colorbar(image, ax=ax, label="Standard deviations\nfrom the average", extend="both")
    return fig


def plot_novelty_histogram(novelty: np.ndarray, limits: dict[str, float]) -> Figure:
    """Plot a histogram of ``novelty``, with a log scale so that single rows are visible.

    ``limits`` holds one or two vertical lines by their legend labels, the threshold first.
    """
    fig, ax = plt.subplots(figsize=(6.4, 2.8))
    threshold = min(limits.values())
    value_range = min(novelty.min(), threshold) - 1e-6, max(novelty.max(), threshold) + 1e-6
    ax.hist(novelty, bins=40, range=value_range, log=True, color=style.COLORS[0])
    line_styles = [(style.COLORS[1], "--"), ("black", ":")]
    for (label, limit), (color, line_style) in zip(limits.items(), line_styles, strict=False):
        if limit <= 3 * value_range[1]:  # A line farther out would compress the bars.
            ax.axvline(limit, color=color, linestyle=line_style, label=label)
    ax.set(xlabel="Novelty", ylabel="Rows", ylim=(0.5, None))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_minor_formatter("")
    fig.legend(loc="outside upper right", ncols=2)
    return fig
