"""Criteria, samples left out, and repeating a fit from its method file."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from samples import mixtures

from fdsel.cli import main
from fdsel.workflow.manifest import file_digest

QUICK = "--folds 2 --repeats 1"
PLS = f"fit data.csv --target fat --method pls {QUICK}"


def table(seed):
    X, y = mixtures(48, seed=seed)
    names = [f"s{seed}={k}" if k == 5 else f"s{seed}_{k}" for k in range(48)]
    columns = {"name": names, "fat": y, "oil": X[1020] - X[1092], "site": list("abc" * 16)}
    return pd.DataFrame(columns).join(X)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("data.csv", "new.csv")):
        table(seed).to_csv(name, index=False)


def run(line, *more, code=0):
    result = CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def method(folder):
    return tomllib.loads(Path(folder, "method.toml").read_text(encoding="utf-8"))


def page(folder):
    return BeautifulSoup(Path(folder, "report.html").read_text(encoding="utf-8"), "html.parser")


@pytest.mark.parametrize(
    "options",
    [
        "--max-points 2 --model lm --exclude 1000 1008 --seed 3 --jobs 1 --no-replicates",
        "--method pls --test spectrum=new.csv --leave-out s0_1=spilt --slope-range 0.5 2 --sep ,",
        "--points 1020,1044,1068 --pretreatment none --model lm --header 1 --keep-all",
    ],
)
def test_like_gives_the_same_files(options):
    run(f"fit data.csv --target fat {QUICK} --out a {options}")
    run("fit data.csv --like a/method.toml --out b")
    for name in ("model.json", "method.toml", "validation.csv"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        "--max-points 3 --model lm",
        "--method pls --target oil",
        "--method forward --derivative 1",
        "--filter-instrument --bandwidth 8 --max-points 2 --model lm",
    ],
)
def test_frozen_choices_stay_on_new_data(options):
    run(f"fit data.csv --target fat {QUICK} --out a {options}")
    assert "fixed choices" in run("fit new.csv --like a --freeze --out b")
    assert method("b")["choices"] == method("a")["choices"] != {}
    assert method("b")["options"]["freeze"]


def test_other_data_choose_anew_and_keep_their_samples():
    run(f"{PLS} --leave-out s0_1 --out a")
    assert "without its --leave-out" in run("fit new.csv --like a --components 1 --out b")
    assert method("a")["choices"]["n-components"] > method("b")["choices"]["n-components"] == 1
    assert len(pd.read_csv("b/validation.csv")) == 48


@pytest.mark.parametrize(
    ("text", "message", "code"),
    [
        ("[options]\ntarget = 'fat'\nfold = 3", "Did you mean 'folds'", 2),
        ("[options]\ntarget = 'fat'\nfolds = 1", "'--folds'", 2),
        ("[options]\ntarget = 'fat'\nforce = true", "no option 'force'", 2),
        ("[options]\ntarget = 'fat'\nfreeze = true", "no choices", 2),
        ("target = 'fat'", "must stand under", 1),
        ("{}", "is not TOML", 1),
    ],
)
def test_a_bad_method_file(text, message, code):
    Path("m.toml").write_text(text)
    assert message in run("fit data.csv --like m.toml", code=code)


@pytest.mark.parametrize(
    ("options", "opening", "code"),
    [
        ("", "Its error is 0.", 0),
        ("--max-error 1 --max-bias 0.5", "Yes", 0),
        ("--max-error 1 --max-bias 0.001", "Undecided", 3),
        ("--lab-error 0.001", "No", 3),
    ],
)
def test_the_answer_and_the_exit_code(options, opening, code):
    text = run(f"{PLS} --out a {options}", code=code)
    assert f"\n{opening}" in text and ("Yes" in text) == (opening == "Yes")
    assert page("a").find(id="verdict").p.text.startswith(opening)


def test_limits_go_with_their_targets():
    text = run(f"{PLS} --target oil --max-error 1 --max-error 1e-6 --json", code=3)
    results = json.loads(text[text.index("{") :])["validation"]
    assert [x["accepted"] for x in results.values()] == [True, False]
    assert "once for each" in run(f"{PLS} --max-error 1 --max-error 2", code=2)


def test_samples_are_left_out_with_their_reason():
    names = ("s0_1=cracked <cup>", "s0=5", "s1_2=no lid")
    run(f"{PLS} --test new.csv --out a", *(x for name in names for x in ("--leave-out", name)))
    record = page("a").find(attrs={"aria-label": "Rows left out"}).text
    assert "(cracked <cup>) in data.csv1s0_1" in record and "(no lid) in new.csv1s1_2" in record
    assert "s1_2" not in pd.read_csv("a/validation.csv")["sample"].tolist()
    assert "calibration46" in page("a").find(attrs={"aria-label": "References"}).text
    assert "Did you mean" in run(f"{PLS} --leave-out s0_100", code=1)


def test_the_report_of_a_test_set():
    line = f"fit data.csv --target fat --max-points 2 --model lm {QUICK} --out a"
    run(f"{line} --test new.csv --by site")
    report, rows = page("a"), pd.read_csv("a/validation.csv")
    cells = [x.text for x in report.find(attrs={"aria-label": "Errors by group"})("td")]
    errors = (rows["prediction"] - rows["reference"]).groupby(rows["group"])
    assert np.array(cells[3::4], float) == pytest.approx(errors.mean().to_numpy(), rel=1e-3)
    assert "frequency" in pd.read_csv("a/points.csv")
    for part in (file_digest(Path("a/model.json")), "The PLS baseline chose", "by site."):
        assert part in report.text
    assert "calibration" in report.find(id="samples").select_one(".legend").text


def test_limits_and_choices_follow_their_target():
    def fit(line):
        return CliRunner().invoke(main, f"fit data.csv {line} --json".split())

    fit(f"--target fat --target oil --method pls {QUICK} --max-error 50 --max-error 0.001 --out a")
    turned = json.loads(fit("--like a --target oil --target fat --out b").stdout)["validation"]
    assert [turned[name]["criteria"][0]["high"] for name in ("fat", "oil")] == [50, 0.001]
    alone = json.loads(fit("--like a --freeze --target oil --out c").stdout)["validation"]
    assert alone["oil"]["criteria"][0]["high"] == 0.001
    assert "no --max-error for 'site'" in fit("--like a --target site --out d").output
