"""What every predictor promises: tables, cubes, partial axes, and a file that loses nothing."""

import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures
from sklearn.base import clone, is_classifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR

import fdsel
from fdsel import make_pipeline

(X, Y), (NEW, NEW_Y) = mixtures(90, 40, noise=0.2), mixtures(120, 40, seed=1, noise=0.2)
SLOPE = fdsel.Derivative(method="savgol", window=5)
REDUCE = [SLOPE, fdsel.LMDCSelector(), fdsel.DirectionalRegression(n_components=1)]
PREDICTORS = {
    "lm": fdsel.LMDCRegressor(model="lm"),
    "gam": fdsel.LMDCRegressor(model="gam"),
    "foreign": fdsel.LMDCRegressor(model=SVR(C=10)),
    "classes": fdsel.LMDCClassifier(),
    "tuned lm": fdsel.LMDCRegressorCV(max_points=3, model="lm"),
    "tuned gam": fdsel.LMDCRegressorCV(max_points=3, model="gam"),
    "tuned gp": fdsel.LMDCRegressorCV(max_points=3, model="gp"),
    "tuned classes": fdsel.LMDCClassifierCV(max_points=3),
    "pls": fdsel.PLSRegressorCV(max_components=5),
    "filters": fdsel.LMDCRegressorCV(max_points=4, filter_instrument=True, bandwidth=8),
    "filters classes": fdsel.LMDCClassifierCV(max_points=3, filter_instrument=True, bandwidth=8),
    "pipeline": make_pipeline(SLOPE, fdsel.LMDCRegressor(model="lm")),
    "scatter": make_pipeline(fdsel.Derivative(), fdsel.SNV(), fdsel.LMDCRegressor(model="lm")),
    "msc classes": make_pipeline(fdsel.MSC(), fdsel.Derivative(), fdsel.LMDCClassifier()),
    "basis": make_pipeline(fdsel.BasisExpansion(basis="pca", n_basis=5), fdsel.AdditiveRegressor()),
    "sdr": make_pipeline(*REDUCE, fdsel.AdditiveRegressor()),
    "sdr classes": make_pipeline(*REDUCE, fdsel.AdditiveClassifier()),
    "sdr, two": make_pipeline(*REDUCE, MultiOutputRegressor(fdsel.AdditiveRegressor())),
    "forward": make_pipeline(fdsel.DerivativeColumns(), fdsel.ForwardRegressor()),
    "forward classes": make_pipeline(fdsel.DerivativeColumns(), fdsel.ForwardClassifier()),
}
ON_TABLES = {
    "additive": fdsel.AdditiveRegressor(),
    "additive classes": fdsel.AdditiveClassifier(n_basis=4),
    "counts": fdsel.AdditiveRegressor(family="poisson"),
    "mixed": fdsel.ForwardRegressor(force=["spectrum", "dose", "site"]),
    "mixed classes": fdsel.ForwardClassifier(force=["spectrum", "dose", "site"]),
    "mixed pipeline": make_pipeline(
        fdsel.DerivativeColumns(), fdsel.ForwardRegressor(force=["spectrum_d1", "dose", "site"])
    ),
}
PIPELINES = [name for name, model in PREDICTORS.items() if hasattr(model, "steps")]
on_curves = pytest.mark.parametrize("name", PREDICTORS)
on_tables = pytest.mark.parametrize("name", ON_TABLES)
every = pytest.mark.parametrize("name", [*PREDICTORS, *ON_TABLES])


def data(name, spectra=NEW, y=NEW_Y):
    """X and the response, as the model of that name takes them."""
    rng, given = np.random.default_rng(len(y)), spectra
    if name in ON_TABLES:
        given = {
            "dose": rng.uniform(size=len(y)),
            "site": np.array(list("ab"))[np.arange(len(y)) % 2],
        }
        given |= (
            {"spectrum": spectra} if "mixed" in name else {"level": y + rng.normal(size=len(y))}
        )
        y = y + 2 * given["dose"] + (given["site"] == "a")
    if name == "counts":
        y = rng.poisson(np.exp(y / 4))
    if name == "sdr, two":
        y = pd.DataFrame({"a": y, "b": -2 * y})
    return given, np.where(y > 5, "high", "low") if "classes" in name else y


