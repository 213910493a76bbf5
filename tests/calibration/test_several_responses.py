"""Several responses with gaps, for the tuned model and for PLS."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import fdsel

AXIS = 1000 + 4.0 * np.arange(40)
CENTERS = {"oil": 1030, "water": 1080, "sugar": 1130}
MODELS = {
    "tuned": fdsel.LMDCRegressorCV(max_points=4, model="lm"),
    "pls": fdsel.PLSRegressorCV(max_components=6),
    "filters": fdsel.LMDCRegressorCV(max_points=4, filter_instrument=True, bandwidth=8, model="lm"),
}
every = pytest.mark.parametrize("name", MODELS)


def draw(n, seed):
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(size=(n, 3))
    bands = np.exp(-(((AXIS - np.array([*CENTERS.values()])[:, None]) / 10) ** 2))
    values = 1 + amounts @ bands + 0.1 * rng.normal(size=(n, 1)) + 0.01 * rng.normal(size=(n, 40))
    y = (amounts + 0.02 * rng.normal(size=(n, 3))) * [1, 1000, 0.001]
    return pd.DataFrame(values, columns=AXIS), pd.DataFrame(y, columns=list(CENTERS))


(X, Y), (NEW, NEW_Y) = draw(90, 0), draw(300, 1)
Y.loc[:44, "oil"] = Y.loc[45:, "water"] = np.nan  # no row has them all


@cache
def fitted(name):
    return clone(MODELS[name]).fit(X, Y)


@pytest.mark.parametrize("name", ["tuned", "pls"])
def test_each_response_gets_the_model_of_its_own_rows(name):
    model = fitted(name)
    for k, response in enumerate(Y):
        known = Y[response].notna()
        alone = clone(MODELS[name]).fit(X[known], Y.loc[known, response]).predict(NEW)
        assert_allclose(model.predict(NEW)[:, k], alone, rtol=1e-6)
        assert_allclose(model.estimators_[response].predict(NEW), alone, rtol=1e-6)
    assert len(model.get_feature_names_out()) == model.transform(NEW).shape[1]


@every
def test_the_table_has_an_interval_for_each(name):
    table = fitted(name).predict_table(NEW)
    for response, truth in NEW_Y.items():
        assert np.std(table[f"prediction_{response}"] - truth) < 0.12 * truth.std()
        assert truth.between(table[f"lower_{response}"], table[f"upper_{response}"]).mean() > 0.9
        own = fitted(name).estimators_[response].predict_table(NEW)
        assert_allclose(own["upper"], table[f"upper_{response}"])
        assert response in fitted(name).summary()
    assert table["flagged"].mean() < 0.05


def test_one_instrument_serves_all_the_responses():
    model = fitted("filters")
    assert len(model.points_) == 4
    for response, center in CENTERS.items():
        assert_array_equal(model.estimators_[response].points_, model.points_)
        nearest = model.bands_.iloc[np.abs(model.points_ - center).argmin()]
        assert abs(nearest["center"] - center) <= 6
        assert nearest[f"loss_{response}"] == model.bands_[f"loss_{response}"].max()
    readings = pd.DataFrame(model.transform(NEW), columns=model.points_)
    assert_allclose(model.predict(readings), model.predict(NEW))
    assert not model.bands_["fixed"].any()


def test_a_fixed_band_stays_in_the_shared_design():
    bands = clone(MODELS["filters"]).set_params(include=[1056]).fit(X, Y).bands_
    assert bands.loc[bands["fixed"], "center"].tolist() == [1056]


@every
def test_a_file_keeps_every_response(name, tmp_path):
    model = fitted(name)
    fdsel.save(model, tmp_path / "model.json")
    loaded = fdsel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.predict_table(NEW), model.predict_table(NEW))
    assert loaded.summary() == model.summary()
    if name != "pls":
        pd.testing.assert_frame_equal(loaded.frontier_, model.frontier_)
        errors = model.frontier_.query("points == 4").set_index("response")["error"]
        assert_allclose(errors[list(Y)], [0.025, 25, 2.5e-5], rtol=0.35)


def test_validation_counts_only_the_references_that_exist():
    results = fdsel.evaluate(MODELS["pls"], X, Y, n_folds=3, n_repeats=1)
    for response, result in results.items():
        assert result.predictions["row"].tolist() == np.flatnonzero(Y[response].notna()).tolist()
        assert result.r2 > 0.98 and result.pls["r2"] > 0.98 and abs(result.baseline["r2"]) < 0.2
    tested = fdsel.evaluate(MODELS["pls"], X, Y, test=(NEW, NEW_Y.mask(NEW_Y > 500)))
    assert len(tested["water"].predictions) == (NEW_Y["water"] <= 500).sum()
    rows = np.random.default_rng(0).permutation(90)
    assert cross_val_score(MODELS["pls"], X.iloc[rows], Y.iloc[rows], cv=3).min() > 0.98


def test_a_pipeline_takes_the_gaps_too():
    model = fdsel.make_pipeline(fdsel.SNV(), clone(MODELS["pls"])).fit(X, Y)
    assert "prediction_water" in model.predict_table(NEW)
    assert model.score(NEW, NEW_Y) > 0.5


def test_rows_set_aside_are_counted_in_x():
    wrong = Y.copy()
    wrong.loc[70, "oil"] += 3
    model = clone(MODELS["tuned"]).fit(X, wrong)
    assert model.outliers_.tolist() == model.estimators_["oil"].outliers_.tolist() == [70]


def test_a_later_fit_forgets_the_other_responses():
    model = clone(MODELS["tuned"]).fit(X, Y).fit(X, Y["sugar"])
    assert not hasattr(model, "estimators_") and model.predict(NEW).shape == (300,)


def test_a_response_of_noise_is_named_and_harms_no_other():
    y = Y.assign(noise=np.random.default_rng(0).normal(size=90))[["noise", "sugar"]]
    with pytest.warns(UserWarning, match="related to noise"):
        model = clone(MODELS["tuned"]).fit(X, y)
    assert_allclose(model.estimators_["noise"].predict(NEW), y["noise"].mean())
    assert model.estimators_["sugar"].score(NEW, NEW_Y["sugar"]) > 0.98


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y.assign(oil=np.nan), "Column 'oil' of y is empty"),
        (Y.assign(oil=Y["oil"].where(Y.index > 85)), "For 'oil', .* needs at least"),
        (Y.assign(oil=np.inf), "inf"),
        (Y.set_axis(["a", "b", "a"], axis=1), "two columns called 'a'"),
        (Y["oil"], "missing"),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("name", ["tuned", "pls"])
def test_bad_responses(name, y, message):
    with pytest.raises(ValueError, match=message):
        clone(MODELS[name]).fit(X, y)


def test_a_fold_with_too_few_references_says_so():
    y = Y.assign(oil=Y["oil"].where(Y.index > 82))
    with pytest.raises(ValueError, match=r"For 'oil'.* of the 90 rows, as the others are held out"):
        fdsel.evaluate(MODELS["pls"], X, y, n_folds=2)
