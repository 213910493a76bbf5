"""The shrunk additive model of a curve, on covariates whose forms are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdsel.additive.terms import Built
from fdsel.curves.gridding import Gridded
from fdsel.curves.response import group_sums
from fdsel.forward.screen import POWERS, WIDEST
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


def _penalty(parts: Sequence[Built], power: float) -> Penalty:
    """One parameter shrinks a covariate's straight part, and one each of its smooths.

    A curve's scores pay by a `power` of their inverse variance. The power 1 is ridge regression on
    the curve, and a higher one prefers a smoother coefficient surface.
    """
    weights, owners, count = [], [], 0
    for part in parts:
        given = np.split(np.concatenate(part.penalties), np.cumsum([x.width for x in part.terms]))
        lines = [x.line if isinstance(x, SmoothTerm) else x for x in part.terms]
        scales = [x.scale if isinstance(x, LinearTerm) else 1.0 for x in lines]
        straight = count
        for bends, scale in zip(given, scales, strict=False):
            count += bool(bends.any())
            weights.append(
                np.where(bends > 0, bends, min((max(scales) / scale) ** (2 * power), WIDEST))
            )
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

    def unit_sums(self, scores: Array) -> Array:
        """The weighted sums of each unit's rows."""
        return group_sums(self.weights[:, None] * scores, self.units)

    def uncertainty(self) -> Uncertainty:
        """For errors of unit variance: the cluster-robust sandwich, plus the bias of shrinkage.

        With independent rows, its expectation is the Bayesian covariance (Wood 2006).
        """
        n, count = len(self.X), self.units.max() + 1
        errors = self.residuals / (np.sqrt(np.mean(self.residuals**2, axis=0)) + 1e-300)
        if errors.any():
            errors = errors @ principal_axes(errors, _RESIDUAL_SCORES)[0]
            errors /= np.sqrt(np.sum(errors**2) / n)
        if count == n:  # then only the size of each row's errors matters
            errors = np.linalg.norm(errors, axis=1, keepdims=True)
        inverse = self.fit.inverse
        influence = np.column_stack([np.full(n, 1 / self.weights.sum()), self.X @ inverse])
        sums = (self.unit_sums(influence * score[:, None]) for score in errors.T)
        covariance = np.sum([x.T @ x for x in sums], axis=0) * count / max(count - 1, 1)
        covariance[1:, 1:] += inverse * self.penalties @ inverse
        return Uncertainty(covariance, max(1.0, min(count, n - self.fit.edf.sum()) - 1.0))


def fit_model(parts: Sequence[Built], curves: Gridded, Y: Array, design: StudyDesign) -> CurveModel:
    """`Y` is the `curves`, filled. Their holes are filled anew around the fit, as in EM."""
    weights = design.row_weights / design.scans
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
            powers = POWERS if any(part.scores for part in parts) else POWERS[:1]
            weighed = (root * X, seen * widths / unit)
            tried = (curve_penalties(*weighed, _penalty(parts, k), size.count) for k in powers)
            penalties = min(tried, key=lambda trial: round(trial[0], 6))[1]
        fit = fit_curves(root * X, seen, penalties)
        fitted = level + X @ fit.slopes
        if not (parts and holes.any()):
            break
        law = law or _law(curves, curves.values - fitted, design)
        Y = np.where(holes, fitted + law.fill(curves.values - fitted), Y)
    units = design.for_tests().units
    terms = tuple(term for part in parts for term in part.terms)
    function = Additive(terms, LinearModel(center, fit.slopes, level))
    return CurveModel(parts, function, fit, X, weights, penalties, Y - fitted, units)
