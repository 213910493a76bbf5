"""Whether curves are in reflectance where the model learnt absorbance, or the other way round."""

from collections.abc import Iterator, Sequence

import numpy as np

from fdsel.numerics.arrays import Array, Mask
from fdsel.prediction.checks import Scale
from fdsel.prediction.recipe import Recipe

_ROWS = 10
_FEWEST_CHANNELS = 6
_FAR, _UPSIDE_DOWN = 2.0, -0.8  # in the calibration's deviations; a rank correlation


def some_rows(values: Array) -> Array:
    """Enough of them to tell."""
    return values[:: 1 + len(values) // _ROWS]


def _mismatch(check: Scale, values: Array, seen: Mask) -> str | None:
    """The mean curve is far off and upside down, and a conversion brings it nearer."""
    apart = (values.sum(axis=0) / (len(values) or 1) - check.center)[seen]
    if apart @ apart <= _FAR**2 * (check.spread**2 @ seen):  # every prediction pays for this much
        return None
    values, center = values[:, seen], check.center[seen]
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values) or len(center) < _FEWEST_CHANNELS:
        return None

    def distance(curves: Array) -> float:
        return float(np.nan_to_num(np.linalg.norm(curves.mean(axis=0) - center), nan=np.inf))

    ranks = np.argsort(np.argsort([values.mean(axis=0), center]))  # no conversion bends these
    if np.min(np.corrcoef(ranks)) > _UPSIDE_DOWN:
        return None
    logs, ratios = -np.log10(values), 10.0**-values
    converted = {"log10(1 / X)": logs, "log10(100 / X)": logs + 2}
    converted |= {"10 ** -X": ratios, "100 * 10 ** -X": 100 * ratios}
    formula = min(converted, key=lambda formula: distance(converted[formula]))
    if distance(converted[formula]) >= distance(values):
        return None
    return (
        "The curves are upside down, as when a model of absorbance is given reflectance or "
        f"transmittance, or the reverse. Check their scale, and convert them: {formula} comes "
        "nearest to the calibration."
    )


def other_scale(recipe: Recipe, inputs: Sequence[Array], have: Sequence[Array]) -> Iterator[str]:
    """The cause and the remedy, for each input that is on the other scale."""
    for check in recipe.screen.scales:
        values, item = inputs[check.input], recipe.layout.items[check.input]
        with np.errstate(all="ignore"):
            cause = _mismatch(check, some_rows(values), have[check.input] & item.allowed)
        if cause:
            yield cause
