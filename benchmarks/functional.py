"""Forward selection on real curves that are not spectra, beside two linear rivals.

python benchmarks/functional.py --data FOLDER [accuracy]

FOLDER holds STUDY_CURVE.csv.gz: the scalars and factors, then a column per point of the axis.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import run_studies, show
from skfda import FDataGrid
from skfda.ml.regression import LinearRegression
from skfda.representation.basis import BSplineBasis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fdsel

Table = dict[str, pd.DataFrame | pd.Series]


class Task(NamedTuple):
    """`curves` name files, and `others` columns of the `table`: by default the first curve's."""

    target: str
    curves: str
    others: str = ""
    groups: str | None = None
    time: str | None = None
    table: str | None = None


BIKE = "bike_temp bike_hum bike_windspeed", "season workingday weather"
TASKS = {
    "aemet altitude": Task(
        "altitude", "aemet_temp aemet_wind_speed aemet_logprec", "longitude latitude",
        table="aemet_stations",
    ),
    "bike rentals": Task("rentals", *BIKE, time="day"),
    "dti pasat": Task("pasat", "dti_cca dti_rcst", "sex visit_time", groups="id"),
    "cd4": Task("late_cd4", "cd4"),
    "electricity": Task(
        "peak", "electricity_previous_demand electricity_temp", "weekday", time="day"
    ),
    "pbc": Task("ten_year", "pbc_albumin pbc_logbili", "age sex treatment"),
    "aemet rain": Task(
        "aemet_logprec", "aemet_temp aemet_wind_speed", "altitude longitude latitude",
        table="aemet_stations",
    ),
    "bike casual": Task("casual", *BIKE, time="day"),
    "dti case": Task("case", "dti_cca dti_rcst", "sex", groups="id"),
}  # fmt: skip


def _curves(folder: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(folder / f"{name}.csv.gz")
    axis = pd.to_numeric(table.columns, errors="coerce")
    return table.loc[:, axis.notna()].set_axis(axis.dropna().astype(float), axis=1)


def fill_holes(train: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each curve is interpolated, and level beyond its ends. An empty one gets the mean curve."""
    train, new = (x.interpolate("index", axis=1, limit_direction="both") for x in (train, new))
    return train.fillna(train.mean()), new.fillna(train.mean())


def read_task(folder: Path, task: Task) -> tuple[Table, pd.Series, fdsel.StudyDesign]:
    """The covariates with their holes, the response (two classes as 0 and 1), and the design."""
    table = pd.read_csv(folder / f"{task.table or task.curves.split()[0]}.csv.gz")
    y = table[task.target] if task.target in table else _curves(folder, task.target).mean(axis=1)
    X = {name: _curves(folder, name) for name in task.curves.split()}
    X = _take(X | {name: table[name] for name in task.others.split()}, rows := y.notna().to_numpy())
    y, table = y[rows].reset_index(drop=True), table[rows]
    y = y if y.dtype.kind in "iuf" else y == y.min()
    design = fdsel.study_design(
        fill_holes(*[next(iter(X.values()))] * 2)[0],
        y,
        groups=task.groups and table[task.groups],
        time=task.time and table[task.time],
    )
    return X, y, design


def _take(X: Table, rows: np.ndarray) -> Table:
    return {name: x.iloc[rows].reset_index(drop=True) for name, x in X.items()}


def _split(X: Table, train: np.ndarray, held: np.ndarray, fill: bool) -> tuple[Table, Table]:
    old, new = _take(X, train), _take(X, held)
    for name in (name for name, x in X.items() if x.ndim == 2 and fill):
        old[name], new[name] = fill_holes(old[name], new[name])
    return old, new


def _numbers(old: Table, new: Table, ndims: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Factors become indicators, less the first level where no penalty would share it out."""
    both = [pd.concat([old[name], new[name]]) for name in old if old[name].ndim in ndims]
    parts = [pd.get_dummies(pd.DataFrame(x), drop_first=2 not in ndims) for x in both]
    n, m = (len(next(iter(X.values()))) for X in (old, new))
    values = np.hstack([np.empty((n + m, 0)), *parts]).astype(float)
    live = values[:n].std(axis=0) > 0
    return values[:n, live], values[n:, live]


def _inner(y: pd.Series, design: fdsel.StudyDesign) -> list[tuple[np.ndarray, np.ndarray]]:
    return design.splits(y.to_numpy(float), 5, np.random.default_rng(0))


def ridge(old: Table, y: pd.Series, design: fdsel.StudyDesign, new: Table) -> pd.DataFrame:
    """On every standardised column; logistic for classes."""
    (X, Z), penalties, classes = _numbers(old, new, (1, 2)), np.logspace(-2, 5, 15), y.dtype == bool
    model, grid = Ridge(), {"ridge__alpha": penalties}
    if classes:
        model, grid = LogisticRegression(max_iter=300), {"logisticregression__C": 1 / penalties}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), model),
        grid,
        cv=_inner(y, design),
        scoring="neg_brier_score" if classes else "neg_mean_squared_error",
    ).fit(X, y)
    found = search.predict_proba(Z)[:, 1] if classes else search.predict(Z)
    return pd.DataFrame({"prediction": found})


