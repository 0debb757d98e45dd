"""Reading a file into a ``Table``: numeric features, and the original text of every cell."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from solisom._utils.checks import check_choice, check_integer, suggest_name
from solisom.tables.columns import Column, parse_columns
from solisom.tables.decimals import parse_numbers
from solisom.tables.formats import read_grid
from solisom.tables.grid import Grid
from solisom.tables.layout import (
    compute_row_checksums,
    extract_table,
    find_row_with_names,
    make_names_unique,
    normalize_name,
)
from solisom.tables.patterns import MISSING_MARKERS
from solisom.tables.roles import infer_roles
from solisom.tables.table import Table
from solisom.tables.training_format import TrainingFormat
from solisom.tables.validation import reject_sentinels, reject_totals_row

# The columns that an analysis appends. A file with all RESULT_COLUMNS is an earlier output.
RESULT_COLUMNS = ("som_row", "som_col", "cluster", "novelty")
_OTHER_OUTPUT_COLUMNS = ("unusual", "stands_out", "odd_column", "file_row_number")
_STRING_DTYPE = pd.StringDtype("pyarrow")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of :func:`read_table`."""

    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    label: str | None = None
    text: str | None = None
    header: int | None = None
    skip: Sequence[int] = ()
    na: Sequence[str] = ()
    real: Sequence[float] = ()
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.header is not None:
            check_integer("header", self.header, low=0)
        if self.decimal is not None:
            check_choice("decimal mark", self.decimal, ".,")
        if self.text and self.columns:
            raise ValueError(
                "Rows are compared by --text or by --columns, not by both; "
                f"got text={self.text!r}, columns={list(self.columns)!r}."
            )

    @property
    def missing_markers(self) -> frozenset[str]:
        """The default missing-value markers and those of ``na``, in lower case."""
        return MISSING_MARKERS | {marker.strip().lower() for marker in self.na}


def read_table(
    path: str | Path,
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    label: str | None = None,
    text: str | None = None,
    header: int | None = None,
    skip: Sequence[int] = (),
    na: Sequence[str] = (),
    real: Sequence[float] = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a CSV, TSV, ARFF, SOM_PAK, .xlsx, .xls, .ods, Parquet or .npy file.

    Parameters
    ----------
    path : str or Path
        The file. An unknown suffix means delimited text, which may be gzipped.
    columns : list of str, optional
        The columns to use, in this order. By default, all that hold numbers or categories,
        except identifiers, row numbers, dates, classes and constants.
    ignore : list of str
        Columns to exclude from that default.
    categories : list of str
        Columns to read as categorical, even if they are written as numbers.
    label : str, optional
        A column of known classes, which becomes ``target``.
    text : str, optional
        A column of documents. It becomes ``texts``, and no column is a measurement.
    header : int, optional
        The number of the row that names the columns, from 1, or 0 if no row does.
    skip : list of int
        Numbers of rows to exclude, such as units or totals.
    na : list of str
        Missing-value markers, in addition to the default ones.
    real : list of float
        Values such as -999 that were measured, although they look like such a marker.
    sep : str, optional
        The separator. By default it is detected.
    decimal : str, optional
        The decimal mark. By default it is detected.
    encoding : str, optional
        The encoding of a text file, if it is none of UTF-8, UTF-16 and cp1252.
    sheet : str, optional
        The sheet of a workbook, where several hold numbers.

    Returns
    -------
    Table

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large. The message names the cause and the
        option that resolves it.
    """
    path = Path(path).expanduser()
    options = ReadOptions(
        columns=columns,
        ignore=ignore,
        categories=categories,
        label=label,
        text=text,
        header=header,
        skip=skip,
        na=na,
        real=real,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    with prefix_errors(path):
        grid, names = read_cells(path, options, TrainingFormat())
        return build_table(grid, names, options, TrainingFormat())


@contextmanager
def prefix_errors(path: Path) -> Iterator[None]:
    """Put the file's name before the message of a ``ValueError``."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def read_cells(
    path: Path, options: ReadOptions, training: TrainingFormat
) -> tuple[Grid, list[str]]:
    """Return the cells of the table in ``path``, and a unique name for each of its columns."""
    grid = read_grid(path, options.sep, options.encoding, options.sheet, options.text, training)
    header = options.header
    if header is None and (options.text or training.header is not None):
        expected_names = [options.text] if options.text else training.column_names
        header = find_row_with_names(grid, expected_names) or training.header
    checksums = compute_row_checksums(grid, [*options.skip, *training.skipped_rows])
    skipped_rows = {
        row_number: checksum
        for row_number, checksum in checksums.items()
        if row_number in options.skip or checksum == training.skipped_rows[row_number]
    }
    grid = extract_table(grid, header, skipped_rows, options.missing_markers)
    header_names = grid.column_names or []
    names = make_names_unique(name or f"column_{i + 1}" for i, name in enumerate(header_names))
    if renamed := [new for old, new in zip(header_names, names, strict=True) if old and old != new]:
        grid.notes.append(f"Repeated names were numbered: {', '.join(renamed)}.")
    return replace(grid, skipped_rows=skipped_rows), names


