"""Data and estimators that several test files share."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.multioutput import MultiOutputRegressor

import fdsel

CURVE_TRANSFORMERS = [fdsel.Derivative(), fdsel.SNV(), fdsel.MSC()]
CURVE_ESTIMATORS = [
    *CURVE_TRANSFORMERS,
    fdsel.Resample(),
    fdsel.BasisExpansion(),
    fdsel.LMDCSelector(),
    fdsel.RecursiveLMDCSelector(),
    fdsel.LMDCRegressor(n_bootstrap=199),
    fdsel.LMDCClassifier(),
    fdsel.LMDCRegressorCV(max_points=4),
    fdsel.LMDCClassifierCV(max_points=4),
    fdsel.PLSRegressorCV(max_components=5),
    fdsel.DirectionalRegression(),
    fdsel.SlicedInverseRegression(),
    fdsel.SlicedAverageVariance(),
]
TABLE_ESTIMATORS = [
    fdsel.AdditiveRegressor(),
    fdsel.AdditiveClassifier(),
    fdsel.ForwardRegressor(),
    fdsel.ForwardClassifier(),
]


def name_of(estimator):
    return type(estimator).__name__


def mixtures(n=60, p=24, seed=0, noise=0.05):
    """Spectra of three overlapping bands on a baseline, and the amount of the middle one."""
    rng, axis = np.random.default_rng(seed), np.linspace(1000, 1000 + 4 * (p - 1), p)
    t = np.linspace(0, 1, p)
    bands = np.exp(-(((t - np.array([[0.2], [0.5], [0.75]])) / 0.1) ** 2))
    amounts = rng.uniform(size=(n, 3))
    values = 1 + amounts @ bands + 0.1 * rng.normal(size=(n, 1)) + 0.01 * rng.normal(size=(n, p))
    return pd.DataFrame(values, columns=axis), 10 * amounts[:, 1] + noise * rng.normal(size=n)


def target_for(estimator, y):
    return np.where(y > np.median(y), "high", "low") if is_classifier(estimator) else y


def output(model, X):
    """The numbers that a fitted estimator gives."""
    for method in ("predict_proba", "predict"):
        if hasattr(model, method):
            return np.asarray(getattr(model, method)(X))
    result = model.transform(X)
    return result.data_matrix[..., 0] if hasattr(result, "data_matrix") else np.asarray(result)


def dcor_by_definition(a, b):
    """From two distance matrices."""

    def centered(d):
        n = len(d)
        u = d - d.sum(0) / (n - 2) - d.sum(1)[:, None] / (n - 2) + d.sum() / ((n - 1) * (n - 2))
        return u - np.diag(np.diag(u))

    a, b = centered(a), centered(b)
    spread = np.sqrt((a * a).sum() * (b * b).sum())
    return (a * b).sum() / spread if spread > 1e-9 else 0.0


def new_rows(name):
    """Three rows for the model of that name, by formula, so that they never change."""
    X = pd.DataFrame(
        1.3 + 0.2 * np.sin(np.arange(72).reshape(3, 24) / 5), columns=1000 + 4.0 * np.arange(24)
    )
    others = {"hour": [1.0, 9.0, 20.0], "site": ["a", "b", "a"], "dose": [-1.0, 0.0, 2.0]}
    if name.startswith("Additive"):
        return pd.DataFrame(others)
    return {"spectrum": X} | others if name.startswith("Forward") else X


def fitted_models():
    """One fitted model of every kind that a file can hold, each with rows to try it on."""
    (X, y), rng = mixtures(), np.random.default_rng(1)
    others = {
        "hour": rng.uniform(0, 24, 60),
        "site": np.array(list("ab" * 30)),
        "dose": rng.normal(size=60),
    }
    mixed = (
        y
        + 3 * np.sin(others["hour"] / 24 * 2 * np.pi)
        + 4 * (others["site"] == "a")
        + others["dose"] ** 2
    )
    every = {"periods": {"hour": 24}, "force": ["spectrum", *others]}
    models = {name_of(estimator): clone(estimator) for estimator in CURVE_ESTIMATORS} | {
        "LMDCRegressor_gam": fdsel.LMDCRegressor(model="gam", exclude=[(1000, 1004)]),
        "LMDCRegressorCV_gam": fdsel.LMDCRegressorCV(model="gam", max_points=2),
        "LMDCRegressorCV_gp": fdsel.LMDCRegressorCV(model="gp", max_points=2),
        "LMDCRegressorCV_whole": fdsel.LMDCRegressorCV(
            max_points=None, exclude=[(1000, 1028), (1056, 1092)]
        ),
        "LMDCRegressorCV_filters": fdsel.LMDCRegressorCV(
            filter_instrument=True, bandwidth=8, max_points=3
        ),
        "LMDCClassifierCV_filters": fdsel.LMDCClassifierCV(
            filter_instrument=True, catalogue=[(1021, 10), (1045, 10), (1070, 6)], noise=0.01
        ),
        "AdditiveRegressor": fdsel.AdditiveRegressor(periods={"hour": 24}, n_basis=4),
        "AdditiveClassifier": fdsel.AdditiveClassifier(n_basis=4),
        "ForwardRegressor": fdsel.make_pipeline(
            fdsel.DerivativeColumns(), fdsel.ForwardRegressor(**every)
        ),
        "ForwardRegressor_filling": fdsel.make_pipeline(
            fdsel.Resample(), fdsel.DerivativeColumns(), fdsel.ForwardRegressor(**every)
        ),
        "ForwardClassifier": fdsel.ForwardClassifier(**every),
        "chain": fdsel.make_pipeline(
            fdsel.Derivative(),
            fdsel.LMDCSelector(),
            fdsel.DirectionalRegression(n_components="auto"),
            MultiOutputRegressor(fdsel.AdditiveRegressor(n_basis=4)),
        ),
    }
    for name, model in models.items():
        if name.startswith(("Additive", "Forward")):
            model.fit(
                {"spectrum": X} | others if name[0] == "F" else others, target_for(model, mixed)
            )
        else:
            model.fit(X, np.column_stack([y, y**2]) if name == "chain" else target_for(model, y))
    other = 1.05 * X + 0.02 * np.sin(np.arange(24))
    scatter = fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCRegressor(model="lm")).fit(X, y)
    for model in (scatter, models["LMDCClassifier"]):
        moved = fdsel.transfer(model, other[:10], source=X[:10])
        models[name_of(moved)] = moved
    two = pd.DataFrame({"oil": y, "water": (X[1020] - X[1092]).mask(np.arange(60) < 9)})
    for name in ("LMDCRegressorCV", "LMDCRegressorCV_filters", "PLSRegressorCV"):
        models[f"{name}_several"] = clone(models[name]).fit(X, two)
    return {name: (model, new_rows(name)) for name, model in models.items()}


def odd_rows(name):
    """Ordinary and odd rows for the model of that name, by formula, so that they never change."""
    t, k = np.linspace(0, 1, 24), np.arange(8)[:, None]
    bands = np.exp(-(((t - np.array([[0.2], [0.5], [0.75]])) / 0.1) ** 2))
    amounts = 0.5 + 0.3 * np.sin(k * [1.0, 2.0, 3.0])
    amounts[5] = [0.5, 3.0, 0.5]  # far beyond the calibration
    values = 1 + amounts @ bands + 0.01 * np.sin(37 * k + 11 * np.arange(24) ** 2)
    values[6] += 0.3 * np.exp(-(((t - 0.9) / 0.04) ** 2))  # a foreign band
    values[7] = 0
    X = pd.DataFrame(values, columns=1000 + 4.0 * np.arange(24))
    others = {"hour": 3.0 * k[:, 0] + 1, "site": list("ab" * 4), "dose": np.cos(k[:, 0])}
    if name.startswith("Additive"):
        return pd.DataFrame(others)
    return {"spectrum": X} | others if name.startswith("Forward") else X
