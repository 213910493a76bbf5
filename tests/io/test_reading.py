"""One small table, saved in the ways that people and instruments save theirs."""

import io
import struct
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fdsel
from fdsel.io import options

AXIS = 850 + 2.5 * np.arange(12)
VALUES = np.random.default_rng(0).uniform(0.1, 0.9, (6, 12)).round(4)
NAMES, FAT = ["blé 1", "007", "NA", "a,b", "e;f", "x"], [1.5, 22.25, 3.0, 14.5, 8.75, 6.5]
LABELS = [f"{x:g}" for x in AXIS]
TABLE = pd.concat(
    [pd.DataFrame({"name": NAMES, "fat": FAT}), pd.DataFrame(VALUES, columns=LABELS)], axis=1
)
CLEAN = TABLE.to_csv(index=False)
HEAD, BODY = CLEAN.split("\n", 1)


def relabelled(pattern):
    return TABLE.rename(columns={x: pattern.format(x) for x in LABELS})


def with_cell(text):
    table = TABLE.astype(object)
    table.iloc[2, 4] = text
    return table.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="spectra.csv", **given):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fdsel.read_spectra(tmp_path / name, **given)

    return write_and_read


def assert_is_the_table(spectra):
    assert_allclose(spectra.curves.grid_points[0], AXIS)
    assert_allclose(spectra.curves.data_matrix[..., 0], VALUES, rtol=1e-14)
    assert spectra.table["fat"].tolist() == FAT
    assert spectra.names.tolist() == NAMES


