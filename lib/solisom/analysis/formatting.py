"""Formatting of numbers, names and lists for the reports and the terminal."""

MAX_TEXT_LENGTH = 160


def format_count(count: int, noun: str) -> str:
    """Return ``count`` and ``noun``, which is plural unless ``count`` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_percent(fraction: float) -> str:
    """Format ``fraction`` as a whole percentage, which is "100%" only for exactly 1."""
    if 0.99 < fraction < 1:
        return "over 99%"
    return "under 1%" if fraction < 0.01 else f"{fraction:.0%}"


def format_names(names: list[str], max_count: int = 30) -> str:
    """Join the first ``max_count`` of ``names``, and append the number of the others."""
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return replace_unprintable(", ".join(names[:max_count]) + suffix)


def format_cell_name(row: int, column: int) -> str:
    """Name a cell of the map by its ``som_row`` and ``som_col``."""
    return f"({row}, {column})"


def replace_unprintable(text: str) -> str:
    """Replace unprintable characters by "?", so that a terminal runs no control sequence."""
    return "".join(character if character.isprintable() else "?" for character in text)


def truncate_text(text: str, max_length: int = MAX_TEXT_LENGTH) -> str:
    """Return ``text``, or its first ``max_length`` characters and an ellipsis."""
    return text if len(text) <= max_length else f"{text[:max_length]}…"
