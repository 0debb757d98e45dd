"""Stage 3: agglomerative clustering, which merges near and strongly connected clusters first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array

from solisom.soli.clustering.dendrogram_kernels import (
    accumulate_subtrees,
    compute_start_positions,
    find_lowest_common_ancestors,
    merge_clusters,
)
from solisom.soli.clustering.neighbor_graph import NeighborGraph

# Edges are weighted by this power of the density, so that merges across sparse regions come last.
DENSITY_EXPONENT = 1.0


@dataclass(frozen=True)
class Dendrogram:
    """A binary tree over the rows.

    Nodes 0 to n_leaves - 1 are the rows. Merge i creates node n_leaves + i from ``children[i]``.
    ``leaf_values`` are a scalar or have shape (n_leaves,), ``merge_values`` are a scalar or have
    shape (n_leaves - 1,), and a result for each node has shape (2·n_leaves - 1,).
    """

    children: np.ndarray  # (n_leaves - 1, 2)
    costs: np.ndarray  # (n_leaves - 1,)

    @property
    def n_leaves(self) -> int:
        """The number of rows."""
        return len(self.children) + 1

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of leaves under each node."""
        return self.compute_subtree_sums(1, 0)

    @cached_property
    def min_child_sizes(self) -> np.ndarray:
        """The number of leaves under the smaller child of each merge."""
        return self.sizes[self.children].min(axis=1)

    def compute_subtree_means(self, leaf_values: np.ndarray, weights: ArrayLike = 1) -> np.ndarray:
        """Return, for each node, the weighted mean of its leaves' values, which may be arrays."""
        columns = leaf_values.reshape(self.n_leaves, -1).T
        sums = np.array([self.compute_subtree_sums(column * weights, 0) for column in columns])
        means = sums / self.compute_subtree_sums(weights, 0)
        return means.T.reshape(-1, *leaf_values.shape[1:])

    def compute_subtree_sums(self, leaf_values: ArrayLike, merge_values: ArrayLike) -> np.ndarray:
        """Return, for each node, the sum of the values of itself and its descendants."""
        values = self._concatenate_values(leaf_values, merge_values)
        return accumulate_subtrees(self.children, values, use_maximum=False)

    def compute_subtree_maxima(self, leaf_values: ArrayLike, merge_values: ArrayLike) -> np.ndarray:
        """Return, for each node, the maximum of the values of itself and its descendants."""
        values = self._concatenate_values(leaf_values, merge_values)
        return accumulate_subtrees(self.children, values, use_maximum=True)

    def compute_positions(self) -> np.ndarray:
        """Return, for each node, the position of its first leaf in depth-first leaf order."""
        return compute_start_positions(self.children, self.sizes).astype(np.intp)

    def find_edge_merges(self, edges: coo_array) -> np.ndarray:
        """Return, for each edge, the index of the merge that puts its two rows in one cluster."""
        parents = np.zeros(2 * self.n_leaves - 1, np.intp)
        parents[self.children] = self.n_leaves + np.arange(self.n_leaves - 1)[:, None]
        ancestors = find_lowest_common_ancestors(parents, edges.row, edges.col)
        return np.maximum(ancestors - self.n_leaves, 0)

    def _concatenate_values(self, leaf_values: ArrayLike, merge_values: ArrayLike) -> np.ndarray:
        values = np.empty(2 * self.n_leaves - 1)
        values[: self.n_leaves] = leaf_values
        values[self.n_leaves :] = merge_values
        return values


def build_dendrogram(graph: NeighborGraph, edges: coo_array, coordinates: np.ndarray) -> Dendrogram:
    """Merge the adjacent clusters with the lowest cost, until one is left.

    Clusters of a and b rows, whose mean ``coordinates`` lie d apart and whose pairs of rows have
    the mean edge weight s, cost ``ab/(a + b) · d/s``. An edge counts once for each pair of its
    rows' copies, and more where the density is high.
    """
    n_rows = len(coordinates)
    log_density = graph.smoothed_log_density
    densities = np.exp(DENSITY_EXPONENT * (log_density - np.median(log_density)).clip(-8, 8))
    weights = edges.data * np.minimum(densities[edges.row], densities[edges.col])
    weights *= graph.pair_weights.ravel()
    weights[graph.component_labels[edges.row] != graph.component_labels[edges.col]] *= 1e-20
    # A path of negligible weight through all rows lets disconnected clusters merge, last of all.
    path_edges = (np.arange(n_rows - 1), np.arange(1, n_rows))
    path = coo_array((np.full(n_rows - 1, 1e-40), path_edges), shape=(n_rows, n_rows))
    adjacency = csr_array((weights, edges.coords), shape=(n_rows, n_rows)) + path
    adjacency = adjacency + adjacency.T
    children, costs = merge_clusters(
        adjacency.indptr, adjacency.indices, adjacency.data, coordinates
    )
    return Dendrogram(children, costs)
