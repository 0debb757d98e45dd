"""Written CSV files contain no formula that a spreadsheet would evaluate."""

import codecs
import csv
import io
import re

import pandas as pd
import pytest

from solisom.tables import write_csv
from solisom.tables.writing import encode_csv


def test_formulas_are_escaped_and_numbers_are_not(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "=a\nb"]
    literals = ["-1.5", "-1,5", "+7", "-1e-3", "-", "007", "a=b", "x\ry", ""]
    write_csv(pd.DataFrame({"=h": formulas + literals, "-1": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=h", "-1"]
    assert rows == [[cell, "-1.5"] for cell in ["'" + text for text in formulas] + literals]


@pytest.mark.parametrize("separator", ",;\t")
def test_formulas_are_escaped_for_every_separator(separator):
    texts = ["a;=1+1;b", "a\t@SUM(A1)", "a; -1+A1", "\t=1", "\r=1", "a;-1", "größe"]
    content = encode_csv(pd.DataFrame({"n": 1, "note": texts}))
    assert content.startswith(codecs.BOM_UTF8)
    assert b'"a;-1"' in content
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if re.match(r"\s*([=@]|-1\+)", cell)]
