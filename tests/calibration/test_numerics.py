"""The numerical pieces of the tuned models, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.signal import savgol_filter
from sklearn.gaussian_process.kernels import Matern

from fdsel.calibration.pretreatment import Pretreated, candidate_pretreatments
from fdsel.numerics import cholesky
from fdsel.numerics.arrays import standardize
from fdsel.numerics.regression.exchange import exchange
from fdsel.numerics.regression.functions import kernel_matrix
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.inducing_points import move_inducing_points
from fdsel.numerics.regression.likelihood import START, Likelihood
from fdsel.numerics.regression.subsets import least_squares_path, nested_predictions
from fdsel.prediction.steps import apply_steps, needed_columns


def curved(n, noise=0.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    return x, np.sin(x[:, :2]) + x[:, 2:] ** 2 + noise * rng.normal(size=(n, 2))


def tuned(x, y):
    return tune_process(x, y, np.ones(3), whitening=0.5, components=3, tuning_rows=150)


def test_the_kernel_is_matern_s():
    x = curved(300)[0]
    assert_allclose(kernel_matrix(x, x[:70]), Matern(5**0.5, nu=2.5)(x, x[:70]), atol=1e-12)


def test_the_likelihood_s_gradient_and_optimum():
    x, y = curved(60, 0.2)
    likelihood = Likelihood(x, x, y, np.random.default_rng(1).uniform(0.5, 2, 60))

    def score(logs):
        return likelihood.at(logs)[0].score

    gradient = likelihood.slopes(START, *likelihood.at(START))[0]
    assert_allclose(gradient, approx_fprime(START, score, 1e-7), rtol=1e-4)
    least = minimize(score, START, method="Nelder-Mead", bounds=[(-2, 4), (-14, 10), (-20, 6)]).fun
    assert score(likelihood.best(START)) < least + 2 < score(START) - 20


def test_held_out_residuals_are_those_of_a_refit():
    x, y = curved(40, 0.2)
    process = tuned(x, y)
    rest = {name: getattr(process, name)[1:] for name in ("linear", "features", "Y", "noise")}
    refit = process._replace(**rest).model()
    assert_allclose(process.judged().loo[0], (y[:1] - refit.predict(x[:1]))[0], atol=1e-8)


def test_tangents_and_moved_anchors_follow_the_process():
    x, y = curved(150)
    process = tuned(x, y).model()
    near = x[0] + np.vstack([np.zeros(3), 1e-4 * np.eye(3)])
    lines = process.tangents(near, np.array([0]))[:, 0]
    assert_allclose(np.diff(lines, axis=0), np.diff(process.predict(near), axis=0), atol=1e-7)
    far = 2.5 * np.random.default_rng(1).normal(size=(300, 3))
    moved, exact = move_inducing_points(process, x, 300).predict(far), process.predict(far)
    assert np.std(moved - exact) < 0.05 * exact.std()


@pytest.mark.parametrize("real", [100, 800])
def test_the_anchored_process_matches_the_exact_one_and_keeps_no_real_row(real):
    x, y = curved(800, 0.1)
    process = tuned(x, y)
    sparse = process.sparse(real)
    assert np.std(process.model().predict(x) - sparse.predict(x)) < 0.04
    apart = np.linalg.norm(process.features[:real, None] - sparse.inducing_points, axis=2)
    assert np.median(apart.min(axis=1)) > 0.1 * process.features.std()


def test_the_path_adds_the_best_column_for_its_rows_alone():
    rng = np.random.default_rng(0)
    A, rows = standardize(rng.normal(size=(50, 12)).cumsum(axis=1)), np.arange(5, 40)
    Y, expected, left = A[:, 3:5] ** 2 + A[:, 8:10], [], []

    def misfit(columns):
        design = np.column_stack([np.ones(len(rows)), A[rows][:, columns]])
        return np.linalg.lstsq(design, Y[rows])[1].sum()

    for _ in range(5):
        expected.append(min(set(range(12)) - set(expected), key=lambda k: misfit([*expected, k])))
        left.append(misfit(expected) / misfit([]))
    found = least_squares_path(A, Y, 5, rows)
    assert found[0] == expected
    assert_allclose(found[1], left)
    assert len(least_squares_path(np.tile(A[:, :2], 3), Y, 5)[0]) == 2


def test_nested_predictions_are_separate_regressions():
    x, y = curved(30)
    design = np.column_stack([np.ones(30), x])
    for k, found in enumerate(nested_predictions(x[:20], y[:20], x[20:]), 1):
        assert_allclose(found, design[20:, :k] @ np.linalg.lstsq(design[:20, :k], y[:20])[0])


def test_views_are_savitzky_golay_filters_within_the_allowed_ranges():
    rng, allowed = np.random.default_rng(0), (np.arange(300) < 130) | (np.arange(300) >= 150)
    values = 5 + rng.normal(size=(4, 300)).cumsum(axis=1)
    kept = values[:, allowed]
    corrected = (values - kept.mean(axis=1, keepdims=True)) / kept.std(axis=1, keepdims=True)
    seen = Pretreated(values)
    for pretreatment in candidate_pretreatments(np.arange(300.0), allowed):
        step, expected = pretreatment.settings, np.full(values.shape, np.nan)
        for part in (slice(130), slice(150, None)):
            given = (corrected if step.snv else values)[:, part]
            expected[:, part] = savgol_filter(given, step.window, step.degree, step.order)
        assert_allclose(seen(pretreatment), expected[:, pretreatment.positions], atol=1e-9)
        steps, weights = (
            pretreatment.readout([40, 3, 4]),
            rng.normal(size=(len(pretreatment.positions), 2)),
        )
        assert_allclose(apply_steps(steps, values), seen(pretreatment)[:, [40, 3, 4]], atol=1e-9)
        assert pretreatment.share([40, 3, 4]) == pytest.approx(
            needed_columns(steps, 300).sum() / 280, abs=0.01
        )
        summed = apply_steps(pretreatment.summed(weights, np.ones(2)), values)
        assert_allclose(summed, seen(pretreatment) @ weights + 1, atol=1e-8)


def test_exchange_ends_where_no_swap_helps():
    rng = np.random.default_rng(0)
    A = standardize(rng.normal(size=(60, 15)).cumsum(axis=1))
    Y = A[:, [2, 7, 11]] @ rng.normal(size=(3, 2)) + 0.1 * rng.normal(size=(60, 2))

    def misfit(columns):
        return np.linalg.lstsq(A[:, columns], Y - Y.mean(axis=0))[1].sum()

    found = exchange(A, Y, [0, 1, 14, 5], 6)
    swaps = [
        [*found[:k], j, *found[k + 1 :]] for k in range(4) for j in range(15) if j not in found
    ]
    assert misfit(found) <= min(map(misfit, swaps)) and {2, 7, 11} < set(found)


def test_cholesky_inverses():
    x = curved(20)[0]
    matrix = x @ x.T + np.eye(20)
    assert_allclose(cholesky.inverse(cholesky.factor(matrix.copy())), np.linalg.inv(matrix))
    expected = np.linalg.inv(np.linalg.cholesky(matrix))
    assert_allclose(cholesky.inverse_factor(cholesky.factor(matrix.copy())), expected, atol=1e-12)
    with pytest.raises(np.linalg.LinAlgError):
        cholesky.factor(matrix - 2 * np.eye(20))
