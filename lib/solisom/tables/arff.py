"""Weka's ARFF format, tokenized as Weka's ``ArffLoader`` does.

SciPy's reader supports no string attributes, and does not preserve the text of cells.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TextIO

from solisom.tables.grid import Grid, build_grid

# Commas count as whitespace. Outside quotes, % starts a comment.
_TOKEN = re.compile(
    r"""[^\x00- ,%'"{}]+|'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|%.*|[{}'"]"""
)
_SPECIAL_CHARACTER = re.compile(r'[%"{}\\]')
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROL_CHARACTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def is_arff(lines: list[str]) -> bool:
    """Return whether the first of the non-blank ``lines`` after any comments is ``@relation``."""
    first_line = next((line for line in lines if not line.lstrip().startswith("%")), "@relation")
    return first_line.split(maxsplit=1)[0].lower() == "@relation"


def read_arff(file: TextIO) -> Grid:
    """Read a dense ARFF file. Row numbers equal line numbers."""
    lines = enumerate(file, start=1)
    names: list[str] = []
    declared_levels = {}
    line_number = 0
    for line_number, line in lines:
        keyword, *arguments = _split_tokens(line, line_number) or [""]
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute" and arguments:
            if arguments[1:2] == ["{"]:
                declared_levels[len(names)] = arguments[2:-1]
            names.append(arguments[0])
    if not names:
        raise ValueError("This ARFF file has no @attribute lines.")
    header_rows: list[list[str]] = [[]] * line_number
    grid = build_grid(chain(header_rows, _read_instances(lines, len(names))))
    return replace(
        grid,
        column_names=names,
        row_lengths=None,
        separator=",",
        typed_columns=set(range(len(names))),
        declared_levels=declared_levels,
    )


def _read_instances(lines: Iterator[tuple[int, str]], attribute_count: int) -> Iterator[list[str]]:
    for line_number, line in lines:
        if line.lstrip().startswith("{"):
            raise ValueError("Cannot read sparse ARFF. Save it as plain ARFF or as CSV.")
        values = _split_tokens(line, line_number)
        if values and len(values) != attribute_count:
            raise ValueError(
                f"Row {line_number} has {len(values)} values, but {attribute_count} attributes "
                "are declared. In ARFF, a missing value is ?, and a value with a space or a % "
                "needs quotes."
            )
        yield values


def _split_tokens(line: str, line_number: int) -> list[str]:
    """Return the tokens of ``line`` before any comment, without their quotes and escapes."""
    parts = line.split("'")
    if len(parts) % 2 and line.isascii() and not _SPECIAL_CHARACTER.search(line):
        # Fast path for nearly all lines: str.split is much faster than the regular expression.
        tokens = parts[0].replace(",", " ").split()
        for index in range(1, len(parts), 2):
            tokens.append(parts[index])
            tokens += parts[index + 1].replace(",", " ").split()
        return tokens
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1].startswith("%"):
        tokens.pop()
    if "'" in tokens or '"' in tokens:
        raise ValueError(f"In line {line_number}, a quote is unclosed.")
    if "\\" in line:
        tokens = [
            _ESCAPE.sub(_decode_escape, token) if token[0] in "'\"" else token for token in tokens
        ]
    return [token[1:-1] if token[0] in "'\"" else token for token in tokens]


def _decode_escape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return _CONTROL_CHARACTERS.get(escape, escape)
