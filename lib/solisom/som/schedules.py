"""The neighbourhood radius of each epoch."""

import math

import numpy as np


def make_geometric_schedule(
    shape: tuple[int, int], n_epochs: int, final_radius: float
) -> np.ndarray:
    """Return radii that decay geometrically from a third of the longer side to ``final_radius``.

    Radii below 1 soon destroy a map's topological order, so only the last 5% of epochs use them.
    """
    rough_end = max(1, final_radius)
    n_fine_epochs = math.ceil(n_epochs / 20) if final_radius < 1 else 0
    rough_start = max(max(shape) / 3, rough_end)
    rough_radii = np.geomspace(rough_end, rough_start, n_epochs - n_fine_epochs)[::-1]
    return np.concatenate([rough_radii, np.geomspace(1, final_radius, n_fine_epochs + 1)[1:]])


def paper_schedule(shape: tuple[int, int], rough: int = 800, fine: int = 200) -> np.ndarray:
    """Return the radii that GASOM's authors used: two linear phases, never below 1.

    Parameters
    ----------
    shape : (rows, cols)
    rough : int
        Epochs in the first phase. The paper has 800 for a candidate, and 1600 for the best one.
    fine : int
        Epochs in the second phase. The paper has 200 and 400.
    """
    length = max(shape) / 2 if min(shape) == 1 else max(shape)
    rough_start = max(1, math.ceil(length / 3))
    fine_start = max(1, length / 12)
    return np.concatenate(
        [
            np.linspace(rough_start, max(1, rough_start / 6), rough),
            np.linspace(fine_start, max(1, fine_start / 25), fine),
        ]
    )
