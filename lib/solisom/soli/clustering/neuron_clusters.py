"""Clusters of neurons that the Mexican-hat rule has trained. No neighbor embedding runs here.

The neurons are linked by their minimum spanning tree. A link is cut if a neuron at its midpoint
would have clearly fewer rows in its receptive field than the neurons at both its ends.
"""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist

from solisom.soli.clustering.dendrogram import Dendrogram
from solisom.soli.clustering.hierarchy import Clustering, rank_boundaries
from solisom.soli.clustering.pca import compute_principal_components

# A receptive field has a quarter of the link's length as its radius, or holds this many rows.
MIN_FIELD_ROWS = 10
# A link is cut if its midpoint's row count is below this fraction of the lower count at its ends,
MAX_MIDPOINT_FRACTION = 2 / 3
# by this many standard errors.
MIN_STANDARD_ERRORS = 2


def cluster_neurons(
    neurons: np.ndarray, members: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> Clustering:
    """Cluster ``neurons[members]``, which were trained on ``rows``. Both are scaled alike."""
    sources, targets = members[build_spanning_tree(neurons[members])]
    drops = compute_count_drops(neurons[sources], neurons[targets], rows)
    order = np.argsort(drops, kind="stable")
    children = _merge_in_order(members, sources[order], targets[order])
    positions, boundary_ranks = rank_boundaries(
        Dendrogram(children, drops[order]), np.arange(len(drops))[::-1]
    )
    leaf_positions = np.zeros(len(neurons), np.intp)
    leaf_positions[members] = positions[: len(members)]
    is_kept = drops <= MIN_STANDARD_ERRORS
    strengths = MIN_STANDARD_ERRORS - drops[is_kept]
    links = coo_array((strengths, (sources[is_kept], targets[is_kept])), 2 * neurons.shape[:1])
    projection = compute_principal_components(neurons, 2, rng)
    embedding_2d = np.pad(projection, [(0, 0), (0, 2 - projection.shape[1])])
    return Clustering(leaf_positions, boundary_ranks, int((~is_kept).sum()), embedding_2d, links)


def build_spanning_tree(points: np.ndarray) -> np.ndarray:
    """Return the edges of the minimum spanning tree, of shape (2, n_points - 1), by Prim's rule."""
    parents = np.zeros(len(points), np.intp)
    tree_distances = np.full(len(points), np.inf)
    is_outside = np.ones(len(points), bool)
    newest = 0
    for _ in range(len(points) - 1):
        is_outside[newest] = False
        distances = cdist(points[[newest]], points)[0]
        is_nearer = is_outside & (distances < tree_distances)
        tree_distances[is_nearer] = distances[is_nearer]
        parents[is_nearer] = newest
        newest = np.flatnonzero(is_outside)[tree_distances[is_outside].argmin()]
    return np.array([np.arange(len(points)), parents])[:, 1:]


def compute_count_drops(starts: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return how far each link's midpoint falls short of its row count, in standard errors.

    The square root of a count has the standard error ½, and a difference of two has 1/√2.
    """
    drops = np.empty(len(starts))
    rank = min(MIN_FIELD_ROWS, len(rows)) - 1
    for start in range(0, len(starts), 100):
        block = slice(start, start + 100)
        points = (starts[block], ends[block], (starts[block] + ends[block]) / 2)
        distances = np.array([cdist(point, rows) for point in points])
        min_radii = np.partition(distances[:2], rank)[:, :, rank].max(axis=0)
        radii = np.maximum(min_radii, np.linalg.norm(starts[block] - ends[block], axis=1) / 4)
        counts = (distances <= radii[:, None]).sum(axis=2)
        required_counts = MAX_MIDPOINT_FRACTION * counts[:2].min(axis=0)
        drops[block] = np.sqrt(2 * required_counts) - np.sqrt(2 * counts[2])
    return drops


def _merge_in_order(leaves: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return a dendrogram's ``children``, for merging the ``leaves`` along these tree edges."""
    clusters = DisjointSet(leaves)
    nodes = {leaf: index for index, leaf in enumerate(leaves)}
    children = np.empty((len(sources), 2), np.intp)
    for merge, (source, target) in enumerate(zip(sources, targets, strict=True)):
        children[merge] = [nodes[clusters[source]], nodes[clusters[target]]]
        clusters.merge(source, target)
        nodes[clusters[source]] = len(leaves) + merge
    return children
