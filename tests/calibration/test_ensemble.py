"""The ensemble, the model that keeps it, and what protects the small model."""

import common
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

import fdsel
from fdsel.calibration import permutation
from fdsel.calibration.final_models import process_on
from fdsel.calibration.permutation import ridge_predicts
from fdsel.calibration.pretreatment import candidate_pretreatments
from fdsel.calibration.stacking import stacking_weights
from fdsel.calibration.student_weights import relative_noise
from fdsel.numerics.arrays import standardize
from fdsel.numerics.regression.ard import ard_variances
from fdsel.numerics.regression.inducing_points import scattered
from fdsel.prediction.linear_steps import LinearMap

X, Y = mixtures(80, 40, noise=0.5)
NEW, NEW_Y = mixtures(400, 40, seed=1, noise=0.5)


def rough_curves(n, seed=0):
    values = gaussian_filter1d(np.random.default_rng(seed).normal(size=(n, 60)), 1.5, axis=1)
    return values / values.std()


@pytest.fixture(scope="module")
def whole():
    return fdsel.LMDCRegressorCV(max_points=None, exclude=[(1000, 1010)]).fit(X, Y)


def test_the_whole_spectrum_model_predicts_with_intervals(whole):
    table = whole.predict_table(NEW)
    assert np.std(table["prediction"] - NEW_Y) < 0.58
    assert 0.9 <= ((table["lower"] <= NEW_Y) & (table["upper"] >= NEW_Y)).mean() <= 0.99
    assert table["flagged"].mean() <= 0.05
    assert whole.model_type_ == "committee" and "whole spectrum" in whole.summary()


def test_the_whole_spectrum_model_reads_no_excluded_range(whole):
    assert whole.points_.tolist() == X.columns[3:].tolist()
    assert_allclose(whole.predict(NEW.iloc[:, 3:]), whole.predict(NEW))


def test_the_whole_spectrum_model_keeps_no_sample(whole):
    features = whole.transform(X)
    curved = [p for p in whole.recipe_.heads[0].function.parts if hasattr(p.function, "projection")]
    assert curved
    for part in curved:
        at = np.asarray(features)[:, part.columns] @ part.function.projection
        apart = np.linalg.norm(at[:, None] - at, axis=2) + 1e9 * np.eye(len(at))
        nearest = np.linalg.norm(at[:, None] - part.function.inducing_points, axis=2).min(axis=1)
        assert np.median(nearest) > 0.2 * np.median(apart.min(axis=1))


def test_stacking_weights_are_the_best_that_sum_to_one():
    errors = np.random.default_rng(0).normal(size=(3, 50, 2)) * np.array([1, 2, 1])[:, None, None]
    errors[2] += 3 * errors[0]  # of use only with a negative weight
    wanted = minimize(
        lambda w: np.mean(np.tensordot(w, errors, 1) ** 2),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    assert_allclose(stacking_weights(errors), wanted.x, atol=1e-5)


def test_a_sparse_process_weighs_rows_as_the_exact_one_does():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(200, 1)), np.tile([1.0, 1e4], 100)
    y = np.sin(2 * x) + 0.05 * np.sqrt(noise)[:, None] * rng.normal(size=x.shape)
    process = process_on(x, y, 200, noise=noise)
    assert_allclose(process.sparse(200).predict(x), process.model().predict(x), atol=0.02)


def test_the_whole_spectrum_model_learns_from_every_sample():
    curves = rough_curves(5000)
    truth = np.sin(2 * curves[:, 10]) * curves[:, 30] + curves[:, 50]
    y = truth + 0.3 * np.random.default_rng(1).normal(size=len(truth))
    models = (fdsel.LMDCRegressorCV(max_points=None).fit(curves[:n], y[:n]) for n in (1000, 4000))
    few, many = (np.std(model.predict(curves[4000:]) - truth[4000:]) for model in models)
    assert many < 0.8 * few


@pytest.mark.parametrize("channels", [1, 20])
def test_the_whole_spectrum_model_of_six_samples(channels):
    curves = np.linspace(1, 2, 6)[:, None] + 0.01 * rough_curves(6)[:, :channels]
    model = fdsel.LMDCRegressorCV(max_points=None).fit(curves, curves[:, 0])
    assert_allclose(model.predict(curves), curves[:, 0], atol=0.02)


def test_the_blur_of_one_set_does_not_tell_that_of_another():
    def blur(rows):
        return (scattered(rows, 50, 50) - rows[np.argsort(rows[:, 0])]) / rows.std(axis=0)

    ours, theirs = np.random.default_rng(0).normal(size=(2, 50, 4))
    assert abs(np.corrcoef(blur(ours).ravel(), blur(theirs).ravel())[0, 1]) < 0.3
    assert_allclose(blur(3 * ours[::-1] + 1), blur(ours))


def test_the_whole_spectrum_model_of_many_samples():
    big, y = mixtures(1100, 12)
    new, truth = mixtures(400, 12, seed=1)
    table = fdsel.LMDCRegressorCV(max_points=None).fit(big, np.sin(y / 2)).predict_table(new)
    truth = np.sin(truth / 2)
    assert np.std(table["prediction"] - truth) < 0.1 * truth.std()
    assert 0.9 <= ((table["lower"] <= truth) & (table["upper"] >= truth)).mean() <= 0.99


