"""MATLAB and NetCDF files."""

import io

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.io.matlab import MatlabObject

import fdsel

AXIS = 850 + 2.5 * np.arange(12)
VALUES = np.random.default_rng(0).uniform(0.1, 0.9, (6, 12))
NAMES, FAT = ["blé", "b", "c", "d", "e", "f"], [1.5, 3.0, 6.5, 8.75, 14.5, 22.25]


def assert_is_the_table(spectra):
    assert_array_equal(spectra.frame, VALUES)
    assert_array_equal(spectra.frame.columns, AXIS)
    assert spectra.table["fat"].tolist() == FAT
    assert spectra.names.tolist() == NAMES


def mat(variables, **how):
    out = io.BytesIO()
    savemat(out, variables, **how)
    return out.getvalue()


def cells(*rows):
    array = np.empty((len(rows), len(rows[0])), object)
    for index in np.ndindex(array.shape):
        array[index] = rows[index[0]][index[1]]
    return array


def dataset(data, label, axisscale, **more):
    fields = {"data": data, "label": label, "axisscale": axisscale, **more}
    record = np.empty((1, 1), [(name, object) for name in fields])
    for name, value in fields.items():
        record[name][0, 0] = value
    return MatlabObject(record, "dataset")


PLAIN = {"X": VALUES, "wl": AXIS, "fat": FAT, "names": np.array(NAMES)}
NOTHING = ("", "")
LABELS, WIDE = [f"{x:g}" for x in AXIS], np.c_[FAT, np.arange(6) % 2, VALUES]
NAMED = {"names": np.array(NAMES)}
MATLAB = {
    "another writer": b"Written by something else".ljust(116) + mat(PLAIN)[116:],
    "axis as text": mat({"X": VALUES, "q": np.array(LABELS), "fat": FAT} | NAMED),
    "axis as text with a unit": mat(
        {"X": VALUES, "q": np.array([f"{x} nm" for x in LABELS], object), "fat": FAT} | NAMED
    ),
    "numbered labels beside the axis": mat(
        {"X": VALUES, "VarLabels": [f"V{k + 1}" for k in range(12)], "q": AXIS, "fat": FAT} | NAMED
    ),
    "references as text": mat(PLAIN | {"fat": np.array(list(map(str, FAT)), object)}),
    "responses first": mat({"X": WIDE, "VarLabels": np.array(["fat", "lot", *LABELS])} | NAMED),
    "responses first, in cells": mat({"X": WIDE, "q": cells(["fat", "lot", *AXIS])} | NAMED),
    "responses first, transposed": mat(
        {"X": WIDE.T, "VarLabels": np.array(["fat", "lot", *LABELS])} | NAMED
    ),
    "responses in a DataSet": mat(
        {
            "X": dataset(
                WIDE,
                cells((np.array(NAMES), ""), (np.array(["fat", "lot", *LABELS]), "")),
                cells(NOTHING, NOTHING),
            )
        }
    ),
    "named responses": mat(
        {"X": VALUES, "wl": AXIS, "Y": WIDE[:, :2], "units": cells(["%", "g"])}
        | {"Label": cells(["fat", "lot"]), **NAMED}
    ),
    "plain": mat(PLAIN),
    "compressed": mat(PLAIN, do_compression=True),
    "version 4": mat(PLAIN, format="4"),
    "transposed": mat(PLAIN | {"X": VALUES.T[::-1], "wl": AXIS[::-1]}),
    "cell of names": mat(PLAIN | {"names": np.array(NAMES, object)}),
    "unnamed axis": mat({"X": VALUES, "q": AXIS, "fat": FAT, "names": np.array(NAMES)}),
    "structure": mat({"d": {"X": VALUES, "wl": AXIS}, "fat": FAT, "names": np.array(NAMES)}),
    "axis on top": mat({"X": np.vstack([AXIS, VALUES]), "fat": FAT, "names": np.array(NAMES)}),
    "DataSets": mat(
        {
            "nir": dataset(
                VALUES, cells((np.array(NAMES), ""), NOTHING), cells(NOTHING, (AXIS, "nm"))
            ),
            "lab": dataset(
                np.c_[FAT, FAT],
                cells(NOTHING, (np.array(["fat", "oil"]), "")),
                cells(NOTHING, NOTHING),
            ),
        }
    ),
}


@pytest.mark.parametrize("content", MATLAB.values(), ids=MATLAB)
def test_matlab(read, content):
    assert_is_the_table(read(content, "a.mat"))


