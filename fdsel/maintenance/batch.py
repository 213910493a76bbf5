"""A model's recipe, and new samples as it sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.curves.covariates import level_text
from fdsel.curves.labels import list_some
from fdsel.curves.matching import by_label
from fdsel.curves.read import as_floats
from fdsel.curves.response import Response, check_lengths, group_codes, is_labels, spelled_as
from fdsel.curves.survival import refuse_survival
from fdsel.curves.types import Data, Target
from fdsel.estimator.base import require_fitted
from fdsel.estimator.flattening import Flattened, flattened, leaves
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.checks import QResidual
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.recipe import Recipe
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels, find_design
from fdsel.study.rescans import LEADING, with_rescans

Model: TypeAlias = BaseEstimator | Recipe
_Given = TypeVar("_Given")


def unpack(model: Model) -> Flattened:
    """The recipe of a fitted predictor, and any steps that must run before it."""
    if (flat := _flattened(getattr(model, "best_estimator_", model))).recipe.curve is not None:
        raise ValueError(
            "This needs a model of numbers or classes, but the model predicts a curve. To test it "
            "on new samples, use evaluate(model, X, y, test=(X_new, y_new))."
        )
    return flat


def _flattened(model: Model) -> Flattened:
    if isinstance(model, Recipe) and model.heads:
        return Flattened([], model)
    if isinstance(model, BaseEstimator):
        if (flat := flattened(model)) is not None:
            return flat
        require_fitted([*leaves(model)][-1], "n_features_in_")
    raise TypeError(
        f"Expected a fitted predictor of fdsel's, but got {type(model).__name__}. Pass a "
        "regressor, a classifier, or a pipeline that ends in one. fdsel.load reads a model file."
    )


def response_names(recipe: Recipe) -> list[str]:
    """What to call each head."""
    return ["y" if head.name is None else head.name for head in recipe.heads]


def curve_inputs(recipe: Recipe) -> list[int]:
    """The inputs that come from an instrument, and that a prediction uses."""
    items = enumerate(recipe.layout.items)
    return [k for k, item in items if item.kind == "curve" and recipe.needed[k].any()]


def _class_codes(classes: Array, y: Target) -> Array:
    labels = np.ravel(np.asarray(spelled_as(y, classes), object))
    known = {level_text(label): k for k, label in enumerate(classes.tolist())}
    codes = np.array([np.nan if pd.isna(x) else known.get(level_text(x), -1) for x in labels])
    if not (codes >= 0).any():
        raise ValueError(
            f"y holds none of the model's classes, {list_some(classes)}. Label the samples as in "
            "the calibration set, or omit y."
        )
    return codes[:, None].astype(np.float64)


def response_for(column: object, names: list[str]) -> str | None:
    """The response that a column is called after, in any case."""
    alike = [name for name in names if name.strip().casefold() == str(column).strip().casefold()]
    return str(column) if str(column) in names else alike[0] if len(alike) == 1 else None


def read_references(recipe: Recipe, y: Target, n: int) -> Array:
    """A column per head, with NaN for a gap. A class is its position, or -1 if it is unknown."""
    refuse_survival(y)
    names = response_names(recipe)
    if recipe.classes is not None:
        values = _class_codes(recipe.classes, y)
    else:
        y = y.to_frame() if isinstance(y, pd.Series) else y
        if isinstance(y, pd.DataFrame) and any(meant := [response_for(x, names) for x in y]):
            pairs = {name: k for k, name in enumerate(meant) if name}
            pairs |= {str(x): k for k, x in enumerate(y) if str(x) in names}
            y = y.iloc[:, [*pairs.values()]].set_axis([*pairs], axis=1).reindex(columns=names)
        if is_labels(y) and not pd.isna(np.asarray(y)).any():
            raise ValueError("y holds labels, but the model predicts numbers. Pass its references.")
        values = np.atleast_1d(as_floats(y, "y"))
        values = values.reshape(len(values), -1)
    check_lengths(n, len(values), "y")
    if values.shape[1] != len(names):
        raise ValueError(
            f"y has {values.shape[1]} column(s), but the model predicts {list_some(names)}. Give "
            "one column for each in that order, or a DataFrame with some of those names."
        )
    if np.isinf(values).any() or np.isnan(values).all():
        raise ValueError("y holds inf, or no value at all. Give numbers, and NaN for a gap.")
    return values


def _standard_scores(check: QResidual, values: Array) -> Array | None:
    """The curves on the calibration's leading axes, in its deviations; None if it has too few."""
    if check.scatter is None or check.axes.shape[1] < 3:
        return None
    spread = np.hypot(check.scatter.along, check.scatter.beyond)
    return np.asarray(check.scaled(values) @ check.axes / spread)[:, :LEADING]


