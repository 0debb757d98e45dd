"""Crossing a trained map with mutants of itself, to lower its fitness on the training rows.

A map's defects are local, such as a topological fold or two rows that share a unit. Retraining
removes some and introduces others. So a child takes each region of the lattice from the parent
with the lower loss there.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from solisom.som import quality
from solisom.som.lattice import Lattice
from solisom.som.training import train_batch

# A mutant is retrained from a radius that is log-uniform in this range.
_MUTANT_RADIUS_RANGE = (0.4, 2.5)
_MUTANT_EPOCHS = 8
# One child for each width, in lattice steps, of the Gaussian filter that defines the regions.
_REGION_SIGMAS = (1, 2)


class TrainedMap(NamedTuple):
    """A trained map, the inputs that reproduce it, and its result for each training row."""

    initial_codebook: np.ndarray  # (rows, cols, n_features)
    radii: np.ndarray  # (n_epochs,)
    codebook: np.ndarray  # (rows, cols, n_features)
    winners: np.ndarray  # (n_samples,), the index of each row's best matching unit
    row_losses: np.ndarray  # (n_samples,), whose mean is the fitness


def refine_map(
    X: np.ndarray,
    compute_row_losses: Callable[[np.ndarray, np.ndarray], np.ndarray],
    lattice: Lattice,
    initial_codebook: np.ndarray,
    radii: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[TrainedMap]:
    """Yield the map trained from ``initial_codebook``, and then the best map after each round.

    ``compute_row_losses`` takes each row's quantization error and topographic error.
    """

    def train_map(initial_codebook: np.ndarray, radii: np.ndarray) -> TrainedMap:
        codebook = initial_codebook.copy()
        train_batch(X, np.ones(len(X)), codebook, lattice, radii)
        winners, quantization, topographic = quality.compute_row_errors(X, codebook, lattice)
        row_losses = compute_row_losses(quantization, topographic)
        return TrainedMap(initial_codebook, radii, codebook, winners, row_losses)

    final_radius = radii[-1]
    best = train_map(initial_codebook, radii)
    while True:
        yield best

        # Mutation: shift the codebook, and retrain it from a larger radius.
        shifted_codebook = _shift_codebook(best.codebook, rng)
        radius = max(final_radius, math.exp(rng.uniform(*np.log(_MUTANT_RADIUS_RANGE))))
        mutant = train_map(shifted_codebook, np.geomspace(radius, final_radius, _MUTANT_EPOCHS))

        # Crossover: take the mutant's units in the regions where it lowers the loss.
        improvement = _compute_unit_improvement(best, mutant)
        candidates = [best, mutant]
        for sigma in _REGION_SIGMAS:
            mutant_mask = gaussian_filter(improvement, sigma) > 0
            child_codebook = np.where(mutant_mask[..., None], mutant.codebook, best.codebook)
            candidates.append(train_map(child_codebook, radii[-1:]))

        # Selection.
        best = min(candidates, key=lambda candidate: candidate.row_losses.mean())


def _shift_codebook(codebook: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move all units by a random fraction of a lattice step, in one random direction or none."""
    rows, cols = codebook.shape[:2]
    row_indices, col_indices = np.indices((rows, cols)) + rng.integers(-1, 2, (2, 1, 1))
    neighbors = codebook[row_indices.clip(0, rows - 1), col_indices.clip(0, cols - 1)]
    return codebook + rng.random() * (neighbors - codebook)


def _compute_unit_improvement(parent: TrainedMap, mutant: TrainedMap) -> np.ndarray:
    """Return how much ``mutant`` lowers the loss at each unit, with shape (rows, cols).

    A row's decrease in loss is added to its best matching unit in each of the two maps.
    """
    rows, cols = parent.codebook.shape[:2]
    row_improvement = parent.row_losses - mutant.row_losses
    parent_sums = np.bincount(parent.winners, row_improvement, rows * cols)
    mutant_sums = np.bincount(mutant.winners, row_improvement, rows * cols)
    return (parent_sums + mutant_sums).reshape(rows, cols)
