"""The disk cache of the kernels' machine code.

This is the only module that uses numba's private cache classes. If they change, importing it or
using its cache fails, and `compiling` then compiles in every process.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from solisom._utils.files import PACKAGE, write_atomically

# A kernel inlines the functions and constants of other files, but numba checks only its own.
KERNEL_PACKAGES = ("_kernels", "baselines", "soli", "som")
SOURCE_PATHS = [path for name in KERNEL_PACKAGES for path in sorted((PACKAGE / name).rglob("*.py"))]
SOURCE_HASH = hashlib.sha256(
    b"".join([numba.__version__.encode(), *map(Path.read_bytes, SOURCE_PATHS)])
).digest()


def compute_checksum(code: bytes) -> bytes:
    """Return a checksum that changes if ``code`` is corrupted, or if any source file changes."""
    return hashlib.sha256(SOURCE_HASH + code).digest()


class ChecksummedFiles:
    """Replaces the index of numba's cache by one checksummed file for each compiled signature."""

    def __init__(self, directory: str, name: str) -> None:
        self._directory = directory
        self._name = name

    def load(self, key: tuple) -> object:
        """Return the compiled code for ``key``, or None if its checksum is wrong."""
        content = self._get_path(key).read_bytes()
        checksum = content[: len(SOURCE_HASH)]
        code = content[len(SOURCE_HASH) :]
        return pickle.loads(code) if checksum == compute_checksum(code) else None

    def save(self, key: tuple, compiled: object) -> None:
        """Store the compiled code for ``key``."""
        code = dumps(compiled)
        with write_atomically(self._get_path(key)) as temporary_path:
            temporary_path.write_bytes(compute_checksum(code) + code)

    def _get_path(self, key: tuple) -> Path:
        variant = hashlib.sha256(str(key[:2]).encode()).hexdigest()  # Argument types and processor.
        return Path(self._directory, f"{self._name}.{variant[:16]}.nbc")


class KernelCache(FunctionCache):
    """A cache whose failures, such as a missing file or a full disk, only cause a compilation."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        del self._cache_file  # Raises if numba has renamed it, and would use its own index.
        name = f"{function.__module__}.{function.__name__}"
        self._cache_file = ChecksummedFiles(self.cache_path, name)  # type: ignore[assignment]

    def load_overload(self, *arguments: object, **options: object) -> object:
        with suppress(Exception):
            return super().load_overload(*arguments, **options)
        return None

    def save_overload(self, *arguments: object, **options: object) -> None:
        with suppress(Exception):
            super().save_overload(*arguments, **options)
