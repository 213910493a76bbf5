"""A classifier flags a class that it never saw, by its whole spectrum."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.fitting.class_modelling import ALPHA, fit_class_models
from fdsel.study.design import StudyDesign

T = np.linspace(0, 1, 60)
# The stranger is like "a" in the band that parts the classes, and has one of its own elsewhere.
BANDS = {"a": (0.0, 0.0), "b": (2.0, 0.0), "stranger": (0.0, 0.3)}


def draw(labels, seed):
    shapes = np.exp(-(((T - np.array([[0.95], [0.05]])) / 0.04) ** 2))
    return mixtures(len(labels), len(T), seed)[0] + np.array([BANDS[x] for x in labels]) @ shapes


Y = np.array(["a", "b"] * 40)
X, GENUINE, STRANGERS = draw(Y, 0), draw(["a", "b"] * 200, 1), draw(["stranger"] * 50, 2)


@pytest.fixture(scope="module")
def model():
    return fdsel.LMDCClassifier(max_points=1).fit(X, Y)


def assert_tells_them_apart(model, given=lambda X: X):
    assert model.predict_table(given(STRANGERS))["none_of_these"].mean() > 0.9
    assert model.predict_table(given(GENUINE))["none_of_these"].mean() < 0.1


def test_a_stranger_is_flagged_however_sure_the_points_are(model):
    table = model.predict_table(STRANGERS)
    assert (table["probability"] > 0.9).all() and not table["high_leverage"].any()
    assert_tells_them_apart(model)


@pytest.mark.parametrize(
    "pipeline",
    [
        fdsel.LMDCClassifierCV(max_points=2),
        fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCClassifier(max_points=1)),
        fdsel.make_pipeline(fdsel.LMDCSelector(max_points=1), fdsel.AdditiveClassifier()),
        make_pipeline(fdsel.MSC(), fdsel.LMDCClassifier(max_points=1)),
    ],
    ids=["tuned", "snv", "selector", "scikit-learn's"],
)
def test_other_classifiers_flag_it_after_saving(pipeline, tmp_path):
    fdsel.save(clone(pipeline).fit(X, Y), tmp_path / "model.json")
    assert_tells_them_apart(fdsel.load(tmp_path / "model.json"))


def test_the_distance_is_mahalanobis_s(model):
    own = model.recipe_.screen.class_models[0].models[1].ellipsoids[0]
    rows = X[Y == "b"].to_numpy()
    variances, axes = (x[..., -13:] for x in np.linalg.eigh(np.cov(rows.T)))
    covariance = axes * variances @ axes.T + own.beyond**2 * np.eye(len(T))
    apart = GENUINE.to_numpy() - rows.mean(axis=0)
    expected = np.sqrt(np.sum(apart * np.linalg.solve(covariance, apart.T).T, axis=1))
    assert_allclose(own.distance(GENUINE.to_numpy()), expected, rtol=2e-3)
    assert own.beyond == pytest.approx(0.01, rel=0.15)  # the noise


@pytest.mark.parametrize(("n", "scans"), [(20, 1), (20, 3), (100, 1)])
def test_a_class_rejects_its_share_of_genuine_samples(model, n, scans):
    item, new = model.recipe_.layout.items[0], draw(["a"] * 1000, 99).to_numpy()
    samples, rates = np.repeat(np.arange(n), scans), []
    for seed in range(20):
        values = draw(["a"] * n, seed).to_numpy()[samples]
        values += np.random.default_rng(seed).normal(0, 0.001, values.shape)
        check = fit_class_models(0, item, values, 0 * samples, StudyDesign(samples))
        rates.append(np.mean(check.measure(new) > 1))
    assert np.mean(rates) == pytest.approx(ALPHA, abs=0.025)


def test_an_excluded_range_plays_no_part():
    model = fdsel.LMDCClassifier(max_points=1, exclude=[(1000, 1040)]).fit(X, Y)
    table = model.predict_table(STRANGERS)
    assert table["none_of_these"].mean() < 0.15
    pd.testing.assert_frame_equal(model.predict_table(STRANGERS.loc[:, 1041:]), table)


def test_the_model_s_channels_alone_are_not_checked(model):
    with pytest.warns(UserWarning, match="Not checked.*none of the classes"):
        table = model.predict_table(STRANGERS[model.channels_])
    assert table["class_distance"].isna().all() and not table["none_of_these"].any()


def test_a_cube_is_checked_like_its_rows(model):
    values = STRANGERS.to_numpy().reshape(5, 10, -1)
    cube = xr.DataArray(values, {"wavelength": X.columns.to_numpy()}, ("y", "x", "wavelength"))
    found = model.predict_table(cube)["class_distance"].to_numpy().ravel()
    assert_allclose(found, model.predict_table(STRANGERS)["class_distance"])


@pytest.mark.parametrize("how", ["source", "y"])
def test_a_transferred_model_flags_it(model, how):
    def second(X):
        return X + 0.5 * T + np.random.default_rng(len(X)).normal(0, 0.003, X.shape)

    labels = np.array(["a", "b", "b", "b"] * 5)
    standards = draw(labels, 3)
    given = {"source": standards} if how == "source" else {"y": labels}
    moved = fdsel.transfer(model, second(standards), **given)
    assert_tells_them_apart(moved, second)
    assert moved.score(second(X), Y) == 1


@pytest.mark.parametrize("size", [2, 4, 5, 12])
def test_a_small_class_is_not_given_away(size):
    labels = np.array(["a"] * 40 + ["b"] * size)
    rows = draw(labels, 4)
    model = fdsel.LMDCClassifier(max_points=1).fit(rows, labels, StudyDesign(np.arange(len(rows))))
    (check,) = model.recipe_.screen.class_models
    assert [own.code for own in check.models] == ([0, 1] if size >= 5 else [0])
    for own in (each.ellipsoids[0] for each in check.models):
        rest = own.split(rows.to_numpy() - own.center)[1]
        assert rest.std(axis=1).min() > 0.003  # a third of the noise


def test_without_a_curve_the_features_are_checked():
    table = pd.DataFrame({"x": X.iloc[:, 56]})
    model = fdsel.AdditiveClassifier().fit(table, Y)
    found = model.predict_table(pd.DataFrame({"x": [1.0, 2.0, 3.0]}))
    assert found["none_of_these"].tolist() == [False, True, False]
