"""Ranking settings by one metric, and testing whether the lead of the best exceeds the scatter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

CONFIDENCE = 0.95
# Means that agree to this many digits are tied, whatever the order of their summation.
TIE_DIGITS = 12


@dataclass(frozen=True)
class Ranking:
    """Settings in order: first by their number of failed seeds, and then by their mean.

    Attributes
    ----------
    table : DataFrame
        One row for each setting, the best first. "mean", "std" and "count" describe the finite
        values, "failed" counts the others, and tied settings share their mean "rank".
    best : list of str
        The settings that share the first rank. It is empty if no run has a finite value.
    runner_up : str or None
        The first setting of the next rank.
    """

    table: pd.DataFrame
    best: list[str]
    runner_up: str | None


@dataclass(frozen=True)
class Lead:
    """The mean advantage of one setting over another, with its confidence interval."""

    mean: float
    low: float
    high: float

    @property
    def exceeds_scatter(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.low > 0


def rank_settings(values: pd.DataFrame, direction: str) -> Ranking:
    """Rank the rows of ``values``, which has a column for each seed and NaN for a failure."""
    table = pd.DataFrame(
        {
            "mean": values.mean(axis=1),
            "std": values.std(axis=1),
            "count": values.count(axis=1),
            "failed": values.isna().sum(axis=1),
        }
    )
    return _rank_rows(table, -_get_sign(direction) * table["mean"])


def rank_across_datasets(rankings: dict[str, Ranking]) -> Ranking:
    """Rank settings by their mean rank over the data sets, whose metrics may differ in scale."""
    tables = pd.concat({name: ranking.table for name, ranking in rankings.items()})
    by_setting = tables.groupby(level=1, sort=False)
    table = by_setting[["count", "failed"]].sum().assign(mean=by_setting["rank"].mean())
    return _rank_rows(table, table["mean"])


def estimate_lead(values: pd.DataFrame, first: str, second: str, direction: str) -> Lead | None:
    """Return the paired t interval for two rows of ``values``, or None with fewer than 2 pairs."""
    differences = _get_sign(direction) * (values.loc[first] - values.loc[second]).dropna()
    if len(differences) < 2:
        return None
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(differences) - 1) * differences.sem()
    return Lead(differences.mean(), differences.mean() - margin, differences.mean() + margin)


def run_sign_test(rankings: dict[str, Ranking], first: str, second: str) -> tuple[int, int, float]:
    """Return on how many data sets ``first`` ranks above and below ``second``, and the p-value."""
    ranks = [ranking.table["rank"].reindex([first, second]) for ranking in rankings.values()]
    wins = sum(rank[first] < rank[second] for rank in ranks)
    losses = sum(rank[first] > rank[second] for rank in ranks)
    return wins, losses, stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0


def _get_sign(direction: str) -> int:
    return 1 if direction == "higher" else -1


def _rank_rows(table: pd.DataFrame, cost: pd.Series) -> Ranking:
    rounded_cost = cost.fillna(np.inf).map(lambda value: float(f"{value:.{TIE_DIGITS}g}"))
    order = table.groupby([table["failed"], rounded_cost]).ngroup()
    table = table.assign(rank=order.rank()).sort_values("rank", kind="stable")
    is_best = table["rank"] == table["rank"].iloc[0]
    best = list(table.index[is_best & (table["count"] > 0)])
    return Ranking(table, best, next(iter(table.index[~is_best]), None))
