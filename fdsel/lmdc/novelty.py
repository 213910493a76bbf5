"""Limits that tell when a new spectrum is unlike the calibration set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri, stdtrit

from fdsel.curves.cubes import map_rows
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, unit_spread
from fdsel.numerics.pca import principal_axes

FLAGS = ["outside_range", "high_leverage", "unusual_spectrum"]
_RANGE_MARGIN = 0.1  # of the calibration range: a prediction just outside it is no cause for alarm
_FALSE_ALARMS = 0.005  # for each flag, were the figures behind it normal
_MOST_ROWS = 2000
_MOST_COMPONENTS = 20


def _upper_limit(held_out: Array, parametric: float) -> float:
    """Real spectra have heavier tails than theory, so the limit is never below their own."""
    return float(max(parametric, np.quantile(held_out, 0.99)))


@dataclass(frozen=True)
class Leverage:
    """The squared distance from the centre of the calibration samples, at the model's points."""

    center: Array
    whitening: Array
    limit: float

    @classmethod
    def fit(cls, points: Array) -> "Leverage":
        """Learn the spread of the calibration samples."""
        n, k = points.shape
        if not k:
            return cls(np.empty(0), np.empty((0, 0)), 1.0)
        center, scale = center_and_scale(points)
        axes, singular = principal_axes((points - center) / scale, min(k, n - 2))
        whitening, k = axes / singular / scale[:, None], max(1, len(singular))
        own = cls(center, whitening, 0.0).measure(points)
        hotelling = k * (n + 1) / (n * (n - k)) * fdtri(k, n - k, 1 - _FALSE_ALARMS)
        return cls(
            center, whitening, _upper_limit(own / np.maximum(1 - own - 1 / n, 0.05), hotelling)
        )

    def measure(self, points: Array) -> Array:
        """The hat value, less the intercept's 1/n."""
        return (((points - self.center) @ self.whitening) ** 2).sum(axis=1)


@dataclass(frozen=True)
class SpectralResidual:
    """What the calibration's principal components cannot rebuild of a whole spectrum.

    A model on a few points is blind to an interferent elsewhere; this is not.
    """

    center: Array
    axes: Array
    limit: Array  # per channel, so that a noisy range does not hide a band in a quiet one

    @classmethod
    def fit(cls, values: Array) -> "SpectralResidual":
        """Learn the components, and a limit from leave-one-out residuals."""
        if len(values) > _MOST_ROWS:  # by rank, so that the order of the rows does not matter
            order = np.argsort(values[:, values.shape[1] // 2], kind="stable")
            values = values[order[spread_rows(len(values), _MOST_ROWS)]]
        (n, p), (centered, scale) = values.shape, unit_spread(values)
        count = max(1, min(_MOST_COMPONENTS, n // 5, p // 4))
        axes, _ = principal_axes(centered, count)
        noise = (centered - centered @ axes @ axes.T).std(axis=0)
        noise = np.maximum(noise, max(0.5 * np.median(noise), 0.01 * noise.max(), 1e-7))
        noise /= noise.max()
        centered /= noise
        axes, singular = principal_axes(centered, count)
        scores = centered @ axes
        leverage = 1 / n + ((scores / singular) ** 2).sum(axis=1)
        own = np.sqrt(np.mean((centered - scores @ axes.T) ** 2, axis=1))
        logs = np.log(np.maximum(own / np.maximum(1 - leverage, 0.05), 1e-7))
        lognormal = np.exp(logs.mean() + stdtrit(n - 1, 1 - _FALSE_ALARMS) * logs.std(ddof=1))
        return cls(values.mean(axis=0), axes, scale * noise * _upper_limit(np.exp(logs), lognormal))

    def measure(self, values: Array) -> Array:
        """The root mean square residual, as a multiple of the limit."""
        rest = (values - self.center) / self.limit
        rest -= rest @ self.axes @ self.axes.T
        return np.sqrt(np.einsum("ij,ij->i", rest, rest) / rest.shape[1])


@dataclass(frozen=True)
class Screen:
    """Every limit of one model. `y_range` is (2, responses); classes have none."""

    spectral_residual: SpectralResidual
    leverage: Leverage | None
    y_range: Array | None

    @classmethod
    def fit(cls, values: Array, points: Array | None, y: Array | None) -> "Screen":
        """From the calibration spectra, their values at the model's points, and the response."""
        ends = None if y is None else np.reshape([y.min(axis=0), y.max(axis=0)], (2, -1))
        return cls(
            SpectralResidual.fit(values), None if points is None else Leverage.fit(points), ends
        )

    def check(self, values: Array, points: Array | None, predicted: Array) -> pd.DataFrame:
        """The measures, as multiples of their limits; then the flags; then `flagged`, for any."""
        table = pd.DataFrame(
            {"spectral_residual": map_rows(self.spectral_residual.measure, values)}
        )
        if self.y_range is not None:
            beyond = np.abs(predicted.reshape(len(values), -1) - self.y_range.mean(axis=0))
            reach = (0.5 + _RANGE_MARGIN) * np.ptp(self.y_range, axis=0)
            table["outside_range"] = (beyond > reach).any(axis=1)
        if self.leverage is not None and points is not None:
            table.insert(0, "leverage", self.leverage.measure(points) / self.leverage.limit)
            table["high_leverage"] = table["leverage"] > 1
        table["unusual_spectrum"] = table["spectral_residual"] > 1
        table["flagged"] = table.filter(FLAGS).any(axis=1)
        return table
