"""The old and the new samples of an update, as one calibration set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fdsel.curves.convert import take_rows
from fdsel.curves.matching import in_rows_of
from fdsel.curves.response import check_lengths, class_response, spelled_as
from fdsel.curves.stacking import stack_rows
from fdsel.curves.types import Data, Target
from fdsel.estimator.responses import read_responses
from fdsel.maintenance.batch import read_references, response_names
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.folds import duplicate_codes
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import Split, StudyDesign
from fdsel.study.find import find_design
from fdsel.study.rows import main_curves, row_values
from fdsel.study.weights import read_weights
from fdsel.validation.refitting import Sample

FEWEST = 3  # new samples


@dataclass(frozen=True)
class Given:
    """One set of samples, as the user gave it."""

    X: Data
    y: Target
    groups: ArrayLike | None
    weights: ArrayLike | None

    def columns(self, recipe: Recipe) -> tuple[Array, Array | None, Array]:
        """The references (rows, responses), the groups and the weights, in the order of X."""
        n = len(row_values(self.X, main_curves(self.X)))
        y, groups, weights = in_rows_of(self.X, y=self.y, groups=self.groups, weights=self.weights)
        if recipe.classes is None:
            y = read_references(recipe, y, n)
        else:
            y = np.asarray(spelled_as(y, recipe.classes), object).reshape(-1, 1)
            check_lengths(n, len(y), "y")
        if groups is not None:
            check_lengths(n, len(groups := np.asarray(groups, object)), "groups")
        if weights is None:
            return y, groups, np.ones(n)
        return y, groups, read_weights(weights, n) * np.max(np.asarray(weights, float))


@dataclass(frozen=True)
class Season:
    """Some `rows` of the whole set, their `numbers` in the user's X, and their own design."""

    rows: Indices
    numbers: Indices
    design: StudyDesign

    def splits(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """(train, test) rows of the whole set."""
        assert self.design.response is not None
        splits = self.design.splits(self.design.response, n_folds, rng)
        return [(self.rows[train], self.rows[test]) for train, test in splits]


@dataclass(frozen=True)
class Seasons:
    """The old rows and then the new. `repeats` counts the new rows that were old ones."""

    sample: Sample
    y: Any  # as `fit` takes it
    references: Array  # (rows, responses)
    old: Season
    new: Season
    n_old: int  # rows in the user's X
    repeats: int

    @classmethod
    def read(cls, method: BaseEstimator, recipe: Recipe, old: Given, new: Given) -> "Seasons":
        """Without the rows that lack a reference or a weight."""
        if (old.groups is None) != (new.groups is None):
            raise ValueError("Give both groups and groups_new, or neither.")
        y, groups, weights = old.columns(recipe)
        try:
            y_new, groups_new, weights_new = new.columns(recipe)
            X = stack_rows(old.X, new.X)
        except ValueError as error:
            raise ValueError(f"In the new samples: {error}") from error
        n, y, weights = len(y), np.vstack([y, y_new]), np.r_[weights, weights_new]
        groups = None if groups is None else np.r_[groups, groups_new]
        usable, repeated = (weights > 0) & pd.notna(y).any(axis=1), np.zeros(len(y), bool)
        if (curves := main_curves(X)) is not None:
            levels = pd.factorize(y.ravel())[0].reshape(y.shape)
            codes = duplicate_codes(np.column_stack([curves.values, levels]))
            repeated[n:] = usable[n:] & np.isin(codes[n:], codes[:n][usable[:n]])
        kept, classify = np.flatnonzero(usable & ~repeated), recipe.classes is not None
        if y.shape[1] > 1:
            target: Any = pd.DataFrame(y[kept], columns=response_names(recipe))
        else:
            target = np.array(y[kept, 0].tolist())

        labels, read = (
            None if groups is None else groups[kept],
            class_response if classify else read_responses,
        )
        sample = Sample.read(
            method,
            take_rows(X, kept),
            target,
            read,
            labels,
            names=None,
            time=None,
            weights=weights[kept],
        )
        values = row_values(sample.X, sample.curves)

        def season(rows: Indices, first: int) -> Season:
            """Its design is found alone, since the whole's may take it for one batch."""
            names, given = (
                None if x is None else np.asarray(x)[rows] for x in (sample.names, labels)
            )
            design = find_design(values[rows], sample.response.take(rows), given, names=names)
            return Season(rows, kept[rows] - first, design.weighted(weights[kept[rows]]))

        count = len(rows := np.flatnonzero(kept >= n))
        if count >= FEWEST:
            count = (second := season(rows, n)).design.n_samples
        if count < FEWEST:
            repeats = f", as {repeated.sum()} rows repeat old ones" if repeated.any() else ""
            raise ValueError(
                f"There are only {count} new samples with references{repeats}. An update needs "
                f"{FEWEST}, and is better with ten or more."
            )
        first = season(np.flatnonzero(kept < n), 0)
        return cls(sample, target, y[kept], first, second, n, int(repeated.sum()))
