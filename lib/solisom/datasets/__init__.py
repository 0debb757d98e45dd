"""The data sets of both papers, a few more, and the papers' tables; all offline."""

import os
import re
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.datasets
import yaml
from sklearn.utils import Bunch

from solisom._utils.checks import check_choice, suggest_name
from solisom._utils.files import PROJECT
from solisom.datasets import _shapes

__all__ = ["GASOM_SETS", "NAMES", "SOLI_SETS", "corpus", "load", "paper_table"]

GASOM_SETS = (
    *("corner", "crescent_full_moon", "gingerbread_man", "half_kernel", "outliers", "two_spirals"),
    *("abalone", "car", "glass", "iris", "sonar", "wine"),
)
SOLI_SETS = tuple(f"soli_{number}" for number in range(1, 8))
NAMES = (*GASOM_SETS, *SOLI_SETS, "digits", "breast_cancer")

_DATASET_DIRECTORY = PROJECT / "data" / "datasets"
_SEED = 0
# A command-line option in an error message of `read_table`, with its value if one follows.
_OPTION_PATTERN = re.compile(
    r"(?<= )--(na|real|skip|header|decimal|sep|encoding|sheet|columns|ignore|categories|text)\b"
    r"(?: (-?[0-9]+(?:\.[0-9]+)?|[.,]|tab|cp1251|shift_jis|utf-16-le))?"
)
_ARGUMENT_FORMATS = {"na": "{}=[{!r}]", "real": "{}=[{}]", "skip": "{}=[{}]", "header": "{}={}"}

# The GASOM authors' codes for the levels of each attribute, in the order of UCI's file.
_CAR_CODES = {
    "buying": (6, 7, 8, 9),
    "maint": (6, 7, 8, 9),
    "doors": (2, 3, 4, 5),
    "persons": (2, 4, 10),
    "lug_boot": (11, 8, 12),
    "safety": (9, 8, 7),
}


def load(name: str | os.PathLike[str], label: str | None = None) -> Bunch:
    """Load a data set by name, or a table from a file. Nothing is scaled.

    Parameters
    ----------
    name : str or path
        One of ``NAMES``, or a file that :func:`solisom.tables.read_table` can read.
    label : str, optional
        A file's column of class labels, which becomes ``target`` and is excluded from ``data``.

    Returns
    -------
    Bunch
        ``data`` is a float array with one row for each sample that has a value. ``target`` holds
        the classes (the number of rings for Abalone), or None if the set has none. The other fields
        are ``feature_names``, ``name``, ``title``, ``description``, ``source``, ``licence`` and
        ``credit``.

    Examples
    --------
    >>> load("wine").data.shape
    (178, 13)
    """
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"name must be a data set's name or a path, got {type(name).__name__}.")
    if isinstance(name, str) and name in NAMES:
        if label:
            raise ValueError(
                f"label applies only to files, got label={label!r} with name={name!r}. "
                "A built-in data set already has its classes in target."
            )
        features, target = _load_builtin_dataset(name)
        return Bunch(
            data=np.array(features, dtype=float, order="C"),
            target=target,
            feature_names=list(features.columns),
            name=name,
            **_read_catalogue()[name],
        )
    path = Path(name)
    if path.is_file():
        return _load_file(path, label)
    if path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"There is no file {str(path)!r}.")
    raise ValueError(f"Unknown data set {str(name)!r}. {suggest_name(str(name).lower(), NAMES)}")


def corpus(name: str) -> pd.DataFrame:
    """Load short English requests with their intents. ``data/corpora/README.md`` gives the credits.

    Parameters
    ----------
    name : {"banking77", "clinc150", "clinc150_oos", "snips"}
        "clinc150_oos" holds the requests that are outside CLINC150's intents.

    Returns
    -------
    DataFrame
        With the columns ``text`` and ``label``.
    """
    files = {path.name.split(".")[0]: path for path in (PROJECT / "data" / "corpora").glob("*.gz")}
    check_choice("corpus", name, sorted(files))
    return pd.read_csv(files[name], keep_default_na=False)


def paper_table(name: str) -> pd.DataFrame:
    """Load results that the papers' authors published.

    Parameters
    ----------
    name : str
        "gasom_table_1" to "gasom_table_3", "soli_table_1" or "soli_table_2" for a table as printed,
        or "gasom_results" for the logged results behind GASOM's Tables 2 and 3.

    Returns
    -------
    DataFrame
        Its column ``dataset`` holds names for :func:`load`.
    """
    files = {path.stem: path for path in sorted((PROJECT / "data" / "papers").glob("*.csv"))}
    check_choice("table", name, files)
    return pd.read_csv(files[name], dtype={"density": str})


@cache
def _read_catalogue() -> dict[str, dict[str, str]]:
    """Return the title, description, source, licence and credit of each data set, by name."""
    return yaml.safe_load((_DATASET_DIRECTORY / "catalogue.yml").read_text(encoding="utf-8"))


def _load_builtin_dataset(name: str) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Return the features of the data set ``name``, and its target or None."""
    if name == "car":
        return pd.DataFrame(product(*_CAR_CODES.values()), columns=list(_CAR_CODES)), None
    if name in ("abalone", "glass", "sonar"):
        table = pd.read_csv(_DATASET_DIRECTORY / f"{name}.csv")
        if name == "abalone":
            table["sex"] = table["sex"].map({"M": 1, "F": 2, "I": 3})
        return table.iloc[:, :-1], np.array(table.iloc[:, -1].tolist())
    if name in ("iris", "wine", "digits", "breast_cancer"):
        features, target = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        return features.rename(columns=str), np.array(target)
    class_points = _shapes.GENERATORS[name](np.random.default_rng(_SEED))
    class_sizes = [len(points) for points in class_points]
    data = np.vstack(class_points)
    target = np.repeat(np.arange(len(class_sizes)), class_sizes)
    features = pd.DataFrame(data, columns=list("xyz"[: data.shape[1]]))
    return features, target if len(class_sizes) > 1 else None


def _translate_cli_options(message: str) -> str:
    """Replace the command-line options in an error ``message`` with Python arguments."""

    def format_argument(match: re.Match[str]) -> str:
        name, value = match.groups()
        return _ARGUMENT_FORMATS.get(name, "{}={!r}").format(name, value) if value else f"`{name}`"

    message, option_count = _OPTION_PATTERN.subn(format_argument, message)
    if not option_count:
        return message
    return (
        f"{message}\nThese are arguments of solisom.tables.read_table, which datasets.load does "
        "not take. Call read_table and use its `data`, or edit the file; an empty cell is missing."
    )


def _load_file(path: Path, label: str | None) -> Bunch:
    """Load the numeric columns of a table file, without the rows in which all are missing."""
    from solisom.tables import read_table  # Built-in data sets need none of the file readers.

    try:
        table = read_table(path, label=label)
    except ValueError as error:
        raise ValueError(_translate_cli_options(str(error))) from None
    if not table.feature_names:
        raise ValueError(
            f"{path.name} has only categorical columns, but a data set requires a numeric column."
        )
    has_values = ~np.isnan(table.data).all(axis=1)
    return Bunch(
        data=table.data[has_values],
        target=None if table.target is None else table.target[has_values],
        feature_names=list(table.feature_names),
        name=path.stem,
        title=path.name,
        description="The numeric columns of a file.",
        source=path.name,
        licence="Not stated",
        credit="Not stated",
    )
