"""Which bands and pretreatments tell foreign samples from the genuine classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from fdsel.fitting.class_modelling import fit_class, pretreatments
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.class_models import ClassModel, ClassModels, Ellipsoid
from fdsel.prediction.steps import apply_steps
from fdsel.study.design import StudyDesign

_EXCHANGES = 2  # rounds


@dataclass(frozen=True)
class Members:
    """The rows of one class, as band means."""

    values: Array
    design: StudyDesign

    def take(self, rows: Array) -> "Members":
        """Some of them."""
        return Members(self.values[rows], self.design.take(rows))


@dataclass(frozen=True)
class Choice:
    """The `bands` that the class models read, and the `names` of their pretreatments."""

    bands: Indices
    names: tuple[str, ...]

    @classmethod
    def of(cls, bands: Indices) -> "Choice":
        """With every pretreatment that suits so many bands."""
        return cls(bands, tuple(pretreatments(len(bands))))

    def fit(self, classes: Sequence[Members], alpha: float) -> tuple[ClassModels, list[Array]]:
        """The models, and the held-out distances of each class's rows."""
        steps = tuple(pretreatments(len(self.bands))[name] for name in self.names)
        fits = [
            fit_class(k, [apply_steps(s, x.values[:, self.bands]) for s in steps], x.design, alpha)
            for k, x in enumerate(classes)
        ]
        return ClassModels(0, (), steps, tuple(fit[0] for fit in fits)), [fit[1] for fit in fits]


def _first_good(
    choices: Sequence[Choice], classes: Sequence[Members], foreign: Array, alpha: float
) -> Choice:
    """The first that is within a standard error of letting the fewest `foreign` rows pass."""

    def passing(choice: Choice) -> float:
        library = choice.fit(classes, alpha)[0]
        distances = library.predict(foreign[:, choice.bands])
        pvalues = np.max([x.pvalue(distances[:, x.code]) for x in library.models], axis=0)
        return float(np.mean(pvalues / (pvalues + alpha)))  # a smooth count of those above alpha

    shares, count = np.array([*map(passing, choices)]), len(foreign)
    least = (shares.min() * count + 1) / (count + 2)  # Laplace's, which never has an error of 0
    return choices[int(np.argmax(shares <= shares.min() + np.sqrt(least * (1 - least) / count)))]


def choose_region(classes: Sequence[Members], foreign: Array, alpha: float) -> Choice:
    """The whole axis, a half or a quarter; and on that, all the pretreatments or one.

    A narrower model is blind to more of what nobody foresaw, so it must win clearly.
    """
    bands = np.arange(foreign.shape[1])
    regions = [Choice.of(x) for parts in (1, 2, 4) for x in np.array_split(bands, parts) if len(x)]
    region = _first_good(regions, classes, foreign, alpha)
    singles = [Choice(region.bands, (name,)) for name in region.names]
    return _first_good([region, *singles], classes, foreign, alpha)


def _covariance(ellipsoid: Ellipsoid) -> Array:
    """In units of its ridge."""
    axes, excess = ellipsoid.axes, (ellipsoid.along / ellipsoid.beyond) ** 2 - 1
    return np.asarray(axes * excess @ axes.T + np.eye(len(axes)))


def _given(covariance: Array, bands: list[int]) -> tuple[Array, Array]:
    """The slopes of all bands on some, and the covariance of what those leave."""
    slopes = np.linalg.solve(covariance[np.ix_(bands, bands)], covariance[bands])
    return slopes, covariance - covariance[:, bands] @ slopes


def _rejection(model: ClassModel, foreign: Array, alpha: float) -> Callable[[list[int]], Array]:
    """For each band that could join some others, a smooth share of `foreign` that they reject."""
    plain = model.ellipsoids[0]
    covariance, apart = _covariance(plain), (foreign - plain.center) / plain.beyond

    def gains(bands: list[int]) -> Array:
        (slopes, left), known = _given(covariance, bands), apart[:, bands]
        before = np.vecdot(known, np.linalg.solve(covariance[np.ix_(bands, bands)], known.T).T)
        squares = before[:, None] + (apart - known @ slopes) ** 2 / left.diagonal().clip(1)
        return np.asarray(np.mean(squares / (squares + chdtri(len(bands) + 1, alpha)), axis=0))

    return gains


def _variation(model: ClassModel) -> Callable[[list[int]], Array]:
    """For each band that could join some others, the share of the class's variance they explain."""
    covariance = _covariance(model.ellipsoids[0])

    def gains(bands: list[int]) -> Array:
        left = _given(covariance, bands)[1]
        explained = np.vecdot(left, left) / left.diagonal().clip(1)
        return np.asarray(1 - (left.trace() - explained) / covariance.trace())

    return gains


def choose_bands(classes: Sequence[Members], foreign: Array, count: int, alpha: float) -> Choice:
    """The `count` bands by which each class best rejects the `foreign` rows and the other classes.

    With neither, they are those that best describe the class. They enter one by one, and then each
    is exchanged for a better one.
    """
    size, criteria = foreign.shape[1], []
    for model in Choice(np.arange(size), ("none",)).fit(classes, alpha)[0].models:
        others = [x.values for k, x in enumerate(classes) if k != model.code]
        criteria += [_rejection(model, rows, alpha) for rows in (foreign, *others) if len(rows)]
    criteria = criteria or [_variation(model)]
    bands: list[int] = []
    for _ in range(count * (1 + _EXCHANGES)):
        bands = bands[1:] if len(bands) == count else bands
        gains = np.sum([criterion(bands) for criterion in criteria], axis=0)
        gains[bands] = -np.inf
        bands.append(int(gains.argmax()))
    return Choice.of(np.sort(bands))
