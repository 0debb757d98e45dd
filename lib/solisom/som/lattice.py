"""The geometry of a map: the units' positions, their adjacency, and the neighbourhood function."""

import math
from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import inline_kernel, kernel
from solisom._utils.checks import MAX_NEURONS, check_choice, check_integer
from solisom._utils.graphs import find_unique_edges

LATTICES = ("rectangular", "hexagonal")
MAX_SIDE = 10_000
MAX_WEIGHTS = 100_000_000
HEXAGON_ROW_STEP = math.sqrt(3) / 2
# Smaller factors are set to zero: they change no result, and would lead to slow denormals.
_LOG_MIN_FACTOR = math.log(1e-34)
# Vector loads may read this many elements past the last neighbourhood factor.
_FACTOR_PADDING = 8


class Lattice(NamedTuple):
    """A grid of units with spacing 1. If hexagonal, odd rows are shifted right by 1/2."""

    rows: int
    cols: int
    hexagonal: bool
    toroidal: bool

    def compute_positions(self) -> np.ndarray:
        """Return each unit's x and y, as (rows, cols, 2)."""
        row, col = np.indices((self.rows, self.cols), dtype=float)
        if self.hexagonal:
            return np.stack([col + row % 2 / 2, row * HEXAGON_ROW_STEP], axis=-1)
        return np.stack([col, row], axis=-1)

    def are_adjacent(
        self, units: np.ndarray, other_units: np.ndarray, diagonal: bool = True
    ) -> np.ndarray:
        """Return whether pairs of units are adjacent. ``diagonal`` has no effect if hexagonal."""
        row, col = divmod(units, self.cols)
        other_row, other_col = divmod(other_units, self.cols)
        row_distance = abs(row - other_row)
        col_distance = abs(col - other_col + self.hexagonal * (row % 2 - other_row % 2) / 2)
        if self.toroidal:
            row_distance = np.minimum(row_distance, self.rows - row_distance)
            col_distance = np.minimum(col_distance, self.cols - col_distance)
        if self.hexagonal or diagonal:
            return (row_distance <= 1) & (col_distance <= 1)
        return row_distance + col_distance <= 1

    def find_edges(self, diagonal: bool = True) -> np.ndarray:
        """Return every pair of adjacent units once, as (n_edges, 2)."""
        n_units = self.rows * self.cols
        sources = np.arange(n_units)[:, None]
        target_rows = (sources // self.cols + [0, 1, 1, 1]) % self.rows
        targets = target_rows * self.cols + (sources + np.array([1, -1, 0, 1])) % self.cols
        is_edge = self.are_adjacent(sources, targets, diagonal) & (sources != targets)
        return find_unique_edges(np.nonzero(is_edge)[0], targets[is_edge], n_units)


def check_map_size(n_units: int, n_features: int) -> None:
    """Raise ValueError if a map is too large, before any of it is allocated."""
    if n_units > MAX_NEURONS["map"] or n_units * n_features > MAX_WEIGHTS:
        raise ValueError(
            f"A map of {n_units:,} neurons with {n_features:,} features exceeds the limit of "
            f"{MAX_NEURONS['map']:,} neurons or {MAX_WEIGHTS:,} weights."
        )


def make_lattice(shape: object, kind: str, toroidal: bool) -> Lattice:
    """Validate the parameters ``shape``, ``lattice`` and ``toroidal``, and return the lattice."""
    check_choice("lattice", kind, LATTICES)
    if not isinstance(toroidal, bool | np.bool_):
        raise ValueError(f"toroidal must be True or False, got {toroidal!r}.")
    if not isinstance(shape, tuple | list | np.ndarray) or np.shape(shape) != (2,):
        raise ValueError(f"shape must be None or (rows, cols), got {shape!r}.")
    for side in shape:
        check_integer("Each side of shape", side, high=MAX_SIDE)
    rows, cols = map(int, shape)
    if kind == "hexagonal" and toroidal and rows % 2:
        raise ValueError(
            f"lattice='hexagonal' with toroidal=True needs an even number of rows, got {rows}."
        )
    return Lattice(rows, cols, kind == "hexagonal", bool(toroidal))


@kernel(no_cpython_wrapper=True)
def compute_neighborhood_factors(lattice: Lattice, radius: float) -> np.ndarray:
    """Tabulate ``exp(-d² / (2·radius²))`` for the distances ``d`` along each axis of the lattice.

    The Gaussian neighbourhood is the product of a horizontal and a vertical factor.

    Returns
    -------
    ndarray of shape (4, 2 * max(rows, cols) + padding)
        Rows 0, 1 and 2 hold the horizontal factor, for a target row that is shifted by -1/2, 0 and
        1/2 relative to that of the best matching unit. Row 3 holds the vertical factor. The column
        index is ``target - bmu + side - 1``, where ``side`` is the lattice's size on that axis.
    """
    factors = np.zeros((4, 2 * max(lattice.rows, lattice.cols) + _FACTOR_PADDING))
    for table_row in range(4):
        if not (lattice.hexagonal or table_row % 2):
            continue
        is_vertical = table_row == 3
        side = lattice.rows if is_vertical else lattice.cols
        shift = 0.0 if is_vertical else (table_row - 1) / 2
        spacing = HEXAGON_ROW_STEP if is_vertical and lattice.hexagonal else 1.0
        for index in range(2 * side - 1):
            distance = abs(index - side + 1 + shift)
            if lattice.toroidal:
                distance = min(distance, side - distance)
            ratio = distance * spacing / radius
            if -0.5 * ratio * ratio > _LOG_MIN_FACTOR:
                factors[table_row, index] = math.exp(-0.5 * ratio * ratio)
    return factors


@inline_kernel
def compute_neighborhood_weights(
    lattice: Lattice, factors: np.ndarray, bmu: int, out: np.ndarray
) -> None:
    """Set ``out[k] = h(bmu, k)``, the product of the vertical and the horizontal factor.

    ``out`` has shape (n_units,), and ``factors`` is from :func:`compute_neighborhood_factors`.
    """
    rows = lattice.rows
    cols = lattice.cols
    bmu_row = bmu // cols
    bmu_col = bmu % cols
    for row in range(rows):
        vertical_factor = factors[3, row - bmu_row + rows - 1]
        shift_index = 1 + (row % 2 - bmu_row % 2) * lattice.hexagonal
        horizontal_factors = factors[shift_index, cols - 1 - bmu_col :]
        row_weights = out[row * cols :]
        for col in range(cols):
            row_weights[col] = vertical_factor * horizontal_factors[col]
