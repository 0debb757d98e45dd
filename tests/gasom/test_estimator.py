"""The three searches, through the public estimator."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import plain_som
from solisom import GASOM, SOM
from solisom.gasom.evaluation import make_problem

X = scale(load_iris().data)
SEARCHES = ["extended", "paper", "random"]


def make_gasom(**parameters):
    """Return a seeded GASOM with few epochs and generations."""
    return GASOM(**{"epochs": 12, "generations": 3, "random_state": 0, **parameters})


def collect_shapes_by_generation(**parameters):
    """Run the paper's search, and return the set of (rows, cols) of each generation."""
    model = make_gasom(search="paper", validation="train", max_side=30, **parameters).fit(X)
    return [
        set(zip(population.rows, population.cols, strict=True))
        for _, population in model.history_.groupby("generation")
    ]


@parametrize_with_checks([GASOM(population=3, generations=1, epochs=4, refinements=1, n_jobs=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_paper_search_only_recombines_initial_sides_and_keeps_two_elites():
    model = make_gasom(search="paper", validation="train", max_side=30, generations=15).fit(X)
    history = model.history_
    history_by_id = history.set_index("individual")
    assert history.groupby("generation").size().tolist() == [10] * 16
    initial = history[history.generation == 0]
    assert {*history.rows, *history.cols} == {*initial.rows, *initial.cols}
    assert len(history.drop_duplicates(["rows", "cols"])) > 10
    for generation in range(1, 16):
        previous = history[history.generation == generation - 1]
        current = history[history.generation == generation]
        assert current.fitness[:2].tolist() == sorted(previous.fitness)[:2]
        for child in current[2:].itertuples():
            parents = history_by_id.loc[[child.parent_a, child.parent_b]]
            assert {child.rows, child.cols} <= {*parents.rows, *parents.cols}
    assert (history.groupby(["rows", "cols"]).epochs.sum() == 12).all()
    assert len(model.best_estimator_.history_) == 24


def test_crossover_and_mutation_rates_determine_new_shapes():
    first, *later = collect_shapes_by_generation(crossover_rate=0, mutation_rate=0)
    assert set().union(*later) <= first
    first, second, *_ = collect_shapes_by_generation(crossover_rate=0, mutation_rate=1, elites=0)
    assert second <= {shape[::-1] for shape in first}
    assert not second <= first
    first, second, *_ = collect_shapes_by_generation(crossover_rate=1, mutation_rate=0)
    assert not second <= first


@pytest.mark.parametrize("search", SEARCHES)
def test_elites_te_weight_and_density_are_applied(search):
    model = make_gasom(search=search, elites=5, te_weight=0.9, density=6, validation="train").fit(X)
    history = model.history_
    final = history[history.generation == 3]
    assert ((final.parent_a >= 0) & (final.parent_b < 0)).sum() == 5
    expected = 0.1 * history.quantization_error + 0.9 * history.topographic_error
    np.testing.assert_allclose(history.fitness, expected)
    assert history[["rows", "cols"]].to_numpy().max() == 5  # √(150 / 6)
    errors = [model.quantization_error(X), model.topographic_error(X, diagonal=search != "paper")]
    assert -model.score(X) == pytest.approx(np.dot(errors, [0.1, 0.9]))


def test_paper_search_score_counts_four_neighbors():
    model = make_gasom(search="paper", validation="train", max_side=12).fit(X)
    distances = plain_som.compute_distances(X, model.codebook_)
    rows, cols = np.divmod(np.argsort(distances, axis=1)[:, :2], model.codebook_.shape[1])
    lattice_steps = np.abs(np.diff(rows)) + np.abs(np.diff(cols))
    expected = (distances.min(axis=1).mean() + np.mean(lattice_steps > 1)) / 2
    assert -model.score(X) == pytest.approx(expected)
    assert -model.best_estimator_.score(X) < expected - 0.01


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("max_side", "max_neurons"), [(7, 20), (1, 1), (2, 100)])
def test_candidates_respect_max_side_and_max_neurons(search, max_side, max_neurons):
    history = make_gasom(search=search, max_side=max_side, max_neurons=max_neurons).fit(X).history_
    assert history[["rows", "cols"]].max(axis=None) <= max_side
    assert history.neurons.max() <= max_neurons


def test_extended_search_produces_new_gene_values_and_stops_unfit_children_early():
    history = make_gasom(validation="train", max_side=30, refinements=0).fit(X).history_
    initial = history[history.generation == 0]
    assert set(history.rows) - set(initial.rows)
    assert set(history.final_radius) - set(initial.final_radius)
    assert initial.epochs.value_counts().to_dict() == {2: 7, 14: 3}


def test_random_search_shares_only_its_initial_population_with_extended_search():
    extended = make_gasom(max_neurons=49).fit(X).history_
    random = make_gasom(search="random", max_neurons=49).fit(X).history_
    assert random.loc[0, ["rows", "cols", "final_radius"]].tolist() == [7, 7, 0.5]
    assert random[random.generation == 0].equals(extended[extended.generation == 0])
    assert (extended.parent_b >= 0).any()
    assert (random.parent_b < 0).all()


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("shapes", [[(5, 5), (4, 9)], np.array([[5, 5], [4, 9]])])
def test_first_generation_starts_with_initial_population(search, shapes):
    history = make_gasom(search=search, initial_population=shapes).fit(X).history_
    assert history[["rows", "cols"]][:2].to_numpy().tolist() == [[5, 5], [4, 9]]
    assert history.groupby("generation").size().tolist() == [10] * 4


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("validation", ["cv", "train"])
def test_seeded_result_is_independent_of_n_jobs(search, validation):
    serial = make_gasom(search=search, validation=validation, n_jobs=1).fit(X)
    parallel = make_gasom(search=search, validation=validation, n_jobs=2).fit(X)
    assert serial.history_.equals(parallel.history_)
    np.testing.assert_array_equal(serial.codebook_, parallel.codebook_)
    np.testing.assert_array_equal(serial.codebook_, clone(serial.best_estimator_).fit(X).codebook_)


def test_training_fitness_matches_returned_map_and_refinement_lowers_it():
    unrefined = make_gasom(validation="train", refinements=0).fit(X)
    refined = make_gasom(validation="train", refinements=10).fit(X)
    initial_fitness, *_, final_fitness = refined.refinement_
    for model, fitness in [(unrefined, unrefined.best_fitness_), (refined, final_fitness)]:
        lattice = model.best_params_["lattice"]
        quantization = plain_som.compute_distances(X, model.codebook_).min(axis=1).mean()
        topographic = plain_som.compute_topographic_error(X, model.codebook_, lattice=lattice)
        assert fitness == pytest.approx((quantization + topographic) / 2)
    assert final_fitness < initial_fitness == pytest.approx(unrefined.best_fitness_)


def test_cv_fitness_matches_reference_cross_validation():
    model = make_gasom().fit(X)
    seed = model.best_estimator_.random_state
    folds = make_problem(X, cross_validate=True, paper_protocol=False, seed=seed).folds
    assert not any((fold.train & fold.test).any() for fold in folds)
    assert (sum(fold.test for fold in folds) == len(folds) // 5).all()
    errors = []
    for fold in folds:
        som = SOM(**model.best_params_, n_epochs=12).fit(X[fold.train])
        errors.append(som.quantization_error(X[fold.test]) + som.topographic_error(X[fold.test]))
    assert model.best_fitness_ == pytest.approx(np.mean(errors) / 2)


@pytest.mark.parametrize("rows", [X, X[::15], X[::15].repeat(50, axis=0)])
def test_default_neuron_count_is_at_most_half_the_distinct_rows(rows):
    assert make_gasom().fit(rows).history_.neurons.max() <= len(np.unique(rows, axis=0)) / 2


def test_best_params_are_scale_invariant():
    assert make_gasom().fit(X * 1024).best_params_ == make_gasom().fit(X).best_params_


def test_front_contains_exactly_the_non_dominated_candidates():
    model = make_gasom().fit(X)
    objectives = ["quantization_error", "topographic_error", "neurons"]
    points = set(model.history_[objectives].itertuples(index=False))
    non_dominated = {
        point
        for point in points
        if not any(other != point and all(np.less_equal(other, point)) for other in points)
    }
    assert set(model.front_[objectives].itertuples(index=False)) == non_dominated != points


@pytest.mark.parametrize("search", SEARCHES)
def test_missing_values_work_in_pipeline_and_grid_search(search):
    rows = X.copy()
    rows[::3, 1] = np.nan
    rows[1:, 3] = np.nan
    model = make_pipeline(StandardScaler(), make_gasom(search=search, generations=0))
    grid_search = GridSearchCV(model, {"gasom__max_neurons": [1, 30]}, cv=2).fit(rows[:, :3])
    assert grid_search.best_params_ == {"gasom__max_neurons": 30}
    assert np.isfinite(model.fit(rows).score(rows))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"search": "papers"}, "Did you mean 'paper'"),
        ({"validation": 5}, "validation"),
        ({"max_side": 0}, "max_side"),
        ({"max_side": 5000, "validation": "train"}, "limit"),
        ({"max_side": 5, "density": 2}, "got density=2, max_side=5"),
        ({"max_neurons": 10**9}, "max_neurons"),
        ({"population": 2}, "population"),
        ({"initial_population": (5, 5)}, r"as \(rows, cols\), got \(5, 5\)"),
        ({"initial_population": [(2, 2)] * 11}, "at most population=10"),
        ({"initial_population": [(2, 2.5)]}, "Each side in initial_population"),
        ({"initial_population": [(9, 9)]}, r"\(9, 9\), which exceeds .* max_neurons=61"),
        ({"epochs": 0.5}, "epochs"),
        ({"refinements": -1}, "refinements"),
    ],
)
def test_invalid_parameter_error_names_the_cause(parameters, message):
    with pytest.raises(ValueError, match=message):
        GASOM(**parameters).fit(X)
