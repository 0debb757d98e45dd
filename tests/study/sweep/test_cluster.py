"""The chapter's cluster, for real: a Dask scheduler and two workers on this machine."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import psutil
import pytest
from distributed import Client, get_task_stream

from notebook_kit import (
    BLOCKING_CELL,
    is_running,
    launch_sweep,
    read_started_runs,
    wait_until,
    write_notebook,
)
from solisom import GASOM, datasets
from solisom._utils.files import PROJECT
from solisom.study.execution import backends
from solisom.study.sweep.command import run_sweep

CHAPTER = (PROJECT / "book" / "sweeps.md").read_text()


def parse_chapter_command(prefix, port):
    [line] = re.findall(rf"^{prefix} .*8786.*", CHAPTER, re.MULTILINE)
    return shlex.split(line.replace("8786", str(port)).removesuffix("&"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, the scheduler's port and the workers, which each have an empty folder."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    loopback = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = [*parse_chapter_command("dask scheduler", port), *loopback]
    worker = [
        *parse_chapter_command("dask worker", port),
        *loopback,
        "--host",
        "127.0.0.1",
        "--no-nanny",
    ]
    cluster_directory = tmp_path_factory.mktemp("cluster")
    environment = os.environ | {
        "STARTS": str(cluster_directory / ".starts"),
        "HOLD": str(cluster_directory / ".hold"),
    }
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", *command], cwd=tmp_path_factory.mktemp("node"), env=environment
        )
        for command in (scheduler, worker, worker)
    ]
    try:
        with Client(f"tcp://127.0.0.1:{port}", timeout=240, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=240)
            yield client, port, cluster_directory, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_candidates_of_a_search_spread_over_the_cluster(cluster):
    client = cluster[0]
    X = datasets.load("iris").data
    settings = {"max_side": 6, "population": 6, "generations": 2, "epochs": 10, "random_state": 0}
    local = GASOM(n_jobs=1, **settings).fit(X)
    with client.as_current(), get_task_stream(client) as tasks, joblib.parallel_config("dask"):
        remote = GASOM(**settings).fit(X)
    assert len(tasks.data) > 1
    pd.testing.assert_frame_equal(remote.history_, local.history_)


def test_worker_with_another_library_gives_no_results(cluster, monkeypatch):
    monkeypatch.setattr(backends, "compute_library_hash", lambda: "another")
    [outcome] = run_sweep(write_notebook(), {}, Path("out"), scheduler=cluster[0].scheduler.address)
    assert outcome.status == "failed" and "differs" in outcome.error


def test_sweep_outlives_a_worker_and_needs_no_shared_disk(cluster, tmp_path):
    _, port, cluster_directory, workers = cluster
    Path("data").mkdir()
    files = {"data/near.txt": "3", "far.txt": "5", "helper.py": "FACTOR = 7", ".env": "secret"}
    for name, text in files.items():
        Path(name).write_text(text)
    notebook = write_notebook(
        BLOCKING_CELL,
        "import helper\nnumbers = int(open('data/' + 'near.txt').read()) * int(open(file).read())",
        "run.record(metrics={'product': seed * numbers * helper.FACTOR, 'read': file})",
        "run.record(metrics={'sees_hidden': os.path.exists('.env')})",
        parameters="seed = 0\nfile = ''",
        name="mine.ipynb",
    )
    Path("grid.yml").write_text(f"seed: [0, 1, 2, 3, 4]\nfile: {tmp_path / 'far.txt'}")
    Path(".starts").symlink_to(cluster_directory / ".starts")
    (cluster_directory / ".hold").touch()
    command = parse_chapter_command("solisom sweep", port)[2:]

    # Ctrl-C ends the kernels on the workers too.
    process = launch_sweep(*command)
    wait_until(lambda: len(read_started_runs()) == 4)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    wait_until(lambda: not any(is_running(pid) for _, pid in read_started_runs()))

    process = launch_sweep(*command, "--resume")
    wait_until(lambda: len(read_started_runs()) == 6)
    orphans = [child.pid for child in psutil.Process(workers[0].pid).children(recursive=True)]
    workers[0].kill()
    assert set(orphans) & {pid for _, pid in read_started_runs()}
    wait_until(lambda: not any(map(is_running, orphans)))
    (cluster_directory / ".hold").unlink()
    assert process.wait() == 0, process.stderr.read()
    assert len(read_started_runs()) == 8

    out = Path(command[command.index("--out") + 1])
    remote = pd.read_csv(out / "results.csv")
    grid = {"seed": range(5), "file": [str(tmp_path / "far.txt")]}
    run_sweep(notebook, grid, Path(".local"), workers=1)
    varying = ["seconds", "read", "sees_hidden"]
    local = pd.read_csv(".local/results.csv")
    pd.testing.assert_frame_equal(remote.drop(columns=varying), local.drop(columns=varying))
    assert list(remote["product"]) == [0, 105, 210, 315, 420]
    assert not remote["sees_hidden"].any()
    assert not remote["read"].str.startswith(str(tmp_path)).any()

    assert all(outcome.reused for outcome in run_sweep(notebook, grid, out, resume=True))
    Path("far.txt").write_text("6")
    assert (
        run_sweep(notebook, grid | {"seed": [1]}, out, resume=True)[0]
        .read_result()
        .metrics["product"]
        == 126
    )