@pytest.mark.parametrize("options", [{"model": "lm"}, {"filter_instrument": True}], ids=str)
def test_options_that_need_a_number_of_points(options):
    with pytest.raises(ValueError, match="max_points=None"):
        fdsel.LMDCRegressorCV(max_points=None, **options).fit(X, Y)


@pytest.mark.parametrize("most", [30, None])
def test_noise_selects_nothing(most):
    noise = np.random.default_rng(0).normal(size=len(X))
    with pytest.warns(UserWarning, match="No point"):
        fitted = fdsel.LMDCRegressorCV(max_points=most).fit(X, noise)
    assert (len(fitted.points_), len(fitted.channels_)) == (0, 0)
    assert_allclose(fitted.predict(NEW), noise.mean())
    with pytest.warns(UserWarning, match="No point"):
        fitted = fdsel.LMDCClassifierCV(max_points=most).fit(X, noise > 0)
    assert_allclose(fitted.predict_proba(NEW)[:, 1], np.mean(noise > 0))


def test_a_narrow_u_shaped_effect_is_found_in_a_few_raw_channels():
    values = rough_curves(420)
    y = values[:, 20] ** 2 + 0.1 * np.random.default_rng(1).normal(size=420)
    fitted = fdsel.LMDCRegressorCV().fit(values[:120], y[:120])
    assert fitted.score(values[120:], y[120:]) > 0.95
    assert len(fitted.channels_) < 15


def test_far_samples_are_flagged_and_never_pulled_back():
    fitted = fdsel.LMDCRegressorCV(model="gam", max_points=6).fit(X, Y)
    head, odd = fitted.recipe_.heads[0], NEW + np.random.default_rng(0).normal(size=NEW.shape)
    table = fitted.predict_table(odd)
    free = head.transform.inverse(head.link(np.asarray(fitted.transform(odd))))
    assert table["prediction"].tolist() == pytest.approx(free)
    assert table["flagged"].all()


def test_the_permutation_test_holds_its_level_and_counts_samples_not_scans():
    pretreatments, samples = (
        candidate_pretreatments(np.arange(20.0), np.ones(20, bool)),
        np.arange(60) // 3,
    )
    alarms = finds = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(20, 20))[samples] + 0.1 * rng.normal(size=(60, 20))
        y = rng.normal(size=(20, 1))[samples]
        alarms += ridge_predicts(pretreatments, values, y, samples)
        finds += ridge_predicts(pretreatments, values + 2 * y * np.sin(np.arange(20)), y, samples)
    assert alarms <= 2 and finds == 20


@pytest.mark.parametrize("most", [30, None])
def test_probabilities_are_calibrated_where_classes_overlap(most):
    values = rough_curves(1160)
    labels = values[:, ::6].sum(axis=1) + 2 * np.random.default_rng(1).normal(size=1160) > 0
    fitted = fdsel.LMDCClassifierCV(max_points=most).fit(values[:160], labels[:160])
    table = fitted.predict_table(values[160:])
    right = np.mean(table["prediction"] == labels[160:])
    assert right > 0.7
    assert table["probability"].mean() == pytest.approx(right, abs=0.07)


@pytest.mark.parametrize("n", [40, 200])
def test_band_weights_go_to_the_region_that_matters(n):
    values = rough_curves(n)
    y = values[:, [10]] + 0.1 * np.random.default_rng(1).normal(size=(n, 1))
    weights = ard_variances(values, y, np.ones(60), np.array([0, 60]), 10, np.ones(n))
    assert weights[10] > 10 * weights[30:].max()


def test_only_a_heavy_tail_lowers_weights():
    errors = np.random.default_rng(0).normal(size=300)
    assert relative_noise(errors).max() < 1.6
    errors[:20] *= 8
    assert relative_noise(errors)[np.abs(errors) > 5].min() > 5


def test_many_short_sums_need_no_matrix():
    weights = np.eye(900) - 2 * np.eye(900, k=-1)
    values, step = np.random.default_rng(0).normal(size=(3, 900)), LinearMap.of(weights, 1.0)
    assert step.banded
    assert_allclose(step.apply(values), values @ weights + 1)


def test_the_small_model_follows_the_ensemble(tecator, fat):
    few, whole = (
        fdsel.evaluate(
            fdsel.LMDCRegressorCV(max_points=k), tecator.frame, fat, n_repeats=1, baseline=False
        )
        for k in (30, None)
    )
    assert few.rmse < 1.25 * whole.rmse


def test_the_rotated_process_finds_a_curved_direction(monkeypatch):
    sets = [common.spectra(580, 150, seed) for seed in range(4)]

    def error():
        fits = [(fdsel.LMDCRegressorCV().fit(x[:80], y[:80]), x[80:], y[80:]) for x, y in sets]
        return np.mean([1 - model.score(x, y) for model, x, y in fits])

    with_it = error()
    monkeypatch.setattr("fdsel.calibration.ensemble.with_rotated", lambda base, *rest: base)
    assert with_it < 0.95 * error()


def test_its_errors_are_those_of_a_ridge_refitted_without_each_sample():
    rng, samples = np.random.default_rng(0), np.arange(18) // 3
    values, y = standardize(rng.normal(size=(18, 7))), rng.normal(size=6)
    errors = permutation._held_out_operators(values, samples)[-1] @ y
    penalty = 10 * np.sum(values**2) / 18
    ridge = Ridge(penalty).fit(values[3:], y[samples[3:]])
    assert errors[:3] == pytest.approx(y[0] - ridge.predict(values[:3]))
