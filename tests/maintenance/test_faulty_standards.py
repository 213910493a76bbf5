"""Transfers from standards that are mislabelled, badly scanned, repeated or on another axis."""

import numpy as np
import pandas as pd
import pytest

import fdsel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def standards(lab, count=10):
    amounts, y = lab.draw(count, 1)
    return lab.scan(amounts), lab.second(amounts), y


def error(lab, moved, prepare=lambda X: X):
    amounts, y = lab.draw(200, 2)
    return np.sqrt(np.mean((moved.predict(prepare(lab.second(amounts, 5))) - y) ** 2))


@pytest.mark.parametrize("kind", ["lm", "whole", "scatter", "filters"])
@pytest.mark.parametrize("fault", ["zeros", "band", "old zeros", "another sample"])
def test_one_bad_pair_is_left_out(lab, kind, fault):
    old, new, _ = standards(lab)
    sound = fdsel.transfer(lab.model(kind), new.drop(3), source=old.drop(3))
    if fault == "band":
        new.iloc[3, 15:40] += 1
    elif fault == "another sample":
        new.iloc[3] = lab.second(np.array([[1.3, 0.6, 1.2, 1.4, 0.7]])).iloc[0]
    else:
        (old if fault == "old zeros" else new).iloc[3] = 0.0
    moved = fdsel.transfer(lab.model(kind), new, source=old)
    assert moved.cautions_[0].startswith("Left out the standard(s) 3")
    assert moved.cautions_[0].split(":")[0].count(",") <= (kind == "filters")  # three readings
    assert error(lab, moved) == pytest.approx(error(lab, sound), rel=0.05)


@pytest.mark.parametrize("fault", ["zeros", "band", "mistyped"])
def test_one_bad_referenced_standard_is_left_out(lab, fault):
    _, new, y = standards(lab)
    sound = fdsel.transfer(lab.model(), new.drop(3), y=np.delete(y, 3))
    if fault == "mistyped":
        y[3] *= 10
    else:
        new.iloc[3] = 0.0 if fault == "zeros" else new.iloc[3] + (np.abs(lab.axis - 1100) < 9)
    moved = fdsel.transfer(lab.model(), new, y=y)
    assert moved.n_standards_ == 9
    assert error(lab, moved) == pytest.approx(error(lab, sound))


def test_two_exchanged_standards_are_left_out_and_another_order_is_refused(lab):
    old, new, _ = standards(lab)
    moved = fdsel.transfer(lab.model(), new.to_numpy()[[1, 0, *range(2, 10)]], source=old)
    assert moved.n_standards_ == 8
    assert error(lab, moved) < 0.13
    with pytest.raises(ValueError, match=r"standards 0, 1, 2.* look like 9, 8, 7"):
        fdsel.transfer(lab.model(), new.to_numpy()[::-1], source=old)


def test_the_source_must_be_the_models_instrument(lab):
    old, new, _ = standards(lab)
    with pytest.raises(ValueError, match="exchanged"):
        fdsel.transfer(lab.model(), old, source=new)
    moved = fdsel.transfer(lab.model(), new, source=old)
    with pytest.raises(ValueError, match="last one that it was moved to"):
        fdsel.transfer(moved, new, source=old)
    assert "source's spectra are far" in fdsel.transfer(moved, 2 * new, source=old).cautions_[0]


@pytest.mark.parametrize("factor", [0.01, 10])
def test_references_in_another_unit_are_refused(lab, factor):
    _, new, y = standards(lab)
    with pytest.raises(ValueError, match="unit of the calibration"):
        fdsel.transfer(lab.model(), new, y=factor * y)


def test_scans_of_a_few_standards_count_once(lab):
    (amounts, y), rows = lab.draw(4, 1), np.arange(4).repeat(3)
    old, new, model = lab.scan(amounts[rows]), lab.second(amounts[rows]), lab.model()
    names = [f"s{k}" for k in rows]
    for moved in (
        fdsel.transfer(model, new, source=old, groups=rows),
        fdsel.transfer(model, new.set_axis(names), source=old.set_axis(names)),
        fdsel.transfer(model, new, source=old),
        fdsel.transfer(model, new, y=y[rows]),
    ):
        assert moved.n_standards_ == 4


def test_references_go_by_their_index(lab):
    _, new, y = standards(lab)
    new.index += 100
    moved = fdsel.transfer(lab.model(), new, y=pd.Series(y, new.index).sort_values())
    assert error(lab, moved) == pytest.approx(error(lab, fdsel.transfer(lab.model(), new, y=y)))


def test_a_model_of_bare_columns_takes_labelled_ones_in_their_order(lab):
    def descending(X):
        return X.iloc[:, ::-1]

    amounts, y = lab.draw(90, 0)
    model = fdsel.PLSRegressorCV().fit(descending(lab.scan(amounts)).to_numpy(), y)
    old, new, _ = standards(lab)
    moved = fdsel.transfer(model, descending(new), source=descending(old).to_numpy())
    assert error(lab, moved, descending) < 0.14


@pytest.mark.parametrize("how", ["source", "y"])
@pytest.mark.parametrize("axis", [1000 + 4.0 * np.arange(60), np.arange(1260.0, 970, -3)])
def test_holes_are_still_filled(lab, how, axis, tmp_path):
    amounts, y = lab.draw(90, 0)
    model = fdsel.make_pipeline(fdsel.Resample(), fdsel.PLSRegressorCV()).fit(lab.scan(amounts), y)
    amounts, y = lab.draw(10, 1)
    given = {how: lab.scan(amounts) if how == "source" else y}
    moved = fdsel.transfer(model, lab.second(amounts, 0, axis), **given)
    fdsel.save(moved, tmp_path / "moved.json")
    amounts, y = lab.draw(100, 2)
    X = lab.second(amounts, 5, axis)
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    holed.iloc[0, 5:] = np.nan
    table = fdsel.load(tmp_path / "moved.json").predict_table(holed)
    assert np.abs(table["prediction"] - moved.predict(X))[1:].mean() < 0.03
    assert np.mean((table["lower"] < y) & (y < table["upper"])) > 0.9
    assert table["rests_on_filling"][0]
