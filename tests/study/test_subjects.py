"""Designs in which the response varies within subjects, who may each have a slope of their own."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fdsel
from fdsel.numerics.regression.sign_flips import sign_flip_pvalues
from fdsel.study.design import StudyDesign
from fdsel.study.significance import GLSTest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def study(seed, count=12, visits=8, levels=0.5, slopes=1.0, effect=0.0, numeric=False):
    """Only the fourth column has a mean `effect`."""
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(count), visits)
    y = rng.normal(size=len(subjects)) if numeric else np.resize([-1.0, 1.0], len(subjects))
    level, slope = rng.normal(size=(2, count, 10))[:, subjects]
    X = levels * level + slopes * slope * y[:, None] + rng.normal(size=level.shape)
    X[:, 3] += effect * y
    return X, y, StudyDesign(np.arange(len(y)), subjects)


def test_flips_are_those_of_the_largest_t_statistic():
    sums = np.random.default_rng(0).normal(0.4, size=(7, 5))
    flipped = np.array(list(product([1, -1], repeat=7)))[:, :, None] * sums
    sizes = np.abs(stats.ttest_1samp(flipped, 0, axis=1).statistic)
    expected = np.mean(sizes.max(axis=1)[:, None] >= sizes[0] - 1e-9, axis=0)
    found = sign_flip_pvalues(sums[..., None], sums[..., None], 999, np.random.default_rng(0))
    assert_allclose(found, expected)


def test_what_no_flip_matches_gets_the_t_test():
    sums = np.array([[5.0, 1], [6, -2], [5.5, 0.5], [4.5, 1]])
    found = sign_flip_pvalues(sums[:, :1, None], sums[..., None], 999, np.random.default_rng(0))
    assert_allclose(found, 2 * stats.ttest_1samp(sums[:, 0], 0).pvalue)


def test_a_crossed_term_gets_the_paired_t_test():
    X, y, design = study(0, effect=0.5)
    differences = (X[:, 3] * y).reshape(12, -1).mean(axis=1)
    expected = stats.ttest_1samp(differences, 0).pvalue
    assert GLSTest(design, y).of_term(X[:, 3:4]) == pytest.approx(expected)


def test_five_subjects_are_fixed_blocks():
    X, y, design = study(0, count=5)
    assert GLSTest(design, y).of_term(X[:, :1]) == 0


FINDS = {
    "peaks": lambda *data: fdsel.LMDCSelector(n_permutations=0).fit(*data).points_.size,
    "recursive": lambda *data: fdsel.RecursiveLMDCSelector().fit(*data).points_.size,
    "forward": lambda *data: len(fdsel.ForwardRegressor().fit(*data).selected_),
    "dcor_test": lambda X, y, groups: fdsel.dcor_test(X[:, 3], y, groups=groups).pvalue <= 0.05,
    "dimension": lambda X, y, groups: (
        fdsel.DirectionalRegression(n_components="auto", alpha=0.05, n_permutations=39)
        .fit(X[:, :4], y, groups)
        .n_components_
    ),
}


@pytest.mark.parametrize("name", FINDS)
def test_own_slopes_are_no_effect_but_their_mean_is(name):
    assert sum(FINDS[name](*study(seed, visits=16)) > 0 for seed in range(20)) <= 3
    assert FINDS[name](*study(0, visits=16, effect=3))


def test_own_slopes_on_a_number_are_no_effect():
    assert sum(FINDS["peaks"](*study(seed, numeric=True)) > 0 for seed in range(20)) <= 3


@pytest.mark.parametrize("selector", [fdsel.LMDCSelector, fdsel.RecursiveLMDCSelector])
def test_a_paired_effect_is_found_under_large_levels(selector):
    X, y, design = study(0, levels=10, slopes=0, effect=0.7)
    assert selector().fit(X, y, design).positions_.tolist() == [3]


def test_removing_the_levels_of_pairs_adds_no_evidence():
    pairs = (study(seed, count=30, visits=2, slopes=0) for seed in range(40))
    assert sum(FINDS["peaks"](*data) > 0 for data in pairs) <= 4


def test_chunked_curves_lose_their_levels_too():
    dask = pytest.importorskip("dask.array")
    X, y, design = study(0, levels=10, effect=2)
    lazy, loaded = (
        fdsel.LMDCSelector(n_permutations=0).fit(x, y, design).peaks_
        for x in (dask.from_array(X, (50, 4)), X)
    )
    assert len(loaded) == 1
    assert_allclose(lazy, loaded)


def test_a_subject_s_trials_of_one_condition_are_no_replicates():
    for seed in range(10):
        _, y, design = study(seed, count=8)
        slopes, noise = np.split(np.random.default_rng(seed).normal(size=(72, 20)), [8])
        X = slopes[design.batches] * y[:, None] + noise
        assert fdsel.study_design(X, y, design.batches).replicates is None


def test_own_slopes_at_different_levels_are_no_bend():
    def alarm(seed):
        X, noise, design = study(seed, count=16, levels=2, slopes=0, numeric=True)
        slopes = np.random.default_rng(seed + 100).normal(size=16)[design.batches]
        y = (1 + slopes) * X[:, 0] + noise
        return fdsel.linearity_test(X[:, :3], y, groups=design, n_bootstrap=99).pvalue <= 0.05

    assert sum(map(alarm, range(60))) <= 7


def test_the_spread_from_own_slopes_is_no_direction():
    assert sum(FINDS["dimension"](*study(seed, count=40, numeric=True)) for seed in range(10)) <= 2
