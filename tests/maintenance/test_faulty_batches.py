"""Checks of batches with a stray row, with control samples, or with references out of order."""

import numpy as np
import pandas as pd
import pytest

import fdsel


def batch(lab, n=20, **instrument):
    amounts, y = lab.draw(n, 1)
    return lab.scan(amounts, 1, **instrument), y


def failures(result):
    return set(result.tests.query("decides and not passed")["test"])


def test_one_mistyped_reference_hides_no_fault(lab):
    X, y = batch(lab)
    typo = np.where(np.arange(20) == 3, 10, 1)
    biased = fdsel.check(lab.model(), X, (y + 0.15) * typo)
    assert biased.status == "fails"
    assert not biased.tests.set_index(["of", "test"])["passed"]["y without 3", "bias"]
    assert any("gross for 3." in line for line in biased.cautions)
    assert "slope" in failures(fdsel.check(lab.model(), X, (12 + 1.2 * (y - 12)) * typo))


def test_a_late_run_of_gross_errors_fails(lab):
    X, y = batch(lab, 150)
    y[-5:] += 5
    assert "gross errors" in failures(fdsel.check(lab.model(), X, y, time=np.arange(150)))


@pytest.mark.parametrize("gain", [1.0, 1.002])
def test_one_failed_scan_neither_hides_a_drift_nor_makes_one(lab, gain):
    X, _ = batch(lab, gain=gain)
    wanted = fdsel.check(lab.model(), X.drop(3))
    X.iloc[3] = 0.0
    found = fdsel.check(lab.model(), X)
    pd.testing.assert_frame_equal(found.tests[:-1], wanted.tests[:-1])


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_control_samples_count_once(lab, count):
    (amounts, y), rows = lab.draw(count, 1), np.tile(np.arange(count), 24 // count)
    for groups in (None, rows):
        result = fdsel.check(lab.model(), lab.scan(amounts[rows]), y[rows], groups=groups)
        assert result.figures["samples"].iloc[0] == count
        assert result.status == ("holds" if count >= 5 else "inconclusive")


def test_without_references_one_sample_is_too_few_but_a_dead_instrument_fails(lab):
    X = lab.scan(lab.draw(1, 1)[0].repeat(20, axis=0))
    with pytest.raises(ValueError, match="X has 1, in 20 scan"):
        fdsel.check(lab.model(), X)
    assert not fdsel.check(lab.model(), X / 100).holds


def test_pandas_objects_go_by_their_index(lab):
    (X, y), model = batch(lab), lab.model()
    with pytest.raises(ValueError, match="by number or by position"):
        fdsel.check(model, X, pd.Series(y).sort_values())
    X.index = [f"s{k}" for k in range(20)]
    table = pd.DataFrame({"y": y, "day": range(20), "lot": np.arange(20) // 4}, X.index)
    wanted, found = (
        fdsel.check(model, X, own["y"], time=own["day"], groups=own["lot"])
        for own in (table, table.sort_values("y"))
    )
    pd.testing.assert_frame_equal(found.tests, wanted.tests)
    with pytest.raises(ValueError, match="in other rows"):
        fdsel.check(model, X, table["y"].rename({"s0": "t0"})[::-1])


def test_responses_are_known_in_any_case(lab):
    amounts, y = lab.draw(30, 1)
    X, y = lab.given("several", lab.scan(amounts), amounts, y)
    assert fdsel.check(lab.model("several"), X, y[["b", "a"]].rename(columns=str.upper)).holds
