"""The best form of one covariate beside a model, and the evidence that it belongs there."""

from dataclasses import dataclass, replace

import numpy as np

from fdsel.additive.entry import entry_pvalue
from fdsel.additive.growth import Growth
from fdsel.forward.catalogue import Catalogue
from fdsel.forward.forms import Form
from fdsel.study.significance import needs_gls_test

_DECISIVE = 0.01  # of alpha
# In units of BIC.
_SMOOTH_MARGIN = 2.0  # a smooth that has shrunk to a line ties with it, and must lose
_SCORES_MARGIN = 4.0  # for a curve or block, where any of several smooths may bend by chance
_RIDGE_MARGIN = (
    6.0  # a curve's other forms are each the best of dozens, which makes them look better
)


@dataclass(frozen=True)
class Proposal:
    """The `form`, and the model with it."""

    form: Form
    growth: Growth
    pvalue: float


def _cost(form: Form, growth: Growth, scale: float) -> float:
    """BIC, with the price of the search behind the form. All forms share a likelihood's `scale`."""
    model, n = growth.model, growth.effective.count
    misfit = model.fit.deviance / scale
    if model.family == "gaussian":
        misfit = n * np.log(model.fit.deviance)
    df = model.edf + len(model.fit.coefficients) * form.extra_df
    margin = 0.0
    if form.shape == "smooth":
        margin = _SMOOTH_MARGIN if form.built.scores is None else _SCORES_MARGIN
    if form.basis == "ridge":
        margin -= _RIDGE_MARGIN
    return float(misfit / growth.inflation + np.log(n) * df + 2 * np.log(form.choices) + margin)


def _evidence(
    growth: Growth, fits: list[tuple[Form, Growth]], looked_at: int, rivals: int, alpha: float
) -> float:
    """The least p-value of any form, by weighted Bonferroni: a plain form has half of alpha.

    The study design's test is slow, so it is spared where it could not change the verdict.
    """
    halves = 2 if any(form.plain for form, _ in fits) else 1
    plain = 2 if needs_gls_test(growth.study) else 1  # that test is liberal if its profile is wrong

    def test(form: Form, after: Growth) -> float:
        tried = halves * (plain if form.plain else looked_at * form.choices)
        return entry_pvalue(
            growth,
            after,
            extra_df=form.extra_test_df,
            tried=tried,
            rivals=rivals,
            leading=form.rank,
        )

    bounds = [test(form, replace(after, study=None)) for form, after in fits]
    if not needs_gls_test(growth.study):
        return min(bounds)
    least = 1.0
    for k in sorted(range(len(fits)), key=lambda k: (not fits[k][0].plain, bounds[k])):
        if bounds[k] < least and least > _DECISIVE * alpha:
            least = min(least, test(*fits[k]))
    return least


def propose(growth: Growth, catalogue: Catalogue, alpha: float, rivals: int = 1) -> Proposal | None:
    """The form of least BIC, and the evidence that any form helps; None if none has room."""
    forms, looked_at = catalogue.forms(growth)
    fits = [(f, growth.plus([f.built])) for f in forms if f.built.columns.shape[1] <= growth.room]
    if not fits:
        return None
    scale = min(after.model.fit.scale for _, after in fits)
    form, after = min(fits, key=lambda fit: _cost(fit[0], fit[1], scale))
    return Proposal(form, after, _evidence(growth, fits, looked_at, rivals, alpha))
