"""Tests of predictions against new reference values, in the manner of ISO 12099."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, fdtri

from fdsel.maintenance.outcome import Finding
from fdsel.maintenance.strays import error_ratios, minority
from fdsel.numerics.arrays import Array, code_means
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.intervals import Interval, student
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign

LEVEL = 0.95
FEW = 30  # the calibration samples assumed where a model does not record them
# Of the chance of a false failure. Bias is the commonest fault, so it gets the most.
_SHARES = {"bias": 0.6, "recent bias": 0.1, "slope": 0.1, "SEP": 0.1, "coverage": 0.1}
_TRUST = 6  # degrees of freedom that the stored error adds to a batch's own
_HARMLESS = 0.3  # of the expected error: such a bias adds 4% to the RMSE
_SEP_MARGIN = 1.15  # errors are heavier in the tails than the F test assumes
_GROSS = 3.0  # expected errors; the coverage counts what lies beyond
_ORDINARY = 0.25  # of the leverage's limit, which has wide margins
_SHORTEST_RUN = 5
_OVERCONFIDENCE = 1.5


def calibration_size(recipe: Recipe) -> int:
    """How many samples the model's account of its error rests on."""
    counts = [c.scatter.count for c in recipe.screen.residuals if c.scatter]
    degrees = [int(h.uncertainty.df) for h in recipe.heads if h.uncertainty and h.uncertainty.df]
    return max(3, min(counts or degrees or [FEW]))


def usual_score(interval: Interval, count: int) -> float:
    """The root mean square of the held-out scores that an interval was made from."""
    inner = interval.levels <= LEVEL
    return float(np.min(interval.factors[inner] / student(interval.levels[inner], count - 1)))


def expected_errors(head: NumberHead, interval: Interval, features: Array, count: int) -> Array:
    """The standard error that the model claims for each row, in the response's units.

    Past an ordinary leverage it stops growing, or a drift would excuse its own errors.
    """
    mean, level = head.mean(features)[:, 0], 0.68
    lower, upper = interval.bounds(head, features, mean, level)
    factor = np.interp(level, interval.levels, interval.factors)
    errors = (upper - lower) / 2 * usual_score(interval, count) / (factor or 1.0)
    if (leverage := interval.leverage) is not None:
        reach = leverage.hat(features[:, head.first :])
        held = 1 + interval.weight * np.minimum(reach, _ORDINARY * leverage.limit)
        errors *= np.sqrt(held / (1 + interval.weight * reach))
    # At a floor the interval has no width, but the reference still has its error.
    return np.maximum(errors, 0.2 * errors.mean() or 1e-12 * head.transform.unit)


def expected_by_response(recipe: Recipe, features: Array) -> list[Array]:
    """The `expected_errors` of each numeric response."""
    count = calibration_size(recipe)
    pairs = zip(recipe.numbers, recipe.screen.intervals, strict=True)
    return [expected_errors(*pair, features, count) for pair in pairs]


def range_share(interval: Interval, y: Array) -> float:
    """The references' variance over that in the calibration set."""
    known = interval.transform.forward(y[~np.isnan(y)])
    return float(known.var(ddof=1)) if len(known) > 1 else 0.0


def flattening(n: int, noise: float, share: float) -> float:
    """What a narrow range takes from the cross product of predictions and references.

    It flattens even a right line (Pearson's range restriction). `share` is the `range_share`.
    """
    return (n - 1) * noise * max(0.0, 1 - share)


def most_events(n: int, rate: float, alpha: float) -> float:
    """The largest share of n trials, each with that `rate`, that is no rarer than `alpha`."""
    return float(np.searchsorted(bdtr(np.arange(n + 1), n, min(rate, 1.0)), 1 - alpha) / n)


class Scans(NamedTuple):
    """The rows with a reference for one response, in the order of time."""

    reference: Array
    prediction: Array
    expected: Array
    covered: Array
    design: StudyDesign
    range_share: float = 1.0

    def means(self, values: Array) -> Array:
        """One for each sample, in the order of their first scans."""
        return code_means(values, self.design.samples)

    def take(self, rows: Array) -> "Scans":
        """Some of the rows."""
        columns = (column[rows] for column in self[:4])
        return Scans._make([*columns, self.design.take(rows), self.range_share])

    @property
    def gross(self) -> Array:
        """The few rows whose errors are far from all the others'."""
        return minority(error_ratios(self.prediction - self.reference, self.expected))


def _pooled(squares: float, df: float, expected: float) -> tuple[float, float]:
    """A batch's own deviation, steadied by the stored one; and its degrees of freedom."""
    return float(np.sqrt((squares + _TRUST * expected**2) / (df + _TRUST))), df + _TRUST


def _recent(name: str, errors: Array, expected: float, count: int, alpha: float) -> list[Finding]:
    """The worst mean error of the last 5, 10, 20 ... samples, which an older majority can hide."""
    runs = [k for k in _SHORTEST_RUN * 2 ** np.arange(30) if k < 0.75 * len(errors)]
    found = []
    for k in runs:
        squares = k * errors[-k:].var() + (len(errors) - k) * errors[:-k].var()
        spread, df = _pooled(squares, len(errors) - 2, expected)
        limit = student(1 - alpha / len(runs), df) * spread * np.sqrt(1 / k + 1 / count)
        limit = max(float(limit), _HARMLESS * expected)
        found.append(Finding(name, f"bias of the last {k}", errors[-k:].mean(), -limit, limit))
    return sorted(found, key=lambda x: abs(x.value) / x.high)[-1:]


