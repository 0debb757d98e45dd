"""What a user's text means for a parameter, in the runner and under plain papermill."""

import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from papermill import inspect_notebook

from notebook_kit import START_CELL, write_notebook
from solisom._utils.files import PROJECT
from solisom.study.notebooks import get_parameter_types, read_notebook
from solisom.study.parameter_cells import format_python, parse_types, replace_defaults
from solisom.study.parameter_values import QuotedText, convert_parameters
from solisom.study.records import RESULTS_FILE, Result, make_run_name
from solisom.study.results import start


def make_run(**parameters):
    """A run of a script, whose only parameters are `seed` and `quick`."""
    return start("test", parameters)


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        ("x = 0.5", "1e-3", 0.001),
        ("x = 0.5", "2", 2.0),
        ("x = -1", "1e3", 1000),
        ("x = 0", str(2**70 + 1), 2**70 + 1),
        ("x = True", "false", False),
        ("x = True", "no", False),
        ("x: int | None = 3", "none", None),
        ("x: str|None = 'a=b'", "None", None),
        ("x: str | None = None", "007", "007"),
        ("x: 'Optional[float]' = None", "1e-3", 0.001),
        ("x: float | str = 'auto'", "0.5", 0.5),
        ("x: float | int = 1", "2", 2),
        ("x = 'a=b'", "no", "no"),
        ("x = 'a'", "none", "none"),
        ("y = x = 1", "2", 2),
        ("%matplotlib inline\nx = 1  # a comment", "2", 2),
        ("x = None", "false", False),
        ("x = None", "[1, a, none]", [1, "a", None]),
        ("x = 2 * 3", "0.5", 0.5),
        ("x = [1, 2]", "[3,4,5]", [3, 4, 5]),
        ("x = ['a']", "[007, no]", ["007", "no"]),
        ("x = (1, 2)", "(3, 4)", (3, 4)),
        ("x = (1, 2)", "(3,)", (3,)),
        ("x: tuple[int, str] = (1, 'a')", "[3, 4]", (3, "4")),
        ("x: Literal['a', 'none'] = 'a'", "none", "none"),
        ("x: typing.List[pathlib.Path] = []", "[007]", [Path("007")]),
        ("x: np.ndarray = None", "[1]", [1]),
        ("x = {}", "{a: 1e-3}", {"a": 0.001}),
        ("x = {}", "{0: (1, 2), '1': None}", {0: (1, 2), "1": None}),
        ("x = {1}", "{2, 3}", {2, 3}),
        ("x = None", "{a}", {"a"}),
        ("x = None", "['3.10', 3.10]", ["3.10", 3.1]),
        ("x = None", QuotedText("3.10"), "3.10"),
        ("x: int | str = 1", QuotedText("007"), "007"),
        ("x = 0.5", QuotedText("0.25"), 0.25),
    ],
)
def test_text_is_converted_to_the_declared_type(line, text, expected):
    assert repr(convert_parameters({"x": text}, parse_types(line))["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("x = 0", "zero"),
        ("x = 0", "0.5"),
        ("x = 0", "inf"),
        ("x = 0", "true"),
        ("x = 0", "none"),
        ("x = 0.5", True),
        ("x = 0.5", "9" * 400),
        ("x = False", "maybe"),
        ("x = 'a'", 3),
        ("x = [1]", "1"),
        ("x = [1]", "[a]"),
        ("x = [1]", "[1"),
        ("x: tuple[int, int] = (1, 2)", "(1, 2, 3)"),
        ("x: Literal['a', 'b'] = 'a'", "c"),
        ("x: Literal[1, 2] = 1", "true"),
    ],
)
def test_wrong_type_is_refused(line, value):
    with pytest.raises(ValueError, match="Parameter 'x' must be"):
        convert_parameters({"x": value}, parse_types(line))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(), st.floats(allow_nan=False), st.lists(st.integers()))
def test_values_round_trip_through_text(text, number, items):
    types = parse_types("text = ''\nnumber = 0.0\nitems = [0]")
    values = {"text": text, "number": number, "items": items}
    assert convert_parameters({name: str(value) for name, value in values.items()}, types) == values
    assert convert_parameters(values, types) == values


def test_names_of_runs_are_safe_and_distinct():
    values = ["../up", "..-up", "Up", "up", 1, 1.0, "1", "x" * 999, "x" * 998]
    names = {make_run_name("n", {"p": value}) for value in values}
    assert len(names) == len(values)
    assert make_run_name("n", {"a": 1, "b": 2}) == make_run_name("n", {"b": 2, "a": 1})
    assert all(re.fullmatch(r"n_p=[\w.-]{1,50}", name) for name in names)


