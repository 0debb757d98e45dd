"""Tiles: groups of 16 nearby prototypes, one per SIMD lane, each with a bounding ball."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import kernel
from solisom._kernels.simd import (
    broadcast_scalar,
    load_vector,
    reduce_min,
    reduce_sum,
    store_vector,
)

TILE_SIZE = 16
# A map is smoothed in strips of this many columns, and no tile spans two strips.
STRIP_WIDTH = 8
# Up to this many tiles, scoring all of them is faster than pruning.
MAX_UNPRUNED_TILES = 4


class Tiles(NamedTuple):
    """Float32 copies of the prototypes, stored as ``(value - origin) * scale``.

    The tiles' centres are packed like prototypes, into ``n_center_tiles = ceil(n_tiles / 16)``
    further tiles.

    Attributes
    ----------
    members : ndarray of shape (n_tiles, 16)
        Prototype indices, with -1 in the unused lanes.
    values : ndarray of shape (n_tiles + n_center_tiles, n_features + 1, 16)
        The tiles, then their centres. ``values[:, -1]`` holds the squared norms, which are
        infinite in the unused lanes.
    radii : ndarray of shape (16 * n_center_tiles,)
        The radius of each tile's bounding ball.
    origin : ndarray of shape (n_features,)
    scale : float
    """

    members: np.ndarray
    values: np.ndarray
    radii: np.ndarray
    origin: np.ndarray
    scale: float


def _partition_by_index(n_prototypes: int) -> np.ndarray:
    """Return ``Tiles.members`` with consecutive prototypes in each tile."""
    members = np.arange(-(-n_prototypes // TILE_SIZE) * TILE_SIZE, dtype=np.int32)
    members[n_prototypes:] = -1
    return members.reshape(-1, TILE_SIZE)


@lru_cache(maxsize=64)
def partition_lattice(rows: int, cols: int) -> np.ndarray:
    """Return ``Tiles.members`` for a map: 4×4 blocks unless it is thinner, sorted by column."""
    if cols <= STRIP_WIDTH and rows * cols <= MAX_UNPRUNED_TILES * TILE_SIZE:
        return _partition_by_index(rows * cols)
    tile_width = cols if cols <= 2 else STRIP_WIDTH if rows <= 2 else 4
    tile_height = TILE_SIZE // tile_width
    n_tile_rows = -(-rows // tile_height)
    n_tile_cols = -(-cols // tile_width)
    units = np.full((n_tile_rows * tile_height, n_tile_cols * tile_width), -1, np.int32)
    units[:rows, :cols] = np.arange(rows * cols).reshape(rows, cols)
    blocks = units.reshape(n_tile_rows, tile_height, n_tile_cols, tile_width)
    return blocks.transpose(2, 0, 1, 3).reshape(-1, TILE_SIZE).copy()


def partition_prototypes(prototypes: np.ndarray) -> np.ndarray:
    """Return ``Tiles.members`` for unordered ``prototypes`` of shape (n_prototypes, n_features).

    As in a k-d tree, groups are halved recursively along the feature with the largest range.
    """
    members = _partition_by_index(len(prototypes))
    pending = [members.reshape(-1)[: len(prototypes)]] if len(members) > MAX_UNPRUNED_TILES else []
    while pending:
        group = pending.pop()
        if len(group) > TILE_SIZE:
            points = prototypes[group]
            group[:] = group[points[:, np.ptp(points, axis=0).argmax()].argsort()]
            split_index = TILE_SIZE * -(-len(group) // (2 * TILE_SIZE))
            pending += [group[:split_index], group[split_index:]]
    return members


def _allocate_aligned(*shape: int) -> np.ndarray:
    """Allocate a float32 array aligned to a cache line, so that no vector load spans two lines."""
    buffer = np.empty(math.prod(shape) + TILE_SIZE, np.float32)
    start = -buffer.ctypes.data // 4 % TILE_SIZE
    return buffer[start : start + math.prod(shape)].reshape(shape)


def estimate_center_and_extent(X: np.ndarray) -> tuple[np.ndarray, float]:
    """Estimate the median of the rows, and their largest deviation from it in any feature.

    Both affect only the speed of a search, so a sample of a few rows is enough.
    """
    sample = X[:: max(1, len(X) // 16)].astype(np.float64)
    sample.sort(axis=0)
    # NaN sorts last, so this is the median of the non-missing values.
    center = sample[(sample == sample).sum(axis=0) // 2, np.arange(X.shape[1])]
    center[center != center] = 0
    return center, float(np.fmax.reduce(abs(sample - center), axis=None))


def allocate_tiles(members: np.ndarray, origin: np.ndarray, extent: float) -> Tiles:
    """Allocate the tiles for values within about ``extent`` of ``origin``."""
    n_center_tiles = -(-len(members) // TILE_SIZE)
    values = _allocate_aligned(len(members) + n_center_tiles, len(origin) + 1, TILE_SIZE)
    values[-1, :-1] = 0
    values[-1, -1] = np.inf
    radii = np.zeros(n_center_tiles * TILE_SIZE, np.float32)
    return Tiles(members, values, radii, origin, 1 / extent if extent > 1e-300 else 1.0)


@kernel(_nrt=False)
def pack_tiles(start: int, stop: int, tiles: Tiles, prototypes: np.ndarray) -> None:
    """Copy ``prototypes``, of shape (n_prototypes, n_features), into tiles ``start`` to ``stop``.

    A tile's bounding ball has the centre ``c = mean(w)`` and the radius ``max |w - c|``, over its
    lanes ``w``.
    """
    members, values, radii, origin, scale = tiles
    n_features = len(origin)
    for tile in range(start, stop):
        packed = values[tile]
        for lane in range(TILE_SIZE):
            # An unused lane duplicates the first member, so that it cannot enlarge the ball.
            prototype = prototypes[members[tile, lane if members[tile, lane] >= 0 else 0]]
            for feature in range(n_features):
                packed[feature, lane] = (prototype[feature] - origin[feature]) * scale
        center = values[len(members) + tile // TILE_SIZE, :, tile % TILE_SIZE]
        zero = broadcast_scalar(np.float32(0))
        squared_distances = zero
        squared_norms = zero
        center_squared_norm = np.float32(0)
        for feature in range(n_features):
            coordinates = load_vector(packed, feature * TILE_SIZE)
            mean = reduce_sum(coordinates) * np.float32(1 / TILE_SIZE)
            center[feature] = mean
            center_squared_norm += mean * mean
            deviations = coordinates - broadcast_scalar(mean)
            squared_distances = squared_distances + deviations * deviations
            squared_norms = squared_norms + coordinates * coordinates
        radii[tile] = np.sqrt(-reduce_min(zero - squared_distances))
        center[n_features] = center_squared_norm
        store_vector(packed, n_features * TILE_SIZE, squared_norms)
        for lane in range(TILE_SIZE):
            if members[tile, lane] < 0:
                packed[n_features, lane] = np.inf
