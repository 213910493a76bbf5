"""What held-out samples showed of a model. `check` sets its limits from this."""

from dataclasses import dataclass, field

from fdsel.prediction.criteria import Criteria

NOT_VALIDATED = (
    "A step before the last one learnt from y, and the pipeline was not refitted in folds, so its "
    "error is unknown. Build it with fdsel.make_pipeline, which does that."
)
NOT_USEFUL = "In validation this model did not clearly beat a guess"
SOURCES = {
    "fit": "the fit's own cross-validation",
    "evaluate": "nested cross-validation",
    "transfer": "the calibration and the transfer's standards",
    "interval": "the intervals of an older model file",
}


@dataclass(frozen=True)
class Validated:
    """The error of one response on samples that the model was not fitted on.

    Attributes:
        error: The RMSE in the response's units, or the share of wrong classes. None if no honest
            figure is known; a number then has no interval either.
        samples: How many independent samples that rests on.
        scaled_rmse: The RMSE on the scale of the interval, where errors have one size at every
            level of the response.
        scaled_mae: The mean absolute error on that scale.
        source: Where the figures come from: one of `SOURCES`.
        useful: Whether `evaluate` found the model clearly better than a guess. None without it.
        criteria: What the user demanded of the model in `evaluate`.
    """

    error: float | None = None
    samples: float = 0.0
    scaled_rmse: float = 0.0
    scaled_mae: float = 0.0
    source: str = "fit"
    useful: bool | None = None
    criteria: Criteria = field(default_factory=Criteria)
