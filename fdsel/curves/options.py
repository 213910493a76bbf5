"""Checks of options, so that every estimator words them alike."""

from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from fdsel.curves.types import Seed


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: object, least: int = 1, *, optional: bool = False) -> None:
    """Refuse anything but an integer of at least `least`, or None where that is `optional`."""
    if optional and value is None:
        return
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def check_range(name: str, value: object, low: float, high: float = np.inf) -> None:
    """Refuse anything but a number from `low` to `high`."""
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}; got {value!r}.")


def check_level(name: str, value: object) -> None:
    """Refuse a probability that is not above 0 and at most 1."""
    if not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise ValueError(f"{name} must be above 0 and at most 1, such as 0.05; got {value!r}.")


def generator(random_state: Seed) -> np.random.Generator:
    """A generator from a seed, None, a Generator or scikit-learn's RandomState."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)
