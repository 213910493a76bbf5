"""What `fdsel fit` makes of the columns that no option names, and of odd targets."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import mixtures

from fdsel.cli import main

X, Y = mixtures(96)
LOTS = np.random.default_rng(0).permutation(np.arange(96) % 8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(table, *options, code=0):
    table.to_csv("data.csv", index=False)
    line = ["fit", "data.csv", "--target", "y", "--method", "pls", "--out", "out", "--json"]
    result = CliRunner().invoke(main, [*line, *options], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output if code else json.loads(result.stdout)


def marked(seed):
    """Each lot has a faint mark of its own in the spectra, too faint to make a clump."""
    return X + 0.015 * np.random.default_rng(seed).normal(size=(8, 24))[LOTS]


def test_a_label_that_explains_the_success_is_validated_by():
    rng = np.random.default_rng(1)
    y = rng.normal(size=8)[LOTS] + 0.1 * rng.normal(size=96)
    table = marked(2).assign(vat=[f"v{k}" for k in LOTS], y=y)
    found = fit(table)
    assert "8 batches (from column 'vat')" in found["design"]
    assert any("--groups vat" in note for note in found["notes"])
    assert not found["validation"]["y"]["useful"]
    assert fit(table, "--drop", "vat")["validation"]["y"]["metrics"]["r2"] > 0.6


def test_a_batch_column_that_explains_the_errors_is_validated_by():
    found = fit(X.assign(batch=LOTS, y=Y + 0.5 * np.random.default_rng(1).normal(size=8)[LOTS]))
    assert "column 'batch'" in found["design"]


def test_a_time_column_is_followed_though_the_rows_are_shuffled():
    rng = np.random.default_rng(3)
    walks = rng.normal(size=(96, 25)).cumsum(axis=0)
    table = pd.DataFrame(walks[:, 1:], columns=X.columns).assign(
        hour=np.arange(96) / 4, y=walks[:, 0]
    )
    found = fit(table.sample(frac=1, random_state=0))
    assert "series (from column 'hour')" in found["design"]
    assert not found["validation"]["y"]["useful"]


def test_a_grade_or_an_idle_label_changes_nothing():
    grade = np.array(list("abcde"))[(Y // 2).clip(0, 4).astype(int)]
    found = fit(X.assign(grade=grade, batch=LOTS, water=10 - Y, y=Y))
    assert found["design"] == "96 independent samples"
    assert not found["validation_by_column"]


def test_a_variety_gets_both_figures():
    variety = LOTS % 3
    spectra = X + 0.05 * np.random.default_rng(4).normal(size=(3, 24))[variety]
    found = fit(spectra.assign(variety=np.array(list("abc"))[variety], y=Y + 2 * variety))
    known, new = found["validation"]["y"], found["validation_by_column"]["variety"]["y"]
    assert known["useful"] and new["metrics"]["rmse"] > 2 * known["metrics"]["rmse"]
    assert any("--groups variety" in line for line in found["cautions"])


def test_whole_numbers_from_zero_need_a_task():
    table = X.assign(y=(Y // 2).clip(0, 4))
    assert "--task regression" in fit(table, code=1)
    assert fit(table, "--task", "regression")["task"] == "regression"


def test_too_many_absurd_rows_are_named_as_samples():
    table = X.assign(sample=[f"S{k}" for k in range(96)], y=np.where(np.arange(96) > 40, -999, Y))
    message = fit(table, code=1)
    assert "'S41'" in message and "--keep-all" in message


def test_a_systematic_error_on_the_test_set_is_no_yes():
    new, truth = mixtures(40, seed=1)
    new.assign(y=truth + 0.5).to_csv("test.csv", index=False)
    X.assign(y=Y).to_csv("data.csv", index=False)
    line = "fit data.csv --target y --method pls --test test.csv --out out"
    text = CliRunner().invoke(main, line.split()).stdout
    assert "Not as it is" in text and "the bias is -0.4" in text and "Yes" not in text


@pytest.mark.parametrize(("rows", "bias", "code"), [(30, 0, 0), (30, 1, 3), (4, 0, 4)])
def test_the_exit_code_of_a_check(rows, bias, code):
    fit(X.assign(y=Y))
    new, truth = mixtures(rows, seed=2)
    new.assign(y=truth + bias).to_csv("new.csv", index=False)
    result = CliRunner().invoke(main, ["check", "out", "new.csv", "--json"])
    found = json.loads(result.stdout)
    assert (result.exit_code, found["holds"]) == (code, code == 0)
    assert found["status"] == {0: "holds", 3: "fails", 4: "inconclusive"}[code]
