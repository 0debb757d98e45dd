"""Growing neural gas beside minigng, with the same settings, and neural gas beside a NumPy loop."""

from functools import partial

import numpy as np
from minigng import MiniGNG

from benchmarks.timing import measure_best_time
from solisom import datasets
from solisom.baselines import GrowingNeuralGas, NeuralGas
from solisom.som.winners import nearest

NEURON_COUNT = 100
STEP_COUNT = 40_000
INSERTION_INTERVAL = 200


def fit_minigng(X, steps):
    peer = MiniGNG(
        n_epochs=steps // len(X),
        sigma=INSERTION_INTERVAL,
        max_units=NEURON_COUNT,
        eps_b=0.05,
        eps_n=0.0006,
        max_edge_age=88,
        d=0.9995,
    )
    return np.array([unit.prototype for unit in peer.fit(X).units])


def fit_numpy_loop(X, steps):
    rng = np.random.default_rng(0)
    neurons = rng.permutation(X)[:NEURON_COUNT]
    schedule = zip(np.geomspace(0.5, 0.005, steps), np.geomspace(10, 0.01, steps), strict=True)
    ranks = np.arange(NEURON_COUNT)
    for x, (rate, decay_length) in zip(rng.choice(X, steps), schedule, strict=True):
        differences = x - neurons
        order = np.einsum("ij,ij->i", differences, differences).argsort()
        neurons[order] += (rate * np.exp(-ranks / decay_length))[:, None] * differences[order]
    return neurons


def fit_solisom(estimator_class, X, steps):
    return (
        estimator_class(NEURON_COUNT, n_steps=steps, random_state=0, progress=False).fit(X).neurons_
    )


PAIRS = [
    (
        "growing neural gas",
        partial(GrowingNeuralGas, interval=INSERTION_INTERVAL),
        "minigng",
        fit_minigng,
    ),
    ("neural gas", NeuralGas, "NumPy loop", fit_numpy_loop),
]


def run():
    rows = []
    for name in ("soli_2", "abalone", "digits"):
        X = datasets.load(name).data
        steps = STEP_COUNT // len(X) * len(X)
        for model, estimator_class, peer, fit_peer in PAIRS:
            seconds, neurons_of_solisom = measure_best_time(
                partial(fit_solisom, estimator_class, X, steps)
            )
            peer_seconds, neurons_of_peer = measure_best_time(partial(fit_peer, X, steps))
            rows.append(
                {
                    "model": model,
                    "data": f"{name}, {len(X):,} × {X.shape[1]}",
                    "peer": peer,
                    "seconds": seconds,
                    "peer_seconds": peer_seconds,
                    "speedup": peer_seconds / seconds,
                    "quantization_error": float(nearest(X, neurons_of_solisom)[1].mean()),
                    "peer_quantization_error": float(nearest(X, neurons_of_peer)[1].mean()),
                }
            )
    return {"training": rows}
