"""The additive model, against stored mgcv fits (see mgcv/make.R) and statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import fdsel
from fdsel.additive import entry
from fdsel.numerics.gam import thin_plate

MGCV = json.loads((Path(__file__).parent.parent / "mgcv" / "fits.json").read_text())
CASES = [
    pytest.param(design, fit, id=f"{design['family']}{k % 2}-k{fit['n_basis']}-{fit['criterion']}")
    for k, design in enumerate(MGCV["designs"])
    for fit in design["fits"]
]


@pytest.mark.parametrize(("design", "expected"), CASES)
def test_agreement_with_mgcv(design, expected, monkeypatch):
    monkeypatch.setattr(entry, "_SMOOTHNESS_TRIES", 1)  # mgcv knows no correction
    X, new = pd.DataFrame(design["data"]), pd.DataFrame(MGCV["new"])
    y, options = X.pop("y"), {key: expected[key] for key in ("n_basis", "criterion")}
    if design["family"] == "binomial":
        model = fdsel.AdditiveClassifier(linear=["c"], ridge=0, **options).fit(X, y)
        mean = model.predict_proba(new)[:, 1]
    else:
        model = fdsel.AdditiveRegressor(family=design["family"], linear=["c"], **options)
        model.set_params(robust=False).fit(X, y)  # one design has a gross count, which mgcv fits
        mean, error = model.predict(new, return_std=True)
        assert_allclose(error, expected["se"], rtol=0.01)
    assert model.edf_ == pytest.approx(expected["edf"], abs=0.01)
    assert_allclose((mean - expected["mean"]) / expected["se"], 0, atol=0.01)
    assert_allclose(model.terms_["pvalue"], expected["pvalues"], rtol=0.1, atol=1e-3)


def wave(n=200):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, (n, 1))
    return x, np.sin(x[:, 0]) + 0.2 * rng.normal(size=n)


def test_lines_equal_least_squares():
    x, y = wave()
    model, ols = (
        fdsel.AdditiveRegressor(linear=["x0"]).fit(x, y),
        sm.OLS(y, sm.add_constant(x)).fit(),
    )
    assert_allclose(
        model.predict(x, return_std=True), [ols.fittedvalues, ols.get_prediction().se_mean]
    )
    assert model.terms_["pvalue"][0] == pytest.approx(ols.pvalues[1], rel=1e-6)


def test_a_smooth_pays_for_the_choice_of_its_smoothness(monkeypatch):
    x, y = wave()
    X = np.column_stack([x, np.random.default_rng(1).uniform(size=200)])
    corrected = fdsel.AdditiveRegressor().fit(X, y).terms_["pvalue"][1]
    monkeypatch.setattr(entry, "_SMOOTHNESS_TRIES", 1)
    plain = fdsel.AdditiveRegressor().fit(X, y).terms_["pvalue"][1]
    assert plain < corrected < 1.5 * plain


def test_smooths_go_on_as_lines():
    model = fdsel.AdditiveRegressor().fit(*wave())
    assert_allclose(np.diff(model.predict([[7], [8], [9], [10]]), 2), 0, atol=1e-9)


def test_few_values_get_a_smaller_basis():
    x, y = wave()
    assert fdsel.AdditiveRegressor().fit(x > 3.0 + np.zeros(1), y).edf_ == pytest.approx(2)
    assert fdsel.AdditiveRegressor().fit(x // 2, y).edf_ <= 3


def test_a_subset_of_knots_fits_like_all(monkeypatch):
    x, y = wave(1200)
    quick = fdsel.AdditiveRegressor().fit(x, y).predict(x)
    monkeypatch.setattr(thin_plate, "choose_knots", np.unique)
    assert_allclose(quick, fdsel.AdditiveRegressor().fit(x, y).predict(x), atol=2e-3)


def test_separable_classes_stay_finite():
    x, _ = wave()
    labels = np.array(["a", "b", "c"])[(x[:, 0] // 2).astype(int)]
    model = fdsel.AdditiveClassifier().fit(x, labels)
    assert model.score(x, labels) > 0.98
    assert_allclose(model.predict_proba([[1], [3], [5]]), np.eye(3), atol=0.01)


def test_the_band_of_a_partial_effect_covers_the_truth():
    x, y = wave()
    effect = fdsel.AdditiveRegressor().fit(x, y).partial_effect(x, "x0")
    truth = np.sin(effect.index) - np.sin(x).mean()
    assert ((effect["lower"] < truth) & (truth < effect["upper"])).mean() > 0.85


def test_more_columns_than_samples_are_shrunk_as_by_a_ridge():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 40)) + 0.3 * rng.normal(size=(400, 40))
    y = x[:, :10].sum(axis=1) + rng.normal(size=400)
    model = fdsel.AdditiveRegressor().fit(x[:30], y[:30])
    assert model.edf_ < 29 and model.score(x[30:], y[30:]) > 0.8


@pytest.mark.parametrize("n", [33, 70])
def test_few_samples_for_each_column_are_not_overfitted(n):
    errors, covered = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(n + 200, 30))
        y = x[:, :3].sum(axis=1) + rng.normal(size=len(x))
        table = fdsel.AdditiveRegressor().fit(x[:n], y[:n]).predict_table(x[n:])
        errors.append(np.mean((table["prediction"] - y[n:]) ** 2) / y.var())
        covered.append(np.mean((table["lower"] < y[n:]) & (y[n:] < table["upper"])))
    assert np.mean(errors) < 0.8 and np.mean(covered) > 0.88
