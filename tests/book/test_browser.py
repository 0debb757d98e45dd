"""Every page of the built book, as a reader meets it."""

import gzip
import inspect
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from sphinx_external_toc.parsing import parse_toc_yaml

from solisom._utils.files import PROJECT
from solisom.study.verdicts import judge

pytestmark = pytest.mark.book

PAGES = list(parse_toc_yaml(PROJECT / "_toc.yml"))
PHONE = {"width": 375, "height": 720}
UNWANTED_OUTPUT = re.compile(
    r"/(home|Users|root|tmp|work)/|site-packages|[A-Z]:\\|\w+Warning:|Traceback|\d%\||it/s\]"
    r"|<Figure size|<Axes|\bnan\b|np\.(float|int)\d+\(|</\w+>|&#?\w+;"
)


@pytest.fixture(scope="module")
def context(browser, address):
    context = browser.new_context(viewport=PHONE)
    context.route(lambda url: not url.startswith(address), lambda route: route.abort())
    yield context
    context.close()


@pytest.fixture(scope="module", params=PAGES)
def visit(request, context, address):
    """One page, loaded once for all its checks, with its requests and errors."""
    page = context.new_page()
    errors = []
    requests = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{address}{request.param}.html")
    page.evaluate(
        "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready }"
    )
    yield SimpleNamespace(page=page, errors=errors, requests=requests)
    page.close()


def resolve_url(url, site, address):
    return site / unquote(urlsplit(url).path).removeprefix(urlsplit(address).path)


@cache
def measure_compressed_size(file: Path):
    return len(gzip.compress(file.read_bytes(), 6))


@cache
def read_anchors(file: Path):
    return set(re.findall(r' id="([^"]+)"', file.read_text(encoding="utf-8")))


def evaluate_all(page, selector, expression):
    return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")


def test_loads_cleanly_from_its_own_host_within_3_mb(visit, site, address):
    assert visit.errors == []
    assert [url for url in visit.requests if not url.startswith(address)] == []
    files = {resolve_url(url, site, address) for url in visit.requests}
    assert sum(map(measure_compressed_size, files)) <= 3_000_000


def test_internal_links_resolve(visit, site, address):
    for url in set(evaluate_all(visit.page, "a[href]", "e.href")):
        if urlsplit(url).netloc == urlsplit(address).netloc:
            assert url.startswith(address)
            file = resolve_url(url, site, address)
            anchor = unquote(urlsplit(url).fragment)
            assert file.is_file(), url
            assert not anchor or anchor in read_anchors(file), url


def test_maths_is_typeset(visit):
    raw = evaluate_all(
        visit.page, "article .math:not(:has(mjx-container)), mjx-merror", "e.textContent"
    )
    assert raw == []
    prose = " ".join(evaluate_all(visit.page, "article p, figcaption", "e.innerText"))
    assert not re.search(r"\$[^$]*\\[a-z]+[^$]*\$", prose)


def test_figures_have_captions_and_alt_text(visit):
    for alt, width in evaluate_all(visit.page, "article img", "[e.alt, e.naturalWidth]"):
        assert len(alt.split()) >= 4
        assert width > 0
    assert all(evaluate_all(visit.page, "article img", "!!e.closest('figure')"))
    assert all(evaluate_all(visit.page, "figure", "e.querySelector('figcaption')?.innerText"))


def test_outputs_hold_no_paths_warnings_or_progress_bars(visit):
    # The claims page displays the source code of its rule, which contains "np.nan".
    selector = ".cell_output:not(#the-rule *)"
    for text in evaluate_all(visit.page, selector, "e.innerText"):
        assert not UNWANTED_OUTPUT.search(text)


def test_an_experiment_is_shown_and_figure_code_is_folded(visit):
    shown = "".join(evaluate_all(visit.page, ".cell > .cell_input", "e.innerText"))
    assert not re.search(r"page\.(figure|table|player|text)", shown)
    assert evaluate_all(visit.page, ".tag_injected-parameters", "e.textContent") == []
    if re.search(r"/(soli-\d|gasom-(wine|corner))\.html", visit.page.url):
        assert "dataset = " in shown and re.search(r"\.fit(_neurons)?\(", shown)


