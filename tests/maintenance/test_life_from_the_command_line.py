"""Every step of a model's life, by commands alone."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import fdsel
from fdsel.cli import main
from fdsel.estimator.pipeline import name_responses


def run(line, code=0):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == code, result.output
    return result


def write(name, X, **columns):
    X.assign(sample=[f"s{k}" for k in X.index]).assign(**columns).to_csv(name, index=False)


@pytest.fixture(autouse=True)
def files(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    amounts, y = lab.draw(30, 1)
    write("old.csv", lab.scan(amounts), fat=y)
    write("new.csv", lab.second(amounts), fat=y)
    write("bare.csv", lab.second(amounts))
    fdsel.save(lab.model(), "unnamed.json")
    name_responses(model := fdsel.load("unnamed.json"), ["fat"])
    fdsel.save(model, "model.json")


def test_from_a_failed_check_to_a_transfer():
    assert "The model holds" in run("check model.json old.csv").stdout
    assert "transfer the model" in run("check . new.csv", 3).stdout
    assert "spectra alone" in run("check model.json bare.csv", 3).stderr
    run("choose old.csv --out chosen.csv")
    chosen, table = pd.read_csv("chosen.csv")["sample"], pd.read_csv("new.csv", index_col="sample")
    table.loc[chosen].to_csv("standards.csv")
    for option in ("--source old.csv --out pairs.json", "--out references.json"):
        assert "with 10 standards" in run(f"transfer model.json standards.csv {option}").stdout
        found = json.loads(run(f"check {option.split()[-1]} new.csv --json").stdout)
        assert found["holds"]
        # References mend level and slope, but not what the shifted axis does to six points.
        assert found["figures"]["fat"]["rmse"] < (0.15 if "--source" in option else 0.2)
    assert len(json.loads(run("predict pairs.json bare.csv --json").stdout)) == 30


def test_references_are_found_or_asked_for():
    assert "no column named by --target" in run("check unnamed.json old.csv").stderr
    assert "bias" in run("check unnamed.json old.csv --target fat").stdout
    assert "no column 'fta'" in run("check model.json old.csv --target fta", 1).stderr
    assert "--source" in run("transfer model.json bare.csv --out x.json", 1).stderr
    assert not Path("x.json").exists()


def test_several_responses_and_covariates(lab):
    amounts, y = lab.draw(30, 1)
    X, both = lab.given("several", lab.scan(amounts), amounts, y)
    write("all.csv", X, a=both["a"], b=both["b"].where(X.index > 9), dose=amounts[:, 0] ** 3)
    for kind in ("several", "forward"):
        fdsel.save(lab.model(kind), f"{kind}.json")
        run(f"transfer {kind}.json all.csv --source all.csv --out {kind}2.json")
    figures = json.loads(run("check several2.json all.csv --json").stdout)["figures"]
    assert [figures[name]["samples"] for name in "ab"] == [30, 20]
    run("check forward2.json all.csv --target a")
    chosen = json.loads(run("choose all.csv --model forward.json --measured b --json").stdout)
    assert sorted(row["scan"] for row in chosen) == list(range(1, 11))


def test_the_report_keeps_text_as_text(lab):
    amounts, y = lab.draw(12, 1)
    names = [f"<script>alert({k})</script>" for k in range(12)]
    days = [f"{k + 13}.03.2025" for k in range(12)]
    write("odd.csv", lab.second(amounts), sample=names, day=days, **{"<b>$\\bad$": y})
    name_responses(model := fdsel.load("model.json"), ["<b>$\\bad$"])
    fdsel.save(model, "odd.json")
    found = json.loads(run("check odd.json odd.csv --time day --out r.html --json", 3).stdout)
    assert found["chart"][0]["time"] == days[0]
    page = Path("r.html").read_text()
    assert "&lt;script&gt;alert(3)" in page
    assert "<script" not in page
    assert "<b>" not in page
    assert page.count("<figure>") == 2


def test_nothing_else_is_replaced():
    line, before = (
        "transfer model.json new.csv --source old.csv --out",
        Path("model.json").read_text(),
    )
    assert "replace an input" in run(f"{line} model.json --force", 1).stderr
    assert "replace an input" in run(f"{line} .", 1).stderr
    assert "not written by fdsel" in run(f"{line} unnamed.json", 1).stderr
    assert Path("model.json").read_text() == before
    Path("second").mkdir()
    run(f"{line} second")
    run(f"{line} second")
    run("transfer model.json bare.csv --source old.csv --out second", 1)
    assert "fdsel transfer" in run("fit old.csv --target fat --out second", 1).stderr


def test_a_target_that_is_called_after_a_response_is_that_one(lab):
    amounts, y = lab.draw(30, 1)
    X, both = lab.given("several", lab.scan(amounts), amounts, y)
    write("all.csv", X, lab=both["a"], B=both["b"])
    fdsel.save(lab.model("several"), "several.json")
    for options, names in (("--target B --target lab", {"a", "b"}), ("", {"b"})):
        found = json.loads(run(f"check several.json all.csv {options} --json").stdout)
        assert set(found["figures"]) == names
