"""Forward selection for a curve as the response, with one decision for the whole of it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fdsel.additive.terms import Built, linear_term, scores_term
from fdsel.curves.covariates import Covariate
from fdsel.curves.response import group_sums
from fdsel.forward.catalogue import Catalogue
from fdsel.forward.forms import SCORE_BASIS, Form
from fdsel.forward.selection import Selection
from fdsel.numerics.arrays import Array, Indices, Mask, beyond, standardize
from fdsel.numerics.gam.penalized_curves import functional_f_pvalue
from fdsel.numerics.pca import principal_axes
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize

_TESTED = (1, 3, 10)  # principal components of a candidate curve
_MOST_SMOOTHS = 4  # of its leading scores, as in Febrero-Bande et al. (2019)
_TESTED_BENDS = 2  # the smoothest functions of a smooth
_RESIDUAL_SCORES = 30
_ALIASED = 1e-6


class _Columns(NamedTuple):
    """A candidate's `straight` columns, of which so many `sizes` are tested, and its `bends`."""

    straight: Array
    sizes: list[int]
    bends: Array


def _bends(smooths: Iterable[Built], n: int) -> Array:
    smoothest = (x.columns[:, 1 + np.argsort(x.penalties[0][1:])[:_TESTED_BENDS]] for x in smooths)
    return np.hstack([np.empty((n, 0)), *smoothest])


