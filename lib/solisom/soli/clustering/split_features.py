"""The features from which the cut judges whether a merge joins two clusters.

A merge's *boundary* is the set of edges between its two children. An edge's *rank weight* falls
with the neighbor's rank, and its *trained weight* is that times its similarity in the embedding.
No feature depends on the data's unit, offset or orientation. Unless stated otherwise, a feature
has one value for each merge, in an array of shape (n_leaves - 1,).
"""

import numpy as np
from scipy.sparse import coo_array

from solisom.soli.clustering.dendrogram import Dendrogram
from solisom.soli.clustering.neighbor_graph import NeighborGraph

# The shapes of two children are compared in this many principal components.
N_SHAPE_COMPONENTS = 4
# The gap is the log ratio of the shortest boundary edge to the children's larger core radius. This
# is its limit, and its value if there is no such edge.
MAX_GAP = 2.0

Features = dict[str, np.ndarray | float]


def describe_data(graph: NeighborGraph, edges: coo_array, projection: np.ndarray) -> Features:
    """Return the features that all merges share. ``projection`` holds principal components."""
    n_rows = len(projection)
    in_degrees = np.bincount(graph.indices.ravel(), minlength=n_rows) / graph.n_neighbors
    variances = projection.var(axis=0) + 1e-30
    return {
        "row_count": np.log(n_rows),
        "neighbor_count": np.log(graph.n_neighbors),
        "hubness": np.log(in_degrees.std() + 0.05),
        "retention": np.log(edges.data.sum() / (n_rows * graph.rank_weights.sum())),
        "density_spread": np.log(graph.log_density.std() + 0.05),
        "linear_dimension": np.log(variances.sum() ** 2 / (variances @ variances)),
        "relative_radius": np.log(np.median(graph.core_radii) / np.sqrt(variances.sum()) + 0.01),
    }


def describe_boundaries(dendrogram: Dendrogram, graph: NeighborGraph, edges: coo_array) -> Features:
    """Return the features of the ``edges`` between and within the two children of each merge."""
    n_leaves = dendrogram.n_leaves
    children = dendrogram.children
    edge_merges = dendrogram.find_edge_merges(edges)

    def sum_boundaries(edge_values: np.ndarray) -> np.ndarray:
        return np.bincount(edge_merges, edge_values, n_leaves - 1)

    trained_weights = sum_boundaries(edges.data)
    rank_weights = sum_boundaries(np.tile(graph.rank_weights, n_leaves))
    pair_weights = sum_boundaries(edges.data * graph.pair_weights.ravel())
    node_weights = dendrogram.sizes * graph.rank_weights.sum()
    internal_fractions = dendrogram.compute_subtree_sums(0, rank_weights) / node_weights

    gaps = np.full(n_leaves - 1, np.inf)
    np.minimum.at(gaps, edge_merges, graph.distances.ravel())
    log_radii = dendrogram.compute_subtree_means(np.log(graph.core_radii))

    log_density = graph.log_density
    edge_densities = np.minimum(log_density[edges.row], log_density[edges.col])
    density_sums = sum_boundaries(edges.data * edge_densities) + 1e-9 * log_density.min()
    boundary_densities = density_sums / (trained_weights + 1e-9)
    mean_densities = dendrogram.compute_subtree_means(log_density)
    density_variances = dendrogram.compute_subtree_means(log_density**2) - mean_densities**2
    return {
        "smaller_size": np.log(dendrogram.min_child_sizes),
        "bottleneck": compute_bottleneck_score(dendrogram, pair_weights),
        "boundary_retention": (trained_weights + 0.01) / (rank_weights + 0.05),
        "leakage": np.log(1.005 - internal_fractions[children].min(axis=1)),
        "gap": (np.log(gaps) - log_radii[children].max(axis=1)).clip(-3, MAX_GAP),
        "disconnection": find_disconnected_merges(dendrogram, graph),
        "density_drop": np.arcsinh(3 * (mean_densities[children].max(axis=1) - boundary_densities)),
        "local_density_spread": np.log(density_variances[n_leaves:].clip(0) + 0.003) / 2,
        "inverse_dimension": dendrogram.compute_subtree_means(graph.inverse_dimension)[n_leaves:],
    }


