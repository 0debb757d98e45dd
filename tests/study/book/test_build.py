"""`solisom book` on a study of one small notebook, with the project's real settings."""

import json
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx_external_toc.parsing import parse_toc_yaml

from solisom._utils.files import PROJECT
from solisom.study.book import build, provenance
from solisom.study.book.chapters import make_papermill_command, make_placeholder, make_rerun_box
from solisom.study.book.verify import verify_book
from solisom.study.execution.jobs import Job, load_jobs
from solisom.study.execution.runner import run_jobs
from solisom.study.parameter_cells import parse_types
from solisom.study.parameter_values import convert_parameters

LAST_CELL = 'page.text(f"Twice is {2 * size}.")\nrun.record()'


def write_notebook(project, last_cell, parameters="size = 1\nquick = False"):
    cells = [
        new_markdown_cell("# Doubling"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        new_code_cell(
            "from solisom.study import page\nfrom solisom.study.results import start\n"
            'run = start("double", globals())'
        ),
        new_code_cell(last_cell),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), project / "d.ipynb")


def make_project(project):
    shutil.copytree(PROJECT / "book" / "_static", project / "book" / "_static")
    shutil.copy(PROJECT / "_config.yml", project)
    (project / "book" / "references.bib").touch()
    (project / "book" / "rerun.md").write_text("# Prose\n")
    part = {"caption": "More", "chapters": [{"file": "rerun"}, {"file": "status"}]}
    toc = {"format": "jb-book", "root": "index", "parts": [part]}
    (project / "_toc.yml").write_text(yaml.safe_dump(toc))
    (project / "data").mkdir()
    run = {"name": "index", "notebook": str(project / "d"), "parameters": {"size": 21}, "reads": []}
    (project / "data" / "runs.yml").write_text(yaml.safe_dump([run]))
    write_notebook(project, LAST_CELL)
    return project


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project")


