"""SOLI's speed: the online rule, clustering against EVoC, scoring against a neighbour search."""

import tracemalloc
from functools import partial

import evoc
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks.novelty import FifthNeighborDetector
from benchmarks.timing import measure_best_time
from solisom import SOLI, SOLINoveltyDetector, datasets
from solisom.soli import inhibition_gain, online_epoch

ROW_COUNT = 100_000
SIZES = [
    (2000, 50),
    (2000, 768),
    (6000, 384),
    (10_000, 50),
    (20_000, 384),
    (ROW_COUNT, 50),
    (10**6, 50),
]


def run_numpy_epoch(X, neurons, sigma, lam, gain, rate):
    """The loop over samples, vectorised across neurons."""
    weights = neurons.T.copy()
    for x in X[:, :, None]:
        differences = x - weights
        exponent = np.einsum("ij,ij->j", differences, differences) * (-0.5 / sigma**2)
        weights += rate * (np.exp(exponent) - gain * np.exp(exponent / lam**2)) * differences
    return weights.T


def measure_online_epoch():
    rng = np.random.default_rng(0)
    for row in datasets.paper_table("soli_table_1").itertuples():
        X = rng.permutation(datasets.load(row.dataset).data)
        initial_neurons = rng.uniform(X.min(axis=0), X.max(axis=0), (row.n_neurons, X.shape[1]))
        gain = inhibition_gain("balanced", row.lam, X.shape[1])
        arguments = (X, initial_neurons, row.sigma, row.lam, gain, row.learning_rate)
        seconds, neurons = measure_best_time(partial(online_epoch, *arguments), 10)
        numpy_seconds, numpy_neurons = measure_best_time(partial(run_numpy_epoch, *arguments))
        yield {
            "set": row.dataset,
            "seconds": seconds,
            "numpy_seconds": numpy_seconds,
            "speedup": numpy_seconds / seconds,
            "largest_difference": np.abs(neurons - numpy_neurons).max(),
        }


def measure_clustering():
    """Both compile before they are timed. A million rows are timed once."""
    for n_rows, n_features in SIZES:
        X, y = make_blobs(n_rows, n_features, centers=20, cluster_std=3, random_state=0)
        X = X.astype(np.float32)
        row = {"rows": n_rows, "features": n_features}
        for name, model in [("soli", SOLI(random_state=0, progress=False)), ("evoc", evoc.EVoC())]:
            model.fit(X[:12_000])
            seconds, labels = measure_best_time(
                partial(model.fit_predict, X), 5 if n_rows < ROW_COUNT else 1
            )
            row |= {f"{name}_seconds": seconds, f"{name}_ari": adjusted_rand_score(y, labels)}
        tracemalloc.start()
        SOLI(random_state=0, progress=False).fit(X)
        yield row | {"megabytes": tracemalloc.get_traced_memory()[1] / 1e6}
        tracemalloc.stop()


def measure_scoring():
    rows = make_blobs(2 * ROW_COUNT, 16, centers=10, center_box=(-40, 40), random_state=0)[0]
    X, new_rows = np.split(rows, 2)
    fit_seconds, detector = measure_best_time(
        partial(SOLINoveltyDetector(random_state=0).fit, X), 2
    )
    seconds, _ = measure_best_time(partial(detector.score_samples, new_rows))
    peer = FifthNeighborDetector(n_jobs=-1).fit(X)
    peer_seconds, _ = measure_best_time(partial(peer.score_samples, new_rows), 1)
    yield {
        "rows": ROW_COUNT,
        "features": 16,
        "fit_seconds": fit_seconds,
        "seconds": seconds,
        "neighbour_seconds": peer_seconds,
        "speedup": peer_seconds / seconds,
    }


def run():
    return {
        "online": list(measure_online_epoch()),
        "clustering": list(measure_clustering()),
        "scoring": list(measure_scoring()),
    }
