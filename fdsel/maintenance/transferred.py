"""The models that `transfer` gives."""

from typing import NoReturn

import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.estimator.base import require_fitted
from fdsel.estimator.identity import IdentityPredictor
from fdsel.estimator.predictors import BasePredictor, Classifier, Regressor


class Transferred(BasePredictor):
    """What a transfer found, beside its recipe."""

    n_standards_: int
    corrections_: pd.DataFrame
    figures_: pd.DataFrame
    cautions_: list[str]

    def fit(self, X: object, y: object = None, groups: object = None) -> NoReturn:
        """It cannot be fitted: it holds neither the method nor the data of the calibration."""
        raise TypeError(
            f"A {type(self).__name__} cannot be fitted. Make one with fdsel.transfer, and test it "
            "with fdsel.check."
        )

    def summary(self) -> str:
        """The errors to expect, and any cautions."""
        require_fitted(self)
        figures = self.figures_.to_string(float_format=lambda x: format_number(x, 3))
        lines = [f"Transferred with {self.n_standards_} standards.", figures]
        return "\n".join([*lines, *(f"Caution: {line}" for line in self.cautions_)])


class TransferredRegressor(Regressor, Transferred):
    """A regressor for a second instrument. It predicts, flags and saves like any other.

    Attributes:
        n_standards_: The number of distinct samples that it was transferred with.
        corrections_: With `source`, each correction's weight and held-out error. With `y`, the
            gain, and each response's slope and the bias that was removed.
        figures_: For each response, the error of a typical sample `before` on the old
            instrument and `after` on the new, and the held-out error on the `standards`.
        cautions_: Why it may not be good enough.
    """


class TransferredClassifier(Classifier, Transferred):
    """A classifier for a second instrument, with the attributes of `TransferredRegressor`.

    `figures_` holds the `agreement`: the share of the standards that get their old class or label.
    """


class TransferredIdentityModel(IdentityPredictor, Transferred):
    """An identity model for a second instrument, with the attributes of `TransferredRegressor`.

    `figures_` holds the `agreement`: the share of the standards that get their old decision.
    """
