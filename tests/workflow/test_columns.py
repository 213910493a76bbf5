"""Targets, times and dropped columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixtures

from fdsel.workflow.inputs import load
from fdsel.workflow.targets import read_targets
from fdsel.workflow.times import read_times

X, Y = mixtures(40)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dataset(columns, drop=()):
    pd.DataFrame(columns).join(X).to_csv("data.csv", index=False)
    return load(Path("data.csv"), {}, print, drop)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["<0.1"] * 30 + [f"0.{k}5" for k in range(10)], "'<0.1'.*30 of its 40 .*limits"),
        (["n.d."] * 37 + ["1.2", "3.4", "2"], "'n.d.'.*limits"),
        (["< LOD"] * 36 + ["1.2", "3.4", "2", ">100"], "'< LOD'.*limits"),
        (["5 mg", "10 mg", "20 mg", "40 mg"] * 10, "'5 mg'.*a unit"),
        (["12.5%", "13%"] * 20, "'12.5%'.*a unit"),
        (["too low"] * 28 + [f"{k}.5" for k in range(12)], "'too low'.*text among numbers"),
    ],
)
def test_measurements_are_not_taken_for_classes(cells, cause):
    with pytest.raises(ValueError, match=cause):
        read_targets(dataset({"lead": cells}), ["lead"], None)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["<5 years", ">5 years"], "classification"),
        (["1a", "1b", "2a", "2b"], None),
        (["ND", "SD"], None),
    ],
)
def test_real_classes_remain(labels, task):
    y, classify = read_targets(dataset({"age": np.resize(labels, 40)}), ["age"], task)
    assert classify
    assert set(y["age"]) == set(labels)


@pytest.mark.parametrize(
    "cells",
    [
        ["10", "2,5", "9"],
        ["2024-03-01 08:00", "2023-12-31", "2024-02-10T09:00+01:00"],
        ["01/03/2024", "13/01/2024", "02/02/2024"],
        ["3/1/24 2:00 PM", "1/13/24", "3/1/24 9:00 AM"],
        ["01.03.2024", "03.01.2024", "02.02.2024"],
        ["1 Mar 2024", "Jan 3, 2024", "2-Feb-24"],
    ],
)
def test_times_as_people_type_them(cells):
    assert np.argsort(read_times(pd.Series(cells))).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/03/2024", "03/01/2024"], "ambiguous"),
        (["13/01/2024", "01/14/2024"], "not a date like the others"),
        (["2024-01-01", "soon"], "'soon' for sample 1"),
        (["2024-01-01", "7"], "'7'"),
    ],
)
def test_doubtful_dates_are_refused(cells, cause):
    with pytest.raises(ValueError, match=cause):
        read_times(pd.Series(cells, name="day"))


def test_dropped_columns_are_neither_spectrum_nor_name():
    columns = {"ID": [f"s{k}" for k in range(40)], "fat": Y, "2021": Y}
    data = dataset(columns, ["2021", "1004", "ID"])
    assert data.spectra.columns.tolist() == X.columns.drop(1004).tolist()
    assert (list(data.table), data.names) == (["fat"], None)
    with pytest.raises(ValueError, match=r"'2021' .* lies far"):
        dataset(columns, ["1004"])
    with pytest.raises(ValueError, match="no column 'batch1004'"):
        dataset(columns, ["2021", "batch1004"])


def test_a_models_scattered_channels_are_no_strays():
    channels = [*range(1000, 1016, 2), 2400]
    X.iloc[:, :9].set_axis(channels, axis=1).to_csv("few.csv", index=False)
    assert load(Path("few.csv"), {}, print, known=channels).spectra.columns.tolist() == channels
    with pytest.raises(ValueError, match="lies far"):
        load(Path("few.csv"), {}, print, known=channels[:-1])
