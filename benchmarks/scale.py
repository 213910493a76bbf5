"""Every public feature at every size, with peak memory; then through every interface.

python benchmarks/scale.py [sizes] [interfaces] [largest]

Each measurement runs in its own forked process. Linux only.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import best_time, run_studies, show, spectra
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline

import fdsel

SIZES = [(215, 100), (100, 20_000), (2000, 1000), (20_000, 1000)]
Call = Callable[[Any, np.ndarray], Any]


def _few(X: Any) -> Any:
    return X[:, :: X.shape[1] // 10]


def _labels(y: np.ndarray) -> np.ndarray:
    return y > np.median(y)


ESTIMATORS = {
    "Derivative": fdsel.Derivative(order=2),
    "SNV": fdsel.SNV(),
    "MSC": fdsel.MSC(),
    "BasisExpansion, pca": fdsel.BasisExpansion(basis="pca"),
    "LMDCSelector": fdsel.LMDCSelector(),
    "RecursiveLMDCSelector": fdsel.RecursiveLMDCSelector(),
    "LMDCRegressor": fdsel.LMDCRegressor(),
    "LMDCClassifier": fdsel.LMDCClassifier(),
    "LMDCRegressorCV": fdsel.LMDCRegressorCV(),
    "LMDCClassifierCV": fdsel.LMDCClassifierCV(),
    "PLSRegressorCV": fdsel.PLSRegressorCV(),
    "DirectionalRegression": fdsel.DirectionalRegression(n_pca=12),
}


def _fit(estimator: Any, X: Any, y: np.ndarray) -> Any:
    model = clone(estimator)
    y = _labels(y) if "Classifier" in repr(model) else y
    return model.fit(X, y) if hasattr(model, "predict") else model.fit_transform(X, y)


FUNCTIONS: dict[str, Call] = {
    "dcor_curve": fdsel.dcor_curve,
    "linearity_test": fdsel.linearity_test,
}
FEATURES: dict[str, Call] = {
    **FUNCTIONS,
    "dcor_curve, two responses": lambda X, y: fdsel.dcor_curve(X, np.column_stack([y, X[:, 0]])),
    "dcor_test, curves": fdsel.dcor_test,
    **{name: partial(_fit, estimator) for name, estimator in ESTIMATORS.items()},
    "DR refined, 10 points": lambda X, y: fdsel.DirectionalRegression(refine=True).fit(_few(X), y),
    "DR clustered, 10 points": lambda X, y: fdsel.DirectionalRegression(method="cluster").fit(
        _few(X), y
    ),
    "AdditiveRegressor, 10 points": lambda X, y: fdsel.AdditiveRegressor().fit(_few(X), y),
    "ForwardRegressor, a curve and 10 points": lambda X, y: fdsel.ForwardRegressor().fit(
        {"curve": pd.DataFrame(X, columns=np.arange(X.shape[1]) / 2), **dict(enumerate(_few(X).T))},
        y,
    ),
    "LMDCRegressorCV, six filters": partial(
        _fit, fdsel.LMDCRegressorCV(filter_instrument=True, max_points=6)
    ),
    "Resample, 10% holes": lambda X, y: fdsel.Resample().fit_transform(
        np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    ),
    "evaluate, LMDCRegressor and PLS": lambda X, y: fdsel.evaluate(
        fdsel.LMDCRegressor(), X, y, n_repeats=1
    ),
    "peer: scikit-learn PLS, one fit": lambda X, y: PLSRegression(15, scale=False).fit(X, y),
}


def _mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _isolated(call: Callable[[], Any]) -> tuple[float, float, float]:
    """Seconds, the extra memory that the call needs, and the peak of the whole process."""
    receive, send = multiprocessing.Pipe(False)
    if not (child := os.fork()):  # multiprocessing's children would count as workers
        try:
            before, seconds = _mebibytes("VmRSS"), best_time(call, 0.1, 5)
            send.send((seconds, _mebibytes("VmHWM") - before, _mebibytes("VmHWM")))
        finally:
            os._exit(0)
    send.close()
    os.waitpid(child, 0)
    return receive.recv()


def _warm_up() -> None:
    X, y = spectra(60, 30)
    for call in FEATURES.values():
        call(X.to_numpy(), y)


def sizes(_: argparse.Namespace) -> None:
    _warm_up()
    table = {}
    for n, p in SIZES:
        frame, y = spectra(n, p)
        found = {
            name: _isolated(partial(call, frame.to_numpy(), y)) for name, call in FEATURES.items()
        }
        table[f"{n} x {p}"] = {
            name: f"{1000 * s:.{int(s < 0.01)}f} ({extra:.0f})"
            for name, (s, extra, _) in found.items()
        }
    show("milliseconds (extra MiB)", pd.DataFrame(table), "scale.sizes")


def _interleaved(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Taking turns keeps a drift in the machine's speed from favouring one interface."""
    rounds, start = [], time.perf_counter()
    while len(rounds) < 3 or (len(rounds) < 50 and time.perf_counter() - start < 2):
        rounds.append({name: timeit.timeit(call, number=1) for name, call in calls.items()})
    return (1000 * pd.DataFrame(rounds).min()).to_dict()


