"""How a recipe's features respond to a small change in a curve."""

from itertools import pairwise

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.steps import tangent


def sensitivity(recipe: Recipe, k: int, curve: Array) -> Array:
    """(size, scores): from a change in input k to the features, in the calibration's deviations."""
    checks, parts = recipe.screen.leverages, [np.zeros((len(curve), 0))]
    for check in checks:
        weights = np.zeros((recipe.edges[-1], scores := check.whitening.shape[1]))
        weights[check.columns] = check.whitening * np.sqrt(scores / len(checks))
        parts.append(np.zeros((len(curve), scores)))
        for part, (start, stop) in zip(recipe.features, pairwise(recipe.edges), strict=True):
            if part.input == k and weights[start:stop].any():
                parts[-1] += tangent(part.steps, curve, weights[start:stop])
    return np.hstack(parts)
