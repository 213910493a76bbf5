"""Holding back an extreme prediction for a sample far outside the calibration set."""

from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array, center_and_scale
from fdsel.numerics.pca import principal_axes
from fdsel.prediction.checks import Leverage

_LEAST_LIMIT, _RARE = 4.0, 10.0  # a mean of k squared scores seldom exceeds 1 + _RARE / k
_GAIN = 2.0


@dataclass(frozen=True)
class Restraint:
    """What a standardised prediction has beyond +-1 is divided by 1 + gain * excess leverage.

    Far out, the error of the slopes swamps the signal, and an extreme prediction is more likely
    that error than an extreme sample. Within the leverage's limit nothing changes.
    """

    leverage: Leverage
    gain: float

    @classmethod
    def learn(cls, features: Array, columns: Array, z: Array, noise: float) -> "Restraint | None":
        """From the `columns` of the features, their predictions z, and the error variance of those.

        The direction in which z grows is left out: more of the analyte alone is nothing odd.
        """
        center, scale = center_and_scale(points := features[:, columns])
        if len(columns) < 2 or not np.ptp(z):
            return None
        axes, singular = principal_axes((points - center) / scale, len(columns))
        if (count := len(singular) - 1) < 1:
            return None
        whitening = axes / singular / scale[:, None] * np.sqrt(len(points) / count)
        along = z @ (points - center) @ whitening
        whitening -= np.outer(whitening @ along, along) / ((along @ along) or 1.0)
        limit = max(_LEAST_LIMIT, 1 + _RARE / count)
        return cls(Leverage(columns, center, whitening, limit), _GAIN * noise)

    def apply(self, z: Array, features: Array) -> Array:
        """The predictions z, held back where their features call for it."""
        excess = np.maximum(self.leverage.hat(features) - self.leverage.limit, 0)
        return z - (z - z.clip(-1, 1)) * (1 - 1 / (1 + self.gain * excess))
