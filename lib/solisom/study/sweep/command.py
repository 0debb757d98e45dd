"""``solisom sweep``: run a notebook over a grid, and write a table and a summary page."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from solisom._utils.output_directory import OutputDirectory
from solisom._utils.progress import make_progress_bar
from solisom.study.execution.inputs import DATA_DIRECTORY, map_texts, resolve_typed_path
from solisom.study.execution.jobs import Job
from solisom.study.execution.runner import run_jobs_in
from solisom.study.execution.store import Outcome
from solisom.study.notebooks import find_notebook, get_parameter_types, read_notebook
from solisom.study.records import RECORD_FILE, make_run_name
from solisom.study.sweep.grid import expand_grid

TABLE_FILE = "results.csv"
SUMMARY_FILE = "summary.html"
# The table of the earlier sweep has this name until every run of the new one has finished.
PREVIOUS_TABLE_FILE = "previous-results.csv"
# What the bundled notebooks read, besides the library's own data.
BUNDLED_INPUTS = tuple(DATA_DIRECTORY / name for name in ("examples", "benchmarks", "corpora"))


def run_sweep(
    notebook: str | Path,
    grid: Mapping[str, Sequence[Any]],
    output_directory: Path,
    resume: bool = False,
    **options: Any,
) -> list[Outcome]:
    """Run a notebook over a grid, and write results.csv and summary.html beside the runs.

    Parameters
    ----------
    notebook : str or Path
        A path, or the name of a bundled notebook. Finished runs of a bundled one are reused if
        nothing that they depend on has changed.
    grid : dict
        The values of each parameter. Text is converted to the parameter's type.
    output_directory : Path
    resume : bool
        For a notebook given by its path, keep the runs that finished since the last sweep
        without ``resume``.
    **options
        Those of `run_jobs_in`, such as ``workers``, ``timeout`` and ``scheduler``.

    Returns
    -------
    list of Outcome
        One for each combination, with the last parameter changing fastest.
    """
    jobs = _make_jobs(notebook, grid)
    with OutputDirectory(Path(output_directory)) as output:
        output.check(TABLE_FILE, SUMMARY_FILE, PREVIOUS_TABLE_FILE)
        attempt_path = output.path / f".solisom-attempt-{jobs[0].notebook.stem}"
        can_resume = resume and attempt_path.is_file()
        attempt_id = attempt_path.read_text() if can_resume else uuid.uuid4().hex

        def begin_attempt() -> None:
            # An interrupted sweep must not leave an earlier one's table under the current name.
            table_path = output.path / TABLE_FILE
            if table_path.exists() and not (output.path / PREVIOUS_TABLE_FILE).exists():
                output.write(PREVIOUS_TABLE_FILE, table_path.read_bytes())
            output.remove(TABLE_FILE, SUMMARY_FILE)
            output.write(attempt_path.name, attempt_id.encode())

        outcomes = run_jobs_in(
            output, jobs, attempt_id=attempt_id, on_start=begin_attempt, **options
        )
        _write_summary(output, outcomes)
        if not any(outcome.error for outcome in outcomes):
            output.remove(PREVIOUS_TABLE_FILE)
    return outcomes


def _make_jobs(notebook: str | Path, grid: Mapping[str, Sequence[Any]]) -> list[Job]:
    path = find_notebook(str(notebook))
    combinations = expand_grid(grid, get_parameter_types(read_notebook(path)))
    if not Path(notebook).is_file():
        return [
            Job(make_run_name(path.stem, values), path, values, reads=BUNDLED_INPUTS)
            for values in combinations
        ]
    directory = path.absolute().parent
    jobs = []
    for values in combinations:
        name = make_run_name(path.stem, values)
        # A path in the grid starts from the current directory, and not from the notebook's.
        parameters = values if directory.samefile(".") else map_texts(values, resolve_typed_path)
        jobs.append(Job(name, path, parameters, directory=directory, is_isolated=True))
    return jobs


def _write_summary(output: OutputDirectory, outcomes: list[Outcome]) -> None:
    # Imported late, so that a mistake in the grid is refused at once.
    from solisom.study.sweep.run_page import RUN_PAGE_FILE, render_run_page
    from solisom.study.sweep.summary import Summary
    from solisom.study.sweep.table import RunTable
    from solisom.tables.writing import encode_csv

    table = RunTable(outcomes)
    output.write(TABLE_FILE, encode_csv(table.frame))
    summary = Summary(table)
    with make_progress_bar(len(summary.listed_rows), "Pages", "run") as bar:
        for outcome in (outcomes[row] for row in summary.listed_rows):
            page_path = outcome.directory / RUN_PAGE_FILE
            record_time = (outcome.directory / RECORD_FILE).stat().st_mtime
            if not page_path.exists() or page_path.stat().st_mtime < record_time:
                content = render_run_page(outcome).encode(errors="replace")
                output.write(f"{outcome.relative_path}/{RUN_PAGE_FILE}", content)
            bar.update()
    output.write(SUMMARY_FILE, summary.render().encode(errors="replace"))
