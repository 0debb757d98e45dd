"""What a notebook calls: `start` at its top, `Run.record` at its end, `Run.read` in between."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from solisom._utils.checks import check_choice, check_integer
from solisom._utils.files import PROJECT, write_atomically
from solisom.study import records
from solisom.study.declarations import find_declarations
from solisom.study.parameter_cells import parse_types
from solisom.study.parameter_values import convert_parameters
from solisom.study.records import WORKSPACE_VARIABLE, Result
from solisom.study.tracking import ParameterTracker

if TYPE_CHECKING:
    from pandas import DataFrame

# The variable of the notebook that holds its tracker, which must outlive a second `start`.
TRACKER_VARIABLE = "_solisom_tracker"


class Run:
    """A running notebook. `start` makes one."""

    def __init__(self, name: str, tracker: ParameterTracker) -> None:
        self.name = name
        self._tracker = tracker
        self._content_by_directory: dict[Path, dict[str, dict]] = {}

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters that the notebook's code uses now."""
        return self._tracker.get_values()

    @property
    def folder(self) -> Path:
        """The directory for results.json, and for any other file that the run should keep."""
        if WORKSPACE_VARIABLE in os.environ:
            return Path(os.environ[WORKSPACE_VARIABLE], records.OUTPUT_DIRECTORY)
        self._tracker.check_cell_inputs()
        directory = Path("results", records.make_run_name(self.name, self.parameters))
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    def record(
        self,
        metrics: Mapping[str, Any] | None = None,
        tables: Mapping[str, "DataFrame"] | None = None,
        samples: Mapping[str, Iterable] | None = None,
        better: Mapping[str, str] | None = None,
    ) -> None:
        """Add to the run's results.json. A name that is given again gets the new value.

        Parameters
        ----------
        metrics : dict, optional
            Single numbers or words. Each is a column of a sweep's results.csv.
        tables : dict of DataFrame, optional
            Tables for chapters that summarize several runs.
        samples : dict of list, optional
            One value per seed, or a verdict.
        better : dict, optional
            For a metric, whether "higher" or "lower" is better, so that a sweep can rank settings.

        Raises
        ------
        ValueError
            If the calling cell reads a variable that was computed before a parameter changed.
        """
        for name, direction in (better or {}).items():
            check_choice(f"direction for {name!r}", direction, ("higher", "lower"))
        self._tracker.check_cell_inputs()
        additions = {
            "metrics": dict(metrics or {}),
            "tables": {name: frame.to_dict("tight") for name, frame in (tables or {}).items()},
            "samples": {name: list(values) for name, values in (samples or {}).items()},
            "better": dict(better or {}),
        }
        directory = self.folder
        content = self._content_by_directory.setdefault(directory, {})
        for section, entries in additions.items():
            content.setdefault(section, {}).update(records.to_json_types(entries))
        with write_atomically(directory / records.RESULTS_FILE) as temporary_path:
            temporary_path.write_text(records.to_json({"parameters": self.parameters, **content}))
        _report_compile_time()

    def seeds(self, count: int) -> list[int]:
        """Return the run's ``seed`` and further ones drawn from it, which no other run shares."""
        seed = self._tracker.read_value("seed")
        check_integer("seed", seed, low=0, high=2**32 - 1)
        check_integer("The number of seeds", count)
        return [seed, *np.random.SeedSequence(seed).generate_state(count - 1).tolist()]

    def read(self, pattern: str) -> list[Result]:
        """Return the results of the runs whose names match ``pattern``, such as ``"gasom-*"``.

        Under the runner these are the run's ``needs``. In Jupyter or under plain papermill they
        are the study's runs with this run's ``seed`` and ``quick``, from the ``_build`` of this
        directory or one above it. Any that are missing there, or out of date, are run first.
        """
        if WORKSPACE_VARIABLE in os.environ:
            needs_path = Path(os.environ[WORKSPACE_VARIABLE], records.NEEDS_FILE)
            texts = json.loads(needs_path.read_bytes())
        else:
            texts = self._run_needs(pattern)
        results = [Result.parse(name, texts[name]) for name in texts if fnmatchcase(name, pattern)]
        if not results:
            raise ValueError(f"No run matches {pattern!r}. List it under `needs` in runs.yml.")
        return results

    def _run_needs(self, pattern: str) -> dict[str, str]:
        from solisom.study.execution.jobs import load_jobs
        from solisom.study.execution.runner import raise_failures, run_jobs

        overrides = {}
        runs_directory = Path("_build")
        if self._tracker.read_value("quick") is True:
            overrides["quick"] = True
            runs_directory /= "quick"
        if seed := self._tracker.read_value("seed"):
            overrides["seed"] = seed
            runs_directory /= f"seed-{seed}"
        runs_directory /= "runs"
        candidates = (parent / runs_directory for parent in (Path.cwd(), *Path.cwd().parents))
        jobs = load_jobs(PROJECT, overrides, [pattern])
        outcomes = run_jobs(
            [job for job in jobs if job.notebook.stem != self.name],
            next(filter(Path.is_dir, candidates), runs_directory),
        )
        raise_failures(outcomes)
        return {outcome.name: records.read_result_json(outcome.directory) for outcome in outcomes}


def start(
    name: str, namespace: dict[str, Any], quick_limits: Mapping[str, int | slice] | None = None
) -> Run:
    """Check a notebook's parameters, set the figure style and mark a quick page.

    The parameters are the variables that the cells with the tag "parameters" assign. Papermill
    only warns of a misspelt one, and passes ``none`` or ``false`` on as text. This refuses the
    first and converts the second, in the notebook's own variables.

    Parameters
    ----------
    name : str
        The name of the notebook's file, without ``.ipynb``.
    namespace : dict
        The notebook's ``globals()``.
    quick_limits : dict, optional
        While the parameter ``quick`` is true, these parameters are lowered to at most these values.
        A slice selects from a list.

    Returns
    -------
    Run
        Outside the runner, it records into ``results/``, in a directory named after the parameters.
    """
    from solisom.plots import style
    from solisom.study import page

    if TRACKER_VARIABLE not in namespace:
        namespace[TRACKER_VARIABLE] = ParameterTracker(namespace)
    tracker = namespace[TRACKER_VARIABLE]
    tracker.declarations, injected_names = find_declarations(name, namespace, tracker.declarations)
    types: dict[str, str] = {}
    for source in tracker.declarations:
        types |= parse_types(source)
    namespace.update(convert_parameters({key: namespace[key] for key in injected_names}, types))
    tracker.quick_limits = quick_limits or {}
    tracker.reset(list(types))
    style.apply_style()
    if namespace.get("quick") is True:
        page.text("**Quick run.** Fewer epochs and seeds were used: these are not the results.")
    return Run(name, tracker)


def benchmark(subject: str) -> dict[str, "DataFrame"]:
    """Return the tables of data/benchmarks/``subject``.json. ``"machine"`` has a single row."""
    from pandas import DataFrame

    content = json.loads((PROJECT / "data" / "benchmarks" / f"{subject}.json").read_bytes())
    tables = {"machine": [content["machine"]], **content["tables"]}
    return {name: DataFrame(rows) for name, rows in tables.items()}


def _report_compile_time() -> None:
    """Tell the runner how long numba took, which a run's ``seconds`` leave out."""
    compiling = sys.modules.get("solisom._kernels.compiling")
    if WORKSPACE_VARIABLE in os.environ and compiling and compiling.COMPILE_TIMER.done:
        path = Path(os.environ[WORKSPACE_VARIABLE], records.COMPILE_TIME_FILE)
        path.write_text(str(compiling.COMPILE_TIMER.duration))
