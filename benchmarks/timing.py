"""The timer that all benchmarks share."""

import time


def measure_best_time(function, repeats=3):
    """Return the shortest wall time of ``repeats`` calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result
