"""The reference results in data/reference: one file for each run, with every value it reports."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import BeautifulSoup

from solisom._utils.files import write_atomically
from solisom.study.execution.jobs import Job
from solisom.study.records import (
    NOTEBOOK_FILE,
    RECORD_FILE,
    Result,
    read_result_json,
    to_json,
    to_json_types,
)

REFERENCE_DIRECTORY = Path("data/reference")
STORED_DIGITS = 9
NUMBER_PATTERN = r"(?:(?<![\w.])[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:e[-+−]?\d+)?"


def collect_values(run_directory: Path) -> dict[str, Any]:
    """Return a run's parameters, platform, values and seconds, in the form of its reference file.

    The values are lists, by name: each metric, each sample, each column of a recorded table, and
    the numbers in each paragraph or table that the notebook displayed.
    """
    result = Result.parse(run_directory.name, read_result_json(run_directory))
    values: dict[str, Any] = {f"metric {name}": [value] for name, value in result.metrics.items()}
    values |= {f"sample {name}": sample for name, sample in result.samples.items()}
    for name, table in result.tables.items():
        is_counted = pd.api.types.is_integer_dtype(table.index) and not table.index.name
        for title, column in (table if is_counted else table.reset_index()).items():
            values[f"table {name}, {title}"] = column
    texts = _read_output_texts(run_directory / NOTEBOOK_FILE)
    outputs = filter(None, (re.findall(NUMBER_PATTERN, text) for text in texts))
    values |= {f"page output {number}": found for number, found in enumerate(outputs, start=1)}
    record = json.loads((run_directory / RECORD_FILE).read_bytes())
    platform = {"processor": record.get("processor"), **record["versions"]}
    platform.pop("solisom", None)
    content = {"parameters": result.parameters, "platform": platform, "values": values}
    return json.loads(to_json(content | {"seconds": round(record["seconds"], 1)}))


def read_references(project: Path) -> dict[str, dict[str, Any]]:
    """Return the content of each reference file, by the name of its run."""
    paths = sorted((project / REFERENCE_DIRECTORY).glob("*.json"))
    return {path.stem: json.loads(path.read_bytes()) for path in paths}


def write_references(project: Path, runs: dict[str, dict[str, Any]]) -> None:
    """Replace the reference files. Each list takes one line, so that a diff names what changed."""
    directory = project / REFERENCE_DIRECTORY
    directory.mkdir(exist_ok=True)
    for name, run in runs.items():
        lines = []
        for key, values in run["values"].items():
            rounded = json.dumps(list(map(_round_value, values)), separators=(",", ":"))
            lines.append(f"{json.dumps(key)}: {rounded}")
        header = json.dumps({key: run[key] for key in ("parameters", "platform", "seconds")})
        with write_atomically(directory / f"{name}.json") as temporary_path:
            text = header.removesuffix("}") + ', "values": {\n' + ",\n".join(lines) + "\n}}\n"
            temporary_path.write_text(text, encoding="utf-8")
    for name in read_references(project).keys() - runs.keys():
        (directory / f"{name}.json").unlink()


def find_changed_settings(jobs: list[Job], references: dict[str, dict[str, Any]]) -> list[str]:
    """Describe each parameter, other than ``quick``, that differs from the reference run's."""
    names_by_change: dict[str, list[str]] = {}
    for job in jobs:
        expected = references.get(job.name, {}).get("parameters", {})
        for name, value in to_json_types(job.parameters).items():
            if name != "quick" and name in expected and value != expected[name]:
                change = f"{name} = {value!r} in place of {expected[name]!r}"
                names_by_change.setdefault(change, []).append(job.name)
    return [
        f"{change} in {names[0] if len(names) == 1 else f'{len(names)} runs'}"
        for change, names in names_by_change.items()
    ]


def _round_value(value: object) -> object:
    return float(f"{value:.{STORED_DIGITS}g}") if isinstance(value, float) else value


def _read_output_texts(notebook_path: Path) -> Iterator[str]:
    """Yield the visible text of each output of an executed notebook."""
    for cell in json.loads(notebook_path.read_bytes())["cells"]:
        # A kernel may split what a cell prints into any number of outputs.
        outputs = cell.get("outputs", [])
        yield "".join("".join(out["text"]) for out in outputs if out.get("name") == "stdout")
        for data in (output.get("data", {}) for output in outputs):
            if markup := data.get("text/html", data.get("text/markdown")):
                yield BeautifulSoup("".join(markup), "html.parser").get_text(" ")
            elif "image/png" not in data:
                yield "".join(data.get("text/plain", ""))