@cache
def fitted(name):
    return clone((PREDICTORS | ON_TABLES)[name]).fit(*data(name, X, Y))


def cube_of(table):
    values = np.asarray(table)
    if values.ndim == 1:
        return xr.DataArray(values.reshape(10, 12), dims=("x", "y"))
    coords = {"x": np.arange(10) / 2, "wavelength": table.columns}
    return xr.DataArray(values.reshape(10, 12, -1), coords, ("x", "y", "wavelength"))


def assert_same_table(found, expected, **tolerance):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, **tolerance)


@every
def test_the_table_holds_the_prediction_and_an_honest_interval(name):
    model, (new, truth) = fitted(name), data(name)
    table = model.predict_table(new)
    assert_array_equal(np.squeeze(table.filter(like="prediction")), model.predict(new))
    assert table["flagged"].mean() < 0.1
    if is_classifier(model):
        assert_allclose(table["probability"], model.predict_proba(new).max(axis=1))
        assert (table["prediction"] == truth).mean() > 0.8
        return
    truth, inner = np.reshape(truth, (120, -1)), model.predict_table(new, level=0.5)
    for found, low, high in ((table, 0.88, 1), (inner, 0.3, 0.7)):
        lower, upper = (found.filter(like=end).to_numpy() for end in ("lower", "upper"))
        assert low <= ((lower <= truth) & (truth <= upper)).mean() <= high


@every
@pytest.mark.parametrize("lazy", [False, True])
def test_a_cube_gives_the_same_as_its_rows(name, lazy):
    model, new = fitted(name), data(name)[0]
    cubes = {key: cube_of(x) for key, x in (new if name in ON_TABLES else {"": new}).items()}
    holed = list(cubes)[-1]
    cubes[holed] = cubes[holed].copy()
    cubes[holed][(1, 1, -1)[: cubes[holed].ndim]] = np.nan
    if lazy:
        cubes = {key: cube.T.chunk({"x": 4}) for key, cube in cubes.items()}
    images = model.predict_table(cubes.get("", cubes))
    assert (images["flagged"].chunks is not None) == lazy
    found = images.transpose("x", "y").to_dataframe(["x", "y"]).reset_index(drop=True)
    assert_same_table(found.drop(13), model.predict_table(new).drop(13), atol=1e-9)
    assert found.filter(like="prediction").iloc[13].isna().all()
    assert found["flagged"][13]
    image = model.predict(cubes.get("", cubes)).transpose("x", "y", ...).to_numpy()
    assert_same_table(
        pd.DataFrame(image.reshape(120, -1)), pd.DataFrame(found.filter(like="prediction").values)
    )


@on_curves
def test_the_channels_alone_will_do(name):
    model = fitted(name)
    part = NEW[model.channels_]
    for given in (part, part.iloc[:, ::-1], part.to_numpy(), part.add_suffix(" nm")):
        assert_array_equal(model.predict(given), model.predict(NEW))
    assert_array_equal(np.ravel(model.predict(cube_of(part))), np.ravel(model.predict(NEW)))
    if "filters" in name:
        assert_same_table(model.predict_table(part), model.predict_table(NEW))
    elif part.shape[1] < NEW.shape[1]:
        with pytest.warns(UserWarning, match="Not checked: spectral_residual.* X lacks 1"):
            table, zeros = model.predict_table(part), model.predict_table(0 * part)
        assert table["spectral_residual"].isna().all()
        whole = ("spectral", "unusual", "class_distance", "none_of_these", "flagged")
        same = [key for key in table if not key.startswith(whole)]
        assert_same_table(table[same], model.predict_table(NEW)[same])
        assert zeros["unusual_spectrum"].all()


