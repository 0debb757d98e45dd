"""What a run records when a reader runs a notebook's cells in a real kernel, in any order."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager

from notebook_kit import START_CELL, write_notebook
from solisom._utils.files import PACKAGE, PROJECT

PARAMETERS = "seed = 0\nsize = 2"
COMPUTE = "values = [size * other for other in range(3)]"
SUM = "total = sum(values)"
RECORD = "run.record({'total': total})"
CELLS = [PARAMETERS, START_CELL, COMPUTE, SUM, RECORD]


class CellError(Exception):
    pass


class Kernel:
    def __init__(self, **options):
        self.manager = KernelManager()
        self.manager.start_kernel(**options)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run_cells(self, *sources):
        for source in sources:
            reply = self.client.execute_interactive(source, output_hook=lambda _: None, timeout=600)
            if reply["content"]["status"] != "ok":
                raise CellError(reply["content"]["evalue"])

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def shared_kernel():
    kernel = Kernel()
    yield kernel
    kernel.close()


@pytest.fixture
def kernel(shared_kernel, tmp_path):
    """A kernel with no variables and no history, in the test's directory."""
    shared_kernel.run_cells(f"import os; os.chdir({str(tmp_path)!r}); get_ipython().reset()")
    write_notebook(COMPUTE, SUM, RECORD, parameters=PARAMETERS, prelude=START_CELL)
    return shared_kernel


def read_records(directory=Path()):
    records = [json.loads(path.read_text()) for path in directory.glob("results/*/results.json")]
    return sorted(((record["parameters"], record["metrics"]) for record in records), key=str)


def read_code_cells(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


FIRST = ({"seed": 0, "size": 2}, {"total": 6})
SECOND = ({"seed": 0, "size": 5}, {"total": 15})
EDITED = PARAMETERS.replace("2", "5")


def test_other_cells_before_and_after_the_parameters_are_not_parameters(kernel):
    with pytest.raises(CellError):
        kernel.run_cells("oops(")
    kernel.run_cells("x = 1", PARAMETERS, "y = 2", *CELLS[1:], "z = 3", *CELLS)
    assert read_records() == [FIRST]


@pytest.mark.parametrize(
    "cells",
    [
        [EDITED, *CELLS[1:]],
        [EDITED, *CELLS[2:]],
        ["size = 5", *CELLS[2:]],
        [f"size = 5\n{COMPUTE}", SUM, RECORD],
        [f"size = 5\n{COMPUTE}\n{SUM}\n{RECORD}"],
    ],
    ids=["all", "without start", "own cell", "same cell", "one cell"],
)
def test_changed_parameter_gives_a_second_record(kernel, cells):
    kernel.run_cells(*CELLS, *cells)
    assert read_records() == [FIRST, SECOND]


@pytest.mark.parametrize(
    "cells",
    [
        [EDITED],
        [EDITED, START_CELL],
        [EDITED, COMPUTE],
        [EDITED, SUM],
        [EDITED, f"1 / 0; {COMPUTE}", SUM],
    ],
    ids=["none", "start", "first", "second", "failed"],
)
def test_values_from_before_the_change_are_not_recorded(kernel, cells):
    kernel.run_cells(*CELLS)
    for cell in cells:
        with suppress(CellError):
            kernel.run_cells(cell)
    with pytest.raises(CellError, match="'total' was computed with size = 2, but now size = 5"):
        kernel.run_cells(RECORD)
    assert read_records() == [FIRST]
    kernel.run_cells(*CELLS[2:])
    assert read_records() == [FIRST, SECOND]


def test_seeds_of_the_run_depend_on_the_seed_and_a_loop_variable_does_not_change_it(kernel):
    kernel.run_cells(*CELLS[:2], "for seed in run.seeds(3):\n    pass", "total = 6", RECORD)
    assert read_records() == [FIRST]
    kernel.run_cells(PARAMETERS, "total = run.seeds(1)[0]", "seed = 1")
    with pytest.raises(CellError, match="computed with seed = 0"):
        kernel.run_cells(RECORD)


@pytest.mark.parametrize("cells", [CELLS[1:], CELLS[2:]], ids=["all", "without start"])
def test_unsaved_new_parameter_is_recorded(kernel, cells):
    kernel.run_cells(*CELLS, f"{PARAMETERS}\nunit = 'm'", *cells)
    assert read_records() == [({"seed": 0, "size": 2, "unit": "m"}, {"total": 6}), FIRST]


@pytest.mark.parametrize("header", ["", "# Parameters\n"])
def test_without_the_file_no_parameter_is_lost(kernel, header):
    Path("test.ipynb").unlink()
    kernel.run_cells(header + PARAMETERS, "import math", *CELLS[1:], header + EDITED, *CELLS[1:])
    assert read_records() == [FIRST, SECOND]


def test_gasom_notebook_keeps_both_results(kernel):
    parameters, start, *experiment = read_code_cells(PROJECT / "notebooks" / "gasom.ipynb")
    parameters = parameters.replace("quick = False", "quick = True").replace("= 0.0 ", "= 2.0 ")
    kernel.run_cells("x = 1", parameters, start, *experiment)
    [first] = read_records()
    kernel.run_cells(parameters.replace('"iris"', '"wine"'), *experiment)
    iris, wine = read_records()
    assert iris == first
    assert "x" not in iris[0]
    assert iris[0]["epochs"] == 5
    assert wine[0] == iris[0] | {"dataset": "wine"}
    assert wine[1]["fitness"] != iris[1]["fitness"]


@pytest.mark.book
def test_results_notebook_reads_the_study_whatever_a_reader_saved(tmp_path):
    """In a copy of the checkout, the notebook that summarizes GASOM runs with another seed."""
    shutil.copytree(PACKAGE, tmp_path / "lib" / "solisom")
    for name in ("data", "notebooks"):
        shutil.copytree(PROJECT / name, tmp_path / name)
    cells = read_code_cells("notebooks/gasom_results.ipynb")
    cells[0] = "seed = 1\nquick = True"
    kernel = Kernel(cwd=str(tmp_path), env=os.environ | {"PYTHONPATH": str(tmp_path / "lib")})
    try:
        kernel.run_cells("x = 1", *cells)
        [first] = read_records()
        paths = list(Path("_build/quick/seed-1/runs").glob("*/run.json"))
        times = [path.stat().st_mtime_ns for path in paths]

        notebook = nbformat.read("notebooks/gasom.ipynb", 4)
        for cell in notebook.cells:
            cell.source = cell.source.replace("mutation_rate = 0.02", "mutation_rate = 1")
            cell.metadata["scrolled"] = True
        nbformat.write(notebook, "notebooks/gasom.ipynb")
        kernel.run_cells(*cells)
    finally:
        kernel.close()
    assert read_records() == [first]
    assert first[0] == {"seed": 1, "quick": True}
    assert [path.stat().st_mtime_ns for path in paths] == times
    parameters = [json.loads(path.read_text())["parameters"] for path in paths]
    assert {(run["seed"], run["quick"]) for run in parameters} == {(1, True)}
    assert [run.get("mutation_rate") for run in parameters].count(0.02) == 12
