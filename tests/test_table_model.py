"""``TableModel`` on arrays and DataFrames."""

import numpy as np
import pandas as pd

from solisom.table_model import TableModel


def test_one_extreme_outlier_does_not_hide_the_clusters():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[100:, 0] += 12
    X[0, 0] = 1e6
    model = TableModel(max_neurons=16, random_state=0).fit(X)
    results = model.annotate(X)
    assert results["novelty"].idxmax() == 0
    for labels in results["cluster"], model.map_.predict(X):
        assert not set(labels[1:100]) & set(labels[100:])


def test_table_prepared_during_fit_gives_the_results_of_annotate():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    table["dose"] = [5000] + [5] * 59
    table.loc[1, "a"] = 1e6
    table.loc[2, "b"] = np.nan
    table.loc[3] = np.nan
    table.loc[4, ["a", "b"]] = np.nan
    table.index = np.arange(60) // 2  # Rows must be matched by position, not by label.
    model = TableModel(max_neurons=9, random_state=0)
    results = model.annotate_prepared(model.fit_prepare_table(table))
    pd.testing.assert_frame_equal(results, model.annotate(table), check_exact=True)
    assert np.flatnonzero(results["novelty"].isna()).tolist() == [3, 4]
    assert model.predict(table.iloc[3:5]).tolist() == [-1, -1]
