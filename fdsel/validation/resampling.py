"""How often each band is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector

from fdsel.curves.curve_response import stand_in
from fdsel.curves.layout import labelled_curve
from fdsel.curves.matching import in_rows_of
from fdsel.curves.options import check_count, check_range, generator
from fdsel.curves.response import any_response, class_response
from fdsel.curves.types import Seed
from fdsel.estimator.flattening import predicts_curves
from fdsel.estimator.responses import read_responses
from fdsel.numerics.arrays import Array, Indices
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels
from fdsel.study.rows import Predictors
from fdsel.validation.covariate_stability import CovariateStability, count_covariates
from fdsel.validation.holdout import by_design
from fdsel.validation.recurrence import recurrence
from fdsel.validation.refitting import Sample, run_jobs
from fdsel.validation.steps import find_step, point_step

if TYPE_CHECKING:
    import xarray as xr

_FEWEST_UNITS = 5


@dataclass(frozen=True)
class Stability:
    """The outcome of `stability`.

    Attributes:
        points: Each point of the model fitted on all rows, with its `frequency`: the share of
            resamples that chose a point within `tolerance` of it.
        frequency: The same share at every position of the axis, as a DataArray.
        selections: The points of each resample.
        tolerance: In the units of the axis.
    """

    points: pd.DataFrame
    frequency: "xr.DataArray"
    selections: list[Array]
    tolerance: float

    def __repr__(self) -> str:
        head = f"Chosen within {self.tolerance:.3g}, in {len(self.selections)} resamples:"
        return f"{head}\n{self.points.to_string(index=False)}"


def count_selections(
    step: BaseEstimator, selections: Sequence[Array], tolerance: float | None = None
) -> Stability:
    """How often the points of `step` recur in `selections`."""
    share, tolerance = recurrence(step.layout_.axis, selections, tolerance)
    points = pd.DataFrame({"point": step.points_, "frequency": share[step.positions_]})
    return Stability(
        points, labelled_curve(share, step.layout_, "frequency"), list(selections), tolerance
    )


def _select(model: BaseEstimator, sample: Sample, y: ArrayLike, rows: Indices) -> BaseEstimator:
    fitted = sample.fit_copy(model, y, rows)
    step = find_step(fitted, "selected_")[0] or point_step(fitted)
    if step is None:
        raise TypeError("stability needs an LMDC or forward model, or a pipeline that holds one.")
    return step


def refit_in_folds(
    model: BaseEstimator, X: Predictors, y: ArrayLike, design: StudyDesign, n_folds: int, seed: Seed
) -> list[BaseEstimator]:
    """A copy of `model` for each fold, where a validation on a test set has made none."""
    read_response = class_response if is_classifier(model) else read_responses
    sample = Sample.read(model, X, y, read_response, design, names=None, time=None)
    jobs = [(model, y, train) for train, _ in by_design(sample, n_folds, 1, seed).splits]
    return run_jobs(sample.fit_copy, jobs, None, None, "Refitting")


def _subset(design: StudyDesign, fraction: float, rng: np.random.Generator) -> Indices:
    """The rows of some whole units; of whole samples, where too few batches allow no choice."""
    units = design.held_together
    units = units if units.max() + 1 >= _FEWEST_UNITS else design.samples
    count = units.max() + 1
    size = count if fraction == 1 else min(fraction * count, count - 1)
    return np.flatnonzero((rng.permutation(count) < size)[units])


def stability(
    model: BaseEstimator,
    X: Predictors,
    y: ArrayLike,
    groups: Labels = None,
    *,
    names: ArrayLike | None = None,
    time: ArrayLike | None = None,
    tolerance: float | None = None,
    n_resamples: int = 20,
    fraction: float = 0.7,
    progress: bool | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Stability | CovariateStability:
    """Refit on random subsets of the samples, and count how often each band or covariate is chosen.

    Args:
        model: An LMDC or forward model, or a pipeline that holds one. It is cloned, not changed.
        X: Curves, or mixed covariates.
        y: The response.
        groups: Labels of samples or batches, or a `StudyDesign`. Replicates, batches and runs
            of a series are drawn whole.
        names: The rows' names, as in `study_design`.
        time: Numbers or dates that put the rows in order.
        tolerance: Points this close count as one band, in the units of the axis. By default 1% of
            the axis, or one step if that is more.
        n_resamples: The number of subsets.
        fraction: The share of the samples in each, drawn without replacement: repeated samples
            would inflate distance correlation.
        progress: Show a progress bar; by default only on a terminal.
        random_state: The seed of the subsets.
        n_jobs: Fits run at once, as in joblib.

    Examples:
        >>> from fdsel import LMDCSelector
        >>> from fdsel.datasets import make_impact_points
        >>> X, y, truth = make_impact_points(points=[0.3])
        >>> stability(LMDCSelector(max_points=1), X, y).points
           point  frequency
        0    0.3        1.0
    """
    if is_outlier_detector(model):
        raise TypeError("stability needs a model with a response, but got an identity model.")
    check_count("n_resamples", n_resamples)
    check_range("fraction", fraction, 0.1, 1)
    check_range("tolerance", tolerance or 0, 0)
    read_response = class_response if is_classifier(model) else partial(any_response, gaps=True)
    y, groups, names, time = in_rows_of(X, y=y, groups=groups, names=names, time=time)
    read = stand_in(y) if predicts_curves(model, y) else y
    sample = Sample.read(model, X, read, read_response, groups, names=names, time=time)
    design, rng = sample.design, generator(random_state)
    subsets = [np.arange(len(design))]
    subsets += [_subset(design, fraction, rng) for _ in range(n_resamples)]
    jobs = [(model, sample, y, rows) for rows in subsets]
    whole, *parts = run_jobs(_select, jobs, n_jobs, progress, "Resampling")
    if hasattr(whole, "selected_"):
        return count_covariates(whole, parts)
    return count_selections(whole, [step.points_ for step in parts], tolerance)
