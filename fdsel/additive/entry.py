"""The tests of a term, and the rule that lets one into a model."""

import numpy as np

from fdsel.additive.growth import Growth
from fdsel.numerics.arrays import Array, one_hot
from fdsel.numerics.gam.penalized_glm import information
from fdsel.numerics.gam.term_tests import tail_probability, wald_pvalue
from fdsel.study.significance import GLSTest, needs_gls_test

_IN_USE = 0.3  # the degrees of freedom at which a penalised column counts as part of the model
# Choosing the smoothness on the data raises false alarms as this many separate tests would.
_SMOOTHNESS_TRIES = 1.4


def _block(growth: Growth, covariance: Array, index: int) -> Array:
    shape = growth.model.fit.coefficients.shape
    flat = np.arange(len(covariance)).reshape(shape)[:, growth.model.spans[index]].ravel()
    return covariance[flat][:, flat]


def _weight_effect(growth: Growth, index: int) -> float:
    """By how much the weights inflate a term's statistic: the mean eigenvalue of its sandwich."""
    if growth.effective.weights is None:
        return 1.0
    fit = growth.model.fit
    plain, added = (_block(growth, x, index) for x in (fit.covariance, growth.weight_covariance))
    df = max(float(fit.test_df[:, growth.model.spans[index]].sum()), 1.0)
    return max(1.0, 1 + float(np.linalg.lstsq(plain, added)[0].trace()) / df)


def _wood_pvalue(growth: Growth, index: int) -> float:
    """Wood's (2013) test, which takes the smoothness as known; unpenalised, the t or F test."""
    model, span = growth.model, growth.model.spans[index]
    fit, beta = model.fit, model.fit.coefficients[:, span].ravel()
    covariance = _block(growth, fit.covariance, index) * _weight_effect(growth, index)
    if model.family != "gaussian" or growth.effective.weights is not None:
        # The test measures the term where the data inform it.
        sizes, axes = np.linalg.eigh(information(growth.design[:, span], growth.row_information()))
        root = axes * np.sqrt(np.maximum(sizes, 1e-12))
        beta, covariance = beta @ root, root.T @ covariance @ root
    return wald_pvalue(beta, covariance, float(fit.test_df[:, span].sum()), model.residual_df)


def _independent_pvalue(growth: Growth, index: int) -> float:
    """Wood's test, in which a Gaussian smooth pays for the choice of its smoothness."""
    pvalue = _wood_pvalue(growth, index)
    smooth = any(weights.any() for weights in growth.model.parts[index].penalties)
    if smooth and growth.model.family == "gaussian" and pvalue < 1:
        return float(-np.expm1(_SMOOTHNESS_TRIES * np.log1p(-pvalue)))
    return pvalue


def _linked_response(growth: Growth) -> Array:
    """y, near to the scale on which the terms add up."""
    family, y = growth.model.family, growth.y
    if family == "classes":
        return one_hot(y)
    if family == "poisson":
        return np.log(y + 1)
    return np.log(y) if family == "gamma" else y


def gls_pvalue(growth: Growth, index: int, extra_df: float = 0.0, leading: int = 0) -> float:
    """The least p-value that the study design allows one term.

    It tests the columns in use, or so many `leading` ones.
    """
    if not needs_gls_test(growth.study):
        return 0.0
    used = growth.model.fit.test_df.max(axis=0) > _IN_USE
    in_term = np.zeros(len(used), bool)
    in_term[growth.model.spans[index]] = True
    floor = GLSTest(growth.study, _linked_response(growth), growth.design[:, used & ~in_term])
    if leading:
        return floor.of_term(growth.design[:, in_term][:, :leading], extra_df)
    return floor.of_term(
        growth.design[:, in_term & used if used[in_term].any() else in_term], extra_df
    )


def term_pvalue(growth: Growth, index: int) -> float:
    """The test that one term is zero, under the study design."""
    return max(_independent_pvalue(growth, index), gls_pvalue(growth, index))


def entry_pvalue(
    before: Growth,
    after: Growth,
    *,
    extra_df: float = 0,
    tried: float = 1,
    rivals: int = 1,
    leading: int = 0,
) -> float:
    """The evidence for the one term that `after` adds. It enters if this is below alpha.

    A Gaussian term in a form fixed beforehand gets its t-test or Wood's test. Others are tested by
    the drop in deviance, as Wald tests fail under separation. A form chosen on the data pays for
    the number `tried`, and one shaped by the response for its `extra_df`. Where samples depend
    on one another, a screen that picked the term from `rivals` proves nothing, so it pays for them.
    `leading` is as for `gls_pvalue`.
    """
    small, large = before.model, after.model
    if before.exact:
        return 1.0
    floor = min(1.0, tried * rivals * gls_pvalue(after, -1, extra_df, leading))
    if tried == 1 and large.family == "gaussian":
        return max(floor, _independent_pvalue(after, -1))
    df = float(np.sum(large.fit.test_df[:, large.spans[-1]].sum(axis=1).clip(1) + extra_df))
    scale, residual_df = 1.0, np.inf
    if large.family == "gaussian":
        residual_df = max(small.residual_df - df, 1e-3)
        scale = large.fit.deviance / residual_df
    elif large.family == "poisson":  # overdispersed counts would otherwise let anything in
        scale, residual_df = after.dispersion, large.residual_df
    elif large.family == "gamma":
        scale, residual_df = large.fit.scale, large.residual_df
    drop = (small.fit.deviance - large.fit.deviance) / scale / _weight_effect(after, -1)
    return max(floor, min(1.0, tried * float(tail_probability(drop, df, residual_df))))
