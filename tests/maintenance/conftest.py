"""One simulated product on two instruments, and models of it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.multioutput import MultiOutputRegressor

import fdsel

AXIS = 1000 + 4.0 * np.arange(60)
CENTERS = np.linspace(1020, 1215, 5)[:, None]


def draw(n, seed):
    """The amounts of five constituents, and a response with a reference error of 0.1."""
    rng = np.random.default_rng(seed)
    amounts = rng.normal(1, 0.2, (n, 5))
    return amounts, 10 + 5 * amounts[:, 1] - 3 * amounts[:, 3] + rng.normal(0, 0.1, n)


def scan(amounts, seed=0, axis=AXIS, gain=1.0, shift=0.0, tilt=0.0, width=14.0, noise=1e-3):
    bands = np.exp(-(((axis - shift - CENTERS) / width) ** 2))
    values = gain * (1 + amounts @ bands) + tilt * (axis - 1000) / 240
    return pd.DataFrame(
        values + np.random.default_rng(seed).normal(0, noise, values.shape), columns=axis
    )


def second(amounts, seed=0, axis=AXIS):
    return scan(amounts, seed + 1000, axis, gain=1.1, shift=1.5, tilt=0.3, width=14.5)


def _fit(kind):
    amounts, y = draw(90, 0)
    X = scan(amounts)
    if kind == "several":
        model = fdsel.make_pipeline(fdsel.SNV(), MultiOutputRegressor(fdsel.LMDCRegressor()))
        return model.fit(X, pd.DataFrame({"a": y, "b": 100 * np.exp(y / 3)}))
    if kind == "forward":
        model = fdsel.ForwardRegressor(force=["spectrum", "dose"])
        return model.fit({"spectrum": X, "dose": amounts[:, 0] ** 3}, y)
    if kind == "classes":
        return fdsel.LMDCClassifier().fit(X, np.where(y > 12, "high", "low"))
    return {
        "lm": fdsel.LMDCRegressorCV(model="lm", max_points=6),
        "gp": fdsel.LMDCRegressorCV(model="gp", max_points=4, exclude=[(1220, 1240)]),
        "whole": fdsel.LMDCRegressorCV(max_points=None),
        "filters": fdsel.LMDCRegressorCV(filter_instrument=True, bandwidth=8, max_points=3),
        "scatter": fdsel.make_pipeline(
            fdsel.MSC(), fdsel.Derivative(order=1), fdsel.LMDCRegressor(model="lm")
        ),
    }[kind].fit(X, y)


@pytest.fixture(scope="session")
def lab():
    models = {}

    def model(kind="lm"):
        if kind not in models:
            models[kind] = _fit(kind)
        return models[kind]

    def given(kind, X, amounts, y):
        """X and y as a model of that kind takes them."""
        if kind == "several":
            return X, pd.DataFrame({"a": y, "b": 100 * np.exp(y / 3)})
        if kind == "forward":
            return {"spectrum": X, "dose": amounts[:, 0] ** 3}, y
        return X, np.where(y > 12, "high", "low") if kind == "classes" else y

    return SimpleNamespace(axis=AXIS, draw=draw, scan=scan, second=second, model=model, given=given)
