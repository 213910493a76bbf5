import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fdsel
from fdsel.datasets import make_impact_points


def test_without_permutations_a_peak_pays_for_every_point():
    X, y, _ = make_impact_points(60, 40, points=[0.5], noise=0.5)
    selector = fdsel.LMDCSelector(n_permutations=0).fit(X, y)
    alone = fdsel.dcor_test(X[selector.points_[0]].to_numpy(), y).pvalue
    assert_allclose(selector.peaks_["pvalue"][0], 40 * alone)


@pytest.mark.parametrize("selector", [fdsel.LMDCSelector, fdsel.RecursiveLMDCSelector])
def test_columns_come_in_the_order_of_a_descending_axis(selector):
    X = np.random.default_rng(0).normal(size=(300, 20))
    fitted = selector(argvals=np.arange(20.0)[::-1]).fit(X, X[:, 2] + X[:, 11])
    assert sorted(fitted.points_) == [8, 17]
    assert_array_equal(fitted.get_support(indices=True), [2, 11])
    assert_array_equal(fitted.transform(X), X[:, [2, 11]])
