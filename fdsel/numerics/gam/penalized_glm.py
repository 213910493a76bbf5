"""Penalised likelihood for counts, amounts and classes."""

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.numerics.gam.families import Family
from fdsel.numerics.gam.smoothness import PenalizedFit, Penalty, criterion_slopes, invert, minimize


def information(X: Array, weights: Array) -> Array:
    """X'WX for (n, m, m) weights, with the coefficients of each output together."""
    m, q = weights.shape[1], X.shape[1]
    total = np.empty((m, q, m, q))
    for a in range(m):
        for b in range(a + 1):
            total[a, :, b] = total[b, :, a] = (X.T * weights[:, a, b]) @ X
    return total.reshape(m * q, m * q)


def _row_forms(X: Array, matrix: Array) -> Array:
    """x_i' matrix[a, b] x_i for each row and pair of outputs."""
    (n, q), m = X.shape, len(matrix) // X.shape[1]
    rows = [(X @ part).reshape(n, m, q) for part in matrix.reshape(m, q, m * q)]
    return np.stack([np.einsum("nbq,nq->nb", part, X) for part in rows], axis=1)


def _newton(
    X: Array,
    y: Array,
    counts: Array,
    family: Family,
    shrinkage: Array,
    start: Array,
    tolerance: float,
) -> tuple[Array, Array, Array, float]:
    """The coefficients, means, inverse Hessian and its log determinant at the penalised optimum."""

    def objective(beta: Array) -> tuple[float, Array]:
        mean = family.mean(X @ beta.reshape(family.outputs, -1).T)
        return family.deviance(y, mean, counts) + shrinkage @ beta**2, mean

    beta, (value, mean) = start, objective(start)
    for _ in range(100):
        hessian = information(X, family.weights(mean) * counts[:, None, None])
        hessian.flat[:: len(beta) + 1] += shrinkage
        V, log_det = invert(hessian)
        gradient = (family.score(y, mean).T * counts @ X).ravel() - shrinkage * beta
        step = V @ gradient
        for length in 0.5 ** np.arange(30):
            trial, trial_mean = objective(beta + length * step)
            if trial <= value + 1e-12 * abs(value):
                beta, value, mean = beta + length * step, trial, trial_mean
                break
        if step @ gradient < tolerance:
            break
    return beta, mean, V, log_det


def fit_glm(
    X: Array,
    y: Array,
    family: Family,
    penalty: Penalty,
    rho: Array,
    start: Array,
    *,
    ridge: float,
    reml: bool,
    tolerance: float,
    scale: float = 1.0,
    inflation: float = 1.0,
    counts: Array | None = None,
) -> PenalizedFit:
    """Fit with rho chosen by Laplace REML (Wood 2011) or UBRE.

    Column 0 is the intercept, which has no ridge.
    The gradient in rho is exact, changing weights included; the Hessian holds them fixed.
    The variance is `scale` times the family's. In choosing rho, `inflation` rows count as one.
    A row is in the likelihood `counts` times.
    """
    (n, q), m = X.shape, family.outputs
    counts = np.ones(n) if counts is None else counts
    columns = (penalty.columns + q * np.arange(m)[:, None]).ravel()
    weights, owners = np.tile(penalty.weights, m), np.tile(penalty.owners, m)
    membership = np.tile(penalty.membership, m)
    fixed = np.tile(np.r_[0.0, np.full(q - 1, ridge)], m) + 1e-10
    latest, noise = start.ravel(), scale * inflation

    def evaluate(rho: Array) -> tuple[float, tuple]:
        nonlocal latest
        d, shrinkage = weights * np.exp(rho)[owners], fixed.copy()
        shrinkage[columns] += d
        latest, mean, V, log_det = _newton(
            X, y, counts, family, shrinkage, latest, scale * tolerance**2
        )
        root = np.sqrt(d)
        P, u = V[columns][:, columns] * root * root[:, None], root * latest[columns]
        deviance = family.deviance(y, mean, counts) + fixed @ latest**2
        if reml:
            score = ((deviance + u @ u) / noise + log_det - np.log(d).sum()) / 2
        else:
            score = deviance / (2 * noise) + m * q - P.trace()
        return score, (latest, mean, V, P, u, root, deviance, score)

    def slopes(state: tuple) -> tuple[Array, Array]:
        _, mean, V, P, u, root, _, _ = state
        gradients, cost = criterion_slopes(P, u, membership, reml), 0.5 if reml else 1.0
        reach = V[:, columns] * root
        forms = _row_forms(X, V if reml else reach @ reach.T)
        through_weights = (family.weight_slope(mean, forms).T * counts @ X).ravel()
        complexity = gradients.complexity - membership @ (through_weights @ reach * u)
        hessian = gradients.misfit_hessian / (2 * noise) + cost * gradients.complexity_hessian
        return gradients.misfit / (2 * noise) + cost * complexity, hessian

    rho, (beta, _, V, P, _, _, deviance, score) = minimize(evaluate, slopes, rho, n, tolerance)
    edf, test_df = np.ones(m * q), np.ones(m * q)
    edf[columns] -= P.diagonal()
    test_df[columns] -= (P * P).sum(axis=0)
    shape = (m, q)
    return PenalizedFit(
        beta.reshape(shape),
        scale * V,
        edf.reshape(shape),
        test_df.reshape(shape),
        rho,
        float(deviance),
        scale,
        float(score),
    )
