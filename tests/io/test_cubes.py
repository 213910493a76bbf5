"""ENVI files, lazy cubes, and maps."""

import json
import pickle

import numpy as np
import pyproj
import pytest
import rasterio
import spectral.io.envi
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fdsel
from fdsel.io.cubes import open_cube, write_map

AXIS = 900.0 + 10 * np.arange(5)
CUBE = np.arange(1.0, 61).reshape(3, 4, 5)
UTM = "map info = {UTM, 1, 1, 500000, 4100000, 30, 30, 50, North, WGS-84%s}\n"
PLACE = UTM % "" + f"coordinate system string = {{{pyproj.CRS(32650).to_wkt('WKT1_ESRI')}}}\n"


def envi(folder, interleave="bsq", kind="<f4", more="", values=CUBE, axis=AXIS, offset=0):
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    code = {"u1": 1, "i2": 2, "f4": 4, "f8": 5, "u2": 12}[kind[1:]]
    (folder / "a.img").write_bytes(bytes(offset) + values.transpose(order).astype(kind).tobytes())
    header = (
        f"ENVI\nSamples = {values.shape[1]}\nlines = {len(values)}\nbands = {values.shape[2]}\n"
        f"header offset = {offset}\ndata type = {code}\ninterleave = {interleave.upper()}\n"
        f"byte order = {int(kind[0] == '>')}\nwavelength units = µm\n"
        f"wavelength = {{\n{', '.join(map(str, axis))}}}\n{more}"
    )
    (folder / "a.hdr").write_bytes(header.encode("cp1252"))
    return folder / "a.hdr"


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("kind", ["<u1", ">i2", "<u2", ">f8"])
def test_envi_images(tmp_path, interleave, kind):
    header = envi(tmp_path, interleave, kind, values=CUBE[..., ::-1], axis=AXIS[::-1], offset=7)
    spectra, cube = fdsel.read_spectra(header), open_cube(tmp_path / "a.img")
    assert_array_equal(spectra.frame, CUBE.reshape(12, 5))
    assert spectra.table.iloc[6].to_dict() == {"row": 1, "column": 2}
    assert cube.dims == ("y", "x", "wavelength")
    assert_array_equal(cube, CUBE)
    assert_array_equal(cube["wavelength"], AXIS)
    assert cube.attrs["axis_unit"] == spectra.axis_unit == "um"


def test_no_data_bad_bands_and_scale(tmp_path):
    more = "data ignore value = 7\nbbl = {1, 1, 0, 1, 1}\nreflectance scale factor = 100\n"
    cube = open_cube(envi(tmp_path, kind="<i2", more=more))
    assert_allclose(cube, np.where(CUBE == 7, np.nan, CUBE / 100)[..., [0, 1, 3, 4]])
    assert cube.attrs["signal_unit"] == "reflectance"


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
@pytest.mark.parametrize(
    ("stated", "stored"),
    [("-1.23e+034", np.float32(-1.23e34)), ("-3.40282e+38", np.finfo("f4").min), ("0", 0)],
)
def test_an_ignore_value_that_was_rounded(tmp_path, kind, stated, stored):
    values, more = np.where(CUBE == 7, stored, CUBE / 1e9), f"data ignore value = {stated}\n"
    cube = open_cube(envi(tmp_path, kind=kind, more=more, values=values))
    assert_array_equal(cube.isnull(), CUBE == 7)


@pytest.mark.parametrize("dask", [True, False])
def test_a_netcdf_cube_is_masked_outside_its_valid_range(tmp_path, monkeypatch, dask):
    monkeypatch.setattr("fdsel.io.lazy.find_spec", lambda _: dask)
    variables = {"r": (("nm", "y", "x"), CUBE.transpose(2, 0, 1), {"valid_max": 50}), "nm": -AXIS}
    xr.Dataset(variables).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    cube = pickle.loads(pickle.dumps(open_cube(tmp_path / "a.nc")))
    assert_array_equal(cube[1:], np.where(CUBE > 50, np.nan, CUBE)[1:, :, ::-1])


@pytest.mark.parametrize("dask", [True, False])
def test_a_cube_is_read_only_when_asked(tmp_path, monkeypatch, dask):
    monkeypatch.setattr("fdsel.io.lazy.find_spec", lambda _: dask)
    cube = pickle.loads(pickle.dumps(open_cube(envi(tmp_path))))
    envi(tmp_path, values=-CUBE)
    assert (cube.chunks is not None) == dask
    assert_array_equal(cube[-1, 1:3, 2], -CUBE[-1, 1:3, 2])


