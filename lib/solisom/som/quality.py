"""Quality measures of a map, and its U-matrix."""

from typing import TypeVar

import numpy as np

from solisom._kernels.nearest import nearest
from solisom.som.lattice import Lattice

Errors = TypeVar("Errors", float, np.ndarray)


def compute_row_errors(
    X: np.ndarray, codebook: np.ndarray, lattice: Lattice, diagonal: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's best matching unit, its distance, and its topographic error.

    Each has shape (n_rows,). The last is True if the row's two nearest units are not adjacent.
    """
    indices, distances = nearest(X, codebook, k=min(2, lattice.rows * lattice.cols))
    is_adjacent = lattice.are_adjacent(indices[:, 0], indices[:, -1], diagonal)
    return indices[:, 0], distances[:, 0], ~is_adjacent


def compute_errors(
    X: np.ndarray,
    codebook: np.ndarray,
    lattice: Lattice,
    diagonal: bool = True,
    weights: np.ndarray | None = None,
) -> tuple[float, float]:
    """Return the quantization error and the topographic error, from one search."""
    _, distances, is_not_adjacent = compute_row_errors(X, codebook, lattice, diagonal)
    quantization_error = float(np.average(distances, weights=weights))
    topographic_error = float(np.average(is_not_adjacent, weights=weights))
    return quantization_error, topographic_error


def compute_fitness(
    quantization: Errors, topographic: Errors, scale: float, te_weight: float
) -> Errors:
    """Evaluate GASOM's Equation 6, with distances in units of ``scale``. Lower is better."""
    return (1 - te_weight) * quantization / scale + te_weight * topographic


def compute_u_matrix(codebook: np.ndarray, lattice: Lattice, diagonal: bool = True) -> np.ndarray:
    """Return each unit's mean distance to the adjacent units, as (rows, cols)."""
    units = codebook.reshape(-1, codebook.shape[-1])
    edges = lattice.find_edges(diagonal)
    lengths = np.sqrt(sum((column[edges[:, 0]] - column[edges[:, 1]]) ** 2 for column in units.T))
    total_lengths = np.bincount(edges.ravel(), lengths.repeat(2), len(units))
    degrees = np.bincount(edges.ravel(), minlength=len(units))
    return (total_lengths / np.maximum(degrees, 1)).reshape(codebook.shape[:2])
