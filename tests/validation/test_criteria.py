"""Acceptance criteria, in `evaluate` and `check`; and the errors by level and group."""

import numpy as np
import pandas as pd
import pytest
from samples import mixtures
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression

import fdsel
from fdsel.maintenance import confidence
from fdsel.maintenance.outcome import Finding

(X, Y), (NEW, NEW_Y) = mixtures(60, noise=0.2), mixtures(100, seed=1, noise=0.2)
PLS = fdsel.PLSRegressorCV(pretreatment="none", n_components=4)
ERRORS, ALONE = np.random.default_rng(0).normal(size=60), fdsel.StudyDesign(np.arange(60))


def validated(model=PLS, y=Y, **options):
    return fdsel.evaluate(model, X, y, **{"n_folds": 3, "baseline": False} | options)


@pytest.mark.parametrize(
    ("ends", "status"),
    [((1, 2), "met"), ((2, 4), "undecided"), ((-1, 4), "undecided"), ((4, 5), "missed")],
)
def test_the_interval_decides(ends, status):
    assert Finding("y", "bias", np.mean(ends), 0, 3, *ends).status == status


def test_the_intervals_are_the_textbook_ones():
    assert confidence.bias_interval(ERRORS, ALONE)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(ERRORS, 0).confidence_interval())
    )
    assert confidence.share_interval(np.arange(60) < 51, ALONE)[1:] == pytest.approx(
        tuple(stats.binomtest(51, 60).proportion_ci())
    )
    others = [np.polyfit(np.delete(Y, k), np.delete(Y + ERRORS, k), 1)[0] for k in range(60)]
    slope, _, upper = confidence.slope_interval(Y + ERRORS, Y, ALONE)
    spread = np.sqrt(59 * np.mean((np.array(others) - slope) ** 2))
    assert upper - slope == pytest.approx(stats.t.ppf(0.975, 59) * spread)


