"""What an exported graph takes in, and which recipes cannot be exported."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdsel.curves.layout import Layout
from fdsel.curves.types import Data
from fdsel.numerics.arrays import Array, namespace
from fdsel.prediction.baseline_step import RemoveBaseline
from fdsel.prediction.filling import CurveImputation
from fdsel.prediction.layout import Input
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.registration_steps import Warp

SPECTRA = "spectra"


@dataclass(frozen=True)
class GraphInput:
    """Curves on `layout`, or without one a value per row. `to_item` makes the recipe's `item`."""

    name: str
    item: Input
    layout: Layout | None
    to_item: LinearMap | None = None

    def table(self, values: Array) -> Array:
        """The recipe's input, in the operations of the array API."""
        if self.layout is None:
            return values[:, None]
        if self.to_item is None:
            return values
        xp, read = namespace(values), self.to_item.needs(np.ones(self.item.size, bool), self.size)
        return self.to_item.apply(xp.where(xp.asarray(read), values, 0.0))

    @property
    def size(self) -> int:
        """Its number of values per row."""
        return 1 if self.layout is None else len(self.layout.axis)

    def as_data(self, values: Array) -> Data:
        """The same values as `predict_table` takes them."""
        if (levels := self.item.levels) is not None:
            unseen = "".join(map(str, levels)) + "?"
            labels = np.array([*levels, None, unseen], object)
            return labels[np.nan_to_num(values, nan=-2).astype(np.intp)]
        if self.layout is None or not self.layout.labelled:
            return values if self.layout is None else self.layout.to_input_order(values)
        return pd.DataFrame(values, columns=self.layout.axis)

    def about(self) -> dict[str, object]:
        """What a program must know to feed it."""
        if (layout := self.layout) is None:
            return {} if self.item.levels is None else {"levels": self.item.levels.tolist()}
        about = {"axis": layout.axis.tolist(), "axis_unit": layout.axis_unit}
        names = (
            {"labels": layout.to_ascending(np.array(layout.names)).tolist()} if layout.names else {}
        )
        return about | {"signal_unit": layout.signal_unit} | names


def _graph_input(name: str, item: Input, readings: bool) -> GraphInput:
    if item.optics is not None and not readings:
        return GraphInput(name, item, item.optics.layout, item.optics.weights)
    filling = item.filling
    if item.layout is None or not isinstance(filling, CurveImputation) or filling.source is None:
        return GraphInput(name, item, item.layout)
    given = filling.source.axis  # on complete curves, a change of grid is linear
    weights = filling.placer(item.layout.axis).table(given, np.eye(len(given)))
    if np.isnan(weights).any():
        raise ValueError(
            "Resample cannot be exported here: its grid has points that even complete curves "
            "leave to be filled in. Fit the model on a grid within the measured axis."
        )
    return GraphInput(name, item, filling.source, LinearMap.of(weights))


def graph_inputs(recipe: Recipe, readings: bool) -> list[GraphInput]:
    """One for each input of the recipe. The only curves, if there are such, are `SPECTRA`."""
    items = recipe.layout.items
    chains = [part.steps for part in (*recipe.features, *recipe.screen.of_curves)]
    chains += [steps for models in recipe.class_models for steps in models.pretreatments]
    if any(isinstance(step, RemoveBaseline) for steps in chains for step in steps):
        raise ValueError(
            "Baseline cannot be exported, since pybaselines fits each spectrum by iteration. Fit "
            "the model with Detrend, EMSC or a derivative in its place."
        )
    if any(isinstance(step, Warp) for steps in chains for step in steps):
        raise ValueError(
            "A warp cannot be exported, since scikit-fda finds it by dynamic programming. Fit the "
            "model with Register(method='shift') in its place."
        )
    if not items:
        raise ValueError("This model reads no input and predicts a constant. It needs no export.")
    if readings and not any(item.optics for item in items):
        raise ValueError(
            "readings is for a model of a filter instrument, which this is not. Leave it out."
        )
    names = [SPECTRA if k == recipe.layout.main else str(x.name) for k, x in enumerate(items)]
    return [_graph_input(name, item, readings) for name, item in zip(names, items, strict=True)]


def without_filling(recipe: Recipe) -> Recipe:
    """The same on complete rows. One with a hole is flagged, as by any model that fills none."""
    items = tuple(replace(item, filling=None) for item in recipe.layout.items)
    return replace(recipe, layout=replace(recipe.layout, items=items))
