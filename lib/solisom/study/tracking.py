"""Following a notebook's parameters while its cells run in any order.

In Jupyter, a reader can change a parameter and then rerun only some cells. The tracker notes which
parameter values each variable was computed from, so that no result is recorded under other values.
"""

import ast
import dis
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType
from typing import Any

from solisom.study.declarations import is_version_of
from solisom.study.parameter_cells import find_constant_names, format_python, parse_types

READ = "read"
WRITE = "write"
# A function reads its global variables when it is called, not in the cell that defines it.
DEFERRED_READ = "deferred read"


class ParameterTracker:
    """The current parameters of the notebook whose variables are in ``namespace``.

    A parameter changes when a cell assigns a constant to it, or when a parameters cell runs again.
    Other assignments, such as ``for seed in seeds``, belong to the experiment and change nothing.

    Attributes
    ----------
    declarations : list of str
        The sources of the parameters cells.
    quick_limits : dict
        As in `start`.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.declarations: list[str] = []
        self.quick_limits: Mapping[str, int | slice] = {}
        self._namespace = namespace
        self._values: dict[str, Any] = {}
        # For each variable, the (parameter, formatted value) pairs that it was computed from.
        self._origins: dict[str, set[tuple[str, str]]] = {}
        self._cell_source = ""
        self._cell_accesses: list[tuple[str, str]] = []
        if "get_ipython" in namespace:
            self._parse_cell(namespace["In"][-1])
            self._shell = namespace["get_ipython"]()
            self._shell.events.register("pre_run_cell", self._on_cell_start)
            self._shell.events.register("post_run_cell", self._on_cell_end)

    def reset(self, names: list[str]) -> None:
        """Take the variables ``names``, with their current values, as the parameters."""
        self._values = {}
        self._update_values(names)

    def get_values(self) -> dict[str, Any]:
        """Return the parameters, including those that the running cell has changed."""
        changed = self._find_changed_names()
        return self._values | {name: self._namespace[name] for name in changed}

    def read_value(self, name: str) -> Any:
        """Return a parameter, or None, and note that the running cell depends on it."""
        self._cell_accesses.append((DEFERRED_READ, name))
        return self.get_values().get(name)

    def check_cell_inputs(self) -> None:
        """Raise a ValueError if the running cell reads a variable computed from outdated values."""
        current = {name: format_python(value) for name, value in self.get_values().items()}
        for variable in self._find_inputs():
            for name, used in sorted(self._origins.get(variable, ())):
                if current.get(name, used) != used:
                    raise ValueError(
                        f"Nothing was recorded: {variable!r} was computed with {name} = {used}, "
                        f"but now {name} = {current[name]}. Run the parameters cell and all cells "
                        "below it. To use several values in one run, give them another variable."
                    )

    def _update_values(self, names: list[str]) -> None:
        self._values |= {name: self._namespace[name] for name in names if name in self._namespace}
        if self._values.get("quick") is True:
            for name, limit in self.quick_limits.items():
                value = self._values[name]
                # 0 and None stand for the paper's value, which exceeds the limit.
                value = value[limit] if isinstance(limit, slice) else min(value or limit, limit)
                self._values[name] = value
                self._namespace[name] = value

    def _find_changed_names(self) -> list[str]:
        """Return the parameters that the running cell sets."""
        names = [name for name in find_constant_names(self._cell_source) if name in self._values]
        if names and any(is_version_of(self._cell_source, cell) for cell in self.declarations):
            names = list(parse_types(self._cell_source))
        return [name for name in names if name in self._namespace]

    def _find_inputs(self) -> list[str]:
        """Return the variables that the running cell reads before it assigns them."""
        first_accesses: dict[str, str] = {}
        for access, name in self._cell_accesses:
            if access != DEFERRED_READ:
                first_accesses.setdefault(name, access)
        return [name for name, access in first_accesses.items() if access == READ]

    def _parse_cell(self, source: str) -> None:
        self._cell_source = source
        self._cell_accesses = []
        with suppress(SyntaxError, ValueError):
            code = compile(source, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            self._cell_accesses = list(_find_global_accesses(code))

    def _on_cell_start(self, info: Any) -> None:
        with suppress(SyntaxError):
            self._parse_cell(self._shell.transform_cell(info.raw_cell))

    def _on_cell_end(self, result: Any) -> None:
        self._update_values(self._find_changed_names())
        origins = {
            (name, format_python(self._values[name]))
            for access, name in self._cell_accesses
            if access != WRITE and name in self._values
        }
        for name in self._find_inputs():
            origins |= self._origins.get(name, set())
        has_finished = result is not None and result.success
        for name in {name for access, name in self._cell_accesses if access == WRITE}:
            # A cell that failed or was interrupted may have left the variable's earlier value.
            earlier_origins = set() if has_finished else self._origins.get(name, set())
            self._origins[name] = origins | earlier_origins
        self._parse_cell("")


def _find_global_accesses(code: CodeType, read: str = READ) -> Iterator[tuple[str, str]]:
    """Yield the kind of access and the variable's name, in the order of the bytecode."""
    for instruction in dis.get_instructions(code):
        argument = instruction.argval
        if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield read, argument
        elif instruction.opname in ("STORE_NAME", "STORE_GLOBAL") and read == READ:
            yield WRITE, argument
        elif isinstance(argument, CodeType):
            is_comprehension = argument.co_name.endswith(("comp>", "genexpr>"))
            yield from _find_global_accesses(argument, read if is_comprehension else DEFERRED_READ)
