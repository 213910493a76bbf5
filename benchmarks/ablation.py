"""What each mechanism is worth: the same seeded fits, with that one mechanism switched off.

python benchmarks/ablation.py --data FOLDER [tuned] [large] [registration] [designs] [transfers]

FOLDER is that of tasks.py. For `registration` it holds NAME.csv.gz for each set of the UCR archive,
with the columns `split` and `label` first, and tasks.csv with their `data`, `kind` and rivals.

A mechanism stays in fdsel only if its removal does harm beyond the
noise of the seeds, in at least one column. A new mechanism adds a row here.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import read_set, run_studies, show, spectra
from joblib import Parallel, delayed
from maintenance import source_model, split_column
from scipy.ndimage import gaussian_filter1d, shift
from sklearn.neighbors import KNeighborsRegressor
from study_design import mixtures, scans
from tasks import splits

import fdsel
from fdsel.calibration import ensemble, point_search, response_scale
from fdsel.datasets import make_impact_points
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.spanning import kennard_stone
from fdsel.prediction.transform import Transform
from fdsel.study.series import Likeness

Switches = dict[str, dict[str, Any]]  # for each mechanism, what to put in place of its code
_SIMULATIONS = 12


def _first(first: Any, *others: Any, **named: Any) -> Any:
    return first


def _nothing(*given: Any) -> None:
    return None


def _large_switches() -> Switches:
    def unguided(*given: Any, guides: Any, **named: Any) -> Any:
        return tune_process(*given, **named)

    return {
        "stacking": {"fdsel.calibration.method.with_every_sample": _first},
        "the stretch of the final process": {
            "fdsel.calibration.final_models.tune_process": unguided
        },
    }


def _tuned_switches() -> Switches:
    survey, choose, at = ensemble._survey, point_search.choose, "fdsel.calibration."

    def plain(pretreatments: Any, X: Any, y: Any) -> response_scale.Scales:
        return response_scale.Scales(*[Transform.standardising(y)] * 2)

    def errors(distillation: Any, predicted: np.ndarray) -> np.ndarray:
        return distillation.target.Y[distillation.rows] - predicted

    return {
        "ARD variances": {at + "process_models.Kernel.weighted": _first},
        "the rotated processes": {at + "ensemble.with_rotated": _first},
        "processes on single pretreatments": {at + "ensemble._SINGLE_PRETREATMENTS": ()},
        "sparse base models": {at + "ensemble._survey": lambda *a: survey(*a)._replace(sparse=[])},
        "the base model on peaks": {at + "ensemble.curved_model": _nothing},
        "Student weights": {at + "ensemble.relative_noise": np.ones_like},
        "the root or logarithm of the response": {at + "targets.choose_scales": plain},
        "synthetic spectra": {at + "distillation.SYNTHETIC_SPECTRA": 1},
        "the ensemble's curvature": {at + "point_search._guides": lambda x, *how: x.targets},
        "exchanges of points": {
            at + "point_search.choose": lambda *a: choose(*a, thorough=False),
            at + "point_search._EXCHANGES": 0,
            at + "sparse_models.exchange": lambda A, Y, start, rounds: start,
        },
        "optimism of the base models": {at + "ensemble._inflated": _first},
        "more folds for it in small sets": {at + "ensemble.REFITTED_ROWS": 0},
        "optimism of the distillation": {
            at + "distillation.DistillationSet.without_optimism": errors
        },
        "optimism of the tuning": {at + "targets.TUNING_FREEDOM": 0},
        "intervals that grow with the level": {"fdsel.fitting.error_scale._POWERS": ()},
        "intervals that grow with the leverage": {
            "fdsel.fitting.error_scale._WEIGHTS": np.zeros(1)
        },
    } | _large_switches()


def _design_switches() -> Switches:
    at = "fdsel.study.find."
    return {
        "replicates by closeness": {at + "replicate_codes": lambda values, levels, x, ranks: x},
        "clumps": {at + "clump_codes": _nothing},
        "series": {at + "likeness": lambda *given: Likeness(1)},
        "the gap around a held-out run": {at + "memory": lambda *given: 0},
        "jumps": {at + "plateaus": _nothing},
        "drift": {"fdsel.study.series.Likeness.misleads_tests": False},
    }


def _transfer_switches() -> Switches:
    at = "fdsel.maintenance."
    return {
        "piecewise standardisation": {at + "corrections._LOCAL_RIDGE": 1e12},
        "the noise filter": {at + "corrections._noise_filters": lambda *given: ()},
        "the blend": {at + "paired._SHARPNESS": 1000},
    }


@contextmanager
def _switched_off(switches: Callable[[], Switches], name: str | None) -> Iterator[None]:
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for target, stand_in in switches()[name].items() if name else ():
            stack.enter_context(patch(target, stand_in))
        yield


def _scores(model: Any, new: Any, truth: Any) -> dict[str, float]:
    """The logarithms of the RMSE and of Winkler's interval score, and the coverage."""
    table, truth = model.predict_table(new), np.asarray(truth)
    outside = np.maximum(table["lower"] - truth, 0) + np.maximum(truth - table["upper"], 0)
    return {
        "error": np.log(np.mean((table["prediction"] - truth) ** 2)) / 2,
        "interval": np.log(np.mean(table["upper"] - table["lower"] + 40 * outside)),
        "covered": np.mean(outside == 0),
        "top": np.mean(outside[truth >= np.quantile(truth, 0.8)] == 0),
    }


