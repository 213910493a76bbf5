import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import fdsel

X, Y = mixtures()
NEW, NEW_Y = mixtures(20, seed=1)


def once(model, X, y, *groups, **options):
    return fdsel.evaluate(model, X, y, *groups, **{"n_folds": 3, "n_repeats": 1} | options)


def rescanned(rows, seed=0):
    return X.to_numpy()[rows] + 1e-3 * np.random.default_rng(seed).normal(size=(len(rows), 24))


def test_unnamed_replicates_of_noise_validate_as_noise():
    rng = np.random.default_rng(0)
    rows = rng.permutation(180) % 60
    scans, y = rescanned(rows), rng.normal(size=60).round(1)[rows]
    result = once(KNeighborsRegressor(1), scans, y)
    assert max(result.r2, result.pls["r2"]) <= 0.15
    assert result.verdict.startswith("The model is no better than predicting the mean")
    assert "Design: 180 rows of 60 samples" in result.summary()
    forced = once(KNeighborsRegressor(1), scans, y, cv=KFold(), baseline=False)
    assert forced.r2 > 0.8
    assert "flatter the error" in forced.scheme


def test_random_walks_validate_as_noise():
    found = []
    for seed in range(8):
        walks = np.random.default_rng(seed).normal(size=(150, 31)).cumsum(axis=0)
        model = KNeighborsRegressor(2)
        found.append(fdsel.evaluate(model, walks[:, 1:], walks[:, 0], baseline=False))
    assert max(result.r2 for result in found) <= 0.3
    assert not any(result.useful for result in found)


def test_a_shared_trend_is_no_skill_but_a_true_relation_is():
    rng = np.random.default_rng(0)
    walks, days = rng.normal(size=(200, 10)).cumsum(axis=0), np.arange(200)
    trend = once(
        KNeighborsRegressor(2),
        walks + days[:, None],
        days + rng.normal(size=200),
        time=days,
        n_folds=10,
        baseline=False,
    )
    assert trend.r2 > 0.2
    assert "no better than repeating the reference nearest in time" in trend.verdict
    assert once(Ridge(), walks, walks[:, 0] + 0.1 * rng.normal(size=200), baseline=False).useful


def test_two_batches_give_two_folds():
    result = fdsel.evaluate(Ridge(1e-3), X, Y, np.arange(60) // 30)
    assert result.scheme == "1 x 2-fold cross-validation of whole batches"
    assert result.predictions.groupby(result.predictions["row"] // 30)["fold"].nunique().max() == 1


def test_a_class_in_one_batch_is_refused():
    with pytest.raises(ValueError, match="measure it in another batch"):
        once(DummyClassifier(), X, np.arange(60) // 30, np.arange(60) // 30)


def test_any_splitter_is_followed():
    lots = np.arange(60) % 4
    result = once(Ridge(), X, Y, lots, cv=LeaveOneGroupOut(), baseline=False)
    expected = cross_val_predict(Ridge(), X, Y, groups=lots, cv=LeaveOneGroupOut())
    assert_allclose(result.predictions["prediction"], expected)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(4, test_size=30, random_state=0)])
def test_rows_may_be_held_out_never_or_often(cv):
    splits, values = list(cv.split(X)), X.to_numpy()
    errors = [Ridge().fit(values[a], Y[a]).predict(values[b]) - Y[b] for a, b in splits]
    result = once(Ridge(), X, Y, cv=iter(splits), baseline=False)
    assert result.rmse == pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    assert not result.predictions.duplicated(["row", "repeat"]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": []}, "no splits"),
        ({"cv": "loo"}, "must be a splitter"),
        ({"cv": [([0, 1], [60])]}, "Split 0 of cv does not index"),
        ({"cv": [([0, 1], [1])]}, "trains and tests on row 1"),
        ({"cv": 3, "test": (NEW, NEW_Y)}, "Give only one"),
        ({"test": (X[:10], Y[:10])}, "All 10 rows of the test set repeat"),
    ],
)
def test_bad_splits_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        once(Ridge(), X, Y, **options)


