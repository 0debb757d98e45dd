"""Figures of a search. Each takes a fitted ``GASOM``, or a ``Pipeline`` that ends in one."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from solisom.gasom import GASOM
from solisom.plots import style
from solisom.plots._axes import get_or_create_axes
from solisom.plots._models import MapModel, get_fitted_map


def search_progress(model: MapModel, ax: Axes | None = None) -> Axes:
    """Draw each individual's fitness by generation, with a line through the best fully trained."""
    history = _get_fitted_gasom(model).history_
    best_fitness = history[history.complete].groupby("generation").fitness.min()
    ax = get_or_create_axes(ax)
    ax.scatter(history.generation, history.fitness, s=12, color=style.GREY, label="Individuals")
    ax.plot(best_fitness.index, best_fitness, color=style.COLORS[0], label="Fittest")
    ax.set(xlabel="Generation", ylabel="Fitness (lower is better)")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return ax


def front(model: MapModel, ax: Axes | None = None) -> Axes:
    """Draw the trade-off between the two errors and size.

    Candidates on the Pareto front of these three are coloured by their number of neurons.
    """
    gasom = _get_fitted_gasom(model)
    x_column = "quantization_error"
    y_column = "topographic_error"
    ax = get_or_create_axes(ax)
    ax.scatter(x_column, y_column, s=12, color=style.GREY, data=gasom.history_)
    points = ax.scatter(x_column, y_column, s=36, c="neurons", data=gasom.front_)
    ax.figure.colorbar(points, ax=ax, label="Neurons", ticks=MaxNLocator(5, integer=True))
    ax.set(xlabel="Quantization error", ylabel="Topographic error")
    return ax


def _get_fitted_gasom(model: MapModel) -> GASOM:
    estimator = get_fitted_map(model)
    if not isinstance(estimator, GASOM):
        raise TypeError(
            f"model must be a GASOM or a Pipeline ending in one, got {type(estimator).__name__}, "
            "which has no search history."
        )
    return estimator
