"""Is the response a linear functional of the curve?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.read import Curves, kind_of, read_curves
from fdsel.curves.response import numeric_response
from fdsel.curves.types import Argvals, CurvesLike, Groups, Seed, Target
from fdsel.fitting.read_curves import read_curve_set
from fdsel.numerics.arrays import Array, beyond, standardize, unit_spread, varies
from fdsel.numerics.axis.bases import fixed_basis
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression import pcvm
from fdsel.numerics.regression.pls import pls_degrees_of_freedom, pls_path
from fdsel.numerics.threads import single_blas
from fdsel.study.design import StudyDesign
from fdsel.study.significance import GLSTest, needs_gls_test
from fdsel.study.subjects import are_enough, subjects_of

MIN_SAMPLES = 6
_MOST_COMPONENTS = 10
_MOST_BSPLINES = 20
_MOST_EXACT = 5000  # samples
_BENT_AXES = 3
_SPECTRUM = 40  # principal axes used to count the degrees of freedom of PLS


@dataclass(frozen=True)
class LinearityResult:
    """The outcome of `linearity_test`.

    Attributes:
        statistic: The projected Cramer-von Mises statistic, in squared units of y.
        pvalue: (1 + exceedances) / (1 + draws), or more where the errors depend on one another.
            A small value speaks against linearity.
        basis: The representation of the curves.
        n_components: Its size.
        n_bootstrap: The number of draws.
        exact: False where the statistic was estimated from a sample of directions.
    """

    statistic: float
    pvalue: float
    basis: str
    n_components: int
    n_bootstrap: int
    exact: bool


def _span(points: Array) -> Array:
    left, singular, _ = np.linalg.svd(points, full_matrices=False)
    return left[:, singular > 1e-10 * singular[0]]


def _best_size(explained: Array, df: Array, y: Array) -> int:
    """The position of the least small-sample BIC."""
    n, rss = len(y), np.maximum(y @ y - explained, 1e-14 * (y @ y))
    return int(np.argmin(np.log(rss) + np.log(n) * df / np.maximum(n - df - 2, 1e-3)))


def _bspline_points(X: Array, axis: Array, y: Array | None, size: int | None) -> Array:
    root, most = np.sqrt(quadrature_weights(axis)), min(_MOST_BSPLINES, len(axis), len(X) // 3)
    sizes = np.array([size or most]) if size or y is None else np.arange(min(4, most), most + 1)
    projected = [
        X @ _span((fixed_basis("bspline", axis, int(q)).functions * root).T) for q in sizes
    ]
    if y is None:
        return projected[0]
    return projected[
        _best_size(np.array([np.sum((y @ _span(x)) ** 2) for x in projected]), sizes, y)
    ]


def _points(X: Array, axis: Array, y: Array | None, basis: str, size: int | None) -> Array:
    """The curves projected on the basis, in orthonormal coordinates. Without y, only X decides."""
    n, p = X.shape
    if size is not None and size > (limit := min(p, n - 3)):
        raise ValueError(
            f"n_components={size}, but {n} curves of {p} points allow at most {limit}."
        )
    if basis == "bspline":
        return _bspline_points(X, axis, y, size)
    most = size or min(_MOST_COMPONENTS, n // 3)
    axes, singular = principal_axes(X, max(most, _SPECTRUM))
    scores = X @ axes
    if y is None:
        shares = np.cumsum(singular[:most] ** 2)
        return scores[:, : size or 1 + np.searchsorted(shares, 0.95 * shares[-1])]
    along = y @ scores / singular
    if basis == "pca" or not (path := pls_path(X, y, most)).slopes.size:
        explained = np.cumsum(along[:most] ** 2)
        return scores[:, : size or 1 + _best_size(explained, 1 + np.arange(len(explained)), y)]
    df = pls_degrees_of_freedom(singular, along, len(path.slopes))
    size = size or 1 + _best_size(np.cumsum(path.slopes**2), df, y)
    return X @ np.linalg.qr(path.loadings[:, :size])[0]


def _coefficient_values(beta: Any, curves: Curves) -> Array:
    if kind_of(beta) in ("grid", "basis", "frame"):
        return read_curves(beta, fitted=curves.layout, owner="the test").values[0]
    if callable(beta):
        return read_curves([np.broadcast_to(beta(curves.axis), curves.axis.shape)]).values[0]
    values: Any = np.full(len(curves.axis), beta) if np.ndim(beta) == 0 else beta
    row = values.expand_dims("sample") if kind_of(values) == "xarray" else [values]
    return read_curves(row, fitted=curves.layout, owner="beta").values[0]


def _gls_pvalue(
    study: StudyDesign, points: Array, y: Array, residuals: Array, fitted: bool
) -> float:
    """The bootstrap takes the errors as independent. If they are not, a plain bend must show."""
    if not residuals.any() or not needs_gls_test(study):
        return 0.0
    floor = GLSTest(study, y, points if fitted else None)
    leading = standardize(points @ principal_axes(points, _BENT_AXES)[0])
    if not fitted:
        return floor.of_scores(leading)
    line = standardize(y - residuals)
    bends = (np.column_stack([line**2, line**3]), leading**2)
    return floor.of_any(bends, own_slopes=False)


def linearity_test(
    X: CurvesLike,
    y: Target,
    *,
    n_bootstrap: int = 5000,
    basis: str = "pls",
    n_components: int | None = None,
    beta: "CurvesLike | Callable[[Array], ArrayLike] | None" = None,
    exact: bool | None = None,
    argvals: Argvals = None,
    groups: Groups = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> LinearityResult:
    """Test the functional linear model y = a + integral of X(t) beta(t) dt + error.

    It is the projected Cramér-von Mises test of García-Portugués et al. (2014).

    Args:
        X: Curves.
        y: A numeric response.
        n_bootstrap: Wild bootstrap draws.
        basis: "pls", "pca" or "bspline".
        n_components: The size of the basis; by default chosen by a small-sample BIC.
        beta: Test this one coefficient function instead of any: values on the axis, a curve, a
            function or a number (0 tests for no effect). "pls" then gives way to "pca", since the
            representation must not depend on y.
        exact: By default the O(n^3) statistic is used up to 1,500 samples, and a sample of
            directions beyond. True is refused past 5,000.
        argvals: The axis, where X is a bare array.
        groups: Labels of samples or of batches, or a `StudyDesign`.
        random_state: The seed of the bootstrap.
        n_jobs: Threads; by default every core.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> linearity_test(tecator.curves, tecator.table["fat"]).pvalue < 0.05
        True
    """
    check_count("n_bootstrap", n_bootstrap)
    check_count("n_components", n_components, optional=True)
    check_choice("basis", basis, ("pls", "pca", "bspline"))
    owner = "linearity_test"
    data = read_curve_set(
        X, y, groups, None, numeric_response, least=MIN_SAMPLES, owner=owner, argvals=argvals
    )
    samples, curves = data.averaged.heavy(MIN_SAMPLES), Curves(data.values, data.curve_layout)
    values, response = samples.values, samples.response
    n, weights = len(values), quadrature_weights(curves.axis)
    exact = n <= pcvm.EXACT_ROWS if exact is None else exact
    if exact and n > _MOST_EXACT:
        raise ValueError(
            f"The exact statistic needs {n**3 / 2:.0e} angles for {n} samples, and is limited to "
            f"{_MOST_EXACT:,} samples. Leave exact=None."
        )
    centered, spread = unit_spread(values)
    target, unit = unit_spread(response.values)
    if beta is not None:
        basis = "pca" if basis == "pls" else basis
        target = target - centered @ (weights * _coefficient_values(beta, curves)) * spread / unit
    centered *= np.sqrt(weights / weights.mean())
    if not varies(values).any():
        raise ValueError("The curves are all the same, so linearity cannot be tested.")

    with single_blas():
        points = _points(
            centered, curves.axis, target if beta is None else None, basis, n_components
        )
        design = np.full((n, 1), n**-0.5)
        if beta is None:
            design = np.hstack([design, _span(points)])
        residuals = beyond(target, design)
        if np.abs(residuals).max() < 1e-10:  # an exact fit leaves only rounding to test
            residuals[:] = 0
        run = pcvm.exact_test if exact else pcvm.sampled_test
        rng = generator(random_state)
        statistic, null = run(points, residuals, design, n_bootstrap, rng, n_jobs)
        floor = _gls_pvalue(samples.design, points, target, residuals, beta is None)
        if (subjects := subjects_of(samples.design)) is not None and are_enough(subjects):
            flipped = pcvm.clustered_pvalue(points, residuals, design, subjects, n_bootstrap, rng)
            floor = max(floor, flipped)
    pvalue = max(floor, float(1 + (null >= statistic).sum()) / (1 + n_bootstrap))
    statistic = statistic * unit * unit  # unlike a power, a product may overflow to inf
    return LinearityResult(statistic, pvalue, basis, points.shape[1], n_bootstrap, exact)
