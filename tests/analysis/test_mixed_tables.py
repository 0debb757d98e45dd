"""Analysis of tables with categories, and with columns that span orders of magnitude."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from solisom import load, table_model
from solisom._utils.files import PROJECT
from solisom.analysis.analyze import analyze_file, report_on
from solisom.analysis.apply import apply_model
from solisom.analysis.explorer import assign_label_colors
from solisom.plots.style import make_palette
from solisom.table_model import TableModel
from solisom.tables import read_table

PENGUINS = PROJECT / "tests" / "faults" / "penguins_mixed.csv"


def make_poll(row_count=240):
    """Return answers to 12 questions, 85% determined by one of three parties, and the party."""
    rng = np.random.default_rng(0)
    party = np.arange(row_count) % 3
    party_answers = rng.permuted(np.tile([0, 1, 2], (12, 1)), axis=1).T[party]
    shape = party_answers.shape
    answers = np.where(rng.random(shape) < 0.85, party_answers, rng.integers(0, 4, shape))
    return pd.DataFrame(np.array(["yes", "no", "maybe", ""])[answers]).add_prefix("q"), party


def test_categories_describe_the_penguins_and_do_not_split_them():
    table = read_table(PENGUINS, label="species")
    report = report_on(table, None, 16, 0)
    assert report.model.columns_ == table.feature_names
    assert adjusted_rand_score(report.labels, report.cluster_ids) > 0.9
    assert "island: Biscoe (100%)" in report.render_clusters()
    table_with_sex = read_table(PENGUINS, label="species", columns=[*table.feature_names, "sex"])
    assert "sex: male (100%)" in report_on(table_with_sex, None, 16, 0).render_clusters()


def test_categorical_table_is_clustered_and_apply_repeats_its_results(tmp_path):
    answers, party = make_poll()
    answers.to_csv(tmp_path / "t.csv", index=False)
    analyze_file(tmp_path / "t.csv", tmp_path, max_neurons=16)
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert adjusted_rand_score(party, rows["cluster"]) > 0.95
    new_answers = answers.iloc[:3, ::-1].rename(columns=str.upper)
    new_answers.loc[2] = "never"
    new_answers.to_csv(tmp_path / "new.csv", index=False)
    apply_model(tmp_path / "model.npz", tmp_path / "new.csv", tmp_path / "scored.csv")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert scored.iloc[:2, 12:16].equals(rows.iloc[:2, 12:16]) and scored["unusual"][2]


def test_categories_are_trained_on_if_the_measurements_form_one_cluster():
    answers, party = make_poll()
    table = (
        answers.iloc[:, :6].replace("", None).assign(x=np.random.default_rng(1).normal(size=240))
    )
    model = TableModel(n_clusters=3, max_neurons=16, random_state=0).fit(table)
    assert adjusted_rand_score(party, model.predict(table)) > 0.9


def test_analysis_validates_and_encodes_the_table_once(tmp_path, monkeypatch):
    spies = {
        name: Mock(wraps=getattr(table_model, name)) for name in ("validate_data", "encode_table")
    }
    for name, spy in spies.items():
        monkeypatch.setattr(table_model, name, spy)
    analyze_file(PENGUINS, tmp_path, max_neurons=4, clusters=3)
    assert "similar rows have" in (tmp_path / "report.html").read_text("utf-8")
    assert [spy.call_count for spy in spies.values()] == [1, 1]


def test_log_transform_separates_clusters_and_is_reported(tmp_path):
    labels = np.arange(300) % 3
    sales = 30.0**labels * np.random.default_rng(0).lognormal(0, 0.2, (2, 300))
    pd.DataFrame({"a": sales[0], "b": sales[1]}).to_csv(tmp_path / "t.csv", index=False)
    analyze_file(tmp_path / "t.csv", tmp_path, max_neurons=16)
    assert adjusted_rand_score(labels, pd.read_csv(tmp_path / "rows.csv")["cluster"]) == 1
    assert "log scale, as their values span" in (tmp_path / "report.html").read_text("utf-8")
    scores = load(tmp_path / "model.npz").annotate(pd.DataFrame({"a": [0, -5], "b": 1}))
    assert np.isfinite(scores["novelty"]).all() and scores["novelty"].is_monotonic_increasing


def test_apply_rejects_rows_in_another_unit(tmp_path):
    path = Path(shutil.copy(PENGUINS.with_name("units-in-cells.csv"), tmp_path))
    analyze_file(path, tmp_path, max_neurons=9)
    path.write_text(path.read_text().replace(" mm", " cm"))
    with pytest.raises(ValueError, match="is in cm, but the model's was in mm"):
        apply_model(tmp_path / "model.npz", path, tmp_path / "scored.csv")


def test_label_colors_are_unique_and_match_their_clusters():
    clusters = np.array([0, 0, 0, 1, 1, 1])
    labels = np.array(list("zzbaaa"))
    colors = assign_label_colors(clusters, labels)
    assert [colors[label] for label in "zab"] == make_palette(3)
    assert len(set(make_palette(100))) == 100
