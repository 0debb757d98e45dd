"""Kohonen's batch rule and online rule.

The equations are numbered as in Saboo, Sharma and Dash (2017), Section 2, who follow Kohonen,
"The self-organizing map", Neurocomputing 21 (1998). ``h(v, k)`` is a Gaussian of the distance on
the lattice between the best matching unit (BMU) ``v`` and the unit ``k``.
"""

from collections.abc import Callable

import numpy as np

from solisom._kernels.compiling import kernel
from solisom._kernels.distances import compute_squared_distances, move_towards, select_nearest
from solisom._kernels.rows import Rows, as_rows
from solisom._kernels.work_queue import WorkQueue, run_with_work_queue
from solisom.som.batch_kernels import (
    BatchState,
    find_bmus,
    prepare_batch_training,
    sum_rows_by_bmu,
    update_units,
)
from solisom.som.lattice import Lattice, compute_neighborhood_factors, compute_neighborhood_weights


@kernel(_nrt=False)  # Threads would contend for the reference counts of the shared arrays.
def run_batch_epochs(
    state: BatchState, radii: np.ndarray, errors: np.ndarray, queue: WorkQueue
) -> None:
    """In each epoch, move every unit to the fixed point of Equation 3 for the current BMUs.

    ``radii`` and the output ``errors`` have shape (n_epochs,).
    """
    for epoch in range(len(radii)):
        find_bmus(state, queue)  # v(x) = argmin ‖x - w‖, Equation 1
        sum_rows_by_bmu(state, errors[epoch:], queue)  # also the mean of ‖x - w‖, Equation 4
        update_units(state, radii[epoch], queue)  # w_k = Σ h(v(x), k)·x / Σ h(v(x), k)


@kernel(fastmath={"contract"})
def run_online_steps(
    rows: Rows,
    order: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    lattice: Lattice,
    radius: float,
) -> None:
    """Algorithm 1: for each row ``x`` in ``order``, apply ``w_k += rate · h(v(x), k) · (x - w_k)``.

    ``order`` and ``rates`` have shape (n_steps,), and ``weights`` has shape (n_features, n_units).
    """
    factors = compute_neighborhood_factors(lattice, radius)
    bmu = np.empty(1, np.uintp)
    squared_distances = np.empty(weights.shape[1])
    h = np.empty(weights.shape[1])
    for step, row in enumerate(order):
        compute_squared_distances(rows, row, weights, squared_distances)  # Equation 2
        select_nearest(squared_distances, bmu)  # Equation 1
        compute_neighborhood_weights(lattice, factors, np.intp(bmu[0]), h)
        move_towards(rows, row, weights, rates[step], h)  # Equation 3


def train_batch(
    X: np.ndarray,
    sample_weights: np.ndarray,
    codebook: np.ndarray,
    lattice: Lattice,
    radii: np.ndarray,
    report_progress: Callable[[int], object] = lambda n_epochs: None,
) -> np.ndarray:
    """Train ``codebook`` in place by the batch rule.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    sample_weights : ndarray of shape (n_samples,), with mean 1
    codebook : ndarray of shape (rows, cols, n_features)
    lattice : Lattice
    radii : ndarray of shape (n_epochs,)
    report_progress : callable
        Receives the number of epochs completed since its last call.

    Returns
    -------
    ndarray of shape (n_epochs,)
        The quantization error before each epoch.
    """
    state, n_threads, epochs_per_call = prepare_batch_training(
        X, sample_weights, codebook, lattice, len(radii)
    )
    errors = np.empty(len(radii))
    for first_epoch in range(0, len(radii), epochs_per_call):
        epochs = slice(first_epoch, first_epoch + epochs_per_call)
        run_with_work_queue(n_threads, run_batch_epochs, state, radii[epochs], errors[epochs])
        report_progress(len(radii[epochs]))
    return errors


def train_online(
    X: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    codebook: np.ndarray,
    lattice: Lattice,
    radius: float,
) -> None:
    """Train ``codebook`` in place on the rows ``X[order]``, with one of ``rates`` for each."""
    units = codebook.reshape(-1, codebook.shape[-1])
    weights = units.T.copy()
    run_online_steps(as_rows(X), order, rates, weights, lattice, float(radius))
    units[:] = weights.T
