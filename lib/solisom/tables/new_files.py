"""Reading a file for a fitted model, with the reading options of its training file."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from solisom.tables.reading import (
    ReadOptions,
    build_table,
    prefix_errors,
    read_cells,
    resolve_column_names,
)
from solisom.tables.table import Table
from solisom.tables.training_format import TrainingFormat


def read_new_table(
    path: Path,
    source: Mapping[str, Any],
    options: ReadOptions,
    *,
    required_columns: Sequence[str] = (),
    optional_columns: Sequence[str] = (),
    levels: Mapping[Hashable, Sequence[Any]] | None = None,
) -> tuple[Table, dict[str, str]]:
    """Read the columns that a model scores, and check them against its training file.

    Parameters
    ----------
    path : Path
    source : dict
        The ``source`` of the training ``Table``. Earlier releases stored fewer keys.
    options : ReadOptions
        The user's options for this file. They override those of the training file.
    required_columns, optional_columns : list of str
        The model's names of the columns that the file must have, and of those that it may have.
    levels : dict, optional
        For each of those columns that held text in training, its categories.

    Returns
    -------
    table : Table
    model_names : dict
        The model's name for each of those columns of ``table``. It may differ in case.
    """
    path = path.expanduser()
    levels = levels or {}
    column_names = [options.text] if options.text else required_columns
    training = TrainingFormat(**source.get("format", {}), column_names=column_names)
    options = replace(
        options,
        na=[*source.get("na", []), *options.na],
        real=[*source.get("real", []), *options.real],
    )
    with prefix_errors(path):
        grid, names = read_cells(path, options, training)
        _check_column_count(names, source.get("width", len(names)))
        casefolded_names = {name.casefold() for name in names}
        scored_names = [
            *required_columns,
            *(name for name in optional_columns if name.casefold() in casefolded_names),
        ]
        model_names = dict(
            zip(resolve_column_names(scored_names, names), scored_names, strict=False)
        )
        if len(model_names) < len(scored_names):
            raise ValueError("The model has columns that differ only in case, and one is missing.")
        levels_by_name = {
            name: levels[model_name]
            for name, model_name in model_names.items()
            if model_name in levels
        }
        declared_levels = {names.index(name): values for name, values in levels_by_name.items()}
        options = replace(options, columns=list(model_names), categories=list(levels_by_name))
        table = build_table(
            replace(grid, declared_levels=declared_levels), names, options, training
        )
        if "units" in source:
            _check_units(table, source["units"], model_names)
    return table, model_names


def _check_column_count(names: list[str], training_width: int) -> None:
    """Raise ``ValueError`` if columns without names cannot be matched by position."""
    is_unnamed = names == [f"column_{i + 1}" for i in range(len(names))]
    if is_unnamed and len(names) != training_width:
        raise ValueError(
            f"The file has {len(names)} columns and no header, but the model's file had "
            f"{training_width}, so they cannot be matched. Give it the same columns."
        )


def _check_units(
    table: Table, training_units: Mapping[str, str], model_names: Mapping[str, str]
) -> None:
    """Raise ``ValueError`` if a unit differs, or only one file has it: 12.5 need not be 12.5%."""
    measurements = table.measurements
    for name in measurements.columns[measurements.notna().any()]:
        unit = table.source["units"].get(name, "plain numbers")
        training_unit = training_units.get(model_names[name], "plain numbers")
        if unit != training_unit:
            raise ValueError(
                f"Column {name!r} is in {unit}, but the model's was in {training_unit}. "
                "Use the unit of the training file."
            )
