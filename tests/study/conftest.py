import os

import pytest

from solisom.study.execution import tasks


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STARTS", str(tmp_path / ".starts"))
    monkeypatch.setenv("HOLD", str(tmp_path / ".hold"))


@pytest.fixture
def without_fork(monkeypatch, tmp_path_factory):
    """As on Windows, here and in every process that is started."""
    directory = tmp_path_factory.mktemp("windows")
    removal = "import os\nfor name in ('fork', 'lockf'):\n    vars(os).pop(name, None)"
    (directory / "sitecustomize.py").write_text(removal)
    monkeypatch.setenv("PYTHONPATH", str(directory))
    for name in ("fork", "lockf"):
        monkeypatch.delattr(os, name, raising=False)
    monkeypatch.setattr(tasks, "CAN_FORK", False)


@pytest.fixture(params=["forked", "ordinary"])
def kernel_mode(request):
    if request.param == "ordinary":
        request.getfixturevalue("without_fork")
