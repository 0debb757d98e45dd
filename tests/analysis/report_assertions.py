"""Recompute a report's sentences from the files beside it, with none of the report's code."""

import json
import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import adjusted_rand_score


def load_report(directory):
    """Return the parsed report.html, and rows.csv indexed by the report's row numbers."""
    page = BeautifulSoup((directory / "report.html").read_text("utf-8"), "html.parser")
    rows = pd.read_csv(directory / "rows.csv", keep_default_na=False, na_values=[""])
    rows["unusual"] = rows["unusual"].eq(True)
    return page, rows.set_index("file_row_number")


def read_html_table(page, caption):
    """Return the table whose caption starts with ``caption``, indexed by its first column."""
    for figure in page.select("figure:has(td)"):
        if figure.figcaption.text.startswith(caption):
            cells = [[cell.text for cell in row.select("th, td")] for row in figure.select("tr")]
            return pd.DataFrame(cells[1:], columns=cells[0]).set_index(cells[0][0])
    return pd.DataFrame()


def parse_numbers(page, pattern):
    """Return the numbers in the only match of ``pattern``, in which # stands for a number."""
    [match] = re.finditer(pattern.replace("#", r"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)"), page.text)
    return [float(number.replace(",", "")) for number in match.groups()]


def assert_rounded(text, expected):
    assert float(text) == pytest.approx(expected, rel=6e-4, abs=1e-6)


def assert_percent(text, mask):
    if text == "over 99%":
        assert 0.99 < mask.mean() < 1
    else:
        assert float(text.removesuffix("%")) == pytest.approx(100 * mask.mean(), abs=0.501)
        assert (text == "100%") == mask.all()


def has_category(column, text):
    return column.eq(float(text) if pd.api.types.is_numeric_dtype(column) else text)


def assert_most_frequent_label(text, labels):
    name, percentage = re.fullmatch(r"(.*) \((.*)\)", text).groups()
    assert has_category(labels, name).sum() == labels.value_counts().max()
    assert_percent(percentage, has_category(labels, name))


def assert_listing(page, caption, expected):
    """Assert that the table lists the ``expected`` rows by descending novelty, and return it."""
    listing = read_html_table(page, caption).rename(index=int)
    assert len(listing) == min(len(expected), 500)
    if len(listing):
        novelty = expected.loc[listing.index, "novelty"]
        assert novelty.tolist() == expected["novelty"].nlargest(len(listing)).tolist()
        for text, value in zip(listing["Novelty"], novelty, strict=True):
            assert_rounded(text, value)
    return listing


def assert_shared_sections(page, rows, label):
    sizes = rows["cluster"].map("{:.0f}".format).replace("nan", "none").value_counts()
    expected = {("Cluster", name): size for name, size in sizes.items()}
    if label:
        sizes = rows[label].astype(str).value_counts()
        expected |= {("Label", name): size for name, size in sizes.items()}
    entries = page.select(".entry")
    assert len(entries) == rows["cluster"].nunique(dropna=False) + min(len(sizes), 50) * bool(label)
    for entry in entries:
        name = entry.strong.text
        assert entry.text == f"{name} ({expected[entry['data-kind'], name]:,})"
    clustered = rows.dropna(subset="cluster")
    if label and "Rand index" in page.text:
        score = adjusted_rand_score(clustered[label], clustered["cluster"])
        assert parse_numbers(page, "agree to #") == [pytest.approx(score, abs=0.0051)]


def assert_limit(limit, rows, mask):
    """Assert that ``mask`` marks the rows whose novelty exceeds the rounded ``limit``."""
    assert not (rows.loc[mask, "novelty"] < limit * (1 - 6e-4) - 1e-6).any()
    assert not (rows.loc[~mask, "novelty"] > limit * (1 + 6e-4) + 1e-6).any()


def assert_reason(reason, row, neighbors):
    assert len(neighbors) == 5
    assert not neighbors["unusual"].any()
    name = row["odd_column"]
    if pd.isna(name):
        assert reason.startswith("No single column")
        return
    pattern = (
        rf"{re.escape(name)} is (.+?)(; similar rows have (about )?(.+)|; in sim.*|, unlike.*)"
    )
    cell, clause, is_median, typical_value = re.fullmatch(pattern, reason).groups()
    column = neighbors[name]
    row_value = pd.Series([row[name]], dtype=column.dtype)
    assert row_value.isna().all() if cell == "missing" else has_category(row_value, cell).all()
    if is_median:
        assert float(typical_value) == column.median() != row[name]
    elif typical_value:
        assert has_category(column, typical_value).sum() >= 3
        assert not has_category(row_value, typical_value).any()
    elif clause == "; in similar rows it is missing":
        assert column.isna().sum() >= 3
        assert row_value.notna().all()
    else:
        assert column.isin(row_value).sum() <= 2


def assert_cluster_description(description, members, others):
    assert int(description["Rows"]) == len(members)
    phrases = description.get("What sets it apart", "")
    for direction, name, median in re.findall(r"(high|low|middling) (\S+) \((.*?)\)", phrases):
        assert_rounded(median, members[name].median())
        if direction == "middling":
            assert others[name].min() < members[name].median() < others[name].max()
        else:
            assert (members[name].median() > others[name].median()) == (direction == "high")
    categories = description.get("Distinctive categories", "")
    for name, level, percentage in re.findall(r"(\S+): (.*?) \((.*?)\)", categories):
        assert_percent(percentage, has_category(members[name], level))
        assert has_category(members[name], level).mean() > has_category(others[name], level).mean()


