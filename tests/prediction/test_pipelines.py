"""Pipelines that are plain, or not flat, or changed after their fit."""

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import fdsel
from fdsel import make_pipeline

(X, Y), (NEW, NEW_Y) = mixtures(90, 40, noise=0.2), mixtures(120, 40, seed=1, noise=0.2)
SLOPE = fdsel.Derivative(method="savgol", window=5)


def test_a_saved_pipeline_of_scikit_learn_s_checks_the_raw_size(tmp_path):
    model = sklearn.pipeline.make_pipeline(fdsel.SNV(), SLOPE, fdsel.LMDCRegressor()).fit(X, Y)
    fdsel.save(model, tmp_path / "a")
    loaded = fdsel.load(tmp_path / "a")
    assert_allclose(loaded.predict(NEW), model.predict(NEW))
    assert loaded.predict_table(NEW)["spectral_scale"].max() < 1
    assert loaded.predict_table(100 * NEW)["unusual_spectrum"].all()


def test_steps_that_cannot_be_flattened_run_first(tmp_path):
    from skfda.representation.basis import BSplineBasis

    old, new = (fdsel.as_curves(x).to_basis(BSplineBasis(n_basis=15)) for x in (X, NEW))
    exact = make_pipeline(fdsel.Derivative(), fdsel.LMDCRegressor(model="lm")).fit(old, Y)
    fdsel.save(exact, tmp_path / "a")
    scaled = make_pipeline(StandardScaler(), SLOPE, fdsel.LMDCRegressor()).fit(X.to_numpy(), Y)
    for model, given in ((exact, new), (fdsel.load(tmp_path / "a"), new), (scaled, NEW.to_numpy())):
        expected = model[-1].predict(model[:-1].transform(given))
        assert_allclose(model.predict_table(given)["prediction"], expected)
        assert not hasattr(model, "channels_")
    assert not hasattr(make_pipeline(SLOPE, SVR()), "predict_table")


def test_a_pipeline_follows_a_refitted_step():
    model = make_pipeline(clone(SLOPE), fdsel.LMDCRegressor(model="lm")).fit(X, Y)
    before = model.predict(NEW)
    model[-1].fit(model[0].transform(X), -Y)
    assert_allclose(model.predict(NEW), -before)


@pytest.mark.parametrize(
    "first",
    [
        fdsel.PLSRegressorCV(max_components=4),
        fdsel.LMDCRegressorCV(max_points=None),
        fdsel.LMDCRegressorCV(max_points=3, filter_instrument=True, bandwidth=8),
        fdsel.ForwardRegressor(max_covariates=2),
    ],
    ids=["scores", "committee", "filters", "covariates"],
)
def test_a_predictor_hands_its_features_on(first, tmp_path):
    old, new = (x.to_numpy() if isinstance(first, fdsel.ForwardRegressor) else x for x in (X, NEW))
    model = sklearn.pipeline.make_pipeline(first, fdsel.LMDCRegressor(model="lm", min_dcor=0))
    if isinstance(first, fdsel.ForwardRegressor):
        model.steps[-1] = ("last", fdsel.AdditiveRegressor())
    expected = model.fit(old, Y).predict(new)
    assert_allclose(fdsel.Pipeline(model.steps).predict(new), expected)
    fdsel.save(model, tmp_path / "a")
    loaded = fdsel.load(tmp_path / "a")
    assert_allclose(loaded.predict(new), expected)
    assert_allclose(loaded[0].predict(new), first.predict(new))


def test_intervals_allow_for_another_library_s_selection():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(40, 2000)), rng.normal(size=(1000, 2000))
    model = make_pipeline(SelectKBest(f_regression, k=10), fdsel.AdditiveRegressor(n_basis=3))
    table, y = model.fit(old, rng.normal(size=40)).predict_table(new), rng.normal(size=1000)
    assert np.mean((table["lower"] < y) & (y < table["upper"])) > 0.92


def test_fit_transform_leaves_the_model_that_fit_does():
    model = make_pipeline(fdsel.SNV(), fdsel.LMDCSelector(), fdsel.AdditiveRegressor(n_basis=3))
    expected = clone(model).fit(X, Y)
    assert_allclose(model.fit_transform(X, Y), expected.transform(X))
    pd.testing.assert_frame_equal(model.predict_table(NEW), expected.predict_table(NEW))