@dataclass(frozen=True)
class Batch:
    """Rows as the `inputs` of a recipe, of which they `have` some columns, and their labels."""

    recipe: Recipe
    inputs: list[Array]
    have: list[Array]
    labels: pd.Index
    indexed: bool = False  # whether X had labels of its own

    @classmethod
    def read(cls, recipe: Recipe, X: Data) -> "Batch":
        """From anything that the recipe can predict, but an image."""
        reading = read_inputs(recipe, X, "the model")
        inputs = reading.tables()
        labels = pd.RangeIndex(len(inputs[0])) if reading.samples is None else reading.samples
        return cls(recipe, inputs, reading.have, labels, reading.samples is not None)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def features(self) -> Array:
        """The feature matrix."""
        return self.recipe.matrix(self.inputs)

    @property
    def names(self) -> Array | None:
        """The labels, if they are text. Numbers repeat whenever tables are stacked."""
        named = self.labels.nlevels == 1 and is_labels(self.labels)
        return self.labels.to_numpy() if named else None

    def matched(self, given: _Given, what: str) -> _Given:
        """Values for each row. Those in a pandas object go by its index."""
        return by_label(given, self.labels if self.indexed else None, what)

    def take(self, rows: Indices) -> "Batch":
        """Some of the rows."""
        return replace(self, inputs=[x[rows] for x in self.inputs], labels=self.labels[rows])

    @cached_property
    def flags(self) -> dict[str, Array]:
        """The screen's measures and flags."""
        recipe, features = self.recipe, self.features
        inputs = self.inputs[: len(recipe.layout.items)]
        means = recipe.mean(features)
        flags = recipe.screen.check(recipe.layout, inputs, self.have, features, means)
        if recipe.identity is None:
            return flags
        least = means.min(axis=1)
        return flags | {"class_distance": least, "flagged": flags["flagged"] | (least > 1)}

    def changed(self, tables: dict[int, Array]) -> "Batch":
        """With other values for some of the inputs."""
        return replace(self, inputs=[tables.get(k, x) for k, x in enumerate(self.inputs)])

    def design(self, references: Array | None = None, groups: Labels = None) -> StudyDesign:
        """Which rows are scans of one sample, or share a batch.

        They are never taken for a series, since that would excuse the very drift that is sought.
        """
        curves = curve_inputs(self.recipe)
        values = self.inputs[curves[0]] if curves else self.features
        known = np.zeros((len(self), 1)) if references is None else np.nan_to_num(references)
        response = Response(known[:, 0] if known.shape[1] == 1 else known)
        if references is not None and self.recipe.classes is not None:
            classes, codes = np.unique(known[:, 0], return_inverse=True)
            response = Response(codes, classes)
        if isinstance(groups, StudyDesign):
            return find_design(values, response, groups)
        design = find_design(values, response, groups, names=self.names, series=False)
        measured = np.zeros(len(self), bool)
        if references is not None and self.recipe.classes is None:
            measured |= ~np.isnan(references).all(axis=1)
        levels = np.unique(np.column_stack([known, measured]), axis=0, return_inverse=True)[1]
        names = None if self.names is None or pd.isna(self.names).any() else self.names
        labels = [group_codes(x, len(self)) for x in (groups, names)]
        screen, scores = self.recipe.screen, None
        if screen.residuals and not screen.impossible(self.have):
            scores = _standard_scores(check := screen.residuals[0], self.inputs[check.input])
        odd = self.flags.get("unusual_spectrum", np.zeros(len(self), bool))
        given = [codes for codes in labels if codes is not None]
        return with_rescans(design, levels.ravel(), measured, given, scores, odd)
