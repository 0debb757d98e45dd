"""The Mexican hat for SIMD instructions, and the parallel loop over groups of neurons."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from solisom._kernels.compiling import kernel
from solisom._kernels.rows import as_rows
from solisom._kernels.threads import run_in_parallel

# Threads get whole groups of neurons, so a neuron's SIMD code does not depend on the thread count.
GROUP_SIZE = 16
_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(12))


@kernel(inline="always")
def _approximate_exp(x: float) -> float:
    """Return ``exp(x)`` for ``x <= 0`` to 14 digits. Unlike a call to libm, this vectorizes.

    With ``x = k·ln 2 + r`` for an integer k, it is ``2^k`` times a Taylor polynomial in r.
    """
    # Adding 1.5·2^52 rounds to an integer and leaves it in the lowest bits.
    shifted = x * 1.4426950408889634 + 6755399441055744.0
    r = x - (shifted - 6755399441055744.0) * 0.6931471805599453
    c = _TAYLOR_COEFFICIENTS
    r2 = r * r
    r4 = r2 * r2
    low = (c[0] + c[1] * r) + r2 * (c[2] + c[3] * r)
    middle = (c[4] + c[5] * r) + r2 * (c[6] + c[7] * r)
    high = (c[8] + c[9] * r) + r2 * (c[10] + c[11] * r)
    power_of_two = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    # Tiny results are flushed to zero, because denormal numbers are slow.
    return (low + r4 * (middle + r4 * high)) * power_of_two if x > -150.0 else 0.0


@kernel(inline="always")
def apply_hat(values: np.ndarray, sigma: float, lam: float, gain: float) -> None:
    """Replace each d² in ``values``, of shape (n_neurons,), by ``exp(-d²/2σ²) - g·exp(-d²/2λ²σ²)``.

    This duplicates :func:`solisom.soli.hat` for speed. An online epoch (400 neurons, 2 features,
    λ = 2) takes about 6 times the CPU time with ``math.exp`` in a kernel, 27 times with that NumPy
    function, and 1.4 times without the special case for λ = 2.
    """
    narrow_factor = -0.5 / sigma**2
    wide_factor = -0.5 / (lam * sigma) ** 2
    if lam == 2.0:  # The paper's λ: the narrow Gaussian is the wide one to the fourth power.
        for j in range(len(values)):
            wide = _approximate_exp(values[j] * wide_factor)
            values[j] = (wide * wide) * (wide * wide) - gain * wide
    else:
        for j in range(len(values)):
            narrow = _approximate_exp(values[j] * narrow_factor)
            values[j] = narrow - gain * _approximate_exp(values[j] * wide_factor)


def map_neuron_groups(
    function: Callable, X: ArrayLike, neurons: ArrayLike, *parameters: float
) -> np.ndarray:
    """Call ``function(rows, weights, *parameters)`` on groups of neurons; concatenate the results.

    ``weights`` has shape (n_features, n_neurons), and the neurons are the last axis of a result.
    Neurons do not interact, so the groups run in parallel.
    """
    X = np.asarray(X, dtype=float)
    neurons = np.asarray(neurons, dtype=float)
    if X.ndim != 2 or neurons.ndim != 2 or not 0 < X.shape[1] == neurons.shape[1]:
        raise ValueError(
            "X and neurons must be 2-D arrays with the same, nonzero number of columns; "
            f"got shapes {X.shape} and {neurons.shape}."
        )
    padded = np.pad(neurons, [(0, -len(neurons) % GROUP_SIZE), (0, 0)])
    results = {}

    def process_groups(start: int, stop: int) -> None:
        weights = padded[start * GROUP_SIZE : stop * GROUP_SIZE].T.copy()
        results[start] = function(as_rows(X), weights, *map(float, parameters)).T

    operation_count = len(X) * len(neurons) * (2 * X.shape[1] + 20)
    run_in_parallel(process_groups, len(padded) // GROUP_SIZE, operation_count)
    return np.concatenate([results[start] for start in sorted(results)])[: len(neurons)].copy()
