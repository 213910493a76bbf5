"""The coefficient functions and effects of a model whose response is a curve."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdsel.forward.bands import band_ends
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.gam.coefficient_band import Band
from fdsel.prediction.curve_head import CurveHead
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.terms import FactorTerm, LinearTerm

if TYPE_CHECKING:
    import xarray as xr


def _contrasts(recipe: Recipe, head: CurveHead, k: int) -> tuple[Array, slice, pd.Index | None]:
    """The k-th covariate's coefficients are these times its slopes; with labels for the rows."""
    item, first, last = recipe.layout.items[k], recipe.edges[k], recipe.edges[k + 1]
    terms, edges = head.function.terms[first:last], head.function.edges
    span = slice(edges[first], edges[last])
    if isinstance(terms[0], FactorTerm):
        return terms[0].effects, span, pd.Index(item.levels, name="level")
    if len(scales := np.array([x.scale for x in terms if isinstance(x, LinearTerm)])) < len(terms):
        raise ValueError(
            f"{item.name!r} did not enter linearly, so it has no beta. See partial_effect() or "
            "contributions() for its effect."
        )
    if item.layout is None:
        return 1 / scales[None], span, None
    (step,), axis = recipe.features[k].steps, item.layout.axis
    assert isinstance(step, LinearMap)
    weights = step.matrix(item.size) / scales
    if item.kind == "curve":
        return weights / quadrature_weights(axis)[:, None], span, pd.Index(axis, name="position")
    return weights, span, pd.Index(item.layout.names or axis, name="column")


def coefficient(recipe: Recipe, head: CurveHead, k: int) -> "xr.DataArray":
    """See `ForwardRegressor.beta`."""
    import xarray as xr

    contrasts, span, rows = _contrasts(recipe, head, k)
    values, along = contrasts @ head.function.line.slopes[span], head.points
    if rows is None:
        return xr.DataArray(values[0], [along], name="beta")
    rows = rows.rename(f"{rows.name} of X") if rows.name == along.name else rows
    return xr.DataArray(values, [(rows.name, rows.to_numpy()), along], name="beta")


def coefficient_table(
    recipe: Recipe, head: CurveHead, k: int, band: Band, level: float, simultaneous: bool
) -> pd.DataFrame:
    """See `ForwardRegressor.beta_band`."""
    beta = coefficient(recipe, head, k).to_series()
    if not band.center.size:  # a surface
        contrasts, span, _ = _contrasts(recipe, head, k)
        error = np.outer(head.uncertainty.error(contrasts, span), head.spread).ravel()
        band = band._replace(center=beta.to_numpy(), error=error)
    return pd.DataFrame(band_ends(beta.to_numpy(), band, level, simultaneous), beta.index)
