"""Agreement with fda.usc on tecator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdsel


@pytest.mark.parametrize(("order", "key"), [(1, "first"), (2, "second")])
def test_derivatives(tecator, reference, order, key):
    expected = np.array(reference[f"{key}_derivative_row_1"])
    found = fdsel.Derivative(order=order).fit_transform(tecator.frame).iloc[0]
    assert_allclose(found, expected, atol=2e-5 * np.abs(expected).max())


@pytest.mark.parametrize(("key", "floor"), [("fat", 0.2), ("fat_at_least_12", 0.1)])
def test_curve_and_points(d2, fat, reference, key, floor):
    y = fat if key == "fat" else fat >= 12
    assert_allclose(fdsel.dcor_curve(d2, y), reference[key]["dcor_curve"], atol=1e-4)
    points = fdsel.LMDCSelector(min_dcor=floor).fit(d2, y).points_
    assert points.round().tolist() == reference[key]["points_nm"]


def test_linear_model(d2, fat, reference):
    model = fdsel.LMDCRegressor(min_dcor=0.2, model="lm").fit(d2[:165], fat[:165])
    expected = reference["fat"]["lm_rows_1_165"]
    assert model.points_.round().tolist() == expected["points_nm"]
    assert_allclose(model.predict(d2[165:]), expected["test_predictions"], atol=2e-3)


def test_auto_takes_the_gam(d2, fat, reference):
    model = fdsel.LMDCRegressor(min_dcor=0.2).fit(d2[:165], fat[:165])
    assert model.model_type_ == "gam"
    assert set(model.points_.round()) == set(reference["fat"]["gam_rows_1_165"]["points_nm"])
    assert np.mean((model.predict(d2[165:]) - fat[165:]) ** 2) <= 1.2


def test_classification(d2, fat):
    model = fdsel.LMDCClassifier(min_dcor=0.1).fit(d2[:129], fat[:129] >= 12)
    assert (model.predict(d2[129:]) == (fat[129:] >= 12)).sum() >= 83


def test_linearity(d2, fat):
    result = fdsel.linearity_test(d2, fat)
    assert result.statistic == pytest.approx(216.5, abs=0.5)
    assert (result.n_components, result.pvalue < 0.001) == (8, True)


def test_dcor_of_each_kind(tecator, d2, fat, reference):
    water = tecator.table["water"]
    variables = {
        "absorbance": tecator.curves,
        "first_derivative": fdsel.Derivative().fit_transform(tecator.curves),
        "second_derivative": d2,
        "water": water,
        "water_in_4_equal_width_bins": pd.cut(water, 4),
    }
    found = {name: fdsel.dcor_test(x, fat).statistic for name, x in variables.items()}
    assert found == pytest.approx(reference["dcor_with_fat"], abs=1e-3)


def test_forward_selection(tecator, d2, fat):
    X = tecator.frame.add_prefix("at ")
    X = pd.concat([X, pd.DataFrame({"x": tecator.curves, "x2": d2})], axis=1)
    X["x1"] = fdsel.Derivative().fit_transform(tecator.curves)
    model = fdsel.ForwardRegressor().fit(X[:129], fat[:129])
    assert model.selected_[0] == "x2"
    assert np.mean((model.predict(X[129:]) - fat[129:]) ** 2) <= 1.333
