"""The Python in the docs runs as written, and their links lead somewhere."""

import re

import pytest

from support import ROOT, write_folder

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_page_runs(faces, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_folder(faces, "photos")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert f"match {faces.names[0]}" in capsys.readouterr().out
