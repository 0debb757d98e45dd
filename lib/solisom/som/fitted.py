"""The base class with the methods of a fitted map."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from solisom._kernels.distances import compute_distance_matrix
from solisom._kernels.nearest import nearest
from solisom._utils.inputs import check_rows, check_weights
from solisom.som import quality
from solisom.som.lattice import Lattice


class FittedMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The methods that ``SOM`` and ``GASOM`` share."""

    codebook_: np.ndarray
    labels_: np.ndarray
    scale_: float
    unit_weights_: np.ndarray

    @property
    def lattice_(self) -> Lattice:
        """The geometry of the fitted map."""
        raise NotImplementedError

    def _check_input(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        """Validate ``X``, which may contain NaN."""
        return check_rows(self, X, reset, allow_nan=True)

    def _compute_errors(
        self, X: ArrayLike, diagonal: bool, sample_weight: ArrayLike | None
    ) -> tuple[float, float]:
        """Return the quantization error and the topographic error."""
        rows = self._check_input(X)
        weights = None if sample_weight is None else check_weights(sample_weight, len(rows))
        return quality.compute_errors(rows, self.codebook_, self.lattice_, diagonal, weights)

    @property
    def _n_features_out(self) -> int:
        return self.codebook_[..., 0].size

    @property
    def positions_(self) -> np.ndarray:
        """Each unit's x and y on the lattice, as (rows, cols, 2)."""
        check_is_fitted(self, "codebook_")
        return self.lattice_.compute_positions()

    def winners(self, X: ArrayLike, k: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's ``k`` nearest units (at most 16) and their distances, nearest first."""
        return nearest(self._check_input(X), self.codebook_, k)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's best matching unit, as ``row * cols + col``."""
        return self.winners(X, 1)[0][:, 0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the distance from each row to each unit, as (n_samples, n_units)."""
        return compute_distance_matrix(self._check_input(X), self.codebook_)

    def quantization_error(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean Euclidean distance from a row to its best matching unit."""
        distances = self.winners(X, 1)[1][:, 0]
        return float(np.average(distances, weights=check_weights(sample_weight, len(distances))))

    def topographic_error(
        self, X: ArrayLike, diagonal: bool = True, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the fraction of rows whose two nearest units are not neighbours.

        A unit has 8 neighbours, or 4 with ``diagonal=False``. A hexagonal unit always has 6.
        """
        return self._compute_errors(X, diagonal, sample_weight)[1]

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the fitness: the mean of both errors, with distances over ``scale_``."""
        errors = self._compute_errors(X, True, sample_weight)
        return -quality.compute_fitness(*errors, self.scale_, te_weight=0.5)

    def impute(self, X: ArrayLike) -> np.ndarray:
        """Return a copy of ``X`` with each NaN imputed from the row's best matching unit."""
        imputed = self._check_input(X).copy()
        rows, features = np.nonzero(np.isnan(imputed))
        bmus = nearest(imputed, self.codebook_)[0][rows, 0]
        imputed[rows, features] = self.codebook_.reshape(-1, imputed.shape[1])[bmus, features]
        return imputed

    def u_matrix(self, diagonal: bool = True) -> np.ndarray:
        """Return each unit's mean distance to its neighbours, as (rows, cols)."""
        check_is_fitted(self, "codebook_")
        return quality.compute_u_matrix(self.codebook_, self.lattice_, diagonal)

    def component_planes(self) -> np.ndarray:
        """Return each feature's weights over the map, as (features, rows, cols)."""
        check_is_fitted(self, "codebook_")
        return np.moveaxis(self.codebook_, -1, 0).copy()

    def hits(self, X: ArrayLike) -> np.ndarray:
        """Count the rows for which each unit is the best matching unit, as (rows, cols)."""
        counts = np.bincount(self.predict(X), minlength=self._n_features_out)
        return counts.reshape(self.codebook_.shape[:2])

    def class_map(self, X: ArrayLike, y: ArrayLike) -> np.ma.MaskedArray:
        """Return each unit's majority label, as (rows, cols), masked if it has no labelled row."""
        import pandas as pd

        bmus = self.predict(X)
        labels = np.asarray(y)
        if labels.shape != bmus.shape:
            raise ValueError(f"y has shape {labels.shape}, but X has {len(bmus)} rows.")
        counts = pd.DataFrame({"unit": bmus, "label": labels}).groupby(["unit", "label"]).size()
        sorted_counts = counts.sort_values(ascending=False, kind="stable").reset_index()
        modes = sorted_counts.drop_duplicates("unit")
        majority = np.ma.masked_all(self._n_features_out, labels.dtype)
        majority[modes["unit"].to_numpy()] = modes["label"].to_numpy()
        return majority.reshape(self.codebook_.shape[:2])

    def cluster_units(self, n_clusters: int | None = None, method: str = "k-means") -> np.ndarray:
        """Return a cluster label for each unit, as (rows, cols).

        The ``method`` "k-means" weighs the units by their training hits. "average" is average
        linkage, which does not split a large cluster when others are rare, as in flow cytometry.
        Without ``n_clusters``, the number from 2 to 20 with the best silhouette is used. Units that
        represent only a few distant outliers join the nearest cluster.
        """
        from solisom.som.clusters import cluster_units

        check_is_fitted(self, "codebook_")
        units = self.codebook_.reshape(self._n_features_out, -1)
        clusters = cluster_units(units, self.unit_weights_.ravel(), n_clusters, method)
        return clusters.reshape(self.codebook_.shape[:2])

    def cluster(
        self, X: ArrayLike, n_clusters: int | None = None, method: str = "k-means"
    ) -> np.ndarray:
        """Return the label of each row's best matching unit in :meth:`cluster_units`."""
        return self.cluster_units(n_clusters, method).ravel()[self.predict(X)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
