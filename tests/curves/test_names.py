"""Rows go by their names, and labels by what they mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import CURVE_ESTIMATORS, mixtures, name_of, output, target_for
from sklearn.base import clone

import fdsel

X, Y = mixtures()
X.index = NAMES = [f"s{k}" for k in range(60)]
SHUFFLE = np.random.default_rng(0).permutation(60)


@pytest.mark.parametrize("model", CURVE_ESTIMATORS[5:], ids=name_of)
def test_a_response_in_another_order_is_matched_by_name(model):
    y = pd.Series(target_for(model, Y), NAMES)
    ordered, shuffled = (clone(model).fit(X, own) for own in (y, y.iloc[SHUFFLE]))
    assert_allclose(output(shuffled, X), output(ordered, X))


def test_so_it_is_in_scores_tests_and_validation():
    y, model = pd.Series(Y, NAMES), fdsel.PLSRegressorCV(max_components=5)
    shuffled = y.iloc[SHUFFLE]
    assert model.fit(X, y).score(X, shuffled) > 0.99
    assert_allclose(fdsel.dcor_curve(X, shuffled), fdsel.dcor_curve(X, y))
    test = X[40:], y[40:].sort_values()
    assert fdsel.evaluate(model, X[:40], y[:40].sort_values(), test=test, baseline=False).r2 > 0.99


def test_position_decides_where_there_are_no_names():
    model = fdsel.PLSRegressorCV(max_components=5)
    assert model.fit(X.to_numpy(), pd.Series(Y, NAMES[::-1])).score(X.to_numpy(), Y) > 0.99


def test_covariates_in_different_orders_are_refused():
    dose = pd.Series(Y, NAMES)
    with pytest.raises(ValueError, match="'dose' has the rows of 'spectrum' in another order"):
        fdsel.ForwardRegressor().fit({"spectrum": X, "dose": dose.iloc[SHUFFLE]}, Y)


def test_labels_that_differ_in_case_or_spaces_are_one_class():
    labels = np.where(Y > 5, "Rye flour", "Oat").astype(object)
    typed = labels.copy()
    typed[np.flatnonzero(Y > 5)[:2]] = ["rye flour", "Rye  flour "]
    with pytest.warns(UserWarning, match="took 'rye flour' for 'Rye flour'"):
        model = fdsel.LMDCClassifier().fit(X, typed)
    assert model.classes_.tolist() == ["Oat", "Rye flour"]
    assert model.score(X, typed) == model.score(X, labels)
