"""Regular expressions for numbers, and the spellings of missing values and categories."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MISSING_MARKER_LIST = r"|na|n/a|n.a.|nan|-nan|<na>|#n/a|null|none|missing|\n|?|.|-|--|–|—"
MISSING_MARKERS = frozenset(_MISSING_MARKER_LIST.split("|"))
# Upper-case words that are not codes. R writes NA for a missing value among them.
_UPPERCASE_WORDS = {"TRUE", "FALSE", "YES", "NO", "MALE"}

SPACE_CHARACTERS = " \u00a0\u2009\u202f"
UNIT_SYMBOLS = "%$€£¥₹"


def _build_number_pattern(decimal: str, thousands: str) -> str:
    """Return the pattern of a number with these separators, in syntax that re and Arrow share."""
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands}'’{SPACE_CHARACTERS}][0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    digits = f"(?:(?:[0-9]+|{grouped}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    unit = f"(?:[{SPACE_CHARACTERS}]?[{UNIT_SYMBOLS}][{SPACE_CHARACTERS}]?)"
    sign = "[-+−]"
    return (
        f"(?:(?:{sign}?{unit}?|{unit}{sign}){digits}(?:[eE]{sign}?[0-9]+)?{unit}?"
        f"|{unit}?\\({unit}?{digits}{unit}?\\))"
    )


NUMBER_BY_DECIMAL = {".": _build_number_pattern(".", ","), ",": _build_number_pattern(",", ".")}
ANY_NUMBER = f"(?:{NUMBER_BY_DECIMAL['.']}|{NUMBER_BY_DECIMAL[',']})"
# Fast path: nearly all numbers match this much shorter pattern.
PLAIN_NUMBER = "-?[0-9]+(?:[.][0-9]+)?(?:[eE][-+]?[0-9]+)?"
# The second pattern selects the plain numbers that are also valid with a decimal comma.
PLAIN_NUMBER_BY_DECIMAL = {
    ".": PLAIN_NUMBER,
    ",": "-?(?:[0-9]+|[1-9][0-9]?[0-9]?[.][0-9]{3})(?:[eE].*)?",
}
is_number = re.compile(ANY_NUMBER).fullmatch

# A quantity is a number with an optional bound, as in <0.05 and 3+, or unit suffix, as in 5 mm.
BOUND_PREFIX = f"[<>≤≥]=?[{SPACE_CHARACTERS}]?"
UNIT_SUFFIX = f"[{SPACE_CHARACTERS}]?[a-zA-Z°µμΩ‰][a-zA-Z°µμΩ/²³]*"
OPEN_ENDED = f"{BOUND_PREFIX}.*|.*[+]"
QUANTITY = f"(?:{BOUND_PREFIX})?{ANY_NUMBER}(?:[+]|{UNIT_SUFFIX})?"


def match_cells(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the ``cells`` that match ``pattern`` in full."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def find_markers_used_as_levels(spellings: Collection[str]) -> set[str]:
    """Return the ``MISSING_MARKERS`` that are categories in a column with these ``spellings``.

    A marker is a category if it has the form of half of the column's other values: - beside +,
    the region NA among upper-case codes, or the element Na among symbols.
    """
    others = {spelling for spelling in spellings if spelling.lower() not in MISSING_MARKERS}
    if any(re.fullmatch("[+]+", spelling) for spelling in others):
        return {"-", "--", "–", "—"}
    for marker, pattern in ("NA", "[A-Z]{2,5}"), ("Na", "[A-Z][a-z]?"):
        codes = [code for code in others - _UPPERCASE_WORDS if re.fullmatch(pattern, code)]
        if marker in spellings and codes and 2 * len(codes) >= len(others):
            return {"na"}
    return set()


def normalize_level(level: object) -> object:
    """Normalize a category so that Yes equals yes. Genotypes such as Aa keep their case."""
    if not isinstance(level, str) or re.fullmatch(r"(?i)(?:(\w)\1)+", level):
        return level
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