@on_curves
@pytest.mark.filterwarnings("error")
def test_a_wider_or_finer_axis_will_do(name):
    def smooth(axis):
        t = (axis - 1000) / 156
        bands = np.exp(-(((t - np.array([[0.2], [0.5], [0.75]])) / 0.1) ** 2))
        return pd.DataFrame(1 + np.array([[0.3, 0.2, 0.5], [0.6, 0.8, 0.4]]) @ bands, columns=axis)

    model = fitted(name)
    expected = model.predict_table(smooth(X.columns.to_numpy()))
    for start, step in ((980, 4), (1000, 2), (1200, -1.7), (981, 4)):
        given = smooth(np.arange(start, 1200 if step > 0 else 990, step, float))
        given[2500.0] = np.nan
        assert_same_table(model.predict_table(given), expected, atol=0.02, rtol=0.002)


@on_curves
def test_an_axis_that_falls_short_is_refused_with_the_range(name):
    model = fitted(name)
    last = model.channels_[-1]
    with pytest.raises(ValueError, match=rf"X lacks (\d+ to )?{last:g}, which \w+ needs"):
        model.predict(NEW.loc[:, NEW.columns < last - 1])
    with pytest.raises(ValueError, match="X lacks 1"):
        model.predict(NEW.set_axis(np.linspace(900, 1300, 40), axis=1))


@on_curves
@pytest.mark.parametrize(
    "fault",
    [
        lambda x: 0 * x,
        lambda x: 100 * x,
        lambda x: 10.0**-x,
        lambda x: x + 0.2 * np.exp(-(((x.columns.to_numpy() - 1150) / 5) ** 2)),
    ],
    ids=["zeros", "per cent", "reflectance", "foreign band"],
)
def test_the_raw_spectrum_is_checked(name, fault, request):
    if "filters" in name and "foreign band" in request.node.name:
        pytest.skip("Filters see nothing between their bands.")
    assert fitted(name).predict_table(fault(NEW))["unusual_spectrum"].all()


@pytest.mark.parametrize(
    "model",
    [
        fdsel.LMDCRegressor(exclude=[(1130, 1200)]),
        fdsel.LMDCRegressorCV(exclude=[(1130, 1200)], max_points=3),
        make_pipeline(SLOPE, fdsel.LMDCRegressor(exclude=[(1120, 1200)])),
        make_pipeline(fdsel.Derivative(exclude=[(1130, 1200)]), fdsel.LMDCRegressor()),
        make_pipeline(fdsel.LMDCSelector(exclude=[(1130, 1200)]), fdsel.AdditiveRegressor()),
    ],
    ids=["lmdc", "tuned", "pipeline", "derivative", "selector"],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_an_excluded_range_plays_no_part(model):
    model, inside = clone(model).fit(X, Y), NEW.columns >= 1130
    for junk in (1e6, np.nan):
        spoilt = NEW.copy()
        spoilt.loc[:, inside] = junk
        assert_same_table(model.predict_table(spoilt), model.predict_table(NEW))
    assert_same_table(model.predict_table(NEW.loc[:, ~inside]), model.predict_table(NEW))


@on_tables
def test_odd_covariates_are_flagged(name):
    new = data(name)[0]
    new["dose"][:2], new["site"][2] = (1.3, -0.3), "z"
    with pytest.warns(UserWarning, match="'site' has the level.*'z'"):
        table = fitted(name).predict_table(new)
    assert table["covariate_outside_range"][:4].tolist() == [True, True, False, False]
    assert np.flatnonzero(table["unseen_level"]).tolist() == [2]
    assert table["flagged"][:3].all()


def test_beside_a_cube_a_covariate_may_be_one_value():
    model = fitted("mixed pipeline")
    image = model.predict({"spectrum": cube_of(NEW), "dose": 0.5, "site": "b"})
    rows = model.predict({"spectrum": NEW, "dose": np.full(120, 0.5), "site": ["b"] * 120})
    assert_allclose(image.to_numpy().ravel(), rows)
    with pytest.raises(ValueError, match="lacks the columns 'dose', 'site'"):
        model.predict(cube_of(NEW))


@pytest.mark.parametrize(
    "estimator", [fdsel.AdditiveRegressor(), fdsel.ForwardRegressor()], ids=str
)
@pytest.mark.parametrize("bare", [False, True])
def test_the_bands_of_a_cube_serve_as_columns(estimator, bare):
    old, new = X.iloc[:, [2, 12, 20]], NEW.iloc[:, [2, 12, 20]]
    old, rows = (old.to_numpy(), new.to_numpy()) if bare else (old, new)
    model = clone(estimator).fit(old, Y)
    assert_allclose(
        model.predict_table(cube_of(new))["upper"].values.ravel(),
        model.predict_table(rows)["upper"],
    )


@every
def test_a_file_loses_nothing(name, tmp_path):
    model, new = fitted(name), data(name)[0]
    assert_same_table(
        pickle.loads(pickle.dumps(model)).predict_table(new), model.predict_table(new)
    )
    if name == "foreign":
        with pytest.raises(TypeError, match="SVR is not part of fdsel"):
            fdsel.save(model, tmp_path / "a")
        return
    fdsel.save(model, tmp_path / "a")
    fdsel.save(loaded := fdsel.load(tmp_path / "a"), tmp_path / "b")
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    assert_same_table(loaded.predict_table(new), model.predict_table(new), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x,
        lambda x: x.iloc[:, np.random.default_rng(0).permutation(40)],
        lambda x: x.iloc[:, ::-1].to_numpy(),
        lambda x: fdsel.to_xarray(x)[:, ::-1],
        lambda x: fdsel.as_curves(x).copy(grid_points=x.columns[::-1].to_numpy()),
    ],
    ids=["frame", "shuffled", "bare", "xarray", "grid"],
)
def test_a_flattened_pipeline_equals_its_steps(name, arrange):
    model = clone(PREDICTORS[name])
    if isinstance(arrange(X), np.ndarray):
        model[0].set_params(argvals=X.columns[::-1].to_numpy())
    model.fit(arrange(X), data(name, X, Y)[1])
    steps = sklearn.pipeline.Pipeline(model.steps)
    method = "predict_proba" if is_classifier(model) else "predict"
    assert_allclose(*(getattr(m, method)(arrange(NEW)) for m in (model, steps)), atol=1e-9)


