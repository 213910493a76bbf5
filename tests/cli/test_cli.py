"""The commands, and the report that `fit` writes."""

import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from samples import mixtures

import fdsel
from fdsel.cli import main

X, Y = mixtures(50)
SCRIPT = "<script>document.title='ran'</script>"
TABLE = pd.DataFrame(
    {
        "name": [SCRIPT, "=1+1", *(f"s{k}" for k in range(48))],
        "fat": Y,
        "twin": Y + 1e-6 * np.sin(np.arange(50)),
        "grade": np.where(Y > 5, "=good $\\x$", "<b>poor"),
        "code": (Y > 5) * 1,
        "noise": np.random.default_rng(2).normal(size=50),
        "pair": np.arange(50) // 2,
    }
).join(X)
QUICK = ["--folds", "2", "--repeats", "1"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)


def run(line, *more, code=0):
    result = CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def csv_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    "method", ["cv --max-points 3", "cv --max-points all", "lmdc", "forward", "sdr --derivative 1"]
)
@pytest.mark.parametrize(("target", "task"), [("fat", "Regression"), ("grade", "Classification")])
def test_fit_then_predict(method, target, task):
    result = run(f"fit data.csv --target {target} --out out --method {method}", *QUICK)
    assert task in result.stderr
    assert "Warning" not in result.stderr
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == [
        "method.toml",
        "model.json",
        "points.csv",
        "report.html",
        "validation.csv",
    ]
    TABLE[X.columns[::-1]].to_csv("new.csv", index=False)
    table, expected = (
        csv_of(run("predict out/model.json new.csv")),
        fdsel.load("out/model.json").predict(X),
    )
    assert table["flagged"].mean() < 0.2
    if target == "fat":
        assert_allclose(table["prediction"], expected, rtol=1e-12)
        assert np.corrcoef(expected, Y)[0, 1] > 0.9
    else:
        assert table["prediction"].str.lstrip("'").tolist() == expected.tolist()


def test_several_targets_groups_and_json():
    line = (
        "fit data.csv --target fat --target twin --method sdr --derivative 1 --groups pair --json"
    )
    found = json.loads(run(line, *QUICK).stdout)
    assert found["validation"]["twin"]["metrics"]["r2"] > 0.8
    assert found["validation"]["twin"]["useful"] is True
    assert "25 batches" in found["design"]
    held_out = pd.read_csv("fdsel-fat-twin/validation.csv")
    assert_allclose(held_out["reference_twin"], TABLE["twin"])
    assert held_out.groupby(TABLE["pair"])["fold"].nunique().max() == 1
    rows = json.loads(run("predict fdsel-fat-twin data.csv --json").stdout)
    assert rows[1]["sample"] == "=1+1"
    assert rows[1]["prediction_twin"] == pytest.approx(Y[1], abs=1)


def test_other_columns_are_predictors_only_on_request():
    def chosen(*more):
        found = json.loads(
            run("fit data.csv --target fat --method forward --json", *QUICK, *more).stdout
        )
        return [row["covariate"] for row in found["points"]]

    assert "twin" not in chosen()
    assert chosen("--covariate", "twin", "--out", "out")[0] == "twin"
    TABLE.drop(columns="twin").to_csv("new.csv", index=False)
    assert "no column 'twin'" in run("predict out new.csv", code=1).stderr


def test_a_test_file_and_rows_without_a_reference():
    TABLE[:35].assign(fat=lambda t: t["fat"].mask(t.index < 3)).to_csv("train.csv", index=False)
    TABLE[35:].to_csv("test.csv", index=False)
    result = run("fit train.csv --target fat --method lmdc --test test.csv")
    assert "Left out 3 of 35 rows" in result.stderr
    assert "a test set of 15 samples" in result.stdout


@pytest.mark.parametrize("method", ["cv", "lmdc", "forward"])
def test_nothing_significant_is_an_answer(method):
    run(f"fit data.csv --target noise --out out --method {method}", *QUICK)
    assert "explains less than half" in Path("out/report.html").read_text(encoding="utf-8")


