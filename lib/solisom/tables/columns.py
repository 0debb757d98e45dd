"""Parsing the cells of a column as numbers or as categories."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from solisom._utils.checks import MAX_MAGNITUDE
from solisom.tables.grid import concatenate_columns
from solisom.tables.patterns import (
    BOUND_PREFIX,
    MISSING_MARKERS,
    NUMBER_BY_DECIMAL,
    OPEN_ENDED,
    PLAIN_NUMBER,
    PLAIN_NUMBER_BY_DECIMAL,
    QUANTITY,
    SPACE_CHARACTERS,
    UNIT_SUFFIX,
    UNIT_SYMBOLS,
    find_markers_used_as_levels,
    match_cells,
    normalize_level,
)

MAX_LEVELS = 50
_BLOCK_CELLS = 200_000


class ColumnBlock:
    """Adjacent columns in one array, so that each pattern is compiled and matched only once.

    Attributes
    ----------
    cells : Array of shape (n_columns * n_rows,)
        The trimmed cells. Every other array has this shape.
    is_present : ndarray of bool
        False for a missing value.
    is_plain : bool
        Whether all present cells match ``PLAIN_NUMBER``, which enables the fast path.
    number_texts : Array
        The cells without their bounds and unit suffixes.
    is_valid_with : dict
        For each decimal mark, a mask of the cells that are numbers with that mark.
    """

    def __init__(self, columns: list[pa.ChunkedArray], missing_markers: Collection[str]) -> None:
        self.cells = pc.utf8_trim_whitespace(concatenate_columns(columns).combine_chunks())
        markers = pa.array(list(missing_markers), pa.large_string())
        self.is_present = ~np.asarray(pc.is_in(pc.utf8_lower(self.cells), markers))
        self._match_cache: dict[str, np.ndarray] = {}
        self._number_cache: dict[str, np.ndarray] = {}
        self.is_plain = bool((self.match_pattern(PLAIN_NUMBER) | ~self.is_present).all())
        if self.is_plain:
            self.number_texts = self.cells
            patterns = PLAIN_NUMBER_BY_DECIMAL
        else:
            affixes = f"^{BOUND_PREFIX}|(?:[+]|{UNIT_SUFFIX})$"
            stripped = pc.replace_substring_regex(self.cells, affixes, "")
            self.number_texts = pc.if_else(self.match_pattern(QUANTITY), stripped, self.cells)
            patterns = NUMBER_BY_DECIMAL
        self.is_valid_with = {
            decimal: match_cells(self.number_texts, pattern)
            for decimal, pattern in patterns.items()
        }

    def match_pattern(self, pattern: str) -> np.ndarray:
        """Return a mask of the cells that match ``pattern`` in full."""
        if pattern not in self._match_cache:
            self._match_cache[pattern] = match_cells(self.cells, pattern)
        return self._match_cache[pattern]

    @cached_property
    def units(self) -> pa.DictionaryArray:
        """The unit of each quantity, such as mm or %, or else the empty string."""
        symbols = pc.replace_substring_regex(self.cells, f"[^{UNIT_SYMBOLS}]+", "")
        number_prefix = f"^.*[0-9][.,]?[{SPACE_CHARACTERS}]?"
        suffixes = pc.replace_substring_regex(self.cells, number_prefix, "")
        has_suffix = self.match_pattern(f".*{UNIT_SUFFIX}")
        return pc.dictionary_encode(pc.if_else(has_suffix, suffixes, symbols))

    def convert_to_floats(self, decimal: str) -> np.ndarray:
        """Parse the cells with the mark ``decimal``. A cell that is invalid with it gives NaN."""
        if decimal not in self._number_cache:
            texts = pc.if_else(self.is_valid_with[decimal], self.number_texts, None)
            if not self.is_plain or decimal == ",":
                for pattern, replacement in ("[(−]", "-"), (f"[^-+0-9eE{decimal}]", ""), (",", "."):
                    texts = pc.replace_substring_regex(texts, pattern, replacement)
            self._number_cache[decimal] = np.asarray(texts.cast(pa.float64()))
        return self._number_cache[decimal]


class Column:
    """One column of a ``ColumnBlock``, with its present cells classified as numeric or not.

    Attributes
    ----------
    name : str
    is_present : ndarray of shape (n_rows,)
        False for a missing value.
    row_numbers : ndarray of shape (n_present,)
        The file's row number of each present cell.
    is_valid_with : dict of ndarray of shape (n_present,)
        For each decimal mark, a mask of the cells that are numbers with that mark.
    is_numeric : ndarray of shape (n_present,)
        Whether a cell is a number with either mark.
    is_open_ended : ndarray of shape (n_present,)
        Whether a cell is a number with a bound, such as <0.05 or 3+.
    """

    def __init__(self, name: str, block: ColumnBlock, offset: int, row_numbers: np.ndarray) -> None:
        self.name = name
        self._block = block
        self._all_cells = block.cells.slice(offset, len(row_numbers))
        self.is_present = block.is_present[offset : offset + len(row_numbers)]
        self.row_numbers = row_numbers[self.is_present]
        self._block_indices = offset + np.flatnonzero(self.is_present)
        self.is_valid_with = {
            decimal: mask[self._block_indices] for decimal, mask in block.is_valid_with.items()
        }
        self.is_open_ended = np.zeros(len(self.row_numbers), bool)
        if not block.is_plain:
            self._classify_quantities()
        self.is_numeric = self.is_valid_with["."] | self.is_valid_with[","]

    def _classify_quantities(self) -> None:
        """Treat quantities as text if all have a bound (<18, 65+) or units vary (1st, 2nd)."""
        is_numeric = self.is_valid_with["."] | self.is_valid_with[","]
        has_bound = is_numeric & self.match_pattern(OPEN_ENDED)
        has_suffix = is_numeric & self.match_pattern(f".*{UNIT_SUFFIX}")
        is_text = has_bound & (has_bound == is_numeric).all()
        if has_suffix.any() and len(set(self._unit_codes[is_numeric])) > 1:
            is_text |= has_suffix
        self.is_valid_with = {
            decimal: mask & ~is_text for decimal, mask in self.is_valid_with.items()
        }
        self.is_open_ended = has_bound & ~is_text

    @property
    def _unit_codes(self) -> np.ndarray:
        return np.asarray(self._block.units.indices)[self._block_indices]

    @cached_property
    def cells(self) -> pa.Array:
        """The text of the present cells."""
        return self._block.cells.take(self._block_indices)

    @cached_property
    def unit(self) -> str:
        """The most frequent unit of the cells."""
        if self._block.is_plain or not len(self.row_numbers):
            return ""
        return self._block.units.dictionary[np.bincount(self._unit_codes).argmax()].as_py()

    def match_pattern(self, pattern: str) -> np.ndarray:
        """Return a mask of the present cells that match ``pattern`` in full."""
        return self._block.match_pattern(pattern)[self._block_indices]

    def count_distinct(self, mask: np.ndarray | None = None) -> int:
        """Return the number of distinct present cells, optionally only within ``mask``."""
        return len((self.cells if mask is None else self.cells.filter(mask)).unique())

    def parse_categories(
        self, declared_levels: Collection[str] | None, na: Collection[str]
    ) -> pd.Categorical:
        """Return all cells as categories in their most frequent spelling, NaN where missing.

        A default missing-value marker is a category if it is in ``declared_levels``, or, without
        a declaration, if it resembles the other values. The user's markers, ``na``, never are.
        """
        encoded = self._all_cells.dictionary_encode()
        codes = np.asarray(encoded.indices)
        spellings = encoded.dictionary.to_pylist()
        if declared_levels is None:
            literal_markers = find_markers_used_as_levels(spellings)
        else:
            literal_markers = {level.lower() for level in declared_levels}
        # "None" can be a survey answer.
        missing_markers = MISSING_MARKERS - literal_markers - {"none"}
        missing_markers |= {"", *(marker.strip().lower() for marker in na)}
        # In ascending frequency, so the most frequent spelling of each key is stored last.
        canonical = {
            normalize_level(spellings[i]): spellings[i] for i in np.bincount(codes).argsort()
        }
        levels = [
            None if spelling.lower() in missing_markers else canonical[normalize_level(spelling)]
            for spelling in spellings
        ]
        return pd.Categorical(levels).take(codes)

    def convert_to_floats(self, decimal: str) -> np.ndarray:
        """Parse the present cells with the mark ``decimal``, without validation."""
        return self._block.convert_to_floats(decimal)[self._block_indices]

    def find_decimal_marks(self) -> set[str]:
        """Return the marks that some cell requires: 1.5 requires the point, 1.500 neither."""
        return {
            decimal
            for decimal, other in (".,", ",.")
            if (self.is_valid_with[decimal] > self.is_valid_with[other]).any()
        }

    def _reject_cells(self, is_invalid: np.ndarray, reason: str) -> None:
        """Raise ``ValueError`` for the first cell in the mask ``is_invalid``, if there is one."""
        if is_invalid.any():
            row_number = self.row_numbers[is_invalid.argmax()]
            cell = self.cells[is_invalid.argmax()].as_py()
            others = f" (and {is_invalid.sum() - 1:,} more)" if is_invalid.sum() > 1 else ""
            raise ValueError(
                f"Row {row_number}, column {self.name!r}: {cell[:60]!r}{others} {reason}"
            )

    def _suggest_fixes(self) -> str:
        """Return the part of the error message that lists the options for a non-numeric cell."""
        fixes = ["Correct it"]
        if self.count_distinct() <= MAX_LEVELS:
            fixes.append("read the column as categorical with --categories")
        # A cell such as "1 - Poor" is a survey answer, which must not be dropped as missing.
        if not self.match_pattern("[^#]*[0-9].*")[~self.is_numeric][0]:
            fixes.append("declare it missing with --na")
        fixes.append("exclude the column with --ignore or --columns")
        return f"{', '.join(fixes)}, or exclude the row with --skip."

    def parse_values(self, decimal: str | None) -> np.ndarray:
        """Return the validated numbers, with shape (n_rows,) and NaN where missing.

        If ``decimal`` is None, a cell that contains a point or a comma raises ``ValueError``.
        """
        if not self.is_numeric.all():
            self._reject_cells(~self.is_numeric, f"is not a number. {self._suggest_fixes()}")
        if decimal is None:
            self._reject_cells(
                self.match_pattern(".*[.,].*"),
                "could contain a decimal mark or a thousands separator. "
                "Specify the decimal mark with --decimal . or --decimal ,",
            )
            decimal = "."
        self._reject_cells(
            ~self.is_valid_with[decimal],
            f"is not a number if the decimal mark is {decimal!r}. Correct it, or set --decimal.",
        )
        if not self._block.is_plain:
            self._reject_cells(
                self._unit_codes != np.bincount(self._unit_codes, minlength=1).argmax(),
                "has a different unit from the rest of its column. Use one unit in all its cells.",
            )
        numbers = self.convert_to_floats(decimal) / (100 if self.unit == "%" else 1)
        self._reject_cells(
            np.abs(numbers) > MAX_MAGNITUDE, f"exceeds the magnitude limit of {MAX_MAGNITUDE:g}."
        )
        values = np.full(len(self.is_present), np.nan)
        values[self.is_present] = numbers
        return values


def parse_columns(
    names: list[str],
    arrays: list[pa.ChunkedArray],
    row_numbers: np.ndarray,
    missing_markers: Collection[str],
) -> Iterator[Column]:
    """Yield a ``Column`` for each of ``arrays``, in blocks of about ``_BLOCK_CELLS`` cells."""
    block_width = 1 + _BLOCK_CELLS // len(row_numbers)
    for start in range(0, len(names), block_width):
        block = ColumnBlock(arrays[start : start + block_width], missing_markers)
        for index, name in enumerate(names[start : start + block_width]):
            yield Column(name, block, index * len(row_numbers), row_numbers)
