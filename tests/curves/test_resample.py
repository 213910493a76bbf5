"""`Resample`: what it takes, what it gives, and what a prediction says of it."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import mixtures
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import fdsel
from fdsel import Resample, make_pipeline
from fdsel.curves.convert import take_rows
from fdsel.curves.response import numeric_response
from fdsel.persistence.document import checksum
from fdsel.validation.refitting import Sample

WHOLE, Y = mixtures(400, 40)
LONG = ("subject", "month", "marker")


def punched(X, share=0.1, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


def as_irregular(X):
    table = X.rename_axis(index="id", columns="at").stack().dropna().rename("value").reset_index()
    return fdsel.as_curves(table, long=("id", "at", "value"))


def covered(table, y):
    return np.mean((table["lower"] <= y) & (y <= table["upper"]))


def width(table):
    return table["upper"] - table["lower"]


def lmdc():
    return fdsel.LMDCRegressor(model="lm")


HOLES = punched(WHOLE)


@pytest.fixture(scope="module")
def model():
    return make_pipeline(Resample(), fdsel.Derivative(), lmdc()).fit(HOLES[:100], Y[:100])


@pytest.fixture(scope="module")
def mixed():
    rng, (other, z) = np.random.default_rng(0), mixtures(160, 20, seed=1)
    dose, site = rng.normal(size=160), rng.choice(["a", "b"], 160, p=[0.3, 0.7])
    y = Y[:160] + z + 3 * dose + 4 * (site == "a")
    X = {
        "unused": punched(mixtures(160, 12, seed=2)[0]),
        "nir": HOLES[:160].iloc[:, ::-1],
        "dose": np.where(np.arange(160) % 40 == 3, np.nan, dose),
        "raman": as_irregular(punched(other)),
        "site": [np.nan if k % 40 == 5 else label for k, label in enumerate(site)],
    }
    forward = fdsel.ForwardRegressor(force=["raman_d1", "site", "nir", "dose"], max_covariates=4)
    return make_pipeline(Resample(), fdsel.DerivativeColumns(), forward).fit(X, y), X, y


def test_only_the_holes_change():
    filler = Resample().fit(HOLES[:100])
    assert_frame_equal(filler.transform(WHOLE), WHOLE, check_exact=True)
    assert_frame_equal(filler.transform(HOLES).mask(HOLES.isna()), HOLES, check_exact=True)
    assert np.abs(filler.transform(HOLES) - WHOLE).max(axis=None) < 0.06


def test_every_form_of_the_same_curves_is_filled_alike():
    X = HOLES[:60]
    expected = Resample().fit_transform(X).to_numpy()
    for given in (as_irregular(X), fdsel.as_curves(WHOLE[:60]).copy(data_matrix=X.to_numpy())):
        assert_allclose(Resample().fit_transform(given).data_matrix[..., 0], expected)
    assert_allclose(Resample().fit_transform(X.to_numpy()), expected)
    assert_allclose(Resample().fit_transform(X.set_axis(np.arange(40.0), axis=1)), expected)
    assert_allclose(Resample().fit_transform(X.iloc[::-1, ::-1]).iloc[::-1, ::-1], expected)
    assert_allclose(Resample().fit_transform(X * 1e-9) * 1e9, expected, atol=1e-4)


def test_other_axes_go_onto_the_grid(tmp_path):
    def waves(axis):
        phases = np.random.default_rng(0).uniform(0, 6, (50, 1))
        return pd.DataFrame(np.sin(axis / 9 + phases), columns=axis)

    grid, fine = np.arange(10.0, 90, 2), np.arange(99.7, 0, -0.7)
    filler = Resample(grid=grid).fit(punched(waves(fine)))
    for axis in (fine, grid, np.arange(0.5, 100, 2.5), np.arange(1.0, 100, 5)):
        assert_allclose(filler.transform(waves(axis)), waves(grid), atol=2e-3)
    bare, y = waves(fine).to_numpy(), waves(grid)[50.0]
    fitted = make_pipeline(Resample(grid=grid, argvals=fine), lmdc()).fit(bare, y)
    fdsel.save(fitted, tmp_path / "model.json")
    assert_allclose(fdsel.load(tmp_path / "model.json").predict(bare), y, atol=1e-3)


def test_a_new_grid_after_another_step_is_not_folded_away():
    steps = make_pipeline(fdsel.SNV(), Resample(grid=25), lmdc()).fit(WHOLE[:60], Y[:60])
    assert_allclose(steps.predict(WHOLE), steps[-1].predict(steps[:-1].transform(WHOLE)))


def test_the_recipe_agrees_with_the_steps(model, mixed):
    for fitted, X in ((model, HOLES), mixed[:2]):
        assert fitted.recipe_.layout.fills
        assert_allclose(fitted.predict(X), fitted[-1].predict(fitted[:-1].transform(X)))
    assert {item.name for item in mixed[0].recipe_.layout.items} == {"raman", "nir", "site", "dose"}


def test_filled_values_widen_the_interval_and_it_covers(model):
    gap = WHOLE[100:].copy()
    gap.iloc[:, 14:27] = np.nan  # all of the band that matters
    whole, few, many = (model.predict_table(x) for x in (WHOLE[100:], HOLES[100:], gap))
    assert not whole["filled"].any()
    assert not whole["rests_on_filling"].any()
    assert_allclose(few["filled"], HOLES[100:].isna().mean(axis=1))
    assert (width(many) > 2 * width(whole)).all()
    assert many["rests_on_filling"].all()
    assert few["flagged"].mean() < 0.1
    assert min(covered(table, Y[100:]) for table in (few, many)) > 0.9


def test_a_row_is_answered_alike_in_any_company(model):
    assert_frame_equal(model.predict_table(HOLES[7:8]), model.predict_table(HOLES)[7:8])


def test_a_curve_without_values_gets_the_mean_and_a_flag(model):
    row = model.predict_table(np.nan * WHOLE[:1]).iloc[0]
    assert (row["filled"], row["rests_on_filling"], row["flagged"]) == (1, True, True)
    assert row["prediction"] == pytest.approx(Y[:100].mean(), abs=0.1)
    assert row["upper"] - row["lower"] > 3 * Y.std()


def test_a_class_that_hangs_on_the_holes_is_flagged():
    fitted = make_pipeline(Resample(), fdsel.LMDCClassifier()).fit(WHOLE[:100], Y[:100] > 5)
    gap = WHOLE[100:].copy()
    gap.iloc[:, 11:29] = np.nan
    assert not fitted.predict_table(WHOLE)["rests_on_filling"].any()
    assert fitted.predict_table(gap)["rests_on_filling"].mean() > 0.1


def test_a_models_own_channels_are_enough():
    fitted = make_pipeline(Resample(), lmdc()).fit(HOLES[:100], Y[:100])
    with pytest.warns(UserWarning, match="Not checked"):
        table = fitted.predict_table(WHOLE[fitted.channels_])
    assert not table["filled"].any()
    assert_allclose(table["prediction"], fitted.predict(WHOLE))


def test_a_cube_is_filled_but_its_background_stays_out(model):
    values = HOLES[:12].to_numpy().copy()
    values[5] = np.nan
    cube = xr.DataArray(values.reshape(3, 4, 40), {"band": WHOLE.columns}, ("y", "x", "band"))
    rows, image = model.predict_table(values), model.predict_table(cube)
    for name in ("prediction", "upper", "filled"):
        assert_allclose(image[name].to_numpy().ravel(), rows[name].mask(rows.index == 5))
    filled = model[0].transform(cube).to_numpy().reshape(12, 40)
    assert_array_equal(np.isnan(filled).any(axis=1), np.arange(12) == 5)


def test_sparse_intervals_cover_without_counting_the_filling_twice():
    table, y, _ = fdsel.datasets.make_sparse_curves(900)
    curves = fdsel.as_curves(table, long=LONG)
    fitted = make_pipeline(Resample(), lmdc()).fit(curves[:300], y[:300])
    found, visits = fitted.predict_table(curves[300:]), table.groupby("subject").size()[300:]
    assert 0.92 < covered(found, y[300:]) < 0.98
    assert width(found)[visits <= 2].mean() > 1.2 * width(found)[visits >= 7].mean()


def test_a_missing_scalar_or_level_is_marked(mixed):
    fitted, X, _ = mixed
    table, filled = fitted.predict_table(X), fitted[0].transform(X)
    assert_array_equal(table["rests_on_filling"], np.isin(np.arange(160) % 40, [3, 5]))
    assert width(table)[3::40].min() > 1.5 * width(table).median()
    assert (filled["dose"][3], filled["site"][5]) == (np.nanmedian(X["dose"]), "b")


def test_a_frame_may_hold_irregular_curves(mixed):
    fitted, X, _ = mixed
    frame = pd.DataFrame(X | {name: as_irregular(X[name]) for name in ("unused", "nir")})
    rows = np.array([5, 3, 9])
    assert_allclose(fitted.predict(take_rows(frame, rows)), fitted.predict(X)[rows])
    assert_allclose(fitted[1:].predict(fitted[0].transform(frame)), fitted.predict(X))


def test_saved_models_answer_alike(model, mixed, tmp_path):
    path = tmp_path / "model.json"
    for fitted, X in (mixed[:2], (model, HOLES)):
        fdsel.save(fitted, path)
        assert_frame_equal(fdsel.load(path).predict_table(X), fitted.predict_table(X))
    assert_array_equal(fdsel.load(path)[0].grid_, WHOLE.columns)
    code = (
        "import sys, pathlib, numpy as np\n"
        "from fdsel.persistence.model_file import load_recipe\n"
        "from fdsel.prediction.predict import predict_table\n"
        "predict_table(load_recipe(pathlib.Path(sys.argv[1])), np.full((1, 40), np.nan))\n"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    fdsel.save(make_pipeline(Resample(), lmdc()).fit(HOLES[:60], Y[:60]), path)
    subprocess.run([sys.executable, "-c", code, str(path)], check=True)


def test_a_misshapen_filling_is_refused(model, tmp_path):
    fdsel.save(model, path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["recipe"]["layout"]["inputs"][0]["filling"]["law"]["noise"].pop()
    document["sha256"] = checksum(document["recipe"], document["summary"])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="filling is misshapen"):
        fdsel.load(path)


@pytest.mark.parametrize("make", [make_pipeline, sklearn.pipeline.make_pipeline])
@pytest.mark.parametrize("form", [pd.DataFrame, as_irregular])
def test_validation(make, form):
    steps, X, y = make(Resample(), lmdc()), form(HOLES[:60]), Y[:60]
    result = fdsel.evaluate(steps, X, y, np.arange(60) // 6, n_folds=2, n_repeats=1)
    assert np.std(result.predictions["pls"] - y) < 0.3
    assert np.std(result.predictions["prediction"] - y) < 0.4 * y.std()
    assert cross_val_score(steps, X, y, cv=2).min() > 0.8
    assert fdsel.stability(steps, X, y, n_resamples=2).points["frequency"].max() == 1


def test_the_rival_learns_nothing_from_held_out_curves():
    train, found = np.arange(40), []
    for X in (HOLES[:60], pd.concat([HOLES[:40], 2 * HOLES[40:60]])):
        sample = Sample.read(lmdc(), X, Y[:60], numeric_response, None, names=None, time=None)
        found.append(sample.for_baseline(train, HOLES[60:70]))
    assert_array_equal(np.vstack(found[0]), np.vstack(found[1]))


def test_replicates_are_found_despite_holes_and_empty_curves_are_no_copies():
    rows = np.repeat(np.arange(30), 2)
    scans = punched(WHOLE.iloc[rows].reset_index(drop=True), 0.05)
    assert_array_equal(fdsel.study_design(scans, Y[rows]).samples, rows)
    empty = HOLES[:60].copy()
    empty.iloc[:4] = np.nan
    assert fdsel.study_design(empty, Y[:60]).n_samples == 60


def test_errors_point_to_resample():
    for X, error in ((HOLES, ValueError), (as_irregular(HOLES), TypeError)):
        with pytest.raises(error, match=r"Resample\(\)"):
            lmdc().fit(X, Y)
    with pytest.raises(ValueError, match=r"NaN in sample.*Resample\(\)"):
        fdsel.evaluate(lmdc(), HOLES, Y)


@pytest.mark.parametrize(
    ("filler", "X", "message"),
    [
        (Resample(), np.nan * WHOLE, "no values at all"),
        (Resample(), HOLES.replace(HOLES.iloc[0, 0], np.inf), "inf in sample 0 at 1000"),
        (Resample(grid=[900, 1100]), HOLES, "beyond the curves"),
        (Resample(grid=1), HOLES, "grid must be"),
        (Resample(grid={"nri": 10}), {"nir": HOLES}, "Did you mean 'nir'"),
    ],
)
def test_bad_input(filler, X, message):
    with pytest.raises(ValueError, match=message):
        clone(filler).fit(X)


def test_an_axis_in_other_units_is_refused(model):
    moved = HOLES.set_axis(HOLES.columns / 1000, axis=1)
    for X in (moved, as_irregular(moved)):
        with pytest.raises(ValueError, match="shares no part"):
            model.predict(X)
