"""Whether the parts of a recipe from a file fit together, found without running its steps."""

import numpy as np

from fdsel.prediction.checks import Residual, Scale
from fdsel.prediction.heads import ClassHead, Head
from fdsel.prediction.layout import Features, Input
from fdsel.prediction.predict import column_names
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import (
    Differentiate,
    LinearMap,
    Standardize,
    Step,
    require,
    widths,
    within,
)

_MOST_WORK = 2**27  # values that the steps of a recipe may hold or touch, for one sample
_MOST_PARTS = 20_000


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
    if item.optics is not None:
        size, filters = len(item.optics.layout.axis), item.optics.weights
        fits = item.kind == "curve" and filters.width(size) == item.size
        require(fits and _work(filters, size) <= _MOST_WORK, "the filters are misshapen")


def _work(step: Step, size: int) -> int:
    if isinstance(step, Differentiate):
        order = max(step.order, step.degree)
        require(0 <= step.order < size and step.degree >= 0, "a derivative is misshapen")
        reach = 10 * (order + 2) if step.method == "bspline" else max(1, min(step.size, size))
        return size * reach * (order + 1)
    if isinstance(step, Standardize):
        return _work(step.local, size) + step.probes.size + step.effects.size
    if isinstance(step, LinearMap) and step.banded:
        return size + sum(len(run.weights) for run in step.runs)
    return size * (len(step.runs) if isinstance(step, LinearMap) else 1)


def _check_residual(check: Residual) -> None:
    require((check.limit > 0).all(), "a limit is not positive")
    if (scatter := check.scatter) is not None:
        fits = len(scatter.along) == check.axes.shape[1] and scatter.count > 0
        require(fits and scatter.beyond > 0, "a check is misshapen")


def _check_head(head: Head, total: int) -> None:
    first, outputs = (0, len(head.classes)) if isinstance(head, ClassHead) else (head.first, 1)
    require(0 <= first <= first + head.width <= total, "a head reads features that do not exist")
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
    work = 0
    for part in readers:
        steps = getattr(part, "steps", ())
        sizes = widths(steps, items[part.input].size)
        work += sizes[0] + sum(map(_work, steps, sizes))
        require(work <= _MOST_WORK, "the recipe's steps are too large")
        for name in ("center", "spread", "limit", "axes"):
            require(
                not hasattr(part, name) or len(getattr(part, name)) == sizes[-1],
                "a check is misshapen",
            )
    for check in screen.residuals:
        _check_residual(check)
    if not recipe.heads:
        return
    single = recipe.classes is not None or not recipe.several
    require(len(recipe.heads) == 1 or not single, "the recipe has too many heads")
    with np.errstate(all="ignore"):
        for head in recipe.heads:
            _check_head(head, recipe.edges[-1])
        column_names(recipe)
