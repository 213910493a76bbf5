"""The tutorials, and every example in the README and the manual."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from fdsel.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pytestmark = pytest.mark.filterwarnings("error::UserWarning:fdsel")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fdsel ")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "script", sorted((ROOT / "tutorials").glob("*.py")), ids=lambda path: path.stem
)
def test_tutorial(script):
    runpy.run_path(str(script))
    assert Path(f"{script.stem}.png").exists()
    assert (ROOT / "docs" / "figures" / f"{script.stem}.png").exists()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or commands(p)], ids=lambda p: p.name
)
def test_page(page):
    for arguments in commands(page):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, result.output
    Path("page.py").write_text("".join(blocks(page, "python")), encoding="utf-8")
    runpy.run_path("page.py")


def test_the_manual_s_tables_are_those_of_the_results_file():
    filled = runpy.run_path(str(ROOT / "benchmarks" / "results.py"))["filled"]
    pages = [page.read_text(encoding="utf-8") for page in PAGES]
    assert [filled(page) for page in pages] == pages
    assert "|---|" in filled("<!-- results: jobs.tuned -->\n<!-- end -->")