def assert_table_report(directory, label=None):
    """Assert that the counts, descriptions, lists and reasons of a table's report are true."""
    page, all_rows = load_report(directory)
    assert_shared_sections(page, all_rows, label)
    rows = all_rows.dropna(subset="cluster")
    columns = read_html_table(page, "The columns that rows")
    assert parse_numbers(page, "# rows were compared on #") == [len(rows), len(columns)]
    for name, (values, missing_count) in columns.iterrows():
        assert int(missing_count) == all_rows[name].isna().sum()
        if match := re.match(r"(\S+) to (\S+), median ([^,]+)", values):
            expected = rows[name].agg(["min", "max", "median"])
            for text, value in zip(match.groups(), expected, strict=True):
                assert_rounded(text, value)
    if incomplete_count := rows[columns.index].isna().any(axis=1).sum():
        assert parse_numbers(page, "with missing values: #") == [incomplete_count]

    descriptions = read_html_table(page, "The clusters").rename(index=int)
    if rows["cluster"].nunique() > 1:
        assert parse_numbers(page, "fall into # clusters") == [rows["cluster"].nunique()]
        assert len(descriptions) == rows["cluster"].nunique()
        percentage = re.search("The largest holds (.*?%)", page.text)[1]
        assert_percent(percentage, rows["cluster"] == rows["cluster"].mode()[0])
    for cluster, description in descriptions.iterrows():
        is_member = rows["cluster"] == cluster
        assert_cluster_description(description, rows[is_member], rows[~is_member])
        if label:
            assert_most_frequent_label(description["Commonest label"], rows.loc[is_member, label])

    colors = {e["data-name"]: e["style"][-7:] for e in page.select(".entry[data-kind=Cluster]")}
    for polygon in page.svg.select("polygon"):
        som_row, som_col = map(int, re.findall(r"\d+", polygon["data-name"]))
        members = rows[(rows["som_row"] == som_row) & (rows["som_col"] == som_col)]
        assert polygon.title.text == f"Cell ({som_row}, {som_col}), rows: {len(members)}"
        if len(members):
            assert polygon["fill"] in [colors[f"{k:.0f}"] for k in members["cluster"].mode()]

    stands_out = rows["stands_out"].eq(True)
    assert parse_numbers(page, "In all, # row") == [rows["unusual"].sum()]
    assert_limit(*parse_numbers(page, "Rows above # count"), rows, rows["unusual"])
    assert_limit(*parse_numbers(page, "stands out above #"), rows, stands_out)
    if stands_out.any():
        assert parse_numbers(page, "# rows? clearly stands? out") == [stands_out.sum()]
    else:
        novelty, row_number = parse_numbers(page, "highest novelty is #, in row #")
        assert rows.loc[row_number, "novelty"] == rows["novelty"].max()
        assert_rounded(novelty, rows["novelty"].max())
    for caption, mask in [
        ("Rows that clearly stand out", stands_out),
        ("Rows that only pass", rows["unusual"] & ~stands_out),
    ]:
        for row_number, entry in assert_listing(page, caption, rows[mask]).iterrows():
            row = rows.loc[row_number]
            assert entry["Cell"] == f"({row['som_row']:.0f}, {row['som_col']:.0f})"
            assert int(entry["Cluster"]) == row["cluster"]
            neighbors = rows.loc[json.loads(f"[{entry['Similar rows']}]")]
            assert_reason(entry["Reason"], row, neighbors)


def assert_text_report(directory, label=None):
    """Assert that the counts, groups, quotes and lists of a report on ``text`` are true."""
    page, all_rows = load_report(directory)
    assert_shared_sections(page, all_rows, label)
    rows = all_rows.dropna(subset="novelty")
    texts = rows["text"].str.split().str.join(" ")
    quotes = texts.map(lambda text: f"“{text[:160]}{'…' * (len(text) > 160)}”")
    assert parse_numbers(page, "# texts in the column") == [len(rows)]
    assert parse_numbers(page, "Unusual texts: #") == [rows["unusual"].sum()]
    assert_limit(*parse_numbers(page, "Above # a text"), rows, rows["unusual"])
    is_unclustered = rows["cluster"].isna()
    remaining = rows[is_unclustered & ~rows["unusual"]]
    if is_unclustered.any():
        assert parse_numbers(page, "# of them f") == [(~is_unclustered).sum()]
        counts = parse_numbers(page, r"with others: #\. Unusual among them: #; not unusual: #")
        assert counts == [
            is_unclustered.sum(),
            is_unclustered.sum() - len(remaining),
            len(remaining),
        ]
    for caption, expected in [("Unusual texts", rows[rows["unusual"]]), ("Texts in no", remaining)]:
        for row_number, entry in assert_listing(page, caption, expected).iterrows():
            assert entry["Text"] == quotes[row_number]
            assert entry["Group"].replace("–", "nan") == f"{rows.at[row_number, 'cluster']:.0f}"

    headings = page.select("p:has(> strong)")
    assert len(headings) == rows["cluster"].nunique()
    for heading in headings:
        pattern = r"(\d+): (.*)\. Texts: ([\d,]+)\.(?: Commonest label: (.*)\.)?"
        group, words, size, top_label = re.fullmatch(pattern, heading.text).groups()
        is_member = rows["cluster"] == int(group)
        assert size == f"{is_member.sum():,}"
        for word in words.split(", "):
            assert texts[is_member].str.lower().str.contains(word, regex=False).any()
        if label:
            assert_most_frequent_label(top_label, rows.loc[is_member, label])
        candidates = set(quotes[is_member & ~rows["unusual"]])
        if candidates:
            assert {item.text for item in heading.find_next_sibling().select("li")} <= candidates
            assert heading.find_next_sibling().li
