"""The projected Cramer-von Mises statistic and its wild bootstrap (García-Portugués et al. 2014).

In every function `points` (n, q) are the curves in orthonormal coordinates, and `design` is an
orthonormal basis of what was regressed out of the `residuals`.
"""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.linalg.blas import strmm
from scipy.spatial.distance import cdist
from scipy.special import gamma

from fdsel.numerics.arrays import Array, Indices, blocks
from fdsel.numerics.jit import kernel
from fdsel.numerics.regression.sign_flips import sign_patterns
from fdsel.numerics.threads import thread_map

EXACT_ROWS = 1500
HALF_SPACES = 1024
_SQRT5 = 5**0.5
_LOW_CHANCE = (5 + _SQRT5) / 10  # of the golden-section weight (1 - sqrt 5) / 2

# arccos(c) = sqrt(1 - c) * polynomial(c) on [0, 1], to 1e-6; unlike libm's, this vectorises.
_C0, _C1, _C2, _C3, _C4, _C5 = (
    Chebyshev.interpolate(lambda c: np.arccos(c) / np.sqrt(1 - c), 5, (0, 1))
    .convert(kind=Polynomial)
    .coef.astype(np.float32)
)


@kernel
def _sum_arcsines(squared: Array, inverse: Array, first: int, step: int, out: Array) -> None:
    """For j < i, the sum over r of pi/2 less the angle at r, by the law of cosines."""
    one, right = np.float32(1), np.float32(np.pi / 2)
    for i in range(first, len(out), step):
        for j in range(i):
            total, side = np.float32(0), squared[i, j]
            for r in range(squared.shape[1]):
                cosine = (squared[i, r] + squared[j, r] - side) * inverse[i, r] * inverse[j, r]
                c = min(abs(cosine), one)
                factor = _C0 + c * (_C1 + c * (_C2 + c * (_C3 + c * (_C4 + c * _C5))))
                total += np.copysign(right - np.sqrt(one - c) * factor, cosine)
            out[i, j] = total