def test_results_round_trip_through_json():
    table = pd.DataFrame({"a": [0.1 + 0.2, np.nan], "b": ["007", "x"]}, index=["p", "q"])
    run = make_run(seed=1)
    run.record({"n": np.int64(3)}, {"t": table}, {"s": np.array([0.5, 1.5])})
    result = Result.parse("test", (run.folder / RESULTS_FILE).read_bytes())
    assert (result.metrics, result.samples) == ({"n": 3}, {"s": [0.5, 1.5]})
    pd.testing.assert_frame_equal(result.tables["t"], table, check_exact=True)
    assert make_run(seed=2).folder != run.folder


def test_a_second_record_adds_to_the_first_and_the_file_is_strict_json():
    run = make_run(seed=np.inf)
    run.record({"a": 1, "b": np.nan}, {"t": pd.DataFrame({"x": [np.nan]})})
    run.record({"a": 2, "c": -np.inf}, samples={"s": np.array([np.nan])})
    text = (run.folder / RESULTS_FILE).read_text()
    assert json.loads(text, parse_constant=pytest.fail)["metrics"]["b"] is None
    result = Result.parse("test", text)
    np.testing.assert_equal(result.metrics, {"a": 2, "b": np.nan, "c": -np.inf})
    assert result.tables["t"].x.dtype == float and np.isnan(result.samples["s"][0])


def test_runs_with_different_seeds_share_none():
    seeds = [make_run(seed=seed).seeds(5) for seed in range(50)]
    assert len(np.unique(seeds)) == 250 and [run_seeds[0] for run_seeds in seeds] == list(range(50))


def test_defaults_are_replaced_and_comments_kept():
    source = "größe = 'ä'  # why\nshape: tuple = (\n    1,\n)\nrest = 1"
    expected = "größe = 'it\"s'  # why\nshape: tuple = (2, 3)\nrest = 1"
    assert replace_defaults(source, {"größe": repr('it"s'), "shape": "(2, 3)"}) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.recursive(
        st.none() | st.floats(allow_nan=False) | st.text() | st.dates() | st.just(Path("a b")),
        lambda items: st.lists(items) | st.tuples(items) | st.dictionaries(st.integers(), items),
    )
    | st.sets(st.text())
)
def test_formatted_value_evaluates_to_itself(value):
    assert eval(format_python(value), {}) == value


def run_papermill(notebook, *arguments):
    command = [sys.executable, "-m", "papermill", notebook, "done.ipynb", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_text_is_converted_under_plain_papermill():
    notebook = write_notebook(
        "run.record(metrics={'seen': repr((size, loud, rate))})",
        parameters="size: int | None = 3\nloud = True\nrate = 0.5",
        prelude=START_CELL,
        name="unlike_its_start_call.ipynb",
    )
    run_papermill(
        notebook, "-p", "size", "none", "-p", "loud", "false", "-y", "rate: 1e-3", "--inject-paths"
    )
    [results] = Path("results").glob(f"*/{RESULTS_FILE}")
    content = json.loads(results.read_text())
    assert content["metrics"] == {"seen": "(None, False, 0.001)"}
    assert content["parameters"] == {"size": None, "loud": False, "rate": 0.001}


def test_bundled_notebook_refuses_a_misspelling_under_plain_papermill():
    process = run_papermill(PROJECT / "notebooks" / "gasom.ipynb", "-p", "datset", "wine")
    assert process.returncode != 0
    assert "Unknown parameter 'datset'. Did you mean 'dataset'?" in process.stderr


@pytest.mark.parametrize(
    "path", sorted((PROJECT / "notebooks").glob("*.ipynb")), ids=Path.name.fget
)
def test_bundled_notebook_checks_its_parameters(path):
    """Its cells up to the call of `start` must refuse a misspelt parameter."""
    cells = [c for c in nbformat.read(path, 4).cells if c.cell_type == "code"]
    assert "parameters" in cells[0].metadata.tags
    assert {"seed", "quick"} <= set(parse_types(cells[0].source))
    assert set(get_parameter_types(read_notebook(path))) == set(inspect_notebook(str(path)))
    history = ["", cells[0].source, "# Parameters\nsead = 1\n", cells[1].source]
    with pytest.raises(ValueError, match="Did you mean 'seed'"):
        exec("\n".join(history), {"In": history})
