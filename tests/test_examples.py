"""The tutorials, and every example in the README and the manual."""

import importlib
import json
import re
import runpy
import shlex
import shutil
import tomllib
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from pathlib import Path

import pytest
from click.testing import CliRunner

from fdsel.calibration import constants
from fdsel.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RESULTS = json.loads((ROOT / "benchmarks" / "results.json").read_text(encoding="utf-8"))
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


def test_each_measured_table_stands_once_on_the_page_of_benchmarks():
    marked = [
        (page.name, key)
        for page in PAGES
        for key in re.findall(r"<!-- results: (\S+) -->", page.read_text(encoding="utf-8"))
    ]
    assert sorted(marked) == [("benchmarks.md", key) for key in sorted(RESULTS)]


@pytest.mark.parametrize(
    ("recorded", "shown"),
    [
        (["1.16", "0.982", "0.82", ""], ["1.16", "0.98", "0.82", ""]),
        (["100", "96.8", "6", "-0"], ["100", "96.8", "6.0", "0.0"]),
        (["1,046", "1.2e+03", "11.9", "0.0346"], ["1,046", "1,200", "11.9", "0.0346"]),
        (["48.4", "0.967"], ["48.4", "0.97"]),
        (["1e-05", "0"], ["1.0 \N{MULTIPLICATION SIGN} 10⁻⁵", "0"]),
        (["2 (95)", "3.5 (97.5)"], ["2.0 (95)", "3.5 (97.5)"]),
        (["True", "215 x 100"], ["yes", "215 x 100"]),
    ],
)
def test_a_column_of_results_is_readable(recorded, shown):
    assert runpy.run_path(str(ROOT / "benchmarks" / "results.py"))["_readable"](recorded) == shown


def test_the_table_of_constants_has_the_values_of_the_code():
    page = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    table = page.split("## Tuned constants")[1].split("\n## ")[0]
    rows = [line.split(" | ")[:3] for line in table.splitlines() if line.startswith("|")][2:]
    stated = {(module.strip("| `"), name.strip("`")): value for module, name, value in rows}
    for (module, name), value in stated.items():
        actual = getattr(importlib.import_module(f"fdsel.{module}"), name)
        assert float(Fraction(value)) == actual, f"{module}.{name}"
    tuned = {("calibration.constants", name) for name in vars(constants) if name.isupper()}
    assert tuned <= set(stated)


def measured(key):
    columns = RESULTS[key]["columns"]
    return [dict(zip(columns, row.split(" | "), strict=True)) for row in RESULTS[key]["rows"]]


def rounded(text, like):
    return Decimal(text).quantize(Decimal(like), ROUND_HALF_UP)


def test_the_readme_s_figures_are_those_of_the_results_file():
    def errors(*rows):
        pairs = ([rounded(row[x], "0.01") for x in ("Median", "Worst")] for row in rows)
        return " | ".join(f"{median} ({worst})" for median, worst in pairs)

    def span(key, column):
        values = [rounded(row[column], "1") for row in measured(key)]
        return f"{min(values)} to {max(values)}"

    tasks = {row["Model"]: row for row in measured("tasks.summary")}
    others = {row["Model"]: row for row in measured("tasks.others")}
    default, bands = tasks["default"], {row["Bands"]: row for row in measured("tasks.bands")}
    independent = [row for row in measured("error_rates.peaks") if row.pop("") != "power"]
    dependent = measured("error_rates.dependent_rows") + measured("error_rates.within_subjects")
    false_alarms = [float(rate) for row in independent for rate in row.values()]
    false_alarms += [float(row["peaks"].split()[0]) for row in dependent]
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    for statement in (
        f"a median of {default['Points']} points",
        f"{rounded(default['% of channels'], '1')}% of the channels",
        f"{others['default']['Tasks']} other responses",
        f"channels | {errors(default, others['default'])} |",
        f"(`max_points=None`) | {errors(tasks['max_points=None'], others['max_points=None'])} |",
        f"six filters | {errors(bands['6'], others['six filters'])} |",
        f"{span('jobs.tuned', 'Times as fast')} times as fast as a scikit-learn",
        f"{span('peers.curve', 'ratio')} times as fast as the dcor",
        f"at most {max(false_alarms):g}% of runs",
    ):
        assert statement in readme


def test_the_wheel_holds_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    folders = {path.parent.relative_to(ROOT) for path in (ROOT / "fdsel").rglob("*.py")}
    assert {".".join(x.parts) for x in folders} <= set(project["tool"]["setuptools"]["packages"])
