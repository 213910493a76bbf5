"""One small table, saved in the ways that people and instruments save theirs."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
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
    "a corner that names the axis": TABLE[["name", *LABELS, "fat"]]
    .rename(columns={"name": "Wavelength (nm)"})
    .to_csv(index=False),
    "settings below": CLEAN + "\n[Settings]\nLaser,532 nm\nSlit,100,um\nRange,850,877.5\n",
    "settings right below": CLEAN + "Range,850,877.5\nGain,2,3\n",
    "padded settings below": CLEAN + "Settings" + "," * 13 + "\nRange,850,877.5" + "," * 11,
    "Orange": f"{HEAD}\nstring,c{',c' * 12}\nmeta,class{',' * 12}\n{BODY}",
    "Orange with prefixes": relabelled("X{}")
    .to_csv(index=False)
    .replace("\n", f"\ns,continuous{',continuous' * 12}\n{',' * 13}\n", 1),
    "units under the labels": f"{HEAD}\n,%{',nm' * 12}\n{BODY}",
    "a title padded with NULs": "Spectrometer 7\0\0\0\n" + CLEAN,
    "end of a DOS file": CLEAN + "\x1a",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "long": TABLE.melt(["name", "fat"], var_name="nm").to_csv(index=False),
    "remarks beside columns": TABLE.T.assign(remark="checked").to_csv(header=False),
    "settings below columns": TABLE.T.to_csv(header=False) + "\nSettings\n532,nm\nSlit,100\n",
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
    "mistyped label": (CLEAN.replace("865,", "8b5,"), "'8b5' fits the axis"),
    "lost label": (CLEAN.replace("877.5", "#REF!"), "Column 14 carries the spectra on"),
    "odd last label": (CLEAN.replace("877.5", "877.5 nm"), "'877.5 nm' fits the axis"),
    "open quote": (CLEAN.replace("\nx", '\n"x') + BODY.split("\n")[1], "quote in row 7"),
    "an extra cell": (CLEAN.replace("\nx", "\nx,y"), "row 7 has 15 cells where 14"),
    "zeroed bytes": (CLEAN[:-4] + "\0\0\0\n", "Row 7 holds a NUL"),
    "cut gzip": (FORMS["gzip"][:-20], "cannot be unpacked"),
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


def test_gzip_is_unpacked_only_up_to_the_limit(read, monkeypatch):
    monkeypatch.setattr(options, "MOST_BYTES", 5000)
    with pytest.raises(ValueError, match="unpacks to at least"):
        read(gzip.compress(CLEAN.encode() * 20), "a.csv.gz")


def test_the_content_chooses_the_reader(read):
    assert_is_the_table(read(CLEAN, "text.xls"))
    assert_is_the_table(read(CLEAN, "text.spc"))
    assert read(workbook("data"), "book.csv").format == "workbook"


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "utf-16"])
def test_a_given_encoding_never_falls_back(read, encoding):
    with pytest.raises(ValueError, match=f"not {encoding} throughout"):
        read(CLEAN.encode("cp1252"), encoding=encoding)


def test_a_given_encoding_is_obeyed(read):
    assert read(CLEAN, encoding="latin-1").names[0] == "blÃ© 1"
    assert_is_the_table(read(CLEAN.encode("utf-8-sig"), encoding="utf-8"))
    with pytest.raises(ValueError, match="no encoding 'utf-9'"):
        read(CLEAN, encoding="utf-9")


SEEDS = [form if isinstance(form, bytes) else form.encode() for form in FORMS.values()]
SEEDS += [scan(VALUES[0]).encode(), SQUARE.encode(), b"1,2\n3,4\n", b""]
SCRAPS = st.sampled_from(
    [b",", b";", b'"', b"\n", b"\t", b" ", b"1e999", b"inf", b"True", b"-"]
) | st.binary(max_size=4)
EDITS = st.lists(
    st.tuples(st.integers(0, 800), st.sampled_from([0, 1, 5, 90, 900]), SCRAPS), max_size=4
)


@settings(max_examples=500)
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


@pytest.mark.parametrize("form", [x for x in FORMS if x != "gzip"])
def test_a_large_file_is_parsed_from_disk(read, monkeypatch, form):
    monkeypatch.setattr("fdsel.io.tables.parse._BLOCK", 30)
    monkeypatch.setattr("fdsel.io.tables.text._HEAD_BYTES", len(FORMS[form]) - 21)
    assert_is_the_table(read(FORMS[form]))


@pytest.mark.parametrize("end", ["", "\n\n", "Total,1,2,3\n", "\nGain,2\n"])
@pytest.mark.parametrize("order", [["name"], ["nm"]])
@pytest.mark.parametrize("last", ["fat", "value"])
def test_a_large_long_table_reads_like_a_small_one(read, monkeypatch, end, order, last):
    names = [f"s{k}" for k in range(400)]
    wide = pd.DataFrame(np.random.default_rng(0).random((400, 13)).round(4), names, [*AXIS, "fat"])
    long = wide.rename_axis("name").reset_index().melt(["name", "fat"], var_name="nm")
    long = long.sort_values(order, kind="stable")[
        ["name", "nm", *sorted(["fat", "value"], key=last.__eq__)]
    ]
    small = read(text := long.to_csv(index=False) + end)
    monkeypatch.setattr("fdsel.io.tables.text._HEAD_BYTES", 20_000)
    large = read(text)
    assert_allclose(large.frame, wide.loc[large.names, AXIS])
    assert large.table.equals(small.table) and large.notes == small.notes


def test_a_large_file_is_checked_like_a_small_one(read, monkeypatch):
    monkeypatch.setattr("fdsel.io.tables.text._HEAD_BYTES", 350)
    spectra = read(with_cell("").replace("\nx", "\n\nx").replace("e;f", ""))
    assert np.argwhere(spectra.frame.isna()).tolist() == [[2, 2]]
    assert spectra.names.tolist() == [*NAMES[:4], "", "x"]
    assert read(with_cell("NA")).frame.isna().sum().sum() == 1
    spectra.frame.iloc[0, 0] = 0  # it may be changed
    with pytest.raises(ValueError, match="Row 6 has 13 cells where 14"):
        read(CLEAN.replace("e;f,8.75", "e;f"))
    with pytest.raises(ValueError, match="Row 4, column 5"):
        read(with_cell("0.3x"))


def test_an_encoding_may_show_only_late(read, monkeypatch):
    monkeypatch.setattr("fdsel.io.tables.text._HEAD_BYTES", 500)
    late = CLEAN.replace("blé", "ble").replace("\nx", "\né")
    for encoding in ("cp1252", "utf-8"):
        assert read(late.encode(encoding)).names[-1] == "é"


def test_the_curves_follow_the_frame(read):
    spectra = read(CLEAN)
    assert_is_the_table(spectra)
    spectra.frame = 2 * spectra.frame
    assert_allclose(spectra.curves.data_matrix[..., 0], 2 * VALUES)


def test_stray_quotes_do_not_join_rows_of_a_large_file(read, monkeypatch):
    rows = [f"s{k},1,{','.join(map(str, VALUES[k % 6]))}\n" for k in range(60)]
    rows[50], rows[51] = '"' + rows[50], rows[51].replace(",", '",', 1)
    monkeypatch.setattr("fdsel.io.tables.text._HEAD_BYTES", 2000)
    with pytest.raises(ValueError, match="quote in row 52"):
        read(f"{HEAD}\n" + "".join(rows))
