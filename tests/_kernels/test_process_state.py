"""Fits under global settings, after a fork, and after the main thread has exited."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs

from solisom import GASOM, SOLI, SOM, SOLINoveltyDetector
from solisom.baselines import NeuralGas

X = make_blobs(300, 20, random_state=0)[0]
MODELS = [SOM(init="random"), GASOM(generations=0), SOLI(), SOLINoveltyDetector(), NeuralGas(5)]
FORK_AND_THREAD_SCRIPT = """
import multiprocessing, threading
from sklearn.datasets import make_blobs
from solisom import GASOM, SOLI, SOM, SOLINoveltyDetector

X = make_blobs(1500, 20, random_state=0)[0]

def fit_models():
    SOLINoveltyDetector().fit(X)
    GASOM(generations=0, refinements=0).fit(X)
    return int(SOM().fit(X).cluster(X, 3).max()) + 1, SOLI(random_state=0).fit(X).n_clusters_

def fit_after_main_thread():
    threading.main_thread().join()
    print(fit_models())

print(fit_models())
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(fit_models).get(120))
threading.Thread(target=fit_after_main_thread).start()
"""


def get_prototypes(model):
    return model.codebook_ if hasattr(model, "codebook_") else model.neurons_


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_unseeded_fit_depends_on_global_seed_and_not_on_transform_output(model):
    prototypes = []
    for seed, transform_output in (1, "default"), (1, "pandas"), (2, "default"):
        np.random.seed(seed)  # noqa: NPY002
        with config_context(transform_output=transform_output):
            prototypes.append(get_prototypes(clone(model).fit(X)))
    assert np.array_equal(prototypes[0], prototypes[1])
    assert not np.array_equal(prototypes[0], prototypes[2])


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its workers")
def test_fit_works_after_fork_and_after_main_thread_exits():
    command = [sys.executable, "-c", FORK_AND_THREAD_SCRIPT]
    output = subprocess.check_output(command, text=True, timeout=300)
    assert output.strip().splitlines() == ["(3, 3)"] * 3