def test_stated_units_must_agree():
    def stating(table, **units):
        table = table.copy()
        table.attrs = units
        return table

    model = clone(PREDICTORS["pipeline"]).fit(stating(X, signal_unit="absorbance"), Y)
    assert_array_equal(model.predict(stating(NEW, axis_unit="nm")), model.predict(NEW))
    with pytest.raises(ValueError, match="in reflectance, but Pipeline was fitted on absorbance"):
        model.predict(stating(NEW, signal_unit="reflectance"))


@pytest.mark.parametrize("name", ["pipeline", "filters", "filled"])
@pytest.mark.parametrize(
    ("unit", "convert"), [("um", lambda x: x / 1e3), ("cm-1", lambda x: 1e7 / x)]
)
def test_an_axis_in_another_unit_is_converted(name, unit, convert):
    filled = fdsel.make_pipeline(fdsel.Resample(), fdsel.PLSRegressorCV())
    old, new = X.copy(), NEW.set_axis(convert(NEW.columns.to_numpy(float)), axis=1)
    old.attrs, new.attrs = {"axis_unit": "nm"}, {"axis_unit": unit}
    model = clone(PREDICTORS.get(name, filled)).fit(old, Y)
    for given in (new, new.iloc[:, ::-1]):
        pd.testing.assert_frame_equal(model.predict_table(given), model.predict_table(NEW))
    assert_allclose(fdsel.SNV().fit(old).transform(new), fdsel.SNV().fit_transform(NEW))
    result = fdsel.evaluate(model, old, Y, test=(new, model.predict(NEW)))
    assert result.rmse == pytest.approx(0, abs=1e-9)
    new.attrs = {"axis_unit": "eV"}
    with pytest.raises(ValueError, match="axis of X is in eV"):
        model.predict(new)


