"""What each region of the axis is worth to a model: leave it out, and fit again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier

from fdsel.calibration.choices import with_leading_steps
from fdsel.calibration.options import TunedOptions
from fdsel.calibration.tuned import TunedModel
from fdsel.curves.labels import format_number, format_point
from fdsel.curves.matching import in_rows_of
from fdsel.curves.options import check_count, check_range, generator
from fdsel.curves.progress import progress_bar
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.read import kind_of, unwrap
from fdsel.curves.response import class_response
from fdsel.curves.types import Seed
from fdsel.estimator.base import options_of
from fdsel.estimator.flattening import leaves
from fdsel.estimator.nested import curve_option
from fdsel.estimator.responses import read_responses
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.outliers import split_responses
from fdsel.fitting.read_curves import read_curve_set
from fdsel.numerics.arrays import Array, Mask, mask_of
from fdsel.numerics.threads import single_blas
from fdsel.prediction.layout import Inputs
from fdsel.preprocessing.resample import Resample
from fdsel.study.find import Labels
from fdsel.study.rows import Predictors
from fdsel.validation.refitting import Sample
from fdsel.validation.region_fits import model_fits
from fdsel.validation.region_verdicts import NOT_NEEDED, Judged, RegionJudge
from fdsel.validation.surrogate import surrogate_fits

_FEWEST = 4  # samples


@dataclass(frozen=True)
class Importance:
    """The outcome of `importance`.

    Attributes:
        regions: A row for each region that was tried, from `start` to `end`. Its `level` counts
            from 0 for the widest. `loss` is the rise of the held-out error without it, with a 95%
            interval from `low` to `high`, and `alone` the error with nothing else. The `verdict` is
            "needed", "replaceable", "inconclusive" or "not needed". A replaceable region's
            substitute runs from `by_start` to `by_end`; NaN means the rest of the axis.
        error: The held-out error with every region.
        guess_error: That of the mean, or of the commonest class.
        metric: "RMSE" or "balanced error rate".
        refitted: What was fitted again without each region, in words.
        axis_name: The name of the axis.
        axis_unit: Its unit, where the curves state one.
    """

    regions: pd.DataFrame
    error: float
    guess_error: float
    metric: str
    refitted: str
    axis_name: str
    axis_unit: str | None

    def at(self, points: ArrayLike) -> pd.DataFrame:
        """For each point, the row of the narrowest region that holds it most centrally."""
        table, points = self.regions, np.ravel(points).astype(np.float64)
        start, end = table[["start", "end"]].to_numpy().T
        inside = (start <= points[:, None]) & (points[:, None] <= end)
        off_centre = np.abs(points[:, None] - (start + end) / 2) / (end - start + 1e-300)
        best = np.where(inside, table["level"].to_numpy() - off_centre, -np.inf).argmax(axis=1)
        rows = table.reindex(np.where(inside.any(axis=1), best, -1))
        return rows.set_axis(pd.Index(points, name="point"))

    def __repr__(self) -> str:
        shown = self.regions[self.regions["verdict"] != NOT_NEEDED]
        head = (
            f"{self.metric} {format_number(self.error)} with every region, and "
            f"{format_number(self.guess_error)} with none. Refitted: {self.refitted}.\n"
            f"{len(self.regions) - len(shown)} of {len(self.regions)} regions are not needed."
        )
        ends = dict.fromkeys(("start", "end", "by_start", "by_end"), format_point)
        table = shown.to_string(
            index=False, na_rep="", float_format="{:.3g}".format, formatters=ends
        )
        return f"{head}\n{table}" if len(shown) else head


def _windows(allowed: Mask, parts: int) -> list[Mask]:
    """Each spans one of so many `parts` of the channels, and half overlaps the next.

    Without the overlap, a band on a border would be cut into two halves that replace each other.
    """
    channels = np.flatnonzero(allowed)
    edges = np.linspace(0, len(channels), 2 * parts + 1).round().astype(np.intp)
    spans = dict.fromkeys(zip(edges[:-2], edges[2:], strict=True))
    return [mask_of(channels[a:b], len(allowed)) for a, b in spans if a < b]


def _levels(allowed: Mask, count: int) -> list[list[Mask]]:
    """Halves, quarters and so on, for as long as each has a channel."""
    count = min(count, max(1, int(np.log2(allowed.sum()))))
    return [_windows(allowed, 2**k) for k in range(1, count + 1)]


def _given(regions: Ranges, axis: Array, allowed: Mask) -> list[Mask]:
    if np.ndim(regions) != 2 or np.shape(regions)[1] != 2:
        raise ValueError(f"regions must list ranges, like [(1400, 1450)]; got {regions!r}.")
    masks = [allowed & (min(pair) <= axis) & (axis <= max(pair)) for pair in regions]
    if empty := [pair for pair, mask in zip(regions, masks, strict=True) if not mask.any()]:
        raise ValueError(
            f"regions holds {empty[0]}, where the model reads no channel. Give ranges on the axis, "
            f"which runs from {axis[0]:g} to {axis[-1]:g}."
        )
    return masks


def _row(level: int, judged: Judged, axis: Array) -> dict[str, Any]:
    figures = judged._asdict()
    region, other = figures.pop("region"), figures.pop("other")
    by = (np.nan, np.nan) if other is None else axis[other][[0, -1]]
    place = {"level": level, "start": axis[region][0], "end": axis[region][-1]}
    return place | figures | {"by_start": by[0], "by_end": by[1]}


def _coarse_to_fine(
    judge: RegionJudge, levels: list[list[Mask]], axis: Array, progress: bool | None
) -> pd.DataFrame:
    """A region is tried only if it lies within a wider one that may matter (Meinshausen 2008)."""
    rows: list[dict[str, Any]] = []
    wider: list[Judged] = []
    with single_blas(), progress_bar(progress, len(levels), "Leaving regions out") as bar:
        for level, regions in enumerate(levels):
            if level:
                regions = [x for x in regions if any(w.region[x].all() for w in wider)]
            if not regions:
                break
            judged = [*judge.judge(regions, wider)]
            rows += [_row(level, x, axis) for x in judged]
            wider = [x for x in judged if x.verdict != NOT_NEEDED]
            bar.update()
    return pd.DataFrame(rows)


def _is_tuned(model: BaseEstimator) -> bool:
    """Whether it is a tuned model on the curves as they are, but for the filling of holes."""
    *before, last = leaves(model)
    return isinstance(last, TunedModel) and all(isinstance(x, Resample) for x in before)


def _cleaned(model: BaseEstimator, data: CalibrationSet) -> list[CalibrationSet]:
    """A set for each response, despiked, registered and without outliers as in the model's fit."""
    last = [*leaves(model)][-1]
    if isinstance(last, TunedModel):
        data = options_of(last, TunedOptions).leading(data)[0]
    else:
        data = with_leading_steps(data, getattr(last, "pretreatment", "none"))[0]
    return split_responses(data, robust=getattr(last, "robust", True), least=_FEWEST)


