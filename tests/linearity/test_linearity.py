import numpy as np
import pytest

import fdsel
from fdsel.numerics.regression import pcvm


def line(n, seed=0):
    X, noise, _ = fdsel.datasets.make_impact_points(n, 30, points=[], noise=0.1, random_state=seed)
    return X, X.to_numpy().mean(axis=1), noise


def test_the_statistic_of_a_small_case(reference):
    case = reference["pcvm_small"]
    points, residuals = np.array(case["scores"]), np.array(case["residuals"])
    design = np.zeros((len(points), 1))
    statistic, _ = pcvm.exact_test(points, residuals, design, 1, np.random.default_rng(0), 1)
    assert statistic == pytest.approx(case["statistic"], rel=1e-5)


@pytest.mark.parametrize("basis", ["pls", "pca", "bspline"])
def test_level_and_power(basis):
    def rate(bend):
        cases = (line(80, seed) for seed in range(60))
        tests = (
            fdsel.linearity_test(X, m + bend * m**2 + e, basis=basis, n_bootstrap=199)
            for X, m, e in cases
        )
        return np.mean([test.pvalue <= 0.05 for test in tests])

    assert rate(0) <= 0.12
    assert rate(1) >= 0.8


def test_a_given_beta():
    X, mean, noise = line(100)
    assert fdsel.linearity_test(X, mean + noise, beta=lambda t: 1 + 0 * t).pvalue > 0.05
    assert fdsel.linearity_test(X, mean + noise, beta=0).pvalue == 1 / 5001


def test_the_sampled_statistic_estimates_the_exact_one():
    X, mean, noise = line(400)
    exact, sampled = (
        fdsel.linearity_test(X, mean + mean**2 + noise, exact=flag, n_bootstrap=199)
        for flag in (True, False)
    )
    assert sampled.statistic == pytest.approx(exact.statistic, rel=0.15)
    assert sampled.pvalue == exact.pvalue == 1 / 200


def test_the_exact_test_is_refused_when_cubic_work_would_take_long():
    X, mean, noise = line(5001)
    with pytest.raises(ValueError, match="limited to 5,000"):
        fdsel.linearity_test(X, mean + noise, exact=True)
