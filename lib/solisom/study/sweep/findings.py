"""The sentences in which a sweep's summary states a ranking."""

import numpy as np
import pandas as pd

from solisom import markup
from solisom.study.sweep.ranking import (
    CONFIDENCE,
    Lead,
    Ranking,
    estimate_lead,
    rank_across_datasets,
    run_sign_test,
)

MAX_NAMED_SETTINGS = 5


def describe_ranking(ranking: Ranking, values: pd.DataFrame, metric: str, direction: str) -> str:
    """Name the best settings and the runner-up, and say whether the lead exceeds the scatter."""
    if not ranking.best:
        return f"No run gave a finite {metric}."
    if ranking.runner_up is None:
        return f"The mean {metric} is the same for all settings."
    best = ranking.table.iloc[0]
    verb = "is a tie between" if len(ranking.best) > 1 else "comes from"
    value = format_mean(best["mean"], best["std"])
    if best["count"] > 1:
        value += f", as the mean and standard deviation over {best['count']:.0f} seeds"
    sentences = [
        f"The best {metric} ({direction} is better) {verb} {join_settings(ranking.best)}: {value}."
    ]
    second = ranking.table.loc[ranking.runner_up]
    runners_up = list(ranking.table.index[ranking.table["rank"] == second["rank"]])
    opening = "The runners-up are" if len(runners_up) > 1 else "The runner-up is"
    if second["failed"] > best["failed"]:
        sentences.append(
            f"{opening} {join_settings(runners_up)}, for which {second['failed']:.0f} of "
            f"{values.shape[1]} seeds failed, so no lead is tested."
        )
    else:
        mean = format_mean(second["mean"], second["std"])
        sentences.append(f"{opening} {join_settings(runners_up)}, with {mean}.")
        sentences.append(_describe_lead(find_weakest_lead(ranking, values, direction)))
    return " ".join(sentences)


def describe_across_datasets(rankings: dict[str, Ranking], metric: str, direction: str) -> str:
    """Name the setting with the best mean rank, and test its lead with data sets as the units."""
    ranking = rank_across_datasets(rankings)
    if not ranking.best:
        return f"No run gave a finite {metric}."
    opening = f"Across the {len(rankings)} data sets,"
    if ranking.runner_up is None:
        return f"{opening} all settings have the same mean rank in {metric}."
    verb = "is a tie between" if len(ranking.best) > 1 else "comes from"
    wins, losses, p_value = run_sign_test(rankings, ranking.best[0], ranking.runner_up)
    is_decided = wins > losses and p_value < 1 - CONFIDENCE
    mean_ranks = ranking.table["mean"]
    return (
        f"{opening} the best {metric} ({direction} is better) {verb} "
        f"{join_settings(ranking.best)}, with a mean rank of {mean_ranks.iloc[0]:.3g} among "
        f"{len(mean_ranks)} settings. The runner-up is {ranking.runner_up}, with "
        f"{mean_ranks[ranking.runner_up]:.3g}. Against it, {ranking.best[0]} is ahead on {wins} "
        f"of the data sets and behind on {losses}. That lead "
        f"{'exceeds' if is_decided else 'does not exceed'} the scatter between data sets "
        f"(sign test, p = {p_value:.2g})."
    )


def describe_failures(values: pd.DataFrame, metric: str) -> str:
    """Name the seeds that are NaN in ``values``, whose rows are labelled by their parameters."""
    failed_rows = values[values.isna().any(axis=1)]
    if failed_rows.empty:
        return ""
    items = []
    for label, row in failed_rows.head(MAX_NAMED_SETTINGS).iterrows():
        seeds = join_settings(list(row.index[row.isna()]), ", ")
        items.append(f"{label} ({seeds})" if label and seeds else f"{label}{seeds}")
    if len(failed_rows) > len(items):
        items.append(f"{len(failed_rows) - len(items)} more")
    return (
        f"In {values.isna().sum().sum()} of {values.size} runs, the notebook failed or {metric} is "
        f"missing or infinite: {'; '.join(items)}. A setting ranks below every setting with fewer "
        "failed seeds."
    )


def find_weakest_lead(ranking: Ranking, values: pd.DataFrame, direction: str) -> Lead | None:
    """Return the lead of the best setting over the runner-up, or the least sure among tied ones."""
    if not ranking.best or ranking.runner_up is None:
        return None
    ranks = ranking.table["rank"]
    if ranking.table.at[ranking.runner_up, "failed"] > ranking.table["failed"].iloc[0]:
        return None
    runners_up = ranks.index[ranks == ranks[ranking.runner_up]]
    leads = [estimate_lead(values, ranking.best[0], other, direction) for other in runners_up]
    return min(filter(None, leads), key=lambda lead: lead.low) if all(leads) else None


def format_mean(mean: float, deviation: float) -> str:
    """Return the mean and, if it is defined, the standard deviation."""
    return markup.format_value(mean) + (f" ± {deviation:.2g}" if np.isfinite(deviation) else "")


def format_means(values: pd.DataFrame) -> pd.Series:
    """Return the mean over the seeds in each row, with their count if some are missing."""
    texts = []
    for mean, deviation, count in zip(
        values.mean(axis=1), values.std(axis=1), values.count(axis=1), strict=True
    ):
        suffix = f" ({count} of {values.shape[1]} seeds)" if 0 < count < values.shape[1] else ""
        texts.append(format_mean(mean, deviation) + suffix)
    return pd.Series(texts, values.index)


def format_lead(lead: Lead) -> str:
    """Return the lead with its interval in brackets."""
    return f"{lead.mean:.3g} ({lead.low:.2g} to {lead.high:.2g})"


def join_settings(settings: list[str], separator: str = " and ") -> str:
    """Join the first few ``settings``, and count the others."""
    omitted_count = len(settings) - MAX_NAMED_SETTINGS
    named = separator.join(settings[:MAX_NAMED_SETTINGS])
    return f"{named} and {omitted_count} more" if omitted_count > 0 else named


def _describe_lead(lead: Lead | None) -> str:
    if lead is None:
        return "With fewer than two shared seeds, the scatter is unknown, so the lead is untested."
    conclusion = (
        "That exceeds the scatter between seeds."
        if lead.exceeds_scatter
        else "That does not exceed the scatter between seeds, so the order may be chance."
    )
    interval = f"as the mean and its {CONFIDENCE:.0%} interval"
    return f"Paired by seed, the lead is {format_lead(lead)}, {interval}. {conclusion}"
