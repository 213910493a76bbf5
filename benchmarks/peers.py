"""fdsel beside the fastest peer, in the same run.

python benchmarks/peers.py [--data FOLDER] [STUDY ...]

`gam` needs R with mgcv, and `sdr` needs direpack.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from common import best_time, read_set, run_studies, show, spectra
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline

import fdsel
from fdsel.additive.growth import Growth
from fdsel.curves.response import Response
from fdsel.lmdc.stepwise import term_builder, walk_points
from fdsel.numerics.threads import single_blas

HERE = Path(__file__).parent
TECATOR = fdsel.datasets.load_tecator()
FAT, D2 = TECATOR.table["fat"], fdsel.Derivative(order=2).fit_transform(TECATOR.curves)


def _race(
    ours: Callable[[], Any], *peers: Callable[[], Any], budget: float = 1.0
) -> dict[str, float]:
    mine, theirs = best_time(ours, budget, 200), min(best_time(peer, budget, 200) for peer in peers)
    return {"fdsel, ms": 1000 * mine, "peer, ms": 1000 * theirs, "ratio": theirs / mine}


def curve(_: argparse.Namespace) -> None:
    import dcor

    def loop(rows: np.ndarray, y: np.ndarray) -> list[float]:
        return [dcor.u_distance_correlation_sqr(x, y, method="mergesort") for x in rows]

    table = {}
    for n, p in ((130, 1700), (900, 800), (12_000, 200)):
        X, y = spectra(n, p)
        rows = np.ascontiguousarray(X.T)
        rowwise = partial(dcor.rowwise, dcor.u_distance_correlation_sqr, rows, np.tile(y, (p, 1)))
        table[f"{n} x {p}"] = _race(
            partial(fdsel.dcor_curve, X, y), rowwise, partial(loop, rows, y)
        )
    show(
        "dcor_curve, and the faster of dcor's rowwise and mergesort",
        pd.DataFrame(table).T,
        "peers.curve",
    )


def fits(args: argparse.Namespace) -> None:
    """fda.usc is not run here."""
    lmdc, forward = fdsel.LMDCRegressor(min_dcor=0.2), fdsel.ForwardRegressor()
    table = TECATOR.frame.add_prefix("at ")
    extra = {"x": TECATOR.curves, "x1": fdsel.Derivative().fit_transform(TECATOR.curves), "x2": D2}
    factors = {name: pd.cut(TECATOR.frame.iloc[:, k], 4) for name, k in (("f1", 20), ("f2", 70))}
    table = pd.concat([table, pd.DataFrame(extra | factors)], axis=1)
    mixed, y, _ = fdsel.datasets.make_mixed_covariates()
    calls = {
        "LMDCRegressor, tecator": partial(lmdc.fit, D2, FAT),
        "ForwardRegressor, tecator": partial(forward.fit, table[:129], FAT[:129]),
        "ForwardRegressor, 250 mixed rows": partial(
            fdsel.ForwardRegressor(periods={"hour": 24}).fit, mixed, y
        ),
    }
    if args.data:
        soil, carbon = read_set(args.data, "nirsoil", "Ciso")
        calls["LMDCRegressor, nirsoil"] = partial(
            lmdc.fit, fdsel.Derivative(order=2).fit_transform(soil), carbon
        )
    show(
        "warm fits",
        pd.DataFrame({"ms": {name: 1000 * best_time(call, 2) for name, call in calls.items()}}),
        "peers.fits",
    )
    print("forward test MSE on tecator:", np.mean((forward.predict(table[129:]) - FAT[129:]) ** 2))


def gam(_: argparse.Namespace) -> None:
    points = D2.data_matrix[:, fdsel.LMDCSelector(min_dcor=0.2).fit(D2, FAT).positions_, 0]

    def walk() -> int:
        with single_blas():
            null = Growth.null(Response(FAT.to_numpy()), "gaussian", reml=False)
            return walk_points(null, points, term_builder(True, 4), 0.05)[1]["kept"].sum()

    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(points).add_prefix("x").assign(y=FAT).to_csv(
            path := f"{folder}/a.csv", index=False
        )
        theirs, kept = map(
            float, subprocess.check_output(["Rscript", HERE / "stepwise_gam.R", path]).split()
        )
    ours = best_time(walk)
    row = {"fdsel, ms": 1000 * ours, "peer, ms": 1000 * theirs, "ratio": theirs / ours}
    show(f"Stepwise GAM; kept {walk()} and {kept:g}", pd.DataFrame([row], ["tecator"]), "peers.gam")


def sdr(_: argparse.Namespace) -> None:
    from direpack import sudire
    from statsmodels.regression.dimred import SlicedInverseReg

    table = {}
    for n, p in ((200, 20), (100_000, 50)):
        X, Y, _ = fdsel.datasets.make_sdr_model("M2-1", n, p)
        y = Y[:, 0].copy()
        peers = {
            fdsel.SlicedInverseRegression: lambda X=X, y=y: SlicedInverseReg(y, X).fit(
                slice_n=len(y) // 6
            ),
            fdsel.DirectionalRegression: lambda X=X, y=y: sudire(
                "dr", n_slices=6, fit_ols=False, verbose=False
            ).fit(X, y),
        }
        for kind, peer in peers.items():
            for slices in (6, None):
                table[kind.__name__, f"{n} x {p}", slices or "fused"] = _race(
                    partial(kind(n_slices=slices).fit, X, y), peer, budget=0.5
                )
    show(
        "SIR beside statsmodels and DR beside direpack, both with 6 slices",
        pd.DataFrame(table).T,
        "peers.sdr",
    )


def recursive(_: argparse.Namespace) -> None:
    from skfda.preprocessing.dim_reduction.variable_selection import RecursiveMaximaHunting

    t, labels = np.linspace(0, 1, 101), np.arange(1000) % 2
    trend = np.outer(labels, np.abs(t - 0.25) - 2 * np.abs(t - 0.5) + np.abs(t - 0.75))
    ours, theirs, exact = fdsel.RecursiveLMDCSelector(), RecursiveMaximaHunting(), []
    for seed in range(50):
        steps = np.random.default_rng(seed).normal(0, 0.1, (1000, 101)) * (t > 0)
        curves = fdsel.as_curves(steps.cumsum(axis=1) + trend, t)
        points = ours.fit(curves, labels == 1).points_
        gaps = np.abs(points[:, None] - [0.25, 0.5, 0.75]).min(axis=0, initial=1)
        exact.append((gaps.max() < 1e-9, gaps.max() < 0.021, len(points)))
    race = _race(partial(ours.fit, curves, labels == 1), partial(theirs.fit, curves, labels))
    found = dict(
        zip(["all three exactly", "within 0.02", "points"], np.mean(exact, axis=0), strict=True)
    )
    show(
        "Brownian motion, 50 runs; beside RecursiveMaximaHunting",
        pd.DataFrame([race | found], ["1000 x 101"]),
        "peers.recursive",
    )


def cube(_: argparse.Namespace) -> None:
    X, y = spectra(300, 200)
    pixels = np.tile(spectra(1000, 200, 1)[0].to_numpy(), (1000, 1))
    image = xr.DataArray(
        pixels.reshape(1000, 1000, 200), {"wavelength": X.columns}, ("x", "y", "wavelength")
    )
    linear = partial(fdsel.LMDCRegressor, model="lm")
    models = {
        "tuned, linear": fdsel.LMDCRegressorCV(model="lm"),
        "Savitzky-Golay + lm": fdsel.make_pipeline(fdsel.Derivative(method="savgol"), linear()),
        "SNV + B-spline derivative + lm": fdsel.make_pipeline(
            fdsel.SNV(), fdsel.Derivative(order=2), linear()
        ),
    }
    models["PLSRegressorCV"] = fdsel.PLSRegressorCV()
    models["Savitzky-Golay + lm, in scikit-learn's Pipeline"] = make_pipeline(
        fdsel.Derivative(method="savgol"), linear()
    )
    pls = partial(PLSRegression(10).fit(X.to_numpy(), y).predict, pixels)
    table = {
        name: _race(partial(model.fit(X, y).predict, image), pls, budget=2)
        for name, model in models.items()
    }
    show(
        f"a 1000 x 1000 x 200 cube, beside PLSRegression.predict; "
        f"tuned: {models['tuned, linear'].pretreatment_}",
        pd.DataFrame(table).T,
        "peers.cube",
    )


if __name__ == "__main__":
    run_studies(__doc__, [curve, fits, gam, sdr, recursive, cube])
