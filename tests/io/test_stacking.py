"""Several files with different samples on one axis."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fdsel import read_spectra

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(12, 24)).cumsum(axis=1).round(3), columns=900 + 5 * np.arange(24))
TABLE = pd.DataFrame({"id": [f"s{k}" for k in range(12)], "y": RNG.normal(size=12).round(3)})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*tables):
    for name, table in zip("abc", tables, strict=False):
        table.to_csv(f"{name}.csv", index=False)
    return [f"{name}.csv" for name in "abc"[: len(tables)]]


@pytest.mark.parametrize(
    ("columns", "cut"), [(["id", "y"], 6), (["id"], 6), (["y"], 6), (["y"], 4), ([], 4)]
)
def test_different_samples_are_stacked(columns, cut):
    whole = TABLE[columns].join(X)
    found = read_spectra(write(whole[:cut], whole[cut:]))
    assert list(found.frames) == ["spectrum"]
    assert_array_equal(found.frame, X)
    assert found.table[columns].to_dict("list") == TABLE[columns].to_dict("list")
    assert found.table["source"].tolist() == ["a.csv"] * cut + ["b.csv"] * (12 - cut)
    assert found.names.is_unique


def test_the_option_settles_files_that_could_be_either():
    paths = write(X[:6], X[6:])
    assert list(read_spectra(paths).frames) == ["a", "b"]
    assert_array_equal(read_spectra(paths, stack=True).frame, X)
    with pytest.raises(ValueError, match="cannot be joined"):
        read_spectra(write(X[:4], X[4:]), stack=False)


@pytest.mark.parametrize(
    "second", [TABLE[:11], TABLE.assign(id="t" + TABLE["id"]), TABLE.assign(y=-TABLE["y"])]
)
def test_the_same_samples_with_a_slip_are_not_stacked(second):
    with pytest.raises(ValueError, match="stack=True"):
        read_spectra(write(TABLE.join(X), second.join(2 * X)))


def test_numbers_that_start_again_are_no_replicates():
    whole = TABLE.assign(id=[1, 2, 3, 4, 5, 6] * 2).join(X)
    assert read_spectra(write(whole[:6], whole[6:])).names[[0, 6]].tolist() == [
        "a.csv:1",
        "b.csv:1",
    ]


def test_a_table_joins_the_stacked_files():
    whole = TABLE[["id"]].join(X)
    found = read_spectra(write(whole[:5], TABLE[::-1], whole[5:]))
    assert found.table["y"].tolist() == TABLE["y"].tolist()


def test_single_scans_are_named_by_their_files(tmp_path):
    paths = write(*(X.iloc[k].rename_axis("nm").rename("Abs").reset_index() for k in range(3)))
    found = read_spectra(paths)
    assert_array_equal(found.frame, X[:3])
    assert (found.names.tolist(), found.signal_unit) == (paths, "absorbance")
    (tmp_path / "b.csv").write_text("")
    kept = read_spectra(paths, stack=True, keep_spoiled=True)
    assert kept.frame.isna().all(axis=1).tolist() == [False, True, False]
    assert kept.names.tolist() == paths