def interfaces(_: argparse.Namespace) -> None:
    quick = {
        name: estimator
        for name, estimator in ESTIMATORS.items()
        if "CV" not in name and "Recursive" not in name
    }
    summary = {}
    for n, p in SIZES[:3]:
        frame, y = spectra(n, p)
        inputs = {
            "array": frame.to_numpy(),
            "DataFrame": frame,
            "FDataGrid": fdsel.as_curves(frame),
            "DataArray": fdsel.to_xarray(frame),
        }
        rows = {}
        for name in [*FUNCTIONS, *quick]:
            calls = {kind: partial(FEATURES[name], X, y) for kind, X in inputs.items()}
            if name in quick:
                calls["Pipeline"] = partial(_fit, make_pipeline(quick[name]), inputs["array"], y)
            rows[name] = _interleaved(calls)
        model = fdsel.LMDCRegressor().fit(frame, y)
        calls = {kind: partial(model.predict, X) for kind, X in inputs.items()}
        rows["predict"] = _interleaved(
            calls | {"Pipeline": partial(make_pipeline(model).predict, inputs["array"])}
        )
        table = pd.DataFrame(rows).T
        show(f"{n} x {p}: milliseconds", table)
        added = table.drop(columns="array").sub(table["array"], axis=0)
        summary[f"{n} x {p}"] = added.median().round(2)
        with tempfile.TemporaryDirectory() as folder:
            frame.assign(y=y).to_csv(path := f"{folder}/a.csv", index=False, float_format="%.8g")
            command = partial(
                subprocess.run,
                [sys.executable, "-m", "fdsel", "select", path, "--target=y"],
                check=True,
                capture_output=True,
            )
            summary[f"{n} x {p}"]["`fdsel select`, in all"] = 1000 * best_time(command)
    show("milliseconds beyond an array's", pd.DataFrame(summary).T, "scale.interfaces")


def largest(_: argparse.Namespace) -> None:
    _warm_up()
    rows = {}
    for name, n, p in (
        ("LMDCRegressor", 10_000, 300),
        ("LMDCRegressor", 100_000, 300),
        ("LMDCRegressorCV", 100, 20_000),
        ("LMDCRegressorCV", 20_000, 1000),
    ):
        rows[f"{name}, {n} x {p}"] = _isolated(partial(FEATURES[name], *spectra(n, p)))
    X, y, _ = fdsel.datasets.make_mixed_covariates(5000, n_curves=20, n_scalars=1000)
    rows["ForwardRegressor, 5000 rows, 20 curves, 1000 scalars"] = _isolated(
        lambda: fdsel.ForwardRegressor().fit(X, y)
    )
    show(
        "the largest fits",
        pd.DataFrame(rows, ["seconds", "extra MiB", "peak MiB"]).T,
        "scale.largest",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__, [largest, sizes, interfaces])
