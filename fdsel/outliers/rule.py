"""The one rule by which every predictor sets rows aside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fdsel.curves.labels import list_some
from fdsel.curves.response import Response, group_means
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.outliers.references import reference_outliers
from fdsel.outliers.relation import at_an_extreme, far_out
from fdsel.outliers.spectra import ISOLATED, spectral_outliers
from fdsel.study.design import StudyDesign
from fdsel.study.neighbours import band_means

REFERENCE = "the reference value is far from what the other samples predict for it"
_NAMED = 20  # rows in a message
_BANDS = 64  # of all the curves together, in the pilot regression


class Outliers(NamedTuple):
    """The `rows` of X that were set aside, and the reason for each."""

    rows: Array
    reasons: list[str]

    @classmethod
    def of(cls, reasons: Array, rows: Indices) -> "Outliers":
        """From a reason, or "", for each of some `rows` of X."""
        return cls(rows[reasons != ""], reasons[reasons != ""].tolist())

    @property
    def references(self) -> int:
        """How many were set aside for their reference values."""
        return self.reasons.count(REFERENCE)


NO_OUTLIERS = Outliers(np.empty(0, np.intp), [])


class TooManyOutliers(ValueError):
    """Too little would be left to fit without the `outliers`."""

    def __init__(self, message: str, outliers: Outliers = NO_OUTLIERS) -> None:
        super().__init__(message)
        self.outliers = outliers  # pickled with the instance, so it crosses processes


def describe(names: Sequence[object], reasons: Sequence[str]) -> str:
    """Rows in words, with those of one reason together."""
    alike: dict[str, list[object]] = {}
    for name, reason in zip(names, reasons, strict=True):
        alike.setdefault(reason, []).append(name)
    return "; ".join(f"{list_some(rows, _NAMED)} ({reason})" for reason, rows in alike.items())


def _spectral_reasons(curves: Sequence[Array], response: Response, samples: Indices) -> Array:
    reasons = np.full(len(samples), "", object)
    for values in curves:
        spectral = spectral_outliers(values, samples)
        odd = spectral != ""
        if response.classes is not None:  # a whole class of odd spectra is known by them
            odd &= np.isin(response.values, response.values[~odd])
        else:
            y = response.filled().columns()
            # Much of an analyte makes a far spectrum, so its reference is left to decide.
            odd &= ~at_an_extreme(odd, y) & ~((spectral == ISOLATED) & far_out(y))
        reasons[odd] = spectral[odd]
    return reasons


def _reference_rows(
    curves: Sequence[Array], columns: Sequence[Array], y: Array, design: StudyDesign
) -> Mask:
    """The scans of a sample go together, or each would vouch for the others."""

    def per_sample(table: Array) -> Array:
        return table if design.replicates is None else group_means(table, design.samples)

    bands = (band_means(values, max(8, _BANDS // len(curves))) for values in curves)
    gross, predicted = reference_outliers(per_sample(np.hstack([*bands, *columns])), per_sample(y))
    if gross.any():
        every = np.column_stack([per_sample(np.hstack([*curves, *columns])), predicted])
        gross &= ~at_an_extreme(gross, every)
    return gross if design.replicates is None else gross[design.samples]


def outlier_reasons(
    curves: Sequence[Array], columns: Sequence[Array], response: Response, design: StudyDesign
) -> Array:
    """(rows, responses): why each row is to be set aside for each response, or "".

    `curves` and other `columns` are tables with a row for each of the design's. A label is never
    taken for an error, since a hard sample and a wrong label look alike.
    """
    each, spectral = response.each(), _spectral_reasons(curves, response, design.samples)
    reasons = np.full((len(design), len(each)), "", object)
    for k, (known, single) in enumerate(each):
        reasons[:, k], sound = spectral, spectral[known] == ""
        if single.classes is None and len(rows := known[sound]):
            some = slice(None) if len(rows) == len(design) else rows
            spectra, others = ([x[some] for x in part] for part in (curves, columns))
            gross = _reference_rows(spectra, others, single.values[sound], design.take(rows))
            reasons[rows[gross], k] = REFERENCE
    return reasons
