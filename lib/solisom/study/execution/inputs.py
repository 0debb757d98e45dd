"""What a run depends on besides its notebook and parameters, and how to detect a change."""

import hashlib
import os
import platform
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from solisom._utils.files import PACKAGE, PROJECT, compute_file_hash

DATA_DIRECTORY = PROJECT / "data"
PACKAGES = "solisom numpy scipy pandas scikit-learn numba matplotlib papermill".split()  # noqa: SIM905


def compute_hash(value: object) -> str:
    """Return the SHA-256 of plain Python values."""
    return hashlib.sha256(repr(value).encode()).hexdigest()


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that results depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


@cache
def get_processor() -> str:
    """Return the name of the processor that numba compiles for."""
    from llvmlite.binding import get_host_cpu_name

    return os.environ.get("NUMBA_CPU_NAME") or get_host_cpu_name()


def compute_library_hash() -> str:
    """Return a hash of the library's code and its own data, wherever they are installed."""
    suffixes = ("py", "json", "html", "css", "js")
    sources = [path for suffix in suffixes for path in PACKAGE.rglob(f"*.{suffix}")]
    paths = [path for path in sources if not path.is_relative_to(PACKAGE / "project")]
    catalogue = DATA_DIRECTORY / "datasets" / "catalogue.yml"
    paths += [catalogue.with_name(f"{name}.csv") for name in yaml.safe_load(catalogue.read_bytes())]
    paths += [catalogue, *DATA_DIRECTORY.glob("papers/*.csv")]
    return compute_hash(sorted((path.name, compute_file_hash(path) or "") for path in paths))


def compute_input_hash(path: Path) -> str:
    """Return a hash of the size and timestamps of a file, or of every file under a directory."""
    paths = filter(Path.is_file, [path, *path.rglob("*")])
    return compute_hash(sorted((str(file.resolve()), get_file_stamp(file)) for file in paths))


def get_file_stamp(path: Path) -> tuple[int, int, int]:
    """Return values that change whenever the file is written."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def find_file_parameters(parameters: object, directory: Path) -> list[str]:
    """Return the strings and paths in ``parameters`` that name a file, from ``directory``."""
    # Unlike pathlib, os.path accepts text that is too long to be a path.
    texts = _find_texts(parameters)
    return sorted({text for text in texts if os.path.isfile(directory / text)})  # noqa: PTH113


def map_texts(value: Any, function: Callable[[str], str]) -> Any:
    """Return ``value`` with ``function`` applied to each string and path in it."""
    if isinstance(value, dict):
        return {key: map_texts(item, function) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return type(value)(map_texts(item, function) for item in value)
    return type(value)(function(str(value))) if isinstance(value, str | Path) else value


def resolve_typed_path(text: str) -> str:
    """Return the absolute path, if ``text`` looks like a path and exists; otherwise ``text``."""
    is_path = set(text) & set("./\\") and text.strip("./\\") and os.path.exists(text)  # noqa: PTH110
    return str(Path(text).absolute()) if is_path else text


def _find_texts(value: object) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, list | tuple | set | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_texts(item)
