"""How well `check` tells faults from sound batches, and how well `transfer` moves a model.

    python benchmarks/maintenance.py --data FOLDER [transfers checks choices speed]

FOLDER holds NAME.csv.gz for each of `SETS`, and in `transfer/` the same samples on several
instruments, with `tasks.csv`: source, destination, target and baseline_rmse.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, spectra

import fdsel
from fdsel.numerics.spanning import kennard_stone

SETS = [
    ("tecator", "fat"),
    ("corn", "oil"),
    ("corn", "protein"),
    ("wheat_kernels", "protein"),
    ("nirsoil", "Nt"),
    ("tablets", "assay"),
    ("diesel", "cn"),
    ("leaf_ely", "water"),
    ("cassava_carotene", "tbc"),
    ("challenge2021", "y"),
    ("milk_mir", "protein"),
    ("orange_juice", "saccharose"),
    ("tablet_nir", "active"),
    ("wheat_idrc2016", "protein"),
]
BATCH = 20


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


@cache
def source_model(folder: Path, name: str, target: str) -> fdsel.LMDCRegressorCV:
    (X, y), split = read_set(folder, name, target), split_column(folder, name)
    return fdsel.LMDCRegressorCV().fit(X[split == "train"], y[split == "train"])


def split_column(folder: Path, name: str) -> np.ndarray:
    return pd.read_csv(folder / f"{name}.csv.gz", usecols=["split"])["split"].to_numpy()


def transfers(args: argparse.Namespace) -> None:
    """Kennard-Stone standards. Ratios are to tuned PLS behind a ten-standard SST."""
    folder, rows = args.data / "transfer", []
    for task in pd.read_csv(folder / "tasks.csv").itertuples():
        model, split = (
            source_model(folder, task.source, task.target),
            split_column(folder, task.source),
        )
        (X, y), (Z, _) = (read_set(folder, x, task.target) for x in (task.source, task.destination))
        pool = np.flatnonzero(split == ("transfer" if "transfer" in split else "train"))
        test, truth = Z[split == "test"], y[split == "test"]
        for count in (10, 5, 3):
            at = pool[kennard_stone(X.to_numpy()[pool], count)]
            for name, given in (("source", X), ("y", y)):
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", UserWarning)
                    moved = fdsel.transfer(model, Z.iloc[at], **{name: given.iloc[at]})
                table = moved.predict_table(test)
                error = rmse(table["prediction"] - truth)
                rows.append(
                    {
                        "task": f"{task.source} > {task.destination}: {task.target}",
                        "given": name,
                        "standards": count,
                        "ratio": error / task.baseline_rmse,
                        "coverage": truth.between(table["lower"], table["upper"]).mean(),
                        "width / 4 RMSE": (table["upper"] - table["lower"]).median() / 4 / error,
                        "flagged": table["flagged"].mean(),
                        "check": fdsel.check(moved, test, truth).status,
                        "no drift": fdsel.check(moved, test).holds,
                    }
                )
    table = pd.DataFrame(rows).set_index(["given", "standards", "task"]).sort_index()
    show("Ten standards", table.xs(10, level="standards"))
    groups = table.groupby(["given", "standards"])
    summary = {
        "Geometric mean ratio": groups["ratio"].agg(lambda x: np.exp(np.log(x.clip(0.25)).mean())),
        "Worst ratio": groups["ratio"].max(),
        "% in the 95% interval": 100 * groups["coverage"].mean(),
        "On the worst task": 100 * groups["coverage"].min(),
        "% flagged": 100 * groups["flagged"].mean(),
    }
    show("All tasks", pd.DataFrame(summary), "maintenance.transfers")


def _splits(folder: Path, repeats: int) -> Iterator[tuple[str, pd.DataFrame, pd.Series, int]]:
    """One scan of each sample, shuffled, and how many of them to calibrate on."""
    for name, target in SETS:
        X, y = read_set(folder, name, target)
        firsts = np.unique(fdsel.study_design(X, y, series=False).samples, return_index=True)[1]
        for seed in range(repeats):
            rows = np.random.default_rng(200 + seed).permutation(firsts)[:550]
            yield f"{name} {target}", X.iloc[rows], y.iloc[rows], min(150, len(rows) * 5 // 8)


def _status(model: fdsel.LMDCRegressorCV, *given: np.ndarray) -> str:
    try:
        return fdsel.check(model, *given).status
    except ValueError:  # spectra so alike that they pass for scans of one sample
        return "refused"


def checks(args: argparse.Namespace) -> None:
    """The share of batches of 20 that fail. A narrow batch comes from one fifth of the samples."""
    rows, rng = [], np.random.default_rng(0)
    for name, X, y, size in _splits(args.data, 3):
        model = fdsel.LMDCRegressorCV().fit(X[:size], y.iloc[:size])
        X, y = X[size:].to_numpy(), y.to_numpy()[size:]
        error, fifth = rmse(errors := model.predict(X) - y), max(len(y) // 5, 8)
        harm = abs(np.mean(model.predict(1.02 * X) - model.predict(X))) / error
        for run in range(max(1, args.runs // 40)):
            at = rng.choice(len(y), BATCH, replace=False)
            near = np.sum((X - X[rng.integers(len(y))]) ** 2, axis=1)
            alike, high = (rng.permutation(np.argsort(v)[:fifth])[:BATCH] for v in (near, -y))
            far = 5 * error * rng.choice([-1, 1], BATCH) * (rng.permutation(BATCH) < BATCH // 5)
            cases = {
                "sound": (X[at], y[at]),
                "bias 1 RMSE": (X[at], y[at] + (-1) ** run * error),
                "errors doubled": (X[at], y[at] - errors[at]),
                "noise that doubles the SEP": (X[at], y[at] + rng.normal(0, 3**0.5 * error, BATCH)),
                "a fifth off by 5 RMSE": (X[at], y[at] + far),
                "no y: sound": (X[at],),
                "no y: the fifth nearest to one spectrum": (X[alike],),
                "no y: the fifth with the highest response": (X[high],),
                "no y: gain 2%": (1.02 * X[at],),
            }
            statuses = {case: _status(model, *given) for case, given in cases.items()}
            fails = {case: status == "fails" for case, status in statuses.items()}
            fails["sound, and inconclusive"] = statuses["sound"] == "inconclusive"
            rows.append({"set": name, **fails, "gain's bias / RMSE": harm})
    table = pd.DataFrame(rows).set_index("set")
    show("Share of batches that fail", table.groupby("set").mean())
    harmful = table.pop("gain's bias / RMSE") > 1
    gains = table["no y: gain 2%"].astype(float)
    table["no y: gain 2%, where it biases by over one RMSE"] = gains.where(harmful)
    tasks = 100 * table.astype(float).groupby("set").mean()
    summary = tasks.agg(["mean", "min", "max"]).T.round(1).rename_axis("Batch")
    show("% that fail, over the tasks", summary, "maintenance.checks")


def choices(args: argparse.Namespace) -> None:
    """The RMSE after adding 20 chosen samples to 30, over that after adding 20 random ones."""
    rows = []
    for name, X, y, _ in _splits(args.data, 3):
        half = len(y) * 2 // 3
        if half < 100:
            continue
        first = fdsel.LMDCRegressorCV().fit(X[:30], y.iloc[:30])
        added = {
            "random": np.arange(30, 50),
            "kennard-stone": fdsel.choose_samples(X[:half], 20, measured=np.arange(30)),
            "uncertainty": 30 + fdsel.choose_samples(X[30:half], 20, model=first),
        }
        errors = {}
        for method, new in added.items():
            at = np.r_[np.arange(30), new]
            model = fdsel.LMDCRegressorCV().fit(X.iloc[at], y.iloc[at])
            errors[method] = np.log(rmse(model.predict(X[half:]) - y.iloc[half:]))
        rows.append(pd.Series(errors, name=name) - errors["random"])
    table = pd.DataFrame(rows).groupby(level=0).mean()
    summary = np.exp(table.drop(columns="random").agg(["mean", "min", "max"]).T)
    show(f"RMSE over that of a random choice, {len(table)} tasks", summary, "maintenance.choices")


def speed(args: argparse.Namespace) -> None:
    """CPU seconds."""
    rows = {}
    for n, p, standards in ((20, 700, 10), (20_000, 700, 200), (500, 10_000, 10)):
        X, y = spectra(n + 100, p)
        model, X, y = fdsel.LMDCRegressorCV().fit(X[:100], y[:100]), X[100:], y[100:]
        other = 1.02 * X[:standards] + 0.002 * np.random.default_rng(0).normal(size=(standards, p))
        calls = {
            "check": (fdsel.check, (model, X, y), {}),
            "source=": (fdsel.transfer, (model, other), {"source": X[:standards]}),
            "y=": (fdsel.transfer, (model, other), {"y": y[:standards]}),
            "choose": (fdsel.choose_samples, (X, 10), {}),
        }
        row = rows[f"{n} x {p}, {standards} standards"] = {}
        for name, (call, given, options) in calls.items():
            start = time.process_time()
            call(*given, **options)
            row[name] = time.process_time() - start
    show("CPU seconds", pd.DataFrame(rows).T, "maintenance.speed")


if __name__ == "__main__":
    run_studies(__doc__, [transfers, checks, choices, speed])
