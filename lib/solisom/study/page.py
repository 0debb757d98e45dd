"""What a notebook puts on its page. It looks the same in Jupyter and in the book."""

import re
from collections.abc import Callable, Iterable, Mapping

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from solisom import markup


def text(markdown: str) -> None:
    """Show Markdown, without headings. Pass any user's text in it through `plain`."""
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)


def plain(value: object) -> str:
    """``value`` as Markdown that shows it as it is, on one line."""
    return re.sub(r"[^\w\s]|_", lambda match: f"&#{ord(match[0])};", " ".join(str(value).split()))


def spread(values: Iterable[float], form: str = ".2f") -> str:
    """The median of some numbers and, if they differ, their range in brackets. NaN is left out."""
    numbers = pd.Series(list(values), dtype=float).dropna()
    if numbers.empty:
        return "–"
    low, middle, high = (
        f"{number:z{form}}".replace("-", "−") for number in numbers.quantile([0, 0.5, 1])
    )
    return middle if low == high else f"{middle} ({low} to {high})"


def figure(fig: Figure, caption: str, alt: str, anchor: str | None = None) -> None:
    """Show ``fig`` with a caption, and ``alt`` for readers who cannot see it. Both are plain.

    Links can lead to its ``anchor``.
    """
    _display_html(markup.render_figure(fig, caption, alt, anchor), caption)


def table(
    frame: pd.DataFrame, caption: str, sortable: bool = False, anchor: str | None = None
) -> None:
    """Show ``frame``. If it is ``sortable``, a click on a heading orders the rows.

    Two levels of column names make groups of columns. Links can lead to its ``anchor``.
    """
    _display_html(markup.render_table(frame, caption, sortable, anchor), caption)


def player(
    draw: Callable[..., Figure],
    controls: Mapping[str, Iterable],
    caption: str,
    alt: str,
    start: Mapping[str, object] | None = None,
) -> None:
    """Show a figure that the reader can change, drawn beforehand for every setting.

    Parameters
    ----------
    draw : callable
        Takes one value for each control and returns a figure.
    controls : dict
        Each control's label and values. Numbers make a slider, anything else a menu.
    caption : str
    alt : str
        As for `figure`.
    start : dict, optional
        The controls' values in the frame that shows first, and alone where scripts are off.
        By default a slider is at its last value and a menu at its first.
    """
    _display_html(markup.render_player(draw, controls, caption, alt, start), caption)


def show_verdict(claims: pd.DataFrame, key: str) -> None:
    """Show the verdicts on one claim with their evidence. Links can lead to the anchor ``key``.

    Parameters
    ----------
    claims : DataFrame
        One row per verdict, with a column for each attribute of
        :class:`~solisom.study.verdicts.Verdict`, and the text columns ``key``, ``claim``,
        ``variant``, ``condition`` and ``measure``.
    key : str
        Selects the rows to show, one for each ``variant``.
    """
    rows = [row for _, row in claims[claims["key"] == key].iterrows()]
    if not rows:
        raise ValueError(f"claims has no row with key={key!r}.")
    frame = pd.DataFrame(
        {"Verdict": map(format_outcome, rows), "Evidence": map(_format_evidence, rows)}
    )
    if any(row["variant"] for row in rows):
        frame.insert(0, "Rule", [row["variant"] for row in rows])
    table(frame, f"Claim: {rows[0]['claim'].rstrip('.')}.", anchor=key)


def format_outcome(verdict: pd.Series) -> str:
    """Return the outcome in a row of a claims table, followed by its condition if it has one."""
    if not verdict["condition"]:
        return verdict["outcome"]
    separator = " " if verdict["outcome"] == "holds only if" else ", even if "
    return verdict["outcome"] + separator + verdict["condition"]


def format_effect(verdict: pd.Series) -> str:
    """Return the effect in a row of a claims table, followed by its interval if it has one."""
    effect, low, high = (_format_estimate(verdict[name]) for name in ("effect", "low", "high"))
    return effect if pd.isna(verdict["low"]) else f"{effect} ({low} to {high})"


def _format_estimate(value: float) -> str:
    if pd.isna(value):
        return "undefined"
    # A fourth significant digit distinguishes a ratio of 1.004 from a limit of 1.
    digit_count = 4 if 1 <= abs(value) < 2 or abs(value) >= 999.5 else 3
    return f"{value:z.{digit_count}g}".replace("-", "−").replace("inf", "∞")


def _format_evidence(verdict: pd.Series) -> str:
    sentences = [
        f"Measured: {verdict['measure']}, {format_effect(verdict)}.",
        f"Limit: {verdict['limit']}.",
        verdict["reason"],
    ]
    if pd.notna(verdict["agreement"]):
        sentences.append(f"Agreement of resamples: {verdict['agreement']:.0%}.")
    return " ".join(sentences)


def _display_html(html: str, caption: str) -> None:
    display({"text/html": str(html), "text/plain": str(caption)}, raw=True)
