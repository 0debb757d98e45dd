"""Reports on synthetic tables with outliers, typing errors and rare flags."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from solisom.analysis.analyze import EXAMPLE
from solisom.analysis.descriptions import describe_measurements
from solisom.analysis.report import Report
from solisom.table_model import TableModel
from solisom.tables import read_table

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"


def build_report(path):
    table = read_table(path)
    return Report(table, TableModel(random_state=0).fit(table.variables))


def extract_cluster_descriptions(path):
    section = html.unescape(build_report(path).render_clusters())
    return set(re.findall(r"(?:high|low|middling) \w+", section))


def test_duplicated_outliers_have_the_highest_novelty():
    report = build_report(FIXTURE_DIRECTORY / "repeated-outlier.csv")
    outlier_rows = set(report.rows.index[-3:])
    assert set(report.results.novelty.nlargest(3).index) == outlier_rows
    extreme_rows = report.unusual[report.unusual.stands_out]
    assert set(extreme_rows.index) == outlier_rows
    assert set(extreme_rows.odd_column) == {"weight"}
    pattern = r"weight is 250.0; similar rows have about ([0-9.]+)"
    neighbor_weights = re.findall(pattern, report.render_novelty())
    assert len(neighbor_weights) == 3
    assert all(float(weight) < 100 for weight in neighbor_weights)


def test_reported_neighbor_value_occurs_in_the_data():
    report = build_report(FIXTURE_DIRECTORY / "similar-rows.csv")
    pattern = r"len is 60.0; similar rows have about ([0-9.]+)"
    [neighbor_length] = re.findall(pattern, report.render_novelty())
    assert float(neighbor_length) in set(report.rows.len)
    assert float(neighbor_length) < 12  # The outlier's wid is 16.


def test_one_typing_error_does_not_change_the_cluster_descriptions(tmp_path):
    wines = pd.read_csv(EXAMPLE, dtype=str)
    wines.loc[wines.iloc[:, 0] == "006", "hue"] = "104"
    wines.to_csv(tmp_path / "typo.csv", index=False)
    expected = extract_cluster_descriptions(EXAMPLE)
    assert expected
    assert extract_cluster_descriptions(tmp_path / "typo.csv") == expected


@pytest.mark.parametrize(
    ("cluster_values", "other_values", "expected"),
    [
        ([1] * 95, [0] * 5, "high x (1)"),  # A cluster this large is close to the overall mean.
        ([1] * 10, [0, 2] * 10, "middling x (1)"),
        ([0] * 6 + [50] * 4, [0] * 20, "no single column"),
        ([1, 2, 3, 4, 5] * 2 + [1e6], [10, 11, 12, 13], "low x (3)"),
        ([1, 2, np.nan], [1, 2, np.nan], "no single column"),
    ],
)
def test_cluster_description_matches_its_rows(cluster_values, other_values, expected):
    rows = pd.DataFrame({"x": cluster_values + other_values})
    cluster_mask = np.arange(len(rows)) < len(cluster_values)
    assert describe_measurements(rows, rows.rank(pct=True), cluster_mask) == expected


def test_rare_flags_do_not_split_the_clusters():
    report = build_report(FIXTURE_DIRECTORY / "flags.csv")
    assert adjusted_rand_score(np.arange(300) % 3, report.cluster_ids) == 1
