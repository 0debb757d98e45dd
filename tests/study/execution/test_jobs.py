"""The list of runs, and the study's settings."""

from pathlib import Path

import pytest

from notebook_kit import write_notebook
from solisom._utils.files import PROJECT
from solisom.study.execution.jobs import load_jobs, load_settings
from solisom.study.notebooks import get_tagged_cells, read_notebook


def write_project(entries, settings="{}", parameters="seed = 0"):
    for name in ("data", "notebooks"):
        Path(name).mkdir(exist_ok=True)
    write_notebook(parameters=parameters, name="notebooks/n.ipynb")
    Path("data/runs.yml").write_text(f"[{entries}]")
    Path("data/settings.yml").write_text(settings)
    return Path()


def test_selected_run_includes_its_needs():
    project = write_project(
        "{name: a, notebook: n}, {name: b, notebook: n, needs: [a]},"
        " {name: c, notebook: n, needs: [b]}, {name: d, notebook: n}"
    )
    assert [job.name for job in load_jobs(project, patterns=["c"])] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("{name: a, notebook: n, need: [b]}", "Did you mean 'needs'"),
        ("{name: a, notebook: n, needs: [b]}", "No run matches 'b'"),
        ("{name: a, notebook: n}, {name: a, notebook: n}", "Two runs"),
        ("{name: a, notebook: n, needs: [b]}, {name: b, notebook: n, needs: [a]}", "each other"),
        ("{name: a, notebook: n, parameters: {sead: 1}}", "a: Unknown parameter 'sead'"),
    ],
)
def test_invalid_list_of_runs_is_refused(entries, message):
    with pytest.raises(ValueError, match=message):
        load_jobs(write_project(entries))


def test_settings_override_saved_defaults_and_entries_override_settings():
    project = write_project(
        "{name: a, notebook: n, parameters: {size: 5, release: '3.10'}}",
        settings="n: {rate: 0.02, size: 1, release: null, seed: 0}",
        parameters="rate = 1\nsize = 9\nrelease = None\nseed = 9",
    )
    [job] = load_jobs(project, {"seed": 2, "undeclared": True})
    assert job.parameters == {"rate": 0.02, "size": 5, "release": "3.10", "seed": 2}


def test_only_bundled_notebooks_and_entries_with_reads_have_known_inputs():
    entries = "{name: a, notebook: n}, {name: b, notebook: n, reads: [x]}"
    assert [job.reads for job in load_jobs(write_project(entries))] == [None, (Path("x"),)]
    assert load_jobs(write_project(entries, settings="n: {}"))[0].reads == ()


def test_settings_equal_the_defaults_of_every_bundled_notebook():
    defaults = {}
    for path in (PROJECT / "notebooks").glob("*.ipynb"):
        namespace = {}
        exec(get_tagged_cells(read_notebook(path))[0].source, {}, namespace)
        defaults[path.stem] = {
            name: value
            for name, value in namespace.items()
            if name != "Optional" and not name.startswith("_")
        }
    del defaults["status"]  # The build sets its parameters.
    assert load_settings(PROJECT) == defaults
