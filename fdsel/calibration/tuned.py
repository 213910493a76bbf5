"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

import pandas as pd

from fdsel.calibration.filters.optics import describe_widths
from fdsel.calibration.whole_spectrum import ENSEMBLE
from fdsel.curves.labels import format_number, format_point
from fdsel.estimator.base import require_fitted
from fdsel.estimator.points import PointEstimator
from fdsel.estimator.predictors import BasePredictor

MIN_SAMPLES = 6
_MODEL_NAMES = {"lm": "linear", "gam": "additive", "gp": "Gaussian process"}


class TunedModel(PointEstimator, BasePredictor):
    """The attributes and the summary of a tuned model."""

    noise: float | None
    pretreatment_: str
    pretreatments_: pd.DataFrame
    model_type_: str
    steps_: pd.DataFrame
    bands_: pd.DataFrame | None
    frontier_: pd.DataFrame

    def _choices(self) -> list[str]:
        others_tried = self.steps_[self.steps_["n_points"] > 0].groupby("model")["score"].min()
        compared = ", ".join(
            f"{_MODEL_NAMES[str(name)]} {format_number(score, 3)}"
            for name, score in others_tried.items()
        )
        if self.bands_ is None:
            first = f"Pretreatment: {self.pretreatment_}, of {len(self.pretreatments_)} tried"
        else:
            noise = f", with a noise of {self.noise:g} in each reading" if self.noise else ""
            first = f"Filter instrument: {describe_widths(self.bands_['width'].to_numpy())}{noise}"
        places = ", ".join(map(format_point, self.points_)) or "none"
        return [
            first,
            f"Model: {_MODEL_NAMES[self.model_type_]}, the simplest within reach of the best "
            f"tuning score ({compared or 'none beats the mean'})",
            f"{'Points' if self.bands_ is None else 'Bands'} ({len(self.points_)}): {places}",
        ]

    def summary(self) -> str:
        """What was chosen, and why."""
        require_fitted(self)
        if self.model_type_ == ENSEMBLE:
            lines = [
                f"Model: an ensemble of {len(self.steps_)} models on the whole spectrum",
                f"Pretreatment: {self.pretreatment_}",
            ]
        else:
            lines = self._choices()
        lines.append(f"Raw channels needed: {len(self.channels_)} of {self.n_features_in_}")
        if (heads := self.recipe_.numbers) and (power := heads[0].transform.power) != 1:
            lines.append(
                f"The response is skewed, and is modelled as its {'root' if power else 'logarithm'}"
            )
        return "\n".join(lines + self._outlier_lines())
