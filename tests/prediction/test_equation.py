"""The equation, run without fdsel, gives what `predict` gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures
from scipy.special import softmax
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler

import fdsel
from fdsel import make_pipeline
from fdsel.prediction.transform import Transform

(X, Y), NEW = mixtures(), mixtures(10, seed=1)[0]
NEW.iloc[0] = 2 * X.iloc[Y.argmin()] - X.iloc[Y.argmax()]  # predicted below the floor
SLOPE = fdsel.Derivative(method="savgol", window=5)


def evaluated(model, rows, name="y"):
    results = []
    for row in rows.to_dict("records"):
        exec(model.equation(), scope := {"R": row, "X": row})
        results.append(scope[name])
    return np.array(results)


@pytest.mark.parametrize(
    "before",
    [[], [SLOPE], [fdsel.SNV(), SLOPE], [SLOPE, fdsel.SNV()], [fdsel.MSC(), fdsel.Derivative()]],
    ids=str,
)
def test_through_each_pretreatment(before):
    model = make_pipeline(*before, fdsel.LMDCRegressor(model="lm")).fit(X, Y)
    assert_allclose(evaluated(model, NEW), model.predict(NEW), atol=1e-9, rtol=0)
    found = model.transform(NEW) @ model.coef_ + model.intercept_
    assert_allclose(found, model.predict(NEW), atol=1e-9, rtol=0)


@pytest.mark.parametrize("power", [1, 0.5, 0])
def test_through_the_scale_of_the_response(power):
    model = fdsel.LMDCRegressorCV(model="lm", max_points=3, filter_instrument=True, bandwidth=8)
    recipe, scale = model.fit(X, Y).recipe_, Transform(2.0, 1.5, power, 0.7, floor=0.0)
    model.recipe_ = replace(recipe, heads=(replace(recipe.heads[0], transform=scale),))
    readings = pd.DataFrame(model.transform(NEW), columns=model.points_)
    assert model.predict(NEW)[0] == 0
    assert_allclose(evaluated(model, readings), model.predict(NEW), atol=1e-9, rtol=0)


@pytest.mark.parametrize("cuts", [[5], [3, 7]])
def test_classes(cuts):
    labels = np.array(["low", "it's\nmid", "high"])[np.digitize(Y, cuts)]
    model = fdsel.LMDCClassifierCV(model="lm", max_points=3).fit(X, labels)
    assert_array_equal(evaluated(model, NEW), model.predict(NEW))
    logits = model.transform(NEW) @ model.coef_.T + model.intercept_
    logits = np.c_[0 * logits, logits] if len(cuts) == 1 else logits
    assert_allclose(softmax(logits, axis=1), model.predict_proba(NEW), atol=1e-9)


def test_several_responses():
    each = MultiOutputRegressor(fdsel.LMDCRegressor(model="lm"))
    model = make_pipeline(SLOPE, each).fit(X, np.c_[Y, X[1020.0]])
    assert_allclose(evaluated(model, NEW, "y2"), model.predict(NEW)[:, 1], atol=1e-9)


def test_what_has_no_equation():
    curved = fdsel.LMDCRegressor(model="gam").fit(X, (Y - 3) ** 2)
    assert not hasattr(curved, "coef_")
    with pytest.raises(ValueError, match='model="lm"'):
        curved.equation()
    scaled = make_pipeline(StandardScaler(), fdsel.LMDCRegressor(model="lm")).fit(X.to_numpy(), Y)
    with pytest.raises(ValueError, match="StandardScaler cannot be written"):
        scaled.equation()


def test_the_equation_holds_back_a_far_prediction_as_the_model_does():
    model = fdsel.LMDCRegressorCV(max_points=5).fit(*mixtures(noise=0.5))
    far = NEW + 3 * np.random.default_rng(0).normal(size=NEW.shape)
    plain = model.transform(far) @ model.coef_ + model.intercept_
    assert np.abs(np.maximum(plain, 0) - model.predict(far)).max() > 1
    np.testing.assert_allclose(evaluated(model, far), model.predict(far), rtol=0, atol=1e-9)
