"""Filter instruments: where the bands land, what `noise=` buys, speed, intervals and equations.

python benchmarks/filters.py --data FOLDER [absorbers] [noise] [real]

FOLDER holds NAME.csv.gz for the sets below, as for calibration.py. Only `real` needs it.
"""

import argparse
import time

import numpy as np
import pandas as pd
from calibration import split
from common import run_studies, show

import fdsel

AXIS = np.arange(1100.0, 1700, 2)
ANALYTE, INTERFERENT = 1250, 1550
HALF_WIDTH = 20 * np.sqrt(np.log(2))
TASKS = [
    ("tecator", "fat"),
    ("corn", "oil"),
    ("wheat_kernels", "protein"),
    ("nirsoil", "Nt"),
    ("tablets", "assay"),
    ("diesel", "total"),
    ("leaf_ely", "nitrogen"),
]


def mixtures(n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """An analyte; an interferent that overlaps it and has a band of its own; two bystanders."""
    band = {at: np.exp(-(((AXIS - at) / 20) ** 2)) for at in (1150, 1250, 1255, 1400, 1550)}
    pure = [band[ANALYTE], band[1255] + band[INTERFERENT], band[1150], band[1400]]
    amounts = rng.uniform(size=(n, 4))
    values = amounts @ pure + rng.normal(0, 0.02, (n, 1)) + rng.normal(0, 1e-3, (n, len(AXIS)))
    return pd.DataFrame(values, columns=AXIS), amounts[:, 0] + rng.normal(0, 0.01, n)


def meter(**options: object) -> fdsel.LMDCRegressorCV:
    return fdsel.LMDCRegressorCV(filter_instrument=True, n_jobs=1, **options)


def absorbers(_: argparse.Namespace) -> None:
    rows = []
    for seed in range(20):
        for count, noise in ((2, None), (3, None), (3, 0.01)):
            model = meter(bandwidth=10, max_points=count, noise=noise)
            points = model.fit(*mixtures(100, np.random.default_rng(seed))).points_
            off = np.abs(points[:, None] - [ANALYTE, INTERFERENT]).min(axis=0).max()
            rows.append({"bands": count, "noise": noise or 0, "on both": off <= HALF_WIDTH})
    table = pd.DataFrame(rows).groupby(["bands", "noise"]).sum()
    show(
        "Of 20 runs, those with bands within the half maximum of both absorbers",
        table,
        "filters.absorbers",
    )


def noise(_: argparse.Namespace) -> None:
    tecator, rows = fdsel.datasets.load_tecator(), []
    X, fat = tecator.frame, tecator.table["fat"].to_numpy()
    cases = [("tecator", sd, X[:172], fat[:172], X[172:], fat[172:]) for sd in (1e-4, 1e-3, 1e-2)]
    for rng in map(np.random.default_rng, range(10)):
        cases.append(("mixtures", 0.02, *mixtures(100, rng), *mixtures(200, rng)))
    for name, sd, X, y, new, truth in cases:
        row = {"data": name, "noise": sd}
        for label, given in (("without", None), ("with", sd)):
            model = meter(bandwidth=10, max_points=5, noise=given).fit(X, y)
            seen = np.tile(model.transform(new), (20, 1))
            seen += np.random.default_rng(0).normal(0, sd, seen.shape)
            row[label] = np.sqrt(np.mean((model.predict(seen) - np.tile(truth, 20)) ** 2))
        rows.append(row | {"wins": row["with"] < row["without"]})
    show(
        "Five bands: RMSE under noise",
        pd.DataFrame(rows).groupby(["data", "noise"]).mean(),
        "filters.noise",
    )


def _mismatch(model: fdsel.LMDCRegressorCV, rows: pd.DataFrame) -> float:
    """Between `predict` and the equation, which plain Python runs."""
    code, found = compile(model.equation(), "equation", "exec"), []
    for row in rows.to_dict("records"):
        exec(code, scope := {"R": row})
        found.append(scope["y"])
    return float(np.abs(found - model.predict(rows)).max())


def real(args: argparse.Namespace) -> None:
    rows = {}
    fdsel.LMDCRegressorCV().fit(*mixtures(30, np.random.default_rng(0)))  # compiles the kernels
    for name, target in TASKS:
        X, y, new, truth = split(args.data, name, target, 301)
        width = max(np.ptp(X.columns) / 100, 2 * np.median(np.diff(np.sort(X.columns))))
        six, seconds = meter(bandwidth=width, max_points=6), []
        for model in (fdsel.LMDCRegressorCV(n_jobs=1), six):
            start = time.process_time()
            model.fit(X, y)
            seconds.append(time.process_time() - start)
        table = six.predict_table(new)
        line = meter(bandwidth=width, max_points=6, model="lm").fit(X, y)
        readings = pd.DataFrame(line.transform(new), columns=line.points_)
        rows[name] = {
            "default, s": seconds[0],
            "six bands, s": seconds[1],
            "ratio": seconds[1] / seconds[0],
            "covered": truth.between(table["lower"], table["upper"]).mean(),
            "flagged": table["flagged"].mean(),
            "equation, bands": _mismatch(line, readings),
            "equation, points": _mismatch(fdsel.LMDCRegressorCV(model="lm").fit(X, y), new),
        }
    show(
        "One core; 95% intervals; the equation's largest mismatch",
        pd.DataFrame(rows).T,
        "filters.real",
    )


if __name__ == "__main__":
    run_studies(__doc__, [absorbers, noise, real])
