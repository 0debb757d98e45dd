"""The style of all figures: safe for colour-blind readers and legible at small sizes."""

from colorsys import hsv_to_rgb
from typing import Any

import matplotlib as mpl
from matplotlib.colors import to_hex
from matplotlib.rcsetup import cycler

#: Okabe and Ito's palette, with the colours of highest contrast on white first.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442"]
#: For the data behind a model, and for reference lines.
GREY = "#A6A6A6"

#: The style as Matplotlib settings, for ``matplotlib.rc_context``.
RC_PARAMS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#555555",
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",
    "figure.figsize": (6.4, 3.6),
    "figure.max_open_warning": 0,
    "figure.titlesize": 12,
    "font.size": 10.5,
    "grid.color": "#E5E5E5",
    "image.cmap": "viridis",
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "xtick.labelsize": 9.5,
    "ytick.labelsize": 9.5,
}


def apply_style() -> None:
    """Draw all later figures in the project's style."""
    mpl.rcParams.update(RC_PARAMS)


def make_palette(count: int) -> list[str]:
    """Return ``count`` distinct colours. Cluster k has the k-th in every figure and legend.

    They are ``COLORS`` without black, which is for networks, and then hues a golden angle apart.
    """
    palette = [color for color in COLORS if color != "#000000"]
    for index in range(count):
        hue = (0.75 + 0.382 * index) % 1
        saturation = (0.6, 0.35, 0.9)[index % 3]
        brightness = (0.7, 0.95, 0.55)[index % 3]
        palette.append(to_hex(hsv_to_rgb(hue, saturation, brightness)))
    return palette[:count]


def escape_label(text: object) -> str:
    """Escape ``text`` so that Matplotlib renders it literally, never as mathtext."""
    label = "".join(char if char.isprintable() else " " for char in str(text)).replace("$", r"\$")
    # A legend omits labels that start with an underscore, so prepend a zero-width space.
    return f"\u200b{label}" if label.startswith("_") else label
