"""Ablations of the clusterer's first three stages, on data that shaped none of its constants.

The model of the cut is not refitted, so the score with the number of clusters given is the fairer.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks import suites
from benchmarks.cut import N_GENERATED_SETS
from benchmarks.generators import generate_set
from solisom import SOLI

N_FRESH_SETS = 200
SINGLE_COMPONENT = property(lambda graph: np.zeros(len(graph.indices), int))
# Each rule is disabled by a neutral value, or by a threshold that is never reached.
ABLATIONS = {
    "Nothing": {},
    "Inhibition": {"embedding.REPULSION_STRENGTH": 0.0},
    "Ensemble of embeddings": {"embedding.ENSEMBLE_POINTS": 1},
    "Density in the dendrogram": {"dendrogram.DENSITY_EXPONENT": 0.0},
    "Connected components": {"neighbor_graph.NeighborGraph.component_labels": SINGLE_COMPONENT},
    "Dequantization": {"prototypes.dequantize_columns": lambda rows, rng: rows},
}


@contextmanager
def patch_constants(values):
    """Set names under ``solisom.soli.clustering`` for the duration of the block."""
    with ExitStack() as stack:
        for name, value in values.items():
            stack.enter_context(patch(f"solisom.soli.clustering.{name}", value))
        yield


def evaluate_set(dataset):
    """Return the mean scores of two seeds without and with the true k, and their agreement."""
    models = [SOLI(metric=dataset.metric, random_state=seed).fit(dataset.X) for seed in range(2)]
    k = min(dataset.k, models[0].neurons_.shape[0])
    return {
        "score": np.mean([dataset.score(model.labels_) for model in models]),
        "score_given_k": np.mean([dataset.score(model.labels_at(k)) for model in models]),
        "agreement": adjusted_rand_score(*(model.labels_ for model in models)),
    }


def run():
    generated = [generate_set(N_GENERATED_SETS + seed) for seed in range(N_FRESH_SETS)]
    all_suites = {
        "Tables": [*suites.load_r_tables(), *suites.load_keel_tables()],
        "Generated": [dataset for dataset in generated if dataset.name != "noise"],
        "Noise": [dataset for dataset in generated if dataset.name == "noise"],
    }
    scores = []
    for omitted, values in ABLATIONS.items():
        print(omitted, flush=True)
        for suite, datasets in all_suites.items():
            with patch_constants(values):
                results = [evaluate_set(dataset) for dataset in datasets]
            means = {key: round(np.mean([row[key] for row in results]), 4) for key in results[0]}
            scores.append({"omitted": omitted, "suite": suite, "sets": len(datasets), **means})
    return {"scores": scores}
