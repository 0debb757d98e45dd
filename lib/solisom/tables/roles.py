"""Inferring the role of each column: a measurement (None), a category, an identifier, and so on."""

import re

import numpy as np

from solisom.tables.columns import MAX_LEVELS, Column
from solisom.tables.grid import Grid

_DATE = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}(?:[ T].*)?|[0-9]{1,2}:[0-9]{2}.*"
_COMPACT_DATE = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "phone", "sku", "isbn"}
_NUMBER_WORDS = {"no", "nr", "number", "code", "key"}
_ROW_NUMBER_NAMES = {"#", "row", "index", "idx", "level_0", "no", "no.", "nr"}
_PANDAS_INDEX_NAME = re.compile(r"Unnamed: 0(\.[0-9]+)?|__index_level_[0-9]+__")
_CLASS_NAME = re.compile("(?i)class|label|target")
_INFINITY = "[-+]?(?i:inf|infinity)"


def infer_roles(
    grid: Grid, columns_by_name: dict[str, Column], category_names: list[str]
) -> dict[str, str | None]:
    """Return the role of each column, None for a measurement. ``category_names`` override it."""
    header = grid.column_names or []
    columns = list(columns_by_name.values())
    # pandas and R write row labels in leading columns without a name.
    first_named_index = next((index for index, name in enumerate(header) if name), 0)
    index_columns = grid.index_columns | set(range(first_named_index))
    roles = [
        _infer_role(column, header[index], index in index_columns)
        for index, column in enumerate(columns)
    ]
    # In a table of large counts the second column passes too, and then neither is an identifier.
    is_serial = [_is_serial_number(*pair) for pair in zip(columns[:2], header, strict=False)]
    if is_serial == [True, False]:
        roles[0] = roles[0] or "identifier"
    for index in grid.declared_levels:
        roles[index] = roles[index] or "category"
    inferred_roles = dict(zip(columns_by_name, roles, strict=True))
    return inferred_roles | dict.fromkeys(category_names, "category")


def _infer_role(column: Column, name: str, is_index: bool) -> str | None:
    """Return the role of ``column``, or None for a measurement, which may have a few invalid cells.

    ``name`` is the name in the file, which may be empty. ``is_index`` is true for a column in the
    position of row labels.
    """
    is_numeric = column.is_numeric
    present_count = len(column.row_numbers)
    if not present_count:
        return "empty"
    is_integer = column.match_pattern("[0-9]+")[is_numeric].all()
    if is_integer and column.match_pattern("0[0-9]+").any():
        return "identifier"
    if text_count := np.count_nonzero(~is_numeric):
        if column.match_pattern(_DATE).mean() >= 0.5:
            return "date"
        distinct_text_count = column.count_distinct(~is_numeric & ~column.match_pattern(_INFINITY))
        has_little_text = distinct_text_count <= 5 or text_count <= present_count / 10
        if (
            text_count == present_count
            or distinct_text_count > max(column.count_distinct(is_numeric), is_numeric.sum() / 10)
            or not has_little_text
        ):
            return _infer_text_role(column, name, is_index)
    if is_index or _PANDAS_INDEX_NAME.fullmatch(name):
        return "row number"
    if is_integer and not text_count and (role := _infer_integer_role(column, name)):
        return role
    return "constant" if len(column.is_present) > 1 and column.count_distinct() == 1 else None


def _infer_text_role(column: Column, name: str, is_index: bool) -> str:
    """Return the role of a column that is not numeric."""
    if _CLASS_NAME.fullmatch(name):
        return "class"
    distinct_count = column.count_distinct()
    # A checkbox column has one value and empty cells.
    is_varying = distinct_count > 1 or not column.is_present.all()
    max_level_count = min(MAX_LEVELS, len(column.row_numbers) / 2)
    if is_varying and not is_index and distinct_count <= max_level_count:
        return "category"
    if not (is_varying or is_index) and len(column.row_numbers) > 1:
        return "constant"
    return "text mixed with numbers" if column.is_numeric.any() else "text"


def _infer_integer_role(column: Column, name: str) -> str | None:
    """Return the role of a column of non-negative integers, or None for a measurement."""
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]
    has_date_name = {"date", "timestamp"} & set(words[-1:]) and words[-2:] != ["to", "date"]
    if column.match_pattern(_COMPACT_DATE).all() or has_date_name:
        return "date"
    numbers = column.convert_to_floats(".")
    if column.match_pattern("[0-9]{16,}").any() or _is_named_identifier(words, numbers):
        return "identifier"
    row_count = len(column.is_present)
    distinct_count = len(np.unique(numbers))
    if distinct_count <= row_count / 2 and _CLASS_NAME.fullmatch(name):
        return "class"
    is_unique = distinct_count == row_count
    # In concatenated tables the row numbers restart, so they need not be unique.
    if name.lower() in _ROW_NUMBER_NAMES and (is_unique or np.mean(np.diff(numbers) == 1) >= 0.5):
        return "row number"
    if not is_unique:
        return None
    if row_count >= 10 and _NUMBER_WORDS & set(words[-1:]):
        return "identifier"
    if np.ptp(numbers) != row_count - 1:
        return None
    # With fewer than 10 rows, measurements can be consecutive by chance.
    is_counter = numbers[0] <= 1 and (np.diff(numbers) == 1).all() and row_count >= 4
    return "row number" if is_counter or row_count >= 10 else None


def _is_named_identifier(words: list[str], numbers: np.ndarray) -> bool:
    """Return whether a name of these ``words`` means an identifier, given the column's values."""
    *modifiers, noun = [word for word in words if word not in _NUMBER_WORDS] or [""]
    if noun in ("id", "sku") or (modifiers[:1] == ["id"] and noun != "count"):
        return True
    # A longer name can be that of a count, as phone_calls and calls_by_phone are.
    if noun in _CODE_WORDS:
        return not modifiers or bool(np.median(numbers) >= 1000)
    if not _CODE_WORDS.intersection(modifiers[:1]):
        return False
    return bool(numbers.min() >= 10_000 and np.ptp(np.floor(np.log10(numbers))) == 0)


def _is_serial_number(column: Column, name: str) -> bool:
    """Return whether ``column`` holds long integers that identify rows, such as customer numbers.

    Only a first column gets its role from this. One with a ``name`` could hold prices, so its
    numbers must also have a fixed length.
    """
    present_count = len(column.row_numbers)
    if present_count < 10 or not column.match_pattern("[0-9]+").all():
        return False
    if column.match_pattern(".*0").mean() > 0.5:  # Rounded numbers are amounts.
        return False
    digit_counts = np.floor(np.log10(column.convert_to_floats(".") + 0.5)) + 1
    distinct_count = column.count_distinct()
    if name:
        return distinct_count == present_count and digit_counts.min() == digit_counts.max() >= 6
    return distinct_count >= 0.9 * present_count and np.median(digit_counts) >= 5
