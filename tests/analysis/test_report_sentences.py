"""Each sentence of a report is true of the rows that it names."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from analysis.report_assertions import (
    assert_table_report,
    assert_text_report,
    load_report,
    read_html_table,
)
from solisom import load, markup
from solisom._utils.files import PROJECT
from solisom.analysis import report
from solisom.analysis.analyze import EXAMPLE, analyze_file, report_on
from solisom.analysis.outliers import find_deviating_columns
from solisom.tables import read_table

PENGUINS = PROJECT / "tests" / "faults" / "penguins_mixed.csv"
CORPORA = PROJECT / "data" / "corpora"


@pytest.fixture
def figures(monkeypatch):
    """The Matplotlib figures of the reports that a test renders, by their alt text."""
    figures = {}
    render_figure = markup.render_figure

    def record_figure(figure, caption, alt):
        figures[alt] = figure
        return render_figure(figure, caption, alt)

    monkeypatch.setattr(markup, "render_figure", record_figure)
    return figures


@pytest.mark.parametrize(
    ("path", "options"),
    [
        (EXAMPLE, {"label": "cultivar"}),
        (PENGUINS, {}),
        (PENGUINS, {"columns": ["island", "sex", "species", "bill_depth_mm", "body_mass_g"]}),
    ],
    ids=["wines", "penguins", "penguins with categories"],
)
def test_table_report_is_true(path, options, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_COMPARED_ROWS", 100)  # Medians and shares must stay exact.
    analyze_file(path, tmp_path, max_neurons=9, clusters=3, **options)
    assert_table_report(tmp_path, options.get("label"))


def test_reason_skips_columns_in_which_similar_rows_disagree_or_have_no_value(tmp_path):
    rng = np.random.default_rng(0)
    answers = np.tile(np.array(list("abc"), dtype=object)[np.arange(300) % 3, None], 8)
    is_noise = rng.random(answers.shape) < 0.06
    answers[is_noise] = rng.choice(["a", "b", "c", ""], is_noise.sum())
    table = pd.DataFrame(answers).add_prefix("q")
    table.insert(0, "month", [f"m{month}" for month in rng.integers(30, size=300)])
    table.insert(0, "optional", np.where(is_noise.any(axis=1), rng.choice(["x", "y"], 300), ""))
    table.to_csv(tmp_path / "survey.csv", index=False)
    analyze_file(tmp_path / "survey.csv", tmp_path, max_neurons=9, clusters=3)
    assert_table_report(tmp_path)
    reasons = read_html_table(load_report(tmp_path)[0], "Rows that only pass")["Reason"]
    assert len(reasons) > 5
    assert reasons.str.fullmatch(r"q\d is \w+; similar rows have [abc]").all()

    # Ties between similar rows must not depend on the rows that are scored together.
    model = load(tmp_path / "model.npz")
    rows = read_table(tmp_path / "survey.csv").variables[:10]

    def find_neighbors(batch):
        return find_deviating_columns(model, model.prepare_table(batch), batch.index)[1]

    single_results = [find_neighbors(rows[i : i + 1])[0] for i in range(len(rows))]
    np.testing.assert_array_equal(single_results, find_neighbors(rows))


def test_reason_names_the_rare_value_of_a_nearly_constant_column(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    table["dose"] = [5000] + [5] * 79
    table.to_csv(tmp_path / "doses.csv", index=False)
    analyze_file(tmp_path / "doses.csv", tmp_path, max_neurons=4)
    assert_table_report(tmp_path)
    reasons = read_html_table(load_report(tmp_path)[0], "Rows that clearly stand out")["Reason"]
    assert reasons["2"] == "dose is 5000; similar rows have 5"


@pytest.mark.parametrize(
    ("name", "row_count", "options"),
    [("snips", 6000, {"clusters": 7}), ("banking77", 1000, {"clusters": 12, "label": "label"})],
)
def test_text_report_is_true(name, row_count, options, tmp_path, figures):
    pd.read_csv(CORPORA / f"{name}.csv.gz")[:row_count].to_csv(tmp_path / "texts.csv", index=False)
    analyze_file(tmp_path / "texts.csv", tmp_path, text="text", **options)
    assert_text_report(tmp_path, options.get("label"))

    page, rows = load_report(tmp_path)
    legend = {e["data-name"]: e["style"][-7:] for e in page.select(".entry[data-kind=Cluster]")}
    dots = figures["A map of coloured dots."].axes[0].collections[0]
    expected = [legend[f"{cluster:.0f}"].lower() for cluster in rows["cluster"].dropna()]
    assert [*map(to_hex, dots.get_facecolors())] == expected
    assert len(set(legend.values())) == len(legend)


def test_histogram_marks_the_threshold_and_the_outlier_limit(figures):
    penguins = report_on(read_table(PENGUINS), 3, 9, 0)
    section = penguins.render_novelty()
    limit = float(re.search(r"stands out above ([\d.]+),", section)[1])
    lines = figures["A histogram of novelty with the threshold marked."].axes[0].lines
    positions = [line.get_xdata()[0] for line in lines]
    assert positions == pytest.approx([penguins.threshold, limit], rel=1e-3)
    assert ("No row clearly stands out" in section) == (penguins.results["novelty"].max() < limit)
