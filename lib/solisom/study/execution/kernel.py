"""Executing one notebook with papermill, on this interpreter whatever kernels the user has."""

import time
from contextlib import chdir
from pathlib import Path

import nbformat
import papermill
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from solisom.study.notebooks import INJECTED_TAG
from solisom.study.records import NOTEBOOK_FILE, OUTPUT_DIRECTORY

QUOTED_SOURCE_LENGTH = 60


class LocalKernelManager(AsyncKernelManager):
    """The manager of an ordinary kernel on this interpreter."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=make_ipkernel_cmd(), language="python")


def execute_notebook(
    workspace: Path, directory: Path, timeout: float | None, **kernel_options: object
) -> tuple[str, str]:
    """Execute the notebook in ``workspace``, and return the status and the error message.

    The kernel works in ``directory``. ``kernel_options`` tell papermill which kernel to use.
    """
    deadline = time.monotonic() + (timeout or 0)
    notebooks: list[nbformat.NotebookNode] = []
    started_cells: list[nbformat.NotebookNode] = []
    status = "failed"
    cause = ""
    try:
        with chdir(workspace):  # Papermill reads braces in a path as fields, and records the path.
            papermill.execute_notebook(
                NOTEBOOK_FILE,
                None,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                resources={"metadata": {"path": str(directory)}},
                on_notebook_start=lambda notebook: notebooks.append(notebook),
                on_cell_start=lambda cell, cell_index: started_cells.append(cell),
                timeout_func=lambda cell: timeout and max(deadline - time.monotonic(), 1e-3),
                **kernel_options,
            )
        status = "ok"
    except papermill.PapermillExecutionError as error:
        cause = f"{error.ename}: {error.evalue}"
    except CellTimeoutError:
        status = "timeout"
        cause = f"Still running after {timeout:g} s."
    except DeadKernelError:
        cause = "The kernel died. It may have run out of memory."
    except RuntimeError as error:
        if not started_cells:
            return status, f"its kernel did not start ({error})."
        raise
    nbformat.write(notebooks[0], workspace / OUTPUT_DIRECTORY / NOTEBOOK_FILE)
    if status == "ok":
        return status, ""
    cell_number = sum(INJECTED_TAG not in cell.metadata.tags for cell in started_cells)
    first_line = started_cells[-1].source.strip().partition("\n")[0][:QUOTED_SOURCE_LENGTH]
    return status, f"cell {cell_number} (`{first_line}`): {cause}"
