"""The forms in which a covariate can enter.

A curve has dozens. Plain least squares screens them all, and only the best few are fitted.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.additive.terms import (
    Built,
    cyclic_term,
    factor_term,
    linear_term,
    scores_term,
    smooth_term,
)
from fdsel.curves.covariates import Covariate
from fdsel.dependence.variables import coordinate_weights
from fdsel.numerics.arrays import Array, center_and_scale
from fdsel.numerics.axis.bases import fixed_basis, pca_basis
from fdsel.numerics.regression.pls import pls_degrees_of_freedom, pls_path

_SCALAR_BASIS, _SCORE_BASIS, _HARMONICS = 8, 5, 4
_MOST_PCA, _MOST_PLS, _MOST_SMOOTHS = 20, 6, 6
_FIXED_SIZES = {"bspline": (4, 6, 10), "fourier": (3, 5, 9)}


@dataclass(frozen=True)
class Form:
    """One way to enter. PLS looks at the response, so it owes `extra_df` beyond its columns.

    In the entry test it owes `extra_test_df`: every direction that it could have taken.
    """

    shape: str  # "linear", "smooth", "cyclic" or "factor"
    built: Built
    basis: str = ""
    size: int = 1
    extra_df: float = 0.0
    extra_test_df: float = 0.0


@lru_cache(maxsize=24)
def _fixed_analysis(name: str, axis: bytes, size: int) -> Array:
    """Curves often share an axis, and so their fixed bases."""
    return fixed_basis(name, np.frombuffer(axis), size).analysis


class _Scores:
    """Scores of a curve or block, as candidates for nested sets of terms."""

    def __init__(self, basis: str, centered: Array, center: Array, analysis: Array) -> None:
        self.basis, self.center, self.analysis = basis, center, analysis
        self.values = centered @ analysis
        self.count = analysis.shape[1]
        self.costs = np.arange(1.0, self.count + 1)  # degrees of freedom of each size
        self.searched = 0
        self._smooths: list[Built] = []

    def smooths(self, size: int) -> list[Built]:
        for z in self.values.T[len(self._smooths) : size]:
            self._smooths.append(smooth_term(z, _SCORE_BASIS))
        return self._smooths[:size]

    def form(self, shape: str, size: int) -> Form:
        lines = map(linear_term, self.values.T[:size])
        parts = self.smooths(size) if shape == "smooth" else list(lines)
        built = scores_term(parts, self.center, self.analysis[:, :size])
        extra = self.costs[size - 1] - size
        return Form(shape, built, self.basis, size, extra, max(0, self.searched - size))


class _Screen:
    """The BIC of adding columns to the current model by plain least squares."""

    def __init__(self, growth: Growth) -> None:
        self.span = growth.factor.basis if growth.factor else np.linalg.qr(growth.design)[0].T
        self.residuals = self.beyond(growth.residuals())
        self.outputs, self.room = len(growth.model.fit.coefficients), growth.room

    def beyond(self, columns: Array) -> Array:
        return columns - self.span.T @ (self.span @ columns)

    def bic(self, columns: Array, ends: Array, df: Array) -> Array:
        """For the first `ends[k]` columns, which cost `df[k]`."""
        n, total = len(columns), np.sum(self.residuals**2) + 1e-300
        axes, triangle = np.linalg.qr(
            self.beyond(columns / np.abs(columns).max(axis=0).clip(1e-300))
        )
        gains = ((axes.T @ self.residuals) ** 2).sum(axis=1) * (np.abs(triangle.diagonal()) > 1e-8)
        left = np.maximum(1 - np.cumsum(gains)[np.minimum(ends, len(gains)) - 1] / total, 1e-12)
        small_sample = n / np.maximum(self.room - df, 1e-3)
        return self.outputs * (n * np.log(left) + np.log(n) * df * small_sample)


class Catalogue:
    """The forms of one covariate. Whatever does not depend on the model is built once."""

    def __init__(self, covariate: Covariate, period: float | None) -> None:
        self.covariate, self.period = covariate, period

    @cached_property
    def _simple_forms(self) -> list[Form]:
        x = self.covariate.values
        if self.covariate.column.kind == "factor":
            return [Form("factor", factor_term(x))]
        if self.period is not None:
            harmonics = int(
                np.clip(min(len(np.unique(x % self.period)) // 2, len(x) // 10), 1, _HARMONICS)
            )
            return [Form("cyclic", cyclic_term(x, self.period, harmonics))]
        smooth = smooth_term(x, min(_SCALAR_BASIS, len(x) // 5))
        curved = [Form("smooth", smooth)] if smooth.columns.shape[1] > 1 else []
        return [Form("linear", linear_term(x)), *curved]

    @cached_property
    def _bases(self) -> list[_Scores]:
        """Principal components first, then the fixed bases."""
        x, layout = self.covariate.values, self.covariate.column.layout
        (n, p), (center, scale) = x.shape, center_and_scale(x)
        curve, most = self.covariate.column.kind == "curve", max(1, min(_MOST_PCA, n // 5))
        if curve and layout is not None:
            found = [("pca", pca_basis(x, coordinate_weights(self.covariate), most).analysis)]
            for name, sizes in _FIXED_SIZES.items():
                usable = [size for size in sizes if size <= min(most, p // 2)]
                found += [(name, _fixed_analysis(name, layout.axis.tobytes(), q)) for q in usable]
        else:
            found = [("pca", pca_basis(x / scale, np.ones(p), most).analysis / scale[:, None])]
            if p <= most:
                found.append(("columns", np.eye(p)))
        centered = x - center
        return [_Scores(name, centered, center, analysis) for name, analysis in found]

    def _pls(self, pca: _Scores, screen: _Screen) -> list[_Scores]:
        """PLS on what the model leaves of the response, within the principal components."""
        left = screen.beyond(pca.values / np.abs(pca.values).max())
        path = pls_path(left, screen.residuals, min(_MOST_PLS, pca.count - 1))
        if not len(path.slopes):
            return []
        scores = _Scores("pls", pca.values, pca.center, path.rotations)
        scores.analysis, scores.searched = pca.analysis @ path.rotations, pca.count
        axes, singular, _ = np.linalg.svd(left, full_matrices=False)
        main = screen.residuals @ path.slopes[0]
        scores.costs = pls_degrees_of_freedom(singular, main @ axes, scores.count)
        return [scores]

    def forms(self, growth: Growth) -> tuple[list[Form], int]:
        """The forms worth fitting next to the current model, and how many were looked at."""
        if self.covariate.values.ndim == 1:
            return self._simple_forms, len(self._simple_forms)
        screen = _Screen(growth)
        linear, finalists, tried = [], [], 0
        for scores in [*self._bases, *self._pls(self._bases[0], screen)]:
            nested = scores.basis in ("pca", "pls")
            sizes = np.arange(1, scores.count + 1)[slice(None) if nested else slice(-1, None)]
            bic = screen.bic(scores.values, sizes, scores.costs[sizes - 1])
            linear.append((bic.min(), scores, int(sizes[bic.argmin()])))
            tried += len(sizes)
            sizes = sizes[sizes <= min(_MOST_SMOOTHS, growth.room // (2 * _SCORE_BASIS))]
            if len(sizes) and scores.basis not in _FIXED_SIZES:
                parts = [part.columns for part in scores.smooths(sizes[-1])]
                ends = np.cumsum([part.shape[1] for part in parts])[sizes - 1]
                # Smoothing will spend about half of the curved columns.
                bic = screen.bic(
                    np.hstack(parts), ends, scores.costs[sizes - 1] + (ends - sizes) / 2
                )
                finalists.append(scores.form("smooth", int(sizes[bic.argmin()])))
                tried += len(sizes)
        _, scores, size = min(linear, key=lambda entry: entry[0])
        return [scores.form("linear", size), *finalists], tried
