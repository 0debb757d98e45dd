"""A finished run is reused only if all its inputs are known and unchanged."""

import json
import os
import shutil
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

from notebook_kit import SQUARE_CELL, write_notebook
from solisom.study.execution import inputs, runner
from solisom.study.execution.jobs import Job
from solisom.study.records import Result, read_result_json
from solisom.study.sweep.command import run_sweep

OUTPUT_DIRECTORY = Path("out")


@pytest.fixture
def is_reused(monkeypatch):
    """Make a run with declared inputs, and return a function that says whether it is reused."""
    Path("declared/nested").mkdir(parents=True)
    for name in ("declared/nested/a.txt", "parameter.txt", "other.txt"):
        Path(name).write_text("1")
    notebook = write_notebook(SQUARE_CELL, parameters="seed = 0\nfile = ''\nrate = 0.5")

    def is_reused(seed=3):
        job = Job("a", notebook, {"seed": seed, "file": "parameter.txt"}, reads=(Path("declared"),))
        try:
            return runner.run_jobs([job], OUTPUT_DIRECTORY)[0].reused
        except SystemExit:
            return False

    is_reused()
    monkeypatch.setattr(runner._Schedule, "make_task", lambda *_: sys.exit())
    return is_reused


@pytest.mark.parametrize(
    ("name", "expected"),
    [("other.txt", True), ("parameter.txt", False), ("declared/nested/a.txt", False)],
)
def test_only_declared_files_and_file_parameters_are_inputs(is_reused, name, expected):
    status = Path(name).stat()
    Path(name).write_text("2")
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert is_reused() == expected


def test_changed_parameter_library_or_output_repeats_the_run(is_reused, monkeypatch):
    assert not is_reused(seed=4)
    with monkeypatch.context() as patch:
        patch.setattr(inputs, "compute_library_hash", lambda: "another")
        assert not is_reused()
    assert is_reused()
    next(OUTPUT_DIRECTORY.glob("*/results.json")).write_text("2")
    assert not is_reused()


def test_saving_outputs_or_an_overridden_default_is_no_change(is_reused):
    notebook = nbformat.read(OUTPUT_DIRECTORY / "a" / "notebook.ipynb", 4)
    del notebook.cells[2]  # The injected cell. The default of `seed` is now 3.
    notebook.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(notebook, "test.ipynb")
    assert is_reused()
    notebook.cells[1].source = notebook.cells[1].source.replace("0.5", "0.7")
    nbformat.write(notebook, "test.ipynb")
    assert not is_reused()


def test_own_notebook_runs_again_unless_resumed(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("inputs") / "value.txt"
    monkeypatch.setenv("INPUT_FILE", str(path))
    notebook = write_notebook("run.record({'used': open(os.environ['INPUT_FILE']).read()})")
    used = []
    for text, resume in [("a", True), ("b", False), ("c", True)]:
        path.write_text(text)
        used.append(
            run_sweep(notebook, {}, OUTPUT_DIRECTORY, resume)[0].read_result().metrics["used"]
        )
    assert used == ["a", "b", "b"]


def test_listed_run_with_unknown_inputs_is_never_reused():
    jobs = [Job("a", write_notebook(SQUARE_CELL))]
    assert [runner.run_jobs(jobs, OUTPUT_DIRECTORY)[0].reused for _ in range(2)] == [False, False]


def test_bundled_notebook_is_reused_without_resume():
    grid = {"dataset": ["iris"]}
    assert [run_sweep("soli_clusters", grid, OUTPUT_DIRECTORY)[0].reused for _ in range(2)] == [
        False,
        True,
    ]


def test_library_hash_covers_only_its_code_and_its_own_data(monkeypatch):
    monkeypatch.setattr(inputs, "PACKAGE", Path("lib"))
    monkeypatch.setattr(inputs, "DATA_DIRECTORY", Path("data"))
    Path("data/datasets").mkdir(parents=True)
    Path("data/datasets/catalogue.yml").write_text("glass: {}")
    changes = {
        "lib/som/a.py": True,
        "lib/markup/player.js": True,
        "data/datasets/glass.csv": True,
        "data/papers/table.csv": True,
        "data/datasets/mine.csv": False,
        "data/reference/a.json": False,
        "lib/som/__pycache__/a.nbc": False,
    }
    for name, counts in changes.items():
        before = inputs.compute_library_hash()
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("1")
        assert (inputs.compute_library_hash() != before) == counts, name


def test_directory_of_release_0_1_0_is_read_whole_and_can_be_swept_again():
    """Users keep such directories. If this fails, fix the reader; never rewrite the data."""
    shutil.copytree(Path(__file__).parents[1] / "released_sweep", ".", dirs_exist_ok=True)

    def check_released_runs():
        for seed, directory in zip((2, 3), sorted(OUTPUT_DIRECTORY.glob("gaps-*")), strict=True):
            result = Result.parse(directory.name, read_result_json(directory))
            np.testing.assert_equal(
                result.metrics, {"square": seed**2, "gap": np.nan, "peak": np.inf}
            )
            np.testing.assert_equal(result.samples["error"], [0.5, np.nan])
            np.testing.assert_equal(list(result.tables["errors"].error), [0.5, np.nan])

    check_released_runs()
    before = pd.read_csv(OUTPUT_DIRECTORY / "results.csv").iloc[:, :5]
    run_sweep("gaps.ipynb", {"seed": [2, 3]}, OUTPUT_DIRECTORY)
    check_released_runs()
    pd.testing.assert_frame_equal(pd.read_csv(OUTPUT_DIRECTORY / "results.csv").iloc[:, :5], before)
    written = list(OUTPUT_DIRECTORY.glob("gaps_*/*.json"))
    assert len(written) == 4
    for path in written:
        json.loads(path.read_text(), parse_constant=pytest.fail)


def test_directory_of_format_2_is_read_whole_and_survives_a_failed_sweep():
    shutil.copytree(Path(__file__).parents[1] / "released_sweep", ".", dirs_exist_ok=True)
    directory = Path("out_format_2")
    table = (directory / "results.csv").read_bytes()
    write_notebook("1 / 0", name="gaps.ipynb")
    outcomes = run_sweep("gaps.ipynb", {"seed": [2, 3]}, directory)
    assert (directory / "previous-results.csv").read_bytes() == table
    for seed, outcome in zip((2, 3), outcomes, strict=True):
        assert outcome.status == "failed"
        result = Result.parse(outcome.name, read_result_json(directory / outcome.name))
        np.testing.assert_equal(result.metrics, {"square": seed**2, "gap": np.nan, "peak": np.inf})
        np.testing.assert_equal(list(result.tables["errors"].error), [0.5, np.nan])
