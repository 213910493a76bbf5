"""The code that predicts uses only the array API, so another library can run or trace it."""

from pathlib import Path

import array_api_strict as xp
import numpy as np
import pytest

import fdsel
from fdsel.prediction.absorbance_step import ToAbsorbance
from fdsel.prediction.linear_steps import Average, Differentiate, LinearMap, Subtract, WeightedSum
from fdsel.prediction.norm_step import Divide
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.spike_step import RemoveSpikes

FILES = sorted((Path(__file__).parents[1] / "model_files" / "v3").glob("*.json"))
AXIS, NOTHING = np.linspace(0, 1, 23), np.empty(0, np.intp)


def _inputs(recipe, rng):
    for item in recipe.layout.items:
        if item.levels is None:
            yield rng.uniform(0.2, 1, (7, item.size))
        else:
            yield rng.integers(-1, len(item.levels), (7, 1)) * 1.0


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_strict_library_gets_the_same_predictions(path):
    if (recipe := getattr(fdsel.load(path), "recipe_", None)) is None:
        return
    inputs = list(_inputs(recipe, np.random.default_rng(0))) or [np.zeros((7, 1))]
    expected, found = recipe.matrix(inputs), recipe.matrix([xp.asarray(x) for x in inputs])
    if recipe.heads:
        expected, found = (recipe.decide(recipe.mean(x)) for x in (expected, found))
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    "step",
    [
        Average(5),
        Subtract(np.cos(np.c_[AXIS, 3 * AXIS]), np.array([AXIS, AXIS**2])),
        *(Divide(AXIS, of) for of in ("values", "magnitudes", "squares")),
        *(ToAbsorbance(2.0, kubelka_munk) for kubelka_munk in (False, True)),
        RemoveSpikes(np.full(23, 9.0), np.array([0, 10]), 3),
        CorrectScatter(np.sin(AXIS)),
        Differentiate(AXIS, NOTHING, "savgol", 1, 5, 2),
        LinearMap(tuple(WeightedSum(k % 22, np.array([1.0, -k]), k) for k in range(30_000))),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_and_its_tangent(step):
    rng = np.random.default_rng(0)
    values, change = rng.uniform(0.5, 2, (3, 23)), 1e-6 * rng.normal(size=23)
    made = step.apply(values)
    np.testing.assert_allclose(np.asarray(step.apply(xp.asarray(values))), made, atol=1e-9)
    weights = rng.normal(size=(made.shape[1], 2))
    moved = (step.apply(values + change) - step.apply(values - change))[0] @ weights / 2
    np.testing.assert_allclose(change @ step.tangent(weights, values[0]), moved, rtol=1e-4)
