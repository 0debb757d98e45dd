"""``solisom apply``: score the rows of a file with the model that ``solisom analyze`` saved."""

from pathlib import Path
from typing import Any

import pandas as pd

from solisom._utils.output_directory import OutputDirectory
from solisom.analysis.formatting import format_names, replace_unprintable
from solisom.analysis.outliers import score_table, score_texts
from solisom.analysis.rows import build_scored_csv, check_input_not_overwritten, collect_notes
from solisom.model_file import load
from solisom.table_model import TableModel
from solisom.tables import Table
from solisom.tables.encoding import format_level
from solisom.tables.expected_values import find_unexpected_values
from solisom.tables.new_files import read_new_table
from solisom.tables.reading import ReadOptions
from solisom.text_model import TextModel

# Fewer values with unknown levels than this count as new levels, never as a spelling mismatch.
MIN_MISMATCH_COUNT = 3


def apply_model(model_path: Path, input_path: Path, output_path: Path, **read_options: Any) -> None:
    """Write the rows of ``input_path`` and their results to ``output_path``, and print a summary.

    ``read_options`` are options of :func:`solisom.tables.read_table`. They override the training
    file's.
    """
    if output_path.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, got {output_path}.")
    check_input_not_overwritten(input_path, [output_path])
    model = load(model_path)
    is_text = isinstance(model, TextModel)
    if not (is_text or (isinstance(model, TableModel) and hasattr(model, "feature_names_in_"))):
        raise ValueError(
            f"{model_path} contains a {type(model).__name__} that `solisom analyze` did not "
            "create. Open it in Python with solisom.load."
        )
    source = model.source or {}
    if not is_text:
        table, model_input = _read_variables(input_path, model, ReadOptions(**read_options))
        _check_categories(model_input, model)
        used_names = list(model_input)
    elif read_options.setdefault("text", source.get("text")):
        table, _ = read_new_table(input_path, source, ReadOptions(**read_options))
        model_input = table.texts
        used_names = [table.source["text"]]
    else:
        raise ValueError(f"{model_path} contains a TextModel. Name the text column with --text.")

    # Not locked, so that other commands can write their files there.
    directory = OutputDirectory(output_path.parent)
    directory.check(output_path.name)
    if is_text:
        results = score_texts(model, model_input)
    else:
        results = score_table(model, model.prepare_table(model_input))
    directory.write(output_path.name, build_scored_csv(table, results))

    notes = collect_notes(table, model, results, model_input)
    if not is_text:
        notes += _describe_new_values(model_input, model)
    print(f"Used: {format_names(used_names)}", *map(replace_unprintable, notes), sep="\n")
    print(
        f"Rows: {len(results):,}. "
        f"Unusual (novelty above {model.threshold_:.4g}): {results['unusual'].sum():,}."
    )
    print(f"Wrote {output_path}.")


def _read_variables(
    input_path: Path, model: TableModel, options: ReadOptions
) -> tuple[Table, pd.DataFrame]:
    """Return the table, and those of its columns that ``model`` scores, under the model's names."""
    known_values = model.expected_values_ | {
        name: list(levels) for name, levels in model.levels_.items()
    }
    table, model_names = read_new_table(
        input_path,
        model.source or {},
        options,
        required_columns=model.columns_,
        optional_columns=[str(name) for name in known_values if name not in model.columns_],
        levels={name: levels for name, levels in known_values.items() if str in map(type, levels)},
    )
    return table, table.variables[list(model_names)].rename(columns=model_names)


def _check_categories(variables: pd.DataFrame, model: TableModel) -> None:
    """Raise ValueError if the categories are spelt differently from the training file's.

    The criterion is unknown levels in over a third of one column, or over half of all of them.
    """
    is_unknown = find_unexpected_values(variables, model.levels_)
    unknown_counts = is_unknown.sum()
    value_counts = variables[is_unknown.columns].count()
    is_mismatch = (unknown_counts >= MIN_MISMATCH_COUNT) & (3 * unknown_counts > value_counts)
    total_unknown = unknown_counts.sum()
    if is_mismatch.any() or (
        total_unknown >= MIN_MISMATCH_COUNT and 2 * total_unknown > value_counts.sum()
    ):
        name = (is_mismatch if is_mismatch.any() else unknown_counts).idxmax()
        unknown_levels = [*map(format_level, variables[name][is_unknown[name]].unique())]
        known_levels = [*map(format_level, model.levels_[name])]
        raise ValueError(
            f"Column {name!r} has categories that the model does not know "
            f"({format_names(unknown_levels, 6)}) in {unknown_counts[name]:,} of "
            f"{value_counts[name]:,} rows. The training file had "
            f"{format_names(known_levels, 6)}. Write the categories as it did, "
            "declare the new ones missing with --na, or analyze a file that has them."
        )


def _describe_new_values(variables: pd.DataFrame, model: TableModel) -> list[str]:
    """Return notes on values that training did not see, and on columns that were not scored."""
    notes = []
    for values, description in (
        (model.levels_, "Rows with a category that the training file lacked"),
        (
            model.expected_values_,
            "Rows that are unusual for a value that training hardly or never saw",
        ),
    ):
        counts = find_unexpected_values(variables, values).sum()
        if entries := [f"{count:,} in {name}" for name, count in counts.items() if count]:
            notes.append(f"{description}: {format_names(entries)}.")
    if absent_names := [str(name) for name in model.expected_values_ if name not in variables]:
        notes.append(f"Not in this file, so not scored: {format_names(absent_names)}.")
    return notes
