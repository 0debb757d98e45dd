"""The cells that report stored seeds and that check the conclusion, on constructed verdicts."""

from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest

from solisom._utils.files import PROJECT
from solisom.study import page
from solisom.study.book import seeds

CLAIMS = pd.DataFrame(
    {"key": list("abc"), "claim": list("ABC"), "outcome": ["holds", "fails", "inconclusive"]}
).assign(run="results", variant="", limit="at most 1", link="")


@pytest.fixture
def outputs(monkeypatch):
    texts = []
    monkeypatch.setattr(page, "text", texts.append)
    monkeypatch.setattr(page, "table", lambda frame, *_, **__: texts.append(frame.to_csv()))
    return texts


def execute_cells(notebook_name, markers, **variables):
    """Execute the one cell that contains each marker, and return their namespace."""
    cells = nbformat.read(PROJECT / "notebooks" / f"{notebook_name}.ipynb", 4).cells
    namespace = {"pd": pd, "page": page, "seed": 0, "quick": False, **variables}
    for marker in markers:
        [source] = [cell.source for cell in cells if marker in cell.source]
        exec(source, namespace)
    return namespace


@pytest.mark.parametrize(
    ("changes_by_seed", "expected_texts"),
    [
        ({}, ["has not been made"]),
        ({0: {}}, ["has not been made"]),
        ({1: {}, 2: {}}, ["(1, 2), 3 of the 3 verdicts", "none has a conflict", "outcome is 0."]),
        (
            {1: {"outcome": ["inconclusive", "fails", "holds"]}, 2: {"outcome": "fails"}},
            ["1 of the 3", "2 have a conflict", "holds,inconclusive,fails,True"],
        ),
        ({1: {"outcome": "inconclusive"}}, ["1 of the 3", "none has", "outcome is 2."]),
        (
            {1: {"claim": list("ABX")}},
            ["2 of the 3", "For 1 of the verdicts the check is incomplete", "not stored"],
        ),
        ({1: {"limit": "at most 2"}}, ["No stored seed has a verdict on today's claims"]),
    ],
)
def test_claims_page_reports_stored_seeds(
    changes_by_seed, expected_texts, outputs, monkeypatch, tmp_path
):
    (tmp_path / "data").mkdir()
    for seed, changes in changes_by_seed.items():
        seeds.write_verdicts(tmp_path, seed, CLAIMS.assign(seed=seed, **changes))
    stored = seeds.read_stored_verdicts(tmp_path)
    monkeypatch.setattr(seeds, "read_stored_verdicts", lambda: stored)
    execute_cells(
        "claims",
        ["read_stored_verdicts(", "if stored.empty"],
        claims=CLAIMS,
        seeds=seeds,
        group_titles={"": "GASOM"},
        is_decided=CLAIMS.outcome != "inconclusive",
        run=SimpleNamespace(record=lambda metrics: None),
    )
    for expected in expected_texts:
        assert expected in " ".join(outputs)


def test_conclusion_fails_or_adds_note_if_outcome_is_unexpected(outputs):
    namespace = execute_cells("conclusion", ["def check_outcomes("])
    check_outcomes = namespace["check_outcomes"]
    claims = CLAIMS.set_index("key")
    check_outcomes(claims, ["a", "c"], "holds", "inconclusive")
    with pytest.raises(AssertionError, match="'b': 'fails'"):
        check_outcomes(claims, ["a", "b"], "holds")
    assert outputs == []
    namespace["seed"] = 1
    check_outcomes(claims, ["a", "b"], "holds")
    assert outputs == ["*With this seed, the text above does not match: “B”: fails.*"]
