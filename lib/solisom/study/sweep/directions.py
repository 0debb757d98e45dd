"""Whether a higher or a lower value of a metric is better, where its name leaves no doubt."""

import re

METRIC_WORDS = {
    "lower": {"error", "loss", "cost", "qe", "te", "mse", "rmse", "mae", "seconds"},
    "higher": {"accuracy", "ari", "nmi", "auc", "auroc", "f1", "r2", "silhouette"},
}
# Words that say which rows or which variant were measured, and never reverse the direction.
NEUTRAL_WORDS = {
    *("train", "training", "test", "val", "valid", "validation", "cv", "held", "out", "holdout"),
    *("mean", "median", "avg", "average", "total", "final", "best", "macro", "micro", "weighted"),
    *("absolute", "squared", "root", "log", "balanced", "roc", "top", "rate", "score", "fit"),
    *("quantization", "topographic", "reconstruction", "classification", "prediction"),
}


def infer_direction(metric: str) -> str | None:
    """Return "higher" or "lower" if every word of the name ``metric`` is known, else None.

    >>> [infer_direction(name) for name in ("test_error", "neg_log_loss", "error_reduction")]
    ['lower', 'higher', None]
    """
    words = re.split(r"[\s_]+", metric.lower().strip())
    is_negated = words[0] == "neg"  # The convention of scikit-learn's scorers.
    words = [word for word in words[is_negated:] if word not in NEUTRAL_WORDS]
    if words and words[-1].isdecimal():
        words.pop()
    for direction, opposite in (("lower", "higher"), ("higher", "lower")):
        if len(words) == 1 and words[0] in METRIC_WORDS[direction]:
            return opposite if is_negated else direction
    return None
