"""The two forms of a filter instrument's input: its readings, or a spectrum."""

from dataclasses import replace

import numpy as np

from fdsel.curves.cover import Cover, cover
from fdsel.curves.labels import format_point
from fdsel.curves.layout import SAME_POSITION, Layout, in_units_of, local_steps
from fdsel.prediction.layout import Input, Optics
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.recipe import Recipe

_PRINTED = 5e-5  # a centre is printed to five digits


def _are_readings(new: Layout, centers: Layout, optics: Optics) -> bool:
    """Exactly the centres are readings. Any other columns are channels of a spectrum."""
    spectra = optics.layout
    if len(new.axis) != len(centers.axis):
        return False
    if new.labelled:
        step = np.interp(centers.axis, spectra.axis, local_steps(spectra.axis))
        slack = np.clip(_PRINTED * np.abs(centers.axis), SAME_POSITION * step, step / 4)
        return bool((np.abs(new.axis - centers.axis) <= slack).all())
    if new.names is not None or not spectra.labelled or len(new.axis) == len(spectra.axis):
        return False
    wide = any(np.count_nonzero(run.weights) > 1 for run in optics.weights.runs)
    if wide and len(new.axis) == optics.needed.sum():
        raise ValueError(
            f"The {len(new.axis)} bare columns of X could be the readings or the channels_. "
            "Label them with their positions."
        )
    return True


def cover_readings(
    new: Layout, centers: Layout, optics: Optics, owner: str
) -> tuple[Cover, LinearMap | None]:
    """How to gather new columns; and the filters to lay over them, unless they are readings."""
    new = in_units_of(new, centers, owner)
    if _are_readings(new, centers, optics):
        return Cover(replace(new, axis=centers.axis), np.ones(len(centers.axis), bool)), None
    try:
        return cover(new, optics.layout, optics.needed, optics.needed, owner), optics.weights
    except ValueError as error:
        labels = ", ".join(map(format_point, centers.axis))
        raise ValueError(
            f"{error} Or pass the filters' readings, in just the columns {labels}."
        ) from error


def on_spectra(recipe: Recipe) -> Recipe:
    """The same recipe with any filters as its first step, so that it can be joined to others."""
    item = next(iter(recipe.layout.items), None)
    if item is None or item.optics is None:
        return recipe
    first, screen = item.optics.weights, recipe.screen
    unseen = np.flatnonzero(~item.optics.needed)
    spectra = Input(item.name, item.kind, item.optics.layout, None, unseen)
    return replace(
        recipe,
        layout=replace(recipe.layout, items=(spectra,)),
        features=tuple(replace(part, steps=(first, *part.steps)) for part in recipe.features),
        screen=replace(screen.behind(lambda k: (k, (first,))), scales=()),
    )
