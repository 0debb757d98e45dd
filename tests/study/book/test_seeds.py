"""`solisom verify` on a build from another seed, and the verdicts that it stores."""

from pathlib import Path

import pandas as pd
import pytest

from notebook_kit import write_notebook
from solisom._utils.files import PROJECT
from solisom._utils.output_directory import OutputDirectory
from solisom.study.book.seeds import align_outcomes, find_conflicts, read_stored_verdicts
from solisom.study.book.verify import verify_book
from solisom.study.execution.jobs import Job, load_jobs
from solisom.study.execution.store import RunStore
from solisom.study.execution.tasks import Execution
from solisom.study.records import to_json

DECIDED_OUTCOMES = ["holds", "holds only if", "fails"]


@pytest.fixture
def project():
    for name in ("data", "notebooks"):
        Path(name).mkdir()
    write_notebook(name="notebooks/n.ipynb")
    Path("data/settings.yml").write_text("n: {seed: 0}")
    Path("data/runs.yml").write_text("- {name: results, notebook: n}\n- {name: guide, notebook: n}")
    return Path()


def make_claims(outcome, **columns):
    row = {"key": "fast", "variant": "", "claim": "It is fast", "limit": "at most 1"}
    row |= {"outcome": outcome, "condition": "", "effect": 0.5, "low": None, "high": None}
    return pd.DataFrame([row | columns])


def store_run(seed, claims=None, name="results", directory=None, quick=False, status="ok"):
    directory = directory or Path(f"out/seed-{seed}")
    content = {
        "parameters": {"seed": seed, "quick": quick},
        "metrics": {"noise": seed},
        "tables": {} if claims is None else {"claims": claims.to_dict("tight")},
    }
    files = {"results.json": to_json(content).encode(), "notebook.ipynb": b'{"cells": []}'}
    store = RunStore(OutputDirectory(directory / "runs"))
    store.save(Job(name, Path("n.ipynb")), "", Execution(status, files=files))
    return directory


def write_reference(project, claims):
    store_run(0, name="guide")
    verify_book(store_run(0, claims), write=True, project=project)


@pytest.mark.parametrize("expected", [*DECIDED_OUTCOMES, "inconclusive"])
@pytest.mark.parametrize("actual", [*DECIDED_OUTCOMES, "inconclusive"])
def test_only_two_different_decided_outcomes_fail(project, expected, actual):
    write_reference(project, make_claims(expected))
    rerun = store_run(1, make_claims(actual, effect=9.0, condition="n < 5"))
    agrees, report = verify_book(rerun, project=project)
    assert agrees == (actual == expected or "inconclusive" in (actual, expected))
    expected_lines = [f"results: fast: {actual}, reference {expected}"] * (actual != expected)
    assert report.splitlines()[:-1] == expected_lines
    assert f"{int(not agrees)} in conflict" in report


@pytest.mark.parametrize("change", [{"key": "small"}, {"limit": "at most 2"}])
def test_verdict_that_only_one_side_has_fails(project, change):
    write_reference(project, make_claims("inconclusive"))
    agrees, report = verify_book(store_run(1, make_claims("holds", **change)), project=project)
    assert not agrees
    assert "results: fast: missing, reference inconclusive" in report
    assert "holds, reference missing" in report


def test_study_seed_is_still_compared_in_every_value(project):
    write_reference(project, make_claims("holds"))
    agrees, report = verify_book(store_run(0, make_claims("holds", effect=0.6)), project=project)
    assert not agrees
    assert "effect: 0.6, reference 0.5" in report


def test_write_stores_verdicts_and_keeps_reference(project):
    write_reference(project, make_claims("holds"))
    reference = Path("data/reference/results.json").read_bytes()
    for seed, claims in {
        10: make_claims("fails"),
        2: make_claims("inconclusive"),
        3: make_claims("fails", claim="It is quick"),
    }.items():
        assert verify_book(store_run(seed, claims), write=True, project=project)[0]
    assert Path("data/reference/results.json").read_bytes() == reference

    verdicts = make_claims("holds").assign(run="results").set_axis([7])
    outcomes = align_outcomes(verdicts, read_stored_verdicts(project))
    assert list(outcomes) == [2, 3, 10]
    assert outcomes.loc[7].fillna("missing").tolist() == ["inconclusive", "missing", "fails"]
    assert find_conflicts(outcomes).tolist() == [False]
    assert find_conflicts(outcomes.assign(own="holds")).tolist() == [True]


def test_no_stored_seed_gives_no_column(project):
    verdicts = make_claims("holds").assign(run="results")
    assert align_outcomes(verdicts, read_stored_verdicts(project)).shape == (1, 0)


@pytest.mark.parametrize("write", [False, True])
def test_quick_failed_and_mixed_builds_are_refused(project, write):
    claims = make_claims("holds")
    with pytest.raises(ValueError, match="quick run"):
        verify_book(store_run(1, claims, quick=True), write, project)
    store_run(2, name="guide")
    store_run(2, claims)
    with pytest.raises(ValueError, match="No run has verdicts"):
        verify_book(store_run(2, claims, status="failed"), write, project)
    mixed_directory = store_run(0, name="guide")
    with pytest.raises(ValueError, match="several seeds"):
        verify_book(store_run(3, claims, directory=mixed_directory), write, project)
    assert not Path("data/seeds").exists()


def test_comparison_requires_reference_with_verdicts(project):
    with pytest.raises(ValueError, match="reference has no verdicts"):
        verify_book(store_run(1, make_claims("holds")), project=project)


def test_every_run_of_the_study_gets_the_seed():
    assert {job.parameters["seed"] for job in load_jobs(PROJECT)} == {0}
    assert {job.parameters["seed"] for job in load_jobs(PROJECT, {"seed": 7})} == {7}
