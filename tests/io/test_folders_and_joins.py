"""Folders of single scans, and tables of reference values."""

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

import fdsel

AXIS = 850 + 2.5 * np.arange(12)


def write_scans(folder, names, axes=None, titles=None):
    """Each is a straight line, which interpolation keeps."""
    for k, name in enumerate(names):
        rows = "".join(f"{x},{x / 1000 + k}\n" for x in (axes[k] if axes else AXIS))
        (folder / name).write_text((titles[k] + "\n" if titles else "") + rows)


def test_axes_that_differ_slightly_go_onto_one_grid(tmp_path, capsys):
    write_scans(tmp_path, "abc", [AXIS, AXIS + 0.3, AXIS[::-1] - 0.6], ["nm,Abs"] * 3)
    spectra = fdsel.read_spectra(tmp_path, progress=True)
    assert_allclose(spectra.frame, AXIS / 1000 + [[0], [1], [2]])
    assert "Interpolated 'b', 'c' onto that of 'a'" in spectra.notes[-1]
    assert (spectra.axis_unit, spectra.signal_unit) == ("nm", "absorbance")
    assert "Reading" in capsys.readouterr().err
    write_scans(tmp_path, "abc", [AXIS, AXIS, AXIS + 4])
    assert_allclose(fdsel.read_spectra(tmp_path).frame.columns, AXIS[2:])


@pytest.mark.parametrize("odd", [AXIS + 100, AXIS[::2], np.delete(AXIS, [4, 5, 6])])
def test_another_axis_is_refused(tmp_path, odd):
    write_scans(tmp_path, "abc", [odd, AXIS, AXIS])
    with pytest.raises(ValueError, match=r"axis of 'a' .* is not that of 'b'"):
        fdsel.read_spectra(tmp_path)


def test_the_files_own_columns_are_kept(tmp_path):
    labels = ",".join(map(str, AXIS))
    for name, lot, fat in (("a", "007", "1.5"), ("b", "12", "2"), ("c", "12", "")):
        values = ",".join(map(str, AXIS / 1000))
        (tmp_path / name).write_text(f"id,lot,fat,{labels}\n{name}1,{lot},{fat},{values}\n")
    spectra = fdsel.read_spectra(tmp_path)
    assert spectra.names.tolist() == ["a", "b", "c"]
    assert spectra.table["lot"].tolist() == ["007", "12", "12"]
    assert_allclose(spectra.table["fat"], [1.5, 2, np.nan])


def test_mixed_units_name_the_odd_file(tmp_path):
    write_scans(tmp_path, "abc", titles=["nm,%T", "nm,Absorbance", "nm,Abs"])
    with pytest.raises(ValueError, match="'a' in % transmittance, and 2 in absorbance"):
        fdsel.read_spectra(tmp_path)


def test_percentages_without_a_title_are_noticed(tmp_path):
    write_scans(tmp_path, "ab")
    (tmp_path / "c").write_text("".join(f"{x},{x / 20}\n" for x in AXIS))
    with pytest.raises(ValueError, match="'c' are on another scale"):
        fdsel.read_spectra(tmp_path)


@pytest.mark.parametrize(
    ("low", "evident"), [(4 - AXIS / 400, True), (AXIS / 2000, True), (AXIS / 300, False)]
)
def test_a_low_spectrum_among_percentages_may_be_a_dark_sample(tmp_path, low, evident):
    for name, values in zip("abc", (AXIS / 20, AXIS / 15, low), strict=True):
        np.savetxt(tmp_path / name, np.c_[AXIS, values], "%.4f", ",")
    if not evident:
        assert "'c' are on another scale" in fdsel.read_spectra(tmp_path).notes[-1]
        (tmp_path / "a").write_text("nm,%R\n" + (tmp_path / "a").read_text())
    with pytest.raises(ValueError, match="'c' are on another scale"):
        fdsel.read_spectra(tmp_path)


def test_a_folder_with_a_reference_table(tmp_path):
    write_scans(tmp_path, ["000.txt", "001.txt", "002.txt"])
    table = tmp_path / "lab.csv"
    table.write_text("Lab results\nfat;sample\n3,5;002\n1,5;000\n9;009\n")
    with pytest.raises(ValueError, match=r"lab\.csv.*reference="):
        fdsel.read_spectra(tmp_path)
    spectra = fdsel.read_spectra(tmp_path, reference=table)
    assert_allclose(spectra.table["fat"], [1.5, np.nan, 3.5])
    assert "No reference row for 1 spectra: '001.txt'." in spectra.notes
    assert "No spectrum for 1 reference row(s): '009'." in spectra.notes
    table.write_text("fat,sample\n1,000\n2,000\n")
    with pytest.raises(ValueError, match="several rows for '000'"):
        fdsel.read_spectra(tmp_path, reference=table)


def spectra_table(header, *rows):
    body = (f"{row}," + ",".join(map(str, np.cos(AXIS + k))) for k, row in enumerate(rows))
    return "\n".join([f"{header}," + ",".join(map(str, AXIS)), *body])


