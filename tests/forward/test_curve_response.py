import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from skfda import FDataGrid
from skfda.representation.basis import BSplineBasis
from sklearn.linear_model import Ridge

import fdsel
from fdsel import plotting
from fdsel.curves.convert import take_rows
from fdsel.forward.curve_bands import prediction_band
from fdsel.numerics.gam.penalized_curves import curve_penalties, fit_curves, functional_f_pvalue
from fdsel.numerics.gam.smoothness import Penalty
from fdsel.prediction.intervals import LEVELS

AXIS = np.linspace(0, 1, 20)
BUMP = np.exp(-(((AXIS - 0.4) / 0.15) ** 2))
SURFACE = 3 * np.outer(np.sin(np.pi * AXIS), np.cos(np.pi * AXIS))


def walks(n, rng):
    return rng.normal(size=(n, len(AXIS))).cumsum(axis=1) / np.sqrt(len(AXIS))


def simulated(n, seed=0):
    rng = np.random.default_rng(seed)
    X = {name: rng.normal(size=n) for name in ("dose", "heat", "noise")}
    X |= {"lot": rng.choice(list("ab"), n), "input": pd.DataFrame(walks(n, rng), columns=AXIS)}
    Y = np.outer(X["dose"], BUMP) + np.outer(X["heat"] ** 2, AXIS) / 2
    Y += (X["lot"] == "b")[:, None] * (1 - AXIS) + X["input"].to_numpy() @ SURFACE / 19
    return X, pd.DataFrame(Y + 0.2 * walks(n, rng) + 0.05 * rng.normal(size=Y.shape), columns=AXIS)


X, Y = simulated(100)
NEW, TRUTH = simulated(400, 1)
PLAIN = pd.DataFrame({name: X[name] for name in ("dose", "noise", "lot")})


@pytest.fixture(scope="module")
def model():
    return fdsel.ForwardRegressor().fit(X, Y)


def test_for_one_point_the_functional_test_is_the_t_test():
    for share in (0.05, 0.2, 0.5):
        exact = stats.beta.sf(share, 0.5, 14.5)
        assert functional_f_pvalue(share, 1, np.ones(1), 30) == pytest.approx(exact, rel=0.1)


def test_the_penalties_maximise_the_likelihood_and_the_fit_is_a_ridge():
    rng = np.random.default_rng(0)
    A = (A := rng.normal(size=(30, 4))) - A.mean(axis=0)
    B = (B := A @ rng.normal(size=(4, 6)) + 2 * rng.normal(size=(30, 6))) - B.mean(axis=0)
    best = curve_penalties(A, B, Penalty(np.arange(4), np.ones(4), np.zeros(4, int)), 30)[1]

    def cost(penalty):
        V = np.eye(30) + A @ A.T / penalty
        return 29 * np.log(np.trace(B.T @ np.linalg.solve(V, B))) + np.linalg.slogdet(V)[1]

    assert cost(best[0]) < min(cost(best[0] * 1.2), cost(best[0] / 1.2))
    assert_allclose(fit_curves(A, B, best).slopes, Ridge(best[0]).fit(A, B).coef_.T)


def test_it_finds_each_covariate_in_its_form(model):
    forms = model.terms_.set_index("covariate")["form"].to_dict()
    assert forms == {"dose": "linear", "heat": "smooth", "lot": "factor", "input": "linear"}
    assert model.score(NEW, TRUTH) > 0.95
    assert "A curve of 20 points" in model.summary()


def test_the_coefficients_lie_in_their_bands(model):
    share = np.mean(X["lot"] == "b")
    truths = {"dose": BUMP, "lot": np.outer([-share, 1 - share], 1 - AXIS), "input": SURFACE}
    for name, truth in truths.items():
        beta, lower, upper = model.beta_band(name, level=0.99).to_numpy().T
        assert_allclose(beta, model.beta(name).to_numpy().ravel())
        assert np.all((lower <= truth.ravel()) & (truth.ravel() <= upper))
        assert np.median(upper - lower) < np.ptp(truth)
    with pytest.raises(ValueError, match="partial_effect"):
        model.beta("heat")


def test_the_contributions_add_up_to_the_prediction(model):
    parts = model.contributions(NEW).T.groupby(level=1).sum().T
    assert_allclose(np.ptp((model.predict(NEW) - parts).to_numpy(), axis=0), 0, atol=1e-9)


def test_the_bands_hold_new_curves(model):
    lower, upper = model.predict_band(NEW)
    assert 0.89 < (TRUTH.ge(lower) & TRUTH.le(upper)).all(axis=1).mean() < 0.995
    lower, upper = model.predict_band(NEW, simultaneous=False)
    assert 0.93 < (TRUTH.ge(lower) & TRUTH.le(upper)).mean(axis=None) < 0.99
    assert_allclose(model.predict_table(NEW).filter(regex="^lower_"), lower)


def test_the_band_of_independent_normal_errors_is_sidak_s():
    errors = np.random.default_rng(0).normal(size=(4000, 10)) * np.arange(1, 11)
    spread, pointwise, simultaneous = prediction_band(errors, 4000)
    at = np.searchsorted(LEVELS, 0.95)
    assert_allclose(spread, np.arange(1, 11), rtol=0.05)
    assert_allclose([pointwise[at], simultaneous[at]], [1.96, 2.80], rtol=0.03)


