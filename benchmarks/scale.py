"""Time and memory as rows grow, and the start-up time of a new installation."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import measure_best_time

# The rows are made in blocks, so that the peak before the fit is the data and little else.
LARGE_FIT = """
import json, resource, sys, time
import numpy as np
from solisom import SOM

def get_peak_mb():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6

rng = np.random.default_rng(0)
centres = rng.uniform(-10, 10, (20, 32))
X = np.empty(({rows}, 32))
for block in np.split(X, len(X) // 1000):
    block[:] = centres[rng.integers(20, size=1000)] + rng.normal(size=block.shape)
SOM((4, 4)).fit(X[:100])
before = get_peak_mb()
started = time.perf_counter()
SOM((50, 50), n_epochs=10, progress=False).fit(X)
print(json.dumps(dict(seconds=time.perf_counter() - started, fit_mb=get_peak_mb() - before,
                      process_mb=get_peak_mb() - X.nbytes / 1e6, data_mb=X.nbytes / 1e6)))
"""
FIRST_FIT = "from solisom import {0}, datasets; {0}().fit(datasets.load('iris').data)"


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def run():
    latencies = []
    for name in ("SOM", "SOLI"):
        with TemporaryDirectory() as cache:
            for condition in ("with nothing compiled", "again"):
                code = FIRST_FIT.format(name)
                seconds = measure_best_time(
                    lambda code=code, cache=cache: run_python(code, NUMBA_CACHE_DIR=cache), 1
                )[0]
                latencies.append(
                    {"what": f"Start Python and fit {name}(), {condition}", "seconds": seconds}
                )
    command = [Path(sys.executable).with_name("solisom"), "--help"]
    seconds = measure_best_time(lambda: subprocess.run(command, check=True, capture_output=True))[0]
    latencies.append({"what": "solisom --help", "seconds": seconds})
    growth = [
        {"rows": rows, **json.loads(run_python(LARGE_FIT.format(rows=rows)).stdout)}
        for rows in (100_000, 1_000_000)
    ]
    return {"growth": growth, "waits": latencies}
