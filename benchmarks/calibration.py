"""The tuned models on real spectra, beside tuned full-spectrum PLS.

python benchmarks/calibration.py --data FOLDER [small] [classes] [dependence] [intervals] [leaks]

FOLDER holds NAME.csv.gz for the sets below: the responses, then one column per wavelength.
"""

import argparse
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, simulate, spectra
from joblib import Parallel, delayed
from scipy.ndimage import gaussian_filter1d
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fdsel
from fdsel.calibration import point_search, sparse_models
from fdsel.calibration.pretreatment import Pretreated, candidate_pretreatments
from fdsel.calibration.tuned_pls import TunedPLS
from fdsel.curves.response import class_response
from fdsel.numerics.arrays import standardize
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.dcov.peaks import local_maxima
from fdsel.numerics.regression.recursion import LEADING_PEAKS, Deflation, best_of
from fdsel.study.design import StudyDesign

RESPONSES = {
    "tecator": "fat water protein",
    "corn": "moisture oil protein starch",
    "wheat_kernels": "protein",
    "nirsoil": "Nt Ciso CEC",
    "tablets": "weight hardness assay",
    "diesel": "bp50 cn d4052 flash freeze total visc",
    "leaf_ely": "water lma nitrogen carbon",
}
LABELS = {
    "grapes": "variety",
    "leaf_ely": "species",
    "olive_oil_mir": "country",
    "phoneme": "phoneme",
    "strawberry": "label",
}
TASKS = [(name, target) for name, targets in RESPONSES.items() for target in targets.split()]


def split(folder: Path, name: str, target: str, seed: int, n: int | None = None) -> tuple[Any, ...]:
    """70% of the distinct spectra to train on, cut to `n`, and the rest to test."""
    X, y = read_set(folder, name, target)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~X.duplicated()))
    train, test = np.split(rows, [len(rows) * 7 // 10])
    return X.iloc[train[:n]], y.iloc[train[:n]], X.iloc[test], y.iloc[test]


def _table(run: Callable[..., dict], jobs: list[tuple]) -> pd.DataFrame:
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(run)(*job) for job in jobs))


def _small(folder: Path, name: str, target: str, seed: int, n: int) -> dict:
    X, y, new, truth = split(folder, name, target, seed, n)
    result = fdsel.evaluate(fdsel.LMDCRegressorCV(), X, y, test=(new, truth))
    return {"data": name, "target": target, "n": n, "ours": result.rmse, "pls": result.pls["rmse"]}


def small(args: argparse.Namespace) -> None:
    sizes = [(task, n) for task in TASKS for n in (40, 60, 100) if task[0] != "corn" or n < 100]
    jobs = [(args.data, *task, seed, n) for task, n in sizes for seed in (101, 102, 103)]
    means = _table(_small, jobs).groupby(["data", "target", "n"]).mean()
    ratios = means["ours"] / means["pls"]
    show("RMSE / PLS, each over three splits", ratios.unstack())
    print(f"median {ratios.median():.3f}, worst {ratios.max():.3f}")


def _svm(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, folds: list) -> np.ndarray:
    """A support vector machine with its pretreatment, kernel, width and C tuned on the folds."""
    warnings.simplefilter("ignore", ConvergenceWarning)  # of hopeless settings, which then lose
    axis, found = X.columns.to_numpy(), []
    for pretreatment in candidate_pretreatments(axis, np.ones(len(axis), bool))[::2]:
        scaler = StandardScaler().fit(Pretreated(X.to_numpy())(pretreatment))
        A, B = (scaler.transform(Pretreated(table.to_numpy())(pretreatment)) for table in (X, new))
        both, p = np.vstack([A, B]), A.shape[1]
        widths = (0.01, 0.1, 1)
        for K in (both @ A.T / p, *(rbf_kernel(both, A, gamma=width / p) for width in widths)):
            for C in (1, 10, 100, 1000):
                svm = SVC(kernel="precomputed", C=C, max_iter=100_000)
                score = cross_val_score(svm, K[: len(A)], y, cv=folds).mean()
                if not found or score > found[0]:
                    found = [score, svm, K]
    _, svm, K = found
    return svm.fit(K[: len(X)], y).predict(K[len(X) :])


