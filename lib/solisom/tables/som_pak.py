"""The data format of SOM_PAK and the SOM Toolbox, whose first line is the number of features."""

import re
from dataclasses import replace
from typing import TextIO

from solisom.tables.grid import Grid, build_grid
from solisom.tables.patterns import is_number

_MISSING_MARKER = "x"


def read_som_pak(file: TextIO, sample_lines: list[str]) -> Grid | None:
    """Read ``file``, or return None without reading if ``sample_lines`` have another format."""
    first_line, *data_lines = [line for line in sample_lines if not line.startswith("#")] or [""]
    if not (data_lines and re.fullmatch(r"[0-9]+( (hexa|rect) .*)?", " ".join(first_line.split()))):
        return None
    feature_count = int(first_line.split()[0])
    sample_rows = [line.split() for line in data_lines]
    value_counts = (
        sum(cell == _MISSING_MARKER or bool(is_number(cell)) for cell in row[:feature_count])
        for row in sample_rows
    )
    if max(map(len, sample_rows)) < 2 or any(count != feature_count for count in value_counts):
        return None

    # The first line and comments become empty rows, so that row numbers equal line numbers.
    rows = (line.split() if line != first_line and line[0] != "#" else [] for line in file)
    grid = build_grid(
        ["" if cell == _MISSING_MARKER else cell for cell in row[:feature_count]]
        + row[feature_count:]
        for row in rows
    )
    declared_names = next((line.split()[1:] for line in sample_lines if line.startswith("#n ")), [])
    names = (declared_names[:feature_count] + [""] * len(grid.columns))[: len(grid.columns)]
    label_columns = set(range(feature_count, len(names)))
    return replace(
        grid, column_names=names, row_lengths=None, separator=" ", index_columns=label_columns
    )
