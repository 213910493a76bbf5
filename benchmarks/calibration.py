"""The tuned models on real spectra, beside tuned full-spectrum PLS.

python benchmarks/calibration.py --data FOLDER [small] [classes] [intervals] [leaks]

FOLDER holds NAME.csv.gz for the sets below: the responses, then one column per wavelength.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, simulate, spectra
from joblib import Parallel, delayed

import fdsel

RESPONSES = {
    "tecator": "fat water protein",
    "corn": "moisture oil protein starch",
    "wheat_kernels": "protein",
    "nirsoil": "Nt Ciso CEC",
    "tablets": "weight hardness assay",
    "diesel": "bp50 cn d4052 flash freeze total visc",
    "leaf_ely": "water lma nitrogen carbon",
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


def _classes(folder: Path, name: str, target: str, seed: int) -> dict:
    X, y, new, truth = split(folder, name, target, seed)
    y, truth = (labels >= 12 if name == "tecator" else labels.astype(str) for labels in (y, truth))
    result = fdsel.evaluate(fdsel.LMDCClassifierCV(), X, y, test=(new, truth))
    rival = result.pls["accuracy"]
    error = np.sqrt(rival * (1 - rival) / len(truth))
    return {"data": name, "ours": result.accuracy, "PLS + LDA": rival, "its standard error": error}


def classes(args: argparse.Namespace) -> None:
    tasks = [("phoneme", "phoneme"), ("leaf_ely", "species"), ("tecator", "fat")]
    jobs = [(args.data, *task, seed) for task in tasks for seed in range(3)]
    show("test accuracy, mean of three splits", _table(_classes, jobs).groupby("data").mean())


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


def leaks(_: argparse.Namespace) -> None:
    show("R2 with a shuffled response, 20 runs", simulate(_leak, 20).agg(["mean", "sem"]).T)


if __name__ == "__main__":
    run_studies(__doc__, [small, classes, intervals, leaks])
