"""AUROC on a directory of labelled anomaly sets: the SOLI detector, its ablations and peers."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from benchmarks.suites import read_sets
from solisom import SOLINoveltyDetector
from solisom.som.winners import nearest


class KMeansPrototypeDetector(SOLINoveltyDetector):
    """The detector with as many k-means centres instead of its neurons."""

    def _train_neurons(self, seeds):
        n_neurons = len(super()._train_neurons(seeds)[0])
        kmeans = KMeans(
            n_neurons, init="random", n_init=1, max_iter=10, random_state=self.random_state
        )
        centres = kmeans.fit(seeds).cluster_centers_
        winners = nearest(seeds, centres)[0][:, 0]
        used_indices, seed_neurons = np.unique(winners, return_inverse=True)
        return centres[used_indices], seed_neurons


class FifthNeighborDetector(NearestNeighbors):
    """Minus the distance to the fifth nearest training row, as a score."""

    def score_samples(self, X):
        return -self.kneighbors(X, 5)[0][:, -1]


METHODS = {
    "SOLI": SOLINoveltyDetector(random_state=0),
    "No inhibition": SOLINoveltyDetector(inhibition="none", random_state=0),
    "k-means prototypes": KMeansPrototypeDetector(random_state=0),
    "5th neighbour": FifthNeighborDetector(),
    "Local outlier factor": LocalOutlierFactor(novelty=True),
    "Isolation forest": IsolationForest(random_state=0),
    "One-class SVM": OneClassSVM(),
}


def run(sets):
    """The first half of the normal rows fits scaler and model; the rest is the test set."""
    scores = []
    for name, X, is_anomaly in read_sets(sets / "novelty", "y"):
        normal_indices = np.flatnonzero(is_anomaly == 0)
        is_train = np.isin(np.arange(len(X)), normal_indices[: len(normal_indices) // 2])
        scaled = StandardScaler().fit(X[is_train]).transform(X)
        for method, model in METHODS.items():
            novelty = -model.fit(scaled[is_train]).score_samples(scaled[~is_train])
            auroc = roc_auc_score(is_anomaly[~is_train], novelty)
            scores.append({"set": name, "method": method, "score": auroc})
    return {"scores": scores}
