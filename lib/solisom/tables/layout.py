"""Extracting the table from a grid: its column names and rows, without titles, blanks or footer.

In this module ``is_nonblank`` is the grid's mask of shape (n_rows, n_columns), and ``body`` holds
the indices of the data rows.
"""

import unicodedata
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from solisom.tables.grid import SAMPLE_SIZE, Grid, take_rows
from solisom.tables.header import detect_header
from solisom.tables.patterns import is_number


def normalize_name(name: str) -> str:
    """Return ``name`` in Unicode NFC, with whitespace collapsed and no byte-order mark."""
    return " ".join(unicodedata.normalize("NFC", name.replace("\ufeff", "")).split())


def make_names_unique(names: Iterable[str], reserved_names: Iterable[str] = ()) -> list[str]:
    """Return ``names``, with ``_2``, ``_3``, ... appended to duplicates and ``reserved_names``."""
    names = list(names)
    original_names = set(names)
    used_names = set(reserved_names)
    unique_names = []
    for name in names:
        candidate = name
        suffix = 1
        while candidate in used_names or (suffix > 1 and candidate in original_names):
            suffix += 1
            candidate = f"{name}_{suffix}"
        used_names.add(candidate)
        unique_names.append(candidate)
    return unique_names


def find_row_with_names(grid: Grid, names: Sequence[str]) -> int | None:
    """Return the number of the first row that holds more than half of the column ``names``."""
    expected = {normalize_name(name).casefold() for name in names}
    sample = grid.get_cells(np.arange(len(grid.row_numbers))[:SAMPLE_SIZE])
    for row_number, cells in zip(grid.row_numbers, sample, strict=False):
        if 2 * len(expected & {normalize_name(cell).casefold() for cell in cells}) > len(expected):
            return int(row_number)
    return None


def compute_row_checksums(grid: Grid, row_numbers: Collection[int]) -> dict[int, int]:
    """Return a checksum of the cells of each of those rows that ``grid`` has, by row number."""
    indices = np.flatnonzero(np.isin(grid.row_numbers, list(row_numbers)))
    if not len(indices):
        return {}
    rows = grid.get_cells(indices)
    checksums = (zlib.crc32("\t".join(cells).rstrip().encode()) for cells in rows)
    return dict(zip(grid.row_numbers[indices].tolist(), checksums, strict=True))


def extract_table(
    grid: Grid, header: int | None, skip: Collection[int], missing_markers: Collection[str]
) -> Grid:
    """Return the data rows of ``grid``, with ``column_names`` set ("" for an unnamed column).

    ``header`` and ``skip`` are row numbers, as in ``read_table``.
    """
    is_nonblank = grid.compute_nonblank_mask()
    is_included = ~np.isin(grid.row_numbers, list(skip))
    notes = list(grid.notes)
    if not is_included.all():
        notes.append(f"Rows left out as asked: {np.count_nonzero(~is_included):,}.")
    if grid.column_names is not None:
        # An empty line of a text file is dropped, but an array's row of missing values is kept.
        body = np.flatnonzero(is_included & (is_nonblank.any(axis=1) | (grid.separator is None)))
        _check_row_lengths(grid, is_nonblank, body, len(grid.column_names))
        names = [normalize_name(name) for name in grid.column_names]
        named_grid = replace(grid, column_names=names, notes=notes)
        return _select_subgrid(named_grid, body, range(len(grid.columns)))

    row_indices = np.flatnonzero(is_included & is_nonblank.any(axis=1))
    row_numbers = grid.row_numbers[row_indices]
    if not len(row_numbers):
        raise ValueError("The file is empty.")
    if header is None:
        sample = grid.get_cells(row_indices[:SAMPLE_SIZE], SAMPLE_SIZE)
        header, preamble_end = detect_header(sample, row_numbers[:SAMPLE_SIZE], missing_markers)
    elif header and header not in row_numbers:
        raise ValueError(f"--header {header} names a row that is empty or not in the file.")
    else:
        preamble_end = header

    body = row_indices[row_numbers > preamble_end]
    if not len(body):
        raise ValueError("There are no rows of data below the header.")
    if footer_count := _count_footer_rows(grid, is_nonblank, body):
        footer = ", ".join(map(str, grid.row_numbers[body[-footer_count:]]))
        notes.append(f"Rows read as a footer, not as data: {footer}.")
        body = body[:-footer_count]

    names = [""] * len(grid.columns)
    header_width = None
    if header:
        names = [normalize_name(cell) for cell in grid.get_cells([header - 1])[0]]
        if grid.row_lengths is not None:
            header_width = int(grid.row_lengths[header - 1])
    if header_width and _has_row_names(grid, is_nonblank, body, header_width):
        names = ["", *names[:-1]]
        header_width += 1
        notes.append("The header is one cell short, so the first column names the rows.")
    _check_row_lengths(grid, is_nonblank, body, header_width)

    preamble = row_numbers[row_numbers <= preamble_end]
    if titles := [str(row_number) for row_number in preamble if row_number != header]:
        notes.append(f"Rows read as a title or a further header, not as data: {', '.join(titles)}.")
    if blank_count := np.count_nonzero(is_included[body[0] : body[-1] + 1]) - len(body):
        notes.append(f"Empty rows passed over: {blank_count:,}.")
    if not header:
        notes.append("There is no header, so columns are named by their position.")

    names[0] = names[0].removeprefix("# ")  # numpy.savetxt writes its header as a comment.
    used_columns = np.flatnonzero(is_nonblank[body].any(axis=0) | np.array(names, dtype=bool))
    # Without a header, columns are named by position, so an empty one must not shift the rest.
    column_indices = used_columns.tolist() if header else range(used_columns[-1] + 1)
    return _select_subgrid(replace(grid, column_names=names, notes=notes), body, column_indices)


