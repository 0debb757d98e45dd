"""The default Axes of a figure."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def get_or_create_axes(ax: Axes | None) -> Axes:
    """Return ``ax``, or the Axes of a new figure if it is None."""
    return plt.subplots(layout="constrained")[1] if ax is None else ax
