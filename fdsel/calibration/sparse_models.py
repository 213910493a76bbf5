"""The base models of the ensemble that read only a few points."""

import numpy as np

from fdsel.calibration.base_models import TUNING_ROWS, BaseModel, Ridge, Targets, mean_model
from fdsel.calibration.constants import LEAST_UNEXPLAINED, SELECTION_PRICE
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, standardize, varies
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.dcov.peaks import local_maxima
from fdsel.numerics.regression.exchange import exchange
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.ridge import ScoredModel, fit_ridge
from fdsel.numerics.regression.subsets import least_squares_path
from fdsel.numerics.threads import thread_map

_SPARSE_POINTS, _SPARSE_TRIED = 30, 4
_CURVED_POINTS, _PEAKS, _PEAK_ROWS = 6, 3, 150


def _greedy_line(A: Array, Y: Array) -> tuple[float, list[int]]:
    n, p = A.shape
    path, left = least_squares_path(A, Y, min(_SPARSE_POINTS, n // 3))
    cost = (n - 1) * np.log(left + 1e-300) + np.log(n * p) * np.arange(1, len(path) + 1)
    return (round(cost.min(), 6), path[: cost.argmin() + 1]) if path else (0.0, [])


def sparse_models(ridges: list[Ridge], known: Targets, n_jobs: int | None) -> list[BaseModel]:
    """The two best lines on a few columns of a pretreatment. Their scores pay for the choice."""
    Y = known.weighed(known.Y)

    def begin(ridge: Ridge) -> tuple[float, list[int], Array, Ridge]:
        A = standardize(known.weighed(ridge.X) * varies(ridge.X))
        return *_greedy_line(A, Y), A, ridge

    def complete(start: list[int], A: Array, ridge: Ridge) -> BaseModel:
        if not start:
            return mean_model(ridge.pretreatment, known)
        points = ridge.X[:, (columns := exchange(A, Y, start, 2))]
        fit = fit_ridge(points, known.Y, center_and_scale(points)[1], known.splits, known.noise)
        price = SELECTION_PRICE * len(columns) * np.log(ridge.X.shape[1])
        return BaseModel((ridge.pretreatment,), columns, fit._replace(score=fit.score + price))

    promising = sorted(thread_map(begin, ridges, n_jobs), key=lambda x: x[0])[:_SPARSE_TRIED]
    base_models = [complete(*begun[1:]) for begun in promising]
    return sorted(base_models, key=lambda base: round(base.fit.score, 6))[:2]


def _dependence(X: Array, residuals: Array) -> Array:
    return dcor_columns(X, vector_variable(residuals), 1).round(9)


def curved_model(ridges: list[Ridge], known: Targets, left: Array) -> BaseModel | None:
    """A Gaussian process on a few peaks of distance correlation with what is left to explain.

    Every other base model finds its regions by a line, and so is blind to a narrow U-shaped effect.
    It tries the first of the pretreatments, and the one with the highest peak. None unless there is
    a peak above chance in what the best of the others has `left`.
    """
    if known.mean_square(left) < LEAST_UNEXPLAINED * np.mean(known.Y.var(axis=0)):
        return None
    rows, left = spread_rows(len(left), TUNING_ROWS), known.weighed(left)
    heights = np.array([_dependence(ridge.X[rows], left[rows]).max() for ridge in ridges])
    if len(rows) * heights.max() < 2 * np.log(ridges[0].X.shape[1]):
        return None
    tried = (_on_peaks(ridges[k], known) for k in sorted({0, int(heights.argmax())}))
    return min(tried, key=lambda base: round(base.fit.score, 3))


def _on_peaks(ridge: Ridge, known: Targets) -> BaseModel:
    rows = spread_rows(len(known.Y), _PEAK_ROWS)
    X, some, price = ridge.X[rows], known.take(rows), SELECTION_PRICE * np.log(ridge.X.shape[1])

    def attempt(points: Array, known: Targets) -> ScoredModel:
        fit = tune_process(
            points,
            known.Y,
            center_and_scale(points)[1],
            whitening=0.5,
            components=points.shape[1],
            tuning_rows=TUNING_ROWS,
            noise=known.noise,
        ).judged(known.splits)
        return fit._replace(score=fit.score + price * points.shape[1])

    best, columns = mean_model(ridge.pretreatment, some).fit, list[int]()
    while len(columns) < min(_CURVED_POINTS, len(known.Y) // 8):
        curve = _dependence(X, some.weighed(best.loo))
        peaks = local_maxima(curve, ridge.pretreatment.stretches, varies(X))
        sets = [[*columns, k] for k in peaks[:_PEAKS].tolist() if k not in columns]
        tried = [(best, columns), *((attempt(X[:, subset], some), subset) for subset in sets)]
        if (better := min(tried, key=lambda trial: round(trial[0].score, 3)))[0] is best:
            break
        best, columns = better
    if not columns:
        return mean_model(ridge.pretreatment, known)
    return BaseModel((ridge.pretreatment,), columns, attempt(ridge.X[:, columns], known))
