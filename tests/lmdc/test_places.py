"""Intervals for the recursive selector's points, and the walk on the user's own."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter1d

import fdsel
from fdsel.datasets import make_impact_points
from fdsel.numerics.regression.locations import log_misfits
from fdsel.numerics.regression.recursion import Deflation
from fdsel.plotting.curves import dcor_chart


def smooth_case(seed, n=60):
    """The true point is column 30."""
    rng = np.random.default_rng(seed)
    X = gaussian_filter1d(rng.normal(size=(n, 120)), 8)[:, 30:90]
    return X, X[:, 30] / X.std() + rng.normal(size=n)


def width(*data):
    table = fdsel.RecursiveLMDCSelector(max_points=1).fit(*data).intervals_
    return (table["high"] - table["low"]).item()


@pytest.mark.parametrize("outputs", [1, 3])
def test_misfits_are_wilks_lambda_of_refits(outputs):
    X, Y = np.hsplit(np.random.default_rng(0).normal(size=(30, 8 + outputs)), [8])
    state, chosen = Deflation(X, Y), [5, 1, 2]
    for column in chosen:
        state.take(column)

    def log_det(columns):
        design = sm.add_constant(X[:, columns])
        left = Y - design @ np.linalg.lstsq(design, Y)[0]
        return np.linalg.slogdet(left.T @ left)[1]

    others = [np.delete(chosen, k).tolist() for k in range(3)]
    expected = [[log_det([*rest, j]) - log_det(rest) for j in range(8)] for rest in others]
    assert_allclose(log_misfits(X, Y, state), expected, atol=1e-9)


@pytest.mark.parametrize("classes", [False, True])
def test_intervals_cover_where_the_point_itself_misses(classes):
    selector, tables = fdsel.RecursiveLMDCSelector(max_points=1, alpha=1, n_permutations=0), []
    for seed in range(40):
        X, y = smooth_case(seed)
        tables.append(selector.fit(X, y > 0 if classes else y).intervals_)
    table = pd.concat(tables)
    assert list(table) == ["point", "low", "high"]
    assert ((table["low"] < 30) & (table["high"] > 30)).mean() >= 0.85
    assert (table["point"] == 30).mean() < 0.5
    assert (table["high"] - table["low"]).median() < 13


def test_replicates_and_batches_add_no_certainty():
    X, y = smooth_case(1)
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    scans = X[groups] + 1e-6 * rng.normal(size=(360, 60))
    alike = y[groups] + 0.1 * rng.normal(size=360)
    assert width(scans, y[groups], groups) == width(X, y)
    batches = width(scans, alike, fdsel.StudyDesign(np.arange(360), groups))
    assert batches == pytest.approx(width(X, y), abs=2)
    assert batches > 1.5 * width(scans, alike, fdsel.StudyDesign(np.arange(360)))


def test_intervals_stop_at_excluded_ranges_and_are_saved_and_drawn(tmp_path):
    X, y = smooth_case(1)
    selector = fdsel.RecursiveLMDCSelector(exclude=[(30, 59)], max_points=1).fit(X, y)
    assert selector.intervals_["high"].item() == 29
    fdsel.save(selector, tmp_path / "model.json")
    loaded = fdsel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.intervals_, selector.intervals_)
    (bar,) = (mark for mark in dcor_chart(loaded).marks if mark.label == "95% interval")
    assert bar.x[:2].tolist() == selector.intervals_[["low", "high"]].iloc[0].tolist()
    assert fdsel.RecursiveLMDCSelector().fit(X, np.cos(np.arange(60) ** 2)).intervals_.empty


def test_given_points_are_walked_in_their_order(tmp_path):
    X, y, _ = make_impact_points(points=[0.3, 0.7])
    model = fdsel.LMDCRegressor(points=[0.702, 0.05, 0.3], model="lm").fit(X, y)
    assert_allclose(model.steps_["point"], [0.7, 0.05, 0.3])
    assert_allclose(model.points_, [0.7, 0.3])
    oracle = sm.OLS(y, sm.add_constant(X.to_numpy()[:, [70, 30]])).fit()
    assert_allclose(model.predict(X), oracle.fittedvalues, atol=1e-6)
    assert "Points given: 3" in model.summary()
    fdsel.save(model, tmp_path / "model.json")
    loaded = fdsel.load(tmp_path / "model.json")
    assert (loaded.points, loaded.summary()) == (model.points, model.summary())
    assert [mark.label for mark in dcor_chart(loaded).marks] == ["", "chosen"]


def test_every_fold_walks_the_given_points():
    X, y, _ = make_impact_points(60, points=[0.3])
    model = fdsel.LMDCClassifier(points=[0.9, 0.28], stepwise=False, model="lm")
    result = fdsel.evaluate(model, X, y > 0, n_folds=2, n_repeats=1, baseline=False)
    assert_allclose([fold.points_ for fold in result.fold_models], [[0.9, 0.28]] * 2)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([0.3, 30], "holds 30, which is excluded or not on the axis"),
        ([0.85], "holds 0.85"),
        ([], "points is empty"),
    ],
)
def test_bad_points_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        fdsel.LMDCRegressor(points=points, exclude=[(0.8, 0.9)]).fit(*make_impact_points(30)[:2])
