"""Several curves in one file or in several, and the joins between files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fdsel import read_spectra
from fdsel.cli import main
from fdsel.curves.covariates import covariate_kind

RNG = np.random.default_rng(0)
TEMP = pd.DataFrame(RNG.normal(size=(12, 24)).cumsum(axis=1).round(3))
NO2 = pd.DataFrame(RNG.normal(size=(12, 21)).cumsum(axis=1).round(3), columns=range(-6, 15))
NO2.iloc[2, 3:6] = TEMP.iloc[4, :] = np.nan
NAMES = pd.DataFrame({"id": [f"s{k}" for k in range(12)]})
TABLE = NAMES.assign(y=RNG.normal(size=12).round(3), site=list("ab") * 6)
SHUFFLED = RNG.permutation(12)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    return [f"{name}.csv" for name in tables]


def wide():
    return write(all=TABLE.join(TEMP.add_prefix("temp_")).join(NO2.add_prefix("no2_")))[0]


def interleaved():
    curves = TEMP.add_prefix("temp ").join(NO2.add_prefix("no2 "))
    return write(all=curves[sorted(curves, key=lambda x: int(x.split()[1]) % 15)].join(TABLE))[0]


def files():
    no2, lab = NAMES.join(NO2).iloc[SHUFFLED], TABLE[::-1].rename(columns={"id": "sample"})
    return write(lab=lab, may_temp=NAMES.join(TEMP), may_no2=no2)


def sheets():
    with pd.ExcelWriter("all.xlsx") as book:
        pd.DataFrame({"what": ["temp"], "unit": ["C"]}).to_excel(book, index=False)
        for name, table in {"temp": NAMES.join(TEMP), "no2": NAMES.join(NO2), "lab": TABLE}.items():
            table.to_excel(book, sheet_name=name, index=False)
    return "all.xlsx"


def dataset():
    curves = {"temp": (("id", "hour"), TEMP), "no2": (("id", "lag"), NO2)}
    others = {"y": ("id", TABLE["y"]), "lab": (("id", "analyte"), np.ones((12, 2)))}
    axes = {
        "id": list(TABLE["id"]),
        "hour": TEMP.columns,
        "lag": NO2.columns,
        "analyte": ["N", "P"],
    }
    xr.Dataset(curves | others, {k: np.array(x) for k, x in axes.items()}).to_netcdf("all.nc")
    return "all.nc"


def converted(name):
    def convert():
        assert CliRunner().invoke(main, ["convert", *files(), name]).exit_code == 0
        return name

    return convert


LAYOUTS = [wide, interleaved, files, sheets, dataset, converted("out.csv"), converted("out.nc")]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_curves(layout):
    found = read_spectra(layout(), curves="all")
    assert set(found.frames) == {"temp", "no2"}
    for name, expected in (("temp", TEMP), ("no2", NO2)):
        assert_allclose(found.frames[name], expected)
        assert found.frames[name].columns.tolist() == expected.columns.tolist()
    assert_allclose(found.table["y"], TABLE["y"])
    kinds = {name: covariate_kind(x) for name, x in found.covariates("y").items()}
    assert kinds == {"temp": "curve", "no2": "curve", "y": "scalar"}
    assert_allclose(read_spectra(layout(), curves="no2").frame, NO2)
    assert list(read_spectra(layout(), curves="all", drop="temp").frames) == ["no2"]


@pytest.mark.parametrize(("layout", "option"), [(sheets, "--sheet"), (dataset, "--signal")])
def test_several_are_read_only_on_request(layout, option):
    with pytest.raises(ValueError, match=f"{option}.*curves='all'"):
        read_spectra(layout())
    with pytest.raises(ValueError, match="no curve 'wind', only 'temp', 'no2'"):
        read_spectra(layout(), curves="wind")


def test_a_short_series_beside_a_spectrum_stays_in_the_table():
    (path,) = write(data=TABLE.join(TEMP).join(NO2.iloc[:, 8:18].add_prefix("acid")))
    found = read_spectra(path, curves="all")
    assert list(found.frames) == ["spectrum"]
    assert "acid2" in found.table
    assert any("--curve" in note for note in found.notes)
    both = read_spectra(path, curves=["spectrum", "acid"])
    assert_allclose(both.frames["acid"], NO2.iloc[:, 8:18])


@pytest.mark.parametrize(("title", "options"), [("day", {}), ("when", {"axis": "when"})])
def test_a_long_table_of_visits(title, options):
    days = RNG.permutation(900)[:36]
    visits = TABLE.iloc[np.repeat(range(12), 3)].rename(columns={"id": "patient"})
    visits = visits.assign(age=visits.index + 40, **{title: days}, albumin=np.arange(36) % 4)
    found = read_spectra(write(long=visits.assign(bili=days / 7))[0], curves="all", **options)
    assert list(found.frames) == ["albumin", "bili"]
    assert found.frames["bili"].iloc[5].dropna().to_dict() == {x: x / 7 for x in days[15:18]}
    assert found.table["age"].tolist() == list(range(40, 52))


def test_curves_are_named_by_their_files_or_by_the_caller():
    paths = files()
    assert list(read_spectra({"a": paths[1], "b": paths[2]}).frames) == ["a", "b"]
    assert_allclose(read_spectra(paths[2], curves="no2").frame, NO2.iloc[SHUFFLED])
    with pytest.raises(ValueError, match="Two curves would be called"):
        read_spectra([paths[1], paths[1]])


VISITS = pd.DataFrame({"id": np.arange(12) // 3 + 101, "visit": np.arange(12) % 3})


@settings(max_examples=20)
@given(st.permutations(range(12)), st.sampled_from([NAMES, TABLE[["y"]], VISITS]), st.booleans())
def test_rows_in_any_order_are_matched(order, shared, drop):
    paths = write(a=shared.join(TEMP.fillna(0)), b=shared.join(NO2).iloc[order])
    assert_allclose(read_spectra(paths, drop=list(shared) * drop).frames["b"], NO2)


def test_a_table_of_subjects_serves_each_visit():
    subjects = pd.DataFrame({"id": [105, 104, 103, 102, 101], "age": [5, 4, 3, 2, 1]})
    found = read_spectra(write(scans=VISITS.join(NO2), subjects=subjects))
    assert found.table["age"].tolist() == (VISITS["id"] - 100).tolist()
    per_visit = VISITS.assign(score=TABLE["y"]).iloc[SHUFFLED]
    found = read_spectra(write(scans=VISITS.join(NO2), scores=per_visit))
    assert_allclose(found.table["score"], TABLE["y"])


def test_a_rising_column_does_not_make_a_table_curves():
    days = TABLE[["y"]].assign(load=TABLE["y"] * 2).set_axis(range(200, 224, 2)).reset_index()
    found = read_spectra(write(a=TABLE[["y"]].join(NO2), days=days))
    assert (list(found.frames), list(found.table)) == (["spectrum"], ["y", "index", "load"])


COUNTER = pd.DataFrame({"n": range(1, 13)})


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (NAMES, NAMES[:11], "b.csv lacks 's11'"),
        (NAMES[1:], NAMES, "a.csv lacks 's0'"),
        (TABLE, TABLE.assign(y=TABLE["y"].mask(TABLE.index == 3, 9.0)), "'y' differs for 1 of 12"),
        (TABLE[["site"]], TABLE[["site"]][::-1].reset_index(drop=True), "'site' differs"),
        (NAMES, ("t" + NAMES).rename(columns={"id": "name"}), "no name is in both"),
        (TABLE[["y"]], -TABLE[["y"]].rename(columns=str.upper), "'y' differs"),
        (COUNTER, COUNTER[:10], "12 and 10 samples"),
        (VISITS[["id"]], VISITS[["id"]][::-1].reset_index(drop=True), "cannot be joined"),
    ],
)
def test_a_mismatch_is_refused(first, second, message):
    with pytest.raises(ValueError, match=message):
        read_spectra(write(a=first.join(TEMP.fillna(0)), b=second.join(NO2)))


def test_a_table_that_is_named_as_a_curve_gets_its_remedy():
    lab, temp = write(lab=TABLE[["id", "y"]], temp=NAMES.join(TEMP))
    with pytest.raises(ValueError, match=r"lab\.csv.*give it no name"):
        read_spectra({"temp": temp, "lab": lab})
    assert_allclose(read_spectra([("temp", temp), lab]).table["y"], TABLE["y"])


def test_names_outrank_row_numbers():
    second = COUNTER.join(NAMES.join(NO2).iloc[SHUFFLED].reset_index(drop=True))
    paths = write(a=COUNTER.join(NAMES).join(TEMP), b=second.rename(columns={"id": "code"}))
    assert_allclose(read_spectra(paths).frames["b"], NO2)


def test_a_fault_among_curves_does_not_make_them_a_table():
    paths = files()
    Path(paths[2]).write_text(Path(paths[2]).read_text().replace(f"{NO2.iloc[7, 9]},", "oops,"))
    with pytest.raises(ValueError, match=r"may_no2\.csv.*'oops'"):
        read_spectra(paths)


def test_inspect_lists_each_curve():
    assert (
        "no2: 21 points, -6 to 14; 3 missing"
        in CliRunner().invoke(main, ["inspect", wide()]).stdout
    )


def test_a_subjects_column_is_no_curve():
    visits = pd.DataFrame({"id": np.arange(90) // 3 + 101, "week": RNG.permutation(90)})
    visits = visits.assign(level=RNG.normal(size=90), outcome=visits["id"] * 2.0)
    once = visits.assign(outcome=visits["outcome"].where(visits.index % 3 == 1))
    assert read_spectra(write(a=once)[0]).table["outcome"].tolist() == list(range(202, 262, 2))
    visits.loc[4, "outcome"] = 0
    with pytest.raises(ValueError, match=r"'outcome'.*rows 5 and 6"):
        read_spectra(write(a=visits)[0], curves="all")
