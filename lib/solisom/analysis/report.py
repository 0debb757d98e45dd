"""The sections of the report on a user's table. Every text from the file is escaped."""

from functools import partial
from typing import cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from sklearn.preprocessing import StandardScaler

from solisom import markup, plots
from solisom.analysis.base_report import MAX_LISTED_ROWS, BaseReport, describe_listing_size
from solisom.analysis.descriptions import (
    compare_with_labels,
    describe_categories,
    describe_measurements,
)
from solisom.analysis.explorer import Explorer
from solisom.analysis.figures import plot_cluster_means, truncate_middle
from solisom.analysis.formatting import (
    format_cell_name,
    format_count,
    format_names,
    format_percent,
    truncate_text,
)
from solisom.analysis.outliers import compute_outlier_limit, score_table
from solisom.analysis.reasons import explain_unusual_rows
from solisom.analysis.rows import get_column_roles
from solisom.table_model import PreparedTable, TableModel, mask_outliers
from solisom.tables import Table
from solisom.tables.encoding import find_category_columns, format_level

MAX_HEATMAP_CLUSTERS = 30
MAX_HEATMAP_FEATURES = 24
MAX_COMPONENT_PLANES = 12
MAX_LISTED_FEATURES = 8
# In a larger table, all rows of a cluster are compared with a sample of this many other rows.
MAX_COMPARED_ROWS = 10_000


