"""The genome, the search space, and the genetic operators."""

import math
from typing import NamedTuple

import numpy as np

from solisom.som.lattice import LATTICES

FINAL_RADIUS_RANGE = (0.2, 2.0)


class Genes(NamedTuple):
    """The hyperparameters of a map that a search optimizes."""

    rows: int
    cols: int
    final_radius: float = 1.0
    lattice: str = "rectangular"

    @property
    def shape(self) -> tuple[int, int]:
        """The map's (rows, cols)."""
        return self.rows, self.cols

    @property
    def neuron_count(self) -> int:
        """The number of neurons in the map."""
        return self.rows * self.cols


class SearchSpace(NamedTuple):
    """The limits on the shapes that a search may evaluate."""

    max_side: int
    max_neurons: int

    def contains(self, genes: Genes) -> bool:
        """Return whether the shape of ``genes`` is within ``max_side`` and ``max_neurons``."""
        return max(genes.shape) <= self.max_side and genes.neuron_count <= self.max_neurons

    def find_nearest_shape(self, rows: float, cols: float) -> tuple[int, int]:
        """Return the nearest valid shape. One that is too large keeps its aspect ratio."""
        scale = min(1, self.max_side / max(rows, cols), math.sqrt(self.max_neurons / rows / cols))
        height = min(max(1, round(rows * scale)), self.max_neurons)
        width = round(cols * scale) if scale == 1 else math.ceil(cols * scale)
        return height, max(1, min(width, self.max_side, self.max_neurons // height))

    def find_largest_shape(self, aspect_ratio: float) -> tuple[int, int]:
        """Return the largest valid shape whose cols / rows is about ``aspect_ratio``."""
        rows = self.max_side * 2 / aspect_ratio**0.5
        cols = self.max_side * 2 * aspect_ratio**0.5
        return self.find_nearest_shape(rows, cols)


# The paper's operators, which change only `rows` and `cols`.


def sample_uniform_shape(space: SearchSpace, rng: np.random.Generator) -> Genes:
    """Sample uniformly from the shapes in ``space``: the paper's initialization."""
    max_cols = np.minimum(space.max_side, space.max_neurons // np.arange(1, space.max_side + 1))
    index = rng.choice(space.max_side, p=max_cols / max_cols.sum())
    return Genes(int(index) + 1, int(rng.integers(max_cols[index])) + 1)


def select_by_roulette(fitness: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sample ``count`` indices into ``fitness``, with replacement.

    Lower fitness is better, so the probabilities are proportional to ``max + min - fitness``.
    """
    weights = fitness.max() + fitness.min() - fitness if np.ptp(fitness) else np.ones(len(fitness))
    return rng.choice(len(fitness), count, p=weights / weights.sum())


def cross_sides(
    first: Genes, second: Genes, rate: float, rng: np.random.Generator
) -> tuple[Genes, Genes]:
    """Exchange ``cols`` with probability ``rate``.

    This is the paper's single-point crossover: two genes have only one crossover point.
    """
    if rng.random() >= rate:
        return first, second
    return first._replace(cols=second.cols), second._replace(cols=first.cols)


def swap_sides(genes: Genes, rate: float, rng: np.random.Generator) -> Genes:
    """Swap ``rows`` and ``cols`` with probability ``rate``.

    This is the paper's mutation. It cannot produce a new side length.
    """
    return genes._replace(rows=genes.cols, cols=genes.rows) if rng.random() < rate else genes


# The operators of the extended search, which change all four genes.


def sample_genes(space: SearchSpace, rng: np.random.Generator) -> Genes:
    """Sample all four genes. Large shapes are the most probable, since they usually fit best."""
    rows, cols = space.find_largest_shape(math.exp(rng.normal(0, 0.7)))
    scale = 1.0 if rng.random() < 0.5 else rng.uniform(0.5, 1)
    radius = round(math.exp(rng.uniform(*np.log(FINAL_RADIUS_RANGE))), 2)
    lattice = "hexagonal" if rng.random() < 0.25 else "rectangular"
    return Genes(*space.find_nearest_shape(rows * scale, cols * scale), radius, lattice)


def cross_genes(first: Genes, second: Genes, rate: float, rng: np.random.Generator) -> Genes:
    """Apply uniform crossover with probability ``rate``, and otherwise return ``first``."""
    if rng.random() >= rate:
        return first
    return Genes._make(pair[rng.integers(2)] for pair in zip(first, second, strict=True))


def mutate_genes(genes: Genes, space: SearchSpace, rate: float, rng: np.random.Generator) -> Genes:
    """Scale the sides and the radius by random factors, each with probability ``rate``.

    The lattice changes with probability ``rate / 6``. The result lies in ``space``.
    """
    rows, cols, radius, lattice = genes
    if rng.random() < rate:
        # Adding 2 lets the shortest sides change too.
        sides = np.array([rows, cols]) + rng.normal(0, 0.2, 2) * [rows + 2, cols + 2]
        rows, cols = np.maximum(sides, 1)
        if rng.random() < 0.5:
            rows, cols = space.find_largest_shape(cols / rows)
    if rng.random() < rate:
        radius *= math.exp(rng.normal(0, 0.3))
        radius = round(float(np.clip(radius, *FINAL_RADIUS_RANGE)), 2)
    if rng.random() < rate / 6:
        lattice = LATTICES[1 - LATTICES.index(lattice)]
    return Genes(*space.find_nearest_shape(rows, cols), radius, lattice)