def angle_matrix(points: Array, n_jobs: int | None = None) -> Array:
    """A_ij: the sum over r of pi less the angle between x_i - x_r and x_j - x_r."""
    n = len(points)
    if points.shape[1] == 1:  # every angle is 0 or pi, where cosines are least precise
        below = (points <= points.T).astype(np.float64)
        return np.pi * (below @ below.T + below.T @ below)
    squared = cdist(points, points, "sqeuclidean")
    squared /= squared.max() or 1.0
    same = squared < 1e-20
    padded = np.zeros((2, n, -(-n // 32) * 32), np.float32)  # whole SIMD vectors
    padded[0, :, :n] = squared
    np.divide(1, np.sqrt(2 * padded[0, :, :n]), out=padded[1, :, :n], where=~same)
    lower, parts = np.zeros((n, n)), 1 + n // 100
    thread_map(lambda k: _sum_arcsines(padded[0], padded[1], k, parts, lower), range(parts), n_jobs)
    copies = same.sum(axis=1)
    angles = lower + lower.T + np.pi / 2 * (n + copies + copies[:, None])
    return np.where(same, np.pi * (n + copies), angles)


def _constant(points: Array) -> float:
    n, q = points.shape
    return float(np.pi ** (q / 2 - 1) / gamma(q / 2) / n**2)


def _unshrunk(residuals: Array, design: Array) -> Array:
    """Residuals are smaller than errors, by leverage; the bootstrap needs the errors' size."""
    return residuals / np.sqrt(np.maximum(1 - (design**2).sum(axis=1), 1e-3))


def exact_test(
    points: Array,
    residuals: Array,
    design: Array,
    draws: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> tuple[float, Array]:
    """The statistic and its bootstrap draws, in O(n^3)."""
    n = len(points)
    form = angle_matrix(points, n_jobs) * _constant(points)
    statistic = float(residuals @ form @ residuals)
    half = form @ design
    half -= design @ (design.T @ half) / 2
    form -= np.hstack([design, half]) @ np.hstack([half, design]).T
    errors = _unshrunk(residuals, design)
    form *= errors * errors[:, None]
    form.flat[:: n + 1] /= 2  # v'Kv is twice the same form in one triangle of K
    triangle = form.astype(np.float32).T

    def batch(job: tuple[slice, np.random.Generator]) -> Array:
        size = job[0].stop - job[0].start
        high = job[1].integers(0, 2**16, (size, n), np.uint16) >= round(_LOW_CHANCE * 2**16)
        weights = high * np.float32(_SQRT5) + np.float32((1 - _SQRT5) / 2)
        return 2 * np.einsum("ij,ji->i", weights, strmm(1.0, triangle, weights.T))

    parts = blocks(draws, 640)
    jobs = list(zip(parts, rng.spawn(len(parts)), strict=True))
    return statistic, np.concatenate(thread_map(batch, jobs, n_jobs))


def clustered_pvalue(
    points: Array,
    residuals: Array,
    design: Array,
    clusters: Indices,
    draws: int,
    rng: np.random.Generator,
) -> float:
    """The p-value where only `clusters` are independent: each one's residuals get one sign.

    It is the wild cluster bootstrap-t on a sample of half-spaces: a draw is regressed on `design`
    again, and divided by its clusters' squared sums. The residuals that get the signs are those of
    a fit without their cluster (MacKinnon, Nielsen and Webb 2023), as a fit absorbs its own slope.
    """
    directions, cuts = _half_spaces(points, rng)
    members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(np.bincount(clusters))[:-1])
    fitted = sum(design[rows].T @ (points[rows] @ directions <= cuts) for rows in members)
    parts = []
    for rows in members:
        basis, sides = design[rows], (points[rows] @ directions <= cuts) - design[rows] @ fitted
        others = np.linalg.pinv(np.eye(basis.shape[1]) - basis.T @ basis, 1e-9, hermitian=True)
        held_out = residuals[rows] + basis @ (others @ (residuals[rows] @ basis))
        products = np.column_stack([held_out, basis]).T @ sides
        gram = products @ products.T
        parts.append((residuals[rows] @ sides, products[0], gram, held_out @ basis))
    observed, sums, grams, pulls = map(np.array, zip(*parts, strict=True))
    signs = sign_patterns(len(members), draws, rng)[1:]
    refit = signs @ pulls
    lost = refit * (2 * signs @ grams[:, 0, 1:] - refit @ grams[:, 1:, 1:].sum(axis=0))
    null = np.sum((signs @ sums) ** 2, axis=1) / (np.sum(sums**2) - lost.sum(axis=1) + 1e-300)
    statistic = np.sum(observed.sum(axis=0) ** 2) / (np.sum(observed**2) + 1e-300)
    return float(1 + np.sum(null >= statistic)) / (1 + len(null))


def _half_spaces(points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random directions, and for each the position of a random point along it."""
    n, q = points.shape
    directions = rng.standard_normal((q, HALF_SPACES))
    inducing_points = points[np.argsort(points[:, 0])[rng.integers(n, size=HALF_SPACES)]]
    return directions, np.einsum("kq,qk->k", inducing_points, directions)


def sampled_test(
    points: Array,
    residuals: Array,
    design: Array,
    draws: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> tuple[float, Array]:
    """The same in O(n), from a sample of the half-spaces that the statistic averages over.

    The bootstrap sums over half-spaces are normal at this size, so the draws come from the
    eigenvalues of their covariance.
    """
    n, (directions, cuts) = len(points), _half_spaces(points, rng)
    errors, both = _unshrunk(residuals, design), np.column_stack([residuals, design])
    parts = blocks(n, max(2048, n // 64))

    def sums(rows: slice) -> Array:
        return both[rows].T @ (points[rows] @ directions <= cuts)

    totals = np.sum(thread_map(sums, parts, n_jobs), axis=0)

    def covariance(rows: slice) -> Array:
        left = (points[rows] @ directions <= cuts) - design[rows] @ totals[1:]
        left = (left * errors[rows, None]).astype(np.float32)
        return left.T @ left

    total = np.sum(thread_map(covariance, parts, n_jobs), axis=0, dtype=np.float64)
    spectrum = np.linalg.eigvalsh(total)
    scale = _constant(points) * 2 * np.pi * n / HALF_SPACES
    null = [
        rng.standard_normal((b.stop - b.start, HALF_SPACES)) ** 2 @ spectrum
        for b in blocks(draws, 1000)
    ]
    return float(scale * totals[0] @ totals[0]), scale * np.concatenate(null)
