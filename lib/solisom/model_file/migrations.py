"""Updating a loaded estimator for this release, and testing it under this scikit-learn."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator

# By class, the private attributes that format 3 renamed.
RENAMED_ATTRIBUTES = {"SOLI": {"_line": "_leaf_order", "_gap_ranks": "_boundary_ranks"}}


def migrate_model(model: BaseEstimator) -> None:
    """Give ``model`` the attributes that its class now expects, so that it answers as before."""
    name = type(model).__name__
    state = vars(model)
    for old_name, new_name in RENAMED_ATTRIBUTES.get(name, {}).items():
        if old_name in state:
            state[new_name] = state.pop(old_name)
    if name == "SOLINoveltyDetector" and "whitening_" in state:  # Format 1 held a square matrix.
        state["metric_"] = (state.pop("whitening_"), np.eye(model.n_features_in_), 0.0)
        state["seed_factors_"] = np.ones(len(state["seeds_"]))
    if name == "SOLI" and "neurons_" in state and "neuron_embedding_" not in state:
        centered = state["neurons_"] - state["neurons_"].mean(axis=0)  # Format 1 had no embedding.
        left_vectors, singular_values, _ = np.linalg.svd(centered, full_matrices=False)
        components = np.pad(left_vectors * singular_values, [(0, 0), (0, 1)])
        state["neuron_embedding_"] = components[:, :2]
    if name == "SOLI" and "_winners" in state and "_neuron_weights" not in state:
        n_neurons = state["neurons_"].shape[0]  # In format 2, every row had the weight 1.
        state["_neuron_weights"] = np.bincount(state["_winners"], minlength=n_neurons)
    if name == "TableModel" and "map_" in state and "columns_" not in state:
        # Format 1 had neither log scales nor categories.
        columns = list(state.get("feature_names_in_", range(model.n_features_in_)))
        state.update(columns_=columns, log_floors_={}, levels_={}, centres_=None)
    if name == "TableModel" and "map_" in state:  # Format 2 scored only its `columns_`.
        state.setdefault("expected_values_", {})
        state.setdefault("unexpected_penalty_", 0.0)
    if name == "TextModel" and "vocabulary_" in state:  # Format 2 split at combining marks.
        state.setdefault("keeps_marks_", False)
    if name == "SimpleImputer" and "_fit_dtype" in state:  # Older versions kept a single dtype.
        state.setdefault("_fill_dtype", state["_fit_dtype"])


def find_transform_error(step: BaseEstimator) -> str | None:
    """Return the error that a step from another scikit-learn raises in ``transform``, or None."""
    try:
        with warnings.catch_warnings(action="ignore"):
            step.transform(np.ones((1, step.n_features_in_)))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
