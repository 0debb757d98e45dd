"""``solisom verify``: compare a rerun with the reference, in every value or in its verdicts."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from solisom._utils.files import PROJECT
from solisom.study.book import seeds
from solisom.study.book.reference import (
    NUMBER_PATTERN,
    REFERENCE_DIRECTORY,
    collect_values,
    read_references,
    write_references,
)
from solisom.study.execution.jobs import Job, load_jobs, read_yaml
from solisom.study.records import FAILED_RERUN, RECORD_FILE

TOLERANCES_FILE = REFERENCE_DIRECTORY / "tolerances.yml"
# A rerun uses the same seeds, so its values may differ only by rounding.
RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Tolerance:
    """Up to ``count`` values of a list may differ by up to ``absolute`` or ``relative``."""

    count: float = 0
    absolute: float = 0.0
    relative: float = 0.0


def verify_book(
    output_directory: Path = Path("_build"), write: bool = False, project: Path = PROJECT
) -> tuple[bool, str]:
    """Compare the full run that ``solisom book`` left in ``output_directory`` with the reference.

    If the run was made with ``--seed``, only the outcomes of its verdicts are compared, and it
    needs only the runs that record them.

    Parameters
    ----------
    output_directory : Path
    write : bool
        Make this run the reference instead or, for another seed, store its verdicts in data/seeds/.
    project : Path
        The directory with data/runs.yml and data/reference/.

    Returns
    -------
    agrees : bool
    report : str
        The pages that are new, the lists that differ, and how many values were compared.
    """
    jobs = load_jobs(project)
    reruns = _read_finished_runs(output_directory, jobs)
    if (seed := _find_other_seed(output_directory, jobs, reruns)) is not None:
        return _verify_seed(seed, seeds.extract_verdicts(reruns), write, project)
    if missing := [job.name for job in jobs if job.name not in reruns]:
        which = f"no current results of {', '.join(missing)}" if reruns else "no runs"
        raise ValueError(
            f"{output_directory} holds {which}. Run `solisom book --out {output_directory}` first."
        )
    if write:
        write_references(project, reruns)
        return True, f"Wrote the results of {len(reruns)} runs to {project / REFERENCE_DIRECTORY}."
    references = read_references(project)
    if not references:
        raise ValueError("There are no reference results. `solisom verify --write` makes them.")

    notes = [f"{run}: new, so it has no reference" for run in reruns if run not in references]
    differences = []
    value_count = 0
    for run in filter(references.__contains__, reruns):
        lines = compare_runs(references[run], reruns[run], load_tolerances(project, run))
        differences += [f"{run}: {line}" for line in lines]
        value_count += sum(map(len, references[run]["values"].values()))
    conclusion = f"All {value_count:,} values match the reference."
    if differences:
        conclusion = f"Differences from the reference: {len(differences)}."
    return not differences, "\n".join([*notes, *differences, conclusion])


def _verify_seed(seed: int, verdicts: pd.DataFrame, write: bool, project: Path) -> tuple[bool, str]:
    """Store the ``verdicts`` of another ``seed``, or compare their outcomes with the reference."""
    if verdicts.empty:
        raise ValueError(f"No run has verdicts. Run `solisom book --seed {seed}` first.")
    if write:
        path = seeds.write_verdicts(project, seed, verdicts)
        return True, f"Wrote {len(verdicts)} verdicts of seed {seed} to {path}."
    expected = seeds.extract_verdicts(read_references(project))
    if expected.empty:
        raise ValueError(
            "The reference has no verdicts. Run `solisom book` without --seed, "
            "then `solisom verify --write`."
        )
    pairs = expected.merge(verdicts, how="outer", on=seeds.IDENTITY_COLUMNS)
    outcomes = pairs[["outcome_x", "outcome_y"]]
    is_missing = outcomes.isna().any(axis=1)
    is_conflict = seeds.find_conflicts(outcomes)
    is_equal = pairs["outcome_x"] == pairs["outcome_y"]
    lines = []
    for pair in pairs[~is_equal].fillna(dict.fromkeys(outcomes, "missing")).itertuples():
        name = ", ".join(filter(None, [pair.key, pair.variant]))
        lines.append(f"{pair.run}: {name}: {pair.outcome_y}, reference {pair.outcome_x}")
    lines.append(
        f"Verdicts of seed {seed} against the reference: {is_equal.sum()} equal, "
        f"{(~is_equal & ~is_conflict & ~is_missing).sum()} inconclusive on one side, "
        f"{is_conflict.sum()} in conflict, {is_missing.sum()} missing on one side."
    )
    return not (is_conflict | is_missing).any(), "\n".join(lines)


def compare_runs(
    reference: dict[str, Any], rerun: dict[str, Any], tolerances: dict[str, Tolerance]
) -> Iterator[str]:
    """Yield a line for each parameter and each list of values that differs.

    ``tolerances`` maps patterns to the tolerance of the lists whose names match. The first counts.
    They are ignored if both runs had the same processor and packages.
    """
    if rerun["platform"] == reference["platform"]:
        tolerances = {}
    for name, expected in reference["parameters"].items():
        if (actual := rerun["parameters"].get(name, expected)) != expected:
            yield f"parameter {name}: {actual!r}, reference {expected!r}"
    for name in reference["values"] | rerun["values"]:
        matches = (tolerances[pattern] for pattern in tolerances if fnmatchcase(name, pattern))
        tolerance = next(matches, Tolerance())
        if name not in reference["values"]:
            yield f"{name}: missing from the reference"
        elif name not in rerun["values"]:
            yield f"{name}: missing from the rerun"
        elif line := _compare_lists(
            name, reference["values"][name], rerun["values"][name], tolerance
        ):
            yield line


def load_tolerances(project: Path, run: str) -> dict[str, Tolerance]:
    """Return the wider tolerances that tolerances.yml gives to some values of ``run``."""
    path = project / TOLERANCES_FILE
    tolerances: dict[str, Tolerance] = {}
    for run_pattern, rules in (read_yaml(path) if path.is_file() else {}).items():
        if fnmatchcase(run, run_pattern):
            for pattern, fields in rules.items():
                tolerances.setdefault(pattern, Tolerance(**fields))
    return tolerances


def _compare_lists(name: str, expected: list, actual: list, tolerance: Tolerance) -> str:
    """Return a line that describes how the lists differ, or "" if they agree."""
    if len(actual) != len(expected):
        return f"{name}: {len(actual)} values, reference {len(expected)}"
    pairs = list(zip(expected, actual, strict=True))
    changed = [index for index, pair in enumerate(pairs) if not _are_close(*pair, Tolerance())]
    if len(changed) <= tolerance.count:
        changed = [index for index in changed if not _are_close(*pairs[index], tolerance)]
    if not changed:
        return ""
    first = f"{actual[changed[0]]}, reference {expected[changed[0]]}"
    if len(pairs) == 1:
        return f"{name}: {first}"
    return f"{name}: {len(changed)} of {len(pairs)} values differ; at index {changed[0]}, {first}"


def _are_close(expected: object, actual: object, tolerance: Tolerance) -> bool:
    if isinstance(expected, str) and isinstance(actual, str):
        has_same_words = re.split(NUMBER_PATTERN, expected) == re.split(NUMBER_PATTERN, actual)
        pairs = zip(_parse_numbers(expected), _parse_numbers(actual), strict=False)
        return has_same_words and all(_are_close(*pair, tolerance) for pair in pairs)
    if not (isinstance(expected, int | float) and isinstance(actual, int | float)):
        return expected == actual
    return math.isclose(
        expected,
        actual,
        rel_tol=RELATIVE_TOLERANCE + tolerance.relative,
        abs_tol=ABSOLUTE_TOLERANCE + tolerance.absolute,
    )


def _parse_numbers(text: str) -> list[float]:
    numbers = re.findall(NUMBER_PATTERN, text)
    return [float(number.replace(",", "").replace("−", "-")) for number in numbers]


def _has_finished(run_directory: Path) -> bool:
    """Return whether the last attempt at the run finished."""
    record_path = run_directory / RECORD_FILE
    if not record_path.is_file() or (run_directory / FAILED_RERUN / RECORD_FILE).is_file():
        return False
    return json.loads(record_path.read_bytes())["status"] == "ok"


def _read_finished_runs(output_directory: Path, jobs: list[Job]) -> dict[str, dict[str, Any]]:
    directories = [output_directory / "runs" / job.name for job in jobs]
    runs = {path.name: collect_values(path) for path in filter(_has_finished, directories)}
    if any(run["parameters"].get("quick") for run in runs.values()):
        raise ValueError(
            f"{output_directory} holds a quick run, which cannot be compared with full results. "
            "Run `solisom book` without --quick first."
        )
    return runs


def _find_other_seed(
    output_directory: Path, jobs: list[Job], runs: dict[str, dict[str, Any]]
) -> int | None:
    """Return the seed that replaced the study's in ``runs``, or None if they have the study's."""
    actual_seeds = set()
    is_replaced = False
    for job in jobs:
        if job.name in runs and "seed" in job.parameters:
            seed = runs[job.name]["parameters"].get("seed")
            actual_seeds.add(seed)
            is_replaced |= seed not in (0, job.parameters["seed"])
    if is_replaced and len(actual_seeds) > 1:
        raise ValueError(
            f"{output_directory} holds runs of several seeds. Run `solisom book` again first."
        )
    return actual_seeds.pop() if is_replaced else None
