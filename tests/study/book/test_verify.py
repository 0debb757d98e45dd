"""`solisom verify` accepts rounding, and notices every other change."""

import copy
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from typer.testing import CliRunner

from notebook_kit import write_notebook
from solisom import markup
from solisom._utils.files import PROJECT
from solisom._utils.output_directory import OutputDirectory
from solisom.cli import app
from solisom.study.book import verify
from solisom.study.book.reference import find_changed_settings, read_references
from solisom.study.book.verify import Tolerance, compare_runs, load_tolerances, verify_book
from solisom.study.execution.jobs import Job, load_jobs
from solisom.study.execution.store import RunStore
from solisom.study.execution.tasks import Execution
from solisom.study.records import to_json


@pytest.fixture
def project():
    for name in ("data", "notebooks"):
        Path(name).mkdir()
    write_notebook(name="notebooks/n.ipynb")
    Path("data/runs.yml").write_text("- {name: wine, notebook: n}")
    return Path()


def store_run(status="ok", quick=False, metric=1.0, sample=2.0, cell=3.0, text=4.0, shown=5.0):
    """Store a run with one number in each of the places where a page can report it."""
    content = {
        "parameters": {"quick": quick},
        "metrics": {"m": metric},
        "samples": {"s": [0.5, sample]},
        "tables": {"t": pd.DataFrame({"te": [0.5, cell]}).to_dict("tight")},
    }
    displays = [
        {"text/markdown": f"The ratio is {text:.2f}&#46;"},
        {"text/html": str(markup.render_table(pd.DataFrame({"a": [shown]}), "A table."))},
    ]
    outputs = [new_output("display_data", data) for data in displays]
    notebook = nbformat.writes(new_notebook(cells=[new_code_cell(outputs=outputs)]))
    files = {"results.json": to_json(content).encode(), "notebook.ipynb": notebook.encode()}
    execution = Execution(status, seconds=2.04, files=files)
    RunStore(OutputDirectory(Path("out/runs"))).save(Job("wine", Path("n.ipynb")), "", execution)
    return Path("out")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"metric": 1.0001}, "metric m: 1.0001, reference 1.0"),
        ({"sample": 2.001}, "sample s: 1 of 2 values differ; at index 1, 2.001, reference 2.0"),
        ({"cell": 3.09}, "table t, te: 1 of 2 values differ; at index 1, 3.09, reference 3.0"),
        ({"text": 4.01}, "page output 1: 4.01, reference 4.00"),
        ({"shown": -5.0}, "page output 2: -5, reference 5"),
    ],
)
def test_change_in_any_reported_number_is_named(project, change, expected):
    verify_book(store_run(), write=True, project=project)
    assert read_references(project)["wine"]["seconds"] == 2.0
    rounded = store_run(metric=1 + 1e-9)
    assert verify_book(rounded, project=project) == (True, "All 7 values match the reference.")
    agrees, report = verify_book(store_run(**change), project=project)
    assert not agrees
    assert report.splitlines()[:-1] == [f"wine: {expected}"]


def find_differences(expected, actual, tolerances, platform="another"):
    reference = {"parameters": {}, "platform": "ours", "values": expected}
    rerun = {"parameters": {}, "platform": platform, "values": actual}
    return list(compare_runs(reference, rerun, tolerances))


@pytest.mark.parametrize(
    ("expected", "actual", "tolerance", "agrees"),
    [
        ([1, 2], [2, 1], Tolerance(), False),
        ([1, 1], [1], Tolerance(), False),
        ([None, 1], [None, 1], Tolerance(), True),
        ([1, 1], [1, None], Tolerance(count=1, absolute=9), False),
        (["holds"], ["fails"], Tolerance(count=1, absolute=9), False),
        ([1, 1, 1], [1, 1, 1.1], Tolerance(count=1, absolute=0.2), True),
        ([1, 1, 1], [1, 1, 1.3], Tolerance(count=1, absolute=0.2), False),
        ([1, 1, 1], [1, 1.1, 1.1], Tolerance(count=1, absolute=0.2), False),
        (["about 1.25"], ["about 1.26"], Tolerance(count=1, absolute=0.02), True),
        (["about 1.25"], ["under 1.25"], Tolerance(count=1, absolute=0.02), False),
        ([100], [101], Tolerance(count=1, relative=0.02), True),
        ([100], [103], Tolerance(count=1, relative=0.02), False),
    ],
)
def test_tolerances_worked_by_hand(expected, actual, tolerance, agrees):
    differences = find_differences({"row": expected}, {"row": actual}, {"r*": tolerance})
    assert (not differences) == agrees
    differences = find_differences({"row": expected}, {"row": actual}, {"r*": tolerance}, "ours")
    assert bool(differences) == (expected != actual)


def test_list_that_only_one_side_has_is_a_difference():
    lines = find_differences({"a": [1]}, {"b": [1]}, {})
    assert lines == ["a: missing from the rerun", "b: missing from the reference"]


def test_three_percent_in_a_gasom_result_fails_on_any_processor():
    checked_count = 0
    for run, reference in read_references(PROJECT).items():
        # Car's ties change its topographic errors by more than that between processors.
        suffixes = ("fitness", " qe", "ratio", *[" te4", " te8"] * (run != "gasom-car"))
        tolerances = load_tolerances(PROJECT, run)
        for name, values in reference["values"].items():
            if run.startswith("gasom") and name.endswith(suffixes):
                for value in (
                    value for value in values if isinstance(value, float) and value > 1e-6
                ):
                    assert find_differences({name: [value]}, {name: [1.03 * value]}, tolerances)
                    checked_count += 1
    assert checked_count > 1000


def test_reference_was_made_with_the_studys_settings():
    jobs = load_jobs(PROJECT)
    references = read_references(PROJECT)
    assert {job.name for job in jobs} == set(references)
    assert find_changed_settings(jobs, references) == []
    changed = copy.deepcopy(references)
    changed["gasom-wine"]["parameters"]["elites"] = 3
    assert find_changed_settings(jobs, changed) == ["elites = 2 in place of 3 in gasom-wine"]


@pytest.mark.parametrize("write", [False, True])
def test_quick_missing_and_failed_runs_are_refused(project, write):
    with pytest.raises(ValueError, match="no runs"):
        verify_book(Path("out"), write, project)
    with pytest.raises(ValueError, match="quick run"):
        verify_book(store_run(quick=True), write, project)
    store_run()
    with pytest.raises(ValueError, match="no runs"):
        verify_book(store_run("failed"), write, project)
    assert not Path("data/reference").exists()


@pytest.mark.parametrize(("metric", "status", "text"), [(1, 0, "All 7"), (2, 1, "metric m: 2")])
def test_command_prints_the_differences_and_fails(project, monkeypatch, metric, status, text):
    monkeypatch.setattr(verify, "verify_book", lambda *given: verify_book(*given, project=project))
    assert CliRunner().invoke(app, ["verify", str(store_run()), "--write"]).exit_code == 0
    result = CliRunner().invoke(app, ["verify", str(store_run(metric=metric))])
    assert result.exit_code == status
    assert text in result.output
