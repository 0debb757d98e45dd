"""The page that summarizes a sweep: its findings, its settings, a figure and its runs."""

import matplotlib as mpl
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from solisom import markup
from solisom.plots import style
from solisom.study.sweep import findings
from solisom.study.sweep.figures import MAX_PANELS, plot_metric
from solisom.study.sweep.ranking import CONFIDENCE, Ranking, rank_settings
from solisom.study.sweep.run_page import RUN_PAGE_FILE
from solisom.study.sweep.table import RunTable

# These keep the page small. results.csv always has everything.
MAX_FIGURES = 30
MAX_TOTAL_PANELS = 60
MAX_ROWS = 1000


class Summary:
    """The summary of ``table``. The first metric with a known direction orders the settings.

    Attributes
    ----------
    listed_rows : Index
        The runs that the page lists, with any failures first.
    """

    def __init__(self, table: RunTable) -> None:
        self._table = table
        labels = {
            "dataset": table.make_labels(table.dataset_names, with_names=False),
            "setting": table.make_labels(table.setting_names),
            "seed": table.make_labels(table.seed_names),
        }
        self._index = pd.MultiIndex.from_frame(pd.DataFrame(labels))
        self._main_metric = next(iter(table.directions), None)
        self._metric_names = list(dict.fromkeys([*table.directions, *table.metric_values]))
        is_finished = table.frame["status"] == "ok"
        self.listed_rows = is_finished.sort_values(kind="stable").index[:MAX_ROWS]

    def render(self) -> str:
        """Return a page that needs no other file."""
        frame = self._table.frame
        opening = Markup("<p>{} of {} runs finished. {} has every run and column.</p>").format(
            (frame["status"] == "ok").sum(), len(frame), markup.Link("results.csv", "results.csv")
        )
        parts = [
            opening,
            *self._describe_findings(),
            self._render_datasets(),
            self._render_settings(),
            self._render_figures(),
            self._render_runs(),
            self._render_fixed_parameters(),
        ]
        return markup.render_document(f"Sweep of {self._table.notebook}", filter(None, parts))

    def _pivot_seeds(self, metric: str) -> pd.DataFrame:
        """Return a row for each (data set, setting), and a column for each seed."""
        values = self._table.metric_values[metric].set_axis(self._index)
        values = values[~self._index.duplicated()]  # A quick run can make two settings equal.
        rows = values.index.droplevel("seed").unique()
        return values.unstack("seed").reindex(index=rows, columns=values.index.unique("seed"))

    def _rank_by_dataset(self, metric: str) -> dict[str, Ranking]:
        values = self._pivot_seeds(metric)
        direction = self._table.directions[metric]
        names = values.index.unique("dataset")
        return {name: rank_settings(values.loc[name], direction) for name in names}

    def _describe_findings(self) -> list[str]:
        metric = self._main_metric
        if metric is None:
            advice = (
                "No setting is ranked, since no metric is known to be better when higher or lower. "
                'Pass better={"name": "lower"} to run.record to rank them.'
            )
            return [advice] if self._table.setting_names and self._metric_names else []
        values = self._pivot_seeds(metric)
        direction = self._table.directions[metric]
        rankings = self._rank_by_dataset(metric)
        if not self._table.setting_names:
            finding = ""
        elif self._table.dataset_names:
            finding = findings.describe_across_datasets(rankings, metric, direction)
        else:
            finding = findings.describe_ranking(rankings[""], values.loc[""], metric, direction)
        labels = [", ".join(filter(None, pair)) for pair in values.index]
        return [finding, findings.describe_failures(values.set_axis(labels), metric)]

    def _render_datasets(self) -> str:
        metric = self._main_metric
        if not (metric and self._table.dataset_names and self._table.setting_names):
            return ""
        values = self._pivot_seeds(metric)
        rows = []
        for name, ranking in list(self._rank_by_dataset(metric).items())[:MAX_ROWS]:
            best = ranking.table.iloc[0]
            lead = findings.find_weakest_lead(
                ranking, values.loc[name], self._table.directions[metric]
            )
            rows.append(
                {
                    "Data set": name,
                    "Best": "a tie: " * (len(ranking.best) > 1)
                    + findings.join_settings(ranking.best),
                    "Mean": findings.format_mean(best["mean"], best["std"]),
                    "Runner-up": ranking.runner_up,
                    "Lead": lead and findings.format_lead(lead),
                    "Exceeds the scatter": lead.exceeds_scatter if lead else "untested",
                }
            )
        caption = (
            f"The best {metric} on each data set. The lead is paired by seed, and has its "
            f"{CONFIDENCE:.0%} interval in brackets."
        )
        return markup.render_section(
            "By data set", markup.render_table(pd.DataFrame(rows), caption)
        )

    def _render_settings(self) -> str:
        table = self._table
        names = [*table.dataset_names, *table.setting_names]
        if not (self._metric_names and (names or table.seed_names)):
            return ""
        parameters = table.frame[names].set_axis(self._index.droplevel("seed"))
        shown = parameters[~parameters.index.duplicated()].infer_objects()
        is_best = pd.DataFrame(index=shown.index)
        for metric in self._metric_names:
            shown[metric] = findings.format_means(self._pivot_seeds(metric))
            if metric in table.directions:
                rankings = self._rank_by_dataset(metric).items()
                best = [
                    (name, setting)
                    for name, ranking in rankings
                    for setting in ranking.best
                    if ranking.runner_up
                ]
                is_best[metric] = shown.index.isin(best)
        order = shown.index
        seed_count = len(self._index.unique("seed"))
        caption = "The value of each metric."
        if seed_count > 1:
            caption = f"The mean ± the standard deviation over {seed_count} seeds."
        if self._main_metric and table.setting_names:
            rankings = self._rank_by_dataset(self._main_metric).items()
            order = pd.concat({name: ranking.table for name, ranking in rankings}).index
            caption += f" The order is that of {self._main_metric}, and ★ marks a metric's best"
            caption += " on a data set." if table.dataset_names else "."
        order = order[:MAX_ROWS]
        shown = shown.loc[order].reset_index(drop=True)
        content = markup.render_table(
            shown, caption, sortable=True, best=is_best.loc[order], low=True
        )
        return markup.render_section("By setting", content)

    def _render_figures(self) -> str:
        """Plot each metric against the two settings with the most values, by data set."""
        table = self._table
        candidates = table.setting_names or table.dataset_names or table.seed_names
        plotted = sorted(candidates, key=lambda name: -table.frame[name].map(str).nunique())[:2]
        is_finished = table.frame["status"] == "ok"
        if not (plotted and is_finished.any()):
            return ""
        has_panels = bool(table.dataset_names and table.setting_names)
        panels = table.make_labels(table.dataset_names if has_panels else [], with_names=False)
        averaged = [name for name in table.setting_names + table.seed_names if name not in plotted]
        # A mean over other settings, or over a data set, has no best.
        marks_best = set(table.setting_names) == set(plotted)
        seconds = table.frame["seconds"].astype(float).where(is_finished)
        values = table.metric_values.assign(seconds=seconds)
        figure_count = min(MAX_FIGURES, MAX_TOTAL_PANELS // min(panels.nunique(), MAX_PANELS))

        caption = f"The metric against {' and '.join(plotted)}"
        caption += f", as the mean over {' and '.join(averaged)}." if averaged else "."
        if averaged and len(plotted) == 1:
            caption += " A dot is a run, and a band or bar is one standard deviation."
        if has_panels:
            caption += " Each data set has its own scale."
        if panels.nunique() > MAX_PANELS:
            caption += f" Only the first {MAX_PANELS} are shown."
        if values.isna().any(axis=None):
            caption += " There is no mean where a run failed or has no finite value."

        def plot(metric: str) -> Figure:
            direction = table.directions.get(metric)
            return plot_metric(values[metric], table.frame[plotted], direction, panels, marks_best)

        controls = {"Metric": [*self._metric_names, "seconds"][:figure_count]}
        with mpl.rc_context(style.RC_PARAMS):
            player = markup.render_player(plot, controls, caption, "A plot of the sweep")
        return markup.render_section("Against the parameters", player)

    def _render_runs(self) -> str:
        table = self._table
        shown = table.frame.loc[self.listed_rows]
        links = [markup.Link("open", f"{path}/{RUN_PAGE_FILE}") for path in shown["run"]]
        varied = [*table.dataset_names, *table.setting_names, *table.seed_names]
        metrics = dict.fromkeys([*table.directions, *table.metric_names])
        columns = ["run", "status", *varied, *table.derived_names, *metrics, "seconds"]
        if (shown["status"] != "ok").any():
            columns.append("message")
        shown = shown.assign(run=pd.Series(links, shown.index, dtype=object))[columns]
        caption = f"{len(shown)} of {len(table.frame)} runs, with any failures first."
        content = markup.render_table(shown.infer_objects(), caption, sortable=True, low=True)
        return markup.render_section("By run", content)

    def _render_fixed_parameters(self) -> str:
        rows = [(name, str(value)) for name, value in self._table.fixed_parameters.items()]
        if not rows:
            return ""
        frame = pd.DataFrame(rows, columns=["Parameter", "Value"])
        return markup.render_section(
            "Fixed parameters", markup.render_table(frame, "The same in every run.")
        )
