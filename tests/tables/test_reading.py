"""Reading delimited text and other formats, and the errors for ambiguous or invalid input."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solisom.tables import columns, read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"
CLEAN_CSV = "code,a,b\n007,1.5,-2\n012,0.25,1200.5\n031,,4\n044,3.125,7\n"
CLEAN_VALUES = [[1.5, -2], [0.25, 1200.5], [np.nan, 4], [3.125, 7]]
GERMAN_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",")


@pytest.fixture
def read_content(tmp_path):
    def write_and_read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return write_and_read


CSV_VARIANTS = {
    "clean": CLEAN_CSV,
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "pipes": CLEAN_CSV.replace(",", "|"),
    "aligned with spaces": CLEAN_CSV.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": GERMAN_CSV,
    "thousands points": GERMAN_CSV.replace("1200", "1.200"),
    "thousands commas": CLEAN_CSV.replace("1200.5", '"1,200.5"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
    "CR": CLEAN_CSV.replace("\n", "\r"),
    "title": "Results, spring\n\n" + CLEAN_CSV,
    "title as wide as the table": "One, two, three\n\n" + CLEAN_CSV,
    "padded title": "Results;;\nRows;4;\n;;\n" + GERMAN_CSV,
    "comments": "# made by a, b, c, d\n" + CLEAN_CSV,
    "separator line": "sep=;\n" + GERMAN_CSV,
    "empty rows": CLEAN_CSV.replace("\n", "\n\n,,\n"),
    "padding": CLEAN_CSV.replace(",", " , "),
    "padded quotes": CLEAN_CSV.replace("1.5", ' "1.5" '),
    "trailing separators": CLEAN_CSV.replace("\n", ",,\n"),
    "empty first column": "".join("," + line for line in CLEAN_CSV.splitlines(keepends=True)),
    "a row of units": CLEAN_CSV.replace("b\n", "b\n,m,kg\n"),
    "units in the cells": CLEAN_CSV.replace("1.5", "1.5 mm").replace("25,", "25mm,"),
    "aligned with tabs": CLEAN_CSV.replace(",,", ",NA,").replace("5,", "5,,").replace(",", "\t"),
    "UTF-16": CLEAN_CSV.encode("utf-16"),
    "cp1252": f"Größen\n{GERMAN_CSV}".encode("cp1252"),
    "typographic minus": CLEAN_CSV.replace("-", "−"),
    "brackets": CLEAN_CSV.replace("-2", "(2)"),
    **{
        marker: CLEAN_CSV.replace(",,", f",{marker},")
        for marker in ["NA", "n/a", "#N/A", "NULL", "?", "-"]
    },
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variant_gives_the_same_table_as_the_clean_file(read_content, variant):
    table = read_content(CSV_VARIANTS[variant])
    assert table.feature_names == ["a", "b"]
    np.testing.assert_array_equal(table.data, CLEAN_VALUES)
    assert list(table.cells["code"].str.strip()) == ["007", "012", "031", "044"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,2\n3,4.5\n", [[1.5, 2], [3, 4.5]]),
        ("1,5;2\n3;4,5\n", [[1.5, 2], [3, 4.5]]),
        ("Title\n1.5,2\n3,4.5\n", [[1.5, 2], [3, 4.5]]),
        ("1.5,2,cat\n3,4.5,dog\n", [[1.5, 2], [3, 4.5]]),
        ("NA,\n1.5,2\n3,4.5\n", [[np.nan, np.nan], [1.5, 2], [3, 4.5]]),
        ("0,1\n1.5,2\n3,4.5\n", [[1.5, 2], [3, 4.5]]),
        ("# x y\n1.5e0 2\n3 4.5\n", [[1.5, 2], [3, 4.5]]),
        ("x\n1.5\n7\n", [[1.5], [7]]),
        ("x,y\n1.5,7\n", [[1.5, 7]]),
        ("x,y\n5%,$3\n12.5%,-$4\n", [[0.05, 3], [0.125, -4]]),
        ("x,y\n1.234,2\n5.678,9\n", [[1.234, 2], [5.678, 9]]),
        ("x;y\n1,234;2\n5,678;9\n", [[1.234, 2], [5.678, 9]]),
        ("Na,K\n1.5,2\n3,4.5\n", [[1.5, 2], [3, 4.5]]),
    ],
)
def test_first_row_is_detected_as_header_or_data(read_content, text, expected):
    np.testing.assert_array_equal(read_content(text).data, expected)


def test_explicit_header_may_consist_of_years(read_content):
    table = read_content("name,2019,2020\nA,1.5,2\nB,3,4.5\n", header=1)
    np.testing.assert_array_equal(table.data, [[1.5, 2], [3, 4.5]])


@pytest.mark.parametrize(("name", "header"), [("header-as-data", 1), ("header-as-data-titled", 5)])
def test_year_header_above_increasing_rows_is_not_read_as_data(name, header):
    path = FIXTURE_DIRECTORY / f"{name}.csv"
    with pytest.raises(ValueError, match=f"--header {header} "):
        read_table(path)
    table = read_table(path, header=header)
    assert len(table.data) == 20
    assert table.feature_names == [str(year) for year in range(2011, 2023)]


@pytest.mark.parametrize(
    ("text", "message", "options", "first_row"),
    [
        ("x;y\n1.234;2\n5.678;9\n", "Row 2, column 'x'.*--decimal", {"decimal": ","}, [1234, 2]),
        ("x;y\n1,234;2\n950;9\n", "Row 2, column 'x'.*--decimal", {"decimal": ","}, [1.234, 2]),
        ("x\ty\n1.234\t2\n950\t9\n", "--decimal", {"decimal": ","}, [1234, 2]),
        ("x\n1,5\n2,25\n", "one number or two.*--sep", {"sep": "tab"}, [1.5]),
        ("n,2019,2020\nA,1,2\nB,3,5\n", "--header 1", {"header": 1}, [1, 2]),
        ("400,410,420\n1,9,2\n3,5,4\n", "--header 0", {"header": 0}, [400, 410, 420]),
        ("oops,2.5\n1,9\n3,5\n7,1\n", "Row 1 could", {"header": 0, "na": ["oops"]}, [np.nan, 2.5]),
        ("x,y\nm,2\n1,9\n3,5\n", "Row 2, column 'x'.*--skip", {"skip": [2]}, [1, 9]),
        ("n,x\nA,1\nB,5\nC,3\nTotal,9\n", "--skip 5", {"skip": [5]}, [1]),
        ("x,y\n1,9\n\n3,oops\n4,2\n", "Row 4, column 'y': 'oops'", {"ignore": ["y"]}, [1]),
        ("x,y\n1,9\n3,inf\n4,2\n", "Row 3, column 'y': 'inf'", {"na": ["inf"]}, [1, 9]),
        ("x,y\n1,9\n3,2,5\n4,2\n7,1\n", "Row 3 has 3 cells", {"skip": [3]}, [1, 9]),
        ("x,y,z\n1,9,2\n3,2\n4,2,1\n7,1,1\n", "Row 3 has 2 cells", {"skip": [3]}, [1, 9, 2]),
        ("身長,体重\n1,9\n3,2\n".encode("cp932"), "--encoding", {"encoding": "cp932"}, [1, 9]),
    ],
)
def test_ambiguity_is_rejected_and_the_suggested_option_resolves_it(
    read_content, text, message, options, first_row
):
    with pytest.raises(ValueError, match=message):
        read_content(text)
    np.testing.assert_array_equal(read_content(text, **options).data[0], first_row)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("x,y\n", {}, "no rows"),
        ("x,y\na,b\nc,d\n", {}, "No column holds measurements.*'x' \\(text\\)"),
        ('x,y\n1,"a\n2,b\n3,c\n', {}, "quote"),
        ("x;y\n1.5;2\n2,5;3\n3,5;9\n", {}, "Row 2, column 'x'.*decimal mark"),
        ("x,y\n5%,2\n6%,3\n7,9\n", {}, "Row 4, column 'x'.*unit"),
        ("x,y\n1e999,2\n6,3\n", {}, "Row 2, column 'x'.*limit"),
        (CLEAN_CSV, {"columns": ["cod"]}, "Did you mean 'code'"),
        (CLEAN_CSV, {"columns": ["a"], "label": "a"}, "'a' is in --columns and"),
        (CLEAN_CSV, {"header": 9}, "--header 9"),
        (CLEAN_CSV, {"sep": "::"}, "one character"),
        (CLEAN_CSV, {"encoding": "nonesuch"}, "--encoding"),
    ],
)
def test_invalid_input_error_reports_the_cause(read_content, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_content(text, **options)


def test_only_measurements_become_features(read_content):
    rng = np.random.default_rng(0)
    cells_and_reasons = {
        "": (np.arange(12) * 3, "row number"),
        "n": (rng.permutation(12) + 1, "row number"),
        "PatientID": (rng.integers(100, 999, 12), "identifier"),
        "order no": (np.arange(12) ** 2, "identifier"),
        "area": ([f"{i * 90:04d}" for i in range(12)], "identifier"),
        "day": ([f"{i + 1}.03.2024" for i in range(12)], "date"),
        "when": (20240301 + 2 * np.arange(12), "date"),
        "ticket": (["17", "29", "31", "45", *"abcdefgh"], "text mixed with numbers"),
        "same": ([5.0] * 12, "constant"),
        "nothing": ([""] * 12, "empty"),
        "kind": (rng.integers(0, 3, 12), "label"),
        "width": (rng.integers(0, 50, 12), None),
        "humid": (rng.random(12), None),
    }
    text = pd.DataFrame({name: cells for name, (cells, _) in cells_and_reasons.items()}).to_csv(
        index=False
    )
    table = read_content(text, label="kind")
    assert table.feature_names == ["width", "humid"]
    assert table.carried == {
        name or "column_1": reason for name, (_, reason) in cells_and_reasons.items() if reason
    }
    assert list(table.target) == [str(label) for label in cells_and_reasons["kind"][0]]
    assert read_content(text, columns=["HUMID", "n"]).feature_names == ["humid", "n"]


def test_numeric_missing_marker_matches_by_value(read_content):
    table = read_content("x;y\n-999;1,5\n2;-999,00\n3;-99\n", na=["-999"], real=[-99])
    np.testing.assert_array_equal(table.data, [[np.nan, 1.5], [2, np.nan], [3, -99]])


def test_duplicate_names_get_unique_suffixes(read_content):
    table = read_content("x,x,x_2\n1,5,9\n3,2,4\n")
    assert table.feature_names == ["x", "x_3", "x_2"]


def test_every_format_gives_the_same_table(tmp_path):
    frame = pd.DataFrame(CLEAN_VALUES, columns=["a", "b"]).assign(
        code=["007", "012", "031", "044"], day=datetime.date(2024, 3, 1)
    )
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    np.save(tmp_path / "t.npy", np.array(CLEAN_VALUES, dtype=">f8"))
    np.testing.assert_array_equal(read_table(tmp_path / "t.npy").data, CLEAN_VALUES)
    for name in "t.xlsx", "t.parquet":
        table = read_table(tmp_path / name)
        np.testing.assert_array_equal(table.data, CLEAN_VALUES)
        assert list(table.cells.iloc[0, 2:]) == ["007", "2024-03-01"]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".xls", ".ods", ".gz"])
def test_content_that_does_not_match_the_suffix_is_rejected(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    path.write_text(CLEAN_CSV)
    with pytest.raises(ValueError, match=f"\\{suffix} file"):
        read_table(path)


@pytest.mark.parametrize("array", [np.zeros((2, 2, 2)), np.zeros((0, 3)), np.array([{}, {}])])
def test_array_with_invalid_shape_or_dtype_is_rejected(tmp_path, array):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(ValueError, match=r"shape|not a readable"):
        read_table(tmp_path / "t.npy")


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.floats(-1e100, 1e100), st.text("ab é中→°\"',;\t\n<$", max_size=8)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([",.", ";,", "\t.", "\t,"]),
)
def test_pandas_csv_round_trips_exactly(tmp_path_factory, rows, dialect):
    separator, decimal = dialect
    frame = pd.DataFrame([(0.5, "first"), *rows], columns=["x", "note"])
    frame["note"] = "n" + frame["note"]
    path = tmp_path_factory.mktemp("table") / "t.csv"
    frame.to_csv(path, sep=separator, decimal=decimal, index=False)
    table = read_table(path, columns=["x"])
    assert table.data[:, 0].tolist() == frame["x"].tolist()
    assert table.cells["note"].tolist() == frame["note"].tolist()


def test_arff_with_comments_quotes_dates_and_numbered_categories(read_content):
    table = read_content(
        "% a, b, c\n@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute day date yyyy-MM-dd\n"
        "@attribute kind{1,2}\n@attribute note string\n@DATA\n% first\n"
        "1.234, 2024-03-01, 1, 'x, y'\n\n?,2024-03-02,2,'it\\'s'\n5.678,2024-03-03,1,z\n"
    )
    np.testing.assert_array_equal(table.measurements["a b"], [1.234, np.nan, 5.678])
    assert table.carried == {"day": "date", "kind": "category", "note": "text"}
    assert table.cells["note"].to_dict() == {9: "x, y", 11: "it's", 12: "z"}


def test_very_long_cell_is_read(read_content):
    assert (
        len(read_content(f'x,note\n1.5,"{"a, " * 50_000}"\n2,b\n').cells["note"].iloc[0]) == 150_000
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0.05", "0.3", ">= 2", "3+"], [0.05, 0.3, 2, 3]),
        (["1.5 °C", "-2°C", "3 °C", "4e1 °C"], [1.5, -2, 3, 40]),
        (["<18", "18-64", "65+", "18-64"], None),
        (["<50K", ">50K", "<50K", ">50K"], None),
        (["1st", "2nd", "1st", "2nd"], None),
        (["5 kg", "300 g", "2 kg", "40 g"], None),
    ],
)
def test_bounds_and_units_are_numeric_only_if_comparable(read_content, cells, expected):
    table = read_content("x,y\n" + "".join(f"{cell},{i}.5\n" for i, cell in enumerate(cells)))
    assert (list(table.data[:, 0]) if "x" in table.feature_names else None) == expected


@pytest.mark.parametrize("preamble", ["", "vote,party name\n", "A poll\n\nvote,party name\n"])
def test_text_only_table_keeps_all_its_rows(read_content, preamble):
    table = read_content(preamble + "none,the left\ny,the right\n?,the left\n" * 3)
    assert table.variables.shape == (9, 2)
    assert table.data.shape == (9, 0)
    assert table.variables.iloc[:, 0].value_counts().to_dict() == {"none": 3, "y": 3}


def test_long_numbers_are_identifiers_only_if_they_cannot_be_amounts(read_content):
    rng = np.random.default_rng(0)
    amounts = rng.integers(20_000, 900_000, 30)
    x = rng.random(30)
    for prices in amounts, amounts // 100 * 1000 + 10**7:
        assert not read_content(pd.DataFrame({"price": prices, "x": x}).to_csv(index=False)).carried
    counts = pd.DataFrame({0: amounts, 1: amounts[::-1]})
    assert not read_content(counts.to_csv(index=False, header=False)).carried


def test_result_does_not_depend_on_the_column_block_size(read_content, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 9)).round(2)).add_prefix("c")
    frame = frame.assign(c2="a", c4=[f"{i}.5 mm" for i in range(12)], c5=["x", "y"] * 6)
    single_block = read_content(frame.to_csv(index=False))
    monkeypatch.setattr(columns, "_BLOCK_CELLS", 0)
    block_per_column = read_content(frame.to_csv(index=False))
    assert single_block.variables.equals(block_per_column.variables)
    assert single_block.carried == block_per_column.carried


def test_unit_suffixes_do_not_change_the_values(read_content):
    path = FIXTURE_DIRECTORY / "units-in-cells.csv"
    without_units = read_content(path.read_text().replace(" mm", ""))
    assert without_units.data.shape == (39, 4)
    assert read_table(path).measurements.equals(without_units.measurements)
