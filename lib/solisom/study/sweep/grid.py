"""A sweep's grid: parsing it from arguments and files, and expanding it into combinations."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from solisom.study.execution.jobs import read_yaml
from solisom.study.parameter_cells import format_python
from solisom.study.parameter_values import QuotedText, TextLoader, convert_parameters

MAX_RUNS = 100_000


def parse_grid(arguments: Iterable[str]) -> dict[str, list[Any]]:
    """Return the grid of ``name=a,b`` arguments and YAML files, with its values still as text."""
    grid: dict[str, list[Any]] = {}
    for argument in arguments:
        name, separator, text = argument.partition("=")
        if os.path.isfile(argument):  # noqa: PTH113  (Path.is_file refuses a long list of values)
            entries = _read_grid_file(Path(argument))
        elif separator:
            entries = [(name.strip(), list(_split_values(text)))]
        else:
            raise ValueError(f"--grid takes NAME=A,B or a YAML file, and {argument!r} is neither.")
        for name, values in entries:
            if name in grid:
                raise ValueError(f"The grid names {name!r} twice. List its values together.")
            grid[name] = values
    return grid


def expand_grid(
    grid: Mapping[str, Sequence[Any]], types: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    """Return each distinct combination, with its values converted to their ``types``."""
    run_count = math.prod(map(len, grid.values()))
    if run_count > MAX_RUNS:
        raise ValueError(f"The grid has {run_count:,} runs, and the limit is {MAX_RUNS:,}.")
    axes = [_convert_axis(name, values, types) for name, values in grid.items()]
    return (dict(zip(grid, values, strict=True)) for values in product(*axes))


def _convert_axis(name: str, values: Sequence[Any], types: Mapping[str, str]) -> list[Any]:
    if isinstance(values, str) or not len(values):
        raise ValueError(f"The grid needs a list of values for {name!r}, got {values!r}.")
    converted = {}
    originals: dict[str, object] = {}
    for original in (value.tolist() if hasattr(value, "tolist") else value for value in values):
        value = convert_parameters({name: original}, types)[name]
        key = format_python(value)
        converted[key] = value
        if originals.setdefault(key, original) != original and types[name] == "Any":
            raise ValueError(
                f"The values {originals[key]} and {original} of {name!r} both mean {key}. If they "
                "are text, put each in double quotes."
            )
    return list(converted.values())


def _read_grid_file(path: Path) -> list[tuple[str, list[Any]]]:
    content = read_yaml(path, TextLoader)
    if not isinstance(content, dict):
        raise ValueError(f"{path} must give each parameter a line such as `seed: [0, 1]`.")
    # A loader keeps only the last of two equal keys. The nodes show both.
    names = [key.value for key, _ in yaml.compose(path.read_bytes(), TextLoader).value]
    lists = {key: value if isinstance(value, list) else [value] for key, value in content.items()}
    return [(name, lists[name]) for name in names]


def _split_values(text: str) -> Iterator[str]:
    """Split at commas. A value that starts with a bracket or a double quote may contain some."""
    remainder: str | None = text
    while remainder is not None:
        remainder = remainder.lstrip()
        if quoted := re.match(r'"([^"]*)"\s*(,|$)', remainder):
            yield QuotedText(quoted[1])
            remainder = remainder[quoted.end() :] if quoted[2] else None
            continue
        is_collection = remainder.startswith(("[", "(", "{"))
        depth = 0
        end = len(remainder)
        for index, character in enumerate(remainder):
            depth += is_collection * ((character in "[({") - (character in "])}"))
            if character == "," and depth <= 0:
                end = index
                break
        if not remainder[:end].strip():
            raise ValueError(f'The list {text!r} has an empty value. Write "" if you mean one.')
        yield remainder[:end].strip()
        remainder = remainder[end + 1 :] if end < len(remainder) else None