def describe_wide_boundaries(dendrogram: Dendrogram, wide_graph: NeighborGraph) -> Features:
    """Return the bottleneck in a graph of more neighbors, whose edges bridge chance gaps."""
    edges = wide_graph.build_adjacency(np.ones(wide_graph.n_neighbors)).tocoo()
    counts = np.bincount(dendrogram.find_edge_merges(edges), edges.data, dendrogram.n_leaves - 1)
    return {"wide_bottleneck": compute_bottleneck_score(dendrogram, counts)}


def describe_children(
    dendrogram: Dendrogram, weights: np.ndarray, coordinates: np.ndarray, projection: np.ndarray
) -> Features:
    """Return how the children differ in the embedding's ``coordinates`` and in ``projection``."""
    return {
        "embedding_separation": compute_separation(dendrogram, weights, coordinates),
        "data_separation": compute_separation(dendrogram, weights, projection),
        "shape_difference": compute_shape_difference(
            dendrogram, weights, projection[:, :N_SHAPE_COMPONENTS]
        ),
    }


def find_disconnected_merges(dendrogram: Dendrogram, graph: NeighborGraph) -> np.ndarray:
    """Return a mask of the merges that hold rows of several connected components."""
    max_labels = dendrogram.compute_subtree_maxima(graph.component_labels, -np.inf)
    min_labels = -dendrogram.compute_subtree_maxima(-graph.component_labels, -np.inf)
    return (max_labels > min_labels)[dendrogram.n_leaves :]


def compute_bottleneck_score(dendrogram: Dendrogram, boundary_weights: np.ndarray) -> np.ndarray:
    """Return the log ratio of the children's lower internal weight to the boundary weight.

    A child's internal weight is the largest of the ``boundary_weights`` within it.
    """
    internal_weights = dendrogram.compute_subtree_maxima(0, boundary_weights)
    min_internal_weights = internal_weights[dendrogram.children].min(axis=1)
    # Differences between weights far below the total weight of one row are noise.
    smoothing = boundary_weights.sum() / (4 * dendrogram.n_leaves) + 1e-30
    return np.log((min_internal_weights + smoothing) / (boundary_weights + smoothing))


def compute_separation(
    dendrogram: Dendrogram, weights: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Return the log distance between the children's means, in pooled standard deviations."""
    values = np.column_stack([points, np.einsum("ij,ij->i", points, points)])
    means = dendrogram.compute_subtree_means(values, weights)[dendrogram.children]
    variances = (means[..., -1] - (means[..., :-1] ** 2).sum(axis=2)).clip(0)
    child_weights = dendrogram.compute_subtree_sums(weights, 0)[dendrogram.children]
    pooled_variances = np.average(variances, axis=1, weights=child_weights)
    squared_distances = ((means[:, 0, :-1] - means[:, 1, :-1]) ** 2).sum(axis=1) + 1e-30
    return -np.log(pooled_variances / squared_distances + 1e-3) / 2


def compute_shape_difference(
    dendrogram: Dendrogram, weights: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Return the log Bhattacharyya distance between Gaussians with the children's covariances."""
    means = dendrogram.compute_subtree_means(points, weights)
    products = dendrogram.compute_subtree_means(points[:, :, None] * points[:, None], weights)
    covariances = products - means[:, :, None] * means[:, None]
    mean_variances = np.einsum("ijj->i", covariances[dendrogram.n_leaves :]) / points.shape[1]
    ridges = (0.01 * mean_variances + 1e-9)[:, None, None] * np.eye(points.shape[1])
    first, second = covariances[dendrogram.children.T] + ridges
    log_determinants = np.linalg.slogdet([(first + second) / 2, first, second])[1]
    return np.log(0.02 + ([0.5, -0.25, -0.25] @ log_determinants).clip(0))
