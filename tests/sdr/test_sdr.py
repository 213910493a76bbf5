import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures, name_of
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from statsmodels.regression import dimred

import fdsel
from fdsel import trace_correlation_distance as distance
from fdsel.datasets import make_sdr_model
from fdsel.numerics.sdr import refine as sdr_refine
from fdsel.sdr import slices

X, Y, TRUTH = make_sdr_model("M2-1", 240)
ALL = [
    fdsel.DirectionalRegression(),
    fdsel.SlicedInverseRegression(),
    fdsel.SlicedAverageVariance(),
]


def test_the_kernel_equals_the_pairwise_definition():
    x, labels = X[:60], np.array(list("abc"))[np.digitize(Y[:60, 0], [0, 2])]
    Z = (x - x.mean(0)) @ np.linalg.inv(np.linalg.cholesky(np.cov(x.T, bias=True))).T
    expected = np.zeros((6, 6))
    for first in "abc":
        for second in "abc":
            steps = (Z[labels == first, None] - Z[labels == second]).reshape(-1, 6)
            gap = 2 * np.eye(6) - steps.T @ steps / len(steps)
            expected += len(steps) / 60**2 * gap @ gap
    assert_allclose(fdsel.DirectionalRegression().fit(x, labels).kernel_, expected, atol=1e-10)


@pytest.mark.parametrize("name", ["SIR", "SAVE"])
def test_agreement_with_statsmodels(name):
    if name == "SIR":
        theirs, ours = dimred.SlicedInverseReg(Y[:, 0], X).fit(slice_n=40), ALL[1]
    else:
        theirs, ours = dimred.SlicedAverageVarianceEstimation(Y[:, 0], X).fit(slice_n=40), ALL[2]
    ours = clone(ours).set_params(n_slices=6).fit(X, Y[:, 0])
    assert distance(ours.components_, theirs.params[:, :2].T) < 1e-10


@pytest.mark.parametrize("estimator", ALL, ids=name_of)
@pytest.mark.parametrize("method", ["pooled", "slice", "cluster"])
def test_equivariance_and_units_of_the_response(estimator, method):
    A = np.random.default_rng(0).normal(size=(6, 6))
    plain = clone(estimator).set_params(method=method).fit(X, Y)
    mapped = clone(plain).fit(X @ A + 5, Y * [1e4, 1e-3])
    assert distance(mapped.components_ @ A.T, plain.components_) < 1e-10
    assert_allclose(np.cov(plain.transform(X).T, bias=True), np.eye(2), atol=1e-10)


def test_ties_stay_in_one_slice():
    rows, tied = np.random.default_rng(0).permutation(240), Y[:, 0].round()
    assert_allclose(
        clone(ALL[0]).fit(X[rows], tied[rows]).components_, clone(ALL[0]).fit(X, tied).components_
    )


def test_refinement_sharpens_the_mean_and_spares_the_variance():
    def errors(y):
        return [
            distance(fdsel.DirectionalRegression(refine=r).fit(X, y).components_, TRUTH)
            for r in (False, True)
        ]

    start, refined = errors(Y)
    assert refined < start / 5
    start, refined = errors(
        np.exp(X @ TRUTH.T / 4) * np.random.default_rng(5).normal(size=(240, 2))
    )
    assert refined <= 1.15 * start


def test_auto_finds_the_dimension_or_none():
    auto = fdsel.DirectionalRegression(n_components="auto")
    assert auto.fit(X, Y).dimension_tests_["significant"].tolist() == [True, True, False]
    with pytest.warns(UserWarning, match="No direction"):
        assert auto.fit(X, Y[::-1]).n_components_ == 0


def test_collinear_and_wide_predictors():
    doubled = fdsel.DirectionalRegression().fit(np.hstack([X, X @ np.ones((6, 2))]), Y)
    assert (
        distance(
            doubled.transform(np.hstack([X, X @ np.ones((6, 2))])).T,
            clone(ALL[0]).fit_transform(X, Y).T,
        )
        < 1e-8
    )
    spectra, y = mixtures(50, 400)
    wide = fdsel.SlicedInverseRegression(n_components=1).fit(spectra, y)
    assert wide.components_.shape == (1, 400)
    assert abs(np.corrcoef(wide.transform(spectra).iloc[:, 0], y)[0, 1]) > 0.98


def test_the_forms_for_large_n_match_the_exact_ones(monkeypatch):
    x, y, truth = make_sdr_model("M4-1", 2000)
    clustered = fdsel.DirectionalRegression(method="cluster")
    ward = clone(clustered).fit(x, y).components_
    monkeypatch.setattr(slices, "WARD_ROWS", 100)
    assert distance(clustered.fit(x, y).components_, ward) < 0.01
    kernel, rng = clustered.kernel_, np.random.default_rng(0)
    few, every = (sdr_refine.refine_directions(x, y, kernel, 2, rng, k)[0].T for k in (400, 2000))
    assert max(distance(few, every), distance(few, truth)) < 1e-3


def test_the_chain(tecator, d2):
    chain = make_pipeline(
        fdsel.LMDCSelector(), fdsel.DirectionalRegression(refine=True), LinearRegression()
    )
    chain.fit(d2, tecator.table)
    assert chain[1].loadings_.index.tolist() == sorted(chain[0].points_)
    assert chain.score(d2, tecator.table) > 0.8


def test_the_numbers_of_slices_may_be_an_array():
    listed, array = (fdsel.DirectionalRegression(n_slices=n) for n in ([3, 5], np.array([3, 5])))
    assert_allclose(array.fit(X, Y).kernel_, listed.fit(X, Y).kernel_)


@pytest.mark.parametrize("labels", [True, False])
def test_sir_gives_no_direction_beyond_the_rank_of_its_kernel(labels):
    halves = Y[:, 0] > np.median(Y[:, 0])
    y = halves if labels else 1.0 * halves
    ahead, behind = (fdsel.SlicedInverseRegression().fit(x, y) for x in (X, X[:, ::-1]))
    assert_allclose(ahead.components_, behind.components_[:, ::-1])
    assert ahead.n_components_ == 1
    with pytest.raises(ValueError, match="only 1 direction"):
        fdsel.SlicedInverseRegression(n_components=2).fit(X, y)


def test_limits_are_named():
    with pytest.raises(ValueError, match="at most 6"):
        fdsel.DirectionalRegression(n_components=7).fit(X, Y)
    with pytest.raises(ValueError, match=r"at most 120\. Lower n_slices"):
        fdsel.DirectionalRegression(n_slices=11, method="slice").fit(X, Y)


def test_a_refused_refit_leaves_the_earlier_one(tecator, fat):
    model = fdsel.SlicedInverseRegression().fit(tecator.frame, fat)
    before = model.transform(tecator.frame)
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=80).fit(tecator.frame[:20], fat[:20])
    assert model.transform(tecator.frame).equals(before)
