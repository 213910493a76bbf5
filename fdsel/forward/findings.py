"""What a fitted or loaded forward model can tell of itself."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.additive.predictor import TableModel
from fdsel.curves.labels import format_point
from fdsel.curves.layout import Layout, labelled_curve
from fdsel.curves.types import Data
from fdsel.estimator.base import require_fitted
from fdsel.forward.bands import CurveEvidence, band_ends
from fdsel.forward.curve_bands import CurveErrors, coefficient_bands
from fdsel.forward.curve_effects import coefficient, coefficient_table
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.gam.coefficient_band import Band, coefficient_band
from fdsel.numerics.threads import single_blas
from fdsel.prediction.effects import effect_table, straight_slopes
from fdsel.prediction.linear_steps import LinearMap

if TYPE_CHECKING:
    import xarray as xr

_FAMILIES = {"gaussian": "Gaussian", "poisson": "Poisson, log link", "gamma": "Gamma, log link"}


def _text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format="{:.3g}".format, na_rep="")


class ForwardFindings(TableModel):
    """Every method rests on the recipe and on what a model file keeps."""

    selected_: list[Hashable]
    steps_: pd.DataFrame
    n_samples_: int
    edf_: float
    # These are None in a model from a file of format 1.
    terms_: pd.DataFrame | None
    deviance_explained_: float | None
    dispersion_: float | None
    design_: str | None
    _evidence: dict[int, CurveEvidence] | CurveErrors

    @cached_property
    def _bands(self) -> list[Band | None] | None:
        """For each of `selected_`. They cost as much as a small fit, so they wait until needed."""
        bands: list[Band | None] = [None] * len(self.selected_)
        with single_blas():
            if isinstance(self._evidence, CurveErrors):
                return coefficient_bands(self._evidence)
            for k, (evidence, unit) in self._evidence.items():
                band = coefficient_band(self._curve(self.selected_[k])[1].axis, evidence)
                bands[k] = band._replace(center=unit * band.center, error=unit * band.error)
        return bands

    def _place(self, name: Hashable) -> int:
        require_fitted(self)
        if name not in self.selected_:
            raise ValueError(f"{name!r} was not selected. The model has {self.selected_}.")
        return self.selected_.index(name)

    def _curve(self, name: Hashable) -> tuple[int, Layout, Array]:
        """Its place in the model, its layout, and the weights of its scores."""
        k = self._place(name)
        item, steps = self.recipe_.layout.items[k], self.recipe_.features[k].steps
        if item.kind != "curve" or item.layout is None or not isinstance(steps[0], LinearMap):
            raise ValueError(f"{name!r} is not a curve. See contributions() for its effect.")
        return k, item.layout, steps[0].matrix(item.size)

    @property
    def curve_points_(self) -> dict[Hashable, Array]:
        """For each curve that entered through a few points, those points, strongest first."""
        require_fitted(self)
        by_points = set(self.steps_.loc[self.steps_["basis"] == "points", "covariate"])
        curves = {name: self._curve(name) for name in self.selected_ if name in by_points}
        return {name: at.axis[weights.argmax(axis=0)] for name, (_, at, weights) in curves.items()}

    def beta(self, name: Hashable) -> "xr.DataArray":
        """The coefficient function of a curve that entered linearly, as a DataArray.

        The curve contributes the integral of (X(t) - mean(t)) beta(t) to the link. If it entered
        through points, beta is 0 but for a spike at each.

        Where the response is a curve, every linear covariate has a beta along its axis. That of a
        scalar is the change per unit. A factor has a row for each level: its distance from the mean
        curve. A curve has a surface, with a row for each of its own positions.
        """
        if (head := self._recipe.curve) is not None:
            return coefficient(self.recipe_, head, self._place(name))
        (k, layout, weights), recipe = self._curve(name), self.recipe_
        slopes = straight_slopes(recipe.heads[0], slice(recipe.edges[k], recipe.edges[k + 1]))
        if slopes is None:
            raise ValueError(
                f"{name!r} has no single beta(t): that needs a linear form and at most two "
                "classes. See contributions() for its effect."
            )
        return labelled_curve(weights @ slopes / quadrature_weights(layout.axis), layout, "beta")

    def beta_band(
        self, name: Hashable, *, level: float = 0.95, simultaneous: bool = True
    ) -> pd.DataFrame:
        """`beta` over the axis, with the `lower` and `upper` edge of its confidence band.

        Args:
            name: A covariate that has a `beta`, but did not enter through points.
            level: The band's coverage, at most 0.999.
            simultaneous: The band holds the whole function at once. If False it is pointwise: it
                holds that share of the axis, on average.
        """
        beta, k = self.beta(name), self._place(name)
        if name in self.curve_points_:
            raise ValueError(
                f"{name!r} entered through points, so it has no band along its axis. "
                "See point_effect() for the effect of each, with its band."
            )
        if self._bands is None or (band := self._bands[k]) is None:
            raise ValueError("This model was saved without bands. Fit it again to get them.")
        if (head := self.recipe_.curve) is not None:
            return coefficient_table(self.recipe_, head, k, band, level, simultaneous)
        ends = band_ends(beta.to_numpy(), band, level, simultaneous)
        return pd.DataFrame(ends, beta.to_series().index)

    def point_effect(
        self, X: Data, name: Hashable, point: float, *, level: float = 0.95
    ) -> pd.DataFrame:
        """As `partial_effect`, for one of the `curve_points_` of a curve."""
        points = self.curve_points_.get(name, np.empty(0))
        close = np.isclose(points, point, rtol=1e-9, atol=0)
        if not close.any():  # it may have been copied from the summary
            close = _named(points) == format_point(point)
        if not close.any():
            raise ValueError(f"{name!r} has no point {point}. The model has {self.curve_points_}.")
        (values, span), k = self._by_covariate(X)[0][name], int(close.argmax())
        columns = slice(span.start + k, span.start + k + 1)
        return effect_table(self.recipe_.heads[0], values[:, [k]], columns, level)

    def _fit_lines(self) -> list[str]:
        family = getattr(self, "family", None)
        law = _FAMILIES[family] if family else f"{len(self.recipe_.classes)} classes"  # type: ignore[arg-type]
        if (head := self.recipe_.curve) is not None:
            law = f"A curve of {head.layout.describe()}"
        figures = [f"edf {self.edf_:.1f}"]
        if self.deviance_explained_ is not None:
            figures.append(f"{self.deviance_explained_:.1%} of the training deviance explained")
        if head is not None and head.validated.error is not None:
            figures.append(f"held-out RMSE {head.validated.error:.3g}")
        if self.dispersion_ is not None:
            figures.append(f"dispersion {self.dispersion_:.3g}")
        return [f"{law}; {self.design_ or f'{self.n_samples_} samples'}", ", ".join(figures)]

    def summary(self) -> str:
        """What was selected, the final model's terms, and every candidate that was tried."""
        require_fitted(self)
        names = ", ".join(map(str, self.selected_)) or "none"
        lines = [f"Selected {len(self.selected_)} of {len(self.steps_)} candidates: {names}"]
        lines += self._fit_lines() + self._outlier_lines()
        if self.terms_ is not None and len(self.terms_):
            lines += ["", _text(self.terms_)]
        for name, points in self.curve_points_.items():
            lines.append(f"{name} enters at {', '.join(_named(points))}")
        tried = self.steps_.dropna(subset="step").drop(columns=["step", "kind", "kept"])
        if len(tried):
            lines += ["", "Tried, in order:", _text(tried.dropna(axis=1, how="all"))]
        return "\n".join(lines)


def _named(points: Array) -> Array:
    return np.array([format_point(point) for point in points], object)
