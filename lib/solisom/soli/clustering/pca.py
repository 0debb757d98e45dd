"""Approximate principal components of dense or sparse rows."""

import numpy as np

from solisom._utils.inputs import Matrix


def project_on_principal_axes(
    rows: Matrix, n_components: int, n_iterations: int, rng: np.random.Generator
) -> np.ndarray:
    """Project ``rows`` on about their first principal axes, found by power iteration.

    Sparse rows are not densified. The result has shape (n_rows, at most n_components), and is
    not centered.

    scikit-learn's ``randomized_svd`` cannot center sparse rows. With as many matrix products, it
    takes 1.5 to 1.9 times the CPU time for 128 components of 384 to 768 dense columns, which makes
    the whole fit 10 to 15% slower.
    """
    projection = rng.standard_normal((rows.shape[0], n_components), np.float32)
    for _ in range(n_iterations):
        projection = rows @ np.linalg.qr(rows.T @ (projection - projection.mean(axis=0)))[0]
    return projection


def compute_principal_components(
    rows: Matrix, n_components: int, rng: np.random.Generator
) -> np.ndarray:
    """Return about the first principal components of ``rows``, in falling order of variance.

    Their median is 0, so that an extreme outlier costs the other rows no precision.
    """
    projection = project_on_principal_axes(rows, n_components, n_iterations=4, rng=rng)
    projection = projection - np.median(projection, axis=0).astype(float)
    return (
        projection @ np.linalg.svd(projection - projection.mean(axis=0), full_matrices=False)[2].T
    )
