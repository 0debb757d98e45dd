"""A process that reads tasks from its input, runs each on a new kernel, and responds in order.

It never runs a notebook's own code, so no state passes from one run to the next. When its input
closes, because the command ended or was killed, it kills the kernel, removes its files and exits.
"""

import json
import os
import pickle
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import BinaryIO

import psutil

from solisom.study import records
from solisom.study.execution import forking, kernel
from solisom.study.execution.inputs import get_processor, get_versions
from solisom.study.execution.isolation import WorkingDirectory
from solisom.study.execution.tasks import Execution, Task

MIN_FREE_BYTES = 2**20


def serve_tasks(can_fork: bool) -> None:
    """Run tasks until the input closes."""
    requests = os.fdopen(os.dup(0), "rb")
    responses = os.fdopen(os.dup(1), "wb")
    # An ordinary kernel would write its log to the terminal. A forked one gets a file.
    for descriptor in (0, 1) if can_fork else (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    for task in _read_tasks(requests) if can_fork else _read_tasks_in_thread(requests):
        try:
            with TemporaryDirectory(prefix="solisom-", ignore_cleanup_errors=True) as name:
                workspace = Path(name).resolve()
                response: object = _run_task(task, workspace, requests if can_fork else None)
        except OSError as error:
            response = error
        if requests.closed:
            break
        with suppress(OSError):
            pickle.dump(response, responses)
            responses.flush()
    os._exit(0)


def _run_task(task: Task, workspace: Path, requests: BinaryIO | None) -> Execution:
    """Run the task in a fork that watches ``requests``, or without those, in this process."""
    output_directory = workspace / records.OUTPUT_DIRECTORY
    output_directory.mkdir()
    (workspace / records.NEEDS_FILE).write_text(json.dumps(task.needs))
    (workspace / records.NOTEBOOK_FILE).write_text(task.notebook, encoding="utf-8")
    private_directory = None
    if isinstance(task.directory, Path):
        directory = task.directory
    else:
        (workspace / "root").mkdir()
        private_directory = WorkingDirectory(workspace / "root", task.directory)
        directory = private_directory.path
    os.environ |= {records.WORKSPACE_VARIABLE: str(workspace), "IPYTHONDIR": str(workspace)}

    if requests:
        forking.preload_imports(task.notebook)
    start_time = time.perf_counter()
    if requests:
        status, error = forking.run_in_fork(workspace, directory, task.timeout, requests)
    else:
        status, error = kernel.execute_notebook(
            workspace, directory, task.timeout, kernel_manager_class=kernel.LocalKernelManager
        )
    seconds = time.perf_counter() - start_time
    with suppress(FileNotFoundError, ValueError):  # The run compiled nothing, or was killed.
        seconds -= float((workspace / records.COMPILE_TIME_FILE).read_text())
    if error and shutil.disk_usage(workspace).free < MIN_FREE_BYTES:
        raise OSError(f"No space left in {workspace.parent}.")

    files = {}
    if private_directory:
        files = private_directory.read_written_files()
        if changed := private_directory.find_changed_shared_files():
            status = "failed"
            error = (
                f"{changed[0]} changed during the run, but all runs share it, since it is too "
                "large to copy. Write to run.folder, or move that file away."
            )
    for path in filter(Path.is_file, output_directory.rglob("*")):
        files[path.relative_to(output_directory).as_posix()] = path.read_bytes()
    return Execution(status, error, round(seconds, 3), get_versions(), files, get_processor())


def _read_tasks(requests: BinaryIO) -> Iterator[Task]:
    with suppress(EOFError, pickle.UnpicklingError), requests:
        while True:
            yield pickle.load(requests)


def _read_tasks_in_thread(requests: BinaryIO) -> Iterator[Task]:
    """Yield the tasks from a thread, which kills the running kernel once the input closes."""
    queue: SimpleQueue[Task | None] = SimpleQueue()

    def watch_requests() -> None:
        for task in _read_tasks(requests):
            queue.put(task)
        queue.put(None)
        while True:
            with suppress(psutil.Error):
                for child in psutil.Process().children(recursive=True):
                    child.kill()
            time.sleep(0.1)

    threading.Thread(target=watch_requests, daemon=True).start()
    return iter(queue.get, None)


if __name__ == "__main__":
    serve_tasks(can_fork=sys.argv[1] == "True")
