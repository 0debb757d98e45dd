"""The adjusted Rand index of SOLI, of SOLI without inhibition and of peers, on each suite."""

import json
import warnings
from functools import cache, partial
from itertools import chain, combinations
from random import Random

import evoc
import igraph
import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.preprocessing import normalize
from umap import UMAP

from benchmarks import suites
from solisom import SOLI
from solisom._utils.files import PROJECT

SEEDS = range(3)
SILHOUETTE_COUNTS = [*range(2, 11), 12, 15, 20, 30, 50]
RESULT_FILE = PROJECT / "data" / "benchmarks" / "clustering.json"


def assign_noise_rows(X, labels):
    """Give each row that a peer labels as noise the cluster of its nearest labelled row."""
    is_labelled = labels >= 0
    if is_labelled.any() and not is_labelled.all():
        classifier = KNeighborsClassifier(1).fit(X[is_labelled], labels[is_labelled])
        labels[~is_labelled] = classifier.predict(X[~is_labelled])
    return labels


def run_soli(dataset, seed):
    """Yield the method, whether it was given the number of clusters, and its labels."""
    for name, inhibition in [("SOLI", "balanced"), ("No inhibition", "none")]:
        model = SOLI(metric=dataset.metric, inhibition=inhibition, random_state=seed).fit(dataset.X)
        yield name, False, model.labels_
        yield name, True, model.labels_at(dataset.k)


def embed_by_umap(dataset):
    umap = UMAP(n_components=5, min_dist=0, metric=dataset.metric, random_state=0)
    return np.nan_to_num(umap.fit_transform(dataset.X))  # It returns NaN for a disconnected row.


def run_hdbscan(X, min_cluster_size):
    return assign_noise_rows(X, HDBSCAN(min_cluster_size, copy=True).fit_predict(X))


def run_evoc(X):
    padded = np.pad(X, [(0, 0), (0, max(0, 16 - X.shape[1]))])  # EVoC fails on few columns.
    return assign_noise_rows(X, evoc.EVoC(random_state=0).fit_predict(padded.astype(np.float32)))


def run_leiden(dataset):
    edges = np.transpose(kneighbors_graph(dataset.X, 15, metric=dataset.metric).nonzero())
    igraph.set_random_number_generator(Random(0))
    graph = igraph.Graph(dataset.X.shape[0], edges).simplify()
    return np.array(graph.community_leiden("modularity", n_iterations=-1).membership)


def run_kmeans_by_silhouette(X):
    labelings = (KMeans(k, n_init=1, random_state=0).fit_predict(X) for k in SILHOUETTE_COUNTS)
    score = partial(silhouette_score, X, sample_size=1500, random_state=0)
    return max(labelings, key=score)


def list_peers(dataset):
    """Map each peer, and whether it is given the number of clusters, to a call for its labels.

    EVoC, HDBSCAN and k-means get 100 latent dimensions instead of sparse rows.
    """
    X = dataset.X
    n_rows = X.shape[0]
    dense = normalize(TruncatedSVD(100, random_state=0).fit_transform(X)) if issparse(X) else X
    embed = cache(partial(embed_by_umap, dataset))
    return {
        ("UMAP, HDBSCAN", False): lambda: run_hdbscan(embed(), max(10, n_rows // 200)),
        ("UMAP, Ward", True): lambda: AgglomerativeClustering(dataset.k).fit_predict(embed()),
        ("EVoC", False): lambda: run_evoc(dense),
        ("Leiden", False): lambda: run_leiden(dataset),
        ("HDBSCAN", False): lambda: run_hdbscan(dense, max(5, n_rows // 100)),
        ("k-means, silhouette", False): lambda: run_kmeans_by_silhouette(dense),
        ("k-means", True): lambda: KMeans(dataset.k, n_init=3, random_state=0).fit_predict(dense),
    }


def read_stored_scores():
    """Return the scores of the last run. The peers are run only for those that it lacks."""
    if not RESULT_FILE.exists():
        return {}
    rows = json.loads(RESULT_FILE.read_text())["tables"]["scores"]
    return {(row["suite"], row["set"], row["method"], row["told"]): row["score"] for row in rows}


def run(sets):
    """SOLI's scores are means over three seeds. The peers, which take far longer, have one."""
    warnings.filterwarnings("ignore", module="umap|sklearn")
    all_suites = {
        "R tables": suites.load_r_tables(),
        "KEEL tables": suites.load_keel_tables(),
        "Tables": suites.load_tables(sets),
        "Embeddings": suites.load_embedded_corpora(sets),
        "TF-IDF": suites.load_tfidf_corpora(sets),
        "Shapes": suites.load_shapes(sets),
        "Small shapes": suites.load_small_shapes(sets),
    }
    halves = suites.read_sources(sets).half
    stored_scores = read_stored_scores()
    scores = []
    summaries = []
    for suite, datasets in all_suites.items():
        for dataset in datasets:
            print(suite, dataset.name, flush=True)
            labelings = {}
            for method, is_k_given, labels in chain(*(run_soli(dataset, seed) for seed in SEEDS)):
                labelings.setdefault((method, is_k_given), []).append(labels)
            method_scores = {
                key: np.mean([dataset.score(labels) for labels in runs])
                for key, runs in labelings.items()
            }
            for key, run_peer in list_peers(dataset).items():
                stored_score = stored_scores.get((suite, dataset.name, *key))
                method_scores[key] = (
                    dataset.score(run_peer()) if stored_score is None else stored_score
                )
            key_columns = {"suite": suite, "set": dataset.name}
            scores += [
                {**key_columns, "method": method, "told": is_k_given, "score": round(score, 4)}
                for (method, is_k_given), score in method_scores.items()
            ]
            pairs = combinations(labelings["SOLI", False], 2)
            agreement = round(np.mean([adjusted_rand_score(*pair) for pair in pairs]), 4)
            is_fitted = halves.get(dataset.name) == "first"
            summaries.append({**key_columns, "fitted": is_fitted, "agreement": agreement})
    return {"scores": scores, "sets": summaries}
