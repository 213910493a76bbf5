"""What the data say of a linear curve's coefficient function, beside the rest of the model."""

from typing import NamedTuple

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.additive.noise import fit_noise
from fdsel.curves.options import check_range
from fdsel.forward.forms import Scores
from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.coefficient_band import Band, Projections

_FAINT = 1e-4  # a penalty's root that only keeps aliased columns apart


class CurveEvidence(NamedTuple):
    """The `evidence` is in units of the link over `unit`."""

    evidence: Projections
    unit: float


def curve_evidence(growth: Growth, index: int, components: Scores) -> CurveEvidence:
    """Weighted least squares on the principal scores, in place of the model's part `index`.

    The other terms stay free under their penalties, so their uncertainty enters the band.
    """
    model, noise, n = growth.model, fit_noise(growth), growth.effective.count
    others = np.delete(np.arange(growth.design.shape[1]), model.spans[index])
    working = growth.design @ model.fit.coefficients[0] + noise.residuals / noise.root
    size = np.abs(components.values).max(axis=0)
    table = np.column_stack([growth.design[:, others], components.values / size, working])
    table *= (noise.root / np.sqrt(noise.excess))[:, None]
    if noise.dependence is not None:
        table = noise.dependence.whiten(table)
    shrinkage = growth.shrinkage[others] / growth.inflation
    priors = np.eye(len(others), table.shape[1]) * np.maximum(np.sqrt(shrinkage), _FAINT)[:, None]
    triangle = np.asarray(np.linalg.qr(np.vstack([table, priors]), mode="r"))
    triangle = triangle[len(others) :, len(others) :]
    projections = triangle[:-1, :-1] @ (components.analysis * size).T
    df = None if model.known_scale else max(float(n - np.sum(shrinkage == 0)), 1.0)
    rest = max(triangle[-1, -1] ** 2, 1e-24)
    return CurveEvidence(Projections(projections, triangle[:-1, -1], rest, df), model.unit)


def band_ends(beta: Array, band: Band, level: float, simultaneous: bool) -> dict[str, Array]:
    """`beta`, `lower` and `upper`. The band is stretched where it would not hold the estimate."""
    check_range("level", level, 0.01, float(band.levels[-1]))
    factors = band.simultaneous if simultaneous else band.pointwise
    half = band.error * np.interp(np.log1p(-level), np.log1p(-band.levels[::-1]), factors[::-1])
    ends = np.minimum(band.center - half, beta), np.maximum(band.center + half, beta)
    return {"beta": beta, "lower": ends[0], "upper": ends[1]}
