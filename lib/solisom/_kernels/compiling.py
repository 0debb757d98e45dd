"""The decorators that compile kernels with numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba.extending
from numba.core import event

# A sweep subtracts the time spent compiling and loading kernels from a run's duration.
COMPILE_TIMER = event.TimingListener()
with suppress(ValueError):  # Raised if this version of numba lacks the event.
    event.register("numba:compiler_lock", COMPILE_TIMER)


def kernel(function: Callable | None = None, **options: object) -> Any:
    """Compile with numba, releasing the GIL and caching the machine code on disk."""
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    # Without an explicit value, a kernel inherits `_nrt` from its first caller.
    options.setdefault("_nrt", True)
    compiled = numba.njit(**options)(function)  # type: ignore[call-overload]
    # There is no cache if no directory is writable, or if numba's private classes have changed.
    with suppress(Exception):
        from solisom._kernels.disk_cache import KernelCache

        compiled._cache = KernelCache(function)
    return compiled


# An internal kernel has only kernels as callers and allocates nothing: no reference counting.
internal_kernel = partial(kernel, _nrt=False, no_cpython_wrapper=True)
inline_kernel = internal_kernel(forceinline=True)
# Callers omit an intrinsic's first argument, which numba's type annotation does not express.
intrinsic: Any = numba.extending.intrinsic