def test_a_converted_axis_passes_through_transformers_and_a_transfer():
    old, new = X.copy(), X.set_axis(1e7 / X.columns.to_numpy(float), axis=1).iloc[:, ::-1]
    old.attrs, new.attrs = {"axis_unit": "nm"}, {"axis_unit": "cm-1"}
    chain = fdsel.make_pipeline(fdsel.SNV(), fdsel.Derivative(), fdsel.PLSRegressorCV()).fit(old, Y)
    assert_allclose(chain.transform(new), chain.transform(old), atol=1e-8)
    filters = clone(PREDICTORS["filters"]).fit(old, Y)
    moved = fdsel.transfer(filters, new[:20], source=old[:20])
    assert_allclose(moved.predict(new.to_numpy()), filters.predict(old), atol=1e-6)


def test_applying_a_recipe_needs_no_other_numerical_library(tmp_path):
    for k, name in enumerate(["gam", "tuned gp", "filters", "pipeline", "forward classes"]):
        fdsel.save(fitted(name), tmp_path / str(k))
    script = (
        "import sys, pathlib, numpy as np\n"
        "from fdsel.persistence.model_file import load_recipe\n"
        "from fdsel.prediction.predict import predict_table\n"
        "for path in pathlib.Path(sys.argv[1]).iterdir():\n"
        "    predict_table(load_recipe(path), np.ones((1, 40)))\n"
        "print({'scipy', 'sklearn', 'numba', 'xarray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["lm", "tuned lm", "additive", "mixed classes"])
def test_a_predictor_may_end_a_pipeline_with_labelled_output(name):
    steps = sklearn.pipeline.make_pipeline(clone((PREDICTORS | ON_TABLES)[name]))
    model, new = steps.set_output(transform="pandas").fit(*data(name, X, Y)), data(name)[0]
    assert_array_equal(model.predict(new), fitted(name).predict(new))
    labels = model.transform(new).columns.tolist()
    if name in PREDICTORS:
        assert list(map(float, labels)) == model[-1].points_.tolist()
    else:
        assert {"dose", "site"} < set(labels)


@every
def test_a_spoiled_row_is_flagged_and_leaves_the_others_alone(name):
    model, (new, _), spoiled = fitted(name), data(name), NEW.copy()
    spoiled.iloc[3], spoiled.iloc[5] = np.nan, np.inf
    given, _ = data(name, spoiled)
    if name in ON_TABLES:
        given["dose"][7], given["dose"][3], given["dose"][5] = -np.inf, np.nan, np.nan
        given["site"] = np.where(np.arange(120) == 3, None, given["site"])
    rows = [3, 5, 7] if name in ON_TABLES else [3, 5]
    table = model.predict_table(given)
    assert np.flatnonzero(table["missing_values"]).tolist() == rows
    assert table["flagged"][rows].all()
    assert table.filter(regex="prediction|lower|probability").loc[rows].isna().all(axis=None)
    assert_same_table(table.drop(rows), model.predict_table(new).drop(rows))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(given)


def test_a_hole_that_only_the_checks_read_leaves_the_prediction():
    model, spoiled = fitted("lm"), NEW.copy()
    spoiled.loc[2, NEW.columns.difference(model.channels_)[0]] = np.nan
    row = model.predict_table(spoiled).loc[2]
    assert_allclose(row["prediction"], model.predict(NEW)[2])
    assert row["flagged"] and row["missing_values"] and not row["unusual_spectrum"]
    assert np.isnan(row["spectral_residual"])


def test_a_filled_inf_is_flagged_and_a_filled_hole_is_not():
    model, spoiled = make_pipeline(fdsel.Resample(), fdsel.PLSRegressorCV()).fit(X, Y), NEW.copy()
    spoiled.iloc[1, 8], spoiled.iloc[2, 8] = np.nan, np.inf
    table = model.predict_table(spoiled)
    assert np.flatnonzero(table["missing_values"]).tolist() == [2]
    assert_allclose(table["prediction"], model.predict(NEW), atol=0.3)


def test_numbered_classes_stay_whole_beside_an_empty_scan():
    model = fdsel.LMDCClassifier(max_points=1).fit(X, np.where(Y > 5, 7, 3))
    predicted = model.predict_table(NEW[:3].reindex([0, -1, 2]))["prediction"]
    assert predicted.dtype.kind == "i"
    assert predicted.isna().tolist() == [False, True, False]
