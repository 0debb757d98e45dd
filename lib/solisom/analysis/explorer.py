"""The interactive part of a report, which lists the rows of a selected cell, cluster or label."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from scipy.optimize import linear_sum_assignment

from solisom import markup
from solisom.analysis.formatting import format_cell_name, truncate_text
from solisom.plots.som import EMPTY_COLOR, compute_unit_polygons
from solisom.plots.style import GREY, make_palette
from solisom.som.fitted import FittedMap

MAX_LABELS = 50
MAX_LABEL_LENGTH = 60
NO_CLUSTER = "none"


class Explorer:
    """Legends of the clusters and labels, with maps if there is a ``som``.

    Parameters
    ----------
    results : DataFrame
        Every row's ``cluster`` and, with a ``som``, its ``som_row`` and ``som_col``. They may be
        missing. The index holds the rows' numbers in the file.
    labels : ndarray of str, shape (n_rows,), optional
    som : FittedMap, optional
    """

    def __init__(
        self, results: pd.DataFrame, labels: np.ndarray | None, som: FittedMap | None = None
    ) -> None:
        self.som = som
        self.row_numbers = results.index
        clusters = results["cluster"].to_numpy(dtype=int, na_value=-1)
        is_clustered = clusters >= 0
        colors = make_palette(clusters.max() + 1)
        cluster_colors: dict[Any, str] = {i: colors[i] for i in np.unique(clusters[is_clustered])}
        if not is_clustered.all():
            cluster_colors[NO_CLUSTER] = GREY

        # For each legend, its entries' colours, and the index of each row's entry or -1.
        self.colors = {"Cluster": cluster_colors}
        values = results["cluster"].astype(object).where(is_clustered, NO_CLUSTER)
        self.codes = {"Cluster": pd.Index(list(cluster_colors), dtype=object).get_indexer(values)}
        if labels is not None:
            self.colors["Label"] = assign_label_colors(clusters, labels)
            self.codes["Label"] = pd.Index(list(self.colors["Label"])).get_indexer(labels)
        if som is not None:
            cells = results["som_row"] * som.codebook_.shape[1] + results["som_col"]
            self.codes["Cell"] = cells.to_numpy(dtype=int, na_value=-1)

    def render_html(self) -> Markup:
        """Render the legends and maps, which contain counts but no rows."""
        caption = "The groups and their sizes."
        if self.som is not None:
            caption = (
                "A cell has the colour that is commonest among its rows. Empty cells are pale."
            )
        return markup.render_explorer([*map(self._build_panel, self.colors)], caption)

    def build_listing(self, cells: pd.DataFrame) -> dict[str, object]:
        """Return the data for ``markup.build_row_loader``, given each row's ``cells`` as text."""
        columns = [self.row_numbers.astype(str).tolist()]
        columns += [[*map(truncate_text, column.tolist())] for _, column in cells.items()]
        return {
            "titles": ["Row in file", *cells],
            "columns": columns,
            "codes": {kind: codes.tolist() for kind, codes in self.codes.items()},
        }

    def _build_panel(self, title: str) -> dict[str, object]:
        colors = self.colors[title]
        codes = self.codes[title]
        sizes = np.bincount(codes[codes >= 0])
        names = [truncate_text(str(name), MAX_LABEL_LENGTH) for name in colors]
        heading = f"By {title.lower()}, with the number of rows"
        if (codes < 0).any():
            heading += f", for the {MAX_LABELS} commonest"
        legend = list(zip(names, colors.values(), sizes, strict=True))
        panel = {"title": title, "heading": heading, "legend": legend}
        return panel | (self._build_map(title, self.som) if self.som is not None else {})

    def _build_map(self, title: str, som: FittedMap) -> dict[str, Any]:
        rows = pd.DataFrame({"cell": self.codes["Cell"], "code": self.codes[title]})
        rows = rows[rows["cell"] >= 0]
        counts = rows.value_counts().reset_index()
        modal_codes = counts.drop_duplicates("cell").set_index("cell")["code"]
        vertices = compute_unit_polygons(som)
        hits = np.bincount(rows["cell"], minlength=len(vertices))
        colors = [*self.colors[title].values(), GREY]  # Code -1 is a label without an entry.
        polygons = [
            (
                format_cell_name(*divmod(cell, som.codebook_.shape[1])),
                " ".join(f"{x:.2f},{y:.2f}" for x, y in outline),
                colors[modal_codes[cell]] if hits[cell] else EMPTY_COLOR,
                hits[cell],
            )
            for cell, outline in enumerate(vertices)
        ]
        annotations = []
        if title == "Cluster":  # Many colours are hard to tell apart, so each cluster is numbered.
            names = list(self.colors[title])
            for code, members in modal_codes.groupby(modal_codes):
                centres = vertices[members.index].mean(axis=1)
                central_index = np.linalg.norm(centres - centres.mean(axis=0), axis=1).argmin()
                annotations.append((names[code], *centres[central_index].round(2)))
        origin = vertices.min(axis=(0, 1))
        extent = vertices.max(axis=(0, 1)) - origin
        view_box = [*origin.round(2), *extent.round(2)]
        return {"box": view_box, "cells": polygons, "marks": annotations}


def assign_label_colors(clusters: np.ndarray, labels: np.ndarray) -> dict[str, str]:
    """Return a colour for each frequent label: that of its matching cluster, or an unused one.

    Labels and clusters are matched one to one. A cluster of -1 means none, and matches no label.
    """
    top_labels = pd.Series(labels).value_counts().index[:MAX_LABELS]
    contingency = pd.crosstab(labels, clusters).loc[top_labels].drop(columns=-1, errors="ignore")
    colors = make_palette(clusters.max() + 1 + len(top_labels))
    pairs = zip(*linear_sum_assignment(contingency, maximize=True), strict=True)
    matched_colors = {
        top_labels[i]: colors[contingency.columns[j]] for i, j in pairs if contingency.iloc[i, j]
    }
    unused_colors = iter(colors[clusters.max() + 1 :])
    return {name: matched_colors.get(name) or next(unused_colors) for name in sorted(top_labels)}
