"""A column beside the spectra gives the numbers that were meant, or is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixtures

from fdsel.workflow.design import time_column
from fdsel.workflow.inputs import load

X = mixtures(12)[0].round(4).rename(columns=int)
NAMES, AMOUNTS = [f"s{k}" for k in range(12)], 850 + 41 * np.arange(12)
LAYOUTS = ["rows", "columns", "long", "reference", "joined"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dataset(cells, layout="rows", mark=".", **reading):
    lab, files = pd.DataFrame({"sample": NAMES, "energy": cells}), Path("data.csv")
    spectra = X.astype(str).replace(r"\.", mark, regex=True)
    table = lab.join(spectra)
    if layout == "long":
        table = table.melt(list(lab), var_name="wavelength")
    elif layout == "columns":
        table = table.set_index("sample").T.reset_index(names="wavelength")
    elif layout != "rows":
        table = table.drop(columns="energy")
        lab.to_csv("lab.csv", sep=";", index=False)
        files = [files, Path("lab.csv")] if layout == "joined" else files
        reading["reference"] = Path("lab.csv") if layout == "reference" else None
    table.to_csv("data.csv", sep=";", index=False)
    return load(files, reading, print)


def grouped(mark):
    return [f"{x:,}".replace(",", mark) for x in AMOUNTS]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("mark", "thousands"), [".,", ",."])
def test_thousands_are_never_taken_for_decimals(layout, mark, thousands):
    for numeric in (True, None):
        with pytest.raises(ValueError, match=r"'1[.,]014' may mark decimals or thousands"):
            dataset(grouped(thousands), layout, mark).values("energy", numeric)
    told = dataset(grouped(thousands), layout, mark, decimal=mark)
    assert told.values("energy", None).tolist() == AMOUNTS.tolist()


def test_times_with_thousands_are_refused():
    with pytest.raises(ValueError, match="'1,014' may mark decimals or thousands"):
        time_column(dataset(grouped(",")), "energy")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["08.5", "12.25"], [8.5, 12.25]),
        (["8,5", "12.25"], [8.5, 12.25]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["7", "1.125"], [7, 1.125]),
    ],
)
def test_measurements_are_no_levels(cells, numbers):
    assert dataset(cells * 6).values("energy", None).tolist() == numbers * 6


def test_codes_are_levels():
    assert dataset(["01", "02"] * 6).values("energy", None).tolist() == ["01", "02"] * 6
