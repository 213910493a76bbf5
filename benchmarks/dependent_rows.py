"""False alarms and power of every test where samples share batches or follow one another."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from common import read_set, show, simulate, spectra
from scipy.signal import lfilter
from sklearn.base import BaseEstimator

import fdsel
from fdsel.study.design import StudyDesign

ALPHA, ROWS, COLUMNS = 0.05, 120, 20
KINDS = [
    "6 arbitrary labels", "3 batches", "10 batches", "30 batches", "12 batches of one value",
    "unnamed triplicates", "AR(1), 0.3", "AR(1), 0.5", "AR(1), 0.8",
    "random walks", "random walks under noise",
]  # fmt: skip
VISITS = 8
SUBJECT_KINDS = [
    f"{count} subjects, {response}, own {effects}"
    for effects in ("levels", "slopes")
    for response in ("two conditions", "numeric")
    for count in (8, 16, 40)
] + [f"{count} subjects, numeric, wide levels, own slopes" for count in (8, 16)]
MODELS: dict[str, Callable[[], BaseEstimator]] = {
    "lmdc": fdsel.LMDCRegressor,
    "forward": fdsel.ForwardRegressor,
    "tuned": fdsel.LMDCRegressorCV,
}
Case = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def unrelated(kind: str, rng: np.random.Generator) -> Case:
    """X, y and the groups that a user would give. A series and replicates must be found."""
    columns, groups = rng.normal(size=(ROWS, COLUMNS + 1)), None
    if kind.startswith("random walks"):
        columns = columns.cumsum(axis=0) + kind.endswith("noise") * rng.normal(size=columns.shape)
    elif kind.startswith("AR"):
        memory = float(kind.split()[-1])
        columns = lfilter([np.sqrt(1 - memory**2)], [1, -memory], columns, axis=0)
    elif kind == "unnamed triplicates":
        columns = columns[rng.permutation(ROWS) // 3]
        columns[:, 1:] += 0.05 * rng.normal(size=(ROWS, COLUMNS))
    else:
        count = int(kind.split()[0])
        groups = np.r_[np.arange(count), rng.integers(count, size=ROWS - count)]
        effects = rng.normal(size=(count, COLUMNS + 1))[groups]
        if kind.endswith("one value"):
            columns[:, 0] *= 0.01
        columns = columns if kind.endswith("labels") else columns + effects
    return columns[:, 1:], columns[:, 0], groups


def rejections(seed: int, kind: str, signal: float) -> dict[str, bool]:
    """With a `signal` of 1, the first column has a correlation of 0.7 with y."""
    return _verdicts(*unrelated(kind, np.random.default_rng(seed)), signal)


def _verdicts(
    X: np.ndarray, noise: np.ndarray, groups: np.ndarray | None, signal: float, slopes: object = 1
) -> dict[str, bool]:
    """The linearity test gets a response of its own, with these `slopes` on the first column."""
    X[:, 0] += signal * noise * X[:, 0].std() / noise.std()
    design = fdsel.study_design(X, noise, groups)
    first = (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()
    bent = slopes * first + signal * first**2 + noise / noise.std()

    def selects(selector: BaseEstimator) -> bool:
        return len(selector.fit(X, noise, design).points_) > 0

    additive = fdsel.AdditiveRegressor().fit(X[:, :2], noise, design)
    directions = fdsel.DirectionalRegression(n_components="auto", alpha=ALPHA, n_permutations=39)
    linearity = fdsel.linearity_test(X[:, :4], bent, groups=design, n_bootstrap=199)
    return {
        "peaks": selects(fdsel.LMDCSelector(min_dcor=0, n_permutations=199)),
        "recursive": selects(fdsel.RecursiveLMDCSelector(max_points=1, n_permutations=199)),
        "forward": bool(fdsel.ForwardRegressor().fit(X[:, :6], noise, design).selected_),
        "term": additive.terms_["pvalue"][0] <= ALPHA,
        "dimension": directions.fit(X[:, :4], noise, design).n_components_ > 0,
        "dcor_test": fdsel.dcor_test(X[:, 0], noise, groups=design).pvalue <= ALPHA,
        "linearity": linearity.pvalue <= ALPHA,
    }


def subject_rejections(seed: int, kind: str, signal: float) -> dict[str, bool]:
    """Each subject has its own level in X and, if the `kind` says so, its own slope on y."""
    rng, count = np.random.default_rng(seed), int(kind.split()[0])
    subjects = np.repeat(np.arange(count), VISITS)
    y = np.resize([-1.0, 1.0], len(subjects))
    if "numeric" in kind:
        y = rng.normal(size=len(subjects))
    levels, slopes = rng.normal(size=(2, count, COLUMNS + 1))[:, subjects]
    slopes *= kind.endswith("slopes")
    levels *= 2 if "wide" in kind else 0.5
    X = levels[:, 1:] + slopes[:, 1:] * y[:, None] + rng.normal(size=(len(y), COLUMNS))
    return _verdicts(X, y, subjects, signal, 1 + slopes[:, 0])


def _rates(run: Callable[..., dict[str, bool]], kinds: list[str], runs: int) -> pd.DataFrame:
    alarms, power = (
        pd.DataFrame({kind: 100 * simulate(run, count, kind, signal).mean() for kind in kinds})
        for signal, count in ((0, runs // 5), (1, runs // 25))
    )
    return (alarms.T.map("{:.3g}".format) + power.T.map(" ({:.3g})".format)).rename_axis("Rows")


def dependent_rows(args: argparse.Namespace) -> None:
    """The % of runs in which each test rejects, at the 5% level."""
    table = _rates(rejections, KINDS, args.runs)
    show("False alarms (power), in %", table, "error_rates.dependent_rows")


def within_subjects(args: argparse.Namespace) -> None:
    """The same where y varies within subjects."""
    table = _rates(subject_rejections, SUBJECT_KINDS, args.runs)
    show("False alarms (power), in %", table, "error_rates.within_subjects")


def error(model: str, X: pd.DataFrame, y: np.ndarray, train: int, design: StudyDesign) -> float:
    """The RMSE on the later rows, of a model fitted to the first `train` under `design`."""

    def part(rows: slice) -> pd.DataFrame | dict[str, pd.DataFrame]:
        return {"curve": X.iloc[rows]} if model == "forward" else X.iloc[rows]

    fitted = MODELS[model]().fit(part(slice(train)), y[:train], design)
    return float(np.sqrt(np.mean((fitted.predict(part(slice(train, None))) - y[train:]) ** 2)))


def _cost(model: str, X: pd.DataFrame, y: np.ndarray, train: int, design: StudyDesign) -> float:
    plain = StudyDesign(np.arange(train))
    return error(model, X, y, train, design) / error(model, X, y, train, plain)


def cost_run(seed: int, model: str) -> dict[str, float]:
    """RMSE under a design, over that with the rows taken as independent, where signal is real."""
    rng, n = np.random.default_rng(seed), 100
    X, y = spectra(3 * n, 60, seed)
    by_y, rounded = np.r_[np.argsort(y[:n]), n : 3 * n], (2 * y / y.std()).round()
    level = np.tile(rng.normal(size=n).cumsum(), 3)
    level /= level.std()
    band = np.exp(-(np.linspace(-3, 3, 60) ** 2))
    noisy = pd.DataFrame(level[:, None] * band + 0.5 * rng.normal(size=X.shape), columns=X.columns)
    dose = np.tile(np.sort(rng.uniform(size=n)), 3)
    smooth = pd.DataFrame(dose[:, None] * band + 0.01 * rng.normal(size=X.shape), columns=X.columns)
    cases = {
        "6 arbitrary labels": (X, y, {"groups": rng.integers(6, size=n)}),
        "25 arbitrary labels": (X, y, {"groups": rng.integers(25, size=n)}),
        "sorted by y": (X.iloc[by_y], y[by_y], {}),
        "sorted by y, called a series": (X.iloc[by_y], y[by_y], {"series": True}),
        "a sorted smooth covariate": (smooth, dose + 0.15 * rng.normal(size=3 * n), {}),
        "rounded references": (X, rounded, {}),
        "a level under noise": (noisy, level + 0.1 * rng.normal(size=3 * n), {"series": True}),
    }
    return {
        name: _cost(model, x, z, n, fdsel.study_design(x.iloc[:n], z[:n], **options))
        for name, (x, z, options) in cases.items()
    }


def _real_series(args: argparse.Namespace, model: str) -> dict[str, float]:
    found = {}
    for name, target in (("bike", "rentals"), ("electricity", "peak")):
        for path in sorted(args.data.rglob(f"{name}_*.csv.gz")) if args.data else ():
            X, response = read_set(path.parent, path.name.removesuffix(".csv.gz"), target)
            X, y = X.interpolate(axis=1, limit_direction="both"), response.to_numpy(float)
            train = 7 * len(y) // 10
            design = fdsel.study_design(X.iloc[:train], y[:train], series=True)
            found[path.name.removesuffix(".csv.gz")] = _cost(model, X, y, train, design)
    return found


def costs(args: argparse.Namespace) -> None:
    """The mean ratio over the runs or the real sets, and the worst in brackets."""
    table = {}
    for model in MODELS:
        found = dict(simulate(cost_run, max(2, args.runs // 50), model).items())
        if real := _real_series(args, model):
            found["the bike and electricity sets, as series"] = pd.Series(real)
        table[model] = {name: f"{x.mean():.2f} ({x.max():.2f})" for name, x in found.items()}
    table = pd.DataFrame(table).rename_axis("Rows")
    show("RMSE over that of independent rows", table, "error_rates.costs")


STUDIES = [dependent_rows, within_subjects, costs]
