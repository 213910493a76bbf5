from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.numerics.regression.pls import pls_path

X, Y = mixtures()
NEW, NEW_Y = mixtures(40, seed=1)


def test_figures_follow_their_formulas():
    result = fdsel.evaluate(LinearRegression(), X, Y, test=(NEW, NEW_Y))
    model = LinearRegression().fit(X, Y)
    errors = model.predict(NEW) - NEW_Y
    assert result.metrics == pytest.approx(
        {
            "rmsec": np.std(model.predict(X) - Y),
            "rmsep": np.sqrt(np.mean(errors**2)),
            "rmse": np.sqrt(np.mean(errors**2)),
            "bias": errors.mean(),
            "sep": errors.std(ddof=1),
            "slope": np.polyfit(model.predict(NEW), NEW_Y, 1)[0],
            "r2": model.score(NEW, NEW_Y),
            "rpd": NEW_Y.std(ddof=1) / errors.std(ddof=1),
        }
    )


def test_pls_equals_scikit_learn():
    path = pls_path((X - X.mean()).to_numpy(), Y - Y.mean(), 5)
    expected = PLSRegression(5, scale=False).fit(X, Y).predict(X)
    assert_allclose(path.scores @ path.slopes[:, 0] + Y.mean(), expected)


def test_it_says_when_pls_wins():
    result = fdsel.evaluate(DummyRegressor(), X, Y)
    assert result.verdict.startswith("Tuned full-spectrum PLS wins")
    assert result.difference[0] < result.rmse - result.pls["rmse"] < result.difference[1]


@pytest.mark.parametrize("jitter", [0, 1e-4], ids=["duplicates", "replicates"])
def test_copies_cannot_leak(jitter):
    rows, rng = np.repeat(np.arange(60), 3), np.random.default_rng(0)
    scans = X.iloc[rows] + jitter * rng.normal(size=(180, X.shape[1]))
    result = fdsel.evaluate(
        KNeighborsRegressor(1), scans, rng.permutation(Y)[rows], rows if jitter else None
    )
    assert result.r2 < 0
    assert (
        result.predictions.groupby(["repeat", result.predictions["row"] // 3])["fold"].nunique()
        == 1
    ).all()


def test_inner_searches_keep_replicates_together():
    class Spy(RegressorMixin, BaseEstimator):
        overlaps: ClassVar = []

        def fit(self, X, y):
            self.seen_ = set(y)
            return self

        def predict(self, X):
            return np.zeros(len(X))

        def score(self, X, y):
            self.overlaps.append(len(self.seen_ & set(y)))
            return 0.0

    rows = np.tile(np.arange(60), 2)
    fdsel.evaluate(
        make_pipeline(GridSearchCV(Spy(), {})), X.iloc[rows], Y[rows], baseline=False, n_repeats=1
    )
    assert Spy.overlaps == [0] * 30


def test_selection_happens_inside_the_folds():
    noise = np.random.default_rng(0).normal(size=(40, 500))
    greedy = make_pipeline(fdsel.RecursiveLMDCSelector(alpha=1, max_points=8), LinearRegression())
    result = fdsel.evaluate(greedy, noise, NEW_Y, baseline=False)
    assert result.rmsec < NEW_Y.std() / 2
    assert result.r2 < 0


def test_classes():
    result = fdsel.evaluate(fdsel.LMDCClassifier(), X, np.where(Y > 5, "high", "low"))
    assert result.confusion.sum(axis=1).to_dict() == {"high": (Y > 5).sum(), "low": (Y <= 5).sum()}
    assert np.trace(result.confusion) / 60 == pytest.approx(result.accuracy)
    assert min(result.accuracy, result.pls["accuracy"]) > 0.85


def test_several_responses_and_mixed_covariates():
    results = fdsel.evaluate(LinearRegression(), X, pd.DataFrame({"a": Y, "b": -2 * Y}))
    assert results["b"].rmse == pytest.approx(2 * results["a"].rmse)
    table, y, _ = fdsel.datasets.make_mixed_covariates(150, n_curves=1, n_scalars=3)
    assert fdsel.evaluate(fdsel.ForwardRegressor(), table, y).verdict.startswith("The model beats")


def test_stability_counts_within_the_tolerance():
    selector = fdsel.LMDCSelector(max_points=1)
    result = fdsel.stability(
        make_pipeline(fdsel.SNV(), selector), X, Y, tolerance=4, n_resamples=10
    )
    point = result.points["point"][0]
    expected = np.mean([abs(points[0] - point) <= 4 for points in result.selections])
    assert result.points["frequency"][0] == result.frequency.sel(argvals=point) == expected
    with pytest.raises(TypeError, match="needs an LMDC"):
        fdsel.stability(LinearRegression(), X, Y)


def test_a_frame_with_default_labels_is_compared_with_pls():
    bare, framed = (
        fdsel.evaluate(LinearRegression(), x, Y) for x in (X.to_numpy(), pd.DataFrame(X.to_numpy()))
    )
    assert framed.pls == pytest.approx(bare.pls)


def test_folds_are_drawn_again_only_if_the_verdict_is_open():
    spectra, y = mixtures(60)
    noisy = y + 5 * np.random.default_rng(0).normal(size=60)
    for response, repeats in ((np.cos(y), 2), (noisy, 2), (y, 1)):
        model = fdsel.PLSRegressorCV(max_components=4)
        found, fixed = (
            fdsel.evaluate(model, spectra, response, n_repeats=count, baseline=False)
            for count in ("auto", repeats)
        )
        assert found.scheme == fixed.scheme and found.metrics == fixed.metrics
