"""Runs the examples of the manual. The blocks of one page are one program."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import make_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    program = "\n".join(BLOCK.findall(page.read_text()))
    for framework in "torch", "torchvision", "jax", "lightning":
        if re.search(rf"(import|from) {framework}\b|\.{framework}\(", program):
            pytest.importorskip(framework)
    (tmp_path / "page.py").write_text(program)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_is_current():
    assert make_reference.PAGE.read_text() == make_reference.render(), "run scripts/make_reference.py"
