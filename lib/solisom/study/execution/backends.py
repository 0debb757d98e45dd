"""Where tasks run: on this machine's cores, or on the workers of a Dask cluster."""

import sys
import uuid
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from solisom._kernels.threads import get_thread_count
from solisom.study.execution.inputs import (
    compute_hash,
    compute_library_hash,
    find_file_parameters,
    map_texts,
)
from solisom.study.execution.isolation import MAX_ENTRIES, Listing
from solisom.study.execution.jobs import Job
from solisom.study.execution.tasks import Execution, HostPool, Task

CONNECT_TIMEOUT = 10
MAX_SHIPPED_BYTES = 2**30

# On a Dask worker: the hosts of each running sweep.
_pools: dict[str, HostPool] = {}


class LocalBackend:
    """This machine, with its cores divided between the parallel runs."""

    def __init__(self, workers: int | None, task_count: int) -> None:
        self._slot_count = max(1, min(workers or get_thread_count(), task_count))
        self._hosts = HostPool(max(1, get_thread_count() // self._slot_count))
        self._executor = ThreadPoolExecutor(self._slot_count)

    def count_slots(self) -> int:
        """Return how many tasks may run at a time."""
        return self._slot_count

    def map_parameters(self, job: Job) -> dict[str, Any]:
        """Return the job's parameters, with paths that are valid where it runs."""
        return job.parameters

    def submit(self, job: Job, task: Task) -> Future[Execution]:
        """Start the job's ``task``."""
        return self._executor.submit(self._hosts.execute, task)

    def close(self) -> None:
        """End all running tasks."""
        self._hosts.close()
        self._executor.shutdown(cancel_futures=True)


class DaskBackend:
    """A Dask cluster, with one run for each thread of its workers. No disk is shared.

    Its methods are those of `LocalBackend`.
    """

    def __init__(self, address: str, workers: int | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None
        self._client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
        self._executor = self._client.get_executor(pure=False)
        self._workers = workers
        self._sweep_id = uuid.uuid4().hex
        self._library_hash = compute_library_hash()
        # Each set of files is sent once, and the scheduler passes it on to the workers.
        self._shipments: dict[object, Any] = {}
        if not self._client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)

    def count_slots(self) -> int:
        return self._workers or max(1, sum(self._client.nthreads().values()))

    def map_parameters(self, job: Job) -> dict[str, Any]:
        remote_paths = _map_file_parameters(job)
        return map_texts(job.parameters, lambda text: remote_paths.get(text, text))

    def submit(self, job: Job, task: Task) -> Future[Execution]:
        shipments = []
        if isinstance(task.directory, Listing):
            if task.directory.root not in self._shipments:
                self._ship_files(task.directory.root, _select_files(task.directory))
            shipments.append(self._shipments[task.directory.root])
        for local, remote in _map_file_parameters(job).items():
            if local not in self._shipments:
                self._ship_files(local, {remote: job.directory / local})
            shipments.append(self._shipments[local])
        arguments = (replace(task, directory={}), self._sweep_id, self._library_hash, *shipments)
        return self._executor.submit(_execute_on_worker, *arguments)

    def close(self) -> None:
        with suppress(OSError):  # The scheduler may be unreachable.
            self._client.run(_close_pool, self._sweep_id, on_error="ignore")
        self._client.close()

    def _ship_files(self, key: object, paths: dict[str, Path]) -> None:
        files = {name: path.read_bytes() for name, path in paths.items()}
        # Unlike scattered data, a task's result is recomputed if its worker dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "Large graph"
            self._shipments[key] = self._client.submit(dict, files, pure=False)


def _map_file_parameters(job: Job) -> dict[str, str]:
    """Return the path on a worker of each file that is a parameter."""
    remote_paths = {}
    for name in find_file_parameters(job.parameters, job.directory):
        path = Path(name)
        is_outside = path.is_absolute() or ".." in path.parts
        remote_paths[name] = f"inputs/{compute_hash(name)[:8]}/{path.name}" if is_outside else name
    return remote_paths


def _select_files(listing: Listing) -> dict[str, Path]:
    """Return the files beside a notebook, except hidden ones, which may hold credentials."""
    paths = [*listing.small_files, *listing.large_files]
    files = {path.as_posix(): listing.root / path for path in paths if path.name[0] != "."}
    size = sum(path.stat().st_size for path in files.values())
    if size > MAX_SHIPPED_BYTES or listing.is_truncated:
        raise ValueError(
            f"{listing.root} holds too much to send to the workers: the limits are "
            f"{MAX_SHIPPED_BYTES / 2**30:g} GiB and {MAX_ENTRIES:,} files. Move the notebook and "
            "its inputs into a directory of their own."
        )
    return files


def _execute_on_worker(
    task: Task, sweep_id: str, library_hash: str, *shipments: dict[str, bytes]
) -> Execution:
    if sweep_id not in _pools and compute_library_hash() != library_hash:
        return Execution("failed", "the worker's solisom differs from this one. Install the same.")
    files = {name: content for shipment in shipments for name, content in shipment.items()}
    pool = _pools.setdefault(sweep_id, HostPool(thread_count=1))
    return pool.execute(replace(task, directory=files))


def _close_pool(sweep_id: str) -> None:
    if sweep_id in _pools:
        _pools.pop(sweep_id).close()
