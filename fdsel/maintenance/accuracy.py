"""Tests of predictions against new reference values, in the manner of ISO 12099.

Each limit is an acceptance criterion, or comes from the model's validated error and the two sample
sizes. The errors of the batch play no part in it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, betaln, fdtri, gammaln

from fdsel.maintenance.acceptance import class_criteria, number_criteria, overruling
from fdsel.maintenance.control_rules import most_events, rule_tests, share_beyond
from fdsel.maintenance.outcome import Finding
from fdsel.numerics.arrays import Array, Indices, Mask, code_means, root_mean_square
from fdsel.numerics.robust import GROSS
from fdsel.prediction.intervals import student
from fdsel.prediction.validated import Validated
from fdsel.study.design import StudyDesign

LEVEL = 0.95
FEWEST = 5  # samples, for a slope or a verdict
GROSS_ERRORS = "gross errors"
# How the chance of a false failure is shared. The tests overlap, so the shares sum to more than 1.
_BIAS, _MAE, _SEP, _OTHER = 0.4, 0.4, 0.2, 0.04
_MAE_EFFICIENCY = 0.876  # for a normal law (Fisher 1920)


class Scans(NamedTuple):
    """The rows with a reference for one response, in the order of time.

    For a number, `expected` is the error of each row, and `covered` whether its interval holds the
    reference. For classes they are the model's own chance of being wrong, and whether it is right.
    """

    reference: Array
    prediction: Array
    expected: Array
    covered: Array
    design: StudyDesign

    def means(self, values: Array) -> Array:
        """One for each sample, in the order of their first scans."""
        return code_means(values, self.design.samples)

    def take(self, rows: Indices) -> "Scans":
        """Some of the rows."""
        return Scans._make([*(column[rows] for column in self[:4]), self.design.take(rows)])

    @property
    def by_sample(self) -> StudyDesign:
        """The design, weighted so that each sample counts once."""
        return self.design.weighted(1 / self.design.scans)

    @property
    def deviations(self) -> Array:
        """Each error over the expected one."""
        return np.asarray((self.prediction - self.reference) / self.expected)

    def independent(self, errors: Array) -> float:
        """How many independent samples the rows count as, where batches share their errors."""
        n = self.design.n_samples
        return max(1.0, self.design.effective_samples(errors, errors)) if n > 2 else n

    @property
    def gross(self) -> Mask:
        """The rows of each sample with an error that is far from the others'."""
        deviations = self.deviations
        center = np.median(self.means(deviations)) if self.design.n_samples >= FEWEST else 0.0
        samples = self.design.samples
        return np.isin(samples, samples[np.abs(deviations - center) > GROSS])


def _sep(scans: Scans, errors: Array) -> float:
    n = scans.design.n_samples
    weights = 1 / scans.design.scans
    scatter = root_mean_square(errors - scans.means(errors).mean(), weights)
    return scatter * float(np.sqrt(n / (n - 1))) if n > 1 else np.nan


def _slope(scans: Scans) -> tuple[float, Array]:
    """Of the references on the predictions; and each sample's weight in it."""
    x, y = (v - v.mean() for v in map(scans.means, (scans.prediction, scans.reference)))
    if len(x) < FEWEST or not np.ptp(x):
        return np.nan, np.zeros(len(x))
    weights = x / (spread := root_mean_square(x)) / spread / len(x)
    return float(weights @ y), weights


def number_figures(scans: Scans) -> dict[str, float]:
    """In the response's units. Each sample counts once."""
    errors = scans.prediction - scans.reference
    weights = 1 / scans.design.scans
    return {
        "samples": scans.design.n_samples,
        "bias": float(scans.means(errors).mean()),
        "slope": _slope(scans)[0],
        "sep": _sep(scans, errors),
        "rmse": root_mean_square(errors, weights),
        "expected": root_mean_square(scans.expected, weights),
        "coverage": float(scans.means(scans.covered).mean()),
    }


def class_figures(scans: Scans) -> dict[str, float]:
    """Each sample counts once."""
    return {"samples": scans.design.n_samples, "accuracy": float(scans.means(scans.covered).mean())}


def line_tests(name: str, scans: Scans, known: Validated, alpha: float) -> list[Finding]:
    """The t tests of the bias, and of the slope if there is one."""
    assert known.error is not None
    deviations, df = scans.deviations, known.samples - 1
    share = 1 / (n := scans.independent(deviations)) + 1 / known.samples
    limit = float(student(1 - alpha * _BIAS, df) * known.error * np.sqrt(share))
    tests = [Finding(name, "bias", known.error * scans.means(deviations).mean(), -limit, limit)]
    slope, weights = _slope(scans)
    if weights.any():
        noise = float(np.sum((weights * scans.means(scans.expected)) ** 2)) * len(weights)
        sums = (
            known.scaled_rmse**2 / known.samples
        )  # that scale gave the calibration a variance of 1
        limit = float(student(1 - alpha * _OTHER, df) * np.sqrt(noise / n + sums))
        # In a batch that was chosen by its references, the error flattens even a right line.
        tests.append(Finding(name, "slope", slope, 1 - limit - noise, 1 + limit))
    return tests


