"""Whether the parts of a recipe from a file fit together, found without running its steps."""

from collections.abc import Sequence

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.holes.law import DRAWS, MOST_LAGS
from fdsel.prediction.checks import Residual, Scale
from fdsel.prediction.filling import FactorFilling, Filling, ScalarFilling
from fdsel.prediction.heads import ClassHead, Head
from fdsel.prediction.layout import Features, Input
from fdsel.prediction.predict import column_names
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import (
    Average,
    CorrectScatter,
    Differentiate,
    LinearMap,
    Standardize,
    Step,
    Take,
    widths,
)

_MOST_WORK = 2**27  # values that the steps of a recipe may hold or touch, for one sample
_MOST_PARTS = 20_000
_MOST_COMPONENTS = 200  # of a filling; the work grows with their cube


def require(condition: object, complaint: str) -> None:
    """Refuse a recipe whose parts do not fit together."""
    if not condition:
        raise ValueError(complaint)


def within(positions: Array, size: int) -> bool:
    """Whether all are indices into `size` things."""
    return bool(((positions >= 0) & (positions < size)).all())


def _check_step(step: Step, size: int) -> None:
    match step:
        case Take(columns):
            require(within(columns, size), "a step takes a column that does not exist")
        case LinearMap(runs):
            inside = all(0 <= run.start <= size - len(run.weights) for run in runs)
            require(inside, "a linear step reads a column that does not exist")
        case Standardize(local, probes, effects):
            _check_step(local, size)
            fits = probes.shape == (size, len(effects)) and effects.shape[1] == len(local.runs)
            require(fits, "a standardisation is misshapen")
        case Differentiate(axis, ignored):
            on_axis = len(axis) == size and (np.diff(axis) > 0).all()
            require(on_axis and within(ignored, size), "a derivative is on another axis")
            require(0 <= step.order < size and step.degree >= 0, "a derivative is misshapen")
        case CorrectScatter(reference):
            require(reference is None or len(reference) == size, "a reference is misshapen")
        case Average(count):
            require(1 <= count <= size, "an average is misshapen")


def _work(step: Step, size: int) -> int:
    if isinstance(step, Differentiate):
        order = max(step.order, step.degree)
        reach = 10 * (order + 2) if step.method == "bspline" else max(1, min(step.size, size))
        return size * reach * (order + 1)
    if isinstance(step, Standardize):
        return _work(step.local, size) + step.probes.size + step.effects.size
    if isinstance(step, LinearMap) and step.banded:
        return size + sum(len(run.weights) for run in step.runs)
    return size * (len(step.runs) if isinstance(step, LinearMap) else 1)


def check_steps(steps: Sequence[Step], size: int) -> int:
    """That they suit `size` columns. Gives the number of values that they touch for one sample."""
    work = size
    for step in steps:
        _check_step(step, size)
        work, size = work + _work(step, size), step.width(size)
    return work


def _suits(filling: Filling, item: Input) -> bool:
    if isinstance(filling, ScalarFilling):
        return item.kind == "scalar" and filling.spread >= 0
    if isinstance(filling, FactorFilling):
        paired = 0 < len(filling.labels) == len(filling.shares)
        return item.kind == "factor" and paired and bool((filling.shares > 0).all())
    law, errors = filling.law, filling.usual_errors
    per_point = (law.mean, law.noise, law.loadings, law.lags, filling.reach, errors)
    return (
        item.layout is not None
        and all(x is None or len(x) == item.size for x in per_point)
        and bool((law.noise > 0).all())
        and law.loadings.shape[1] <= _MOST_COMPONENTS
        and law.lags.shape[1] <= min(MOST_LAGS, item.size - 1)
        and errors.shape[1] <= DRAWS
    )


def _check_input(item: Input) -> None:
    on_axis, factor = item.kind in ("curve", "multivariate"), item.kind == "factor"
    complete = on_axis == (item.layout is not None) and factor == (item.levels is not None)
    require(complete and within(item.ignored, item.size), f"the input {item.name!r} is misshapen")
    for layout in filter(None, (item.layout, item.fitted)):
        size = len(layout.axis)
        require(size and (np.diff(layout.axis) > 0).all(), "an axis is not ascending")
        sorts = np.array_equal(np.sort(layout.order), np.arange(size))
        named = layout.names is None or len(layout.names) == size
        require(sorts and named, "the columns do not match their axis")
    require(item.filling is None or _suits(item.filling, item), "a filling is misshapen")
    if item.optics is not None:
        size, filters = len(item.optics.layout.axis), item.optics.weights
        fits = item.kind == "curve" and len(filters.runs) == item.size
        require(fits and check_steps([filters], size) <= _MOST_WORK, "the filters are misshapen")
        require(item.filling is None, "the readings of filters cannot be filled")


def _check_scale(check: Scale, size: int) -> None:
    require(len(check.center) == len(check.spread) == size, "a check is misshapen")


def _check_residual(check: Residual, size: int) -> None:
    lengths = {len(check.center), len(check.limit), len(check.axes)}
    require(lengths == {widths(check.steps, size)[-1]}, "a check is misshapen")
    require((check.limit > 0).all(), "a limit is not positive")
    if (scatter := check.scatter) is not None:
        fits = len(scatter.along) == check.axes.shape[1] and scatter.count > 0
        require(fits and scatter.beyond > 0, "a check is misshapen")


def _check_head(head: Head, total: int) -> None:
    first, outputs = (0, len(head.classes)) if isinstance(head, ClassHead) else (head.first, 1)
    require(0 <= first <= first + head.width <= total, "a head reads features that do not exist")
    if isinstance(head, ClassHead) and head.weights is not None:
        require(len(head.weights) == outputs and (head.weights > 0).all(), "a weight is misshapen")
    known = head.validated
    sound = min(known.error or 0, known.scaled_rmse, known.scaled_mae) >= 0
    require(sound and (known.error is None or known.samples >= 2), "an error is out of range")
    require(head.mean(np.zeros((1, total))).shape == (1, outputs), "a head is misshapen")


def check_recipe(recipe: Recipe) -> None:
    """Raise a ValueError, or whatever NumPy raises on arrays of the wrong shape."""
    items, screen = recipe.layout.items, recipe.screen
    readers: list[Features | Residual | Scale] = [
        *recipe.features,
        *screen.residuals,
        *screen.scales,
    ]
    others = (items, recipe.heads, screen.leverages, screen.covariates, screen.responses)
    require(len(screen.memberships) <= 1, "the recipe has too many checks of the classes")
    require(len(readers) + sum(map(len, others)) <= _MOST_PARTS, "the recipe has too many parts")
    for item in items:
        _check_input(item)
    require(len(items) == 1 or not any(item.optics for item in items), "filters are not alone")
    table = recipe.layout.table and (recipe.layout.names is not None or recipe.layout.main == 0)
    require(table or (len(items) == 1 and items[0].layout), "the recipe lacks its input")
    require(all(0 <= part.input < len(items) for part in readers), "an input does not exist")
    work = sum(check_steps(getattr(part, "steps", ()), items[part.input].size) for part in readers)
    require(work <= _MOST_WORK, "the recipe's steps are too large")
    for scale in screen.scales:
        _check_scale(scale, items[scale.input].size)
    for residual in screen.residuals:
        _check_residual(residual, items[residual.input].size)
    if not recipe.heads:
        return
    single = recipe.classes is not None or not recipe.several
    require(len(recipe.heads) == 1 or not single, "the recipe has too many heads")
    with np.errstate(all="ignore"):
        for head in recipe.heads:
            _check_head(head, recipe.edges[-1])
        column_names(recipe)
