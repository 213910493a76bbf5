"""What a model keeps of its validation, and what it must not keep."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from samples import CURVE_ESTIMATORS, mixtures, name_of, target_for
from sklearn.base import clone

import fdsel
from fdsel.estimator.pipeline import change_heads

(X, Y), (NEW, NEW_Y) = mixtures(60, noise=0.3), mixtures(40, seed=1, noise=0.3)
PLS = fdsel.PLSRegressorCV(max_components=5)
PINNED = Path(__file__).parent.parent / "model_files"


def test_the_file_holds_the_nested_error_and_check_uses_it(tmp_path):
    result = fdsel.evaluate(PLS, X, Y, baseline=False)
    fdsel.save(result.model, path := tmp_path / "model.json")
    stored = json.loads(path.read_text())["recipe"]["heads"][0]["validated"]
    assert stored["error"] == pytest.approx(result.rmse)
    assert (stored["samples"], stored["source"], stored["useful"]) == (60, "evaluate", True)
    basis = fdsel.check(fdsel.load(path), NEW, NEW_Y).basis
    assert f"{result.rmse:.3g}, by nested" in basis and " 60 independent samples" in basis


def test_a_useless_model_says_so_when_it_predicts(tmp_path):
    noise = np.random.default_rng(0).normal(size=60)
    fdsel.save(fdsel.evaluate(PLS, X, noise, baseline=False).model, tmp_path / "model.json")
    model = fdsel.load(tmp_path / "model.json")
    for predict in (model.predict, model.predict_table):
        with pytest.warns(UserWarning, match="did not clearly beat a guess"):
            predict(NEW)
    assert fdsel.check(model, NEW, noise[: len(NEW)][::-1]).remedy == "Fit a better model."


def test_new_samples_can_confirm_a_lead_that_was_within_chance(tmp_path):
    result = fdsel.evaluate(PLS, X, Y, baseline=False)
    (head,) = result.model.recipe_.heads
    change_heads(result.model, [replace(head, validated=replace(head.validated, useful=False))])
    fdsel.save(result.model, tmp_path / "model.json")
    assert fdsel.check(fdsel.load(tmp_path), NEW, NEW_Y).holds


@pytest.mark.parametrize(
    ("truth", "failed"), [(NEW_Y, []), (NEW_Y + 0.6, ["bias"]), (5 + 1.3 * (NEW_Y - 5), ["slope"])]
)
def test_a_test_set_gets_the_tests_of_check(truth, failed):
    result = fdsel.evaluate(PLS, X, Y, test=(NEW, truth), baseline=False)
    checked = fdsel.check(result.model, NEW, truth)
    assert result.slope == pytest.approx(checked.slope)
    tests = checked.tests.set_index("test")
    for test in result.tests:
        assert test[2:5] == pytest.approx(tuple(tests.loc[test.test, ["value", "low", "high"]]))
    assert [test.test for test in result.tests if not test.passed] == failed
    assert bool(result.systematic) == bool(failed)


def test_a_plain_pipeline_that_learnt_from_y_is_saved_without_intervals(tmp_path):
    steps = fdsel.LMDCSelector(), fdsel.AdditiveRegressor()
    fdsel.save(sklearn.pipeline.make_pipeline(*steps).fit(X, Y), tmp_path / "model.json")
    model = fdsel.load(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="no intervals.*make_pipeline"):
        table = model.predict_table(NEW)
    assert table["prediction"].notna().all() and table[["lower", "upper"]].isna().all(axis=None)
    assert fdsel.check(model, NEW, NEW_Y).status == "inconclusive"
    assert fdsel.make_pipeline(*steps).fit(X, Y).predict_table(NEW)["lower"].notna().all()


def test_an_old_file_flags_each_prediction_that_it_clips():
    model = fdsel.load(PINNED / "v2/LMDCRegressorCV_mistyped.json")
    rows = pd.DataFrame([NEW.iloc[0], 2 * NEW.iloc[NEW_Y.argmin()] - NEW.iloc[NEW_Y.argmax()]])
    table = model.predict_table(rows)
    assert table["prediction"].iloc[1] == 0
    assert table["clipped"].tolist() == [False, True] and table["flagged"].iloc[1]


def test_an_old_file_gets_the_error_that_its_intervals_imply():
    old, (new, truth) = fdsel.load(PINNED / "v2/PLSRegressorCV.json"), mixtures(300, seed=1)
    error = np.sqrt(np.mean((old.predict(new) - truth) ** 2))
    assert old.recipe_.heads[0].validated.error == pytest.approx(error, rel=0.25)
    assert fdsel.check(old, new[:30], truth[:30]).holds


@pytest.mark.parametrize("model", CURVE_ESTIMATORS, ids=name_of)
def test_a_pickle_holds_no_spectrum(model):
    stored = pickle.dumps(clone(model).fit(X, target_for(model, Y)))
    assert np.mean([value.tobytes() in stored for value in X.to_numpy().ravel()]) < 0.2
