"""``solisom analyze``: read a file, fit a model, and write the report and the other outputs."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any

from solisom import markup
from solisom._utils.checks import check_integer
from solisom._utils.files import PROJECT
from solisom._utils.output_directory import OutputDirectory
from solisom.analysis.base_report import LISTING_FILE
from solisom.analysis.formatting import format_names, replace_unprintable
from solisom.analysis.report import Report
from solisom.analysis.rows import build_scored_csv, check_input_not_overwritten, get_column_roles
from solisom.analysis.text_report import TextReport
from solisom.model_file import write_model
from solisom.table_model import TableModel
from solisom.tables import Table, read_table
from solisom.text_model import TextModel

NOTEBOOK = PROJECT / "notebooks" / "analyze.ipynb"
EXAMPLE = PROJECT / "data" / "examples" / "wines.csv"
# The report is written last, so its presence implies that of the other files.
OUTPUT_FILES = ("model.npz", "rows.csv", LISTING_FILE, NOTEBOOK.name, "report.html")


def analyze_file(
    input_path: Path,
    output_directory: Path,
    *,
    clusters: int | None = None,
    max_neurons: int | None = None,
    seed: int = 0,
    **read_options: Any,
) -> None:
    """Write the model, the scored rows, the notebook and the report into ``output_directory``.

    ``read_options`` are passed to :func:`solisom.tables.read_table`. Progress is printed. No row
    is written outside ``output_directory``.
    """
    check_integer("seed", seed, low=0, high=2**32 - 1)
    if output_directory.is_file():
        raise ValueError(f"--out must name a directory, got the file {output_directory}.")
    check_input_not_overwritten(input_path, [output_directory / name for name in OUTPUT_FILES])

    table = read_table(input_path, **read_options)
    # Fail before the slow fit. The check is repeated once the directory is locked.
    OutputDirectory(output_directory).check(*OUTPUT_FILES)
    print(f"Rows: {len(table.cells):,}. Mapping, clustering and scoring ...", flush=True)
    report = report_on(table, clusters, max_neurons, seed)
    settings = {"clusters": clusters, "max_neurons": max_neurons, "seed": seed}
    notebook = _build_notebook(
        {"file": str(input_path.absolute()), **read_options, **settings}, report
    )
    contents = report_files(report, input_path.name) | {NOTEBOOK.name: notebook}

    with OutputDirectory(output_directory) as directory:
        directory.check(*OUTPUT_FILES)
        directory.remove(*reversed(OUTPUT_FILES))  # Never leave a mix of two runs' files.
        for name in OUTPUT_FILES:
            directory.write(name, contents[name])
    _print_summary(report, output_directory)


def report_on(
    table: Table, clusters: int | None, max_neurons: int | None, seed: int
) -> Report | TextReport:
    """Fit a ``TableModel``, or a ``TextModel`` if ``table`` has a text column, and report on it."""
    params: dict[str, Any] = {"n_clusters": clusters, "source": table.source, "random_state": seed}
    if "text" not in table.source:
        model = TableModel(max_neurons=max_neurons, all_columns=table.is_chosen, **params)
        prepared = model.fit_prepare_table(table.variables)
        return Report(table, model, prepared)
    if max_neurons is not None:
        raise ValueError(
            f"--max-neurons limits the map of a table and does not apply to --text, "
            f"got {max_neurons}."
        )
    return TextReport(table, TextModel(**params).fit(table.texts))


def report_files(report: Report | TextReport, name: str) -> dict[str, bytes]:
    """Return by file name the model, the scored rows, and the report on the input file ``name``."""
    model_buffer = BytesIO()
    write_model(report.model, model_buffer)
    listing = report.explorer.build_listing(report.select_listing_cells())
    row_loader, listing_content = markup.build_row_loader(listing, LISTING_FILE)
    return {
        "model.npz": model_buffer.getvalue(),
        "rows.csv": build_scored_csv(report.table, report.all_results),
        LISTING_FILE: listing_content,
        "report.html": markup.render_document(
            f"Analysis of {name}", [report.html, row_loader]
        ).encode(),
    }


def _build_notebook(parameters: dict[str, object], report: Report | TextReport) -> bytes:
    """Return the notebook that repeats this analysis, with ``parameters`` injected by a cell."""
    notebook = json.loads(NOTEBOOK.read_bytes())
    cells = notebook["cells"]
    tag_indices = {
        tag: index for index, cell in enumerate(cells) for tag in cell["metadata"].get("tags", [])
    }
    output = {"output_type": "display_data", "data": {"text/html": report.html}, "metadata": {}}
    cells[tag_indices["report"]]["outputs"] = [output]
    # The header and the tag are papermill's.
    source = "# Parameters\n" + "".join(f"{key} = {value!r}\n" for key, value in parameters.items())
    overrides = {"id": "given", "metadata": {"tags": ["injected-parameters"]}, "source": source}
    cells.insert(tag_indices["parameters"] + 1, cells[tag_indices["parameters"]] | overrides)
    return json.dumps(notebook, indent=1).encode()


def _print_summary(report: Report | TextReport, output_directory: Path) -> None:
    used_names, unused_reasons = get_column_roles(report.table, report.model)
    print(f"Used: {format_names(used_names)}")
    if unused_reasons:
        entries = [f"{name} ({reason})" for name, reason in unused_reasons.items()]
        print(f"Carried along: {format_names(entries)}")
    metrics = [
        f"{key.title()}: {value}." for key, value in report.metrics().items() if key != "rows"
    ]
    print(*map(replace_unprintable, report.notes), " ".join(metrics), sep="\n")
    print(report.describe_stored_rows())
    print(f"Open {output_directory / 'report.html'}. Beside it are {', '.join(OUTPUT_FILES[:-1])}.")