def build_table(
    grid: Grid, names: list[str], options: ReadOptions, training: TrainingFormat
) -> Table:
    """Infer the role of each column of ``grid``, and parse those that a model can use."""
    cells = pa.table(grid.columns, names).to_pandas(types_mapper=lambda _: _STRING_DTYPE)
    cells.index = pd.Index(grid.row_numbers)
    label = resolve_column_names([options.label], names)[0] if options.label else None
    target = cells[label].str.strip().to_numpy(dtype=object) if label else None
    source = _describe_source(grid, options)
    if options.text:
        source["text"] = resolve_column_names([options.text], names)[0]
        excluded = {name: "label" if name == label else "not chosen" for name in names}
        del excluded[source["text"]]
        _reject_uncomputed_formulas(grid, names, excluded)
        return Table(np.empty((len(cells), 0)), [], target, cells, excluded, grid.notes, source)

    parsed_columns = parse_columns(names, grid.columns, grid.row_numbers, options.missing_markers)
    columns = dict(zip(names, parsed_columns, strict=True))
    roles = infer_roles(grid, columns, resolve_column_names(options.categories, names))
    selected = resolve_column_names(options.columns, names) if options.columns else None
    ignored = resolve_column_names(options.ignore, names)
    excluded = _find_excluded_columns(roles, selected, ignored, label)
    _reject_uncomputed_formulas(grid, names, excluded)
    feature_names = [name for name in selected or names if name not in excluded]
    if not (feature_names or selected):
        _check_category_count(excluded)

    constant_names = [name for name, reason in excluded.items() if reason == "constant"]
    numeric_constant_names = [name for name in constant_names if columns[name].is_numeric.all()]
    numeric_names = feature_names + numeric_constant_names
    values, file_decimal = parse_numbers(
        grid, columns, numeric_names, options.decimal, options.na, training
    )
    data = np.ascontiguousarray(values[:, : len(feature_names)])
    reject_totals_row(cells, data)
    reject_sentinels(pd.DataFrame(data, cells.index, feature_names, copy=False), options.real)
    source["format"]["decimal"] = file_decimal
    source["units"] = {name: columns[name].unit for name in numeric_names if columns[name].unit}

    notes = list(grid.notes)
    notes += filter(None, (_describe_open_ended_values(columns[name]) for name in feature_names))
    if classes := [name for name, reason in excluded.items() if reason == "class" and not label]:
        notes.append(f"To compare the clusters with the known classes, add --label {classes[0]}.")

    declared_levels = {names[index]: levels for index, levels in grid.declared_levels.items()}

    def parse_categories(column_names: list[str]) -> pd.DataFrame:
        categoricals = {
            name: columns[name].parse_categories(declared_levels.get(name), options.na)
            for name in column_names
        }
        return pd.DataFrame(categoricals, cells.index)

    # Categories that were not selected are still used to describe the clusters.
    category_names = [
        name
        for name, reason in excluded.items()
        if roles[name] == "category" and reason in ("category", "not chosen")
    ]
    categories = parse_categories(category_names)
    constants = pd.DataFrame(values[:, len(feature_names) :], cells.index, numeric_constant_names)
    text_constants = parse_categories([name for name in constant_names if name not in constants])
    return Table(
        data=data,
        feature_names=feature_names,
        target=target,
        cells=cells,
        carried=excluded,
        notes=notes,
        source=source,
        categories=categories,
        is_chosen=bool(selected),
        constants=constants.join(text_constants).dropna(axis=1, how="all"),
    )


