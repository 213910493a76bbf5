"""Moving a model to a second instrument."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import FunctionTransformer

import fdsel
from fdsel.persistence.document import checksum
from fdsel.prediction import steps
from fdsel.prediction.linear_steps import Average, LinearMap, Standardize
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import tangent

KINDS = ["lm", "gp", "whole", "filters", "scatter", "forward", "several"]
pytestmark = pytest.mark.filterwarnings("ignore:The instruments differ much")


def rmse(errors):
    return np.sqrt(np.mean(np.square(np.asarray(errors)), axis=0))


def move(lab, kind, how, axis=None, count=10):
    """The transferred model; new samples on the old and the new instrument; their references."""
    sets = []
    for amounts, y in (lab.draw(count, 1), lab.draw(200, 2)):
        old, _ = lab.given(kind, lab.scan(amounts, 3), amounts, y)
        new = lab.second(amounts, 4, lab.axis if axis is None else axis)
        sets.append((old, *lab.given(kind, new, amounts, y)))
    (old, new, y), test = sets
    return fdsel.transfer(lab.model(kind), new, **{how: old if how == "source" else y}), *test


@pytest.mark.parametrize("how", ["source", "y"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_model_moves_to_another_axis_and_saves(lab, kind, how, tmp_path):
    moved, old, new, y = move(lab, kind, how, axis=np.arange(1245.0, 990, -5))
    errors, before = rmse(moved.predict(new) - y), rmse(lab.model(kind).predict(old) - y)
    # References mend level and slope, but not what a shifted axis does to a fragile model.
    fragile = how == "y" and kind in ("lm", "gp", "whole", "scatter")
    assert (errors < (2 * moved.figures_["after"] if fragile else 1.5 * before)).all()
    table = moved.predict_table(new)
    lower, upper = (table.filter(like=end).to_numpy() for end in ("lower", "upper"))
    y = np.reshape(y, lower.shape)
    assert ((lower <= y) & (y <= upper)).mean(axis=0).min() >= (0.8 if fragile else 0.88)
    assert table["flagged"].mean() < 0.06
    assert fdsel.check(moved, new).holds
    fdsel.save(moved, tmp_path / "moved.json")
    loaded = fdsel.load(tmp_path / "moved.json")
    pd.testing.assert_frame_equal(loaded.predict_table(new), table)
    assert loaded.summary() == moved.summary()


@pytest.mark.parametrize("how", ["source", "y"])
def test_the_flags_and_the_check_suit_the_new_instrument(lab, how):
    moved, old, new, y = move(lab, "lm", how)
    assert not fdsel.check(lab.model(), new, y).holds
    # References cannot mend the shifted axis, so single rows may trip a run rule.
    outside = fdsel.check(moved, new, y).tests.query("not passed")["test"].tolist()
    assert outside in ([], ["2 of 3 beyond a warning limit"] if how == "y" else [])
    assert not fdsel.check(moved, new, y + 0.3).holds
    foreign = new + 0.1 * np.exp(-(((lab.axis - 1092) / 4) ** 2))
    for odd in (foreign, old, 100 * new):
        assert moved.predict_table(odd)["unusual_spectrum"].all()


@pytest.mark.parametrize("how", ["source", "y"])
def test_classes(lab, how):
    moved, old, new, y = move(lab, "classes", how)
    assert isinstance(moved, fdsel.TransferredClassifier)
    assert moved.score(new, y) > lab.model("classes").score(old, y) - 0.06
    assert moved.predict_table(new)["flagged"].mean() < 0.08  # the class models aim at 5%


@pytest.mark.parametrize("kind", ["lm", "scatter", "filters"])
def test_the_same_instrument_changes_nothing(lab, kind):
    X, model = lab.scan(lab.draw(30, 1)[0]), lab.model(kind)
    moved = fdsel.transfer(model, X[:10], source=X[:10])
    pd.testing.assert_frame_equal(moved.predict_table(X), model.predict_table(X), atol=1e-6)


@pytest.mark.parametrize("how", ["source", "y"])
def test_a_transferred_model_moves_again_and_into_other_units(lab, how):
    moved, (amounts, y) = move(lab, "scatter", "source")[0], lab.draw(110, 5)
    third = 100 * lab.scan(amounts, 6, np.arange(996.0, 1240, 1), tilt=-0.2, shift=1.5, width=14.5)
    given = lab.second(amounts, 7)[:10] if how == "source" else y[:10]
    table = fdsel.transfer(moved, third[:10], **{how: given}).predict_table(third[10:])
    assert rmse(table["prediction"] - y[10:]) < 2 * rmse(
        lab.model("scatter").predict(lab.scan(amounts)) - y
    )
    assert table["flagged"].mean() < 0.06


def test_wavenumbers_are_matched_to_wavelengths(lab):
    amounts, y = lab.draw(60, 1)
    old, new = lab.scan(amounts), lab.second(amounts, axis=1e7 / np.arange(8000, 10050, 30.0))
    new.columns = 1e7 / new.columns
    with pytest.raises(ValueError, match="another unit"):
        fdsel.transfer(lab.model(), new[:10], source=old[:10])
    old.attrs, new.attrs = {"axis_unit": "nm"}, {"axis_unit": "cm-1"}
    moved = fdsel.transfer(fdsel.LMDCRegressorCV(model="lm").fit(old, y), new[:10], source=old[:10])
    assert rmse(moved.predict(new) - y) < 0.15


def test_a_filter_instrument_moves_by_its_readings(lab):
    model, amounts = lab.model("filters"), lab.draw(60, 1)[0]
    weights = model.recipe_.layout.items[0].optics.weights
    old = pd.DataFrame(weights.apply(lab.scan(amounts).to_numpy()), columns=model.points_)
    new = (old * np.linspace(0.7, 1.4, old.shape[1]) + 0.1).set_axis(old.columns + 1.5, axis=1)
    moved = fdsel.transfer(model, new[:10], source=old[:10])
    assert rmse(moved.predict(new) - model.predict(old)) < 0.03


@pytest.mark.parametrize("kind", ["lm", "scatter"])
@pytest.mark.parametrize("how", ["source", "y"])
def test_the_equation_follows(lab, kind, how):
    moved, _, new, _ = move(lab, kind, how)
    scope = {"R": new.iloc[0].to_dict()}
    exec(moved.equation(), scope)
    assert scope["y"] == pytest.approx(moved.predict(new[:1])[0], abs=1e-7)


def test_standards_are_paired_by_name_and_scans_count_once(lab):
    amounts, names = lab.draw(10, 1)[0], pd.Index([f"s{k}" for k in range(10)])
    old, new = lab.scan(amounts).set_axis(names), lab.second(amounts).set_axis(names)
    expected = fdsel.transfer(lab.model(), new, source=old).predict(new)
    assert fdsel.transfer(lab.model(), new, source=old[::-1]).predict(new) == pytest.approx(
        expected
    )
    twice = pd.concat([new, lab.second(amounts, 9).set_axis(names)])
    assert fdsel.transfer(lab.model(), twice, source=old).n_standards_ == 10
    with pytest.raises(ValueError, match="lacks the standards 's0'"):
        fdsel.transfer(lab.model(), new, source=old[1:])


def test_gaps_in_several_references(lab):
    amounts, y = lab.draw(14, 1)
    new, y = lab.given("several", lab.second(amounts), amounts, y)
    y.iloc[:3, 0] = y.iloc[-3:, 1] = np.nan
    moved = fdsel.transfer(lab.model("several"), new, y=y[["b", "a"]])
    assert (fdsel.check(moved, new, y).bias.abs() < 0.3 * moved.figures_["after"]).all()
    with pytest.raises(ValueError, match="standards with a reference of b"):
        fdsel.transfer(lab.model("several"), new, y=y.assign(b=np.nan))


def test_it_says_when_it_cannot_do_well(lab):
    amounts = lab.draw(10, 1)[0]
    old, new = lab.scan(amounts), lab.second(amounts)
    assert fdsel.transfer(lab.model(), new, source=old).cautions_ == []
    with pytest.warns(UserWarning, match="4 standards are too few"):
        fdsel.transfer(lab.model(), new[:4], source=old[:4])
    with pytest.warns(UserWarning, match="too different"):
        fdsel.transfer(lab.model(), lab.scan(amounts, 1, noise=0.5), source=old)
    with pytest.warns(UserWarning, match="instrument lacks"):
        fdsel.transfer(lab.model("whole"), new.iloc[:, :50], source=old)
    with pytest.warns(UserWarning, match="no longer be flagged"):
        moved = fdsel.transfer(lab.model("gp"), new, source=old[lab.model("gp").channels_])
    assert rmse(moved.predict(new) - lab.model("gp").predict(old)) < 0.1


def test_bad_input(lab):
    amounts, y = lab.draw(10, 1)
    old, new, model = lab.scan(amounts), lab.second(amounts), lab.model()
    for arguments, options, message in [
        ((model, new), {}, "either source="),
        ((model, new), {"source": old, "y": y}, "not both"),
        ((model, new[:2]), {"source": old[:2]}, "at least 3"),
        ((model, new), {"source": old[:9]}, "10 standards but 9 rows"),
        ((model, new), {"source": old.iloc[:, :5]}, "In the source"),
        ((model, new.to_numpy()[:, :50]), {"source": old}, "bare columns"),
        ((model, new.mask(new == new.iloc[0, 9])), {"y": y}, "NaN in sample 0"),
        ((model, new), {"y": 0 * y}, "must span its range"),
        ((fdsel.LMDCRegressor(), new), {"y": y}, "not fitted"),
    ]:
        with pytest.raises(ValueError, match=re.escape(message)):
            fdsel.transfer(*arguments, **options)
    with pytest.raises(TypeError, match="fitted predictor"):
        fdsel.transfer(fdsel.SNV().fit(old), new, y=y)
    with pytest.raises(TypeError, match="cannot be fitted"):
        fdsel.TransferredRegressor().fit(old, y)


def test_a_step_of_another_library_stays_in_front(lab):
    amounts, y = lab.draw(80, 1)
    old, new = np.exp(lab.scan(amounts)), np.exp(lab.scan(amounts, tilt=0.5))
    model = fdsel.make_pipeline(FunctionTransformer(np.log), fdsel.LMDCRegressor()).fit(old, y)
    assert (
        rmse(fdsel.transfer(model, new[:10], source=old[:10]).predict(new) - model.predict(old))
        < 0.03
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_of_format_1():
    from samples import mixtures

    model = fdsel.load(Path(__file__).parents[1] / "model_files" / "v1" / "LMDCRegressorCV.json")
    X, y = mixtures(seed=3)
    new = X + np.linspace(0, 0.5, X.shape[1]) ** 2 + 0.3 * (-1) ** np.arange(X.shape[1])
    assert fdsel.check(model, X).holds
    assert not fdsel.check(model, new).holds
    for given in ({"source": X[:12]}, {"y": y[:12]}):
        moved = fdsel.transfer(model, new[:12], **given)
        assert rmse(moved.predict(new) - y) < 1.6 * rmse(model.predict(X) - y)
        assert fdsel.check(moved, new[12:]).holds


def test_a_misshapen_standardisation_is_refused(lab, tmp_path):
    fdsel.save(move(lab, "scatter", "source")[0], path := tmp_path / "moved.json")
    document = json.loads(path.read_text())
    document["recipe"]["features"][0]["steps"][0]["probes"].pop()
    document["sha256"] = checksum(document["recipe"], document["summary"])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="standardisation is misshapen"):
        fdsel.load(path)


@pytest.mark.parametrize("reference", [None, np.cos(np.arange(11))])
def test_tangents_match_finite_differences(reference):
    rng = np.random.default_rng(0)
    local = LinearMap.of(rng.normal(size=(9, 11)), 1.0)
    first = Standardize(local, rng.normal(size=(9, 2)), rng.normal(size=(2, 11)))
    chain, curve = (first, CorrectScatter(reference), Average(3)), rng.normal(size=9)
    ahead, behind = (steps.apply_steps(chain, curve + h * np.eye(9)) for h in (1e-6, -1e-6))
    assert tangent(chain, curve, np.eye(4)) == pytest.approx((ahead - behind) / 2e-6, rel=1e-4)


def test_counts_keep_their_mean(lab):
    amounts, y = lab.draw(200, 1)
    counts, new = np.random.default_rng(0).poisson(np.exp(y - 12)), lab.second(amounts)
    model = fdsel.ForwardRegressor(family="poisson").fit({"s": lab.scan(amounts)}, counts)
    moved = fdsel.transfer(model, {"s": new}, y=counts)
    assert moved.predict({"s": new}).mean() == pytest.approx(counts.mean(), rel=0.1)


@pytest.mark.parametrize("spread", [0.02, 0.1, 0.3])
def test_standards_of_one_grade_do_not_flatten_the_model(lab, spread):
    amounts, y = lab.draw(4000, 1)
    wanted = 12 + spread * np.random.default_rng(0).standard_normal(20)
    rows = np.abs(y - wanted[:, None]).argmin(axis=1)
    with pytest.warns(UserWarning, match="span little of the range"):
        moved = fdsel.transfer(lab.model(), lab.scan(amounts[rows]), y=y[rows])
    amounts, y = lab.draw(200, 2)
    X = lab.scan(amounts, 1)
    assert rmse(moved.predict(X) - y) < 1.3 * rmse(lab.model().predict(X) - y)


@pytest.mark.parametrize("seed", [1, 4, 5])
def test_paired_standards_of_one_grade_get_a_caution_and_intervals_that_hold(lab, seed):
    amounts, y = lab.draw(4000, seed)
    low = amounts[np.argsort(np.abs(y - 10))[:10]]
    noisy = lab.scan(low, 7, gain=1.1, shift=1.5, tilt=0.3, noise=0.02)
    with pytest.warns(UserWarning, match="span little of the range"):
        moved = fdsel.transfer(lab.model(), noisy, source=lab.scan(low))
    amounts, y = lab.draw(300, 2)
    table = moved.predict_table(lab.scan(amounts, 8, gain=1.1, shift=1.5, tilt=0.3, noise=0.02))
    assert np.mean((table["lower"] < y) & (y < table["upper"])) > 0.93


def test_standards_of_one_class_get_a_caution(lab):
    amounts, y = lab.draw(200, 1)
    low = amounts[np.argsort(y)[:10]]
    with pytest.warns(UserWarning, match="all of one class"):
        fdsel.transfer(lab.model("classes"), lab.second(low), source=lab.scan(low))
