"""Each run of a user's notebook has a private copy of the notebook's directory."""

from pathlib import Path

import pytest

from notebook_kit import write_notebook
from solisom.study.execution import isolation
from solisom.study.sweep.command import run_sweep

# Each run writes, waits until both have written, and reads back.
WRITE_THEN_READ = """
names = ["new.txt", "existing.txt", "nested/existing.txt", "../above.txt"]
for name in names:
    Path(name).write_text(str(seed))
Path(os.environ["HOLD"] + str(seed)).touch()
while not all(Path(os.environ["HOLD"] + str(other)).exists() for other in (1, 2)):
    time.sleep(0.02)
run.record({"read": "".join(Path(name).read_text() for name in [*names, "../data/input.txt"])})
"""


def test_parallel_runs_read_back_their_own_files_and_keep_them():
    for name in ("project/nested", "data"):
        Path(name).mkdir(parents=True)
    for name in ("project/existing.txt", "project/nested/existing.txt", "data/input.txt"):
        Path(name).write_text("x")
    notebook = write_notebook(WRITE_THEN_READ, name="project/test.ipynb")
    outcomes = run_sweep(notebook, {"seed": [1, 2]}, Path("project/out"), workers=2, timeout=100)
    assert [outcome.read_result().metrics["read"] for outcome in outcomes] == ["1111x", "2222x"]
    assert Path("project/existing.txt").read_text() == "x"
    assert not Path("project/new.txt").exists()
    written = outcomes[1].directory / "written"
    files = {
        path.relative_to(written).as_posix(): path.read_text() for path in written.rglob("*.txt")
    }
    names = ["new.txt", "existing.txt", "nested/existing.txt", "_parent/above.txt"]
    assert files == dict.fromkeys(names, "2")


@pytest.mark.parametrize("output_directory", ["out", "."])
def test_run_does_not_see_the_output_of_another(output_directory):
    notebook = write_notebook("run.record({'seen': len(list(Path().glob('**/results.json')))})")
    for _ in range(2):
        [outcome] = run_sweep(notebook, {}, Path(output_directory))
        assert outcome.read_result().metrics == {"seen": 0}


def test_writing_to_a_file_too_large_to_copy_fails_the_run(monkeypatch):
    monkeypatch.setattr(isolation, "MAX_COPIED_BYTES", 5_000)
    Path("large.bin").write_bytes(bytes(10_000))
    notebook = write_notebook(
        "Path('large.bin').read_bytes()", "if seed: Path('large.bin').write_text('1')"
    )
    reader, writer = run_sweep(notebook, {"seed": [0, 1]}, Path("out"), workers=1)
    assert reader.status == "ok"
    assert writer.status == "failed"
    assert "large.bin changed during the run" in writer.error


def test_directories_past_the_entry_limit_are_linked_and_readable(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(isolation, "MAX_ENTRIES", 1)
    Path("a/b").mkdir(parents=True)
    for name in ("top.txt", "a/b/deep.txt"):
        Path(name).write_text(name)
    listing = isolation.list_directory(Path(), excluded=())
    copy = isolation.WorkingDirectory(tmp_path_factory.mktemp("copy"), listing)
    assert listing.is_truncated
    assert (copy.path / "a").is_symlink()
    assert (copy.path / "a/b/deep.txt").read_text() == "a/b/deep.txt"
    assert copy.read_written_files() == {}