def test_a_build_keeps_others_files_reuses_its_own_and_survives_a_warning(
    project, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    (out / "html").mkdir(parents=True)
    (out / "html" / "CNAME").write_text("mine")
    index = build.build_book(out, quick=True, project=project)
    html = index.read_text(encoding="utf-8")
    assert "Twice is 42." in html
    assert "Quick build" in html
    assert 'size</span> <span class="o">=</span> <span class="mi">21<' in html
    [offered] = out.glob("html/_downloads/*/index.ipynb")
    assert nbformat.read(offered, 4).cells[1].source == "size = 21\nquick = True"
    assert "btn-source-repository-button" not in html
    assert "mybinder" not in html
    assert "differ from the study" not in html
    assert (out / "html" / "CNAME").read_text() == "mine"

    with monkeypatch.context() as patch:
        patch.setattr(build, "_render_site", lambda source: pytest.fail("Nothing has changed."))
        build.build_book(out, quick=True, project=project)

    (project / "book" / "rerun.md").write_text("# Prose\n[Dead](nowhere.md)\n")
    with pytest.raises(ValueError, match=r"rerun\.md:2.*nowhere"):
        build.build_book(out, quick=True, project=project)
    assert index.read_text(encoding="utf-8") == html


def test_one_page_is_rerun_and_rebuilt_alone(project, tmp_path):
    runs = project / "data" / "runs.yml"
    other = {"name": "other", "notebook": str(project / "d"), "title": "<b>*Mine*"}
    runs.write_text(runs.read_text() + yaml.safe_dump([other]))
    index = build.build_book(tmp_path, project=project, only="index")
    assert "Twice is 42." in index.read_text(encoding="utf-8")
    assert "has not been run" in (tmp_path / "html" / "other.html").read_text(encoding="utf-8")
    assert [path.name for path in tmp_path.glob("runs/[a-z]*")] == ["index"]

    write_notebook(project, LAST_CELL.replace("Twice", "Double"))
    html = build.build_book(tmp_path, project=project, only="other").read_text(encoding="utf-8")
    assert "Double is 2." in html and "<h1>&lt;b&gt;*Mine*" in html
    assert "Twice is 42." in index.read_text(encoding="utf-8")
    assert "Double is 42." in build.build_book(tmp_path, project=project).read_text(
        encoding="utf-8"
    )
    with pytest.raises(ValueError, match="Did you mean 'other'"):
        build.build_book(tmp_path, project=project, only="othr")


def test_another_seed_builds_in_its_own_directory_from_other_streams(project, tmp_path):
    last_cell = "run.record(samples={'seeds': run.seeds(100)})"
    write_notebook(project, last_cell, "size = 1\nseed = 0")
    [default_run] = run_jobs(load_jobs(project, {"seed": 0}), tmp_path / "runs")
    verify_book(tmp_path, write=True, project=project)

    index = build.build_book(tmp_path, project=project, seed=1)
    assert index == tmp_path / "seed-1" / "html" / "index.html"
    assert "seed = 1 in place of 0" in index.read_text(encoding="utf-8")
    seeds = json.loads((tmp_path / "seed-1/runs/index/results.json").read_text())["samples"][
        "seeds"
    ]
    default_seeds = default_run.read_result().samples["seeds"]
    assert (default_seeds[0], seeds[0]) == (0, 1)
    assert len({*default_seeds, *seeds}) == 200
    with pytest.raises(ValueError, match="seed"):
        build.build_book(tmp_path, project=project, seed=-1)


def test_page_without_a_heading_builds_and_changed_settings_are_announced(project, tmp_path):
    notebook = nbformat.read(project / "d.ipynb", 4)
    del notebook.cells[0]
    nbformat.write(notebook, project / "d.ipynb")
    runs = project / "data" / "runs.yml"
    run_jobs(load_jobs(project), tmp_path / "runs")
    verify_book(tmp_path, write=True, project=project)

    runs.write_text(runs.read_text().replace("size: 21", "size: 4"))
    assert "<h1>index" in build.build_book(tmp_path, project=project).read_text(encoding="utf-8")
    for page in ("index", "rerun"):
        html = (tmp_path / "html" / f"{page}.html").read_text(encoding="utf-8")
        assert "differ from the study's: size = 4 in place of 21 in index." in html


@pytest.mark.parametrize(
    ("first_cell", "expected"),
    [
        (new_markdown_cell("Words.\n# Old"), "Words.\n# A \\\\1 sum"),
        (new_markdown_cell("```\n# A comment\n```"), "# A \\\\1 sum"),
        (new_code_cell("# A comment"), "# A \\\\1 sum"),
    ],
)
def test_title_replaces_the_heading_or_is_added(first_cell, expected):
    nbformat.write(new_notebook(cells=[first_cell]), "n.ipynb")
    page = nbformat.reads(make_placeholder(Job("run", Path("n.ipynb"), title=r"A \1 sum")), 4)
    assert page.cells[0].source.startswith(f"{expected}\n")


def test_a_checkout_that_git_refuses_has_an_unknown_commit(monkeypatch, tmp_path):
    (tmp_path / ".git").mkdir()
    monkeypatch.setattr(provenance, "PROJECT", tmp_path)
    assert provenance.get_commit().startswith("unknown")


def test_somebody_elses_site_is_refused_before_anything_runs(project, tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html" / "index.html").write_text("mine")
    with pytest.raises(FileExistsError, match=r"index\.html"):
        build.build_book(tmp_path, project=project)
    assert (tmp_path / "html" / "index.html").read_text() == "mine"
    assert not (tmp_path / "runs").exists()


def test_a_failing_notebook_is_named_with_its_cell(project, tmp_path):
    write_notebook(project, "1 / 0")
    with pytest.raises(ValueError, match=r"d\.ipynb, cell 4 .*ZeroDivisionError"):
        build.build_book(tmp_path / "out", project=project)
    assert not (tmp_path / "out" / "html").exists()


def test_the_command_on_a_page_gives_back_the_runs_parameters():
    parameters = {"name": "it's $a b", "rate": 1e-3, "sides": [1, 2], "quick": True}
    source = "name = ''\nrate = 0.5\nsides = [0]\nquick = False\nsame = 1"
    cells = [new_code_cell(source, metadata={"tags": ["parameters"]})]
    nbformat.write(new_notebook(cells=cells), "n.ipynb")
    job = Job("run", Path("n.ipynb"), parameters | {"same": 1})
    words = shlex.split(make_papermill_command(job))
    types = parse_types(source)
    assert words[:3] == ["papermill", "notebooks/n.ipynb", "run.out.ipynb"]
    assert convert_parameters(dict(zip(words[4::3], words[5::3], strict=True)), types) == parameters


def test_one_setting_brings_the_repository_button_and_binder(project):
    settings = project / "_config.yml"
    settings.write_text(settings.read_text().replace('url: ""', "url: https://example.org/a/b"))
    config = build._load_config(project, banner="")
    assert config["html"]["use_repository_button"]
    box = make_rerun_box(Job("gasom-wine", PROJECT / "notebooks/gasom.ipynb"), config["repository"])
    assert "/git/https%3A%2F%2Fexample.org%2Fa%2Fb/main?labpath=notebooks/gasom.ipynb" in box


def test_the_table_of_contents_holds_every_run_and_chapter_once():
    runs = [job.name for job in load_jobs(PROJECT)]
    prose = [path.stem for path in (PROJECT / "book").glob("*.md")]
    pages = parse_toc_yaml(PROJECT / "_toc.yml")
    assert sorted(pages) == sorted([*runs, *prose, "status"])
