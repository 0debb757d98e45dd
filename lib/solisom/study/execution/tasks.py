"""A task goes in and its files come out as bytes, so it can run here or on another machine."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from solisom.study.execution.isolation import Listing

THREAD_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
# On macOS, system libraries may crash in a forked child, and Windows has no fork.
CAN_FORK = sys.platform == "linux" and hasattr(os, "fork")


@dataclass(frozen=True)
class Task:
    """All that one run needs.

    Attributes
    ----------
    notebook : str
        The notebook as JSON, with its parameters set.
    needs : dict
        The results of other runs as JSON, by name.
    timeout : float or None
    directory : Path, Listing or dict
        The working directory itself, or the content of a private one.
    """

    notebook: str
    needs: dict[str, str]
    timeout: float | None
    directory: Path | Listing | dict[str, bytes]


@dataclass(frozen=True)
class Execution:
    """How a task ended, and the files that it made."""

    status: str
    error: str = ""
    seconds: float = 0.0
    versions: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    processor: str = ""


class HostPool:
    """A host process (see `solisom.study.execution.host`) for each thread that executes tasks."""

    def __init__(self, thread_count: int) -> None:
        self._environment = dict.fromkeys(THREAD_LIMIT_VARIABLES, str(thread_count)) | {
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "TQDM_DISABLE": "1",  # A run's own progress bars would end up on its page.
            # A notebook's `!python` and `!pip` must be those of its kernel.
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "PYDEVD_DISABLE_FILE_VALIDATION": "1",
        }
        self._hosts: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def execute(self, task: Task) -> Execution:
        """Run ``task`` on a kernel of its own."""
        try:
            response = pickle.load(self._send_task(task))
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return Execution("failed", "its process ended early.")
        if isinstance(response, OSError):
            raise response
        return response

    def close(self) -> None:
        """End the hosts and their running kernels, and wait until they have exited."""
        with self._lock:
            self._is_closed = True
        for host in self._hosts.values():
            with suppress(OSError):
                cast(IO, host.stdin).close()
        for host in self._hosts.values():
            host.wait()

    def _send_task(self, task: Task) -> IO[bytes]:
        """Send the task to this thread's host, and return the stream of its responses."""
        with self._lock:
            if self._is_closed:
                raise BrokenPipeError
            host = self._hosts.get(threading.get_ident())
            if host is None or host.poll() is not None:
                # In a session of its own, Ctrl-C does not reach it and cannot fail a run.
                host = subprocess.Popen(
                    [sys.executable, "-P", "-m", "solisom.study.execution.host", str(CAN_FORK)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | self._environment,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
                self._hosts[threading.get_ident()] = host
            requests = cast(IO, host.stdin)
            pickle.dump(task, requests)
            requests.flush()
            return cast(IO, host.stdout)
