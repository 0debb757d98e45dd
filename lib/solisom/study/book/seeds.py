"""The verdicts of the study under other seeds: storing them, and comparing their outcomes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from solisom._utils.files import PROJECT, write_atomically

SEEDS_DIRECTORY = Path("data/seeds")
# Verdicts under two seeds are on the same claim if they are equal in these columns.
IDENTITY_COLUMNS = ["run", "key", "variant", "claim", "limit"]
TEXT_COLUMNS = [*IDENTITY_COLUMNS, "outcome", "condition"]
NUMBER_COLUMNS = ["effect", "low", "high"]
STORED_COLUMNS = ["seed", *TEXT_COLUMNS, *NUMBER_COLUMNS]


def extract_verdicts(runs: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Return the rows of every run's table ``claims``, with the STORED_COLUMNS.

    ``runs`` maps a run's name to its values, in the form of a reference file.
    """
    rows: list[dict[str, Any]] = []
    for name, run in runs.items():
        columns = {
            title.removeprefix("table claims, "): values
            for title, values in run["values"].items()
            if title.startswith("table claims, ")
        }
        if "outcome" in columns:
            frame = pd.DataFrame(columns).assign(run=name, seed=run["parameters"].get("seed"))
            rows += frame.to_dict("records")
    return pd.DataFrame(rows, columns=STORED_COLUMNS).astype(dict.fromkeys(NUMBER_COLUMNS, float))


def write_verdicts(project: Path, seed: int, verdicts: pd.DataFrame) -> Path:
    """Store the result of `extract_verdicts` for ``seed``, and return the path of the file."""
    path = project / SEEDS_DIRECTORY / f"seed-{seed}.csv"
    path.parent.mkdir(exist_ok=True)
    with write_atomically(path) as temporary_path:
        verdicts.to_csv(temporary_path, index=False, float_format="%.4g", lineterminator="\n")
    return path


def read_stored_verdicts(project: Path = PROJECT) -> pd.DataFrame:
    """Return the verdicts of all stored seeds, with the STORED_COLUMNS. There may be no row."""
    frames = [
        pd.read_csv(
            path,
            dtype=dict.fromkeys(TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=dict.fromkeys(NUMBER_COLUMNS, ""),
        )
        for path in sorted((project / SEEDS_DIRECTORY).glob("seed-*.csv"))
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=STORED_COLUMNS)


def align_outcomes(verdicts: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Return the outcome of each of ``verdicts`` under each seed of ``others``.

    Parameters
    ----------
    verdicts : DataFrame
        One row per verdict, with the IDENTITY_COLUMNS.
    others : DataFrame
        One row per verdict and seed, with the STORED_COLUMNS.

    Returns
    -------
    DataFrame
        The index of ``verdicts``, and one column per seed. A value is missing if that seed has no
        verdict on the same claim with the same limit.
    """
    outcomes = pd.DataFrame(index=verdicts.index)
    for seed, rows in others.groupby("seed"):
        matches = verdicts[IDENTITY_COLUMNS].merge(rows, how="left", on=IDENTITY_COLUMNS)
        outcomes[seed] = matches["outcome"].to_numpy()
    return outcomes


def find_conflicts(outcomes: pd.DataFrame) -> pd.Series:
    """Return, for each row of ``outcomes``, whether it has two different decided outcomes."""
    return outcomes.mask(outcomes == "inconclusive").nunique(axis=1) > 1
