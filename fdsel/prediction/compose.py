"""The recipes of a pipeline's steps, joined into one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.filling import CurveImputation
from fdsel.prediction.instrument import on_spectra
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.linear_steps import Differentiate, fold, taking
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import Step


def _emitted(source: Input, made: Features, size: int) -> Indices:
    """The order in which the transformer handed on the columns that it `made`, during fit."""
    if not made.curves or source.layout is None or made.name is not None:
        return np.arange(size)
    return np.argsort(source.layout.order)


class _Wire(NamedTuple):
    """An input of the second recipe: some `columns` of the `size` that the first has `made`."""

    made: Features
    size: int
    columns: Array

    @property
    def steps(self) -> tuple[Step, ...]:
        """From the first's input to the second's."""
        return (*self.made.steps, *taking(self.columns, self.size))


def _wire(first: Recipe, second: Inputs, item: Input) -> _Wire | None:
    """None if the transformer passes that input on, untouched or merely filled."""
    named = [k for k, part in enumerate(first.features) if part.name == item.name]
    if first.features[0].name is not None and not named:
        return None
    k = named[0] if named else 0
    made, size = first.features[k], first.edges[k + 1] - first.edges[k]
    if (source := first.layout.items[made.input]).layout is None:
        return None
    order = _emitted(source, made, size)
    if item.layout is None:
        return _Wire(made, size, order[[(second.names or ()).index(item.name)]])
    if made.curves and source.layout.kind == "grid":
        return _Wire(made, size, np.arange(size))  # an FDataGrid is handed on with its own axis
    return _Wire(made, size, order[item.layout.order])


def _sources(first: Recipe, second: Inputs, wires: Sequence[_Wire | None]) -> dict[int, Input]:
    """By position, the first's only input, or those of its inputs that the second reads."""
    items = first.layout.items
    alone = len(items) == 1 and items[0].layout is not None
    ignored = {0: [items[0].ignored]} if alone else {}
    for item, wire in zip(second.items, wires, strict=True):
        if wire is not None:
            ranges = ignored.setdefault(wire.made.input, [items[wire.made.input].ignored])
            if wire.made.curves:
                ranges.append(wire.columns[item.ignored])
    for part in (part for part in first.features if part.input in ignored):
        ignored[part.input] += [x.ignored for x in part.steps if isinstance(x, Differentiate)]
    return {k: replace(items[k], ignored=np.unique(np.hstack(x))) for k, x in ignored.items()}


def chain(first: Recipe, second: Recipe) -> Recipe:
    """`second` applied to what the transformer `first` gives."""
    second = on_spectra(second)
    wires = [_wire(first, second.layout, item) for item in second.layout.items]
    sources = _sources(first, second.layout, wires)
    items, kept = list(sources.values()), {k: place for place, k in enumerate(sources)}
    fillings = {item.name: item.filling for item in first.layout.items if item.layout is None}
    moved: dict[int, int] = {}  # where each passed-on input now stands
    for k, (item, wire) in enumerate(zip(second.layout.items, wires, strict=True)):
        if wire is None:
            moved[k] = len(items)
            items.append(replace(item, filling=fillings.get(item.name, item.filling)))

    def through(wire: _Wire, steps: tuple[Step, ...] = ()) -> Features:
        source = wire.made.input
        return Features(kept[source], fold((*wire.steps, *steps), sources[source].size))

    def is_plain_column(part: Features) -> bool:
        scalar = second.layout.items[part.input].layout is None
        return scalar and not part.steps and wires[part.input] is not None

    features = []
    for plain, group in groupby(second.features, is_plain_column):
        if plain:  # single columns of one table are made together
            wired = [wire for part in group if (wire := wires[part.input])]
            features.append(
                through(wired[0]._replace(columns=np.hstack([x.columns for x in wired])))
            )
        else:
            for part in group:
                if (wire := wires[part.input]) is None:
                    features.append(replace(part, input=moved[part.input]))
                else:
                    features.append(through(wire, part.steps))

    def origin(k: int) -> tuple[int, tuple[Step, ...]]:
        return (moved[k], ()) if (wire := wires[k]) is None else (kept[wire.made.input], wire.steps)

    checks = second.screen
    raw = (replace(s, input=kept[s.input]) for s in first.screen.scales if s.input in kept)
    passed_on = (replace(s, input=moved[s.input]) for s in checks.scales if s.input in moved)
    screen = replace(checks.behind(origin), scales=(*raw, *passed_on))
    layout = replace(first.layout, items=tuple(items))
    return Recipe(layout, tuple(features), second.heads, screen, second.several)


def _can_join(first: Recipe, second: Inputs) -> bool:
    if first.heads and (first.layout.table or len(first.features) > 1):
        return False  # a predictor hands on its features side by side, with no name to find each by
    layout, made = first.layout.items[0].layout, first.features[0]
    if layout is not None and layout.kind == "basis" and made.curves and made.name is None:
        return False  # an FDataBasis is handed on as one, which no map of sampled values reproduces
    if made.name is not None and not second.table:
        return False  # the columns of a table are taken for the points of a curve
    moving = (
        x for x in second.items if isinstance(x.filling, CurveImputation) and x.filling.source
    )
    return all(_wire(first, second, item) is None for item in moving)  # a new grid is no step


def flatten(recipes: Sequence[Recipe]) -> tuple[int, Recipe]:
    """A pipeline's last recipe with as many before it as can be joined, and how many cannot."""
    *earlier, whole = recipes
    while earlier and _can_join(earlier[-1], whole.layout):
        whole = chain(earlier.pop(), whole)
    return len(earlier), whole
