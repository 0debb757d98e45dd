"""The bundled notebooks, executed with quick=True."""

import re
import shlex
import shutil
from dataclasses import replace

import nbformat
import pytest

from solisom._utils.files import PROJECT
from solisom.study.book.build import build_book
from solisom.study.book.verify import verify_book
from solisom.study.execution.jobs import Job, load_jobs
from solisom.study.execution.runner import raise_failures, run_jobs

pytestmark = pytest.mark.book

GASOM_SETTINGS = {
    "population": 6,
    "generations": 1,
    "crossover_rate": 0.1,
    "mutation_rate": 0.9,
    "elites": 0,
    "density": 4,
    "te_weight": 0.9,
    "epochs": 3,
    "seed": 1,
}
SOLI_SETTINGS = {
    "n_neurons": 50,
    "sigma": 0.3,
    "lam": 3,
    "gain": 0.2,
    "learning_rate": 0.1,
    "decay": 0.5,
    "init": "box",
    "epochs": 2,
    "seed": 1,
}


def collect_metrics(notebook_name, base_parameters, overrides_by_run, output_directory):
    """Run the notebook once for each entry of overrides_by_run, and return each run's metrics."""
    path = PROJECT / "notebooks" / f"{notebook_name}.ipynb"
    jobs = [
        Job(name, path, {"quick": True, **base_parameters, **overrides})
        for name, overrides in overrides_by_run.items()
    ]
    outcomes = run_jobs(jobs, output_directory)
    raise_failures(outcomes)
    return {outcome.name: outcome.read_result().metrics for outcome in outcomes}


@pytest.mark.parametrize(
    ("notebook_name", "base_parameters", "settings"),
    [("gasom", {"density": 2}, GASOM_SETTINGS), ("soli", {"gain": 0.1}, SOLI_SETTINGS)],
)
def test_each_paper_parameter_changes_metrics(notebook_name, base_parameters, settings, tmp_path):
    overrides = {"baseline": {}, "repeat": {}} | {name: {name: settings[name]} for name in settings}
    metrics = collect_metrics(notebook_name, base_parameters, overrides, tmp_path)
    # Compare as strings, since a metric may be NaN.
    unchanged_runs = {name for name in metrics if str(metrics[name]) == str(metrics["baseline"])}
    assert unchanged_runs == {"baseline", "repeat"}


@pytest.mark.parametrize("notebook_name", ["gasom", "soli"])
def test_label_column_and_empty_rows_are_excluded_from_training(notebook_name, tmp_path):
    lines = [f"{i % 7}.5,{i % 5}.25" for i in range(30)]
    (tmp_path / "unlabeled.csv").write_text("\n".join(["x,y", *lines]))
    labeled_lines = [f"{line},{i % 2}" for i, line in enumerate(lines)]
    (tmp_path / "labeled.csv").write_text("\n".join(["x,y,kind", *labeled_lines, "NA,NA,1"]))
    overrides = {
        "unlabeled": {"dataset": str(tmp_path / "unlabeled.csv")},
        "labeled": {"dataset": str(tmp_path / "labeled.csv"), "label": "kind"},
    }
    metrics = collect_metrics(notebook_name, {}, overrides, tmp_path / "out")
    metric_name = "fitness" if notebook_name == "gasom" else "change_balanced"
    assert metrics["labeled"][metric_name] == metrics["unlabeled"][metric_name]


def test_visible_cells_run_without_hidden_cells(site, tmp_path):
    """Run each notebook once. The jobs that it depends on are reused from the built book."""
    jobs = load_jobs(PROJECT, {"quick": True})
    shutil.copytree(site.parent / "runs", tmp_path / "runs")
    visible_jobs = []
    for job in {job.notebook: job for job in jobs}.values():
        notebook = nbformat.read(job.notebook, 4)
        notebook.cells = [
            cell
            for cell in notebook.cells
            if not {"hide-input", "remove-input"} & set(cell.metadata.get("tags", []))
        ]
        notebook_path = tmp_path / job.notebook.name
        nbformat.write(notebook, notebook_path)
        visible_jobs.append(replace(job, name=f"visible-{job.name}", notebook=notebook_path))
    raise_failures(run_jobs(jobs + visible_jobs, tmp_path / "runs"))


def test_documented_steps_add_dataset_page(tmp_path):
    for name in ("book", "data", "notebooks"):
        shutil.copytree(PROJECT / name, tmp_path / name)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(PROJECT / name, tmp_path)
    instructions = (PROJECT / "book" / "rerun.md").read_text().partition("## Add your own")[2]
    run_entry, command = re.findall(r"```\w+\n(.*?)```", instructions, re.DOTALL)[:2]
    dataset_path = tmp_path / re.search(r"`(data/\S+\.csv)`", instructions)[1]
    dataset_path.parent.mkdir()
    lines = (PROJECT / "data" / "examples" / "wines.csv").read_text().splitlines()
    dataset_path.write_text("\n".join(lines[::12]))
    runs_path = tmp_path / "data" / "runs.yml"
    runs_path.write_text(runs_path.read_text() + run_entry + "    epochs: 5\n")

    page_path = build_book(tmp_path / "out", project=tmp_path, only=shlex.split(command)[-1])
    html = page_path.read_text(encoding="utf-8")
    for expected in ("<h1>My wines", "Credit: Forina and", "Your data", "13 feat"):
        assert expected in html

    runs_path.write_text(run_entry)
    is_verified, report = verify_book(tmp_path / "out", project=tmp_path)
    assert is_verified
    assert "mine: new" in report
