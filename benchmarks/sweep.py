"""What a run costs in `solisom sweep`, beside a shell loop over papermill with as many workers.

The notebooks do no work, so all of the time is overhead. It counts the whole command, with the
sweep's table and summary page. The loop's time per run does not depend on the number of runs.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import nbformat
import pandas as pd
from nbformat.v4 import new_code_cell, new_notebook

from benchmarks.timing import measure_best_time
from solisom._kernels.threads import get_thread_count

NOTEBOOKS = {
    "empty": "seed",
    "imports solisom": (
        "from solisom import SOM\n"
        "from solisom.study.results import start\n"
        "start('overhead', globals()).record(metrics={'twice': 2 * seed})"
    ),
}
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


def run(small_run_count=12, large_run_count=200):
    """Time both methods on few runs of each notebook, and the sweep also on many runs."""
    rows = []
    for name, code in NOTEBOOKS.items():
        trials = [
            ("papermill loop", _run_papermill_loop, small_run_count),
            ("solisom sweep", _run_sweep, small_run_count),
        ]
        trials += [("solisom sweep", _run_sweep, large_run_count)] * (name != "empty")
        for method, function, run_count in trials:
            with tempfile.TemporaryDirectory() as name_of_directory:
                directory = Path(name_of_directory)
                cells = [new_code_cell("seed = 0", metadata={"tags": ["parameters"]})]
                notebook = new_notebook(cells=[*cells, new_code_cell(code)])
                notebook.metadata.kernelspec = KERNELSPEC
                nbformat.write(notebook, directory / "in.ipynb")
                seconds, finished_count = measure_best_time(
                    partial(function, directory, run_count), repeats=1
                )
            rows.append(
                {
                    "notebook": name,
                    "method": method,
                    "workers": get_thread_count(),
                    "runs": run_count,
                    "failures": run_count - finished_count,
                    "seconds": seconds,
                    "seconds_per_run": seconds / run_count,
                }
            )
    return {"overhead": rows}


def _run_papermill_loop(directory, run_count):
    papermill = '"$0" -m papermill in.ipynb {}.ipynb -p seed {} && echo finished'
    script = f"seq {run_count} | xargs -P {get_thread_count()} -I {{}} sh -c '{papermill}' \"$0\""
    process = subprocess.run(
        ["sh", "-c", script, sys.executable], cwd=directory, capture_output=True
    )
    return process.stdout.count(b"finished")


def _run_sweep(directory, run_count):
    grid = f"seed={','.join(map(str, range(run_count)))}"
    arguments = ["-m", "solisom", "sweep", "in.ipynb", "--grid", grid, "--out", "out"]
    subprocess.run([sys.executable, *arguments], cwd=directory, capture_output=True)
    return int((pd.read_csv(directory / "out" / "results.csv")["status"] == "ok").sum())
