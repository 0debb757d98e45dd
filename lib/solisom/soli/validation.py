"""Validation of the parameters that the clusterer and the novelty detector share."""

from sklearn.base import BaseEstimator

from solisom._utils.checks import MAX_NEURONS, check_choice, check_integer, check_number
from solisom.soli.rule import inhibition_gain

METRICS = ("euclidean", "cosine")


def check_shared_parameters(model: BaseEstimator, is_online: bool) -> None:
    """Raise ValueError if ``n_neurons``, ``metric``, ``lam`` or ``inhibition`` is invalid."""
    if model.n_neurons is not None:
        check_integer("n_neurons", model.n_neurons, high=MAX_NEURONS["soli"])
    check_choice("metric", model.metric, METRICS)
    check_number("lam", model.lam, above=1)
    inhibition_gain(model.inhibition, model.lam, n_features=1)
    if not is_online and model.inhibition not in ("balanced", "none"):
        raise ValueError(
            f"inhibition={model.inhibition!r} requires SOLI with solver='online'; "
            "otherwise use 'balanced' or 'none'."
        )
