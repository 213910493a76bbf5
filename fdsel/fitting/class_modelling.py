"""Learning a one-class model of each class from its curves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import stdtrit

from fdsel.fitting.limits import MOST_COMPONENTS, fewer_channels, fewer_rows, held_out_splits
from fdsel.numerics.arrays import Array, Indices, Mask, unit_spread
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.robust import GROSS, median_and_mad
from fdsel.prediction.class_models import ClassModel, ClassModels, Ellipsoid, mean_distance
from fdsel.prediction.layout import Input
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import Step, widths
from fdsel.study.design import Split, StudyDesign

ALPHA = 0.05  # the share of its own samples that a class rejects
FEWEST_SAMPLES = 5  # the model of a smaller class would give its samples away
BANDS = 64  # more channels are averaged; see benchmarks/identity.py for other counts
_FOLDS = 20  # with fewer, a fold knows so much less that the limit is too wide
_ORDINARY = 3.0  # times the median distance, however alike the samples are
_FEWEST_CHANNELS = 10  # for a scatter correction or a slope
_PVALUES = np.r_[
    0.999, 0.99, 0.95, np.arange(9, 0, -1) / 10, np.outer(0.1 ** np.arange(2, 7), [5, 2, 1]).ravel()
]


@cache
def pretreatments(size: int) -> dict[str, tuple[Step, ...]]:
    """The curves with and without SNV, and the first differences of both."""
    if size < _FEWEST_CHANNELS:
        return {"none": ()}
    snv, slope = CorrectScatter(), LinearMap.of(np.diff(np.eye(size)))
    return {"none": (), "SNV": (snv,), "slope": (slope,), "SNV + slope": (snv, slope)}


def _components(values: Array, count: int) -> Ellipsoid:
    """With no ridge yet."""
    center = values.mean(axis=0)
    axes, singular = principal_axes(values - center, count)
    return Ellipsoid(center, axes, singular / np.sqrt(max(1, len(values) - 1)), 0.0)


def _with_ridge(bare: Ellipsoid, beyond: float) -> Ellipsoid:
    return replace(bare, along=np.hypot(bare.along, beyond), beyond=beyond)


def _fit_ellipsoid(values: Array, samples: int, splits: Sequence[Split]) -> tuple[Ellipsoid, Array]:
    """It, and each row's distance when the `splits` hold it out; NaN if they never do.

    The ridge is the variance under which the held-out residuals are likeliest. The axes are at most
    a third of the samples, so they do not span them and cannot give one back.
    """
    centered, scale = unit_spread(values)
    size, held_out = values.shape[1], np.full(len(values), np.nan)
    count = min(MOST_COMPONENTS, samples // 3, 3 * size // 4)
    folds = [(_components(centered[train], count), held) for train, held in splits]
    rest = np.vstack([fold.split(centered[held] - fold.center)[1] for fold, held in folds])
    beyond = max(float(np.sqrt(np.mean(rest**2) * size / (size - count))), 1e-7)
    for fold, held in folds:
        held_out[held] = _with_ridge(fold, beyond).distance(centered[held])
    ellipsoid = _with_ridge(_components(centered, count), beyond)
    # Digits that move a residual by under a hundredth of the usual would only lengthen the file.
    digits = 2 + int(np.ceil(np.log10(ellipsoid.along.max(initial=beyond) / beyond)))
    axes = np.ascontiguousarray(ellipsoid.axes.round(digits))
    return Ellipsoid(values.mean(axis=0), axes, scale * ellipsoid.along, scale * beyond), held_out


def _quantiles(logs: Array, count: float, pvalues: Array) -> Array:
    """What a new value exceeds with those chances, from `logs` that stand for `count` samples.

    Student's prediction limits are steady but assume a normal law. The conformal limits, at which
    the k-th largest value has the chance k / (count + 1), assume none but rest on single samples.
    So they weigh as much as the number of samples expected beyond them, and Student's as one.
    """

    def student(chances: Array) -> Array:
        spread = max(logs.std() * np.sqrt((count + 1) / (count - 1)), 1e-6)
        return np.asarray(logs.mean() - spread * stdtrit(count - 1, chances))

    chances = ((np.arange(len(logs)) + 0.5) / len(logs) * count + 0.5) / (count + 1)
    departures = np.interp(pvalues, chances, np.sort(logs)[::-1] - student(chances))
    expected = (count + 1) * pvalues
    return np.maximum.accumulate(student(pvalues) + departures * expected / (expected + 1))


def with_limit(
    code: int, ellipsoids: Sequence[Ellipsoid], held_out: Array, design: StudyDesign, alpha: float
) -> ClassModel:
    """The model that rejects `alpha` of new samples, by the `held_out` distances of its rows."""
    known = ~np.isnan(held_out)
    logs, pvalues = np.log(held_out[known]), np.union1d(_PVALUES.round(9), alpha)[::-1]
    count = max(design.take(known).effective_samples(logs, logs), 3.0)
    quantiles = _quantiles(logs, count, pvalues)
    limit = quantiles[pvalues == alpha][0]
    return ClassModel(
        code, tuple(ellipsoids), float(np.exp(limit)), (quantiles - limit).round(6), pvalues, count
    )


def class_splits(design: StudyDesign, folds: int = _FOLDS) -> list[Split]:
    """By the design; or by the samples, where that leaves a class nothing to learn from."""
    by_design = held_out_splits(design, folds=folds)
    if sum(len(held) for _, held in by_design) > len(design) / 2:
        return by_design
    return held_out_splits(StudyDesign(design.samples, ranks=design.ranks), folds=folds)


def fit_class(
    code: int, pretreated: Sequence[Array], design: StudyDesign, alpha: float
) -> tuple[ClassModel, Array]:
    """The model of one class, and the held-out distances of its rows."""
    count, splits = design.n_samples, class_splits(design)
    ellipsoids, each = zip(*(_fit_ellipsoid(x, count, splits) for x in pretreated), strict=True)
    held_out = np.where(np.isnan(each[0]), np.nan, mean_distance(each))
    return with_limit(code, ellipsoids, held_out, design, alpha), held_out


def grossly_far(held_out: Array, samples: int) -> Mask:
    """The rows that cannot be of the class. One would widen the limit, and let its kind pass."""
    logs = np.log(held_out)
    middle, spread = median_and_mad(logs[~np.isnan(logs)])
    return (logs > middle + max(GROSS * spread, np.log(_ORDINARY))) & (
        samples >= 2 * FEWEST_SAMPLES
    )


def fit_class_models(
    index: int,
    item: Input,
    values: Array,
    codes: Indices,
    design: StudyDesign,
    alpha: float = ALPHA,
) -> ClassModels | None:
    """The check of input `index`, in which each class rejects about `alpha` of its own samples.

    The limits come from rows that the study design holds out. A class of under five samples gets no
    model; if no class has more, the result is None.
    """
    steps = fewer_channels(item, BANDS)
    each, models = tuple(pretreatments(widths(steps, item.size)[-1]).values()), []
    for code in np.unique(codes[codes >= 0]).tolist():
        rows, class_design = fewer_rows(item, values[codes == code], design.take(codes == code))
        if class_design.n_samples >= FEWEST_SAMPLES:
            pretreated = ClassModels(index, steps, each, ()).pretreated(rows)
            model, held_out = fit_class(code, pretreated, class_design, alpha)
            if not (kept := ~grossly_far(held_out, class_design.n_samples)).all():
                model = fit_class(
                    code, [x[kept] for x in pretreated], class_design.take(kept), alpha
                )[0]
            models.append(model)
    return ClassModels(index, steps, each, tuple(models)) if models else None