def _scatter_tests(name: str, scans: Scans, known: Validated, alpha: float) -> list[Finding]:
    """The F test of the SEP; and of the mean absolute error, which a heavy tail sways less."""
    assert known.error is not None
    errors, samples = known.error * scans.deviations, known.samples
    if (n := scans.independent(errors)) < 2:
        return []
    most = known.error * np.sqrt(fdtri(n - 1, samples - 1, 1 - alpha * _SEP))
    ratio = fdtri(_MAE_EFFICIENCY * n, _MAE_EFFICIENCY * samples, 1 - alpha * _MAE)
    usual = known.error * known.scaled_mae / (known.scaled_rmse or 1.0)
    return [
        Finding(name, "SEP", _sep(scans, errors), high=most),
        Finding(name, "MAE", scans.means(np.abs(errors)).mean(), high=usual * np.sqrt(ratio)),
    ]


def number_tests(
    name: str, scans: Scans, known: Validated, alpha: float, *, in_order: bool
) -> list[Finding]:
    """The tests of one response, which together fail a sound batch with about the chance `alpha`.

    Errors are weighted to the level at which the expected one is the validated RMSE.
    """
    n, small = scans.design.n_samples, alpha * _OTHER
    gross = len(np.unique(scans.design.samples[scans.gross]))
    in_order = in_order and scans.design.batches is None  # a batch's errors are a run by nature
    criteria = number_criteria(name, *scans[:2], scans.by_sample, known.criteria)
    tests = [
        *line_tests(name, scans, known, alpha),
        *_scatter_tests(name, scans, known, alpha),
        *rule_tests(name, scans.means(scans.deviations), known.samples, small, in_order=in_order),
        Finding(name, GROSS_ERRORS, gross, high=max(1, most_events(n, share_beyond(GROSS), small))),
    ]
    return overruling([*criteria], tests)


def too_good(scans: Scans, known: Validated, alpha: float) -> bool:
    """Whether the errors are below the F test's lower limit, as those of fitted rows may be."""
    if known.error is None:
        return False
    least = fdtri(scans.independent(scans.deviations), known.samples - 1, alpha * _OTHER)
    return bool(root_mean_square(scans.deviations) ** 2 < least)


def follows_numbers(scans: Scans) -> bool:
    """Whether the predictions follow the references better than shuffled ones could (at 5%)."""
    y, errors = scans.means(scans.reference), scans.means(scans.prediction - scans.reference)
    df = len(y) - 2
    unexplained = df / (df + student(0.9, df) ** 2)  # 1 - r squared, at the critical r
    return bool(root_mean_square(errors) < root_mean_square(y - y.mean()) * np.sqrt(unexplained))


def follows_classes(scans: Scans) -> bool:
    """The same for classes."""
    classes = np.unique(scans.reference)
    chance = sum(np.mean(scans.reference == k) * np.mean(scans.prediction == k) for k in classes)
    right = round(scans.means(scans.covered).sum())
    return bool(bdtrc(right - 1, scans.design.n_samples, min(chance, 1.0)) < 0.05)


def class_tests(
    name: str, scans: Scans, classes: Array, known: Validated, alpha: float
) -> list[Finding]:
    """Any criteria; and the accuracy, by the beta-binomial law of the validated error (Jeffreys).

    A file of format 1 or 2 has no such error, so the model's own probabilities stand in for it.
    """
    error = scans.means(scans.expected).mean() if known.error is None else known.error
    a, b = error * known.samples + 0.5, (1 - error) * known.samples + 0.5
    n = round(scans.independent(scans.covered * 1.0))
    wrong = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(wrong + 1) - gammaln(n - wrong + 1)
    chances = np.exp(ways + betaln(a + wrong, b + n - wrong) - betaln(a, b))
    least = 1 - np.searchsorted(np.cumsum(chances), 1 - alpha) / n
    labels = dict[object, object](enumerate(classes.tolist()))
    criteria = class_criteria(name, *scans[:2], scans.by_sample, known.criteria, labels)
    return [
        *criteria,
        Finding(name, "accuracy", scans.means(scans.covered).mean(), low=least - 1e-12),
    ]
