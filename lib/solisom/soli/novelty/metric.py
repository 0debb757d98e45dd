"""A Mahalanobis metric in which a direction counts more, the less neighbors differ along it."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from solisom._kernels.nearest import nearest

# Only this many directions get a scale of their own, so that the cost is linear in n_features.
_MAX_RANK = 100

# (A, B, c) is the matrix A·B + c·I in low-rank form. A has shape (n_features, rank), and B has
# shape (rank, n_features).
Metric = tuple[np.ndarray, np.ndarray, float]


def learn_metric(rows: np.ndarray) -> Metric:
    """Return the metric that about whitens the differences between nearest neighbors.

    The longest 5% of the differences are ignored.
    """
    n_rows, n_features = rows.shape
    differences = rows - rows[nearest(rows, rows, min(2, n_rows))[0][:, -1]]
    squared_norms = np.einsum("ij,ij->i", differences, differences)
    is_inlier = squared_norms <= np.quantile(squared_norms, 0.95, method="higher")
    _, singular_values, axes = randomized_svd(
        differences[is_inlier], _MAX_RANK, n_iter=2, random_state=0
    )
    total_variance = squared_norms[is_inlier].sum() + 1e-300
    residual_variance = max(0, total_variance - singular_values @ singular_values)
    variances = np.append(singular_values**2, residual_variance / max(1, n_features - len(axes)))
    # This bounds the scale of a direction that has little variance in a small sample.
    regularization = 0.05 + 2 * n_features / n_rows
    scales = (variances * n_features / total_variance + regularization) ** -0.5
    return axes.T * (scales[:-1] - scales[-1]), axes, float(scales[-1])


def apply_metric(rows: np.ndarray, metric: Metric) -> np.ndarray:
    """Transform ``rows`` so that their Euclidean distances are those of ``metric``."""
    left_factor, right_factor, residual_scale = metric
    return rows @ left_factor @ right_factor + residual_scale * rows