def class_split(folder: Path, name: str, seed: int) -> tuple[Any, ...]:
    """70% of the samples to train on, with the sample of each row; and the rest to test."""
    X, y = read_set(folder, name, LABELS[name])
    X, y = X[~X.duplicated()], y[~X.duplicated()].astype(str)
    samples = read_set(folder, name, "sample")[1][y.index] if name == "olive_oil_mir" else y.index
    folds = StratifiedGroupKFold(10, shuffle=True, random_state=seed).split(X, y, samples)
    test = np.isin(np.arange(len(y)), np.concatenate([held for _, held in folds][:3]))
    return X[~test], y[~test], np.asarray(samples)[~test], X[test], y[test]


def others_tried(X: pd.DataFrame, y: pd.Series, samples: np.ndarray, new: pd.DataFrame) -> dict:
    """What tuned PLS-DA and a tuned SVM predict."""
    labels, axis = class_response(y, len(y)), X.columns.to_numpy()
    design = StudyDesign(np.unique(samples, return_inverse=True)[1])
    pls = TunedPLS(candidate_pretreatments(axis, np.ones(len(axis), bool)))
    codes = pls.fit_predict(X.to_numpy(), labels, design, new.to_numpy())
    folds = design.splits(labels, 5, np.random.default_rng(0))
    return {"PLS-DA": np.asarray(labels.classes)[codes], "SVM": _svm(X, y, new, folds)}


def _classes(folder: Path, name: str, seed: int) -> dict:
    X, y, samples, new, truth = class_split(folder, name, seed)
    model = fdsel.LMDCClassifierCV().fit(X, y, samples)
    whole = fdsel.LMDCClassifierCV(max_points=None).fit(X, y, samples)
    table = model.predict_table(new)
    found = {"default": table["prediction"], "all points": whole.predict(new)}
    found |= others_tried(X, y, samples, new)
    errors = {key: 100 * np.mean(np.asarray(labels) != truth) for key, labels in found.items()}
    expected = 100 * (1 - table["probability"].mean())
    return {"data": name, **errors, "default expects": expected, "points": len(model.points_)}


def classes(args: argparse.Namespace) -> None:
    jobs = [(args.data, name, seed) for name in LABELS for seed in range(3)]
    table = _table(_classes, jobs).groupby("data").mean()
    table.loc["mean"] = table.mean()
    show(
        "% of test rows misclassified, mean of three splits", table.round(1), "calibration.classes"
    )


