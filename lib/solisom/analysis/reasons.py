"""Why a row is unusual: its value in ``odd_column``, compared with that of its nearest inliers."""

import numpy as np
import pandas as pd

from solisom._kernels.neighbors import find_nearest_rows
from solisom.analysis.formatting import truncate_text
from solisom.analysis.outliers import NEIGHBOR_COUNT, find_deviating_columns
from solisom.table_model import PreparedTable, TableModel
from solisom.tables import Table


def explain_unusual_rows(
    table: Table,
    model: TableModel,
    prepared: PreparedTable,
    results: pd.DataFrame,
    row_numbers: pd.Index,
) -> pd.DataFrame:
    """Return a ``Reason`` and the ``Similar rows`` for each of the unusual rows ``row_numbers``.

    ``prepared`` and ``results``, from ``score_table``, cover the whole training ``table``.
    """
    variables = table.variables
    inliers = variables[~results["unusual"].fillna(True)]
    inlier_points = prepared.imputed[prepared.get_indices(inliers.index)]
    explanations = {}
    for name, group in results.loc[row_numbers].groupby("odd_column", dropna=False):
        is_category = name in model.levels_ or name in model.expected_values_
        is_measurement = pd.notna(name) and not is_category
        if is_measurement and len(model.columns_) > 1 and inliers[name].notna().any():
            # An extreme measurement would determine its own neighbours, so exclude its column.
            candidate_indices = np.flatnonzero(inliers[name].notna())
            is_other = model.owners != name
            candidates = inlier_points[np.ix_(candidate_indices, is_other)]
            points = prepared.imputed[prepared.get_indices(group.index)]
            queries = points[:, is_other].clip(-1e9, 1e9)
            nearest_indices = find_nearest_rows(queries, candidates, NEIGHBOR_COUNT)[0]
            neighbor_indices = candidate_indices[nearest_indices]
        else:
            # The rows that determined odd_column, which the model stores without their numbers.
            neighbors = np.concatenate(find_deviating_columns(model, prepared, group.index)[1])
            nearest_indices = find_nearest_rows(neighbors, inlier_points, 1)[0]
            neighbor_indices = nearest_indices.reshape(len(group), -1)

        for row_number, indices in zip(group.index, neighbor_indices, strict=True):
            reason = "No single column: the combination of values is unusual"
            if pd.notna(name):
                value = variables.at[row_number, name]
                cells = table.cells[name]
                cell = "missing" if pd.isna(value) else truncate_text(cells[row_number].strip())
                clause = _describe_neighbors(inliers[name].iloc[indices], value, cells, is_category)
                reason = f"{name} is {cell}{clause}"
            neighbor_numbers = ", ".join(map(str, sorted(inliers.index[indices])))
            explanations[row_number] = {"Reason": reason, "Similar rows": neighbor_numbers}
    return pd.DataFrame([explanations[number] for number in row_numbers], row_numbers)


def _describe_neighbors(
    neighbor_values: pd.Series, value: object, cells: pd.Series, is_category: bool
) -> str:
    """Return a clause with the neighbours' majority level or median, or "" if that is ``value``."""
    if is_category:
        codes = pd.Series(pd.factorize(neighbor_values)[0], neighbor_values.index)
        candidates = neighbor_values[codes.map(codes.value_counts()) > len(neighbor_values) / 2]
    else:
        candidates = neighbor_values.sort_values().iloc[len(neighbor_values) // 2 :]
    if candidates.empty:
        return ", unlike most of the similar rows"
    typical_value = candidates.iloc[0]
    if pd.isna(typical_value):
        return "" if pd.isna(value) else "; in similar rows it is missing"
    if typical_value == value:
        return ""
    cell = truncate_text(cells[candidates.index[0]].strip())
    return f"; similar rows have {'' if is_category else 'about '}{cell}"
