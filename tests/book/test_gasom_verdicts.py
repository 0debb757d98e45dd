"""The functions behind GASOM's verdicts, applied to constructed results whose truth is known."""

from dataclasses import asdict

import nbformat
import numpy as np
import pandas as pd
import pytest

from solisom._utils.files import PROJECT
from solisom.study.verdicts import judge

INDEX = pd.MultiIndex.from_product([list("abcd"), ["0.5", "2", "none"]])
PUBLISHED = pd.Series(np.repeat([0.1, 0.2, 0.4, 0.8], 3), INDEX)


def execute_cells(notebook_name, function_names, **variables):
    """Execute the cells that define function_names, and return their namespace."""
    cells = nbformat.read(PROJECT / "notebooks" / f"{notebook_name}.ipynb", 4).cells
    namespace = {"np": np, "pd": pd, "asdict": asdict, "judge": judge, "seed": 0, **variables}
    for name in function_names:
        [source] = [cell.source for cell in cells if f"def {name}(" in cell.source]
        exec(source, namespace)
    return namespace


@pytest.fixture
def namespace():
    return execute_cells("gasom_results", ["add_claim", "judge_reproduction", "judge_readings"])


def make_reruns(factors, published=PUBLISHED):
    """Return published times each of factors, as a frame with one column per seed."""
    return pd.DataFrame(np.outer(published, np.resize(factors, 6)), INDEX)


@pytest.mark.parametrize(
    ("factors", "expected"),
    [([0.95, 1.05], "holds"), ([0.8, 1.2], "fails"), ([1.0, 1.2], "inconclusive")],
)
def test_reproduction_is_judged_by_each_seeds_absolute_difference(namespace, factors, expected):
    verdict = namespace["judge_reproduction"](PUBLISHED, make_reruns(factors), relative=True)
    assert verdict.outcome == expected
    assert verdict.effect == pytest.approx(np.abs(np.subtract(factors, 1)).mean())


def test_reproduction_is_inconclusive_if_another_dataset_matches_too(namespace):
    constant = pd.Series(0.5, INDEX)
    reruns = make_reruns([1.01], constant)
    verdict = namespace["judge_reproduction"](constant, reruns, relative=True)
    assert (verdict.outcome, verdict.reason) == ("inconclusive", "The control passes too.")


def test_relative_difference_omits_published_values_near_zero(namespace):
    published = PUBLISHED.mask(np.arange(len(INDEX)) == 0, 1e-6)
    verdict = namespace["judge_reproduction"](published, make_reruns([1]), relative=True)
    assert verdict.effect == 0


@pytest.mark.parametrize(
    ("te8_factors", "expected_outcome", "expected_condition"),
    [([1.01], "holds only if", "8 neighbours"), ([1, 1.1], "inconclusive", ""), ([2], "fails", "")],
)
def test_most_favorable_reading_decides(
    namespace, te8_factors, expected_outcome, expected_condition
):
    factors = {"te4": [3], "te8": te8_factors, "te_formula": [4]}
    reruns = {column: make_reruns(values) for column, values in factors.items()}
    reading, verdict = namespace["judge_readings"](PUBLISHED, reruns, relative=False)
    namespace["add_claim"]("key", "claim", "where", "measure", verdict, condition=reading)
    [record] = namespace["claim_records"]
    assert reading == "8 neighbours"
    assert (record["outcome"], record["condition"]) == (expected_outcome, expected_condition)


def test_cross_validated_optimum_gains_nothing_from_selecting_on_noise():
    """All shapes have an expected fitness of 1, so an unbiased estimate of the optimum is 1."""
    rng = np.random.default_rng(0)
    landscapes = {index: pd.Series(rng.normal(1, 0.1, 50)) for index in range(100)}
    namespace = execute_cells("gasom_landscape", ["cross_validate_optimum"], landscapes=landscapes)
    test_fitness = [pd.DataFrame(rng.normal(1, 0.1, (50, 4))) for _ in landscapes]
    estimates = list(map(namespace["cross_validate_optimum"], landscapes, test_fitness))
    assert np.mean(estimates) == pytest.approx(1, abs=0.03)
    test_fitness[0].loc[7] = 0.2
    assert namespace["cross_validate_optimum"](0, test_fitness[0]) == pytest.approx(0.2)