def test_copies_add_no_evidence_and_batches_take_some_away():
    thrice = fdsel.StudyDesign(np.repeat(np.arange(60), 3))
    batches = fdsel.StudyDesign(np.arange(60), np.arange(60) // 12)
    for interval in (confidence.rmse_interval, confidence.bias_interval):
        assert interval(np.repeat(ERRORS, 3), thrice) == pytest.approx(interval(ERRORS, ALONE))
        shared = ERRORS + batches.batches - 2
        assert interval(shared, batches).upper > 1.3 * interval(shared, ALONE).upper


def test_a_limit_that_is_just_missed_is_seldom_met():
    errors = np.random.default_rng(0).standard_t(5, (400, 60)) * 0.6**0.5
    uppers = np.array([confidence.rmse_interval(x, ALONE).upper for x in errors])
    assert np.mean(uppers < 1) <= 0.05 and np.mean(uppers < 1.5) > 0.7


def test_the_criteria_judge_the_figures_of_merit():
    limits = {"max_error": 0.5, "lab_error": 0.05, "max_bias": 0.01, "slope_range": (0.9, 1.1)}
    result = validated(sample_weight=1 + np.arange(60) % 3, **limits)
    table = result.criteria
    assert table["status"].tolist() == ["met", "missed", "undecided", "met"]
    expected = [result.rmse, result.rmse / 0.05, result.bias, result.slope]
    assert table["value"].tolist() == pytest.approx(expected)
    assert result.accepted is False and "undecided" in result.summary()
    assert (validated(max_error=0.5).accepted, validated().accepted) == (True, None)


def test_a_tolerated_bias_is_not_called_systematic():
    assert validated(test=(NEW, NEW_Y + 0.4)).systematic
    result = validated(test=(NEW, NEW_Y + 0.4), max_bias=0.6)
    assert result.accepted and not result.systematic


def test_the_batches_of_a_test_set_count():
    batch = np.arange(100) // 25
    y = NEW_Y + 0.2 * (batch - 1.5)
    assert validated(test=(NEW, y), max_bias=0.2).accepted
    assert not validated(test=(NEW, y, None, batch), max_bias=0.2).accepted


def test_each_response_has_its_own():
    results = validated(y=pd.DataFrame({"a": Y, "b": 10 * Y}), max_error={"b": 0.5})
    assert [x.accepted for x in results.values()] == [None, False]


def test_each_class_needs_its_recall():
    result = validated(DummyClassifier(), np.where(np.arange(60) < 45, "a", "b"), min_recall=0.8)
    assert result.criteria["status"].tolist() == ["met", "missed"]
    labels, new = np.where(Y > 5, "high", "low"), np.where(NEW_Y > 5, "high", "low")
    model = validated(fdsel.LMDCClassifier(max_points=3), labels, min_recall=0.5).model
    assert fdsel.check(model, NEW, new).holds
    tests = fdsel.check(model, NEW[new == "low"], new[new == "low"]).tests.set_index("test")
    assert tests["status"][["recall of high", "recall of low"]].tolist() == ["undecided", "met"]


@pytest.mark.parametrize(
    ("limit", "status"), [(1, "holds"), (0.22, "inconclusive"), (0.1, "fails")]
)
def test_check_uses_the_stored_criteria(tmp_path, limit, status):
    fdsel.save(validated(max_error=limit).model, tmp_path / "model.json")
    result = fdsel.check(model := fdsel.load(tmp_path / "model.json"), NEW, NEW_Y)
    assert result.status == status
    assert result.tests.loc[0, ["value", "high"]].tolist() == pytest.approx([result.rmse, limit])
    moved = fdsel.transfer(model, X[:10] + 0.01, source=X[:10])
    assert moved.recipe_.heads[0].validated.criteria.max_error == limit


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": np.inf}, "finite number above 0"),
        ({"max_bias": "1"}, "finite number above 0"),
        ({"max_error": {"fat": 1}}, "names 'fat'"),
        ({"slope_range": (1.1, 0.9)}, "low, high"),
        ({"min_recall": 90}, "from 0 to 1"),
        ({"min_recall": 0.9}, "is for classes"),
        ({"max_error_ratio": 2}, "needs lab_error"),
    ],
)
def test_bad_criteria_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        validated(**options)


def test_a_lead_within_chance_is_not_called_no_better():
    result = fdsel.evaluate(PLS, X, Y + 2 * ERRORS, np.arange(60) // 30)
    assert result.ahead and not result.useful
    assert "within chance" in result.verdict and "no better" not in result.verdict


def test_errors_by_level_and_by_group():
    result = validated(baseline=True)
    rows = result.predictions.assign(error=lambda x: x["prediction"] - x["reference"])
    for table, groups in (
        (result.errors_by(), pd.qcut(rows["reference"], 4)),
        (result.errors_by(np.arange(60) % 4), rows["row"] % 4),
    ):
        errors = rows["error"].groupby(groups, observed=True)
        assert table["scans"].tolist() == [15] * 4
        assert table["bias"].tolist() == pytest.approx(errors.mean().tolist())
        assert np.mean(table["rmse"] ** 2) == pytest.approx(result.rmse**2)
    assert result.pls_settings[["repeat", "fold"]].to_numpy().tolist() == [
        [repeat, fold] for repeat in (0, 1) for fold in (0, 1, 2)
    ]


def test_the_detection_limit_rests_on_the_scatter_near_zero():
    rng, y = np.random.default_rng(0), np.linspace(0, 10, 400)
    signal = pd.DataFrame({"signal": y + np.where(y < 4, 0.1, 0.3) * rng.normal(size=400)})

    def limit(y):
        design = fdsel.StudyDesign(np.arange(400))
        return fdsel.evaluate(LinearRegression(), signal, y, design, baseline=False).detection_limit

    assert limit(y) == pytest.approx(0.33, rel=0.15)
    assert limit(y + 3) is None and limit(y - 3) is None
