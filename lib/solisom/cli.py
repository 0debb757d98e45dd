"""The ``solisom`` command. Each subcommand imports what it needs, so that help appears at once."""

import atexit
import csv
import gc
import shlex
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Rerun the SOLI and GASOM study, sweep its notebooks, or try it on your own data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# The options that come before the command's name.
_options = {"traceback": False}


@app.callback()
def _configure_process(
    show_traceback: Annotated[
        bool, Option("--traceback", help="Print the traceback of an error, to report a bug.")
    ] = False,
) -> None:
    _options["traceback"] = show_traceback
    gc.set_threshold(100_000)  # Importing the libraries would trigger hundreds of collections.
    atexit.register(gc.freeze)  # And the last one would only delay the exit.


@contextmanager
def _report_errors(advice_after_interruption: str = "") -> Iterator[None]:
    """Print a ValueError or OSError as one message, and exit with status 1."""
    try:
        yield
    except (ValueError, OSError) as error:
        if _options["traceback"]:
            traceback.print_exc()
        typer.echo(f"Error: {error}", err=True)
        # A FileExistsError is raised before any work; a full disk interrupts it.
        if advice_after_interruption and type(error) is OSError:
            typer.echo(advice_after_interruption, err=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        typer.echo(
            f"Interrupted. {advice_after_interruption or 'What was finished is kept.'}", err=True
        )
        raise typer.Exit(130) from None


@app.command("book")
def run_book_command(
    quick: Annotated[bool, Option("--quick", help="Every page, with fewer epochs.")] = False,
    out: Annotated[Path, Option(help="The site is written to OUT/html.")] = Path("_build"),
    only: Annotated[
        str | None, Option(metavar="PAGE", help="Rerun and rebuild one page, and what it needs.")
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", help="Rerun the study from another seed, in OUT/seed-N.")
    ] = 0,
) -> None:
    """Run every experiment and build the book."""
    with _report_errors():
        from solisom.study.book.build import build_book

        typer.echo(f"The book is at {build_book(out, quick, only=only, seed=seed)}")


@app.command("verify")
def run_verify_command(
    directory: Annotated[
        Path, Argument(help="The --out of `solisom book`, or OUT/seed-N for another seed.")
    ] = Path("_build"),
    write: Annotated[
        bool,
        Option("--write", help="Make this rerun the reference, or store another seed's verdicts."),
    ] = False,
) -> None:
    """Compare a rerun with the reference results; for another seed, only the verdicts."""
    with _report_errors():
        from solisom.study.book.verify import verify_book

        agrees, report = verify_book(directory, write)
    typer.echo(report)
    raise typer.Exit(0 if agrees else 1)


@app.command("sweep")
def run_sweep_command(
    notebook: Annotated[str, Argument(help="A path, or the name of a bundled notebook.")],
    out: Annotated[Path, Option(help="Directory for the runs, results.csv and summary.html.")],
    grid: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B|FILE", help="A parameter's values, or a YAML file. Repeatable."),
    ] = None,
    jobs: Annotated[int | None, Option(help="Runs at a time.  [default: one per core]")] = None,
    timeout: Annotated[float | None, Option(help="Seconds that one run may take.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the cluster of this Dask scheduler.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Keep the finished runs of your own notebook.")
    ] = False,
) -> None:
    """Run a notebook for every combination of parameters."""
    words = [
        "solisom",
        "sweep",
        notebook,
        *(word for axis in grid or [] for word in ("--grid", axis)),
    ]
    options = {"--out": out, "--jobs": jobs, "--timeout": timeout, "--scheduler": scheduler}
    for option, value in options.items():
        words += [] if value is None else [option, str(value)]
    advice = f"To keep the finished runs and make the rest:\n  {shlex.join([*words, '--resume'])}"
    with _report_errors(advice_after_interruption=advice):
        from solisom.study.execution.runner import describe_failures
        from solisom.study.sweep.command import run_sweep
        from solisom.study.sweep.grid import parse_grid

        axes = parse_grid(grid or [])
        outcomes = run_sweep(
            notebook, axes, out, resume, workers=jobs, timeout=timeout, scheduler=scheduler
        )
    finished_count = sum(outcome.status == "ok" for outcome in outcomes)
    reused_count = sum(outcome.reused for outcome in outcomes)
    typer.echo(f"{finished_count} of {len(outcomes)} runs finished ({reused_count} reused).")
    typer.echo(f"See {out / 'results.csv'} and {out / 'summary.html'}.")
    if finished_count < len(outcomes):
        typer.echo(f"Error: {describe_failures(outcomes)}\n{advice}", err=True)
        raise typer.Exit(1)