def test_a_library_and_other_files_are_no_cubes(tmp_path):
    more = "file type = ENVI Spectral Library\nspectra names = {oak, red fir}\n"
    header = envi(tmp_path, values=CUBE[0, :2, :, None], more=more, offset=3)
    spectra = fdsel.read_spectra(header)
    assert_array_equal(spectra.frame, CUBE[0, :2])
    assert spectra.names.tolist() == ["oak", "red fir"]
    (tmp_path / "a.csv").write_text("id,1,2\na,3,4\n")
    assert [open_cube(path) for path in (header, tmp_path, tmp_path / "a.csv")] == [None] * 3


def test_envi_sizes_are_checked(tmp_path, fuzz):
    header = envi(tmp_path, more=PLACE).read_bytes()
    fuzz(header, "a.hdr", cuts=False)
    for lines in (b"30000000000", b"2"):
        (tmp_path / "a.hdr").write_bytes(header.replace(b"lines = 3", b"lines = " + lines))
        with pytest.raises(ValueError, match=r"bytes, but a\.img has 240"):
            open_cube(tmp_path / "a.hdr")
    (tmp_path / "a.img").unlink()
    with pytest.raises(ValueError, match="no data file"):
        fdsel.read_spectra(tmp_path / "a.hdr")


def results(cube):
    """As prediction makes them: without any attributes."""
    first = xr.apply_ufunc(
        lambda x: x[..., 0], cube.compute(), input_core_dims=[["wavelength"]], keep_attrs=False
    )
    labels = np.where(first > 30, "rye, dark", "oat").astype(object)
    labels[0, 0] = np.nan
    return xr.Dataset({"prediction": first.where(first > 1), "kind": first.copy(data=labels)})


def test_maps_of_an_envi_image(tmp_path):
    found = results(open_cube(envi(tmp_path, more=PLACE)))
    codes = np.where(CUBE[..., 0] > 1, CUBE[..., 0] > 30, np.nan)
    write_map(found, tmp_path / "map.img")
    image = spectral.io.envi.open(tmp_path / "map.hdr")
    assert_array_equal(image.open_memmap(), np.dstack([found["prediction"], codes]))
    assert image.metadata["map info"][3:7] == ["500000", "4100000", "30", "30"]
    assert image.metadata["kind labels"] == ["oat", "rye dark"]
    write_map(found, tmp_path / "map.nc")
    written = xr.load_dataset(tmp_path / "map.nc", engine="h5netcdf")
    assert_array_equal(written["kind"], codes)
    assert json.loads(written["kind"].attrs["labels"]) == ["oat", "rye, dark"]
    assert (written["x"][0], written["y"][0]) == (500015, 4099985)
    assert pyproj.CRS.from_cf(written["spatial_ref"].attrs).to_epsg() == 32650


def test_maps_of_a_netcdf_cube(tmp_path):
    attrs = {"grid_mapping": "crs", "long_name": "surface reflectance"}
    variables = {
        "r": (("lon", "band", "lat"), CUBE.transpose(1, 2, 0), attrs),
        "mask": (("lat", "lon"), CUBE[..., 0]),
        "wavelength": ("band", AXIS, {"units": "nm"}),
        "lon": ("lon", [10.5, 11.5, 12.5, 13.5], {"units": "degrees_east"}),
        "lat": [50.5, 51.5, 52.5],
        "crs": ((), 0, pyproj.CRS(4326).to_cf()),
    }
    xr.Dataset(variables).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    cube = open_cube(tmp_path / "a.nc", sep=None, reference=None)
    assert_array_equal(cube, CUBE)
    assert (cube.attrs["axis_unit"], cube.attrs["signal_unit"]) == ("nm", "% reflectance")
    assert_array_equal(fdsel.read_spectra(tmp_path / "a.nc").frame, CUBE.reshape(12, 5))
    write_map(results(cube), tmp_path / "map.nc")
    written = xr.load_dataset(tmp_path / "map.nc", engine="h5netcdf")
    assert written["prediction"].sel(lat=51.5, lon=12.5) == CUBE[1, 2, 0]
    assert written["lon"].attrs["units"] == "degrees_east"
    assert written["spatial_ref"].attrs["semi_major_axis"] == 6378137
    write_map(results(cube), tmp_path / "map.hdr")
    image = spectral.io.envi.open(tmp_path / "map.hdr")
    assert image.metadata["map info"][3:7] == ["10", "53", "1", "1"]
    assert image.open_memmap()[0, 0, 0] == CUBE[2, 0, 0]