def test_every_form_of_y_gives_the_same_curves_in_that_form():
    expected = fdsel.ForwardRegressor().fit(PLAIN, Y).predict(PLAIN)
    forms = {
        FDataGrid: FDataGrid(Y.to_numpy(), AXIS),
        xr.DataArray: fdsel.to_xarray(Y),
        pd.DataFrame: Y.iloc[:, ::-1] * 1e150,
    }
    for kind, y in forms.items():
        predicted = fdsel.ForwardRegressor().fit(PLAIN, y).predict(PLAIN)
        assert isinstance(predicted, kind)
        unit = 1e150 if kind is pd.DataFrame else 1
        assert_allclose(fdsel.to_xarray(predicted) / unit, expected, atol=1e-6)
    splines = forms[FDataGrid].to_basis(BSplineBasis(n_basis=8))
    assert "dose" in fdsel.ForwardRegressor().fit(PLAIN, splines).selected_


def test_bad_responses_are_refused():
    empty = Y.copy()
    empty.iloc[3] = np.nan
    for y, message in ((Y.to_numpy(), "as_curves"), (empty, "sample 3"), (0 * Y, "constant")):
        with pytest.raises(ValueError, match=message):
            fdsel.ForwardRegressor().fit(PLAIN, y)
    with pytest.raises(ValueError, match="Omit family"):
        fdsel.ForwardRegressor(family="gamma").fit(PLAIN, Y)


def test_holes_in_the_response_cost_little(model):
    holes = Y.mask(np.random.default_rng(0).random(Y.shape) < 0.3)
    fitted = fdsel.ForwardRegressor().fit(X, holes)
    assert set(fitted.selected_) == set(model.selected_)
    assert_allclose(fitted.beta("dose"), BUMP, atol=0.1)
    assert fitted.score(X, holes) > 0.95


def test_rows_without_weight_are_absent():
    weights, spoiled = np.r_[np.zeros(10), np.ones(90)], Y.copy()
    spoiled.iloc[:10] = np.nan
    weighed = fdsel.ForwardRegressor().fit(PLAIN, spoiled, sample_weight=weights)
    fewer = fdsel.ForwardRegressor().fit(PLAIN[10:], Y[10:])
    assert_allclose(weighed.predict(PLAIN), fewer.predict(PLAIN), atol=1e-9)


@pytest.mark.filterwarnings("ignore:No covariate")
def test_a_slope_for_each_subject_is_no_common_effect():
    selected = 0
    for seed in range(12):
        rng, subjects = np.random.default_rng(seed), np.arange(120) // 12
        table = pd.DataFrame({"within": rng.normal(size=120), "between": rng.random(10)[subjects]})
        y = walks(10, rng)[subjects] * (1 + table[["within"]].to_numpy()) + 0.2 * walks(120, rng)
        fitted = fdsel.ForwardRegressor(robust=False).fit(table, FDataGrid(y, AXIS), subjects)
        selected += bool(fitted.selected_)
    assert selected <= 2


def test_evaluate_scores_what_the_folds_predict():
    result = fdsel.evaluate(fdsel.ForwardRegressor(), PLAIN, Y, n_repeats=1)
    errors = result.predictions.to_numpy() - Y.to_numpy()
    assert result.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert_allclose(result.along["model"], np.sqrt(np.mean(errors**2, axis=0)))
    first = result.predictions.xs(0, level="fold")
    rows = first.index.get_level_values("row")
    assert_allclose(first, result.fold_models[0].predict(PLAIN.iloc[rows]))
    assert result.useful and 0.9 < result.coverage < 0.99 and "better" in result.summary()


def test_a_pipeline_fills_its_curves_and_is_tested_on_new_ones():
    holes = X | {"input": X["input"].mask(np.eye(100, 20, dtype=bool))}
    pipeline = fdsel.make_pipeline(fdsel.Resample(), fdsel.ForwardRegressor())
    y, truth = (FDataGrid(x.to_numpy(), AXIS) for x in (Y, TRUTH))
    result = fdsel.evaluate(pipeline, holes, y, test=(NEW, truth))
    assert result.r2 == pytest.approx(result.model.score(NEW, truth)) and result.r2 > 0.95
    lower, upper = result.model.predict_band(take_rows(holes, np.arange(3)))
    assert np.all(lower.data_matrix < upper.data_matrix)


def test_stability_counts_the_covariates():
    counted = fdsel.stability(fdsel.ForwardRegressor(), PLAIN, fdsel.as_curves(Y), n_resamples=3)
    assert counted.frequency["dose"] == 1 and counted.frequency["noise"] == 0


def test_a_saved_model_keeps_its_curves_and_bands(model, tmp_path):
    fdsel.save(model, tmp_path / "model.json")
    loaded = fdsel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.predict_table(NEW), model.predict_table(NEW))
    for name in ("dose", "lot", "input"):
        pd.testing.assert_frame_equal(loaded.beta_band(name), model.beta_band(name))
    assert loaded.summary() == model.summary()
    with pytest.raises(ValueError, match="predicts a curve"):
        fdsel.check(loaded, NEW)


def test_each_term_is_plotted(model):
    panels = dict(zip(model.selected_, plotting.plot_effects(model, X), strict=True))
    assert panels["heat"].get_ylabel() == "effect of heat"
    assert_allclose(panels["dose"].lines[-1].get_ydata(), model.beta("dose"))
