"""Float32 scores ``|w|² - 2x·w`` of rows ``x`` against tiles of prototypes ``w``.

A score is the squared distance minus ``|x|²``. A pair is ``(row, tile)``, and has 16 scores.
"""

from typing import Any

import numpy as np
from llvmlite import binding

from solisom._kernels.compiling import inline_kernel, internal_kernel
from solisom._kernels.rows import Rows, get_element
from solisom._kernels.simd import (
    Vector,
    broadcast_element,
    broadcast_scalar,
    load_vector,
    select_if_greater,
    store_vector,
)
from solisom._kernels.tiles import TILE_SIZE, Tiles

# From this many features on, it is faster to score all rows of a tile while it is in the cache.
_MIN_FEATURES_TO_SORT = 16
_MIN_FEATURES_TO_UNROLL = 32
# AVX-512 has registers for eight accumulators, and needs that many to saturate its adders.
_HAS_AVX512 = bool(binding.get_host_cpu_features().get("avx512f"))


@internal_kernel(fastmath={"reassoc", "contract"})
def rescale_rows(
    rows: Rows, first_row: int, tiles: Tiles, block: np.ndarray, squared_norms: np.ndarray
) -> bool:
    """Convert the rows from ``first_row`` on, and return whether any of them contains NaN.

    With ``x = (row - tiles.origin) * tiles.scale``, ``block``, of shape (n_rows, n_features),
    receives ``-2x``, and ``squared_norms``, of shape (n_rows,), receives ``|x|²``.
    """
    origin = tiles.origin
    factor = -2 * tiles.scale
    has_nan = False
    for row in range(len(block)):
        sum_of_squares = np.float32(0)
        for feature in range(block.shape[1]):
            centered = get_element(rows, first_row + row, feature) - origin[feature]
            value = np.float32(centered * factor)
            block[row, feature] = value
            sum_of_squares += value * value if value == value else np.float32(0)
            has_nan |= value != value
        squared_norms[row] = sum_of_squares * np.float32(0.25)
    return has_nan


@inline_kernel
def write_pair(pairs: np.ndarray, index: int, row: int, tile: int) -> None:
    """Set ``pairs[index] = (row, tile)``."""
    unsigned_index = np.uintp(index)
    pairs[unsigned_index, 0] = row
    pairs[unsigned_index, 1] = tile


@inline_kernel
def _initialize_score(squared_norms: Vector, has_nan: bool) -> Vector:
    """Return ``|w|²``, or 0 if ``has_nan``: it is then summed over the row's non-missing features.

    Unused lanes stay infinite.
    """
    infinity = broadcast_scalar(np.float32(np.inf))
    zero = broadcast_scalar(np.float32(0))
    return select_if_greater(infinity, squared_norms, zero, infinity) if has_nan else squared_norms


@inline_kernel
def _add_term(score: Any, value: Any, weights: Any, has_nan: bool) -> Vector:
    """Add one feature's ``-2x·w``, given ``value = -2x``, and its ``w²`` too if ``has_nan``."""
    if not has_nan:
        return score + value * weights
    infinity = broadcast_scalar(np.float32(np.inf))
    zero = broadcast_scalar(np.float32(0))
    return score + weights * select_if_greater(infinity, value, value + weights, zero)


@inline_kernel
def _score_four_pairs(
    block: np.ndarray,
    values: np.ndarray,
    row_offsets: tuple,
    tile_offsets: tuple,
    has_nan: bool,
    is_same_tile: bool,
) -> tuple:
    """Return the score vectors of four pairs, given their offsets into ``block`` and ``values``."""
    row0, row1, row2, row3 = row_offsets
    tile0, tile1, tile2, tile3 = tile_offsets
    n_features = block.shape[1]
    norm_offset = n_features * TILE_SIZE
    score0 = _initialize_score(load_vector(values, tile0 + norm_offset), has_nan)
    score1 = _initialize_score(load_vector(values, tile1 + norm_offset), has_nan)
    score2 = _initialize_score(load_vector(values, tile2 + norm_offset), has_nan)
    score3 = _initialize_score(load_vector(values, tile3 + norm_offset), has_nan)
    n_unrolled = 0
    if _HAS_AVX512 and is_same_tile and n_features >= _MIN_FEATURES_TO_UNROLL:
        n_unrolled = n_features // 2 * 2
        # The odd features get four accumulators of their own.
        odd_sum0 = broadcast_scalar(np.float32(0))
        odd_sum1 = odd_sum0
        odd_sum2 = odd_sum0
        odd_sum3 = odd_sum0
        for feature in range(0, n_unrolled, 2):
            even_weights = load_vector(values, tile0 + feature * TILE_SIZE)
            odd_weights = load_vector(values, tile0 + feature * TILE_SIZE + TILE_SIZE)
            score0 = score0 + broadcast_element(block, row0 + feature) * even_weights
            odd_sum0 = odd_sum0 + broadcast_element(block, row0 + feature + 1) * odd_weights
            score1 = score1 + broadcast_element(block, row1 + feature) * even_weights
            odd_sum1 = odd_sum1 + broadcast_element(block, row1 + feature + 1) * odd_weights
            score2 = score2 + broadcast_element(block, row2 + feature) * even_weights
            odd_sum2 = odd_sum2 + broadcast_element(block, row2 + feature + 1) * odd_weights
            score3 = score3 + broadcast_element(block, row3 + feature) * even_weights
            odd_sum3 = odd_sum3 + broadcast_element(block, row3 + feature + 1) * odd_weights
        score0 = score0 + odd_sum0
        score1 = score1 + odd_sum1
        score2 = score2 + odd_sum2
        score3 = score3 + odd_sum3
    for feature in range(n_unrolled, n_features):
        offset = feature * TILE_SIZE
        value = broadcast_element(block, row0 + feature)
        score0 = _add_term(score0, value, load_vector(values, tile0 + offset), has_nan)
        value = broadcast_element(block, row1 + feature)
        score1 = _add_term(score1, value, load_vector(values, tile1 + offset), has_nan)
        value = broadcast_element(block, row2 + feature)
        score2 = _add_term(score2, value, load_vector(values, tile2 + offset), has_nan)
        value = broadcast_element(block, row3 + feature)
        score3 = _add_term(score3, value, load_vector(values, tile3 + offset), has_nan)
    return score0, score1, score2, score3


