"""Figures, tables and players as HTML that needs no other file and escapes all text.

The HTML itself is in parts.html. Text that is ``markupsafe.Markup`` or a `Link` passes as it is.
"""

import base64
import hashlib
import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby, product
from numbers import Integral, Real
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from matplotlib import pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

# An inch of figure takes this many CSS pixels. Images have more pixels, for dense screens.
PIXELS_PER_INCH = 104
FIGURE_DPI = 170
FRAME_DPI = 120
# Table cells up to the first length stay on one line; those past the second get a wide column.
MAX_SHORT_LENGTH = 22
MIN_LONG_LENGTH = 45

_templates = Environment(loader=PackageLoader(__name__, ""), autoescape=True, trim_blocks=True)
_macros: Any = _templates.get_template("parts.html").module


@dataclass(frozen=True)
class Link:
    """A link in a table's cell. A DataFrame would turn a ``Markup`` into plain text."""

    text: str
    target: str

    def __str__(self) -> str:
        return self.text

    def __html__(self) -> Markup:
        return _macros.link(self.text, self.target)


def render_figure(fig: Figure, caption: str, alt: str, anchor: str | None = None) -> Markup:
    """Return an image of ``fig`` above its caption, and close ``fig``."""
    return _macros.figure(_encode_image(fig, FIGURE_DPI), caption, alt, anchor)


def render_table(
    frame: pd.DataFrame,
    caption: str,
    sortable: bool = False,
    anchor: str | None = None,
    best: pd.DataFrame | None = None,
    low: bool = False,
) -> Markup:
    """Return ``frame`` below its caption. An unnamed integer index is left out.

    A star marks the cells that are true in ``best``, which has the same rows. A ``low`` table
    scrolls within half of the window's height.
    """
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True, col_level=-1)
    group_titles = frame.columns.get_level_values(0) if frame.columns.nlevels > 1 else []
    groups = [(title, len(list(members))) for title, members in groupby(group_titles)]
    titles = frame.columns.get_level_values(-1)
    columns = [_describe_column(title, frame.iloc[:, index]) for index, title in enumerate(titles)]
    for column in columns:
        column["best"] = [] if best is None else list(best.get(column["title"], []))
    return _macros.table(groups, columns, caption, sortable, anchor, low)


def render_player(
    draw: Callable[..., Figure],
    controls: Mapping[str, Iterable],
    caption: str,
    alt: str,
    start: Mapping[str, object] | None = None,
) -> Markup:
    """Return one frame for each combination of the controls' values; see ``page.player``."""
    choices = {name: list(values) for name, values in controls.items()}
    sliders = {name for name, values in choices.items() if all(map(_is_number, values))}
    initial_indices = {
        name: len(values) - 1 if name in sliders else 0 for name, values in choices.items()
    }
    initial_indices |= {name: choices[name].index(value) for name, value in (start or {}).items()}
    frames = []
    for combination in product(*map(enumerate, choices.values())):
        indices, values = zip(*combination, strict=True)
        setting = ", ".join(
            f"{name}: {format_value(value)}" for name, value in zip(choices, values, strict=True)
        )
        hidden = None if indices == tuple(initial_indices.values()) else ""
        attributes = {"data-frame": ",".join(map(str, indices)), "hidden": hidden}
        frames.append((_encode_image(draw(*values), FRAME_DPI), f"{alt} ({setting})", attributes))
    inputs = [
        (name, [*map(format_value, choices[name])], initial_indices[name], name in sliders)
        for name in choices
    ]
    return _macros.player(frames, inputs, caption)


def render_explorer(panels: list[dict], caption: str) -> Markup:
    """Return legends and maps; see ``analysis.explorer`` and :func:`build_row_loader`."""
    return _macros.explorer(panels, caption)


def build_row_loader(listing: Mapping[str, object], file_name: str) -> tuple[Markup, bytes]:
    """Make the legends and maps of a page's :func:`render_explorer` list their rows on a click.

    Parameters
    ----------
    listing : mapping
        ``titles`` and ``columns`` hold the table as text. ``codes`` holds, for each kind of legend
        entry or map cell, the code of the one that each row belongs to.
    file_name : str
        The name of the data file, which goes beside the page.

    Returns
    -------
    script : Markup
        It goes at the end of the page, and holds no row.
    content : bytes
        The data file. It is a script, since a page opened from disk may not fetch other files.
    """
    data = str(htmlsafe_json_dumps(listing, separators=(",", ":")))  # ASCII, without ' or <
    checksum = hashlib.sha256(data.encode()).hexdigest()[:16]
    # Browsers parse a large JSON string many times faster than the same data as a literal.
    escaped = data.replace("\\", "\\\\")
    content = f"window.solisomRows = {{'{checksum}': JSON.parse('{escaped}')}};\n"
    return _macros.row_loader(file_name, checksum), content.encode()


def render_section(title: str, *parts: str | list[str]) -> Markup:
    """Return a heading and its parts. Plain text becomes a paragraph, and a list gets bullets."""
    return _macros.section(title, parts)


def render_document(title: str, parts: Iterable[str]) -> Markup:
    """Return a whole page, in the reader's light or dark theme, with ``parts`` under its title."""
    return _macros.document(title, parts)


def format_value(value: object) -> str:
    """Format a table cell: a float with four significant digits, a missing value as a dash."""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:z.4g}"
    return value if isinstance(value, str) else str(value)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _encode_image(fig: Figure, dpi: int) -> dict[str, object]:
    plt.close(fig)
    fig.set_dpi(dpi)
    canvas = FigureCanvasAgg(fig)
    canvas.draw()  # Once, where savefig would draw twice.
    pixels = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    pixels.convert("RGB").save(file := io.BytesIO(), "webp", quality=85, method=2)
    width, height = (round(side * PIXELS_PER_INCH) for side in fig.get_size_inches())
    return {"width": width, "height": height, "data": base64.b64encode(file.getvalue()).decode()}


def _describe_column(title: object, values: pd.Series) -> dict[str, object]:
    """Return a column's cells, its CSS class, and each cell's rank for sorting."""
    cells = [value if isinstance(value, Link) else format_value(value) for value in values]
    max_length = max((len(str(cell)) for cell in cells), default=0)
    css_class = (
        "short"
        if max_length <= MAX_SHORT_LENGTH
        else "long"
        if max_length > MIN_LONG_LENGTH
        else "text"
    )
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        css_class = "number"
        keys = values
    elif isinstance(values.dtype, pd.CategoricalDtype):
        keys = values.cat.codes
    else:
        keys = pd.Series(
            [_make_natural_sort_key(str(cell)) for cell in cells], values.index, dtype=object
        )
    indices = pd.factorize(keys, sort=True)[0] + 1
    ranks = [
        index if is_present else ""
        for index, is_present in zip(indices, values.notna(), strict=True)
    ]
    return {"title": title, "kind": css_class, "cells": cells, "ranks": ranks}


def _make_natural_sort_key(text: str) -> tuple:
    """Return a key that compares the numbers in a text, so that 9×9 comes before 10×10."""
    pieces = re.split(r"((?:^-)?\d+(?:\.\d+)?(?:e[-+]\d+)?)", text.casefold())
    return tuple(float(piece) if index % 2 else piece for index, piece in enumerate(pieces))
