"""`fdsel inspect` and `fdsel convert`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import fdsel
from fdsel.cli import main

AXIS = 1e7 / (9000 - 16 * np.arange(12)) - 1120
VALUES = np.random.default_rng(0).random((3, 12))


@pytest.fixture(autouse=True)
def long_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {
        "sample": np.repeat(["007", "blé", "a,b"], 12),
        "fat g/kg": np.repeat([1.5, np.nan, 3], 12),
        "wavelength (nm)": np.tile(AXIS, 3),
        "absorbance": VALUES.ravel(),
    }
    Path("in.csv").write_text("Run 7\n" + pd.DataFrame(columns).to_csv(index=False), "utf-8")


def run(line):
    return CliRunner().invoke(main, line.split())


def test_inspect_shows_format_orientation_units_and_what_was_skipped():
    text = run("inspect in.csv").stdout
    assert "Format: delimited text, a row for each sample and point" in text
    assert "Units: axis nm, signal absorbance" in text
    assert "Note: Skipped 1 title row(s)." in text
    assert json.loads(run("inspect in.csv --json").stdout)["orientation"] == "long"


def test_inspect_of_a_cube():
    cube = xr.DataArray(VALUES.reshape(3, 2, 6), {"nm": AXIS[:6]}, ("y", "x", "nm"), "signal")
    cube.to_netcdf("cube.nc", engine="h5netcdf")
    assert "Samples: 6 pixels, in 3 rows of 2" in run("inspect cube.nc").stdout


@pytest.mark.parametrize("out", ["out.csv", "out.nc"])
def test_a_converted_file_reads_back_exactly(out):
    result = run(f"convert in.csv {out}")
    assert result.stdout == f"Wrote 3 spectra of 12 points to {out}.\n"
    spectra = fdsel.read_spectra(out)
    np.testing.assert_array_equal(spectra.frame, VALUES)
    np.testing.assert_array_equal(spectra.frame.columns, AXIS)
    np.testing.assert_array_equal(spectra.table.iloc[:, 1], [1.5, np.nan, 3])
    assert spectra.names.tolist() == ["007", "blé", "a,b"]
    if out == "out.nc":
        assert spectra.frame.attrs == {"axis_unit": "nm", "signal_unit": "absorbance"}
    else:
        assert "no place for the units" in result.stderr


def test_convert_loses_no_file():
    Path("out.csv").write_text("mine")
    Path("link.csv").symlink_to("in.csv")
    before = Path("in.csv").read_bytes()
    assert "pass --force" in run("convert in.csv out.csv").stderr
    assert Path("out.csv").read_text() == "mine"
    for line in (
        "in.csv in.csv",
        "in.csv link.csv",
        ". in.csv",
        "in.csv out.csv --reference out.csv",
    ):
        assert "would replace an input" in run(f"convert {line} --force").stderr
    assert Path("in.csv").read_bytes() == before
    assert run("convert in.csv out.xlsx").exit_code == 2
    assert run("convert in.csv out.csv --force").exit_code == 0
    assert "of 11 points" in run(f"convert in.csv out.csv --drop {AXIS[5]}").stdout
    Path("other.csv").write_bytes(before)
    assert "pass --force" in run("convert other.csv out.csv").stderr


def test_a_table_is_read_without_heavy_imports():
    code = (
        "import sys; from fdsel.io import cubes, read; cubes.open_cube('in.csv');"
        "read.read_spectra('in.csv');"
        "print(*{'xarray', 'h5py', 'spectral', 'scipy.io', 'sklearn', 'numba'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert result.stdout.strip() == b""
