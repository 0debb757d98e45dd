"""Which columns are identifiers, which markers are categories, and the advice in errors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from solisom.tables import read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"


def read_column(directory, name, values, **options):
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(len(values)), name: values})
    frame.to_csv(directory / "table.csv", index=False)
    return read_table(directory / "table.csv", **options)


def test_phone_calls_are_a_measurement():
    assert "phone_calls" in read_table(FIXTURE_DIRECTORY / "count-columns.csv").feature_names


@pytest.mark.parametrize(
    ("name", "low", "high", "role"),
    [
        ("PhoneMinutes", 100, 9000, None),
        ("calls_by_phone", 0, 20, None),
        ("sku_count", 1, 500, None),
        ("zip files", 0, 9, None),
        ("id_count", 0, 9, None),
        ("visits_to_date", 0, 30, None),
        ("phone", 5550000, 5559999, "identifier"),
        ("phone_home", 5550000, 5559999, "identifier"),
        ("billing_zip", 501, 99999, "identifier"),
        ("postal code", 100, 999, "identifier"),
        ("id_store", 1, 9, "identifier"),
        ("store_id", 1, 9, "identifier"),
    ],
)
def test_name_and_values_determine_the_identifier_role(tmp_path, name, low, high, role):
    values = np.random.default_rng(0).integers(low, high, 40)
    assert read_column(tmp_path, name, values).carried.get(name) == role


def test_region_na_is_a_category_unless_declared_missing():
    path = FIXTURE_DIRECTORY / "region.csv"
    assert read_table(path).categories["region"].tolist() == ["NA", "EU", "APAC"] * 10
    assert read_table(path, na=["NA"]).categories["region"].isna().sum() == 10


@pytest.mark.parametrize(
    ("values", "missing"),
    [
        (["+", "-"], []),
        (["++", "+", "-", "--", "NA"], ["NA"]),
        (["NA", "EMEA", "LATAM", "N/A", ""], ["N/A", ""]),
        (["NA", "EU", "Other"], []),
        (["Na", "K", "Ca"], []),
        (["yes", "no", "NA", "-"], ["NA", "-"]),
        (["TRUE", "FALSE", "NA"], ["NA"]),
        (["MALE", "FEMALE", "NA", "."], ["NA", "."]),
        (["M", "F", "NA"], ["NA"]),
    ],
)
def test_marker_is_a_category_if_it_resembles_the_others(tmp_path, values, missing):
    is_missing = read_column(tmp_path, "kind", values * 8).categories["kind"].isna()
    assert is_missing.tolist() == [value in missing for value in values] * 8


@pytest.mark.parametrize("end_labels", [("1 - Poor", "7 - Superb"), ("Poor (1)", "Superb (7)")])
def test_error_for_labelled_ratings_suggests_categories_not_na(tmp_path, end_labels):
    values = [end_labels[0], *"23456", end_labels[1]] * 6
    with pytest.raises(ValueError, match="--categories") as error:
        read_column(tmp_path, "rating", values)
    assert "--na" not in str(error.value)
    table = read_column(tmp_path, "rating", values, categories=["rating"])
    assert table.categories["rating"].tolist() == values


@pytest.mark.parametrize(
    ("suffix", "method_name"), [("parquet", "to_parquet"), ("csv", "to_csv"), ("xlsx", "to_excel")]
)
@pytest.mark.parametrize("level_count", [1, 2])
def test_pandas_index_with_duplicates_is_not_a_feature(tmp_path, suffix, method_name, level_count):
    frame = pd.read_parquet(FIXTURE_DIRECTORY / "repeated-index.parquet")
    frame = frame.set_index([frame.index] * level_count)
    path = tmp_path / f"table.{suffix}"
    getattr(frame, method_name)(path)
    assert read_table(path).feature_names == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "expected_shape"),
    [("uuid-column.parquet", (30, 3)), ("survey.csv", (40, 4)), ("id-used.data", (60, 3))],
)
def test_identifiers_and_extra_header_rows_are_excluded_from_the_data(name, expected_shape):
    assert read_table(FIXTURE_DIRECTORY / name).data.shape == expected_shape
