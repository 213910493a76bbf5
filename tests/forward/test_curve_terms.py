"""The forms of a curve, and the band of its coefficient function."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

import fdsel
from fdsel.additive.noise import fit_noise
from fdsel.datasets import make_impact_points
from fdsel.forward import bands
from fdsel.numerics.gam import coefficient_band as numerics

T = np.linspace(0, 1, 31)
WAVE = 6 * np.sin(2 * np.pi * T) + 4 * np.exp(-(((T - 0.7) / 0.1) ** 2))


def linear(n, seed, visits=1):
    """Visits of one subject share most of their curve and of their error."""
    subjects, own = np.arange(n) // visits, 1.0 if visits == 1 else 0.3
    curves = make_impact_points(2 * n, len(T), random_state=seed).X.to_numpy()
    error = np.random.default_rng([1, seed]).normal(size=2 * n)
    curves, error = ((1 - own**2) ** 0.5 * x[n + subjects] + own * x[:n] for x in (curves, error))
    return {"curve": pd.DataFrame(curves, columns=T)}, trapezoid(curves * WAVE, T) + error, subjects


@pytest.fixture(scope="module")
def model():
    return fdsel.ForwardRegressor().fit(*linear(400, 0)[:2])


def test_a_curve_enters_through_its_points():
    X, y, truth = make_impact_points(points=[0.2, 0.7], link="nonlinear")
    model = fdsel.ForwardRegressor().fit({"curve": X}, y)
    assert_allclose(np.sort(model.curve_points_["curve"]), truth)
    assert_allclose(model.channels_, truth)
    assert "curve enters at" in model.summary()
    effect = model.point_effect({"curve": X}, "curve", 0.2)
    assert np.corrcoef(effect["effect"], effect.index**2)[0, 1] > 0.98
    with pytest.raises(ValueError, match="has no point"):
        model.point_effect({"curve": X}, "curve", 0.4)


def test_beta_of_straight_points_is_a_spike_at_each():
    X, y, truth = make_impact_points(points=[0.2, 0.7])
    model = fdsel.ForwardRegressor().fit({"curve": X}, y)
    beta = model.beta("curve").to_series()
    assert_allclose(beta[beta != 0].index, truth)
    assert_allclose(beta[beta != 0] / 100, [1, -1], atol=0.1)
    with pytest.raises(ValueError, match="entered through points"):
        model.beta_band("curve")


def test_many_weak_directions_are_shrunk_and_not_cut_off():
    rng = np.random.default_rng(0)
    block = rng.normal(size=(620, 25))
    y = block @ rng.normal(size=25) + 3 * rng.normal(size=620)
    model = fdsel.ForwardRegressor().fit({"block": block[:120]}, y[:120])
    assert model.terms_[["form", "basis", "size"]].iloc[0].tolist() == ["linear", "ridge", 25]
    assert 12 < model.edf_ < 25.5
    assert model.score({"block": block[120:]}, y[120:]) > 0.55


def test_a_covariate_that_the_model_nearly_holds_is_found():
    rng = np.random.default_rng(0)
    a, rest, error = rng.normal(size=(3, 150))
    X = pd.DataFrame({"a": a, "b": a + 0.1 * rest})
    steps = fdsel.ForwardRegressor().fit(X, 3 * a + rest + 0.5 * error).steps_
    assert steps["kept"].all()
    assert steps["pvalue"][1] > 0.05 > steps["partial_pvalue"][1]


def test_the_band_has_its_level_for_functions_from_its_prior(monkeypatch):
    """Eight projections leave much of each function unseen."""
    for name, value in {"_DRAWS": 500, "_SMOOTHNESS": (1.5,), "_RANGES": [0.1]}.items():
        monkeypatch.setattr(numerics, name, value)
    rng, inside, k = np.random.default_rng(0), [], list(numerics.LEVELS).index(0.8)
    waves = numerics._waves(T, 62) / (1 + (0.05 * np.pi * np.arange(62)) ** 2)
    projections = np.cos(np.pi * np.outer(np.arange(8), T))
    for _ in range(200):
        beta, errors = waves @ rng.normal(size=62), rng.normal(size=48)
        seen = projections @ beta + errors[:8]
        band = numerics.coefficient_band(
            T, numerics.Projections(projections, seen, sum(errors[8:] ** 2), 48)
        )
        off = np.abs(beta - band.center) / band.error
        inside.append((off.max() < band.simultaneous[k], np.mean(off < band.pointwise[k])))
    assert_allclose(np.mean(inside, axis=0), 0.8, atol=0.08)


def test_the_band_holds_beta_and_says_something(model):
    whole, each = (model.beta_band("curve", simultaneous=s) for s in (True, False))
    assert_allclose(whole["beta"], model.beta("curve"))
    assert ((whole["lower"] < WAVE) & (whole["upper"] > WAVE)).all()
    assert (whole["lower"] > 0).any() and (whole["upper"] < 0).any()
    assert (whole["upper"] >= each["upper"]).all() and (whole["upper"] > each["upper"]).any()
    assert (model.beta_band("curve", level=0.5)["lower"] >= whole["lower"]).all()
    with pytest.raises(ValueError, match="level"):
        model.beta_band("curve", level=95)


def test_the_band_does_not_take_the_subjects_for_detail_of_beta(monkeypatch):
    def band():
        return fdsel.ForwardRegressor().fit(*linear(480, 1, visits=8)).beta_band("curve")

    grouped = band()
    assert ((grouped["lower"] < WAVE) & (grouped["upper"] > WAVE)).all()
    monkeypatch.setattr(bands, "fit_noise", lambda fit: fit_noise(fit)._replace(dependence=None))
    assert grouped.eval("upper - lower").mean() < 0.7 * band().eval("upper - lower").mean()


def test_a_new_fit_has_a_new_band():
    X, y, _ = linear(200, 2)
    model = fdsel.ForwardRegressor().fit(X, y)
    first = model.beta_band("curve")
    assert_allclose(model.fit(X, 1e-9 * y).beta_band("curve") * 1e9, first, atol=0.3)


def test_a_loaded_model_keeps_its_band_and_summary(model, tmp_path):
    fdsel.save(model, tmp_path / "model.json")
    loaded = fdsel.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.beta_band("curve"), model.beta_band("curve"))
    assert loaded.summary() == model.summary()
    assert "400 independent samples" in loaded.summary()


def test_a_model_of_format_1_has_a_summary_and_can_be_saved_again(tmp_path):
    old = fdsel.load(Path(__file__).parent.parent / "model_files/v1/ForwardRegressor.json")
    fdsel.save(old, tmp_path / "model.json")
    summary = fdsel.load(tmp_path / "model.json")[-1].summary()
    assert summary == old[-1].summary()
    assert f"edf {old[-1].edf_:.1f}" in summary
    assert old[-1].curve_points_ == {}
