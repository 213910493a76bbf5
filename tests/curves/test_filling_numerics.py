"""The law of curves against its definition, and what is learned against a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter

import fdsel
from fdsel.curves.irregular import placer_for
from fdsel.numerics.holes.gaussian_model import GaussianModel


def random_law(rng, size, rank, order, smooth=False):
    lags = 0.3 * rng.normal(size=(size, order)) / max(order, 1) ** 0.5
    law = GaussianModel(
        rng.normal(size=size),
        rng.uniform(0.5, 2, size),
        3 * rng.normal(size=(size, rank)),
        lags,
        smooth,
    )
    whitening = np.eye(size) - sum(np.diag(lags[k + 1 :, k], -k - 1) for k in range(order))
    scale, signal = np.outer(law.noise, law.noise), law.loadings @ law.loadings.T
    return law, signal * scale, np.linalg.inv(whitening.T @ whitening) * scale


@pytest.mark.parametrize(("size", "rank", "order"), [(40, 3, 8), (25, 0, 2), (9, 4, 0), (1, 0, 0)])
def test_holes_get_their_conditional_expectation(size, rank, order):
    rng = np.random.default_rng(size)
    law, signal, rest = random_law(rng, size, rank, order)
    values, covariance = rng.normal(size=(12, size)), signal + rest
    holes = rng.random(values.shape) < np.linspace(0, 1, 12)[:, None]
    for row, missing, found in zip(
        values, holes, law.fill(np.where(holes, np.nan, values)), strict=True
    ):
        pull = np.linalg.solve(covariance[~missing][:, ~missing], (row - law.mean)[~missing])
        expected = law.mean[missing] + covariance[missing][:, ~missing] @ pull
        assert_allclose(found[missing], expected, atol=1e-6)
        assert_array_equal(found[~missing], row[~missing])


def test_a_sparse_curve_becomes_its_expected_signal():
    law, signal, rest = random_law(np.random.default_rng(0), 15, 3, 0, smooth=True)
    row, seen = np.full(15, np.nan), [2, 7, 8]
    row[seen] = [1.0, -2.0, 0.5]
    pull = np.linalg.solve((signal + rest)[seen][:, seen], (row - law.mean)[seen])
    assert_allclose(law.fill(row[None])[0], law.mean + signal[:, seen] @ pull, atol=1e-7)


def test_the_draws_have_the_conditional_covariance():
    law, signal, rest = random_law(np.random.default_rng(0), 24, 3, 4)
    missing = np.arange(24) % 5 > 1
    (errors,) = law.errors(np.where(missing, np.nan, law.mean)[None], 0)
    expected = np.linalg.inv(np.linalg.inv(signal + rest)[missing][:, missing])
    assert_allclose(errors[:, missing].T @ errors[:, missing] / len(errors), expected, atol=1e-6)
    assert not errors[:, ~missing].any()


def test_second_derivatives_survive_holes():
    whole, rng = fdsel.datasets.load_tecator().frame, np.random.default_rng(0)
    run = (np.arange(100) - rng.integers(95, size=(215, 1))) // 6 == 0
    holes = whole.mask(run | (rng.random(whole.shape) < 0.1))
    filled = fdsel.Resample().fit(holes[:129]).transform(holes[129:])
    truth, found = (savgol_filter(x, 7, 2, deriv=2) for x in (whole[129:], filled))
    assert np.sqrt(np.mean((found - truth) ** 2)) < 0.02 * np.sqrt(truth.var(axis=0).mean())


def test_sparse_curves_borrow_from_the_whole_sample():
    table, _, truth = fdsel.datasets.make_sparse_curves()
    curves = fdsel.as_curves(table, long=("subject", "month", "marker"))
    filler = fdsel.Resample(grid=truth.columns).fit(curves)
    found = filler.transform(curves).data_matrix[..., 0]
    lines = [np.interp(truth.columns, x["month"], x["marker"]) for _, x in table.groupby("subject")]
    assert np.mean((found - truth) ** 2) < 0.6 * np.mean((np.array(lines) - truth) ** 2)
    assert filler.recipe_.layout.items[0].filling.law.noise[0] == pytest.approx(0.5, rel=0.15)


def test_neighbours_are_interpolated_between_but_a_gap_is_a_hole():
    grid, positions = np.arange(20.0), np.r_[np.arange(-0.3, 8), np.arange(13.4, 21)]
    (placed,) = placer_for(grid, np.full(20, 1.5)).shared(positions, positions[None] ** 3)
    assert np.isnan(placed[9:13]).all()
    assert_allclose(placed[np.r_[:7, 14:20]], grid[np.r_[:7, 14:20]] ** 3, atol=1e-8)


def test_visits_go_to_their_nearest_point():
    positions, values = np.array([-3, 0.9, 1.2, 3.4]), np.array([[9.0, 1, 2, 5]])
    placed = placer_for(np.arange(4.0), None).shared(positions, values)
    assert_array_equal(placed, [[np.nan, 1.5, np.nan, 5]])
