"""Whether a label or an order of the rows accounts for a model's success, or for its errors.

Tuned PLS stands in for the model, since it is quick and leaks in the same ways.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from fdsel.calibration.tuned_pls import TunedPLS
from fdsel.curves.response import Response, group_means
from fdsel.numerics.arrays import Array, Indices, standardize
from fdsel.study.design import StudyDesign
from fdsel.study.labels import scatter_within
from fdsel.study.neighbours import band_means, whitened

_LEVEL = 0.001  # of each test, since a table may have many columns
_WORSE = 1.5  # times the squared error or the share of mistakes; 22% more RMSE
_EXPLAINED = 0.25  # of the errors' variance


class Confounding(NamedTuple):
    """What holding out by a label shows.

    Attributes:
        matters: The errors are then clearly larger, or they differ clearly between the labels.
        only_label: Among rows with one label, the predictions do not follow the references.
    """

    matters: bool = False
    only_label: bool = False


def _beyond_y(columns: Array, response: Response) -> Array:
    """What the references leave unexplained, so that a grade of them explains nothing more."""
    known = standardize(response.columns())
    powers = [known] if response.classes is not None else [known, known**2, known**3]
    known = np.column_stack([np.ones(len(known)), *powers])
    return np.asarray(columns - known @ np.linalg.lstsq(known, columns, rcond=1e-9)[0])


def _explained(column: Array, labels: Indices) -> float:
    """The share of the variance that lies between the labels; 0 unless the F test finds it."""
    n, count = len(labels), labels.max() + 1
    total, within = column.var(ddof=1), scatter_within(column[:, None], labels)
    if not 1 < count < n or total < 1e-12:
        return 0.0
    between = max(total * (n - 1) - within * (n - count), 0) / (count - 1)
    rare = fdtrc(count - 1, n - count, between / max(within, 1e-300)) < _LEVEL
    return float(1 - within / total) if rare else 0.0


@dataclass(frozen=True)
class Probe:
    """Spectra and one response, with the `design` that would be used."""

    pls: TunedPLS
    values: Array
    response: Response
    design: StudyDesign

    def _held_out(self, design: StudyDesign) -> tuple[Array, Array, float]:
        """Some rows, their predictions, and the loss."""
        response = self.response
        if response.classes is None:
            response = Response(standardize(response.values))
        tuning = self.pls.tune(self.values, response, design)
        return tuning.held_out.rows, tuning.held_out.predicted, float(tuning.losses.min())

    @cached_property
    def _usual(self) -> tuple[Array, Array, float]:
        return self._held_out(self.design)

    def _one_scan_each(self, rows: Indices) -> Indices:
        return np.unique(self.design.samples[rows], return_index=True)[1]

    def spectra_differ(self, labels: Indices) -> float:
        """How far the labels explain the spectra beyond what y does: the most along any axis."""
        rows = self._one_scan_each(np.arange(len(labels)))
        axes = _beyond_y(whitened(band_means(self.values[rows])), self.response.take(rows))
        codes = np.unique(labels[rows], return_inverse=True)[1]
        return max(_explained(axis, codes) for axis in standardize(axes).T)

    def _errors(self, labels: Indices) -> tuple[Array, Array, Response, Array]:
        """For one scan of each sample: the references, the predictions, y, and the labels."""
        rows, predicted, _ = self._usual
        some = self._one_scan_each(rows)
        y = self.response.values if self.response.classes is not None else None
        y = (standardize(self.response.values) if y is None else y)[rows[some]]
        codes = np.unique(labels[rows[some]], return_inverse=True)[1]
        return y, predicted[some], self.response.take(rows[some]), codes

    def errors_differ(self, labels: Indices) -> bool:
        """Whether the held-out errors of a number are shared within the labels."""
        if self.response.classes is not None:
            return False
        y, predicted, response, codes = self._errors(labels)
        return _explained(_beyond_y(predicted - y, response), codes) > _EXPLAINED

    def compare(self, design: StudyDesign, labels: Indices | None = None) -> Confounding:
        """With another design, which holds out whole `labels` or else runs in time."""
        slack = 1 / self.design.n_samples if self.response.classes is not None else 1e-6
        worse = self._held_out(design)[2] > _WORSE * self._usual[2] + slack / len(self.values)
        if labels is None:
            return Confounding(worse)
        y, predicted, response, codes = self._errors(labels)
        if response.classes is not None:
            y, predicted = (Response(x, response.classes).columns() for x in (y, predicted))
        y, predicted = ((x - group_means(x, codes)[codes]).ravel() for x in (y, predicted))
        size = np.linalg.norm(y) * np.linalg.norm(predicted)
        follows = size > 1e-9 and y @ predicted > 3 * size / np.sqrt(len(codes))  # 3 errors of r
        return Confounding(worse or self.errors_differ(labels), not follows)
