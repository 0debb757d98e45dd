"""A map that predicts classes."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from solisom._kernels.nearest import nearest
from solisom._utils.checks import check_number
from solisom._utils.inputs import Seed, check_rows
from solisom.som.estimator import SOM


class SOMClassifier(ClassifierMixin, BaseEstimator):
    """A supervised self-organizing map, in the manner of ``xyf`` in R's package kohonen.

    The map trains on the features and the one-hot encoded classes, so that each unit tends to
    represent one class. A new row's best matching unit is found from the features alone, and gives
    its class probabilities. Units without training rows interpolate their neighbours, so every row
    gets a class. It does not scale its input, and NaN marks a missing value.

    Parameters
    ----------
    shape : (rows, cols), optional
        By default a square of about 10√n units for n rows.
    label_weight : float, default=0.5
        The scale of the one-hot columns, as a fraction of the rows' root mean square distance from
        their mean.
    final_radius : float, default=0.4
        As in :class:`~solisom.SOM`. A larger one gives smoother probabilities.
    random_state : int, RandomState or Generator, optional
    progress : bool

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    codebook_ : ndarray of shape (rows, cols, n_features)
    class_shares_ : ndarray of shape (rows, cols, n_classes)

    Examples
    --------
    >>> SOMClassifier().fit([[0], [1], [10], [11]], ["a", "a", "b", "b"]).predict([[9]]).item()
    'b'
    """

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        label_weight: float = 0.5,
        final_radius: float = 0.4,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.shape = shape
        self.label_weight = label_weight
        self.final_radius = final_radius
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on the rows ``X``, of shape (n_samples, n_features), and their classes ``y``."""
        check_number("label_weight", self.label_weight)
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        rms_distance = np.sqrt(np.ma.masked_invalid(rows).var(axis=0).sum()) or 1.0
        one_hot = class_indices[:, None] == np.arange(len(self.classes_))
        label_columns = self.label_weight * rms_distance * one_hot
        side = round(math.sqrt(10 * math.sqrt(len(rows))))
        som = SOM(
            (side, side) if self.shape is None else self.shape,
            final_radius=self.final_radius,
            random_state=self.random_state,
            progress=self.progress,
        ).fit(np.hstack([rows, label_columns]))
        self.codebook_ = som.codebook_[..., : rows.shape[1]].copy()
        class_weights = som.codebook_[..., rows.shape[1] :].clip(0) + 1e-300
        self.class_shares_ = class_weights / class_weights.sum(axis=2, keepdims=True)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probabilities of ``classes_`` at each row's best matching unit."""
        bmus = nearest(check_rows(self, X, allow_nan=True), self.codebook_)[0][:, 0]
        return self.class_shares_.reshape(-1, len(self.classes_))[bmus]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class of each row's best matching unit."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
