"""The one value that every method gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.conformal import HeldOut
from fdsel.prediction.heads import Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Features


@dataclass(frozen=True)
class Fit:
    """A model of one response, which `finish` turns into a recipe.

    Attributes:
        data: The rows that it was fitted on, as the model takes them in.
        features: What it computes from the inputs, after any `leading` steps of the data.
        head: The model on those features.
        held_out: Its cross-validated predictions, or for counts the interval of their distribution.
        findings: What the method found, under the names of the estimator's attributes.
        joint: The features that are checked together by their leverage. None stands for all.
        single: The features that are each checked by their range.
    """

    data: CalibrationSet
    features: tuple[Features, ...]
    head: Head
    held_out: HeldOut | Interval | None
    findings: Mapping[str, object] = field(default_factory=dict)
    joint: Sequence[int] | None = None
    single: Sequence[int] = ()
