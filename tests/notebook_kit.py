"""Small notebooks, and the command in a process of its own, for the tests of runs and sweeps."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

# Logs each start in .starts, and offers `run` without the cost of the figure style.
PRELUDE_CELL = """
import os, time
from pathlib import Path
from solisom.study.results import Run
from solisom.study.tracking import ParameterTracker
run = Run("test", ParameterTracker({}))
with open(os.environ["STARTS"], "a") as log:
    print(seed, os.getpid(), file=log)
"""
START_CELL = "from solisom.study.results import start\nrun = start('test', globals())"
# Blocks the runs from seed 2 on, while the file named by the variable HOLD exists.
BLOCKING_CELL = "while seed >= 2 and os.path.exists(os.environ['HOLD']):\n    time.sleep(0.05)"
SQUARE_CELL = "run.record(metrics={'square': seed**2})"


def write_notebook(*sources, parameters="seed = 0", name="test.ipynb", prelude=PRELUDE_CELL):
    """Cell 1 is a title, cell 2 the parameters, cell 3 the prelude; ``sources`` follow."""
    cells = [
        new_markdown_cell("# Title\n\nWords."),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        *map(new_code_cell, (prelude, *sources)),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), name)
    return Path(name)


def read_started_runs():
    """The seed and the kernel's process id of each run that has started."""
    log = Path(".starts")
    lines = log.read_text().splitlines() if log.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def launch_sweep(*arguments, **options):
    """Start ``solisom sweep`` as a shell would, as a process group of its own."""
    command = [sys.executable, "-m", "solisom", "sweep", *map(str, arguments)]
    # Tests that run in the background ignore Ctrl-C, and the command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )


def wait_until(condition):
    """Wait for ``condition``. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
