"""The tuned model's test error on real tasks, over that of tuned full-spectrum PLS.

python benchmarks/tasks.py --data FOLDER [accuracy] [others] [bands] [several]

FOLDER holds NAME.csv.gz for each set, and tasks.csv with a row for each task: `data`, `target`,
either the leading `train_rows` or the `seeds` of 70/30 splits, the rival's `pls_rmse`, and whether
it suits `filters`.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import read_set, run_studies, show
from joblib import Parallel, delayed

import fdsel

SEVERAL = {
    "corn": "moisture oil protein starch",
    "diesel": "bp50 cn d4052 flash freeze total visc",
    "nirsoil": "Nt Ciso CEC",
}
# Every other measured response of the sets, but for one that is a time series.
_OTHERS = {
    "corn": "starch",
    "diesel": "bp50 d4052 flash freeze",
    "forages": "dm ndf",
    "hemp": "protein",
    "leaf_ely": "lma carbon",
    "milk_mir": "pH kappa_casein beta_casein rct heat_stability fat",
    "soil_mir": "pH",
    "tablets": "weight hardness",
    "wine_nmr": "lactic_acid",
}
_LEAST_RATIO = 0.25  # in the geometric mean, so that a near-exact response cannot flatter it
_SEEDS = 3


def splits(folder: Path, task: Any) -> Iterator[tuple[Any, ...]]:
    X, y = read_set(folder, task.data, task.target)
    codes = pd.util.hash_pandas_object(X, index=False)
    if pd.notna(task.train_rows):
        drawn = [X.index[X.index < task.train_rows]]
    else:
        orders = (np.random.default_rng(int(k)).permutation(X.index) for k in task.seeds.split())
        drawn = [order[: len(X) * 7 // 10] for order in orders]
    for train in drawn:
        unseen = ~codes.isin(codes[train])
        yield X.loc[train], y[train], X[unseen], y[unseen]


def _task(folder: Path, task: Any, options: dict[str, Any]) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    runs, chosen = [], []
    for X, y, new, truth in splits(folder, task):
        if options.get("filter_instrument"):
            step = np.median(np.diff(np.sort(X.columns)))
            options = options | {"bandwidth": max(np.ptp(X.columns) / 100, 2 * step)}
        model = fdsel.LMDCRegressorCV(**options).fit(X, y)
        table = model.predict_table(new)
        chosen.append(model.points_ / np.ptp(X.columns))
        runs.append(
            {
                "ratio": np.sqrt(np.mean((table["prediction"] - truth) ** 2)) / task.pls_rmse,
                "points": len(model.points_),
                "channels": 100 * len(model.channels_) / X.shape[1],
                "covered": 100 * truth.between(table["lower"], table["upper"]).mean(),
            }
        )
    return {
        "data": task.data,
        "response": task.target,
        "chosen": chosen,
        **pd.DataFrame(runs).mean(),
    }


def _scores(folder: Path, tasks: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    tasks = pd.read_csv(folder / "tasks.csv", dtype={"seeds": str}) if tasks is None else tasks
    tasks = tasks[tasks["filters"] == 1] if options.get("filter_instrument") else tasks
    jobs = (delayed(_task)(folder, task, options) for _, task in tasks.iterrows())
    return pd.DataFrame(Parallel(n_jobs=-1)(jobs)).set_index(["data", "response"])


def _summary(table: pd.DataFrame) -> dict[str, float]:
    return {
        "Tasks": len(table),
        "Geometric mean": np.exp(np.log(table["ratio"].clip(_LEAST_RATIO)).mean()),
        "Median": table["ratio"].median(),
        "Worst": table["ratio"].max(),
        "Points": table["points"].median(),
        "% of channels": table["channels"].median(),
        "% in the 95% interval": table["covered"].mean(),
    }


def _in_common(first: pd.DataFrame, second: pd.DataFrame) -> float:
    """The mean share of one fit's points that the other has too, within 1% of the axis."""

    def share(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
        pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if len(a) and len(b)]
        return np.mean([(np.abs(a[:, None] - b).min(axis=1) <= 0.01).mean() for a, b in pairs])

    return np.mean([*map(share, first["chosen"], second["chosen"])])