def _count_footer_rows(grid: Grid, is_nonblank: np.ndarray, body: np.ndarray) -> int:
    """Return how many of the last rows of ``body`` are notes of one cell below a wider table."""
    if is_nonblank[body[-1]].sum() > 1:
        return 0
    lengths = grid.row_lengths
    if lengths is not None and lengths[body[-1]] == 1 < np.median(lengths[body]):
        return int(np.argmax(lengths[body][::-1] > 1))
    cell_counts = is_nonblank[body].sum(axis=1)
    # Spreadsheets pad a note with empty cells, so it could be a row with missing values.
    first_column = is_nonblank[body].any(axis=0).argmax()
    has_only_first_cell = (cell_counts == 1) & is_nonblank[body, first_column]
    footer_count = int(np.argmin(has_only_first_cell[::-1]))
    if not footer_count or cell_counts[:-footer_count].min() == 1:
        return 0
    follows_empty_row = not is_nonblank[body[-footer_count] - 1].any()
    return footer_count if follows_empty_row or (lengths is None and cell_counts.max() > 2) else 0


def _check_row_lengths(
    grid: Grid, is_nonblank: np.ndarray, body: np.ndarray, header_width: int | None
) -> None:
    """Raise ``ValueError`` for a row with too many or too few cells, which may be misaligned."""
    if grid.row_lengths is None:
        return
    lengths = grid.row_lengths[body]
    modal_length = int(np.bincount(lengths).argmax())
    width = header_width or modal_length
    is_short = lengths < min(width, modal_length)
    # A line with one non-numeric cell, such as a subheading, cannot misalign a value.
    if len(single_cell_rows := np.flatnonzero(is_short & (lengths == 1))):
        first_cells = grid.get_cells(body[single_cell_rows], max_columns=1)[:, 0]
        is_short[single_cell_rows] = [bool(is_number(cell)) for cell in first_cells]
    is_invalid = is_nonblank[body, width:].any(axis=1) | is_short
    if is_invalid.any():
        row_number = grid.row_numbers[body][is_invalid.argmax()]
        reference = "the header" if header_width else "a typical row"
        raise ValueError(
            f"Row {row_number} has {lengths[is_invalid.argmax()]} cells, but {reference} has "
            f"{width}, with the separator {grid.separator!r}. Correct the row, exclude it with "
            f"--skip {row_number}, or set --sep or --header."
        )


def _has_row_names(
    grid: Grid, is_nonblank: np.ndarray, body: np.ndarray, header_width: int
) -> bool:
    """Return whether each row starts with a label that has no header cell, as R writes them."""
    if grid.row_lengths is None or (grid.row_lengths[body] != header_width + 1).any():
        return False
    first_cells = grid.get_cells(body[:SAMPLE_SIZE], max_columns=1)[:, 0]
    has_measurements = any(is_number(cell) and not cell.isdigit() for cell in first_cells)
    is_unique = len(set(first_cells)) == len(first_cells)
    return bool(is_nonblank[body, header_width].any()) and is_unique and not has_measurements


def _select_subgrid(grid: Grid, row_indices: np.ndarray, column_indices: Iterable[int]) -> Grid:
    """Return these rows and columns of a grid with ``column_names``, and reindex its metadata."""
    if not len(row_indices):
        raise ValueError("There are no rows of data.")
    names = grid.column_names or []
    new_indices = {old: new for new, old in enumerate(column_indices) if old < len(names)}
    return replace(
        grid,
        columns=take_rows([grid.columns[i] for i in new_indices], row_indices),
        row_numbers=grid.row_numbers[row_indices],
        column_names=[names[i] for i in new_indices],
        typed_columns={new_indices[i] for i in grid.typed_columns if i in new_indices},
        declared_levels={
            new_indices[i]: levels for i, levels in grid.declared_levels.items() if i in new_indices
        },
        index_columns={new_indices[i] for i in grid.index_columns if i in new_indices},
        uncomputed_cells=[
            (row_number, new_indices[i])
            for row_number, i in grid.uncomputed_cells
            if i in new_indices
        ],
    )
