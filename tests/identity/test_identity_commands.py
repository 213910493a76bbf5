"""An identity model from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from samples import mixtures

from fdsel.cli import main

X = mixtures(90)[0]
KINDS = np.repeat(["pure", "<b>cut</b>", "other"], 30)
X += np.outer(KINDS == "<b>cut</b>", X.columns == 1088) + np.outer(
    KINDS == "other", X.columns == 1004
)
TABLE = X.assign(kind=KINDS, name=[f"drum{k}x" for k in range(90)])
FIT = "fit --method identity --out out"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("all", slice(None)), ("pure", slice(30)), ("cut", slice(30, 60))):
        TABLE[rows].to_csv(f"{name}.csv", index=False)
    TABLE[:20].to_csv("few.csv", index=False)


def run(command, code=0):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == code, result.output
    return result


def test_from_genuine_samples_alone_to_decisions():
    assert "No foreign sample was tested" in run(f"{FIT} pure.csv").stdout
    assert "ln(1 + Q)" in Path("out/report.html").read_text(encoding="utf-8")
    run("predict out cut.csv --out decisions.csv")
    table = pd.read_csv("decisions.csv")
    assert (table["prediction"] == "rejected").all() and table["reason"].str.endswith("1088").all()
    run("fit pure.csv --like out --out again")
    assert Path("again/model.json").read_bytes() == Path("out/model.json").read_bytes()
    run("check out pure.csv --out check.html")
    run("check out cut.csv", 3)
    run("transfer out cut.csv --out moved.json")
    run("check moved.json cut.csv")


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ("all.csv --target kind --genuine pure --max-points 3", 60),
        ("pure.csv --foreign cut.csv --max-points 3", 30),
        ("few.csv --target kind --test all.csv", 60),
    ],
)
def test_foreign_samples_give_the_specificity(given, count):
    rates = json.loads(run(f"{FIT} {given} --json").stdout)["validation"]
    assert (rates["specificity"]["samples"], rates["specificity"]["share"]) == (count, 1)
    right = pd.read_csv("out/validation.csv").query("`class` != 'foreign'")["right"]
    assert rates["sensitivity"]["share"] == pytest.approx(right.mean()) and right.mean() > 0.8


def test_rows_of_the_calibration_set_test_nothing():
    rates = json.loads(run(f"{FIT} few.csv --test pure.csv --json").stdout)["validation"]
    assert rates["sensitivity"]["samples"] == 10
    assert "test nothing" in run(f"{FIT} few.csv --test few.csv", 1).output


def test_a_library_with_holes_maps_an_image():
    TABLE.mask((np.arange(90) == 4)[:, None] & (TABLE.columns == 1040)).to_csv(
        "all.csv", index=False
    )
    run(f"{FIT} all.csv --target kind")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "accepted by pure" in page and "<b>cut" not in page
    values = np.vstack([X[::10], X[:3] + (X.columns == 1048)]).reshape(3, 4, -1)
    xr.DataArray(
        values, {"wavelength": X.columns.to_numpy()}, ("y", "x", "wavelength"), "cube"
    ).to_netcdf("cube.nc")
    run("predict out cube.nc --out map.nc")
    with xr.open_dataset("map.nc") as maps:
        assert maps["accepted"].to_numpy().ravel().tolist() == [1] * 9 + [0] * 3


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("fit all.csv", 2, "Missing option '--target'"),
        ("fit all.csv --target kind --genuine pure", 2, "needs --method identity"),
        (f"{FIT} all.csv --genuine pure", 2, "needs --target"),
        (f"{FIT} all.csv --folds 3", 2, "--folds does not apply"),
        (f"{FIT} all.csv --target kind --genuine puer", 1, "names 'puer'"),
    ],
)
def test_refusals(command, code, message):
    assert message in run(command, code).output
