"""The resolution of the data: differences that are too small, or too regular, to be structure.

Rounding puts rows on parallel planes, and replicate measurements put them in tight groups. Both
would look like clusters, and would hide the clusters above them.
"""

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.csgraph import connected_components

from solisom._utils.inputs import Matrix
from solisom.soli.clustering.neighbor_graph import NeighborGraph

# A row has replicates if its next neighbor is this many times as far as the farthest of those.
REPLICATE_GAP = 3
# Fewer groups of replicates than this cannot show clusters above them.
MIN_REPLICATE_GROUPS = 20
# Groups of more rows than this are clusters themselves, unless they show clusters above them.
MAX_REPLICATES = 10


def dequantize_columns(rows: Matrix, rng: np.random.Generator) -> Matrix:
    """Spread the values of each rounded column over the intervals that they stand for.

    A column is rounded if most of its values are repeated, on four or more levels. Its step is
    their median spacing. A value that occurs once, such as an imputed one, is no level.
    """
    if issparse(rows):
        return rows
    steps = np.zeros(rows.shape[1])
    columns = np.sort(rows[:1000], axis=0).T
    is_repeat = np.diff(columns) == 0
    for feature in np.flatnonzero(is_repeat.sum(axis=1) > columns.shape[1] / 2):
        spacings = np.diff(np.unique(columns[feature, 1:][is_repeat[feature]]))
        if len(spacings) >= 3:
            steps[feature] = np.quantile(spacings, 0.5, method="higher")
    return rows + steps * rng.uniform(-0.5, 0.5, rows.shape) if steps.any() else rows


def find_replicate_groups(graph: NeighborGraph) -> np.ndarray:
    """Return a group index for each row. Unless most rows have replicates, all differ."""
    n_rows = len(graph.indices)
    is_gap = graph.distances[:, 1:] > REPLICATE_GAP * graph.distances[:, :-1]
    replicated = np.flatnonzero(is_gap.any(axis=1))
    if len(replicated) > n_rows / 2:
        radius = np.median(graph.distances[replicated, is_gap[replicated].argmax(axis=1)])
        adjacency = graph.build_adjacency(graph.distances <= 1.5 * radius)
        adjacency.eliminate_zeros()
        n_groups, groups = connected_components(adjacency, directed=False)
        if n_groups >= MIN_REPLICATE_GROUPS:
            return groups
    return np.arange(n_rows)
