"""The work queue processes each item once, and completes each step before the next starts."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numba
import pytest

from solisom._kernels import threads, work_queue

# (n_chunks, n_items) of each step. There are both more and fewer chunks than threads and items.
STEPS = [(1, 5), (2, 9), (7, 100), (1, 1), (4, 2), (3, 0), (16, 33)] * 2
EXPECTED_ITEMS = [
    (step, item) for step, (_, n_items) in enumerate(STEPS) for item in range(n_items)
]


# Internal kernels cannot be called from Python.
@numba.njit(nogil=True)
def claim_next_chunk(queue, n_chunks):
    return work_queue.claim_next_chunk(queue, n_chunks)


@numba.njit
def get_chunk_bounds(queue, n_chunks, n_items):
    return work_queue.get_chunk_bounds(queue, n_chunks, n_items)


def process_steps(barrier, processed_items, step_log, queue):
    """Record each (step, item), and log the step at the start and at the end of each chunk."""
    barrier.wait(timeout=60)
    for step, (n_chunks, n_items) in enumerate(STEPS):
        while claim_next_chunk(queue, n_chunks):
            start, stop = get_chunk_bounds(queue, n_chunks, n_items)
            step_log.append(step)
            if start == 0:  # A slow chunk, which the other threads must not overtake.
                time.sleep(0.002)
            processed_items.extend([(step, item) for item in range(start, stop)])
            step_log.append(step)


@pytest.fixture
def large_pool(monkeypatch):
    """A pool in which all workers run concurrently, whatever the number of cores."""
    with ThreadPoolExecutor(8) as pool:
        monkeypatch.setattr(threads, "_get_pool", lambda process_id: pool)
        yield


@pytest.mark.parametrize("n_threads", [1, 2, 3, 8])
def test_each_item_is_processed_once_and_steps_do_not_overlap(large_pool, n_threads):
    processed_items = []
    step_log = []
    barrier = Barrier(n_threads)
    work_queue.run_with_work_queue(n_threads, process_steps, barrier, processed_items, step_log)
    assert sorted(processed_items) == EXPECTED_ITEMS
    assert step_log == sorted(step_log)


def test_late_threads_neither_block_nor_repeat_work(monkeypatch):
    def run_sequentially(function, n_threads):
        for index in range(n_threads):
            function(index)

    monkeypatch.setattr(work_queue, "run_on_threads", run_sequentially)
    processed_items = []
    work_queue.run_with_work_queue(3, process_steps, Barrier(1), processed_items, [])
    assert processed_items == EXPECTED_ITEMS


def test_exception_propagates_and_releases_waiting_threads(large_pool):
    def fail_in_first_step(barrier, queue):
        barrier.wait(timeout=60)
        while claim_next_chunk(queue, 1):
            time.sleep(0.01)  # Meanwhile, the other threads wait for this step to complete.
            raise RuntimeError("The first step failed.")
        while claim_next_chunk(queue, 8):
            pass

    with pytest.raises(RuntimeError, match="first step failed"):
        work_queue.run_with_work_queue(3, fail_in_first_step, Barrier(3))