def _simulated(kind: str, seed: int) -> tuple[Any, ...]:
    """A calibration set of this kind, and 500 new samples."""
    rng, n = np.random.default_rng(seed), 16 if kind == "16 samples" else 80
    if kind.endswith("points"):
        link = "linear" if kind == "straight points" else "nonlinear"
        X, y, _ = make_impact_points(n + 500, link=link, random_state=seed)
    else:
        X, y = spectra(n + 500, 150, seed)
    if kind == "a U-shaped point":
        X = make_impact_points(n + 500, 300, random_state=seed)[0] + rng.normal(size=(n + 500, 300))
        y = X.iloc[:, 100].to_numpy() ** 2 + 0.3 * rng.normal(size=n + 500)
    if kind == "skewed":
        y = np.exp((y - y.mean()) / y.std())
    if kind == "heavy tails":
        y = y + 0.05 * np.r_[rng.standard_t(2, n), np.zeros(500)]
    return X[:n], y[:n], X[n:], y[n:]


def _tuned_runs(folder: Path | None, name: str | None) -> pd.DataFrame:
    kinds = (
        "straight points",
        "curved points",
        "a U-shaped point",
        "skewed",
        "heavy tails",
        "16 samples",
    )
    cases = [(kind, k, 0, _simulated(kind, k)) for kind in kinds for k in range(_SIMULATIONS)]
    if folder is not None:
        for k, task in pd.read_csv(folder / "tasks.csv", dtype={"seeds": str}).iterrows():
            cases += [("real", k, seed, x) for seed, x in enumerate(splits(folder, task))]
    rows = []
    with _switched_off(_tuned_switches, name):
        for kind, case, seed, (X, y, new, truth) in cases:
            model = fdsel.LMDCRegressorCV(random_state=seed, n_jobs=1).fit(X, y)
            rows.append({"kind": kind, "case": case, **_scores(model, new, truth)})
    return pd.DataFrame(rows).groupby(["kind", "case"]).mean()


def _each_off(run: Callable[[str | None], pd.DataFrame], switches: Switches) -> dict[Any, Any]:
    names = [None, *switches]
    return dict(zip(names, Parallel(n_jobs=-1)(delayed(run)(name) for name in names), strict=True))


def _change(differences: pd.Series) -> str:
    """In %, with the standard error over the cases."""
    return f"{100 * differences.mean():+.1f} ± {100 * differences.sem():.1f}"


def _worst(differences: pd.Series) -> str:
    kinds = differences.drop("real", errors="ignore").groupby("kind")
    kind = (kinds.mean() - 2 * kinds.sem()).idxmax()
    return f"{_change(differences[kind])} ({kind})"


