"""Sweeps: the grid, what comes out, and the commands of the chapter."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from typer.testing import CliRunner

from notebook_kit import SQUARE_CELL, START_CELL, read_started_runs, write_notebook
from solisom._utils.files import PROJECT
from solisom.cli import app
from solisom.study.sweep.command import run_sweep
from solisom.study.sweep.grid import parse_grid


def test_help_imports_nothing_heavy():
    code = "import sys, solisom.cli; print({'numpy', 'papermill'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_grid_from_arguments_and_a_file():
    Path("grid.yml").write_text("rate: [1e-3, no]\nname: 007\nshape:\n- [2, 3]")
    grid = parse_grid(["a=1, 2", "b=(1,2),[3,[4,5]]", 'c="x,y",it\'s,a=b,""', "grid.yml"])
    assert grid == {
        "a": ["1", "2"],
        "b": ["(1,2)", "[3,[4,5]]"],
        "c": ["x,y", "it's", "a=b", ""],
        "rate": ["1e-3", "no"],
        "name": ["007"],
        "shape": [["2", "3"]],
    }


HUNDREDS = ",".join(map(str, range(400)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("test.ipynb --grid sead=1", "Did you mean 'seed'"),
        ("test.ipynb --grid seed=0,1,two", "'seed' must be int, got 'two'"),
        ("test.ipynb --grid seed=0,", "empty value"),
        ("test.ipynb --grid seed", "neither"),
        ("test.ipynb --grid seed=0 --grid seed=1", "twice"),
        ("test.ipynb --grid twice.yml", "twice"),
        ("test.ipynb --grid broken.yml", "not valid YAML"),
        ("test.ipynb --grid list.yml", "a line such as"),
        ("test.ipynb --grid empty.yml", "needs a list of values"),
        (f"test.ipynb --grid seed={HUNDREDS} --grid rate={HUNDREDS}", "limit is 100,000"),
        ("test.ipynb --jobs 0", "at least 1"),
        ("test.ipynb --timeout -1", "timeout must be"),
        ("untagged.ipynb --grid seed=1", "No cell is tagged 'parameters'"),
        ("list.yml", "not a valid Jupyter notebook"),
        ("test.ipynb --grid release=3.1,3.10", "both mean 3.1"),
        ("overridden.ipynb --grid seed=1", "Cell 4 of the notebook assigns a constant to 'seed'"),
        ("gasm", "Did you mean 'gasom'"),
    ],
    ids=lambda text: text[:40],
)
def test_mistake_is_refused_in_one_line_before_anything_runs(arguments, message):
    write_notebook(parameters="seed = 0\nrate = 0.5\nrelease = None")
    write_notebook("seed = 7", name="overridden.ipynb")
    nbformat.write(new_notebook(cells=[new_code_cell("seed = 0")]), "untagged.ipynb")
    files = {"twice": "seed: 0\nseed: 1", "broken": "a: [", "list": "[1]", "empty": "seed: []"}
    for name, text in files.items():
        Path(f"{name}.yml").write_text(text)
    result = CliRunner().invoke(app, ["sweep", *arguments.split(), "--out", "out"])
    assert result.exit_code == 1
    [line] = result.output.splitlines()
    assert message in line
    assert read_started_runs() == []


def test_table_has_a_row_for_each_combination():
    notebook = write_notebook(
        "run.record(metrics={'seen': repr((size, shape)), 'seed': seed, 'status': 7})",
        parameters="seed = 0\nsize: int | None = 1\nshape = (1, 1)",
    )
    grid = {"seed": np.array([1, 1, 2]), "size": ["none", "1e1"], "shape": ["(2, 3)"]}
    run_sweep(notebook, grid, Path("out {x}"), workers=1)
    table = pd.read_csv("out {x}/results.csv", dtype=str, keep_default_na=False)
    assert list(table["seed"]) == list(table["metric_seed"]) == ["1", "1", "2", "2"]
    assert list(table["size"]) == ["None", "10"] * 2
    assert list(table["seen"]) == ["(None, (2, 3))", "(10, (2, 3))"] * 2
    assert set(table["status"]) == {"ok"} and set(table["metric_status"]) == {"7"}
    assert set(table["numpy_version"]) == {np.__version__}
    assert (table["seconds"].astype(float) > 0).all()
    assert all(Path("out {x}", run, "notebook.ipynb").exists() for run in table["run"])


def test_text_stays_text():
    texts = ["=1+1", "<b>bold</b> $\\frac$", "\"'\nPath('ran').touch() # {pm} é\\", "../up"]
    notebook = write_notebook(
        "run.record(metrics={'echo': label, '<i>$\\\\n$</i>': len(label)})",
        parameters="seed = 0\nlabel = ''",
    )
    outcomes = run_sweep(notebook, {"label": texts}, Path("out"), workers=1)
    assert [outcome.read_result().metrics["echo"] for outcome in outcomes] == texts
    assert {path.name for path in Path().iterdir()} == {"out", ".starts", "test.ipynb"}
    with Path("out/results.csv").open(newline="", encoding="utf-8-sig") as file:
        assert [row["echo"] for row in csv.DictReader(file)] == ["'=1+1", *texts[1:]]
    page = Path("out/summary.html").read_text()
    assert "&lt;b&gt;bold" in page and "<b>" not in page and "<i>" not in page
    assert page.count("<img") == 2
    for outcome in outcomes:
        assert "<b>" not in (outcome.directory / "run-page.html").read_text()


def test_paths_and_dates_arrive_with_their_types():
    Path("in.txt").write_text("four")
    notebook = write_notebook(
        "run.record({'n': len(src.read_text()), 'year': day.year})",
        parameters="seed = 0\nimport datetime\nfrom pathlib import Path\nsrc = Path('x')\n"
        "day = datetime.date(2000, 1, 1)",
    )
    [outcome] = run_sweep(notebook, {"src": ["in.txt"], "day": ["2024-02-29"]}, Path("out"))
    assert outcome.read_result().metrics == {"n": 4, "year": 2024}
    assert outcome.name.startswith("test_day=2024-02-29_src=in.txt_")


def test_paths_resolve_from_the_notebook_and_from_the_current_directory():
    parts = "helper.V + open('b.txt').read() + open(src).read() + word"
    code = f"import helper\nrun.record({{'all': {parts}}})"
    Path("inner").mkdir()
    notebook = write_notebook(code, parameters="seed = 0\nsrc = ''\nword = ''").rename(
        "inner/test.ipynb"
    )
    for name, text in {"inner/helper.py": "V = 'a'", "inner/b.txt": "b", "c.txt": "c"}.items():
        Path(name).write_text(text)
    grid = {"src": ["c.txt"], "word": ["inner"]}
    assert run_sweep(notebook, grid, Path("out"))[0].read_result().metrics == {"all": "abcinner"}
    Path("c.txt").write_text("C!")
    assert run_sweep(notebook, grid, Path("out"))[0].read_result().metrics == {"all": "abC!inner"}


def test_quoted_text_and_collections_arrive_with_their_types():
    notebook = write_notebook(
        "run.record({'seen': repr((release, weights, sorted(tags), type(tags).__name__))})",
        parameters="seed = 0\nrelease = None\nweights = {0: 1.0}\ntags = None",
        prelude=START_CELL,
    )
    Path("grid.yml").write_text('release: ["3.1", "3.10"]')
    grid = parse_grid(["grid.yml", "weights={0: 2, 1: 5}", "tags={b, a}"])
    outcomes = run_sweep(notebook, grid, Path("out"))
    assert [outcome.read_result().metrics["seen"] for outcome in outcomes] == [
        repr((release, {0: 2, 1: 5}, ["a", "b"], "set")) for release in ("3.1", "3.10")
    ]


def test_table_holds_the_values_that_each_run_used():
    """An old-format notebook with two parameters cells, a derived default and an earlier run."""
    sources = [
        ("parameters", "rows = 100\npart = rows // 10\ndepth = 1\nlimit: int | None = 3"),
        ("parameters", "rows = 100\nunit = 'm'"),
        ("injected-parameters", '# Parameters\ndepth = 30\nlimit = "none"\nrows = 5\n'),
        ("other", f"{START_CELL}\nrun.record({{'used': repr((rows, part, depth, limit))}})"),
    ]
    cells = [new_code_cell(source, metadata={"tags": [tag]}) for tag, source in sources]
    Path("old.ipynb").write_text(json.dumps(new_notebook(cells=cells) | {"nbformat_minor": 2}))
    run_sweep("old.ipynb", {"rows": [1000, 2000]}, Path("out"))
    table = pd.read_csv("out/results.csv")
    assert list(table["used"]) == ["(1000, 100, 30, None)", "(2000, 200, 30, None)"]
    assert table[["rows", "part", "depth", "unit"]].to_numpy().tolist() == [
        [1000, 100, 30, "m"],
        [2000, 200, 30, "m"],
    ]


def test_the_shells_python_is_the_kernels(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    code = "seen = !python -c 'import sys; print(sys.prefix)'\nrun.record({'prefix': seen[0]})"
    [outcome] = run_sweep(write_notebook(code), {}, Path("out"))
    assert outcome.read_result().metrics == {"prefix": sys.prefix}


def test_the_bundled_notebook_scores_solis_clusters():
    grid = {"dataset": ["wine"], "standardise": [False, True]}
    raw, scaled = (
        outcome.read_result().metrics["ari"]
        for outcome in run_sweep("soli_clusters", grid, Path("out"))
    )
    assert scaled > 0.7 > raw
    assert "standardise = True" in Path("out/summary.html").read_text()


def test_foreign_and_edited_files_are_not_overwritten():
    notebook = write_notebook(SQUARE_CELL)
    out = Path("out")
    out.mkdir()
    (out / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"results\.csv was not written by solisom"):
        run_sweep(notebook, {}, out)
    assert (out / "results.csv").read_text() == "mine" and read_started_runs() == []

    (out / "results.csv").rename(out / "mine.csv")
    [outcome] = run_sweep(notebook, {}, out)
    (outcome.directory / "notes.txt").write_text("mine")
    for edited in (outcome.executed_notebook, out / "results.csv"):
        edited.write_text("mine")
    assert not run_sweep(notebook, {}, out, resume=True)[0].reused
    assert sum(path.read_bytes() == b"mine" for path in out.rglob("*.*")) == 4
    assert list(pd.read_csv(out / "results.csv")["square"]) == [0]

    taken = Path("other", outcome.name, "notebook.ipynb")
    taken.parent.mkdir(parents=True)
    taken.write_text("mine")
    with pytest.raises(FileExistsError, match=r"notebook\.ipynb was not written by solisom"):
        run_sweep(notebook, {}, Path("other"))


def test_commands_of_the_chapter():
    chapter = (PROJECT / "book" / "sweeps.md").read_text()
    blocks = {
        language: re.findall(rf"```{language}\n(.*?)```", chapter, re.DOTALL)
        for language in ("bash", "yaml", "python")
    }
    Path("grid.yml").write_text(blocks["yaml"][0])
    write_notebook(
        *blocks["python"][2:],
        parameters=blocks["python"][0],
        prelude=blocks["python"][1],
        name="mine.ipynb",
    )
    # The cluster's commands have their own test.
    commands = [block for block in blocks["bash"] if "scheduler" not in block]
    assert len(commands) == 3
    for command in commands:
        program, *arguments = shlex.split(command.replace("\\\n", ""))
        if program == "papermill":
            subprocess.run([sys.executable, "-m", program, *arguments], check=True)
            assert len(list(Path("results").glob("*/results.json"))) == 1
        else:
            result = CliRunner().invoke(app, [*arguments, "--jobs", "1"])
            assert result.exit_code == 0, result.output
            table = pd.read_csv(Path(arguments[arguments.index("--out") + 1], "results.csv"))
            assert len(table) > 1 and table["quantization_error"].nunique() > 1
