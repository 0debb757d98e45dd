"""Every workbook format gives the same table."""

import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from solisom.tables import grid, read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"
CODES = ["00123", "00123", "04567", "00089", "12345", "00007"]
STRICT_NAMESPACES = [
    (
        "schemas.openxmlformats.org/spreadsheetml/2006/main",
        "purl.oclc.org/ooxml/spreadsheetml/main",
    ),
    (
        "schemas.openxmlformats.org/officeDocument/2006/relationships",
        "purl.oclc.org/ooxml/officeDocument/relationships",
    ),
]


def rewrite_archive(source, directory, substitutions):
    """Copy a workbook, with regular expressions replaced in its members and in their names."""

    def substitute(text):
        for pattern, replacement in substitutions:
            text = re.sub(pattern, replacement, text)
        return text

    path = directory / f"rewritten{source.suffix}"
    with zipfile.ZipFile(source) as source_archive, zipfile.ZipFile(path, "w") as target_archive:
        for name in source_archive.namelist():
            target_archive.writestr(
                substitute(name), substitute(source_archive.read(name).decode("latin-1"))
            )
    return path


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_padded_codes_errors_and_empty_results(suffix):
    path = FIXTURE_DIRECTORY / f"formulas.{suffix}"
    with pytest.raises(ValueError, match="Row 3, column 'error': '#DIV/0!' is not a number"):
        read_table(path)
    table = read_table(path, na=["#DIV/0!"], ignore=["flag"])
    assert table.cells["code"].tolist() == CODES
    assert table.carried == {
        "code": "identifier",
        "blank": "empty",
        "day": "date",
        "flag": "ignored",
    }
    assert table.measurements["formula"].tolist() == [3, 5, 11, 21, 35, 53]


@pytest.mark.parametrize(
    "cell_ending", [None, "/>", ' office:value-type="float"><text:p/></table:table-cell>']
)
def test_uncomputed_formulas_are_rejected_unless_ignored(tmp_path, cell_ending):
    path = FIXTURE_DIRECTORY / "uncached-formulas.xls"
    if cell_ending:
        pattern = '(table:formula="[^"]*").*?</table:table-cell>'
        path = rewrite_archive(
            FIXTURE_DIRECTORY / "formulas.ods", tmp_path, [(pattern, rf"\1{cell_ending}")]
        )
    with pytest.raises(ValueError, match="Row 2, column 'error' holds a formula"):
        read_table(path)
    table = read_table(path, ignore=["error", "blank", "formula", "flag"])
    assert table.feature_names == ["a", "b"]
    assert table.cells["code"].tolist() == CODES


@pytest.mark.parametrize(
    "substitutions",
    [STRICT_NAMESPACES, [(r' r="[A-Z]*[0-9]+"', "")], [(r"workbook\.xml", "workbook2.xml")]],
    ids=["strict", "no references", "renamed part"],
)
def test_xlsx_dialects_give_the_same_cells(tmp_path, substitutions):
    original = FIXTURE_DIRECTORY / "formulas.xlsx"
    path = rewrite_archive(original, tmp_path, substitutions)
    expected = read_table(original, ignore=["error"]).cells
    assert read_table(path, ignore=["error"]).cells.equals(expected)


def test_padded_codes_are_found_in_an_offset_table(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in [], [], [None, None, "code", "x"], [None, None, 7, 1.5], [None, None, 12, 4]:
        sheet.append(row)
    sheet["C4"].number_format = "000"
    sheet.parent.save(tmp_path / "table.xlsx")
    assert read_table(tmp_path / "table.xlsx").cells["code"].to_dict() == {4: "007", 5: "12"}


def test_distant_cell_is_rejected_before_the_sheet_is_allocated(tmp_path):
    sheet = openpyxl.Workbook().active
    sheet["A1"] = sheet["ZZZ1000000"] = 1
    sheet.parent.save(tmp_path / "table.xlsx")
    with pytest.raises(ValueError, match="limit"):
        read_table(tmp_path / "table.xlsx")


def test_repeated_shared_strings_count_towards_the_limit(tmp_path, monkeypatch):
    substitutions = [(">code<", f">{'x' * 30_000}<"), ('t="n"><v>[^<]*', 't="s"><v>0')]
    path = rewrite_archive(FIXTURE_DIRECTORY / "formulas.xlsx", tmp_path, substitutions)
    monkeypatch.setattr(grid, "MAX_BYTES", 200_000)
    with pytest.raises(ValueError, match="limit is 200,000"):
        read_table(path)


def test_sheet_selection_and_typed_numbers(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes about the data"])
    sheet = workbook.create_sheet("data")
    for row in ["stored", "typed", "code"], [1.234, "1,5", 7], [5.678, "2,5", 12]:
        sheet.append(row)
    sheet["C2"].number_format = "000"
    path = tmp_path / "t.xlsx"
    workbook.save(path)
    table = read_table(path)
    assert table.data.tolist() == [[1.234, 1.5], [5.678, 2.5]]
    assert table.cells["code"].iloc[0] == "007"
    workbook.create_sheet("more").append([1, 2])
    workbook.save(path)
    with pytest.raises(ValueError, match="--sheet"):
        read_table(path)
    assert read_table(path, sheet="data").data.shape == (2, 2)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_merged_cells_are_filled_in_xls_and_ods(suffix):
    table = read_table(FIXTURE_DIRECTORY / f"merged.{suffix}")
    assert table.feature_names == ["dose", "a"]
    assert list(table.cells.index) == [3, 4, 5, 6]
    assert table.data.tolist() == [[5, 1.234], [5, 2.5], [10, 3], [10, -4]]
    assert list(table.cells.iloc[0]) == ["5", "1.234", "007"]


def test_repeated_ods_rows_over_the_limit_are_rejected_before_expansion(tmp_path):
    repeated_row = '<table:table-row table:number-rows-repeated="90000000">'
    substitutions = [("<table:table-row>", repeated_row)]
    path = rewrite_archive(FIXTURE_DIRECTORY / "merged.ods", tmp_path, substitutions)
    with pytest.raises(ValueError, match="limit"):
        read_table(path)


@pytest.mark.parametrize("stored_result", ["", "0"])
def test_uncomputed_xlsx_formulas_are_rejected_unless_ignored(tmp_path, stored_result):
    substitutions = [("<v ?/>|<v></v>", f"<v>{stored_result}</v>")]
    path = rewrite_archive(FIXTURE_DIRECTORY / "uncached-formulas.xlsx", tmp_path, substitutions)
    with pytest.raises(ValueError, match=r"'ratio' holds a formula.*Excel and save"):
        read_table(path)
    assert read_table(path, ignore=["ratio"]).feature_names == ["a", "b"]


def test_merged_cell_value_is_repeated_in_each_row():
    path = FIXTURE_DIRECTORY / "merged-cells.xlsx"
    sheet = openpyxl.load_workbook(path).active
    doses = [sheet.cell(row, 1).value for row in range(2, 32, 5)]
    np.testing.assert_array_equal(read_table(path).data[:, 0], np.repeat(doses, 5))


def test_merged_title_is_not_read_as_the_header(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in ["Trial"], ["a", "b"], [1.5, 2], [3, 4.5]:
        sheet.append(row)
    sheet.merge_cells("A1:B1")
    sheet.parent.save(tmp_path / "table.xlsx")
    assert read_table(tmp_path / "table.xlsx").feature_names == ["a", "b"]
