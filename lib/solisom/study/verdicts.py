"""The rule that turns measurements into a verdict on a claim."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE_LEVEL = 0.95
RESAMPLE_COUNT = 2000
# The range of five values covers their population's median with a probability of only 94%.
MIN_UNIT_COUNT = 6

Units: TypeAlias = ArrayLike | pd.DataFrame
Statistic = Callable[..., Any]


@dataclass(frozen=True)
class Verdict:
    """The result of `judge`. Each attribute is a column of a results notebook's claims table.

    Attributes
    ----------
    outcome : {"holds", "fails", "inconclusive"}
    effect : float
        The statistic of all units.
    low, high : float
        The bounds of the effect's 95% confidence interval, or NaN if there is none.
    agreement : float
        The share of resamples whose statistic is on the same side of the limits as ``effect``.
    reason : str
        A sentence that says which case of the rule applies.
    limit : str
        The limits as text, such as "at most 1.05".
    """

    outcome: str
    effect: float
    low: float
    high: float
    agreement: float
    reason: str
    limit: str = ""


def judge(
    units: Units,
    statistic: Statistic = np.median,
    *,
    at_least: float = -np.inf,
    at_most: float = np.inf,
    control: Units | None = None,
    seed: int = 0,
) -> Verdict:
    """Test the claim that an effect is within limits.

    Parameters
    ----------
    units : array of shape (n_units,) or DataFrame
        One value or row for each independent unit, such as a seed or a data set.
    statistic : callable
        Maps a resample of ``units`` to the effect. For a success rate, pass an
        array of zeros and ones with ``np.mean``, which gets an exact interval.
    at_least, at_most : float
        The limits, both inclusive. One may be omitted.
    control : array or DataFrame, optional
        The same measure on a control, of which the claim should not hold.
    seed : int
        The seed of the resampling.
    """
    limit = _format_limits(at_least, at_most)
    units = _check_units(units)
    effect = float(statistic(units)) if len(units) else np.nan
    if len(units) < MIN_UNIT_COUNT:
        reason = f"The rule needs {MIN_UNIT_COUNT} units, and has {len(units)}."
        return Verdict("inconclusive", effect, np.nan, np.nan, np.nan, reason, limit)
    resampled = bootstrap_effects(units, statistic, seed)
    low, high = compute_interval(units, statistic, resampled)
    if np.isnan([effect, low, high]).any():
        reason = "The measure is undefined."
        return Verdict("inconclusive", effect, np.nan, np.nan, np.nan, reason, limit)

    if high < at_least or low > at_most:
        outcome, reason = "fails", "The whole interval is outside the limit."
    elif low < at_least or high > at_most:
        outcome, reason = "inconclusive", "The interval contains the limit."
    elif control is not None and (
        judge(control, statistic, at_least=at_least, at_most=at_most, seed=seed).outcome == "holds"
    ):
        outcome, reason = "inconclusive", "The control passes too."
    else:
        outcome, reason = "holds", "The whole interval is within the limit."

    agrees = ~np.isnan(resampled)
    agrees &= (resampled < at_least) == (effect < at_least)
    agrees &= (resampled > at_most) == (effect > at_most)
    return Verdict(outcome, effect, low, high, float(agrees.mean()), reason, limit)


def compute_interval(
    units: np.ndarray | pd.DataFrame, statistic: Statistic, resampled: np.ndarray
) -> tuple[float, float]:
    """Return the confidence interval of the effect, given its value in each resample."""
    unit_count = len(units)
    if statistic is np.mean and units.ndim == 1 and np.isin(units, (0, 1)).all():
        # If all units succeed then so do all resamples, and their interval has zero width.
        test = stats.binomtest(int(units.sum()), unit_count)
        low, high = test.proportion_ci(CONFIDENCE_LEVEL, method="exact")
        return float(low), float(high)
    # Resamples of few units vary too little. Move the percentiles outwards, so that the
    # interval of a normal mean is as wide as Student's.
    t_quantile = stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, unit_count - 1)
    tail = stats.norm.sf(t_quantile * np.sqrt(unit_count / (unit_count - 1)))
    if np.isnan(resampled).mean() > tail:
        return np.nan, np.nan
    low, high = np.nanquantile(resampled, [tail, 1 - tail], method="inverted_cdf")
    return float(low), float(high)


def bootstrap_effects(
    units: np.ndarray | pd.DataFrame, statistic: Statistic, seed: int
) -> np.ndarray:
    """Return the statistic of each of RESAMPLE_COUNT resamples, drawn with replacement."""
    # scipy.stats.bootstrap takes no DataFrame, and warns if a resample's statistic is not finite.
    indices = np.random.default_rng(seed).integers(len(units), size=(RESAMPLE_COUNT, len(units)))
    if units.ndim == 1 and "axis" in inspect.signature(statistic).parameters:
        return np.asarray(statistic(units[indices], axis=1), dtype=float)
    return np.array([statistic(units.take(row)) for row in indices], dtype=float)


def _check_units(units: Units) -> np.ndarray | pd.DataFrame:
    if isinstance(units, pd.DataFrame):
        return units
    values = np.asarray(units, dtype=float)
    if values.ndim != 1:
        raise ValueError(f"units must be a 1-D array or a DataFrame; got shape {values.shape}.")
    return values


def _format_limits(at_least: float, at_most: float) -> str:
    """Return the limits as text, or raise ValueError if they exclude no value or every value."""
    if not at_least <= at_most or (np.isinf(at_least) and np.isinf(at_most)):
        raise ValueError(
            "judge requires at_least <= at_most, with one of them finite; "
            f"got at_least={at_least}, at_most={at_most}."
        )
    if np.isinf(at_least):
        return f"at most {at_most:.4g}"
    if np.isinf(at_most):
        return f"at least {at_least:.4g}"
    return f"{at_least:.4g} to {at_most:.4g}"
