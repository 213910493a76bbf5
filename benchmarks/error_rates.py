"""False alarms and power of every test, and what a study design costs.

python benchmarks/error_rates.py [study ...] [--runs 1000] [--data FOLDER]

`--help` lists the studies, with those of `dependent_rows.py`.
"""

import argparse
from collections.abc import Callable
from functools import wraps

import dependent_rows
import numpy as np
import pandas as pd
from common import run_studies, show, simulate

import fdsel
from fdsel.datasets import make_impact_points

ALPHA = 0.05


def peaks(seed: int, n: int) -> dict[str, bool]:
    """With min_dcor=0, so that the test alone guards against noise."""
    X, noise, _ = make_impact_points(n, 200, points=[], noise=1, random_state=seed)
    rng = np.random.default_rng([1, seed])
    groups = np.repeat(np.arange(n), 3)
    scans = X.to_numpy()[groups] + 0.1 * rng.standard_normal((3 * n, X.shape[1]))
    signal = X.iloc[:, 100].to_numpy() * 5 / np.sqrt(n) + noise

    def finds(*data: object, min_dcor: float = 0.0) -> bool:
        return len(fdsel.LMDCSelector(min_dcor=min_dcor).fit(*data).points_) > 0

    return {
        "noise, defaults": finds(X, noise, min_dcor=0.06),
        "noise, `min_dcor=0`": finds(X, noise),
        "and skewed data": finds(np.exp(X), np.exp(noise)),
        "and triplicates as `groups`": finds(scans, noise[groups], groups),
        "power": finds(X, signal),
    }


def linearity(seed: int, n: int) -> dict[str, bool]:
    X, noise, _ = make_impact_points(n, 100, points=[], noise=1, random_state=seed)
    beta = np.sin(2 * np.pi * X.columns.to_numpy()) + 1
    line = X.to_numpy() @ beta / 100
    line /= 0.55  # about unit variance

    def rejects(y: np.ndarray, **options: object) -> bool:
        return fdsel.linearity_test(X, y, n_bootstrap=999, **options).pvalue <= ALPHA

    y = line + 0.5 * noise
    return {
        "a line, PLS": rejects(y),
        "a line, PCA": rejects(y, basis="pca"),
        "a line, B-splines": rejects(y, basis="bspline"),
        "a given β": rejects(y, beta=beta / 0.55),
        "unequal variance": rejects(line + 0.4 * noise * (0.5 + np.abs(line))),
        "power": rejects(y + 0.25 * line**2),
    }


def large(seed: int, n: int) -> dict[str, bool]:
    """The near-linear form of the linearity test beside the exact one."""
    X, noise, _ = make_impact_points(n, 50, points=[], noise=1, random_state=seed)
    line = X.to_numpy().mean(axis=1) / 0.43
    return {
        f"{name}, {'exact' if exact else 'sampled'}": fdsel.linearity_test(
            X, line + bend * line**2 + noise, n_bootstrap=499, exact=exact, random_state=seed
        ).pvalue
        <= ALPHA
        for name, bend in (("size", 0), ("power", 3.5 / np.sqrt(n)))
        for exact in (True, False)
    }


def terms(seed: int, n: int) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    real, noise = np.sin(2 * np.pi * X[:, 0]), rng.standard_normal(n)
    weak = np.cos(2 * np.pi * X[:, 1]) * 5 / np.sqrt(n)
    heads = rng.random(n) < 1 / (1 + np.exp(-real))
    cases = {
        "Gaussian, REML": (fdsel.AdditiveRegressor(), real + noise),
        "Gaussian, GCV, 4 functions": (
            fdsel.AdditiveRegressor(n_basis=4, criterion="gcv"),
            real + noise,
        ),
        "Poisson": (fdsel.AdditiveRegressor(family="poisson"), rng.poisson(np.exp(real))),
        "binomial": (fdsel.AdditiveClassifier(), heads),
        "power": (fdsel.AdditiveRegressor(), real + weak + noise),
    }
    return {name: m.fit(X, y).terms_["pvalue"][1] <= ALPHA for name, (m, y) in cases.items()}


def _study(
    run: Callable[..., dict[str, bool]], *sizes: int
) -> Callable[[argparse.Namespace], None]:
    @wraps(run)
    def study(args: argparse.Namespace) -> None:
        rates = {f"n = {n}": 100 * simulate(run, args.runs, n).mean() for n in sizes}
        name = run.__name__
        show(f"{name}: % of {args.runs} runs", pd.DataFrame(rates), f"error_rates.{name}")

    return study


STUDIES = [
    *(_study(run, 40, 100, 500) for run in (peaks, linearity, terms)),
    _study(large, 600),
    *dependent_rows.STUDIES,
]

if __name__ == "__main__":
    run_studies(__doc__, STUDIES)
