"""The dimension that "auto" finds on real spectra, for responses with known directions.

python benchmarks/sdr_spectra.py --data FOLDER [--runs 10] [scores] [whole]

Each run draws its directions at random in the first ten principal scores of one data set. `--runs`
counts per set and setting. The sets in APART played no part in the design of the test.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from common import distinct_spectra, run_studies, show, simulate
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


def _run(
    seed: int, folder: Path, name: str, link: str, noise: float, kind: str, whole: bool
) -> dict[str, float]:
    rng = np.random.default_rng([seed, *f"{name} {link} {noise}".encode()])
    spectra, scores = distinct_spectra(folder, name)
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
    return {"right": 100 * (found == dimension), "distance": distance}


def _study(args: argparse.Namespace, runs: int, settings: list[tuple], whole: bool) -> pd.DataFrame:
    rows = {}
    for link, noise, kind in settings:
        design, apart = (
            pd.concat(simulate(_run, runs, args.data, x, link, noise, kind, whole) for x in names)
            for names in (DESIGN, APART)
        )
        rows[link, noise, kind] = {
            "True": LINKS[link][0],
            "% right, design": design["right"].mean(),
            "% right, apart": apart["right"].mean(),
            "Distance": round(apart["distance"].median(), 4),
        }
    return pd.DataFrame(rows).T.rename_axis(["Response", "Noise", "Kernel"])


def scores(args: argparse.Namespace) -> None:
    settings = [
        *((link, 0.2, "DR") for link in LINKS),
        *((link, noise, "DR") for noise in (0.05, 0.5) for link in ("linear", "exp", "square")),
        *((link, 0.2, kind) for kind in ("SIR", "SAVE") for link in ("linear", "square")),
    ]
    show("Ten principal scores", _study(args, args.runs, settings, False), "sdr.scores")


def whole(args: argparse.Namespace) -> None:
    settings = [(link, 0.2, "DR") for link in ("linear", "square", "a + b^2")]
    show("Whole spectra", _study(args, args.runs // 2, settings, True), "sdr.whole")


if __name__ == "__main__":
    run_studies(__doc__, [scores, whole], runs=10)
