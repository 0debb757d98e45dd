"""Delimited text such as CSV and TSV: detecting the separator and the quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow.compute as pc

from solisom.tables.arff import is_arff, read_arff
from solisom.tables.grid import SAMPLE_SIZE, Grid, build_grid
from solisom.tables.patterns import is_number
from solisom.tables.som_pak import read_som_pak
from solisom.tables.text_files import open_text
from solisom.tables.training_format import TrainingFormat

MAX_CELL_LENGTH = 100_000_000
SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " "}


class _QuotingError(ValueError):
    """The quotes are not valid CSV quoting."""


def read_text(
    path: Path,
    sep: str | None,
    encoding: str | None,
    text_column: str | None,
    training: TrainingFormat,
) -> Grid:
    """Read an ARFF, SOM_PAK or delimited file, which may be gzipped.

    ``text_column`` is the name of a column of documents.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    try:
        file = open_text(path, [encoding] if encoding else _list_encodings(training.encoding))
        sample_lines = list(islice((line for line in file if line.strip()), SAMPLE_SIZE))
        if not sample_lines:
            raise ValueError("The file is empty.")
        if "\0" in sample_lines[0]:
            raise UnicodeError("it contains null bytes")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"This is not readable text ({error}). Set its encoding, such as --encoding cp1251, "
            "--encoding shift_jis or --encoding utf-16-le, or save it as CSV UTF-8."
        ) from error
    file.seek(0)
    if is_arff(sample_lines):
        grid = read_arff(file)
    else:
        grid = read_som_pak(file, sample_lines) or _read_delimited(
            file, sample_lines, sep, text_column, training
        )
    if not encoding and file.encoding != "utf-8":
        grid.notes.append(
            f"The text was read as {file.encoding}. If letters look wrong, set --encoding."
        )
    return grid


def _list_encodings(training_encoding: str | None) -> list[str]:
    """Return the encodings to try. UTF-8 is first, as other text is seldom valid UTF-8."""
    if training_encoding and b"\0" in "a".encode(training_encoding):
        return [training_encoding]  # ASCII text in UTF-16 or UTF-32 is valid UTF-8 too.
    return ["utf-8", training_encoding or "cp1252"]


def _read_delimited(
    file: TextIO,
    sample_lines: list[str],
    sep: str | None,
    text_column: str | None,
    training: TrainingFormat,
) -> Grid:
    """Split ``file`` at ``sep``, else at the separator of a known header, else a detected one."""
    separator = SEPARATOR_ALIASES.get(sep, sep) if sep else None
    default_separator = training.separator if training.sep else None
    header_match = None
    # Punctuation in documents could be mistaken for a separator, so use the header line.
    if text_column or default_separator:
        name = text_column or training.column_names[0]
        header_match = _find_header_separator(name, sample_lines, f"{default_separator or ''}\t;|,")
        separator = separator or (header_match[1] if header_match else default_separator)
    if text_column:
        sample_lines = [header_match[0] if header_match else sample_lines[0]]
        separator = separator or max("\t;|,", key=sample_lines[0].count)
    separator = separator or _detect_separator(sample_lines)
    if len(separator) != 1:
        raise ValueError(f"--sep must be one character, tab or space, got {sep!r}.")
    grid = _parse_cells(file, separator, "".join(sample_lines))
    if separator == "\t" and _has_alignment_tabs(grid):
        rows = zip(*(column.to_pylist() for column in grid.columns), strict=True)
        grid = build_grid([*filter(str.strip, row)] for row in rows)
        grid.notes.append("Several tabs in a row were read as one.")
    return replace(grid, separator=separator)


def _detect_separator(lines: list[str]) -> str:
    """Return the separator that splits ``lines`` and puts the most characters in numeric cells.

    Ties go to a first row of the modal width, and then to the most rows of that width.
    """
    scores = {}
    widths = {}
    for separator in "\t;|, ":
        truncated_lines = (line[: 5 * SAMPLE_SIZE] for line in lines)
        rows = list(csv.reader(truncated_lines, delimiter=separator, skipinitialspace=True))
        width, row_count = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0]
        numeric_length = sum(
            len(cell.strip()) for row in rows for cell in row if is_number(cell.strip())
        )
        if width > 1:
            scores[separator] = (numeric_length, len(rows[0]) == width, row_count)
            widths[separator] = width
    # Spaces also occur within cells. Against another candidate, a space must yield numeric cells,
    # and the other must yield neither numeric cells nor a first row of the modal width.
    other_scores = [score for separator, score in scores.items() if separator != " "]
    has_plausible_other = any(any(score[:2]) for score in other_scores)
    if " " in scores and other_scores and (not scores[" "][0] or has_plausible_other):
        del scores[" "]
    # An unclosed quote hides the separators below it, but not those of the first line.
    best = max(scores, key=scores.__getitem__, default=max("\t;|", key=lines[0].count))
    body = lines[1:]
    is_ambiguous = (best, widths.get(best)) == (",", 2) and "," not in lines[0]
    if is_ambiguous and all(is_number(line.strip()) for line in body):
        raise ValueError(
            f"{body[-1].strip()!r} could be one number or two. "
            "Use --sep tab if the file has one column, or --sep , if it has two."
        )
    return best


