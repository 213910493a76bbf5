"""Whether a model still holds."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fdsel
from fdsel.maintenance.control_rules import alarms, rule_tests
from fdsel.plotting import plot_control


def batch(lab, n=20, seed=1, **instrument):
    amounts, y = lab.draw(n, seed)
    return lab.scan(amounts, seed, **instrument), y


def failures(result):
    return set(result.tests.query("decides and not passed")["test"])


def test_the_figures_are_those_of_their_definitions(lab):
    (X, y), model = batch(lab), lab.model()
    result, table = fdsel.check(model, X, y), model.predict_table(X)
    errors = table["prediction"] - y
    assert result.bias == pytest.approx(errors.mean())
    assert result.sep == pytest.approx(errors.std(ddof=1))
    assert result.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.slope == pytest.approx(stats.linregress(table["prediction"], y).slope)
    assert result.coverage == np.mean((table["lower"] <= y) & (y <= table["upper"]))
    assert result.figures["expected"].iloc[0] == pytest.approx(0.1, rel=0.25)


def test_sound_batches_pass_and_a_bias_of_one_rmse_fails(lab):
    batches, model = [batch(lab, seed=seed) for seed in range(1, 81)], lab.model()
    assert np.mean([fdsel.check(model, X, y).holds for X, y in batches]) >= 0.93
    assert np.mean([fdsel.check(model, X).holds for X, _ in batches]) >= 0.93
    shifted = (fdsel.check(model, X, y + 0.105 * (-1) ** k) for k, (X, y) in enumerate(batches))
    assert np.mean([result.holds for result in shifted]) <= 0.12


def test_each_fault_has_its_test_and_remedy(lab):
    (X, y), model = batch(lab, 40), lab.model()
    tilted = fdsel.check(model, X, y.mean() + 1.1 * (y - y.mean()))
    assert "slope" in failures(tilted)
    assert "bias" not in failures(tilted)
    assert "corrects bias and slope" in tilted.remedy
    assert "corrects bias and slope" in fdsel.check(model, X, y + 1).remedy
    noisy = fdsel.check(model, X, y + 0.3 * (-1) ** np.arange(40))
    assert {"SEP", "MAE"} <= failures(noisy) and not {"bias", "slope"} & failures(noisy)
    assert noisy.remedy.startswith("Verify the references")
    assert "moved too" in fdsel.check(model, 1.05 * X, y).remedy


def test_one_gross_error_is_named_and_several_fail(lab):
    X, y = batch(lab)
    X.index, y[3] = [f"s{k}" for k in range(20)], y[3] + 5
    result = fdsel.check(lab.model(), X, y)
    assert (result.status, result.holds) == ("inconclusive", False)
    assert "gross for 's3'. With it the model fails" in result.verdict
    assert result.tests.groupby("of")["passed"].all()["y without 's3'"]
    assert result.chart["alarm"][3] == "beyond an action limit"
    y[11] -= 5
    result = fdsel.check(lab.model(), X, y)
    assert result.status == "fails" and "gross errors" in failures(result)


def test_the_limits_are_those_of_the_t_and_f_tests_whatever_the_references(lab):
    (X, y), known = batch(lab), lab.model().recipe_.heads[0].validated
    assert known.samples == 90 and known.error == pytest.approx(0.1, rel=0.25)
    sound, spoilt = (
        fdsel.check(lab.model(), X, v).tests.query("of == 'y'").set_index("test")[["low", "high"]]
        for v in (y, y + np.random.default_rng(0).standard_t(2, 20))
    )
    pd.testing.assert_frame_equal(sound, spoilt)
    bias = stats.t(89).ppf(1 - 0.02 / 2) * known.error * np.sqrt(1 / 20 + 1 / 90)
    assert sound["high"]["bias"] == pytest.approx(bias)
    assert sound["high"]["SEP"] == pytest.approx(known.error * stats.f(19, 89).ppf(0.99) ** 0.5)


def test_the_rules_of_the_control_chart():
    errors = np.array([0.1, -2.5, 0.3, -2.1, 2.2, -3.5, *[0.5] * 9, -0.5])
    assert {k: x for k, x in enumerate(alarms(errors)) if x} == {
        3: "2 of 3 beyond a warning limit",
        5: "beyond an action limit",
        14: "run on one side",
    }
    charts = np.random.default_rng(0).normal(size=(100, 500))
    tests = [rule_tests("y", chart, 100, 0.002, in_order=True) for chart in charts]
    assert sum(not all(x.passed for x in own) for own in tests) <= 1


def test_a_run_fails_though_the_errors_are_small_and_average_out(lab):
    X = batch(lab, 40)[0]
    drifting = lab.model().predict(X) + 0.08 * np.sign(np.arange(40) - 19.5)
    assert failures(fdsel.check(lab.model(), X, drifting)) == {"run on one side"}
    rows = np.argsort(drifting)
    assert fdsel.check(lab.model(), X.iloc[rows], drifting[rows]).holds


def test_errors_far_below_the_validated_one_get_a_caution(lab):
    amounts, y = lab.draw(40, 1)
    predicted = lab.model().predict(X := lab.scan(amounts))
    assert not fdsel.check(lab.model(), X, y).cautions
    (caution,) = fdsel.check(lab.model(), X, predicted + (y - predicted) / 3).cautions
    assert "far smaller than in validation" in caution


def test_a_batch_or_a_model_too_weak_to_tell_is_inconclusive(lab):
    amounts, y = lab.draw(3000, 1)
    one_grade = np.argsort(np.abs(y - 12))[:20]
    result = fdsel.check(lab.model(), lab.scan(amounts[one_grade]), y[one_grade])
    assert result.status == "inconclusive" and "shuffled" in result.verdict
    assert fdsel.check(lab.model(), lab.scan(amounts[:4]), y[:4]).status == "inconclusive"
    assert fdsel.check(lab.model(), lab.scan(amounts[:4]), y[:4] + 1).status == "fails"
    noise = np.random.default_rng(0).normal(size=90)
    with pytest.warns(UserWarning, match="predicts the mean"):
        weak = fdsel.LMDCRegressor().fit(lab.scan(amounts[:70]), noise[:70])
    assert fdsel.check(weak, lab.scan(amounts[70:90]), noise[70:]).status == "inconclusive"
    high = np.flatnonzero(y > 13)[:20]
    result = fdsel.check(lab.model("classes"), lab.scan(amounts[high]), ["high"] * 20)
    assert result.status == "inconclusive"


@pytest.mark.parametrize(
    ("fault", "test", "size"),
    [({"gain": 1.02}, "gain (%)", 2), ({"shift": 0.3}, "axis shift", 0.3)],
)
def test_a_fault_is_measured_without_references(lab, fault, test, size):
    result = fdsel.check(lab.model(), batch(lab, **fault)[0])
    assert test in failures(result)
    assert result.tests.set_index("test")["value"][test] == pytest.approx(size, rel=0.15)


def test_a_narrow_part_of_the_population_is_no_fault(lab):
    X, y = batch(lab, 120)
    for order in (y, -y, X.iloc[:, 5], X.sum(axis=1)):
        assert fdsel.check(lab.model(), X.iloc[np.argsort(order)[:20]]).holds


def test_a_gain_that_samples_could_mimic_must_be_significant(lab):
    """Without a baseline, more of every constituent is a gain, and it moves the prediction."""
    amounts, y = lab.draw(490, 1)
    X = lab.scan(amounts) - 1
    model = fdsel.LMDCRegressorCV(model="lm", max_points=6).fit(X[:90], y[:90])
    batches = [X[start : start + 20] for start in range(90, 490, 20)]
    assert np.mean([fdsel.check(model, rows).holds for rows in batches]) >= 0.9
    assert np.mean([fdsel.check(model, 1.15 * rows).holds for rows in batches]) <= 0.1


def test_replicates_count_once(lab):
    amounts, y = lab.draw(8, 1)
    once = fdsel.check(lab.model(), lab.scan(amounts), y)
    X, labels = lab.scan(amounts.repeat(10, axis=0)), np.arange(8).repeat(10)
    named = X.set_axis([f"s{k}_{j % 10}" for j, k in enumerate(labels)])
    for result in (
        fdsel.check(lab.model(), X, y[labels], groups=labels),
        fdsel.check(lab.model(), named, y[labels]),
    ):
        assert result.figures["samples"].iloc[0] == 8
        assert result.tests["high"][0] == pytest.approx(once.tests["high"][0], rel=0.1)
    control = fdsel.check(lab.model(), X[:10], np.full(10, y[0] + 0.1))
    assert control.figures["samples"].iloc[0] == 1


def test_time_orders_the_chart_and_exposes_a_recent_change(lab):
    X, y = batch(lab, 150)
    days = pd.date_range("2025-01-01", periods=150)[::-1]
    y[:5] += 0.35
    assert fdsel.check(lab.model(), X, y).holds
    result = fdsel.check(lab.model(), X, y, time=days)
    assert "2 of 3 beyond a warning limit in the last 20" in failures(result)
    assert result.chart.index.tolist() == list(range(150))[::-1]
    ax = plot_control(result, ax=Figure().add_subplot())
    assert ax.get_xticklabels()[0].get_text() == "2025-01-01"
    drawn = np.concatenate([x.get_ydata() for x in ax.lines if x.get_linestyle() == "None"])
    assert sorted(drawn) == sorted(result.chart["deviation"])


@pytest.mark.parametrize("kind", ["gp", "whole", "filters", "forward", "several", "classes"])
def test_every_kind_of_model(lab, kind):
    (amounts, y), model = lab.draw(40, 1), lab.model(kind)
    X, truth = lab.given(kind, lab.scan(amounts), amounts, y)
    assert fdsel.check(model, X, truth).holds
    assert fdsel.check(model, X).holds
    assert not fdsel.check(model, *lab.given(kind, lab.scan(amounts), amounts, y + 2)).holds
    assert not fdsel.check(model, lab.given(kind, 2 * lab.second(amounts), amounts, y)[0]).holds


def test_several_responses_with_gaps(lab):
    amounts, y = lab.draw(40, 1)
    (X, y), model = lab.given("several", lab.scan(amounts), amounts, y), lab.model("several")
    y.iloc[:10, 1] = np.nan
    result = fdsel.check(model, X, y[["b", "a"]].assign(a=y["a"] + 1))
    assert result.figures["samples"].tolist() == [40, 30]
    assert set(result.tests.query("not passed")["of"]) == {"a"}
    assert "lack of references: 'a'" in fdsel.check(model, X, y["b"]).cautions[0]


def test_bad_input(lab):
    (X, y), model = batch(lab), lab.model()
    for arguments, options, message in [
        ((X, y[:5]), {}, "20 samples but y has 5"),
        ((X, np.c_[y, y]), {}, "2 column"),
        ((X, y * np.nan), {}, "no value at all"),
        ((X, ["a"] * 20), {}, "holds labels"),
        ((X[:2],), {}, "at least 3 samples"),
        ((X, y), {"time": [1, 2]}, "time has 2"),
        ((X, y), {"alpha": 5}, "alpha must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            fdsel.check(model, *arguments, **options)
    with pytest.raises(ValueError, match="none of the model's classes"):
        fdsel.check(lab.model("classes"), X, ["other"] * 20)


@pytest.mark.parametrize("spread", [0.03, 0.1])
def test_a_sound_batch_of_one_grade_holds(lab, spread):
    amounts, y = lab.draw(20_000, 1)
    grades = 12 + spread * np.random.default_rng(0).standard_normal((30, 20, 1))
    batches = (np.abs(y - wanted).argmin(axis=1) for wanted in grades)
    results = [fdsel.check(lab.model(), lab.scan(amounts[rows]), y[rows]) for rows in batches]
    assert sum("slope" in failures(result) for result in results) <= 1


def test_errors_that_the_filling_of_holes_explains_do_not_fail_a_batch(lab):
    model = fdsel.make_pipeline(fdsel.Resample(), fdsel.LMDCRegressorCV(model="lm", max_points=6))
    model.fit(*batch(lab, 90, 0))
    X, y = batch(lab, 30)
    X.iloc[:, 4:28] = np.nan  # the whole band of one analyte
    result = fdsel.check(model, X, y)
    assert result.rmse > 3 * fdsel.check(model, *batch(lab, 30)).rmse
    assert result.holds
    assert result.coverage == model.predict_table(X).eval("lower <= @y <= upper").mean()
    assert any("filled" in line for line in result.cautions)
    assert not fdsel.check(model, X, y + 3).holds