def accuracy(args: argparse.Namespace) -> None:
    models = {"default": _scores(args.data), "max_points=None": _scores(args.data, max_points=None)}
    rows = {name: _summary(table) for name, table in models.items()}
    for seed in range(1, _SEEDS):
        table = _scores(args.data, random_state=seed)
        shared = {"% of points as by default": 100 * _in_common(table, models["default"])}
        rows[f"random_state={seed}"] = _summary(table) | shared
    show("RMSE / PLS", pd.DataFrame(rows).T.rename_axis("Model"), "tasks.summary")
    each = pd.DataFrame({name: table["ratio"].round(2) for name, table in models.items()})
    each.insert(1, "its points", models["default"]["points"].round())
    show("By task", each.rename_axis(["Data", "Response"]), "tasks.each")


def _pls_rmse(folder: Path, task: Any) -> float:
    warnings.simplefilter("ignore", UserWarning)
    errors = (
        fdsel.PLSRegressorCV(robust=False).fit(X, y).predict(new) - truth
        for X, y, new, truth in splits(folder, task)
    )
    return np.mean([np.sqrt(np.mean(x**2)) for x in errors])


def others(args: argparse.Namespace) -> None:
    """Responses that are not among the tasks, beside `PLSRegressorCV` on every row."""
    pairs = [(data, target) for data, targets in _OTHERS.items() for target in targets.split()]
    tasks = pd.DataFrame(pairs, columns=["data", "target"])
    tasks = tasks.assign(train_rows=np.nan, seeds="1 2 3", filters=1)
    tasks["pls_rmse"] = [_pls_rmse(args.data, task) for task in tasks.itertuples()]
    models = {
        "default": {},
        "max_points=None": {"max_points": None},
        "six filters": {"filter_instrument": True, "max_points": 6},
    }
    tables = {name: _scores(args.data, tasks, **options) for name, options in models.items()}
    show("By task", pd.DataFrame({name: table["ratio"] for name, table in tables.items()}))
    rows = pd.DataFrame({name: _summary(table) for name, table in tables.items()})
    show("RMSE / PLS", rows.T.rename_axis("Model"), "tasks.others")


def bands(args: argparse.Namespace) -> None:
    rows = {
        most: _summary(_scores(args.data, filter_instrument=True, max_points=most))
        for most in (3, 4, 6, 10)
    }
    table = pd.DataFrame(rows).T.drop(columns=["Points", "% of channels"])
    show("RMSE / PLS", table.rename_axis("Bands"), "tasks.bands")


def _timed_errors(model: Any, X: Any, y: Any, new: Any, truth: Any) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    return seconds, np.atleast_1d(np.sqrt(((truth - model.predict(new)) ** 2).mean(axis=0)))


def several(args: argparse.Namespace) -> None:
    """One fit of all the responses beside a fit of each, on three 70/30 splits."""
    rows = {}
    fdsel.LMDCRegressorCV().fit(*read_set(args.data, "corn", "oil"))  # loads the kernels
    for name, targets in SEVERAL.items():
        table = pd.read_csv(args.data / f"{name}.csv.gz")
        X, Y = table.filter(regex=r"^\d").rename(columns=float), table[targets.split()]
        for label, options in (("points", {}), ("8 filters", {"filter_instrument": True})):
            model = fdsel.LMDCRegressorCV(max_points=8 if options else 30, **options)
            times, ratios = np.zeros(2), []
            for seed in range(3):
                train = np.random.default_rng(seed).random(len(X)) < 0.7
                whole = _timed_errors(model, X[train], Y[train], X[~train], Y[~train])
                times[0] += whole[0]
                for (_, y), error in zip(Y.items(), whole[1], strict=True):
                    known = train & y.notna()
                    alone = _timed_errors(model, X[known], y[known], X[~train], y[~train])
                    times[1] += alone[0]
                    ratios.append(error / alone[1][0])
            rows[name, label] = {
                "Responses": Y.shape[1],
                "RMSE, over separate fits": np.exp(np.mean(np.log(ratios))),
                "Seconds": times[0] / 3,
                "Over separate fits": times[0] / times[1],
            }
    show("Several responses", pd.DataFrame(rows).T.rename_axis(["Data", "Model"]), "tasks.several")


if __name__ == "__main__":
    run_studies(__doc__, [accuracy, others, bands, several])
