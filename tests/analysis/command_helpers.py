"""Helpers for tests that run the command line, or the examples of a chapter."""

import re

import pandas as pd
from typer.testing import CliRunner

from solisom._utils.files import PROJECT
from solisom.cli import app


def run_command(*arguments, expect_failure=False):
    """Run ``solisom`` with ``arguments``, assert its exit code, and return its output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == int(expect_failure), result.output
    return result.output


def read_csv_as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def read_chapter(chapter):
    return (PROJECT / "book" / f"{chapter}.md").read_text(encoding="utf-8")


def extract_code_blocks(chapter, language):
    return re.findall(rf"```{language}\n(.*?)```", read_chapter(chapter), re.DOTALL)
