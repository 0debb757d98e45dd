"""Run benchmarks, each in a process of its own, and write data/benchmarks/SUBJECT.json."""

import argparse
import json
import subprocess
import sys
from datetime import date
from importlib import import_module
from pathlib import Path

import pandas as pd

from solisom._utils.files import PROJECT, write_atomically
from solisom.study.book.provenance import describe_hardware

# The subjects that need --sets, each with a subdirectory that it reads.
SUBJECTS_WITH_SUITES = {
    "cut": "real",
    "clustering": "clustering",
    "novelty": "novelty",
    "gasom": "real",
}
SUBJECTS = [
    "som",
    "scale",
    "gasom_speed",
    "soli_speed",
    "soli_training",
    "constants",
    "baselines",
    "sweep",
    "analyze",
    "examples",
    *SUBJECTS_WITH_SUITES,
]


def run_subject(subject, sets):
    module = import_module(f"benchmarks.{subject}")
    tables = module.run(sets=sets) if subject in (*SUBJECTS_WITH_SUITES, "som") else module.run()
    machine = {**describe_hardware(), "date": date.today().isoformat()}
    output_directory = PROJECT / "data" / "benchmarks"
    output_directory.mkdir(exist_ok=True)
    with write_atomically(output_directory / f"{subject}.json") as temporary_path:
        content = {"machine": machine, "tables": tables}
        temporary_path.write_text(
            json.dumps(content, indent=1, default=lambda value: value.item()) + "\n"
        )
    for name, rows in tables.items():
        print(f"\n{subject}: {name}\n{pd.DataFrame(rows).to_string(index=False)}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "subjects", nargs="*", help=f"any of {', '.join(SUBJECTS)}; default: all but cut"
    )
    parser.add_argument(
        "--sets", type=Path, help="a directory with clustering/, real/, text/ and novelty/"
    )
    options = parser.parse_args()
    # The subject "cut" rewrites the library's model, so it runs only if it is named.
    skipped = ["cut"] if options.sets else SUBJECTS_WITH_SUITES
    subjects = options.subjects or [name for name in SUBJECTS if name not in skipped]
    for subject in subjects:
        if subject not in SUBJECTS:
            parser.error(f"unknown subject {subject!r}")
        suite = SUBJECTS_WITH_SUITES.get(subject)
        if suite and not (options.sets and (options.sets / suite).is_dir()):
            parser.error(f"{subject} needs --sets with a directory that holds {suite}/")
    if len(subjects) == 1:
        run_subject(subjects[0], options.sets)
        return
    for subject in subjects:
        print(f"Running {subject} ...", flush=True)
        sets = ["--sets", options.sets] if options.sets else []
        subprocess.run([sys.executable, "-m", "benchmarks", subject, *sets], check=True)


if __name__ == "__main__":
    main()
