"""Kernels that start at once, as forks of a process that has already imported the libraries.

Each listens on sockets in a private directory, so two kernels cannot collide on a port.
"""

import ast
import atexit
import gc
import json
import os
import secrets
import select
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty
from tempfile import TemporaryDirectory, gettempdir
from typing import BinaryIO, NoReturn

import ipykernel.debugger  # noqa: F401  (every kernel would import it)
from ipykernel.kernelapp import IPKernelApp
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.manager import AsyncKernelManager

from solisom.study.execution.kernel import execute_notebook

FORK_SAFE_PACKAGES = {"solisom", "numpy", "scipy", "pandas", "matplotlib", "sklearn", "numba"}
SHUTDOWN_TIMEOUT = 5
# The path of a socket is limited to about 100 bytes.
MAX_SOCKET_DIRECTORY_LENGTH = 70


def preload_imports(notebook: str) -> None:
    """Execute the notebook's imports of the packages that are safe to fork with."""
    statements = dict(_find_imports(notebook))
    if "import start" in "".join(statements):
        statements["import solisom.study.page, solisom.plots.style"] = "solisom"
    for statement, module in statements.items():
        if module.partition(".")[0] in FORK_SAFE_PACKAGES:
            with suppress(Exception):  # The notebook raises it again, and names the cell.
                exec(statement, {})
    # Numba builds its tables at the first call of any kernel, even a cached one.
    with suppress(KeyError, AttributeError):  # Not imported, or its internals have changed.
        sys.modules["numba"].core.registry.cpu_target.target_context.refresh()
    # The garbage collector would otherwise traverse, and so copy, all of this in every kernel.
    gc.freeze()


def run_in_fork(
    workspace: Path, directory: Path, timeout: float | None, requests: BinaryIO
) -> tuple[str, str]:
    """Call `execute_notebook` in a process group, which is killed once it or ``requests`` ends."""
    warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
    log_path = workspace / "log.txt"
    status_path = workspace / "status.json"
    is_short = len(os.fsencode(gettempdir())) <= MAX_SOCKET_DIRECTORY_LENGTH
    with (
        log_path.open("wb") as log,
        TemporaryDirectory(dir=None if is_short else "/tmp") as socket_directory,
    ):
        exit_reader, exit_writer = os.pipe()
        child_pid = os.fork()
        if child_pid == 0:
            try:
                os.setpgid(0, 0)
                for descriptor in (1, 2):
                    os.dup2(log.fileno(), descriptor)
                manager = _fork_kernel(workspace, directory, Path(socket_directory), exit_writer)
                status, error = execute_notebook(workspace, directory, timeout, km=manager)
                if status == "ok":
                    manager.shut_down_and_wait()
                status_path.write_text(json.dumps([status, error]))
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        os.close(exit_writer)
        with suppress(OSError):  # Both sides do this, so that it holds whichever runs first.
            os.setpgid(child_pid, child_pid)
        if requests.fileno() in select.select([requests.fileno(), exit_reader], [], [])[0]:
            requests.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child_pid, signal.SIGKILL)
        os.waitpid(child_pid, 0)
        os.close(exit_reader)
    with suppress(FileNotFoundError, ValueError):
        return tuple(json.loads(status_path.read_bytes()))
    last_line = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
    return "failed", f"its process ended early. {last_line}"


class EagerClient(AsyncKernelClient):
    """A client that is ready as soon as its kernel has published one message."""

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        while await self._async_is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.iopub_channel.get_msg(timeout=1)
                return
        raise RuntimeError("The kernel did not start.")


class ForkedKernelManager(AsyncKernelManager):
    """The manager of a kernel that is already running, as a child of this process."""

    pid = 0
    has_kernel = True

    def is_running(self) -> bool:
        """Return whether the kernel's process has not exited."""
        with suppress(ChildProcessError):
            return os.waitpid(self.pid, os.WNOHANG)[0] == 0
        return False

    def shut_down_and_wait(self) -> None:
        """Let the kernel exit by itself, which flushes the files that the notebook left open."""
        client = self.blocking_client()
        client.shutdown()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.01)

    async def _async_is_alive(self) -> bool:
        return self.is_running()

    is_alive = _async_is_alive


def _find_imports(notebook: str) -> Iterator[tuple[str, str]]:
    """Yield each import statement of a notebook, with the module that it names."""
    for cell in json.loads(notebook)["cells"]:
        if cell["cell_type"] != "code":
            continue
        lines = [line for line in "".join(cell["source"]).splitlines() if line[:1] not in "%!"]
        with suppress(SyntaxError, ValueError):
            for node in ast.walk(ast.parse("\n".join(lines))):
                match node:
                    case ast.Import(names=aliases):
                        yield from ((f"import {alias.name}", alias.name) for alias in aliases)
                    case ast.ImportFrom(module=str(module), level=0):
                        yield ast.unparse(node), module


def _fork_kernel(
    workspace: Path, directory: Path, socket_directory: Path, exit_writer: int
) -> ForkedKernelManager:
    """Fork a kernel and wait until it listens. The host waits for ``exit_writer`` to close."""
    connection_path = workspace / "kernel.json"
    channels = ("shell", "iopub", "stdin", "control", "hb")
    ports = {f"{name}_port": number for number, name in enumerate(channels, start=1)}
    address = {"transport": "ipc", "ip": str(socket_directory / "k"), "key": secrets.token_hex()}
    connection_path.write_text(json.dumps(ports | address))
    ready_reader, ready_writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(exit_writer)
        _serve_kernel(directory, connection_path, ready_writer)
    os.close(ready_writer)
    os.read(ready_reader, 1)
    manager = ForkedKernelManager(connection_file=str(connection_path), client_factory=EagerClient)
    manager.pid = pid
    manager.load_connection_file()
    return manager


def _serve_kernel(directory: Path, connection_path: Path, ready_writer: int) -> NoReturn:
    os.chdir(directory)
    if "numpy.random" in sys.modules:  # Or every unseeded run would draw the same numbers.
        sys.modules["numpy.random"].seed()
    app = IPKernelApp.instance(parent_handle=os.getppid())
    app.initialize(["-f", str(connection_path), "--HistoryManager.enabled=False"])
    sys.path.insert(0, "")  # As in Jupyter, a notebook may import from its working directory.
    # Last in, first out: the notebook's own exit handlers run, its variables are deleted, which
    # flushes its files, and the process ends before ipykernel's teardown, which can hang.
    atexit.register(os._exit, 0)
    atexit.register(app.shell.reset)  # type: ignore[union-attr]
    os.close(ready_writer)
    app.start()
    atexit._run_exitfuncs()  # Raising SystemExit would run the host's own cleanup on the way.
    os._exit(0)
