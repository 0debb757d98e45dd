"""Rejecting totals rows and missing-value sentinels, which would be extreme training outliers."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

_NINES = [10.0**digits - fraction for digits in range(2, 10) for fraction in (1, 0.1, 0.01)]
_SENTINELS = [*_NINES, *(-value for value in _NINES), -999.25, -888, -8888, -32767, -32768]
_TOTALS_LABEL = re.compile("(?i)(?:grand )?(?:totals?|sum|mean|average):?")


def reject_totals_row(cells: pd.DataFrame, data: np.ndarray) -> None:
    """Raise ``ValueError`` if the last row of ``data`` holds the sums or means of the others."""
    if len(data) < 4:
        return
    has_label = any(_TOTALS_LABEL.fullmatch(cell.strip()) for cell in cells.iloc[-1, :10])
    sums = np.nansum(data[:-1], axis=0)
    counts = np.maximum((~np.isnan(data[:-1])).sum(axis=0), 1)
    is_present = ~np.isnan(data[-1])
    is_sum = np.isclose(data[-1], sums, rtol=1e-3, atol=0) & (sums != 0)
    is_mean = np.isclose(data[-1], sums / counts, rtol=1e-2, atol=0)
    is_labelled_total = has_label and (is_sum | is_mean).any()
    if is_labelled_total or (is_present.sum() > 2 and is_sum[is_present].all()):
        row_number = cells.index[-1]
        raise ValueError(
            f"Row {row_number} holds the sums or means of the rows above it. "
            f"Exclude it with --skip {row_number}."
        )


def reject_sentinels(data: pd.DataFrame, real: Collection[float]) -> None:
    """Raise ``ValueError`` for a sentinel, such as -999, far outside the range of its column.

    The values in ``real`` are accepted as measurements.
    """
    sentinels = set(_SENTINELS) - set(real)
    for name in data.columns[data.min().isin(sentinels) | data.max().isin(sentinels)]:
        is_sentinel = data[name].isin(sentinels)
        candidates = data[name][is_sentinel]
        low = data[name][~is_sentinel].min()
        high = data[name][~is_sentinel].max()
        is_too_low = candidates < (0 if low >= 0 else 2 * low - high)
        # A single 99 or 999 is as likely to be an outlier, which the analysis reports.
        is_too_high = (candidates > max(0, 2 * high - low)) & candidates.duplicated(keep=False)
        out_of_range = candidates[is_too_low | is_too_high]
        if len(out_of_range):
            value = f"{out_of_range.iloc[0]:.12g}"
            raise ValueError(
                f"Row {out_of_range.index[0]}, column {name!r}: {value} looks like a code for a "
                f"missing value, since the other values range from {low:g} to {high:g}. "
                f"Use --na {value} if it is one, or --real {value} if it was measured."
            )
