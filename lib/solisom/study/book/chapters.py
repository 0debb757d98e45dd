"""Turning a run into a page of the book, and into a notebook that repeats it."""

import json
import shlex
from collections.abc import Mapping
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from solisom.study.execution.jobs import Job
from solisom.study.notebooks import (
    INJECTED_TAG,
    get_tagged_cells,
    read_notebook,
    set_parameters,
    set_title,
)
from solisom.study.parameter_cells import format_python, parse_expressions


def make_download(job: Job) -> str:
    """Return the run's notebook, with the run's parameters as its defaults."""
    return nbformat.writes(
        _format_for_book(set_parameters(read_notebook(job.notebook), job.parameters), job)
    )


def make_chapter(executed_notebook: str, job: Job, footer: str = "") -> str:
    """Return the executed notebook as the book shows it, without papermill's paths and times.

    The output of a cell with the tag "finding" goes to the top of the page, the last such first.
    """
    notebook = _format_for_book(nbformat.reads(executed_notebook, as_version=4), job)
    notebook.metadata.pop("papermill", None)
    cells: list[NotebookNode] = []
    for index, cell in enumerate([*notebook.cells, nbformat.v4.new_markdown_cell(footer)]):
        tags = cell.metadata.get("tags", [])
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": tags}
        if "finding" in tags:
            fields = {"id": f"top-{index}", "metadata": {"tags": ["remove-input"]}}
            cells.insert(1, nbformat.from_dict(cell | fields))
            cell.outputs = []
        # Folded cells with no output between them share one fold.
        are_folded = all("hide-input" in other.metadata.tags for other in [*cells[-1:], cell])
        if cells and are_folded and not cells[-1].outputs:
            cell.source = f"{cells.pop().source}\n\n{cell.source}"
        cells.append(cell)
    notebook.cells = cells
    return nbformat.writes(notebook)


def make_placeholder(job: Job) -> str:
    """Return the page of a run that has not been made: its prose alone."""
    notebook = _format_for_book(read_notebook(job.notebook), job)
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    notebook.cells[0].source += "\n\n**This page has not been run.** `solisom book` fills it in."
    return nbformat.writes(notebook)


def make_rerun_box(job: Job, repository: Mapping[str, str]) -> str:
    """Return Markdown that offers a run's notebook, its results, its command and perhaps Binder."""
    text = (
        f"Download {{download}}`the notebook <downloads/{job.name}.ipynb>`, which has this page's "
        f"parameters, or {{download}}`its results <downloads/{job.name}.json>`. "
    )
    if repository["url"] and not job.needs:
        link = _make_binder_link(repository, job.notebook.name)
        text += f"Or [open the notebook on Binder]({link}). "
    if job.needs:
        text += "It reads the results of other pages, and first runs those that are missing. "
    return (
        f"````{{dropdown}} Rerun this page\n{text}In a checkout, the first command repeats the "
        f"run, and the second also rebuilds the page.\n\n```bash\n{make_papermill_command(job)}\n"
        f"solisom book --only {job.name}\n```\n````"
    )


def make_papermill_command(job: Job) -> str:
    """Return the shell command that repeats a run. It omits values that equal the default."""
    defaults: dict[str, str] = {}
    for cell in get_tagged_cells(read_notebook(job.notebook)):
        defaults |= parse_expressions(cell.source)
    words = ["papermill", f"notebooks/{job.notebook.name}", f"{job.name}.out.ipynb"]
    for name, value in job.parameters.items():
        if format_python(value) != defaults.get(name):
            is_collection = isinstance(value, list | tuple | dict)
            words += ["-p", name, json.dumps(value, default=str) if is_collection else str(value)]
    return shlex.join(words)


def _format_for_book(notebook: NotebookNode, job: Job) -> NotebookNode:
    """Set the title, and drop the injected cell, whose values are now the defaults."""
    notebook.cells = [cell for cell in notebook.cells if INJECTED_TAG not in cell.metadata.tags]
    set_title(notebook, job.title, default=job.name)
    return notebook


def _make_binder_link(repository: Mapping[str, str], notebook: str) -> str:
    """Return the URL at which Binder opens ``notebook``, in the environment of environment.yml."""
    url = quote(repository["url"], safe="")
    branch = quote(repository["branch"], safe="")
    return f"https://mybinder.org/v2/git/{url}/{branch}?labpath=notebooks/{quote(notebook)}"
