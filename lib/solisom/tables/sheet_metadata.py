"""Sheet metadata that Calamine omits: zero-padded formats and formulas without a result.

Calamine allocates a sheet's whole rectangle at once, so the size limits are checked here too.
Rows and columns count from 0.
"""

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse

import xlrd

from solisom.tables.grid import check_byte_count, check_table_size

CellRange = tuple[tuple[int, int], tuple[int, int]]  # The first and last (row, column)

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
# [MS-XLS]: the FormulaValue of an empty string, and the start of a RecalcId record.
_XLS_EMPTY_RESULT = b"\x03\x00\x00\x00\x00\x00\xff\xff"
_XLS_RECALC_ID = b"\xc1\x01\x08\x00\xc1\x01"


@dataclass
class SheetMetadata:
    """The properties of one sheet that cannot be derived from its cell values."""

    # The length to which a format such as 00000 pads a number, by row and then by column
    digit_counts: dict[int, dict[int, int]] = field(default_factory=dict)
    uncomputed_cells: list[tuple[int, int]] = field(default_factory=list)
    empty_strings_are_uncomputed: bool = False
    merged_ranges: list[CellRange] = field(default_factory=list)  # Only for .ods


def create_metadata_reader(path: Path) -> Callable[[str], SheetMetadata]:
    """Return a function that gives the metadata of the sheet with a given name."""
    suffix = path.suffix.lower()
    if suffix == ".xls":
        return partial(_read_xls_metadata, path)
    with zipfile.ZipFile(path) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()))
        if suffix == ".ods":  # Calamine loads all of its sheets on opening it.
            return _read_ods_metadata(archive).__getitem__
        return _XlsxPackage(path, archive).read_metadata


def _count_padded_digits(number_format: str) -> int:
    """Return the number of zeros in a format such as 00000, and 0 for any other format."""
    match = re.fullmatch("(00+)(;.*)?", number_format)
    return len(match[1]) if match else 0


def _read_xls_metadata(path: Path, sheet_name: str) -> SheetMetadata:
    content = path.read_bytes()
    # A program that does not calculate stores an empty string for each formula, and no RecalcId.
    is_uncomputed = _XLS_EMPTY_RESULT in content and _XLS_RECALC_ID not in content
    metadata = SheetMetadata(empty_strings_are_uncomputed=is_uncomputed)
    try:
        workbook = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        formats = [
            workbook.format_map[style.format_key].format_str or "" for style in workbook.xf_list
        ]
        style_digit_counts = list(map(_count_padded_digits, formats))
        if not any(style_digit_counts):
            return metadata
        sheet = workbook.sheet_by_name(sheet_name)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error) as error:
        raise ValueError(f"This is not a readable .xls file: {error}") from error
    for row, column in product(range(sheet.nrows), range(sheet.ncols)):
        if digit_count := style_digit_counts[sheet.cell_xf_index(row, column)]:
            metadata.digit_counts.setdefault(row, {})[column] = digit_count
    return metadata


