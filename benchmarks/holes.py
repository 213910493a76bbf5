"""What holes cost: on real spectra, on real sparse curves, and in time.

python benchmarks/holes.py [spectra] [sparse] [speed] --data FOLDER

FOLDER holds spectra/ with its tasks.csv, and functional/.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_set, run_studies, show
from common import spectra as simulated
from sklearn.model_selection import KFold

import fdsel

GUIDED_THE_DESIGN = [
    "tecator",
    "corn",
    "wheat_kernels",
    "diesel",
    "leaf_ely",
    "beer",
    "emulsion_nir",
    "emulsion_raman",
    "milk_mir",
    "tablets",
]


def with_holes(X: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Each spectrum loses 10% of its channels at random, and one run of 5% of them."""
    rng, (n, p) = np.random.default_rng(seed), X.shape
    start, width = rng.integers(p - p // 20 + 1, size=(n, 1)), p // 20
    run = (np.arange(p) >= start) & (np.arange(p) < start + width)
    return X.mask(run | (rng.random((n, p)) < 0.1))


def _figures(table: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    return {
        "rmse": np.sqrt(np.mean((table["prediction"] - y) ** 2)),
        "covered": np.mean((table["lower"] <= y) & (y <= table["upper"])),
        "width": np.median(table["upper"] - table["lower"]),
        "flagged": table["flagged"].mean(),
    }


def task(folder: Path, name: str, target: str, train_rows: float) -> dict[str, float]:
    """The tuned model on complete spectra, with holes throughout, and with holes in new ones."""
    X, y = read_set(folder, name, target)
    if np.isnan(train_rows):
        order, train_rows = np.random.default_rng(0).permutation(len(y)), 0.75 * len(y)
        X, y = X.iloc[order], y.iloc[order]
    else:
        train_rows = np.sum(y.index < train_rows)
    train, test, holes = slice(int(train_rows)), slice(int(train_rows), None), with_holes(X)
    on_whole, on_holes = (
        fdsel.make_pipeline(fdsel.Resample(), fdsel.LMDCRegressorCV()).fit(x[train], y[train])
        for x in (X, holes)
    )
    whole, both, new = (
        _figures(model.predict_table(x[test]), y[test])
        for model, x in ((on_whole, X), (on_holes, holes), (on_whole, holes))
    )
    found = {"rmse": whole["rmse"], "covered": whole["covered"], "flagged": whole["flagged"]}
    for label, own in (("both", both), ("new", new)):
        found |= {f"{label} {key}": own[key] / whole[key] for key in ("rmse", "width")}
        found |= {f"{label} {key}": own[key] for key in ("covered", "flagged")}
    return found


def spectra(args: argparse.Namespace) -> None:
    """RMSE and width with holes are multiples of those without."""
    tasks = pd.read_csv(args.data / "spectra" / "tasks.csv")
    table = pd.DataFrame(
        {
            f"{row.data} {row.target}": task(
                args.data / "spectra", row.data, row.target, row.train_rows
            )
            for row in tasks.itertuples()
        }
    ).T
    show("Holes in both sets, or in the new spectra alone", table)
    guided = table.index.str.split().str[0].isin(GUIDED_THE_DESIGN)
    found = {
        (where, label): {
            "Tasks": len(rows),
            "Median RMSE": rows[f"{key} rmse"].median(),
            "At most 1.25": (rows[f"{key} rmse"] <= 1.25).sum(),
            "Worst": rows[f"{key} rmse"].max(),
            "Share in the 95% interval": rows[f"{key} covered"].mean(),
            "Share flagged": rows[f"{key} flagged"].mean(),
        }
        for key, where in (("both", "training and test"), ("new", "test only"))
        for label, rows in (("guided the design", table[guided]), ("others", table[~guided]))
    }
    show("Summary", pd.DataFrame(found).T.rename_axis(["Holes in", "Sets"]), "holes.spectra")


def _curves(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = pd.read_csv(folder / "functional" / f"{name}.csv.gz")
    axis = pd.to_numeric(table.columns, errors="coerce")
    return table.loc[:, axis.notna()].set_axis(axis.dropna().astype(float), axis=1), table


def _hidden_visits(X: pd.DataFrame) -> dict[str, float]:
    """The error at one hidden visit of each subject with several, over five draws."""
    errors: dict[str, list[np.ndarray]] = {"Resample": [], "interpolation": []}
    for seed in range(5):
        turn = pd.DataFrame(np.random.default_rng(seed).random(X.shape)).where(X.notna().to_numpy())
        hidden = (
            turn.eq(turn.max(axis=1), axis=0).to_numpy() & (X.count(axis=1) > 1).to_numpy()[:, None]
        )
        rest = X.mask(hidden)
        lines = rest.interpolate(axis=1, limit_direction="both")
        for label, filled in zip(
            errors, (fdsel.Resample().fit_transform(rest), lines), strict=True
        ):
            errors[label].append((filled - X).to_numpy()[hidden])
    return {label: np.sqrt(np.mean(np.hstack(own) ** 2)) for label, own in errors.items()}


def sparse(args: argparse.Namespace) -> None:
    """Hidden visits, and cross-validated predictions from sparse curves."""
    names = ("cd4", "pbc_logbili", "pbc_albumin", "dti_rcst")
    hidden = {name: _hidden_visits(_curves(args.data, name)[0]) for name in names}
    show("RMSE", pd.DataFrame(hidden).T.rename_axis("Curves"), "holes.hidden")
    (X, table), found = _curves(args.data, "cd4"), {}
    y, lines = table["late_cd4"], X.interpolate(axis=1, limit_direction="both")
    for label, steps in {
        "tuned": [fdsel.LMDCRegressorCV()],
        "forward": [fdsel.DerivativeColumns(), fdsel.ForwardRegressor()],
    }.items():
        for how, x in (("Resample", X), ("interpolation", lines)):
            model = fdsel.make_pipeline(fdsel.Resample(), *steps)
            held = [
                model.fit(x.iloc[a], y.iloc[a]).predict_table(x.iloc[b])
                for a, b in KFold(5, shuffle=True, random_state=0).split(x)
            ]
            own = _figures(pd.concat(held).sort_index(), y)
            found[label, how] = {"RMSE": own["rmse"], "% in the 95% interval": 100 * own["covered"]}
    show("cd4, 5 folds", pd.DataFrame(found).T.rename_axis(["Model", "Filled by"]), "holes.sparse")


def speed(args: argparse.Namespace) -> None:
    """CPU seconds."""
    found = {}
    for n, p in ((200, 100), (500, 1000), (100, 10_000), (20_000, 200)):
        holes, start = with_holes(simulated(n, p)[0]), time.process_time()
        filler, fitted = fdsel.Resample().fit(holes), time.process_time()
        filler.transform(holes)
        found[f"{n} x {p}"] = {"fit": fitted - start, "transform": time.process_time() - fitted}
    show("CPU seconds", pd.DataFrame(found).T.round(3), "holes.speed")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_studies(__doc__, [spectra, sparse, speed])
