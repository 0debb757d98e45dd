"""Which rows are unusual, which of those are clear outliers, and in which column they deviate."""

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_chunked

from solisom.soli.novelty import estimate_outlier_threshold
from solisom.table_model import PreparedTable, TableModel
from solisom.text_model import TextModel

NEIGHBOR_COUNT = 5


def score_texts(model: TextModel, texts: pd.Series) -> pd.DataFrame:
    """Return ``model.annotate(texts)`` with the column ``unusual``."""
    results = model.annotate(texts)
    results["unusual"] = results["novelty"].astype("Float64") > model.threshold_
    return results


def score_table(model: TableModel, prepared: PreparedTable) -> pd.DataFrame:
    """Return the model's results with the columns ``unusual``, ``stands_out`` and ``odd_column``.

    ``stands_out`` marks the rows beyond the tail of the training rows' novelty. ``odd_column``
    names the column in which an unusual row deviates most from its nearest inliers.
    """
    results = model.annotate_prepared(prepared)
    novelty = results["novelty"].astype("Float64")
    results["unusual"] = novelty > model.threshold_
    results["stands_out"] = novelty > compute_outlier_limit(model)
    row_numbers = results.index[results["unusual"].to_numpy(dtype=bool, na_value=False)]
    column_names, _ = find_deviating_columns(model, prepared, row_numbers)
    results["odd_column"] = pd.Series(column_names, row_numbers)
    return results


def compute_outlier_limit(model: TableModel) -> float:
    """Return the novelty above which a row gets ``stands_out``."""
    seed_novelty = -model.detector_.score_samples(model.detector_.seeds_)
    return max(estimate_outlier_threshold(seed_novelty), model.threshold_)


def find_deviating_columns(
    model: TableModel, prepared: PreparedTable, row_numbers: pd.Index
) -> tuple[np.ndarray, np.ndarray]:
    """Compare the rows ``row_numbers`` of ``prepared`` with the nearest inliers in ``model``.

    Returns
    -------
    column_names : ndarray of shape (n_rows,)
        The column in which the row deviates most from them, or None if there is no column in which
        it deviates from a majority. A value outside ``model.expected_values_`` takes precedence.
    neighbors : ndarray of shape (n_rows, n_neighbors, n_features)
        Those inliers, as ``model.prepare`` returns them.
    """
    if row_numbers.empty:
        return np.empty(0, object), np.empty((0, NEIGHBOR_COUNT, len(model.owners)))
    seeds = model.detector_.seeds_
    seed_novelty = -model.detector_.score_samples(seeds)
    inliers = seeds[seed_novelty <= max(model.threshold_, seed_novelty.min())]
    indices = prepared.get_indices(row_numbers)
    rows = prepared.imputed[indices]
    neighbors = inliers[_find_nearest_indices(rows.clip(-1e9, 1e9), inliers)]

    # The indicators of one categorical column are summed.
    start_indices = np.flatnonzero(~pd.Index(model.owners).duplicated())
    names = model.owners[start_indices]
    is_missing = prepared.encoded.iloc[indices].isna().to_numpy()
    squared_differences = np.where(is_missing[:, None], 0, (neighbors - rows[:, None]) ** 2)
    deviations = np.median(np.add.reduceat(squared_differences, start_indices, axis=2), axis=1)

    # Weight a category by how far the neighbours agree on another level. If a majority has one
    # level, their median is that level. A missing value has fractional indicators, so no vote.
    indicators = neighbors + model.map_[0].mean_
    matches_median = np.isclose(indicators, np.median(indicators, axis=1, keepdims=True).round())
    agreement = np.logical_and.reduceat(matches_median, start_indices, axis=2).mean(axis=1)
    is_category = pd.Index(names).isin(model.levels_)
    deviations[:, is_category] *= np.maximum(agreement[:, is_category], 1 / NEIGHBOR_COUNT)
    column_names = names[deviations.argmax(axis=1)]
    column_names[~deviations.any(axis=1)] = None
    unexpected_columns = prepared.unexpected_columns.loc[row_numbers]
    return np.where(unexpected_columns.notna(), unexpected_columns, column_names), neighbors


def _find_nearest_indices(rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the indices of each row's nearest ``candidates``, of shape (n_rows, n_neighbors).

    Categories make many distances tie. A matrix product would break the ties by rounding errors
    that depend on the other ``rows``, so each distance is summed separately.
    """
    count = min(NEIGHBOR_COUNT, len(candidates))
    chunks = pairwise_distances_chunked(rows, candidates, metric="sqeuclidean", working_memory=32)
    return np.vstack([np.argpartition(chunk, count - 1)[:, :count].copy() for chunk in chunks])
