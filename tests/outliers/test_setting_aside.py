"""A few faulty rows must leave the model that the sound rows give, and odd but true ones stay."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import CURVE_ESTIMATORS, TABLE_ESTIMATORS, mixtures, name_of, target_for
from sklearn.base import clone, is_regressor

import fdsel
from fdsel.outliers.rule import REFERENCE
from fdsel.outliers.spectra import FLAT

FRAME, Y = mixtures(50, 60)
X, NEW = FRAME.to_numpy(), mixtures(30, 60, seed=1)[0].to_numpy()
ROWS = [3, 17]
NUMBERS = fdsel.LMDCRegressorCV(max_points=4, model="lm")
CLASSES = fdsel.LMDCClassifierCV(max_points=4, model="lm")
FAULTS = {
    "blank": lambda x: 0 * x,
    "dark": lambda x: 1e-3 * np.random.default_rng(0).normal(size=x.shape),
    "per cent": lambda x: 100 * x,
    "overflow": lambda x: 1e30 * x,
    "spike": lambda x: x + 3 * (np.arange(60) == 30),
    "code": lambda x: np.where(np.arange(60) == 30, -999, x),
    "noise": lambda x: x + 0.3 * np.random.default_rng(0).normal(size=x.shape),
}


def spoilt(fault, rows=ROWS):
    values = X.copy()
    values[rows] = FAULTS[fault](values[rows])
    return values


def without(model, y, rows=ROWS):
    return clone(model).fit(np.delete(X, rows, axis=0), np.delete(y, rows, axis=0))


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_spectra_shape_neither_the_model_nor_its_flags(fault):
    fitted = clone(NUMBERS).fit(spoilt(fault), Y)
    assert fitted.outliers_.tolist() == ROWS
    pd.testing.assert_frame_equal(fitted.predict_table(NEW), without(NUMBERS, Y).predict_table(NEW))
    assert fitted.predict_table(spoilt(fault)[ROWS])["flagged"].all()


def test_nor_the_probabilities_of_classes():
    fitted = clone(CLASSES).fit(spoilt("blank"), Y > 5)
    assert fitted.outliers_.tolist() == ROWS
    assert_allclose(fitted.predict_proba(NEW), without(CLASSES, Y > 5).predict_proba(NEW))


def test_a_fault_counts_only_where_it_is_read_and_if_robust():
    for options in ({"exclude": [(29, 31)]}, {"robust": False}):
        fitted = clone(NUMBERS).set_params(argvals=np.arange(60), **options)
        assert not len(fitted.fit(spoilt("code"), Y).outliers_)


@pytest.mark.parametrize("wrong", [300, 9999, 1e12, -999])
def test_wild_references_do_not_pass_for_a_skew(wrong):
    y, rows = Y.copy(), [3, 17, 40]
    y[rows] = wrong
    fitted = clone(NUMBERS).fit(X, y)
    assert fitted.outliers_.tolist() == rows
    assert_allclose(fitted.predict(NEW), without(NUMBERS, Y, rows).predict(NEW))


def test_each_response_loses_only_its_own_rows_by_their_numbers_in_x():
    y = pd.DataFrame({"a": Y, "b": 20 - Y})
    y.loc[[8, 9, 10], "a"], y.loc[17, "b"] = 9999, np.nan
    weights = np.r_[0, np.ones(49)]
    parts = clone(NUMBERS).fit(spoilt("noise"), y, sample_weight=weights).estimators_
    assert parts["a"].outliers_.tolist() == [3, 8, 9, 10, 17]
    assert parts["b"].outliers_.tolist() == [3]


def test_a_rare_narrow_band_is_no_fault():
    rows, band = [3, 17, 40], np.exp(-(((np.arange(60) - 40) / 1.5) ** 2))
    values, y = X.copy(), Y.copy()
    values[rows] += 4 * band
    assert not len(clone(NUMBERS).fit(values, y).outliers_)  # an interferent
    y[rows] += 200
    assert not len(clone(NUMBERS).fit(values, y).outliers_)  # a second form of the analyte


def test_a_class_of_odd_spectra_stays():
    rows = [3, 17, 30, 40]
    labels = np.isin(np.arange(50), rows)
    fitted = clone(CLASSES).fit(spoilt("spike", rows), labels)
    assert not len(fitted.outliers_)
    assert fitted.predict(spoilt("spike", [5]))[[4, 5]].tolist() == [False, True]


PREDICTORS = [x for x in CURVE_ESTIMATORS + TABLE_ESTIMATORS if hasattr(x, "predict")]


@pytest.mark.parametrize("model", PREDICTORS, ids=name_of)
def test_every_predictor_follows_the_one_rule_and_can_be_told_not_to(model):
    values, y, wanted = X.copy(), target_for(model, Y.copy()), {}
    if not name_of(model).startswith("Additive"):
        values[3], wanted[3] = 0, FLAT
    if is_regressor(model):
        y[17], wanted[17] = -999, REFERENCE
    given = values[:, 15::15] if name_of(model).startswith("Additive") else values
    given = (
        {"spectrum": pd.DataFrame(given, columns=FRAME.columns)}
        if name_of(model).startswith("Forward")
        else given
    )
    fitted = clone(model).fit(given, y)
    assert dict(zip(fitted.outliers_, fitted.outlier_reasons_, strict=True)) == wanted
    assert all(reason in fitted.summary() for reason in wanted.values())
    assert not len(clone(model).set_params(robust=False).fit(given, y).outliers_)


@pytest.mark.parametrize("count", [1, 5, 6, 15, 24])
def test_there_is_no_cliff_in_the_number_of_codes(count):
    y, model = Y.copy(), fdsel.PLSRegressorCV(max_components=5)
    y[:count] = 9999
    with pytest.warns(UserWarning, match=f"Set aside {count} row"):
        assert model.fit(X, y).outliers_.tolist() == list(range(count))


def test_a_majority_of_absurd_rows_stops_the_fit_and_is_named():
    y = np.where(np.arange(50) >= 20, 9999, Y)
    with pytest.raises(ValueError, match=r"30 of the 50 rows .* row 20, 21, .* robust=False"):
        fdsel.PLSRegressorCV().fit(X, y)


def test_true_extremes_and_counts_stay():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        amount, x = rng.lognormal(0, 1, 50), rng.normal(size=(150, 2))
        spectra = X + np.outer(amount, np.exp(-(((np.arange(60) - 40) / 4) ** 2)))
        model = fdsel.PLSRegressorCV(max_components=4)
        assert not len(model.fit(spectra, amount * rng.lognormal(0, 0.1, 50)).outliers_)
        counts = rng.poisson(np.exp(1 + x[:, 0]))
        assert not len(fdsel.AdditiveRegressor(family="poisson").fit(x, counts).outliers_)


@pytest.mark.parametrize("piped", [False, True])
def test_outliers_keep_their_numbers_beside_copies_and_weightless_rows(piped):
    y, pls = np.array(Y, float), fdsel.PLSRegressorCV()
    y[40] = 900
    model = fdsel.make_pipeline(fdsel.SNV(), pls) if piped else pls

    def last(fitted):
        return fitted[-1] if piped else fitted

    twice = np.repeat(np.arange(len(y)), 2)
    once, copied = (
        fdsel.evaluate(model, np.asarray(X)[k], y[k]).model for k in (twice[::2], twice)
    )
    assert last(copied).outliers_.tolist() == [80, 81]
    errors = [fitted.recipe_.heads[0].validated.error for fitted in (once, copied)]
    assert errors[1] < 2 * errors[0]
    weights = np.arange(len(y)) >= 5
    with pytest.warns(UserWarning, match="row 40 "):
        assert last(clone(model).fit(X, y, sample_weight=weights)).outliers_.tolist() == [40]
    assert last(fdsel.evaluate(model, X, y, sample_weight=weights).model).outliers_.tolist() == [40]
