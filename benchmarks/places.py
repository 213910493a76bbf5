"""How often the intervals of points cover, and what `importance` says of known mixtures.

python benchmarks/places.py [intervals designs mixtures cost] [--runs 400] [--data FOLDER]
"""

import argparse
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import run_studies, show, simulate
from scipy.ndimage import gaussian_filter1d
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge

import fdsel

MODELS = {
    "LMDCRegressorCV (stand-in)": fdsel.LMDCRegressorCV(),
    "Ridge": Ridge(0.01),
    "PLSRegression": PLSRegression(5, scale=False),
}
TASKS = [
    ("tecator", "fat"),
    ("corn", "oil"),
    ("nirsoil", "Nt"),
    ("leaf_ely", "nitrogen"),
    ("grapes", "variety"),
]
TIMED_COMMAND = """
import sys, time
start, spent = time.perf_counter(), []
from fdsel.cli import run
from fdsel.report import needs
def timed(fitted, blocks=needs.importance_blocks):
    began, made = time.perf_counter(), list(blocks(fitted))
    spent.append(time.perf_counter() - began)
    return made
needs.importance_blocks = timed
try:
    run()
finally:
    print(time.perf_counter() - start - sum(spent), sum(spent), file=sys.stderr)
"""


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


def _mixtures(
    rng: np.random.Generator, n: int, reference_error: float, redundant: bool
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Spectra with an offset, a gain and noise; the analyte; and the centres of all the bands.

    The analyte has one band, or two. Two other compounds have one each. All lie anywhere.
    """
    axis, centres = np.linspace(0, 1, 200), np.zeros(4)
    while np.diff(np.sort(centres)).min() < 0.12:
        centres = rng.uniform(0.05, 0.95, 4)
    centres = centres[: 3 + redundant]  # the analyte's are the first, and any fourth
    amounts = rng.uniform(size=(n, 3))
    bands = np.exp(-(((axis - centres[:, None]) / 0.015) ** 2) / 2)
    X = amounts[:, [0, 1, 2, 0][: len(centres)]] @ bands + rng.normal(0.5, 0.1, (n, 1))
    X = rng.normal(1, 0.02, (n, 1)) * X + rng.normal(0, 0.02, X.shape)
    return pd.DataFrame(X, columns=axis), amounts[:, 0] + rng.normal(0, reference_error, n), centres


def _verdicts(seed: int, name: str, n: int, reference_error: float) -> dict[str, float]:
    """A band's verdict is that of the narrowest region which holds it whole."""
    rng, outcome, false = np.random.default_rng(seed), {}, []
    for redundant in (False, True):
        X, y, centres = _mixtures(rng, n, reference_error, redundant)
        table = fdsel.importance(MODELS[name], X, y, progress=False).regions
        start, end = table[["start", "end"]].to_numpy().T[:, :, None]
        holds = (start <= centres - 0.03) & (centres + 0.03 <= end)  # two deviations each way
        touches = (start <= centres + 0.05) & (centres - 0.05 <= end)
        needed = (table["verdict"] == "needed").to_numpy()
        false.append(needed[~touches.any(axis=1)].any())
        if not redundant:
            outcome["lone band needed"] = needed[np.flatnonzero(holds[:, 0])[-1]]
            continue
        named = []
        for band, twin in ((0, 3), (3, 0)):
            row = table[holds[:, band]].iloc[-1]
            by = row["by_start"] - 0.03 <= centres[twin] <= row["by_end"] + 0.03
            named.append((row["verdict"] == "replaceable", by))
        outcome["both twins replaceable"], outcome["each by the other"] = np.all(named, axis=0)
    return outcome | {"any empty region needed": np.mean(false)}


def mixtures(args: argparse.Namespace) -> None:
    rows = {}
    for name in MODELS:
        runs = args.runs // (4 if "stand-in" in name else 16)
        for n, error in ((60, 0.03), (200, 0.03), (200, 0.0)):
            outcomes = simulate(_verdicts, runs, name, n, error)
            rows[name, n, error] = {"runs": runs, **outcomes.mean()}
    table = pd.DataFrame(rows).T.rename_axis(["model", "samples", "reference error"])
    show("Verdicts on simulated mixtures", table, "places.mixtures")


def cost(args: argparse.Namespace) -> None:
    """The time of `fdsel fit`, start-up included, and what the report's importance adds to it."""
    rows = {}
    for name, target in TASKS if args.data else ():
        with TemporaryDirectory() as folder:
            options = [args.data / f"{name}.csv.gz", "--target", target, "--out", f"{folder}/fit"]
            command = [sys.executable, "-c", TIMED_COMMAND, "fit", *options]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
        rest, spent = map(float, done.stderr.split()[-2:])
        rows[name] = {"without (s)": rest, "importance (s)": spent, "added": spent / rest}
    show("What importance adds to fdsel fit", pd.DataFrame(rows).T, "places.cost" if rows else None)


if __name__ == "__main__":
    run_studies(__doc__, [intervals, designs, mixtures, cost], runs=400)
