"""Reference values far beyond all others, such as a slipped decimal point or a code like 9999.

The committee cannot judge them. They make the response look skewed, which excuses large errors in
large values, and they bend its members so far that every other error is large too.
"""

import numpy as np

from fdsel.calibration.pretreatment import View, Viewed
from fdsel.calibration.reference_errors import beyond_a_gap, gross_limit
from fdsel.numerics.arrays import Array, center_and_scale, spread_rows, varies
from fdsel.numerics.regression.ridge import fit_ridge
from fdsel.prediction.transform import Transform, is_skewed

# These are multiples of the reach: how far the other values extend from the median.
_GAP, _BEYOND, _ABSURD = 1.5, 1.5, 5.0
_ORDINARY = 0.9  # the quantile, up to which a prediction does not bear out an extreme value
_UNSURE = 15  # samples: the errors of so few may be half their true size
_SHOWN = 0.25  # the share of a group's difference that the spectra foretell
_LEAST_SKILL = 0.2  # R2
_MOST_ROWS = 150


def _suspects(distances: Array) -> Array:
    """Up to a tenth of the rows. The step from the median itself to any other value is no gap."""
    most = min(len(distances) // 10, max(int(np.count_nonzero(distances)) - 1, 0))
    return beyond_a_gap(distances, most, _GAP, 0.0)


def _likeliest(tables: list[Array], z: Array) -> tuple[Array, Array]:
    """Of the best ridge regression on first rows: its held-out errors, and what the rest get."""
    fits = [(X, fit_ridge(X[: len(z)], z[:, None], np.ones(X.shape[1]))) for X in tables]
    X, fit = min(fits, key=lambda entry: round(entry[1].score, 6))
    return fit.held_out[:, 0], fit.model.predict(X[len(z) :])[:, 0]


def _scaled(X: Array, known: int) -> Array:
    """Standardised as its first rows are."""
    center, spread = center_and_scale(X[:known])
    return (X - center) / np.where(varies(X[:known]), spread, np.inf)


def _unusual(X: Array, known: int) -> Array:
    """Which of the later rows lie farther out than all the first."""
    sizes = np.linalg.norm(X, axis=1)
    return sizes[known:] > sizes[:known].max()


def wild_references(views: list[View], values: Array, y: Array) -> Array:
    """The samples whose extreme values their spectra contradict.

    A model of the other samples must take them for ordinary, and miss them grossly even on a log
    scale. And they must not foretell one another, as the few positives among blanks do.
    """
    middle = np.median(y)
    if not len(suspects := _suspects(distances := np.abs(y - middle))):
        return suspects
    rest = np.delete(np.arange(len(y)), suspects)
    rest = rest[np.argsort(y[rest], kind="stable")][spread_rows(len(rest), _MOST_ROWS)]
    seen, known, n = Viewed(values[np.r_[rest, suspects]]), y[rest], len(rest)
    tables = [_scaled(X, n) for X in map(seen, views[2::3] or views) if varies(X[:n]).any()]
    if not (tables and varies(known)):
        return suspects[:0]
    scales = [Transform.standardising(known)]
    scales += [Transform.standardising(known, 0.0, 0.3)] if is_skewed(known) else []
    reach = distances[rest].max()
    absurd = distances[suspects] > _ABSURD * reach
    wild, skill = absurd | ~np.any([_unusual(X, n) for X in tables], axis=0), 0.0
    side = np.sign(y[suspects] - middle)
    usual = np.abs(np.quantile(known, np.where(side > 0, _ORDINARY, 1 - _ORDINARY)) - middle)
    for scale in scales:
        errors, guess = _likeliest(tables, scale.forward(known))
        limit = gross_limit(errors) * np.where(absurd, 1, 1 + _UNSURE / n)
        wild &= np.abs(scale.forward(y[suspects]) - guess) > limit
        wild &= side * (scale.inverse(guess) - middle) < np.where(absurd, _BEYOND * reach, usual)
        skill = max(skill, 1 - np.mean(errors**2))
    if skill < _LEAST_SKILL or not wild.any():
        return suspects[:0]
    marks = np.r_[np.zeros(n), wild]
    shown = (marks - _likeliest(tables, marks)[0])[n:]
    return suspects[wild & (np.median(shown[wild]) < _SHOWN)]