COMMAS = TABLE.rename(columns=lambda x: x.replace(".", ",")).to_csv(
    index=False, sep=";", decimal=","
)
FORMS = {
    "clean": CLEAN,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "decimal commas": COMMAS,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "separator line": "sep=;\n" + COMMAS,
    "titles": "Batch 7, 2021\n\nOperator:,night shift\n" + CLEAN,
    "padded title": "Batch 7" + "," * 13 + "\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n" + "," * 13 + "\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on data": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "footer": CLEAN + "End of export\n",
    "means": CLEAN + "Mean," + ",".join(map(str, TABLE.iloc[:, 1:].mean())),
    "header twice": CLEAN.replace("\nNA,", f"\n{HEAD}\nNA,"),
    "old Mac": CLEAN.replace("\n", "\r"),
    **{
        name: CLEAN.replace("\n", "\r\n").encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")
    },
    **{
        pattern: relabelled(pattern).to_csv(index=False)
        for pattern in ("X{}", "nm_{}", "{} nm", "NIR.{} nm")
    },
    "shuffled columns": TABLE.sample(frac=1, axis=1, random_state=0).to_csv(index=False),
    "digits in other names": TABLE.assign(**{"SP1": 1, "C18:1": 2.5, "pH 7": 3}).to_csv(
        index=False
    ),
    "R row names": CLEAN.removeprefix("name,"),
    "second axis": f"{HEAD}\ncm-1,,{','.join(f'{1e7 / x:.0f}' for x in AXIS)}\n{BODY}",
    "samples in columns": TABLE.T.to_csv(header=False),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_forms_of_one_table(read, content):
    assert_is_the_table(read(content))


def test_wavelengths_down_the_rows_after_a_counter(read):
    frame = pd.DataFrame(VALUES.T)
    frame.insert(0, "Wavelength (nm)", AXIS)
    assert_allclose(read(frame.to_csv()).frame, VALUES)
    assert_allclose(read(frame.iloc[:, ::-1].to_csv(index=False)).frame, VALUES[::-1])
    assert_allclose(read(frame.assign(Wavenumber=1e7 / AXIS).to_csv(index=False)).frame, VALUES)
    with pytest.raises(ValueError, match="another axis"):
        read(frame.assign(Wavelength=AXIS + 1).to_csv(index=False))


def scan(values, title="Spectrometer 2\nPoints:\t12\n>>>Begin<<<\n"):
    lines = (f"{x}\t{y}\n".replace(".", ",") for x, y in zip(AXIS, values, strict=True))
    return title + "".join(lines) + ">>>End<<<\n"


def test_one_scan(read):
    assert_allclose(read(scan(VALUES[0])).frame, VALUES[:1])
    signals = pd.DataFrame({"Wavelength": AXIS, "Dark signal": 7, "Absorbance": VALUES[0]})
    assert_allclose(read(signals.to_csv(index=False)).frame, VALUES[:1])
    assert_allclose(read(signals.to_csv(index=False), signal="Dark signal").frame, 7)


@pytest.mark.parametrize("cell", ["", "n/a", "#DIV/0!"])
def test_missing_values(read, cell):
    assert np.argwhere(read(with_cell(cell)).frame.isna()).tolist() == [[2, 2]]


SQUARE = (
    pd.DataFrame(VALUES, index=5.0 * np.arange(1, 7), columns=LABELS).rename_axis("dose").to_csv()
)
THOUSANDS = "id;850;852;854\n" + "".join(f"s{k};1,20{k};2,345;999\n" for k in range(5))
REFUSALS = {
    "empty": ("", "empty"),
    "prose": ("Dear colleague,\nno data today.\n", "series of numbers"),
    "text in a spectrum": (with_cell("0.3x"), r"Row 4, column 5 \('855'\) holds '0.3x'"),
    "cut short": (CLEAN[:-30], "Row 7 has 10 cells where 14"),
    "repeated label": (CLEAN.replace("852.5", "850"), "repeated at 850"),
    "repeated name": (CLEAN.replace("name", "fat"), "Several columns are named 'fat'"),
    "odd label": (CLEAN.replace("855,", "855 nm,"), "'855 nm' fits the axis"),
    "no header": (pd.DataFrame(VALUES).to_csv(index=False, header=False), "looks like a spectrum"),
    "far label": (CLEAN.replace("fat", "2021"), r"'2021' .* span=\(850.0, 877.5\)"),
    "either way round": (SQUARE, "samples='rows'"),
    "thousands or decimals": (THOUSANDS, "decimal=','"),
    "two spectra": (
        pd.concat([relabelled("a{}"), relabelled("b{}").iloc[:, 2:]], axis=1).to_csv(index=False),
        "prefix='a'",
    ),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
}


@pytest.mark.parametrize(("content", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"spectra\.csv: .*{message}"):
        read(content)


def test_options_settle_the_ambiguities(read):
    assert read(SQUARE, samples="rows").frame.shape == (6, 12)
    assert read(SQUARE, samples="columns").frame.shape == (12, 6)
    assert read(THOUSANDS, decimal=".").frame.iloc[1].tolist() == [1201, 2345, 999]
    assert read(THOUSANDS, decimal=",").frame.iloc[1].tolist() == [1.201, 2.345, 999]
    assert read(REFUSALS["far label"][0], span=(800, 900)).table["2021"].tolist() == FAT
    assert_allclose(read(REFUSALS["two spectra"][0], prefix="b").frame, VALUES)
    assert (
        read(CLEAN.replace("blé", "żyto").encode("cp1250"), encoding="cp1250").names[0] == "żyto 1"
    )


def workbook(*sheets, far_cell=None):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name in sheets:
        sheet = book.create_sheet(name)
        for row in [["Batch 7"], [], ["name", "fat", *AXIS], *TABLE.to_numpy().tolist()]:
            sheet.append([None, *row])
    if far_cell:
        book.active[far_cell] = 1
    book.save(out)
    return out.getvalue()


def test_workbooks(read):
    assert_is_the_table(read(workbook("data"), "book.XLSX"))
    with pytest.raises(ValueError, match="sheet='day 1'"):
        read(workbook("day 1", "day 2"), "book.xlsx")
    assert_is_the_table(read(workbook("day 1", "day 2"), "book.xlsx", sheet="day 2"))
    with pytest.raises(ValueError, match="cannot be opened"):
        read(workbook("data")[:900], "book.xlsx")


def test_size_limits(read, tmp_path):
    with pytest.raises(ValueError, match="1,048,576 rows by 16,384 columns"):
        read(workbook("data", far_cell="XFD1048576"), "book.xlsx")
    with zipfile.ZipFile(
        tmp_path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for k in range(9):
            archive.writestr(f"xl/worksheets/sheet{k}.xml", bytes(2**26))
    with pytest.raises(ValueError, match="unpacks to 576 MiB"):
        fdsel.read_spectra(tmp_path / "huge.xlsx")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(options.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 1 GiB"):
        fdsel.read_spectra(tmp_path / "huge.csv")


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_netcdf(tmp_path, engine):
    variables = {"absorbance": (("wavelength", "sample"), VALUES.T[::-1]), "fat": ("sample", FAT)}
    xr.Dataset(variables, {"wavelength": AXIS[::-1], "sample": NAMES}).to_netcdf(
        tmp_path / "a.nc", engine=engine
    )
    assert_is_the_table(fdsel.read_spectra(tmp_path / "a.nc"))


def test_a_folder_with_a_reference_table(tmp_path):
    for k, values in enumerate(VALUES[:3]):
        (tmp_path / f"00{k}.txt").write_text(scan(values))
    table = tmp_path / "lab.csv"
    table.write_text("Lab results\nfat;sample\n3,5;002\n1,5;000\n9;009\n")
    with pytest.raises(ValueError, match=r"lab\.csv.*reference="):
        fdsel.read_spectra(tmp_path)
    spectra = fdsel.read_spectra(tmp_path, reference=table)
    assert_allclose(spectra.frame, VALUES[:3])
    assert_allclose(spectra.table["fat"], [1.5, np.nan, 3.5])
    assert "No reference row for 1 spectra: '001.txt'." in spectra.notes
    table.write_text("fat,sample\n1,000\n2,000\n")
    with pytest.raises(ValueError, match="several rows for '000'"):
        fdsel.read_spectra(tmp_path, reference=table)


def test_spc(read):
    header = struct.pack("<BBBbI2dI", 0x04, 0x4B, 0, -128, 12, 877.5, 850.0, 6).ljust(512, b"\0")
    starts = (struct.pack("<BbHf", 0, -128, k, k).ljust(32, b"\0") for k in range(6))
    scans = (
        start + row[::-1].astype("<f4").tobytes() for start, row in zip(starts, VALUES, strict=True)
    )
    content = header + b"".join(scans)
    assert_allclose(read(content, "a.spc").frame, VALUES, rtol=1e-6)
    with pytest.raises(ValueError, match="old SPC layout"):
        read(b"\0\x4d" + content[2:], "a.spc")
    with pytest.raises(ValueError, match="damaged"):
        read(content[:600], "a.spc")


def opus_file(values):
    """A header, a directory, one absorbance block and its parameters."""

    def parameter(name, value):
        kind, payload = (
            (0, struct.pack("<i", value))
            if isinstance(value, int)
            else (1, struct.pack("<d", value))
        )
        return name + b"\0" + struct.pack("<2h", kind, len(payload) // 2) + payload

    data = values[::-1].astype("<f4")
    fields = {
        b"DPF": 1,
        b"NPT": 12,
        b"FXV": 877.5,
        b"LXV": 850.0,
        b"CSF": 1.0,
        b"MXY": float(data.max()),
        b"MNY": float(data.min()),
    }
    status = (
        b"".join(parameter(*field) for field in fields.items())
        + b"DXU\0\3\0\2\0WN\0\0END\0\0\0\0\0"
    )
    entries = [(0x3400, 12, 24), (0x100F, 12, 72), (0x101F, len(status) // 4, 120), (0, 0, 0)]
    directory = b"".join(struct.pack("<3i", *entry) for entry in entries)
    return (
        b"\n\n\xfe\xfe"
        + struct.pack("<d3i", 920622.0, 24, 4, 3)
        + directory
        + data.tobytes()
        + status
    )


def test_opus(read):
    assert_allclose(read(opus_file(VALUES[0]), "soil.0").frame, VALUES[:1], rtol=1e-6)
    with pytest.raises(ValueError, match="damaged"):
        read(opus_file(VALUES[0])[:20], "soil.0")


def test_a_missing_extra_gives_the_install_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "spc_io", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[instruments\]"'):
        read(b"", "a.spc")


SEEDS = [form if isinstance(form, bytes) else form.encode() for form in FORMS.values()]
SEEDS += [scan(VALUES[0]).encode(), SQUARE.encode(), b"1,2\n3,4\n", b""]
SCRAPS = st.sampled_from(
    [b",", b";", b'"', b"\n", b"\t", b" ", b"1e999", b"inf", b"True", b"-"]
) | st.binary(max_size=4)
EDITS = st.lists(
    st.tuples(st.integers(0, 800), st.sampled_from([0, 1, 5, 90, 900]), SCRAPS), max_size=4
)


@settings(max_examples=600)
@given(content=st.sampled_from(SEEDS), edits=EDITS)
def test_any_text_gives_spectra_or_a_clear_error(tmp_path_factory, content, edits):
    for at, cut, scrap in edits:
        content = content[:at] + scrap + content[at + cut :]
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(content)
    try:
        spectra = fdsel.read_spectra(path)
    except ValueError as error:
        assert str(error).startswith(str(path))
        assert str(error).endswith((".", "?"))
    else:
        assert len(spectra.frame) == len(spectra.table) > 0
        assert spectra.frame.columns.is_monotonic_increasing


@pytest.mark.parametrize("form", ["clean", "utf-16", "utf-8-sig", "cp1252", "old Mac", "titles"])
def test_a_large_file_is_parsed_from_disk(read, monkeypatch, form):
    monkeypatch.setattr("fdsel.io.text._HEAD_BYTES", len(FORMS[form]) // 2 * 2 - 100)
    assert_is_the_table(read(FORMS[form]))


def test_an_encoding_that_shows_only_late_is_asked_for(read, monkeypatch):
    monkeypatch.setattr("fdsel.io.text._HEAD_BYTES", 500)
    late = CLEAN.replace("blé", "ble").replace("\nx", "\né").encode("cp1252")
    with pytest.raises(ValueError, match="encoding='cp1252'"):
        read(late)
    assert read(late, encoding="cp1252").names[-1] == "é"