def test_matlab_7_3(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["X"], file["wl"], file["fat"] = VALUES.T, AXIS[:, None], [FAT]
        file["names"] = np.array([list(map(ord, name.ljust(3))) for name in NAMES], "u2").T
        file["names"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"Any text".ljust(124) + b"\0\2IM")
    assert_is_the_table(fdsel.read_spectra(path))


def test_each_matrix_of_responses_gets_only_its_own_names(read):
    two = PLAIN | {"Y": WIDE[:, :2], "Z": WIDE[:, :2]}
    for name, titles in (("labels", ["Y1", "Y2"]), ("Ylabels", ["oil", "lot"])):
        table = read(mat(two | {name: cells(["oil", "lot"])}), "a.mat").table
        assert list(table) == ["fat", "names", *titles, "Z1", "Z2"]


def test_names_of_samples_are_no_axis(read):
    names = [f"S{10 * k}" for k in range(1, 7)]
    spectra = read(mat({"X": VALUES[:, :6], "rows": np.array(names)}), "a.mat")
    assert spectra.frame.columns.tolist() == [1, 2, 3, 4, 5, 6]
    assert spectra.names.tolist() == names


def including(rows, columns):
    return cells((np.array(rows), ""), (np.array(columns), ""))


def test_what_a_dataset_excludes_is_not_fitted(read):
    nir = dataset(
        VALUES,
        cells(NOTHING, NOTHING),
        cells(NOTHING, (AXIS, "nm")),
        include=including([1, 3, 4, 5, 6], range(3, 13)),
    )
    lab = dataset(
        WIDE[:, :2],
        cells(NOTHING, (np.array(["fat", "lot"]), "")),
        cells(NOTHING, NOTHING),
        include=including([1, 2, 3, 4, 6], [1]),
    )
    spectra = read(mat({"nir": nir, "lab": lab} | NAMED), "a.mat")
    assert_array_equal(spectra.frame, VALUES[:, 2:])
    assert_array_equal(spectra.frame.columns, AXIS[2:])
    assert spectra.names.tolist() == NAMES
    assert list(spectra.table) == ["fat", "names"]
    assert_array_equal(spectra.table["fat"], [1.5, np.nan, 6.5, 8.75, np.nan, 22.25])
    assert sum("excluded" in note for note in spectra.notes) == 4


def test_classes_of_a_dataset_have_their_names_and_0_is_unknown(read):
    codes = np.array([1, 2, 0, 2, 1, 3])
    classes = np.dstack([cells(x, NOTHING) for x in (NOTHING, (codes, "kind"), (codes, "lot"))])
    lookup = cells([0, "Class 0"], [1, "oat"], [2, "rye"])
    fields = {"class": classes, "classlookup": cells(["", lookup, ""], ["", "", ""])}
    nir = dataset(VALUES, cells(NOTHING, NOTHING), cells(NOTHING, (AXIS, "nm")), **fields)
    table = read(mat({"nir": nir}), "a.mat").table.fillna("?")
    assert table["kind"].tolist() == ["oat", "rye", "?", "rye", "oat", "3"]
    assert table["lot"].tolist() == ["1", "2", "?", "2", "1", "3"]


def test_matlab_in_doubt(read):
    two = mat(PLAIN | {"Xtest": VALUES[:2]})
    with pytest.raises(ValueError, match="'X', 'Xtest' could each hold"):
        read(two, "a.mat")
    assert_array_equal(read(two, "a.mat", signal="Xtest").frame, VALUES[:2])
    for variables in ({"X": VALUES[:, :6], "wl": AXIS[:6]}, {"X": VALUES, "dose": AXIS[:6]}):
        with pytest.raises(ValueError, match="samples='rows'"):
            read(mat(variables), "a.mat")
        assert read(mat(variables), "a.mat", samples="rows").frame.iloc[0, 1] == VALUES[0, 1]


@pytest.mark.parametrize("form", ["plain", "compressed", "DataSets", "responses first, in cells"])
def test_damaged_matlab_files(fuzz, form):
    fuzz(MATLAB[form], "a.mat", cuts=False)  # a cut between variables leaves a sound file


SAMPLES = {"fat": ("sample", FAT), "sample": NAMES}
NETCDF = {
    "plain": {"x": (("sample", "wavelength"), VALUES), "wavelength": AXIS},
    "transposed": {"x": (("wavelength", "sample"), VALUES.T[::-1]), "wavelength": AXIS[::-1]},
    "transposed with any name": {"x": (("q", "sample"), VALUES.T), "q": AXIS},
    "auxiliary axis": {
        "x": (("band", "sample"), VALUES.T),
        "band": np.arange(12),
        "fwhm": ("band", np.arange(12.0) + 5, {"units": "nm"}),
        "centre": ("band", AXIS, {"units": "nm"}),
    },
    "bytes": {
        "x": (("sample", "nm"), VALUES),
        "nm": AXIS,
        "sample": np.array([name.encode() for name in NAMES]),
    },
}


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
@pytest.mark.parametrize("variables", NETCDF.values(), ids=NETCDF)
def test_netcdf(tmp_path, engine, variables):
    xr.Dataset(SAMPLES | variables).to_netcdf(tmp_path / "a.dat", engine=engine)
    assert_is_the_table(fdsel.read_spectra(tmp_path / "a.dat"))


@pytest.mark.parametrize(("kind", "fill"), [("f4", 9.969209968386869e36), ("i2", -32767)])
def test_the_default_fill_value_is_missing(tmp_path, kind, fill):
    stored, attrs = np.array([[2, fill, 6]], kind), {"scale_factor": 0.1, "long_name": "Absorbance"}
    data = xr.Dataset({"x": (("n", "w"), stored, attrs), "w": ("w", [1, 2, 4], {"units": "µm"})})
    data["fat"] = ("n", np.array([fill], kind))
    no_fill = {name: {"_FillValue": None} for name in ("x", "fat")}
    data.to_netcdf(tmp_path / "a.nc", engine="h5netcdf", encoding=no_fill)
    spectra = fdsel.read_spectra(tmp_path / "a.nc")
    assert_allclose(spectra.frame, [[0.2, np.nan, 0.6]], rtol=1e-6)
    assert spectra.table["fat"].isna().all()
    assert (spectra.axis_unit, spectra.signal_unit) == ("um", "absorbance")


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
@pytest.mark.parametrize(
    ("stored", "attrs"),
    [
        (np.float32([-9, 0.1, 0.7, 9]), {"valid_range": [0.1, 0.7]}),
        (np.float64([-9, 0.1, 0.7, 9]), {"valid_min": 0.1, "valid_max": 0.7}),
        (np.int16([0, 1, 7, 8]), {"valid_range": np.int16([1, 7]), "scale_factor": 0.1}),
        (np.int16([0, 1, 7, 8]), {"valid_range": [0.1, 0.7], "scale_factor": 0.1}),
        (np.int16([0, -1, -7, -8]), {"valid_range": np.int16([-7, -1]), "scale_factor": -0.1}),
        (
            np.uint8([19, 20, 140, 141]).view("i1"),
            {"valid_range": np.int8([20, -116]), "scale_factor": 0.005, "_Unsigned": "true"},
        ),
    ],
)
def test_values_outside_the_valid_range_are_missing(tmp_path, engine, stored, attrs):
    data = xr.Dataset({"x": (("n", "nm"), [stored] * 4, attrs), "nm": AXIS[:4]})
    data["fat"], data["id"] = ("n", stored, attrs), ("n", [1, 2, 3, 4], {"valid_min": 0})
    data.to_netcdf(tmp_path / "a.nc", engine=engine)
    spectra = fdsel.read_spectra(tmp_path / "a.nc")
    for values in (spectra.frame.iloc[0], spectra.table["fat"]):
        assert_allclose(values, [np.nan, 0.1, 0.7, np.nan], rtol=1e-6)
    assert spectra.names.tolist() == ["1", "2", "3", "4"]


def test_a_valid_range_in_words_is_ignored_with_a_warning(read):
    data = xr.Dataset({"x": (("n", "nm"), VALUES, {"valid_range": "0 to 0.5"}), "nm": AXIS})
    with pytest.warns(UserWarning, match="valid range of 'x'"):
        assert_array_equal(read(bytes(data.to_netcdf(engine="scipy")), "a.nc").frame, VALUES)


def test_netcdf_refusals(read):
    data = xr.Dataset(NETCDF["plain"] | {"dark": (("sample", "wavelength"), 0 * VALUES)})
    content = bytes(data.to_netcdf(engine="scipy"))
    with pytest.raises(ValueError, match="signal='x'"):
        read(content, "a.nc")
    assert_array_equal(read(content, "a.nc", signal="x").frame, VALUES)
    with pytest.raises(ValueError, match="cannot be read as NetCDF"):
        read(content[:-200], "a.nc")


def test_span_applies_to_every_format(tmp_path):
    values = np.random.default_rng(0).random((3, 10))
    fdsel.to_xarray(values, 900 + 2 * np.arange(10)).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    frame = fdsel.read_spectra(tmp_path / "a.nc", span=(903, 908)).frame
    assert frame.columns.tolist() == [904, 906, 908]
    assert frame.to_numpy().tolist() == values[:, 2:5].tolist()
    with pytest.raises(ValueError, match="No point lies in span"):
        fdsel.read_spectra(tmp_path / "a.nc", span=(1, 2))
