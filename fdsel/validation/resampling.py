"""How often each band is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fdsel.curves.options import check_count, check_range, generator
from fdsel.curves.response import check_lengths
from fdsel.dependence.curve import labelled_curve
from fdsel.numerics.arrays import Array
from fdsel.validation.refitting import Sample, run_jobs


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
    frequency: Any
    selections: list[Array]
    tolerance: float

    def __repr__(self) -> str:
        head = f"Chosen within {self.tolerance:.3g}, in {len(self.selections)} resamples:"
        return f"{head}\n{self.points.to_string(index=False)}"


def find_step(model: Any, attribute: str, X: Any = None) -> tuple[Any, Any]:
    """The last step of a fitted model that has `attribute`, or None; and X as that step sees it."""
    model = getattr(model, "best_estimator_", model)
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    for k in reversed(range(len(steps))):
        if hasattr(steps[k], attribute):
            return steps[k], model[:k].transform(X) if k and X is not None else X
    return None, X


def point_step(model: Any) -> Any:
    """The step of a fitted model that chose points, or None."""
    return find_step(model, "points_")[0]


def count_selections(
    step: Any, selections: Sequence[Array], tolerance: float | None = None
) -> Stability:
    """How often the points of `step` recur in `selections`."""
    axis = step.layout_.axis
    if tolerance is None:
        tolerance = max(np.ptp(axis) / 100, float(np.median(np.diff(axis))) if len(axis) > 1 else 0)
    reach = tolerance * (1 + 1e-9)
    share = np.mean([(np.abs(axis[:, None] - p) <= reach).any(axis=1) for p in selections], axis=0)
    points = pd.DataFrame({"point": step.points_, "frequency": share[step.positions_]})
    return Stability(
        points, labelled_curve(share, step.layout_, "frequency"), list(selections), float(tolerance)
    )


def _select(model: Any, sample: Sample, y: Any, rows: Array) -> Any:
    step = point_step(sample.fit_copy(model, y, rows))
    if step is None:
        raise TypeError("stability needs an LMDC selector or model, or a pipeline that holds one.")
    return step


def stability(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    tolerance: float | None = None,
    n_resamples: int = 20,
    fraction: float = 0.7,
    progress: bool | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Stability:
    """Refit on random subsets of the samples, and count how often each band is chosen.

    Args:
        model: An LMDC selector or model, or a pipeline that holds one. It is cloned, not changed.
        X: Curves.
        y: The response.
        groups: Replicate labels. Replicates and exact duplicates are drawn together.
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
    check_count("n_resamples", n_resamples)
    check_range("fraction", fraction, 0.1, 1)
    check_range("tolerance", tolerance or 0, 0)
    sample, rng = Sample.read(X, groups, model), generator(random_state)
    check_lengths(len(sample.units), len(y), "y")
    count = sample.units.max() + 1
    drawn = [rng.permutation(count) < fraction * count for _ in range(n_resamples)]
    subsets = [np.arange(len(y)), *(np.flatnonzero(mask[sample.units]) for mask in drawn)]
    jobs = [(model, sample, y, rows) for rows in subsets]
    whole, *parts = run_jobs(_select, jobs, n_jobs, progress, "Resampling")
    return count_selections(whole, [step.points_ for step in parts], tolerance)
