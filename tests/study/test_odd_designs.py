"""Designs that are lopsided, or whose scans have references of their own."""

import numpy as np
import pytest
from samples import mixtures
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import fdsel

(X, Y), (NEW, NEW_Y) = mixtures(80, noise=0.2), mixtures(300, seed=1, noise=0.2)


@pytest.mark.parametrize("sizes", [[79, 1], [77, 3], [70, 5, 5]], ids=str)
def test_a_dominant_batch_is_divided_and_the_others_are_not(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    model = fdsel.LMDCRegressorCV(max_points=4, model="lm")
    alone, batched = (model.fit(X, Y, groups).predict_table(NEW) for groups in (None, labels))
    for size in (
        lambda t: np.std(t["prediction"] - NEW_Y),
        lambda t: (t["upper"] - t["lower"]).mean(),
    ):
        assert size(batched) < 1.2 * size(alone)
    result = fdsel.evaluate(Ridge(1e-3), X, Y, labels, n_repeats=1, baseline=False)
    assert result.useful
    assert "too large to hold out" in result.design.describe()
    folds = result.predictions.groupby(labels)["fold"].nunique().tolist()
    assert folds[0] > 1
    assert set(folds[1:]) == {1}


def test_named_scans_stay_together_though_their_references_differ():
    rng = np.random.default_rng(0)
    rows = rng.permutation(120)
    scans = X.iloc[rows // 3] + 1e-3 * rng.normal(size=(120, 24))
    noise = rng.normal(size=40)[rows // 3] + 0.01 * rng.normal(size=120)
    names = [f"s{row // 3}_rep{row % 3}" for row in rows]
    assert fdsel.evaluate(KNeighborsRegressor(1), scans, noise, names=names, baseline=False).r2 < 0
    assert fdsel.study_design(X, Y, names=[f"tray{k // 4}_{k % 4}" for k in range(80)]).independent
