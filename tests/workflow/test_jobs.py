"""The design, the verdicts and the held-out predictions of a fit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixtures

from fdsel.report import words
from fdsel.workflow.fit import fit_file
from fdsel.workflow.models import build_model
from fdsel.workflow.predict import predict_file
from fdsel.workflow.request import Request
from fdsel.workflow.select import select_file

X, Y = mixtures(60)
TABLE = pd.DataFrame({"sample": [f"s{k}" for k in range(60)], "y": Y}).join(X)
REQUEST = Request({}, Path("data.csv"), ["y"], "lmdc", model="lm", folds=3, out=Path("out"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(table, **options):
    table.to_csv("data.csv", index=False)
    return fit_file(replace(REQUEST, **options), print)[0]


def rescanned(table, seed):
    noise = np.random.default_rng(seed).normal(0, 1e-3, (len(table), X.shape[1]))
    return table[["sample", "y"]].join(table[X.columns] + noise)


def test_replicates_share_a_fold_and_the_error_can_be_recomputed():
    scans = pd.concat([rescanned(TABLE[:30], 0), rescanned(TABLE[:30], 1)], ignore_index=True)
    run = fit(scans.assign(y=scans["y"].mask(scans.index == 0)), repeats=2)
    held_out = pd.read_csv("out/validation.csv")
    assert held_out["scan"].tolist() == list(range(2, 61))
    assert held_out.groupby("sample")["fold"].nunique().max() == 1
    errors = held_out[["prediction", "repeat2_prediction"]].sub(held_out["reference"], axis=0)
    assert np.sqrt(np.mean(errors.to_numpy() ** 2)) == pytest.approx(run.first.rmse)
    assert "Design: 59 rows of 30 samples" in Path("out/report.html").read_text(encoding="utf-8")
    said = []
    select_file(Request({}, REQUEST.data, ["y"], "select", replicates=False), said.append)
    assert "Design: 59 independent samples" in said


def test_a_test_file_counts_only_new_samples():
    rescanned(TABLE[35:], 0).to_csv("test.csv", index=False)
    fit(TABLE[:40], test=Path("test.csv"))
    held_out = pd.read_csv("out/validation.csv")
    assert held_out["sample"].tolist() == TABLE["sample"][40:].tolist()
    assert held_out["reference"].to_numpy() == pytest.approx(Y[40:])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_useless_classifier_is_called_so():
    run = fit(TABLE.assign(y=np.where(np.arange(60) % 10, "sound", "mouldy")), model=None)
    assert words.headline("y", run.first).startswith("This model is useless")
    assert "majority class gives 90.0%" in words.details(run.first)
    assert "Most samples of class 'mouldy' are missed." in words.cautions(run)
    for useful in (False, True):
        behind = replace(run.first, difference=(0.1, 0.2), pls_useful=useful)
        cautions = words.cautions(replace(run, results={"y": behind}))
        assert any("PLS predicts" in line for line in cautions) == useful


def test_a_refusal_comes_before_the_work():
    fit(TABLE)
    predict_file(Path("out/model.json"), REQUEST.data, {}, Path("new.csv"), print)
    Path("new.csv").write_text("mine")
    REQUEST.data.write_text("no spectra")
    with pytest.raises(ValueError, match="output of fdsel fit for 'y'"):
        fit_file(replace(REQUEST, targets=["z"]), print)
    with pytest.raises(ValueError, match="--force"):
        predict_file(Path("out/model.json"), REQUEST.data, {}, Path("new.csv"), print)
    with pytest.raises(ValueError, match="Leave out --unknown"):
        predict_file(Path("out/model.json"), REQUEST.data, {}, None, print, unknown="?")


@pytest.mark.parametrize("method", ["cv", "pls", "lmdc", "forward", "sdr"])
def test_keep_all_reaches_every_method(method):
    model = build_model(replace(REQUEST, method=method, model=None, keep_all=True), False)
    assert [x for name, x in model.get_params().items() if name.endswith("robust")] == [False]


@pytest.mark.parametrize(
    ("options", "estimator", "expected"),
    [
        ({"method": "cv", "class_weight": "none"}, "LMDCClassifierCV", {"class_weight": None}),
        ({"class_weight": "balanced"}, "LMDCClassifier", {"class_weight": "balanced"}),
        ({}, "LMDCClassifier", {}),
    ],
)
def test_options_reach_the_estimator_only_when_given(options, estimator, expected, monkeypatch):
    monkeypatch.setattr(f"fdsel.{estimator}", dict)
    given = build_model(replace(REQUEST, **options), "Classifier" in estimator)
    assert {key: given[key] for key in ("robust", "class_weight") if key in given} == expected
