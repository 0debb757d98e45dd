"""Detecting the header row from a sample of the first non-blank rows.

``cells`` is that sample, an array of strings of shape (n_rows, n_columns), and ``row_numbers``
holds the number of each of its rows in the file.
"""

import re
from collections.abc import Collection

import numpy as np

from solisom.tables.patterns import QUANTITY, is_number


def detect_header(
    cells: np.ndarray, row_numbers: np.ndarray, missing_markers: Collection[str]
) -> tuple[int, int]:
    """Find the row that holds the column names.

    Returns
    -------
    header : int
        The number of that row, or 0 if there is none.
    preamble_end : int
        The number of the last row before the data.

    Raises
    ------
    ValueError
        If a row could be either the header or data.
    """
    is_nonblank = cells != ""
    is_numeric = np.vectorize(lambda cell: bool(is_number(cell)))(cells)
    is_text = ~is_numeric & np.vectorize(lambda cell: cell.lower() not in missing_markers)(cells)
    body = slice(len(cells) // 2, None)  # The second half of the sample is assumed to be data.
    is_numeric_column = is_numeric[body].sum(axis=0) > is_text[body].sum(axis=0)
    if not is_numeric_column.any():
        return _detect_header_without_numbers(cells, row_numbers)

    # For each row. The first two count only the cells in numeric columns.
    text_counts = is_text[:, is_numeric_column].sum(axis=1)
    number_counts = is_numeric[:, is_numeric_column].sum(axis=1)
    cell_counts = is_nonblank.sum(axis=1)
    width = np.median(cell_counts[body])
    is_full_data_row = (number_counts > text_counts) & (cell_counts >= np.floor(width))

    first_column = is_nonblank[body].any(axis=0).argmax()
    has_only_first_cell = (cell_counts == 1) & (is_nonblank[:, : first_column + 1].sum(axis=1) == 1)
    is_comment = np.array([row[0].startswith("#") for row in cells]) & (cell_counts != width)
    has_text = is_text.any(axis=1)
    is_title = (width > 1) & has_text & (has_only_first_cell | is_comment)
    # A line such as "Source, the census" has no cell in the numeric columns.
    is_title |= has_text & (2 * cell_counts < width) & (text_counts + number_counts == 0)

    candidates = [
        index
        for index in range(int(np.argmax(is_full_data_row)))
        if text_counts[index] >= max(number_counts[index], 1) and not is_title[index]
    ]
    if candidates:
        # Take the row with the most cells. Of equal rows take the first, unless an empty row
        # follows it, which indicates a title.
        best = max(
            candidates, key=lambda i: (cell_counts[i], row_numbers[i + 1] == row_numbers[i] + 1, -i)
        )
        if not all(cell.isdigit() for cell in cells[best, is_numeric[best]]):
            raise _create_ambiguity_error(row_numbers[best], "it has both text and numbers")
        has_numbers_above = ((number_counts[:best] > 1) & (text_counts[:best] == 0)).any()
        if 2 * cell_counts[best] < width or has_numbers_above:
            reason = "it is mostly empty, or has numbers above it"
            raise _create_ambiguity_error(row_numbers[best], reason)
        # Rows of survey questions or units may follow. They have text in most numeric columns.
        last = best
        text_threshold = max(1, is_numeric_column.sum() / 2)
        while text_counts[last + 1] > text_threshold:
            if _has_quantity(cells[last + 1, is_numeric_column]):
                break
            last += 1
        return row_numbers[best], row_numbers[last]

    # No row has text names. The first row after the titles is data, or has numbers as names.
    first = int(np.argmin(is_title))
    if text_counts[first]:
        text = cells[first, is_numeric_column & is_text[first]][0]
        raise _create_ambiguity_error(row_numbers[first], f"it has {text!r} among numbers")
    column_mask = is_numeric_column & is_numeric[first]
    first_cells = cells[first, column_mask]
    next_scores = [_score_numeric_header(row[column_mask]) for row in cells[first + 1 : first + 6]]
    if _score_numeric_header(first_cells) > max(next_scores, default=0):
        is_range = list(first_cells) == [str(index) for index in range(len(first_cells))]
        if is_range and not all(cell.isdigit() for cell in cells[body][is_numeric[body]]):
            return row_numbers[first], row_numbers[first]  # pandas' default names: 0, 1, 2, ...
        reason = f"its numbers form a sequence ({', '.join(first_cells[:3])})"
        raise _create_ambiguity_error(row_numbers[first], reason)
    return 0, row_numbers[first] - 1


def _detect_header_without_numbers(cells: np.ndarray, row_numbers: np.ndarray) -> tuple[int, int]:
    """:func:`detect_header` for a table of text. A column's name does not recur in its cells."""
    is_nonblank = cells != ""
    cell_counts = is_nonblank.sum(axis=1)
    first = int(np.argmax(2 * cell_counts > cell_counts.max()))
    is_repeated = is_nonblank[first] & (cells[first + 1 :] == cells[first]).any(axis=0)
    if is_repeated.mean() > 0.5:
        return 0, row_numbers[first] - 1
    return row_numbers[first], row_numbers[first]


def _score_numeric_header(row: np.ndarray) -> int:
    """Score how much the numbers in ``row`` resemble column names.

    The score is 3 for ordered years, 2 for an arithmetic progression, 1 for an increasing
    sequence of at least 8 numbers, and 0 otherwise.
    """
    if not all(re.fullmatch(r"[0-9]+([.,][0-9]+)?", cell) for cell in row) or len(row) < 2:
        return 0
    numbers = np.array([float(cell.replace(",", ".")) for cell in row])
    steps = np.diff(numbers)
    is_integer = all(cell.isdigit() for cell in row)
    is_monotonic = (steps > 0).all() or (steps < 0).all()
    if is_integer and 1800 <= numbers.min() < numbers.max() <= 2100:
        return 3 if is_monotonic else 0
    is_long_enough = len(row) >= 5 or (is_integer and (len(row) > 2 or numbers[0] == 0))
    if is_monotonic and is_long_enough and np.allclose(steps, steps[0]):
        return 2
    return int((steps > 0).all() and len(row) >= 8)


def _has_quantity(row: np.ndarray) -> bool:
    return any(re.fullmatch(QUANTITY, cell) for cell in row)


def _create_ambiguity_error(row_number: int, reason: str) -> ValueError:
    return ValueError(
        f"Row {row_number} could be the header or data: {reason}. "
        f"Use --header {row_number} if it names the columns, or --header 0 if no row does."
    )
