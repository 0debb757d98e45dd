"""An executed notebook's text and figures as a page that needs no other file."""

from functools import cache

import pandas as pd
from markupsafe import Markup
from nbconvert import HTMLExporter

from solisom import markup
from solisom.study.execution.store import Outcome
from solisom.study.records import NOTEBOOK_FILE

RUN_PAGE_FILE = "run-page.html"


def render_run_page(outcome: Outcome) -> str:
    """Return a page with the run's parameters and status, and then its notebook's outputs."""
    rows = [(name, str(value)) for name, value in outcome.parameters.items()]
    facts = pd.DataFrame([*rows, ("status", outcome.status)], columns=["", "Value"])
    parts = [markup.render_table(facts, "This run."), outcome.error]
    if outcome.executed_notebook.is_file():
        outputs = _make_exporter().from_filename(str(outcome.executed_notebook))[0]
        link = markup.Link(NOTEBOOK_FILE, NOTEBOOK_FILE)
        parts += [Markup("<p>{} has the code too.</p>").format(link), Markup(outputs)]
    return markup.render_document(f"A run of {outcome.notebook}", parts)


@cache  # An exporter compiles its templates only once.
def _make_exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
