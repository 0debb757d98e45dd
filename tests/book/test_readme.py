"""The README's example and links."""

import re

from solisom._utils.files import PROJECT

README = (PROJECT / "README.md").read_text(encoding="utf-8")


def test_the_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    assert "'shape'" in capsys.readouterr().out


def test_links_lead_to_files():
    targets = re.findall(r"\]\(([^):#]+)\)", README)
    assert targets
    assert [target for target in targets if not (PROJECT / target).exists()] == []