def _slope(name: str, scans: Scans, expected: float, share: float, alpha: float) -> list[Finding]:
    x, y = (v - v.mean() for v in map(scans.means, (scans.prediction, scans.reference)))
    if len(x) < _SHORTEST_RUN or not np.ptp(x):
        return []
    slope = x @ y / (x @ x)
    rest = y - slope * x
    spread, df = _pooled(rest @ rest, len(x) - 2, expected)
    # Errors often grow toward the ends, which the sandwich estimate allows for.
    leverage = np.minimum(1 / len(x) + x**2 / (x @ x), 0.9)
    sandwich = np.sqrt(np.sum((x * rest / (1 - leverage)) ** 2) / (x @ x))
    limit = student(1 - alpha, df) * max(spread, sandwich) * np.sqrt(share) / x.std()
    limit = max(float(limit), _HARMLESS * expected / x.std())
    flatter = flattening(len(x), expected**2, scans.range_share) / (x @ x)
    return [Finding(name, "slope", slope, 1 - limit - flatter, 1 + limit)]


def _worth(scans: Scans) -> float:
    """How many independent samples the errors count as."""
    each, n = scans.prediction - scans.reference, scans.design.n_samples
    return max(1.0, scans.design.effective_samples(each, each)) if n > 2 else n


def _line_tests(name: str, scans: Scans, count: int, alpha: float) -> list[Finding]:
    """Of the bias, and of the slope if there is one."""
    errors, worth = scans.means(scans.prediction - scans.reference), _worth(scans)
    expected, n = float(np.sqrt(scans.means(scans.expected**2).mean())), len(errors)
    spread, df = _pooled((worth - 1) * n * errors.var() / max(n - 1, 1), worth - 1, expected)
    share = 1 / worth + 1 / count
    limit = student(1 - alpha * _SHARES["bias"], df) * spread * np.sqrt(share)
    limit = max(float(limit), _HARMLESS * expected)
    bias = Finding(name, "bias", float(errors.mean()), -limit, limit)
    return [bias, *_slope(name, scans, expected, share, alpha * _SHARES["slope"])]


def _sep(name: str, scans: Scans, sep: float, n: float, count: int, alpha: float) -> Finding:
    """An F test against the stored error, in which one gross error cannot decide."""
    errors = scans.prediction - scans.reference
    scores = np.clip((errors - np.median(errors)) / scans.expected, -_GROSS, _GROSS)
    variance = scans.means((scores - scans.means(scores).mean()) ** 2).mean() * n / (n - 1)
    allowed = _SEP_MARGIN**2 * fdtri(n - 1, count - 1, 1 - alpha)
    if not variance:
        return Finding(name, "SEP", sep, high=float(np.sqrt(allowed) * scans.expected.mean()))
    return Finding(name, "SEP", sep, high=float(sep * np.sqrt(allowed / variance)))


def number_tests(
    name: str, scans: Scans, count: int, alpha: float, timed: bool
) -> tuple[list[Finding], dict[str, float]]:
    """The tests of one response, which together fail with a chance of `alpha`; and its figures.

    The model's own level and error came from `count` samples, and are uncertain by that much.
    """
    each = scans.prediction - scans.reference
    errors, expected = scans.means(each), float(np.sqrt(scans.means(scans.expected**2).mean()))
    bias, n = float(errors.mean()), len(errors)
    worth, gross = _worth(scans), scans.gross
    sep = float(np.sqrt(scans.means((each - bias) ** 2).sum() / (n - 1))) if n > 1 else np.nan
    # One gross error would widen these limits until any fault passed.
    found = _line_tests(name, scans.take(np.flatnonzero(~gross)), count, alpha)
    if timed:  # a run of gross errors is the very fault that is sought, so they are only capped
        reach = _GROSS * max(expected, float(each[~gross].std()))
        capped = np.where(gross, each.clip(np.median(each) - reach, np.median(each) + reach), each)
        share = alpha * _SHARES["recent bias"]
        found[1:1] = _recent(name, scans.means(capped), expected, count, share)
    x, y = (v - v.mean() for v in map(scans.means, (scans.prediction, scans.reference)))
    if worth >= 2:
        found.append(_sep(name, scans, sep, worth, count, alpha * _SHARES["SEP"]))
    # An interval made from `count` errors misses at a rate that is itself uncertain.
    rate = 1 - LEVEL + np.sqrt(LEVEL * (1 - LEVEL) / count)
    least = 1 - most_events(round(worth), rate, alpha * _SHARES["coverage"])
    coverage = float(scans.means(scans.covered).mean())
    found.append(Finding(name, "coverage", coverage, low=least - 1e-12))
    return found, {
        "samples": n,
        "bias": bias,
        "slope": float(x @ y / (x @ x)) if n >= _SHORTEST_RUN and np.ptp(x) else np.nan,
        "sep": sep,
        "rmse": float(np.sqrt(scans.means(each**2).mean())),
        "expected": expected,
        "coverage": coverage,
    }


def class_tests(
    name: str, scans: Scans, count: int, alpha: float
) -> tuple[list[Finding], dict[str, float]]:
    """The accuracy, against the chance of an error that the model `expected` for each row.

    Even a model without one error in `count` samples may err on 3 in `count`.
    """
    right = scans.means(scans.covered)
    worth = scans.design.effective_samples(*[scans.covered * 1.0] * 2) if len(right) > 2 else 1
    rate = _OVERCONFIDENCE * scans.means(scans.expected).mean() + 3 / count
    least = 1 - most_events(max(1, round(worth)), rate, alpha)
    accuracy = float(right.mean())
    found = [Finding(name, "accuracy", accuracy, low=least - 1e-12)]
    return found, {"samples": len(right), "accuracy": accuracy}
