"""The model behind ``solisom analyze``: a SOM, clusters and novelty scores for one table."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from solisom._kernels.nearest import nearest
from solisom._kernels.threads import configure_scikit_learn
from solisom._utils.checks import MAX_NEURONS, check_integer
from solisom._utils.inputs import Seed
from solisom.gasom import GASOM
from solisom.soli import SOLI, SOLINoveltyDetector
from solisom.soli.novelty import estimate_outlier_threshold
from solisom.tables.encoding import (
    compute_level_frequencies,
    encode_table,
    find_category_columns,
    find_log_floors,
)
from solisom.tables.expected_values import (
    find_constant_columns,
    find_expected_values,
    find_unexpected_values,
)
from solisom.tables.layout import make_names_unique
from solisom.tables.reading import RESULT_COLUMNS

MIN_ROWS = 5
# Each refinement trains the SOM on all rows, so a larger table gets only a few.
LARGE_TABLE_ROWS = 50_000
LARGE_TABLE_REFINEMENTS = 4


@dataclass(frozen=True)
class PreparedTable:
    """A table that has been validated and encoded, so that no later stage repeats that work.

    Attributes
    ----------
    has_value : Series of bool, shape (n_rows,)
        Whether the row has a value in one of the model's ``columns_``.
    unexpected_columns : Series of shape (n_rows,)
        The result of :meth:`TableModel.find_unexpected_columns`.
    encoded : DataFrame of shape (has_value.sum(), n_features)
        The result of :meth:`TableModel.encode` for the rows with a value.
    imputed : ndarray of shape (has_value.sum(), n_features)
        The result of :meth:`TableModel.prepare` for the same rows.
    """

    has_value: pd.Series
    unexpected_columns: pd.Series
    encoded: pd.DataFrame
    imputed: np.ndarray

    def get_indices(self, row_labels: pd.Index) -> np.ndarray:
        """Return the positions of ``row_labels`` in ``encoded`` and ``imputed``."""
        return self.encoded.index.get_indexer(row_labels)


class TableModel(BaseEstimator):
    """Standardise the columns, select a SOM with GASOM, cluster with SOLI and score novelty.

    A positive column that spans orders of magnitude is log-transformed. Text columns, and numeric
    columns with only two values, are categorical. They are trained on if they dominate the table:
    they are at least as many as the measurements, and either have twice their total variance, or
    the measurements alone form one cluster. Constant columns are not trained on. But in those, and
    in numeric columns with two values, a value that is absent from the training rows or very rare
    in them makes a row unusual.

    NaN marks a missing value. The SOM ignores it; for clustering and novelty it is imputed from
    the row's best matching unit. A row with no value at all is not trained on and gets no result.
    Extreme outliers are excluded from the scaling and the SOM's training, but are scored unchanged.

    Parameters
    ----------
    n_clusters : int, optional
        By default SOLI decides.
    max_neurons : int, optional
        The largest map to try, at most 10,000. By default it depends on the number of rows.
    all_columns : bool, default=False
        Train on every column, even on categorical ones that do not dominate the table.
    source : dict, optional
        What ``solisom apply`` needs to know of the training file: the ``source`` of its ``Table``.
    random_state : int, optional
    progress : bool

    Attributes
    ----------
    columns_ : list
        The columns that were trained on, and that new rows must have.
    log_floors_ : dict
        The columns on a log scale, each with the value below which the scale is linear.
    levels_ : dict
        The categorical columns that were trained on, each with its levels' relative frequencies.
    map_ : Pipeline
        The ``StandardScaler`` and the ``GASOM``. The figures in ``solisom.plots`` take it, with
        rows as :meth:`encode` gives them.
    clusterer_ : SOLI
    detector_ : SOLINoveltyDetector
        Both take rows as :meth:`prepare` gives them.
    centres_ : ndarray, or None
        Where categorical columns dominate, many rows tie at the boundaries of SOLI's clusters.
        Then k-means refines the clusters, and each row gets that of the nearest of these centres.
    threshold_ : float
        The novelty above which the detector calls a row unusual.
    expected_values_ : dict
        The ordinary values of each constant column and each numeric column with two values. New
        rows need only have those that are in ``columns_``.
    unexpected_penalty_ : float
        What any other value in such a column adds to the novelty of its row.
    """

    def __init__(
        self,
        *,
        n_clusters: int | None = None,
        max_neurons: int | None = None,
        all_columns: bool = False,
        source: dict[str, Any] | None = None,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_neurons = max_neurons
        self.all_columns = all_columns
        self.source = source
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Train on the rows of ``X``, in their original units."""
        self.fit_prepare_table(X)
        return self

    def fit_prepare_table(self, X: ArrayLike) -> PreparedTable:
        """Train on ``X`` and return what :meth:`prepare_table` would, without encoding it again.

        :meta private:
        """
        table = self._validate_training_table(X)
        categories_dominate = self._fit_encoding(table.dropna(how="all"))

        has_value = table[self.columns_].notna().any(axis=1)
        encoded = self._encode_columns(table[self.columns_].dropna(how="all"))
        self.map_ = self._fit_map(encoded)
        imputed = self._scale_and_impute(encoded)

        clusterer = SOLI(n_clusters=self.n_clusters, **self._get_shared_params())
        self.clusterer_ = clusterer.fit(imputed)
        self.centres_ = None
        if categories_dominate:
            self.centres_ = _refine_centres(imputed, self.clusterer_.labels_)

        self.detector_ = SOLINoveltyDetector(**self._get_shared_params()).fit(imputed)
        self.threshold_ = -float(self.detector_.offset_)
        self.unexpected_penalty_ = self._compute_penalty() if self.expected_values_ else 0.0
        return PreparedTable(has_value, self._find_first_unexpected(table), encoded, imputed)

    def check_trainable(self, X: ArrayLike) -> pd.DataFrame:
        """Validate ``X`` and the parameters without training. Return the rows that have a value."""
        return self._validate_training_table(X).dropna(how="all")

    def encode(self, X: ArrayLike) -> pd.DataFrame:
        """Return the measurements, some as logarithms, and then the one-hot encoded categories."""
        return self._encode_columns(self._select_columns(self._align_columns(X)))

    @property
    def owners(self) -> np.ndarray:
        """For each column that :meth:`encode` returns, the table's column that it comes from."""
        measurement_names = [name for name in self.columns_ if name not in self.levels_]
        category_names = [name for name, levels in self.levels_.items() for _ in levels]
        return np.array(measurement_names + category_names, dtype=object)

    def prepare(self, X: ArrayLike) -> np.ndarray:
        """Return the encoded and standardised rows, with missing values imputed from the SOM."""
        return self._scale_and_impute(self.encode(X))

    def prepare_table(self, X: ArrayLike) -> PreparedTable:
        """Validate, encode, standardise and impute ``X``.

        :meta private:
        """
        check_is_fitted(self, "threshold_")
        table = self._align_columns(X)
        selected = self._select_columns(table)
        has_value = selected.notna().any(axis=1)
        if has_value.any():
            encoded = self._encode_columns(selected[has_value.to_numpy()])
            imputed = self._scale_and_impute(encoded)
        else:  # The scaler rejects an empty array.
            imputed = np.empty((0, len(self.owners)))
            encoded = pd.DataFrame(imputed)
        return PreparedTable(has_value, self._find_first_unexpected(table), encoded, imputed)

    def annotate(self, X: ArrayLike) -> pd.DataFrame:
        """Return each row's ``som_row``, ``som_col``, ``cluster`` and ``novelty``.

        A higher novelty is more unusual. A DataFrame's columns are matched by name. A training
        row's novelty is scored as if the row had been left out.
        """
        return self.annotate_prepared(self.prepare_table(X))

    def annotate_prepared(self, prepared: PreparedTable) -> pd.DataFrame:
        """Return what :meth:`annotate` does, for a table that has been prepared.

        :meta private:
        """
        has_value = prepared.has_value.to_numpy()
        values = np.full((len(has_value), len(RESULT_COLUMNS)), np.nan)
        if has_value.any():
            values[has_value] = self._compute_results(prepared)
        results = pd.DataFrame(values, prepared.has_value.index, list(RESULT_COLUMNS))
        is_unexpected = prepared.unexpected_columns.notna().to_numpy()
        results["novelty"] += self.unexpected_penalty_ * is_unexpected
        return results.astype(dict.fromkeys(RESULT_COLUMNS[:3], "Int64"))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's cluster, or -1 for a row with no value."""
        return self.annotate(X)["cluster"].to_numpy(dtype=int, na_value=-1)

    def divide_rows(self, prepared: PreparedTable, n_clusters: int) -> np.ndarray:
        """Return the clusters that the ``prepared`` training rows would get with ``n_clusters``.

        :meta private:
        """
        labels = self.clusterer_.labels_at(n_clusters)
        if self.centres_ is None:
            return labels
        return nearest(prepared.imputed, _refine_centres(prepared.imputed, labels))[0][:, 0]

    def find_unexpected_columns(self, X: ArrayLike) -> pd.Series:
        """Return each row's first column with a value outside ``expected_values_``, or NaN."""
        return self._find_first_unexpected(self._align_columns(X))

    def _get_shared_params(self) -> dict[str, Any]:
        return {"random_state": self.random_state, "progress": self.progress}

    def _validate_training_table(self, X: ArrayLike) -> pd.DataFrame:
        """Check ``X`` and the parameters, and return all rows of ``X`` as a DataFrame."""
        if self.max_neurons is not None:
            check_integer("max_neurons", self.max_neurons, low=4, high=MAX_NEURONS["analysis"])
        table = self._validate_table(X, reset=True)
        is_present = table.notna()
        if (is_empty := ~is_present.any()).any():
            raise ValueError(f"Column {is_empty.idxmax()!r} has only missing values.")
        row_count = int(is_present.any(axis=1).sum())
        if row_count < MIN_ROWS:
            raise ValueError(f"At least {MIN_ROWS} rows with values are needed, got {row_count}.")
        if self.n_clusters is not None:
            check_integer("The number of clusters", self.n_clusters, high=row_count)
        return table

    def _fit_encoding(self, table: pd.DataFrame) -> bool:
        """Select the columns and their encoding. Return whether categorical columns dominate."""
        self.expected_values_ = find_expected_values(table)
        constant_names = find_constant_columns(table)
        if not self.all_columns and len(constant_names) < table.shape[1]:
            table = table.drop(columns=constant_names)
        levels = {
            name: compute_level_frequencies(table[name]) for name in find_category_columns(table)
        }
        measurements = table.drop(columns=list(levels))
        self.log_floors_ = find_log_floors(measurements)
        categories_dominate = self._is_dominated_by_categories(measurements, levels)
        self.levels_ = levels if categories_dominate or self.all_columns else {}
        self.columns_ = [name for name in table if name in measurements or name in self.levels_]
        return categories_dominate

    def _is_dominated_by_categories(
        self, measurements: pd.DataFrame, levels: dict[Hashable, dict]
    ) -> bool:
        """Return whether to train on ``levels``, which otherwise only fragment the clusters."""
        measurement_count = measurements.shape[1]
        if len(levels) < measurement_count:
            return False
        category_variance = sum(
            1 - sum(frequency**2 for frequency in frequencies.values())
            for frequencies in levels.values()
        )
        if category_variance >= 2 * measurement_count:
            return True
        values = encode_table(measurements, self.log_floors_, {}).to_numpy()
        scaled = np.nan_to_num(StandardScaler().fit_transform(mask_outliers(values)))
        return SOLI(**self._get_shared_params()).fit(scaled).n_clusters_ == 1

    def _fit_map(self, encoded: pd.DataFrame) -> Pipeline:
        """Fit the scaler and GASOM on ``encoded``, without the measurements' extreme outliers."""
        measurement_count = len(self.columns_) - len(self.levels_)
        values = encoded.to_numpy().copy(order="K")  # The scaler's rounding depends on the layout.
        values[:, :measurement_count] = mask_outliers(values[:, :measurement_count])
        masked = pd.DataFrame(values, columns=encoded.columns, copy=False)
        scaler = StandardScaler().fit(masked)
        # Two levels then are as far apart as two random values of a standardised measurement.
        scaler.scale_[measurement_count:] = 1
        refinements = None if len(masked) <= LARGE_TABLE_ROWS else LARGE_TABLE_REFINEMENTS
        gasom = GASOM(
            max_neurons=self.max_neurons, refinements=refinements, **self._get_shared_params()
        )
        return make_pipeline(scaler, gasom.fit(scaler.transform(masked.dropna(how="all"))))

    def _compute_penalty(self) -> float:
        """Return a novelty well above the threshold, and above the training rows' tail."""
        novelty = -self.detector_.score_samples(self.detector_.seeds_)
        return 2 * float(max(estimate_outlier_threshold(novelty), self.threshold_)) or 1.0

    def _compute_results(self, prepared: PreparedTable) -> np.ndarray:
        """Return the ``RESULT_COLUMNS`` of the rows with a value, as an array of shape (n, 4)."""
        unit_indices = self.map_.predict(prepared.encoded)
        som_rows, som_columns = np.divmod(unit_indices, self.map_[-1].codebook_.shape[1])
        if self.centres_ is None:
            clusters = self.clusterer_.predict(prepared.imputed)
        else:
            clusters = nearest(prepared.imputed, self.centres_)[0][:, 0]
        novelty = -self.detector_.score_samples(prepared.imputed)
        return np.column_stack([som_rows, som_columns, clusters, novelty])

    def _validate_table(self, X: ArrayLike, reset: bool) -> pd.DataFrame:
        """Return ``X`` with the training columns' names, or their indices if they had no names."""
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return pd.DataFrame(X).set_axis(list(names), axis=1)

    def _align_columns(self, X: Any) -> pd.DataFrame:
        """Return ``X`` as a DataFrame whose columns have the names that they had in training."""
        is_named = hasattr(self, "feature_names_in_")
        if isinstance(X, pd.DataFrame) and (is_named or list(X) == self.columns_):
            return X
        return self._validate_table(X, reset=False)

    def _select_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        if missing_names := [name for name in self.columns_ if name not in table]:
            raise ValueError(f"X lacks the columns {missing_names}.")
        return table[self.columns_]

    def _encode_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """Encode ``table``, which has exactly the ``columns_``."""
        encoded = encode_table(table, self.log_floors_, self.levels_)
        if np.isinf(encoded.to_numpy()).any():
            raise ValueError("X contains infinity.")
        is_named = hasattr(self, "feature_names_in_")
        names = make_names_unique(encoded) if is_named else range(encoded.shape[1])
        return encoded.set_axis(names, axis=1)

    def _scale_and_impute(self, encoded: pd.DataFrame) -> np.ndarray:
        return self.map_[-1].impute(self.map_[0].transform(encoded))

    def _find_first_unexpected(self, table: pd.DataFrame) -> pd.Series:
        masks = find_unexpected_values(table, self.expected_values_)
        if masks.empty:
            return pd.Series(np.nan, masks.index, dtype=object)
        return masks.idxmax(axis=1).astype(object).where(masks.any(axis=1))


@configure_scikit_learn()
def _refine_centres(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Run k-means from the clusters' means. Return its centres, the largest cluster's first."""
    means = pd.DataFrame(X).groupby(labels).mean().to_numpy()
    kmeans = KMeans(len(means), init=means, n_init=1).fit(X)
    return kmeans.cluster_centers_[np.argsort(-np.bincount(kmeans.labels_), kind="stable")]


def mask_outliers(X: np.ndarray) -> np.ndarray:
    """Return ``X`` (n_rows, n_features) with NaN for outliers that would distort the scaling.

    Such a value is outside its column's range from the 1st to the 99th percentile by more than
    ten times that range. A column in which those percentiles are equal has no outliers.
    """
    sorted_values = np.sort(X, axis=0)
    last_indices = np.count_nonzero(~np.isnan(X), axis=0) - 1
    indices = np.array([np.ceil(0.01 * last_indices), np.floor(0.99 * last_indices)], dtype=int)
    low, high = np.take_along_axis(sorted_values, indices, axis=0)
    margin = np.where(high > low, 10 * (high - low), np.inf)
    return np.where((low - margin > X) | (high + margin < X), np.nan, X)
