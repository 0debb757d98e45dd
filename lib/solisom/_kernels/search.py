"""The kernels of the exact search for each row's nearest prototypes.

A row is scored against the centre of each tile, and then against the tile with the nearest centre.
That bounds the distance to its nearest prototypes, and by the triangle inequality only tiles with
``distance to centre <= bound + radius`` can contain nearer ones. All this runs in float32, with
bounds widened by the worst-case rounding error. The remaining candidates are ranked in float64.
Each stage is a flat loop over a block of rows, since branch mispredictions would dominate the time.

Array shapes, where ``n_rows`` counts the rows of one block:

- ``pairs``: (n_pairs, 2), and ``scores``: (n_pairs, 16). See ``scores.py``.
- ``center_scores``: (n_center_tiles * n_rows, 16), ordered by centre tile and then by row.
- ``min_scores``: (n_rows, 16), each row's minimum score so far in each lane.
- ``squared_norms``, ``squared_bounds`` and ``nearest_tiles``: (n_rows,).
"""

from typing import Any

import numpy as np

from solisom._kernels.compiling import inline_kernel, internal_kernel, kernel
from solisom._kernels.rows import Rows, get_element
from solisom._kernels.scores import rescale_rows, score_pairs, sort_pairs_by_tile, write_pair
from solisom._kernels.simd import (
    broadcast_scalar,
    compare_not_greater,
    count_set_bits,
    find_first_set_bit,
    load_vector,
    reduce_min,
    select_if_greater,
    store_vector,
)
from solisom._kernels.tiles import MAX_UNPRUNED_TILES, TILE_SIZE, Tiles

_EPSILON = float(np.finfo(np.float32).eps)
_MAX_BLOCK_ROWS = 64
_MAX_BLOCK_PAIRS = 2**17
_LANE_INDICES = np.arange(TILE_SIZE, dtype=np.float32)


def estimate_search_cost(n_rows: int, tiles: Tiles) -> int:
    """Estimate the cost of :func:`search_tiles` on ``n_rows`` rows, in multiply-adds."""
    return n_rows * (len(tiles.origin) + 8) * (len(tiles.members) + 8 * TILE_SIZE)


@internal_kernel(fastmath={"reassoc", "contract"}, forceinline=True)
def _compute_squared_distance(rows: Rows, row: int, prototypes: np.ndarray, unit: int) -> float:
    """Return ``|rows[row] - prototypes[unit]|²`` in float64, skipping NaN."""
    total = 0.0
    for feature in range(prototypes.shape[1]):
        difference = get_element(rows, row, feature) - prototypes[np.uintp(unit), feature]
        total += difference * difference if difference == difference else 0.0
    return total


@inline_kernel
def _reset_results(
    start: int, stop: int, indices: np.ndarray, squared_distances: np.ndarray
) -> None:
    """Fill the rows ``start`` to ``stop`` with sentinels that rank after any prototype."""
    for row in range(start, stop):
        for rank in range(indices.shape[1]):
            indices[np.uintp(row), rank] = 2**31 - 1
            squared_distances[np.uintp(row), rank] = np.inf


@inline_kernel
def _insert_candidate(
    rows: Rows,
    row: int,
    prototypes: np.ndarray,
    unit: int,
    indices: np.ndarray,
    squared_distances: np.ndarray,
) -> None:
    """Insert ``unit`` into the row's sorted results without branching, and drop the farthest."""
    candidate = _compute_squared_distance(rows, row, prototypes, unit)
    unsigned_row = np.uintp(row)
    for rank in range(indices.shape[1]):
        stored_unit = indices[unsigned_row, rank]
        stored = squared_distances[unsigned_row, rank]
        is_nearer = (candidate < stored) | ((candidate == stored) & (unit < stored_unit))
        swap_delta = (unit - stored_unit) * is_nearer
        indices[unsigned_row, rank] = stored_unit + swap_delta
        unit = unit - swap_delta
        squared_distances[unsigned_row, rank] = min(candidate, stored)
        candidate = max(candidate, stored)


