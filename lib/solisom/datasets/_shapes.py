"""The synthetic data sets. Each generator returns one array of points for each class."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

# For each class, an array of shape (n_points, n_features).
ClassPoints = list[np.ndarray]


def _convert_to_cartesian(radius: np.ndarray | float, angle: np.ndarray) -> np.ndarray:
    """Convert polar coordinates, with ``angle`` in radians, to points of shape (n_points, 2)."""
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _sample_sector(
    rng: Generator, count: int, radius: float, start_angle: float, stop_angle: float
) -> np.ndarray:
    """Sample ``count`` points uniformly from a sector of a disc. The angles are in turns."""
    radii = radius * np.sqrt(rng.random(count))
    angles = 2 * np.pi * rng.uniform(start_angle, stop_angle, count)
    return _convert_to_cartesian(radii, angles)


def _sample_ring(rng: Generator, count: int, radius: float, half_width: float) -> np.ndarray:
    """Sample ``count`` points with a uniform angle and a uniform radius ± ``half_width``."""
    radii = rng.uniform(radius - half_width, radius + half_width, count)
    return _convert_to_cartesian(radii, rng.uniform(0, 2 * np.pi, count))


def _sample_rectangle(
    rng: Generator, count: int, x_range: tuple[float, float], y_range: tuple[float, float]
) -> np.ndarray:
    """Sample ``count`` points uniformly from an axis-aligned rectangle."""
    return np.column_stack([rng.uniform(*x_range, count), rng.uniform(*y_range, count)])


def _sample_two_gaussians(rng: Generator, left_count: int, right_count: int) -> ClassPoints:
    """Sample Gaussians at (-1, 0) and (1, 0), each with a standard deviation of 0.25."""
    return [rng.normal((-1, 0), 0.25, (left_count, 2)), rng.normal((1, 0), 0.25, (right_count, 2))]


def make_corner(rng: Generator) -> ClassPoints:
    """Four mirrored L shapes."""
    corners = []
    for signs in [(1, 1), (-1, -1), (1, -1), (-1, 1)]:
        horizontal = _sample_rectangle(rng, 125, (2, 12), (2, 4))
        vertical = _sample_rectangle(rng, 125, (2, 4), (2, 12))
        corners.append(np.vstack([horizontal, vertical]) * signs)
    return corners


def make_crescent_full_moon(rng: Generator) -> ClassPoints:
    """A disc above the lower half of a ring."""
    disc = _sample_sector(rng, 250, 5, 0, 1)
    radii = 10 + 5 * np.sqrt(rng.random(750))
    angles = rng.uniform(-np.pi, 0, 750)
    return [disc, _convert_to_cartesian(radii, angles)]


def make_gingerbread_man(rng: Generator) -> ClassPoints:
    """One orbit of the chaotic map (x, y) → (1 - y + |x|, x). It does not use ``rng``."""
    orbit = [(-0.1, 0.1)]
    for _ in range(1999):
        x, y = orbit[-1]
        orbit.append((1 - y + abs(x), x))
    return [np.array(orbit)]


def make_half_kernel(rng: Generator) -> ClassPoints:
    """Two nested half ellipses with uniform noise."""
    arcs = [
        _convert_to_cartesian(radius, rng.uniform(-np.pi / 2, np.pi / 2, 500))
        for radius in (35, 20)
    ]
    return [arc * (1, 0.6) - (20, 0) + rng.uniform(-2, 2, arc.shape) for arc in arcs]


def make_outliers(rng: Generator) -> ClassPoints:
    """Two large half discs that face each other, and two small, distant squares."""
    return [
        _sample_sector(rng, 276, 20, -0.25, 0.25) - (30, 0),
        _sample_rectangle(rng, 24, (0, 5), (-30, -25)),
        _sample_rectangle(rng, 24, (0, 5), (30, 35)),
        (30, 0) - _sample_sector(rng, 276, 20, -0.25, 0.25),
    ]


def make_two_spirals(rng: Generator) -> ClassPoints:
    """Two interlocking spirals with uniform noise."""
    spiral_angles = np.radians(90 + 570 * np.sqrt(rng.random((2, 1000))))
    return [
        sign * _convert_to_cartesian(angles, -angles) + rng.uniform(0, 0.2, (1000, 2))
        for sign, angles in zip((-1, 1), spiral_angles, strict=True)
    ]


def make_soli_1(rng: Generator) -> ClassPoints:
    """A noisy arc, a rectangle and a Gaussian."""
    angles = rng.uniform(0, np.pi, 1500)
    arc = _convert_to_cartesian(2, angles) + rng.normal((-1, 0), 0.1, (1500, 2))
    rectangle = _sample_rectangle(rng, 1000, (-3, 3), (-2.2, -1.8))
    gaussian = rng.normal((2.5, 1.5), 0.3, (1000, 2))
    return [arc, rectangle, gaussian]


def make_soli_2(rng: Generator) -> ClassPoints:
    """Three concentric rings of equal density."""
    return [_sample_ring(rng, 700 * radius, radius, 0.1) for radius in (1, 2, 3)]


def make_soli_3(rng: Generator) -> ClassPoints:
    """A uniform disc."""
    return [_sample_sector(rng, 3534, 0.5, 0, 1)]


def make_soli_4(rng: Generator) -> ClassPoints:
    """One Gaussian."""
    return [rng.normal(0, 0.15, (3534, 2))]


def make_soli_5(rng: Generator) -> ClassPoints:
    """Two Gaussians of equal size."""
    return _sample_two_gaussians(rng, 2000, 2000)


def make_soli_6(rng: Generator) -> ClassPoints:
    """Two Gaussians with sizes in the ratio 1 to 5."""
    return _sample_two_gaussians(rng, 1000, 5000)


def make_soli_7(rng: Generator) -> ClassPoints:
    """A ring with a uniform third coordinate."""
    return [np.column_stack([_sample_ring(rng, 4000, 3, 0.3), rng.uniform(-0.5, 0.5, 4000)])]


GENERATORS: dict[str, Callable[[Generator], ClassPoints]] = {
    "corner": make_corner,
    "crescent_full_moon": make_crescent_full_moon,
    "gingerbread_man": make_gingerbread_man,
    "half_kernel": make_half_kernel,
    "outliers": make_outliers,
    "two_spirals": make_two_spirals,
    "soli_1": make_soli_1,
    "soli_2": make_soli_2,
    "soli_3": make_soli_3,
    "soli_4": make_soli_4,
    "soli_5": make_soli_5,
    "soli_6": make_soli_6,
    "soli_7": make_soli_7,
}
