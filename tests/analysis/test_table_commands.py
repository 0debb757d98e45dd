"""``solisom analyze`` and ``solisom apply`` on tables, and the chapters that document them."""

import json
import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

import nbformat
import numpy as np
import pandas as pd
import pytest

from analysis.command_helpers import (
    extract_code_blocks,
    read_chapter,
    read_csv_as_text,
    run_command,
)
from solisom import SOM, load, model_file, save, table_model
from solisom._utils.checks import MAX_NEURONS
from solisom._utils.files import PROJECT
from solisom._utils.output_directory import OutputDirectory
from solisom.analysis.report import Report
from solisom.model_file.codec import CLASS_MODULES
from solisom.table_model import TableModel
from solisom.tables import grid, read_table

RESULTS = ["som_row", "som_col", "cluster", "novelty"]
# These contain markup of HTML, Matplotlib's mathtext and str.format.
MARKUP_NAME = '<b>$\\x$ "{0}"'
MARKUP_LABEL = "<i>=$_$</i>"


class Analysis(NamedTuple):
    input_path: Path
    output_directory: Path
    output: str


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    """Two blobs, with an outlier in row 5, a missing value in row 6 and no value in row 7."""
    directory = tmp_path_factory.mktemp("it's {odd}")
    X = np.random.default_rng(0).normal(size=(200, 3)).round(3)
    X[100:] += 10
    X[5] = (30, -20, 5)
    X[6, 0] = -999
    X[7] = np.nan
    frame = pd.DataFrame(X * [1, 1000, 1], columns=["a", MARKUP_NAME, "=c"]).assign(
        code=[f"{i:03d}" for i in range(200)],
        cluster=["=1+1", "fine"] * 100,
        none=["_low"] * 100 + [MARKUP_LABEL] * 100,
    )
    input_path = directory / "<my> table.csv"
    frame.to_csv(input_path, index=False)
    output = run_command(
        "analyze", input_path, "--label", "none", "--na", "-999", "--out", directory / "out"
    )
    return Analysis(input_path, directory / "out", output)


def test_rows_csv_has_the_original_cells_and_the_results(analysis):
    input_path, output_directory, output = analysis
    rows = read_csv_as_text(output_directory / "rows.csv")
    assert list(rows) == [
        "a",
        MARKUP_NAME,
        "'=c",
        "code",
        "cluster_input",
        "none",
        *RESULTS,
        "unusual",
        "stands_out",
        "odd_column",
        "file_row_number",
    ]
    assert (
        rows.iloc[:, :6].values.tolist()
        == read_csv_as_text(input_path).replace("=1+1", "'=1+1").values.tolist()
    )
    assert list(rows.loc[7, RESULTS]) == [""] * 4
    first_blob = set(rows["cluster"][:100].drop([5, 7]))
    second_blob = set(rows["cluster"][100:])
    assert len(first_blob) == len(second_blob) == 1 and first_blob != second_blob
    assert pd.to_numeric(rows["novelty"]).idxmax() == 5
    for expected in (
        "Used: a, ",
        "code (identifier)",
        "missing values: 1",
        "first is row 9",
        "_input",
    ):
        assert expected in output


def test_report_is_self_contained_and_escapes_text(analysis):
    tags = []
    texts = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((analysis.output_directory / "report.html").read_text(encoding="utf-8"))
    assert not {"b", "i", "my"} & {tag for tag, _ in tags}
    assert MARKUP_NAME in texts and "Analysis of <my> table.csv" in texts
    assert any(MARKUP_LABEL in text for text in texts)
    links = [attributes[key] for _, attributes in tags for key in {"src", "href"} & set(attributes)]
    assert len(links) > 3 and all(link.startswith("data:") for link in links)


def test_notebook_has_the_injected_parameters_and_the_report(analysis):
    notebook = json.loads((analysis.output_directory / "analyze.ipynb").read_bytes())
    [cell] = [
        cell
        for cell in notebook["cells"]
        if "injected-parameters" in cell["metadata"].get("tags", [])
    ]
    exec("".join(cell["source"]), parameters := {})
    assert (parameters["file"], parameters["label"], parameters["na"]) == (
        str(analysis.input_path),
        "none",
        ["-999"],
    )
    outputs = [output["data"] for cell in notebook["cells"] for output in cell.get("outputs", [])]
    assert "<h2>Unusual rows</h2>" in "".join(outputs[0]["text/html"])
    nbformat.validate(notebook)


def test_apply_reproduces_the_results_of_training_rows(analysis, tmp_path):
    input_path, output_directory, _ = analysis
    new_path = tmp_path / "n.pq"
    read_csv_as_text(input_path).iloc[::-3, ::-1].rename(columns={"a": "A"}).to_parquet(new_path)
    for _ in range(2):  # It may replace its own output.
        run_command(
            "apply", output_directory / "model.npz", new_path, "--out", tmp_path / "scored.csv"
        )
    expected = read_csv_as_text(output_directory / "rows.csv")[RESULTS].iloc[::-3]
    assert (
        read_csv_as_text(tmp_path / "scored.csv")[RESULTS].values.tolist()
        == expected.values.tolist()
    )


def test_commands_need_no_temporary_directory_and_can_share_an_output_directory(
    analysis, tmp_path, monkeypatch
):
    input_path, output_directory, _ = analysis
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "not there"))
    run_command("analyze", input_path, "--real", "-999", "--max-neurons", 9, "--out", tmp_path)
    with OutputDirectory(tmp_path):  # as by another command
        run_command(
            "apply", output_directory / "model.npz", input_path, "--out", tmp_path / "one.csv"
        )
        run_command("apply", tmp_path / "model.npz", input_path, "--out", tmp_path / "two.csv")
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "rows.csv").read_bytes()


