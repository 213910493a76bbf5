"""The estimator that tells whether a sample is what it claims to be."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.curves.matching import in_rows_of
from fdsel.curves.options import check_count, check_range
from fdsel.curves.ranges import Ranges
from fdsel.curves.types import Argvals, CurvesLike, Groups, Target
from fdsel.estimator.base import options_of, require_fitted
from fdsel.estimator.identity import IdentityPredictor
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_modelling import ALPHA, FEWEST_SAMPLES
from fdsel.identity.method import IdentityOptions, fit_identity
from fdsel.identity.outliers import without_outliers
from fdsel.identity.samples import read_labels, with_repeats, without_small_classes
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import taking
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign


def _read_foreign(data: CalibrationSet, foreign: "CurvesLike | None") -> Array:
    """On the axis of the genuine curves."""
    if foreign is None:
        return data.values[:0]
    allowed = Features(0, taking(np.flatnonzero(data.allowed), len(data.axis)))
    try:
        return read_inputs(Recipe(data.layout, (allowed,)), foreign, "IdentityModel").tables()[0]
    except ValueError as error:
        raise ValueError(f"In the foreign samples: {error}") from error


class IdentityModel(IdentityPredictor):
    """Accepts samples that are like the genuine ones, and rejects all others.

    It needs only genuine samples, and has nothing to tune. With labels it is a library, with one
    model for each class, so a sample may belong to none, to one or to several.

    Args:
        alpha: The share of new genuine samples that it rejects.
        max_points: Read only so many bands: those that best reject the foreign samples and the
            other classes, or with neither, those that best describe the class.
        ranges: Use only these ranges (low, high) of the axis.
        exclude: Ranges that play no part.
        robust: Set aside spectra that are faulty, or grossly far from the rest of their class.
        argvals: The axis of a bare array.

    Attributes:
        classes_: The labels; without y, the one label "genuine".
        figures_: For each class, its `samples` and what they are worth as `effective_samples`; the
            held-out `sensitivity`; and the `specificity` against the other classes and the foreign
            samples, each of which counts the same.
        confusion_: The share of each row's held-out samples that each column's class accepts.
        bands_: The `point`, `start` and `end` of each band that it reads.
        pretreatment_: The pretreatments over which the distance is averaged.
        outliers_: The rows that were set aside, with their `outlier_reasons_`.

    Examples:
        >>> import fdsel
        >>> tecator = fdsel.datasets.load_tecator()
        >>> X, fat = tecator.frame, tecator.table["fat"]
        >>> model = IdentityModel().fit(X[fat < 10])
        >>> model.predict(X[fat > 40][:3]).tolist()
        [-1, -1, -1]
    """

    pretreatment_: str
    bands_: pd.DataFrame
    figures_: pd.DataFrame
    confusion_: pd.DataFrame

    def __init__(
        self,
        *,
        alpha: float = ALPHA,
        max_points: int | None = None,
        ranges: Ranges | None = None,
        exclude: Ranges | None = None,
        robust: bool = True,
        argvals: Argvals = None,
    ) -> None:
        self.alpha = alpha
        self.max_points = max_points
        self.ranges = ranges
        self.exclude = exclude
        self.robust = robust
        self.argvals = argvals

    def fit(
        self,
        X: CurvesLike,
        y: "Target | None" = None,
        groups: Groups = None,
        *,
        foreign: "CurvesLike | None" = None,
    ) -> Self:
        """Fit to genuine samples, which `y` may divide into classes.

        `groups` label replicates or batches, which are then held out whole to set the limit.
        `foreign` holds curves of no class. They choose the region and the pretreatment, and measure
        the specificity. In fdsel's pipelines they pass through the earlier steps, as X does.
        """
        check_range("alpha", self.alpha, 1e-5, 0.5)
        check_count("max_points", self.max_points, optional=True)
        y, groups = in_rows_of(X, y=y, groups=groups)
        if foreign is not None:
            foreign = reduce(lambda x, step: step.transform(x), self.earlier_steps, foreign)
        data = self._read_curves(X, y, groups, None, read_labels, FEWEST_SAMPLES)
        with single_blas():
            if not isinstance(groups, StudyDesign):
                design = with_repeats(
                    data.design, data.values[:, data.allowed], data.response.values
                )
                data = replace(data, design=design)
            data = without_small_classes(without_outliers(data) if self.robust else data)
            fit = fit_identity(
                data, _read_foreign(data, foreign), options_of(self, IdentityOptions)
            )
        self._adopt(fit)
        for line in () if data.design.refit else self.cautions_[:1]:
            warnings.warn(line, stacklevel=2)
        return self

    @property
    def points_(self) -> Array:
        """The middle of each band."""
        return self.bands_["point"].to_numpy()

    @property
    def cautions_(self) -> list[str]:
        """Why `alpha` may not hold, if that is so."""
        needed, sizes = np.ceil(1 / self.alpha - 1), self.figures_["effective_samples"].round()
        if (few := sizes[sizes < needed]).empty:
            return []
        counts = ", ".join(f"{label} has {size:.0f}" for label, size in few.head(10).items())
        return [
            f"Too few samples to promise that only {100 * self.alpha:g}% of genuine ones are "
            f"rejected: that takes {needed:.0f} independent samples, and {counts}. The limit is "
            "extrapolated, so more genuine samples may fail, and more foreign ones pass."
        ]

    def summary(self) -> str:
        """The held-out figures, the classes that can be confused, and any cautions."""
        require_fitted(self)
        figures = self.figures_.dropna(axis=1).to_string(float_format=lambda x: format_number(x, 3))
        lines = [f"{len(self.bands_)} bands; pretreatments: {self.pretreatment_}", figures]
        lines += [*confusions(self.confusion_, self.alpha), *self._outlier_lines()]
        return "\n".join([*lines, *(f"Caution: {line}" for line in self.cautions_)])


def confusions(confusion: pd.DataFrame, alpha: float) -> list[str]:
    """A line for each class that accepts more than `alpha` of some other kind of samples."""
    lines = []
    for k, label in enumerate(confusion.columns[:-1]):
        shares = confusion.iloc[np.arange(len(confusion)) != k, k].sort_values(ascending=False)
        if passed := [f"{x:.0%} of {other}" for other, x in shares[shares > alpha].items()]:
            more = f", and some of {len(passed) - 3} more" if len(passed) > 3 else ""
            lines.append(f"The model of {label} also accepts {', '.join(passed[:3])}{more}.")
    return lines
