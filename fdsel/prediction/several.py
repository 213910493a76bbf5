"""The recipes of several responses as one."""

from collections.abc import Sequence
from dataclasses import replace

from fdsel.prediction.checks import Residual, Scale
from fdsel.prediction.instrument import on_spectra
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen


def side_by_side(parts: Sequence[Recipe], names: Sequence[str]) -> Recipe:
    """One recipe for the responses of several, which were fitted on the same X."""
    parts = [on_spectra(part) for part in parts]
    items = {item.name: item for part in parts for item in part.layout.items}
    place = {name: k for k, name in enumerate(items)}
    features, heads, screens, first = [], [], [], 0
    scales: dict[int, Scale] = {}
    residuals: dict[int, list[Residual]] = {}
    for k, (part, name) in enumerate(zip(parts, names, strict=True)):
        to, own = [place[item.name] for item in part.layout.items], part.screen
        features += [replace(f, input=to[f.input]) for f in part.features]
        heads += [replace(head, name=name, first=first) for head in part.numbers]
        # The checks of the spectra do not depend on the response, so one model's will do.
        scales |= {to[s.input]: replace(s, input=to[s.input]) for s in own.scales}
        for j in {check.input for check in own.residuals}:
            residuals[to[j]] = [replace(c, input=to[j]) for c in own.residuals if c.input == j]
        screens.append(
            Screen(
                leverages=tuple(replace(c, columns=c.columns + first) for c in own.leverages),
                covariates=tuple(replace(c, column=c.column + first) for c in own.covariates),
                responses=tuple(replace(c, column=k) for c in own.responses),
                intervals=own.intervals,
            )
        )
        first += part.edges[-1]
    screen = Screen(
        tuple(scales.values()),
        tuple(check for checks in residuals.values() for check in checks),
        tuple(check for own in screens for check in own.leverages),
        tuple(check for own in screens for check in own.covariates),
        tuple(check for own in screens for check in own.responses),
        tuple(interval for own in screens for interval in own.intervals),
    )
    layout = replace(parts[0].layout, items=tuple(items.values()))
    return Recipe(layout, tuple(features), tuple(heads), screen, several=True)
