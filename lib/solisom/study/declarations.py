"""Finding out, inside a running notebook, which variables are its parameters."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from solisom.study import notebooks, records
from solisom.study.parameter_cells import PAPERMILL_HEADER, find_constant_names, parse_types

# Papermill's --inject-paths adds these to its cell.
PAPERMILL_PATHS = ("PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")
# A script has no cells, so only the names that the library itself reads are parameters.
SCRIPT_DECLARATION = "seed = 0\nquick = False"


def find_declarations(
    name: str, namespace: dict[str, Any], known: list[str]
) -> tuple[list[str], list[str]]:
    """Return the sources of the parameters cells, and the names that papermill injected.

    The cells are those with the tag "parameters" in the notebook's file, followed by the versions
    of them that ran last, which may hold unsaved edits. A kernel cannot see tags, so without the
    file, they are the cell before papermill's, or else all earlier cells of constants.

    Parameters
    ----------
    name : str
        The name of the notebook's file, without ``.ipynb``.
    namespace : dict
        The notebook's ``globals()``.
    known : list of str
        The sources that an earlier call in this kernel returned.
    """
    if "In" not in namespace:
        return [SCRIPT_DECLARATION], []
    executed = [cell for cell in namespace["In"] if not cell.startswith(notebooks.INJECTED_HEADER)]
    declarations = [
        declaration
        for declaration in _read_tagged_cells(name)
        if any(is_version_of(cell, declaration) for cell in executed)
    ] or known

    injected_names = []
    headed = [index for index, cell in enumerate(executed) if cell.startswith(PAPERMILL_HEADER)]
    # Papermill's cell directly follows the parameters cell, which may have the same header.
    if headed and find_constant_names(previous := executed[headed[-1] - 1]):
        declarations = declarations or [previous]
        if any(is_version_of(previous, declaration) for declaration in declarations):
            injected_names = list(parse_types(executed.pop(headed[-1])))

    declarations = declarations or list(filter(_is_cell_of_constants, executed))
    latest_versions = [
        next((cell for cell in reversed(executed) if is_version_of(cell, declaration)), declaration)
        for declaration in declarations
    ]
    sources = list(dict.fromkeys([*declarations, *latest_versions]))
    return sources, [name for name in injected_names if name not in PAPERMILL_PATHS]


def is_version_of(source: str, declaration: str) -> bool:
    """Return whether the cell ``source`` is the parameters cell ``declaration``, perhaps edited.

    It must assign most of the declared names, and nothing but constants to any other name.
    """
    try:
        assigned = parse_types(source).keys()
    except ValueError:
        return False
    declared = parse_types(declaration).keys()
    is_majority = len(assigned & declared) > len(declared) / 2
    return is_majority and assigned - declared <= set(find_constant_names(source))


def _is_cell_of_constants(source: str) -> bool:
    names = set(find_constant_names(source))
    return bool(names) and len(names) >= len(parse_types(source)) / 2


def _read_tagged_cells(name: str) -> list[str]:
    """Return the sources of the parameters cells in the notebook's file, if that is found."""
    paths = [
        Path(os.environ.get("JPY_SESSION_NAME", "")),  # Jupyter's server sets this.
        Path(f"{name}.ipynb"),
        notebooks.BUNDLED_DIRECTORY / f"{name}.ipynb",
    ]
    if records.WORKSPACE_VARIABLE in os.environ:
        paths = [Path(os.environ[records.WORKSPACE_VARIABLE], records.NOTEBOOK_FILE)]
    for path in paths:
        with suppress(OSError, ValueError):
            cells = notebooks.get_tagged_cells(notebooks.read_notebook(path))
            return [cell.source for cell in cells if parse_types(cell.source)]
    return []
