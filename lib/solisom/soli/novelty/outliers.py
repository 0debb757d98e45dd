"""Outliers among distances, relative to a power-law tail.

The 70th and 90th percentiles determine the power law, whose tail is heavier than most data's.
"""

import numpy as np

from solisom.soli.novelty.distances import PATCH_SIZE

# Outliers lie beyond the 90th percentile, so identical rows that hold this share are normal.
MAX_OUTLIER_SHARE = 0.1


def estimate_outlier_count(distances: np.ndarray) -> int:
    """Return how many of the largest ``distances`` the power-law tail does not account for.

    That is the largest excess of the observed over the expected count, among significant excesses.
    """
    q70, q90 = np.quantile(distances, [0.7, 0.9])
    if not 1e-6 < q70 < q90:
        return 0
    tail = np.sort(distances[distances > q90])[::-1]
    observed = np.arange(1, len(tail) + 1)
    expected = 0.1 * len(distances) * (tail / q90) ** (-np.log(3) / np.log(q90 / q70))
    is_significant = np.sqrt(observed) > np.sqrt(1.5 * expected) + 1.2
    return int(np.max(observed - expected, where=is_significant, initial=0).round())


def estimate_outlier_threshold(distances: np.ndarray) -> float:
    """Return the distance that the power-law tail expects only 0.3 rows to exceed."""
    q70, q90 = np.quantile(distances, [0.7, 0.9])
    return q90 * (0.1 * len(distances) / 0.3) ** (np.log(q90 / q70) / np.log(3)) if q70 else q90


def compute_copy_factors(
    distances: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a factor on each distinct row's distance, and a mask of the repeated outliers.

    Both arguments have shape (n_rows,), and ``shares`` sums to 1. The factor falls from 1 for a row
    without copies to 0 for one whose copies hold ``MAX_OUTLIER_SHARE``.
    """
    q90 = np.quantile(distances, 0.9)
    copy_shares = shares - shares.min()  # The lightest row counts as a single observation.
    # A row is far if a tail that falls with the cube of the distance expects a tenth of its share.
    is_far = distances * np.cbrt(copy_shares) > q90
    # Far rows are judged together, each counted up to this row's share: many of them are normal.
    copy_shares[is_far] = np.minimum.outer(copy_shares[is_far], copy_shares[is_far]).sum(axis=0)
    # With a lower power, the chance copies in a small bootstrap sample would bias the threshold.
    factors = np.maximum(1 - (copy_shares / MAX_OUTLIER_SHARE) ** 4, 0)
    # A row that is not isolated is also more normal the more it outweighs a patch of median rows.
    factors *= np.where(distances <= q90, np.minimum(PATCH_SIZE * np.median(shares) / shares, 1), 1)
    return factors, is_far & (factors > 0)
