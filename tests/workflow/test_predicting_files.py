"""`fdsel predict` on cubes, on a filter instrument's readings, and on files with units."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import spectral.io.envi
import xarray as xr
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from samples import mixtures

import fdsel
from fdsel.cli import main

X, Y = mixtures(60)
MODEL = fdsel.LMDCRegressor(model="lm", max_points=1).fit(X, Y)
PIXELS = X.to_numpy()[:20].reshape(5, 4, -1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fdsel.io.lazy._CHUNK_VALUES", 2 * PIXELS[0].size)
    fdsel.save(MODEL, "model.json")
    pixels = PIXELS.copy()
    pixels[4, 1] = -1
    Path("cube.img").write_bytes(pixels.astype("<f8").tobytes())
    Path("cube.hdr").write_text(
        "ENVI\nsamples = 4\nlines = 5\nbands = 24\ndata type = 5\ninterleave = bip\n"
        "data ignore value = -1\nmap info = {UTM, 1, 1, 500000, 4100000, 30, 30, 50, North}\n"
        f"wavelength = {{{', '.join(map(str, X.columns))}}}\n"
    )


def run(line):
    return CliRunner().invoke(main, line.split())


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("dask", [True, False])
def test_a_cube_gives_a_map_strip_by_strip(monkeypatch, dask):
    from fdsel.io.formats.envi import Image

    read, rows = Image.read, []

    def counted(*arguments):
        rows.append(len(values := read(*arguments)))
        return values

    monkeypatch.setattr(Image, "read", counted)
    monkeypatch.setattr("fdsel.io.lazy.find_spec", lambda _: dask)
    (counts,) = json.loads(run("predict model.json cube.hdr --out map.nc --json").stdout)
    assert (counts["pixels"], counts["masked"], max(rows)) == (20, 1, 2)
    expected = MODEL.predict(X[:20]).reshape(5, 4)
    expected[4, 1] = np.nan
    found = xr.load_dataset("map.nc", engine="h5netcdf")
    assert_allclose(found["prediction"], expected)
    assert (found["flagged"].dtype, found["flagged"][4, 1]) == (bool, True)
    assert (found["x"][0], found["y"][4]) == (500015, 4099865)
    run("predict model.json cube.img --out map.img")
    image = spectral.io.envi.open("map.hdr")
    assert_allclose(image.open_memmap()[..., 0], expected)
    assert image.metadata["map info"][3:5] == ["500000", "4100000"]


def test_a_class_has_its_code_whatever_the_image_holds():
    model = fdsel.LMDCClassifier(max_points=1).fit(X, np.where(Y > 5, 7, 3))
    fdsel.save(model, "model.json")
    run("predict model.json cube.hdr --out map.nc --unknown other")
    found = xr.load_dataset("map.nc", engine="h5netcdf")["prediction"]
    assert json.loads(found.attrs["labels"]) == ["3", "7", "other"]
    expected = model.predict_table(X[:16], unknown="other")["prediction"]
    assert_array_equal(found[:4].to_numpy().ravel(), expected.map({3: 0, 7: 1, "other": 2}))


def test_a_map_replaces_only_an_earlier_map():
    Path("mine.img").write_text("mine")
    before = files()
    for line, cause in {
        "cube.hdr": "Name its map",
        "cube.hdr --out map.csv": "must end in .nc",
        "cube.hdr --out cube.img --force": "would replace an input",
        "cube.img --out cube.img.hdr --force": "would pass for the header",
        "cube.hdr --out mine.hdr": "mine.img was not written by fdsel",
        f"cube.hdr --out map.hdr --drop {MODEL.channels_[0]}": "X lacks",
    }.items():
        assert cause in run(f"predict model.json {line}").stderr
    Path("link.csv").symlink_to("cube.img")
    assert "would replace an input" in run("convert cube.hdr link.csv --force").stderr
    Path("link.csv").unlink()
    assert files() == before
    for options in ("mine.hdr --force", "mine.img"):
        assert run(f"predict model.json cube.hdr --out {options}").exit_code == 0
    assert len(files()["mine.img"]) > 160


def test_a_failed_map_leaves_both_old_files(monkeypatch):
    def fail(*_):
        raise OSError("No space left")

    run("predict model.json cube.hdr --out map.hdr")
    Path("cube.hdr").write_text(Path("cube.hdr").read_text().replace("500000", "600000"))
    before = files()
    monkeypatch.setattr("fdsel.io.maps._write_bands", fail)
    assert "No space left" in run("predict model.json cube.hdr --out map.hdr").stderr
    assert files() == before


def test_a_file_of_the_one_channel():
    X[MODEL.channels_].to_csv("one.csv", index=False)
    found = pd.DataFrame(json.loads(run("predict model.json one.csv --json").stdout))
    assert_allclose(found["prediction"], MODEL.predict(X))


@pytest.mark.parametrize("method", ["lmdc --model lm", "forward --covariate day", "sdr"])
def test_units_go_from_file_to_model_and_are_checked(method):
    def write(name, axis, signal):
        table = X.assign(y=np.r_[np.nan, Y[1:]], day=np.arange(60) % 7 / 2)
        Path(name).write_text(f"XUNITS,{axis}\nYUNITS,{signal}\n" + table.to_csv(index=False))

    write("cal.csv", "NANOMETERS", "ABSORBANCE")
    write("percent.csv", "NANOMETERS", "%T")
    write("wavenumbers.csv", "1/CM", "ABSORBANCE")
    assert (
        run(f"fit cal.csv --target y --folds 2 --repeats 1 --method {method} --out fit").exit_code
        == 0
    )
    assert run("predict fit cal.csv").exit_code == 0
    assert "in % transmittance, but" in run("predict fit percent.csv").stderr
    assert "converted from cm-1" in run("predict fit wavenumbers.csv").stderr
    Path("cube.hdr").write_text(Path("cube.hdr").read_text() + "wavelength units = Wavenumber\n")
    assert "converted from cm-1" in run("predict fit cube.hdr --out map.nc").stderr