def _find_header_separator(name: str, lines: list[str], separators: str) -> tuple[str, str] | None:
    """Return the first line that has ``name`` as a cell, and the separator that makes it one."""
    for line, separator in product(lines, separators):
        cells = (cell.strip(' "\r\n\ufeff').casefold() for cell in line.split(separator))
        if name.strip().casefold() in cells:
            return line, separator
    return None


def _parse_cells(file: TextIO, separator: str, sample: str) -> Grid:
    """Split ``file`` into cells, with its quotes as CSV quoting or else as literal characters.

    Spreadsheets and pandas quote cells, but plain TSV has no quoting. Quotes are literal if the
    row lengths are more uniform that way. With commas or spaces as separators they never are.
    """
    if separator in ", ":
        return build_grid(_parse_quoted_rows(file, separator, sample))
    try:
        grid = build_grid(_parse_quoted_rows(file, separator, sample))
    except _QuotingError:
        file.seek(0)
        separator_counts = Counter(line.count(separator) for line in file if line.strip())
        modal_count = separator_counts.most_common(1)[0][0]
        file.seek(0)
        if any('"' in line and line.count(separator) != modal_count for line in file):
            raise
    else:
        if not _has_literal_quotes(file, separator, grid):
            return grid
    file.seek(0)
    return build_grid(line.rstrip("\r\n").split(separator) for line in file)


def _parse_quoted_rows(lines: Iterable[str], separator: str, sample: str) -> Iterator[list[str]]:
    """Yield the cells of each row. Spaces around quotes are allowed if ``sample`` has some."""
    is_padded = separator == " " or f'{separator} "' in sample or f'" {separator}' in sample
    if separator == " ":
        lines = (line.strip(" \r\n") for line in lines)
    elif is_padded:
        closing_quote = re.compile(f'" +(?={re.escape(separator)}|\r?$)')
        lines = (closing_quote.sub('"', line) for line in lines)
    # Without strict=True, an unclosed quote merges all later rows into one cell.
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=is_padded)
    try:
        yield from reader
    except csv.Error as error:
        raise _QuotingError(
            f"At or before line {reader.line_num}, a quote is unclosed or misplaced ({error}). "
            'Put that cell in quotes, and write each quote inside it as "".'
        ) from error


def _has_literal_quotes(file: TextIO, separator: str, grid: Grid) -> bool:
    """Return whether the raw lines have more uniform lengths than the quoted rows, ``grid``."""
    row_lengths = np.asarray(grid.row_lengths)
    file.seek(0)
    if np.ptp(row_lengths) == 0 and sum(1 for _ in file) == len(row_lengths):
        return False
    file.seek(0)
    line_lengths = np.array([line.count(separator) + 1 for line in file if line.strip("\r\n")])
    # An empty line has the length 1 in the grid.
    is_empty = (row_lengths == 1) & (pc.binary_length(grid.columns[0]).to_numpy() == 0)
    if is_empty.all():
        return False
    width = np.bincount(row_lengths[~is_empty]).argmax()
    line_score = np.where(line_lengths == width, 1, -1).sum()
    row_score = np.where(row_lengths[~is_empty] == width, 1, -1).sum()
    return bool(width > 1 and line_score > row_score)


def _has_alignment_tabs(grid: Grid) -> bool:
    """Return whether all lines have equally many values, but at varying tab positions."""
    is_nonblank = grid.compute_nonblank_mask()
    is_table_row = is_nonblank.sum(axis=1) > 1  # Excludes titles and empty lines.
    masks = is_nonblank[is_table_row]
    value_counts = masks.sum(axis=1)
    row_lengths = np.asarray(grid.row_lengths)[is_table_row]
    return len(set(value_counts)) == 1 < len(set(row_lengths)) and (masks != masks[0]).any()
