"""`solisom analyze` and `solisom apply` from start to end, as the table grows tenfold."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import measure_best_time
from solisom import GASOM
from solisom.tables import read_table

COLUMN_COUNT = 20
BLOB_COUNT = 8
SOLISOM_COMMAND = [sys.executable, "-c", "from solisom.cli import app; app()"]


def time_command(*arguments):
    """Return the wall time of one command, with its start-up."""
    command = partial(
        subprocess.run, [*SOLISOM_COMMAND, *arguments], check=True, capture_output=True
    )
    return measure_best_time(command, repeats=1)[0]


def measure_commands(rows, directory):
    X, blobs = make_blobs(rows, COLUMN_COUNT, centers=BLOB_COUNT, cluster_std=2, random_state=0)
    file = directory / f"{rows}.csv"
    output_directory = directory / str(rows)
    frame = pd.DataFrame(X).add_prefix("x").rename_axis("id")
    frame.to_csv(file, float_format="%.5f")
    return {
        "rows": rows,
        "columns": COLUMN_COUNT,
        "analyze_seconds": time_command("analyze", file, "--out", output_directory),
        "apply_seconds": time_command(
            "apply", output_directory / "model.npz", file, "--out", output_directory / "again.csv"
        ),
        "adjusted_rand": adjusted_rand_score(
            blobs, pd.read_csv(output_directory / "rows.csv")["cluster"]
        ),
    }


def measure_wide_table(directory):
    """Time reading a wide and a tall table, and a GASOM search on a wide one."""
    rng = np.random.default_rng(0)
    rows = []
    for shape in (200, 5000), (200_000, 10):
        table = pd.DataFrame(rng.normal(size=shape)).add_prefix("x")
        table.to_csv(file := directory / "table.csv", index=False, float_format="%.5f")
        seconds = measure_best_time(partial(read_table, file))[0]
        rows.append(
            {"work": "read_table on {:,} rows of {:,} columns".format(*shape), "seconds": seconds}
        )
    search = partial(GASOM(random_state=0, progress=False).fit, rng.normal(size=(200, 1000)))
    return [
        *rows,
        {"work": "GASOM() on 200 rows of 1,000 columns", "seconds": measure_best_time(search)[0]},
    ]


def run(sizes=(10_000, 100_000)):
    with TemporaryDirectory() as directory:
        measure_commands(
            500, Path(directory)
        )  # Compiles the kernels, which happens once after installing.
        commands = [measure_commands(rows, Path(directory)) for rows in sizes]
        return {"commands": commands, "wide": measure_wide_table(Path(directory))}
