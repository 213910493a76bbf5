"""The recipes of several responses as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdsel.prediction.checks import QResidual, Scale
from fdsel.prediction.instrument import on_spectra
from fdsel.prediction.layout import Features
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen


def _share_filters(parts: Sequence[Recipe]) -> bool:
    """Whether all read the same filters, and nothing else."""
    optics = [item.optics for part in parts for item in part.layout.items]
    weights = [x.weights.matrix(len(x.layout.axis)) for x in optics if x is not None]
    plain = all(len(part.features) == 1 and not part.features[0].steps for part in parts)
    same = all(np.array_equal(x, weights[0]) for x in weights)
    return plain and same and len(weights) == len(optics) == len(parts)


def side_by_side(parts: Sequence[Recipe], names: Sequence[str] = ()) -> Recipe:
    """One recipe for several that were fitted on the same X. Unnamed responses are numbered."""
    names = names or [str(k + 1) for k in range(len(parts))]
    if not (one_instrument := _share_filters(parts)):
        parts = [on_spectra(part) for part in parts]
    items = {item.name: item for part in parts for item in part.layout.items}
    place = {name: k for k, name in enumerate(items)}
    features, heads, screens, first = list[Features](), [], [], 0
    scales: dict[int, Scale] = {}
    residuals: dict[int, list[QResidual]] = {}
    for k, (part, name) in enumerate(zip(parts, names, strict=True)):
        to, part_screen = [place[item.name] for item in part.layout.items], part.screen
        if not (one_instrument and features):
            features += [replace(f, input=to[f.input]) for f in part.features]
        heads += [replace(head, name=name, first=first) for head in part.numbers]
        # The checks of the spectra do not depend on the response, so one model's will do.
        scales |= {to[s.input]: replace(s, input=to[s.input]) for s in part_screen.scales}
        for j in {check.input for check in part_screen.residuals}:
            residuals[to[j]] = [
                replace(c, input=to[j]) for c in part_screen.residuals if c.input == j
            ]
        screens.append(
            Screen(
                leverages=tuple(
                    replace(c, columns=c.columns + first) for c in part_screen.leverages
                ),
                covariates=tuple(
                    replace(c, column=c.column + first) for c in part_screen.covariates
                ),
                responses=tuple(replace(c, column=k) for c in part_screen.responses),
                intervals=part_screen.intervals,
            )
        )
        first += 0 if one_instrument else part.edges[-1]
    screen = Screen(
        tuple(scales.values()),
        tuple(check for checks in residuals.values() for check in checks),
        tuple(check for part_screen in screens for check in part_screen.leverages),
        tuple(check for part_screen in screens for check in part_screen.covariates),
        tuple(check for part_screen in screens for check in part_screen.responses),
        tuple(interval for part_screen in screens for interval in part_screen.intervals),
    )
    layout = replace(parts[0].layout, items=tuple(items.values()))
    return Recipe(layout, tuple(features), tuple(heads), screen, several=True)


def one_response(recipe: Recipe, k: int) -> Recipe:
    """The inverse, for models of curves: each has one leverage, and features of its own."""
    head, screen = recipe.numbers[k], recipe.screen
    starts, stops = recipe.edges[:-1], recipe.edges[1:]
    features = [
        part
        for part, start, stop in zip(recipe.features, starts, stops, strict=True)
        if head.first <= start
        and stop <= head.first + head.width
        and (stop > start) == bool(head.width)
    ]
    leverage = screen.leverages[k]
    single = replace(
        screen,
        leverages=(replace(leverage, columns=leverage.columns - head.first),),
        responses=(replace(screen.responses[k], column=0),),
        intervals=(screen.intervals[k],),
    )
    return Recipe(recipe.layout, tuple(features), (replace(head, first=0, whole=None),), single)
