"""The dimension that "auto" finds on real spectra, for responses with known directions.

python benchmarks/sdr_spectra.py --data FOLDER [--runs 4] [links] [noise] [kinds] [whole]

Each run draws its directions at random in the first ten principal scores of one data set. `--runs`
counts per set and setting. The sets in APART played no part in the design of the test.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import run_studies, show, simulate
from sdr_study import KINDS

import fdsel
from fdsel.numerics.arrays import standardize

DESIGN = ("tecator", "corn", "nirsoil", "tablets", "diesel", "leaf_ely", "milk_mir", "orange_juice")
APART = ("wheat_kernels", "cassava_carotene", "challenge2021", "soil_mir", "tablet_nir", "grapes")
LINKS = {  # the true dimension, and the signal
    "none": (0, lambda a, b: 0 * a),
    "linear": (1, lambda a, b: a),
    "exp": (1, lambda a, b: np.exp(a.clip(-6, 6) / 2)),
    "tanh": (1, lambda a, b: np.tanh(a)),
    "square": (1, lambda a, b: a**2),
    "abs": (1, lambda a, b: np.abs(a)),
    "two responses, one direction": (1, lambda a, b: np.column_stack([a, a**2])),
    "classes": (1, lambda a, b: a),
    "replicates": (1, lambda a, b: a),
    "a + b^2": (2, lambda a, b: a + standardize(b**2)),
    "a b": (2, lambda a, b: a * b),
    "two responses, two directions": (2, lambda a, b: np.column_stack([a, np.tanh(b)])),
}


@cache
def _spectra(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct spectra, and their first ten principal scores with unit variance."""
    table = pd.read_csv(folder / f"{name}.csv.gz")
    X = table.loc[:, pd.to_numeric(table.columns, errors="coerce").notna()]
    X = X.drop_duplicates().to_numpy(float)
    return X, np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, :10] * np.sqrt(len(X))


def _run(
    seed: int, folder: Path, name: str, link: str, noise: float, kind: str, whole: bool
) -> dict[str, float]:
    rng = np.random.default_rng([seed, *f"{name} {link} {noise}".encode()])
    spectra, scores = _spectra(folder, name)
    indices = scores @ np.linalg.qr(rng.standard_normal((10, 2)))[0]
    dimension, signal = LINKS[link]
    y = standardize(signal(*indices.T))
    y = y + noise * rng.standard_normal(y.shape)
    X, groups = spectra if whole else scores, None
    if link == "classes":
        y = pd.qcut(y, 3, labels=["low", "middle", "high"])
    seen = X
    if link == "replicates":
        groups = np.arange(len(X)).repeat(3)
        seen, y = X[groups] + 0.02 * rng.standard_normal((len(groups), 10)), y[groups]
    model = KINDS[kind](n_components="auto").fit(seen, y, groups)
    found, distance = model.n_components_, np.nan
    if found and dimension:
        fitted = np.asarray(model.transform(X))[:, :dimension]
        distance = fdsel.trace_correlation_distance(fitted.T, indices[:, :dimension].T)
    return {
        "too few": 100 * (found < dimension),
        "right": 100 * (found == dimension),
        "too many": 100 * (found > dimension),
        "distance": distance,
    }


def _study(args: argparse.Namespace, title: str, settings: dict[str, tuple]) -> None:
    for label, names in (("design sets", DESIGN), ("sets kept apart", APART)):
        rows = {}
        for key, setting in settings.items():
            runs = pd.concat(simulate(_run, args.runs, args.data, name, *setting) for name in names)
            rows[key] = runs.mean().to_dict() | {"distance": runs["distance"].median()}
        count = args.runs * len(names)
        show(f"{title}, {label}: % of {count} runs, and median distance", pd.DataFrame(rows).T)


def links(args: argparse.Namespace) -> None:
    _study(args, "DR, noise 0.2", {link: (link, 0.2, "DR", False) for link in LINKS})


def noise(args: argparse.Namespace) -> None:
    settings = {
        f"{link}, noise {level}": (link, level, "DR", False)
        for level in (0.05, 0.5)
        for link in ("linear", "exp", "square")
    }
    _study(args, "DR", settings)


def kinds(args: argparse.Namespace) -> None:
    settings = {
        f"{kind}, {link}": (link, 0.2, kind, False)
        for kind in ("SIR", "SAVE")
        for link in ("linear", "square")
    }
    _study(args, "Noise 0.2", settings)


def whole(args: argparse.Namespace) -> None:
    settings = {link: (link, 0.2, "DR", True) for link in ("linear", "square", "a + b^2")}
    _study(args, "DR on the whole spectra, noise 0.2", settings)


if __name__ == "__main__":
    run_studies(__doc__, [links, noise, kinds, whole], runs=4)
