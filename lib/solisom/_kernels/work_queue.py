"""A work queue for threads that all run one compiled loop, without returning to Python.

The loop is a sequence of steps, each split into chunks, and the chunks of all steps are numbered
consecutively. A thread claims the next number, skips the steps before that chunk, and spin-waits
until they are complete. So a thread that starts late blocks no other. Each step has the form::

    while claim_next_chunk(queue, n_chunks):
        start, stop = get_chunk_bounds(queue, n_chunks, n_items)

On GASOM's published maps and 2 idle cores, sending each step through the thread pool takes 1.2
times as long in total. Small maps gain the most.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba.core import types
from numba.core.base import BaseContext

from solisom._kernels.compiling import inline_kernel, intrinsic
from solisom._kernels.threads import run_on_threads

if sys.platform == "win32":
    _native_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _native_yield = ctypes.CDLL(None).sched_yield
# Linked by symbol name, since numba cannot cache code that contains an address.
binding.add_symbol("solisom_yield_thread", ctypes.cast(_native_yield, ctypes.c_void_p).value)
_yield_thread = types.ExternalFunction("solisom_yield_thread", types.intc())

# Indices into `WorkQueue.thread_state`.
_CLAIMED_CHUNK = 0  # -1 before the first claim.
_FIRST_CHUNK_OF_STEP = 1
_IS_PROCESSING = 2


class WorkQueue(NamedTuple):
    """One thread's view of the queue: two shared atomic counters, and its private state."""

    n_threads: int
    n_claimed: np.ndarray
    n_completed: np.ndarray
    thread_state: np.ndarray


def run_with_work_queue(n_threads: int, function: Callable, *arguments: object) -> None:
    """Call ``function(*arguments, queue)`` on each of ``n_threads`` threads."""
    # Only element 0 is used. The padding puts each counter on its own cache line.
    n_claimed, n_completed = np.zeros((2, 16), np.int64)

    def run_worker(_: int) -> None:
        try:
            thread_state = np.array([-1, 0, 0], np.int64)
            function(*arguments, WorkQueue(n_threads, n_claimed, n_completed, thread_state))
        except BaseException:
            # Cancel the remaining chunks, and release the waiting threads.
            n_claimed[0] = 2**62
            n_completed[0] = 2**62
            raise

    run_on_threads(run_worker, n_threads)


@intrinsic
def _fetch_add(typing_context: object, counter: types.Array, amount: types.Integer) -> tuple:
    """Add ``amount`` to ``counter[0]`` atomically, and return the previous value."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, _: object, values: tuple) -> ir.Value:
        array = context.make_array(counter)(context, builder, values[0])
        return builder.atomic_rmw("add", array.data, values[1], "seq_cst")

    return types.int64(counter, types.int64), codegen


@inline_kernel
def claim_next_chunk(queue: WorkQueue, n_chunks: int) -> bool:
    """Mark this thread's chunk as complete, and return whether its next one is in this step.

    ``n_chunks`` is the number of chunks in the current step, and must be equal on all threads.
    Before returning True, this waits until all earlier steps are complete.
    """
    state = queue.thread_state
    if state[_IS_PROCESSING] or state[_CLAIMED_CHUNK] < 0:
        _fetch_add(queue.n_completed, state[_IS_PROCESSING])
        state[_CLAIMED_CHUNK] = _fetch_add(queue.n_claimed, 1)
    state[_IS_PROCESSING] = state[_CLAIMED_CHUNK] < state[_FIRST_CHUNK_OF_STEP] + n_chunks
    if not state[_IS_PROCESSING]:
        state[_FIRST_CHUNK_OF_STEP] += n_chunks
        return False
    while _fetch_add(queue.n_completed, 0) < state[_FIRST_CHUNK_OF_STEP]:
        _yield_thread()
    return True


@inline_kernel
def get_chunk_bounds(queue: WorkQueue, n_chunks: int, n_items: int) -> tuple[int, int]:
    """Return the start and stop of this thread's chunk of ``range(n_items)``."""
    chunk = queue.thread_state[_CLAIMED_CHUNK] - queue.thread_state[_FIRST_CHUNK_OF_STEP]
    return n_items * chunk // n_chunks, n_items * (chunk + 1) // n_chunks
