"""The size, coverage, power and speed of `effect_test`, and what it finds in real curves.

python benchmarks/effects.py [study ...] [--runs N] [--data FOLDER]

FOLDER holds viscosity.csv.gz and emotion_eeg.csv.gz.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from common import best_time, run_studies, show, simulate
from scipy.signal import lfilter

import fdsel

ALPHA, AXIS = 0.05, np.linspace(0, 1, 50)
BUMP = np.exp(-(((AXIS - 0.6) / 0.08) ** 2))
DESIGNS = [
    "60 independent rows", "12 independent rows", "a confounder", "a confounder, skewed noise",
    "a confounder, 20% holes", "unnamed triplicates", "4 batches", "AR(1), 0.5", "random walks",
    "16 subjects, own levels", "16 subjects, one dose each", "8 subjects, own slopes",
    "16 subjects, own slopes", "16 subjects, own slopes, numeric",
    "16 subjects, own slopes, a confounder, 20% holes",
]  # fmt: skip
Study = tuple[np.ndarray, pd.DataFrame, np.ndarray | None]


def smooth(n: int, rng: np.random.Generator, skewed: bool = False) -> np.ndarray:
    """Noise curves of variance 1."""
    bands = np.exp(-(((AXIS - np.linspace(0, 1, 20)[:, None]) / 0.06) ** 2))
    amounts = rng.exponential(size=(n, 20)) - 1 if skewed else rng.normal(size=(n, 20))
    return amounts @ bands / np.linalg.norm(bands, axis=0)


def unrelated(design: str, rng: np.random.Generator) -> Study:
    """Curves that depend on age but, on average, not on the dose; the table; and the groups."""
    count = int(design.split()[0]) if design[0].isdigit() else 60
    size = 8 if "subjects" in design else 15 if "batches" in design else 1
    n, groups = count * size, np.repeat(np.arange(count), size)
    X, (dose, age) = smooth(n, rng, "skewed" in design), rng.normal(size=(2, n))
    if "subjects" in design and "numeric" not in design:
        dose = dose[groups] if "one dose" in design else np.resize([-1.0, 1.0], n)
    if "batches" in design:
        dose = dose + rng.normal(size=count)[groups]
    if "confounder" in design:
        dose = dose + age
    if size > 1:
        X += smooth(count, rng)[groups]
    if "slopes" in design:
        X += smooth(count, rng)[groups] * dose[:, None]
    if design.startswith(("AR", "random")):
        memory = 0.5 if design.startswith("AR") else 1.0
        X, dose = (lfilter([1], [1, -memory], x, axis=0) for x in (X, dose))
    X += 2 * age[:, None] * np.sin(3 * AXIS)
    if "triplicates" in design:
        rows = rng.permutation(n) // 3
        X, dose, age = X[rows] + 0.05 * rng.normal(size=X.shape), dose[rows], age[rows]
    if "holes" in design:
        X[(rng.random((n, 5)) < 0.2).repeat(10, axis=1)] = np.nan
    return X, pd.DataFrame({"dose": dose, "age": age}), groups if size > 1 else None


def error_run(seed: int, design: str) -> dict[str, float]:
    X, table, groups = unrelated(design, np.random.default_rng(seed))
    test = partial(
        fdsel.effect_test, table=table, of="dose", adjust="age", groups=groups, n_permutations=199
    )
    real = test(X + table[["dose"]].to_numpy() * BUMP)
    return {
        "size": test(X).pvalue <= ALPHA,
        "size, dcor": np.nan if "holes" in design else test(X, method="dcor").pvalue <= ALPHA,
        "coverage": ((real.effect["lower"] <= BUMP) & (real.effect["upper"] >= BUMP)).all(),
        "power": real.pvalue <= ALPHA,
    }


def peaks_run(seed: int, design: str) -> dict[str, bool]:
    X, table, groups = unrelated(design, np.random.default_rng(seed))
    selector = fdsel.LMDCSelector(min_dcor=0, n_permutations=199)

    def selects(curves: np.ndarray, adjust: pd.Series | None) -> bool:
        return len(selector.fit(curves, table["dose"], groups, adjust=adjust).points_) > 0

    return {
        "not adjusted": selects(X, None),
        "adjusted": selects(X, table["age"]),
        "adjusted, power": selects(X + table[["dose"]].to_numpy() * BUMP, table["age"]),
    }


def peaks(args: argparse.Namespace) -> None:
    """The % of runs in which `LMDCSelector` selects anything."""
    designs = ["a confounder", "20 rows, a confounder", "16 subjects, own slopes, a confounder"]
    rates = {x: 100 * simulate(peaks_run, args.runs, x).mean() for x in designs}
    show(f"% of {args.runs} runs", pd.DataFrame(rates).T.rename_axis("Rows"), "effects.peaks")


def errors(args: argparse.Namespace) -> None:
    """In % of the runs."""
    rates = {x: 100 * simulate(error_run, args.runs, x).astype(float).mean() for x in DESIGNS}
    show(f"% of {args.runs} runs", pd.DataFrame(rates).T.rename_axis("Rows"), "effects.errors")


def real(args: argparse.Namespace) -> None:
    """Each factor, adjusted for the others."""
    if args.data is None:
        return
    rows = {}
    for name, first, groups in (("viscosity", 5, None), ("emotion_eeg", 4, "subject")):
        table = pd.read_csv(args.data / f"{name}.csv.gz")
        factors = table.columns[:first].drop(groups or [])
        for of in factors:
            result = fdsel.effect_test(
                table.iloc[:, first:], table, of, adjust=factors.drop(of), groups=groups
            )
            spans = (f"{a:g}-{b:g}" for a, b in result.regions[["start", "end"]].to_numpy())
            rows[name, of] = {"p": result.pvalue, "regions": ", ".join(spans)}
    show("Real curves", pd.DataFrame(rows).T.rename_axis(["Set", "Factor"]), "effects.real")


def speed(_: argparse.Namespace) -> None:
    """Seconds for 200 curves of 2,000 points, two covariates to adjust for, and 999 draws."""
    rng = np.random.default_rng(0)
    X, table = rng.normal(size=(200, 2000)), {name: rng.normal(size=200) for name in "abc"}
    test = partial(fdsel.effect_test, X, table, "a", adjust=["b", "c"])
    times = {
        method: {
            name: best_time(partial(test, groups=groups, method=method))
            for name, groups in (("independent", None), ("20 subjects", np.arange(200) // 10))
        }
        for method in ("linear", "dcor")
    }
    show("Seconds", pd.DataFrame(times).rename_axis("Rows"), "effects.speed")


if __name__ == "__main__":
    run_studies(__doc__, [errors, peaks, real, speed])
