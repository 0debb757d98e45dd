"""Our extension of the paper's search: all four genes evolve, and children are screened."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import numpy as np

from solisom.gasom.evaluation import FitnessEvaluator
from solisom.gasom.genes import Genes, SearchSpace, cross_genes, mutate_genes, sample_genes
from solisom.gasom.population import NO_PARENT, Candidate, Individual, SearchSettings, get_fitness

# The final radius of the shapes that the initial population starts with.
_INITIAL_FINAL_RADIUS = 0.5
# The fraction of the epochs that every child trains for.
_SCREENING_FRACTION = 1 / 6
# The fraction of the children that then train for all epochs.
_PROMOTED_FRACTION = 1 / 3
_PARENT_COUNT = 4
# Retries to find a child with unseen genes. A small search space may contain none.
_MAX_RETRIES = 20


def run_extended_search(
    evaluator: FitnessEvaluator,
    space: SearchSpace,
    settings: SearchSettings,
    rng: np.random.Generator,
    breed: bool,
) -> Iterator[list[Individual]]:
    """Yield the population of each generation, until the caller stops iterating.

    The parents are the fittest fully trained individuals of all generations so far. With
    ``breed=False`` the initial population is the same, but every later child is sampled at random,
    which makes this a random search.
    """
    ids = count()
    parents: list[Individual] = []
    seen_genes: set[Genes] = set()
    initial_shapes = iter(settings.initial_population or [space.find_largest_shape(1)])

    def make_child() -> Candidate:
        if shape := next(initial_shapes, None):
            return Candidate(Genes(*shape, final_radius=_INITIAL_FINAL_RADIUS))
        if breed and parents:
            return _breed_child(parents, space, settings, rng)
        return Candidate(sample_genes(space, rng))

    while True:
        elites = [
            elite._replace(id=next(ids), parent_a=elite.id, parent_b=NO_PARENT, epochs=0)
            for elite in parents[: settings.elites]
        ]
        offspring = []
        for _ in range(settings.population - len(elites)):
            child = make_child()
            for _ in range(_MAX_RETRIES):
                if child.genes not in seen_genes:
                    break
                child = make_child()
            offspring.append(child)
            seen_genes.add(child.genes)
        population = elites + _evaluate_with_screening(offspring, evaluator, settings.epochs, ids)
        yield population

        fully_trained = {
            individual.genes: individual
            for individual in parents + population
            if individual.complete
        }
        ranking = sorted(fully_trained.values(), key=get_fitness)
        parents = ranking[: max(_PARENT_COUNT, settings.elites)]


def _breed_child(
    parents: list[Individual],
    space: SearchSpace,
    settings: SearchSettings,
    rng: np.random.Generator,
) -> Candidate:
    """Select two of ``parents``, cross their genes and mutate the result."""
    first = _select_by_tournament(parents, rng)
    second = _select_by_tournament(parents, rng)
    genes = cross_genes(first.genes, second.genes, settings.crossover_rate, rng)
    genes = mutate_genes(genes, space, settings.mutation_rate, rng)
    return Candidate(genes, first.id, second.id)


def _select_by_tournament(parents: list[Individual], rng: np.random.Generator) -> Individual:
    """Return the fitter of two random ``parents``, which must be sorted with the fittest first."""
    return parents[min(rng.integers(len(parents), size=2))]


def _evaluate_with_screening(
    offspring: list[Candidate], evaluator: FitnessEvaluator, epochs: int, ids: Iterator[int]
) -> list[Individual]:
    """Train all of ``offspring`` for a sixth of ``epochs``, and the fittest third for all."""
    screening_epochs = max(1, round(epochs * _SCREENING_FRACTION))
    genomes = [child.genes for child in offspring]
    screening_costs = evaluator.evaluate_genes(genomes, screening_epochs)

    genomes.sort(key=lambda genes: evaluator.get_score(genes, screening_epochs).fitness)
    promoted = genomes[: max(1, round(len(offspring) * _PROMOTED_FRACTION))]
    training_costs: Counter[Genes] = Counter()
    for genes, cost in zip(promoted, evaluator.evaluate_genes(promoted, epochs), strict=True):
        training_costs[genes] += cost

    individuals = []
    for (genes, parent_a, parent_b), screening_cost in zip(offspring, screening_costs, strict=True):
        complete = evaluator.has_score(genes, epochs)
        score = evaluator.get_score(genes, epochs if complete else screening_epochs)
        # Children with equal genes share one training, which is charged to the first of them.
        cost = screening_cost + training_costs.pop(genes, 0)
        individuals.append(Individual(next(ids), parent_a, parent_b, genes, score, cost, complete))
    return individuals
