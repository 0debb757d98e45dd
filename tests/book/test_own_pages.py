"""The report on a table and the summary of a sweep, each opened from disk without a network."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from solisom.analysis.analyze import analyze_file
from solisom.study.sweep.command import run_sweep

pytestmark = pytest.mark.book

LABEL = "</script><img src=x onerror=alert(1)>'\\n\"é"


@pytest.fixture(params=[1280, 375], ids=["desktop", "phone"])
def open_standalone(request, browser, tmp_path):
    """A function that opens a copy of an HTML file, which must make no other request."""
    page = browser.new_page(viewport={"width": request.param, "height": 720})
    errors = []
    requested_urls = []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda page_request: requested_urls.append(page_request.url))

    def open_copy(path):
        page.goto(shutil.copy(path, tmp_path / "standalone.html").as_uri())
        return page

    yield open_copy
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param
    assert not errors
    assert not [url for url in requested_urls if not url.endswith("standalone.html")]
    page.close()


class ReportOutput(NamedTuple):
    path: Path
    rows: pd.DataFrame


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report on 25 blobs of 30 rows."""
    directory = tmp_path_factory.mktemp("report")
    blobs = np.arange(750) % 25
    X = np.random.default_rng(0).normal(size=(750, 2)) + 20 * np.c_[blobs // 5, blobs % 5]
    table = pd.DataFrame(X, columns=["x", "y"]).assign(kind=[f"{LABEL} {i}" for i in blobs])
    table.to_csv(directory / "t.csv", index=False)
    analyze_file(directory / "t.csv", directory, label="kind", clusters=25)
    rows = pd.read_csv(directory / "rows.csv")
    return ReportOutput(directory / "report.html", rows.set_index("file_row_number"))


@pytest.fixture
def page(browser):
    page = browser.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error.message))
    yield page
    page.close()
    assert not errors


def assert_rows_listed(page, row_numbers):
    expect(page.locator(".explorer td:first-child")).to_have_text([*map(str, row_numbers)])


def test_click_on_cell_cluster_or_label_lists_its_rows(page, report):
    path, rows = report
    page.goto(path.as_uri())
    row, column = rows.value_counts(["som_row", "som_col"]).index[-1]
    page.locator(f'polygon[data-name="({row}, {column})"]').first.click()
    assert_rows_listed(page, rows.query("som_row == @row and som_col == @column").index)

    page.locator('button[data-kind="Cluster"][data-name="7"]').click()
    assert_rows_listed(page, rows.query("cluster == 7").index)
    assert page.get_by_role("status").inner_text() == "Cluster 7 has 30 rows."

    page.get_by_role("button", name=f"{LABEL} 12 ").click()
    assert_rows_listed(page, rows.index[rows["kind"] == f"{LABEL} 12"])
    assert LABEL in page.locator(".explorer tbody").inner_text()


@pytest.mark.parametrize("has_other_listing", [False, True])
def test_click_without_matching_listing_shows_the_row_count_and_file_name(
    page, report, tmp_path, has_other_listing
):
    if has_other_listing:
        report.rows[["x", "y"]][:20].to_csv(tmp_path / "other.csv", index=False)
        analyze_file(tmp_path / "other.csv", tmp_path, max_neurons=4)
    page.goto(shutil.copy(report.path, tmp_path / "standalone.html").as_uri())
    button = page.locator('button[data-kind="Cluster"][data-name="7"]')
    button.click()
    expect(page.get_by_role("status")).to_contain_text("30 rows. The list needs the report-rows.js")
    assert_rows_listed(page, [])

    shutil.copy(report.path.with_name("report-rows.js"), tmp_path)
    button.click()
    assert_rows_listed(page, report.rows.query("cluster == 7").index)


def test_report_in_the_notebook_has_no_interactive_elements(page, report):
    notebook = json.loads(report.path.with_name("analyze.ipynb").read_bytes())
    [output] = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
    page.set_content(output["data"]["text/html"])
    assert page.locator(".entry:visible").count() == 50
    assert page.locator("script, button, [role=button], [role=status]").count() == 0
    assert page.locator("polygon").first.evaluate("e => getComputedStyle(e).cursor") == "auto"


def test_each_of_25_clusters_is_described_and_has_the_color_of_its_label(open_standalone, report):
    page = open_standalone(report.path)
    rows = report.rows
    assert page.locator("section", has_text="What sets it apart").locator("tbody tr").count() == 25
    colors = page.locator(".panels button").evaluate_all(
        "all => Object.fromEntries(all.map(b => [b.dataset.name, b.style.cssText]))"
    )
    assert len(set(colors.values())) == 25
    assert page.locator(".explorer svg").first.bounding_box()["height"] > 100
    assert all(colors[kind] == colors[str(i)] for kind, i in rows[["kind", "cluster"]].values)
    assert page.get_by_text("similar rows have").count() == rows["unusual"].sum() > 10


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep")
    grid = {"sigma": [0.1, 0.2], "lam": [1.5, 2.0], "seed": [0, 1], "quick": [True]}
    run_sweep("soli", grid, directory)
    return directory / "summary.html"


def test_summary_starts_with_the_best_setting_and_plots_the_selected_metric(
    open_standalone, summary
):
    page = open_standalone(summary)
    assert page.locator("table").first.bounding_box()["y"] < 500
    assert page.locator("table").first.get_by_text("★").count()
    visible_image = page.locator("figure:has(select) img:visible").first
    initial_alt = visible_image.get_attribute("alt")
    page.locator("select").first.select_option(index=1)
    assert visible_image.get_attribute("alt") != initial_alt
