"""Clustering of a map's units."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples

from solisom._kernels.nearest import nearest
from solisom._kernels.threads import configure_scikit_learn
from solisom._utils.checks import check_choice, check_integer

_MAX_CLUSTERS = 20
_MAX_SILHOUETTE_UNITS = 1000
_MAX_LINKAGE_UNITS = 20_000
# An outlier's distance from the median exceeds this multiple of the rows' 90th percentile.
_OUTLIER_FACTOR = 10
_MIN_CLUSTER_HITS = 5


def _find_outlier_units(points: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Return a mask of the units that are far from the median, with too few hits near them."""
    median = np.quantile(points, 0.5, axis=0, weights=hits, method="inverted_cdf")
    distances = np.linalg.norm(points - median, axis=1)
    threshold = _OUTLIER_FACTOR * np.quantile(distances, 0.9, weights=hits, method="inverted_cdf")
    is_outlier = distances > threshold
    for unit in np.flatnonzero(is_outlier):
        is_near = np.linalg.norm(points - points[unit], axis=1) < distances[unit] / _OUTLIER_FACTOR
        is_outlier[unit] = hits[is_near].sum() < _MIN_CLUSTER_HITS
    return is_outlier


def _cluster_by_k_means(
    units: np.ndarray, points: np.ndarray, weights: np.ndarray, cluster_counts: range
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each of ``cluster_counts``, yield the labels of ``points`` and of all ``units``."""
    for n_clusters in cluster_counts:
        model = KMeans(n_clusters, n_init=4, random_state=0).fit(points, sample_weight=weights)
        yield model.labels_, model.predict(units)


def _cluster_by_average_linkage(
    units: np.ndarray, points: np.ndarray, weights: np.ndarray, cluster_counts: range
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each of ``cluster_counts``, yield the labels of ``points`` and of all ``units``.

    ``weights`` is ignored, so that a rare cluster counts by its extent and not by its hits.
    """
    check_integer("The number of units for average linkage", len(points), high=_MAX_LINKAGE_UNITS)
    dendrogram = linkage(points, "average")
    nearest_points = nearest(units, points)[0][:, 0]
    for n_clusters in cluster_counts:
        labels = cut_tree(dendrogram, n_clusters)[:, 0]
        yield labels, labels[nearest_points]


_METHODS = {"k-means": _cluster_by_k_means, "average": _cluster_by_average_linkage}


@configure_scikit_learn()
def cluster_units(
    units: np.ndarray, hits: np.ndarray, n_clusters: int | None, method: str
) -> np.ndarray:
    """Cluster the units that have hits, and return a label for every unit.

    ``units`` has shape (n_units, n_features), and ``hits`` has shape (n_units,). If ``n_clusters``
    is None, the number with the best silhouette is used.
    """
    check_choice("method", method, _METHODS)
    points = units[hits > 0]
    weights = hits[hits > 0]
    # Either method would give outliers their own clusters, and merge the real ones.
    is_inlier = ~_find_outlier_units(points, weights)
    if len(np.unique(points[is_inlier], axis=0)) >= (n_clusters or 2):
        points = points[is_inlier]
        weights = weights[is_inlier]
    n_distinct = len(np.unique(points, axis=0))
    cluster_counts = range(2, min(_MAX_CLUSTERS, max(2, n_distinct // 3)) + 1)
    if n_clusters is not None:
        check_integer(
            "n_clusters (at most one for each unit with hits)", n_clusters, high=n_distinct
        )
        cluster_counts = range(n_clusters, n_clusters + 1)
    if n_distinct < 2:
        return np.zeros(len(units), np.int32)
    sample = np.random.default_rng(0).permutation(len(points))[:_MAX_SILHOUETTE_UNITS]

    def compute_silhouette(clustering: tuple[np.ndarray, np.ndarray]) -> float:
        labels = clustering[0][sample]
        if n_clusters or not 1 < len(set(labels)) < len(labels):
            return -1.0
        return np.average(silhouette_samples(points[sample], labels), weights=weights[sample])

    clusterings = _METHODS[method](units, points, weights, cluster_counts)
    return max(clusterings, key=compute_silhouette)[1]
