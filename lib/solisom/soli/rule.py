"""The paper's rule: Tang and Shepherd, "Achieving Self-Organization by Lateral Inhibition"."""

import numpy as np
from numpy.typing import ArrayLike

from solisom._kernels.compiling import kernel
from solisom._kernels.distances import compute_squared_distances, move_towards
from solisom._kernels.hat import apply_hat, map_neuron_groups
from solisom._kernels.rows import Rows
from solisom._utils.checks import check_choice, check_fraction
from solisom._utils.progress import make_progress_bar

INHIBITIONS = ("balanced", "printed", "none")


@kernel(fastmath={"contract"})
def _update_neurons(
    rows: Rows, weights: np.ndarray, sigma: float, lam: float, gain: float, rate: float
) -> np.ndarray:
    """Section 3 of the paper: every row moves every neuron, by the Mexican hat of its distance.

    ``rows`` has shape (n_rows, n_features). ``weights``, of shape (n_features, n_neurons), is
    updated in place and returned.
    """
    h = np.empty(weights.shape[1])
    for row in range(len(rows.float64)):  # Step 2
        compute_squared_distances(rows, row, weights, h)  # Step 3
        apply_hat(h, sigma, lam, gain)  # Step 4: h = exp(-d²/2σ²) - g·exp(-d²/2λ²σ²)
        move_towards(rows, row, weights, rate, h)  # Step 5: w += rate·h·(x - w)
    return weights


def train_online(
    X: np.ndarray,
    neurons: np.ndarray,
    sigma: float,
    lam: float,
    gain: float,
    learning_rates: np.ndarray,
    tol: float,
    rng: np.random.Generator,
    progress: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Run one shuffled epoch for each learning rate, until the change falls below ``tol``.

    Returns
    -------
    trajectory : ndarray of shape (n_epochs + 1, n_neurons, n_features)
        The neurons before the first epoch and after each.
    changes : ndarray of shape (n_epochs,)
        The root mean square of the neurons' steps in each epoch, in units of ``sigma``.
    """
    trajectory = [neurons]
    changes = []
    with make_progress_bar(len(learning_rates), "SOLI", "epoch", progress) as progress_bar:
        for rate in learning_rates:
            shuffled = X.take(rng.permutation(len(X)), axis=0)
            trajectory.append(online_epoch(shuffled, trajectory[-1], sigma, lam, gain, rate))
            steps = (trajectory[-1] - trajectory[-2]) / sigma
            changes.append(np.linalg.norm(steps) / np.sqrt(len(neurons)))
            progress_bar.update()
            if changes[-1] < tol:
                break
    return np.array(trajectory), np.array(changes)


def online_epoch(
    X: ArrayLike, neurons: ArrayLike, sigma: float, lam: float, gain: float, rate: float
) -> np.ndarray:
    """The neurons after ``w += rate·h(|x - w|)·(x - w)`` for each row ``x``, in the given order."""
    return map_neuron_groups(_update_neurons, X, neurons, sigma, lam, gain, rate)


def inhibition_gain(inhibition: str | float, lam: float, n_features: float) -> float:
    """The weight ``g`` of the hat's inhibitory Gaussian.

    Parameters
    ----------
    inhibition : {"balanced", "printed", "none"} or float
        The paper prints ``g = 1/λ``. With the balanced ``g = λ^-(D+2)`` a neuron ascends the
        difference of two normalised density estimates. "none" is mean shift. A number from 0 to 1
        is ``g`` itself.
    lam : float
        Width of the inhibition, in units of σ.
    n_features : float
        The data's dimension ``D``.
    """
    if not isinstance(inhibition, str):
        check_fraction("inhibition", inhibition)
        return float(inhibition)
    check_choice("inhibition", inhibition, INHIBITIONS)
    gains = {"balanced": float(lam) ** -(n_features + 2), "printed": 1 / lam, "none": 0.0}
    return gains[inhibition]


def hat(distance: ArrayLike, sigma: float, lam: float, gain: float) -> np.ndarray:
    """The hat ``exp(-d²/2σ²) - g·exp(-d²/2λ²σ²)`` at each distance ``d``."""
    exponent = -0.5 * np.square(np.asarray(distance) / sigma)
    return np.exp(exponent) - gain * np.exp(exponent / lam**2)


def activation(
    X: ArrayLike, neurons: ArrayLike, sigma: float, lam: float, gain: float
) -> np.ndarray:
    """Each neuron's activation: the sum of ``max(h, 0)`` over the rows of ``X``."""
    return map_neuron_groups(_sum_activations, X, neurons, sigma, lam, gain)


@kernel(fastmath={"contract"})
def _sum_activations(
    rows: Rows, weights: np.ndarray, sigma: float, lam: float, gain: float
) -> np.ndarray:
    """Return ``Σ max(h, 0)`` over ``rows``, for ``weights`` of shape (n_features, n_neurons)."""
    h = np.empty(weights.shape[1])
    activations = np.zeros(weights.shape[1])
    for row in range(len(rows.float64)):
        compute_squared_distances(rows, row, weights, h)
        apply_hat(h, sigma, lam, gain)
        for neuron in range(len(h)):
            activations[neuron] += max(h[neuron], 0.0)
    return activations
