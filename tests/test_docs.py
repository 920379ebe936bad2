"""The manual builds, its links lead somewhere, and its Python runs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# A block that cannot run here says why, in a comment on the line before it.
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Their blocks are files, which test_tutorial.py, test_install.py and test_simple.py run.
TUTORIALS = ("writing-a-game.md", "cython.md", "kinds.md")


def blocks(page):
    return [code for skip, code in BLOCK.findall(page.read_text(encoding="utf-8")) if not skip]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in TUTORIALS and blocks(page)],
    ids=lambda page: page.name,
)
def test_the_blocks_of_a_page_run_in_order(page, tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page):
        if file := re.match(r"# (\w+\.py)\n.*ocean_envs.core.rules", code, re.DOTALL):
            Path(file[1]).write_text(code, encoding="utf-8")
        else:
            exec(compile(code, page.name, "exec"), names)


def test_the_manual_builds_with_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    links = {ROOT / link for link in re.findall(r"\]\(([^)#]+)", PAGES[0].read_text())}
    assert [link for link in links if not link.exists()] == []
    assert set((ROOT / "docs").glob("*.md")) <= links
