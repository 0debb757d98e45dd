"""``datasets.load`` with the path of a user's file."""

import re
from pathlib import Path

import numpy as np
import pytest

from solisom import datasets
from solisom.tables import read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"


def test_class_column_is_not_a_feature():
    assert datasets.load(FIXTURE_DIRECTORY / "class-used.csv").feature_names == ["a", "b", "c"]


def test_row_without_measurements_is_dropped(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,y,kind\n1.5,2,7\n,,8\n3,4.5,9\n")
    dataset = datasets.load(path, label="kind")
    assert dataset.data.tolist() == [[1.5, 2], [3, 4.5]]
    assert list(dataset.target) == ["7", "9"]


def test_error_suggests_python_arguments():
    path = FIXTURE_DIRECTORY / "sentinel.csv"
    with pytest.raises(ValueError, match="read_table") as error:
        datasets.load(path)
    assert "--" not in str(error.value)
    assert re.findall(r"\w+=\[.*?\]", str(error.value)) == ["na=['-999']", "real=[-999]"]
    assert np.nanmin(read_table(path, na=["-999"]).data) > -999
