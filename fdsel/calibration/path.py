"""Models on fewer and fewer points, for the trade between their number and the error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fdsel.calibration.targets import TunedTarget
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.regression.functions import Predictor
from fdsel.prediction.steps import apply_steps


class PathStep(NamedTuple):
    """The mean squared error of Y that the tuning expects of so many points and raw channels."""

    points: int
    channels: int
    error: float


class PathModel(NamedTuple):
    """A model on at most `size` points, which `measure` takes from so many raw `channels`."""

    size: int
    channels: int
    measure: Callable[[Array], Array]
    predictor: Predictor


@dataclass(frozen=True)
class Path:
    """A model of each size. It holds the calibration set, of which the models have seen `rows`."""

    models: list[PathModel]
    target: TunedTarget
    rows: Indices

    def predict(self, values: Array) -> dict[int, Array]:
        """For each size, the numbers or class codes of spectra on the fitted, ascending axis."""
        data, predicted = self.target.data, {}
        spectra = data.values[self.rows], apply_steps(data.leading, values)
        for model in self.models:
            fitted, new = (model.predictor.predict(model.measure(x)) for x in spectra)
            predicted[model.size] = self.target.decide(self.rows, fitted, new)
        return predicted
