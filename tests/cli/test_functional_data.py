"""Holes, several curves and other columns, from the files to the predictions."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import fdsel
from fdsel.cli import main

RNG, N = np.random.default_rng(0), 60
WAVES = np.cos(np.outer(range(4), np.linspace(0, np.pi, 24)))
TEMP, WIND = (
    pd.DataFrame(RNG.normal(size=(N, 4)) @ WAVES + RNG.normal(0, 0.02, (N, 24))) for _ in range(2)
)
HOLED = TEMP.mask(RNG.random(TEMP.shape) < 0.1)
AGE = RNG.normal(size=N)
Y = TEMP[5] + RNG.normal(0, 0.05, N)
IDS = pd.DataFrame({"id": [f"s{k}" for k in range(N)]})
LAB = IDS.assign(y=Y, both=Y + WIND[20] + AGE, age=AGE, leak=Y * 2, site=list("ab") * 30)
QUICK = "--folds 2 --repeats 1 --out out"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(temp=IDS.join(TEMP), wind=IDS.join(WIND)[::-1], lab=LAB, holed=LAB.join(HOLED))


def write(**tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)


def run(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def predicted(files):
    return pd.read_csv(io.StringIO(run(f"predict out {files}").stdout)).set_index("sample")


@pytest.mark.parametrize("method", ["cv --max-points 2", "lmdc", "forward", "sdr", "pls"])
def test_every_method_fills_holes(method):
    said = run(f"fit holed.csv --target y --method {method} {QUICK}").stderr
    assert f"Filled {HOLED.isna().sum().sum()} of the 1,440 values" in said
    table = predicted("holed.csv")
    assert_allclose(table["filled"], HOLED.isna().mean(axis=1))
    assert np.corrcoef(table["prediction"], Y)[0, 1] > 0.9


def test_a_detector_s_noise_counts_on_spectra_with_holes():
    line = f"fit holed.csv --target y --filter-instrument --max-points 2 --model lm --json {QUICK}"
    error = json.loads(run(f"{line} --noise 1").stdout)["validation"]["y"]["metrics"]["rmsecv"]
    model, noise = fdsel.load("out/model.json"), np.random.default_rng(1).normal(size=(N, 2))
    readings = pd.DataFrame(np.asarray(model.transform(TEMP)), columns=model.points_)
    clean, noisy = (np.std(model.predict(x) - Y) for x in (readings, readings + noise))
    assert error > 1.3 * clean
    assert error == pytest.approx(noisy, rel=0.3)


def test_later_holes_need_a_model_that_fills():
    line = f"fit temp.csv lab.csv --target y --method pls {QUICK}"
    assert "Filled" not in run(line).stderr
    plain = predicted("temp.csv")
    assert "filled" not in plain
    assert "fit it again with --fill" in run("predict out holed.csv").stderr
    run(f"{line} --fill")
    assert_allclose(predicted("temp.csv")["prediction"], plain["prediction"])
    assert_allclose(predicted("holed.csv")["prediction"], plain["prediction"], atol=0.2)


def test_holes_in_the_test_file_alone_and_empty_rows():
    write(a=LAB.join(TEMP[1:])[:40], b=LAB.join(HOLED)[40:])
    result = run("fit a.csv --test b.csv --target y --method lmdc --json")
    assert "Left out 1 row(s) of a.csv without any value of a curve: 's0'" in result.stderr
    assert json.loads(result.stdout)["validation"]["y"]["metrics"]["r2"] > 0.9


def test_sparse_visits_in_a_long_table():
    seen = TEMP.where(np.random.default_rng(1).random(TEMP.shape) < 0.3)
    visits = seen.drop(columns=range(15, 23)).stack().dropna()  # the last week stands alone
    long = LAB[["id", "y"]].join(visits.rename_axis([None, "week"]).reset_index(1, name="level"))
    write(long=long, early=long[long["week"] < 12].drop(columns="y"))
    assert "Filled" in run("select long.csv --target y").stderr
    run(f"fit long.csv --target y --method forward {QUICK}")
    table = predicted("early.csv")
    assert np.corrcoef(table["prediction"], LAB.set_index("id")["y"][table.index])[0, 1] > 0.85


def test_a_filter_instrument_still_takes_its_readings():
    run(f"fit holed.csv --target y --filter-instrument --max-points 2 --bandwidth 3 {QUICK}")
    model = fdsel.load("out/model.json")
    write(readings=IDS.join(pd.DataFrame(model.transform(TEMP), columns=model.points_)))
    assert_allclose(predicted("readings.csv")["prediction"], model.predict(TEMP))


def test_several_curves_and_a_scalar_with_gaps():
    write(lab=LAB.assign(age=LAB["age"].mask(LAB.index == 7)))
    result = run(f"fit temp.csv wind.csv lab.csv --target both --covariate age {QUICK}")
    assert "Not offered as predictors: 'y', 'leak', 'site'." in result.stderr
    table = predicted("temp.csv wind.csv lab.csv")
    assert np.corrcoef(table["prediction"], LAB["both"])[0, 1] > 0.97
    assert table.index[table["rests_on_filling"]].tolist() == ["s7"]
    wide = pd.read_csv("lab.csv").join(WIND.add_prefix("wind_")).join(TEMP.add_prefix("temp_"))
    write(wide=wide, a=IDS.join(TEMP), b=IDS.join(WIND))
    for files in ("wide.csv", "lab.csv wind.csv temp.csv", "wind=b.csv temp=a.csv lab.csv"):
        assert_allclose(predicted(files)["prediction"][table.index], table["prediction"])
    assert "=FILE" in run("predict out a.csv b.csv lab.csv", 1).stderr
    assert json.loads(run("check out temp.csv wind.csv lab.csv --json").stdout)["holds"]


def test_one_chosen_curve_is_not_taken_for_another():
    run(f"fit temp.csv wind.csv lab.csv --target y --derivative 0 --max-points 1 {QUICK}")
    assert fdsel.load("out/model.json").recipe_.layout.items[0].kind == "curve"
    write(new=IDS.join(TEMP))
    assert predicted("new.csv").equals(predicted("temp.csv"))
    assert "no curve 'temp'" in run("predict out wind.csv", 1).stderr


def test_all_covariates_are_offered_on_request():
    line = "fit temp.csv lab.csv --target y --method forward --all-covariates --drop both --json"
    first = json.loads(run(f"{line} {QUICK}").stdout)["points"][0]
    assert first["covariate"] == "leak"
    result = run(f"{line} --drop leak --always site {QUICK}")
    assert "Offered as predictors: 'site', 'age'." in result.stderr
    assert json.loads(result.stdout)["points"][0]["covariate"] == "site"


def test_dates_are_not_offered():
    days = pd.date_range("2024-01-01", periods=N // 2).repeat(2)
    write(lab=IDS.assign(y=Y, day=days.strftime("%d/%m/%Y"), plot=["1a", "2a"] * 30))
    line = "fit temp.csv lab.csv --target y --method forward --all-covariates --derivative 0"
    said = run(f"{line} {QUICK}").stderr
    assert "Offered as predictors: 'plot'." in said
    assert "'day' (dates)" in said


def test_standards_are_paired_whatever_their_extension(tmp_path):
    run(f"fit temp.csv lab.csv --target y --method pls {QUICK}")
    write(old=IDS.join(TEMP)[:12], new=IDS.join(TEMP * 0.9 + 1))
    (tmp_path / "scans").mkdir()
    for k in range(12):  # s10.csv comes before s2.csv
        (TEMP.loc[k] * 0.9 + 1).rename_axis("wavelength").to_csv(f"scans/s{k}.csv", header=["x"])
    expected = predicted("temp.csv")["prediction"]
    assert "paired by name" in run("transfer out scans --source old.csv --out new.json").stderr
    found = pd.read_csv(io.StringIO(run("predict new.json new.csv").stdout))["prediction"]
    assert_allclose(found, expected, atol=0.01)


def test_test_files_are_matched_by_name():
    write(train_temp=LAB.join(TEMP)[:45], train_wind=IDS.join(WIND)[:45])
    write(new_temp=LAB.join(TEMP)[45:], new_wind=IDS.join(WIND)[45:])
    line = "fit train_wind.csv train_temp.csv --test new_temp.csv --test new_wind.csv --target y"
    found = json.loads(run(f"{line} --json").stdout)["validation"]["y"]
    assert found["metrics"]["r2"] > 0.9
    assert found["pls"]["r2"] > 0.9  # so the rival was not left with the wind


def test_weights():
    write(lab=LAB.assign(w=(weights := np.arange(N) % 4)))
    line = f"fit temp.csv lab.csv --target y --method pls --weights w {QUICK}"
    assert "Left out 15 of 60 rows" in run(line).stderr
    expected = fdsel.PLSRegressorCV().fit(TEMP, Y, sample_weight=weights)
    assert_allclose(predicted("temp.csv")["prediction"], expected.predict(TEMP), rtol=1e-6)


def test_counts():
    counts = np.minimum(RNG.poisson(np.exp(Y / 2)), 4)
    write(lab=IDS.assign(y=counts))
    line = "fit temp.csv lab.csv --target y --method forward --family poisson"
    run(f"{line} --derivative 0 {QUICK}")
    X = fdsel.read_spectra("temp.csv").covariates()
    expected = fdsel.ForwardRegressor(family="poisson").fit(X, counts)
    assert_allclose(predicted("temp.csv")["prediction"], expected.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit temp.csv wind.csv lab.csv --target y --method pls", 1, "--curve temp"),
        ("select temp.csv wind.csv lab.csv --target y", 1, "select reads one"),
        ("fit temp.csv lab.csv --target y --all-covariates", 2, "needs --method forward"),
        ("fit temp.csv absent.csv --target y", 2, "does not exist"),
        ("fit holed.csv --target y --weights age", 1, "Weights are numbers from 0 up"),
        ("fit holed.csv --target y --method forward --always y", 2, "is the target"),
        ("select holed.csv --target y --out peaks.xlsx", 1, "The result is CSV"),
        ("convert temp.csv wind.csv wind.csv --force", 1, "would replace an input"),
    ],
)
def test_user_errors(line, code, message):
    assert message in run(line, code).stderr


def test_a_curve_is_predicted_from_a_curve_and_a_column():
    later = TEMP.iloc[:, ::-1].to_numpy() + np.outer(AGE, WAVES[1]) + RNG.normal(0, 0.05, (N, 24))
    write(later=IDS.join(pd.DataFrame(later).mask(np.eye(N, 24, dtype=bool))))
    fit = f"fit temp.csv later.csv --reference lab.csv --target later --covariate age {QUICK}"
    figures = json.loads(run(f"{fit} --json").stdout)["validation"]["later"]["metrics"]
    table = pd.read_csv("out/validation.csv")
    errors = (
        table.filter(like="prediction_").to_numpy() - table.filter(like="reference_").to_numpy()
    )
    assert figures["rmse"] == pytest.approx(np.sqrt(np.nanmean(errors**2)), rel=1e-4)
    curves = predicted("temp.csv --reference lab.csv").filter(like="prediction_")
    assert_allclose(curves, later, atol=0.3)
    assert "does not apply" in run(f"{fit} --max-error 1", 2).output


def test_a_curve_is_predicted_from_a_table_without_curves():
    write(
        runs=LAB[["id", "age"]].join(np.outer(AGE, WAVES[1]) + 0.01 * WIND), plan=LAB[["age", "id"]]
    )
    assert "--method forward" in run("fit runs.csv --target spectrum", 2).output
    run(f"fit runs.csv --target spectrum --method forward --all-covariates {QUICK}")
    write(none=LAB[:0])
    assert "no rows" in run("predict out/model.json none.csv", 1).output
    table = predicted("plan.csv")
    assert table.index.tolist() == IDS["id"].tolist()
    assert_allclose(table.filter(like="prediction_"), np.outer(AGE, WAVES[1]), atol=0.05)
