"""Handing the study design to estimators, however deeply they are wrapped.

scikit-learn's metadata routing does the handing. This module does only what that leaves to the
user: it switches routing on for one fit, requests `groups` and weights at every step that takes
them, and gives a search the design's folds. Where a step refuses routing, it passes them by name
instead.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from inspect import signature
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import BaseCrossValidator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fdsel.curves.response import any_response, class_response
from fdsel.estimator.nested import nested_estimators
from fdsel.numerics.arrays import Array
from fdsel.study.design import Split, StudyDesign
from fdsel.study.find import Labels, find_design
from fdsel.study.rows import Predictors


class DesignFolds(BaseCrossValidator):
    """A scikit-learn splitter that follows the design given to it as `groups`."""

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int, classify: bool) -> None:
        self.n_splits, self.classify = n_splits, classify

    def split(self, X: Predictors, y: Predictors = None, groups: Labels = None) -> Iterator[Split]:
        """(train, test) row numbers."""
        response = (
            class_response(y, len(y)) if self.classify else any_response(y, len(y), gaps=True)
        )
        design = find_design(np.empty((len(y), 0)), response, groups)
        return iter(design.splits(response.filled(), self.n_splits, np.random.default_rng(0)))

    def get_n_splits(
        self, X: Predictors = None, y: Predictors = None, groups: Labels = None
    ) -> int:
        """Fewer than `n_splits` if there are fewer batches."""
        return self.n_splits if y is None else len(list(self.split(X, y, groups)))


def _takes(step: object, name: str) -> bool:
    return hasattr(step, "fit") and has_fit_parameter(step, name)


def _takes_groups(step: BaseEstimator) -> bool:
    return _takes(step, "groups")


def _is_search(step: BaseEstimator) -> bool:
    return all(hasattr(step, name) for name in ("cv", "refit", "estimator"))


def _request_groups(item: object, wanted: bool) -> None:
    for step in filter(_takes_groups, nested_estimators(item)):
        step.set_fit_request(groups=wanted)


def _spare_swapped_steps(search: BaseEstimator) -> None:
    """A search routes by its template, and a candidate that takes no groups would refuse them."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", {})
    template = search.estimator.get_params()
    for grid in [grids] if isinstance(grids, Mapping) else grids:
        for name, options in grid.items():
            if isinstance(options, list | tuple) and not all(
                any(map(_takes_groups, nested_estimators(option))) for option in options
            ):
                _request_groups(template.get(name), False)


def _weighted_scorer(scoring: Any) -> object:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, Mapping):
        return {name: _weighted_scorer(one) for name, one in scoring.items()}
    scorer: Any = get_scorer(scoring) if isinstance(scoring, str) else scoring
    if hasattr(scorer, "set_score_request"):
        return deepcopy(scorer).set_score_request(sample_weight=True)
    return scorer


def _request_weights(model: BaseEstimator) -> None:
    """For every fit and score that takes them, unless its owner has declined them."""
    for step in nested_estimators(model):
        routing = None
        with suppress(NotImplementedError):
            routing = get_routing_for_object(step)
        for method in ("fit", "score"):
            asked = getattr(getattr(routing, method, None), "requests", {}).get("sample_weight")
            setter = getattr(step, f"set_{method}_request", None)
            if asked is None and setter and "sample_weight" in signature(setter).parameters:
                setter(sample_weight=True)
        if getattr(step, "scoring", None) is not None:
            step.set_params(scoring=_weighted_scorer(step.scoring))


def _check_weighable(model: BaseEstimator) -> None:
    """A predictor that ignored the weights would pass for a weighted one."""
    if isinstance(model, Pipeline):
        return _check_weighable(model.steps[-1][1])
    takers = (step for step in nested_estimators(model) if _takes(step, "sample_weight"))
    if hasattr(model, "predict") and next(takers, None) is None:
        raise TypeError(
            f"{type(model).__name__} takes no sample_weight. Use a model that does, or give no "
            "weights but 0 and 1."
        )


def _prefixed_names(step: BaseEstimator, key: str) -> list[str]:
    """The names under which `step.fit` takes `key` without metadata routing."""
    if isinstance(step, Pipeline):
        return [f"{name}__{x}" for name, inner in step.steps for x in _prefixed_names(inner, key)]
    return [key] if _is_search(step) or _takes(step, key) else []


def fit_with_groups(
    model: BaseEstimator,
    X: Predictors,
    y: ArrayLike | None,
    groups: Labels,
    weights: Array | None = None,
) -> BaseEstimator:
    """Fit, with `groups` reaching every step that takes them. Searches get folds to match.

    Metadata routing is switched on for the fit, since without it a search keeps `groups` from its
    estimator. A design's weights, or else these `weights`, reach every step as `sample_weight`.
    """
    plain = groups is None
    if isinstance(groups, StudyDesign):
        plain = groups.independent and groups.replicates is None
        weights = None if groups.weights is None else groups.row_weights
    given = {k: x for k, x in {"groups": groups, "sample_weight": weights}.items() if x is not None}
    if not given or _takes_groups(model):
        return model.fit(X, y, **{key: x for key, x in given.items() if _takes(model, key)})
    with config_context(enable_metadata_routing=True):
        _request_groups(model, True)
        if weights is not None:
            _check_weighable(model)
            _request_weights(model)
        for search in filter(_is_search, nested_estimators(model)):
            _spare_swapped_steps(search)
            if isinstance(search.cv, int | None) and not plain:
                search.set_params(cv=DesignFolds(search.cv or 5, is_classifier(search)))
        try:
            routed = get_routing_for_object(model).consumes("fit", list(given))
        except NotImplementedError:  # a step, such as AdaBoost, refuses routing altogether
            routed = None
        if routed:
            return model.fit(X, y, **{key: given[key] for key in routed})
    if routed is None:
        with config_context(enable_metadata_routing=False):
            named = {name: x for key, x in given.items() for name in _prefixed_names(model, key)}
            return model.fit(X, y, **named)
    return model.fit(X, y)
