"""CPU time of the SOLI paper's rule on one thread: for its Table 2, and against the row count."""

import time
import timeit
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from solisom import SOLI, datasets
from solisom.soli import inhibition_gain, online_epoch

ROW_COUNTS = [375, 1500, 6000, 24_000, 96_000]
RULES = ["printed", "balanced"]
# The initial neurons fill the data's bounding box, extended by this many σ, as in the book.
MARGIN = 4


def measure_cpu_time(function):
    """Return the shortest CPU time of seven calls. Unlike wall time, it excludes other jobs."""
    return min(timeit.repeat(function, timer=time.process_time, repeat=7, number=1))


def draw_initial_neurons(X, settings):
    padding = MARGIN * settings.sigma
    shape = (settings.n_neurons, X.shape[1])
    return np.random.default_rng(0).uniform(X.min(axis=0) - padding, X.max(axis=0) + padding, shape)


def measure_table_2(settings, rule):
    """Time the training on one set for the epochs of the paper's Table 2."""
    X = datasets.load(settings.dataset).data
    model = SOLI(
        solver="online",
        inhibition=rule,
        init=draw_initial_neurons(X, settings),
        sigma=settings.sigma,
        lam=settings.lam,
        learning_rate=settings.learning_rate,
        decay=1,
        max_epochs=settings.epochs,
        tol=0,
        random_state=0,
    )
    seconds = measure_cpu_time(partial(model.fit_neurons, X))
    return {"dataset": settings.dataset, "rule": rule, "cpu_seconds": seconds}


def measure_epoch(settings, rule, row_count):
    """Time one epoch on ``row_count`` rows, drawn from a set with replacement."""
    X = np.random.default_rng(0).choice(datasets.load(settings.dataset).data, row_count)
    gain = inhibition_gain(rule, settings.lam, X.shape[1])
    neurons = draw_initial_neurons(X, settings)
    arguments = (X, neurons, settings.sigma, settings.lam, gain, settings.learning_rate)
    seconds = measure_cpu_time(partial(online_epoch, *arguments))
    return {"rows": row_count, "rule": rule, "cpu_seconds": seconds}


def run():
    table = pd.merge(datasets.paper_table("soli_table_1"), datasets.paper_table("soli_table_2"))
    settings_by_set = {settings.dataset: settings for settings in table.itertuples()}
    with threadpool_limits(1):
        return {
            "table_2": [
                measure_table_2(settings, rule)
                for settings in settings_by_set.values()
                for rule in RULES
            ],
            "epoch": [
                measure_epoch(settings_by_set["soli_6"], rule, row_count)
                for row_count in ROW_COUNTS
                for rule in RULES
            ],
        }
