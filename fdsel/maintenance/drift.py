"""Whether a batch of spectra, taken together, has moved away from the calibration set.

A batch need not be a fair sample: it may be one season, or one end of the range. The mean of any
part that makes up a share f of a population lies within sqrt((1 - f) / f) standard deviations of
the whole's mean, in every direction (Cantelli's inequality). So a shift in just any direction must
be large to count, and only the directions of known faults are tested for small ones.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fdsel.curves.response import group_means
from fdsel.maintenance.batch import Batch
from fdsel.maintenance.channels import FEWEST_CHANNELS
from fdsel.maintenance.control_rules import most_events
from fdsel.maintenance.expected import FEW, calibration_size, expected_by_response
from fdsel.maintenance.outcome import Finding
from fdsel.maintenance.outliers import curve_ratios, minority
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.axis.grid import allowed_stretches
from fdsel.prediction.checks import QResidual, Scatter
from fdsel.prediction.intervals import student
from fdsel.prediction.layout import Input
from fdsel.study.design import StudyDesign

SPECTRA = "spectra"
FEWEST = 3
_FARTHEST_PART = 3.0  # standard deviations, for a tenth of the population
_RESIDUAL_RANK = 9  # what the axes leave is taken to vary in this many directions
_SHARES = {"gain (%)": 0.6, "offset": 0.1, "axis shift": 0.1, "share unusual": 0.1}
_MATTERS = 0.5  # of the expected error
_CLEAR = 1.5  # standard deviations, for a fault that leaves the predictions as they are
_USUAL_FLAGS = 0.1


def scatter_of(check: QResidual, scaled: Array) -> Scatter:
    """The stored scatter; for a model that has none, that of the `scaled` curves."""
    if check.scatter is not None:
        return check.scatter
    scores = (centered := scaled - scaled.mean(axis=0)) @ check.axes
    beyond = np.sqrt(np.mean((centered - scores @ check.axes.T) ** 2))
    return Scatter(FEW, scores.std(axis=0), max(float(beyond), 1e-7))


def _whiten(check: QResidual, scatter: Scatter, scaled: Array) -> Array:
    """The scores, then the rest, in standard deviations."""
    scores, size = scaled @ check.axes, scaled.shape[1]
    rest = scatter.beyond * np.sqrt(size / min(size, _RESIDUAL_RANK))
    along = np.hypot(scatter.along, scatter.beyond)
    return np.hstack([scores / along, (scaled - scores @ check.axes.T) / rest])


def _shift(of: str, test: str, points: Array, share: float) -> Finding:
    """The distance of the mean from 0, less what chance gives: `share` of the variance."""
    mean = points.mean(axis=0)
    centered, square = points - mean, float(mean @ mean)
    total = np.sum(centered**2) / (len(points) - 1)
    along = max(1.0, np.sum((centered @ mean) ** 2) / (len(points) - 1) / (square or 1.0))
    limit = np.sqrt(_FARTHEST_PART**2 + 3 * share * np.sqrt(2 * total / along))
    return Finding(of, test, float(np.sqrt(max(square - share * total, 0) / along)), high=limit)


def _faults(item: Input, mean: Array) -> Iterator[tuple[str, Array, float]]:
    """What one unit of each fault adds to the mean curve, and a small amount of it."""
    yield "gain (%)", mean / 100, 0.1
    yield "offset", np.ones(len(mean)), 1e-3 * (float(np.abs(mean).max()) or 1.0)
    if item.layout is not None and item.optics is None and item.size >= FEWEST_CHANNELS:
        axis, slope = item.layout.axis, np.zeros(len(mean))
        for part in allowed_stretches(axis, item.allowed):
            if part.stop - part.start > 1:
                slope[part] = -np.gradient(mean[part], axis[part])
        yield "axis shift", slope, 0.01 * float(np.diff(axis).min())


def _harm(batch: Batch, k: int) -> Callable[[Array], float]:
    """By how many expected errors a change in the curves of input k moves the predictions."""
    recipe = batch.recipe
    errors = [np.median(sizes) for sizes in expected_by_response(recipe, batch.features)]
    if not errors:
        return lambda change: 0.0
    before = recipe.mean(batch.features)

    def harm(change: Array) -> float:
        after = recipe.mean(batch.changed({k: batch.inputs[k] - change}).features)
        return float(np.max(np.abs(np.mean(after - before, axis=0)) / errors))

    return harm


def _curve_tests(
    batch: Batch, check: QResidual, design: StudyDesign, alpha: float
) -> Iterator[Finding]:
    item, values = batch.recipe.layout.items[check.input], batch.inputs[check.input]
    of = str(item.name) if batch.recipe.layout.main is None else SPECTRA
    scaled = group_means(check.scaled(values), design.samples)
    scatter, rank = scatter_of(check, scaled), check.axes.shape[1]
    points = _whiten(check, scatter, scaled)
    share = 1 / design.effective_samples(points[:, :rank], points[:, :rank]) + 1 / scatter.count
    yield _shift(of, "shift (SD)", points, share)
    mean, middle, harm = values.mean(axis=0), points.mean(axis=0), _harm(batch, check.input)
    for test, shape, small in _faults(item, mean):
        moved = np.diff(check.scaled(np.array([mean, mean + small * shape])), axis=0)
        direction = _whiten(check, scatter, moved)[0]
        if (size := float(np.linalg.norm(direction))) < 1e-9:  # a scatter correction removed it
            continue
        along, unit = points @ direction / size, small / size
        # A narrow batch lies off centre in the other directions too, and a fault alone does not.
        others = (middle - along.mean() * direction / size)[:rank]
        narrow = float(np.mean(others**2)) if rank else 0.0
        spread = max(1.0, float(along.std(ddof=1)))
        error = np.sqrt(max(spread**2 * share, narrow))
        limit = float(student(1 - alpha * _SHARES[test], len(points) - 1 + rank) * error)
        amount = float(along.mean() * unit)
        if harm(amount * shape) < _MATTERS:
            limit = max(limit, _CLEAR * spread)
        yield Finding(of, test, amount, -limit * unit, limit * unit)


def _sound_rows(batch: Batch, checks: list[QResidual]) -> Indices:
    """All but a few failed scans, which would widen the limits until any drift passed."""
    views = [
        _whiten(c, scatter_of(c, x), x) for c in checks for x in [c.scaled(batch.inputs[c.input])]
    ]
    for leverage in batch.recipe.screen.leverages:
        views.append(batch.features[:, leverage.columns] @ leverage.whitening)
    ratios = np.max([np.zeros(len(batch)), *map(curve_ratios, views)], axis=0)
    return np.flatnonzero(~minority(ratios * batch.flags["flagged"]))


def drift_tests(batch: Batch, design: StudyDesign, alpha: float) -> list[Finding]:
    """The tests that need no references."""
    screen, n, flags, samples = batch.recipe.screen, design.n_samples, batch.flags, design.samples
    findings: list[Finding] = []
    checks = screen.possible(batch.have)
    if len(rows := _sound_rows(batch, checks)) < len(batch):
        batch, design = batch.take(rows), design.take(rows)
    if design.n_samples >= FEWEST:
        for check in checks:
            findings += _curve_tests(batch, check, design, alpha / len(checks))
        features = group_means(batch.features, design.samples)
        shifts = []
        for leverage in (check for check in screen.leverages if check.whitening.size):
            scores = (features[:, leverage.columns] - leverage.center) @ leverage.whitening
            share = 1 / design.n_samples + 1 / calibration_size(batch.recipe)
            shifts.append(_shift("features", "shift (SD)", scores * scores.shape[1] ** 0.5, share))
        findings += sorted(shifts, key=lambda x: x.value / x.high)[-1:]
    if "unusual_spectrum" in flags:
        unusual = group_means(flags["unusual_spectrum"] * 1.0, samples).mean()
        most = min(most_events(n, _USUAL_FLAGS, alpha * _SHARES["share unusual"]), n - 0.5) / n
        findings.append(Finding(SPECTRA, "share unusual", float(unusual), high=most + 1e-12))
    return findings