def test_fits_a_phone(visit):
    assert visit.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_each_control_changes_its_figure(visit):
    for figure in visit.page.locator("figure:has(.controls)").all():
        for control in figure.locator("input, select").all():
            frames = {figure.locator("img:visible").get_attribute("src")}
            for key in ["Home", "End"]:
                control.press(key)
                frames.add(figure.locator("img:visible").get_attribute("src"))
            assert len(frames) > 1, figure.locator("figcaption").inner_text()
    for table in visit.page.locator("table.sortable:has(tbody tr + tr)").all():
        orders = set()
        for button in table.locator("th button").all()[:3]:
            for _ in range(2):
                button.click()
                orders.add(table.locator("tbody").inner_text())
        assert len(orders) > 1


def test_search_finds_topographic_error(context, address):
    page = context.new_page()
    page.goto(f"{address}search.html?q=topographic+error")
    page.locator("#search-results li a").first.click()
    page.wait_for_url(lambda url: "search.html" not in url)
    assert re.search("topographic.error", page.locator("article").inner_text(), re.IGNORECASE)


def test_the_menu_opens_on_a_phone(context, address):
    page = context.new_page()
    page.goto(f"{address}index.html")
    page.locator(".primary-toggle:visible").first.click()
    page.get_by_role("link", name="Errata").click(timeout=10_000)
    page.wait_for_url("**/errata.html")


@pytest.mark.parametrize(
    ("query", "expected_target"),
    [
        ("GASOM Figure 1", "gasom-results.html#figure-1"),
        ("SOLI Table 1", "soli-results.html#table-1"),
        ("SOLI Figure 7", "soli-6.html"),
        ("Figure 2", "soli-1.html"),
    ],
)
def test_search_leads_to_exhibit_without_script_error(context, address, query, expected_target):
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(f"{address}search.html?q={query}", wait_until="networkidle")
    page.get_by_text("Search finished").wait_for()
    top_results = page.locator("#search-results li:nth-child(-n + 4)")
    entries = top_results.filter(has=page.locator("a[href*='exhibits.html#']"))
    assert query in entries.first.locator(".context").inner_text()
    assert errors == []
    targets = [link.get_attribute("href") for link in entries.locator("a").all()]
    page.goto(address + targets[0])
    links = ", ".join(f"li:has(#{urlsplit(target).fragment}) a" for target in targets)
    assert expected_target in " ".join(evaluate_all(page, links, "e.href"))


def test_exhibits_page_lists_every_figure_and_table(context, address):
    page = context.new_page()
    page.goto(f"{address}exhibits.html")
    counts = {"GASOM Figure": 3, "GASOM Table": 3, "SOLI Figure": 8, "SOLI Table": 2}
    expected = [f"{kind} {index + 1}." for kind, count in counts.items() for index in range(count)]
    assert page.locator(".cell_output li:has(a) strong").all_inner_texts() == expected


def test_claims_page_shows_source_of_rule(context, address):
    page = context.new_page()
    page.goto(f"{address}claims.html")
    assert inspect.getsource(judge) in page.locator("#the-rule .cell_output pre").inner_text()


def test_search_quotes_no_code(context, address):
    page = context.new_page()
    page.goto(f"{address}search.html?q=activation", wait_until="networkidle")
    page.get_by_text("Search finished").wait_for()
    quoted = " ".join(page.locator("#search-results .context").all_inner_texts())
    assert "activation" in quoted and not re.search(r"Show code|import |page\.", quoted)


def test_on_a_phone_a_wide_table_keeps_its_names_in_view_and_a_figure_grows(context, address):
    page = context.new_page()
    page.goto(f"{address}gasom-results.html")
    frame = page.locator("#table-2 .scroll")
    frame.evaluate("e => { e.scrollIntoView(); e.scrollTo(9999, 9999) }")
    box = frame.bounding_box()
    assert frame.locator("tbody tr:last-child td").first.bounding_box()["x"] >= box["x"] - 1
    assert frame.locator("thead").bounding_box()["y"] >= box["y"] - 1
    picture = page.locator("article img").first
    before = picture.bounding_box()["width"]
    picture.click()
    assert picture.bounding_box()["width"] > 1.5 * before
