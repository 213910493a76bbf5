"""Intervals hold for new samples, whatever the design and the shape of the response."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone
from sklearn.linear_model import Ridge

import fdsel
from fdsel.numerics.regression.ridge import cv_residuals

TUNED = fdsel.LMDCRegressorCV(max_points=4, model="lm")
MODELS = {
    "tuned": TUNED,
    "gam": fdsel.LMDCRegressor(model="gam"),
    "foreign": fdsel.LMDCRegressor(model=Ridge(1e-3)),
    "forward": fdsel.make_pipeline(fdsel.DerivativeColumns(orders=[0]), fdsel.ForwardRegressor()),
}
each = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
pytestmark = pytest.mark.filterwarnings("ignore:No (point|covariate)")


def covered(table, y):
    return ((table["lower"] <= y) & (y <= table["upper"])).to_numpy()


def skewed(n, seed):
    """Errors in proportion to the amount."""
    (X, _), rng = mixtures(n, seed=seed), np.random.default_rng(seed)
    amount = rng.lognormal(0, 0.8, n)
    band = np.exp(-(((np.linspace(0, 1, 24) - 0.62) / 0.05) ** 2))
    return X + np.outer(amount, band), amount * rng.lognormal(0, 0.12, n)


@each
def test_the_width_follows_a_skewed_response(model):
    new, y = skewed(1500, 0)
    table = clone(model).fit(*skewed(200, 1)).predict_table(new)
    low, top = y < np.quantile(y, 0.2), y > np.quantile(y, 0.8)
    width = table["upper"] - table["lower"]
    assert 0.92 <= covered(table, y).mean() <= 0.99
    assert covered(table, y)[top].mean() >= 0.88
    assert width[low].mean() <= 0.6 * width[top].mean()


@each
def test_a_prediction_below_zero_is_reported_and_flagged(model):
    X, y = skewed(100, 1)
    below = 2 * X.iloc[[y.argmin()]] - X.iloc[y.argmax()]
    row = clone(model).fit(X, y).predict_table(below).iloc[0]
    assert row["prediction"] == pytest.approx(2 * y.min() - y.max(), rel=0.3)
    assert row["lower"] < row["prediction"] < row["upper"]
    assert row["outside_range"]


def test_true_high_values_are_kept_and_slips_are_not():
    for seed in range(6, 1, -1):
        X, y = skewed(200, seed)
        assert not len(clone(TUNED).fit(X, y).outliers_)
    y[8] *= 10
    assert clone(TUNED).fit(X, y).outliers_.tolist() == [8]
    assert not len(clone(TUNED).set_params(robust=False).fit(X, y).outliers_)


def test_a_response_that_is_linear_in_its_logarithm_is_fitted_there():
    (X, y), (new, truth) = mixtures(80), mixtures(300, seed=1)
    model = clone(TUNED).fit(X, np.exp(y / 2))
    assert "skewed" in model.summary()
    assert model.score(new, np.exp(truth / 2)) > 0.93


@each
def test_unnamed_replicates_of_noise(model):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(40), 3))
    scans = mixtures(40)[0].iloc[rows] + 1e-3 * rng.normal(size=(120, 24))
    table = (
        clone(model).fit(scans, rng.normal(size=40)[rows]).predict_table(mixtures(500, seed=1)[0])
    )
    assert covered(table, rng.normal(size=500)).mean() >= 0.88
    assert table["flagged"].mean() < 0.03


@each
def test_intervals_hold_for_a_new_batch(model):
    """Each batch has a fingerprint in its spectra, and a bias in its references."""

    def batches(count, seed):
        (X, y), rng = mixtures(10 * count, seed=seed), np.random.default_rng([1, seed])
        labels = np.arange(10 * count) // 10
        return (
            X + 0.05 * rng.normal(size=(count, 24))[labels],
            y + rng.normal(size=count)[labels],
            labels,
        )

    (new, truth, _), sets = batches(60, 99), (batches(12, seed) for seed in range(5))
    tables = [clone(model).fit(X, y, groups=labels).predict_table(new) for X, y, labels in sets]
    assert np.mean([covered(table, truth) for table in tables]) >= 0.9


@each
def test_groups_do_not_blunt_the_flags(model):
    """One of the lots has a band of its own, which is no reason to pass another band."""
    (X, y), new, lots = mixtures(90), mixtures(200, seed=1)[0], np.arange(90) % 3
    X = X + np.outer(lots == 0, 0.3 * np.exp(-(((np.arange(24) - 3) / 1.5) ** 2)))
    foreign = new + 0.15 * np.exp(-(((np.arange(24) - 21) / 1.5) ** 2))
    fitted = clone(model).fit(X, y, groups=lots)
    assert fitted.predict_table(new)["flagged"].mean() <= 0.03
    assert fitted.predict_table(foreign)["flagged"].mean() >= 0.95


def test_batches_are_not_averaged():
    (X, y), new = mixtures(90), mixtures(300, seed=1)
    alone, batched = (clone(TUNED).fit(X, y, groups=g) for g in (None, np.arange(90) % 5))
    assert 1 - batched.score(*new) < 1.44 * (1 - alone.score(*new))


def test_the_tuned_model_learns_nothing_from_two_random_walks():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(150, 20)).cumsum(axis=0), rng.normal(size=150).cumsum()
    assert not len(clone(TUNED).fit(X, y).points_)


def test_selection_among_many_peaks_does_not_narrow_the_interval():
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(n, 1))
        return z + 0.5 * rng.normal(size=(n, 150)), z[:, 0] + 0.5 * rng.normal(size=n)

    new, y = draw(500, 9)
    models = (fdsel.LMDCRegressor(model="gam").fit(*draw(35, seed)) for seed in range(10, 18))
    assert np.mean([covered(model.predict_table(new), y) for model in models]) >= 0.9


def test_directions_fitted_to_y_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 18))
    y = X[:, 0] + rng.normal(size=600)
    model = fdsel.make_pipeline(fdsel.SlicedInverseRegression(), fdsel.AdditiveRegressor())
    assert covered(model.fit(X[:55], y[:55]).predict_table(X[55:]), y[55:]).mean() >= 0.92


def test_the_width_grows_with_the_leverage():
    X, y = mixtures(40, noise=0.5)
    for model, columns in ((TUNED, X.columns), (fdsel.AdditiveRegressor(), X.columns[::4])):
        usual = X[columns].mean()
        new = pd.DataFrame([usual, usual + 0.5 * np.cos(2.0 * np.arange(len(usual)))])
        table = clone(model).fit(X[columns], y - 20).predict_table(new)
        assert np.divide(*(table["upper"] - table["lower"])) < 0.8


def test_block_residuals_equal_those_of_a_refit():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 5)), rng.normal(size=(30, 1))
    precision = np.linalg.inv(X @ X.T + np.eye(30))
    train, held = np.arange(12, 30), np.arange(8)
    refit = Ridge(1, fit_intercept=False).fit(X[train], y[train, 0]).predict(X[held])
    found = cv_residuals(precision, precision @ y, [(train, held)])
    assert_allclose(found[held, 0], y[held, 0] - refit)


@each
@pytest.mark.parametrize("unit", [1e200, 1e-200])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_unit_of_y_does_not_matter(model, unit, tmp_path):
    if isinstance(getattr(model, "model", None), Ridge):
        model = fdsel.LMDCRegressor()
    (X, y), ends = skewed(60, 0), ["prediction", "lower", "upper"]
    fdsel.save(clone(model).fit(X, y * unit), tmp_path / "a")
    found, expected = (
        m.predict_table(X) for m in (fdsel.load(tmp_path / "a"), clone(model).fit(X, y))
    )
    assert_allclose(found[ends] / unit, expected[ends], rtol=1e-3, atol=1e-3)


def test_past_the_committee_s_size_the_tuning_folds_hold_out_batches():
    """The points can tell the twelve batches apart, which says nothing of a thirteenth."""
    rng, labels = np.random.default_rng(0), np.arange(1100) % 12
    X = rng.normal(size=(12, 24))[labels] + 0.05 * rng.normal(size=(1100, 24))
    y = rng.normal(size=12)[labels] + 0.05 * rng.normal(size=1100)
    table = fdsel.LMDCRegressorCV(model="lm").fit(X, y, labels).predict_table(X)
    assert (table["upper"] - table["lower"]).median() > 2 * y.std()


@pytest.mark.parametrize("model", [fdsel.LMDCRegressorCV(), fdsel.PLSRegressorCV()], ids=repr)
def test_many_blanks_do_not_blow_up_the_intervals(tecator, model):
    X = tecator.frame.drop_duplicates().sample(frac=1, random_state=0)
    y = (tecator.table["protein"].loc[X.index] - 19).clip(0)
    table = model.fit(X[:130], y[:130]).predict_table(X[130:])
    error = np.sqrt(np.mean((table["prediction"] - y[130:]) ** 2))
    assert (table["upper"] - table["lower"]).mean() < 6 * error
    assert y[130:].between(table["lower"], table["upper"]).mean() > 0.88
