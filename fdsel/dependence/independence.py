"""The distance correlation test of independence."""

from dataclasses import dataclass
from typing import Any

from fdsel.curves.options import check_count, generator
from fdsel.curves.response import check_lengths, check_samples, group_codes
from fdsel.curves.types import Groups, Seed, Target
from fdsel.dependence.variables import covariate_variable, read_variable
from fdsel.numerics.dcov.correlation import EXACT_ROWS, MIN_SAMPLES, dcor, pointwise_pvalue
from fdsel.numerics.dcov.permutation import permutation_pvalue


@dataclass(frozen=True)
class DcorResult:
    """The outcome of `dcor_test`.

    Attributes:
        statistic: The bias-corrected squared distance correlation. It can be negative.
        pvalue: For the hypothesis of independence.
        n_samples: The number of independent samples.
    """

    statistic: float
    pvalue: float
    n_samples: int


def dcor_test(
    x: Any, y: Target, *, groups: Groups = None, n_permutations: int = 0, random_state: Seed = 0
) -> DcorResult:
    """Test whether x and y are independent, whatever the shape of their relation.

    Args:
        x: Numbers, vectors (2-D), curves, or a factor (text, bool or categorical).
        y: The same choice of kinds.
        groups: Replicate labels. Each group counts as one sample.
        n_permutations: 0 for the chi-square test, which is slightly conservative.
        random_state: The seed of the permutations.

    Examples:
        >>> import numpy as np
        >>> x = np.linspace(-1, 1, 50)
        >>> dcor_test(x, x**2).pvalue < 0.01
        True
    """
    check_count("n_permutations", n_permutations, 0)
    pair = [read_variable("x", x), read_variable("y", y)]
    check_lengths(len(pair[0].values), len(pair[1].values), "y")
    codes = group_codes(groups, len(pair[0].values))
    pair = [covariate.per_group(codes) for covariate in pair]
    n = len(pair[0].values)
    check_samples(n, MIN_SAMPLES, "dcor_test", codes)
    if n_permutations and n > EXACT_ROWS:
        raise ValueError(
            f"Permutations are limited to {EXACT_ROWS} samples, and there are {n}. "
            "Use n_permutations=0: the chi-square test is valid at this size."
        )
    a, b = map(covariate_variable, pair)
    statistic = dcor(a, b)
    if n_permutations:
        pvalue = permutation_pvalue(a, b, n_permutations, generator(random_state))
    else:
        pvalue = float(pointwise_pvalue(statistic, n))
    return DcorResult(statistic, pvalue, n)
