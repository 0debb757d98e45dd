"""Reading each file format into a grid of strings, so that all formats share one parser."""

import gzip
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from solisom.tables.delimited import read_text
from solisom.tables.grid import Grid, check_byte_count, check_table_size
from solisom.tables.training_format import TrainingFormat

_UNSUPPORTED_SUFFIXES = {".xlsb", ".numbers", ".npz", ".json", ".zip"}
_CORRUPT_FILE_ERRORS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    pa.ArrowException,
    KeyError,
    IndexError,
    SyntaxError,
)


def read_grid(
    path: Path,
    sep: str | None,
    encoding: str | None,
    sheet: str | None,
    text_column: str | None,
    training: TrainingFormat,
) -> Grid:
    """Read ``path`` in the format that its suffix indicates, or else as text."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    check_byte_count(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise ValueError(f"Cannot read {suffix} files. Save it as CSV, .xlsx, Parquet or .npy.")
    try:
        if suffix in {".xlsx", ".xlsm", ".xls", ".ods"}:
            from solisom.tables.workbooks import read_workbook  # Slow to import.

            return read_workbook(path, sheet, training.sheet)
        if suffix in {".parquet", ".pq"}:
            return _read_parquet(path)
        if suffix == ".npy":
            return _read_npy(path)
        return read_text(path, sep, encoding, text_column, training)
    except _CORRUPT_FILE_ERRORS as error:
        raise ValueError(f"This is not a readable {suffix} file: {error}") from error


def _convert_to_strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast ``column`` to strings, with the empty string for a null."""
    data_type = column.type
    is_opaque = "binary" in str(data_type) or isinstance(data_type, pa.BaseExtensionType)
    if is_opaque or pa.types.is_nested(data_type) or pa.types.is_temporal(data_type):
        strings = ["" if value is None else str(value) for value in column.to_pylist()]
        column = pa.chunked_array([strings])
    return column.cast(pa.large_string()).fill_null("")


def _build_grid_from_arrow(columns: Sequence[pa.ChunkedArray], names: list[str]) -> Grid:
    if not (columns and len(columns[0])):
        raise ValueError("The file is empty.")
    typed_columns = {
        index
        for index, column in enumerate(columns)
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    }
    string_columns = [_convert_to_strings(column) for column in columns]
    row_numbers = 1 + np.arange(len(columns[0]))
    return Grid(string_columns, row_numbers, names, typed_columns=typed_columns)


def _read_parquet(path: Path) -> Grid:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        _check_parquet_size(path, file.metadata)
        table = file.read()
    grid = _build_grid_from_arrow(table.columns, table.column_names)
    index_names = (table.schema.pandas_metadata or {}).get("index_columns", [])
    grid.index_columns = {i for i, name in enumerate(table.column_names) if name in index_names}
    return grid


def _check_parquet_size(path: Path, metadata: Any) -> None:
    """Check the size limits. The ``metadata`` counts a repeated string only once."""
    from pyarrow import parquet

    check_table_size(metadata.num_rows * metadata.num_columns, metadata.num_columns)
    row_groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    check_byte_count(sum(group.total_byte_size for group in row_groups))
    value_count = 0
    byte_count = 0
    dictionary_columns: list[str] = []
    prefix_columns: list[str] = []
    for index, column in enumerate(metadata.schema):
        chunks = [group.column(index) for group in row_groups]
        # A list column has several values in one row.
        column_value_count = sum(chunk.num_values for chunk in chunks)
        value_count += column_value_count
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
            byte_count += column_value_count * column.length
        elif column.physical_type == "BYTE_ARRAY":
            has_prefixes = any("DELTA" in name for chunk in chunks for name in chunk.encodings)
            (prefix_columns if has_prefixes else dictionary_columns).append(column.path)
    check_table_size(value_count)
    check_byte_count(byte_count)
    # Arrow cannot keep delta-encoded strings as a dictionary, so read those in small batches.
    with parquet.ParquetFile(path, read_dictionary=dictionary_columns) as file:
        for columns, batch_size in (dictionary_columns, 1 << 20), (prefix_columns, 64):
            for batch in file.iter_batches(batch_size, columns=columns) if columns else ():
                byte_count += sum(map(_count_decoded_bytes, batch.columns))
                check_byte_count(byte_count)


def _count_decoded_bytes(array: pa.Array) -> int:
    """Return the size of ``array`` once each of its dictionaries is expanded."""
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_count_decoded_bytes, array.flatten()))
    if pa.types.is_nested(array.type):
        return _count_decoded_bytes(array.values)
    return array.nbytes


def _read_npy(path: Path) -> Grid:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"This is not a readable .npy file of numbers: {error}") from error
    names = list(array.dtype.names or [])
    if array.ndim not in ((1,) if names else (1, 2)) or not array.size:
        raise ValueError(f"The array has shape {array.shape}; expected rows and columns.")
    width = len(names) or array.size // len(array)
    check_table_size(len(array) * width, width)
    columns = [array[name] for name in names] or list(array.reshape(len(array), -1).T)
    # Arrow requires native byte order.
    arrow_columns = [
        pa.chunked_array([np.asarray(column, column.dtype.newbyteorder("="))]) for column in columns
    ]
    return _build_grid_from_arrow(arrow_columns, names or [""] * width)
