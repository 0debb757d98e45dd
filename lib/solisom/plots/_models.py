"""Reading the map, its preprocessing and its feature names from a fitted model."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from solisom.som.fitted import FittedMap

MapModel: TypeAlias = FittedMap | Pipeline

_SCALERS = (MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)


def get_fitted_map(model: MapModel) -> FittedMap:
    """Return the fitted ``SOM`` or ``GASOM``: ``model`` itself, or its last pipeline step."""
    som = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(som, FittedMap):
        raise TypeError(
            f"model must be a SOM, a GASOM or a Pipeline ending in one, got {type(som).__name__}."
        )
    check_is_fitted(som)
    return som


def get_flat_codebook(som: FittedMap) -> np.ndarray:
    """Return the codebook with shape (n_units, n_features)."""
    return som.codebook_.reshape(-1, som.codebook_.shape[2])


def apply_preprocessing(model: MapModel, X: ArrayLike) -> ArrayLike:
    """Transform ``X`` with the pipeline steps that precede the map."""
    for transformer in _get_transformers(model):
        X = transformer.transform(X)
    return X


def invert_scaling(model: MapModel, points: np.ndarray) -> np.ndarray:
    """Convert ``points`` to the input's units if only scalers precede the map; else keep them."""
    transformers = _get_transformers(model)
    if all(isinstance(transformer, _SCALERS) for transformer in transformers):
        for transformer in reversed(transformers):
            points = transformer.inverse_transform(points)
    return np.asarray(points)


def resolve_feature_names(model: MapModel, feature_names: Sequence[str] | None) -> list[str]:
    """Return the names of the map's features: ``feature_names``, the model's, or x0, x1, ..."""
    feature_count = get_fitted_map(model).codebook_.shape[2]
    names: Any = feature_names
    if feature_names is None:
        names = getattr(model, "feature_names_in_", None)
        for transformer in _get_transformers(model):
            has_names = hasattr(transformer, "get_feature_names_out")
            names = transformer.get_feature_names_out(names) if has_names else None
    if names is None:
        return [f"x{column}" for column in range(feature_count)]
    if len(names) != feature_count:
        raise ValueError(
            f"The map has {feature_count} features, but feature_names has {len(names)}."
        )
    return [str(name) for name in names]


def _get_transformers(model: MapModel) -> list[TransformerMixin]:
    """Return the pipeline steps that precede the map, without the disabled ones."""
    steps = model.steps[:-1] if isinstance(model, Pipeline) else []
    return [step for _, step in steps if step not in (None, "passthrough")]
