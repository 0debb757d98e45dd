"""``solisom book``: run every notebook, gather the chapters, and build the site from them."""

import html
import json
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml
from sphinx.util.console import strip_colors
from sphinx_external_toc.parsing import parse_toc_data

from solisom._utils.checks import check_choice, check_integer
from solisom._utils.files import PROJECT, compute_file_hash
from solisom._utils.output_directory import OutputDirectory
from solisom.study.book import chapters
from solisom.study.book.provenance import get_commit
from solisom.study.book.reference import find_changed_settings, read_references
from solisom.study.execution.inputs import compute_hash, compute_library_hash
from solisom.study.execution.jobs import Job, load_jobs, read_yaml
from solisom.study.execution.runner import raise_failures, run_jobs
from solisom.study.execution.store import Outcome
from solisom.study.notebooks import BUNDLED_DIRECTORY
from solisom.study.records import read_result_json

# A hash of what the site in html/ was made from, and the checksums of its files.
SITE_RECORD_FILE = "html.json"
QUICK_BANNER = "Quick build, with fewer epochs and seeds: these are not the study's results."
MAX_SETTINGS_IN_BANNER = 3


def build_book(
    output_directory: Path = Path("_build"),
    quick: bool = False,
    project: Path = PROJECT,
    only: str | None = None,
    seed: int = 0,
) -> Path:
    """Run the study into ``output_directory/runs``, and build the book in its ``html``.

    Runs and pages that are up to date are kept. A build that fails leaves the last site as it
    was, and no build overwrites or removes a file that it did not write.

    Parameters
    ----------
    output_directory : Path
    quick : bool
        Use fewer epochs and seeds, and say so on every page.
    project : Path
        The directory with _config.yml, _toc.yml, book/, notebooks/ and data/runs.yml.
    only : str, optional
        A page to rerun and rebuild, with the runs that it needs. The others stay as they are.
    seed : int
        If not 0, it replaces every notebook's ``seed``, and the build goes into the subdirectory
        ``seed-N`` of ``output_directory``.

    Returns
    -------
    Path
        The front page, or the page ``only``.

    Raises
    ------
    ValueError
        If a notebook fails or Sphinx warns of anything.
    """
    check_integer("seed", seed, low=0, high=2**32 - 1)
    overrides: dict[str, Any] = {"quick": True} if quick else {}
    if seed:
        overrides["seed"] = seed
        output_directory /= f"seed-{seed}"
    jobs = load_jobs(project, overrides)
    selected_jobs = jobs
    if only is not None:
        only = Path(only).stem
        run_names = [job.name for job in jobs]
        check_choice("page", only, [*run_names, *(page.stem for page in project.glob("book/*.md"))])
        selected_jobs = load_jobs(project, overrides, [only] if only in run_names else [])
    references = read_references(project)
    config = _load_config(project, _make_banner(quick, find_changed_settings(jobs, references)))
    runs_directory = output_directory / "runs"
    with (
        OutputDirectory(output_directory) as output,
        tempfile.TemporaryDirectory(prefix="solisom-") as name,
    ):
        output.check(SITE_RECORD_FILE, "html/index.html")
        seconds = {run: reference["seconds"] for run, reference in references.items()}
        outcomes = run_jobs(selected_jobs, runs_directory, expected_seconds=seconds, force_job=only)
        raise_failures(outcomes)
        status_job = _make_status_job(outcomes, overrides)
        if only is None:
            outcomes += run_jobs([status_job], runs_directory)
            raise_failures(outcomes)

        source_directory = Path(name).resolve()
        _copy_sources(source_directory, project, config, jobs)
        _add_run_pages(source_directory, [*jobs, status_job], outcomes, config["repository"])
        _update_site(source_directory, output, only)
    return output_directory / "html" / f"{only or 'index'}.html"


def _make_banner(quick: bool, changed_settings: list[str]) -> str:
    """Return the HTML that warns, on every page, of results that are not the study's."""
    sentences = [QUICK_BANNER] if quick else []
    if changed_settings:
        named = "; ".join(changed_settings[:MAX_SETTINGS_IN_BANNER])
        if len(changed_settings) > MAX_SETTINGS_IN_BANNER:
            named += f"; and {len(changed_settings) - MAX_SETTINGS_IN_BANNER} more"
        sentence = f"The settings of this build differ from the study's: {named}."
        print(sentence, file=sys.stderr)
        sentences.append(html.escape(sentence, quote=False))
    return " ".join(sentences)


