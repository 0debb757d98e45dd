"""The disk cache of machine code is invalidated correctly, and its failures are harmless."""

import os
import shutil
import subprocess
import sys

import pytest

from solisom._utils.files import PACKAGE

DISTANCE_SCRIPT = """
import numpy as np
from solisom._kernels.distances import _fill_distances, compute_distance_matrix
distance = compute_distance_matrix(np.array([[3.0, 4.0]]), np.zeros(2)).item()
print(distance, sum(_fill_distances.stats.cache_hits.values()))
"""


@pytest.fixture
def package_copy(tmp_path):
    """The directory of a copy of the package, with an empty cache."""
    return shutil.copytree(PACKAGE, tmp_path / "solisom", ignore=shutil.ignore_patterns("__py*__"))


def run_kernel(package_directory, prelude=""):
    """Compute a distance in a new process, and return "<distance> <number of cache hits>"."""
    command = [sys.executable, "-c", prelude + DISTANCE_SCRIPT]
    environment = os.environ | {"PYTHONPATH": str(package_directory.parent), "NUMBA_CACHE_DIR": ""}
    return subprocess.check_output(command, env=environment, text=True, timeout=300).strip()


def test_change_in_another_source_file_invalidates_cache(package_copy):
    assert run_kernel(package_copy) == "5.0 0"
    assert run_kernel(package_copy) == "5.0 1"
    source = package_copy / "_kernels" / "rows.py"
    source.write_text(
        source.read_text().replace("return rows.float64[", "return 2 * rows.float64[")
    )
    assert run_kernel(package_copy) == "10.0 0"


@pytest.mark.parametrize(
    "change",
    [
        "del caching.FunctionCache",
        "caching.FunctionCache.__init__ = lambda self, function: None",
        "caching.FunctionCache._index_key = lambda self, signature, codegen: 0",
    ],
)
def test_changed_numba_internals_only_disable_cache(package_copy, change):
    prelude = f"from numba.core import caching, ccallback; {change}"
    assert run_kernel(package_copy, prelude) == "5.0 0"


def test_corrupted_or_unwritable_cache_causes_recompilation(package_copy):
    run_kernel(package_copy)
    cache_paths = list(package_copy.rglob("*.nbc"))
    for path in cache_paths:
        content = path.read_bytes()
        path.write_bytes(content[:1000] + bytes(200) + content[1200:])
    assert run_kernel(package_copy) == "5.0 0"
    assert run_kernel(package_copy) == "5.0 1"
    for path in cache_paths:  # Even root cannot overwrite a directory with a file.
        path.unlink()
        path.mkdir()
    assert run_kernel(package_copy) == "5.0 0"
