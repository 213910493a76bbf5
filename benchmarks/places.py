"""How often the intervals of points cover, and what `importance` says of known mixtures.

python benchmarks/places.py [intervals designs] [--runs 400]
"""

import argparse

import numpy as np
import pandas as pd
from common import run_studies, show, simulate
from scipy.ndimage import gaussian_filter1d

import fdsel


def _curves(rng: np.random.Generator, kind: str, n: int, p: int) -> np.ndarray:
    """Brownian motion from a random start, or noise smoothed over 5% of the axis."""
    if kind == "rough":
        return np.cumsum(rng.standard_normal((n, 2 * p)), axis=1)[:, p // 4 : p // 4 + p] / p**0.5
    smooth = gaussian_filter1d(rng.standard_normal((n, 2 * p)), p / 20)[:, p // 2 : p // 2 + p]
    return smooth / smooth.std()


def _located(seed: int, kind: str, n: int, p: int, design: str) -> dict[str, float]:
    """Two true points, each judged by the interval of the nearest chosen one."""
    rng, axis, groups = np.random.default_rng(seed), np.linspace(0, 1, p), None
    X, errors = _curves(rng, kind, n, p), rng.standard_normal(n)
    true = (p * (rng.uniform([0.2, 0.6], [0.4, 0.8]))).astype(int)
    if design == "batches of 10":
        groups = np.arange(n) // 10
        X = (X + _curves(rng, kind, n, p)[groups]) / 2**0.5
        errors = (errors + rng.standard_normal(n)[groups]) / 2**0.5
    y = X[:, true] / X[:, true].std(axis=0) @ [1, rng.choice([-1, 1])] + 0.5 * errors
    if design == "3 scans each":
        X, y = np.repeat(X, 3, axis=0), np.repeat(y, 3)
        X += 1e-3 * rng.standard_normal(X.shape)
    elif design == "5% noise in the curves":
        X += 0.05 * rng.standard_normal(X.shape)
    elif design.endswith("classes"):
        y = pd.qcut(y, int(design[0]), labels=False).astype(str)
    selector = fdsel.RecursiveLMDCSelector(argvals=axis, n_permutations=199).fit(X, y, groups)
    if len(table := selector.intervals_) < 2:
        return {"two points chosen": 0.0}
    near = table.iloc[np.abs(table["point"].to_numpy() - axis[true, None]).argmin(axis=1)]
    return {
        "two points chosen": 1.0,
        "coverage": np.mean((near["low"] <= axis[true]) & (axis[true] <= near["high"])),
        "width": (near["high"] - near["low"]).iloc[seed % 2],
    }


def _coverage(runs: int, cases: list[tuple[str, int, int, str]]) -> pd.DataFrame:
    rows = {}
    for case in cases:
        outcomes = simulate(_located, runs, *case)
        widths = outcomes.pop("width")
        rows[case] = {**outcomes.mean(), "median width": widths.median()}
        rows[case]["90th percentile"] = widths.quantile(0.9)
    return pd.DataFrame(rows).T.rename_axis(["curves", "samples", "channels", "design"])


def intervals(args: argparse.Namespace) -> None:
    sizes = [(n, p) for p in (1001, 101) for n in (60, 500)]
    cases = [(kind, *size, "") for kind in ("rough", "smooth") for size in sizes]
    table = _coverage(args.runs, cases).droplevel("design")
    show("Intervals for two points; the axis has length 1", table, "places.intervals")


def designs(args: argparse.Namespace) -> None:
    names = ("3 scans each", "batches of 10", "2 classes", "3 classes", "5% noise in the curves")
    cases = [(kind, 200, 401, name) for name in names for kind in ("rough", "smooth")]
    table = _coverage(args.runs, cases).droplevel(["samples", "channels"]).swaplevel()
    show("The same with 200 samples of 401 channels", table, "places.designs")


if __name__ == "__main__":
    run_studies(__doc__, [intervals, designs], runs=400)
