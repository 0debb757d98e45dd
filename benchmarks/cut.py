"""Fit the model that cuts SOLI's dendrogram, and overwrite the one in the library.

It learns from generated sets, and from random parts of the first half of the real tables and
corpora. Every figure is cross-validated over data sets: all parts of a real set share a fold.
"""

import json
import warnings
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy.optimize import brentq
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import suites
from benchmarks.generators import draw_log_uniform, generate_band_set, generate_set
from solisom._kernels.threads import limit_threads
from solisom._utils.files import PROJECT
from solisom._utils.inputs import check_matrix
from solisom.soli import SOLI
from solisom.soli.clustering import cut, embedding
from solisom.soli.clustering.neighbor_graph import MAX_NEIGHBORS, MIN_CLUSTER_SIZE
from solisom.soli.clustering.pipeline import Tree, build_tree
from solisom.soli.clustering.prototypes import select_prototypes
from solisom.soli.preprocessing import MAX_ROWS, is_zero_row, normalize_for_metric

# The mean over all sizes. Small sets are split about twice as often.
FALSE_SPLIT_RATE = 0.025
N_GENERATED_SETS = 6000
N_REAL_PARTS = 1000
N_BAND_SETS = 1000
FIRST_BAND_SEED = 100_000
N_FOLDS = 4
N_HIDDEN_UNITS = 56
# A merge should be split if under this fraction of the pairs across it share a class.
MAX_SAME_CLASS_FRACTION = 0.3
# The fit draws this many merges from each set, in proportion to the root of their pair counts.
MERGES_PER_SET = 40
# Curves need more weight, or they break at chance gaps. The real parts repeat a few data sets.
FAMILY_WEIGHTS = {"parallel curves": 2, "shapes": 2, "real": 0.5}


class Example(NamedTuple):
    """The dendrogram of one data set, with the pairs of labelled rows that each merge joins."""

    family: str
    source: str  # Examples of one source share a fold.
    has_default_settings: bool
    tree: Tree
    pair_counts: np.ndarray
    same_class_counts: np.ndarray

    def score_cut(self, scores):
        """Return the adjusted Rand index of the cut. For noise, it is 1 if no pair is parted."""
        is_kept = ~cut.select_splits(self.tree.dendrogram.children, scores)
        pairs = self.pair_counts[is_kept].sum()
        true_pairs = self.same_class_counts.sum()
        if true_pairs == self.pair_counts.sum():
            return float(pairs == true_pairs)
        expected = pairs * true_pairs / self.pair_counts.sum()
        shared_pairs = self.same_class_counts[is_kept].sum()
        return (shared_pairs - expected) / ((pairs + true_pairs) / 2 - expected)


def draw_part(dataset, seed):
    """Return random rows of random classes of a real set."""
    rng = np.random.default_rng(seed)
    labels = dataset.labellings[0]
    n_classes = dataset.k if rng.random() < 0.4 else int(draw_log_uniform(rng, 2, dataset.k + 1))
    indices = np.flatnonzero(np.isin(labels, 1 + rng.permutation(dataset.k)[:n_classes]))
    n_rows = int(draw_log_uniform(rng, max(60, 8 * n_classes), 6000))
    indices = rng.permutation(indices)[:n_rows]
    return dataset._replace(X=dataset.X[indices], labellings=suites.encode_labels(labels[indices]))


def build_example(dataset, seed, is_real):
    """Run the clusterer's first three stages, now and then with other than its default settings."""
    rng = np.random.default_rng([seed, 1])
    n_neighbors = int(draw_log_uniform(rng, 5, MAX_NEIGHBORS)) if rng.random() < 0.1 else None
    repulsion = embedding.REPULSION_STRENGTH * (rng.random() > 0.05)
    X = normalize_for_metric(check_matrix(SOLI(), dataset.X, reset=True), dataset.metric)
    weights = 1.0 - is_zero_row(X) * (dataset.metric == "cosine")
    with limit_threads(1):
        sample = select_prototypes(X, weights, MAX_ROWS, MAX_NEIGHBORS, rng, progress=False)
        tree = build_tree(sample.rows, sample.graph, n_neighbors, repulsion, rng)
    dendrogram = tree.dendrogram
    class_counts = np.zeros((dendrogram.n_leaves, 1 + dataset.k))
    np.add.at(class_counts, (sample.winners, dataset.labellings[0]), weights)
    node_counts = dendrogram.compute_subtree_means(class_counts[:, 1:]) * dendrogram.sizes[:, None]
    first, second = node_counts.round()[dendrogram.children.T]
    features = {name: values.astype(np.float32) for name, values in tree.features.items()}
    return Example(
        family="real" if is_real else dataset.name,
        source=dataset.name if is_real else str(seed),
        has_default_settings=n_neighbors is None and repulsion > 0,
        tree=Tree(None, None, None, dendrogram, features),  # The cut needs no more.
        pair_counts=first.sum(axis=1) * second.sum(axis=1),
        same_class_counts=(first * second).sum(axis=1),
    )


