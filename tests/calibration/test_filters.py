"""Designing a filter instrument, and predicting from its readings."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline

import fdsel

(X, Y), (NEW, NEW_Y) = mixtures(70, 40, noise=0.2), mixtures(150, 40, seed=1, noise=0.2)
AXIS = X.columns.to_numpy()


def design(spectra=X, y=Y, **options):
    options = {"max_points": 3, "model": "lm"} | options
    return fdsel.LMDCRegressorCV(filter_instrument=True, **options).fit(spectra, y)


def readings(spectra, bands, shift=0.0):
    axis, (center, width) = spectra.columns.to_numpy(), bands[["center", "width"]].to_numpy().T
    weights = np.exp(-4 * np.log(2) * ((axis[:, None] - center - shift) / width) ** 2)
    weights *= np.gradient(axis)[:, None]
    return pd.DataFrame(spectra.to_numpy() @ (weights / weights.sum(axis=0)), columns=center)


def rmse(model, given, truth=NEW_Y):
    return np.sqrt(np.mean((model.predict(given) - truth) ** 2))


def overlapped(n, seed):
    """The analyte absorbs at 1200. An interferent absorbs there too, and alone at 1400."""
    rng, axis = np.random.default_rng(seed), np.arange(1100.0, 1500, 5)
    band = {at: np.exp(-(((axis - at) / 15) ** 2)) for at in (1200, 1400)}
    analyte, other = rng.uniform(size=(2, n, 1))
    values = analyte * band[1200] + other * (band[1200] + band[1400])
    values += 0.002 * rng.normal(size=values.shape)
    return pd.DataFrame(values, columns=axis), analyte[:, 0] + 0.005 * rng.normal(size=n)


@pytest.fixture(scope="module")
def meter():
    return design(bandwidth=8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["lm", "gam", "gp", "classes"])
def test_readings_and_spectra_give_the_same_table(kind):
    if kind == "classes":
        model = fdsel.LMDCClassifierCV(filter_instrument=True, bandwidth=8, max_points=3)
        assert model.fit(X, Y > 5).score(NEW, NEW_Y > 5) > 0.9
    else:
        model = design(bandwidth=[8, 16], model=kind)
        assert rmse(model, NEW) < 0.35
    spectra = pd.concat([NEW, 0 * NEW[:1], 50 * NEW[:1]], ignore_index=True)
    seen, expected = readings(spectra, model.bands_), model.predict_table(spectra)
    assert expected["flagged"][-2:].all() and expected["flagged"].mean() < 0.1
    for given in (seen, seen.iloc[:, ::-1], seen.to_numpy(), spectra[model.channels_]):
        pd.testing.assert_frame_equal(model.predict_table(given), expected, atol=1e-7)
    cube = xr.DataArray(seen.to_numpy().reshape(8, 19, -1), {"nm": model.points_}, ("x", "y", "nm"))
    assert_array_equal(model.predict_table(cube)["flagged"].values.ravel(), expected["flagged"])


def test_other_columns_never_pass_for_readings(meter):
    seen = readings(NEW, meter.bands_)
    beside = NEW[np.union1d(meter.points_, meter.channels_[:2])]
    for given in (beside, seen.iloc[:, 1:], seen.set_axis(meter.points_ + 0.5, axis=1)):
        with pytest.raises(ValueError, match=r"X lacks .* readings, in just the columns 10"):
            meter.predict(given)


def test_without_a_width_the_readings_are_channels():
    model = design()
    assert_array_equal(model.channels_, model.points_)
    assert_array_equal(model.transform(NEW), NEW[model.points_])


def test_an_uneven_axis_weighs_each_channel_by_its_width():
    axis = 1000 + 156 * np.linspace(0, 1, 40) ** 1.3
    model = design(X.set_axis(axis, axis=1), bandwidth=10)
    new = NEW.set_axis(axis, axis=1)
    assert_allclose(model.transform(new), readings(new, model.bands_), atol=1e-10)


def test_the_bands_land_on_the_analyte_and_the_interferent():
    models = [design(*overlapped(60, seed), bandwidth=10, max_points=2) for seed in range(5)]
    off = np.abs([model.points_ - [1200, 1400] for model in models])
    assert off.max() <= 15 and np.median(off) <= 5  # the absorbers are 25 wide at half height
    assert all((model.bands_["loss"] > 0.1).all() for model in models)


@pytest.mark.parametrize("kind", ["lm", "gp"])
def test_designing_for_noise_pays_under_that_noise(kind):
    errors, flagged, rng = [], [], np.random.default_rng(0)
    for noise in (None, 0.1):
        model = design(bandwidth=8, max_points=5, noise=noise, model=kind)
        seen = readings(NEW, model.bands_)
        table = model.predict_table(seen + 0.1 * rng.normal(size=seen.shape))
        errors.append(np.std(table["prediction"] - NEW_Y))
        flagged.append(table["flagged"].mean())
    assert errors[1] < 0.9 * errors[0]
    assert flagged[1] < 0.1 < flagged[0]
    assert ((table["lower"] < NEW_Y) & (table["upper"] > NEW_Y)).mean() > 0.88


def test_validation_includes_the_noise(meter):
    noisy = clone(meter).set_params(noise=0.05)
    found = fdsel.evaluate(noisy, X, Y, test=(NEW, NEW_Y), baseline=False)
    assert found.rmse > 1.3 * rmse(found.model, NEW)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: fdsel.make_pipeline(fdsel.Resample(), model),
        lambda model: make_pipeline(fdsel.Resample(), model),
        lambda model: GridSearchCV(model, {"robust": [True]}, cv=2),
    ],
)
def test_validation_includes_the_noise_inside_a_pipeline_or_a_search(meter, wrap):
    noisy = clone(meter).set_params(noise=0.05)
    alone, wrapped = (
        fdsel.evaluate(model, X, Y, test=(NEW, NEW_Y), baseline=False)
        for model in (noisy, wrap(noisy))
    )
    assert wrapped.rmse == pytest.approx(alone.rmse)
    assert wrapped.coverage == alone.coverage


def test_the_stated_drift_adds_about_a_tenth_to_the_error(meter):
    k = meter.bands_["drift"].argmin()
    shift = np.eye(3)[k] * meter.bands_["drift"][k]
    before = meter.predict(NEW)
    harm = max(rmse(meter, readings(NEW, meter.bands_, s * shift), before) for s in (1, -1))
    assert 1.04 < np.hypot(harm, rmse(meter, NEW)) / rmse(meter, NEW) < 1.2


def test_of_two_equal_bands_the_broad_one_is_taken():
    rng, axis = np.random.default_rng(0), np.arange(200.0)
    y = rng.uniform(size=60)
    shape = np.exp(-(((axis - 50) / 1.5) ** 2)) * 5 + np.exp(-(((axis - 140) / 25) ** 2))
    spectra = pd.DataFrame(np.outer(y, shape) + 0.004 * rng.normal(size=(60, 200)), columns=axis)
    model = design(spectra, y + 0.05 * rng.normal(size=60), max_points=1)
    assert abs(model.points_[0] - 140) < 15


def test_included_bands_stay_and_excluded_light_is_kept_out():
    model = design(bandwidth=6, include=[1009.5, (1030, 12)], exclude=[(1120, 1160)], max_points=4)
    fixed = model.bands_.query("fixed")
    assert fixed[["center", "width"]].to_numpy().tolist() == [[1009.5, 6], [1030, 12]]
    assert model.channels_.max() < 1120
    assert_allclose(model.transform(NEW), readings(NEW, model.bands_), atol=1e-5)


def test_a_catalogue_with_a_measured_curve(tmp_path):
    at, response = [1066, 1074, 1082, 1094], [0, 80, 40, 0]
    curve = pd.DataFrame({"name": "LED", "position": at, "response": response})
    plain = {"name": ["a", "b", "far"], "centre": [1031, 1150, 2000], "FWHM": 10}
    catalogue = pd.concat([pd.DataFrame(plain), curve])
    fdsel.save(design(catalogue=catalogue, include=["a"]), tmp_path / "a")
    model = fdsel.load(tmp_path / "a")
    assert model.bands_["name"].tolist() == ["a", "LED", "b"]
    assert model.bands_[["center", "width"]].iloc[1].tolist() == [1076, 12]
    light = np.interp(AXIS, at, response)
    assert_allclose(model.transform(NEW)[:, 1], NEW @ light / light.sum())
    assert json.loads((tmp_path / "a").read_text())["about"]["points"] == [1031, 1076, 1150]


@pytest.mark.parametrize("options", [{"model": "gp"}, {"noise": 0.02}], ids=str)
def test_row_order_and_units_do_not_matter(options):
    rows, model = np.random.default_rng(0).permutation(70), design(bandwidth=8, **options)
    scaled = {key: 1e4 * x if key == "noise" else x for key, x in options.items()}
    other = design(1e4 * X.iloc[rows], Y[rows], bandwidth=8, **scaled)
    assert_allclose(other.bands_.astype(float), model.bands_.astype(float), rtol=1e-3)
    ends = ["lower", "upper"]
    assert_allclose(other.predict_table(1e4 * NEW)[ends], model.predict_table(NEW)[ends], atol=1e-3)


def test_it_joins_other_steps(meter):
    pipeline = fdsel.make_pipeline(fdsel.MSC(), clone(meter)).fit(X, Y)
    assert_allclose(pipeline.predict(NEW), pipeline[1].predict(pipeline[0].transform(NEW)))
    both = fdsel.make_pipeline(MultiOutputRegressor(clone(meter))).fit(X, np.c_[Y, X[1032.0]])
    assert_allclose(both.predict(NEW), both[0].predict(NEW))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filter_instrument": False, "noise": 0.1}, "noise describes filters"),
        ({"bandwidth": -1}, "bandwidth must be a number"),
        ({"bandwidth": 0.01}, "channels are 4 apart"),
        ({"bandwidth": 500}, "No filter fits.* beyond the measured range"),
        ({"noise": np.nan}, "noise must be a number"),
        ({"bandwidth": 8, "include": [900]}, "at 900 reaches beyond"),
        ({"bandwidth": 8, "include": [1050], "exclude": [(1056, 1070)]}, "an excluded range"),
        ({"bandwidth": [8, 9], "include": [1050]}, "width is open"),
        ({"include": [1020, 1040, 1060, 1080]}, "4 bands, but max_points is 3"),
        ({"include": [1020, 1020]}, "two bands with one centre"),
        ({"include": ["red"]}, "not in a catalogue"),
        ({"bandwidth": 8, "catalogue": [(1050, 8)]}, "Give only one"),
        ({"catalogue": [(1050, 8), (1070, "x")]}, "'x' as the width in row 2"),
        ({"catalogue": pd.DataFrame({"peak": [1050]})}, "needs rows that give center and width"),
        ({"catalogue": "filters.csv"}, "pandas.read_csv"),
    ],
)
def test_bad_options(options, message):
    model = fdsel.LMDCRegressorCV(**{"filter_instrument": True, "max_points": 3} | options)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, Y)