def tuned(args: argparse.Namespace) -> None:
    """The tuned fit and its intervals, on the real tasks and on six kinds of simulated set."""
    runs, rows = _each_off(partial(_tuned_runs, args.data), _tuned_switches()), {}
    for name, run in runs.items():
        change, row = run - runs[None], rows.setdefault(name or "nothing", {})
        if name and args.data:
            row["RMSE, real"] = _change(change["error"]["real"])
            row["interval score, real"] = _change(change["interval"]["real"])
        if name:
            row["RMSE, simulated"] = _worst(change["error"])
            row["interval score, simulated"] = _worst(change["interval"])
        row["least % covered"] = f"{100 * run['covered'].groupby('kind').mean().min():.0f}"
        row["of the top fifth"] = f"{100 * run['top'].groupby('kind').mean().min():.0f}"
    table = pd.DataFrame(rows).T.fillna("").rename_axis("Without")
    show("% change", table[[*table.columns[2:], *table.columns[:2]]], "ablation.tuned")


def _library(n: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Mixtures in which the bands' worth for the response depends on the rest of the sample."""
    X, y = spectra(n, 150, seed)
    matrix = np.tanh(3 * (X.iloc[:, [30, 120]] - X.iloc[:, [60, 90]].to_numpy())).to_numpy()
    return X, y * np.exp(0.5 * matrix[:, 0]) + np.sin(3 * y + 2 * matrix[:, 1])


def _large_runs(name: str | None) -> pd.DataFrame:
    rows = []
    with _switched_off(_large_switches, name):
        for most, n, seed in product((30, None), (1000, 4000, 16_000), range(2)):
            X, y = _library(n + 1000, seed)
            model = fdsel.LMDCRegressorCV(max_points=most, n_jobs=1).fit(X[:n], y[:n])
            label = "the default" if most else "`max_points=None`"
            rows.append({"Model": label, "Samples": f"{n:,}", **_scores(model, X[n:], y[n:])})
    return pd.DataFrame(rows).groupby(["Model", "Samples"], sort=False).mean()


def large(_: argparse.Namespace) -> None:
    """Simulated libraries of growing size."""
    runs = _each_off(_large_runs, _large_switches())
    errors = {f"without {x}" if x else "RMSE": np.exp(run["error"]) for x, run in runs.items()}
    table = pd.DataFrame(errors | {"% in the 95% interval": 100 * runs[None]["covered"]})
    show("Large libraries", table, "ablation.large")


def _registration_switches() -> Switches:
    return {"registration": {"fdsel.calibration.shifts.LEAST_SHIFT": np.inf}}


def _shape_runs(folder: Path, name: str | None) -> pd.Series:
    found = {}
    with _switched_off(_registration_switches, name):
        for data in pd.read_csv(folder / "tasks.csv")["data"]:
            table = pd.read_csv(folder / f"{data}.csv.gz")
            X, y, train = table.iloc[:, 2:], table["label"], table["split"] == "train"
            model = fdsel.LMDCClassifierCV(n_jobs=1).fit(X[train], y[train])
            found[data] = model.score(X[~train], y[~train])
    return pd.Series(found)


def registration(args: argparse.Namespace) -> None:
    """The classifier on curves whose features move, and on spectra, beside published figures."""
    tasks = pd.read_csv(args.data / "tasks.csv", index_col="data")
    kept, gone = _each_off(partial(_shape_runs, args.data), _registration_switches()).values()
    table = pd.DataFrame({"fdsel": kept, "without registration": gone})
    table[["HIVE-COTE 2", "MiniRocket"]] = tasks[["hive_cote_2", "minirocket"]]
    means = table.groupby(tasks["kind"]).mean().rename("mean of the {}".format)
    show("% right", 100 * pd.concat([table, means]).rename_axis("Data"), "ablation.registration")


def _dependent_noise(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows that depend on one another, with a response that has nothing to do with them."""
    if "scans" in kind:
        X, samples = scans("repacking" if kind == "repacked scans" else "noise", rng)
        errors = 0.05 * rng.normal(size=120) if kind == "scans with errors" else 0
        return X, rng.normal(size=40)[samples] + errors
    if kind.endswith("lots"):
        lots, distinct = np.repeat(np.arange(8), 15), kind == "distinct lots"
        within = 0.02 * mixtures(120, 10, rng)[0] if distinct else rng.normal(0, 0.2, (120, 60))
        y = rng.normal(size=8)[lots] + rng.normal(0, 1.2 if distinct else 0.8, 120)
        return mixtures(8, 10, rng)[0][lots] + within, y
    steps, memory = rng.normal(size=(200, 61)), 1.0 if kind == "walks" else 0.45
    for k in range(1, len(steps)):
        steps[k] += memory * steps[k - 1]
    return steps[:, 1:], steps[:, 0]


def _design_runs(runs: int, name: str | None) -> pd.DataFrame:
    rows = []
    with _switched_off(_design_switches, name):
        for kind in (
            "repacked scans",
            "scans with errors",
            "blurred lots",
            "distinct lots",
            "walks",
            "weak drift",
        ):
            for seed in range(runs):
                X, y = _dependent_noise(kind, np.random.default_rng(seed))
                design, near = fdsel.study_design(X, y), KNeighborsRegressor(2)
                found = fdsel.LMDCSelector(min_dcor=0, n_jobs=1).fit(X, y, groups=design).points_
                result = fdsel.evaluate(near, X, y, design, n_repeats=1, baseline=False)
                rows.append({"kind": kind, "case": seed, "r2": result.r2, "false": len(found) > 0})
    return pd.DataFrame(rows).set_index(["kind", "case"]).astype(float)


def designs(args: argparse.Namespace) -> None:
    """How much is seen in pure noise, without each way of finding dependent rows."""
    runs = _each_off(partial(_design_runs, args.runs), _design_switches())
    rows = {
        name: {
            "validated R² x 100": _worst(run["r2"] - runs[None]["r2"]),
            "% of runs that select a point": _worst(run["false"] - runs[None]["false"]),
        }
        for name, run in runs.items()
        if name
    }
    show("Change", pd.DataFrame(rows).T.rename_axis("Without"), "ablation.designs")


def _transfer_tasks(folder: Path) -> Iterator[tuple[Any, ...]]:
    """Each task's source, model, spectra on both instruments, y, pool and test rows."""
    for task in pd.read_csv(folder / "tasks.csv").itertuples():
        model, split = (
            source_model(folder, task.source, task.target),
            split_column(folder, task.source),
        )
        (X, y), (Z, _) = (read_set(folder, x, task.target) for x in (task.source, task.destination))
        pool = np.flatnonzero(split == ("transfer" if "transfer" in split else "train"))
        yield "real", model, X, Z, y, pool, split == "test"
    for seed in range(_SIMULATIONS):
        X, y = spectra(400, 150, seed)
        # The second instrument has another gain, a shifted axis, wider bands and its own noise.
        seen = gaussian_filter1d(shift(X.to_numpy(), (0, 0.7), mode="nearest"), 1.0)
        noise = 0.005 * np.random.default_rng([1, seed]).normal(size=X.shape)
        Z = pd.DataFrame(np.linspace(0.8, 1.2, 150) * seen + noise, columns=X.columns)
        model, y = fdsel.LMDCRegressorCV().fit(X[:100], y[:100]), pd.Series(y)
        yield "simulated", model, X, Z, y, np.arange(100, 200), np.arange(400) >= 200


def transfers(args: argparse.Namespace) -> None:
    """From ten standards that span the range, and from two narrow sets."""
    rows = []
    for k, (source, model, X, Z, y, pool, test) in enumerate(
        _transfer_tasks(args.data / "transfer")
    ):
        chosen = {
            "ten spanning": pool[kennard_stone(X.to_numpy()[pool], 10)],
            "the ten lowest": pool[np.argsort(y.iloc[pool].to_numpy())[:10]],
            "five of one grade": pool[np.argsort(np.abs(y.iloc[pool] - y.median()))[:5]],
        }
        for name in (None, *_transfer_switches()):
            with _switched_off(_transfer_switches, name):
                for kind, at in chosen.items():
                    moved = fdsel.transfer(model, Z.iloc[at], source=X.iloc[at])
                    error = _scores(moved, Z[test], y[test])["error"]
                    rows.append((name or "", f"{source}, {kind}", k, error))
    errors = pd.DataFrame(rows, columns=["Without", "kind", "task", "error"])
    errors = errors.pivot_table("error", ["kind", "task"], "Without", sort=False)
    changes = errors.drop(columns="").sub(errors[""], axis=0).groupby("kind", sort=False)
    show("% change in the RMSE", changes.agg(_change).T, "ablation.transfers")


if __name__ == "__main__":
    run_studies(__doc__, [tuned, large, registration, designs, transfers], runs=60)
