"""Amounts and overdispersed counts, against mgcv (see families.R) and statsmodels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import fdsel

DATA, FITS = (pd.read_csv(Path(__file__).with_name(f"families{end}.csv")) for end in ("", "_fits"))
X = DATA[["a", "b", "c"]]


@pytest.mark.parametrize(("family", "slack"), [("gamma", 0.03), ("poisson", 0.12)])
def test_agreement_with_mgcv(family, slack):
    """The scale is Pearson's here, and the counts' variance may also follow the squared mean."""
    expected = FITS[FITS["family"] == family]
    model = fdsel.AdditiveRegressor(family=family, n_basis=8, linear=["c"]).fit(X, DATA[family])
    mean, error = model.predict(X[:10], return_std=True)
    assert model.edf_ == pytest.approx(expected["edf"].iloc[0], abs=0.25)
    assert_allclose((mean - expected["mean"]) / expected["se"], 0, atol=0.07)
    assert_allclose(error, expected["se"], rtol=slack)


def test_gamma_lines_equal_statsmodels():
    law = sm.families.Gamma(sm.families.links.Log())
    expected = sm.GLM(DATA["gamma"], sm.add_constant(X), law).fit(tol=1e-12)
    model = fdsel.AdditiveRegressor(family="gamma", linear=list(X)).fit(X, DATA["gamma"])
    found = model.predict(X, return_std=True)
    assert_allclose(found, [expected.fittedvalues, expected.get_prediction().se_mean], rtol=1e-4)
    assert model.deviance_ == pytest.approx(expected.deviance)


def test_gamma_refuses_zeros():
    with pytest.raises(ValueError, match=r"must be positive, but y holds 0 .*poisson"):
        fdsel.AdditiveRegressor(family="gamma").fit(X, DATA["gamma"] * (X["a"] > 0.1))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_unit_of_an_amount_does_not_matter(unit):
    found, expected = (
        fdsel.AdditiveRegressor(family="gamma").fit(X, DATA["gamma"] * k).predict_table(X)
        for k in (unit, 1)
    )
    assert_allclose(found.iloc[:, :3] / unit, expected.iloc[:, :3], rtol=0.01)


def test_the_errors_of_negative_binomial_counts_match_a_sandwich():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 1))
    y = rng.poisson(np.exp(2 + x[:, 0]) * rng.gamma(2, 1 / 2, 3000))
    expected = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit(cov_type="HC0")
    model = fdsel.AdditiveRegressor(family="poisson", linear=["x0"]).fit(x, y)
    assert_allclose(model.predict(x, True)[1], expected.get_prediction().se_mean, rtol=0.12)


def test_the_errors_under_repeated_visits_match_a_sandwich():
    rng, subjects = np.random.default_rng(0), np.arange(1200) // 6
    x, error = (rng.normal(size=(200, 2))[subjects] + 0.6 * rng.normal(size=(1200, 2))).T
    expected = (
        sm.OLS(x + error, sm.add_constant(x))
        .fit()
        .get_robustcov_results("cluster", groups=subjects)
    )
    model = fdsel.AdditiveRegressor(linear=["x0"]).fit(x[:, None], x + error, subjects)
    assert_allclose(model.predict(x[:, None], True)[1], expected.get_prediction().se_mean, rtol=0.2)
