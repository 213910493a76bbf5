"""Sample weights: like copies in the estimates, and never more evidence."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures, name_of, output, target_for
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import fdsel
from fdsel.study.effective_size import EffectiveSize, heavy_rows

(X, Y), (NEW, NEW_Y) = mixtures(90, noise=0.3), mixtures(400, seed=1, noise=0.3)
WHOLE = np.random.default_rng(0).integers(4, size=90)
UNEVEN = np.exp(np.random.default_rng(1).normal(size=90))
POOR = np.random.default_rng(2).random(90) < 0.4
LIGHT, SPOILT = np.where(POOR, 1e-6, 1), np.where(POOR, 30 * X[1020] - 3 * Y, Y)
LINES = ["x0", "x1", "x2"]
MODELS = [
    fdsel.LMDCRegressor(n_bootstrap=199),
    fdsel.LMDCClassifier(),
    fdsel.ForwardRegressor(),
    fdsel.ForwardClassifier(),
    fdsel.DirectionalRegression(n_components="auto"),
    fdsel.SlicedAverageVariance(method="cluster", n_components=1, n_pca=4),
    fdsel.BasisExpansion(basis="pls", n_basis=3),
    fdsel.make_pipeline(fdsel.MSC(), fdsel.LMDCSelector(), fdsel.AdditiveRegressor(n_basis=4)),
]


def given(model, curves):
    return {"spectrum": curves} if name_of(model).startswith("Forward") else curves


def fitted(model, curves, y, **options):
    return clone(model).fit(given(model, curves), y, **options)


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_a_whole_weight_is_a_number_of_copies_at_any_scale(model):
    y, rows, new = target_for(model, Y), np.repeat(np.arange(90), WHOLE), given(model, NEW)
    weighted, copied = (
        fitted(model, X, y, sample_weight=1e5 * WHOLE),
        fitted(model, X.iloc[rows], y[rows]),
    )
    assert_allclose(output(weighted, new), output(copied, new), atol=1e-5)
    plain = fitted(model, X[WHOLE > 0], y[WHOLE > 0])
    assert np.abs(output(weighted, new) - output(plain, new)).max() > 1e-3


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_rows_of_tiny_weight_are_as_good_as_absent(model):
    y, new = np.where(POOR, target_for(model, SPOILT), target_for(model, Y)), given(model, NEW)
    light = output(fitted(model, X, y, sample_weight=LIGHT), new)
    absent = output(fitted(model, X[~POOR], y[~POOR]), new)
    assert np.mean(np.abs(light - absent)) < 0.03 * absent.std()


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "classes"])
def test_lines_are_those_of_statsmodels(family):
    rng, laws = np.random.default_rng(0), sm.families
    x = rng.normal(size=(90, 3))
    eta, model = x @ [0.5, -0.4, 0.0], fdsel.AdditiveRegressor(family=family, linear=LINES)
    y, law = {
        "gaussian": (eta + rng.normal(size=90), laws.Gaussian()),
        "poisson": (rng.poisson(np.exp(1 + eta)), laws.Poisson()),
        "gamma": (rng.gamma(5, np.exp(eta)), laws.Gamma(laws.links.Log())),
        "classes": (1 * (eta > rng.logistic(size=90)), laws.Binomial()),
    }[family]
    model = fdsel.AdditiveClassifier(linear=LINES, ridge=0) if family == "classes" else model
    theirs = sm.GLM(y, sm.add_constant(x), law, var_weights=UNEVEN).fit(tol=1e-12)
    ours = output(model.fit(x, y, sample_weight=UNEVEN), x).reshape(90, -1)[:, -1]
    assert_allclose(ours, theirs.fittedvalues, rtol=1e-4)


def test_standard_errors_are_the_sandwich_of_equally_noisy_rows():
    x = X.iloc[:, [5, 12, 17]].to_numpy()
    model = fdsel.AdditiveRegressor(linear=LINES).fit(x, Y, sample_weight=WHOLE + 1)
    A, w = sm.add_constant(x), WHOLE + 1.0
    effective, wls = w.sum() ** 2 / (w @ w), sm.WLS(Y, A, w).fit()
    variance = wls.ssr / w.sum() * effective / (effective - 4)
    expected = np.sqrt(variance * np.sum((A @ wls.normalized_cov_params @ (A.T * w)) ** 2, axis=1))
    assert_allclose(model.predict(x, return_std=True)[1], expected, rtol=1e-5)


def test_the_lmdc_line_is_weighted_least_squares():
    model = fdsel.LMDCRegressor(model="lm").fit(X, Y, sample_weight=UNEVEN)
    wls = sm.WLS(Y, sm.add_constant(X[model.points_].to_numpy()), UNEVEN).fit()
    assert_allclose(model.coef_, wls.params[1:], rtol=1e-6)
    assert_allclose(model.inference().params, wls.params, rtol=1e-6)
    other = fdsel.LMDCRegressor(model=LinearRegression()).fit(X, Y, sample_weight=UNEVEN)
    wls = sm.WLS(Y, sm.add_constant(X[other.points_].to_numpy()), UNEVEN).fit()
    assert_allclose(other.predict(X), wls.fittedvalues, rtol=1e-6)


@pytest.mark.parametrize("weights", [UNEVEN**1.5, np.r_[1e3, np.ones(89)]], ids=["uneven", "one"])
def test_weights_add_no_evidence(weights):
    pvalues = []
    for seed in range(40):
        x, y = np.split(np.random.default_rng(seed).normal(size=(90, 4)), [3], axis=1)
        model = fdsel.AdditiveRegressor(linear=LINES).fit(x, y[:, 0], sample_weight=weights)
        pvalues += model.terms_["pvalue"].tolist()
    assert np.mean(np.array(pvalues) < 0.05) < 0.09


def test_sir_is_the_weighted_covariance_of_the_class_means():
    x, y = X.iloc[:, [5, 12, 17]].to_numpy(), np.median(Y) < Y
    found = fdsel.SlicedInverseRegression(n_components=1).fit(x, y, sample_weight=UNEVEN)
    means = [np.average(x[rows], axis=0, weights=UNEVEN[rows]) for rows in (y, ~y)]
    fisher = np.linalg.solve(np.cov(x.T, aweights=UNEVEN), means[0] - means[1])
    assert fdsel.trace_correlation_distance(found.components_, fisher) < 1e-12
    assert np.average(found.transform(x)[:, 0] ** 2, weights=UNEVEN) == pytest.approx(1)


@pytest.mark.parametrize(
    "model",
    [
        fdsel.LMDCRegressor(model="lm"),
        fdsel.ForwardRegressor(),
        fdsel.PLSRegressorCV(max_components=5),
    ],
    ids=name_of,
)
def test_intervals_and_flags_follow_the_weights(model):
    absent = fitted(model, X[~POOR], Y[~POOR]).predict_table(given(model, NEW))
    model = fitted(model, X, SPOILT, sample_weight=LIGHT)
    table = model.predict_table(given(model, NEW))
    assert 0.88 < np.mean((table["lower"] < NEW_Y) & (table["upper"] > NEW_Y)) < 0.995
    assert np.median((table["upper"] - table["lower"]) / (absent["upper"] - absent["lower"])) < 1.3
    assert model.recipe_.screen.responses[0].high < 13 < SPOILT.max()


def test_class_shares_follow_the_weights():
    y, x = np.arange(90) % 2, np.random.default_rng(0).normal(size=(90, 1))
    for option in (None, "balanced"):
        model = fdsel.AdditiveClassifier(class_weight=option).fit(x, y, sample_weight=1 + 3 * y)
        assert model.predict_proba(x)[:, 1].mean() == pytest.approx(0.8, abs=0.02)
        assert (model.predict(x) == 1).all() == (option is None)


def test_scans_are_averaged_by_their_weights():
    rows = np.repeat(np.arange(90), 2)
    x, bad = X.iloc[rows, [5, 12, 17]].to_numpy(copy=True), np.arange(180) % 2 == 1
    x[bad] += np.random.default_rng(0).normal(size=(90, 3))
    model = fdsel.AdditiveRegressor(linear=LINES)
    found = clone(model).fit(x, Y[rows], groups=rows, sample_weight=np.where(bad, 1e-9, 1))
    assert_allclose(found.coef_, model.fit(x[~bad], Y).coef_, rtol=1e-5)


def test_rows_that_share_only_their_curve_are_no_copies():
    rows = np.repeat(np.arange(30), 3)
    table = {"spectrum": X.iloc[rows], "site": np.array(list("abc" * 30))}
    assert fdsel.ForwardRegressor().fit(table, Y[rows]).n_samples_ == 90


def test_many_light_rows_are_thinned_and_not_cut_off():
    weights = np.r_[np.full(10, 50.0), np.ones(500), np.full(100, 1e-6)]
    kept = heavy_rows(weights)
    assert_array_equal(kept[:10], np.arange(10))
    assert 30 < len(kept) < 100 and kept.max() < 510
    assert EffectiveSize.of(weights, 610).count == pytest.approx(1000**2 / 25_500, rel=1e-3)


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_hands_weights_to_every_step(routing):
    holed, rows = X.copy(), np.repeat(np.arange(90), WHOLE)
    holed[WHOLE == 0] = np.nan
    steps = fdsel.MSC(), StandardScaler(), LinearRegression()
    with config_context(enable_metadata_routing=routing):
        model = clone(fdsel.make_pipeline(*steps)).fit(holed, Y, sample_weight=WHOLE)
        search = GridSearchCV(
            fdsel.make_pipeline(fdsel.BasisExpansion(basis="pca"), Ridge()),
            {"ridge__alpha": [1e-3, 1e3]},
            scoring="r2",
        )
        tuned = fdsel.make_pipeline(search).fit(X, SPOILT, sample_weight=LIGHT)
    copied = fdsel.make_pipeline(*steps).fit(X.iloc[rows], Y[rows])
    assert_allclose(model.predict(NEW), copied.predict(NEW), atol=1e-6)
    assert tuned[-1].best_score_ > 0.7


def test_a_step_that_refuses_routing_gets_weights_too():
    model = fdsel.make_pipeline(
        fdsel.LMDCSelector(), AdaBoostRegressor(n_estimators=5, random_state=0)
    )
    assert model.fit(X, SPOILT, sample_weight=LIGHT).score(NEW, NEW_Y) > 0.7


def test_a_predictor_that_would_ignore_weights_is_refused():
    with pytest.raises(TypeError, match="KNeighborsRegressor takes no sample_weight"):
        fdsel.evaluate(KNeighborsRegressor(), X, Y, sample_weight=UNEVEN)


def test_evaluate_weighs_the_fits_and_the_figures():
    splits, model = list(KFold(3).split(X)), LinearRegression()
    found = fdsel.evaluate(model, X, np.where(WHOLE, Y, np.nan), sample_weight=WHOLE, cv=splits)
    predicted = np.concatenate(
        [model.fit(X.iloc[a], Y[a], WHOLE[a]).predict(X.iloc[b]) for a, b in splits]
    )
    assert_array_equal(found.predictions["row"], np.flatnonzero(WHOLE))
    assert_allclose(found.predictions["prediction"], predicted[WHOLE > 0])
    assert found.rmse == pytest.approx(np.sqrt(np.average((predicted - Y) ** 2, weights=WHOLE)))
    assert "by its weight" in found.scheme


def test_light_rows_do_not_spoil_a_verdict():
    found = fdsel.evaluate(
        fdsel.LMDCRegressor(model="lm"), X, SPOILT, sample_weight=LIGHT, n_repeats=1
    )
    assert found.useful and found.r2 > 0.8 and found.pls["r2"] > 0.95
    labels = pd.Series((Y > 5) ^ POOR)
    found = fdsel.evaluate(LogisticRegression(C=100), X, labels, sample_weight=LIGHT, n_repeats=1)
    assert found.balanced_accuracy > 0.85 and found.recall.min() > 0.8
