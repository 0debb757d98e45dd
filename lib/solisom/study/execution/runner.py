"""The one runner behind the book and sweeps: in parallel, in dependency order, longest first."""

import heapq
import math
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import nbformat

from solisom._utils.checks import check_integer, check_number
from solisom._utils.output_directory import LEDGER_FILE, LOCK_FILE, OutputDirectory
from solisom._utils.progress import make_progress_bar
from solisom.study.execution import inputs
from solisom.study.execution.backends import DaskBackend, LocalBackend
from solisom.study.execution.isolation import Listing, list_directory
from solisom.study.execution.jobs import Job
from solisom.study.execution.store import Outcome, RunStore
from solisom.study.execution.tasks import Execution, Task
from solisom.study.notebooks import read_notebook, set_parameters
from solisom.study.parameter_cells import format_python
from solisom.study.records import read_result_json

MAX_FAILURES_SHOWN = 10


def run_jobs(jobs: list[Job], output_directory: Path, **options: Any) -> list[Outcome]:
    """Lock ``output_directory``, and call `run_jobs_in` on it with ``options``."""
    with OutputDirectory(output_directory) as output:
        return run_jobs_in(output, jobs, **options)


def run_jobs_in(
    output: OutputDirectory,
    jobs: list[Job],
    *,
    workers: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    expected_seconds: Mapping[str, float] | None = None,
    force_job: str | None = None,
    attempt_id: str | None = None,
    on_start: Callable[[], None] | None = None,
) -> list[Outcome]:
    """Give each job a subdirectory with its executed notebook, its results and its record.

    A finished run is reused only if its parameters, notebook, library, declared input files and
    the results that it needs are all unchanged. A failure stops only the runs that need it.

    Parameters
    ----------
    output : Folder
    jobs : list of Job
    workers : int, optional
        The number of parallel runs. The default is one for each core.
    timeout : float, optional
        Seconds that a run may take.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    expected_seconds : dict, optional
        By name, to start long runs first. The default is the time of the stored run.
    force_job : str, optional
        The name of a job to run even if it could be reused.
    attempt_id : str, optional
        A job with unknown inputs is reused only if it finished under the same ``attempt_id``.
    on_start : callable, optional
        Called once all checks have passed, before the first run starts.

    Returns
    -------
    list of Outcome
        In the order of ``jobs``.
    """
    if workers is not None:
        check_integer("The number of parallel runs", workers)
    if timeout is not None:
        check_number("timeout", timeout)
    schedule = _Schedule(output, jobs, expected_seconds or {}, force_job, attempt_id)
    bar = make_progress_bar(len(jobs), "Notebooks", "run")
    schedule.queue_ready_jobs()
    if schedule.outdated_count:
        reason = "the notebook, solisom or an input file has changed"
        print(
            f"Finished runs to repeat, since {reason}: {schedule.outdated_count}.", file=sys.stderr
        )
    task_count = len(jobs) - len(schedule.outcomes)
    backend = DaskBackend(scheduler, workers) if scheduler else LocalBackend(workers, task_count)
    running: dict[Future[Execution], Job] = {}
    with bar, closing(backend):
        if on_start:
            on_start()
        while schedule.queue or running:
            while schedule.queue and len(running) < backend.count_slots():
                job = jobs[heapq.heappop(schedule.queue)[-1]]
                task = schedule.make_task(job, backend.map_parameters(job), timeout)
                running[backend.submit(job, task)] = job
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                outcome = schedule.save(running.pop(future), _get_execution(future))
                if outcome.error and len(jobs) > 1:
                    bar.write(f"{outcome.name}: {outcome.status}", file=sys.stderr)
            schedule.queue_ready_jobs()
            bar.update(len(schedule.outcomes) - bar.n)
    return [schedule.outcomes[job.name] for job in jobs]


def raise_failures(outcomes: list[Outcome]) -> None:
    """Raise a ValueError with the text of `describe_failures`, if any run did not finish."""
    if any(outcome.error for outcome in outcomes):
        raise ValueError(describe_failures(outcomes))


def describe_failures(outcomes: list[Outcome]) -> str:
    """Return lines that name the run, the notebook and the cell of each failure."""
    failures = [outcome for outcome in outcomes if outcome.error]
    failures.sort(key=lambda outcome: outcome.status == "skipped")
    lines = [f"{len(failures)} of {len(outcomes)} runs did not finish."]
    lines += [f"  {failure.name}: {failure.error}" for failure in failures[:MAX_FAILURES_SHOWN]]
    if len(failures) > MAX_FAILURES_SHOWN:
        lines.append("  ...")
    return "\n".join(lines)


