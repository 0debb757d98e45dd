"""Reading a notebook file, and setting its parameters and title."""

import ast
import copy
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4

from solisom._utils.checks import suggest_name
from solisom._utils.files import PROJECT
from solisom.study.parameter_cells import (
    PAPERMILL_HEADER,
    find_constant_names,
    format_python,
    parse_expressions,
    parse_types,
    replace_defaults,
)
from solisom.study.parameter_values import convert_parameters

BUNDLED_DIRECTORY = PROJECT / "notebooks"
PARAMETERS_TAG = "parameters"
INJECTED_TAG = "injected-parameters"
# Unlike papermill's header, it tells `start` that the values already have their types.
INJECTED_HEADER = "# The parameters of this run\n"
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


def find_notebook(name: str) -> Path:
    """Return the path ``name`` if it is a file, or else the bundled notebook of that name."""
    if Path(name).is_file():
        return Path(name)
    bundled = {path.stem: path for path in sorted(BUNDLED_DIRECTORY.glob("*.ipynb"))}
    if name not in bundled:
        raise ValueError(f"There is no notebook {name!r}. {suggest_name(name, bundled)}")
    return bundled[name]


def read_notebook(path: Path) -> NotebookNode:
    """Return a notebook's sources, tags and attachments, in the current notebook format.

    Outputs, other metadata and trailing empty cells are dropped, so running and saving a notebook
    in Jupyter does not count as a change.
    """
    try:
        stored = nbformat.convert(nbformat.reader.reads(path.read_text(encoding="utf-8")), 4)
        cells = [_normalize_cell(cell, index) for index, cell in enumerate(stored.cells)]
        language = stored.metadata.get("kernelspec", {}).get("language", "python")
    except (ValueError, AttributeError, TypeError, KeyError, nbformat.ValidationError):
        raise ValueError(f"{path} is not a valid Jupyter notebook.") from None
    if language.lower() != "python":
        raise ValueError(f"{path} is a notebook in {language}; only Python ones can be run.")
    while cells and not cells[-1].source.strip():
        cells.pop()
    return v4.new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC})


def get_tagged_cells(notebook: NotebookNode, tag: str = PARAMETERS_TAG) -> list[NotebookNode]:
    """Return the code cells that have ``tag``."""
    code_cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    return [cell for cell in code_cells if tag in cell.metadata.get("tags", [])]


def get_parameter_types(notebook: NotebookNode) -> dict[str, str]:
    """Return the type of each parameter that the cells with the tag "parameters" declare."""
    types: dict[str, str] = {}
    for cell in get_tagged_cells(notebook):
        types |= parse_types(cell.source)
    return types


def set_parameters(notebook: NotebookNode, parameters: Mapping[str, Any]) -> NotebookNode:
    """Return a copy of ``notebook`` that runs with ``parameters``.

    The values replace the defaults in every parameters cell, so defaults that are computed from
    them follow. An injected cell after the last one repeats them, in case a cell reassigns one.
    Values that were injected for an earlier run are kept unless ``parameters`` replaces them.

    Raises
    ------
    ValueError
        If a later cell assigns a constant to one of ``parameters``.
    """
    expressions = _parse_injected_expressions(notebook)
    expressions |= {name: format_python(value) for name, value in parameters.items()}
    notebook = copy.deepcopy(notebook)
    if not (expressions and get_tagged_cells(notebook)):
        return notebook
    notebook.cells = [cell for cell in notebook.cells if INJECTED_TAG not in cell.metadata.tags]
    tagged_cells = get_tagged_cells(notebook)
    for cell in tagged_cells:
        cell.source = replace_defaults(cell.source, expressions)
    end = notebook.cells.index(tagged_cells[-1]) + 1
    for number, cell in enumerate(notebook.cells[end:], start=end + 1):
        constants = find_constant_names(cell.source) if cell.cell_type == "code" else []
        if name := next((name for name in constants if name in parameters), None):
            raise ValueError(
                f"Cell {number} of the notebook assigns a constant to {name!r}, which would "
                "replace the given value. Remove that assignment, or rename its variable."
            )
    source = INJECTED_HEADER + "".join(f"{name} = {code}\n" for name, code in expressions.items())
    injected_cell = v4.new_code_cell(source, id=INJECTED_TAG, metadata={"tags": [INJECTED_TAG]})
    notebook.cells.insert(end, injected_cell)
    return notebook


def set_title(notebook: NotebookNode, title: str | None, default: str) -> None:
    """Make ``title`` the first heading. A notebook without one gets ``title`` or ``default``."""
    heading = "# " + re.sub(r"[\\`*_{}\[\]<>$&#]", r"\\\g<0>", str(title or default))
    for cell in notebook.cells:
        # A heading may follow other text, but not a code fence, in which "# " starts a comment.
        match = re.search(r"(?m)^# .*", cell.source.partition("```")[0])
        if cell.cell_type == "markdown" and match:
            if title:
                cell.source = cell.source[: match.start()] + heading + cell.source[match.end() :]
            return
    notebook.cells.insert(0, v4.new_markdown_cell(heading, id="title", metadata={"tags": []}))


def _normalize_cell(cell: NotebookNode, index: int) -> NotebookNode:
    constructors = {
        "code": v4.new_code_cell,
        "markdown": v4.new_markdown_cell,
        "raw": v4.new_raw_cell,
    }
    fields = {"id": f"cell-{index}", "metadata": {"tags": cell.metadata.get("tags", [])}}
    if cell.get("attachments"):
        fields["attachments"] = cell.attachments
    return constructors[cell.cell_type](cell.source, **fields)


def _parse_injected_expressions(notebook: NotebookNode) -> dict[str, str]:
    """Return the values of an earlier run, converted as `start` converted papermill's."""
    types = get_parameter_types(notebook)
    expressions = {}
    for cell in get_tagged_cells(notebook, INJECTED_TAG):
        for name, code in parse_expressions(cell.source).items():
            expressions[name] = code
            if cell.source.startswith(PAPERMILL_HEADER):
                with suppress(ValueError):  # Not a literal, or not a declared parameter.
                    value = convert_parameters({name: ast.literal_eval(code)}, types)[name]
                    expressions[name] = format_python(value)
    return expressions
