"""Figures, tables and players, on a page of their own in a real browser."""

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from solisom import markup
from solisom.plots import style
from solisom.study.page import plain

SPECIAL_TEXT = '<b>"a" & $x^$ *b* [c](d) `e` _f_ {g} | \\'


def draw_digit(level=1, color="red"):
    fig = Figure(figsize=(1, 1))
    fig.text(0.2, 0.5, str(level), color=color)
    return fig


@pytest.fixture
def open_page(browser):
    def open_page(part, **options):
        page = browser.new_page(**options)
        page.set_content(markup.render_document(SPECIAL_TEXT, [part]))
        return page

    return open_page


def test_text_stays_text(open_page):
    frame = pd.DataFrame({SPECIAL_TEXT: [SPECIAL_TEXT]}, index=[SPECIAL_TEXT])
    player = markup.render_player(
        lambda _: draw_digit(), {SPECIAL_TEXT: [SPECIAL_TEXT, "b"]}, SPECIAL_TEXT, SPECIAL_TEXT
    )
    page = open_page(
        markup.render_table(frame, SPECIAL_TEXT, True)
        + markup.render_figure(draw_digit(), SPECIAL_TEXT, SPECIAL_TEXT)
        + player
    )
    assert page.locator("b").count() == 0
    assert page.locator("h1, td, figcaption").all_inner_texts() == [SPECIAL_TEXT] * 6
    assert page.locator("img").first.get_attribute("alt") == SPECIAL_TEXT
    assert (
        open_page(markup.Markup(MarkdownIt().render(plain(SPECIAL_TEXT)))).inner_text("p")
        == SPECIAL_TEXT
    )


def test_a_column_of_links_stays_links(open_page):
    frame = pd.DataFrame(
        {"page": [markup.Link(SPECIAL_TEXT, "a.html"), markup.Link("b", "b.html")]}
    )
    assert open_page(markup.render_table(frame, "Pages", True)).locator("a").all_inner_texts() == [
        SPECIAL_TEXT,
        "b",
    ]


def test_a_label_is_never_a_formula_nor_dropped_from_the_legend():
    axes = Figure().subplots()
    axes.plot([0, 1], label=style.escape_label(f"_{SPECIAL_TEXT}"))
    assert len(axes.legend().get_texts()) == 1
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("column", "ascending", "descending"),
    [("number", "dcab", "acdb"), ("shape", "cbda", "adbc")],
)
def test_sorting_goes_by_value_with_missing_values_last(open_page, column, ascending, descending):
    frame = pd.DataFrame(
        {
            "name": list("abcd"),
            "number": [10, np.nan, 9, -2e-7],
            "shape": ["10×10", "9×12", "9×3", "10×2"],
        }
    )
    page = open_page(markup.render_table(frame, "Rows", sortable=True))
    for expected in [ascending, descending]:
        page.get_by_role("button", name=column).click()
        assert "".join(page.locator("td:first-child").all_inner_texts()) == expected


def test_a_player_shows_the_chosen_frame_and_a_still_without_scripts(open_page):
    controls = {"Level": [0.5, 1, 2], "Colour": ["red", "blue"]}
    player = markup.render_player(draw_digit, controls, "Caption", "A digit", start={"Level": 1})
    static_page = open_page(player, java_script_enabled=False)
    assert (
        static_page.locator("img:visible").get_attribute("alt") == "A digit (Level: 1, Colour: red)"
    )
    assert static_page.locator("input:visible").count() == 0

    page = open_page(player)
    page.get_by_role("slider", name="Level").fill("0")
    page.get_by_role("combobox", name="Colour").select_option(label="blue")
    assert page.locator("img:visible").get_attribute("alt") == "A digit (Level: 0.5, Colour: blue)"
    assert page.inner_text("output") == "0.5"


def test_cell_values_are_formatted():
    values = [0.123456, 12345.6, 1.3428e-6, np.int64(2017), np.True_, None, np.nan, (3, 4)]
    expected = ["0.1235", "12346", "1.343e-06", "2017", "yes", "–", "–", "(3, 4)"]
    assert [markup.format_value(value) for value in values] == expected
