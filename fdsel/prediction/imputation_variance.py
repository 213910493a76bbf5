"""How far a prediction could move, had its filled values been measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask, blocks
from fdsel.numerics.holes.gaussian_model import DRAWS
from fdsel.prediction.filling import CurveImputation, as_in_fit, plausible
from fdsel.prediction.intervals import normal_half_width
from fdsel.prediction.recipe import Recipe

RESTS_ON_FILLING = "rests_on_filling"
_BLOCK_VALUES = 2_000_000
_MOST_FILLED = 0.5
_OTHER_CLASS = 0.25  # of the draws
_LEAST_NEW = 0.05  # of a filling's variance


def _plausible_means(recipe: Recipe, given: Sequence[Array], filled: Sequence[Array]) -> Array:
    """(rows, 2, DRAWS, outputs): under each row's own errors, and under those usual in fit.

    A model fitted on much filling has met the usual error, so only the excess is left in the first.
    """
    items = list(enumerate(recipe.layout.items))

    def means(inputs: Sequence[Array]) -> Array:
        predictions = recipe.mean(recipe.matrix(inputs))
        return predictions.reshape(len(given[0]), -1, predictions.shape[1])

    middle = means(filled)
    drawn = means([plausible(x.filling, x.levels, given[k], filled[k], k) for k, x in items])
    if not any(
        isinstance(x.filling, CurveImputation) and x.filling.usual_errors.size for _, x in items
    ):
        return np.stack([drawn, np.broadcast_to(middle, drawn.shape)], axis=1)
    usual = means([as_in_fit(x.filling, filled[k], k) for k, x in items])
    spread, met = (np.mean((x - middle) ** 2, axis=1, keepdims=True) for x in (drawn, usual))
    new = np.maximum(1 - met / np.where(spread > 0, spread, 1.0), _LEAST_NEW)
    return np.stack([middle + np.sqrt(new) * (drawn - middle), usual], axis=1)


@dataclass(frozen=True)
class ImputationVariance:
    """For each row, the `share` that was filled, and whether it is `lacking` too much.

    `means` are the predictions for plausible values in the holes of those `rows` that read any.
    """

    share: Array
    lacking: Mask
    rows: Indices
    means: Array

    @classmethod
    def of(
        cls, recipe: Recipe, have: Sequence[Array], given: Sequence[Array], filled: Sequence[Array]
    ) -> "ImputationVariance":
        """`given` has a table with NaN per input, and `filled` the same without."""
        items, n, shares = recipe.layout.items, len(given[0]), []
        lacking, touched = np.zeros(n, bool), np.zeros(n, bool)
        for item, table, present, needed in zip(items, given, have, recipe.needed, strict=True):
            if present.any():
                missing = np.isnan(table)
                shares.append(share := missing[:, present].mean(axis=1))
                read = missing[:, needed].sum(axis=1) / max(needed.sum(), 1)
                usual = item.filling.usual if isinstance(item.filling, CurveImputation) else 0.0
                unusual = (share > max(_MOST_FILLED, usual)) | (share == 1)
                lacking |= unusual & (read > _MOST_FILLED)
                touched |= read > 0
        rows, width = np.flatnonzero(touched), sum(item.size for item in items) + recipe.outputs
        parts = blocks(len(rows), _BLOCK_VALUES // (DRAWS * width))
        means = [
            _plausible_means(
                recipe, [x[rows[part]] for x in given], [x[rows[part]] for x in filled]
            )
            for part in parts
        ]
        share = np.mean(shares, axis=0) if shares else np.zeros(n)
        none = np.empty((0, 2, DRAWS, recipe.outputs))
        return cls(share, lacking, rows, np.concatenate([none, *means]))

    def added(self, drawn: Array, middle: Array, half: Array, level: float) -> Array:
        """What filling adds to the `half` width around `middle`, given `means` as `drawn`."""
        moves, extra = drawn - middle[self.rows, None, None], np.zeros(half.shape)
        new, met = np.moveaxis(normal_half_width(np.mean(moves**2, axis=2), level), 1, 0)
        # The usual error is part of the model's own. If it seems larger, the slopes overstate it.
        extra[self.rows] = new / np.maximum(1, met / np.maximum(half[self.rows], 1e-300))
        return extra

    def half_width(self, recipe: Recipe, k: int, mean: Array, half: Array, level: float) -> Array:
        """What filling adds to the k-th response's own `half` width, on its interval's scale."""
        interval = recipe.screen.intervals[k]
        drawn, middle = (
            interval.transform.forward(interval.level(x)) for x in (self.means[..., k], mean)
        )
        return self.added(drawn, middle, half, level)

    def sways(self, recipe: Recipe, best: Indices) -> Mask:
        """Where plausible values often give another class than the `best`."""
        swayed = np.zeros(len(best), bool)
        others = recipe.decide(self.means[:, 0])[..., 0] != best[self.rows, None]
        swayed[self.rows] = others.mean(axis=1) > _OTHER_CLASS
        return swayed
