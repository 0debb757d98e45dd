"""Nested clusterings of neurons, from which labels for any number of clusters are read."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from solisom.soli.clustering.dendrogram import Dendrogram


class Clustering(NamedTuple):
    """Nested clusterings, stored as boundaries in a dendrogram's leaf order.

    Boundary i lies between the positions i and i + 1. Splitting at the k - 1 boundaries of lowest
    rank gives k clusters. Several neurons may share a position.
    """

    leaf_positions: np.ndarray  # (n_neurons,)
    boundary_ranks: np.ndarray  # (n_positions - 1,)
    n_splits: int  # The number of splits that the data support
    embedding_2d: np.ndarray  # (n_neurons, 2)
    links: coo_array  # (n_neurons, n_neurons)

    def expand_groups(self, groups: np.ndarray, representatives: np.ndarray) -> "Clustering":
        """Return the clustering in which neuron i stands with this one's neuron ``groups[i]``.

        Each group's links go to its member in ``representatives``.
        """
        endpoints = (representatives[self.links.row], representatives[self.links.col])
        return self._replace(
            leaf_positions=self.leaf_positions[groups],
            embedding_2d=self.embedding_2d[groups],
            links=coo_array((self.links.data, endpoints), 2 * groups.shape),
        )

    def restrict_to_neurons(self, used_neurons: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Leave out all but the ``used_neurons``, such as those that win a row.

        Returns
        -------
        leaf_order : ndarray of shape (n_used,)
        boundary_ranks : ndarray of shape (n_used - 1,)
            The rank of the boundary between each two consecutive neurons of ``leaf_order``.
        n_clusters : int
            The number of clusters that ``n_splits`` leaves.
        """
        leaf_order = used_neurons[np.argsort(self.leaf_positions[used_neurons], kind="stable")]
        positions = self.leaf_positions[leaf_order]
        # Two neurons are split at the lowest rank between them, or last if they share a position.
        last_rank = len(self.boundary_ranks)
        min_ranks = np.minimum.reduceat(np.append(self.boundary_ranks, last_rank), positions)[:-1]
        ranks = np.where(np.diff(positions) > 0, min_ranks, last_rank)
        n_clusters = min(1, len(leaf_order)) + int(np.count_nonzero(ranks < self.n_splits))
        return leaf_order, np.argsort(np.argsort(ranks, kind="stable")), n_clusters


def rank_boundaries(
    dendrogram: Dendrogram, split_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``leaf_positions`` and ``boundary_ranks`` for this order of the merges."""
    positions = dendrogram.compute_positions()
    boundary_ranks = np.empty(len(split_order), np.intp)
    boundary_ranks[positions[dendrogram.children[split_order, 1]] - 1] = np.arange(len(split_order))
    return positions[: dendrogram.n_leaves], boundary_ranks
