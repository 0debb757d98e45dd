"""Checks of parameters and input, with errors that name the cause."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real

# Squares of larger values overflow.
MAX_MAGNITUDE = 1e150
# Each limit is where the method's time or memory stops being reasonable.
MAX_NEURONS = {"map": 1_000_000, "soli": 20_000, "gas": 5_000, "analysis": 10_000}


def suggest_name(word: object, known_names: Iterable[str]) -> str:
    """Return a sentence that suggests the name nearest to ``word``, or else lists all names."""
    names = list(known_names)
    nearest = get_close_matches(str(word), names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(names)}."


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Raise a ValueError unless ``value`` is one of ``choices``."""
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise ValueError(f"Unknown {name} {value!r}. {suggest_name(value, names)}")


def check_integer(name: str, value: object, low: int = 1, high: float = math.inf) -> None:
    """Raise a ValueError unless ``value`` is a whole number from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        allowed_range = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {allowed_range}, got {value!r}.")


def check_number(name: str, value: object, above: float = 0, at_most: float = math.inf) -> None:
    """Raise a ValueError unless ``value`` is finite and lies in (``above``, ``at_most``]."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and above < number <= at_most):
        allowed_range = f"above {above}" + (
            "" if at_most == math.inf else f" and at most {at_most}"
        )
        raise ValueError(f"{name} must be a finite number {allowed_range}, got {value!r}.")


def check_fraction(name: str, value: object) -> None:
    """Raise a ValueError unless ``value`` is a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, got {value!r}.")
