"""Reading and rewriting the source of the cells that assign a notebook's parameters."""

import ast
import datetime
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

# Papermill starts the cell that it injects with this line.
PAPERMILL_HEADER = "# Parameters\n"
# Types whose values are written as a call, such as Path("a.csv").
CONSTRUCTORS = ("Path", "date", "datetime", "time")

Assignment = ast.Assign | ast.AnnAssign


def parse_types(source: str) -> dict[str, str]:
    """Return the type of each name that a cell assigns: its annotation, or its default's type."""
    types = {}
    for name, statement in _find_assignments(source):
        annotation = getattr(statement, "annotation", None)
        if isinstance(annotation, ast.Constant):  # An annotation in quotes.
            types[name] = str(annotation.value)
        else:
            types[name] = ast.unparse(annotation) if annotation else _infer_type(statement.value)
    return types


def parse_expressions(source: str) -> dict[str, str]:
    """Return the source of the expression that a cell last assigns to each name."""
    assignments = _find_assignments(source)
    return {name: ast.unparse(node.value) for name, node in assignments if node.value}


def find_constant_names(source: str) -> list[str]:
    """Return the names to which a cell assigns a constant. Invalid Python assigns none."""
    try:
        return [name for name, node in _find_assignments(source) if _is_constant(node.value)]
    except ValueError:
        return []


def replace_defaults(source: str, expressions: Mapping[str, str]) -> str:
    """Return the cell with ``expressions`` in place of its defaults, and its comments kept."""
    lines = source.encode().splitlines(keepends=True)  # The offsets of ast count bytes.
    for name, statement in reversed(list(_find_assignments(source))):
        default = statement.value
        is_chained = isinstance(statement, ast.Assign) and len(statement.targets) > 1
        if default and not is_chained and expressions.get(name) not in (None, ast.unparse(default)):
            first = default.lineno - 1
            last = (default.end_lineno or default.lineno) - 1
            prefix = lines[first][: default.col_offset]
            suffix = lines[last][default.end_col_offset :]
            lines[first : last + 1] = [prefix + expressions[name].encode() + suffix]
    return b"".join(lines).decode()


def format_python(value: object) -> str:
    """Return an expression that needs no import and evaluates to ``value``, with its type."""
    match value:
        case dict():
            pairs = (f"{format_python(key)}: {format_python(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        case list():
            return f"[{', '.join(map(format_python, value))}]"
        case tuple():
            return f"({', '.join(map(format_python, value))}{',' * (len(value) == 1)})"
        case set() if value:  # Sorted, since the order of strings differs between processes.
            return f"{{{', '.join(sorted(map(format_python, value)))}}}"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
        case Path():
            return f"__import__('pathlib').Path({str(value)!r})"
        case datetime.date() | datetime.time():
            constructor = f"__import__('datetime').{type(value).__name__}"
            return f"{constructor}.fromisoformat({value.isoformat()!r})"
    return repr(value)


def _find_assignments(source: str) -> Iterator[tuple[str, Assignment]]:
    """Yield each name that a top-level statement assigns, with that statement."""
    try:
        statements = ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body
    except SyntaxError as error:
        raise ValueError(f"The parameters cell is not valid Python: {error}.") from None
    for statement in statements:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            yield from ((name.id, statement) for name in targets if isinstance(name, ast.Name))


def _get_constructor_name(call: ast.Call) -> str:
    return ast.unparse(call.func).split(".")[-1]


def _is_constant(expression: ast.expr | None) -> bool:
    """Return whether ``expression`` reads no variable other than the names of constructors."""
    if isinstance(expression, ast.Call):
        is_constructor = _get_constructor_name(expression) in (*CONSTRUCTORS, "float")
        return is_constructor and all(map(_is_constant, expression.args))
    return expression is not None and not any(
        isinstance(node, ast.Name) for node in ast.walk(expression)
    )


def _infer_type(default: ast.expr | None) -> str:
    """Return the annotation that a default implies. None and computed defaults allow any type."""
    match default:
        case ast.UnaryOp(operand=ast.Constant() as number):
            return _infer_type(number)
        case ast.Constant(value=value) if value is not None:
            return type(value).__name__
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            item_type = " | ".join(sorted(set(map(_infer_type, items)))) or "Any"
            if isinstance(default, ast.Tuple):
                return f"tuple[{item_type}, ...]"
            return f"{type(default).__name__.lower()}[{item_type}]"
        case ast.Call() if (constructor := _get_constructor_name(default)) in CONSTRUCTORS:
            return constructor
        case ast.Dict():
            return "dict"
    return "Any"
