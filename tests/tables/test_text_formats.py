"""Decoding, quoting and footers of text files, and the ARFF and SOM_PAK formats."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from solisom.tables import read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"
NUMERIC_CSV = "a,b,c\n1.5,2,9\n3,4.5,1\n7,1,2.5\n2,8,4\n"


def read_content(directory, content, **options):
    path = directory / "table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("utf-8.csv", ["keskimääräinenkuukausipalkka", "ikä", "y"]),
        ("cp1252.csv", ["pää", "määrä", "sää"]),
    ],
)
def test_accented_names_are_decoded(name, expected):
    assert read_table(FIXTURE_DIRECTORY / name).feature_names == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_byte_order_mark_selects_the_encoding(tmp_path, encoding):
    content = f"\ufeff{NUMERIC_CSV}".replace("a", "größe").encode(encoding)
    assert read_content(tmp_path, content).feature_names == ["größe", "b", "c"]


def test_wrong_explicit_encoding_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="it is not utf-8"):
        read_content(tmp_path, NUMERIC_CSV.replace("a", "ä").encode("cp1252"), encoding="utf-8")


def test_literal_quotes_do_not_merge_rows():
    path = FIXTURE_DIRECTORY / "literal-quotes.tsv"
    expected = [line.split("\t")[1] for line in path.read_text().splitlines()[1:]]
    assert read_table(path, text="body").texts.tolist() == expected
    assert len(expected) == 30


@pytest.mark.parametrize("separator", "\t|;")
@pytest.mark.parametrize("note_first", [False, True])
@pytest.mark.parametrize(
    "notes",
    [
        ['"Great" pump', "b", "c", "d"],
        ['"unclosed', "b", "c", "d"],
        ["a", '"opened', "c", 'a 5"'],
        ['"one', 'two"', '"three', 'four"'],
    ],
)
def test_literal_quotes_are_kept(tmp_path, separator, note_first, notes):
    rows = [("x", "note"), *((f"{i * i}.5", note) for i, note in enumerate(notes))]
    lines = [separator.join(row[::-1] if note_first else row) for row in rows]
    table = read_content(tmp_path, "\n".join(lines))
    assert table.cells["note"].tolist() == notes
    assert table.data[:, 0].tolist() == [0.5, 1.5, 4.5, 9.5]


@pytest.mark.parametrize("columns", [["id", "body"], ["body", "id"], ["body"]])
def test_quoted_tsv_keeps_its_multiline_cells(tmp_path, columns):
    texts = ['say "hi"', "a\tb", "plain", "two\nlines"]
    frame = pd.DataFrame({"id": list("wxyz"), "body": texts})[columns]
    table = read_content(tmp_path, frame.to_csv(sep="\t", index=False), text="body")
    assert table.texts.tolist() == texts


def test_last_line_of_one_cell_is_a_footer():
    table = read_table(FIXTURE_DIRECTORY / "footer.csv")
    assert table.cells.index.tolist() == list(range(2, 32))
    assert "Rows read as a footer, not as data: 32." in table.notes


@pytest.mark.parametrize("footer", ["Source: census\n2024\n", "\n(4 rows)\n", ",,\n2024,,\n"])
def test_footers_are_not_rows(tmp_path, footer):
    assert read_content(tmp_path, NUMERIC_CSV + footer).data.shape == (4, 3)


def test_workbook_footer_is_not_a_row(tmp_path):
    workbook = openpyxl.Workbook()
    for line in [*NUMERIC_CSV.splitlines(), "2024"]:
        workbook.active.append(line.split(","))
    workbook.save(tmp_path / "table.xlsx")
    assert read_table(tmp_path / "table.xlsx").data.shape == (4, 3)


def test_last_row_with_missing_values_is_kept(tmp_path):
    assert read_content(tmp_path, NUMERIC_CSV + "6,,\n").data[-1, 0] == 6


def test_single_number_between_rows_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="--skip 6"):
        read_content(tmp_path, NUMERIC_CSV + "2024\n5,5,5\n")


def test_arff_trailing_comments_are_not_values():
    regions = read_table(FIXTURE_DIRECTORY / "comments.arff").categories["region"]
    assert regions.tolist() == ["NA", "EU", "APAC"] * 10


def test_arff_follows_wekas_tokenizer(tmp_path):
    lines = [
        "  % it's a comment",
        "@relation r",
        r"@attribute 'x\'s' numeric % it's {a} number",
        "@attribute kind {'a b', NA, -}",
        "@attribute note string",
        "@data % rows follow",
        r"1.5,'a b','one\ntwo'",
        r"""2.5, "a b", "50% 'off', \"now\"" % it's""",
        "4.5\tNA\t'C:\\\\new\\u'",
        r"?,?,back\slash",
        r"9,-,'\101\t'",
    ]
    table = read_content(tmp_path, "\r\n".join(lines))
    assert table.measurements["x's"].fillna(0).tolist() == [1.5, 2.5, 4.5, 0, 9]
    assert table.categories["kind"].dropna().to_dict() == {7: "a b", 8: "a b", 9: "NA", 11: "-"}
    expected = ["one\ntwo", "50% 'off', \"now\"", "C:\\newu", "back\\slash", "A\t"]
    assert table.cells["note"].tolist() == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [("1,'a", "line 5, a quote is unclosed"), ("1,a b", "Row 5 has 3 values"), ("{0 1}", "sparse")],
)
def test_malformed_arff_is_rejected(tmp_path, row, message):
    with pytest.raises(ValueError, match=message):
        read_content(tmp_path, f"@relation r\n@attribute x real\n@attribute s string\n@data\n{row}")


def test_som_pak_is_read_with_and_without_column_names(tmp_path):
    path = FIXTURE_DIRECTORY / "sompak.dat"
    unnamed = read_table(path)
    assert unnamed.data.shape == (24, 3)
    assert list(unnamed.data[0]) == [15.04, 9.9, 10.28]
    _, first_row, *other_rows = path.read_text().splitlines()
    lines = [
        "# synthetic",
        "3",
        "#n len wid dep",
        first_row.replace("9.9", "x") + " 7",
        *other_rows,
    ]
    (tmp_path / "named.data").write_text("\n".join(lines))
    named = read_table(tmp_path / "named.data")
    assert named.feature_names == ["len", "wid", "dep"]
    assert np.isnan(named.data[0, 1])
    np.testing.assert_array_equal(named.data[1:], unnamed.data[1:])


@pytest.mark.parametrize(
    ("name", "expected_note"),
    [
        ("r-rownames.txt", "names the rows"),
        ("aligned-tabs.txt", "Several tabs"),
        ("arff.arff", None),
        ("encoding.csv", "cp1252"),
        ("open-ended.csv", "children, open-ended values (3+)"),
    ],
)
def test_text_formats_give_the_same_values_and_report_assumptions(name, expected_note):
    table = read_table(FIXTURE_DIRECTORY / name)
    expected = read_table(FIXTURE_DIRECTORY / "sompak.dat").data
    np.testing.assert_array_equal(table.data[:, :3], expected)
    if expected_note is None:
        assert table.notes == []
    else:
        assert expected_note in " ".join(table.notes)
