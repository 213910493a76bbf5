"""The forms in which a covariate can enter.

A curve has dozens. Plain least squares screens them all, and only the best few are fitted.
"""

from functools import cached_property, lru_cache

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.additive.terms import cyclic_term, factor_term, linear_term, smooth_term
from fdsel.curves.covariates import Covariate
from fdsel.dependence.variables import coordinate_weights
from fdsel.forward.forms import SCORE_BASIS, Form, Scores
from fdsel.forward.points import Points
from fdsel.forward.screen import ScoreTest
from fdsel.numerics.arrays import Array, center_and_scale, standardize
from fdsel.numerics.axis.bases import fixed_basis, pca_basis
from fdsel.numerics.regression.pls import pls_degrees_of_freedom, pls_path
from fdsel.study.effective_size import EffectiveSize

_SCALAR_BASIS, _HARMONICS = 8, 4
_MOST_SHRUNK, _MOST_PCA, _MOST_PLS, _MOST_SMOOTHS = 30, 20, 6, 6
_PROBES = (3, 10)  # principal components
_FIXED_SIZES = {"bspline": (4, 6, 10), "fourier": (3, 5, 9)}


@lru_cache(maxsize=24)
def _fixed_analysis(name: str, axis: bytes, size: int) -> Array:
    """Curves often share an axis, and so their fixed bases."""
    return fixed_basis(name, np.frombuffer(axis), size).analysis


class Catalogue:
    """The forms of one covariate. Whatever does not depend on the model is built once."""

    def __init__(
        self,
        covariate: Covariate,
        period: float | None,
        effective: EffectiveSize,
        heavy: Array | slice,
    ) -> None:
        self.covariate, self.period, self.heavy = covariate, period, heavy
        self.weights, self.count = effective.weights, int(effective.count)

    @cached_property
    def simple_forms(self) -> list[Form]:
        """Of a scalar or a factor: the plainest, and then any smooth."""
        x = self.covariate.values
        if self.covariate.column.kind == "factor":
            return [Form("factor", factor_term(x))]
        if self.period is not None:
            harmonics = int(
                np.clip(min(len(np.unique(x % self.period)) // 2, self.count // 10), 1, _HARMONICS)
            )
            return [Form("cyclic", cyclic_term(x, self.period, harmonics))]
        smooth = smooth_term(x, min(_SCALAR_BASIS, self.count // 5))
        curved = [Form("smooth", smooth)] if smooth.columns.shape[1] > 1 else []
        return [Form("linear", linear_term(x)), *curved]

    @cached_property
    def components(self) -> Scores:
        """The principal components of a curve, or of a block's standardised columns."""
        x = self.covariate.values
        p, most = x.shape[1], max(1, min(_MOST_SHRUNK, self.count // 3))
        if self.covariate.column.kind == "curve":
            basis = pca_basis(x, coordinate_weights(self.covariate), most, self.weights)
            center, analysis = basis.center, basis.analysis
        else:
            center, scale = center_and_scale(x[self.heavy])
            analysis = (
                pca_basis(x / scale, np.ones(p), most, self.weights).analysis / scale[:, None]
            )
        return Scores("pca", (x - center) @ analysis, center, analysis)

    @cached_property
    def _bases(self) -> list[Scores]:
        """The leading principal components, then the fixed bases."""
        x, layout, pca = self.covariate.values, self.covariate.column.layout, self.components
        p, bases = x.shape[1], []
        most = max(1, min(_MOST_PCA, self.count // 5))
        if self.covariate.column.kind == "curve" and layout is not None:
            for name, sizes in _FIXED_SIZES.items():
                usable = [size for size in sizes if size <= min(most, p // 2)]
                bases += [(name, _fixed_analysis(name, layout.axis.tobytes(), q)) for q in usable]
        elif p <= most:
            bases.append(("columns", np.eye(p)))
        centered = x - pca.center
        return [
            Scores("pca", pca.values[:, :most], pca.center, pca.analysis[:, :most]),
            *(Scores(name, centered @ analysis, pca.center, analysis) for name, analysis in bases),
        ]

    @cached_property
    def _points(self) -> Points | None:
        column = self.covariate.column
        if column.kind != "curve" or column.layout is None:
            return None
        return Points(self.covariate.values, column.layout.axis, self.heavy)

    def _pls(self, pca: Scores, screen: ScoreTest) -> list[Scores]:
        """PLS on what the model leaves of the response, within the principal components."""
        left = screen.beyond(pca.values / np.abs(pca.values).max())
        path = pls_path(left, screen.residuals, min(_MOST_PLS, pca.count - 1))
        if not len(path.slopes):
            return []
        turn = path.rotations
        scores = Scores("pls", pca.values @ turn, pca.center, pca.analysis @ turn)
        axes, singular, _ = np.linalg.svd(left, full_matrices=False)
        main = screen.residuals @ path.slopes[0]
        scores.costs = pls_degrees_of_freedom(singular, main @ axes, scores.count)
        scores.searched = pca.count
        return [scores]

    def partial_pvalue(self, screen: ScoreTest) -> float:
        """The test that it adds anything straight to the model. For all but plain scalars."""
        if self.covariate.values.ndim == 1:
            return screen.pvalue(self.simple_forms[0].built.columns)
        scores = standardize(self.components.values)
        sizes = {min(size, scores.shape[1], max(1, screen.room // 3)) for size in _PROBES}
        return min(1.0, len(sizes) * min(screen.pvalue(scores[:, :size]) for size in sizes))

    def forms(self, growth: Growth) -> tuple[list[Form], int]:
        """The forms worth fitting next to the current model, and how many were looked at."""
        if self.covariate.values.ndim == 1:
            return self.simple_forms, len(self.simple_forms)
        screen, pca = ScoreTest(growth), self.components
        linear, smooth, tried = [], [], 0
        for scores in [*self._bases, *self._pls(self._bases[0], screen)]:
            smallest = 1 if scores.basis in ("pca", "pls") else scores.count  # only those nest
            sizes = np.arange(smallest, scores.count + 1)
            bic = screen.bic(scores.values, sizes, scores.costs[sizes - 1])
            linear.append((bic.min(), scores, int(sizes[bic.argmin()])))
            tried += len(sizes)
            sizes = sizes[sizes <= min(_MOST_SMOOTHS, growth.room // (2 * SCORE_BASIS))]
            if len(sizes) and scores.basis not in _FIXED_SIZES:
                bic = scores.smooth_bic(screen, sizes)
                smooth.append((bic.min(), scores, int(sizes[bic.argmin()])))
                tried += len(sizes)
        _, scores, size = min(linear, key=lambda entry: entry[0])
        forms = [scores.form("linear", size), *(s.form("smooth", k) for _, s, k in smooth)]
        if self._points is not None:
            forms += self._points.forms(screen, min(entry[0] for entry in linear + smooth))
        if (count := min(pca.count, growth.room // 2)) > 2:
            penalties = screen.penalties(pca.values[:, :count])
            forms.append(pca.shrunk_form("linear", 0, penalties))
            if smooth and (size := smooth[0][2]) < count:
                forms += [pca.shrunk_form(shape, size, penalties) for shape in ("linear", "smooth")]
        return forms, tried
