"""What there is to run: a notebook with parameters, and the list of the study's runs."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import yaml

from solisom._utils.checks import check_choice, suggest_name
from solisom.study.notebooks import get_parameter_types, read_notebook
from solisom.study.parameter_values import QuotedText, convert_parameters

RUNS_FILE = Path("data/runs.yml")
SETTINGS_FILE = Path("data/settings.yml")
ENTRY_KEYS = ("name", "notebook", "parameters", "needs", "title", "reads")


@dataclass(frozen=True)
class Job:
    """A run to be made.

    Attributes
    ----------
    name : str
        The name of its output directory.
    notebook : Path
    parameters : dict
        Values that already have their declared types.
    needs : tuple of str
        The names of the runs whose results it reads.
    title : str, optional
        Replaces the notebook's first heading on its page.
    reads : tuple of Path, optional
        All files and directories that it reads, besides files that are parameters. None means
        that they are unknown, so a finished run is not reused.
    directory : Path
        The working directory.
    is_isolated : bool
        Whether it runs in a private copy of ``directory``.
    """

    name: str
    notebook: Path
    parameters: dict[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    title: str | None = None
    reads: tuple[Path, ...] | None = None
    directory: Path = Path()
    is_isolated: bool = False


class RunListLoader(yaml.SafeLoader):
    """A YAML loader that marks quoted strings, which must not be converted to numbers."""


RunListLoader.add_constructor(
    "tag:yaml.org,2002:str", lambda _, node: QuotedText(node.value) if node.style else node.value
)


def load_jobs(
    project: Path, overrides: Mapping[str, Any] | None = None, patterns: Iterable[str] = ("*",)
) -> list[Job]:
    """Return the runs in the project's data/runs.yml that match ``patterns``, with their needs.

    A run's parameters are the study's settings for its notebook, then those of its entry, then
    those of ``overrides`` that the notebook declares. So the defaults that a reader saved in a
    notebook have no effect.
    """
    settings = load_settings(project)
    entries = read_yaml(project / RUNS_FILE, RunListLoader)
    jobs = {}
    for job in (_parse_entry(entry, project, bundled_names=settings) for entry in entries):
        if job.name in jobs:
            raise ValueError(f"Two runs are named {job.name!r}.")
        jobs[job.name] = job
    needs = {
        name: _match_names(job.needs, [other for other in jobs if other != name])
        for name, job in jobs.items()
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise ValueError(f"These runs need each other: {', '.join(error.args[1])}.") from None
    selected = set(_match_names(patterns, list(jobs)))
    while added := {need for name in selected for need in needs[name]} - selected:
        selected |= added

    read_types = cache(lambda path: get_parameter_types(read_notebook(path)))
    selected_jobs = []
    for job in (job for name, job in jobs.items() if name in selected):
        types = read_types(job.notebook)
        declared = {name: value for name, value in (overrides or {}).items() if name in types}
        try:
            parameters = convert_parameters(job.parameters | declared, types)
        except ValueError as error:
            raise ValueError(f"{job.name}: {error}") from None
        # The settings are not converted, since a saved default may imply another type.
        parameters = settings.get(job.notebook.stem, {}) | parameters
        selected_jobs.append(replace(job, parameters=parameters, needs=needs[job.name]))
    return selected_jobs


def load_settings(project: Path) -> dict[str, dict[str, Any]]:
    """Return the study's value of every parameter, by the name of each bundled notebook."""
    path = project / SETTINGS_FILE
    return read_yaml(path) if path.is_file() else {}


def read_yaml(path: Path, loader: type = yaml.SafeLoader) -> Any:
    """Return the content of a YAML file, or raise a ValueError of one line."""
    try:
        return yaml.load(path.read_bytes(), loader)
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _parse_entry(entry: Mapping[str, Any], project: Path, bundled_names: Container[str]) -> Job:
    for key in entry:
        check_choice("key in the list of runs", key, ENTRY_KEYS)
    if not re.fullmatch(r"[\w-]+", str(entry.get("name", ""))) or "notebook" not in entry:
        raise ValueError(f"A run needs a notebook, and a name of letters, digits and -: {entry}")
    is_bundled = entry["notebook"] in bundled_names
    reads = entry.get("reads", () if is_bundled else None)
    return Job(
        str(entry["name"]),
        project / "notebooks" / f"{entry['notebook']}.ipynb",
        entry.get("parameters", {}),
        tuple(entry.get("needs", ())),
        entry.get("title"),
        None if reads is None else tuple(project / name for name in reads),
        project,
        is_isolated=not is_bundled,
    )


def _match_names(patterns: Iterable[str], names: list[str]) -> tuple[str, ...]:
    """Return the ``names`` that match any pattern, in their order. Each pattern must match."""
    matched: set[str] = set()
    for pattern in patterns:
        matches = {name for name in names if fnmatchcase(name, pattern)}
        if not matches:
            raise ValueError(f"No run matches {pattern!r}. {suggest_name(pattern, names)}")
        matched |= matches
    return tuple(name for name in names if name in matched)
