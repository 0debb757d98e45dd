"""k-nearest-neighbour search for any k, dense or sparse.

``nearest`` takes only dense rows and k up to 16. It is 3 to 10 times faster for one or two
neighbours on a map, and this search is 2 to 3 times faster for 16 neighbours in two dimensions.
"""

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import KDTree
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from solisom._kernels.compiling import kernel
from solisom._kernels.distances import select_nearest
from solisom._kernels.threads import get_thread_count, run_in_parallel
from solisom._utils.inputs import Matrix

# Up to this many features, a k-d tree is faster than the dot products of all pairs.
_MAX_KD_TREE_FEATURES = 5
_BLOCK_SIZE = 128


@kernel
def _select_neighbors(
    dot_products: np.ndarray,
    point_squared_norms: np.ndarray,
    row_squared_norms: np.ndarray,
    salts: np.ndarray,
    out: tuple,
) -> None:
    """Select the k smallest ``|x|² + |w|² - 2x·w`` for each point ``x``, over the rows ``w``.

    Parameters
    ----------
    dot_products : ndarray of shape (n_points, n_rows)
    point_squared_norms : ndarray of shape (n_points,)
    row_squared_norms : ndarray of shape (n_rows,)
    salts : ndarray of shape (n_points,)
        Each point's salt for the hash that breaks ties.
    out : tuple of two ndarrays of shape (n_points, k)
        Receives the row indices and the squared distances.
    """
    indices, squared_distances = out
    k = indices.shape[1]
    n_rows = len(row_squared_norms)
    to_rows = np.empty(n_rows)  # The squared distances from one point.
    bucket_minima = np.empty(min(2 * k, n_rows))
    candidates = np.empty(n_rows, np.intp)
    sort_keys = np.empty(n_rows)
    for point in range(len(dot_products)):
        for row in range(n_rows):
            squared_norms = point_squared_norms[point] + row_squared_norms[row]
            to_rows[row] = max(squared_norms - 2 * dot_products[point, row], 0.0)
        # The k-th smallest bucket minimum bounds the k-th smallest distance, and few rows pass it.
        bucket_minima[:] = np.inf
        for start in range(0, n_rows - len(bucket_minima) + 1, len(bucket_minima)):
            chunk = to_rows[start : start + len(bucket_minima)]
            for bucket in range(len(bucket_minima)):
                bucket_minima[bucket] = min(bucket_minima[bucket], chunk[bucket])
        selected = indices[point]
        select_nearest(bucket_minima, selected)
        bound = bucket_minima[selected[-1]]
        n_candidates = 0
        for row in range(n_rows):
            if to_rows[row] <= bound:
                # A hash, scaled far below any real difference in distance, breaks ties.
                row_hash = (row + 1) * salts[point] * 2654435761 % 1000003
                candidates[n_candidates] = row
                sort_keys[n_candidates] = to_rows[row] + row_hash * (1e-18 * bound + 1e-300)
                n_candidates += 1
        select_nearest(sort_keys[:n_candidates], selected)
        for rank in range(k):
            selected[rank] = candidates[selected[rank]]
            squared_distances[point, rank] = to_rows[selected[rank]]


def _search_by_dot_products(
    points: Matrix, rows: Matrix, k: int, salts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and squared distances of the nearest rows, each of shape (n_points, k)."""
    n_points = points.shape[0]
    indices = np.zeros((n_points, k), np.intp)
    squared_distances = np.empty((n_points, k))
    point_squared_norms = row_norms(points, squared=True)
    row_squared_norms = row_norms(rows, squared=True)
    transposed_rows = rows.T.tocsr() if issparse(rows) else rows.T
    blocks = list(gen_batches(n_points, _BLOCK_SIZE))

    def search_blocks(start: int, stop: int) -> None:
        for block in blocks[start:stop]:
            dot_products = safe_sparse_dot(points[block], transposed_rows, dense_output=True)
            out = (indices[block], squared_distances[block])
            _select_neighbors(
                dot_products, point_squared_norms[block], row_squared_norms, salts[block], out
            )

    run_in_parallel(search_blocks, len(blocks), 20 * n_points * rows.shape[0])
    return indices, squared_distances


def find_nearest_rows(points: Matrix, rows: Matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Find each point's ``k`` nearest rows, nearest first.

    Tie-breaking does not depend on a point's index in ``points``, unless ``points is rows``. Then
    it differs for each point, since otherwise the first rows would be the neighbours of all.

    Parameters
    ----------
    points : ndarray or sparse matrix of shape (n_points, n_features)
    rows : ndarray or sparse matrix of shape (n_rows, n_features)
    k : int
        Clipped to ``n_rows``.

    Returns
    -------
    indices : ndarray of shape (n_points, k)
    distances : ndarray of shape (n_points, k)
    """
    k = min(k, rows.shape[0])
    salts = (1 + np.arange(points.shape[0])) * (points is rows)
    if issparse(rows):
        indices, squared_distances = _search_by_dot_products(points, rows, k, salts)
    elif rows.shape[1] <= _MAX_KD_TREE_FEATURES:
        distances, indices = KDTree(rows).query(points, range(1, k + 1), workers=get_thread_count())
        return indices, distances
    else:
        indices, squared_distances = _search_by_dot_products(
            points.astype(np.float32), rows.astype(np.float32), k, salts
        )
        # In float32, cancellation corrupts distances that are tiny relative to the point's norm.
        is_imprecise = squared_distances[:, k // 4] < 1e-3 * row_norms(points, squared=True)
        if is_imprecise.any():
            indices[is_imprecise], squared_distances[is_imprecise] = _search_by_dot_products(
                points[is_imprecise], rows, k, salts[is_imprecise]
            )
    return indices, np.sqrt(squared_distances)
