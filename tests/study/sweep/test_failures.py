"""An interrupted sweep resumes, and leaves no kernel running."""

import errno
import json
import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from notebook_kit import (
    BLOCKING_CELL,
    SQUARE_CELL,
    is_running,
    launch_sweep,
    read_started_runs,
    wait_until,
    write_notebook,
)
from solisom._utils.output_directory import OutputDirectory
from solisom.cli import app
from solisom.study.records import read_result_json

COMMAND = ["test.ipynb", "--grid", "seed=0,1,2,3", "--out", "out", "--jobs", "1"]


def invoke_sweep(*options):
    return CliRunner().invoke(app, ["sweep", *COMMAND, *options])


def read_table():
    return pd.read_csv("out/results.csv")


def read_started_seeds():
    return [seed for seed, _ in read_started_runs()]


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_resumes_after_ctrl_c_or_a_kill(number, status, kernel_mode):
    write_notebook(SQUARE_CELL, BLOCKING_CELL)
    Path(".hold").touch()
    (temporary_directory := Path(".scratch").resolve()).mkdir()
    process = launch_sweep(*COMMAND, env=os.environ | {"TMPDIR": str(temporary_directory)})
    try:
        wait_until(lambda: len(read_started_runs()) == 3)
        assert "Another solisom command" in invoke_sweep().output
    finally:
        os.killpg(process.pid, number)
    assert process.wait() == status
    kernel = read_started_runs()[-1][1]
    if number == signal.SIGINT:
        message = process.communicate()[1]
        assert "Traceback" not in message
        assert message.endswith(f"  solisom sweep {' '.join(COMMAND)} --resume\n")
    wait_until(lambda: not is_running(kernel))
    wait_until(lambda: not list(temporary_directory.glob("solisom-*")))

    Path(".hold").unlink()
    assert invoke_sweep("--resume").exit_code == 0
    assert read_started_seeds() == [0, 1, 2, 2, 3]
    assert list(read_table()["square"]) == [0, 1, 4, 9]


def test_failure_and_timeout_are_recorded_and_tried_again(kernel_mode):
    write_notebook(
        "assert seed != 1 or not os.path.exists(os.environ['HOLD']), 'odd'",
        # An interrupt would not stop this one.
        "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)",
        BLOCKING_CELL.replace(">=", "=="),
        SQUARE_CELL,
    )
    Path(".hold").touch()
    result = invoke_sweep("--timeout", "8")
    assert result.exit_code == 1 and "2 of 4 runs did not finish" in result.output
    assert f"solisom sweep {' '.join(COMMAND)} --timeout 8.0 --resume" in result.output
    assert list(read_table()["status"]) == ["ok", "failed", "timeout", "ok"]
    assert "cell 4" in read_table()["message"][1] and "cell 6" in read_table()["message"][2]
    wait_until(lambda: not is_running(read_started_runs()[2][1]))

    Path(".hold").unlink()
    assert invoke_sweep("--resume").exit_code == 0
    assert read_started_seeds() == [0, 1, 2, 3, 1, 2]


# The first and the last file of the second run.
@pytest.mark.parametrize("files_that_fit", [4, 6])
def test_resumes_after_a_full_disk(monkeypatch, files_that_fit):
    write_notebook(SQUARE_CELL)
    write = Path.write_bytes
    remaining_writes = iter(range(files_that_fit))

    def write_until_full(path, content):
        if path.parts[0] == "out" and next(remaining_writes, None) is None:
            write(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        result = invoke_sweep()
    assert result.exit_code == 1 and "No space left" in result.output
    assert "--resume" in result.output
    assert not list(Path("out").rglob("*.part*"))

    assert invoke_sweep("--resume").exit_code == 0
    assert read_started_seeds() == [0, 1, 1, 2, 3]
    assert list(read_table()["square"]) == [0, 1, 4, 9]


def test_failed_rerun_keeps_the_finished_result_and_resume_never_reuses_it():
    write_notebook("run.record({'quotient': 12 // (int(open('value.txt').read()) - seed)})")
    Path("value.txt").write_text("4")
    assert invoke_sweep().exit_code == 0
    first_table = read_table()

    Path("value.txt").write_text("3")
    assert invoke_sweep().exit_code == 1
    assert list(read_table()["status"]) == ["ok", "ok", "ok", "failed"]
    assert list(read_table()["quotient"].fillna(-1)) == [4, 6, 12, -1]
    assert "ZeroDivisionError" in Path("out", read_table()["run"][3], "run-page.html").read_text()
    kept_directory = Path("out", first_table["run"][3])
    assert json.loads(read_result_json(kept_directory))["metrics"] == {"quotient": 12}
    pd.testing.assert_frame_equal(pd.read_csv("out/previous-results.csv"), first_table)

    Path("value.txt").write_text("6")
    assert "(3 reused)" in invoke_sweep("--resume").output
    assert list(read_table()["quotient"]) == [4, 6, 12, 4]
    assert not (kept_directory / "failed-rerun").exists()
    assert not Path("out/previous-results.csv").exists()


def test_full_disk_during_a_rerun_keeps_the_finished_files(monkeypatch):
    with OutputDirectory(Path("out")) as output:
        output.write_all({"a": b"old", "b": b"old"})
        write_bytes = Path.write_bytes

        def fail_on_marker(path, content):
            if content == b"too large":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return write_bytes(path, content)

        monkeypatch.setattr(Path, "write_bytes", fail_on_marker)
        for contents in [(b"new", b"too large"), (b"too large", b"new")]:
            with pytest.raises(OSError, match="No space left"):
                output.write_all(dict(zip("ab", contents, strict=True)))
            assert [Path("out", name).read_bytes() for name in "ab"] == [b"old", b"old"]


def test_truncated_ledger_entry_does_not_affect_later_ones():
    Path("out").mkdir()
    Path("out/.solisom-files").write_text("\n0123ab")
    for content in (b"first", b"second"):
        with OutputDirectory(Path("out")) as directory:
            directory.write("a.txt", content)
    assert [path.read_bytes() for path in Path("out").glob("a*")] == [b"second"]
