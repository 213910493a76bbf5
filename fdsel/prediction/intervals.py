"""Prediction intervals."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.checks import HotellingT2
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.transform import Transform

LEVELS = np.sort(np.r_[np.arange(1, 100) / 100, 0.975, 0.995, 0.998, 0.999, 0.9995, 0.9999])
_ANSCOMBE = 3 / 8  # the root of a Poisson count plus this has the deviation 1/2 (Anscombe 1948)


@cache
def _normal(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def student(level: Array | float, df: float | None) -> Array:
    """The multiple of a standard error that gives a two-sided interval."""
    from scipy.special import ndtri, stdtrit

    tail = (1 + level) / 2
    return ndtri(tail) if df is None else stdtrit(df, tail)


def conformal_factors(scores: Array, count: float) -> Array:
    """For each of `LEVELS`, the wider of the held-out `scores`' own quantile and Student's.

    They stand for `count` independent samples. The quantile is that of split conformal
    prediction; Student's reaches beyond the largest score, which few samples need.
    """
    empirical = np.quantile(np.abs(scores), np.minimum(1.0, LEVELS * (1 + 1 / count)))
    return np.maximum(empirical, student(LEVELS, count - 1) * np.sqrt(np.mean(scores**2)))


def factor_at(level: float, levels: Array, factors: Array) -> float:
    """Interpolated between the `factors` of those `levels`, as for normal errors."""
    return float(np.interp(_normal(level), [_normal(x) for x in levels], factors))


@dataclass(frozen=True)
class Interval:
    """The prediction +- factor * sqrt(1 + weight * reach), on the scale of `transform`.

    There is a factor for each of `levels`. A sample's leverage is its `leverage`, or without one
    the variance of the head's own estimate. A root or log scale ends just below the `origin`, so a
    prediction under that gets the interval of the origin, stretched down to reach it.
    """

    transform: Transform
    levels: Array
    factors: Array
    weight: float = 0.0
    leverage: HotellingT2 | None = None
    origin: float | None = None

    @classmethod
    def of_model(cls, transform: Transform, variance: float, df: float | None) -> "Interval":
        """From a fitted model's own account of its noise."""
        return cls(transform, LEVELS, np.sqrt(variance) * student(LEVELS, df), 1 / variance)

    @classmethod
    def of_counts(cls, dispersion: float, mean: float) -> "Interval":
        """For counts of about that `mean`, whose variance is `dispersion` times it."""
        root = Transform(power=0.5, shift=_ANSCOMBE, floor=0.0)
        return cls(root, LEVELS, np.sqrt(dispersion) / 2 * student(LEVELS, None), mean / dispersion)

    def widening(self, leverages: float = 1.0) -> float:
        """What the factors are multiplied by; by default, for a sample of ordinary leverage."""
        return 1.0 if self.leverage is None else float(np.sqrt(1 + self.weight * leverages))

    def level(self, mean: Array) -> Array:
        """The level whose errors a prediction is taken to have."""
        return mean if self.origin is None else np.maximum(mean, self.origin)

    def slope(self, mean: Array) -> Array:
        """The size, in the response's units, of an error of 1 on the interval's scale."""
        scale = self.transform
        least = -scale.shift + 1e-9 * scale.unit if scale.floor is None else scale.floor
        return np.exp(-scale.log_slope(np.maximum(self.level(mean), least)))

    def half_width(self, head: NumberHead, features: Array, level: float) -> Array:
        """On the scale of `transform`."""
        factor = factor_at(level, self.levels, self.factors)
        if self.leverage is None:
            leverages = head.link_error(features) ** 2
        else:
            leverages = self.leverage.hat(features[:, head.first :])
        return factor * np.sqrt(1 + self.weight * leverages)

    def bounds(
        self,
        head: NumberHead,
        features: Array,
        mean: Array,
        level: float,
        extra: Array | None = None,
    ) -> list[Array]:
        """The lower and upper ends. `extra` is the half width of a further, independent error."""
        middle, half = (
            self.transform.forward(self.level(mean)),
            self.half_width(head, features, level),
        )
        half = half if extra is None else np.hypot(half, extra)
        lower, upper = (self.transform.inverse(middle + side * half) for side in (-1, 1))
        lower = lower + (mean - self.level(mean))
        return [np.minimum(lower, mean), np.maximum(upper, mean)]


def normal_half_width(variance: Array, level: float) -> Array:
    """Of the interval that holds a normal error with that `variance`."""
    return _normal(level) * np.sqrt(variance)
