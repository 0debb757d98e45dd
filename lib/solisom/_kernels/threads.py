"""The thread pool, and limits on the number of threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

# Waking a thread costs about as much as this many multiply-adds.
MIN_COST_PER_THREAD = 2_000_000

_thread_limit: ContextVar[int] = ContextVar("thread_limit", default=0)  # 0 means no limit.
_get_cpu_count = cache(joblib.cpu_count)
# The BLAS limit is process-wide, so only the last thread to exit may restore the original.
_blas_lock = Lock()
_blas_limiters: list[Any] = []


@cache
def _get_controller(user_api: str) -> ThreadpoolController:
    """Return the controller of the "blas" or "openmp" libraries. The scan takes milliseconds."""
    return ThreadpoolController().select(user_api=user_api)


def get_thread_count() -> int:
    """Return the number of threads that a computation may use: all cores, unless limited.

    ``threadpoolctl.threadpool_limits`` sets a limit through OpenMP.
    """
    if limit := _thread_limit.get():
        return limit
    variables = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    environment_limits = map(int, filter(str.isdigit, variables))
    openmp_limits = [library.num_threads for library in _get_controller("openmp").lib_controllers]
    n_cpus = _get_cpu_count()
    return max(1, min(n_cpus, max(openmp_limits, default=n_cpus), *environment_limits))


@contextmanager
def limit_threads(max_threads: int) -> Iterator[None]:
    """Limit :func:`get_thread_count` to ``max_threads`` within the context."""
    token = _thread_limit.set(min(max_threads, get_thread_count()))
    try:
        yield
    finally:
        _thread_limit.reset(token)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. Its workers spin-wait after each call, and compete with ours."""
    with _blas_lock:
        _blas_limiters.append(None if _blas_limiters else _get_controller("blas").limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            if limiter := _blas_limiters.pop():
                limiter.restore_original_limits()


@contextmanager
def configure_scikit_learn() -> Iterator[None]:
    """Make scikit-learn return arrays, and use one thread, since OpenMP hangs after a fork."""
    from sklearn import config_context

    with (
        config_context(transform_output="default"),
        limit_blas_threads(),
        limit_threads(get_thread_count()),
        _get_controller("openmp").limit(limits=1),
    ):
        yield


@cache
def _get_pool(process_id: int) -> ThreadPoolExecutor:
    """Return the thread pool of a process. Each has its own, as threads do not survive a fork."""
    return ThreadPoolExecutor(_get_cpu_count(), thread_name_prefix="solisom")


def run_on_threads(function: Callable[[int], object], n_threads: int) -> None:
    """Call ``function(i)`` concurrently for ``i`` in ``range(n_threads)``, 0 on this thread."""
    local_indices = [0]
    futures = []
    for index in range(1, n_threads):
        try:
            futures.append(_get_pool(os.getpid()).submit(function, index))
        except RuntimeError:  # Pools shut down when the main thread exits, while others still run.
            local_indices.append(index)
    for index in local_indices:
        function(index)
    for future in futures:
        future.result()


def choose_thread_count(cost: float) -> int:
    """Return the number of threads to use for a job of ``cost`` multiply-adds."""
    max_threads = int(cost // MIN_COST_PER_THREAD)
    return min(max_threads, get_thread_count()) if max_threads > 1 else 1


def run_in_parallel(function: Callable, n_items: int, cost: float, *arguments: object) -> None:
    """Call ``function(start, stop, *arguments)`` on slices that cover ``range(n_items)``.

    ``cost`` estimates the multiply-adds of the whole job; a small job stays on this thread.
    What ``function`` writes for an item must not depend on the slice that holds it, so that
    results are the same on any number of threads.
    """
    n_threads = choose_thread_count(min(cost, n_items * MIN_COST_PER_THREAD))
    if n_threads == 1:
        function(0, n_items, *arguments)
        return
    bounds = [n_items * index // n_threads for index in range(n_threads + 1)]
    run_on_threads(lambda index: function(bounds[index], bounds[index + 1], *arguments), n_threads)
