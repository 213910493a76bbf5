"""The simulation study of "More on directional regression", with fdsel's defaults beside it.

python benchmarks/sdr_study.py [--runs 1000] [paper] [defaults] [dimension]

`paper` redraws the box plots in docs/figures.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from common import run_studies, show, simulate
from matplotlib.figure import Figure

import fdsel
from fdsel import DirectionalRegression as DR
from fdsel.datasets.simulate import SDR_MODELS, make_sdr_model

SIZES = {(100, 6): (4, 6), (200, 20): (6, 10)}  # and the two slice counts of each
KINDS = {"DR": DR, "SIR": fdsel.SlicedInverseRegression, "SAVE": fdsel.SlicedAverageVariance}
FIGURE = Path(__file__).parent.parent / "docs" / "figures" / "sdr_study.png"


def _distances(models: dict, X: np.ndarray, Y: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {
        name: fdsel.trace_correlation_distance(model.fit(X, Y).components_, truth)
        for name, model in models.items()
    }


def _paper_run(seed: int, name: str, n: int, p: int) -> dict[str, float]:
    X, Y, truth = make_sdr_model(name, n, p, random_state=seed)
    models = {}
    for count in SIZES[n, p]:
        for label, kind in KINDS.items() if Y.shape[1] == 4 else [("DR", DR)]:
            models[f"pooled {label} {count}"] = kind(n_slices=count)
            models[f"clustered {label} {count}"] = kind(
                n_slices=count, method="cluster", scale_response=False
            )
    if Y.shape[1] == 2:
        models |= {f"sliced DR {k}x{k}": DR(method="slice", n_slices=k) for k in (2, 3)}
    return _distances(dict(sorted(models.items())), X, Y, truth)


def _medians(found: dict[tuple, pd.DataFrame], size: tuple[int, int]) -> pd.DataFrame:
    return pd.DataFrame({name: found[size, name].median() for name in SDR_MODELS})


def paper(args: argparse.Namespace) -> None:
    found = {
        (size, name): simulate(_paper_run, args.runs, name, *size)
        for size in SIZES
        for name in SDR_MODELS
    }
    figure = Figure((11, 15), layout="constrained")
    for ax, ((size, name), table) in zip(
        figure.subplots(7, 2, sharex=True).T.flat, found.items(), strict=True
    ):
        ax.boxplot(table, tick_labels=table.columns, showfliers=False, orientation="horizontal")
        ax.set_title(f"{name}, n = {size[0]}, p = {size[1]}", size="medium")
        ax.tick_params(labelsize="x-small")
    figure.supxlabel("trace correlation distance")
    figure.savefig(FIGURE, dpi=90)
    for size in SIZES:
        show(f"n, p = {size}: median distance in {args.runs} runs", _medians(found, size))


def _default_run(seed: int, name: str, n: int, p: int) -> dict[str, float]:
    X, Y, truth = make_sdr_model("M2-1" if name == "variance" else name, n, p, random_state=seed)
    if name == "variance":
        spread = np.exp(0.6 * X @ (truth.T / np.linalg.norm(truth, axis=1)))
        Y = spread * np.random.default_rng([1, seed]).standard_normal(spread.shape)
    return _distances({"default": DR(), "refined": DR(refine=True)}, X, Y, truth)


def defaults(args: argparse.Namespace) -> None:
    runs = args.runs // 5
    for size in SIZES:
        table = {
            name: simulate(_default_run, runs, name, *size).median()
            for name in [*SDR_MODELS, "variance"]
        }
        show(f"n, p = {size}: median distance in {runs} runs", pd.DataFrame(table))


def _dimension_run(seed: int, name: str) -> dict[str, bool]:
    X, Y, _ = make_sdr_model("M2-1" if name == "noise" else name, 200, random_state=seed)
    found = DR(n_components="auto").fit(X, Y[::-1] if name == "noise" else Y).n_components_
    return {str(d): min(found, 3) == d for d in range(4)}


def dimension(args: argparse.Namespace) -> None:
    runs = args.runs // 10
    table = {
        name: 100 * simulate(_dimension_run, runs, name).mean() for name in [*SDR_MODELS, "noise"]
    }
    show(f"dimension found (3 means more than 2), % of {runs} runs", pd.DataFrame(table))


if __name__ == "__main__":
    run_studies(__doc__, [paper, defaults, dimension])