def _load_config(project: Path, banner: str) -> dict[str, Any]:
    config = read_yaml(project / "_config.yml")
    config["html"]["use_repository_button"] = bool(config["repository"]["url"])
    if banner:
        config["html"]["announcement"] = banner
    return config


def _make_status_job(outcomes: list[Outcome], overrides: dict[str, Any]) -> Job:
    """The status page is not in the list of runs, since it describes the build itself."""
    seconds = {outcome.name: outcome.seconds for outcome in outcomes}
    parameters = {"commit": get_commit(), "seconds": seconds, **overrides}
    return Job("status", BUNDLED_DIRECTORY / "status.ipynb", parameters, reads=())


def _copy_sources(
    source_directory: Path, project: Path, config: dict[str, Any], jobs: list[Job]
) -> None:
    """Copy the prose and the settings. Runs that _toc.yml lacks get a last part."""
    # Copying the modes too would make the directory read-only wherever the installation is.
    for name in _compute_checksums(project / "book"):
        (source_directory / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copyfile(project / "book" / name, source_directory / name)
    toc = read_yaml(project / "_toc.yml")
    listed_pages = parse_toc_data(toc)
    if added := [{"file": job.name} for job in jobs if job.name not in listed_pages]:
        toc["parts"].append({"caption": "Your data", "chapters": added})
    for name, content in {"_toc.yml": toc, "_config.yml": config}.items():
        (source_directory / name).write_text(yaml.safe_dump(content), encoding="utf-8")


def _add_run_pages(
    source_directory: Path, jobs: list[Job], outcomes: list[Outcome], repository: dict[str, str]
) -> None:
    """Write each job's page and downloads into ``source_directory``."""
    downloads = source_directory / "downloads"
    downloads.mkdir()
    outcome_by_name = {outcome.name: outcome for outcome in outcomes}
    for job in jobs:
        if outcome := outcome_by_name.get(job.name):
            download = chapters.make_download(job)
            (downloads / f"{job.name}.ipynb").write_text(download, encoding="utf-8")
            (downloads / f"{job.name}.json").write_text(read_result_json(outcome.directory))
            footer = chapters.make_rerun_box(job, repository) if job.name != "status" else ""
            executed_notebook = outcome.executed_notebook.read_text(encoding="utf-8")
            page = chapters.make_chapter(executed_notebook, job, footer)
        else:
            page = chapters.make_placeholder(job)
        (source_directory / f"{job.name}.ipynb").write_text(page, encoding="utf-8")


def _update_site(source_directory: Path, output: OutputDirectory, only: str | None) -> None:
    """Render the site into ``output``, unless it is intact and was made from the same sources."""
    packages = sorted((package.name, package.version) for package in distributions())
    key = compute_hash((_compute_checksums(source_directory), compute_library_hash(), packages))
    record_path = output.path / SITE_RECORD_FILE
    record = json.loads(record_path.read_bytes()) if record_path.exists() else {}
    old_files = record.get("files", {})
    is_intact = all(compute_file_hash(output.path / name) == old_files[name] for name in old_files)
    if record.get("key") == key and is_intact:
        return

    print("Building the pages.", file=sys.stderr)
    site = _render_site(source_directory)
    files = {f"html/{name}": checksum for name, checksum in _compute_checksums(site).items()}
    kept_files = {
        name: checksum
        for name, checksum in old_files.items()
        if only and Path(name).stem != only and (output.path / name).exists()
    }
    output.check(*files)
    for name, checksum in files.items():
        if name not in kept_files and compute_file_hash(output.path / name) != checksum:
            output.write(name, (site.parent / name).read_bytes())
    files |= kept_files
    output.remove(*old_files.keys() - files.keys())
    output.write(SITE_RECORD_FILE, json.dumps({"key": key, "files": files}, indent=1).encode())


def _render_site(source_directory: Path) -> Path:
    """Build without a cache, since a cached page would not repeat its warnings."""
    program = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
    command = [*program, "build", ".", "-W", "--keep-going", "-q"]
    process = subprocess.run(command, cwd=source_directory, capture_output=True, text=True)
    if process.returncode:
        warnings = strip_colors(process.stderr).replace(f"{source_directory}/", "").strip()
        raise ValueError(f"The pages did not build.\n{warnings}")
    return source_directory / "_build" / "html"


def _compute_checksums(directory: Path) -> dict[str, str | None]:
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): compute_file_hash(path) for path in paths}
