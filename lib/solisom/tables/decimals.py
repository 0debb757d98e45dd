"""Choosing the decimal mark of each column, and parsing its numbers with that mark."""

import re
from collections.abc import Sequence

import numpy as np

from solisom.tables.columns import Column
from solisom.tables.grid import Grid
from solisom.tables.patterns import PLAIN_NUMBER
from solisom.tables.training_format import TrainingFormat


def parse_numbers(
    grid: Grid,
    columns: dict[str, Column],
    names: list[str],
    decimal: str | None,
    na: Sequence[str],
    training: TrainingFormat,
) -> tuple[np.ndarray, str | None]:
    """Parse the ``columns`` with these ``names``.

    Returns
    -------
    values : ndarray of shape (n_rows, len(names))
    decimal : str or None
        The decimal mark of the whole file, if it was given or the cells require a single one.
    """
    typed_names = {name for index, name in enumerate(columns) if index in grid.typed_columns}
    if not decimal and training.decimal and grid.separator == training.separator:
        untyped_columns = (columns[name] for name in names if name not in typed_names)
        if all(column.find_decimal_marks() <= {training.decimal} for column in untyped_columns):
            decimal = training.decimal
    # Only fully numeric columns are evidence of the file's decimal mark.
    numeric_columns = (column for column in columns.values() if column.is_numeric.all())
    file_marks = {mark for column in numeric_columns for mark in column.find_decimal_marks()}
    values = np.empty((len(grid.row_numbers), len(names)))
    for index, name in enumerate(names):
        mark = "." if name in typed_names else decimal
        mark = mark or _infer_decimal(columns[name], file_marks, grid.separator, training.decimal)
        values[:, index] = columns[name].parse_values(mark)
    # Numeric markers are compared by value, so -999 also matches -999.0.
    markers = (marker.strip().replace(",", ".") for marker in na)
    sentinels = [float(marker) for marker in markers if re.fullmatch(PLAIN_NUMBER, marker)]
    values[np.isin(values, sentinels)] = np.nan
    return values, decimal or (min(file_marks) if len(file_marks) == 1 else None)


def _infer_decimal(
    column: Column, file_marks: set[str], separator: str | None, training_decimal: str | None
) -> str | None:
    """Return the mark that ``column`` requires, else that of the file, or None if ambiguous."""
    if column_marks := column.find_decimal_marks():
        return max(sorted(column_marks), key=lambda mark: column.is_valid_with[mark].sum())
    if file_marks:
        return min(file_marks) if len(file_marks) == 1 else None
    # Each cell is now like 12, 1.234 or 1,234. Use the separator's convention where it is reliable.
    if separator == ";":
        conventional = "," if column.match_pattern(".*,.*").all() else None
    else:
        has_hundreds = separator not in (",", None) and column.match_pattern("-?[0-9]{3}").any()
        conventional = None if has_hundreds or column.match_pattern(".*,.*").any() else "."
    return conventional if training_decimal in (None, conventional) else None
