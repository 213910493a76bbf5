"""Every check of one model, and its intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.portable import any_of, fmax, per_row
from fdsel.prediction.checks import HotellingT2, Membership, QResidual, Range, Scale
from fdsel.prediction.class_models import ClassModels
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Inputs
from fdsel.prediction.steps import Step, needed_columns

FLAGS = (
    "outside_range",
    "high_leverage",
    "unusual_spectrum",
    "covariate_outside_range",
    "unseen_level",
    "none_of_these",
)
CurveCheck = QResidual | ClassModels
_Check = TypeVar("_Check", QResidual, ClassModels)


def _moved(check: _Check, index: int, steps: tuple[Step, ...]) -> _Check:
    return replace(check, input=index, steps=(*steps, *check.steps))


@dataclass(frozen=True)
class Screen:
    """`intervals` go with the heads, and `responses` are the ranges of their predictions."""

    scales: tuple[Scale, ...] = ()
    residuals: tuple[QResidual, ...] = ()
    leverages: tuple[HotellingT2, ...] = ()
    covariates: tuple[Range, ...] = ()
    responses: tuple[Range, ...] = ()
    intervals: tuple[Interval, ...] = ()
    memberships: tuple[Membership, ...] = ()
    class_models: tuple[ClassModels, ...] = ()

    @property
    def of_curves(self) -> tuple[CurveCheck, ...]:
        """The checks that need whole curves."""
        return (*self.residuals, *self.class_models)

    def behind(self, source: Callable[[int], tuple[int, tuple[Step, ...]]]) -> "Screen":
        """With the checks of curves moved: `source(k)` is an input, and the steps from it to k."""
        return replace(
            self,
            residuals=tuple(_moved(x, *source(x.input)) for x in self.residuals),
            class_models=tuple(_moved(x, *source(x.input)) for x in self.class_models),
        )

    def watched(self, layout: Inputs) -> list[Array]:
        """For each input, the columns that the checks would look at."""
        masks = [np.zeros(item.size, bool) for item in layout.items]
        for scale in self.scales:
            masks[scale.input] |= layout.items[scale.input].allowed
        for check in self.of_curves:
            masks[check.input] |= needed_columns(check.steps, layout.items[check.input].size)
        return masks

    def impossible(self, have: Sequence[Array]) -> list[CurveCheck]:
        """The checks that need a channel which is absent."""
        return [
            check
            for check in self.of_curves
            if not (present := have[check.input]).all()
            and (needed_columns(check.steps, len(present)) & ~present).any()
        ]

    def possible(self, have: Sequence[Array]) -> list[QResidual]:
        """The residual checks that have all their channels."""
        skipped = self.impossible(have)
        return [check for check in self.residuals if not any(check is s for s in skipped)]

    def check(
        self,
        layout: Inputs,
        inputs: Sequence[Array],
        have: Sequence[Array],
        features: Array,
        predicted: Array,
    ) -> dict[str, Array]:
        """The measures, as multiples of their limits; then the flags; then `flagged`, for any.

        A measure is NaN where the channels that it needs are absent.
        """
        unknown, skipped = per_row(features, np.nan), self.impossible(have)

        def scale(check: Scale) -> Array:
            allowed = layout.items[check.input].allowed
            if not (seen := have[check.input] & allowed).any():
                return unknown
            return check.measure(inputs[check.input], seen, bool(seen.sum() == allowed.sum()))

        def whole(check: CurveCheck) -> Array:
            absent = any(check is s for s in skipped)
            return unknown if absent else check.measure(inputs[check.input])

        measures = {
            "leverage": [check.measure(features) for check in self.leverages],
            "spectral_residual": [whole(check) for check in self.residuals],
            "spectral_scale": [scale(check) for check in self.scales],
            "class_distance": [
                *(check.measure(features) for check in self.memberships),
                *map(whole, self.class_models),
            ],
        }
        factors = (x for x, item in zip(inputs, layout.items, strict=True) if item.kind == "factor")
        raised = (
            [check.exceeded(predicted) for check in self.responses],
            [ratio > 1 for ratio in measures["leverage"]],
            [ratio > 1 for ratio in measures["spectral_residual"] + measures["spectral_scale"]],
            [check.exceeded(features) for check in self.covariates],
            [codes[:, 0] < 0 for codes in factors],
            [ratio > 1 for ratio in measures["class_distance"]],
        )
        flags = {name: any_of(x) for name, x in zip(FLAGS, raised, strict=True) if x}
        flagged = any_of([per_row(features, False), *flags.values()])
        worst = {name: reduce(fmax, ratios) for name, ratios in measures.items() if ratios}
        return worst | flags | {"flagged": flagged}
