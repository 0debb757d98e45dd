"""The three steps of a batch epoch, each distributed over threads by a work queue.

The Gaussian neighbourhood is separable, so the sums of each unit's rows are smoothed horizontally
and then vertically. A row's BMU is its best matching unit.
"""

from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import inline_kernel, internal_kernel, kernel
from solisom._kernels.rows import Rows, as_readonly, as_rows, get_element
from solisom._kernels.search import estimate_search_cost, search_tiles
from solisom._kernels.simd import broadcast_element, broadcast_scalar, load_vector, store_vector
from solisom._kernels.threads import choose_thread_count
from solisom._kernels.tiles import (
    STRIP_WIDTH,
    Tiles,
    allocate_tiles,
    estimate_center_and_extent,
    pack_tiles,
    partition_lattice,
)
from solisom._kernels.work_queue import WorkQueue, claim_next_chunk, get_chunk_bounds
from solisom.som.lattice import Lattice, compute_neighborhood_factors

# A unit is not updated if its neighbourhood weights, summed over all rows, are below this.
MIN_TOTAL_WEIGHT = 1e-18
# Threads that spin-wait between epochs break even on epochs this many times cheaper.
_SPIN_WAIT_GAIN = 8
# Return to Python, for the progress bar and Ctrl-C, after about this many multiply-adds.
_MAX_COST_PER_CALL = 500_000_000


class BatchState(NamedTuple):
    """The data, the map, and the buffers that each step of an epoch passes to the next.

    Attributes
    ----------
    rows : Rows of shape (n_samples, n_features)
    has_nan : bool
    sample_weights : ndarray of shape (n_samples,)
    lattice : Lattice
    units : ndarray of shape (n_units, n_features)
        A view of the codebook.
    readonly_units : ndarray of shape (n_units, n_features)
        A read-only view of ``units``.
    tiles : Tiles
    bmus, squared_distances : ndarray of shape (n_samples, 1)
        Each row's BMU, and its squared distance to it.
    sums : ndarray of shape (n_units, n_sums)
        The weighted sum of each unit's rows, relative to ``tiles.origin``, then their total weight:
        one for each feature if ``has_nan``. ``n_sums`` is padded to a multiple of 4.
    has_hits : ndarray of shape (n_units,)
        Whether a unit is a BMU in this epoch. If not, its ``sums`` are stale.
    """

    rows: Rows
    has_nan: bool
    sample_weights: np.ndarray
    lattice: Lattice
    units: np.ndarray
    readonly_units: np.ndarray
    tiles: Tiles
    bmus: np.ndarray
    squared_distances: np.ndarray
    sums: np.ndarray
    has_hits: np.ndarray


