"""The recipes of a pipeline's steps, joined into one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.checks import Residual
from fdsel.prediction.instrument import on_spectra
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import Differentiate, Step, fold, taking


def _emitted(first: Recipe, made: Features, size: int) -> Array:
    """The order in which the transformer handed on the columns that it `made`, during fit."""
    layout = first.layout.items[0].layout
    if not made.curves or layout is None or made.name is not None:
        return np.arange(size)
    return np.argsort(layout.order)


def _wire(first: Recipe, second: Inputs, item: Input) -> tuple[Features, Array] | None:
    """Which of the first's features an input of the second is, and which of their columns.

    None if the transformer passes that input on untouched.
    """
    named = [k for k, part in enumerate(first.features) if part.name == item.name]
    if first.features[0].name is not None and not named:
        return None
    k = named[0] if named else 0
    made, size = first.features[k], first.edges[k + 1] - first.edges[k]
    order, source = _emitted(first, made, size), first.layout.items[0].layout
    if item.layout is None:
        return made, order[[(second.names or ()).index(item.name)]]
    if made.curves and source is not None and source.kind == "grid":
        return made, np.arange(size)  # an FDataGrid is handed on with its own axis
    return made, order[item.layout.order]


def chain(first: Recipe, second: Recipe) -> Recipe:
    """`second` applied to what the transformer `first` gives."""
    source, items, second = first.layout.items[0], [], on_spectra(second)
    for step in (step for part in first.features for step in part.steps):
        if isinstance(step, Differentiate):
            source = replace(source, ignored=np.union1d(source.ignored, step.ignored))
    wires = [_wire(first, second.layout, item) for item in second.layout.items]
    moved: dict[int, int] = {}  # where each passed-on input now stands
    for k, (item, wire) in enumerate(zip(second.layout.items, wires, strict=True)):
        if wire is None:
            items.append(item)
            moved[k] = len(items)
        elif wire[0].curves:
            source = replace(source, ignored=np.union1d(source.ignored, wire[1][item.ignored]))

    def before(made: Features, columns: Array) -> tuple[Step, ...]:
        k = next(k for k, part in enumerate(first.features) if part is made)
        return (*made.steps, *taking(columns, first.edges[k + 1] - first.edges[k]))

    def is_plain_column(part: Features) -> bool:
        scalar = second.layout.items[part.input].layout is None
        return scalar and not part.steps and wires[part.input] is not None

    features = []
    for plain, group in groupby(second.features, is_plain_column):
        parts = [(part, wires[part.input]) for part in group]
        if plain:  # single columns of one table are made together
            columns = np.concatenate([wire[1] for _, wire in parts if wire])
            parts = [(Features(0), (first.features[0], columns))]
        for part, wire in parts:
            if wire is None:
                features.append(replace(part, input=moved[part.input]))
            else:
                steps = fold((*before(*wire), *part.steps), source.size)
                features.append(Features(0, steps))

    def follow(check: Residual) -> Residual:
        if (wire := wires[check.input]) is None:
            return replace(check, input=moved[check.input])
        return replace(check, input=0, steps=(*before(*wire), *check.steps))

    own = second.screen
    passed_on = (replace(s, input=moved[s.input]) for s in own.scales if s.input in moved)
    screen = replace(
        own, scales=(*first.screen.scales, *passed_on), residuals=tuple(map(follow, own.residuals))
    )
    layout = replace(first.layout, items=(source, *items))
    return Recipe(layout, tuple(features), second.heads, screen, second.several)


def flatten(recipes: Sequence[Recipe]) -> tuple[int, Recipe]:
    """The last of a pipeline's recipes with as many before it as can be joined, and how many not.

    A transformer hands an FDataBasis on as one, which no map of sampled values reproduces.
    """
    *earlier, whole = recipes
    while earlier:
        first = earlier[-1]
        layout, made = first.layout.items[0].layout, first.features[0]
        if layout is not None and layout.kind == "basis" and made.curves and made.name is None:
            break
        whole = chain(earlier.pop(), whole)
    return len(earlier), whole
