"""Trying the ways to update a model, on samples that are held out."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.curves.covariates import level_text
from fdsel.estimator.pipeline import outliers_of
from fdsel.numerics.arrays import Array, Indices, Mask, mask_of
from fdsel.outliers.rule import TooManyOutliers
from fdsel.study.design import Split
from fdsel.updating.candidates import REFIT, WEIGHTED, choose, correct_bias, refit
from fdsel.updating.seasons import Seasons
from fdsel.validation.fold import as_columns
from fdsel.validation.refitting import run_jobs

OLD_MODEL = "old model"
_NONE = np.zeros(0, np.intp)


@dataclass(frozen=True)
class Trial:
    """The old `model`, its `method`, and the `plain` refit, unless too many outliers stopped it.

    That refit sets some rows `aside`.
    """

    model: BaseEstimator
    method: BaseEstimator
    data: Seasons
    plain: BaseEstimator | None
    aside: Mask

    @classmethod
    def start(cls, model: BaseEstimator, method: BaseEstimator, data: Seasons) -> "Trial":
        """With the plain refit."""
        try:
            plain = refit(method, data, data.old.rows, data.new.rows, weigh=False)
            outliers = np.concatenate([x.rows for x in outliers_of(plain)])
        except TooManyOutliers as error:
            plain, outliers = None, error.outliers.rows
        return cls(model, method, data, plain, mask_of(outliers, len(data.references)))

    @property
    def classify(self) -> bool:
        return hasattr(self.model, "classes_")

    @cached_property
    def truth(self) -> Array:
        """The references, as `held_out` would give them."""
        return self._comparable(self.data.references)

    @property
    def trusted(self) -> Mask:
        """A few new outliers are mistakes. Where most are, they are the change to be learnt."""
        trusted, new = ~self.aside, self.data.new.rows
        trusted[new] |= 2 * self.aside[new].sum() >= len(new)
        return trusted

    def _comparable(self, values: Array) -> Array:
        """Classes as text, so that 1 and 1.0 are one class."""
        return np.vectorize(level_text, [object])(values) if self.classify else values

    def fit(self, action: str, old: Indices, new: Indices) -> BaseEstimator:
        """What the action, or else `OLD_MODEL`, makes of these rows."""
        if action == REFIT and self.plain is not None and len(old) + len(new) == len(self.aside):
            return self.plain
        if action in (REFIT, WEIGHTED):
            return refit(self.method, self.data, old, new, weigh=action == WEIGHTED)
        model = self.model
        if len(old) < len(self.data.old.rows):  # the old model has seen those that are held out
            model = refit(self.method, self.data, old, _NONE, weigh=False)
        if action == OLD_MODEL or not len(new := new[self.trusted[new]]):
            return model
        return correct_bias(model, self.data, new)

    def _predict(self, action: str, old: Indices, new: Indices, held: Indices) -> Array:
        return as_columns(self.fit(action, old, new).predict(take_rows(self.data.sample.X, held)))

    def held_out(
        self, action: str, splits: list[Split], n_jobs: int | None, progress: bool | None
    ) -> Array:
        """For the rows of one season, which `splits` divides. The other is always trained on."""
        old, new = self.data.old.rows, self.data.new.rows
        jobs = [
            (action, *((old, train) if held[0] in new else (train, new)), held)
            for train, held in splits
        ]
        folds = run_jobs(self._predict, jobs, n_jobs, progress, f"Validating the {action}")
        order = np.argsort(np.concatenate([held for _, held in splits]))
        return self._comparable(np.vstack(folds)[order])

    def choice(self, tried: Mapping[str, Array], rows: Indices) -> str:
        """By each action's held-out predictions of the new samples, of which these `rows` count."""
        rows, new = rows[self.trusted[rows]], self.data.new
        at, y = np.searchsorted(new.rows, rows), self.truth[rows]
        losses = {
            action: (x[at] != y) * 1.0 if self.classify else (x[at] - y) ** 2
            for action, x in tried.items()
        }
        return choose(losses, new.design.held_together[at], new.design.row_weights[at])

    def nested(self, tried: Mapping[str, Array], splits: list[Split]) -> Array:
        """Each fold's predictions by the choice of the others, so that luck is no skill."""
        predicted = np.empty_like(next(iter(tried.values())))
        for train, held in splits:
            at = np.searchsorted(self.data.new.rows, held)
            predicted[at] = tried[self.choice(tried, train)][at]
        return predicted
