"""How often an acceptance criterion is called met, where the truth just misses it.

python benchmarks/criteria.py [study ...] [--runs 2000]
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from common import run_studies, show, simulate, spectra
from scipy.signal import lfilter
from scipy.stats import norm, t

import fdsel
from fdsel.maintenance.acceptance import class_criteria, number_criteria
from fdsel.prediction.criteria import Criteria
from fdsel.study.design import StudyDesign

HAIR = 1e-3
Draw = Callable[[np.random.Generator], np.ndarray]  # errors of mean 0 and variance 1
Case = tuple[Draw, StudyDesign, float]  # with the error that nine in ten stay below


def independent(n: int) -> Case:
    return lambda rng: rng.normal(size=n), StudyDesign(np.arange(n)), norm.ppf(0.9)


def heavy(n: int) -> Case:
    law = t(5, scale=0.6**0.5)
    return lambda rng: law.rvs(n, random_state=rng), StudyDesign(np.arange(n)), law.ppf(0.9)


def shared(sizes: list[int], share: float, batches: bool = True) -> Case:
    codes = np.repeat(np.arange(len(sizes)), sizes)

    def draw(rng: np.random.Generator) -> np.ndarray:
        common = rng.normal(size=len(sizes))[codes]
        return share**0.5 * common + (1 - share) ** 0.5 * rng.normal(size=len(codes))

    design = StudyDesign(np.arange(len(codes)), codes) if batches else StudyDesign(codes)
    return draw, design, norm.ppf(0.9)


def series(n: int, memory: float, gap: int) -> Case:
    def draw(rng: np.random.Generator) -> np.ndarray:
        return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=2 * n))[n:]

    return draw, StudyDesign(np.arange(n), order=np.arange(n), gap=gap), norm.ppf(0.9)


CASES = {
    "20 samples": independent(20),
    "100 samples": independent(100),
    "20 samples, Student's t on 5 df": heavy(20),
    "200 samples, Student's t on 5 df": heavy(200),
    "40 samples in triplicate, ICC 0.8": shared([3] * 40, 0.8, batches=False),
    "5 batches of 30, ICC 0.1": shared([30] * 5, 0.1),
    "5 batches of 30, ICC 0.9": shared([30] * 5, 0.9),
    "5 batches of 11 to 78, ICC 0.5": shared([78, 19, 24, 11, 17], 0.5),
    "20 batches of 8, ICC 0.5": shared([8] * 20, 0.5),
    "a series of 200, autocorrelation 0.5": series(200, 0.5, 3),
    "a series of 200, autocorrelation 0.9": series(200, 0.9, 15),
}


def _errors(seed: int, name: str) -> dict[str, bool]:
    (draw, design, ninth), rng = CASES[name], np.random.default_rng(seed)
    errors, predicted = draw(rng), 4 * draw(rng)

    def met(reference: np.ndarray, **limit: object) -> bool:
        return next(number_criteria("y", reference, predicted, design, Criteria(**limit))).passed

    right, least = errors < ninth, Criteria(min_recall=0.9 + HAIR)
    recall = class_criteria("y", np.ones_like(right), right, design, least, {True: "a"})
    return {
        "RMSE": met(predicted - errors, max_error=1 - HAIR),
        "bias": met(predicted - errors - 3, max_bias=3 - HAIR),
        "slope": met(predicted - errors, slope_range=(1 + HAIR, 3)),
        "recall": next(recall).passed,
        "power": met(predicted - errors, max_error=1.5),
    }


def _fitted(seed: int, n: int, test: bool) -> dict[str, bool]:
    """The truth is the final model's error on 4,000 other samples."""
    X, y = spectra(2 * n + 4000, 60, seed)
    model = fdsel.PLSRegressorCV(pretreatment="none", max_components=12)
    new = slice(2 * n, None)
    predicted = model.fit(X[:n], y[:n]).predict(X[new])
    rmse, bias = np.sqrt(np.mean((predicted - y[new]) ** 2)), np.mean(predicted - y[new])
    slope = np.polyfit(predicted, y[new], 1)[0]
    result = fdsel.evaluate(
        model,
        X[:n],
        y[:n],
        test=(X[n : 2 * n], y[n : 2 * n]) if test else None,
        baseline=False,
        max_error=rmse * (1 - HAIR),
        max_bias=abs(bias) * (1 - HAIR),
        slope_range=(slope + HAIR, 3),
    )
    criteria = result.criteria.set_index("test")
    return criteria["passed"].to_dict() | {"power": criteria["upper"]["RMSE"] <= 1.5 * rmse}


def errors(args: argparse.Namespace) -> None:
    rates = {name: 100 * simulate(_errors, args.runs, name).mean() for name in CASES}
    show(f"% of {args.runs} runs", pd.DataFrame(rates).T, "criteria.errors")


def fits(args: argparse.Namespace) -> None:
    rates = {
        f"{n} samples, {how}": 100 * simulate(_fitted, args.runs // 5, n, test).mean()
        for n in (40, 120)
        for how, test in (("cross-validated", False), ("and as many to test", True))
    }
    show(f"% of {args.runs // 5} runs", pd.DataFrame(rates).T, "criteria.fits")


if __name__ == "__main__":
    run_studies(__doc__, [errors, fits], runs=2000)
