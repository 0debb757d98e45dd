"""Log transforms and one-hot encoding."""

import numpy as np
import pandas as pd

from solisom.tables import read_table
from solisom.tables.encoding import encode_table, find_log_floors


def test_encoding_matches_known_values():
    table = pd.DataFrame({"c": ["a", None, "new"], "n": [1000, 10, 0]})
    encoded = encode_table(table, {"n": 10}, {"c": {"a": 0.75, "b": 0.25}})
    assert list(encoded) == ["log10(n)", "c: a", "c: b"]
    np.testing.assert_allclose(encoded, [[3, 1, 0], [1, 0.75, 0.25], [1 - 1 / np.log(10), 0, 0]])


def test_only_wide_and_skewed_positive_columns_get_a_log_scale():
    rng = np.random.default_rng(0)
    columns = {
        "income": rng.lognormal(10, 1, 500),
        "count": np.floor(rng.lognormal(1, 2, 500)),
        "fraction": rng.random(500),
        "with_outlier": np.append(rng.normal(70, 5, 499), 7e4),
        "balance": rng.lognormal(10, 1, 500) - 1e4,
    }
    assert list(find_log_floors(pd.DataFrame(columns))) == ["income", "count"]


def test_spellings_of_one_level_are_merged_but_genotypes_are_not(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "Yes,AA\nno,Aa\n" * 5 + "yes.,aa\nNO ,aa\n")
    table = read_table(tmp_path / "t.csv").variables
    assert set(table["a"]) == {"Yes", "no"} and set(table["b"]) == {"AA", "Aa", "aa"}
    encoded = encode_table(pd.DataFrame({"a": ["YES"]}), {}, {"a": {"Yes": 0.5, "no": 0.5}})
    assert encoded.to_numpy().tolist() == [[1, 0]]
