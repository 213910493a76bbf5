"""How well a model predicts a curve, beside the mean curve."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.curves.curve_response import curve_r2, on_axis
from fdsel.curves.labels import format_number
from fdsel.curves.layout import Layout
from fdsel.curves.types import Target
from fdsel.estimator.flattening import flattened
from fdsel.estimator.pipeline import change_heads, renumber_outliers
from fdsel.numerics.arrays import Array, Indices, root_mean_square
from fdsel.prediction.predict import predict_band
from fdsel.study.design import StudyDesign
from fdsel.study.rows import Predictors
from fdsel.validation.holdout import ValidationPlan
from fdsel.validation.metrics import paired_interval
from fdsel.validation.refitting import Sample, run_jobs


@dataclass(frozen=True)
class CurveEvaluation:
    """The outcome of `evaluate` for a curve. Each of `metrics` is also an attribute, such as `.r2`.

    Attributes:
        scheme: How the samples were held out, in words.
        metrics: `rmse`, `bias` and `r2` over all held-out points. Where the model has 95% bands,
            also their `coverage` of the points, and their `curve_coverage` of whole curves.
        baseline: The same errors for the mean curve of the training rows.
        difference: A 95% interval for the model's RMSE minus that of the mean curve.
        along: The RMSE of the `model` and of the `mean curve` at each point of the axis.
        predictions: Each held-out curve, under its row, repeat and fold.
        model: The model fitted on all the training rows.
        fold_models: The model of each fold.
        design: The study design of the training rows.
    """

    scheme: str
    metrics: dict[str, float]
    baseline: dict[str, float]
    difference: tuple[float, float]
    along: pd.DataFrame
    predictions: pd.DataFrame
    model: BaseEstimator
    fold_models: list[BaseEstimator]
    design: StudyDesign

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("metrics", ()):
            raise AttributeError(f"This CurveEvaluation has no {name!r}.")
        return self.metrics[name]

    @property
    def useful(self) -> bool:
        """Whether the model is clearly better than the mean curve."""
        return self.difference[1] < 0

    @property
    def verdict(self) -> str:
        """The comparison with the mean curve, in words."""
        ours, theirs, low, high = (
            format_number(x, 3) for x in (self.rmse, self.baseline["rmse"], *self.difference)
        )
        return (
            f"The model is {'better' if self.useful else 'not clearly better'} than the mean "
            f"curve: RMSE {ours} against {theirs} (95% interval of the difference: {low} to "
            f"{high})."
        )

    def renumbered(self, rows: Indices, is_test: bool) -> "CurveEvaluation":
        """With rows numbered as in the X of which these `rows` were validated."""
        renumber_outliers(self.model, rows)
        if is_test:
            return self
        return replace(self, predictions=self.predictions.rename(rows.__getitem__, level="row"))

    @property
    def table(self) -> pd.DataFrame:
        """The figures of the model and of the mean curve."""
        columns = {"model": self.metrics, "mean curve": self.baseline}
        return pd.DataFrame(columns, [*self.metrics]).rename(index=str.upper)

    def summary(self) -> str:
        """The design, the figures and the verdict."""
        figures = self.table.to_string(float_format=format_number, na_rep="")
        lines = [f"Validation: {self.scheme}", f"Design: {self.design.describe()}"]
        return "\n".join([*lines, figures, self.verdict])

    def __repr__(self) -> str:
        return self.summary()


def _fold(
    model: BaseEstimator, sample: Sample, y: Target, layout: Layout, train: Indices, new: Predictors
) -> tuple[BaseEstimator, list[Array]]:
    """The fit; its curves for `new`, and any ends of their pointwise and simultaneous bands."""
    fitted = sample.fit_copy(model, y, train)
    if new is None:
        return fitted, []
    curves = [fitted.predict(new)]
    flat = flattened(fitted)
    if flat and flat.recipe.curve and flat.recipe.curve.validated.error is not None:
        for simultaneous in (False, True):
            curves += predict_band(flat.recipe, flat.prepare(new), 0.95, simultaneous)
    return fitted, [on_axis(x, layout) for x in curves]


def _mean_curve(values: Array, weights: Array) -> Array:
    """Interpolated where no row has a value."""
    counts, points = weights @ np.isfinite(values), np.arange(values.shape[1])
    seen = counts > 0
    return np.interp(points, points[seen], (weights @ np.nan_to_num(values))[seen] / counts[seen])


def evaluate_curves(
    model: BaseEstimator,
    sample: Sample,
    plan: ValidationPlan,
    y: Target,
    layout: Layout,
    reference: Target,
    n_jobs: int | None,
    progress: bool | None,
) -> CurveEvaluation:
    """`y` are the training curves, on `layout`, and `reference` those of the plan's source."""
    design, held = sample.design, [rows for _, rows in plan.splits]
    jobs = [(train, take_rows(plan.source, rows)) for train, rows in plan.splits]
    jobs += [] if plan.is_test else [(np.arange(len(design)), None)]
    shared = [(model, sample, y, layout, *job) for job in jobs]
    models, outputs = zip(*run_jobs(_fold, shared, n_jobs, progress, "Validating"), strict=True)
    predicted, *ends = map(np.vstack, zip(*outputs[: len(held)], strict=True))
    rows, known = np.concatenate(held), on_axis(y, layout)
    means = [_mean_curve(known[train], design.row_weights[train]) for train, _ in plan.splits]
    guess, truth = np.repeat(means, [*map(len, held)], axis=0), on_axis(reference, layout)[rows]
    seen, weights = np.isfinite(truth), plan.design.row_weights[rows]
    owner = np.nonzero(seen)[0]

    def figures(curves: Array) -> dict[str, float]:
        errors = (curves - truth)[seen]
        return {
            "rmse": root_mean_square(errors, weights[owner]),
            "bias": float(np.average(errors, weights=weights[owner])),
            "r2": curve_r2(truth, curves, weights),
        }

    metrics = figures(predicted)
    if ends:
        points, whole = ((truth < low) | (truth > high) for low, high in (ends[:2], ends[2:]))
        metrics["coverage"] = float(np.average(~points[seen], weights=weights[owner]))
        metrics["curve_coverage"] = float(np.average(~whole.any(axis=1), weights=weights))
    labels = pd.DataFrame({"row": rows})
    labels["repeat"] = labels.groupby("row").cumcount()
    labels["fold"] = np.repeat(plan.folds, [*map(len, held)])
    axis, counts = pd.Index(layout.axis, name=layout.axis_name), weights @ seen
    along = {
        name: np.sqrt(weights @ np.nan_to_num(x - truth) ** 2 / np.where(counts, counts, np.nan))
        for name, x in {"model": predicted, "mean curve": guess}.items()
    }
    units, each = plan.units[rows][owner], None if design.weights is None else weights[owner]
    result = CurveEvaluation(
        scheme=plan.scheme,
        metrics=metrics,
        baseline=figures(guess),
        difference=paired_interval(truth[seen], predicted[seen], guess[seen], units, False, each),
        along=pd.DataFrame(along, axis),
        predictions=pd.DataFrame(predicted, pd.MultiIndex.from_frame(labels), axis).sort_index(),
        model=models[-1],
        fold_models=list(models[: len(held)]),
        design=design,
    )
    if (flat := flattened(result.model)) is not None and (head := flat.recipe.curve) is not None:
        judged = replace(head, validated=replace(head.validated, useful=result.useful))
        change_heads(result.model, [judged])
    return result
