"""The runner: order, isolation, failures, and when a finished run may be reused."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from notebook_kit import SQUARE_CELL, read_started_runs, write_notebook
from solisom._kernels.threads import get_thread_count
from solisom.study.execution.jobs import Job
from solisom.study.execution.runner import raise_failures, run_jobs

OUTPUT_DIRECTORY = Path("out")


def test_needs_come_first_and_long_runs_before_short_ones():
    part = write_notebook(SQUARE_CELL)
    total = write_notebook(
        "run.record(metrics={r.name: r.metrics['square'] for r in run.read('*')})", name="sum.ipynb"
    )
    jobs = [
        Job("total", total, {"seed": 9}, needs=("short", "long"), reads=()),
        Job("short", part, {"seed": 2}, reads=()),
        Job("long", part, {"seed": 3}, reads=()),
    ]
    first = run_jobs(
        jobs, OUTPUT_DIRECTORY, workers=1, expected_seconds={"total": 99, "short": 1, "long": 5}
    )
    assert [seed for seed, _ in read_started_runs()] == [3, 2, 9]
    assert first[0].read_result().metrics == {"short": 4, "long": 9}
    assert all(outcome.reused for outcome in run_jobs(jobs, OUTPUT_DIRECTORY))

    jobs[1] = Job("short", part, {"seed": 4}, reads=())
    again = run_jobs(jobs, OUTPUT_DIRECTORY)
    assert [outcome.reused for outcome in again] == [False, False, True]
    assert again[0].read_result().metrics == {"short": 16, "long": 9}


def test_seconds_leave_out_compiling_and_keep_other_waits():
    notebook = write_notebook(
        "import solisom._kernels.compiling\n"
        "from contextlib import nullcontext\n"
        "from numba.core.compiler_lock import global_compiler_lock",
        "with global_compiler_lock if seed else nullcontext():\n    time.sleep(4)",
        SQUARE_CELL,
    )
    jobs = [Job(f"run-{seed}", notebook, {"seed": seed}) for seed in (0, 1)]
    waiting, compiling = run_jobs(jobs, OUTPUT_DIRECTORY)
    assert compiling.seconds < 4 <= waiting.seconds


def test_runs_share_no_state_and_use_this_interpreter(monkeypatch, kernel_mode):
    spec = Path("jupyter", "kernels", "python3", "kernel.json")
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(Path("jupyter").resolve()))
    notebook = write_notebook(
        "import random, sys, numpy as np, numpy.random, matplotlib.pyplot as plt",
        "marks = [hasattr(np, 'mark'), 'MARK' in os.environ, 'mark' in globals()]",
        "np.mark = os.environ['MARK'] = mark = 'left'",
        "plt.plot([1, 2]);",
        "unclosed = open(run.folder / 'note.txt', 'w'); unclosed.write('flushed')",
        "run.record(metrics=dict(marked=any(marks), python=sys.executable,"
        " numpy=np.random.rand(), random=random.random()))",
    )
    outcomes = run_jobs([Job(name, notebook) for name in "ab"], OUTPUT_DIRECTORY, workers=1)
    a, b = (outcome.read_result().metrics for outcome in outcomes)
    assert not b["marked"]
    assert b["python"] == sys.executable
    assert a["numpy"] != b["numpy"] and a["random"] != b["random"]
    assert "image/png" in outcomes[1].executed_notebook.read_text()
    assert (OUTPUT_DIRECTORY / "b" / "note.txt").read_text() == "flushed"


def test_cores_are_divided_between_workers():
    notebook = write_notebook(
        "import scipy.linalg, threadpoolctl",
        "from solisom._kernels.threads import get_thread_count",
        "pools = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()]",
        "run.record(metrics={'threads': max(get_thread_count(), *pools)})",
    )
    outcomes = run_jobs([Job(name, notebook) for name in "ab"], OUTPUT_DIRECTORY, workers=2)
    assert max(outcome.read_result().metrics["threads"] for outcome in outcomes) == max(
        1, get_thread_count() // 2
    )


def test_failures_name_the_cell_and_stop_only_what_needs_them(kernel_mode):
    notebook = write_notebook(
        SQUARE_CELL, "1 / (seed - 1)", "if seed == 2: os._exit(1)", "if seed == 3: input()"
    )
    jobs = [Job(f"s{seed}", notebook, {"seed": seed}) for seed in (1, 2, 3, 4)]
    outcomes = run_jobs(
        [*jobs, Job("after", notebook, needs=("s1", "s4"))], OUTPUT_DIRECTORY, workers=1
    )
    assert [outcome.status for outcome in outcomes] == [
        "failed",
        "failed",
        "failed",
        "ok",
        "skipped",
    ]
    assert "cell 6" in outcomes[1].error and "kernel died" in outcomes[1].error
    assert outcomes[0].read_result().metrics == {}
    assert "ZeroDivisionError" in outcomes[0].executed_notebook.read_text()
    with pytest.raises(ValueError, match=r"s1: test.ipynb, cell 5 \(`1 / \(seed - 1\)`\): ZeroDiv"):
        raise_failures(outcomes)


def test_long_work_leaves_no_progress_bar_in_a_notebook():
    slow = (
        "from solisom._utils.progress import make_progress_bar\n"
        "with make_progress_bar(2, 'Slow', 'step') as bar:\n"
        "    time.sleep(2.2)\n"
        "    bar.update()"
    )
    (outcome,) = run_jobs([Job("slow", write_notebook(slow), {})], OUTPUT_DIRECTORY)
    assert outcome.status == "ok"
    assert nbformat.read(outcome.executed_notebook, 4).cells[-1].outputs == []


def test_long_temporary_directory_path_works(monkeypatch, tmp_path):
    (temporary_directory := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    assert run_jobs([Job("a", write_notebook(SQUARE_CELL))], OUTPUT_DIRECTORY)[0].status == "ok"
    assert list(temporary_directory.iterdir()) == []


@pytest.mark.parametrize(("platform", "expected"), [("linux", "True"), ("darwin", "False")])
def test_kernels_are_forked_only_on_linux(platform, expected):
    code = (
        "import sys, solisom.study.execution.tasks as tasks, importlib\n"
        f"sys.platform = {platform!r}\n"
        "print(importlib.reload(tasks).CAN_FORK)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == expected
