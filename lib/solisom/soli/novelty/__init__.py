"""Our novelty detector, which scores a row by its distance from a trained network."""

from solisom.soli.novelty.estimator import SOLINoveltyDetector
from solisom.soli.novelty.outliers import estimate_outlier_threshold

__all__ = ["SOLINoveltyDetector", "estimate_outlier_threshold"]
