"""Missing-value sentinels such as -999 are rejected until an option declares their meaning."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from solisom.tables import read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"


def read_column(directory, values):
    path = directory / "table.csv"
    pd.DataFrame({"x": values}).to_csv(path, index=False)
    return read_table(path)


def test_sentinel_is_rejected_unless_declared_missing_or_real():
    path = FIXTURE_DIRECTORY / "sentinel.csv"
    with pytest.raises(ValueError, match=r"--na -999 if it is one, or --real -999"):
        read_table(path)
    is_missing = np.isnan(read_table(path, na=["-999"]).data)
    assert is_missing.any()
    np.testing.assert_array_equal(is_missing, read_table(path, real=[-999]).data == -999)


@pytest.mark.parametrize("values", [[1, 2, 3, 9999, 9999], [1, 500, 3000, -99], [-5, 2, 3, -999.9]])
def test_sentinel_far_outside_the_column_range_is_rejected(tmp_path, values):
    with pytest.raises(ValueError, match="code for a missing value"):
        read_column(tmp_path, values)


@pytest.mark.parametrize("values", [[-90, 20, 50, -99], [60, 80, 99, 99], [1, 2, 3, 999]])
def test_sentinel_near_the_column_range_or_single_high_value_is_accepted(tmp_path, values):
    assert list(read_column(tmp_path, values).data[:, 0]) == values
