"""Forward selection with a curve as the response.

python benchmarks/curve_response.py [--data FOLDER] [errors] [accuracy] [speed]

FOLDER is that of functional.py.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from common import run_studies, show
from sklearn.linear_model import RidgeCV

import fdsel
from fdsel.curves.convert import take_rows

_AXIS = np.linspace(0, 1, 50)
_BETA = np.exp(-(((_AXIS - 0.4) / 0.1) ** 2))
_SURFACE = 3 * np.outer(np.sin(np.pi * _AXIS), np.cos(np.pi * _AXIS))


def _walks(n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=(n, len(_AXIS))).cumsum(axis=1) / np.sqrt(len(_AXIS))


def _simulated(kind: str, n: int, rng: np.random.Generator) -> tuple[Any, ...]:
    """Two real covariates among twelve. With subjects, each has a slope of its own in a third."""
    X: dict[str, Any] = {f"x{k}": rng.normal(size=n) for k in range(9)}
    X["lot"] = rng.choice(list("abc"), n)
    X |= {name: pd.DataFrame(_walks(n, rng), columns=_AXIS) for name in ("curve", "other")}
    Y = 0.3 * _walks(n, rng) + 0.1 * rng.normal(size=(n, len(_AXIS)))
    Y += np.outer(X["x0"], _BETA) + X["curve"].to_numpy() @ _SURFACE / len(_AXIS)
    groups = None
    if kind == "subjects":
        groups = np.arange(n) // 8
        X["x2"] = rng.normal(size=n)[groups]
        Y += 0.3 * (_walks(n, rng)[groups] + X["x1"][:, None] * _walks(n, rng)[groups])
    if kind.endswith("holes"):
        Y[:, 1:][rng.random((n, len(_AXIS) - 1)) < int(kind[:2]) / 100] = np.nan
    return X, pd.DataFrame(Y, columns=_AXIS), groups


def _run(kind: str, n: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    (X, Y, groups), (new, truth, _) = _simulated(kind, n, rng), _simulated(kind, 200, rng)
    model = fdsel.ForwardRegressor(n_jobs=1).fit(X, Y, groups)
    row = {
        "finds both": float({"x0", "curve"} <= set(model.selected_)),
        "selects a false one": float(bool(set(model.selected_) - {"x0", "curve"})),
    }
    for name, simultaneous in (("new points held", False), ("new curves held", True)):
        lower, upper = model.predict_band(new, simultaneous=simultaneous)
        out = ((truth < lower) | (truth > upper)).to_numpy()
        row[name] = 1 - (out.any(axis=1) if simultaneous else out[truth.notna()]).mean()
    forms = model.terms_.set_index("covariate")["form"]
    for label, name, beta in (("beta held", "x0", _BETA), ("surface held", "curve", _SURFACE)):
        if forms.get(name) == "linear":
            _, lower, upper = model.beta_band(name).to_numpy().T
            row[label] = float(np.all((lower <= beta.ravel()) & (beta.ravel() <= upper)))
    return row


def errors(args: argparse.Namespace) -> None:
    """Selection, and the coverage of 95% bands, on simulated curves."""
    cases = [("independent", 30), ("independent", 200), ("subjects", 96)]
    cases += [("20% holes", 100), ("85% holes", 200)]
    rows = {
        f"{kind}, {n} curves": pd.DataFrame([_run(kind, n, k) for k in range(args.runs)]).mean()
        for kind, n in cases
    }
    show("%", (100 * pd.DataFrame(rows).T).round().rename_axis("Rows"), "curve_response.errors")


def _read(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    spectra = fdsel.read_spectra(folder / f"{name}.csv.gz")
    return spectra.frame.reset_index(drop=True), spectra.table.reset_index(drop=True)


def _tasks(folder: Path) -> Iterator[tuple[str, dict[str, Any], pd.DataFrame, bool]]:
    """The last value says whether the rows are days in order."""
    Y, table = _read(folder, "viscosity")
    yield "viscosity", dict(table), Y, False
    place = pd.read_csv(folder / "aemet_stations.csv.gz")[["altitude", "longitude", "latitude"]]
    temp, rain, wind = (_read(folder, f"aemet_{x}")[0] for x in ("temp", "logprec", "wind_speed"))
    yield "rain", {"temp": temp, **place}, rain, False
    yield "wind", {"temp": temp, "rain": rain, **place}, wind, False
    yield "temperature", dict(place), temp, False
    (Y, table), temp, wind = (_read(folder, f"bike_{x}") for x in ("hum", "temp", "windspeed"))
    yield "humidity", {"temp": temp[0], "wind": wind[0], "weather": table["weather"]}, Y, True
    (Y, table), temp = (_read(folder, f"electricity_{x}") for x in ("previous_demand", "temp"))
    X = {"before": Y, "temp": temp[0], "weekday": table["weekday"].astype(str)}
    yield "electricity", take_rows(X, np.arange(1000)), Y[1:1001].reset_index(drop=True), True
    (Y, table), other = _read(folder, "dti_cca"), _read(folder, "dti_rcst")[0]
    X = {"rcst": other, "case": table["case"].astype(str), "sex": table["sex"]}
    first = np.flatnonzero(table["visit"] == 1)
    yield "brain tracts", take_rows(X, first), Y.iloc[first], False


def _against_ridge(X: dict[str, Any], Y: pd.DataFrame, ordered: bool) -> float:
    """The ridge gives each covariate the same total variance, and tunes one penalty."""
    n, blocks = len(Y), [pd.get_dummies(pd.DataFrame(x), dtype=float) for x in X.values()]
    folds = np.arange(n) * 5 // n if ordered else np.random.default_rng(0).permutation(n) % 5
    squares = np.zeros(2)
    for train, held in ((np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)):
        table = np.hstack([x / (x.iloc[train].var().sum() ** 0.5 or 1) for x in blocks])
        ridge = RidgeCV(np.logspace(-4, 4, 33)).fit(table[train], Y.to_numpy()[train])
        model = fdsel.ForwardRegressor().fit(take_rows(X, train), Y.iloc[train])
        both = np.array([model.predict(take_rows(X, held)), ridge.predict(table[held])])
        squares += np.sum((both - Y.to_numpy()[held]) ** 2, axis=(1, 2))
    return float(np.sqrt(squares[0] / squares[1]))


def accuracy(args: argparse.Namespace) -> None:
    """The RMSE in five folds over a ridge regression's; on the complete rows, and on 30 of them."""
    rows = {}
    for name, X, Y, ordered in _tasks(args.data):
        whole = np.flatnonzero(pd.concat([Y, *X.values()], axis=1).notna().all(axis=1))
        few = (np.sort(np.random.default_rng(k).choice(whole, 30, False)) for k in range(8))
        ratios = [_against_ridge(take_rows(X, at), Y.iloc[at], ordered) for at in (whole, *few)]
        rows[name] = {"all curves": ratios[0], "30 curves": np.exp(np.log(ratios[1:]).mean())}
    table = pd.DataFrame(rows).T.rename_axis("Response")
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    show("RMSE over the ridge's", table.round(2), "curve_response.accuracy")


def speed(args: argparse.Namespace) -> None:
    """On viscosity, beside scikit-fda's linear model of all five factors on ten B-splines."""
    from skfda.ml.regression import LinearRegression
    from skfda.representation.basis import BSplineBasis

    Y, table = _read(args.data, "viscosity")
    y, columns = fdsel.as_curves(Y), pd.get_dummies(table, drop_first=True, dtype=float)
    splines = y.to_basis(BSplineBasis(y.domain_range, n_basis=10))
    fits = {
        "fdsel": lambda: fdsel.ForwardRegressor().fit(table, y),
        "scikit-fda": lambda: LinearRegression().fit(columns, splines),
    }
    seconds = dict.fromkeys(fits, np.inf)
    for name, fit in [*fits.items()] * 2:
        start = perf_counter()
        fit()
        seconds[name] = min(seconds[name], perf_counter() - start)
    show("Seconds", pd.Series(seconds, name="fit").to_frame(), "curve_response.speed")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__, [errors, accuracy, speed], runs=100)
