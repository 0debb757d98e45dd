"""Constant and binary columns, in which any other value is unusual whatever its distance."""

import math
from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from solisom.tables.encoding import find_level_indices

# At most this fraction of the training rows, rounded up, is unusual for having a rare value.
MAX_RARE_FRACTION = 0.03


def find_constant_columns(table: pd.DataFrame) -> list[Hashable]:
    """Return the constant columns' names. One string with missing values is a checkbox instead."""
    numeric_columns = table.select_dtypes("number")
    constant_names = set(numeric_columns.columns[numeric_columns.min() == numeric_columns.max()])
    text_columns = table.select_dtypes(exclude="number")
    constant_names.update(
        name for name in text_columns if text_columns[name].nunique(dropna=False) == 1
    )
    return [name for name in table if name in constant_names]


def find_expected_values(table: pd.DataFrame) -> dict[Hashable, list]:
    """Return the ordinary values of each constant column, and of each binary numeric column.

    The rarer of two values is excluded if very few rows have it, such as one 5000 among 5s.
    """
    constants = table[find_constant_columns(table)]
    expected = {name: column.dropna().iloc[:1].tolist() for name, column in constants.items()}
    numeric_columns = table.select_dtypes("number")
    values = numeric_columns.to_numpy(dtype=float)
    low = np.fmin.reduce(values, axis=0)
    high = np.fmax.reduce(values, axis=0)
    rare_counts = {}
    for index in np.flatnonzero((low < high) & ~((values > low) & (values < high)).any(axis=0)):
        counts = numeric_columns.iloc[:, index].value_counts()
        expected[counts.index.name] = counts.index.tolist()
        is_flag = (low[index], high[index]) == (0, 1)  # A flag that is set twice is merely rare.
        if counts.iloc[1] < counts.iloc[0] and (counts.iloc[1] == 1 or not is_flag):
            rare_counts[counts.index.name] = counts.iloc[1]
    # In a sparse table most rows have some rare value, which then is ordinary.
    all_counts = np.array(list(rare_counts.values()))
    for name, count in rare_counts.items():
        if all_counts[all_counts <= count].sum() <= math.ceil(MAX_RARE_FRACTION * len(table)):
            expected[name].pop()
    return expected


def find_unexpected_values(
    table: pd.DataFrame, expected: Mapping[Hashable, Collection]
) -> pd.DataFrame:
    """Return a mask of the values not in ``expected``, for those of its columns in ``table``."""
    masks = {
        name: table[name].notna().to_numpy() & (find_level_indices(table[name], values) < 0)
        for name, values in expected.items()
        if name in table
    }
    return pd.DataFrame(masks, table.index)
