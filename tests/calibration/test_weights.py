"""Sample weights in the tuned models and in PLS."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import fdsel
from fdsel.calibration.base_models import Targets, mean_model
from fdsel.numerics.regression.ridge import fit_ridge

(X, Y), (NEW, NEW_Y) = mixtures(60, noise=0.2), mixtures(300, seed=1, noise=0.2)
MODELS = {
    "points": fdsel.LMDCRegressorCV(max_points=4, model="lm"),
    "filters": fdsel.LMDCRegressorCV(max_points=3, model="gp", filter_instrument=True),
    "pls": fdsel.PLSRegressorCV(max_components=5),
}


@pytest.mark.parametrize("name", ["points", "pls"])
def test_a_whole_weight_is_a_number_of_copies(name):
    weights = np.random.default_rng(0).integers(4, size=60)
    rows = np.repeat(np.arange(60), weights)
    weighted = clone(MODELS[name]).fit(X, Y, sample_weight=weights).predict(NEW)
    assert_allclose(weighted, clone(MODELS[name]).fit(X.iloc[rows], Y[rows]).predict(NEW), 1e-6)
    plain = clone(MODELS[name]).fit(X[weights > 0], Y[weights > 0]).predict(NEW)
    assert np.abs(weighted - plain).max() > 0.01


@pytest.mark.parametrize(("name", "n"), [*((name, 60) for name in MODELS), ("points", 1100)])
def test_references_of_little_weight_do_little_harm(name, n):
    spectra, y = mixtures(n, noise=0.2)
    poor = np.random.default_rng(0).random(n) < 0.5
    models = [
        clone(MODELS[name]).fit(spectra, y + 3 * poor, sample_weight=weights)
        for weights in (None, np.where(poor, 1e-3, 1))
    ]
    plain, weighted = (np.sqrt(np.mean((x.predict(NEW) - NEW_Y) ** 2)) for x in models)
    assert weighted < 0.35 and plain > 1


def test_rows_set_aside_keep_their_numbers():
    wrong, weights = Y + 30 * (np.arange(60) == 40), np.arange(60) >= 10
    assert clone(MODELS["points"]).fit(X, wrong, sample_weight=weights).outliers_.tolist() == [40]


def test_weighted_members_hold_out_as_a_refit_would():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(40, 2)), rng.uniform(0.2, 5, 40)
    y, splits = (
        x @ [[100.0], [50.0]] + rng.normal(size=(40, 1)),
        [(np.arange(10, 40), np.arange(10))],
    )
    line = fit_ridge(x, y, np.ones(2), splits, noise)
    mean = mean_model(None, Targets(y, noise, splits)).fit
    for count, ours, level in ((1, line.loo, mean.loo), (10, line.cv, mean.cv)):
        refit = LinearRegression().fit(x[count:], y[count:], 1 / noise[count:])
        assert_allclose(ours[:count], y[:count] - refit.predict(x[:count]), atol=0.01)
        assert_allclose(
            level[:count], y[:count] - np.average(y[count:, 0], weights=1 / noise[count:])
        )


@pytest.mark.parametrize(
    ("weights", "message"),
    [(-np.ones(60), "negative"), (np.zeros(60), "zero"), (np.ones(5), "sample_weight has 5")],
    ids=range(3),
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        clone(MODELS["pls"]).fit(X, Y, sample_weight=weights)
