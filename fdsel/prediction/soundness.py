"""Whether the parts of a recipe from a file fit together, found without running its steps."""

import numpy as np

from fdsel.numerics.holes.gaussian_model import DRAWS, MOST_LAGS
from fdsel.prediction.checks import QResidual, Scale
from fdsel.prediction.class_models import ClassModels
from fdsel.prediction.filling import FactorImputation, Imputation, ScalarImputation
from fdsel.prediction.layout import Features, Input
from fdsel.prediction.predict import column_names
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.requirements import require, within
from fdsel.prediction.screen import CurveCheck
from fdsel.prediction.steps import check_steps, widths

_MOST_WORK = 2**27  # values that the steps of a recipe may hold or touch, for one sample
_MOST_PARTS = 20_000
_MOST_COMPONENTS = 200  # of a filling; the work grows with their cube


def _suits(filling: Imputation, item: Input) -> bool:
    if isinstance(filling, ScalarImputation):
        return item.kind == "scalar" and filling.spread >= 0
    if isinstance(filling, FactorImputation):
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


def _check_residual(check: QResidual, size: int) -> None:
    lengths = {len(check.center), len(check.limit), len(check.axes)}
    require(lengths == {widths(check.steps, size)[-1]}, "a check is misshapen")
    require((check.limit > 0).all(), "a limit is not positive")
    if (scatter := check.scatter) is not None:
        fits = len(scatter.along) == check.axes.shape[1] and scatter.count > 0
        require(fits and scatter.beyond > 0, "a check is misshapen")


def _check_class_models(check: ClassModels, size: int, classes: int) -> int:
    """Gives the number of values that their pretreatments touch for one sample."""
    codes = [model.code for model in check.models]
    known = len(set(codes)) == len(codes) > 0 and within(np.array(codes), classes)
    require(known and check.pretreatments, "a class model is misshapen")
    size = widths(check.steps, size)[-1]
    work = sum(check_steps(steps, size) for steps in check.pretreatments)
    sizes = [widths(steps, size)[-1] for steps in check.pretreatments]
    for model in check.models:
        require([len(x.center) for x in model.ellipsoids] == sizes, "a class model is misshapen")
        paired = len(model.quantiles) == len(model.pvalues) > 0
        require(paired and model.pvalues.min() > 0 < model.samples, "a class model is misshapen")
        for ellipsoid in model.ellipsoids:
            fits = ellipsoid.axes.shape == (len(ellipsoid.center), len(ellipsoid.along))
            require(fits, "a class model is misshapen")
            require(
                ellipsoid.along.min(initial=min(ellipsoid.beyond, model.limit)) > 0,
                "a limit is not positive",
            )
    return work


def check_recipe(recipe: Recipe) -> None:
    """Raise a ValueError, or whatever NumPy raises on arrays of the wrong shape."""
    items, screen = recipe.layout.items, recipe.screen
    readers: list[Features | CurveCheck | Scale] = [
        *recipe.features,
        *screen.of_curves,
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
    classes = 0 if recipe.classes is None else len(recipe.classes)
    work += sum(_check_class_models(x, items[x.input].size, classes) for x in screen.class_models)
    if recipe.identity is not None:
        require(len(recipe.features) == 1, "a head is misshapen")
        work += _check_class_models(recipe.identity.function, recipe.identity.width, classes)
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
            head.check(recipe.edges[-1])
        column_names(recipe)