class _XlsxPackage:
    """The parts of an .xlsx file, found through its relationships.

    Elements are matched in any namespace, because Strict Open XML has its own.
    """

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path = path
        self.members = {name.lower(): name for name in archive.namelist()}
        workbook_part = self._read_relationships(archive, "")["officeDocument"]
        workbook = fromstring(archive.read(workbook_part))
        parts = self._read_relationships(archive, workbook_part)
        self.sheet_parts = {
            sheet.get("name"): parts[value]
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for attribute, value in sheet.items()
            if attribute.endswith("}id") and value in parts
        }
        # XlsxWriter stores 0 for each formula, and asks Excel to calculate them all on opening.
        self.requests_calculation = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None

        self.style_digit_counts: dict[str | None, int] = {}
        if "styles" in parts:
            styles = fromstring(archive.read(parts["styles"]))
            formats = {
                element.get("numFmtId"): _count_padded_digits(element.get("formatCode", ""))
                for element in styles.iterfind("{*}numFmts/{*}numFmt")
            }
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                self.style_digit_counts[str(index)] = formats.get(style.get("numFmtId"), 0)
        self.string_lengths = []
        if "sharedStrings" in parts:
            strings = _iterate_elements(archive, parts["sharedStrings"], "}si")
            self.string_lengths = [sum(map(len, string.itertext())) for string in strings]

    def _read_relationships(self, archive: zipfile.ZipFile, part: str) -> dict[str, str]:
        """Return the members that ``part`` refers to, both by their id and by their type."""
        directory, name = posixpath.split(part)
        relationships_part = self.members[
            posixpath.join(directory, "_rels", f"{name}.rels").lower()
        ]
        targets = {}
        for relationship in fromstring(archive.read(relationships_part)):
            target = posixpath.normpath(posixpath.join(directory, relationship.attrib["Target"]))
            if member := self.members.get(target.lstrip("/").lower()):
                targets[relationship.attrib["Id"]] = member
                targets[posixpath.basename(relationship.attrib["Type"])] = member
        return targets

    def read_metadata(self, sheet_name: str) -> SheetMetadata:
        """Scan the XML of one sheet."""
        metadata = SheetMetadata()
        zero_results = []
        has_other_results = False
        height = 0
        width = 0
        text_length = 0
        for row, column, cell in self._iterate_cells(sheet_name):
            if row >= height or column >= width:
                height = max(height, row + 1)
                width = max(width, column + 1)
                check_table_size(height * width, width)
            if digit_count := self.style_digit_counts.get(cell.get("s")):
                metadata.digit_counts.setdefault(row, {})[column] = digit_count
            if cell[0].tag.endswith("}f"):
                result = cell.findtext("{*}v")
                if result == "0":
                    zero_results.append((row, column))
                elif result or cell.get("t") == "str":
                    has_other_results = True
                else:
                    metadata.uncomputed_cells.append((row, column))
            elif cell.get("t") == "s" and cell[0].text:
                text_length += self.string_lengths[int(cell[0].text)]
        check_byte_count(text_length)
        if self.requests_calculation and not has_other_results:
            metadata.uncomputed_cells += zero_results
        return metadata

    def _iterate_cells(self, sheet_name: str) -> Iterator[tuple[int, int, Element]]:
        """Yield the cells that are not empty. A row or cell without ``r`` follows the last one."""
        row = -1
        with zipfile.ZipFile(self.path) as archive:
            for cells in _iterate_elements(archive, self.sheet_parts[sheet_name], "}row"):
                row = int(cells.get("r", row + 2)) - 1
                column = -1
                for cell in cells:
                    if reference := cell.get("r"):
                        letters = reference.rstrip("0123456789")
                        row = int(reference[len(letters) :]) - 1
                        column = _parse_column_letters(letters)
                    else:
                        column += 1
                    if len(cell):
                        yield row, column, cell


@cache
def _parse_column_letters(letters: str) -> int:
    """Return the index of a column reference: 0 for A, 26 for AA."""
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters.upper(), 0) - 1


def _iterate_elements(
    archive: zipfile.ZipFile, member: str, tag_endings: str | tuple[str, ...]
) -> Iterator[Element]:
    """Yield the matching elements of an XML member, and free each one afterwards."""
    with archive.open(member) as source:
        for _, element in iterparse(source):
            if element.tag.endswith(tag_endings):
                yield element
                element.clear()


def _read_ods_metadata(archive: zipfile.ZipFile) -> dict[str, SheetMetadata]:
    """Return the metadata of every sheet, by name."""

    def get_count(element: Element, name: str) -> int:
        return int(element.get(f"{_TABLE}number-{name}", 1))

    sheets = {}
    metadata = SheetMetadata()
    row = 0
    width = 0
    text_length = 0
    for element in _iterate_elements(archive, "content.xml", ("}table", "}table-row")):
        if element.tag.endswith("}table"):
            sheets[element.get(f"{_TABLE}name", "")] = metadata
            metadata = SheetMetadata()
            row = 0
            width = 0
            continue
        rows = range(row, row + get_count(element, "rows-repeated"))
        column = 0
        for cell in element:
            columns = range(column, column + get_count(cell, "columns-repeated"))
            last_row = row + get_count(cell, "rows-spanned") - 1
            last_column = column + get_count(cell, "columns-spanned") - 1
            if (last_row, last_column) != (row, column):
                metadata.merged_ranges.append(((row, column), (last_row, last_column)))
            text = "".join(cell.itertext())
            value_type = cell.get(f"{_OFFICE}value-type")
            if text or value_type:
                width = max(width, columns.stop)
                text_length += len(text) * len(rows) * len(columns)
                check_table_size(rows.stop * width, width)
                check_byte_count(text_length)
            if text.startswith("0") and len(text) > 1 and text.isdigit():
                for index in rows:
                    counts = metadata.digit_counts.setdefault(index, {})
                    counts.update(dict.fromkeys(columns, len(text)))
            if not text and cell.get(f"{_TABLE}formula"):
                # LibreOffice stores an empty string as an empty paragraph without a value.
                is_empty_string = len(cell) and value_type in (None, "string")
                if not (is_empty_string or any(name.endswith("value") for name in cell.attrib)):
                    metadata.uncomputed_cells.append((row, column))
            column = columns.stop
        row = rows.stop
    return sheets
