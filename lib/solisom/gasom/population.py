"""The settings of a search, and the records of its individuals."""

from collections.abc import Sequence
from typing import NamedTuple

from solisom.gasom.evaluation import Score
from solisom.gasom.genes import Genes

NO_PARENT = -1


class SearchSettings(NamedTuple):
    """The hyperparameters of a search, which :class:`solisom.GASOM` documents."""

    population: int
    generations: int
    epochs: int
    refinements: int
    crossover_rate: float
    mutation_rate: float
    elites: int
    initial_population: Sequence[tuple[int, int]] = ()


class Candidate(NamedTuple):
    """Genes to be evaluated, with the IDs of the individuals that they derive from."""

    genes: Genes
    parent_a: int = NO_PARENT
    parent_b: int = NO_PARENT


class Individual(NamedTuple):
    """An evaluated candidate in one generation."""

    id: int
    parent_a: int
    parent_b: int
    genes: Genes
    score: Score
    epochs: int  # The training cost, summed over the folds; 0 if the score was cached.
    complete: bool = True  # False if the score is from the screening epochs only.


def get_fitness(individual: Individual) -> float:
    """Return the fitness of ``individual``. Lower is better."""
    return individual.score.fitness