def _get_execution(future: Future[Execution]) -> Execution:
    try:
        return future.result()
    except OSError:  # Such as a full disk, which would fail every other run too.
        raise
    except Exception as error:  # Such as a run that crashed one Dask worker after another.
        return Execution("failed", f"{type(error).__name__}: {error}")


class _Schedule:
    """Which jobs have an outcome, and a heap of those that are ready to start."""

    def __init__(
        self,
        output: OutputDirectory,
        jobs: list[Job],
        expected_seconds: Mapping[str, float],
        force_job: str | None,
        attempt_id: str | None,
    ) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.queue: list[tuple[float, int]] = []
        self.outdated_count = 0
        self._store = RunStore(output)
        self._jobs = jobs
        self._indices = {job.name: index for index, job in enumerate(jobs)}
        self._expected_seconds = expected_seconds
        self._force_job = force_job
        self._attempt_id = attempt_id
        self._library = (
            inputs.compute_library_hash(),
            inputs.get_versions(),
            inputs.get_processor(),
        )
        self._read_notebook = cache(read_notebook)
        self._hash_notebook = cache(self._compute_notebook_hash)
        self._list_directory = cache(self._list_working_directory)
        # Inputs are hashed before any run, so a file that changes during one counts as changed.
        hash_input = cache(inputs.compute_input_hash)
        self._base_keys = {job.name: self._compute_base_key(job, hash_input) for job in jobs}
        for job in jobs:
            self._store.check_names(job.name)
        self._sorter = TopologicalSorter({job.name: job.needs for job in jobs})
        self._sorter.prepare()

    def queue_ready_jobs(self) -> None:
        """Skip, reuse or queue every job whose needs all have an outcome."""
        while names := self._sorter.get_ready():
            for name in names:
                job = self._jobs[self._indices[name]]
                failed = [need for need in job.needs if self.outcomes[need].error]
                may_reuse = name != self._force_job and (job.reads is not None or self._attempt_id)
                if failed:
                    self.save(job, Execution("skipped", f"it needs {failed[0]}, which failed."))
                elif may_reuse and (outcome := self._store.reuse(job, self._compute_key(job))):
                    self._register_outcome(outcome)
                else:
                    record = self._store.read_record(name)
                    has_finished = record.get("status") == "ok"
                    self.outdated_count += bool(
                        has_finished and may_reuse and job.reads is not None
                    )
                    seconds = record["seconds"] if has_finished else math.inf
                    priority = -self._expected_seconds.get(name, seconds)
                    heapq.heappush(self.queue, (priority, self._indices[name]))

    def make_task(self, job: Job, parameters: dict[str, Any], timeout: float | None) -> Task:
        """Return all that is needed to run ``job`` with ``parameters``."""
        notebook = set_parameters(self._read_notebook(job.notebook), parameters)
        directory = job.directory.resolve()
        content = self._list_directory(directory) if job.is_isolated else directory
        return Task(nbformat.writes(notebook), self._read_needs(job), timeout, content)

    def save(self, job: Job, execution: Execution) -> Outcome:
        """Store how the job ended, and release the jobs that need it."""
        return self._register_outcome(self._store.save(job, self._compute_key(job), execution))

    def _register_outcome(self, outcome: Outcome) -> Outcome:
        self.outcomes[outcome.name] = outcome
        self._sorter.done(outcome.name)
        return outcome

    def _read_needs(self, job: Job) -> dict[str, str]:
        return {need: read_result_json(self.outcomes[need].directory) for need in job.needs}

    def _compute_key(self, job: Job) -> str:
        return inputs.compute_hash((self._base_keys[job.name], self._read_needs(job)))

    def _compute_base_key(self, job: Job, hash_input: Callable[[Path], str]) -> str:
        """Return a hash of everything that the run depends on, except the results it needs."""
        files = inputs.find_file_parameters(job.parameters, job.directory)
        paths = [*(job.reads or ()), *(job.directory / file for file in files)]
        dependencies = (
            self._hash_notebook(job.notebook, tuple(sorted(job.parameters))),
            format_python(sorted(job.parameters.items())),
            self._library,
            [hash_input(path) for path in paths],
            self._attempt_id if job.reads is None else None,
        )
        return inputs.compute_hash(dependencies)

    def _compute_notebook_hash(self, path: Path, parameter_names: tuple[str, ...]) -> str:
        """Return a hash of the notebook without the defaults of ``parameter_names``."""
        return inputs.compute_hash(
            set_parameters(self._read_notebook(path), dict.fromkeys(parameter_names, ...))
        )

    def _list_working_directory(self, directory: Path) -> Listing:
        """List ``directory`` without the output of the runs, which must not see each other."""
        output = self._store.output
        names = {"", LEDGER_FILE, LOCK_FILE, *self._indices}
        names |= {name.partition("/")[0] for name in output.written if "/" in name}
        return list_directory(directory, {output.path.resolve() / name for name in names})