HeaderOption = Annotated[
    int | None, Option(metavar="ROW", help="The row that names the columns, from 1; 0 for none.")
]
SkipOption = Annotated[list[str] | None, Option(metavar="ROW,ROW", help="Rows to leave out.")]
MissingOption = Annotated[
    list[str] | None,
    Option(metavar="MARK", help="A further marker for a missing value. Repeatable."),
]
RealOption = Annotated[
    list[float] | None,
    Option(metavar="NUMBER", help="A value such as -999 that was really measured. Repeatable."),
]
SeparatorOption = Annotated[str | None, Option(help="The separator: a character, tab or space.")]
DecimalOption = Annotated[str | None, Option(help="The decimal mark: . or ,")]
EncodingOption = Annotated[str | None, Option(help="Such as cp1251.  [default: from the file]")]
SheetOption = Annotated[str | None, Option(help="The sheet of a workbook.")]


def _collect_read_options(**options: Any) -> dict[str, Any]:
    """Return the given options of `read_table`. Lists are split at commas outside quotes."""
    for name in {"columns", "ignore", "categories", "skip"} & set(options):
        options[name] = [item for row in csv.reader(options[name] or []) for item in row if item]
    if not all(row.strip().isdecimal() for row in options["skip"]):
        raise ValueError(f"--skip takes row numbers, such as 2,151, got {options['skip']}.")
    options["skip"] = [int(row) for row in options["skip"]]
    return {name: value for name, value in options.items() if value not in (None, [])}


@app.command("analyze")
def run_analyze_command(
    file: Annotated[Path, Argument(help="A table: CSV, Excel, .ods, Parquet, ARFF and more.")],
    out: Annotated[Path, Option(help="Directory for report.html, rows.csv and model.npz.")],
    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="Train on these columns and no others.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="A,B", help="Do not train on these columns.")
    ] = None,
    categories: Annotated[
        list[str] | None, Option(metavar="A,B", help="Take these columns' numbers as categories.")
    ] = None,
    label: Annotated[str | None, Option(help="A column of known classes to compare with.")] = None,
    text: Annotated[
        str | None, Option(metavar="COLUMN", help="Group the rows by this column's words.")
    ] = None,
    clusters: Annotated[int | None, Option(help="How many.  [default: from the data]")] = None,
    max_neurons: Annotated[int | None, Option(help="The largest map to try.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    header: HeaderOption = None,
    skip: SkipOption = None,
    na: MissingOption = None,
    real: RealOption = None,
    sep: SeparatorOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Map, cluster and score the rows of your own file."""
    with _report_errors():
        from solisom.analysis.analyze import analyze_file

        file_format = {"sep": sep, "decimal": decimal, "encoding": encoding, "sheet": sheet}
        list_options = {
            "columns": columns,
            "ignore": ignore,
            "categories": categories,
            "skip": skip,
        }
        read_options = _collect_read_options(
            header=header, na=na, real=real, label=label, text=text, **file_format, **list_options
        )
        analyze_file(
            file, out, clusters=clusters, max_neurons=max_neurons, seed=seed, **read_options
        )


@app.command("apply")
def run_apply_command(
    model: Annotated[Path, Argument(help="A model.npz from `solisom analyze`.")],
    file: Annotated[Path, Argument(help="A table with the model's columns.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    text: Annotated[
        str | None, Option(metavar="COLUMN", help="The texts, if their column has another name.")
    ] = None,
    header: HeaderOption = None,
    skip: SkipOption = None,
    na: MissingOption = None,
    real: RealOption = None,
    sep: SeparatorOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Score a new file with a saved model."""
    with _report_errors():
        from solisom.analysis.apply import apply_model

        file_format = {"sep": sep, "decimal": decimal, "encoding": encoding, "sheet": sheet}
        apply_model(
            model,
            file,
            out,
            **_collect_read_options(
                header=header, skip=skip, na=na, real=real, text=text, **file_format
            ),
        )
