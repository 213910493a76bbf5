"""Prediction intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fdsel.numerics.arrays import Array, spread_rows


@dataclass(frozen=True)
class ErrorBand:
    """Prediction intervals from held-out errors: the wider of their own quantile and Student's."""

    sizes: Array
    count: int

    @classmethod
    def fit(cls, errors: Array) -> "ErrorBand":
        """Keep the sizes of the errors, thinned to at most 1,000."""
        return cls(np.sort(np.abs(errors))[spread_rows(len(errors), 1000)], len(errors))

    @property
    def rmse(self) -> float:
        """The root mean square error."""
        return float(np.sqrt(np.mean(self.sizes**2)))

    def half_width(self, level: float) -> float:
        """Of the central interval with this coverage."""
        own = np.quantile(self.sizes, min(1.0, level * (1 + 1 / self.count)))
        return float(max(own, stdtrit(self.count - 1, (1 + level) / 2) * self.rmse))
