"""Spectra that are no measurement of their sample: blank, spiked, noisy or in other units.

One of them can outweigh all the others in a derivative, without a large error of its own.
"""

import numpy as np

from fdsel.calibration.reference_errors import beyond_a_gap
from fdsel.curves.response import Response
from fdsel.numerics.arrays import ROUNDING, Array, blocks, spread_rows, varies

_FAR = 8.0  # times the usual; real sets reach 6
_ABSURD = 30.0
_UNSURE = 20  # rows: so few may show half of what is usual
_GAP = 2.0  # between the least of those that stand out and the largest of the rest
_USUAL = 0.85  # the quantile
_ALIKE = 0.9  # a cosine
_WHITE = 3.0  # fourth over second differences: 3.4 for a spike or noise, under 2.2 for any band
_FEWEST_CHANNELS, _FEWEST_ROWS = 10, 10
_TYPICAL_ROWS, _CACHED = 64, 2**16


def _norms(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _standing_out(sizes: Array, usual: float) -> Array:
    """Up to a tenth of the rows, which are far above the `usual` and apart from the rest."""
    limit = _FAR * usual * (1 + (_UNSURE / len(sizes)) ** 2)
    return beyond_a_gap(sizes, len(sizes) // 10, _GAP, limit)


def _have_kin(deviations: Array, samples: Array) -> Array:
    """Whether another sample deviates by the same bands, as in a rare kind of material."""
    shapes = deviations / _norms(deviations)[:, None]
    others = spread_rows(len(shapes), _TYPICAL_ROWS)
    alike = (shapes @ shapes[others].T > _ALIKE) & (samples[:, None] != samples[others])
    smooth = _norms(np.diff(shapes, 4)) < _WHITE * _norms(np.diff(shapes, 2))
    return alike.any(axis=1) & smooth


def _odd_rows(values: Array, samples: Array) -> Array:
    """By the distance from the median spectrum, and by the roughness of that difference.

    A dark spectrum need not be as far: it is nearly flat too.
    """
    ranked = np.argsort(values[:, values.shape[1] // 2], kind="stable")
    typical = values[ranked[spread_rows(len(values), _TYPICAL_ROWS)]]
    center = np.sort(typical, axis=0)[len(typical) // 2]
    unit = float(np.median(np.abs(typical - center).max(axis=1)))
    if not unit > ROUNDING * np.abs(center).max():
        return np.empty(0, np.intp)
    # A channel that is noisy in every spectrum must not hide what happens in the others.
    noise = np.sort(np.abs(np.diff((typical - center) / unit, 4)), axis=0)
    noise = noise[int(_USUAL * (len(noise) - 1))]
    noise = np.maximum(noise, max(np.median(noise), 1e-6))
    size, roughness = np.empty((2, len(values)))
    for rows in blocks(len(values), max(1, _CACHED // values.shape[1])):
        deviations = np.clip((values[rows] - center) / unit, -1e100, 1e100)
        size[rows], roughness[rows] = _norms(deviations), _norms(np.diff(deviations, 4) / noise)
    usual = np.quantile([size, roughness], _USUAL, axis=1, method="lower")
    odd = np.union1d(_standing_out(size, usual[0]), _standing_out(roughness, max(usual[1], 1.0)))
    modest = odd[size[odd] < _ABSURD * usual[0]]
    odd = np.setdiff1d(odd, modest[_have_kin((values[modest] - center) / unit, samples[modest])])
    far = np.flatnonzero(size > _GAP * usual[0])
    dark = far[np.ptp(values[far], axis=1) < np.ptp(center) / _ABSURD]
    return np.union1d(odd, dark) if len(dark) <= len(values) // 10 else odd


def _explained(odd: Array, response: Response) -> Array:
    """The `odd` rows that the response sets apart too: by an extreme value, or as a class."""
    if response.classes is not None:
        codes = response.values
        return odd & (np.bincount(codes, odd) >= np.bincount(codes).clip(1) / 2)[codes]
    found = np.zeros(len(odd), bool)
    for rows, own in response.each():
        y, rest = own.values, own.values[~odd[rows]]
        if not len(rest):
            found[rows] = True
            continue
        low, high = rest.min(), rest.max()
        found[rows] |= (y < low - (high - low) / 2) | (y > high + (high - low) / 2)
    return odd & found


def faulty_spectra(values: Array, response: Response, samples: Array) -> Array:
    """Which rows to leave out. `values` are the channels that may be read."""
    odd = np.zeros(len(values), bool)
    if len(values) < _FEWEST_ROWS or values.shape[1] < _FEWEST_CHANNELS:
        return odd
    if (blank := ~varies(values.T)).sum() <= len(values) // 10:
        odd |= blank
    odd[_odd_rows(values, samples)] = True
    return odd & ~_explained(odd, response)
