"""The genetic algorithm of Saboo, Sharma and Dash (2017).

It follows Section 4.2 and Figure 3 of the paper, with the operators of its Section 5.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from solisom.gasom.evaluation import FitnessEvaluator
from solisom.gasom.genes import (
    Genes,
    SearchSpace,
    cross_sides,
    sample_uniform_shape,
    select_by_roulette,
    swap_sides,
)
from solisom.gasom.population import Candidate, Individual, SearchSettings, get_fitness


def run_paper_search(
    evaluator: FitnessEvaluator,
    space: SearchSpace,
    settings: SearchSettings,
    rng: np.random.Generator,
) -> Iterator[list[Individual]]:
    """Yield the population of each generation, until the caller stops iterating."""
    ids = count()
    # Initialization: random map shapes, after any that the caller gives.
    candidates = [Candidate(Genes(*shape)) for shape in settings.initial_population]
    while len(candidates) < settings.population:
        candidates.append(Candidate(sample_uniform_shape(space, rng)))
    while True:
        # Evaluation: train a map for each candidate, and compute its fitness by Equation 6.
        population = _evaluate_candidates(candidates, evaluator, settings.epochs, ids)
        yield population

        # Elitism: the fittest individuals enter the next generation unchanged.
        elites = sorted(population, key=get_fitness)[: settings.elites]
        candidates = [Candidate(elite.genes, elite.id) for elite in elites]

        while len(candidates) < settings.population:
            # Selection.
            first, second = _select_parents(population, rng)
            # Crossover.
            children = cross_sides(first.genes, second.genes, settings.crossover_rate, rng)
            for child, parent, mate in zip(children, (first, second), (second, first), strict=True):
                genes = child if space.contains(child) else parent.genes
                # Mutation.
                genes = swap_sides(genes, settings.mutation_rate, rng)
                candidates.append(Candidate(genes, parent.id, mate.id))
        # Children come in pairs, so there can be one too many.
        del candidates[settings.population :]


def _evaluate_candidates(
    candidates: list[Candidate], evaluator: FitnessEvaluator, epochs: int, ids: Iterator[int]
) -> list[Individual]:
    """Train each candidate for ``epochs``, and give it its score and the next of ``ids``."""
    costs = evaluator.evaluate_genes([candidate.genes for candidate in candidates], epochs)
    return [
        Individual(next(ids), parent_a, parent_b, genes, evaluator.get_score(genes, epochs), cost)
        for (genes, parent_a, parent_b), cost in zip(candidates, costs, strict=True)
    ]


def _select_parents(population: list[Individual], rng: np.random.Generator) -> list[Individual]:
    """Select two individuals by roulette wheel, with replacement."""
    fitness = np.array([get_fitness(individual) for individual in population])
    return [population[index] for index in select_by_roulette(fitness, 2, rng)]
