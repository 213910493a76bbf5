"""A fitted model of every kind that a file can hold, and rows to try each on.

The rows come from formulas, so that they never change. They go by the model's name.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from samples import CURVE_ESTIMATORS, mixtures, name_of, target_for
from skfda.representation.basis import FourierBasis
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor

import fdsel
from fdsel import make_pipeline
from fdsel.estimator.pipeline import name_responses
from fdsel.prediction.baseline_step import METHODS as BASELINES

X, Y = mixtures()
AXIS, WIDE_AXIS = X.columns.to_numpy(), np.arange(1000.0, 1601)
TWO = pd.DataFrame({"oil": Y, "water": (X[1020] - X[1092]).mask(np.arange(60) < 9)})


def _given(name, curves, others):
    """In the form that the model of that name takes."""
    if name.startswith("Additive"):
        return pd.DataFrame(others)
    if name.endswith("_block"):
        return {"block": curves.to_numpy()[:, 9:13]} | others
    if name.startswith("Forward"):
        return {"spectrum": curves} | others
    if name.endswith("_basis"):
        return fdsel.as_curves(curves).to_basis(FourierBasis((1000, 1092), 7))
    if name.endswith("_wide"):
        return pd.DataFrame([np.interp(WIDE_AXIS, WIDE_AXIS[::26], x) for x in curves.to_numpy()])
    return curves


def new_rows(name):
    """Three rows."""
    curves = pd.DataFrame(1.3 + 0.2 * np.sin(np.arange(72).reshape(3, 24) / 5), columns=AXIS)
    others = {"hour": [1.0, 9.0, 20.0], "site": ["a", "b", "a"], "dose": [-1.0, 0.0, 2.0]}
    return _given(name, curves, others)


def odd_rows(name):
    """Ordinary rows, and odd ones."""
    t, k = np.linspace(0, 1, 24), np.arange(8)[:, None]
    bands = np.exp(-(((t - np.array([[0.2], [0.5], [0.75]])) / 0.1) ** 2))
    amounts = 0.5 + 0.3 * np.sin(k * [1.0, 2.0, 3.0])
    amounts[5] = [0.5, 3.0, 0.5]  # far beyond the calibration
    values = 1 + amounts @ bands + 0.01 * np.sin(37 * k + 11 * np.arange(24) ** 2)
    values[6] += 0.3 * np.exp(-(((t - 0.9) / 0.04) ** 2))  # a foreign band
    values[7] = 0
    others = {"hour": 3.0 * k[:, 0] + 1, "site": list("ab" * 4), "dose": np.cos(k[:, 0])}
    if name.endswith("_holes"):
        values[1, 10:14] = values[2, 3:] = others["dose"][3] = np.nan
        others["site"][4] = None
    return _given(name, pd.DataFrame(values, columns=AXIS), others)


def _line():
    return fdsel.LMDCRegressor(model="lm", max_points=2)


def _on_curves():
    tuned = fdsel.LMDCRegressorCV
    models = {name_of(estimator): clone(estimator) for estimator in CURVE_ESTIMATORS} | {
        "LMDCRegressor_gam": fdsel.LMDCRegressor(model="gam", exclude=[(1000, 1004)]),
        "LMDCRegressorCV_gam": tuned(model="gam", max_points=2),
        "LMDCRegressorCV_gp": tuned(model="gp", max_points=2),
        "LMDCRegressorCV_whole": tuned(max_points=None, exclude=[(1000, 1028), (1056, 1092)]),
        "LMDCRegressorCV_filters": tuned(filter_instrument=True, bandwidth=8, max_points=3),
        "LMDCClassifierCV_filters": fdsel.LMDCClassifierCV(
            filter_instrument=True, catalogue=[(1021, 10), (1045, 10), (1070, 6)], noise=0.01
        ),
    }
    for name, model in models.items():
        yield name, model.fit(X, target_for(model, Y))
    for name in ("LMDCRegressorCV", "LMDCRegressorCV_filters", "PLSRegressorCV"):
        yield f"{name}_several", clone(models[name]).fit(X, TWO)
    parts = pd.DataFrame({"oil": Y, "water": Y**2 / 5, "rest": 100 - Y - Y**2 / 5})
    yield "PLSRegressorCV_parts", fdsel.PLSRegressorCV(n_components=1).fit(X, parts)
    yield "LMDCRegressorCV_root", tuned(model="lm", max_points=2).fit(X, (Y + 0.5) ** 2.5)
    yield "LMDCRegressorCV_log", tuned(model="lm", max_points=2).fit(X, np.exp(Y / 2))
    mistyped = Y + 30 * (np.arange(60) == 7)
    with pytest.warns(UserWarning, match="Set aside 1 row"):
        robust = tuned(model="lm", max_points=1).fit(X, mistyped)
    yield "LMDCRegressorCV_mistyped", robust
    yield "LMDCRegressor_many", fdsel.LMDCRegressor(max_points=1).fit(*mixtures(1501))
    wide = _given("_wide", X[:9], {})
    yield "PLSRegressorCV_wide", fdsel.PLSRegressorCV(max_components=1).fit(wide, Y[:9])


def _on_tables():
    rng = np.random.default_rng(1)
    hour, site, dose = rng.uniform(0, 24, 60), np.array(list("ab" * 30)), rng.normal(size=60)
    others = {"hour": hour, "site": site, "dose": dose}
    y = Y + 3 * np.sin(hour / 24 * 2 * np.pi) + 4 * (site == "a") + dose**2
    halves, thirds = np.where(y > np.median(y), "high", "low"), np.digitize(y, [7, 11])
    counts = rng.poisson(np.exp(1 + dose))
    every = {"periods": {"hour": 24}, "force": ["spectrum", *others]}
    forward, additive = fdsel.ForwardRegressor, fdsel.AdditiveRegressor
    for name, model, target in (
        ("AdditiveRegressor", additive(periods={"hour": 24}, n_basis=4), y),
        ("AdditiveRegressor_gamma", additive(family="gamma", n_basis=3), np.exp(y / 5)),
        ("AdditiveClassifier", fdsel.AdditiveClassifier(n_basis=4), halves),
        ("AdditiveClassifier_three", fdsel.AdditiveClassifier(n_basis=3), thirds),
        ("ForwardRegressor", make_pipeline(fdsel.DerivativeColumns(), forward(**every)), y),
        (
            "ForwardRegressor_filling",
            make_pipeline(fdsel.Resample(), fdsel.DerivativeColumns(), forward(**every)),
            y,
        ),
        ("ForwardRegressor_poisson", forward(family="poisson", exclude=["spectrum"]), counts),
        ("ForwardRegressor_block", forward(force=["block"], max_covariates=1), Y),
        ("ForwardRegressor_holes", forward(force=["site", "dose"], exclude=["spectrum"]), y),
        ("ForwardRegressor_curve", forward(**every), X.iloc[:, ::6] + y[:, None] / 10),
        ("ForwardClassifier", fdsel.ForwardClassifier(**every), halves),
    ):
        model.fit(_given(name, X, others), target)
        if name.endswith("_curve"):
            name_responses(model, ["profile"])
        yield name, model


def _on_other_layouts():
    labelled = X.iloc[:, ::-1].rename(columns="{:g} nm".format)
    labelled.attrs = {"axis_unit": "nm", "signal_unit": "absorbance"}
    named = fdsel.LMDCClassifier(max_points=2).fit(labelled, Y > 5)
    name_responses(named, ["масло"])
    yield "LMDCClassifier_descending", named
    for container, method, curves in (
        ("xarray", "savgol", fdsel.to_xarray(X)),
        ("grid", "finite", fdsel.as_curves(X)),
    ):
        slope = fdsel.Derivative(method=method, window=5, exclude=[(1000, 1004)])
        yield f"Derivative_{container}", slope.fit(curves)
    yield "SNV_pandas", fdsel.SNV(argvals=AXIS).set_output(transform="pandas").fit(X.to_numpy())


def _pipelines():
    chain = make_pipeline(
        fdsel.Derivative(),
        fdsel.LMDCSelector(),
        fdsel.DirectionalRegression(n_components="auto"),
        MultiOutputRegressor(fdsel.AdditiveRegressor(n_basis=4)),
    )
    yield "chain", chain.fit(X, np.column_stack([Y, Y**2]))
    plain = sklearn.pipeline.make_pipeline(fdsel.MSC(), "passthrough", _line())
    with pytest.warns(UserWarning, match="predicts the mean"):
        each = MultiOutputRegressor(plain).fit(X, np.c_[Y, np.arange(60) % 2])
    yield "each_response", each
    baselines = (fdsel.Baseline(method=method, lam=100) for method in BASELINES)
    first = fdsel.Absorbance(method="kubelka-munk"), fdsel.Splice(at=[1040])
    corrections = make_pipeline(*first, *baselines, fdsel.Normalize(method="area"))
    yield "corrections", corrections.fit(X[:5] / 4)
    warps = (
        fdsel.Register(method="warp", n_points=8),
        fdsel.Register(method="warp", n_points=8, output="warp"),
        fdsel.Register(output="shift"),
    )
    yield "registrations", make_pipeline(*warps).fit(X[:5])
    yield "transformers", make_pipeline(fdsel.SNV(), fdsel.LMDCSelector()).fit(X, Y)
    scores = make_pipeline(fdsel.PLSRegressorCV(max_components=2), fdsel.AdditiveRegressor())
    yield "two_predictors", scores.fit(X[:14], Y[:14])
    exact = make_pipeline(fdsel.Derivative(), _line())
    yield "chain_basis", exact.fit(_given("_basis", X[:14], {}), Y[:14])
    sparse = X.mask(np.random.default_rng(0).uniform(size=X.shape) < 0.8)
    yield "sparse_holes", make_pipeline(fdsel.Resample(), _line()).fit(sparse, Y)
    yield "regridded_holes", make_pipeline(fdsel.Resample(grid=12), _line()).fit(X, Y)


def _transferred():
    other = 1.05 * X + 0.02 * np.sin(np.arange(24))
    scatter = make_pipeline(fdsel.SNV(), fdsel.LMDCRegressor(model="lm")).fit(X, Y)
    for model in (scatter, fdsel.LMDCClassifier().fit(X, np.where(Y > 5, "high", "low"))):
        moved = fdsel.transfer(model, other[:10], source=X[:10])
        yield name_of(moved), moved
    moved = fdsel.transfer(fdsel.IdentityModel(max_points=5).fit(X), other[:10], source=X[:10])
    yield name_of(moved), moved
    with pytest.warns(UserWarning, match="too few"):
        moved = fdsel.transfer(_line().fit(X, Y), other[:5], y=Y[:5])
    yield "TransferredRegressor_references", moved


def _with_outliers():
    mistyped, blank = Y + 90 * (np.arange(60) == 7), X.mul(np.arange(60) != 7, axis=0)
    table = {"spectrum": X, "hour": Y, "site": list("ab" * 30), "dose": X[1020]}
    for name, model, given, y in (
        ("IdentityModel", fdsel.IdentityModel(), blank, None),
        ("LMDCRegressor", _line(), X, mistyped),
        ("LMDCClassifier", fdsel.LMDCClassifier(max_points=1), blank, Y > 5),
        ("PLSRegressorCV", fdsel.PLSRegressorCV(max_components=2), X, mistyped),
        ("ForwardRegressor", fdsel.ForwardRegressor(max_covariates=1), table, mistyped),
        (
            "AdditiveRegressor",
            fdsel.AdditiveRegressor(n_basis=3),
            pd.DataFrame(dict([*table.items()][1:])),
            mistyped,
        ),
    ):
        with pytest.warns(UserWarning, match="Set aside 1 row"):
            model.fit(given, y)
        if name == "IdentityModel":
            name_responses(model, ["material"])
        yield f"{name}_outlier", model


def _carried_over():
    """What only an earlier format can hold, and what only `evaluate` records."""
    yield "format_2_restrained", fdsel.load(Path(__file__).parent / "v2/LMDCRegressorCV_gp.json")
    yield "format_2_floor", fdsel.load(Path(__file__).parent / "v2/LMDCRegressorCV_root.json")
    quick, limits = {"n_repeats": 1, "baseline": False}, {"max_error": 1, "max_bias": 0.5}
    limits |= {"slope_range": (0.9, 1.1), "lab_error": 0.2, "max_error_ratio": 3}
    yield "evaluated", fdsel.evaluate(_line(), X, Y, **quick, **limits).model
    old = X[:-8], Y[:-8]
    yield "updated", fdsel.update(_line().fit(*old), *old, X[-8:], Y[-8:], n_folds=2).model
    classifier = fdsel.LMDCClassifier(max_points=1)
    yield "evaluated_classes", fdsel.evaluate(classifier, X, Y > 5, **quick, min_recall=0.8).model
    weights = {False: 1.0, True: 3.0}
    yield "weighted", fdsel.LMDCClassifier(max_points=2, class_weight=weights).fit(X, Y > 5)


def fitted_models():
    """By name."""
    kinds = (_on_curves, _on_tables, _on_other_layouts, _pipelines, _transferred)
    kinds += (_with_outliers, _carried_over)
    return {name: model for kind in kinds for name, model in kind()}
