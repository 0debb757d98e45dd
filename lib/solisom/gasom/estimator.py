"""The ``GASOM`` estimator."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import clone

from solisom._kernels.threads import get_thread_count, limit_blas_threads, limit_threads
from solisom._utils.checks import (
    MAX_NEURONS,
    check_choice,
    check_fraction,
    check_integer,
    check_number,
)
from solisom._utils.inputs import Seed, check_columns, make_random_generator
from solisom._utils.progress import make_progress_bar
from solisom.gasom.evaluation import FitnessEvaluator, make_problem, make_radius_schedule
from solisom.gasom.extended_search import run_extended_search
from solisom.gasom.genes import Genes, SearchSpace
from solisom.gasom.history import find_pareto_front, make_history_table
from solisom.gasom.paper_search import run_paper_search
from solisom.gasom.population import Individual, SearchSettings, get_fitness
from solisom.gasom.refinement import refine_map
from solisom.som import SOM, initialization, quality
from solisom.som.estimator import MAX_EPOCHS
from solisom.som.fitted import FittedMap
from solisom.som.lattice import MAX_SIDE, check_map_size

_PAPER_SETTINGS = SearchSettings(
    population=10,
    generations=15,
    epochs=1000,
    refinements=0,
    crossover_rate=0.8,
    mutation_rate=0.02,
    elites=2,
)
_EXTENDED_SETTINGS = SearchSettings(
    population=10,
    generations=4,
    epochs=120,
    refinements=20,
    crossover_rate=1,
    mutation_rate=0.6,
    elites=2,
)
_DEFAULT_SETTINGS = {
    "paper": _PAPER_SETTINGS,
    "extended": _EXTENDED_SETTINGS,
    "random": _EXTENDED_SETTINGS._replace(refinements=0),
}


class GASOM(FittedMap):
    """A map whose shape, final radius and lattice are chosen by a genetic algorithm.

    It follows Saboo, Sharma and Dash (2017). Fitness is the mean of the quantization error, in
    units of the data's standard deviation, and the topographic error. Lower is better. Once
    fitted, it has all the methods of its best map.

    Parameters
    ----------
    search : {"extended", "paper", "random"}
        ``"extended"`` mutates all four genes, and discards the less fit children after a sixth of
        the epochs. ``"paper"`` recombines the two sides only, trains by the authors' protocol and
        counts 4 neighbours. ``"random"`` is the extended search with randomly sampled children.
    validation : {"cv", "train"}
        ``"cv"`` scores on folds that each hold out a fifth of the rows: 15 folds for small data,
        and fewer for more rows. It samples 25,000 rows of larger data for the search. ``"train"``
        is the paper's fitness on the training rows, which rewards overfitting.
    max_side : int, optional
        The limit on a map's rows and on its columns. By default ``ceil(2 * sqrt(max_neurons))``.
    density : float, optional
        The paper's way to set ``max_side``, as ``ceil(sqrt(n / density))`` for n rows.
    max_neurons : int, optional
        By default 5√n for n distinct rows, and at most n/2. If ``max_side`` is given with
        ``search="paper"`` or ``validation="train"``, then by default it is the only limit.
    population : int, optional
        The number of individuals in each generation. By default 10.
    initial_population : list of (rows, cols), optional
        Shapes for the first generation, whose other individuals are random. The extended and the
        random search try them at a final radius of 0.5, and by default start with the largest
        square. The paper's search starts with none.
    generations : int, optional
        The number of generations after the initial population. By default 4; for the paper's
        search 15.
    epochs : int, optional
        The training epochs of each candidate. By default 120; for the paper's search 1000, and its
        best map is retrained for twice as many.
    crossover_rate : float, optional
        The probability that two parents are crossed. By default 1; for the paper's search 0.8.
    mutation_rate : float, optional
        The probability that a child's shape mutates, and likewise its radius. By default 0.6; for
        the paper's search, whose mutation swaps the two sides, 0.02.
    elites : int, optional
        The number of fittest individuals that enter the next generation unchanged. By default 2.
    te_weight : float, default=0.5
        The weight of the topographic error in the fitness, from 0 to 1.
    refinements : int, optional
        Rounds of 10 epochs in which the best map, trained on all rows, is crossed with mutants of
        itself. By default 20 after the extended search and 0 after the others.
    n_jobs : int
        The number of candidates trained in parallel, through joblib, and the maximum number of
        cores to use. It has no effect on the result.
    random_state : int, RandomState or Generator, optional
    progress : bool
        Show a progress bar once a search has taken two seconds.

    Attributes
    ----------
    best_estimator_ : SOM
        The best map, trained on all rows. After refinements, its ``init``, ``schedule`` and
        ``history_`` are those of the last step that improved it.
    best_params_ : dict
        Its ``shape``, ``final_radius`` and ``lattice``.
    best_fitness_ : float
        Its fitness in the search, before the final training.
    refinement_ : ndarray
        Its fitness on all rows before the refinements and after each; empty without any.
    history_ : DataFrame
        One row for each individual of each generation: its parents (-1 for none), genes, errors,
        fitness, the ``epochs`` spent on it over all folds, and whether its training was
        ``complete`` or stopped early.
    front_ : DataFrame
        The Pareto front: the candidates that no other dominates in both errors and size.
    """

    def __init__(
        self,
        *,
        search: str = "extended",
        validation: str = "cv",
        max_side: int | None = None,
        density: float | None = None,
        max_neurons: int | None = None,
        population: int | None = None,
        initial_population: Sequence[tuple[int, int]] | None = None,
        generations: int | None = None,
        epochs: int | None = None,
        crossover_rate: float | None = None,
        mutation_rate: float | None = None,
        elites: int | None = None,
        te_weight: float = 0.5,
        refinements: int | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.search = search
        self.validation = validation
        self.max_side = max_side
        self.density = density
        self.max_neurons = max_neurons
        self.population = population
        self.initial_population = initial_population
        self.generations = generations
        self.epochs = epochs
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.elites = elites
        self.te_weight = te_weight
        self.refinements = refinements
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Run the search, and train the best map on all rows of ``X``; ``y`` is ignored."""
        with limit_blas_threads():
            thread_count = (
                get_thread_count() if self.n_jobs == -1 else effective_n_jobs(self.n_jobs)
            )
            with limit_threads(thread_count):
                return self._fit(X)

    def _fit(self, X: ArrayLike) -> Self:
        settings = self._resolve_settings()
        paper_protocol = self.search == "paper"
        cross_validate = self.validation == "cv"
        rows = self._check_input(X, reset=True)
        rng = make_random_generator(self.random_state)
        if cross_validate and len(rows) < 2:
            raise ValueError("validation='cv' requires at least 2 samples, but X has 1 sample.")
        space = self._make_search_space(rows)
        settings = settings._replace(initial_population=_check_initial_shapes(settings, space))
        problem = make_problem(rows, cross_validate, paper_protocol, int(rng.integers(2**31)))
        check_columns(self, problem.column_statistics.weight)

        evaluator = FitnessEvaluator(problem, self.te_weight, self.n_jobs)
        populations = self._run_search(evaluator, space, settings, rng)
        best = _find_best_individual(populations)

        genes = best.genes
        params = {
            "shape": genes.shape,
            "final_radius": genes.final_radius,
            "lattice": genes.lattice,
        }
        som = SOM(n_epochs=settings.epochs, random_state=problem.seed, progress=self.progress)
        som.set_params(**params)
        final_epochs = settings.epochs * (2 if paper_protocol else 1)
        radii = make_radius_schedule(genes, final_epochs, paper_protocol)
        if paper_protocol:
            som.set_params(init="random", schedule=radii)
        self.refinement_ = self._run_refinements(som, rows, radii, settings.refinements, rng)
        self.best_estimator_ = som.fit(X)
        self.best_params_ = params
        self.best_fitness_ = best.score.fitness
        self.history_ = make_history_table(populations)
        self.front_ = find_pareto_front(self.history_)
        return self

    def fit_predict(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """Fit, and return the index of each row's best matching unit."""
        return self.fit(X).labels_

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the fitness that the search minimized, on the rows ``X``.

        It weighs the errors by ``te_weight``, and counts 4 neighbours if ``search="paper"``. To
        compare different searches, use ``best_estimator_.score``, which counts alike for all.
        """
        errors = self._compute_errors(X, self.search != "paper", sample_weight)
        return -quality.compute_fitness(*errors, self.scale_, self.te_weight)

    codebook_ = property(lambda self: self.best_estimator_.codebook_)
    labels_ = property(lambda self: self.best_estimator_.labels_)
    scale_ = property(lambda self: self.best_estimator_.scale_)
    lattice_ = property(lambda self: self.best_estimator_.lattice_)
    unit_weights_ = property(lambda self: self.best_estimator_.unit_weights_)

    def _resolve_settings(self) -> SearchSettings:
        """Validate the parameters, and replace each None with the default for ``search``."""
        check_choice("search", self.search, _DEFAULT_SETTINGS)
        check_choice("validation", self.validation, ("cv", "train"))
        parameters = {name: getattr(self, name) for name in SearchSettings._fields}
        overrides = {name: value for name, value in parameters.items() if value is not None}
        settings = _DEFAULT_SETTINGS[self.search]._replace(**overrides)
        check_integer("elites", settings.elites, low=0)
        check_integer("population", settings.population, low=settings.elites + 1, high=10_000)
        check_integer("generations", settings.generations, low=0, high=10_000)
        check_integer("epochs", settings.epochs, high=MAX_EPOCHS // 2)
        check_integer("refinements", settings.refinements, low=0, high=100_000)
        check_fraction("crossover_rate", settings.crossover_rate)
        check_fraction("mutation_rate", settings.mutation_rate)
        check_fraction("te_weight", self.te_weight)
        return settings

    def _make_search_space(self, X: np.ndarray) -> SearchSpace:
        """Validate ``max_side``, ``density`` and ``max_neurons``, with defaults from ``X``."""
        max_side = self.max_side
        max_neurons = self.max_neurons
        if self.density is not None:
            check_number("density", self.density)
            if max_side is not None:
                raise ValueError(
                    "density sets max_side, so pass only one of the two; "
                    f"got density={self.density!r}, max_side={max_side!r}."
                )
            max_side = math.ceil(math.sqrt(len(X) / self.density))
        if max_side is not None:
            check_integer("max_side", max_side, high=MAX_SIDE)
        if max_neurons is not None:
            check_integer("max_neurons", max_neurons, high=MAX_NEURONS["map"])
        elif max_side is not None and (self.search == "paper" or self.validation == "train"):
            max_neurons = max_side**2
        else:
            distinct_count = initialization.count_distinct_rows(X, np.ones(len(X)))
            estimate = initialization.estimate_neuron_count(distinct_count)
            max_neurons = min(estimate, max(2, distinct_count // 2))
        max_side = max_side or math.ceil(2 * math.sqrt(max_neurons))
        check_map_size(min(max_neurons, max_side**2), X.shape[1])
        return SearchSpace(int(max_side), int(max_neurons))

    def _run_search(
        self,
        evaluator: FitnessEvaluator,
        space: SearchSpace,
        settings: SearchSettings,
        rng: np.random.Generator,
    ) -> list[list[Individual]]:
        """Return the initial population and that of each later generation."""
        if self.search == "paper":
            search = run_paper_search(evaluator, space, settings, rng)
        else:
            breed = self.search == "extended"
            search = run_extended_search(evaluator, space, settings, rng, breed)
        populations = []
        population_count = settings.generations + 1
        with make_progress_bar(population_count, "GASOM", "generation", self.progress) as bar:
            for population in islice(search, population_count):
                populations.append(population)
                bar.update()
        return populations

    def _run_refinements(
        self, som: SOM, X: np.ndarray, radii: np.ndarray, round_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Set ``init`` and ``schedule`` of ``som`` to those of its best refinement.

        Returns the fitness before the first round and after each, or an empty array for 0 rounds.
        """
        if not round_count:
            return np.empty(0)
        untrained = clone(som).set_params(schedule=[]).fit(X)
        compute_row_losses = partial(
            quality.compute_fitness, scale=untrained.scale_, te_weight=self.te_weight
        )
        maps = refine_map(
            X, compute_row_losses, untrained.lattice_, untrained.codebook_, radii, rng
        )
        fitness_history = []
        with make_progress_bar(round_count + 1, "GASOM", "refinement", self.progress) as bar:
            for best_map in islice(maps, round_count + 1):
                som.set_params(init=best_map.initial_codebook, schedule=best_map.radii)
                fitness_history.append(best_map.row_losses.mean())
                bar.update()
        return np.array(fitness_history)


def _check_initial_shapes(settings: SearchSettings, space: SearchSpace) -> list[tuple[int, int]]:
    """Validate ``settings.initial_population``, and return it as a list of (rows, cols)."""
    shapes = np.array(settings.initial_population, dtype=object)
    if shapes.size and (shapes.shape[1:] != (2,) or len(shapes) > settings.population):
        raise ValueError(
            f"initial_population must list at most population={settings.population} shapes as "
            f"(rows, cols), got {settings.initial_population!r}."
        )
    for side in shapes.flat:
        check_integer("Each side in initial_population", side)
    for rows, cols in shapes:
        if not space.contains(Genes(rows, cols)):
            raise ValueError(
                f"initial_population has the shape ({rows}, {cols}), which exceeds "
                f"max_side={space.max_side} or max_neurons={space.max_neurons}."
            )
    return [(int(rows), int(cols)) for rows, cols in shapes]


def _find_best_individual(populations: list[list[Individual]]) -> Individual:
    """Return the fittest fully trained individual. The latest generation wins a tie."""
    individuals = chain.from_iterable(reversed(populations))
    return min((individual for individual in individuals if individual.complete), key=get_fitness)
