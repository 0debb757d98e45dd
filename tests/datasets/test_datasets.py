"""The built-in data sets, the papers' tables, and loading a file."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from solisom import datasets
from solisom._utils.files import PROJECT


def load_class_points(name, label):
    dataset = datasets.load(name)
    return dataset.data[dataset.target == label]


@pytest.mark.parametrize("name", datasets.NAMES)
def test_dataset_is_finite_has_metadata_and_reloads_identically(name):
    first = datasets.load(name)
    original_data = first.data.copy()
    first.data[:] = 0
    reloaded = datasets.load(name)
    np.testing.assert_array_equal(reloaded.data, original_data)
    assert original_data.dtype == float and np.isfinite(original_data).all()
    assert len(reloaded.feature_names) == original_data.shape[1]
    assert reloaded.target is None or len(reloaded.target) == len(original_data)
    assert all(reloaded[key] for key in ("title", "description", "source", "licence", "credit"))


def test_dataset_sizes_match_papers():
    table = datasets.paper_table("gasom_table_1").set_index("dataset")
    table.loc["glass", "n_features"] -= 1  # The paper counts the row index as a tenth feature.
    for name in datasets.GASOM_SETS:
        assert datasets.load(name).data.shape == tuple(table.loc[name])
    sizes = [len(datasets.load(name).data) for name in datasets.SOLI_SETS]
    assert sizes == list(datasets.paper_table("soli_table_1").n_samples)


def test_real_datasets_contain_known_rows():
    abalone = datasets.load("abalone")
    assert list(abalone.data[0]) == [1, 0.455, 0.365, 0.095, 0.514, 0.2245, 0.101, 0.15]
    assert list(np.bincount(abalone.data[:, 0].astype(int))) == [0, 1528, 1307, 1342]
    assert list(datasets.load("glass").data[0, :3]) == [1.52101, 13.64, 4.49]
    assert (datasets.load("sonar").target == "M").sum() == 111
    np.testing.assert_array_equal(datasets.load("wine").data, load_wine().data)
    car = datasets.load("car").data
    assert car[:2].tolist() == [[6, 6, 2, 2, 11, 9], [6, 6, 2, 2, 11, 8]]
    assert len(np.unique(car, axis=0)) == len(car)


def test_synthetic_datasets_have_expected_geometry():
    orbit = datasets.load("gingerbread_man").data
    np.testing.assert_allclose(orbit[:3], [[-0.1, 0.1], [1, -0.1], [2.1, 1]])
    corner = np.sort(np.abs(datasets.load("corner").data), axis=1)
    assert corner.min() >= 2 and corner[:, 0].max() <= 4 and corner.max() <= 12
    half_disc = load_class_points("outliers", 0) - (-30, 0)
    assert half_disc[:, 0].min() >= 0 and np.hypot(*half_disc.T).max() <= 20
    for label in range(3):
        assert np.abs(np.hypot(*load_class_points("soli_2", label).T) - (label + 1)).max() <= 0.1
    # A quarter of a disc's area lies within half its radius.
    is_inner = np.hypot(*datasets.load("soli_3").data.T) < 0.25
    assert is_inner.mean() == pytest.approx(0.25, abs=0.03)
    assert [len(load_class_points("soli_6", label)) for label in (0, 1)] == [1000, 5000]
    np.testing.assert_allclose(load_class_points("soli_6", 1).mean(axis=0), (1, 0), atol=0.02)
    np.testing.assert_allclose(load_class_points("soli_6", 1).std(axis=0), 0.25, atol=0.01)


def test_gasom_results_cover_each_dataset_and_density():
    table = datasets.paper_table("gasom_results")
    expected = {(name, density) for name in datasets.GASOM_SETS for density in ("0.5", "2", "none")}
    assert set(zip(table.dataset, table.density, strict=True)) == expected


def test_gasom_printed_tables_equal_truncated_logs():
    tables = [datasets.paper_table(name) for name in ("gasom_table_2", "gasom_table_3")]
    printed = pd.concat(tables).set_index(["dataset", "density"]).sort_index()
    logged = datasets.paper_table("gasom_results").set_index(["dataset", "density"]).sort_index()
    printed.loc[("iris", "none"), "qe"] *= 1e-6  # The paper omits this exponent.
    logged["fitness"] = (logged.qe + logged.te) / 2
    columns = ["rows", "cols", "qe", "te", "fitness"]
    np.testing.assert_allclose(printed[columns], logged[columns], rtol=0, atol=1.001e-4)
    row_counts = [len(datasets.load(name).data) for name, _ in printed.index]
    densities = row_counts / (printed.rows * printed.cols)
    np.testing.assert_allclose(printed.final_density, densities, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("wien", ValueError, "Did you mean 'wine'"),
        ("IRIS", ValueError, "Did you mean 'iris'"),
        ("", ValueError, "Choose from corner"),
        ("absent.csv", FileNotFoundError, "no file 'absent.csv'"),
        (7, TypeError, "name or a path, got int"),
    ],
)
def test_invalid_name_error_names_the_cause(name, error, message):
    with pytest.raises(error, match=message):
        datasets.load(name)


def test_label_is_rejected_for_builtin_dataset():
    with pytest.raises(ValueError, match="got label='kind' with name='iris'"):
        datasets.load("iris", label="kind")


def test_load_file_returns_numeric_columns(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("town,a,b\nAyr,1.5,2\nEly,0.5,7\nRye,4.5,3\n")
    dataset = datasets.load(str(path))
    assert dataset.data.tolist() == [[1.5, 2], [0.5, 7], [4.5, 3]]
    assert dataset.feature_names == ["a", "b"]


def test_book_lists_every_dataset_and_credits_real_ones():
    page = (PROJECT / "book" / "data.md").read_text(encoding="utf-8")
    for name in datasets.NAMES:
        dataset = datasets.load(name)
        credit = f" {dataset.credit} |" if dataset.licence == "CC BY 4.0" else ""
        assert f"| `{name}` |{credit}" in page
