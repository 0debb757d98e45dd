"""The SOM beside fastersom and python-som: same rows, start, radii and cores."""

import time
from functools import partial
from importlib.metadata import version

import fastersom
import numpy as np
import python_som
from minisom import MiniSom
from python_som._accelerate import bmu_kernel
from sklearn.datasets import make_blobs, make_swiss_roll
from sklearn.preprocessing import scale
from tqdm import tqdm

from benchmarks.timing import measure_best_time
from solisom import SOM, datasets


def make_dataset_loader(name):
    return lambda: datasets.load(name).data


def make_blob_loader(n_rows, n_features):
    return lambda: make_blobs(n_rows, n_features, centers=20, random_state=0)[0]


def make_noise_loader(n_rows, n_features):
    return lambda: np.random.default_rng(0).normal(size=(n_rows, n_features))


WORKLOADS = [
    ("main", "Corner", make_dataset_loader("corner"), (35, 45), 100),
    ("main", "Abalone", make_dataset_loader("abalone"), (26, 84), 50),
    ("main", "Sonar", make_dataset_loader("sonar"), (52, 100), 50),
    ("main", "Blobs, 16 features", make_blob_loader(100_000, 16), (32, 32), 10),
    ("main", "Blobs, 256 features", make_blob_loader(20_000, 256), (30, 30), 10),
    ("noise", "Noise, 64 features", make_noise_loader(20_000, 64), (30, 30), 10),
    ("other", "Car", make_dataset_loader("car"), (40, 40), 30),
    ("other", "Wine", make_dataset_loader("wine"), (8, 8), 100),
    ("other", "Breast cancer", make_dataset_loader("breast_cancer"), (10, 12), 50),
    ("other", "Digits", make_dataset_loader("digits"), (20, 20), 30),
    (
        "other",
        "Swiss roll",
        lambda: make_swiss_roll(30_000, noise=1, random_state=0)[0],
        (60, 60),
        10,
    ),
    ("other", "Spirals on a chain", make_dataset_loader("two_spirals"), (1, 300), 50),
    ("other", "Blobs on a small map", make_blob_loader(100_000, 8), (5, 5), 10),
    ("other", "Blobs, 784 features", make_blob_loader(5000, 784), (15, 15), 10),
]


def measure_after_pause(function, repeats=5):
    """Threads of PyTorch and BLAS spin for a while after their work, and would slow the next."""
    time.sleep(0.15)
    return measure_best_time(function, repeats)


def train_solisom(X, initial_codebook, radii):
    return SOM(init=initial_codebook, schedule=radii, progress=False).fit(X)


def train_fastersom(X, initial_codebook, radii, batch_size):
    # Its radius would reach `sigma_final` one epoch after the last.
    final_radius = radii[-1] ** 2 / radii[-2]
    parameters = {"init": initial_codebook, "device": "cpu", "batch_size": batch_size}
    return fastersom.SOM(
        *initial_codebook.shape[:2], len(radii), radii[0], final_radius, **parameters
    ).fit(X)


def train_python_som(X, initial_codebook, radii, kernel):
    # It looks for its numba kernel on every search, so this setting also holds afterwards.
    python_som._som.bmu_kernel = kernel
    som = python_som.SOM(
        *initial_codebook.shape, neighborhood_radius_decay=lambda _, epoch, __: radii[epoch]
    )
    som._weights = initial_codebook.copy()
    som.train(X, len(radii), mode="batch")
    return som


