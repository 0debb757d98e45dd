"""What all commands share."""

import pytest
from typer.testing import CliRunner

from solisom.cli import app


@pytest.mark.parametrize("options", [["--traceback"], []])
def test_traceback_is_printed_only_on_request(options, tmp_path):
    result = CliRunner().invoke(app, [*options, "sweep", "unknown", "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "Error: There is no notebook 'unknown'" in result.output
    assert ("in find_notebook" in result.output) == bool(options)
