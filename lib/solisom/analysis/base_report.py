"""The base class of the reports on a table and on texts."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import version

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from markupsafe import Markup

from solisom import markup, plots
from solisom.analysis.explorer import Explorer
from solisom.analysis.figures import plot_novelty_histogram
from solisom.analysis.rows import ROW_NUMBER_COLUMN, collect_notes
from solisom.table_model import TableModel
from solisom.tables import Table
from solisom.text_model import TextModel

MAX_LISTED_ROWS = 500
# If the rows form one cluster, their divisions into 2 to this many groups are shown.
MAX_OFFERED_GROUPS = 4
LISTING_FILE = "report-rows.js"


class BaseReport:
    """A model's results for a table, and the sections that do not depend on the type of model.

    Attributes
    ----------
    all_results : DataFrame
        The results of all rows, indexed by their numbers in the file.
    results : DataFrame
        Those of the rows that are in a cluster.
    unusual : DataFrame
        Those of the unusual rows, in descending order of novelty.
    cluster_ids : ndarray of shape (len(results),)
    cluster_sizes : Series
        The number of rows in each cluster, in descending order.
    all_labels, labels : ndarray of str, or None
        The user's labels for ``all_results`` and for ``results``.
    """

    section_renderers: Sequence[Callable[[], Markup]]
    added_columns: str  # A description of the result columns in rows.csv.
    model_contents: str  # A description of the user's data in model.npz.
    explorer: Explorer
    model: TableModel | TextModel

    def __init__(
        self,
        table: Table,
        model: TableModel | TextModel,
        model_input: pd.DataFrame | pd.Series,
        all_results: pd.DataFrame,
    ) -> None:
        self.table = table
        self.threshold = model.threshold_
        self.seed = model.random_state
        self.all_results = all_results
        self.notes = collect_notes(table, model, all_results, model_input)
        is_clustered = all_results["cluster"].notna().to_numpy()
        self.results = all_results[is_clustered]
        self.cluster_ids = self.results["cluster"].to_numpy(dtype=int)
        self.cluster_sizes = pd.Series(self.cluster_ids).value_counts()
        self.all_labels = None
        self.labels = None
        if table.target is not None:
            self.all_labels = np.where(table.target == "", "(none)", table.target)
            self.labels = self.all_labels[is_clustered]
        unusual = all_results[all_results["unusual"].fillna(False)]
        self.unusual = unusual.sort_values("novelty", ascending=False, kind="stable")

    @cached_property
    def html(self) -> Markup:
        """The HTML of all sections."""
        with plt.rc_context(plots.style.RC_PARAMS), warnings.catch_warnings():
            # The figures' font lacks some scripts. The tables beside them show those names.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            renderers = (*self.section_renderers, self.render_next_steps)
            return Markup().join(render() for render in renderers)

    def select_listing_cells(self) -> pd.DataFrame:
        """Return as text the cells that the explorer lists for each row of the table."""
        raise NotImplementedError

    def describe_division(self, group_count: int) -> pd.DataFrame:
        """Return a row on each group of the best division into ``group_count`` groups."""
        raise NotImplementedError

    def render_divisions(self) -> Markup:
        """Render the best few divisions of rows that were found to be one cluster."""
        if len(self.cluster_sizes) > 1 or self.model.n_clusters:
            return Markup()
        neuron_count = int(np.count_nonzero(self.model.clusterer_.neuron_labels_ >= 0))
        group_counts = range(2, min(MAX_OFFERED_GROUPS, neuron_count) + 1)
        return markup.render_section(
            "Possible divisions",
            "The groups below blend into each other: random data without clusters can show "
            "boundaries as clear as theirs. They are still the best divisions, if you need one. "
            "Each is a step finer than the one before.",
            *(
                markup.render_table(
                    self.describe_division(count).rename_axis("Group"),
                    f"{count} groups, which --clusters {count} writes to rows.csv.",
                )
                for count in group_counts
            ),
        )

    def render_histogram(self, outlier_limit: float | None = None) -> Markup:
        """Render the novelty of all rows, with lines at the threshold and ``outlier_limit``."""
        limits = {f"Unusual above {markup.format_value(self.threshold)}": self.threshold}
        if outlier_limit is not None:
            limits[f"Clearly stands out above {markup.format_value(outlier_limit)}"] = outlier_limit
        return markup.render_figure(
            plot_novelty_histogram(self.all_results["novelty"].dropna().to_numpy(), limits),
            "The novelty of all rows. The counts are on a log scale, so that single rows show.",
            "A histogram of novelty with the threshold marked.",
        )

    def describe_stored_rows(self) -> str:
        """Return a paragraph on which output files contain the user's rows."""
        return (
            f"model.npz holds {self.model_contents}. rows.csv and {LISTING_FILE} hold every row. "
            "Share those three only where you would share the data. report.html and "
            "analyze.ipynb hold only the rows that they show."
        )

    def render_next_steps(self) -> Markup:
        """Render the section on the other output files, the version and the seed."""
        return markup.render_section(
            "Going on",
            [
                f"rows.csv is your table with these columns added: {self.added_columns}. "
                f"Its last column, {ROW_NUMBER_COLUMN}, is this report's “Row in file”: the row's "
                "number in your own file.",
                "model.npz scores new rows: solisom apply model.npz NEW_FILE --out scored.csv",
                "analyze.ipynb repeats this analysis in Jupyter, where you can change it.",
                f"{LISTING_FILE} lets report.html list the rows of a cluster on a click.",
            ],
            self.describe_stored_rows(),
            f"Made by solisom {version('solisom')} with seed {self.seed}. Findings that survive "
            "another --seed are the ones to trust.",
        )

    def metrics(self) -> dict[str, int | str]:
        """Return the summary numbers, for a sweep's results."""
        return {
            "rows": int(self.all_results["novelty"].count()),
            "clusters": len(self.cluster_sizes),
            "unusual": len(self.unusual),
        }


def describe_listing_size(row_count: int) -> str:
    """Return a sentence on whether a listing of ``row_count`` rows is complete or truncated."""
    if row_count <= 1:
        return "There is one."
    if row_count <= MAX_LISTED_ROWS:
        return f"All {row_count:,} are listed, the strangest first."
    return f"The {MAX_LISTED_ROWS} strangest of {row_count:,} are listed; rows.csv has them all."
