"""References meet the right predictions, and held-out rows are treated as new ones would be."""

import numpy as np
import pandas as pd
import pytest
from samples import mixtures
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut

import fdsel

X, Y = mixtures()
NEW, NEW_Y = mixtures(40, seed=1)
BOTH, NEW_BOTH = (pd.DataFrame({"a": y, "b": 100 - 3 * y}) for y in (Y, NEW_Y))
PLS = fdsel.PLSRegressorCV(max_components=5)
BATCHES = np.arange(60) // 10


def test_responses_are_matched_by_name():
    result = fdsel.evaluate(PLS, X, BOTH, test=(NEW, NEW_BOTH[["b", "a"]]), baseline=False)
    assert min(own.r2 for own in result.values()) > 0.98
    model = result["a"].model
    assert model.score(NEW, NEW_BOTH[["b", "a"]]) == model.score(NEW, NEW_BOTH)
    with pytest.raises(ValueError, match="no column 'a'"):
        model.score(NEW, NEW_BOTH.set_axis(["b", "c"], axis=1))


def test_test_labels_of_another_type_are_refused():
    with pytest.raises(ValueError, match="None of the test set's labels, such as '"):
        fdsel.evaluate(
            LogisticRegression(), X, 1 * (Y > 5), test=(NEW, (1 * (NEW_Y > 5)).astype(str))
        )


def test_a_search_takes_gaps_and_batches_together():
    y = BOTH.assign(b=BOTH["b"].where(np.arange(60) % 3 > 0))
    search = GridSearchCV(PLS, {"max_components": [5]}, cv=2)
    result = fdsel.evaluate(search, X, y, BATCHES, n_folds=2, n_repeats=1, baseline=False)
    assert result["b"].r2 > 0.95


def test_a_response_that_one_batch_holds_is_named():
    y = BOTH.assign(b=BOTH["b"].where(BATCHES == 0))
    with pytest.raises(ValueError, match=r"'b' of y is empty.*only.*held out"):
        fdsel.evaluate(PLS, X, y, BATCHES, n_folds=6, baseline=False)


def test_each_fold_draws_its_own_detector_noise():
    meter = fdsel.LMDCRegressorCV(filter_instrument=True, max_points=1, model="lm", noise=0.1)
    result = fdsel.evaluate(meter, X[:12], Y[:12], cv=LeaveOneOut(), baseline=False)
    added = [
        (noisy - model.predict(X[k : k + 1])[0]) / model.coef_[0]
        for k, (model, noisy) in enumerate(
            zip(result.fold_models, result.predictions["prediction"], strict=True)
        )
    ]
    assert 0.05 < np.std(added) < 0.2


def test_a_resample_of_few_batches_leaves_one_out():
    noisy = Y + 4 * np.random.default_rng(0).normal(size=60)
    model = fdsel.LMDCRegressorCV(max_points=3, model="lm")
    found = fdsel.stability(model, X, noisy, BATCHES, fraction=0.9, n_resamples=4)
    assert len({tuple(points) for points in found.selections}) > 1
