"""Prediction intervals."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from fdsel.numerics.arrays import Array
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


@dataclass(frozen=True)
class Interval:
    """The prediction, plus and minus a factor times a spread, on the scale of `transform`.

    There is a factor for each of `levels`. The spread joins `noise` and the head's own error.
    """

    transform: Transform
    noise: float
    levels: Array
    factors: Array

    @classmethod
    def of_model(cls, transform: Transform, noise: float, df: float | None) -> "Interval":
        """From a fitted model's own account of its errors."""
        return cls(transform, noise, LEVELS, student(LEVELS, df))

    @classmethod
    def of_counts(cls, dispersion: float) -> "Interval":
        """For counts whose variance is `dispersion` times their mean."""
        root = Transform(power=0.5, shift=_ANSCOMBE, floor=0.0)
        return cls.of_model(root, np.sqrt(dispersion) / 2, None)

    @classmethod
    def of_errors(cls, transform: Transform, errors: Array, count: int | None = None) -> "Interval":
        """The wider of the held-out errors' own quantile and Student's. They stand for `count`."""
        sizes, count = np.abs(errors), count or len(errors)
        own = np.quantile(sizes, np.minimum(1.0, LEVELS * (1 + 1 / count)))
        normal = student(LEVELS, count - 1) * np.sqrt(np.mean(sizes**2))
        return cls(transform, 1.0, LEVELS, np.maximum(own, normal))

    def bounds(self, head: NumberHead, features: Array, link: Array, level: float) -> list[Array]:
        """The lower and the upper ends."""
        factor = np.interp(_normal(level), [_normal(x) for x in self.levels], self.factors)
        error = head.link_error(features)
        if head.transform != self.transform:
            low, link, high = (
                self.transform.forward(head.transform.inverse(link + k * error)) for k in (-1, 0, 1)
            )
            error = (high - low) / 2
        half = factor * np.hypot(self.noise, error)
        return [self.transform.inverse(link - half), self.transform.inverse(link + half)]
