"""Training of a ``SOLI``'s neurons by the Mexican-hat rule, according to its parameters.

``X`` is all the data in its own unit, and ``rows`` is a scaled sample of it.
"""

import math

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from solisom._utils.checks import MAX_NEURONS, check_choice, check_integer
from solisom.soli.batch_rule import Network, find_neighborhoods, merge_neurons, train_batch
from solisom.soli.preprocessing import sample_indices
from solisom.soli.rule import activation, inhibition_gain, train_online

# A neuron's σ, as a fraction of the distance to its k-th nearest row.
SIGMA_FACTOR = 0.5
# The rule is given every copy of a row, so weights are limited to this many values in all.
MAX_REPEATED_VALUES = 10**8


def repeat_rows(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``X`` with as many copies of each row as its weight says."""
    if (weights == 1).all():
        return X
    max_total = max(len(X), MAX_REPEATED_VALUES // X.shape[1])
    if (weights % 1).any() or weights.sum() > max_total:
        raise ValueError(
            "With solver='online', sigma or init, sample_weight counts the copies of each row, so "
            f"it must hold whole numbers with a sum of at most {max_total:,}; got values from "
            f"{weights.min():g} to {weights.max():g} with the sum {weights.sum():g}."
        )
    return np.repeat(X, weights.astype(int), axis=0)


def train_batch_network(
    model: BaseEstimator, X: np.ndarray, rows: np.ndarray, tol: float, rng: np.random.Generator
) -> Network:
    """Train on ``rows`` by the batch rule, and return the merged network in scaled units."""
    initial_neurons = (_initialize_neurons(model, X, rows, rng) - model.origin_) / model.unit_
    if model.sigma is None:
        neighbor_indices, sigma = find_neighborhoods(rows, initial_neurons, SIGMA_FACTOR)
    else:
        neighbor_indices = np.arange(len(rows))[None]
        sigma = np.full(len(initial_neurons), model.sigma / model.unit_)
    network = train_batch(
        rows,
        initial_neurons,
        neighbor_indices,
        sigma,
        lam=model.lam,
        inhibit=model.inhibition != "none",
        max_epochs=model.max_epochs or 2000,
        tol=tol,
        progress=model.progress,
    )
    network = merge_neurons(rows, network)
    return network._replace(activation=network.activation * len(X) / len(rows))


def train_online_network(
    model: BaseEstimator, X: np.ndarray, rows: np.ndarray, tol: float, rng: np.random.Generator
) -> Network:
    """Train on all of ``X`` by the paper's rule, and return the network in scaled units.

    Also sets ``model.gain_`` and ``model.trajectory_``.
    """
    neurons = (_initialize_neurons(model, X, rows, rng) - model.origin_) / model.unit_
    unscaled_sigma = model.sigma or model.unit_ * float(
        np.median(find_neighborhoods(rows, rows[: len(neurons)], SIGMA_FACTOR)[1])
    )
    sigma = unscaled_sigma / model.unit_
    gain = inhibition_gain(model.inhibition, model.lam, X.shape[1])
    learning_rates = model.learning_rate * model.decay ** np.arange(model.max_epochs or 200)
    X = (X - model.origin_) / model.unit_
    trajectory, changes = train_online(
        X, neurons, sigma, model.lam, gain, learning_rates, tol, rng, model.progress
    )
    model.gain_ = gain
    model.trajectory_ = trajectory * model.unit_ + model.origin_
    neurons = trajectory[-1]
    activations = activation(X, neurons, sigma, model.lam, gain)
    return Network(neurons, np.full(len(neurons), sigma), activations, changes)


def _initialize_neurons(
    model: BaseEstimator, X: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the untrained neurons, of shape (n_neurons, n_features), in the data's unit."""
    init = model.init
    if init is None:
        init = "rows" if model.solver == "batch" else "box"
    if not isinstance(init, str):
        neurons = check_array(init, dtype=float, input_name="init")
        check_integer("The number of neurons in init", len(neurons), high=MAX_NEURONS["soli"])
        expected_shape = (model.n_neurons or len(neurons), X.shape[1])
        if neurons.shape != expected_shape:
            raise ValueError(f"init must have the shape {expected_shape}, got {neurons.shape}.")
        return neurons
    check_choice("init", init, ("rows", "box", "small"))
    n_neurons = model.n_neurons or min(len(rows), int(20 * math.sqrt(len(rows))))
    if init == "rows":
        return rows[sample_indices(len(rows), n_neurons, rng)] * model.unit_ + model.origin_
    if init == "box":
        return rng.uniform(X.min(axis=0), X.max(axis=0), (n_neurons, X.shape[1]))
    return rng.uniform(-0.1, 0.1, (n_neurons, X.shape[1])) * (model.sigma or model.unit_)
