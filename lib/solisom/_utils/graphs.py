"""Graphs of neurons, whose edges are arrays of shape (n_edges, 2)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components


def find_unique_edges(first: np.ndarray, second: np.ndarray, node_count: int) -> np.ndarray:
    """Return the distinct edges from ``first`` to ``second``, sorted, lower index first."""
    codes = np.unique(np.minimum(first, second) * node_count + np.maximum(first, second))
    return np.column_stack(np.divmod(codes, node_count))


def label_components(edges: np.ndarray, node_count: int) -> np.ndarray:
    """Return the label of each node's connected component."""
    matrix = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(node_count, node_count))
    return connected_components(matrix, directed=False)[1]