@internal_kernel
def score_pairs(
    block: np.ndarray, values: np.ndarray, pairs: np.ndarray, has_nan: bool, out: np.ndarray
) -> None:
    """Write ``|w|² - 2x·w`` for each pair into ``out``, in the order of ``pairs``.

    Parameters
    ----------
    block : ndarray of shape (n_rows, n_features)
        ``-2x``, from :func:`rescale_rows`.
    values : ndarray
        ``Tiles.values``.
    pairs : ndarray of shape (n_pairs, 2)
    has_nan : bool
        Whether ``block`` contains NaN.
    out : ndarray of shape (at least n_pairs, 16)
    """
    row_stride = block.shape[1]
    tile_stride = (row_stride + 1) * TILE_SIZE
    last_pair = len(pairs) - 1
    # With literals, numba would compile a specialization of the callee for each value.
    true = np.bool_(True)
    false = np.bool_(False)
    for first_pair in range(0, len(pairs), 4):
        pair0 = np.uintp(first_pair)
        pair1 = np.uintp(min(first_pair + 1, last_pair))
        pair2 = np.uintp(min(first_pair + 2, last_pair))
        pair3 = np.uintp(min(first_pair + 3, last_pair))
        row_offsets = (
            pairs[pair0, 0] * row_stride,
            pairs[pair1, 0] * row_stride,
            pairs[pair2, 0] * row_stride,
            pairs[pair3, 0] * row_stride,
        )
        tile0 = pairs[pair0, 1] * tile_stride
        tile1 = pairs[pair1, 1] * tile_stride
        tile2 = pairs[pair2, 1] * tile_stride
        tile3 = pairs[pair3, 1] * tile_stride
        tile_offsets = (tile0, tile1, tile2, tile3)
        # Each call is inlined and optimized for its case, so that a shared tile is loaded once.
        if has_nan:
            scores = _score_four_pairs(block, values, row_offsets, tile_offsets, true, false)
        elif (tile0 == tile1) & (tile0 == tile2) & (tile0 == tile3):
            same_offsets = (tile0, tile0, tile0, tile0)
            scores = _score_four_pairs(block, values, row_offsets, same_offsets, false, true)
        else:
            scores = _score_four_pairs(block, values, row_offsets, tile_offsets, false, false)
        store_vector(out, pair0 * TILE_SIZE, scores[0])
        store_vector(out, pair1 * TILE_SIZE, scores[1])
        store_vector(out, pair2 * TILE_SIZE, scores[2])
        store_vector(out, pair3 * TILE_SIZE, scores[3])


@internal_kernel
def sort_pairs_by_tile(
    n_features: int, pairs: np.ndarray, offsets: np.ndarray, pair_buffer: np.ndarray
) -> None:
    """Counting-sort ``pairs``, of shape (n_pairs, 2), unless ``n_features`` is too small to gain.

    ``offsets``, of shape (n_tiles + 1,), and ``pair_buffer``, as large as ``pairs``, are scratch.
    """
    if n_features < _MIN_FEATURES_TO_SORT:
        return
    for tile in range(len(offsets)):
        offsets[tile] = 0
    for pair in range(len(pairs)):
        write_pair(pair_buffer, pair, pairs[pair, 0], pairs[pair, 1])
        offsets[pairs[pair, 1] + np.uint32(1)] += 1
    for tile in range(1, len(offsets)):
        offsets[tile] += offsets[tile - 1]
    for pair in range(len(pairs)):
        tile = pair_buffer[pair, 1]
        write_pair(pairs, offsets[tile], pair_buffer[pair, 0], tile)
        offsets[tile] += 1
