"""Whether a change of the code leaves every seeded fit as it was.

python benchmarks/freeze.py FILE

The first run stores each estimator's predictions, intervals, flags and summary, under each study
design, in FILE. Later runs list what differs from that, and exit with 1 if anything does.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import spectra
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge

import fdsel

FILTERS = {"filter_instrument": True, "bandwidth": 60, "max_points": 3}
ON_CURVES = {
    "tuned": fdsel.LMDCRegressorCV(max_points=8),
    "tuned gam": fdsel.LMDCRegressorCV(max_points=3, model="gam"),
    "whole": fdsel.LMDCRegressorCV(max_points=None, exclude=[(2300, 2400)]),
    "filters": fdsel.LMDCRegressorCV(**FILTERS, noise=0.001),
    "tuned classes": fdsel.LMDCClassifierCV(max_points=6),
    "filter classes": fdsel.LMDCClassifierCV(**FILTERS),
    "pls": fdsel.PLSRegressorCV(max_components=8),
    "lmdc": fdsel.make_pipeline(fdsel.SNV(), fdsel.LMDCRegressor(n_bootstrap=199)),
    "lmdc ridge": fdsel.LMDCRegressor(model=Ridge()),
    "lmdc classes": fdsel.LMDCClassifier(min_dcor=0.02),
    "lmdc logistic": fdsel.LMDCClassifier(model=LogisticRegression()),
    "recursive": fdsel.RecursiveLMDCSelector(),
    "directions": fdsel.DirectionalRegression(n_components="auto", n_pca=6),
    "sdr": fdsel.make_pipeline(
        fdsel.MSC(),
        fdsel.LMDCSelector(),
        fdsel.SlicedInverseRegression(),
        fdsel.AdditiveRegressor(),
    ),
    "basis": fdsel.make_pipeline(fdsel.BasisExpansion(), fdsel.AdditiveClassifier()),
}
ON_TABLES = {"forward": fdsel.ForwardRegressor(), "forward classes": fdsel.ForwardClassifier()}
SEVERAL = ("tuned", "filters", "pls")


def _designs() -> Iterator[tuple[str, pd.DataFrame, np.ndarray, dict[str, Any]]]:
    (X, y), rng, row = spectra(90, 60), np.random.default_rng(0), np.arange(90)
    yield "plain", X, y, {}
    yield "few", X[:20], y[:20], {}
    yield "skewed", X, np.exp(y), {}
    yield "noise", X, rng.normal(size=90), {}
    yield "outliers", X.mul(row != 5, axis=0), np.where(row == 9, 99, y), {}
    scans = X.iloc[row // 2].reset_index(drop=True) + 0.003 * rng.normal(size=X.shape)
    yield "replicates", scans, y[row // 2], {}
    yield "weighted scans", scans, y[row // 2], {"sample_weight": rng.integers(0, 4, 90)}
    yield "copies", X.iloc[row % 60].reset_index(drop=True), y[row % 60], {}
    yield "batches", X, y + 0.1 * rng.normal(size=9)[row % 9], {"groups": row % 9}
    yield "series", X, y, {"groups": fdsel.study_design(X, y, series=True)}
    yield "large", *spectra(1100, 60), {}


def _table(X: pd.DataFrame) -> dict[str, Any]:
    dose = X.iloc[:, 13].to_numpy() * np.where(np.arange(len(X)) % 17, 1, np.nan)
    return {"spectrum": X, "dose": dose, "site": np.where(X.iloc[:, 40] > 1, "a", "b")}


def _outputs(model: BaseEstimator, X: Any, y: Any, new: Any, given: dict[str, Any]) -> list[Any]:
    """The numbers, and the words."""
    try:
        model = clone(model).fit(X, y, **given)
    except (ValueError, TypeError) as error:
        return [[], type(error).__name__]
    words = model.summary() if hasattr(model, "summary") else ""
    if not hasattr(model, "predict_table"):
        return [np.ravel(model.transform(new)).tolist(), words]
    table = pd.get_dummies(model.predict_table(new)).astype(float)
    return [table.to_numpy().ravel().tolist(), f"{list(table)} {words}"]


def outputs() -> dict[str, list[Any]]:
    new, results = spectra(12, 60, seed=1)[0].mul(np.linspace(0.8, 1.5, 12), axis=0), {}
    for design, X, y, given in _designs():
        for name, model in (ON_CURVES | ON_TABLES).items():
            target = np.digitize(y, np.quantile(y, [0.2, 0.6])) if is_classifier(model) else y
            old, other = (_table(X), _table(new)) if name in ON_TABLES else (X, new)
            results[f"{name}, {design}"] = _outputs(model, old, target, other, given)
        two = pd.DataFrame({"a": y, "b": X.iloc[:, 20].mask(np.arange(len(y)) % 7 == 0)})
        for name in SEVERAL:
            results[f"{name}, {design}, two"] = _outputs(ON_CURVES[name], X, two, new, given)
    X, y = spectra(60, 60)
    for name in ("tuned", "filters", "whole", "tuned classes"):
        target = y > 0.3 if "classes" in name else y
        result = fdsel.evaluate(ON_CURVES[name], X, target, n_folds=3, n_repeats=1, frontier=True)
        frontiers = (x.drop(columns="basis") for x in (result.frontier, result.model.frontier_))
        numbers = np.concatenate([x.to_numpy(float).ravel() for x in frontiers])
        results[f"{name}, evaluated"] = [numbers.tolist(), result.verdict]
    return results


def _same(old: list[Any], new: list[Any]) -> bool:
    alike = len(old[0]) == len(new[0]) and np.allclose(old[0], new[0], 1e-7, 1e-9, equal_nan=True)
    return bool(alike and old[1] == new[1])


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    path, now = Path(sys.argv[1]), outputs()
    if not path.exists():
        path.write_text(json.dumps(now))
        sys.exit(print(f"Stored {len(now)} fits."))
    before = json.loads(path.read_text())
    changed = [name for name in now if not _same(before[name], now[name])]
    print(f"{len(changed)} of {len(now)} fits differ", *changed, sep="\n")
    sys.exit(bool(changed))
