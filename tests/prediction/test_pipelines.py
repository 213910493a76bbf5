"""Pipelines that are plain, or not flat, or changed after their fit."""

import sklearn.pipeline
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone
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
