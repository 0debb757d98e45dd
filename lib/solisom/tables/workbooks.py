"""Reading one sheet of a workbook as strings, formatted as a spreadsheet displays them.

Calamine reads the values of every workbook format, and ``sheet_metadata`` adds what it omits.
"""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from solisom._utils.checks import check_choice
from solisom.tables.grid import SAMPLE_SIZE, Grid, build_grid
from solisom.tables.patterns import is_number
from solisom.tables.sheet_metadata import CellRange, SheetMetadata, create_metadata_reader


def read_workbook(path: Path, sheet_name: str | None, default_sheet_name: str | None) -> Grid:
    """Read the sheet ``sheet_name``, else the default one, else the only one with numbers."""
    read_metadata = create_metadata_reader(path)
    has_merged_ranges = path.suffix.lower() != ".ods"  # Calamine does not report those of .ods.

    @lru_cache(maxsize=1)
    def load_sheet(name: str) -> tuple[CalamineSheet, SheetMetadata]:
        metadata = read_metadata(name)  # It checks the limits before Calamine allocates the cells.
        return workbook.get_sheet_by_name(name, load_merged_cells=has_merged_ranges), metadata

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            if sheet_name is None and default_sheet_name in workbook.sheet_names:
                sheet_name = default_sheet_name
            name = _choose_sheet(workbook, sheet_name, lambda name: load_sheet(name)[0])
            sheet, metadata = load_sheet(name)
    except CalamineError as error:
        raise ValueError(f"This is not a readable {path.suffix.lower()} file: {error}") from error
    grid = _convert_sheet(sheet, metadata)
    merged_ranges = sheet.merged_cell_ranges if has_merged_ranges else metadata.merged_ranges
    return _fill_merged_ranges(grid, merged_ranges)


def _choose_sheet(
    workbook: CalamineWorkbook, name: str | None, load_sheet: Callable[[str], CalamineSheet]
) -> str:
    def has_numbers(sheet_name: str) -> bool:
        rows = islice(load_sheet(sheet_name).iter_rows(), SAMPLE_SIZE)
        return any(is_number(_format_value(value)) for row in rows for value in row)

    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not sheets:
        raise ValueError("The workbook has no worksheet.")
    if name is None:
        visible_names = [
            sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible
        ]
        numeric_names = list(filter(has_numbers, visible_names))
        if len(numeric_names) > 1:
            raise ValueError(
                f"Several sheets hold numbers: {numeric_names}. Select one with --sheet."
            )
        name = (numeric_names or visible_names or [sheets[0].name])[0]
    check_choice("sheet", name, [sheet.name for sheet in sheets])
    return name


def _format_value(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)


def _convert_sheet(sheet: CalamineSheet, metadata: SheetMetadata) -> Grid:
    typed_columns: set[int] = set()
    uncomputed = list(metadata.uncomputed_cells)
    # iter_rows keeps the empty rows above the first value, but not the columns to its left.
    padding = [None] * (sheet.start[1] if sheet.start else 0)

    def format_rows() -> Iterator[list[str]]:
        for row, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
            values = [*padding, *cells]
            typed_columns.update(
                i for i, value in enumerate(values) if type(value) is float and value % 1
            )
            if metadata.empty_strings_are_uncomputed:
                uncomputed.extend((row, i) for i, value in enumerate(values) if value == "")
            texts = list(map(_format_value, values))
            for column, digit_count in metadata.digit_counts.get(row, {}).items():
                is_stored_number = column < len(values) and type(values[column]) in (int, float)
                if is_stored_number and texts[column].isdigit():
                    texts[column] = texts[column].zfill(digit_count)
            yield texts

    grid = build_grid(format_rows())
    uncomputed_cells = [(row + 1, column) for row, column in uncomputed]
    return replace(
        grid, row_lengths=None, typed_columns=typed_columns, uncomputed_cells=uncomputed_cells
    )


def _fill_merged_ranges(grid: Grid, merged_ranges: list[CellRange]) -> Grid:
    """Return ``grid`` with the value of each merged range in all of its rows."""
    if not merged_ranges:
        return grid
    values = np.column_stack([column.to_numpy() for column in grid.columns])
    for (top, left), (bottom, right) in merged_ranges:
        block = values[top : bottom + 1, left : right + 1]
        # Text that spans columns is a title. Copied across them, it would look like a header.
        if block.size:
            block[:, : None if is_number(block[0, 0]) else 1] = block[0, 0]
    return replace(grid, columns=build_grid(values.tolist()).columns)
