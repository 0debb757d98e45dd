"""The clusters that ``analyze`` finds by default, and the divisions that it offers for one."""

import numpy as np
import pandas as pd
import pytest

from analysis.report_assertions import load_report, read_html_table
from solisom import datasets
from solisom._utils.files import PROJECT
from solisom.analysis.analyze import analyze_file
from solisom.table_model import TableModel
from solisom.tables import read_table
from solisom.text_model import TextModel

FAULTS = PROJECT / "tests" / "faults"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("idle", 2),
        ("ratings", 1),
        ("replicates", 3),
        ("copies", 3),
        ("few-flags", 2),
        ("five-segments", 5),
    ],
)
def test_table_has_the_expected_cluster_count(name, expected):
    table = read_table(FAULTS / f"{name}.csv").variables
    labels = TableModel(max_neurons=16, random_state=0).fit(table).predict(table)
    assert len(set(labels)) == expected


def test_a_few_hundred_texts_give_about_as_many_groups_as_intents():
    corpus = datasets.corpus("snips")
    samples = (corpus.text.sample(300, random_state=seed) for seed in range(5))
    counts = [TextModel(random_state=0).fit(texts).clusterer_.n_clusters_ for texts in samples]
    assert 5 <= np.median(counts) <= 10


@pytest.mark.parametrize("kind", ["measurements", "categories", "text"])
def test_offered_divisions_are_those_that_the_clusters_option_gives(kind, tmp_path):
    rng = np.random.default_rng(0)
    words = rng.choice([f"word{index}" for index in range(60)], (300, 8))
    tables = {
        "measurements": pd.DataFrame(rng.normal(size=(300, 3))),
        "categories": pd.DataFrame(rng.choice(list("abc"), (300, 8))),
        "text": pd.DataFrame(map(" ".join, words)),
    }
    tables[kind].add_prefix("x").to_csv(tmp_path / "noise.csv", index=False)
    options = {"text": "x0"} if kind == "text" else {"max_neurons": 9}
    analyze_file(tmp_path / "noise.csv", tmp_path / "default", **options)
    page, rows = load_report(tmp_path / "default")
    assert set(rows["cluster"]) == {0}
    assert "blend into each other" in page.text

    analyze_file(tmp_path / "noise.csv", tmp_path / "three", clusters=3, **options)
    divided_page, divided_rows = load_report(tmp_path / "three")
    offered_sizes = read_html_table(page, "3 groups").iloc[:, 0].astype(int)
    assert offered_sizes.tolist() == np.bincount(divided_rows["cluster"]).tolist()
    assert "blend into each other" not in divided_page.text
