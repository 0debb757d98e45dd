import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from solisom import SOM

X, BLOB_LABELS = make_blobs(400, 3, centers=4, cluster_std=0.5, random_state=1)


@pytest.mark.parametrize("n_clusters", [None, 4])
def test_cluster_recovers_blobs(n_clusters):
    assert adjusted_rand_score(BLOB_LABELS, SOM().fit(X).cluster(X, n_clusters)) > 0.95


@pytest.mark.parametrize("n_clusters", [None, 4])
def test_outliers_get_no_cluster_of_their_own(n_clusters):
    with_outliers = np.r_[X, np.random.default_rng(0).normal(0, 1e4, (5, 3))]
    labels = SOM((10, 10)).fit(with_outliers).cluster(X, n_clusters)
    assert adjusted_rand_score(BLOB_LABELS, labels) > 0.95


def test_small_distant_cluster_is_kept():
    rows = np.r_[X, X[:12] + 1000]
    assert np.bincount(SOM().fit(rows).cluster(rows, 2)).min() == 12


def test_average_linkage_does_not_split_large_cluster_among_rare_ones():
    y = np.repeat([0, 1, 2], [5000, 100, 100])
    X = np.random.default_rng(0).normal(size=(len(y), 3)) * np.where(y[:, None], 0.3, 1)
    X += np.array([[0, 0, 0], [6, 0, 0], [0, 6, 0]])[y]
    som = SOM((12, 12), final_radius=0.3, random_state=0).fit(X)
    assert adjusted_rand_score(y, som.cluster(X, 3, method="average")) > 0.95
    assert np.bincount(som.cluster(X, method="average")).max() in range(4950, 5150)
    assert adjusted_rand_score(y, som.cluster(X, 3)) < 0.5
    with pytest.raises(ValueError, match="method"):
        som.cluster(X, method="ward")
