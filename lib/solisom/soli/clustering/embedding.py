"""Stage 2: an embedding in which neighbors attract each other and all other rows repel.

The repulsion is the clusterer's lateral inhibition. This is a neighbor embedding, of the family of
t-SNE (van der Maaten and Hinton), UMAP (McInnes, Healy and Melville) and EVoC (Tutte Institute).
"""

import numpy as np
from scipy.sparse import coo_array

from solisom._kernels.compiling import kernel
from solisom._kernels.threads import run_in_parallel
from solisom.soli.clustering.neighbor_graph import NeighborGraph
from solisom.soli.clustering.pca import compute_principal_components

N_DIMENSIONS = 4
N_STEPS = 700
# Results vary most in small data, which are embedded up to 8 times, with this many points in all.
ENSEMBLE_POINTS = 4000
# The weight of repulsion relative to attraction, and the repulsive updates per attractive one.
REPULSION_STRENGTH = 2.0
N_NEGATIVE_SAMPLES = 3
# Typed constants keep the kernels in single precision.
_ONE = np.float32(1)
_REPULSION_EPSILON = np.float32(0.05)


def embed_graph(
    projection: np.ndarray, graph: NeighborGraph, repulsion: float, rng: np.random.Generator
) -> tuple[coo_array, np.ndarray]:
    """Optimize an ensemble of embeddings of ``graph``, and reweight its edges by them.

    They start from ``projection``, the rows' principal components.

    Returns
    -------
    edges : coo_array of shape (n_rows, n_rows)
        Each edge's rank weight times the mean ``1 / (1 + d²)`` of its embedded lengths d.
    coordinates : ndarray of shape (n_rows, n_embeddings * N_DIMENSIONS)
        The concatenated embeddings.
    """
    n_embeddings = min(8, max(1, ENSEMBLE_POINTS // len(projection)))
    initial = np.stack(n_embeddings * [initialize_embedding(projection, N_DIMENSIONS, rng)])
    embeddings = optimize_embeddings(
        initial, graph.indices, graph.rank_weights, repulsion, N_STEPS, rng
    )
    edges = graph.build_adjacency(graph.rank_weights).tocoo()
    edges.data *= _compute_mean_similarities(embeddings, edges.row, edges.col)
    return edges, np.hstack(list(embeddings))


def compute_2d_embedding(
    coordinates: np.ndarray, edges: coo_array, repulsion: float, rng: np.random.Generator
) -> np.ndarray:
    """Project the result of :func:`embed_graph` to shape (n_rows, 2), and optimize it again.

    Against crowding in two dimensions, each row keeps only the strongest quarter of its edges.
    """
    n_rows = len(coordinates)
    strongest_edges = select_strongest_edges(edges, 1 + edges.nnz // (4 * n_rows))
    neighbor_indices = strongest_edges.col.reshape(n_rows, -1)
    rank_weights = np.ones(neighbor_indices.shape[1])
    initial = initialize_embedding(compute_principal_components(coordinates, 2, rng), 2, rng)[None]
    return optimize_embeddings(
        initial, neighbor_indices, rank_weights, repulsion, N_STEPS // 2, rng
    )[0]


def select_strongest_edges(edges: coo_array, count: int) -> coo_array:
    """Return each row's ``count`` strongest ``edges``, of those from :func:`embed_graph`."""
    weights = edges.data.reshape(edges.shape[0], -1)
    row_offsets = weights.shape[1] * np.arange(len(weights))[:, None]
    kept = (row_offsets + np.argsort(-weights)[:, :count]).ravel()
    return coo_array((edges.data[kept], (edges.row[kept], edges.col[kept])), edges.shape)


def initialize_embedding(
    projection: np.ndarray, n_dimensions: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the first columns of ``projection``, scaled robustly and clipped, plus noise."""
    projection = projection[:, :n_dimensions]
    projection = (projection / (np.quantile(np.abs(projection), 0.9) + 1e-30)).clip(-3, 3)
    coordinates = rng.normal(0, 0.01, (len(projection), n_dimensions))
    coordinates[:, : projection.shape[1]] += 3 * projection
    return coordinates


def optimize_embeddings(
    initial: np.ndarray,
    neighbor_indices: np.ndarray,
    rank_weights: np.ndarray,
    repulsion: float,
    n_steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Optimize independent embeddings by stochastic gradient descent, and return them.

    In each step, a row and one of its neighbors attract each other, and a few other rows repel it.

    Parameters
    ----------
    initial : ndarray of shape (n_embeddings, n_rows, n_dimensions)
        The rows must be in random order, because negative samples are taken at index offsets.
    neighbor_indices : ndarray of shape (n_rows, n_neighbors)
    rank_weights : ndarray of shape (n_neighbors,)
        The relative probability that a step uses the neighbor of each rank.
    """
    n_embeddings, n_rows, _ = initial.shape
    embeddings = np.array(initial.transpose(0, 2, 1), np.float32, order="C")
    probabilities = rank_weights / rank_weights.sum()
    ranks = rng.choice(len(rank_weights), (n_embeddings, n_steps), p=probabilities)
    offsets = rng.integers(1, n_rows, (n_embeddings, n_steps, N_NEGATIVE_SAMPLES))
    neighbors_by_rank = np.ascontiguousarray(neighbor_indices.T, np.int32)

    def optimize_range(start: int, stop: int) -> None:
        for i in range(start, stop):
            _optimize_embedding(embeddings[i], neighbors_by_rank, ranks[i], offsets[i], repulsion)

    run_in_parallel(optimize_range, n_embeddings, 10 * n_steps * initial.size)
    return embeddings.transpose(0, 2, 1).astype(float, order="C")


@kernel
def _optimize_embedding(
    embedding: np.ndarray,
    neighbors_by_rank: np.ndarray,
    ranks: np.ndarray,
    offsets: np.ndarray,
    repulsion: float,
) -> None:
    """Update ``embedding`` in place, at a learning rate that falls linearly from 1 to 0.

    Parameters
    ----------
    embedding : ndarray of shape (n_dimensions, n_rows)
    neighbors_by_rank : ndarray of shape (n_neighbors, n_rows)
    ranks : ndarray of shape (n_steps,)
        The rank of the attracting neighbor in each step.
    offsets : ndarray of shape (n_steps, n_negative_samples)
        The index offsets of the repelling rows in each step.
    """
    for step in range(len(ranks)):
        rate = 1 - step / len(ranks)
        _apply_attraction(embedding, neighbors_by_rank[ranks[step]], np.float32(rate))
        for offset in offsets[step]:
            _apply_repulsion(embedding, offset, np.float32(rate * repulsion))


@kernel(fastmath={"contract"})
def _apply_attraction(embedding: np.ndarray, neighbors: np.ndarray, rate: float) -> None:
    """Move row i and ``neighbors[i]`` together, each by ``rate / (1 + d²)`` of their difference.

    ``embedding`` has shape (n_dimensions, n_rows), and ``neighbors`` has shape (n_rows,).
    """
    for row in range(len(neighbors)):
        neighbor = np.uintp(neighbors[row])
        squared_distance = np.float32(0)
        for axis in range(len(embedding)):
            squared_distance += (embedding[axis, row] - embedding[axis, neighbor]) ** 2
        weight = rate / (_ONE + squared_distance)
        for axis in range(len(embedding)):
            update = weight * (embedding[axis, neighbor] - embedding[axis, row])
            embedding[axis, row] += update
            embedding[axis, neighbor] -= update


@kernel(fastmath={"contract"})
def _apply_repulsion(embedding: np.ndarray, offset: int, rate: float) -> None:
    """Move row i away from row ``(i + offset) % n_rows``.

    The update is ``rate / ((0.05 + d²)(1 + d²))`` times their difference. ``embedding`` has shape
    (n_dimensions, n_rows).
    """
    n_rows = embedding.shape[1]
    differences = np.empty(embedding.shape, np.float32)
    weights = np.zeros(n_rows, np.float32)  # Holds d² until the weights replace it.
    for axis in range(len(embedding)):
        values = embedding[axis]
        difference = differences[axis]
        shifted_values = values[offset:]
        tail_values = values[n_rows - offset :]
        tail_difference = difference[n_rows - offset :]
        for row in range(n_rows - offset):
            difference[row] = values[row] - shifted_values[row]
        for row in range(offset):
            tail_difference[row] = tail_values[row] - values[row]
        for row in range(n_rows):
            weights[row] += difference[row] * difference[row]
    for row in range(n_rows):
        weights[row] = rate / ((_REPULSION_EPSILON + weights[row]) * (_ONE + weights[row]))
    for axis in range(len(embedding)):
        for row in range(n_rows):
            embedding[axis, row] += weights[row] * differences[axis, row]


@kernel
def _compute_mean_similarities(
    embeddings: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return each edge's ``1 / (1 + d²)``, averaged over the embeddings.

    ``embeddings`` has shape (n_embeddings, n_rows, n_dimensions). ``sources``, ``targets`` and the
    result have shape (n_edges,).
    """
    similarities = np.zeros(len(sources))
    for embedding in embeddings:
        for edge in range(len(sources)):
            squared_distance = 0.0
            for axis in range(embedding.shape[1]):
                difference = embedding[sources[edge], axis] - embedding[targets[edge], axis]
                squared_distance += difference**2
            similarities[edge] += 1 / (1 + squared_distance)
    return similarities / len(embeddings)
