"""Figures of maps, searches and networks. Each takes a fitted model and, optionally, an ``ax``."""

from solisom.plots.gasom import front, search_progress
from solisom.plots.network import activation_levels, labelled_map, plot_network
from solisom.plots.som import (
    class_map,
    component_planes,
    convergence,
    data_space,
    hits,
    u_matrix,
    unit_values,
)

__all__ = [
    "activation_levels",
    "class_map",
    "component_planes",
    "convergence",
    "data_space",
    "front",
    "hits",
    "labelled_map",
    "plot_network",
    "search_progress",
    "u_matrix",
    "unit_values",
]
