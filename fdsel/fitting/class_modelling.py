"""Learning a one-class model of each class from its curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdsel.fitting.limits import (
    MOST_COMPONENTS,
    SAMPLES_PER_COMPONENT,
    among_samples,
    fewer_channels,
    fewer_rows,
    held_out_splits,
    upper_limit,
)
from fdsel.numerics.arrays import Array, Indices, unit_spread
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.class_models import ClassModel, ClassModels, Ellipsoid, mean_distance
from fdsel.prediction.layout import Input
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import Step, apply_steps, widths
from fdsel.study.design import Split, StudyDesign

ALPHA = 0.05  # the share of its own samples that a class rejects
_FOLDS = 10
_MOST_CHANNELS = 128  # more are averaged, which smooths the slopes and bounds the model file
_FEWEST_CHANNELS = 10  # for a scatter correction or a slope


def _pretreatments(size: int) -> tuple[tuple[Step, ...], ...]:
    """The curves with and without SNV, and the first differences of both."""
    if size < _FEWEST_CHANNELS:
        return ((),)
    snv, slope = CorrectScatter(), LinearMap.of(np.diff(np.eye(size)))
    return (), (snv,), (slope,), (snv, slope)


def _components(values: Array, count: int) -> Ellipsoid:
    """With no ridge yet."""
    center = values.mean(axis=0)
    axes, singular = principal_axes(values - center, count)
    return Ellipsoid(center, axes, singular / np.sqrt(max(1, len(values) - 1)), 0.0)


def _with_ridge(bare: Ellipsoid, beyond: float) -> Ellipsoid:
    return replace(bare, along=np.hypot(bare.along, beyond), beyond=beyond)


def _fit_ellipsoid(values: Array, samples: int, splits: Sequence[Split]) -> tuple[Ellipsoid, Array]:
    """It, and the distances of the rows that the `splits` hold out.

    The ridge is the variance under which the held-out residuals are likeliest. The axes are far
    fewer than the samples, so they do not span them and cannot give one back.
    """
    centered, scale = unit_spread(values)
    size = values.shape[1]
    count = min(MOST_COMPONENTS, samples // SAMPLES_PER_COMPONENT, size // 2)
    folds = [(_components(centered[train], count), centered[held]) for train, held in splits]
    rest = np.vstack([fold.split(rows - fold.center)[1] for fold, rows in folds])
    beyond = max(float(np.sqrt(np.mean(rest**2) * size / (size - count))), 1e-7)
    held_out = np.concatenate([_with_ridge(fold, beyond).distance(rows) for fold, rows in folds])
    ellipsoid = _with_ridge(_components(centered, count), beyond)
    # Digits that move a residual by under a hundredth of the usual would only lengthen the file.
    digits = 2 + int(np.ceil(np.log10(ellipsoid.along.max(initial=beyond) / beyond)))
    axes = np.ascontiguousarray(ellipsoid.axes.round(digits))
    return Ellipsoid(values.mean(axis=0), axes, scale * ellipsoid.along, scale * beyond), held_out


def _fit_class(
    code: int, pretreated: Sequence[Array], design: StudyDesign, alpha: float
) -> ClassModel | None:
    count = design.n_samples
    splits = held_out_splits(among_samples(design), folds=_FOLDS)
    if count < SAMPLES_PER_COMPONENT or not splits:
        return None
    ellipsoids, held_out = zip(*(_fit_ellipsoid(x, count, splits) for x in pretreated), strict=True)
    return ClassModel(code, ellipsoids, upper_limit(mean_distance(held_out), count, alpha, 1.0))


def fit_class_models(
    index: int,
    item: Input,
    values: Array,
    codes: Indices,
    design: StudyDesign,
    alpha: float = ALPHA,
) -> ClassModels | None:
    """The check of input `index`, in which each class rejects about `alpha` of its own samples.

    The limits come from held-out samples, each with all its scans. A class of under five samples
    gets no model, since that would give them away; if no class has more, the result is None.
    """
    steps = fewer_channels(item, _MOST_CHANNELS)
    pretreatments, models = _pretreatments(widths(steps, item.size)[-1]), []
    for code in np.unique(codes[codes >= 0]).tolist():
        rows, class_design = fewer_rows(item, values[codes == code], design.take(codes == code))
        curves = apply_steps(steps, rows)
        pretreated = [apply_steps(pretreatment, curves) for pretreatment in pretreatments]
        if model := _fit_class(code, pretreated, class_design, alpha):
            models.append(model)
    return ClassModels(index, steps, pretreatments, tuple(models)) if models else None
