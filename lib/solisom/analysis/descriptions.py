"""Descriptions of what distinguishes a cluster, computed from the rows' actual values."""

from heapq import nlargest

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from solisom.analysis.formatting import format_percent
from solisom.markup import format_value
from solisom.tables.encoding import format_level

# A level, or the range of the middle 80% of a cluster's values, describes the cluster if it covers
# a fraction of its rows that exceeds the fraction of the other rows by at least this much.
_MIN_CONTRAST = 0.3
_MAX_DESCRIBED_COLUMNS = 3


def describe_measurements(
    measurements: pd.DataFrame, ranks: pd.DataFrame, is_member: np.ndarray
) -> str:
    """Name the columns that best separate the rows ``is_member`` from the others, with medians.

    ``ranks`` holds each value's percentile rank in its column, which is robust to outliers.
    """
    members = measurements[is_member]
    others = measurements[~is_member]
    low = members.quantile(0.1, interpolation="lower")
    high = members.quantile(0.9, interpolation="higher")
    fraction_below = others.lt(low).sum() / others.count()
    fraction_above = others.gt(high).sum() / others.count()
    member_coverage = (members.ge(low) & members.le(high)).sum() / members.count()
    contrast = member_coverage - (1 - fraction_below - fraction_above)
    rank_difference = 2 * (ranks[is_member].mean() - ranks[~is_member].mean())  # From -1 to 1.
    member_medians = members.median()
    other_medians = others.median()
    scores = {}
    for name in contrast.index[contrast >= _MIN_CONTRAST]:
        median = member_medians[name]
        tail_fractions = (fraction_below[name], fraction_above[name])
        if min(tail_fractions) > max(tail_fractions) / 4:
            scores[f"middling {name} ({format_value(median)})"] = contrast[name] ** 2
        elif rank_difference[name] * (median - other_medians[name]) > 0:
            direction = "high" if rank_difference[name] > 0 else "low"
            scores[f"{direction} {name} ({format_value(median)})"] = abs(rank_difference[name])
    return _join_top_phrases(scores) or "no single column"


def describe_categories(categories: pd.DataFrame, is_member: np.ndarray) -> str:
    """Name the levels that are much more frequent in the rows ``is_member``, with percentages."""
    scores = {}
    for name, column in categories.items():
        member_frequencies = column[is_member].value_counts() / is_member.sum()
        other_frequencies = column[~is_member].value_counts() / (~is_member).sum()
        contrast = member_frequencies.sub(other_frequencies, fill_value=0)
        if len(contrast) and contrast.max() >= _MIN_CONTRAST:
            level = contrast.idxmax()
            percentage = format_percent(member_frequencies[level])
            scores[f"{name}: {format_level(level)} ({percentage})"] = contrast.max()
    return _join_top_phrases(scores) or "none"


def compare_with_labels(labels: np.ndarray, clusters: np.ndarray) -> tuple[pd.Series, str]:
    """Return each cluster's most frequent label, and a sentence with the adjusted Rand index."""
    label_names = pd.Series(labels).replace("", "(none)")
    score = adjusted_rand_score(label_names.factorize()[0], clusters)
    return label_names.groupby(clusters).agg(_describe_mode), (
        "The labels played no part in clustering. On the clustered rows, the two agree to "
        f"{score:z.2f} (the adjusted Rand index: 1 is a perfect match and 0 is chance)."
    )


def _describe_mode(labels: pd.Series) -> str:
    frequencies = labels.value_counts(normalize=True)
    return f"{frequencies.index[0]} ({format_percent(frequencies.iloc[0])})"


def _join_top_phrases(scores: dict[str, float]) -> str:
    return ", ".join(nlargest(_MAX_DESCRIBED_COLUMNS, scores, scores.__getitem__))