def build_examples(sets):
    halves = suites.read_sources(sets).half
    loaders = (suites.load_tables, suites.load_tfidf_corpora, suites.load_embedded_corpora)
    real_sets = [data for load in loaders for data in load(sets) if halves[data.name] == "first"]
    generated = ((generate_set(seed), seed, False) for seed in range(N_GENERATED_SETS))
    parts = (
        (draw_part(real_sets[seed % len(real_sets)], seed), seed, True)
        for seed in range(N_REAL_PARTS)
    )
    band_seeds = range(FIRST_BAND_SEED, FIRST_BAND_SEED + N_BAND_SETS)
    bands = ((generate_band_set(seed), seed, False) for seed in band_seeds)
    jobs = tqdm(chain(generated, parts, bands), total=N_GENERATED_SETS + N_REAL_PARTS + N_BAND_SETS)
    return Parallel(n_jobs=-1)(delayed(build_example)(*arguments) for arguments in jobs)


def draw_merges(examples):
    """Return the features of a sample of merges, whether each should be split, and its weight."""
    rng = np.random.default_rng(0)
    tables = []
    for example in examples:
        is_judged = example.tree.dendrogram.min_child_sizes >= MIN_CLUSTER_SIZE
        importances = np.sqrt(example.pair_counts) * is_judged
        if importances.any():
            counts = rng.multinomial(MERGES_PER_SET, importances / importances.sum())
            drawn = np.flatnonzero(counts)
            is_split = example.same_class_counts < MAX_SAME_CLASS_FRACTION * example.pair_counts
            weights = counts * FAMILY_WEIGHTS.get(example.family, 1)
            columns = example.tree.features | {"is_split": is_split, "weight": weights}
            tables.append(pd.DataFrame({name: values[drawn] for name, values in columns.items()}))
    merges = pd.concat(tables)
    return merges.drop(columns=["is_split", "weight"]), merges.is_split, merges.weight


def fit_model(features, is_split, weights, n_hidden_units=N_HIDDEN_UNITS):
    """Return a model with the threshold 0, whose first layer includes the standardisation."""
    scaler = StandardScaler().fit(features)
    network = MLPClassifier(
        [n_hidden_units], "tanh", solver="lbfgs", alpha=30, max_iter=400, random_state=0
    )
    # More iterations gain nothing on other data sets, and more threads only slow the fit.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1),
    ):
        network.fit(scaler.transform(features), is_split, sample_weight=weights)
    hidden_weights = network.coefs_[0] / scaler.scale_[:, None]
    return cut.CutModel(
        feature_names=list(features),
        hidden_weights=hidden_weights,
        hidden_biases=network.intercepts_[0] - scaler.mean_ @ hidden_weights,
        output_weights=network.coefs_[1][:, 0],
        output_bias=network.intercepts_[1][0],
        threshold=0.0,
    )


def score_examples(examples, models, threshold):
    """Return the adjusted Rand index of each example under its model."""
    return np.array(
        [
            example.score_cut(example.tree.score_splits(model._replace(threshold=threshold)))
            for example, model in zip(examples, models, strict=True)
        ]
    )


def measure_feature_gains(training_merges, test_merges):
    """Return the log loss on other data sets, of a smaller model, with and without each feature."""
    features, is_split, weights = training_merges

    def measure_loss(omitted):
        model = fit_model(features.drop(columns=omitted), is_split, weights, n_hidden_units=12)
        probabilities = 1 / (1 + np.exp(-model.score_splits(test_merges[0])))
        loss = log_loss(test_merges[1], probabilities, sample_weight=test_merges[2])
        return {"omitted": ", ".join(omitted) or "nothing", "loss": round(loss, 4)}

    return Parallel(n_jobs=-1)(map(delayed(measure_loss), [[], *([name] for name in features)]))


def run(sets):
    """The examples are cached in _build/cut. Delete that after a change to the clusterer."""
    examples = Memory(PROJECT / "_build" / "cut", verbose=0).cache(build_examples)(sets)
    examples = pd.Series(examples)
    sources = [example.source for example in examples]
    folds = list(GroupKFold(N_FOLDS, shuffle=True, random_state=0).split(examples, groups=sources))
    training_sets = [examples, *(examples[training] for training, _ in folds)]
    fits = (delayed(fit_model)(*draw_merges(training)) for training in training_sets)
    final_model, *fold_models = Parallel(n_jobs=-1)(fits)
    models = pd.Series(index=examples.index, dtype=object)
    for (_, test), model in zip(folds, fold_models, strict=True):
        models[test] = pd.Series([model] * len(test), test)

    results = pd.DataFrame(
        {
            "family": [example.family for example in examples],
            "rows": [example.tree.dendrogram.n_leaves for example in examples],
        }
    )[[example.has_default_settings for example in examples]]
    noise = results.index[results.family == "noise"]
    score_noise = partial(score_examples, examples[noise], models[noise])
    threshold = brentq(
        lambda value: 1 - score_noise(value).mean() - FALSE_SPLIT_RATE, -3, 5, xtol=0.01
    )
    results["score"] = score_examples(examples[results.index], models[results.index], threshold)
    results["rows"] = pd.cut(
        results.rows, [0, 150, 1000, np.inf], labels=["small", "medium", "large"]
    )
    scores = results.groupby(["family", "rows"]).score.agg(sets="count", score="mean")

    model = final_model._replace(threshold=threshold)
    stored = {
        name: values if name == "feature_names" else np.round(values, 5).tolist()
        for name, values in model._asdict().items()
    }
    lines = (f" {json.dumps(name)}: {json.dumps(values)}" for name, values in stored.items())
    Path(cut.MODEL_FILE).write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return {
        "scores": scores.round(4).reset_index().to_dict("records"),
        "features": measure_feature_gains(*(draw_merges(examples[part]) for part in folds[0])),
    }
