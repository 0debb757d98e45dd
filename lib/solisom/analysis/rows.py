"""The input rows with their results as CSV, and notes on how they were processed."""

from pathlib import Path

import pandas as pd

from solisom.analysis.formatting import format_names
from solisom.table_model import TableModel
from solisom.tables import Table
from solisom.tables.layout import make_names_unique
from solisom.tables.writing import encode_csv
from solisom.text_model import TextModel

# Titles and blank rows are not written, so a row's position in the output is not its number.
ROW_NUMBER_COLUMN = "file_row_number"


def build_scored_csv(table: Table, results: pd.DataFrame) -> bytes:
    """Return as CSV the original cells, then ``results`` and each row's number in the file."""
    added_columns = results.round(6)  # The last bits of a score depend on the rest of its batch.
    added_columns[ROW_NUMBER_COLUMN] = table.cells.index
    cells = table.cells.rename(columns=_resolve_name_conflicts(table, added_columns))
    return encode_csv(pd.concat([cells, added_columns], axis=1))


def check_input_not_overwritten(input_path: Path, output_paths: list[Path]) -> None:
    """Raise ValueError if an output is the input file, even one that an earlier command wrote."""
    for path in output_paths:
        if path.exists() and input_path.exists() and path.samefile(input_path):
            raise ValueError(
                f"{path} is the input, and would be overwritten. Choose another --out."
            )


def get_column_roles(
    table: Table, model: TableModel | TextModel
) -> tuple[list[str], dict[str, str]]:
    """Return the names of the columns that ``model`` uses, and for each other one the reason."""
    used_names = [table.source["text"]] if isinstance(model, TextModel) else model.columns_
    reasons = dict.fromkeys(table.cells, "category") | table.carried
    return list(used_names), {name: reasons[name] for name in table.cells.columns.drop(used_names)}


def collect_notes(
    table: Table,
    model: TableModel | TextModel,
    results: pd.DataFrame,
    model_input: pd.DataFrame | pd.Series,
) -> list[str]:
    """Return notes on all assumptions about ``table`` and all processing of ``model_input``."""
    notes = list(table.notes)
    is_empty = results["novelty"].isna().to_numpy()
    if isinstance(model, TableModel):
        if model.log_floors_:
            notes.append(
                "Taken on a log scale, as their values span orders of magnitude: "
                f"{format_names(list(map(str, model.log_floors_)))}."
            )
        if incomplete_count := int(model_input[model.columns_][~is_empty].isna().any(axis=1).sum()):
            notes.append(
                f"Rows with missing values: {incomplete_count:,}, counting only the compared "
                "columns. They are placed by the values that they have, and their cells are "
                "written as typed."
            )
    if is_empty.any():
        notes.append(
            f"Rows with no value to compare, kept with empty results: {is_empty.sum():,} "
            f"(the first is row {table.cells.index[is_empty][0]})."
        )
    for old_name, new_name in _resolve_name_conflicts(table, results).items():
        notes.append(f"Your column {old_name} is written as {new_name}.")
    return notes


def _resolve_name_conflicts(table: Table, results: pd.DataFrame) -> dict[str, str]:
    """Return a new name for each input column that has the name of a result column."""
    conflicts = [name for name in table.cells if name in results or name == ROW_NUMBER_COLUMN]
    new_names = make_names_unique(
        (f"{name}_input" for name in conflicts), reserved_names=table.cells.columns
    )
    return dict(zip(conflicts, new_names, strict=True))
