"""A reference SOM in plain NumPy, written for clarity, to test the compiled one against."""

import numpy as np


def compute_distances(X, codebook):
    """Return the Euclidean distances, as (n_rows, n_units), skipping NaN."""
    units = codebook.reshape(-1, X.shape[1])
    return np.sqrt(np.nansum((X[:, None] - units[None]) ** 2, axis=2))


def compute_lattice_distances(shape, lattice="rectangular", toroidal=False):
    """Return the distances between units on the lattice, as (n_units, n_units)."""
    rows, cols = shape
    is_hexagonal = lattice == "hexagonal"
    row_step = np.sqrt(3) / 2 if is_hexagonal else 1
    positions = np.array(
        [(col + is_hexagonal * (row % 2) / 2, row * row_step) for row, col in np.ndindex(shape)]
    )
    wraps = (-1, 0, 1) if toroidal else (0,)
    offsets = [np.array([i * cols, j * rows * row_step]) for i in wraps for j in wraps]
    return np.min([compute_distances(positions, positions + offset) for offset in offsets], axis=0)


def train_batch(X, codebook, radii, weights=None, **geometry):
    """Return the codebook after one batch epoch for each of ``radii``."""
    lattice_distances = compute_lattice_distances(codebook.shape[:2], **geometry)
    units = codebook.reshape(-1, X.shape[1]).copy()
    weights = np.ones(len(X)) if weights is None else weights / weights.mean()
    for radius in radii:
        bmus = compute_distances(X, units).argmin(axis=1)
        h = np.exp(-(lattice_distances[:, bmus] ** 2) / (2 * radius**2)) * weights
        total_weights = h @ ~np.isnan(X)
        np.divide(h @ np.nan_to_num(X), total_weights, out=units, where=total_weights > 1e-18)
    return units.reshape(codebook.shape)


def train_online(X, codebook, radius, rates, **geometry):
    """Return the codebook after one online step for each row of ``X``."""
    lattice_distances = compute_lattice_distances(codebook.shape[:2], **geometry)
    units = codebook.reshape(-1, X.shape[1]).copy()
    for x, rate in zip(X, rates, strict=True):
        bmu = compute_distances(x[None], units).argmin()
        h = np.exp(-(lattice_distances[bmu] ** 2) / (2 * radius**2))
        units += rate * h[:, None] * np.nan_to_num(x - units)
    return units.reshape(codebook.shape)


def compute_topographic_error(X, codebook, diagonal=True, **geometry):
    """Return the fraction of rows whose two nearest units are not adjacent."""
    bmus, second_bmus = compute_distances(X, codebook).argsort(axis=1, kind="stable")[:, :2].T
    max_distance = 1.5 if diagonal and geometry.get("lattice") != "hexagonal" else 1.01
    lattice_distances = compute_lattice_distances(codebook.shape[:2], **geometry)
    return np.mean(lattice_distances[bmus, second_bmus] > max_distance)
