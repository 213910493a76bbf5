"""The shrunk additive model of a curve, on covariates whose forms are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdsel.additive.terms import Built
from fdsel.curves.gridding import Gridded
from fdsel.curves.response import group_means
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.gam.penalized_curves import CurveFit, curve_penalties, fit_curves
from fdsel.numerics.gam.smoothness import Penalty
from fdsel.numerics.holes.gaussian_model import GaussianModel
from fdsel.numerics.pca import principal_axes
from fdsel.numerics.regression.functions import LinearModel
from fdsel.prediction.filling import CurveImputation
from fdsel.prediction.heads import Uncertainty
from fdsel.prediction.terms import Additive, LinearTerm, SmoothTerm
from fdsel.preprocessing.holes import curve_input
from fdsel.study.design import StudyDesign
from fdsel.study.effective_size import EffectiveSize

_EM_ROUNDS = 5
_RESIDUAL_SCORES = 30


def _law(curves: Gridded, values: Array, design: StudyDesign) -> GaussianModel:
    item = curve_input("y", "curve", replace(curves, values=values), design.replicates)[0]
    assert isinstance(item.filling, CurveImputation)
    return item.filling.law


def filled(curves: Gridded, values: Array, design: StudyDesign) -> Array:
    """`values` on the grid of `curves`, with their expectation in the holes."""
    if not (holes := np.isnan(values)).any():
        return values
    return np.where(holes, _law(curves, values, design).fill(values), values)


def _penalty(parts: Sequence[Built]) -> Penalty:
    """One parameter shrinks a covariate's straight part, and one each of its smooths.

    The scores of a curve pay in inverse proportion to their variance: that is ridge regression on
    the curve itself.
    """
    weights, owners, count = [], [], 0
    for part in parts:
        given = np.split(np.concatenate(part.penalties), np.cumsum([x.width for x in part.terms]))
        lines = [x.line if isinstance(x, SmoothTerm) else x for x in part.terms]
        scales = [x.scale if isinstance(x, LinearTerm) else 1.0 for x in lines]
        straight = count
        for bends, scale in zip(given, scales, strict=False):
            count += bool(bends.any())
            weights.append(np.where(bends > 0, bends, (max(scales) / scale) ** 2))
            owners.append(np.where(bends > 0, count, straight))
        count += 1
    return Penalty(np.arange(sum(map(len, owners))), np.hstack(weights), np.hstack(owners))


@dataclass(frozen=True)
class CurveModel:
    """The fit of `parts` to curves. `X` is their centred columns, and `weights` are the rows'."""

    parts: Sequence[Built]
    function: Additive
    fit: CurveFit
    X: Array
    weights: Array
    penalties: Array
    residuals: Array
    units: Indices

    @property
    def spans(self) -> list[slice]:
        """The columns of each part."""
        ends = np.cumsum([0, *(part.columns.shape[1] for part in self.parts)]).tolist()
        return [*map(slice, ends, ends[1:])]

    def unit_sums(self, columns: Array, errors: Array) -> Array:
        """(units, columns, points): each unit's weighted sum of columns times errors."""
        products = (self.weights[:, None] * columns)[:, :, None] * errors[:, None]
        means = group_means(products.reshape(len(errors), -1), self.units)
        return (means * np.bincount(self.units)[:, None]).reshape(-1, *products.shape[1:])

    def uncertainty(self) -> Uncertainty:
        """For errors of unit variance: the cluster-robust sandwich, plus the bias of shrinkage.

        With independent rows, its expectation is the Bayesian covariance (Wood 2006).
        """
        n, count = len(self.X), self.units.max() + 1
        errors = self.residuals / (np.sqrt(np.mean(self.residuals**2, axis=0)) + 1e-300)
        if errors.any():
            errors = errors @ principal_axes(errors, _RESIDUAL_SCORES)[0]
            errors /= np.sqrt(np.sum(errors**2) / n)
        inverse = self.fit.inverse
        influence = np.column_stack([np.full(n, 1 / self.weights.sum()), self.X @ inverse])
        sums = self.unit_sums(influence, errors).transpose(1, 0, 2).reshape(len(inverse) + 1, -1)
        covariance = sums @ sums.T * count / max(count - 1, 1)
        covariance[1:, 1:] += inverse * self.penalties @ inverse
        return Uncertainty(covariance, max(1.0, min(count, n - self.fit.edf.sum()) - 1.0))


def fit_model(parts: Sequence[Built], curves: Gridded, Y: Array, design: StudyDesign) -> CurveModel:
    """`Y` is the `curves`, filled. Their holes are filled anew around the fit, as in EM."""
    weights = design.row_weights / np.bincount(design.samples)[design.samples]
    size = EffectiveSize.of(np.bincount(design.samples, weights), design.n_samples)
    weights = weights * size.count / weights.sum()
    X, root = np.hstack([Y[:, :0], *(part.columns for part in parts)]), np.sqrt(weights)[:, None]
    X = X - (center := weights @ X / size.count)
    widths = np.sqrt(quadrature_weights(curves.layout.axis))
    holes, law = np.isnan(curves.values), None
    for _ in range(_EM_ROUNDS):
        level, penalties = weights @ Y / size.count, np.empty(0)
        seen = root * (Y - level)
        if parts:
            unit = np.abs(seen).max() * widths.max() or 1.0
            penalties = curve_penalties(root * X, seen * widths / unit, _penalty(parts), size.count)
        fit = fit_curves(root * X, seen, penalties)
        fitted = level + X @ fit.slopes
        if not (parts and holes.any()):
            break
        law = law or _law(curves, curves.values - fitted, design)
        Y = np.where(holes, fitted + law.fill(curves.values - fitted), Y)
    terms = tuple(term for part in parts for term in part.terms)
    function = Additive(terms, LinearModel(center, fit.slopes, level))
    return CurveModel(parts, function, fit, X, weights, penalties, Y - fitted, design.units)
