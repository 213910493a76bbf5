"""Whether intervals cover, and how often ordinary samples are flagged, on real spectra.

python benchmarks/intervals.py --data FOLDER [coverage] [grouped] [skewed] [replicated]

FOLDER holds NAME.csv.gz for each set, and tasks.csv with the columns `data` and `target`.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, spectra
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone

import fdsel

SLOPE = fdsel.Derivative(method="savgol", window=15)
MODELS = {
    "tuned": fdsel.LMDCRegressorCV(),
    "lm": fdsel.make_pipeline(SLOPE, fdsel.LMDCRegressor(model="lm")),
    "gam": fdsel.make_pipeline(SLOPE, fdsel.LMDCRegressor(model="gam")),
    "forward": fdsel.make_pipeline(fdsel.DerivativeColumns(), fdsel.ForwardRegressor()),
    "sdr": fdsel.make_pipeline(
        SLOPE, fdsel.LMDCSelector(), fdsel.DirectionalRegression(), fdsel.AdditiveRegressor()
    ),
}
_SHOWN = {
    "covered": "Within the 95% interval",
    "unusual_spectrum": "`unusual_spectrum`",
    "high_leverage": "`high_leverage`",
    "outside_range": "`outside_range`",
    "flagged": "Any flag",
    "zeros": "Any flag, given zeros",
    "x 100": "given 100 times the spectrum",
    "10^-A": "given 10^-A for A",
    "band": "given a band as high as the mean channel's deviation",
}
SKEWED = {
    "nirsoil": "Nt Ciso CEC",
    "soil_mir": "carbon clay",
    "milk_mir": "kappa_casein beta_casein heat_stability",
}

GROUPED = [
    ("hemp", "protein", "year"),
    ("cassava_carotene", "tbc", "year"),
    ("milk_mir", "fat", "date"),
    ("soil_mir", "carbon", "site"),
    ("tablet_nir", "active", "batch"),
    ("leaf_ely", "nitrogen", "species"),
    ("forages", "ndf", "type"),
]


def _figures(
    model: BaseEstimator, X: pd.DataFrame, y: pd.Series, seed: int, groups: pd.Series | None = None
) -> dict[str, float]:
    """70% of the samples train, each with all its scans."""
    design = fdsel.study_design(X, y, series=False)
    train = np.random.default_rng(seed).permutation(design.n_samples) < 0.7 * design.n_samples
    train = train[design.samples]
    new, truth = X[~train], y[~train].to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            given = {} if groups is None else {"groups": groups[train]}
            model = clone(model).fit(X[train], y[train], **given)
        except ValueError:  # no significant point to reduce
            return {}
    table = model.predict_table(new)
    inside, width = (
        (table["lower"] <= truth) & (truth <= table["upper"]),
        table["upper"] - table["lower"],
    )
    low, top = truth <= np.quantile(truth, 0.2), truth >= np.quantile(truth, 0.8)
    band = X.std().mean() * np.exp(-(((np.linspace(0, 1, X.shape[1]) - 0.37) / 0.02) ** 2))
    faults = {
        "zeros": 0 * new,
        "x 100": 100 * new,
        "10^-A": 10.0 ** -new.clip(-9, 9),
        "band": new + band,
    }
    return {
        "covered": 100 * inside.mean(),
        "top fifth": 100 * inside[top].mean(),
        "width, low / top": width[low].mean() / width[top].mean(),
        "negative": 100 * (table["prediction"] < 0).mean() * (y.min() >= 0),
        "R2": model.score(new, truth),
        "set aside": len(getattr(model, "outliers_", ())),
        **{name: 100 * table[name].mean() for name in table.select_dtypes(bool)},
        **{name: 100 * model.predict_table(x)["flagged"].mean() for name, x in faults.items()},
    }


def _real(folder: Path, name: str, target: str, model: str, seed: int) -> dict[str, object]:
    found = _figures(MODELS[model], *read_set(folder, name, target), seed)
    return {"model": model, "task": f"{name} {target}"} | found


def _on_tasks(args: argparse.Namespace, tasks: list[tuple[str, str]], seeds: int) -> pd.DataFrame:
    jobs = [
        (*task, model, 201 + seed) for task in tasks for model in MODELS for seed in range(seeds)
    ]
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(_real)(args.data, *job) for job in jobs))


def coverage(args: argparse.Namespace) -> None:
    if args.data:
        tasks = pd.read_csv(args.data / "tasks.csv")[["data", "target"]].to_numpy().tolist()
        table = _on_tasks(args, tasks, 2)
        means = table.groupby("model").mean(numeric_only=True).T[list(MODELS)]
        shown = means.loc[list(_SHOWN)].rename(index=_SHOWN).round(1)
        show("% of test rows, mean over the tasks", shown, "intervals.coverage")
        show("Covered", table.pivot_table("covered", "task", "model"))


def grouped(args: argparse.Namespace) -> None:
    """The tuned model's flags with and without `groups`, over three splits."""
    rows = {}
    for name, target, column in GROUPED:
        X, y = read_set(args.data, name, target)
        labels = pd.read_csv(args.data / f"{name}.csv.gz", usecols=[column])[column][y.index]
        row = rows[f"{name}, by {column}"] = {}
        for how, groups in (("", None), (", with groups", labels.astype(str))):
            runs = pd.DataFrame(_figures(MODELS["tuned"], X, y, k, groups) for k in range(3))
            row[f"clean{how}"], row[f"a band{how}"] = runs[["flagged", "band"]].mean()
    table = pd.DataFrame(rows).T.sort_index(axis=1, key=lambda names: names.str[0], ascending=False)
    show(
        "% flagged",
        pd.concat([table, table.mean().to_frame("mean").T]).round(1),
        "intervals.grouped",
    )


def skewed(args: argparse.Namespace) -> None:
    if args.data:
        tasks = [(name, y) for name, targets in SKEWED.items() for y in targets.split()]
        table = _on_tasks(args, tasks, 2).groupby(["model", "task"]).mean()
        show("Skewed responses", table.loc[:, :"set aside"])
        show("The tuned model", table.loc["tuned", :"negative"].round(2), "intervals.skewed")


def _replicated(model: str, kind: str, seed: int) -> dict[str, object]:
    rng, (X, y) = np.random.default_rng(seed), spectra(100, 80, seed)
    y = {"signal": y, "noise": rng.permutation(y), "skewed": np.exp(y + rng.normal(0, 0.1, 100))}[
        kind
    ]
    rows = rng.permutation(np.repeat(np.arange(100), 3))
    scans = (X.iloc[rows] + 0.003 * rng.standard_normal((300, 80))).reset_index(drop=True)
    return {"model": model, "y": kind} | _figures(MODELS[model], scans, pd.Series(y[rows]), seed)


def replicated(_: argparse.Namespace) -> None:
    jobs = [
        (m, kind, seed)
        for m in MODELS
        for kind in ("signal", "noise", "skewed")
        for seed in range(10)
    ]
    table = pd.DataFrame(Parallel(n_jobs=-1)(delayed(_replicated)(*job) for job in jobs))
    shown = ["covered", "top fifth", "width, low / top", "negative"]
    show(
        "Unnamed, shuffled triplicates, 10 runs",
        table.groupby(["model", "y"])[shown].mean().round(2),
        "intervals.replicated",
    )


STUDIES = [coverage, grouped, skewed, replicated]

if __name__ == "__main__":
    run_studies(__doc__, STUDIES)