def places(path):
    """The longitude and latitude of each value, as a GIS finds them."""
    name = f"netcdf:{path}:prediction" if path.suffix == ".nc" else path
    with rasterio.open(name) as image:
        rows, columns = np.indices(image.shape).reshape(2, -1)
        to_degrees = pyproj.Transformer.from_crs(image.crs, 4326, always_xy=True)
        degrees = np.transpose(to_degrees.transform(*image.xy(rows, columns)))
        return dict(zip(image.read(1).ravel(), degrees, strict=True))


def assert_lies_at(path, expected, tolerance=1e-8):
    for value, place in places(path).items():
        assert_allclose(place, expected[value], rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["map.nc", "map.img"])
@pytest.mark.parametrize("part", [np.s_[:, :], np.s_[1:, 1:], np.s_[::2, ::2]], ids=str)
@pytest.mark.parametrize("header", [PLACE, UTM % "", UTM % ", rotation=30"], ids=range(3))
def test_a_map_lies_where_its_envi_image_does(tmp_path, header, part, name):
    cube = open_cube(envi(tmp_path, more=header))
    write_map(cube[part].isel(wavelength=0).to_dataset(name="prediction"), tmp_path / name)
    assert_lies_at(tmp_path / name, places(tmp_path / "a.img"))


LAMBERT = {
    "grid_mapping_name": "lambert_azimuthal_equal_area",
    "longitude_of_projection_origin": 10.0,
    "latitude_of_projection_origin": 52.0,
}
POLE = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 39.0,
    "grid_north_pole_longitude": -162.0,
}


def netcdf_band(folder, y, x, mapping, unit="m"):
    values = np.arange(len(y) * len(x) * 5.0).reshape(len(y), len(x), 5)
    variables = {"r": (("y", "x", "nm"), values, {"grid_mapping": "crs: x y"}), "nm": AXIS}
    variables |= {"y": ("y", y, {"units": unit}), "x": ("x", x, {"units": unit})}
    xr.Dataset(variables | {"crs": ((), 0, mapping)}).to_netcdf(folder / "a.nc", engine="h5netcdf")
    return open_cube(folder / "a.nc").isel(wavelength=0).to_dataset(name="prediction"), values


@pytest.mark.parametrize("way", [1, -1])
def test_float32_coordinates_and_cf_parameters_keep_their_place(tmp_path, way):
    y, x = 900_000.2 + 1.3 * np.arange(40)[::way], 500_000.1 + 1.3 * np.arange(50)[::way]
    band, values = netcdf_band(tmp_path, y.astype("f4"), x.astype("f4"), LAMBERT)
    write_map(band, tmp_path / "map.img")
    to_degrees = pyproj.Transformer.from_crs(pyproj.CRS.from_cf(LAMBERT), 4326, always_xy=True)
    degrees = np.dstack(to_degrees.transform(*np.meshgrid(x, y))).reshape(-1, 2)
    expected = dict(zip(values[..., 0].ravel(), degrees, strict=True))
    assert_lies_at(tmp_path / "map.img", expected, 1e-6)


@pytest.mark.parametrize(
    ("x", "mapping", "unit", "cause"),
    [
        ([0.0, 1, 5], LAMBERT, "m", "no evenly spaced"),
        ([0.0, 1, 2], LAMBERT, "km", "in km"),
        ([0.0, 1, 2], POLE, "degrees", "cannot express"),
        ([0.0, 1, 2], {"grid_mapping_name": "odd"}, "m", "unknown"),
    ],
)
def test_a_place_that_envi_cannot_hold_is_not_lost_in_silence(tmp_path, x, mapping, unit, cause):
    band, _ = netcdf_band(tmp_path, [7.0, 5.0], x, mapping, unit)
    with pytest.warns(UserWarning, match=f"loses its place.*{cause}.*NetCDF"):
        write_map(band, tmp_path / "map.img")
    assert "map info" not in (tmp_path / "map.hdr").read_text()


def test_tie_points_stay_in_envi_alone(tmp_path):
    found = results(open_cube(envi(tmp_path, more="geo points = {1, 1, 52.1, 9.3}\n")))
    write_map(found, tmp_path / "map.img")
    assert "geo points" in (tmp_path / "map.hdr").read_text()
    with pytest.warns(UserWarning, match="loses its place.*ENVI"):
        write_map(found, tmp_path / "map.nc")