def select_fastest(settings, X, initial_codebook, radii):
    """Return the setting that is fastest for two epochs on a subset of the rows."""
    rows = X[: max(2048, 2**31 // initial_codebook.size // 8)]
    return min(
        settings,
        key=lambda train: measure_after_pause(partial(train, rows, initial_codebook, radii[:2]), 2)[
            0
        ],
    )


def describe_workload(name, X, shape, epochs):
    data = "{:,}×{}".format(*X.shape)
    lattice = "{}×{}".format(*shape)
    return {"workload": name, "data": data, "map": lattice, "epochs": epochs}


def compare_libraries(workload, X, shape):
    """Return the rows of the table of training times, and of the table of inference times."""
    initial_codebook = SOM(shape, init="random", n_epochs=0, random_state=0).fit(X).codebook_
    radii = np.geomspace(max(shape) / 3, 1, workload["epochs"])
    X_float32 = X.astype(np.float32)
    batches = [partial(train_fastersom, batch_size=size) for size in (None, 512, 2048)]
    kernels = [partial(train_python_som, kernel=kernel) for kernel in (bmu_kernel, lambda: None)]
    trainers = {
        "solisom": (train_solisom, X),
        "fastersom": (select_fastest(batches, X_float32, initial_codebook, radii), X_float32),
        "python-som": (select_fastest(kernels, X, initial_codebook, radii), X),
    }
    training = []
    inference = []
    for library, (train, rows) in trainers.items():
        seconds, model = measure_after_pause(partial(train, rows, initial_codebook, radii))
        codebook = model.codebook_ if library == "solisom" else model.weights_
        evaluator = SOM(init=np.reshape(codebook, initial_codebook.shape), n_epochs=0).fit(X[:1])
        errors = {"qe": evaluator.quantization_error(X), "te": evaluator.topographic_error(X)}
        training.append({**workload, "library": library, "seconds": seconds, **errors})
        calls = [
            (name, name, rows) for name in ("predict", "quantization_error", "topographic_error")
        ]
        small_calls = [
            ("predict 50 rows", "predict", rows[:50]),
            ("predict one row", "predict", rows[:1]),
        ]
        for label, name, call_rows in [*calls, *small_calls]:
            if hasattr(model, name):
                repeats = 5 if call_rows.size > 100_000 else 50
                seconds = measure_after_pause(partial(getattr(model, name), call_rows), repeats)[0]
                inference.append(
                    {**workload, "library": library, "call": label, "seconds": seconds}
                )
    return training, inference


def compare_online_rule(name, shape, epochs):
    """Time the online rule and MiniSom's from one codebook, each with its own rate schedule."""
    X = scale(datasets.load(name).data)
    initial_codebook = SOM(shape, n_epochs=0).fit(X).codebook_
    estimator = SOM(
        init=initial_codebook, solver="online", n_epochs=epochs, random_state=0, progress=False
    )

    def train_minisom():
        peer = MiniSom(
            *initial_codebook.shape, max(shape) / 3, sigma_decay_function="linear_decay_to_one"
        )
        peer._weights = initial_codebook.copy()
        peer.train(X, epochs * len(X), random_order=True)
        return peer

    runs = {
        "solisom": measure_after_pause(partial(estimator.fit, X)),
        "MiniSom": measure_after_pause(train_minisom, 2),
    }
    return [
        {**describe_workload(name.capitalize(), X, shape, epochs), "library": library}
        | {"seconds": seconds, "qe": model.quantization_error(X), "te": model.topographic_error(X)}
        for library, (seconds, model) in runs.items()
    ]


def generate_wide_workloads(sets):
    """Yield real tables of 64 columns or more, unscaled, on a small and a larger map."""
    tables = {"digits": datasets.load("digits").data}
    for path in sorted(sets.glob("real/*.npz")) if sets else []:
        tables[path.stem] = np.load(path)["X"]
    for name, X in tables.items():
        for side in (10, 20) if X.shape[1] >= 64 else ():
            yield "wide", f"{name} on {side}×{side}", partial(X.astype, float), (side, side), 20


def run(sets=None):
    tables = {"training": [], "reading": []}
    for group, name, load, shape, epochs in tqdm([*WORKLOADS, *generate_wide_workloads(sets)]):
        X = load() if group == "wide" else scale(load())
        training, inference = compare_libraries(
            {"group": group, **describe_workload(name, X, shape, epochs)}, X, shape
        )
        tables["training"] += training
        tables["reading"] += inference
    tables["online"] = compare_online_rule("abalone", (18, 18), 4) + compare_online_rule(
        "digits", (20, 20), 4
    )
    packages = ("fastersom", "torch", "python-som", "MiniSom", "numba", "numpy")
    return tables | {"versions": [{package: version(package) for package in packages}]}