def _describe_source(grid: Grid, options: ReadOptions) -> dict[str, Any]:
    """Return the part of ``Table.source`` that does not depend on the values of the cells."""
    return {
        "na": list(options.na),
        "real": list(options.real),
        "width": len(grid.columns),
        "format": {  # The fields of TrainingFormat
            "sep": options.sep,
            "encoding": options.encoding,
            "sheet": options.sheet,
            "header": options.header,
            "skipped_rows": grid.skipped_rows,
            "separator": grid.separator,
        },
    }


def resolve_column_names(requested_names: Iterable[str], names: list[str]) -> list[str]:
    """Look up ``requested_names`` in ``names``: an exact match, else a unique caseless one."""
    resolved_names = []
    exact_names = set(names)
    for requested in map(normalize_name, requested_names):
        if requested in exact_names:
            matches = [requested]
        else:
            matches = [name for name in names if name.casefold() == requested.casefold()]
        if len(matches) != 1:
            suggestion = suggest_name(requested, names[:200])
            raise ValueError(f"There is no column {requested!r}. {suggestion}")
        resolved_names += matches
    return list(dict.fromkeys(resolved_names))


def _find_excluded_columns(
    roles: dict[str, str | None], selected: list[str] | None, ignored: list[str], label: str | None
) -> dict[str, str]:
    """Return the reason for each column that is not a feature. Options override ``roles``."""
    overrides = dict.fromkeys(ignored, "ignored") | ({label: "label"} if label else {})
    if selected:
        if conflicts := [name for name in selected if name in overrides]:
            raise ValueError(f"Column {conflicts[0]!r} is in --columns and in --ignore or --label.")
        selected_roles = {
            name: "category" if roles[name] == "category" else None for name in selected
        }
        roles = dict.fromkeys(roles, "not chosen") | selected_roles
    elif set(RESULT_COLUMNS) <= set(roles):
        output_columns = [*RESULT_COLUMNS, *_OTHER_OUTPUT_COLUMNS]
        overrides = dict.fromkeys(output_columns, "earlier result") | overrides
    return {name: reason for name, role in roles.items() if (reason := overrides.get(name, role))}


def _check_category_count(excluded: dict[str, str]) -> None:
    """Raise ``ValueError`` unless a table without features has two categorical columns."""
    if list(excluded.values()).count("category") < 2:
        first_items = list(excluded.items())[:12]
        summary = ", ".join(f"{name[:40]!r} ({reason})" for name, reason in first_items)
        raise ValueError(
            "No column holds measurements, and fewer than two hold categories. "
            f"Found: {summary}. Select columns with --columns or --text, or set --sep or --header."
        )


def _reject_uncomputed_formulas(grid: Grid, names: list[str], excluded: dict[str, str]) -> None:
    """Raise ``ValueError`` for a formula without a result, unless an option excluded its cell."""
    for row_number, column_index in grid.uncomputed_cells:
        name = names[column_index]
        if excluded.get(name) not in ("ignored", "not chosen") and row_number in grid.row_numbers:
            raise ValueError(
                f"Row {row_number}, column {name!r} holds a formula whose result was not stored. "
                "Open the file in Excel and save it, or exclude the column with --ignore."
            )


def _describe_open_ended_values(column: Column) -> str | None:
    """Return the note on cells such as <0.05 and 3+, if ``column`` has any."""
    if not column.is_open_ended.any():
        return None
    examples = column.cells.filter(column.is_open_ended).unique().to_pylist()[:3]
    return (
        f"In column {column.name}, open-ended values ({', '.join(examples)}) were taken as the "
        f"number that they name. Cells: {column.is_open_ended.sum():,}."
    )
