"""Every test under every design, through small seeded runs of the studies in benchmarks/."""

import dependent_rows
import error_rates
import numpy as np
import pandas as pd
import pytest
import study_design
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.stats import binom

import fdsel
from fdsel.numerics.dcov.correlation import pointwise_pvalue
from fdsel.study.design import StudyDesign

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(run, runs, *settings):
    return pd.DataFrame([run(seed, *settings) for seed in range(runs)])


def assert_level(alarms, level=0.05):
    """A true `level` fails in under 1% of seeds. With 120 runs, a level of 15% passes in 7%."""
    assert alarms.sum().max() <= binom.isf(0.01, len(alarms), level), alarms.mean()


KINDS = ["10 batches", "unnamed triplicates", "AR(1), 0.5", "random walks"]


def test_every_test_keeps_its_level_over_the_designs():
    # Each design has its own seeds, so that the runs are independent.
    alarms = [dependent_rows.rejections(seed, KINDS[seed % 4], 0) for seed in range(120)]
    assert_level(alarms := pd.DataFrame(alarms))
    for k in range(4):
        assert_level(alarms[k::4])


@pytest.mark.parametrize("kind", KINDS)
def test_every_test_keeps_its_power(kind):
    power = table(dependent_rows.rejections, 3, kind, 2).sum()
    assert power.min() >= 2, power


@pytest.mark.parametrize("model", ["lmdc", "forward"])
def test_a_needless_design_costs_little(model):
    costs = table(dependent_rows.cost_run, 2, model).mean()
    assert costs.drop("sorted by y, called a series").max() <= 1.1, costs


@pytest.mark.parametrize(("data", "most"), [("noise", 0.15), ("random walks", 0.3)])
def test_noise_does_not_validate(data, most):
    found = table(study_design.noise_run, 2, data, "kNN")
    assert found["r2"].max() <= most
    assert found["shuffled"].min() > found["r2"].max() + 0.3
    assert not found["wins"].any()


def test_independent_rows_get_no_design():
    assert not table(study_design.independent_run, 4, 60, 3).any(axis=None)


@pytest.mark.parametrize("run", [error_rates.peaks, error_rates.linearity, error_rates.terms])
def test_the_level_and_the_power_on_independent_rows(run):
    found = table(run, 120, 60)
    assert_level(found.drop(columns="power"))
    assert found["power"].mean() >= 0.4


def walks(seed, n=100):
    columns = np.random.default_rng(seed).normal(size=(n, 9)).cumsum(axis=0)
    return columns[:, 1:], columns[:, 0]


def test_a_series_is_found_without_being_named():
    pvalues = [fdsel.dcor_test(X[:, 0], y).pvalue for X, y in map(walks, range(20))]
    assert np.sum(np.array(pvalues) < 0.05) <= 3


@pytest.mark.parametrize("labels", [False, True])
def test_unrelated_walks_do_not_enter_beside_a_true_point(labels):
    kept = []
    for X, noise in map(walks, range(8)):
        true = np.random.default_rng(99).normal(size=100)
        y = true + noise / noise.std()
        X = np.column_stack([true, np.insert(X, np.arange(8), 0.1 * true[::-1, None], axis=1)])
        model = fdsel.LMDCClassifier if labels else fdsel.LMDCRegressor
        design = fdsel.study_design(X, y, series=True)
        points = model(model="lm", min_dcor=0).fit(X, y > np.median(y) if labels else y, design)
        assert 0 in points.positions_
        kept.append(len(points.positions_) - 1)
    assert sum(kept) <= 7


def test_forward_selection_pays_for_every_unrelated_walk():
    columns = [np.random.default_rng(seed).normal(size=(80, 31)).cumsum(0) for seed in range(12)]
    models = [
        fdsel.ForwardRegressor().fit(dict(enumerate(z.T[1:])), z[:, 0]).selected_ for z in columns
    ]
    assert sum(map(bool, models)) <= 2


def batch_spectra(seed=0):
    """The response differs between batches only, and scatter hides it at every single point."""
    rng = np.random.default_rng(seed)
    batches, axis = np.arange(240) // 10, np.linspace(-3, 3, 40)
    y = rng.normal(size=24)[batches] + 0.05 * rng.normal(size=240)
    offset = 2.5 * rng.normal(size=24)[batches, None]
    X = offset + y[:, None] * np.sin(2 * axis) + 0.05 * rng.normal(size=(240, 40))
    return X, y, batches


def test_points_that_matter_only_together_survive_batches():
    X, y, batches = batch_spectra()
    assert fdsel.LMDCRegressor(model="lm").fit(X, y, batches).score(X, y) > 0.95


def test_a_relation_between_batches_is_seen_through_the_noise_within():
    rng = np.random.default_rng(0)
    batches = np.arange(200) // 10
    level = rng.normal(size=20)[batches]
    x, y = level + rng.normal(size=200), level + 0.01 * rng.normal(size=200)
    assert fdsel.dcor_test(x, y, groups=batches).pvalue < 1e-4


