"""The files that a run leaves in its directory, and their format."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solisom.study.parameter_cells import format_python

if TYPE_CHECKING:
    from pandas import DataFrame

RESULTS_FILE = "results.json"
RECORD_FILE = "run.json"
NOTEBOOK_FILE = "notebook.ipynb"
# The subdirectory for a failed run whose directory already holds a finished one.
FAILED_RERUN = "failed-rerun"

# The runner names a temporary directory in this environment variable. It puts NOTEBOOK_FILE and
# NEEDS_FILE there, and collects COMPILE_TIME_FILE and the content of OUTPUT_DIRECTORY.
WORKSPACE_VARIABLE = "SOLISOM_WORKSPACE"
NEEDS_FILE = "needs.json"
COMPILE_TIME_FILE = "compile-time.txt"
OUTPUT_DIRECTORY = "files"


@dataclass(frozen=True)
class Result:
    """What one run recorded: single numbers, tables, and lists with one value per seed.

    ``seconds`` and ``versions`` are known if the runner made the run.
    """

    name: str
    parameters: dict[str, Any]
    metrics: dict[str, Any]
    tables: dict[str, "DataFrame"]
    samples: dict[str, list[Any]]
    seconds: float | None = None
    versions: dict[str, str] | None = None
    better: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, name: str, text: str | bytes) -> "Result":
        """Return the result of the run ``name``, given the text of its results.json."""
        from pandas import DataFrame

        content = json.loads(text)
        for key in ("metrics", "samples"):
            content[key] = _decode_non_finite(content[key])
        for key, table in content["tables"].items():
            table["data"] = _decode_non_finite(table["data"])
            content["tables"][key] = DataFrame.from_dict(table, "tight")
        return cls(name, **content)


def read_result_json(run_directory: Path) -> str:
    """Merge the run.json and results.json of a run into the text that `Result.parse` takes."""
    record = json.loads((run_directory / RECORD_FILE).read_bytes())
    content: dict[str, Any] = {"metrics": {}, "tables": {}, "samples": {}}
    content |= {key: record[key] for key in ("parameters", "seconds", "versions")}
    if record["status"] == "ok" and RESULTS_FILE in record["files"]:
        content |= json.loads((run_directory / RESULTS_FILE).read_bytes())
    return to_json(content)


def make_run_name(notebook: str, parameters: Mapping[str, Any]) -> str:
    """Return a readable name, valid in any file system, that is unique to the parameters."""
    settings = dict(sorted(parameters.items()))
    words = [notebook]
    for name, value in settings.items():
        text = format_python(value) if isinstance(value, set) else str(value)
        words.append(f"{name}={Path(text).name}")
    prefix = "_".join(re.sub(r"[^A-Za-z0-9_.=+-]+", "-", word)[:32] for word in words)
    checksum = hashlib.sha256(format_python((notebook, settings)).encode()).hexdigest()
    return f"{prefix[:100].lstrip('.-')}_{checksum[:10]}"


def to_json(content: object) -> str:
    """Return strict JSON, in which NaN is null and infinity is the string "Infinity"."""
    return json.dumps(to_json_types(content), default=str, allow_nan=False)


def to_json_types(value: Any) -> Any:
    """Return a copy of ``value`` without arrays, tuples, sets and non-finite numbers."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {_to_json_key(key): to_json_types(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return [to_json_types(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def _to_json_key(key: object) -> object:
    return key if isinstance(key, str | int | None) else str(key)


def _decode_non_finite(value: Any) -> Any:
    """Restore the NaN and infinite values that `to_json_types` replaced."""
    if isinstance(value, dict):
        return {key: _decode_non_finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_decode_non_finite(item) for item in value]
    return float(value or "nan") if value in (None, "Infinity", "-Infinity") else value