def test_select_and_inspect():
    expected = fdsel.LMDCSelector().fit(X, Y).points_
    assert csv_of(run("select data.csv --target fat"))["point"].tolist() == expected.tolist()
    assert "2 classes" in run("select data.csv --target code").stderr
    assert "Axis: 24 points, 1000 to 1092" in run("inspect data.csv").stdout
    assert json.loads(run("inspect data.csv --json").stdout)["names"] == "name"


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit data.csv --target fta", 1, "Did you mean 'fat'"),
        ("fit data.csv --target name", 1, "looks like names"),
        ("fit data.csv --target fat --target twin --method lmdc", 2, "need --method cv"),
        ("fit data.csv --target fat --derivative 2", 2, "--derivative needs --method"),
        ("fit data.csv --target fat --method forward --covariate fat", 2, "named twice"),
        ("fit data.csv --target noise --method sdr", 1, "No point was selected"),
        ("fit data.csv --target fat --out data.csv/x", 1, "is a file"),
        ("fit absent.csv --target fat", 2, "does not exist"),
        ("fit censored.csv --target fat", 1, "has '<0.5' for sample 's1'"),
        ("fit infinite.csv --target fat", 1, "sample 's1'"),
        ("fit data.csv --target fat --drop fat", 2, "another option needs"),
        ("fit data.csv --target fat --drop twn", 1, "Did you mean 'twin'"),
        ("fit data.csv --target fat --time pair --no-series", 2, "Give only one"),
        ("fit data.csv --target fat --time name", 1, "not a date"),
        ("fit data.csv --target fat --class-weight none", 2, "--class-weight needs classes"),
        ("predict data.csv data.csv", 1, "not a model file"),
        ("select data.csv --target fat --out data.csv", 1, "would replace an input"),
        ("select data.csv --target fat --out absent/points.csv", 1, "No such folder"),
    ],
)
def test_user_errors(line, code, message):
    TABLE.assign(fat=TABLE["fat"].astype(object).mask(TABLE.index == 3, "<0.5")).to_csv(
        "censored.csv", index=False
    )
    TABLE.mask(np.outer(TABLE.index == 3, TABLE.columns == 1004), np.inf).to_csv(
        "infinite.csv", index=False
    )
    assert message in run(line, code=code).stderr


def test_earlier_results_survive(monkeypatch):
    line = "fit data.csv --target fat --method lmdc --folds 2"
    run(line)
    before = {path: path.read_bytes() for path in Path("fdsel-fat").iterdir()}
    assert "fdsel-fat-2" in run(line, "--derivative", "1").stdout
    monkeypatch.setattr("fdsel.workflow.fit.render_report", lambda run: int("a late failure"))
    run(line, "--derivative", "1", "--out", "fdsel-fat", code=1)
    assert {path: path.read_bytes() for path in Path("fdsel-fat").iterdir()} == before


def test_force_replaces_another_file():
    Path("peaks.csv").write_text("mine")
    assert "--force" in run("select data.csv --target fat --out peaks.csv", code=1).stderr
    run("select data.csv --target fat --out peaks.csv --force")
    assert Path("peaks.csv").read_text().startswith("point,")


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ("", "50 independent samples"),
        ("--groups pair", "25 batches"),
        ("--time pair", "from the times given"),
        ("--series", "from the order of the rows"),
    ],
)
def test_the_design_is_stated(options, found):
    assert found in run(f"select data.csv --target fat {options}").stderr


def test_formulas_stay_text_in_every_csv():
    TABLE.rename(columns={"twin": "=SUM(A1)"}).to_csv("data.csv", index=False)
    run("fit data.csv --target fat --method forward --covariate =SUM(A1) --out out", *QUICK)
    assert pd.read_csv("out/points.csv")["covariate"][0] == "'=SUM(A1)"
    assert csv_of(run("predict out data.csv"))["sample"][:2].tolist() == [SCRIPT, "'=1+1"]


def test_help_lists_every_option_once_under_a_task():
    text = CliRunner().invoke(main, ["fit", "--help"]).output
    flags = [x.opts[-1] for x in main.commands["fit"].params if x.opts[-1].startswith("--")]
    assert sorted(re.findall(r"^  (--[\w-]+)", text, re.M)) == sorted(flags)
    others = re.findall(r"^  --([\w-]+)", text.partition("Output and running")[2], re.M)
    assert set(others) == {"seed", "jobs", "out", "force", "scheduler", "json"}


def test_help_imports_nothing_heavy():
    script = "import sys, fdsel.cli; print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the PATH")
def test_the_report_in_a_browser():
    from playwright.sync_api import sync_playwright

    TABLE.assign(fat=Y + 40 * (TABLE.index == 0) - 40 * (TABLE.index == 1)).to_csv(
        "data.csv", index=False
    )
    run("fit data.csv --target fat --out out --max-points 3", *QUICK)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        for width in (1280, 375):
            page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(Path("out/report.html").resolve().as_uri())
            assert "PLS" in page.inner_text("#verdict")
            flagged = page.get_by_role("region", name="Flagged samples").inner_text()
            assert SCRIPT in flagged
            assert "=1+1" in flagged
            assert page.title() == "fat from data.csv"
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.locator("figure svg").count() >= 7
            assert len([url for url in requests if not url.startswith("data:")]) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("many", "nor 'all'"),
        ("all --model lm", "--model cannot"),
        ("all --filter-instrument", "only one"),
    ],
)
def test_bad_max_points(options, message):
    assert message in run(f"fit data.csv --target fat --max-points {options}", code=2).output


def test_select_recursive_prints_each_point_s_interval():
    table = csv_of(run("select data.csv --target fat --drop twin --recursive --max-points 2"))
    expected = fdsel.RecursiveLMDCSelector(max_points=2).fit(X, Y).intervals_
    assert_allclose(table[["point", "low", "high"]], expected)
    run("select data.csv --target fat --recursive --min-dcor 0.1", code=2)