def _grid(curves: pd.DataFrame) -> FDataGrid:
    return FDataGrid(curves.to_numpy(), curves.columns.to_numpy())


def _functional_line(old: Table, y: pd.Series, new: Table, size: int) -> np.ndarray:
    def inputs(X: Table, scalars: np.ndarray) -> list[object]:
        grids = [_grid(x) for x in X.values() if x.ndim == 2]
        curves = [x.to_basis(BSplineBasis(x.domain_range, size)) for x in grids]
        return [*curves, scalars] if scalars.size else curves

    X, Z = map(inputs, (old, new), _numbers(old, new, (1,)))
    found = LinearRegression().fit(X, y.to_numpy(float)).predict(Z)
    return found.clip(0, 1) if y.dtype == bool else found


def scikit_fda(old: Table, y: pd.Series, design: fdsel.StudyDesign, new: Table) -> pd.DataFrame:
    """Its linear model on B-splines, whose number is cross-validated."""

    def error(size: int) -> float:
        return sum(
            np.sum((_functional_line(_take(old, a), y[a], _take(old, b), size) - y[b]) ** 2)
            for a, b in _inner(y, design)
        )

    return pd.DataFrame({"prediction": _functional_line(old, y, new, min((4, 7, 10), key=error))})


def forward(old: Table, y: pd.Series, design: fdsel.StudyDesign, new: Table) -> pd.DataFrame:
    """As the command runs it, but for the class weights, since probabilities are scored."""
    old, new = ({name: _grid(x) if x.ndim == 2 else x for name, x in X.items()} for X in (old, new))
    steps = fdsel.Resample(), fdsel.DerivativeColumns()
    if y.dtype == bool:
        model = fdsel.make_pipeline(*steps, fdsel.ForwardClassifier(class_weight=None))
        model.fit(old, y, groups=design)
        return pd.DataFrame({"prediction": model.predict_proba(new)[:, 1]})
    model = fdsel.make_pipeline(*steps, fdsel.ForwardRegressor())
    return model.fit(old, y, groups=design).predict_table(new)


def held_out(
    method: Callable[..., pd.DataFrame], X: Table, y: pd.Series, design: fdsel.StudyDesign
) -> pd.DataFrame:
    """A row per row of X, from ten folds that respect the design. Rivals get no holes."""
    parts = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for train, held in design.splits(y.to_numpy(float), 10, np.random.default_rng(0)):
            old, new = _split(X, train, held, fill=method is not forward)
            found = method(old, y[train].reset_index(drop=True), design.take(train), new)
            parts.append(found.set_axis(held))
    return pd.concat(parts).sort_index()


def compare(
    own: pd.DataFrame, rivals: dict[str, pd.DataFrame], y: pd.Series, design: fdsel.StudyDesign
) -> dict[str, float]:
    """RMSEs, and the excess of squared error over each rival's in standard errors of the units."""
    squares = (own["prediction"] - y) ** 2
    found = {"Forward": np.sqrt(squares.mean())}
    for name, rival in rivals.items():
        theirs = (rival["prediction"] - y) ** 2
        excess = squares - theirs
        sums = (excess - excess.mean()).groupby(design.units).sum()
        found[name] = np.sqrt(theirs.mean())
        found[f"Excess over {name}"] = excess.sum() / (sums.std() * np.sqrt(len(sums)))
    if "lower" in own:
        found["% in the 95% interval"] = 100 * y.between(own["lower"], own["upper"]).mean()
    return found


def accuracy(args: argparse.Namespace) -> None:
    rows = {}
    for name, task in TASKS.items() if args.data else ():
        X, y, design = read_task(args.data, task)
        rivals = {"ridge": ridge, "scikit-fda": scikit_fda}
        theirs = {label: held_out(rival, X, y, design) for label, rival in rivals.items()}
        rows[name] = compare(held_out(forward, X, y, design), theirs, y, design)
    table = pd.DataFrame(rows).T.rename_axis("Task")
    show("Held-out RMSE; for classes, of the probability", table, "functional.accuracy")


if __name__ == "__main__":
    run_studies(__doc__, [accuracy])
