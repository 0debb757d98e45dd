"""Converting the text that a user typed into a value of the parameter's declared type."""

import ast
import builtins
import datetime
import pathlib
import re
import typing
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, TypeAdapter

from solisom._utils.checks import suggest_name

KEYWORDS = {"none": None, "null": None, "~": None, "true": True, "false": False}


class QuotedText(str):
    """Text that the user put in quotes. It stays a string if the parameter's type allows one."""


class TextLoader(yaml.BaseLoader):
    """A YAML loader that leaves scalars as text, marks quoted ones, and reads {a, b} as a set."""

    def construct_scalar(self, node: Any) -> str:
        return QuotedText(node.value) if node.style else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        has_no_values = all(item.value == "" and not item.style for _, item in node.value)
        return set(mapping) if mapping and node.flow_style and has_no_values else mapping


def convert_parameters(values: Mapping[str, Any], types: Mapping[str, str]) -> dict[str, Any]:
    """Return ``values`` in their declared ``types``. For a string parameter, ``007`` stays text.

    Raises
    ------
    ValueError
        If a name is not declared, or a value cannot be converted to its type.
    """
    converted = {}
    for name, value in values.items():
        if name not in types:
            advice = suggest_name(name, types) if types else "No cell is tagged 'parameters'."
            raise ValueError(f"Unknown parameter {name!r}. {advice}")
        converted[name] = _convert_value(name, value, types[name])
    return converted


def _convert_value(name: str, value: object, annotation: str) -> object:
    """Return the first interpretation of ``value`` that validates, from most to least parsed."""
    candidates = [
        _parse_text(value),
        _parse_text(_remove_quotes(value)),
        _remove_quotes(_parse_collection(value)),
        _remove_quotes(value),
    ]
    if _is_collection_text(value):
        with suppress(ValueError, SyntaxError, TypeError):  # YAML has no nested tuples.
            candidates.insert(0, ast.literal_eval(str(value).strip()))
    for candidate in candidates:
        with suppress(ValueError):
            converted = _make_validator(annotation).validate_python(candidate)
            # True equals 1, so pydantic accepts it as the choice 1 of a Literal.
            if candidate is not True or converted is True:
                return _remove_quotes(converted)
    raise ValueError(f"Parameter {name!r} must be {annotation}, got {value!r}.")


@cache
def _make_validator(annotation: str) -> TypeAdapter:
    """Return a validator for a type. A type that only the notebook defines allows any value."""
    numbers = {
        number_type.__name__: Annotated[number_type, BeforeValidator(_parse_number)]
        for number_type in (int, float)
    }
    namespace: dict[str, Any] = defaultdict(lambda: Any)
    for module in (datetime, pathlib, typing, builtins):
        namespace |= vars(module)
    namespace |= numbers
    # Remove module prefixes outside quotes: typing.List becomes List.
    unqualified = re.sub(r"""(['"].*?['"])|\b[A-Za-z_]\w*\.""", r"\1", annotation)
    try:
        return TypeAdapter(eval(unqualified, {}, namespace))
    except (TypeError, SyntaxError):
        return TypeAdapter(Any)


def _parse_number(value: object) -> object:
    """Parse a number. Pydantic alone would accept True as 1, and refuse ``1e3`` as an integer."""
    number = _parse_text(value)
    if isinstance(number, bool | str):
        raise ValueError
    return number


def _is_collection_text(value: object) -> bool:
    return type(value) is str and value.strip().startswith(("[", "(", "{"))


def _parse_collection(value: object) -> object:
    """Parse text that starts with a bracket into a collection of strings; return others as is."""
    if _is_collection_text(value):
        with suppress(yaml.YAMLError):
            return yaml.load(re.sub(r"^\((.*)\)$", r"[\1]", str(value).strip()), TextLoader)
    return value


def _parse_text(value: object) -> object:
    """Replace each unquoted string in ``value`` by the keyword, number or collection in it."""
    match value := _parse_collection(value):
        case list() | tuple() | set():
            return type(value)(map(_parse_text, value))
        case dict():
            return {_parse_text(key): _parse_text(item) for key, item in value.items()}
        case str() if not isinstance(value, QuotedText):
            for number_type in (int, float):
                with suppress(ValueError):
                    return number_type(value)
            return KEYWORDS.get(value.strip().lower(), value)
    return value


def _remove_quotes(value: object) -> object:
    """Replace each `QuotedText` in ``value`` by a plain string."""
    match value:
        case list() | tuple() | set():
            return type(value)(map(_remove_quotes, value))
        case dict():
            return {_remove_quotes(key): _remove_quotes(item) for key, item in value.items()}
    return str(value) if isinstance(value, str) else value
