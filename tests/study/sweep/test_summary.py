"""What a sweep's summary concludes, on results worked by hand."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from solisom._utils.output_directory import OutputDirectory
from solisom.study.execution.jobs import Job
from solisom.study.execution.store import RunStore
from solisom.study.execution.tasks import Execution
from solisom.study.records import to_json
from solisom.study.sweep.directions import infer_direction
from solisom.study.sweep.figures import plot_metric
from solisom.study.sweep.ranking import estimate_lead, rank_settings
from solisom.study.sweep.summary import Summary
from solisom.study.sweep.table import RunTable

FAILURE = "failure"


def render_summary(grid, measure, name="loss", better=None):
    """Store one run for each combination without a kernel, and parse the summary."""
    store = RunStore(OutputDirectory(Path("out")))
    outcomes = []
    for index, values in enumerate(product(*grid.values())):
        parameters = dict(zip(grid, values, strict=True))
        value = measure(**parameters)
        metrics = {} if value is None else {name: value}
        content = {"parameters": parameters | {"epochs": 7}, "metrics": metrics}
        files = {"results.json": to_json(content | {"better": better or {}}).encode()}
        execution = (
            Execution("failed", "cell 1") if value == FAILURE else Execution("ok", files=files)
        )
        outcomes.append(store.save(Job(f"r{index}", Path("n.ipynb"), parameters), "", execution))
    return BeautifulSoup(Summary(RunTable(outcomes)).render(), "html.parser")


def read_table(page, heading):
    rows = page.find("h2", string=heading).parent.select("tbody tr")
    return [[cell.text for cell in row.select("td")] for row in rows]


@pytest.mark.parametrize("bad_value", [math.inf, -math.inf, math.nan, None, FAILURE])
def test_failed_seed_counts_against_its_setting(bad_value):
    def measure(rate, seed):
        return 0.3 + seed / 100 if rate < 1 else bad_value if seed else 0.25

    page = render_summary({"rate": [1.0, 0.1], "seed": [0, 1, 2]}, measure)
    assert "comes from rate = 0.1: 0.31 ± 0.01" in page.text
    assert "over 3 seeds" in page.text
    assert "rate = 1.0 (seed = 1, seed = 2)" in page.text
    assert read_table(page, "By setting") == [
        ["0.1", "★ 0.31 ± 0.01"],
        ["1", "0.25 (1 of 3 seeds)"],
    ]
    assert read_table(page, "Fixed parameters") == [["epochs", "7"]]


def test_all_runs_failed():
    page = render_summary({"rate": [1, 2]}, lambda rate: FAILURE)
    assert "0 of 2 runs finished" in page.text
    assert "best" not in page.select_one("main > p").text
    assert (
        "No run gave a finite loss" in render_summary({"rate": [1, 2]}, lambda rate: math.inf).text
    )


def test_tie_and_runner_up_are_named():
    text = render_summary({"k": [1, 2, 3, 4]}, lambda k: {1: 5, 2: 3, 3: 3, 4: 4}[k]).text
    assert "is a tie between k = 2 and k = 3: 3." in text
    assert "The runner-up is k = 4, with 4." in text
    assert "the lead is untested" in text
    assert "the same for all settings" in render_summary({"k": [1, 2]}, lambda k: 1).text


@pytest.mark.parametrize(
    ("differences", "conclusion"),
    [([1.0, 1.1, 0.9], "That exceeds the scatter"), ([4, -2, 1], "does not exceed the scatter")],
)
def test_lead_is_paired_by_seed(differences, conclusion):
    # The seeds differ by 100, which would hide a lead of 1 from an unpaired test.
    grid = {"k": [0, 1], "seed": [0, 1, 2]}
    text = render_summary(grid, lambda k, seed: 100 * seed + k * differences[seed]).text
    assert "comes from k = 0" in text
    assert "the lead is 1 (" in text
    assert conclusion in text


def test_interval_equals_scipys_and_claims_a_lead_on_noise_at_its_stated_rate():
    rng = np.random.default_rng(0)
    claims = []
    for _ in range(200):
        values = pd.DataFrame(rng.normal(size=(2, 4)) + 10 * rng.normal(size=4))
        ranking = rank_settings(values, "higher")
        lead = estimate_lead(values, ranking.best[0], ranking.runner_up, "higher")
        claims.append(lead.exceeds_scatter)
    test = stats.ttest_rel(values.loc[ranking.best[0]], values.loc[ranking.runner_up])
    assert (lead.low, lead.high) == pytest.approx(test.confidence_interval())
    assert 0.01 < np.mean(claims) < 0.1


def test_data_set_is_not_a_setting():
    # k = 1 is best on eleven data sets. The twelfth has a scale that would decide a plain mean.
    def measure(dataset, k, seed):
        return (1000 * (3 - k) if dataset == "set 11" else k) + seed / 100

    grid = {"dataset": [f"set {index}" for index in range(12)], "k": [1, 2], "seed": [0, 1]}
    page = render_summary(grid, measure)
    assert "Across the 12 data sets, the best loss (lower is better) comes from k = 1" in page.text
    assert "ahead on 11 of the data sets and behind on 1" in page.text
    assert f"exceeds the scatter between data sets (sign test, p = {26 / 2**12:.2g})" in page.text
    assert [row[1] for row in read_table(page, "By data set")] == ["k = 1"] * 11 + ["k = 2"]

    page = render_summary({"dataset": ["a", "b"]}, lambda dataset: ord(dataset))
    assert "comes from" not in page.text
    assert "★" not in page.text


@pytest.mark.parametrize(
    ("name", "better", "expected"),
    [
        ("m", {"m": "higher"}, 3),
        ("test_error", {}, 1),
        ("error", {"error": "higher"}, 3),
        ("m", {}, 0),
    ],
)
def test_best_mean_wins_and_not_the_best_run(name, better, expected):
    grid = {"a": [1, 2, 3], "seed": [0, 1]}
    text = render_summary(grid, lambda a, seed: a + (a == 2) * (10 * seed - 5), name, better).text
    assert f"comes from a = {expected}" in text if expected else "No setting is ranked" in text
    assert "2 ± 7.1" in text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quantization_error", "lower"),
        ("topographic_error_4", "lower"),
        ("Val Loss", "lower"),
        ("silhouette_score", "higher"),
        ("roc_auc", "higher"),
        ("neg_mean_squared_error", "higher"),
        ("neg_accuracy", "lower"),
        *[
            (name, None)
            for name in (
                *("score", "davies_bouldin_score", "brier_score", "accuracy_drop", "1-accuracy"),
                *("error_reduction", "inverse_loss", "accuracy_error", "", "neg", "-loss"),
            )
        ],
    ],
)
def test_direction_is_inferred_only_from_an_unambiguous_name(name, expected):
    assert infer_direction(name) == expected


def test_curve_shows_complete_means_and_marks_the_best():
    rates = pd.DataFrame({"rate": [0.001, 0.001, 0.1, 1.0, 1.0]}, dtype=object)
    [ax] = plot_metric(pd.Series([1, 3, 5, 0, np.nan], name="error"), rates, "lower").axes
    np.testing.assert_equal(ax.lines[-1].get_xydata(), [[0.001, 2], [0.1, 5], [1, np.nan]])
    assert ax.collections[-1].get_offsets().tolist() == [[0.001, 2.0]]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xscale()) == ("rate", "error", "log")


def test_two_parameters_give_a_heat_map_of_means():
    grid = pd.DataFrame({"a": [2, 2, 1, 1], "b": ["x", "x", "x", "y"]}, dtype=object)
    ax = plot_metric(pd.Series([1.0, 3.0, 5.0, 4.0], name="m"), grid, "higher").axes[0]
    assert ax.images[0].get_array().filled(0).tolist() == [[5, 2], [4, 0]]
    assert [text.get_text() for text in ax.texts] == ["★ 5", "2", "4"]