def prepare_batch_training(
    X: np.ndarray, sample_weights: np.ndarray, codebook: np.ndarray, lattice: Lattice, n_epochs: int
) -> tuple[BatchState, int, int]:
    """Return the initial state, the number of threads, and the number of epochs per kernel call."""
    n_samples, n_features = X.shape
    units = codebook.reshape(-1, n_features)
    n_units = len(units)
    readonly_units = as_readonly(units)
    members = partition_lattice(lattice.rows, lattice.cols)
    tiles = allocate_tiles(members, *estimate_center_and_extent(X))
    pack_tiles(0, len(members), tiles, readonly_units)
    has_nan = bool(np.isnan(X.min()))
    n_sums = n_features + (n_features if has_nan else 1)
    state = BatchState(
        rows=as_rows(X),
        has_nan=has_nan,
        sample_weights=sample_weights,
        lattice=lattice,
        units=units,
        readonly_units=readonly_units,
        tiles=tiles,
        bmus=np.empty((n_samples, 1), np.intp),
        squared_distances=np.empty((n_samples, 1)),
        sums=np.zeros((n_units, -(-n_sums // 4) * 4)),
        has_hits=np.zeros(n_units, np.uint8),
    )
    cost_per_sum = n_units * (lattice.rows + 40) + min(n_samples, n_units) * lattice.cols
    epoch_cost = estimate_search_cost(n_samples, tiles) + n_sums * cost_per_sum
    n_threads = choose_thread_count(epoch_cost * min(_SPIN_WAIT_GAIN, n_epochs))
    return state, n_threads, max(1, _MAX_COST_PER_CALL // epoch_cost)


@kernel(inline="always")
def find_bmus(state: BatchState, queue: WorkQueue) -> None:
    """Fill ``state.bmus`` and ``state.squared_distances``."""
    n_samples = len(state.bmus)
    n_threads = queue.n_threads
    n_chunks = max(n_threads, min(n_samples // 512, 8 * n_threads)) if n_threads > 1 else 1
    while claim_next_chunk(queue, n_chunks):
        start, stop = get_chunk_bounds(queue, n_chunks, n_samples)
        search_tiles(
            start,
            stop,
            state.rows,
            state.readonly_units,
            state.tiles,
            state.bmus,
            state.squared_distances,
        )


@kernel(inline="always")
def sum_rows_by_bmu(state: BatchState, error: np.ndarray, queue: WorkQueue) -> None:
    """Fill ``state.sums`` and ``state.has_hits``; set ``error[0]`` to the quantization error."""
    n_units, n_features = state.units.shape
    n_chunks = queue.n_threads if n_features >= 8 else 1
    while claim_next_chunk(queue, n_chunks):
        start, stop = get_chunk_bounds(queue, n_chunks, n_units)
        _sum_rows(start, stop, state, error)


@kernel(inline="always")
def update_units(state: BatchState, radius: float, queue: WorkQueue) -> None:
    """Set each unit ``k`` to the mean of all rows ``x``, weighted by ``h(bmu(x), k)``."""
    n_strips = -(-state.lattice.cols // STRIP_WIDTH)
    n_chunks = min(n_strips, 8 * queue.n_threads) if queue.n_threads > 1 else 1
    while claim_next_chunk(queue, n_chunks):
        start, stop = get_chunk_bounds(queue, n_chunks, n_strips)
        _update_strips(start, stop, state, radius)


@internal_kernel
def _sum_rows(start: int, stop: int, state: BatchState, error: np.ndarray) -> None:
    """Sum the rows of units ``start`` to ``stop``. The first chunk also sets ``error[0]``."""
    rows = state.rows
    has_hits = state.has_hits
    origin = state.tiles.origin
    n_features = len(origin)
    for unit in range(start, stop):
        has_hits[unit] = 0
    total_distance = 0.0
    for row in range(len(state.bmus)):
        unit = state.bmus[row, 0]
        weight = state.sample_weights[row]
        total_distance += weight * np.sqrt(state.squared_distances[row, 0])
        if not start <= unit < stop:
            continue
        unit_sums = state.sums[unit]
        if not has_hits[unit]:
            has_hits[unit] = 1
            for index in range(len(unit_sums)):
                unit_sums[index] = 0
        if state.has_nan:
            for feature in range(n_features):
                value = get_element(rows, row, feature) - origin[feature]
                unit_sums[feature] += weight * value if value == value else 0.0
                unit_sums[n_features + feature] += weight if value == value else 0.0
        else:
            for feature in range(n_features):
                unit_sums[feature] += weight * (get_element(rows, row, feature) - origin[feature])
            unit_sums[n_features] += weight
    if start == 0:
        error[0] = total_distance / len(state.bmus)


@inline_kernel
def _compute_four_sums(
    terms: np.ndarray,
    scalars: np.ndarray,
    scalar_offset: int,
    scalar_stride: int,
    vectors: np.ndarray,
    vector_offset: int,
    out: np.ndarray,
    out_offset: int,
    out_stride: int,
) -> None:
    """Compute four linear combinations of the same SIMD vectors. Offsets index flattened arrays.

    For i < 4, the vector at ``out[out_offset + i·out_stride]`` is the sum of
    ``scalars[scalar_offset + i·scalar_stride + s] · vectors[vector_offset + v:]`` over the rows
    ``(s, v)`` of ``terms``, which has shape (n_terms, 2).
    """
    sum0 = broadcast_scalar(0.0)
    sum1 = sum0
    sum2 = sum0
    sum3 = sum0
    for term in range(len(terms)):
        offset = scalar_offset + terms[term, 0]
        vector = load_vector(vectors, vector_offset + terms[term, 1])
        sum0 = sum0 + broadcast_element(scalars, offset) * vector
        sum1 = sum1 + broadcast_element(scalars, offset + scalar_stride) * vector
        sum2 = sum2 + broadcast_element(scalars, offset + 2 * scalar_stride) * vector
        sum3 = sum3 + broadcast_element(scalars, offset + 3 * scalar_stride) * vector
    store_vector(out, out_offset, sum0)
    store_vector(out, out_offset + out_stride, sum1)
    store_vector(out, out_offset + 2 * out_stride, sum2)
    store_vector(out, out_offset + 3 * out_stride, sum3)


@internal_kernel
def _smooth_horizontally(
    lattice: Lattice,
    factors: np.ndarray,
    left: int,
    parity: int,
    sums: np.ndarray,
    has_hits: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Smooth ``sums`` along each lattice row, onto the strip whose first column is ``left``.

    ``out[s, row, i] = Σ_col sums[row·cols + col, s] · (horizontal factor from col to left + i)``,
    for target rows of the given ``parity``. ``out`` has shape (n_sums, rows, STRIP_WIDTH),
    ``factors`` is from :func:`compute_neighborhood_factors`, and ``terms`` is scratch.
    """
    cols = lattice.cols
    n_sums = sums.shape[1]
    for row in range(lattice.rows):
        shift_index = 1 + (parity - row % 2) * lattice.hexagonal
        n_terms = 0
        for col in range(cols):
            unit = row * cols + col
            first_index = np.uintp(left - col + cols - 1)
            terms[n_terms, 0] = unit * n_sums
            terms[n_terms, 1] = first_index
            # Factors decrease with distance, so from outside the strip, the largest is at an end.
            last_index = np.uintp(min(left + STRIP_WIDTH, cols) - col + cols - 2)
            end_factors = factors[shift_index, first_index] + factors[shift_index, last_index]
            affects_strip = (end_factors > 0) | (0 <= col - left < STRIP_WIDTH)
            n_terms += affects_strip & (has_hits[unit] > 0)
        for first_sum in range(0, n_sums, 4):
            _compute_four_sums(
                terms[:n_terms],
                scalars=sums,
                scalar_offset=first_sum,
                scalar_stride=1,
                vectors=factors,
                vector_offset=shift_index * factors.shape[1],
                out=out,
                out_offset=(first_sum * lattice.rows + row) * STRIP_WIDTH,
                out_stride=lattice.rows * STRIP_WIDTH,
            )


@internal_kernel
def _normalize_sums(
    totals: np.ndarray, has_nan: bool, origin: np.ndarray, units: np.ndarray
) -> None:
    """Set ``unit = origin + smoothed sum / smoothed weight`` for one lattice row of a strip.

    ``totals`` has shape (n_sums, STRIP_WIDTH), and ``units`` (at most STRIP_WIDTH, n_features).
    """
    n_features = len(origin)
    for lane in range(len(units)):
        if has_nan:
            for feature in range(n_features):
                total_weight = totals[n_features + feature, lane]
                if total_weight > MIN_TOTAL_WEIGHT:
                    units[lane, feature] = origin[feature] + totals[feature, lane] / total_weight
        elif totals[n_features, lane] > MIN_TOTAL_WEIGHT:
            inverse_weight = 1 / totals[n_features, lane]
            for feature in range(n_features):
                units[lane, feature] = origin[feature] + totals[feature, lane] * inverse_weight


@kernel(no_cpython_wrapper=True)
def _update_strips(start: int, stop: int, state: BatchState, radius: float) -> None:
    """Set the units of strips ``start`` to ``stop`` to their weighted means, and repack them."""
    lattice = state.lattice
    units = state.units
    readonly_units = state.readonly_units
    tiles = state.tiles
    sums = state.sums
    has_hits = state.has_hits
    has_nan = state.has_nan
    rows = lattice.rows
    cols = lattice.cols
    n_sums = sums.shape[1]
    factors = compute_neighborhood_factors(lattice, radius)
    horizontal_sums = np.empty((n_sums, rows, STRIP_WIDTH))
    totals = np.empty((4, n_sums, STRIP_WIDTH))
    terms = np.empty((max(rows, cols) + 1, 2), np.intp)
    # On a hexagonal lattice, even and odd rows have different horizontal factors.
    row_step = 2 if lattice.hexagonal else 1
    tile = np.intp(0)
    for left in range(start * STRIP_WIDTH, stop * STRIP_WIDTH, STRIP_WIDTH):
        right = min(left + STRIP_WIDTH, cols)
        for parity in range(row_step):
            _smooth_horizontally(
                lattice, factors, left, parity, sums, has_hits, terms, horizontal_sums
            )
            # Smooth vertically, onto four target rows at a time.
            for top in range(parity, rows, 4 * row_step):
                bottom = min(top + 3 * row_step, rows - 1)
                n_terms = 0
                for row in range(rows):
                    top_index = top - row + rows - 1
                    terms[n_terms, 0] = top_index
                    terms[n_terms, 1] = row * STRIP_WIDTH
                    end_factors = factors[3, top_index] + factors[3, top_index + bottom - top]
                    n_terms += (end_factors > 0) | (top <= row <= bottom)
                for sum_index in range(n_sums):
                    _compute_four_sums(
                        terms[:n_terms],
                        scalars=factors[3],
                        scalar_offset=0,
                        scalar_stride=row_step,
                        vectors=horizontal_sums,
                        vector_offset=sum_index * rows * STRIP_WIDTH,
                        out=totals,
                        out_offset=sum_index * STRIP_WIDTH,
                        out_stride=n_sums * STRIP_WIDTH,
                    )
                for row in range(top, bottom + 1, row_step):
                    targets = units[row * cols + left : row * cols + right]
                    _normalize_sums(totals[(row - top) // row_step], has_nan, tiles.origin, targets)
        while tile < len(tiles.members) and tiles.members[tile, 0] % cols < right:
            if tiles.members[tile, 0] % cols >= left:
                pack_tiles(tile, tile + 1, tiles, readonly_units)
            tile += 1
