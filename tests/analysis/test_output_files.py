"""Which rows each output file contains, and how they are numbered."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from analysis.report_assertions import load_report, read_html_table
from solisom.analysis.analyze import analyze_file
from solisom.analysis.apply import apply_model

KEY = re.compile(r"key\d{3}x")


def make_table(row_count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(row_count, 2)).round(3), columns=["a", "b"])
    table.insert(0, "name", [f"key{i:03d}x" for i in range(row_count)])
    return table


def extract_visible_keys(html):
    page = BeautifulSoup(html, "html.parser")
    for element in page.select("script, template, [hidden]"):
        element.decompose()
    return set(KEY.findall(page.text))


@pytest.mark.parametrize("options", [{"max_neurons": 9}, {"text": "name", "clusters": 2}])
def test_report_and_notebook_contain_only_visible_rows(options, tmp_path, capsys):
    table = make_table(200)
    table["name"] += [" red apple pie", " blue sky above"] * 100
    table.to_csv(tmp_path / "table.csv", index=False)
    analyze_file(tmp_path / "table.csv", tmp_path, **options)
    assert "model.npz holds rows" in capsys.readouterr().out

    html = (tmp_path / "report.html").read_text("utf-8")
    notebook = (tmp_path / "analyze.ipynb").read_text("utf-8")
    [output] = [item for cell in json.loads(notebook)["cells"] for item in cell.get("outputs", [])]
    visible = extract_visible_keys(html)
    assert 0 < len(visible) < 20
    assert set(KEY.findall(html)) == visible
    assert set(KEY.findall(notebook)) == extract_visible_keys(output["data"]["text/html"])
    assert len(set(KEY.findall((tmp_path / "report-rows.js").read_text("ascii")))) == 200


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_row_number_finds_the_row_in_the_input_and_in_rows_csv(suffix, tmp_path):
    table = make_table(60)
    table.loc[40, "a"] = 50
    records = table.to_numpy().tolist()
    lines = [["Trial of 2020"], [], list(table), *records[:9], [], [], *records[9:]]
    path = tmp_path / f"table.{suffix}"
    if suffix == "csv":
        path.write_text("\n".join(",".join(map(str, line)) for line in lines))
    else:
        workbook = openpyxl.Workbook()
        for line in lines:
            workbook.active.append(line)
        workbook.save(path)
    analyze_file(path, tmp_path, max_neurons=9)

    page, rows = load_report(tmp_path)
    assert [lines[number - 1][0] for number in rows.index] == rows["name"].tolist()
    assert read_html_table(page, "Rows that clearly stand out").at["46", "name"] == "key040x"
    assert rows.at[46, "name"] == "key040x"


def test_row_numbers_of_an_earlier_analysis_are_kept_but_not_trained_on(tmp_path, capsys):
    make_table(30).assign(file_row_number=np.arange(30) * 2).to_csv(tmp_path / "t.csv", index=False)
    analyze_file(tmp_path / "t.csv", tmp_path, max_neurons=9)
    assert "Used: a, b\n" in capsys.readouterr().out
    apply_model(tmp_path / "model.npz", tmp_path / "t.csv", tmp_path / "scored.csv")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert scored["file_row_number_input"].tolist() == list(range(0, 60, 2))
    assert scored["file_row_number"].tolist() == list(range(2, 32))
