"""What the study design finds, and whether validation stays honest under it.

python benchmarks/study_design.py [study ...] [--runs N] [--data FOLDER]

FOLDER holds `name.csv.gz` files, itself or in subfolders.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from common import best_time, read_set, run_studies, show, simulate, spectra
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import fdsel
from fdsel.curves.response import any_response
from fdsel.study.find import find_design
from fdsel.study.labels import split_by

MODELS = {
    "ridge": RidgeCV(np.logspace(-6, 3, 10)),
    "kNN": KNeighborsRegressor(2),
    "LMDC": fdsel.LMDCRegressor(model="lm"),
}
REFERENCES = {
    "exact": lambda z: z,
    "rounded": lambda z: z.round(1),
    "coarse": lambda z: (2 * z).round(),
    "classes": lambda z: np.where(z > 0, "high", "low"),
}
SCANS = ("noise", "scatter", "repacking")
AXIS = np.linspace(0, 1, 60)


def mixtures(n: int, rank: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noiseless spectra of `rank` bands, and the standardised amount of the first."""
    bands = np.exp(-(((AXIS - np.linspace(0, 1, rank + 2)[1:-1, None]) / 0.06) ** 2))
    amounts = rng.uniform(size=(n, rank))
    return 1 + amounts @ bands, (amounts[:, 0] - 0.5) * 12**0.5


def scans(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Three shuffled scans of 40 samples, and the sample of each."""
    samples = rng.permutation(np.repeat(np.arange(40), 3))
    X, draws = mixtures(40, 10, rng)[0][samples], rng.normal(size=(6, 120, 1))
    if kind != "noise":
        X = X * (1 + 0.15 * draws[0]) + 0.3 * draws[1] + 0.2 * draws[2] * AXIS
    if kind == "repacking":
        X = X + 0.1 * sum(draws[k + 1] * np.sin(k * np.pi * AXIS) for k in (2, 3, 4))
    return X + 0.003 * rng.normal(size=X.shape), samples


def noise_run(seed: int, data: str, model: str) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    if data == "random walks":
        X, y = rng.normal(size=(200, 60)).cumsum(axis=0), rng.normal(size=200).cumsum()
    else:
        X, samples = scans(data, rng)
        y = rng.normal(size=40).round(1)[samples]
    result = fdsel.evaluate(MODELS[model], X, y, n_repeats=1)
    shuffled = KFold(shuffle=True, random_state=0)
    naive = fdsel.evaluate(MODELS[model], X, y, np.arange(len(y)), cv=shuffled, baseline=False)
    return {"shuffled": naive.r2, "r2": result.r2, "wins": result.useful or result.pls_useful}


def noise_responses(args: argparse.Namespace) -> None:
    """Validated R2 where nothing can be predicted."""
    rows = {}
    for cell in product([*SCANS, "random walks"], MODELS):
        runs = max(2, args.runs // (100 if cell[0] in SCANS else 12))  # walks vary far more
        found = simulate(noise_run, runs, *cell)
        rows[cell] = {
            "runs": runs,
            "R2, shuffled folds": found["shuffled"].mean(),
            "R2, by design": found["r2"].mean(),
            "largest R2": found["r2"].max(),
            "runs that claim a win": found["wins"].sum(),
        }
    show("Noise responses", pd.DataFrame(rows).T.round(2), "study_design.noise")


def _pairs(codes: np.ndarray) -> int:
    sizes = np.bincount(codes)
    return int(sizes @ (sizes - 1))


def _recovery_run(seed: int, kind: str, reference: str) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    X, samples = scans(kind, rng)
    found = find_design(X, any_response(REFERENCES[reference](rng.normal(size=40))[samples], 120))
    right = _pairs(split_by(samples, found.samples))
    joined = _pairs(found.samples)
    return {"recall": right / _pairs(samples), "precision": right / joined if joined else np.nan}


def replicate_recovery(args: argparse.Namespace) -> None:
    """Which pairs of scans are joined, from the values alone."""
    runs = max(2, args.runs // 20)
    rows = {}
    for kind, reference in product(SCANS, REFERENCES):
        found = simulate(_recovery_run, runs, kind, reference).mean()
        rows.setdefault(kind, {})[reference] = "{recall:.2f} / {precision:.2f}".format(**found)
    table = pd.DataFrame(rows).T.rename_axis("Scans differ by")
    show(f"Pairs of replicates found, {runs} runs", table, "study_design.replicates")


def independent_run(seed: int, n: int, rank: int) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    X, z = mixtures(n, rank, rng)
    X, z = X + 0.003 * rng.normal(size=X.shape), z + seed % 2 * 0.3 * rng.normal(size=n)
    rows = np.argsort(z) if seed % 4 < 2 else np.arange(n)
    designs = [find_design(X[rows], any_response(f(z[rows]), n)) for f in REFERENCES.values()]
    return {
        "replicates": np.mean([design.n_samples < n for design in designs]),
        "series or batches": np.mean([not design.independent for design in designs]),
    }


def false_designs(args: argparse.Namespace) -> None:
    """How often independent rows, half of them sorted, are taken for something else."""
    runs, cells = max(4, args.runs // 10), product((20, 60, 200, 2000), (1, 3, 10))
    rows = {cell: simulate(independent_run, runs, *cell).mean() for cell in cells}
    table = (100 * pd.DataFrame(rows).T).agg(["mean", "max"]).T.rename_axis("Taken for")
    show(f"% of {runs} runs x 4 references, over the settings", table, "study_design.false")


def real_designs(args: argparse.Namespace) -> None:
    """What the values alone show in each real set, for the response in its first column."""
    rows = {}
    for path in sorted(args.data.rglob("*.csv.gz")) if args.data else ():
        name, target = path.name.removesuffix(".csv.gz"), pd.read_csv(path, nrows=0).columns[0]
        X, y = read_set(path.parent, name, target)
        if X.shape[1]:
            X = X.interpolate(axis=1, limit_direction="both").fillna(0)
            rows[name] = find_design(X.to_numpy(), any_response(y, len(y))).describe()
    print("\nReal sets", *(f"{name:28} {line}" for name, line in rows.items()), sep="\n")


def design_time(args: argparse.Namespace) -> None:
    """Milliseconds to find the design of independent rows."""
    rows = {}
    for n, p in ((215, 100), (100, 20_000), (20_000, 1000), (100_000, 300)):
        X, z = spectra(n, p)
        for name in ("exact", "rounded", "classes"):
            values, y = X.to_numpy(), any_response(REFERENCES[name](10 * (z - z.mean())), n)
            seconds = best_time(lambda values=values, y=y: find_design(values, y), 0.2)
            rows.setdefault(f"{n} x {p}", {})[name] = 1000 * seconds
    show("Milliseconds to find the design", pd.DataFrame(rows).T, "study_design.time")


STUDIES = [
    noise_responses,
    replicate_recovery,
    false_designs,
    real_designs,
    design_time,
]

if __name__ == "__main__":
    run_studies(__doc__, STUDIES, runs=600)
