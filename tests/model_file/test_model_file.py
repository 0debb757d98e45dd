import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from solisom import GASOM, SOLI, SOM, SOLINoveltyDetector, load, model_file, save
from solisom.baselines import GrowingNeuralGas, NeuralGas
from solisom.model_file.codec import CLASS_MODULES

# Files that releases wrote, with the answers that they gave then.
RELEASED_ANSWERS = {
    path.parent: json.loads(path.read_text())
    for path in sorted(Path(__file__).parent.glob("format_*/answers.json"))
}
RELEASED_FILES = [
    directory / f"{name}.npz"
    for directory, content in RELEASED_ANSWERS.items()
    for name in content["answers"]
]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["größe", "=b"])
X.iloc[:30] += 8
SCALERS = [getattr(preprocessing, name)() for name in CLASS_MODULES if name.endswith("Scaler")]
STEPS = [
    *SCALERS,
    preprocessing.Normalizer(),
    preprocessing.PowerTransformer(),
    preprocessing.QuantileTransformer(n_quantiles=10),
    preprocessing.StandardScaler().set_output(transform="pandas"),
    SimpleImputer(),
    PCA(1),
    "passthrough",
]
MODELS = [
    SOM((3, 4), lattice="hexagonal", schedule=np.array([2.0, 1.0]), random_state=0),
    SOM((np.int64(2), 2), random_state=np.random.RandomState(1)),
    SOM([2, 2], schedule=range(3, 0, -1), random_state=np.random.default_rng(1)),
    GASOM(max_side=4, population=4, generations=2, random_state=0),
    SOLI(random_state=0),
    SOLI(10, sigma=1.0, solver="online", random_state=0),
    SOLINoveltyDetector(random_state=0),
    NeuralGas(5, random_state=0),
    GrowingNeuralGas(5, random_state=0),
    *(make_pipeline(step, SOM((2, 3), random_state=0)) for step in STEPS),
]


def assert_same(first, second):
    assert type(first) is type(second)
    if isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    elif isinstance(first, BaseEstimator):
        assert_same(vars(first), vars(second))
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        assert_same(list(first.values()), [second[key] for key in first])
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif isinstance(first, np.random.RandomState | np.random.Generator):
        assert first.random() == second.random()
    else:
        np.testing.assert_array_equal(first, second, strict=True)


@pytest.fixture
def path(tmp_path):
    save(SOM((2, 2), random_state=0).fit(X), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite_archive(path, edit):
    with np.load(path) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].item())
    edit(manifest, arrays)
    np.savez(path, **arrays | {"manifest": np.array(json.dumps(manifest).encode())})


@pytest.mark.parametrize("model", MODELS, ids=lambda model: str(model).split("(")[0])
def test_round_trip_restores_every_attribute(tmp_path, model):
    model = clone(model).fit(X)
    save(model, tmp_path / "no suffix")
    loaded = load(tmp_path / "no suffix")
    assert_same(model, loaded)
    np.testing.assert_array_equal(loaded.predict(X * 1.1), model.predict(X * 1.1))


def test_partial_fit_continues_after_loading(path):
    resumed = load(path).partial_fit(X)
    uninterrupted = SOM((2, 2), random_state=0).fit(X).partial_fit(X)
    np.testing.assert_array_equal(resumed.codebook_, uninterrupted.codebook_)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        save(SOM(), path)
    with pytest.raises(TypeError, match=r"model\.steps.*FunctionTransformer"):
        save(make_pipeline(preprocessing.FunctionTransformer(), SOM((2, 2))).fit(X), path)

    def raise_disk_full(file, **arrays):
        file.write(b"PK")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        save(load(path), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_corruption_is_reported_or_harmless(path):
    content = path.read_bytes()
    model = load(path)
    for offset in range(0, len(content), 13):
        path.write_bytes(content[:offset])
        with pytest.raises(ValueError, match="damaged"):
            load(path)
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :])
        try:
            loaded = load(path)
        except ValueError as error:
            assert "damaged" in str(error) or "limit" in str(error)
        else:  # Such as a member's date.
            assert_same(loaded, model)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest, arrays: manifest.update(format=4), "format 4, which is newer"),
        (lambda manifest, arrays: manifest["model"].update(estimator="Path"), "does not open"),
        (lambda manifest, arrays: manifest.update(model=[1]), "damaged"),
        (lambda manifest, arrays: arrays.pop("0"), "damaged"),
        (lambda manifest, arrays: arrays.update({"0": np.zeros(7)}), "damaged"),
        (lambda manifest, arrays: arrays.update({"0": np.array([{}])}), "damaged"),
    ],
)
def test_invalid_or_newer_file_is_refused(path, edit, message):
    rewrite_archive(path, edit)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_array_header_larger_than_its_data_is_refused(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("big.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_size_limit_applies_to_save_and_load(path, monkeypatch):
    model = load(path)
    monkeypatch.setattr(model_file, "MAX_BYTES", 500)
    with pytest.raises(ValueError, match="limit is 500"):
        load(path)
    with pytest.raises(ValueError, match="limit is 500"):
        save(model, path)


def test_a_parameter_that_an_old_file_lacks_gets_its_default(path):
    rewrite_archive(path, lambda manifest, arrays: manifest["model"]["state"].pop("learning_rate"))
    assert load(path).learning_rate == SOM().learning_rate


@pytest.mark.parametrize("file", RELEASED_FILES, ids=lambda file: file.parent.name + file.stem)
def test_released_file_gives_the_answers_it_gave_when_written(file):
    """Users keep such files. If this fails, fix `load`; never rewrite them."""
    model = load(file)
    content = RELEASED_ANSWERS[file.parent]
    for method, expected in content["answers"][file.stem].items():
        answer = getattr(model, method)(pd.DataFrame(content["rows"]))
        np.testing.assert_allclose(np.asarray(answer, dtype=float), expected, rtol=1e-5, atol=1e-6)


def test_soli_of_format_2_keeps_its_dendrogram():
    directory = Path(__file__).with_name("format_2")
    model = load(directory / "SOLI.npz")
    for cluster_count, expected in RELEASED_ANSWERS[directory]["labels_at"].items():
        assert model.labels_at(int(cluster_count)).tolist() == expected


def test_a_step_that_cannot_work_under_this_scikit_learn_is_refused_on_loading(path):
    def make_incompatible(manifest, arrays):
        manifest["written_with"]["scikit-learn"] = "0.1"
        del manifest["model"]["state"]["steps"][0]["tuple"][1]["state"]["scale_"]

    save(make_pipeline(preprocessing.StandardScaler(), SOM((2, 2))).fit(X), path)
    rewrite_archive(path, make_incompatible)
    with pytest.raises(ValueError, match=r"StandardScaler was fitted with scikit-learn 0\.1"):
        load(path)
