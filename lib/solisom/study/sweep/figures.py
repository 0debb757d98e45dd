"""One metric of a sweep: as a curve over one parameter, or as a heat map over two."""

import math
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from solisom.markup import format_value
from solisom.plots import style

MAX_PANELS = 24
PANELS_PER_ROW = 3
MAX_TICKS = 24
MAX_LABEL_LENGTH = 24
# A heat map prints its values if neither side has more cells than this.
MAX_ANNOTATED_SIDE = 8
# Positive values that span this factor get a logarithmic axis.
LOG_AXIS_RATIO = 100


def plot_metric(
    metric: pd.Series,
    parameters: pd.DataFrame,
    direction: str | None = None,
    panels: pd.Series | None = None,
    marks_best: bool = True,
) -> Figure:
    """Plot the mean of ``metric`` over the runs with the same values of one or two ``parameters``.

    Parameters
    ----------
    metric : Series
        One value for each run. A mean that would include a NaN is left out.
    parameters : DataFrame
        One or two columns, with the index of ``metric``.
    direction : {"higher", "lower"}, optional
        Which is better. A heat map shows that as brighter.
    panels : Series, optional
        The title of each run's panel.
    marks_best : bool
        Whether a star marks the best mean, if there is a ``direction``.
    """
    titles = pd.Series("", metric.index) if panels is None else panels
    groups = list(metric.groupby(titles, sort=False))[:MAX_PANELS]
    column_count = min(len(groups), PANELS_PER_ROW)
    row_count = math.ceil(len(groups) / column_count)
    figure = Figure(figsize=(6, 3.8) if len(groups) == 1 else (7.6, 0.6 + 2 * row_count))
    sign = {"higher": 1, "lower": -1}.get(direction or "", 0)
    plot = _plot_curve if parameters.shape[1] == 1 else _plot_heat_map
    for number, (title, values) in enumerate(groups, start=1):
        ax = figure.add_subplot(row_count, column_count, number)
        plot(ax, values, parameters.loc[values.index], sign, marks_best)
        if len(groups) > 1:
            figure.supxlabel(ax.get_xlabel())
            figure.supylabel(ax.get_ylabel())
            ax.set(title=_shorten_label(title), xlabel="", ylabel="")
    if parameters.shape[1] == 2:
        figure.suptitle(style.escape_label(metric.name))
    return figure


def _plot_curve(
    ax: Axes, metric: pd.Series, parameters: pd.DataFrame, sign: int, marks_best: bool
) -> None:
    """Plot every run as a dot, and the mean with one standard deviation on either side."""
    values = parameters.iloc[:, 0]
    color = style.COLORS[0]
    is_numeric = _is_numeric(values)
    positions = values.astype(float) if is_numeric else _set_category_ticks(ax, "y", values)
    means = _compute_complete_means(metric, positions)
    deviations = metric.groupby(positions).std().fillna(0)
    best = means[_find_best(means, sign * marks_best)]
    labels = (_shorten_label(values.name), style.escape_label(metric.name))
    if is_numeric:
        ax.plot(positions, metric, ".", color=style.GREY)
        low = means - deviations
        ax.fill_between(means.index, low, means + deviations, color=color, alpha=0.2, lw=0)
        ax.plot(means, "o-", color=color)
        ax.scatter(best.index, best, 200, style.COLORS[1], marker="*", zorder=3)
        if positions.min() > 0 and positions.max() >= LOG_AXIS_RATIO * positions.min():
            ax.set_xscale("log")
        elif (positions % 1 == 0).all():
            ax.locator_params(axis="x", integer=True)
        ax.set(xlabel=labels[0], ylabel=labels[1])
    else:  # Names are legible on the vertical axis, however many there are.
        ax.plot(metric, positions, ".", color=style.GREY)
        ax.errorbar(means, means.index, xerr=deviations, fmt="o", color=color, capsize=4)
        ax.scatter(best, best.index, 200, style.COLORS[1], marker="*", zorder=3)
        ax.invert_yaxis()
        ax.set(xlabel=labels[1], ylabel=labels[0])


def _plot_heat_map(
    ax: Axes, metric: pd.Series, parameters: pd.DataFrame, sign: int, marks_best: bool
) -> None:
    columns = _set_category_ticks(ax, "x", parameters.iloc[:, 0])
    rows = _set_category_ticks(ax, "y", parameters.iloc[:, 1])
    means = _compute_complete_means(metric, [rows, columns])
    grid = means.unstack()
    image = ax.imshow(grid, "viridis_r" if sign < 0 else "viridis", origin="lower", aspect="auto")
    ax.figure.colorbar(image)
    ax.set(xlabel=_shorten_label(parameters.columns[0]))
    ax.set(ylabel=_shorten_label(parameters.columns[1]))
    is_best = _find_best(means, sign * marks_best)
    is_only_panel = bool(ax.bbox.width > ax.figure.bbox.width / 2)
    is_annotated = max(grid.shape) <= MAX_ANNOTATED_SIDE and is_only_panel
    for (row, column), mean in means.dropna().items():
        words = ["★"] * bool(is_best[row, column]) + [f"{mean:.3g}"] * is_annotated
        if words:
            color = "black" if image.to_rgba(mean)[1] > 0.6 else "white"
            ax.text(column, row, " ".join(words), color=color, size=9, ha="center", va="center")


def _compute_complete_means(metric: pd.Series, keys: pd.Series | list[pd.Series]) -> pd.Series:
    """Return the mean of each group, or NaN if any of its values is NaN."""
    groups = metric.groupby(keys)
    return groups.mean().where(groups.count() == groups.size())


def _find_best(means: pd.Series, sign: int) -> pd.Series:
    """Return which means are the best. None is if they are all equal, or ``sign`` is 0."""
    merits = sign * means
    is_best = merits == merits.max()
    return is_best & bool(sign) & (not is_best.all())


def _is_numeric(values: pd.Series) -> bool:
    return all(
        isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        for value in values
    )


def _set_category_ticks(ax: Axes, axis: str, values: pd.Series) -> pd.Series:
    """Give each distinct value a position on the axis, and return the position of each run."""
    keys = values.astype(float) if _is_numeric(values) else values.map(str)
    codes, names = pd.factorize(keys, sort=_is_numeric(values))
    ticks = np.arange(0, len(names), math.ceil(len(names) / MAX_TICKS))
    labels = [_shorten_label(format_value(names[tick])) for tick in ticks]
    # About five characters fit into an inch.
    is_crowded = axis == "x" and sum(map(len, labels)) > 5 * ax.bbox.width / ax.figure.dpi
    rotation = {"rotation": 45, "ha": "right"} if is_crowded else {}
    getattr(ax, f"set_{axis}ticks")(ticks, labels, **rotation)
    ax.set(**{f"{axis}lim": (-0.5, len(names) - 0.5)})
    return pd.Series(codes, index=values.index)


def _shorten_label(label: object) -> str:
    """Cut a long label to its end, which is where paths differ."""
    text = str(label)
    is_short = len(text) <= MAX_LABEL_LENGTH
    return style.escape_label(text if is_short else f"…{text[1 - MAX_LABEL_LENGTH :]}")