def importance(
    model: BaseEstimator,
    X: Predictors,
    y: ArrayLike,
    groups: Labels = None,
    *,
    regions: Ranges | None = None,
    n_levels: int = 4,
    tolerance: float = 0.1,
    surrogate: bool | None = None,
    n_folds: int = 5,
    progress: bool | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Any:
    """Leave each region of the axis out, fit again, and see how much the held-out error rises.

    Args:
        model: Any scikit-learn regressor, classifier or pipeline. It is cloned, not changed.
        X: Curves; or mixed covariates, of whose first curve the regions are.
        y: The response, or a column for each of several.
        groups: Labels of samples or batches, or a `StudyDesign`, as in `evaluate`.
        regions: Ranges of your own, such as [(1400, 1450), (1900, 1960)], in place of the levels.
        n_levels: The regions span a half of the channels, then a quarter, and so on, so many times.
        tolerance: A rise of the error by no more than this share counts as none.
        surrogate: True fits a ridge regression or a Gaussian process in the model's place, whose
            held-out errors have a closed form. False fits the model itself, up to 700 times. By
            default only the tuned models get the stand-in.
        n_folds: The folds, which are the same for every region.
        progress: Show a progress bar; by default only on a terminal.
        random_state: The seed of the folds.
        n_jobs: Folds of the model itself run at once, as in joblib.

    Returns:
        An `Importance`; for several responses, a dict of them by column.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(points=[0.3])
        >>> importance(Ridge(), X, y, regions=[(0.2, 0.4), (0.6, 0.8)]).regions["verdict"].tolist()
        ['needed', 'not needed']
    """
    check_count("n_levels", n_levels)
    check_count("n_folds", n_folds, 2)
    check_range("tolerance", tolerance, 0, 1)
    if not hasattr(model, "predict"):
        raise TypeError(
            f"importance needs a model that predicts, but got {type(model).__name__}. Put a "
            "regressor or a classifier after it, in a pipeline."
        )
    if kind_of(unwrap(y)) not in ("array", "frame", "xarray"):
        raise TypeError("importance takes numbers or classes as y, and no curve. Use stability.")
    classify, rng = is_classifier(model), generator(random_state)
    read_response = class_response if classify else read_responses
    y, groups = in_rows_of(X, y=y, groups=groups)
    sample = Sample.read(model, X, y, read_response, groups, names=None, time=None)
    if (curves := sample.curves) is None:
        raise ValueError("X has no curves, so it has no regions. Label its columns by the axis.")
    axis, layout = curves.axis, curves.layout
    allowed = allowed_points(axis, curve_option(model, "exclude"), curve_option(model, "ranges"))
    levels = _levels(allowed, n_levels) if regions is None else [_given(regions, axis, allowed)]
    if _is_tuned(model) if surrogate is None else surrogate:
        design = replace(sample.design, refit=True)  # the model's own fit warns of outliers
        data = read_curve_set(
            curves, y, design, None, read_response, least=_FEWEST, owner="importance"
        )
        data = replace(data, layout=Inputs.of_curves(layout, allowed))
        fits = [surrogate_fits(one, n_folds, rng) for one in _cleaned(model, data)]
    else:
        splits = sample.design.splits(sample.response.filled(), n_folds, rng)
        fits = model_fits(model, sample, curves, splits, n_jobs)
    metric, results = "balanced error rate" if classify else "RMSE", []
    for one in fits:
        judge = RegionJudge(one, allowed, classify, tolerance)
        table = _coarse_to_fine(judge, levels, axis, progress)
        errors = judge.error, judge.guess_error
        results.append(
            Importance(table, *errors, metric, one.refitted, layout.axis_name, layout.axis_unit)
        )
    if len(results) == 1:
        return results[0]
    return dict(zip(getattr(y, "columns", range(len(results))), results, strict=True))