@pytest.fixture
def join(read, tmp_path):
    def fat(spectra, reference, **given):
        (tmp_path / "lab.csv").write_text(reference)
        return read(spectra, reference=tmp_path / "lab.csv", **given).table["fat"].tolist()

    return fat


def test_decimals_in_a_name_are_no_extension(join, tmp_path):
    reference = "name,fat\nmix0,1\nmix1.5,2\nmix1,3\n"
    spectra = spectra_table("name", "mix0.5", "mix1.5", "mix1.csv")
    assert_allclose(join(spectra, reference), [np.nan, 2, 3])
    (folder := tmp_path / "scans").mkdir()
    write_scans(folder, ["mix0.5", "mix1.5.csv"])
    found = fdsel.read_spectra(folder, reference=tmp_path / "lab.csv")
    assert_allclose(found.table["fat"], [np.nan, 2])
    assert join(spectra_table("id", "1.10", "1.1"), "id,fat\n1.1,5\n1.10,6\n") == [6, 5]


def test_a_running_number_loses_to_the_names(join):
    reference = "No,id,fat\n1,3,30\n2,1,10\n3,9,90\n"
    assert_allclose(join(spectra_table("id", 1, 2, 3), reference), [10, np.nan, 30])
    titled = spectra_table("sample", 1, 2, 3)
    assert_allclose(join(titled, reference.replace("id", "sample")), [10, np.nan, 30])
    replicates = spectra_table("Sample No,id", "1,b", "2,b", "3,a")
    assert join(replicates, "Sample No,id,fat\n1,a,10\n2,b,20\n3,c,30\n") == [20, 20, 10]


def test_a_join_in_doubt_names_the_candidates(join):
    spectra, reference = spectra_table("id", 1, 2, 3), "No,lab,fat\n1,3,30\n2,1,10\n3,2,20\n"
    with pytest.raises(ValueError, match="Both 'No' and 'lab'"):
        join(spectra, reference)
    assert join(spectra, reference, names="lab") == [10, 20, 30]
    with pytest.raises(ValueError, match="Both 'No' and 'code'"):
        join(spectra, "No,code,fat\n1,A3,30\n2,A1,10\n3,A2,20\n")
    unnamed = spectra_table("water", 1.5, 2.5, 0.5)
    with pytest.raises(ValueError, match=r"no names.*names='No'"):
        join(unnamed, reference)
    assert join(unnamed, reference, names="No") == [30, 10, 20]


def test_sheets_and_merged_cells_of_a_reference(read, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "lab.xlsx"
    spectra = spectra_table("id", "a", "b", "c")
    sheets = {
        "nir": [line.split(",") for line in spectra.split("\n")],
        "old": [["id", "fat"], ["a", 0]],
        "new": [["Results"], ["id", "fat"], ["a", 1.5], ["b"], ["c", 3]],
    }
    for name, rows in sheets.items():
        book.create_sheet(name)
        for row in rows:
            book[name].append(row)
    book["new"].merge_cells("A1:B1")
    book["new"].merge_cells("B3:B4")
    book.save(path)
    assert read(spectra, reference=path, sheet="new").table["fat"].tolist() == [1.5, 1.5, 3]
    with pytest.raises(ValueError, match="--reference-sheet"):
        fdsel.read_spectra(path, reference=path, sheet="nir")
    both = fdsel.read_spectra(path, reference=path, sheet="nir", reference_sheet="new")
    assert both.table["fat"].tolist() == [1.5, 1.5, 3]


@pytest.mark.parametrize(("counter", "title"), [("No", "Probe"), ("ID", "Name")])
def test_two_counters_do_not_stand_in_for_names_that_differ(tmp_path, counter, title):
    rows = "".join(f"{k},s{k},0.1,0.2,0.{k},0.4\n" for k in range(1, 5))
    (tmp_path / "s.csv").write_text(f"{counter},name,900,910,920,930\n{rows}")
    (tmp_path / "r.csv").write_text(f"{counter},{title},y\n1,S4,4\n2,S3,3\n3,S2,2\n4,S1,1\n")
    with pytest.raises(ValueError, match=f"Only its running number '{counter}' matches.*'S4'"):
        fdsel.read_spectra(tmp_path / "s.csv", reference=tmp_path / "r.csv")


def test_the_column_that_is_said_to_name_the_samples_stays_text(tmp_path):
    rows = "".join(f"{lot},0.1,0.2,0.3,0.4\n" for lot in ("1.1", "1.10", "1.2"))
    (tmp_path / "s.csv").write_text(f"Lot,900,910,920,930\n{rows}")
    (tmp_path / "r.csv").write_text("Lot,y\n1.10,7\n1.2,8\n1.1,9\n")
    found = fdsel.read_spectra(tmp_path / "s.csv", reference=tmp_path / "r.csv", names="Lot")
    assert found.table["y"].tolist() == [9, 7, 8]
