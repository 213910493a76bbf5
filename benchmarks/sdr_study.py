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


def _medians(found: dict[tuple, pd.DataFrame]) -> pd.DataFrame:
    """A row for each setting, and for each method the better of its slice counts."""
    medians = pd.DataFrame({key: table.median() for key, table in found.items()})
    best = medians.groupby(medians.index.str.rsplit(n=1).str[0]).min().T
    settings = [(f"{n} x {p}", name) for (n, p), name in found]
    return best.set_axis(pd.MultiIndex.from_tuples(settings, names=["n x p", "Model"])).round(3)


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
    show(f"median distance in {args.runs} runs", _medians(found), "sdr.paper")


def _default_run(seed: int, name: str, n: int, p: int) -> dict[str, float]:
    X, Y, truth = make_sdr_model("M2-1" if name == "variance" else name, n, p, random_state=seed)
    if name == "variance":
        spread = np.exp(0.6 * X @ (truth.T / np.linalg.norm(truth, axis=1)))
        Y = spread * np.random.default_rng([1, seed]).standard_normal(spread.shape)
    pooled = DR(n_slices=SIZES[n, p][0])
    return _distances({"pooled": pooled, "default": DR(), "refined": DR(refine=True)}, X, Y, truth)


def defaults(args: argparse.Namespace) -> None:
    runs, rows = args.runs // 10, {}
    for n, p in SIZES:
        for label, names in (("the seven models", SDR_MODELS), ("variance alone", ["variance"])):
            medians = pd.DataFrame([simulate(_default_run, runs, x, n, p).median() for x in names])
            rows[f"{n} x {p}", label] = np.exp(np.log(medians).mean())
    table = pd.DataFrame(rows).T.rename_axis(["n x p", "Response"])
    show(f"median distance in {runs} runs", table, "sdr.defaults")


def _dimension_run(seed: int, name: str) -> dict[str, bool]:
    X, Y, _ = make_sdr_model("M2-1" if name == "noise" else name, 200, random_state=seed)
    found = DR(n_components="auto").fit(X, Y[::-1] if name == "noise" else Y).n_components_
    true = 0 if name == "noise" else 2
    return {"too few": found < true, "right": found == true, "too many": found > true}


def dimension(args: argparse.Namespace) -> None:
    runs = args.runs // 10
    table = {
        name: 100 * simulate(_dimension_run, runs, name).mean() for name in [*SDR_MODELS, "noise"]
    }
    show(f"dimension found, % of {runs} runs", pd.DataFrame(table), "sdr.dimension")


if __name__ == "__main__":
    run_studies(__doc__, [paper, defaults, dimension])