def _smooth_count(catalogue: Catalogue) -> int:
    return min(_MOST_SMOOTHS, catalogue.components.count, catalogue.count // (2 * SCORE_BASIS))


def _columns(catalogue: Catalogue) -> _Columns:
    n = len(catalogue.covariate.values)
    if catalogue.covariate.values.ndim == 1:
        plain, *smooth = (form.built for form in catalogue.simple_forms)
        return _Columns(plain.columns, [plain.columns.shape[1]], _bends(smooth, n))
    scores = catalogue.components
    straight = standardize(scores.values[:, : max(1, catalogue.count // 4)])
    sizes = sorted({min(size, straight.shape[1]) for size in _TESTED})
    return _Columns(straight, sizes, _bends(scores.smooths(_smooth_count(catalogue)), n))


def _form(catalogue: Catalogue, smooth: bool) -> Form:
    """A curve or block enters with all its principal scores, as the fit will shrink them."""
    if catalogue.covariate.values.ndim == 1:
        return catalogue.simple_forms[smooth]
    scores = catalogue.components
    leading = scores.smooths(_smooth_count(catalogue) if smooth else 0)
    parts = [*leading, *map(linear_term, scores.values.T[len(leading) :])]
    built = scores_term(parts, scores.center, scores.analysis)
    return Form("smooth" if smooth else "linear", built, "ridge", scores.count)


class _Residuals:
    """What least squares on some columns leaves of Y, and the test of further columns.

    The tests see every point at unit variance (Zhang and Liang 2014), so an effect where the
    curves vary little counts too. `units` are the independent groups of rows, if there are any.
    """

    def __init__(
        self, Y: Array, widths: Array, columns: Array, size: EffectiveSize, units: Indices | None
    ) -> None:
        self.size, self.units, self.span = size, units, np.empty((len(Y), 0))
        self.span = self._beyond(columns)
        left = beyond(rooted := size.rooted(Y), self.span)
        self.squares, self.df = np.sum(left**2, axis=0), len(Y) - self.span.shape[1]
        live = self.squares > _ALIASED**4 * np.sum(rooted**2, axis=0)
        scaled = left[:, live] * np.sqrt(widths[live] / self.squares[live])
        self.scores = scaled @ principal_axes(scaled, _RESIDUAL_SCORES)[0] if live.any() else scaled

    def _beyond(self, columns: Array) -> Array:
        left = beyond(self.size.rooted(columns), self.span)
        axes, sizes, _ = np.linalg.svd(left, full_matrices=False)
        return axes[:, sizes > _ALIASED * np.sqrt(len(left))]

    def pvalue(self, columns: Array) -> float:
        """By the functional F test. Where there are units, it tests the mean of their scores."""
        axes = self._beyond(columns)
        if not (self.scores.size and 0 < axes.shape[1] < self.df - 1):
            return 1.0
        if self.units is None:
            gain, eigenvalues = np.sum((axes.T @ self.scores) ** 2), np.sum(self.scores**2, axis=0)
            return functional_f_pvalue(gain, axes.shape[1], eigenvalues, self.df)
        count = len(sizes := np.bincount(self.units)[:, None])
        products = (axes[:, :, None] * self.scores[:, None]).reshape(len(axes), -1)
        sums = group_sums(products, self.units)
        # The model has taken some of the units' degrees of freedom, and so of their scatter.
        taken = np.sum(group_sums(self.span, self.units) ** 2 / sizes)
        mean = sums.mean(axis=0) * np.sqrt(max(1 - taken / count, 0))
        sums, gain = sums - sums.mean(axis=0) + mean, count * (mean @ mean)
        gram = sums @ sums.T if count < sums.shape[1] else sums.T @ sums
        return functional_f_pvalue(gain, 1, np.linalg.eigvalsh(gram).clip(0), count)


class CurveSearch(Selection):
    """Distance correlation orders the candidates, and the first to pass its test enters.

    The columns of Y stand for so much of the axis as `widths` says.
    """

    def __init__(
        self,
        covariates: list[Covariate],
        Y: Array,
        widths: Array,
        design: StudyDesign,
        periods: Mapping[Hashable, float],
        alpha: float,
    ) -> None:
        self.size = EffectiveSize.of(design.weights, len(Y))
        super().__init__(covariates, design, self.size, periods, alpha)
        self.Y, self.widths = Y - Y.mean(axis=0), widths
        design = design.for_tests()
        plain = design.independent and design.replicates is None and design.weights is None
        self.units = None if plain else design.units
        self.columns = cache(lambda k: _columns(self.catalogues[k]))
        self.left = self.null = self._fitted({})

    def _fitted(self, chosen: Mapping[int, Form]) -> _Residuals:
        parts = [np.ones((len(self.Y), 1))]
        for k, form in chosen.items():
            straight, _, bends = self.columns(k)
            parts += [straight, bends] if form.shape == "smooth" else [straight]
        return _Residuals(self.Y, self.widths, np.hstack(parts), self.size, self.units)

    def _pvalue(self, k: int, left: _Residuals) -> float:
        """The best of its tests, with Bonferroni's correction for their number."""
        straight, sizes, bends = self.columns(k)
        tried = [straight[:, :size] for size in sizes]
        if bends.size:
            tried.append(np.hstack([straight[:, : -(-bends.shape[1] // _TESTED_BENDS)], bends]))
        return min(1.0, len(tried) * min(map(left.pvalue, tried)))

    def _enter(self, k: int) -> None:
        """As a smooth, if its bends add to its lines and to the other covariates."""
        self.chosen[k] = _form(self.catalogues[k], False)
        self.left = self._fitted(self.chosen)
        if (bends := self.columns(k).bends).size and self.left.pvalue(bends) < self.alpha:
            self.chosen[k] = _form(self.catalogues[k], True)
            self.left = self._fitted(self.chosen)
        form = self.chosen[k]
        self.rows[k] |= {"form": form.shape, "basis": form.basis, "size": form.size}

    def _residuals(self) -> Array:
        scores = self.left.scores if self.left.scores.size else np.zeros((len(self.Y), 1))
        return scores / self.size.rooted(np.ones((len(scores), 1)))

    def _worth_trying(
        self, dcor: Array, pvalues: Array, open_: Mask, scalars: Indices
    ) -> Iterator[int]:
        for k in np.argsort(-np.where(open_, dcor.round(12), -np.inf), kind="stable").tolist():
            if open_[k]:
                pvalue = min(1.0, open_.sum() * self._pvalue(k, self.left))
                self.rows[k]["partial_pvalue"] = pvalue
                if pvalue < self.alpha:
                    yield k

    def _try(self, k: int, forced: bool, rivals: int) -> bool:
        pvalue = self._pvalue(k, self.left)
        self._enter(k)
        unexplained = (self.left.squares @ self.widths) / (self.null.squares @ self.widths)
        self._note_verdict(k, pvalue, 1 - unexplained, True, forced)
        return True

    def _revisit(self, forced: Sequence[int]) -> None:
        for k in list(self.chosen)[:-1]:
            others = self._fitted({j: form for j, form in self.chosen.items() if j != k})
            if k in forced or self._pvalue(k, others) < self.alpha:
                self._enter(k)
            else:
                self._drop(k)
