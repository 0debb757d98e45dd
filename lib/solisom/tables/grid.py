"""The cells of a file as strings, independent of its format, and the size limits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
MAX_BYTES = 4_000_000_000
# The number of rows, and of columns, from which the layout of a file is detected.
SAMPLE_SIZE = 200


@dataclass
class Grid:
    """The cells of a file, and the metadata that its format provides.

    Row and column *indices* count from 0 in the grid. Row *numbers* count from 1 in the file.

    Attributes
    ----------
    columns : list of ChunkedArray
        The cells as strings, one array of length n_rows for each column.
    row_numbers : ndarray of shape (n_rows,)
    column_names : list of str, optional
        Set if the format stores them separately from the rows, or once the header is found.
    row_lengths : ndarray of shape (n_rows,), optional
        The number of cells in each line of a delimited file.
    separator : str, optional
        None for a file that is not text.
    typed_columns : set of int
        The indices of the columns that the format stores as numbers, not as text.
    declared_levels : dict
        The declared categories of a column, by column index.
    index_columns : set of int
        The indices of the columns that the format reserves for row labels.
    uncomputed_cells : list of (int, int)
        The row number and column index of each formula without a stored result.
    skipped_rows : dict
        The checksum of each skipped row, by row number.
    notes : list of str
        Messages for the user about what was skipped or assumed.
    """

    columns: list[pa.ChunkedArray]
    row_numbers: np.ndarray
    column_names: list[str] | None = None
    row_lengths: np.ndarray | None = None
    separator: str | None = None
    typed_columns: set[int] = field(default_factory=set)
    declared_levels: Mapping[int, Sequence[str]] = field(default_factory=dict)
    index_columns: set[int] = field(default_factory=set)
    uncomputed_cells: list[tuple[int, int]] = field(default_factory=list)
    skipped_rows: dict[int, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def compute_nonblank_mask(self) -> np.ndarray:
        """Return which cells hold more than whitespace, with shape (n_rows, n_columns)."""
        lengths = pc.binary_length(pc.utf8_trim_whitespace(concatenate_columns(self.columns)))
        return (lengths.to_numpy() > 0).reshape(len(self.columns), -1).T

    def get_cells(
        self, row_indices: Sequence[int] | np.ndarray, max_columns: int | None = None
    ) -> np.ndarray:
        """Return trimmed cells as Python strings, with shape (len(row_indices), n_columns)."""
        columns = take_rows(self.columns[:max_columns], row_indices)
        cells = pc.utf8_trim_whitespace(concatenate_columns(columns))
        return cells.to_numpy().reshape(-1, len(row_indices)).T


def concatenate_columns(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Join ``columns``, so that a wide table needs no more Arrow calls than a narrow one."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    return pa.chunked_array(chunks, pa.large_string())


def take_rows(
    columns: list[pa.ChunkedArray], row_indices: Sequence[int] | np.ndarray
) -> list[pa.ChunkedArray]:
    """Return ``columns`` with only the rows at ``row_indices``."""
    table = pa.table(columns, names=[""] * len(columns))
    return table.take(pa.array(row_indices, pa.int64())).columns


def check_byte_count(byte_count: int) -> None:
    """Raise ``ValueError`` if ``byte_count`` exceeds ``MAX_BYTES``."""
    if byte_count > MAX_BYTES:
        raise ValueError(
            f"Uncompressed, the file has at least {byte_count:,} bytes; the limit is {MAX_BYTES:,}."
        )


def check_table_size(cell_count: int, column_count: int = 1) -> None:
    """Raise ``ValueError`` if a table exceeds ``MAX_COLUMNS`` or ``MAX_CELLS``."""
    if column_count > MAX_COLUMNS:
        raise ValueError(f"The table has {column_count:,} columns; the limit is {MAX_COLUMNS:,}.")
    if cell_count > MAX_CELLS:
        raise ValueError(
            f"The table has at least {cell_count:,} cells; the limit is {MAX_CELLS:,}. "
            "Use a sample of the rows, or fewer columns."
        )


def build_grid(rows: Iterable[Sequence[str]]) -> Grid:
    """Pad ``rows`` of any lengths into a grid. One block at a time is held as Python strings."""
    rows = iter(rows)
    blocks = []
    width = 1
    row_lengths: list[int] = []
    while block := [row or [""] for row in islice(rows, max(SAMPLE_SIZE, 50_000 // width))]:
        row_lengths += map(len, block)
        width = max(width, *map(len, block))
        check_table_size(len(row_lengths) * width, width)
        block_columns = zip_longest(*block, fillvalue="")
        blocks.append([pa.array(column, pa.large_string()) for column in block_columns])
    if not blocks:
        raise ValueError("The file is empty.")
    for arrays in blocks:
        arrays += [pa.array([""] * len(arrays[0]), pa.large_string())] * (width - len(arrays))
    columns = [pa.chunked_array(chunks) for chunks in zip(*blocks, strict=True)]
    return Grid(columns, 1 + np.arange(len(row_lengths)), row_lengths=np.array(row_lengths))
