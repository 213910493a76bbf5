"""The distance that goes with each kind of variable."""

from typing import Any

import numpy as np

from fdsel.curves.covariates import Covariate, read_covariate
from fdsel.curves.read import kind_of, read_layout
from fdsel.curves.response import Response
from fdsel.numerics.arrays import Array
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.dcov.correlation import EXACT_ROWS, Factor, Variable, vector_variable


def coordinate_weights(covariate: Covariate) -> Array:
    """The weight of each coordinate in a squared distance: quadrature for a curve, else 1."""
    layout = covariate.column.layout
    if covariate.column.kind == "curve" and layout is not None:
        return quadrature_weights(layout.axis)
    return np.ones(covariate.values.shape[1:])


def covariate_variable(covariate: Covariate, exact_rows: int = EXACT_ROWS) -> Variable:
    """Equal or unequal for a factor, L2 for a curve, and Euclidean otherwise."""
    values = covariate.values
    if covariate.column.kind == "factor":
        return Factor(np.unique(values, return_inverse=True)[1])
    if covariate.column.kind == "curve":
        values = (values - values[0]) * np.sqrt(coordinate_weights(covariate))
    return vector_variable(values, exact_rows)


def response_variable(response: Response) -> Variable:
    """Equal or unequal for classes, and Euclidean otherwise."""
    if response.classes is not None:
        return Factor(response.values)
    return vector_variable(response.values)


def as_response(covariate: Covariate) -> Response:
    """The same values; a factor's as classes."""
    if covariate.column.kind != "factor":
        return Response(covariate.values)
    classes, codes = np.unique(covariate.values, return_inverse=True)
    return Response(codes, classes)


def read_variable(name: str, data: Any) -> Covariate:
    """A variable given on its own. A DataFrame whose labels are an axis holds curves."""
    if kind_of(data) == "frame":
        if data.shape[1] == 1:
            data = data.iloc[:, 0]
        elif read_layout(data, strict=False).labelled:
            return read_covariate(name, data, "curve")
    return read_covariate(name, data)
