"""Peak selection and the stepwise models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVR

import fdsel
from fdsel.datasets import make_impact_points


def ridge_curves(heights):
    """Curves whose dependence on y rises and falls with `heights`; 0 is a dead channel."""
    y, noise = np.random.default_rng(0).normal(size=(2, 200))
    return np.column_stack([h * y + noise * (h > 0) for h in heights]), y


@pytest.mark.parametrize(
    ("heights", "points"),
    [
        ([3, 2, 1, 2, 4], [4, 0]),
        ([1, 3, 3, 3, 1], [2]),
        ([1, 2, 0, 3, 1], [3]),
        ([1, 0, 2, 3, 0], [3]),
    ],
    ids=["ends", "plateau", "dead channel in a peak", "dead channel on a slope"],
)
def test_what_counts_as_a_peak(heights, points):
    assert fdsel.LMDCSelector().fit(*ridge_curves(heights)).points_.tolist() == points


def test_options(d2, fat):
    def points(**options):
        return fdsel.LMDCSelector(**options).fit(d2, fat).points_

    assert points(max_points=2).round().tolist() == [933, 1046]
    assert np.diff(np.sort(points(min_spacing=30))).min() >= 30
    assert not any(900 <= point <= 950 for point in points(exclude=[(950, 900)]))
    assert 0 < len(points(smoothing=10)) < len(points())
    peaks = fdsel.LMDCSelector().fit(d2, fat).peaks_
    assert peaks.eval("start <= point <= end and pvalue <= 0.05").all()


def test_noise_is_rarely_selected_even_with_replicates():
    groups, found = np.repeat(np.arange(30), 3), []
    for seed in range(100):
        X, y, _ = make_impact_points(30, 40, points=[], random_state=seed)
        selector = fdsel.LMDCSelector(n_permutations=199)
        found.append(len(selector.fit(X.iloc[groups], y[groups], groups).points_) > 0)
    assert np.mean(found) <= 0.1


def test_nothing_significant_warns_and_predicts_the_mean_or_prior():
    X, y, _ = make_impact_points(60, points=[])
    for model in (fdsel.LMDCRegressor(), fdsel.LMDCRegressor(model=SVR())):
        with pytest.warns(UserWarning, match="predicts the mean"):
            assert_allclose(model.fit(X, y).predict_table(X)["prediction"], y.mean())
    with pytest.warns(UserWarning, match="class shares"):
        model = fdsel.LMDCClassifier().fit(X, y > 0.2)
    assert_allclose(model.predict_proba(X)[:, 1], np.mean(y > 0.2), atol=1e-6)


def test_auto_follows_the_linearity_test():
    X, y, _ = make_impact_points(300, points=[0.5], link="nonlinear")
    assert fdsel.LMDCRegressor().fit(X, y).model_type_ == "gam"
    assert fdsel.LMDCRegressor().fit(*mixtures()).model_type_ == "lm"


@pytest.mark.parametrize("model", ["pygam", SVR(C=100)], ids=["pygam", "svr"])
def test_other_libraries_on_the_points(d2, fat, model):
    fitted = fdsel.LMDCRegressor(model=model, max_points=4).fit(d2[:165], fat[:165])
    table = fitted.predict_table(d2[165:])
    assert fitted.score(d2[165:], fat[165:]) > 0.9
    assert fat[165:].reset_index(drop=True).between(table["lower"], table["upper"]).mean() > 0.8


@pytest.mark.parametrize("model", ["auto", "gam", KNeighborsClassifier()], ids=str)
def test_several_classes(d2, fat, model):
    labels = pd.cut(fat, [0, 10, 25, 50], labels=["lean", "medium", "rich"])
    fitted = fdsel.LMDCClassifier(model=model).fit(d2[:165], labels[:165])
    assert fitted.score(d2[165:], labels[165:]) >= 0.84
    assert_allclose(fitted.predict_proba(d2).sum(axis=1), 1)


def test_stepwise_off_keeps_every_peak(d2, fat):
    model = fdsel.LMDCRegressor(min_dcor=0.2, model="lm", stepwise=False).fit(d2, fat)
    assert len(model.points_) == 13
    assert "932.83" in model.summary()


def test_inference_is_the_same_model():
    X, y = mixtures()
    model = fdsel.LMDCRegressor(model="lm").fit(X, y)
    assert_allclose(model.inference().fittedvalues, model.predict(X))
    noisy = fdsel.LMDCClassifier(model="lm").fit(X, mixtures(noise=3)[1] > 5)
    assert_allclose(noisy.inference().fittedvalues, noisy.predict_proba(X)[:, 1], atol=0.01)


def test_the_recursive_selector_finds_points_that_matter_only_jointly():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 101)
    labels = np.arange(1000) % 2 == 1
    trend = np.abs(t - 0.25) - 2 * np.abs(t - 0.5) + np.abs(t - 0.75)
    paths = np.cumsum(rng.normal(size=(1000, 101)) * (t > 0) * 0.1, axis=1) + np.outer(
        labels, trend
    )
    points = fdsel.RecursiveLMDCSelector(argvals=t).fit(paths, labels).points_
    assert_allclose(np.sort(points), [0.25, 0.5, 0.75], atol=0.021)


@pytest.mark.parametrize("selector", [fdsel.LMDCSelector(), fdsel.RecursiveLMDCSelector()], ids=str)
def test_in_a_pipeline_with_chemotools_under_a_grouped_search(selector):
    import pickle

    from chemotools.scatter import StandardNormalVariate
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, GroupKFold
    from sklearn.pipeline import Pipeline

    X, y = mixtures()
    X.columns = [f"{x:g}" for x in X.columns]
    steps = [("snv", StandardNormalVariate()), ("points", clone(selector)), ("model", Ridge(1e-3))]
    pipeline = Pipeline(steps).set_output(transform="pandas")
    search = GridSearchCV(
        pipeline, {"points__max_points": [1, 3]}, cv=GroupKFold(3), error_score="raise"
    )
    search = pickle.loads(pickle.dumps(clone(search).fit(X, y, groups=np.arange(60) // 2)))
    best = search.best_estimator_
    assert [float(name) for name in best[:-1].transform(X)] == sorted(best["points"].points_)
    assert search.score(X, y) > 0.7