@kernel(_nrt=False)
def search_brute_force(
    rows: Rows, prototypes: np.ndarray, indices: np.ndarray, squared_distances: np.ndarray
) -> None:
    """Compare every row with every prototype. The arrays are those of :func:`search_tiles`."""
    _reset_results(0, len(indices), indices, squared_distances)
    for row in range(len(indices)):
        for unit in range(len(prototypes)):
            _insert_candidate(rows, row, prototypes, unit, indices, squared_distances)


@internal_kernel
def _write_all_pairs(n_rows: int, start: int, stop: int, pairs: np.ndarray) -> int:
    """Pair every row with each tile from ``start`` to ``stop``, and return the number of pairs."""
    for tile in range(start, stop):
        for row in range(n_rows):
            write_pair(pairs, (tile - start) * n_rows + row, row, tile)
    return (stop - start) * n_rows


@internal_kernel
def _find_nearest_tiles(
    center_scores: np.ndarray,
    n_center_tiles: int,
    n_tiles: int,
    nearest_tiles: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Write each row's tile with the nearest centre into ``nearest_tiles`` and ``pairs``."""
    infinity = broadcast_scalar(np.float32(np.inf))
    for row in range(len(pairs)):
        minima = infinity
        tile_indices = load_vector(_LANE_INDICES, 0)
        best_tiles = tile_indices
        for center_tile in range(n_center_tiles):
            scores = load_vector(center_scores, (center_tile * len(pairs) + row) * TILE_SIZE)
            best_tiles = select_if_greater(minima, scores, tile_indices, best_tiles)
            minima = select_if_greater(minima, scores, scores, minima)
            tile_indices = tile_indices + broadcast_scalar(np.float32(TILE_SIZE))
        minimum = broadcast_scalar(reduce_min(minima))
        nearest_tile = reduce_min(select_if_greater(minima, minimum, infinity, best_tiles))
        nearest_tiles[row] = min(np.int32(nearest_tile), n_tiles - 1)
        write_pair(pairs, row, row, nearest_tiles[row])


@internal_kernel
def _compute_bounds(
    min_scores: np.ndarray,
    squared_norms: np.ndarray,
    k: int,
    tolerance: float,
    squared_bounds: np.ndarray,
) -> None:
    """Write an upper bound on each row's squared distance to its ``k``-th nearest prototype.

    It is ``d² + tolerance · (2d² + |x|²)``, where ``d² - |x|²`` is the ``k``-th smallest distinct
    value of the row's ``min_scores``.
    """
    infinity = broadcast_scalar(np.float32(np.inf))
    for row in range(len(squared_norms)):
        remaining = load_vector(min_scores, row * TILE_SIZE)
        for _ in range(k - 1):
            minimum = broadcast_scalar(reduce_min(remaining))
            remaining = select_if_greater(remaining, minimum, remaining, infinity)
        squared_distance = reduce_min(remaining) + squared_norms[row]
        margin = tolerance * (squared_distance + squared_distance + squared_norms[row])
        squared_bounds[row] = squared_distance + margin + np.float32(1e-30)


@internal_kernel
def _mark_candidate_tiles(
    center_scores: np.ndarray,
    radii: np.ndarray,
    squared_norms: np.ndarray,
    squared_bounds: np.ndarray,
    tolerance: float,
    tile_masks: np.ndarray,
) -> None:
    """Set a bit for each tile with ``distance to centre <= bound + radius``, within ``tolerance``.

    ``tile_masks`` is a uint16 array of shape (n_rows, at least n_center_tiles).
    """
    n_center_tiles = len(radii) // TILE_SIZE
    n_rows = len(squared_norms)
    margin_factor = broadcast_scalar(np.float32(1) + tolerance)
    for row in range(n_rows):
        bound = broadcast_scalar(np.sqrt(squared_bounds[row]))
        squared_norm = broadcast_scalar(squared_norms[row] - tolerance * squared_norms[row])
        for center_tile in range(n_center_tiles):
            limit = (bound + load_vector(radii, center_tile * TILE_SIZE)) * margin_factor
            scores = load_vector(center_scores, (center_tile * n_rows + row) * TILE_SIZE)
            tile_masks[row, center_tile] = compare_not_greater(scores, limit * limit - squared_norm)


@internal_kernel
def _append_candidate_pairs(
    tile_masks: np.ndarray, nearest_tiles: np.ndarray, n_tiles: int, pairs: np.ndarray
) -> int:
    """Append a pair for each marked tile but the row's nearest, and return the total pair count.

    ``tile_masks`` is an int64 array of shape (n_rows, n_words). The first ``n_rows`` pairs are
    those of the nearest tiles.
    """
    n_pairs = len(tile_masks)
    for row in range(len(tile_masks)):
        for word in range(tile_masks.shape[1]):
            bits = tile_masks[row, word]
            first_tile = 64 * word
            nearest_bit = nearest_tiles[row] - first_tile
            n_remaining = n_tiles - first_tile
            bits &= ~(np.int64(0 <= nearest_bit < 64) << (nearest_bit & 63))
            bits &= (1 << n_remaining) - 1 if n_remaining < 64 else -1
            next_pair = n_pairs
            n_pairs = n_pairs + count_set_bits(bits)
            # Writing four pairs at a time, even past the end, needs fewer branches.
            while True:
                for pair in range(next_pair, next_pair + 4):
                    write_pair(pairs, pair, row, first_tile + find_first_set_bit(bits))
                    bits &= bits - 1
                next_pair += 4
                if next_pair >= n_pairs:
                    break
    return n_pairs


@internal_kernel
def _update_min_scores(scores: np.ndarray, pairs: np.ndarray, min_scores: np.ndarray) -> None:
    """Set ``min_scores[row] = minimum(min_scores[row], scores[pair])`` for each pair."""
    for pair in range(len(pairs)):
        offset = pairs[np.uintp(pair), 0] * TILE_SIZE
        old_scores = load_vector(min_scores, offset)
        new_scores = load_vector(scores, pair * TILE_SIZE)
        minima = select_if_greater(old_scores, new_scores, new_scores, old_scores)
        # Adding zero keeps LLVM from making this a masked store, which is very slow on AMD.
        store_vector(min_scores, offset, minima + broadcast_scalar(np.float32(0)))


@internal_kernel
def _filter_pairs(
    scores: np.ndarray,
    squared_norms: np.ndarray,
    squared_bounds: np.ndarray,
    pairs: np.ndarray,
    lane_masks: np.ndarray,
) -> int:
    """Compact ``pairs`` to those with a prototype within the row's bound, and return their count.

    ``lane_masks``, of shape (n_pairs,), receives a set bit for each such prototype.
    """
    n_kept = 0
    for pair in range(len(pairs)):
        row = pairs[pair, 0]
        max_score = broadcast_scalar(squared_bounds[row] - squared_norms[row])
        bits = compare_not_greater(load_vector(scores, pair * TILE_SIZE), max_score)
        write_pair(pairs, n_kept, row, pairs[pair, 1])
        lane_masks[np.uintp(n_kept)] = bits
        n_kept += bits > 0
    return n_kept


@kernel
def search_tiles(
    start: int,
    stop: int,
    rows: Rows,
    prototypes: np.ndarray,
    tiles: Tiles,
    indices: np.ndarray,
    squared_distances: np.ndarray,
) -> None:
    """Find the k nearest prototypes of the rows from ``start`` to ``stop``, block by block.

    Parameters
    ----------
    start, stop : int
    rows : Rows of shape (n_samples, n_features)
    prototypes : ndarray of shape (n_prototypes, n_features)
    tiles : Tiles
        The packed ``prototypes``.
    indices, squared_distances : ndarray of shape (n_samples, k)
        The outputs, nearest first.
    """
    members = tiles.members
    values = tiles.values
    n_tiles = len(members)
    n_features = prototypes.shape[1]
    k = indices.shape[1]
    n_center_tiles = len(values) - n_tiles
    block_size = max(1, min(_MAX_BLOCK_ROWS, stop - start, _MAX_BLOCK_PAIRS // n_tiles))
    # The rounding errors of two squared distances d² of a row x are below tolerance·(|x|² + 2d²).
    tolerance = np.float32(6 * (n_features + 8) * _EPSILON)

    block = np.empty((block_size, n_features), np.float32)
    min_scores = np.empty((block_size, TILE_SIZE), np.float32)
    norm_buffer = np.empty(block_size, np.float32)
    squared_bounds = np.empty(block_size, np.float32)
    center_scores = np.empty((block_size * n_center_tiles, TILE_SIZE), np.float32)
    scores = np.empty((block_size * n_tiles, TILE_SIZE), np.float32)
    tile_masks = np.empty((block_size, -(-n_center_tiles // 4) * 4), np.uint16)
    nearest_tiles = np.empty(block_size, np.intp)
    lane_masks = np.empty(len(scores), np.uint16)
    pairs = np.empty((len(scores) + 4, 2), np.uint32)
    sort_offsets = np.empty(n_tiles + 1, np.uint32)
    sort_buffer = np.empty(pairs.shape, np.uint32)

    _reset_results(start, stop, indices, squared_distances)
    for first_row in range(start, stop, block_size):
        n_rows = min(block_size, stop - first_row)
        squared_norms = norm_buffer[:n_rows]
        has_nan = rescale_rows(rows, first_row, tiles, block[:n_rows], squared_norms)
        for row in range(n_rows):
            store_vector(min_scores, row * TILE_SIZE, broadcast_scalar(np.float32(np.inf)))
        n_scored: Any = np.intp(0)
        if n_tiles > MAX_UNPRUNED_TILES:
            # Bound each row's distances by the tile with the nearest centre.
            n_pairs = _write_all_pairs(n_rows, n_tiles, len(values), pairs)
            score_pairs(block, values, pairs[:n_pairs], has_nan, center_scores)
            _find_nearest_tiles(
                center_scores, n_center_tiles, n_tiles, nearest_tiles, pairs[:n_rows]
            )
            sort_pairs_by_tile(n_features, pairs[:n_rows], sort_offsets, sort_buffer)
            score_pairs(block, values, pairs[:n_rows], has_nan, scores)
            _update_min_scores(scores, pairs[:n_rows], min_scores)
            _compute_bounds(min_scores, squared_norms, k, tolerance, squared_bounds)

            # Prune the tiles outside that bound.
            _mark_candidate_tiles(
                center_scores, tiles.radii, squared_norms, squared_bounds, tolerance, tile_masks
            )
            n_scored = n_rows
            mask_words = tile_masks.view(np.int64)[:n_rows]
            n_pairs = _append_candidate_pairs(mask_words, nearest_tiles, n_tiles, pairs)
            sort_pairs_by_tile(n_features, pairs[n_scored:n_pairs], sort_offsets, sort_buffer)
        else:
            n_pairs = _write_all_pairs(n_rows, n_scored, n_tiles, pairs)
        score_pairs(block, values, pairs[n_scored:n_pairs], has_nan, scores[n_scored:])
        _update_min_scores(scores[n_scored:], pairs[n_scored:n_pairs], min_scores)
        _compute_bounds(min_scores, squared_norms, k, tolerance, squared_bounds)

        # Rank the prototypes within the final bound in float64.
        n_kept = _filter_pairs(scores, squared_norms, squared_bounds, pairs[:n_pairs], lane_masks)
        for pair in range(n_kept):
            row = first_row + pairs[pair, 0]
            bits = np.int64(lane_masks[pair])
            while bits:
                unit = np.intp(members[pairs[pair, 1], find_first_set_bit(bits)])
                bits &= bits - 1
                if unit >= 0:
                    _insert_candidate(rows, row, prototypes, unit, indices, squared_distances)