def _squared_correlation(X: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    return np.mean((standardize(residuals).T @ standardize(X) / len(X)) ** 2, axis=0)


def _peak_path(
    X: np.ndarray, guides: np.ndarray, most: int, rows: np.ndarray
) -> tuple[list[int], np.ndarray]:
    """Recursive LMDC: each point is the best of the leading peaks of distance correlation."""
    state, left = Deflation(X[rows], guides[rows]), []
    while len(left) < most and (gains := state.gains()).max() > 0:
        curve = dcor_columns(state.columns, vector_variable(state.residuals[:, 0]), 1)
        peaks = local_maxima(curve, [slice(0, len(curve))], gains >= 0)[:LEADING_PEAKS]
        state.take(best_of(gains, peaks))
        left.append(state.unexplained)
    return state.chosen, np.array(left)


VARIANTS = {
    "fdsel": nullcontext,
    "no distance correlation": partial(
        patch.object, sparse_models, "_dependence", _squared_correlation
    ),
    "also in the point search": partial(patch.object, point_search, "_path", _peak_path),
}


def _dependence(folder: Path, name: str, target: str, seed: int) -> dict:
    if name.startswith("simulated"):
        rng = np.random.default_rng(seed)
        values = gaussian_filter1d(rng.standard_normal((650, 200)), 3, axis=1)
        a, b, noise = *standardize(values[:, [50, 140]]).T, 0.2 * rng.standard_normal(650)
        y = {"line": a + b, "U shape": a**2 + b, "classes": np.abs(a) + noise > 0.7}[target]
        y = y if target == "classes" else y + noise
        X, y, new, truth = values[:150], y[:150], values[150:], y[150:]
    else:
        X, y, new, truth = split(folder, name, target, seed, 150)
    found = {"data": name, "response": target}
    for variant, context in VARIANTS.items():
        with context():
            if target == "classes":
                found[variant] = 1 - fdsel.LMDCClassifierCV().fit(X, y).score(new, truth)
            else:
                found[variant] = np.sqrt(1 - fdsel.LMDCRegressorCV().fit(X, y).score(new, truth))
    return found


def dependence(args: argparse.Namespace) -> None:
    kinds = ("line", "U shape", "classes")
    jobs = [(args.data, "simulated", kind, seed) for kind in kinds for seed in range(3)]
    jobs += [(args.data, name, y.split()[-1], 301) for name, y in RESPONSES.items() if args.data]
    table = _table(_dependence, jobs).groupby(["data", "response"]).mean()
    real = table.drop(index="simulated")
    table.loc[("real", "geometric mean"), :] = np.exp(np.log(real).mean())
    show(
        "Test RMSE over the response's deviation, or the share misclassified",
        table,
        "calibration.dependence",
    )


def _intervals(folder: Path, name: str, target: str, kind: type) -> dict:
    X, y, new, truth = split(folder, name, target, 201)
    model, place = kind().fit(X, y), np.linspace(0, 1, X.shape[1])
    table = model.predict_table(new)
    band = X.std().mean() * np.exp(-(((place - 0.37) / 0.02) ** 2))
    return {
        "model": kind.__name__,
        "covered": truth.between(table["lower"], table["upper"]).mean(),
        "flagged": table["flagged"].mean(),
        "flagged with a foreign band": model.predict_table(new + band)["flagged"].mean(),
    }


def intervals(args: argparse.Namespace) -> None:
    jobs = [
        (args.data, *task, kind)
        for task in TASKS
        for kind in (fdsel.LMDCRegressorCV, fdsel.LMDCRegressor)
    ]
    show(
        "% of test rows, mean over the responses",
        100 * _table(_intervals, jobs).groupby("model").mean(),
    )


def _leak(seed: int) -> dict[str, float]:
    (X, y), rng = spectra(40, 60, seed), np.random.default_rng(seed)
    y, rows, found = rng.permutation(y), np.repeat(np.arange(40), 3), {}
    scans = X.iloc[rows] + 0.001 * rng.standard_normal((120, 60))
    for model in (fdsel.LMDCRegressorCV(), fdsel.LMDCRegressor()):
        for label, data in (("single", (X, y)), ("triplicates", (scans, y[rows], rows))):
            result = fdsel.evaluate(model, *data, baseline=False, n_folds=3, n_repeats=1)
            found[f"{type(model).__name__}, {label}"] = result.r2
    return found


def _selects(seed: int, n: int) -> dict[str, bool]:
    X, y = spectra(n, 150, seed)[0], np.random.default_rng([1, seed]).normal(size=n)
    return {"selects": len(fdsel.LMDCRegressorCV(n_jobs=1).fit(X, y).points_) > 0}


def null(args: argparse.Namespace) -> None:
    """How often the tuned model selects any point for a response that is pure noise."""
    runs = args.runs // 5
    rates = {f"n = {n}": 100 * simulate(_selects, runs, n).mean() for n in (20, 60, 200)}
    show(f"% of {runs} runs", pd.DataFrame(rates), "calibration.null")


def leaks(_: argparse.Namespace) -> None:
    show("R2 with a shuffled response, 20 runs", simulate(_leak, 20).agg(["mean", "sem"]).T)


if __name__ == "__main__":
    run_studies(__doc__, [small, classes, dependence, intervals, null, leaks])
