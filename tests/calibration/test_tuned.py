"""The estimators that tune themselves, with their intervals and flags."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixtures

import fdsel

X, Y = mixtures(100, 80)
NEW, NEW_Y = mixtures(500, 80, seed=1)


@pytest.fixture(scope="module")
def model():
    return fdsel.LMDCRegressorCV().fit(X, Y)


def test_on_tecator_it_halves_the_error_of_pls_over_all_folds(tecator, fat):
    result = fdsel.evaluate(fdsel.LMDCRegressorCV(), tecator.curves, fat, n_repeats=1)
    assert result.rmse < result.pls["rmse"] / 2
    assert len(result.model.points_) <= 30
    assert result.model.pretreatment_ in result.model.summary()


@pytest.mark.parametrize(
    "options", [{}, {"filter_instrument": True}, {"exclude": [(1000, 1050)]}], ids=str
)
def test_only_the_reported_channels_are_read(options):
    fitted = fdsel.LMDCRegressorCV(max_points=3, **options).fit(X, Y)
    scrambled = NEW.copy()
    scrambled[NEW.columns.difference(fitted.channels_)] = 99.0
    assert_allclose(fitted.predict(scrambled), fitted.predict(NEW))
    assert fitted.score(NEW, NEW_Y) > 0.98
    if "exclude" in options:
        assert fitted.channels_.min() > 1050
    if "filter_instrument" in options:
        assert fitted.pretreatment_.startswith(("none", "band mean"))


@pytest.mark.parametrize("kind", ["lm", "gam", "gp"])
def test_each_final_model(kind):
    fitted = fdsel.LMDCRegressorCV(model=kind, max_points=5).fit(X, Y)
    assert (fitted.model_type_, fitted.score(NEW, NEW_Y) > 0.99) == (kind, True)


def test_gross_errors_do_not_steer(model):
    typed = Y.copy()
    typed[[3, 40, 77]] += [90, -20, 8]
    fitted = fdsel.LMDCRegressorCV().fit(X, typed)
    assert fitted.outliers_.tolist() == [3, 40, 77]
    assert 1 - fitted.score(NEW, NEW_Y) < 1.5 * (1 - model.score(NEW, NEW_Y))


@pytest.mark.parametrize("estimator", [fdsel.LMDCRegressorCV(), fdsel.LMDCRegressor()], ids=str)
def test_intervals_and_flags(estimator):
    fitted = estimator.fit(X, Y)
    table = fitted.predict_table(NEW)
    assert ((table["lower"] <= NEW_Y) & (table["upper"] >= NEW_Y)).mean() >= 0.9
    assert (table["upper"] - table["lower"]).mean() < 1.6 * 3.92 * np.std(
        table["prediction"] - NEW_Y
    )
    assert table["flagged"].mean() <= 0.05
    foreign = NEW + 0.2 * np.exp(-(((NEW.columns.to_numpy() - 1300) / 8) ** 2))
    assert fitted.predict_table(foreign)["unusual_spectrum"].all()
    strong = (X.iloc[[Y.argmax()]] - X.mean()) * 5 + X.mean()
    assert fitted.predict_table(strong)[["outside_range", "high_leverage"]].to_numpy().all()


def test_three_classes():
    names = np.array(["low", "mid", "top"])
    fitted = fdsel.LMDCClassifierCV().fit(X, names[np.digitize(Y, [3, 7])])
    table = fitted.predict_table(NEW)
    right = table["prediction"] == names[np.digitize(NEW_Y, [3, 7])]
    assert right.mean() > 0.92
    assert table["probability"].mean() == pytest.approx(right.mean(), abs=0.06)


def test_many_samples_take_the_approximate_route():
    big, y = mixtures(1700, 20)
    fitted = fdsel.LMDCRegressorCV(max_points=4, model="gp").fit(big, np.sin(y / 2))
    new, y = mixtures(200, 20, seed=1)
    assert fitted.score(new, np.sin(y / 2)) > 0.98


def test_many_classes_on_few_samples():
    def draw(seed):
        spectra, _ = mixtures(80, 60, seed)
        labels = np.arange(80) % 8
        return spectra + 0.03 * np.cos(np.outer(labels + 3, np.linspace(0, 3, 60))), labels

    assert fdsel.LMDCClassifierCV().fit(*draw(0)).score(*draw(1)) > 0.95


def test_a_class_with_one_curve_is_predicted():
    def draw(labels, seed):
        spectra = mixtures(len(labels), 60, seed)[0]
        return spectra + 0.2 * np.cos(np.outer(labels + 3, np.linspace(0, 3, 60))), labels

    fitted = fdsel.LMDCClassifierCV().fit(*draw(np.r_[np.arange(24) % 2, 2], 0))
    assert fitted.score(*draw(np.full(30, 2), 1)) > 0.8


def test_the_default_learns_from_samples_beyond_the_ensemble_s_thousand():
    big, y = mixtures(4400, 20, noise=0)
    y = np.sin(2 * y) * np.sin(8 * (big.iloc[:, 4] - big.iloc[:, 0]))
    fits = (fdsel.LMDCRegressorCV().fit(big[:n], y[:n]) for n in (1000, 4000))
    fewer, more = (1 - fitted.score(big[4000:], y[4000:]) for fitted in fits)
    assert more < fewer


def test_a_curved_boundary_gets_a_curved_model():
    fitted = fdsel.LMDCClassifierCV(max_points=5).fit(X, np.abs(Y - 5) < 2.5)
    assert fitted.model_type_ != "lm"
    assert fitted.score(NEW, np.abs(NEW_Y - 5) < 2.5) > 0.9


def test_repeated_scans_prove_no_more_than_their_samples():
    rows = np.repeat(np.flatnonzero(np.abs(Y - 5) > 3)[:12], 10)
    scans = X.iloc[rows] + 1e-4 * np.random.default_rng(0).normal(size=(120, 80))
    fitted = fdsel.LMDCClassifierCV(max_points=3).fit(scans, Y[rows] > 5, groups=rows)
    once = fdsel.LMDCClassifierCV(max_points=3).fit(scans[::10], Y[rows][::10] > 5)
    doubt = [1 - np.median(x.predict_table(scans)["probability"]) for x in (fitted, once)]
    assert doubt[0] > max(0.5 * doubt[1], 0.01)


@pytest.mark.filterwarnings("ignore:Set aside")
def test_the_interval_keeps_its_level_where_few_samples_can_be_fitted_exactly():
    bands = np.exp(-(((np.linspace(0, 1, 100) - np.linspace(0.05, 0.95, 12)[:, None]) / 0.03) ** 2))
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        amounts = rng.uniform(size=(222, 12))
        spectra = amounts @ bands + 0.005 * rng.normal(size=(222, 100))
        y = 3 * spectra[:, 13] + 0.1 * (amounts[:, 2] - amounts[:, 7] + 2 * amounts[:, 5] ** 2)
        table = fdsel.LMDCRegressorCV().fit(spectra[:22], y[:22]).predict_table(spectra[22:])
        covered.append(np.mean((table["lower"] <= y[22:]) & (y[22:] <= table["upper"])))
    assert np.mean(covered) > 0.93


@pytest.mark.filterwarnings("ignore:No point")
def test_the_interval_keeps_its_level_on_a_dozen_samples():
    covered = []
    for seed in range(40):
        spectra, y = mixtures(212, 300, seed, noise=0.7)
        fitted = fdsel.LMDCRegressorCV(max_points=6, model="lm").fit(spectra[:12], y[:12])
        table = fitted.predict_table(spectra[12:])
        covered.append(np.mean((table["lower"] <= y[12:]) & (y[12:] <= table["upper"])))
    assert np.mean(covered) > 0.93
    assert np.quantile(covered, 0.1) > 0.85