@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize("exact", [True, False])
def test_a_test_sets_repeats_are_not_counted(exact, count):
    rows, values = np.arange(count), X.to_numpy()
    again = values[rows] if exact else rescanned(rows)
    test = np.vstack([again, NEW]), np.r_[Y[rows], NEW_Y]
    result = once(KNeighborsRegressor(1), values, Y, test=test, baseline=False)
    fresh = KNeighborsRegressor(1).fit(values, Y).score(NEW.to_numpy(), NEW_Y)
    assert result.r2 == pytest.approx(fresh)
    assert result.predictions["row"].tolist() == list(range(count, count + 20))
    assert f"{count} more rows also occur in training" in result.scheme


def test_the_mean_never_beats_pls():
    result = once(DummyRegressor(), X, np.random.default_rng(2).normal(size=60))
    assert result.rmse < result.pls["rmse"]
    assert result.rmse == pytest.approx(result.baseline["rmse"])
    assert result.verdict.startswith("The model is no better than predicting the mean")


def test_exact_fits_tie():
    values = np.random.default_rng(0).normal(size=(60, 4))
    result = once(LinearRegression(), values, values @ [1, 2, 3, 4])
    assert result.difference == (0, 0)
    assert "cannot be told apart" in result.verdict


def test_a_classifier_that_names_the_majority_is_useless():
    X, y = mixtures(120)
    result = once(DummyClassifier(), X, np.where(y > np.quantile(y, 0.9), "rare", "common"))
    assert result.accuracy == result.majority_accuracy == 0.9
    assert result.balanced_accuracy == 0.5
    assert result.recall.to_dict() == {"common": 1, "rare": 0}
    assert "no better than naming the majority class" in result.verdict


def test_the_rival_weighs_a_rare_class():
    X, y = mixtures(200, noise=2)
    result = once(DummyClassifier(), X, y > np.quantile(y, 0.92))
    assert result.predictions.query("reference")["pls"].mean() > 0.6


def test_intervals_and_flags_are_kept():
    model = make_pipeline(fdsel.SNV(), fdsel.LMDCRegressor(model="lm"))
    result = once(model, X, Y, test=(NEW, NEW_Y), baseline=False)
    table = result.model[-1].predict_table(result.model[0].transform(NEW))
    columns = ["lower", "upper", "flagged"]
    pd.testing.assert_frame_equal(result.predictions[columns], table[columns])
    assert result.coverage == np.mean((table["lower"] <= NEW_Y) & (table["upper"] >= NEW_Y))


def test_the_rival_keeps_out_of_excluded_ranges():
    leaky = X.copy()
    leaky[1000.0] = y = np.random.default_rng(0).normal(size=60)
    model = make_pipeline(
        fdsel.RecursiveLMDCSelector(exclude=[(990, 1002)], alpha=1, max_points=2), Ridge()
    )
    assert once(model, leaky, y).pls["r2"] < 0.15 < 0.9 < once(Ridge(), leaky, y).pls["r2"]


@pytest.mark.parametrize("label", [int, float, str, "x{}".format])
def test_columns_that_only_count_are_compared_with_pls(label):
    counted = X.set_axis([label(k) for k in range(24)], axis=1)
    test = NEW.set_axis(counted.columns, axis=1), NEW_Y
    assert once(Ridge(), counted, Y, test=test).pls["r2"] > 0.9


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_the_units_of_y_do_not_matter(unit):
    plain, scaled = (once(KNeighborsRegressor(), X, y) for y in (Y, unit * Y))
    assert (scaled.r2, scaled.pls["r2"]) == pytest.approx((plain.r2, plain.pls["r2"]))
    assert_allclose(np.divide(scaled.difference, unit), plain.difference)
