"""A curve and its derivatives as separate candidates."""

from collections.abc import Hashable, Sequence
from typing import Self

import pandas as pd
from sklearn.base import TransformerMixin

from fdsel.curves.covariates import covariate_kind, is_mixed, named_columns, naming_column
from fdsel.curves.read import Curves, read_curves, unwrap
from fdsel.curves.types import Argvals, CurvesLike, Data, Groups, Target
from fdsel.estimator.base import adopt
from fdsel.estimator.curves import CurveEstimator
from fdsel.fitting.limits import fit_scale
from fdsel.prediction.layout import Features, Input, Inputs
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.screen import Screen
from fdsel.prediction.steps import apply_steps
from fdsel.preprocessing.derivative import Derivative

_DEFAULT = "spectrum"
_FEWEST_POINTS = 8  # a shorter curve is offered as it is, unless `column` names it


def _columns(X: Data, names: Sequence[Hashable]) -> dict[Hashable, CurvesLike]:
    """X by name. Curves alone go by the first of the `names`."""
    table = dict(named_columns(X).items()) if is_mixed(X) else {}
    functional = any(covariate_kind(unwrap(x)) == "curve" for x in table.values())
    if not table or (isinstance(X, pd.DataFrame) and names[0] not in table and not functional):
        return {names[0]: X}
    return table


def _is_long_curve(column: CurvesLike) -> bool:
    curve = covariate_kind(unwrap(column)) == "curve"
    return curve and len(read_curves(column, strict=False).axis) >= _FEWEST_POINTS


class DerivativeColumns(TransformerMixin, CurveEstimator):
    """Offers forward selection each curve and its derivatives, inside a pipeline.

    X is curves, or mixed covariates. The result is a dict with `name`, `name_d1`, `name_d2` and so
    on for each curve, followed by the other covariates.

    Args:
        column: The name of the curves, or a list of names. By default every curve in a table;
            curves alone are called "spectrum".
        orders: The derivatives to give; 0 is the curve as it is.
        argvals: The axis, where the curves are a bare array.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> list(DerivativeColumns().fit_transform(load_tecator().curves))
        ['spectrum', 'spectrum_d1', 'spectrum_d2']
    """

    _supervised = False

    def __init__(
        self,
        *,
        column: Hashable | list[Hashable] = None,
        orders: Sequence[int] = (0, 1, 2),
        argvals: Argvals = None,
    ) -> None:
        self.column = column
        self.orders = orders
        self.argvals = argvals

    def _named(self, X: Data) -> tuple[dict[Hashable, CurvesLike], list[Hashable]]:
        """The columns of X, and the names of those to differentiate."""
        given = self.column if isinstance(self.column, list) else [self.column]
        names = [name for name in given if name is not None]
        table = _columns(X, names or [_DEFAULT])
        if not names:
            for name, column in table.items():
                with naming_column(name):
                    if name == _DEFAULT or _is_long_curve(column):
                        names.append(name)
        if absent := [name for name in names or [_DEFAULT] if name not in table]:
            raise ValueError(
                f"X has no column {absent[0]!r}. Set column to the name of the curves."
            )
        return table, names

    def _features_of(self, k: int, name: Hashable, curves: Curves) -> list[Features]:
        def of_order(order: int) -> Features:
            if not order:
                return Features(k, (), True, name)
            steps = Derivative(order=order).fit(curves).recipe_.features[0].steps
            return Features(k, steps, True, f"{name}_d{order}")

        return [of_order(order) for order in self.orders]

    def fit(self, X: Data, y: "Target | None" = None, groups: Groups = None) -> Self:
        """Remember the axes. `y` and `groups` are ignored."""
        (table, names), items, made, scales = self._named(X), [], [], []
        for k, name in enumerate(names):
            own_axis = len(names) > 1 and covariate_kind(unwrap(table[name])) == "curve"
            curves = read_curves(table[name], None if own_axis else self.argvals)
            items.append(Input(name, "curve", curves.layout))
            made += self._features_of(k, name, curves)
            scales.append(fit_scale(k, items[k], curves.values))
        layout = Inputs(tuple(items), True, tuple(table) if len(names) > 1 else None)
        adopt(self, Recipe(layout, tuple(made), (), Screen(tuple(scales))))
        return self

    def transform(self, X: Data) -> dict[Hashable, CurvesLike]:
        """The candidates, by name."""
        recipe, columns = self._recipe, {}
        others = _columns(X, [item.name for item in recipe.layout.items])
        for k, item in enumerate(recipe.layout.items):
            if item.name not in others:
                raise ValueError(f"X has no column {item.name!r}, which held curves in fit.")
            curves = read_curves(
                others.pop(item.name), fitted=item.layout, owner="DerivativeColumns"
            )
            for part in (part for part in recipe.features if part.input == k):
                values = apply_steps(part.steps, curves.values)
                columns[part.name] = pd.DataFrame(values, curves.samples, curves.axis)
        if clash := [name for name in columns if name in others]:
            raise ValueError(f"X already has a column {clash[0]!r}. Rename it.")
        return columns | others
