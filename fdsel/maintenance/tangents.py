"""What a recipe's steps do to a small change in a curve."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import Average, CorrectScatter, Step


def _through_scatter(step: CorrectScatter, curve: Array, weights: Array) -> Array:
    """The correction is (x - mean) / d(x), and d has the slope `rise`."""
    centered = curve - curve.mean()
    if step.reference is None:
        rise = centered / (len(curve) * (centered.std() or 1.0))
    else:
        shape = step.reference - step.reference.mean()
        rise = shape / ((shape @ shape) or 1.0)
    divisor = (centered @ rise) or 1.0
    return (weights - weights.mean(axis=0) - np.outer(rise, centered @ weights) / divisor) / divisor


def pull_back(steps: Sequence[Step], curve: Array, weights: Array) -> Array:
    """Weights on the steps' result, as weights on a change in the input near `curve`."""
    if not steps:
        return weights
    step, size = steps[0], len(curve)
    weights = pull_back(steps[1:], step.apply(curve[None])[0], weights)
    if isinstance(step, CorrectScatter):
        return _through_scatter(step, curve, weights)
    if isinstance(step, Average):
        owner = np.arange(size) // step.count
        return (weights / np.bincount(owner)[:, None])[owner]
    return step.pull_back(weights, size)


def sensitivity(recipe: Recipe, k: int, curve: Array) -> Array:
    """(size, scores): from a change in input k to the features, in the calibration's deviations."""
    checks, parts = recipe.screen.leverages, [np.zeros((len(curve), 0))]
    for check in checks:
        weights = np.zeros((recipe.edges[-1], scores := check.whitening.shape[1]))
        weights[check.columns] = check.whitening * np.sqrt(scores / len(checks))
        parts.append(np.zeros((len(curve), scores)))
        for part, (start, stop) in zip(recipe.features, pairwise(recipe.edges), strict=True):
            if part.input == k and weights[start:stop].any():
                parts[-1] += pull_back(part.steps, curve, weights[start:stop])
    return np.hstack(parts)
