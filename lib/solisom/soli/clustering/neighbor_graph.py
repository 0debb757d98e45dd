"""Stage 1: the k-nearest-neighbor graph, with its estimates of density and dimension."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components

from solisom._kernels.neighbors import find_nearest_rows
from solisom._utils.inputs import Matrix
from solisom.soli.clustering.pca import project_on_principal_axes

# The default number of neighbors is 0.7√n for n rows, within these limits.
MIN_NEIGHBORS = 10
MAX_NEIGHBORS = 48
# Dense data with over twice this many rows and columns are reduced to this many components.
N_PCA_COMPONENTS = 128
# The weight of the smallest cluster, in rows of the median weight.
MIN_CLUSTER_SIZE = 5


@dataclass(frozen=True)
class NeighborGraph:
    """Each row's nearest other rows, nearest first: the receptive field of a neuron on it."""

    indices: np.ndarray  # (n_rows, n_neighbors)
    distances: np.ndarray  # (n_rows, n_neighbors)
    row_weights: np.ndarray  # (n_rows,), with the median 1

    @property
    def n_neighbors(self) -> int:
        """The number of neighbors of each row."""
        return self.indices.shape[1]

    @property
    def rank_weights(self) -> np.ndarray:
        """The weight of the edge to the nearest neighbor, the second nearest, and so on."""
        return 1 / (1 + 12 * np.arange(self.n_neighbors) / self.n_neighbors)

    def truncate_neighbors(self, n_neighbors: int | None) -> "NeighborGraph":
        """Keep the ``n_neighbors`` nearest neighbors, or as many as suit the number of rows."""
        if n_neighbors is None:
            n_rows = len(self.indices)
            n_neighbors = min(max(MIN_NEIGHBORS, int(0.7 * math.sqrt(n_rows))), 2 * n_rows // 3)
        return NeighborGraph(
            self.indices[:, :n_neighbors], self.distances[:, :n_neighbors], self.row_weights
        )

    def build_adjacency(self, weights: np.ndarray) -> csr_array:
        """Return the edges to each row's k nearest neighbors.

        Their ``weights`` have shape (k,) or (n_rows, k).
        """
        indices = self.indices[:, : weights.shape[-1]]
        n_rows, k = indices.shape
        values = np.broadcast_to(weights[..., :k], indices.shape).flatten()
        row_offsets = np.arange(n_rows + 1) * k
        return csr_array((values, indices.flatten(), row_offsets), shape=(n_rows, n_rows))

    @cached_property
    def inverse_dimension(self) -> np.ndarray:
        """1/D at each row, for the intrinsic dimension D: near 1 on a curve and ½ on a surface.

        The geometric mean distance of the rows in a ball is ``exp(-1/D)`` times its radius.
        """
        log_distances = np.log(self.distances[:, : self.n_neighbors // 2 + 1])
        return log_distances[:, -1] - log_distances[:, : max(1, self.n_neighbors // 2)].mean(axis=1)

    @cached_property
    def pair_weights(self) -> np.ndarray:
        """The number of pairs of copies that each edge stands for, of shape (n_rows, k)."""
        return self.row_weights[:, None] * self.row_weights[self.indices]

    @property
    def core_radii(self) -> np.ndarray:
        """The radius that holds the smallest cluster around each row."""
        return self.distances[:, :MIN_CLUSTER_SIZE][:, -1]

    @cached_property
    def log_density(self) -> np.ndarray:
        """The log density at each row, from the distances and the weights of its neighbors.

        The exponent of the distance is that of dimension 2, or of the median intrinsic dimension
        if that is lower. The weights' mean is geometric, so that one heavy row makes no peak.
        """
        squared_sums = np.einsum("ij,ij->i", self.distances, self.distances)
        log_volumes = np.log(squared_sums) / max(1, 2 * np.median(self.inverse_dimension))
        log_weights = np.log(self.row_weights)
        log_weight_sums = log_weights + log_weights[self.indices].sum(axis=1)
        return log_weight_sums / (1 + self.n_neighbors) - log_volumes

    @cached_property
    def smoothed_log_density(self) -> np.ndarray:
        """The log density averaged over the neighbors four times: about 4·n_neighbors rows."""
        averaging_matrix = self.build_adjacency(np.full(self.n_neighbors, 1 / self.n_neighbors))
        log_density = self.log_density
        for _ in range(4):
            log_density = averaging_matrix @ log_density
        return log_density

    @cached_property
    def component_labels(self) -> np.ndarray:
        """Each row's connected component in the graph of the k nearest neighbors.

        Components that are due to sampling noise merge as k grows. So k is the lowest that gives
        as many components as 2k, and at most ``MIN_NEIGHBORS``.
        """
        for k in (2, 3, 4, 6):
            n_components, labels = self.find_components(k)
            if n_components == 1 or n_components == self.find_components(2 * k)[0]:
                return labels
        return self.find_components(MIN_NEIGHBORS)[1]

    def find_components(self, k: int) -> tuple[int, np.ndarray]:
        """Return the count and the labels of the connected components for ``k`` neighbors.

        A row whose copies and nearer neighbors already weigh as much as a cluster of k + 1 rows
        needs no further edge. It keeps one only if that is short in the neighbor's own terms.
        """
        indices = self.indices[:, :k]
        weights = self.row_weights[indices]
        nearer_weights = self.row_weights[:, None] + weights.cumsum(axis=1) - weights
        radii = self.distances[:, :MIN_NEIGHBORS][:, -1]
        is_needed = nearer_weights < max(k + 1, MIN_CLUSTER_SIZE)
        adjacency = self.build_adjacency(is_needed | (self.distances[:, :k] < 2 * radii[indices]))
        adjacency.eliminate_zeros()
        return connected_components(adjacency, directed=False)


def build_neighbor_graph(
    rows: Matrix, weights: np.ndarray, n_neighbors: int, rng: np.random.Generator
) -> NeighborGraph:
    """Return the graph of two or more scaled ``rows``, with at most ``n_neighbors`` for each."""
    if not issparse(rows) and min(rows.shape) > 2 * N_PCA_COMPONENTS:
        rows = project_on_principal_axes(rows, N_PCA_COMPONENTS, n_iterations=2, rng=rng)
    indices, distances = find_nearest_rows(rows, rows, min(1 + n_neighbors, rows.shape[0]))
    # Rounding makes the result independent of the weights' unit, and clipping keeps it finite.
    row_weights = (weights / np.median(weights)).clip(1e-6, 1e6).astype(np.float32).astype(float)
    return NeighborGraph(indices[:, 1:], np.maximum(distances[:, 1:], 1e-9), row_weights)
