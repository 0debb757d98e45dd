"""The four stages of clustering: neighbor graph, embedding, dendrogram and cut."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import expit

from solisom._utils.inputs import Matrix
from solisom.soli.clustering import embedding, split_features
from solisom.soli.clustering.cut import CERTAIN_SCORE, CutModel, load_cut_model, select_splits
from solisom.soli.clustering.dendrogram import Dendrogram, build_dendrogram
from solisom.soli.clustering.hierarchy import Clustering, rank_boundaries
from solisom.soli.clustering.neighbor_graph import (
    MIN_CLUSTER_SIZE,
    NeighborGraph,
    build_neighbor_graph,
)
from solisom.soli.clustering.pca import compute_principal_components
from solisom.soli.clustering.resolution import MAX_REPLICATES, find_replicate_groups

# The cut compares the children of a merge in this many principal components of the rows.
N_COMPONENTS = 8


class Tree(NamedTuple):
    """The results of stages 1 to 3, and the evidence from which stage 4 cuts the dendrogram."""

    graph: NeighborGraph
    edges: coo_array  # (n_rows, n_rows), with their trained weights
    coordinates: np.ndarray  # (n_rows, n_dimensions)
    dendrogram: Dendrogram
    features: dict[str, np.ndarray]  # Each of shape (n_rows - 1,)

    def score_splits(self, model: CutModel) -> np.ndarray:
        """Return the evidence for splitting each merge, or 0 if a child is too small to judge."""
        if self.dendrogram.n_leaves < MIN_CLUSTER_SIZE:  # Too few rows to show a distribution.
            return np.full(self.dendrogram.n_leaves - 1, CERTAIN_SCORE)
        # Disconnected children need no model if they are far apart, or if one has few rows, which
        # must then be heavy. The model has seen too few such cases.
        scores = CERTAIN_SCORE * self.features["disconnection"]
        is_judged = self.dendrogram.min_child_sizes >= MIN_CLUSTER_SIZE
        is_judged &= (scores == 0) | (self.features["gap"] < split_features.MAX_GAP)
        scores[is_judged] = model.score_splits(
            {name: values[is_judged] for name, values in self.features.items()}
        )
        return scores


def cluster_rows(
    rows: Matrix,
    graph: NeighborGraph,
    n_neighbors: int | None,
    inhibit: bool,
    rng: np.random.Generator,
) -> tuple[Clustering, int]:
    """Cluster two or more shuffled ``rows``, given their neighbor ``graph`` (stage 1).

    Returns the clustering, and the number of neighbors that was kept of those in ``graph``.
    """
    repulsion = embedding.REPULSION_STRENGTH * inhibit
    groups = find_replicate_groups(graph)
    representatives = np.unique(groups, return_index=True)[1]
    if len(representatives) < len(groups):
        # Replicates count as copies of one row. But many of them with no structure above them are
        # clusters themselves.
        merged_rows = rows[representatives]
        weights = np.bincount(groups, graph.row_weights)
        merged_graph = build_neighbor_graph(merged_rows, weights, graph.n_neighbors, rng)
        tree = build_tree(merged_rows, merged_graph, n_neighbors, repulsion, rng)
        clustering = cut_tree(tree, repulsion, rng)
        if clustering.n_splits or len(groups) <= MAX_REPLICATES * len(representatives):
            return clustering.expand_groups(groups, representatives), tree.graph.n_neighbors
    tree = build_tree(rows, graph, n_neighbors, repulsion, rng)
    return cut_tree(tree, repulsion, rng), tree.graph.n_neighbors


def build_tree(
    rows: Matrix,
    full_graph: NeighborGraph,
    n_neighbors: int | None,
    repulsion: float,
    rng: np.random.Generator,
) -> Tree:
    """Embed the graph of ``n_neighbors`` (stage 2), merge its rows (stage 3), and describe that."""
    graph = full_graph.truncate_neighbors(n_neighbors)
    wide_graph = full_graph.truncate_neighbors(2 * graph.n_neighbors + 4)
    projection = compute_principal_components(rows, N_COMPONENTS, rng)
    edges, coordinates = embedding.embed_graph(projection, graph, repulsion, rng)
    dendrogram = build_dendrogram(graph, edges, coordinates)
    features = (
        split_features.describe_data(graph, edges, projection)
        | split_features.describe_boundaries(dendrogram, graph, edges)
        | split_features.describe_wide_boundaries(dendrogram, wide_graph)
        | split_features.describe_children(dendrogram, graph.row_weights, coordinates, projection)
    )
    ones = np.ones(dendrogram.n_leaves - 1)
    columns = {name: values * ones for name, values in features.items()}
    return Tree(graph, edges, coordinates, dendrogram, columns)


def cut_tree(tree: Tree, repulsion: float, rng: np.random.Generator) -> Clustering:
    """Select the merges to split (stage 4), and rank all others for finer clusterings."""
    dendrogram = tree.dendrogram
    scores = tree.score_splits(load_cut_model())
    is_split = select_splits(dendrogram.children, scores)

    # The cut's splits rank first, then costly, heavy and likely ones. None precedes its ancestor.
    weights = dendrogram.compute_subtree_sums(tree.graph.row_weights, 0)
    probabilities = np.where(scores == 0, expit(-CERTAIN_SCORE), expit(scores))
    priorities = dendrogram.costs * weights[dendrogram.children].min(axis=1) * probabilities**2
    priorities = dendrogram.compute_subtree_maxima(0, priorities)[dendrogram.n_leaves :]
    positions, boundary_ranks = rank_boundaries(
        dendrogram, np.lexsort((priorities, is_split))[::-1]
    )
    return Clustering(
        leaf_positions=positions,
        boundary_ranks=boundary_ranks,
        n_splits=int(is_split.sum()),
        embedding_2d=embedding.compute_2d_embedding(tree.coordinates, tree.edges, repulsion, rng),
        links=embedding.select_strongest_edges(tree.edges, 3),
    )
