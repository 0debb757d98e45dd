"""Encoding a table's columns as numeric features: log transforms and one-hot encoding."""

from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from solisom.tables.columns import MAX_LEVELS
from solisom.tables.patterns import normalize_level


def find_category_columns(table: pd.DataFrame) -> list[Hashable]:
    """Return the names of the non-numeric columns, and of the numeric ones with two values."""
    numeric_columns = table.select_dtypes("number")
    values = numeric_columns.to_numpy(dtype=float)
    low = np.fmin.reduce(values, axis=0)
    high = np.fmax.reduce(values, axis=0)
    is_measurement = (low == high) | ((values > low) & (values < high)).any(axis=0)
    measurement_names = set(numeric_columns.columns[is_measurement])
    return [name for name in table if name not in measurement_names]


def compute_level_frequencies(column: pd.Series) -> dict[Hashable, float]:
    """Return the relative frequency of each level in ``column``, in descending order."""
    frequencies = column.astype(object).value_counts(normalize=True)
    if len(frequencies) > MAX_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {len(frequencies):,} categories; "
            f"the limit is {MAX_LEVELS}."
        )
    return dict(zip(frequencies.index.tolist(), frequencies.tolist(), strict=True))


def find_level_indices(column: pd.Series, levels: Collection[Hashable]) -> np.ndarray:
    """Return the index of each value in ``levels``, or -1 for an unknown or a missing one."""
    indices = {normalize_level(level): index for index, level in enumerate(levels)}
    indices |= {level: index for index, level in enumerate(levels)}
    codes, values = pd.factorize(column)
    return np.array([*(indices.get(x, indices.get(normalize_level(x), -1)) for x in values), -1])[
        codes
    ]


def find_log_floors(measurements: pd.DataFrame) -> dict[Hashable, float]:
    """Return the columns to log-transform, each with the value below which the scale is linear.

    Such a column has no negative value. Its positive values span a factor of 100, their middle
    90% a factor of 10, and those extend three times as far above the median as below it.
    """
    floors = {}
    for name, column in measurements.loc[:, measurements.min() >= 0].items():
        values = column.to_numpy()
        if len(positive := values[values > 0]) >= 10:
            floor, low, median, high = np.quantile(positive, [0.01, 0.05, 0.5, 0.95])
            is_wide = positive.max() >= 100 * positive.min() and high >= 10 * low
            if is_wide and high - median > 3 * (median - low):
                floors[name] = float(floor)
    return floors


def encode_table(
    table: pd.DataFrame,
    log_floors: Mapping[Hashable, float],
    levels: Mapping[Hashable, Mapping[Hashable, float]],
) -> pd.DataFrame:
    """Return the measurements of ``table``, followed by an indicator column for each level.

    A missing category is encoded as the levels' frequencies, so that it favours none. In a column
    with a single level it is an unticked checkbox, and encoded as 0. An unknown level gets only
    zeros. The log scale continues linearly below its floor, so values <= 0 stay finite.
    """
    measurements = table.drop(columns=list(levels))
    if non_numeric_names := list(measurements.select_dtypes(exclude="number")):
        raise ValueError(f"Column {non_numeric_names[0]!r} must be numeric, as it was in training.")
    values = measurements.to_numpy(dtype=float, copy=True)
    names = list(measurements)
    for name, floor in log_floors.items():
        column = measurements[name].to_numpy(dtype=float)
        index = measurements.columns.get_loc(name)
        linear_part = np.minimum(column / floor - 1, 0) / np.log(10)
        values[:, index] = np.log10(np.maximum(column, floor)) + linear_part
        names[index] = f"log10({name})"
    blocks = [values]
    for name, frequencies in levels.items():
        codes = find_level_indices(table[name], frequencies)
        is_missing = table[name].isna().to_numpy()[:, None]
        fill_values = list(frequencies.values()) if len(frequencies) > 1 else [0]
        blocks.append(np.where(is_missing, fill_values, codes[:, None] == range(len(frequencies))))
        names += [f"{name}: {format_level(level)}" for level in frequencies]
    return pd.DataFrame(np.hstack(blocks), table.index, names, copy=False)


def format_level(level: Hashable) -> str:
    """Format ``level`` as the input file most likely had it, such as "1" for 1.0."""
    return f"{level:.12g}" if isinstance(level, float) else str(level)
