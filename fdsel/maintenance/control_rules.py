"""The usual rules of a control chart (ISO 7870-2; ISO 12099), on errors in standard deviations.

A long chart breaks each rule by chance now and then. So a rule fails only where it is broken more
often, or for longer, than sound errors with Student's tails would break it.
"""

import numpy as np
from scipy.special import bdtr, ndtr, stdtr

from fdsel.maintenance.outcome import Finding
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.robust import TAIL

WARNING, ACTION = 2, 3
_RUN = 9  # errors in a row on one side
_LATEST = 20  # samples, which show the state that the instrument is in now
BEYOND_ACTION = "beyond an action limit"
TWO_OF_THREE = "2 of 3 beyond a warning limit"
ONE_SIDE = "run on one side"


def most_events(n: int, rate: float, alpha: float) -> int:
    """The largest count in n trials, each with that `rate`, that is no rarer than `alpha`."""
    return int(np.searchsorted(bdtr(np.arange(n + 1), n, min(rate, 1.0)), 1 - alpha))


def share_beyond(limit: float) -> float:
    """Of sound errors, on either side."""
    return float(2 * stdtr(TAIL, -limit))


def _two_of_three(deviations: Array) -> Mask:
    sides = np.r_[0, 0, np.sign(deviations) * (np.abs(deviations) > WARNING)]
    return (sides[2:] != 0) & ((sides[2:] == sides[1:-1]) | (sides[2:] == sides[:-2]))


def _run_lengths(deviations: Array) -> Indices:
    """How many in a row, up to and with each, lie on its side of 0."""
    sides, places = np.sign(deviations), np.arange(len(deviations))
    starts = np.maximum.accumulate(places * np.r_[True, sides[1:] != sides[:-1]])
    return (places - starts + 1) * (sides != 0)


def _longest_by_chance(n: int, samples: float, alpha: float) -> int:
    """A model's own level is off by about 1 / sqrt(samples), which favours one side."""
    lengths, share = np.arange(1, n + 1), ndtr(samples**-0.5)
    chances = sum((1 + (n - lengths) * (1 - p)) * p**lengths for p in (share, 1 - share))
    return max(_RUN - 1, int(np.sum(chances > alpha)))


def alarms(deviations: Array) -> Array:
    """The rule that each point breaks, or ""."""
    broken = (
        np.abs(deviations) > ACTION,
        _two_of_three(deviations),
        _run_lengths(deviations) >= _RUN,
    )
    return np.select(broken, [BEYOND_ACTION, TWO_OF_THREE, ONE_SIDE], "").astype(object)


def rule_tests(
    name: str, deviations: Array, samples: float, alpha: float, *, in_order: bool
) -> list[Finding]:
    """Each rule, at `alpha`, for a model that was validated on so many `samples`.

    The rules on runs need the errors `in_order` of time. The latest ones are then also tested
    alone, since an older majority can hide a new fault.
    """
    n = len(deviations)
    count, most = np.sum(np.abs(deviations) > ACTION), most_events(n, share_beyond(ACTION), alpha)
    tests = [Finding(name, BEYOND_ACTION, int(count), high=most)]
    if in_order and n >= 3:
        most = most_events(n, share_beyond(WARNING) ** 2, alpha)
        tests.append(Finding(name, TWO_OF_THREE, int(_two_of_three(deviations).sum()), high=most))
    if in_order and n >= _RUN:
        most = _longest_by_chance(n, samples, alpha)
        tests.append(Finding(name, ONE_SIDE, int(_run_lengths(deviations).max()), high=most))
    if in_order and n > _LATEST:
        latest = rule_tests(name, deviations[-_LATEST:], samples, alpha, in_order=True)
        tests += [x._replace(test=f"{x.test} in the last {_LATEST}") for x in latest[:2]]
    return tests