def test_new_rows_are_scored_against_the_training_rows(analysis):
    model = load(analysis.output_directory / "model.npz")
    new_rows = pd.DataFrame(
        {"=c": [10, 0, 5], "a": [10, 0, -9], MARKUP_NAME: [1e4, 0, 3e4], "x": "?"}
    )
    results = model.annotate(new_rows)
    rows = pd.read_csv(analysis.output_directory / "rows.csv")
    assert list(results["cluster"][:2]) == list(rows["cluster"][[150, 50]])
    assert list(results["novelty"] > model.threshold_) == [False, False, True]


def test_errors_name_the_cause_and_modify_no_file(analysis, tmp_path, monkeypatch):
    input_path, output_directory, _ = analysis
    monkeypatch.chdir(tmp_path)
    shutil.copytree(output_directory, "old")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "report.html").write_text("mine")
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n3,5\n")
    save(SOM((2, 2)).fit(np.eye(3)), "som.npz")

    def read_all_files():
        return {path: path.read_bytes() for path in tmp_path.rglob("[!.]*") if path.is_file()}

    before = read_all_files()
    for arguments, message in [
        (["analyze", "old/rows.csv", "--out", "old"], "is the input"),
        (["analyze", input_path, "--na", "-999", "--out", "mine"], "not written by solisom"),
        (["analyze", input_path, "--out", "mine.csv"], "must name a directory"),
        (["analyze", "absent.csv", "--out", "new"], "no file"),
        (["analyze", "mine.csv", "--out", "new"], "At least 5 rows"),
        (["analyze", input_path, "--na", "-999", "--max-neurons", 10**9, "--out", "new"], "10,000"),
        (["analyze", input_path, "--na", "-999", "--clusters", 500, "--out", "new"], "clusters"),
        (["analyze", input_path, "--columns", "a,cod", "--out", "new"], "Did you mean 'code'"),
        (["analyze", input_path, "--skip", "last", "--out", "new"], "row numbers"),
        (["apply", "old/model.npz", "old/rows.csv", "--out", "old/rows.csv"], "is the input"),
        (["apply", "old/model.npz", input_path, "--out", "mine.csv"], "not written by solisom"),
        (["apply", "old/model.npz", input_path, "--out", "old/model.npz"], ".csv file"),
        (["apply", "old/model.npz", "mine.csv", "--out", "new.csv"], "no column '<b>"),
        (["apply", "som.npz", input_path, "--out", "new.csv"], "solisom.load"),
        (["apply", "mine.csv", input_path, "--out", "new.csv"], "not a solisom model"),
    ]:
        assert message in run_command(*arguments, expect_failure=True)
    assert read_all_files() == before and not (tmp_path / "new").exists()


def test_columns_without_names_are_matched_only_in_a_file_of_the_same_width(tmp_path):
    X = np.random.default_rng(0).normal(size=(20, 3))
    np.save(tmp_path / "two.npy", X[:, 1:])
    np.save(tmp_path / "three.npy", X)
    rows = read_table(tmp_path / "two.npy").measurements
    save(TableModel(source={"width": 2}, max_neurons=9).fit(rows), tmp_path / "model.npz")
    with chdir(tmp_path):
        assert "Rows: 20" in run_command("apply", "model.npz", "two.npy", "--out", "x.csv")
        assert "same col" in run_command(
            "apply", "model.npz", "three.npy", "--out", "x.csv", expect_failure=True
        )


@pytest.mark.parametrize(
    "text",
    [
        "x\n1.5\n2.5\n9\n4\n3.5\n",
        "x,y\n" + "0,0\n1,1\n" * 6,
        "Novelty,Cluster,Column\n1.5,2,a\n2.5,,b\n9,1,c\n,7,d\n3.5,3,e\n1.5,2,f\n",
    ],
    ids=[
        "five rows of one column",
        "two distinct rows",
        "missing values and reserved column names",
    ],
)
def test_tiny_tables_get_a_report(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = read_table(tmp_path / "t.csv")
    model = TableModel(random_state=0).fit(table.measurements)
    results = model.annotate(table.measurements)
    assert np.isfinite(results.to_numpy(dtype=float)).all()
    assert "so few rows" in Report(table, model).html


def test_documented_commands_and_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for directory in ("data/examples", "data/corpora"):
        shutil.copytree(PROJECT / directory, directory)
    for command in extract_code_blocks("own_data", "bash"):
        run_command(*shlex.split(command)[1:])
    namespace = {}
    for code in extract_code_blocks("own_data", "python") + extract_code_blocks(
        "model_files", "python"
    ):
        exec(code, namespace)
    assert pd.read_csv("three/rows.csv")["cluster"].nunique() == 3
    scored = pd.read_csv("scored.csv")[RESULTS]
    np.testing.assert_allclose(scored, namespace["results"].astype(float), atol=1e-6)
    np.testing.assert_array_equal(namespace["codebook"], namespace["model"][-1].codebook_)


def test_documented_limits_match_the_constants():
    model_files_chapter = read_chapter("model_files")
    documented_limits = re.findall(r"\| ([0-9,]+) \|", read_chapter("own_data"))
    limits = grid.MAX_CELLS, grid.MAX_COLUMNS, grid.MAX_BYTES, MAX_NEURONS["analysis"]
    assert documented_limits == [f"{limit:,}" for limit in (*limits, table_model.MIN_ROWS)]
    assert all(f"`{name}`" in model_files_chapter for name in CLASS_MODULES)
    assert f"{model_file.MAX_BYTES:,} bytes" in model_files_chapter
