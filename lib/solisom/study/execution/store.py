"""The directory of each run: storing an execution in it, and deciding whether it can be reused."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solisom._utils.files import compute_file_hash
from solisom._utils.output_directory import OutputDirectory
from solisom.study.execution.jobs import Job
from solisom.study.execution.tasks import Execution
from solisom.study.records import (
    FAILED_RERUN,
    NOTEBOOK_FILE,
    RECORD_FILE,
    RESULTS_FILE,
    Result,
    read_result_json,
    to_json,
)

# Of a directory of runs. The first form has no number, and writes NaN where this one writes null.
FORMAT = 2


@dataclass(frozen=True)
class Outcome:
    """How a job ended. ``status`` is "ok", "failed", "timeout" or, if a need failed, "skipped".

    Its files are in ``directory``, which is ``relative_path`` inside the output directory.
    """

    name: str
    notebook: str
    parameters: dict[str, Any]
    status: str
    error: str
    seconds: float
    versions: dict[str, str]
    reused: bool
    directory: Path
    relative_path: str

    @property
    def executed_notebook(self) -> Path:
        """The path of the executed notebook."""
        return self.directory / NOTEBOOK_FILE

    def read_result(self) -> Result:
        """Return what the notebook recorded: nothing if it failed or never called ``record``."""
        return Result.parse(self.name, read_result_json(self.directory))


class RunStore:
    """The runs in the output directory ``output``, each in a subdirectory of its name."""

    def __init__(self, output: OutputDirectory) -> None:
        self.output = output

    def check_names(self, name: str) -> None:
        """Raise FileExistsError if the run would overwrite a file that solisom did not write."""
        self.output.check(
            *(f"{name}/{file}" for file in (RECORD_FILE, NOTEBOOK_FILE, RESULTS_FILE))
        )

    def read_record(self, name: str) -> dict[str, Any]:
        """Return the content of the run's run.json, or an empty dict."""
        try:
            return json.loads((self.output.path / name / RECORD_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def reuse(self, job: Job, key: str) -> Outcome | None:
        """Return the stored run, if it finished, has this ``key`` and its files are intact."""
        record = self.read_record(job.name)
        if record.get("status") != "ok" or record["key"] != key:
            return None
        directory = self.output.path / job.name
        if any(
            compute_file_hash(directory / file) != known for file, known in record["files"].items()
        ):
            return None
        self._remove_failed_rerun(job.name)
        return self._make_outcome(job, job.name, record, reused=True)

    def save(self, job: Job, key: str, execution: Execution) -> Outcome:
        """Write a run's files. A failure never replaces a finished run, but is stored inside it."""
        relative_path = job.name
        if execution.status == "ok":
            self._remove_failed_rerun(job.name)
        elif self.read_record(job.name).get("status") == "ok":
            relative_path = f"{job.name}/{FAILED_RERUN}"
        files = execution.files
        record = {
            "format": FORMAT,
            "notebook": job.notebook.stem,
            "parameters": job.parameters,
            "status": execution.status,
            "error": execution.error and f"{job.notebook.name}, {execution.error}",
            "seconds": execution.seconds,
            "versions": execution.versions,
            "processor": execution.processor,
            "key": key,
            "files": {file: hashlib.sha256(content).hexdigest() for file, content in files.items()},
        }
        outdated = self.read_record(relative_path).get("files", {}).keys() - files.keys()
        # The record comes last, so that a partly written run is never reused.
        files = files | {RECORD_FILE: to_json(record).encode()}
        self.output.write_all({f"{relative_path}/{file}": files[file] for file in files})
        self.output.remove(*(f"{relative_path}/{file}" for file in outdated))
        return self._make_outcome(job, relative_path, record, reused=False)

    def _remove_failed_rerun(self, name: str) -> None:
        if (self.output.path / name / FAILED_RERUN).is_dir():
            self.output.remove_directory(f"{name}/{FAILED_RERUN}")

    def _make_outcome(self, job: Job, path: str, record: dict[str, Any], reused: bool) -> Outcome:
        fields = {
            key: record[key] for key in ("notebook", "status", "error", "seconds", "versions")
        }
        return Outcome(
            job.name,
            parameters=job.parameters,
            reused=reused,
            directory=self.output.path / path,
            relative_path=path,
            **fields,
        )
