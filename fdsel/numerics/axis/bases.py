"""Bases for curves. Each is a pair of matrices between values on the axis and coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from fdsel.numerics.arrays import Array, unit_spread
from fdsel.numerics.axis.derivatives import bspline_knots
from fdsel.numerics.axis.grid import quadrature_weights, segments
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.pls import pls_path


@dataclass(frozen=True)
class Basis:
    """coefficients = (values - center) @ analysis; values ~ center + coefficients @ functions."""

    center: Array
    analysis: Array
    functions: Array


def _bsplines(axis: Array, count: int) -> Array:
    """Separate splines on each side of a gap, shared out by length."""
    stretches = segments(axis) if count >= len(segments(axis)) else [slice(0, len(axis))]
    spare = (count - len(stretches)) / max(1, len(axis) - len(stretches))
    ends = [k + 1 + round(spare * (s.stop - k - 1)) for k, s in enumerate(stretches)]
    functions = np.zeros((count, len(axis)))
    for stretch, first, last in zip(stretches, [0, *ends], ends, strict=False):
        x, degree = axis[stretch], min(3, last - first - 1)
        if last - first == 1:
            functions[first, stretch] = 1.0
        else:
            knots = bspline_knots(x, last - first, degree)
            functions[first:last, stretch] = BSpline.design_matrix(x, knots, degree).toarray().T
    return functions


def _fourier(axis: Array, count: int) -> Array:
    """1, sin, cos, sin 2, ...: orthonormal over the range of the axis."""
    period = (axis[-1] - axis[0]) or 1.0
    index = np.arange(count)[:, None]
    phase = 2 * np.pi * ((index + 1) // 2) * (axis - axis[0]) / period
    waves = np.where(index % 2, np.sin(phase), np.cos(phase))
    return waves * np.sqrt(np.where(index, 2, 1) / period)


def fixed_basis(name: str, axis: Array, count: int) -> Basis:
    """The "bspline" or "fourier" basis, fitted by least squares in L2."""
    functions = (_bsplines if name == "bspline" else _fourier)(axis, count)
    root = np.sqrt(quadrature_weights(axis))
    analysis = root[:, None] * np.linalg.pinv(functions * root, rtol=1e-10)
    return Basis(np.zeros(len(axis)), analysis, functions)


def _deviations(values: Array, counts: Array | None) -> Array:
    """From the mean, on one common scale, and each row times the root of its count."""
    centered = unit_spread(values)[0]
    if counts is None:
        return centered
    centered -= np.average(centered, axis=0, weights=counts)
    return centered * np.sqrt(counts / counts.mean())[:, None]


def pca_basis(values: Array, weights: Array, count: int, counts: Array | None = None) -> Basis:
    """Principal components, orthonormal under the quadrature `weights`. Rows have `counts`."""
    root = np.sqrt(weights)
    axes, _ = principal_axes(_deviations(values, counts) * root, count)
    return Basis(np.average(values, axis=0, weights=counts), root[:, None] * axes, axes.T / root)


def pls_basis(
    values: Array, weights: Array, y: Array, count: int, counts: Array | None = None
) -> Basis:
    """PLS components, scaled so that each function has norm 1."""
    root = np.sqrt(weights)
    path = pls_path(_deviations(values, counts) * root, _deviations(y, counts), count)
    norms = np.linalg.norm(path.loadings, axis=0)
    functions = (path.loadings / norms).T / root
    return Basis(
        np.average(values, axis=0, weights=counts),
        root[:, None] * path.rotations * norms,
        functions,
    )