class Report(BaseReport):
    """The results of ``model`` for its training ``table``, rendered as sections of HTML.

    ``prepared`` is the result of ``model.fit_prepare_table``. Without it, ``table`` is encoded.
    """

    added_columns = (
        "som_row and som_col (the cell of the map, from 0), cluster, novelty, unusual, stands_out "
        "and odd_column"
    )
    model_contents = "rows of your table as scaled numbers"
    model: TableModel

    def __init__(
        self, table: Table, model: TableModel, prepared: PreparedTable | None = None
    ) -> None:
        variables = table.variables
        self.prepared = prepared or model.prepare_table(variables)
        super().__init__(table, model, variables, score_table(model, self.prepared))
        self.model = model
        self.section_renderers = [
            self.render_summary,
            self.render_clusters,
            self.render_divisions,
            self.render_map,
            self.render_novelty,
            self.render_columns,
        ]
        self.rows = table.measurements.join(table.categories).loc[self.results.index]
        self.category_names = find_category_columns(self.rows)
        self.explorer = Explorer(self.all_results, self.all_labels, model.map_[-1])
        encoded = self.prepared.encoded
        scaled = StandardScaler().fit_transform(mask_outliers(encoded.to_numpy()))
        self.means = pd.DataFrame(scaled, columns=encoded.columns).groupby(self.cluster_ids).mean()

    def render_summary(self) -> Markup:
        """Render the main results in a few lines."""
        row_count = len(self.rows)
        cluster_count = len(self.cluster_sizes)
        unusual_count = len(self.unusual)
        if cluster_count > 1:
            largest_fraction = self.cluster_sizes.iloc[0] / row_count
            cluster_summary = (
                f"The rows fall into {cluster_count:,} clusters, or groups of similar rows. "
                f"The largest holds {format_percent(largest_fraction)} of them."
            )
        else:
            cluster_summary = "The rows form one cluster."
        if cluster_count == self.model.n_clusters:
            cluster_summary += " That number was asked for."
        elif cluster_count == 1:
            cluster_summary += " SOLI found no clear boundary, but offers divisions below."
        outlier_count = int(self.unusual["stands_out"].sum())
        subject = format_count(outlier_count, "row") if outlier_count else "No row"
        verb = "stands" if outlier_count < 2 else "stand"
        lines = [
            f"{row_count:,} rows were compared on {len(self.model.columns_):,} of the file's "
            f"{format_count(self.table.cells.shape[1], 'column')}: "
            f"{format_names(self.model.columns_, max_count=15)}.",
            cluster_summary,
            f"{subject} clearly {verb} out. In all, {format_count(unusual_count, 'row')} "
            f"({unusual_count / row_count:.1%}) scored as unusual; even in clean data about "
            f"{self.model.detector_.contamination:.0%} do.",
        ]
        if row_count < 50:
            lines.append("With so few rows, take all of this as a hint and no more.")
        return markup.render_section("In short", lines)

    def render_clusters(self) -> Markup:
        """Render each cluster's size and its distinguishing columns."""
        if len(self.cluster_sizes) == 1:
            return Markup()
        overview = self._describe_groups(self.cluster_ids).rename_axis("Cluster")
        caption = "The clusters, each compared with the other rows."
        agreement = ""
        if "What sets it apart" in overview:
            caption += " A measurement has its median in brackets."
        if self.category_names:
            caption += " A category has its share of the cluster in brackets."
        if self.labels is not None:
            overview["Commonest label"], agreement = compare_with_labels(
                self.labels, self.cluster_ids
            )
        largest_clusters = sorted(self.cluster_sizes.index[:MAX_HEATMAP_CLUSTERS])
        means = self.means.loc[largest_clusters, self._select_top_features(MAX_HEATMAP_FEATURES)]
        subject = "Each cluster's mean"
        if len(means) < len(self.cluster_sizes):
            subject = f"The means of the {len(means)} largest clusters"
        return markup.render_section(
            "Clusters",
            markup.render_table(overview, caption),
            agreement,
            markup.render_figure(
                plot_cluster_means(means),
                f"{subject} in the columns that differ most, without wild values. Red is above "
                "the average, blue below.",
                "A grid of colours with the clusters' means in each column.",
            ),
        )

    def render_map(self) -> Markup:
        """Render the SOM coloured by cluster, its U-matrix and its component planes."""
        pipeline = self.model.map_
        height, width = pipeline[-1].codebook_.shape[:2]
        u_matrix_figure, ax = plt.subplots(figsize=(6.4, 2 + 2.4 * min(height / width, 1.2)))
        plots.u_matrix(pipeline, ax)
        feature_names = self._select_top_features(MAX_COMPONENT_PLANES)
        feature_indices = [self.means.columns.get_loc(name) for name in feature_names]
        titles = [*map(truncate_middle, self.means)]
        planes = plots.component_planes(pipeline, feature_indices, feature_names=titles)
        return markup.render_section(
            "The map",
            f"The map is a sheet of {height} × {width} cells, bent to pass through the data; GASOM "
            "chose its size. Each row goes to the cell most like it, so rows that are close on the "
            "map are alike.",
            self.explorer.render_html(),
            markup.render_figure(
                u_matrix_figure,
                "The darker a cell, the more it differs from its neighbours.",
                "The map coloured by distance to neighbours.",
            ),
            markup.render_figure(
                cast(Figure, planes[0].figure),
                "Columns across the same map: a measurement in its own unit or as its log10, a "
                "category as a share. Those with like patterns rise and fall together. "
                f"In reading order: {', '.join(feature_names)}.",
                "One small map for each column, coloured by its value.",
            ),
        )

    def render_novelty(self) -> Markup:
        """Render the unusual rows, each with its cell and the value in which it deviates."""
        limit = compute_outlier_limit(self.model)
        novelty = self.results["novelty"]
        no_outlier_note = (
            "No row clearly stands out: the highest novelty is "
            f"{markup.format_value(novelty.max())}, in row {novelty.idxmax()}."
        )
        stands_out = self.unusual["stands_out"].to_numpy(dtype=bool)
        explanation = (
            "A reason compares the row with the ordinary rows named as similar. It gives the "
            "category that most of them have, or their median."
        )
        return markup.render_section(
            "Unusual rows",
            "Novelty says how far a row lies from where other rows are found. Rows above "
            f"{markup.format_value(self.threshold)} count as unusual. A row clearly stands out "
            f"above {markup.format_value(limit)}, beyond even a long tail of the others. Such a "
            "row may be a typing error, or the most interesting one in the file.",
            self._render_listing(self.unusual[stands_out], "Rows that clearly stand out.")
            or no_outlier_note,
            self._render_listing(self.unusual[~stands_out], "Rows that only pass the threshold."),
            explanation if len(self.unusual) else "",
            self.render_histogram(limit),
        )

    def render_columns(self) -> Markup:
        """Render the used and unused columns, and the assumptions made in reading the file."""
        used_names, unused_reasons = get_column_roles(self.table, self.model)
        measurements = self.rows[used_names].drop(columns=list(self.model.levels_))
        ranges = pd.concat([measurements.min(), measurements.max(), measurements.median()], axis=1)
        values = {
            name: format_names([*map(format_level, levels)], max_count=6)
            for name, levels in self.model.levels_.items()
        }
        for name, minimum, maximum, median in ranges.map(markup.format_value).itertuples():
            scale = ", on a log scale" if name in self.model.log_floors_ else ""
            values[name] = f"{minimum} to {maximum}, median {median}{scale}"
        missing_counts = self.table.variables.isna().sum()
        used = pd.DataFrame({"Values": values, "Missing": missing_counts}, used_names)
        unused = pd.DataFrame(list(unused_reasons.items()), columns=["Column", "Reason"])
        caption = "Carried into rows.csv, but not trained on."
        if "category" in unused_reasons.values():
            caption += " Categories only describe the clusters, unless --columns names them."
        return markup.render_section(
            "What was used",
            "Each column below counts alike, whatever its unit. If one is a code or an answer "
            "and not a measurement, run again with --ignore or --label and its name.",
            markup.render_table(
                used.rename_axis("Column"), "The columns that rows were compared on."
            ),
            markup.render_table(unused, caption) if unused_reasons else "",
            self.notes,
        )

    def metrics(self) -> dict[str, int | str]:
        """Return the summary numbers, for a sweep's results."""
        shape = "×".join(map(str, self.model.map_[-1].codebook_.shape[:2]))
        return {"map": shape, **super().metrics()}

    def select_listing_cells(self) -> pd.DataFrame:
        """Return each row's identifying and most distinctive cells, its cluster and its novelty."""
        source_columns = dict(zip(self.means, self.model.owners, strict=True))
        top_columns = map(source_columns.get, self._select_top_features(MAX_LISTED_FEATURES))
        names = dict.fromkeys([*self._select_key_columns(), *top_columns])
        results = self.all_results[["cluster", "novelty"]].astype(object).map(markup.format_value)
        return pd.concat([self.table.cells[list(names)], results.rename(columns=str.title)], axis=1)

    def describe_division(self, group_count: int) -> pd.DataFrame:
        """Return each group's size and its distinguishing columns."""
        return self._describe_groups(self.model.divide_rows(self.prepared, group_count))

    def _describe_groups(self, group_ids: np.ndarray) -> pd.DataFrame:
        overview = pd.Series(group_ids).value_counts().sort_index().to_frame("Rows")
        select_comparison = partial(_select_comparison, group_ids)
        measurements = self.rows.drop(columns=self.category_names)
        if measurements.shape[1]:
            ranks = measurements.rank(pct=True)
            overview["What sets it apart"] = [
                describe_measurements(measurements.iloc[indices], ranks.iloc[indices], is_member)
                for indices, is_member in map(select_comparison, overview.index)
            ]
        if self.category_names:
            categories = self.rows[self.category_names]
            overview["Distinctive categories"] = [
                describe_categories(categories.iloc[indices], is_member)
                for indices, is_member in map(select_comparison, overview.index)
            ]
        return overview

    def _select_top_features(self, count: int) -> list[str]:
        """Return the ``count`` features of highest between-cluster variance, in encoded order."""
        between_variance = (self.means**2).mul(self.cluster_sizes, axis=0).sum()
        for name, levels in self.model.levels_.items():
            if len(levels) == 2:  # One of the two indicators is redundant.
                between_variance[self.means.columns[self.model.owners == name][0]] = np.nan
        top_names = set(between_variance.dropna().nlargest(count).index)
        return [name for name in self.means if name in top_names]

    def _select_key_columns(self) -> list[str]:
        """Return up to two columns that identify a row to the user."""
        roles = self.table.carried
        key_roles = ("identifier", "row number", "label", "text")
        return [name for role in key_roles for name in roles if roles[name] == role][:2]

    def _render_listing(self, unusual: pd.DataFrame, caption: str) -> Markup:
        top_results = unusual.iloc[:MAX_LISTED_ROWS]
        if top_results.empty:
            return Markup()
        reasons = explain_unusual_rows(
            self.table, self.model, self.prepared, self.all_results, top_results.index
        )
        result_columns = {
            "Novelty": top_results["novelty"],
            "Cell": [*map(format_cell_name, top_results["som_row"], top_results["som_col"])],
            "Cluster": top_results["cluster"],
            "Similar rows": reasons["Similar rows"],
        }
        keys = self.table.cells.loc[top_results.index, self._select_key_columns()]
        keys = keys.map(truncate_text, max_length=80)
        listing = pd.concat([keys, reasons["Reason"], pd.DataFrame(result_columns)], axis=1)
        listing = listing.rename_axis("Row in file")
        return markup.render_table(
            listing, f"{caption} {describe_listing_size(len(unusual))}", low=len(top_results) > 20
        )


def _select_comparison(group_ids: np.ndarray, group: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the rows to compare, and a mask of those in ``group``."""
    members = np.flatnonzero(group_ids == group)
    others = np.flatnonzero(group_ids != group)
    if len(others) > MAX_COMPARED_ROWS:
        others = np.random.default_rng(0).choice(others, MAX_COMPARED_ROWS, replace=False)
    indices = np.concatenate([members, others])
    return indices, group_ids[indices] == group
