"""Registration, alone and inside the tuned models."""

import array_api_strict
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdsel

AXIS = 100 + 0.5 * np.arange(120)
CENTERS = np.array([118.0, 127, 133, 142])[:, None]


def peaks(n, seed, moves=4.0, noise=0.003):
    """Chromatograms, the heights of their four peaks, and each one's delay."""
    rng = np.random.default_rng(seed)
    heights, delays = rng.uniform(0.6, 1.4, (n, 4)), rng.uniform(-moves, moves, n)
    bands = np.exp(-((AXIS - delays[:, None, None] - CENTERS) ** 2) / 2)
    values = np.einsum("nk,nkp->np", heights, bands) + rng.normal(0, noise, (n, len(AXIS)))
    return pd.DataFrame(values, columns=AXIS), heights, delays


(X, HEIGHTS, DELAYS), (NEW, NEW_HEIGHTS, NEW_DELAYS) = peaks(60, 0), peaks(80, 1)


@pytest.mark.parametrize("direction", [1, -1])
def test_shifts_are_found_in_the_units_of_the_axis_whatever_the_gain_and_offset(direction):
    register = fdsel.Register(output="shift").fit(X.iloc[:, ::direction])
    found = np.ravel(register.transform(3 * NEW.iloc[:, ::direction] + 7))
    assert np.std(found - NEW_DELAYS) < 0.05
    assert register.get_feature_names_out().tolist() == ["shift"]


def test_no_shift_passes_the_limit():
    found = fdsel.Register(output="shift", max_shift=0.025).fit_transform(X)
    assert np.abs(np.asarray(found)).max() == pytest.approx(3.5 * 0.5)  # three channels and a half


def test_warps_align_what_no_shift_can():
    t, powers = np.linspace(0, 1, 120), np.linspace(0.8, 1.25, 12)[:, None]
    curves = sum(np.exp(-(((t**powers - c) / 0.05) ** 2)) for c in (0.2, 0.5, 0.85))
    left = {
        method: fdsel.Register(method=method).fit_transform(curves).std(axis=0).mean()
        for method in ("shift", "warp")
    }
    assert left["warp"] < 0.4 * left["shift"] < 0.4 * curves.std(axis=0).mean()


def test_excluded_channels_are_neither_read_nor_changed():
    register = fdsel.Register(exclude=[(100, 104)]).fit(X)
    spoilt = NEW.copy()
    spoilt.iloc[:, :9] = np.random.default_rng(0).normal(0, 100, (80, 9))
    result = register.transform(spoilt)
    assert_allclose(result.iloc[:, :9], spoilt.iloc[:, :9])
    assert_allclose(result.iloc[:, 9:], register.transform(NEW).iloc[:, 9:])


def test_a_flat_curve_stays_where_it_is():
    flat = pd.DataFrame(np.ones((1, 120)), columns=AXIS)
    assert abs(np.ravel(fdsel.Register(output="shift").fit(X).transform(flat))[0]) < 0.01


def test_another_array_library_gives_the_same():
    step = fdsel.Register().step_for(X.to_numpy(), AXIS, np.abs(AXIS - 150) > 2)
    other = step.apply(array_api_strict.asarray(NEW.to_numpy()))
    assert_allclose(np.asarray(other), step.apply(NEW.to_numpy()), atol=1e-9)


@pytest.fixture(scope="module")
def tuned():
    return fdsel.LMDCRegressorCV(max_points=6).fit(X, HEIGHTS[:, 1])


def test_the_tuned_model_registers_and_reports_points_on_the_template(tuned, tmp_path):
    assert tuned.pretreatment_.startswith("register")
    assert np.abs(tuned.points_ - 127 - np.median(DELAYS)).min() < 1.5
    table = tuned.predict_table(NEW)
    assert np.std(table["prediction"] - NEW_HEIGHTS[:, 1]) < 0.015
    assert table["flagged"].mean() < 0.1
    fdsel.save(tuned, path := tmp_path / "m.json")
    assert_allclose(fdsel.load(path).predict(NEW), table["prediction"])
    again = fdsel.LMDCRegressorCV(max_points=6, pretreatment=tuned.pretreatment_)
    assert_allclose(again.fit(X, HEIGHTS[:, 1]).predict(NEW), table["prediction"], atol=0.02)


def test_a_registered_model_can_be_checked_and_transferred(tuned):
    assert fdsel.check(tuned, NEW, NEW_HEIGHTS[:, 1]).holds
    moved = fdsel.transfer(tuned, 1.1 * X[:10] + 0.1, source=X[:10])
    assert np.abs(moved.predict(1.1 * NEW + 0.1) - tuned.predict(NEW)).max() < 0.01


def test_curves_are_not_registered_where_the_shift_is_the_signal_or_there_is_none():
    assert "register" not in fdsel.LMDCRegressorCV(max_points=4).fit(X, DELAYS).pretreatment_
    still, heights, _ = peaks(60, 0, moves=0)
    assert "register" not in fdsel.LMDCRegressorCV().fit(still, heights[:, 1]).pretreatment_


def test_a_line_on_shifted_curves_keeps_its_equation():
    line = fdsel.LMDCRegressorCV(max_points=6, model="lm").fit(X, HEIGHTS[:, 1])
    exec(line.equation(), scope := {"R": NEW.iloc[0].to_dict()})
    assert scope["y"] == pytest.approx(line.predict(NEW[:1])[0])


def test_importance_registers_the_curves_only_for_a_model_that_does():
    def error(model):
        return fdsel.importance(model, X, HEIGHTS[:, 1], n_levels=1, surrogate=True).error

    as_given = error(fdsel.PLSRegressorCV(pretreatment="none"))
    assert error(fdsel.PLSRegressorCV()) == as_given
    assert error(fdsel.LMDCRegressorCV(filter_instrument=True)) == as_given
    assert error(fdsel.LMDCRegressorCV()) < 0.5 * as_given


def test_a_warp_is_not_exported(tmp_path):
    model = fdsel.PLSRegressorCV(pretreatment="register warp", n_components=2)
    with pytest.raises(ValueError, match="warp"):
        fdsel.export(model.fit(X[:12], HEIGHTS[:12, 1]), tmp_path / "m.onnx")
