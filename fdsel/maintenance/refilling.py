"""The filling of holes, carried over to a new instrument.

A law cannot be moved to another axis exactly. So curves are drawn from it, made to look like the
new instrument's, and a law is learnt from those.
"""

from dataclasses import replace

import numpy as np

from fdsel.curves.gridding import read_gridded
from fdsel.curves.read import Curves
from fdsel.maintenance.channels import Channels
from fdsel.maintenance.corrections import Correction
from fdsel.numerics.arrays import Array
from fdsel.prediction.filling import CurveImputation
from fdsel.prediction.layout import Input
from fdsel.preprocessing.holes import curve_input

_ROUNDS = 6  # of draws
_CAUTION = 1.5  # a few standards show only part of how the instruments differ


def with_filling(
    old: Input, channels: Channels, correction: Correction, standards: Array, source: Array | None
) -> Input:
    """The new input, which fills holes if the `old` one did so in curves that are mostly there."""
    item, filling = channels.item, old.filling
    if not isinstance(filling, CurveImputation) or filling.law.smooth or item.layout is None:
        return item
    law, rng, used = filling.law, np.random.default_rng(0), channels.used
    blank = np.full((1, old.size), np.nan)
    drawn = np.vstack([law.errors(blank, seed)[0] for seed in range(_ROUNDS)]) / law.caution
    shares, gain = channels.weights.sum(axis=0), correction.gain
    reached, places = np.flatnonzero(shares > 0), np.arange(item.size)

    def carried(changes: Array) -> Array:
        shifts = (channels.weights.T @ changes.T).T[:, reached] / shares[reached] / gain
        return np.array([np.interp(places, reached, row) for row in shifts])

    middle = standards.mean(axis=0)
    curves = middle + carried((law.mean + drawn)[:, used] - correction.old)
    rest = standards - middle
    if source is not None:
        rest = rest - carried(source[:, used] - correction.old)
    curves += rng.standard_normal((len(curves), len(rest))) @ rest / np.sqrt(len(rest) - 1)
    if item.size > 4:  # the fourth differences of white noise have 70 times its variance
        noise = np.median(np.abs(np.diff(rest, 4))) / 0.6745 / np.sqrt(70)
        curves += noise * rng.standard_normal(curves.shape)
    # Nothing is known of channels that the first instrument lacked, so no hole may lean on them.
    beyond = (places < reached[0]) | (places > reached[-1])
    curves += 3 * beyond * curves.std(axis=0) * rng.standard_normal(curves.shape)
    gridded = read_gridded(Curves(curves, item.layout))
    learnt = curve_input(item.name, item.kind, gridded, None)[0].filling
    assert isinstance(learnt, CurveImputation)
    wary = replace(learnt.law, caution=_CAUTION * learnt.law.caution)
    return replace(item, filling=replace(learnt, law=wary, usual=filling.usual))
