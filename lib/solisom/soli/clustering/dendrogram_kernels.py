"""Kernels that build and traverse a dendrogram.

Nodes 0 to n_leaves - 1 are the leaves. Merge i creates node n_leaves + i from ``children[i]``, so
``children`` has shape (n_leaves - 1, 2), and n_nodes is 2·n_leaves - 1.
"""

import numpy as np

from solisom._kernels.compiling import kernel


@kernel
def merge_clusters(
    row_offsets: np.ndarray, targets: np.ndarray, weights: np.ndarray, coordinates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Build a dendrogram with the nearest-neighbor chain algorithm.

    The chain follows each cluster's cheapest neighbor until that is already in the chain, and then
    those two merge. Clusters of a and b leaves, with centroids d apart and edges of total weight
    w between them, cost ``d·(ab)² / ((a + b)·w)``.

    Parameters
    ----------
    row_offsets : ndarray of shape (n_leaves + 1,)
    targets, weights : ndarray of shape (n_edges,)
        With ``row_offsets``, a symmetric, connected graph in CSR format. Both are overwritten.
    coordinates : ndarray of shape (n_leaves, n_dimensions)

    Returns
    -------
    children : ndarray of shape (n_leaves - 1, 2)
    costs : ndarray of shape (n_leaves - 1,)
    """
    n_leaves = len(coordinates)
    children = np.empty((n_leaves - 1, 2), np.intp)
    costs = np.empty(n_leaves - 1)

    # A cluster is identified by one of its leaves (union-find), and has a linked list of edges.
    representatives = np.arange(n_leaves)
    nodes = np.arange(n_leaves)
    sizes = np.ones(n_leaves)
    centroids = coordinates.copy()
    next_edges = np.arange(1, len(targets) + 1)
    last_edges = row_offsets[1:] - 1
    next_edges[last_edges] = -1
    edge_by_target = np.full(n_leaves, -1)

    chain = np.zeros(n_leaves, np.intp)
    is_in_chain = np.zeros(n_leaves, np.bool_)
    depth = 0
    for merge in range(n_leaves - 1):
        while True:
            a = chain[depth]
            is_in_chain[a] = True
            last_edges[a] = _combine_parallel_edges(
                row_offsets[a], next_edges, targets, weights, representatives, edge_by_target
            )
            b = a
            costs[merge] = np.inf
            edge = np.intp(row_offsets[a])
            while edge >= 0:
                target = targets[edge]
                squared_distance = 1e-9
                for axis in range(coordinates.shape[1]):
                    squared_distance += (centroids[a, axis] - centroids[target, axis]) ** 2
                n_pairs = sizes[a] * sizes[target]
                merged_size = sizes[a] + sizes[target]
                cost = np.sqrt(squared_distance) * n_pairs**2 / (merged_size * weights[edge])
                if target != a and cost < costs[merge]:
                    b = target
                    costs[merge] = cost
                edge = next_edges[edge]
                edge_by_target[target] = -1
            if is_in_chain[b]:
                break
            depth += 1
            chain[depth] = b

        # Pop the chain up to and including b.
        while chain[depth] != b:
            is_in_chain[chain[depth]] = False
            depth -= 1
        is_in_chain[b] = False
        depth = max(depth - 1, 0)

        # Merge a into b.
        children[merge, 0] = nodes[a]
        children[merge, 1] = nodes[b]
        for axis in range(coordinates.shape[1]):
            fraction = sizes[a] / (sizes[a] + sizes[b])
            centroids[b, axis] += fraction * (centroids[a, axis] - centroids[b, axis])
        representatives[a] = b
        nodes[b] = n_leaves + merge
        sizes[b] = sizes[a] + sizes[b]
        next_edges[last_edges[b]] = row_offsets[a]
        last_edges[b] = last_edges[a]
    return children, costs


@kernel
def _combine_parallel_edges(
    edge: int,
    next_edges: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    representatives: np.ndarray,
    edge_by_target: np.ndarray,
) -> int:
    """Sum the edges to each current cluster in the list that starts at ``edge``; return its last.

    ``next_edges``, ``targets`` and ``weights`` have shape (n_edges,), and the other arrays
    (n_leaves,). ``edge_by_target`` must be -1 everywhere, and the caller resets it.
    """
    last_edge = edge
    while edge >= 0:
        target = targets[edge]
        while representatives[target] != target:
            representatives[target] = representatives[representatives[target]]
            target = representatives[target]
        if edge_by_target[target] < 0:
            targets[edge] = target
            edge_by_target[target] = edge
            last_edge = edge
        else:
            weights[edge_by_target[target]] += weights[edge]
            next_edges[last_edge] = next_edges[edge]
        edge = next_edges[edge]
    return last_edge


@kernel
def accumulate_subtrees(children: np.ndarray, values: np.ndarray, use_maximum: bool) -> np.ndarray:
    """Replace ``values``, of shape (n_nodes,), by the sum or the maximum over each subtree."""
    for merge in range(len(children)):
        node = len(children) + 1 + merge
        left = values[children[merge, 0]]
        right = values[children[merge, 1]]
        if use_maximum:
            values[node] = max(values[node], left, right)
        else:
            values[node] = values[node] + left + right
    return values


@kernel
def compute_start_positions(children: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the position of each node's first leaf, if a first child precedes the second.

    ``sizes`` holds each node's leaf count. It and the result have shape (n_nodes,).
    """
    positions = np.zeros(len(sizes))
    for merge in range(len(children) - 1, -1, -1):
        start = positions[len(children) + 1 + merge]
        positions[children[merge, 0]] = start
        positions[children[merge, 1]] = start + sizes[children[merge, 0]]
    return positions


@kernel
def find_lowest_common_ancestors(
    parents: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return the lowest node above both leaves of each edge.

    ``parents`` has shape (n_nodes,). ``sources``, ``targets`` and the result have shape (n_edges,).
    """
    ancestors = np.empty(len(sources), np.intp)
    for edge in range(len(sources)):
        a = np.intp(sources[edge])
        b = np.intp(targets[edge])
        while a != b:
            lower_node = min(a, b)
            b = max(a, b)
            a = parents[lower_node]
        ancestors[edge] = a
    return ancestors
