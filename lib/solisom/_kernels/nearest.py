"""The exact search for each row's nearest prototypes, shared by SOM, SOLI and the baselines."""

import numpy as np

from solisom._kernels.rows import as_readonly, as_rows
from solisom._kernels.search import estimate_search_cost, search_brute_force, search_tiles
from solisom._kernels.threads import run_in_parallel
from solisom._kernels.tiles import (
    TILE_SIZE,
    allocate_tiles,
    estimate_center_and_extent,
    pack_tiles,
    partition_lattice,
    partition_prototypes,
)
from solisom._utils.checks import check_integer

# Up to this many rows, or multiply-adds, building tiles costs more than it saves.
_MAX_BRUTE_FORCE_ROWS = 8
_MAX_BRUTE_FORCE_COST = 300_000


def nearest(X: np.ndarray, prototypes: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Find the ``k`` nearest prototypes of each row, nearest first. A tie goes to the lower index.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Features that are NaN do not count towards a row's distances.
    prototypes : ndarray of shape (n_prototypes, n_features) or (rows, cols, n_features)
    k : int, at most 16

    Returns
    -------
    index : ndarray of shape (n_rows, k)
    distance : ndarray of shape (n_rows, k)
    """
    flat_prototypes = as_readonly(prototypes).reshape(-1, prototypes.shape[-1])
    n_prototypes, n_features = flat_prototypes.shape
    check_integer("k", k, high=min(TILE_SIZE, n_prototypes))
    if X.shape[1] != n_features:
        raise ValueError(f"X has {X.shape[1]} features, but the prototypes have {n_features}.")
    rows = as_rows(X)
    indices = np.empty((len(X), k), np.intp)
    squared_distances = np.empty((len(X), k))
    brute_force_cost = len(X) * n_prototypes * (n_features + 30)
    if len(X) <= _MAX_BRUTE_FORCE_ROWS or brute_force_cost <= _MAX_BRUTE_FORCE_COST:
        search_brute_force(rows, flat_prototypes, indices, squared_distances)
    else:
        if prototypes.ndim == 3:
            map_rows, map_cols = prototypes.shape[:2]
            # The central unit of a map approximates the centre of its data.
            center = flat_prototypes[map_rows // 2 * map_cols + map_cols // 2].copy()
            extent = float(abs(flat_prototypes[0] - center).max())
            members = partition_lattice(map_rows, map_cols)
        else:
            center, extent = estimate_center_and_extent(X)
            members = partition_prototypes(flat_prototypes)
        tiles = allocate_tiles(members, center, extent)
        run_in_parallel(pack_tiles, len(members), 20 * flat_prototypes.size, tiles, flat_prototypes)
        # Discounted, since each extra thread must first load the tiles and its rows into its cache.
        cost = estimate_search_cost(len(X), tiles) // 4
        run_in_parallel(
            search_tiles, len(X), cost, rows, flat_prototypes, tiles, indices, squared_distances
        )
    return indices, np.sqrt(squared_distances, out=squared_distances)
