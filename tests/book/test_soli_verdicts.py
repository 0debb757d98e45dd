"""The verdict functions of soli_results.ipynb, applied to scans whose truth is known."""

import nbformat
import numpy as np
import pandas as pd
import pytest

from solisom._utils.files import PROJECT

CELL_MARKERS = [
    "class Test(",
    "def get_runs(",
    "def split_runs(",
    "def decide_verdict(",
    "def judge_octaves(",
    "def format_range(",
]
IMPORTS = """
from dataclasses import replace
from typing import NamedTuple
import numpy as np
from solisom.study.verdicts import judge
"""


@pytest.fixture(scope="module")
def namespace():
    cells = nbformat.read(PROJECT / "notebooks" / "soli_results.ipynb", 4).cells
    namespace = {"results_by_set": {}}
    exec(IMPORTS, namespace)
    for marker in CELL_MARKERS:
        [source] = [cell.source for cell in cells if marker in cell.source]
        exec(source, namespace)
    return namespace


def decide_scan(namespace, trained_by_case, control=lambda spread: 0, exponents=(-5, 8)):
    """Judge "at least 0.5" on functions from the spread to the measure, at 12 runs an octave."""
    spreads = 2 ** (np.arange(12 * exponents[0], 12 * exponents[1]) / 12 + 1 / 24)
    trials = pd.DataFrame(
        {"case": case, "spread": spread, "trained": is_trained, "score": float(function(spread))}
        for case, trained in trained_by_case.items()
        for is_trained, function in [(True, trained), (False, control)]
        for spread in spreads
    ).assign(rule="printed", grid="wide")
    test = namespace["Test"](list(trained_by_case), "score", at_least=0.5)
    verdict, bounds = namespace["decide_verdict"](
        namespace["get_runs"](trials, test, "printed"), test
    )
    return verdict.outcome, namespace["format_range"](*bounds)


@pytest.mark.parametrize("exponents", [(-5, 8), (-3, 6), (-12, 12)])
@pytest.mark.parametrize(
    ("trained", "expected"),
    [
        (lambda spread: spread < 4, ("holds", "about 0.7σ to 1σ")),
        (lambda spread: spread < 0.6, ("holds only if", "under about 0.6σ")),
        (lambda spread: 8 < spread < 16.3, ("holds only if", "about 8σ to 16σ")),
        (lambda spread: 0.1, ("fails", "about 1σ to 2σ")),
    ],
)
def test_verdict_does_not_depend_on_the_extent_of_the_scan(namespace, trained, expected, exponents):
    assert decide_scan(namespace, {"Set": trained}, exponents=exponents) == expected


@pytest.mark.parametrize(
    ("trained", "control"),
    [
        pytest.param(lambda spread: 1, lambda spread: 1, id="control passes everywhere"),
        pytest.param(lambda spread: spread > 8, lambda spread: spread > 8, id="control passes too"),
        pytest.param(lambda spread: np.nan, lambda spread: 0, id="undefined"),
        pytest.param(lambda spread: np.nan if spread > 8 else 0, lambda spread: 0, id="partly"),
        pytest.param(lambda spread: spread < 1, lambda spread: 0, id="ends at the matched width"),
        pytest.param(lambda spread: 8 < spread < 8.5, lambda spread: 0, id="single scale"),
    ],
)
def test_evidence_that_cannot_tell_is_inconclusive(namespace, trained, control):
    assert decide_scan(namespace, {"Set": trained}, control)[0] == "inconclusive"


def test_range_must_be_confirmed_by_runs_that_did_not_find_it(namespace):
    def passes_in_search_runs(spread):
        return spread > 8 and int(12 * np.log2(spread)) % 2 == 0

    assert decide_scan(namespace, {"Set": passes_in_search_runs})[0] == "inconclusive"


@pytest.mark.parametrize(("passing_count", "expected"), [(7, "holds"), (4, "inconclusive")])
def test_claim_about_all_sets_resamples_the_sets(namespace, passing_count, expected):
    trained_by_case = {
        f"Set {index}": lambda spread, index=index: index < passing_count for index in range(7)
    }
    assert decide_scan(namespace, trained_by_case)[0] == expected
