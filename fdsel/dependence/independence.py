"""The distance correlation test of independence."""

from dataclasses import dataclass, replace

import numpy as np

from fdsel.curves.covariates import Covariate
from fdsel.curves.matching import in_rows_of
from fdsel.curves.options import check_count, generator
from fdsel.curves.response import check_lengths, check_samples
from fdsel.curves.types import CurvesLike, Groups, Seed
from fdsel.dependence.variables import as_response, covariate_variable, read_variable
from fdsel.numerics.arrays import Array, unit_spread
from fdsel.numerics.dcov.correlation import EXACT_ROWS, MIN_SAMPLES, dcor, pointwise_pvalue
from fdsel.numerics.dcov.permutation import permutation_pvalue
from fdsel.numerics.pca import principal_axes
from fdsel.study.design import StudyDesign
from fdsel.study.find import find_design
from fdsel.study.replicates import FEWEST_COLUMNS
from fdsel.study.samples import averaged_codes, sample_design
from fdsel.study.significance import GLSTest, distinct_rows, needs_gls_test, tamed

_COMPONENTS = 4


@dataclass(frozen=True)
class DcorResult:
    """The outcome of `dcor_test`.

    Attributes:
        statistic: The bias-corrected squared distance correlation. It can be negative.
        pvalue: For the hypothesis of independence.
        n_samples: The number of samples, with replicates counted once.
    """

    statistic: float
    pvalue: float
    n_samples: int


def _samples(x: Covariate, y: Covariate, groups: Groups) -> tuple[Array | None, StudyDesign]:
    """Each row's sample if rows are to be averaged, and the design of what is then left."""
    values, response = as_response(x).columns(), as_response(y)
    scans = find_design(values, response, groups)
    labelled = isinstance(groups, StudyDesign) or (groups is not None and scans.batches is None)
    if not labelled and (values.shape[1] < FEWEST_COLUMNS or x.column.kind == "factor"):
        scans = replace(scans, samples=np.arange(len(scans)))  # such values repeat by chance
    codes = averaged_codes(values, scans)
    return codes, sample_design(scans, codes)


def _scores(covariate: Covariate, design: StudyDesign) -> Array:
    """A number, a factor's indicators, or a vector's leading components."""
    columns = as_response(covariate).columns()
    if columns.shape[1] > 1 and covariate.column.kind != "factor":
        centered, _ = unit_spread(columns)
        columns = centered @ principal_axes(centered, _COMPONENTS)[0]
    return tamed(design, columns)


def dcor_test(
    x: CurvesLike,
    y: CurvesLike,
    *,
    groups: Groups = None,
    n_permutations: int = 0,
    random_state: Seed = 0,
) -> DcorResult:
    """Test whether x and y are independent, whatever the shape of their relation.

    Args:
        x: Numbers, vectors (2-D), curves, or a factor (text, bool or categorical).
        y: The same choice of kinds.
        groups: Labels of samples or of batches, or a `StudyDesign`. Only replicates are averaged.
        n_permutations: 0 for the chi-square test, which is slightly conservative.
        random_state: The seed of the permutations.

    Examples:
        >>> import numpy as np
        >>> x = np.linspace(-1, 1, 50)
        >>> dcor_test(x, x**2).pvalue < 0.01
        True
    """
    check_count("n_permutations", n_permutations, 0)
    y, groups = in_rows_of(x, y=y, groups=groups)
    pair = [read_variable("x", x), read_variable("y", y)]
    check_lengths(len(pair[0].values), len(pair[1].values), "y")
    codes, design = _samples(pair[0], pair[1], groups)
    pair = [covariate.per_group(codes) for covariate in pair]
    rows = distinct_rows(design)
    distinct = [Covariate(covariate.column, covariate.values[rows]) for covariate in pair]
    n = len(distinct[0].values)
    check_samples(n, MIN_SAMPLES, "dcor_test", codes)
    if n_permutations and n > EXACT_ROWS:
        raise ValueError(
            f"Permutations are limited to {EXACT_ROWS} samples, and there are {n}. "
            "Use n_permutations=0: the chi-square test is valid at this size."
        )
    a, b = map(covariate_variable, distinct)
    tested = dcor(a, b)
    statistic = dcor(*map(covariate_variable, pair)) if design.only_copies else tested
    if n_permutations:
        pvalue = permutation_pvalue(a, b, n_permutations, generator(random_state))
    else:
        pvalue = float(pointwise_pvalue(tested, n))
    if needs_gls_test(design) and pvalue < 1:
        of_x, of_y = (_scores(covariate, design) for covariate in pair)
        pvalue = max(pvalue, GLSTest(design, of_y).of_scores(of_x))
    return DcorResult(statistic, pvalue, n)
