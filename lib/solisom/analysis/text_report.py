"""The sections of the report on a column of text. Every text from the file is escaped."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib import font_manager
from sklearn.preprocessing import normalize

from solisom import markup, plots
from solisom.analysis.base_report import MAX_LISTED_ROWS, BaseReport, describe_listing_size
from solisom.analysis.descriptions import compare_with_labels
from solisom.analysis.explorer import Explorer
from solisom.analysis.formatting import truncate_text
from solisom.analysis.outliers import score_texts
from solisom.tables import Table
from solisom.text_model import TextModel

MAX_QUOTES = 2


class TextReport(BaseReport):
    """The results of ``model`` for the texts of ``table``, rendered as sections of HTML."""

    added_columns = (
        "map_x and map_y (the place on the map), cluster (the group), topic (its words), novelty "
        "and unusual"
    )
    model_contents = "rows of your file as word weights, with every word of the texts"
    model: TextModel

    def __init__(self, table: Table, model: TextModel) -> None:
        super().__init__(table, model, table.texts, score_texts(model, table.texts))
        self.model = model
        self.section_renderers = [
            self.render_summary,
            self.render_map,
            self.render_clusters,
            self.render_divisions,
            self.render_outliers,
        ]
        self.explorer = Explorer(self.all_results, self.all_labels)
        scored = self.all_results.dropna(subset="novelty")
        self.unclustered = scored[scored["cluster"].isna()]

    def render_summary(self) -> Markup:
        """Render the main results in a few lines."""
        text_count = self.all_results["novelty"].count()
        cluster_count = len(self.cluster_sizes)
        subject = f"{len(self.results):,} of them" if len(self.unclustered) else "They"
        verb = f"fall into {cluster_count:,} groups" if cluster_count > 1 else "form one group"
        cluster_summary = f"{subject} {verb}."
        if cluster_count == self.model.n_clusters:
            cluster_summary += " That number was asked for."
        else:
            cluster_summary += " For fewer or more, add --clusters."
        lines = [
            f"{text_count:,} texts in the column {self.table.source['text']} were compared "
            "by the words that they share. Rare words count most.",
            cluster_summary,
            f"Unusual texts: {len(self.unusual):,} ({len(self.unusual) / text_count:.1%}). "
            f"Even among ordinary texts about {self.model.detector_.contamination:.0%} score so.",
        ]
        if len(self.unclustered):
            unusual_count = self.unclustered["unusual"].sum()
            lines.append(
                "Texts in no group, as they share no telling word with others: "
                f"{len(self.unclustered):,}. Unusual among them: {unusual_count:,}; "
                f"not unusual: {len(self.unclustered) - unusual_count:,}."
            )
        return markup.render_section("In short", lines + self.notes)

    def render_map(self) -> Markup:
        """Render the embedding as a scatter plot, annotated with each cluster's keywords."""
        fig, ax = plt.subplots(figsize=(7.6, 6.4))
        names = [" ".join(filter(_has_glyphs, words[:2])) for words in self.model.words_]
        plots.labelled_map(self.results[["map_x", "map_y"]], self.cluster_ids, names, ax)
        caption = (
            "Each dot is a text in the colour of its group, and texts with like words lie "
            "together. The numbers are those of the groups. Long distances mean little."
        )
        figure = markup.render_figure(fig, caption, "A map of coloured dots.")
        return markup.render_section("The map", figure, self.explorer.render_html())

    def render_clusters(self) -> Markup:
        """Render each cluster's size, its keywords, and the inliers nearest to its mean."""
        texts = self.table.texts[self.results.index]
        top_labels = pd.Series()
        agreement = ""
        if self.labels is not None:
            top_labels, agreement = compare_with_labels(self.labels, self.cluster_ids)
        weights = normalize(self.model.topic_weights(texts))
        is_inlier = ~self.results["unusual"].to_numpy(dtype=bool)
        parts: list[str | list[str]] = [
            agreement,
            "The quotes are each group's most typical texts, among those that are not unusual.",
        ]
        for cluster, words in enumerate(self.model.words_):
            member_indices = np.flatnonzero(self.cluster_ids == cluster)
            similarities = weights[member_indices] @ weights[member_indices].mean(axis=0)
            ranked_indices = member_indices[np.argsort(-similarities, kind="stable")]
            ranked_indices = ranked_indices[is_inlier[ranked_indices]]
            label = f" Commonest label: {top_labels[cluster]}." if cluster in top_labels else ""
            heading = Markup("<p><strong>{}: {}.</strong> Texts: {:,}.{}</p>")
            parts.append(heading.format(cluster, ", ".join(words), len(member_indices), label))
            examples = texts.iloc[ranked_indices].drop_duplicates()[:MAX_QUOTES]
            parts.append([*map(_quote_text, examples)])
        return markup.render_section("Groups", *parts)

    def render_outliers(self) -> Markup:
        """Render the unusual texts, and then the remaining texts that are in no cluster."""
        remaining = self.unclustered[~self.unclustered["unusual"]]
        return markup.render_section(
            "Texts that fit nowhere",
            "Novelty runs from 0 to 1.41: the less a text's words match those of other texts, the "
            f"higher it is. Above {markup.format_value(self.threshold)} a text is unusual.",
            self._render_listing(self.unusual, "Unusual texts.") or "No text is unusual.",
            self._render_listing(remaining, "Texts in no group that are not unusual."),
            self.render_histogram(),
        )

    def describe_division(self, group_count: int) -> pd.DataFrame:
        """Return each group's size and keywords."""
        labels = self.model.clusterer_.labels_at(group_count)
        weights = normalize(self.model.topic_weights(self.table.texts[self.results.index]))
        keywords = self.model.find_keywords(weights, labels)
        return pd.DataFrame({"Texts": np.bincount(labels), "Words": map(", ".join, keywords)})

    def select_listing_cells(self) -> pd.DataFrame:
        """Return each row's text."""
        return self.table.texts.to_frame("Text")

    def _render_listing(self, results: pd.DataFrame, caption: str) -> Markup:
        if results.empty:
            return Markup()
        top_results = results.sort_values("novelty", ascending=False, kind="stable").iloc[
            :MAX_LISTED_ROWS
        ]
        columns = {
            "Novelty": top_results["novelty"],
            "Text": self.table.texts[top_results.index].map(_quote_text),
            "Group": top_results["cluster"],
        }
        listing = pd.DataFrame(columns).rename_axis("Row in file")
        return markup.render_table(
            listing, f"{caption} {describe_listing_size(len(results))}", low=True
        )


def _quote_text(text: str) -> str:
    return f"“{truncate_text(' '.join(text.split()))}”"


def _has_glyphs(word: str) -> bool:
    """Return whether the figures' font covers ``word``. It lacks scripts such as Devanagari."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return all(font.get_char_index(ord(character)) for character in word)