def test_batches_are_never_averaged_but_replicates_are():
    X, y, batches = batch_spectra()
    assert_allclose(fdsel.dcor_curve(X, y, groups=batches), fdsel.dcor_curve(X, y))
    assert fdsel.dcor_test(X, y, groups=batches).n_samples == 240
    assert fdsel.dcor_test(y.round(1), y.round(1) ** 2, groups=batches % 5).n_samples == 240
    means, reference = X.reshape(24, 10, -1).mean(axis=1), y[::10]
    averaged = fdsel.dcor_curve(X, reference[batches], groups=batches)
    assert_allclose(averaged, fdsel.dcor_curve(means, reference), atol=1e-12)
    assert fdsel.dcor_test(X, reference[batches], groups=batches).n_samples == 24


def test_a_few_copies_add_no_evidence():
    X, y, _ = fdsel.datasets.make_impact_points(60, 20, points=[0.5], noise=0.3)
    X, rows = X.to_numpy(), np.r_[:60, :10]
    assert fdsel.dcor_test(X[rows], y[rows]).pvalue == pytest.approx(
        fdsel.dcor_test(X, y).pvalue, rel=1e-6, abs=0
    )
    plain, copied = (fdsel.LMDCSelector().fit(X[r], y[r]).peaks_ for r in (slice(None), rows))
    step = fdsel.ForwardRegressor().fit({"x": X[rows]}, y[rows]).steps_.iloc[0]
    assert step["pvalue"] > pointwise_pvalue(step["dcor"], 60)
    assert_allclose(copied.iloc[0][["point", "pvalue"]], plain.iloc[0][["point", "pvalue"]])


@pytest.mark.parametrize("option", ["groups", "time"])
def test_row_order_and_units_play_no_part(option):
    X, noise = walks(0)
    y, labels = X[:, 3] + noise, np.arange(100) // (10 if option == "groups" else 1)

    def pvalues(rows, unit):
        x, z = X[rows] / unit**0.1, y[rows] * unit
        design = fdsel.study_design(x, z, **{option: labels[rows]}, series=option == "time")
        return [
            *fdsel.LMDCSelector(n_permutations=0).fit(x, z, design).peaks_["pvalue"],
            *fdsel.RecursiveLMDCSelector(n_permutations=0).fit(x, z, design).steps_["pvalue"],
            fdsel.dcor_test(x[:, 3], z, groups=design).pvalue,
        ]

    expected = pvalues(np.arange(100), 1)
    assert len(expected) >= 3
    for unit in (1e200, 1e-200):
        assert_allclose(pvalues(np.random.default_rng(0).permutation(100), unit), expected, 1e-5)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_huge_and_tiny_responses_get_the_same_verdicts(unit):
    X, y, batches = batch_spectra()
    plain, scaled = (fdsel.linearity_test(X, y * u, n_bootstrap=99).pvalue for u in (1, unit))
    assert scaled == pytest.approx(plain, abs=0.02)
    assert fdsel.ForwardRegressor().fit({"x": X}, y * unit, batches).selected_ == ["x"]


def test_chunked_curves_honour_batches():
    dask = pytest.importorskip("dask.array")
    rng, batches = np.random.default_rng(0), np.arange(120) // 12
    columns = rng.normal(size=(120, 401)) + 2 * rng.normal(size=(10, 401))[batches]
    X, y, axis = columns[:, 1:], columns[:, 0], np.arange(400.0)[::-1]
    X[:, 3] += y
    chunks = dask.from_array(X, (80, 70))
    lazy, loaded, plain = (
        fdsel.LMDCSelector(argvals=axis, n_permutations=0).fit(x, y, groups).peaks_
        for x, groups in [(chunks, batches), (X, batches), (X, StudyDesign(np.arange(120)))]
    )
    assert loaded["point"].tolist() == [396]
    assert len(plain) > 1
    assert_allclose(lazy, loaded, rtol=1e-6)


def test_the_tuned_model_takes_no_drift_for_a_signal():
    bands = np.exp(-(((np.linspace(0, 1, 60) - np.linspace(0.05, 0.95, 12)[:, None]) / 0.04) ** 2))
    selects = []
    for rng in map(np.random.default_rng, range(16)):
        amounts = lfilter([0.8], [1, -0.6], rng.normal(size=(100, 13)), axis=0)
        X, noise = amounts[:, 1:] @ bands + 0.02 * rng.normal(size=(100, 60)), amounts[:, 0]
        responses = noise, noise + 0.8 * amounts[:, 4]
        selects.append([len(fdsel.LMDCRegressorCV().fit(X, y).points_) > 0 for y in responses])
    false, true = np.sum(selects, axis=0)
    assert false <= 2 and true >= 14
