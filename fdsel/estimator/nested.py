"""The estimators inside pipelines, searches and other wrappers."""

from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import BaseEstimator


def nested_estimators(item: object) -> Iterator[BaseEstimator]:
    """Every estimator in `item`, outermost first; also those that a search may swap in."""
    if isinstance(item, Mapping):
        item = list(item.values())
    if isinstance(item, list | tuple):
        for part in item:
            yield from nested_estimators(part)
    elif isinstance(item, BaseEstimator):
        yield item
        yield from nested_estimators(item.get_params(deep=False))


def curve_option(model: BaseEstimator, name: str, *, first_only: bool = False) -> Any:
    """An option of the steps that take curves, or None; with `first_only`, of the one given X."""
    for step in nested_estimators(model):
        if hasattr(step, "argvals") and getattr(step, name, None) is not None:
            return getattr(step, name)
        if first_only and len(list(nested_estimators(step))) == 1:
            break
    return None
