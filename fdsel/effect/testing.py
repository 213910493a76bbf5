"""Where along the axis does a covariate act, given the others?"""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from fdsel.curves.layout import labelled_curve
from fdsel.curves.options import check_choice, check_count, check_level, generator
from fdsel.curves.types import Argvals, CurvesLike, Data, Groups, Seed
from fdsel.effect.pointwise import PointwiseRegression
from fdsel.effect.result import EffectResult
from fdsel.effect.samples import EffectSamples, read_samples
from fdsel.numerics.arrays import Array
from fdsel.numerics.regression.max_t import adjusted_pvalues, critical_value
from fdsel.numerics.threads import single_blas
from fdsel.study.subjects import FEWEST_SUBJECTS


def _refuse_confounded(regression: PointwiseRegression, of: Hashable) -> None:
    if not regression.confounded:
        return
    cause, remedy = "the covariates in adjust (--adjust)", "Leave out those that determine it"
    if (blocks := regression.whitening.blocks) is not None:
        cause = f"the {blocks.max() + 1} batches and any covariates in adjust (--adjust)"
        remedy = f"A comparison between batches needs {FEWEST_SUBJECTS} or more of them"
    raise ValueError(f"The effect of {of!r} cannot be told from that of {cause}. {remedy}.")


def _scheme(regression: PointwiseRegression) -> str:
    count, whitening = len(regression.draws) - 1, regression.whitening
    if (strata := whitening.strata) is not None:
        units = "the series' cosines" if strata.ordered else f"{strata.units.max() + 1} batches"
        return f"{count} sign flips of {units}"
    if whitening.blocks is not None:
        return f"{count} permutations, with {whitening.blocks.max() + 1} batches as fixed blocks"
    return f"{count} permutations"


def _effect_table(estimates: Array, samples: EffectSamples) -> pd.DataFrame:
    index = pd.Index(samples.layout.axis, name=samples.layout.axis_name)
    if len(samples.contrasts) > 1:
        index = pd.MultiIndex.from_product([pd.Index(samples.contrasts, name="contrast"), index])
    return pd.DataFrame(estimates.reshape(3, -1).T, index, ["effect", "lower", "upper"])


def effect_test(
    curves: CurvesLike,
    table: Data,
    of: Hashable,
    *,
    adjust: Iterable[Hashable] | str | None = None,
    groups: Groups = None,
    method: str = "linear",
    alpha: float = 0.05,
    n_permutations: int = 999,
    argvals: Argvals = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> EffectResult:
    """Test where along the axis the covariate `of` acts on the curves, beyond those in `adjust`.

    Each point is regressed on the covariates, and the largest statistic over the axis is set
    against its values in permutations. Where rows depend on one another, the scores of each subject
    or batch are summed and their signs flipped, so the test is of the mean effect over subjects.

    Args:
        curves: The curves. Each point is tested on the rows that have a value there.
        table: A DataFrame or dict of covariates: numbers, or factors (text, bool or categorical).
        of: The column to test. A factor's levels are compared with its first.
        adjust: The columns to adjust for. Numbers are taken to act linearly.
        groups: Labels of samples, subjects or batches; the column that holds them; or a
            `StudyDesign`.
        method: "linear"; or "dcor", the distance correlation of the residuals, which also finds
            effects that are not linear. It is slower, and takes no holes.
        alpha: The chance of any false region, and that the band misses the effect anywhere.
        n_permutations: The number of permutations or sign flips.
        argvals: The axis, where the curves are a bare array.
        random_state: Their seed.
        n_jobs: Threads; by default every core.

    Examples:
        >>> from fdsel.datasets import load_tecator
        >>> tecator = load_tecator()
        >>> effect_test(tecator.curves, tecator.table, "fat").pvalue < 0.05
        True
    """
    check_choice("method", method, ("linear", "dcor"))
    check_level("alpha", alpha)
    check_count("n_permutations", n_permutations, max(1, int(np.ceil(1 / alpha - 1))))
    names = (adjust,) if isinstance(adjust, str) else () if adjust is None else tuple(adjust)
    samples = read_samples(curves, table, of, names, groups, argvals)
    if method == "dcor" and np.isnan(samples.values).any():
        raise ValueError(
            "The curves have holes, which method='dcor' does not take. Use method='linear', or "
            "fill them first with fdsel.Resample().fit_transform(curves)."
        )
    with single_blas():
        regression = PointwiseRegression(samples, n_permutations, generator(random_state), n_jobs)
        _refuse_confounded(regression, of)
        observed, maxima = regression.linear() if method == "linear" else regression.dcor()
        if np.isnan(observed).all():
            raise ValueError(
                f"No point has more values than {of!r} and the other covariates have terms. Adjust "
                "for fewer, or merge the levels of a factor."
            )
        threshold = critical_value(maxima, alpha)
        # A lone band then never leaves 0 where the test finds nothing.
        least = threshold if method == "linear" and len(samples.contrasts) <= 1 else 0.0
        estimates = regression.effects(alpha, least)
    pvalues = np.where(np.isnan(observed), 1.0, adjusted_pvalues(observed, maxima))
    return EffectResult(
        of,
        names,
        method,
        alpha,
        labelled_curve(pvalues, samples.layout, "pvalue"),
        labelled_curve(observed, samples.layout, "statistic"),
        threshold,
        _effect_table(estimates, samples),
        samples.contrasts,
        samples.design,
        _scheme(regression),
        samples.layout,
    )
