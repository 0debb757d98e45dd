"""A sweep's runs as one tidy table, and the role of each of its columns."""

import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from solisom import datasets
from solisom.study.execution.store import Outcome
from solisom.study.sweep.directions import infer_direction

# Runs that differ only in a parameter of this name are replicates.
SEED_PATTERN = r"(\w+_)?seed|random_state"
# A parameter of this name selects the problem, and is no setting to choose.
DATASET_PATTERN = r"(data_?set|data|corpus|file)(_?(name|file|path|id))?"


class RunTable:
    """The outcomes of a sweep.

    Attributes
    ----------
    frame : DataFrame
        One row for each run: parameters, metrics, status, seconds, message, run and versions.
    metric_values : DataFrame
        The numeric metrics. A failed run, and a missing or infinite value, are NaN.
    metric_names : list of str
    directions : dict
        "higher" or "lower", for each numeric metric of which it is known.
    seed_names, dataset_names, setting_names : list of str
        The swept parameters with several values, by role.
    derived_names : list of str
        The parameters that vary although they were not swept.
    fixed_parameters : dict
        The parameters that have one value in all runs.
    """

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.notebook = outcomes[0].notebook
        parameter_rows = []
        metric_rows = []
        stated_directions: dict[str, str] = {}
        for outcome in outcomes:
            result = outcome.read_result()
            parameter_rows.append(_merge_parameters(outcome.parameters, result.parameters))
            metric_rows.append(result.metrics)
            stated_directions |= result.better
        statuses = _make_frame([_describe_status(outcome) for outcome in outcomes])
        parameters = _prefix_conflicts(_make_frame(parameter_rows), {*statuses}, "parameter_")
        recorded_metrics = _make_frame(metric_rows)
        metrics = _prefix_conflicts(recorded_metrics, {*statuses, *parameters}, "metric_")

        varied_names = []
        self.fixed_parameters = {}
        for name in parameters:
            values = parameters[name].dropna()
            if values.map(str).nunique() > 1:
                varied_names.append(name)
            elif len(values):
                self.fixed_parameters[name] = values.iloc[0]
        self.frame = pd.concat([parameters, metrics, statuses], axis=1)

        swept_names = parameters.columns[: len(outcomes[0].parameters)]
        self.derived_names = [name for name in varied_names if name not in swept_names]
        self.seed_names: list[str] = []
        self.dataset_names: list[str] = []
        self.setting_names: list[str] = []
        for name in filter(swept_names.__contains__, varied_names):
            if re.fullmatch(SEED_PATTERN, name, re.IGNORECASE):
                self.seed_names.append(name)
            elif _is_dataset_parameter(parameters[name]):
                self.dataset_names.append(name)
            else:
                self.setting_names.append(name)

        self.metric_names = list(metrics)
        numeric_names = [name for name in metrics if _has_number(metrics[name])]
        self.metric_values = metrics[numeric_names].map(_to_finite_number).astype(float)
        self.directions = {}
        for name, recorded_name in zip(metrics, recorded_metrics, strict=True):
            direction = stated_directions.get(recorded_name) or infer_direction(recorded_name)
            if direction and name in self.metric_values:
                self.directions[name] = direction

    def make_labels(self, names: list[str], with_names: bool = True) -> pd.Series:
        """Return each run's values of the parameters ``names`` as text, such as "a = 1, b = 2"."""
        columns = [
            f"{name} = " * with_names + self.frame[name].map(str).astype(object) for name in names
        ]
        labels = [", ".join(parts) for parts in zip(*columns, strict=True)]
        return pd.Series(labels or "", self.frame.index, dtype=object)


def _merge_parameters(given: dict[str, Any], recorded: dict[str, Any]) -> dict[str, Any]:
    """Return all parameters of a run, the swept ones first.

    JSON loses the type of a tuple or a path, so a given value is kept, unless the notebook used
    another number, as a quick run does.
    """
    merged = given | recorded
    for name, value in given.items():
        if not (isinstance(value, Real | None) and isinstance(merged[name], Real)):
            merged[name] = value
    return merged


def _describe_status(outcome: Outcome) -> dict[str, Any]:
    status = {
        "status": outcome.status,
        "seconds": outcome.seconds,
        "message": outcome.error,
        "run": outcome.relative_path,
    }
    return status | {f"{package}_version": text for package, text in outcome.versions.items()}


def _is_dataset_parameter(values: pd.Series) -> bool:
    has_name = re.fullmatch(DATASET_PATTERN, str(values.name), re.IGNORECASE)
    return bool(has_name) or bool(values.isin(datasets.NAMES).all())


def _make_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Use the object dtype, so that a missing value does not turn integers into floats."""
    cells = [
        {name: value if isinstance(value, Real) else str(value) for name, value in row.items()}
        for row in rows
    ]
    return pd.DataFrame(cells, dtype=object)


def _prefix_conflicts(frame: pd.DataFrame, reserved: set[str], prefix: str) -> pd.DataFrame:
    """Return ``frame`` with ``prefix`` before each column name that is ``reserved``."""
    names = []
    for name in frame:
        while name in reserved or name in names:
            name = prefix + name
        names.append(name)
    return frame.set_axis(names, axis=1)


def _has_number(values: pd.Series) -> bool:
    return any(isinstance(value, Real) for value in values.dropna())


def _to_finite_number(value: Any) -> float:
    return float(value) if isinstance(value, Real) and np.isfinite(float(value)) else np.nan
