"""Headers that are not the axis, stacked scans, raw signals, and sheets without spectra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fdsel

AXIS = 600.0 + 4 * np.arange(24)
RNG = np.random.default_rng(0)
PEAKS = np.exp(-(((np.arange(24) - np.c_[[6, 15]]) / 4) ** 2))
VALUES = (RNG.uniform(0.2, 1, (9, 2)) @ PEAKS + RNG.uniform(0.1, 0.3, (9, 1))).round(4)
DECAYS = (RNG.uniform(1, 2, (9, 1)) * np.exp(-np.arange(24) / RNG.uniform(8, 12, (9, 1)))).round(4)
NAMES = [f"k{k}" for k in range(9)]


def text(*rows, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def named(values):
    return [[name, k % 2, *row] for k, (name, row) in enumerate(zip(NAMES, values, strict=True))]


@pytest.mark.parametrize("form", ["Var{}", "V{}", "Unnamed: {}", "...{}", "Column{}", "{}"])
@pytest.mark.parametrize("start", [["shift", "NaN"], ["", ""]])
@pytest.mark.parametrize("axis", [AXIS, np.arange(24) / 20, (1e7 / AXIS[::-1]).round(1)])
def test_an_axis_under_placeholders(read, form, start, axis):
    content = text(
        ["id", "grade", *map(form.format, range(3, 27))], [*start, *axis], *named(VALUES)
    )
    for spectra in (read(content), read(content, header=2), read(content, curves="all")):
        assert_array_equal(spectra.frame.columns, axis)
        assert_array_equal(spectra.frame, VALUES)
        assert spectra.table.to_dict("list") == {"id": NAMES, "grade": [k % 2 for k in range(9)]}


@pytest.mark.parametrize("others", [VALUES, DECAYS])
def test_a_first_sample_that_only_falls_is_no_axis(read, others):
    values = np.r_[DECAYS[:1], others[1:]]
    header = ["id", "grade", *(f"V{k + 1}" for k in range(24))]
    assert_array_equal(read(text(header, *named(values))).frame, values)


@pytest.mark.parametrize("form", ["{}-{}", "{} - {} µm", "{}\u2013{}", "size {} to {}"])
@pytest.mark.parametrize("edges", [5 * np.arange(25), (0.5 * 1.3 ** np.arange(25)).round(2)])
@pytest.mark.parametrize("first", [1, 101])
def test_ranges_lie_at_their_midpoints(read, form, edges, first):
    labels = list(map(form.format, edges[:-1], edges[1:]))
    rows = [[first + k, "PQ"[k % 2], *row] for k, row in enumerate(VALUES)]
    wide = pd.DataFrame(VALUES, NAMES, labels).rename_axis("sample")
    long = wide.reset_index().melt("sample", var_name="wavelength").to_csv(index=False)
    for content in (text(["#", "mill", *labels], *rows), wide.T.to_csv(), long):
        frame = read(content).frame
        assert_allclose(frame.columns, (edges[:-1] + edges[1:]) / 2)
        assert_array_equal(frame, VALUES)


def test_ranges_may_name_the_samples(read):
    depths = [f"{10 * k}-{10 * k + 10}" for k in range(9)]
    frame = pd.DataFrame(VALUES, depths, AXIS)
    for layout in (frame, frame.T):
        spectra = read(layout.to_csv())
        assert_array_equal(spectra.frame, VALUES)
        assert spectra.names.tolist() == depths


@pytest.mark.parametrize("values", [VALUES, DECAYS, VALUES[:1], (1000 * VALUES).astype(int)])
@pytest.mark.parametrize("sep", [",", " "])
@pytest.mark.parametrize("names", [False, True])
def test_a_matrix_without_a_header(read, values, sep, names):
    content = text(*([NAMES[k]] * names + list(row) for k, row in enumerate(values)), sep=sep)
    with pytest.raises(ValueError, match="header='none'"):
        read(content)
    spectra = read(content, header="none")
    assert_array_equal(spectra.frame, values)
    assert_array_equal(spectra.frame.columns, 1 + np.arange(24))
    assert not names or spectra.names.tolist() == NAMES[: len(values)]


def test_a_matrix_with_a_spectrum_in_each_column(read):
    with pytest.raises(ValueError, match="samples='columns'"):
        read(text(*VALUES.T), header="none")
    assert_array_equal(read(text(*VALUES.T), header="none", samples="columns").frame, VALUES)
    with pytest.raises(ValueError, match="Rows count from 1"):
        read(text(*VALUES), header=0)


BLOCKS = {
    "name first": "Tube {k}\t\n1/2/20 10:0{k}\t\nWavelength (nm)\tAbs\n//Cal: 250S\t0.0{k}\n",
    "keyed": "Date: 3 May, 10:0{k}\nSample name: Tube {k}\n\nnm\tAbs\n",
    "two cells": "\nOperator\tKim\nID\tTube {k}\nWavelength (nm)\tAbsorbance\n",
}


@pytest.mark.parametrize("titles", BLOCKS.values(), ids=BLOCKS)
@pytest.mark.parametrize("footer", ["", "End of scan\n\n"])
def test_stacked_scans(read, titles, footer):
    scans = (text(*zip(AXIS, row, strict=True), sep="\t") for row in VALUES)
    content = "".join(titles.format(k=k) + scan + footer for k, scan in enumerate(scans))
    spectra = read(content)
    assert_array_equal(spectra.frame, VALUES)
    assert spectra.names.tolist() == [f"Tube {k}" for k in range(9)]
    assert (spectra.axis_unit, spectra.signal_unit) == ("nm", "absorbance")
    cut = content[: content.rindex("620.0")]
    with pytest.raises(ValueError, match="axis of 'the scan from row"):
        read(cut)
    kept = read(cut, keep_spoiled=True).frame
    assert_array_equal(kept, np.r_[VALUES[:-1], np.full((1, 24), np.nan)])


DARK, WHITE = 900 + RNG.normal(0, 5, 24).round(), (20_000 * (0.5 + PEAKS[0])).round()
RESULT = 100 * VALUES[0] / 1.5
SAMPLE = (DARK + (WHITE - DARK) * RESULT / 100).round()


def export(titles, *columns):
    return text(["Wavelength", *titles], *zip(AXIS, *columns, strict=True))


@pytest.mark.parametrize(
    "titles",
    [
        ["D", "R", "S", "P"],
        ["Dk", "Ref", "Sam", "T"],
        ["D", "R", "Sample", "Transmittance"],
        ["Dark 1", "Ref 1", "Sample", "oat"],
        ["Dunkel", "Referenz", "Probe", "Wert"],
        ["", "", "", ""],
    ],
)
def test_counts_are_no_samples(read, titles):
    assert_allclose(read(export(titles, DARK, WHITE, SAMPLE, RESULT)).frame, [RESULT])
    assert_allclose(read(export(titles[::-1], RESULT, SAMPLE, WHITE, DARK)).frame, [RESULT])


def test_stacked_scans_with_their_counts(read):
    scan = export(["Dark", "Ref", "Sample", "%T"], DARK, WHITE, SAMPLE, RESULT)
    assert_allclose(read(f"oat\n{scan}rye\n{scan}").frame, [RESULT] * 2)


def test_counts_in_rows_are_no_samples(read):
    rows = zip(
        ["Dark", "Reference", "Raw", "Processed"], [DARK, WHITE, SAMPLE, RESULT], strict=True
    )
    assert_allclose(read(text(["", *AXIS], *([x, *y] for x, y in rows))).frame, [RESULT])


@pytest.mark.parametrize("titles", [["D", "R", "S"], ["BG", "I0", "I"], ["Dark", "Ref", "Smp"]])
def test_counts_without_a_result_are_refused(read, titles):
    content = "YUNITS,TRANSMITTANCE\n" + export(titles, DARK / 1e3, WHITE / 1e3, SAMPLE / 1e3)
    with pytest.raises(ValueError, match="different signals"):
        read(content)
    assert read(content, signal=titles[2]).signal_unit is None


def test_a_dark_signal_beside_samples_is_left_out(read):
    content = export(["Dark", "oat", "rye"], DARK, *VALUES[:2])
    assert read(content).names.tolist() == ["oat", "rye"]
    assert len(read(content, samples="columns").frame) == 3


@pytest.mark.parametrize("titles", [list("ABCD"), ["BG", "DE", "DK"], ["red", "white", "rosé"]])
def test_short_names_are_samples(read, titles):
    assert read(export(titles, *VALUES[: len(titles)])).names.tolist() == titles


@pytest.mark.parametrize("top", ["YUNITS,%T\nnm,y", "nm,%T", "YUNITS,TRANSMITTANCE\nnm,Counts"])
def test_counts_are_not_called_transmittance(read, top):
    spectra = read(f"{top}\n" + text(*zip(AXIS, SAMPLE, strict=True)))
    assert spectra.signal_unit in (None, "counts")


SHEETS = {
    "summary": pd.DataFrame({"set": ["train", "test"], "mean": [5.5, 4.5], "count": [40, 10]}),
    "lab": pd.DataFrame({"No": range(1, 13), "fat": RNG.random(12), "water": RNG.random(12)}),
    "notes": pd.DataFrame({"who": ["Kim", "Lee"], "what": ["scans", "lab"]}),
}


@pytest.mark.parametrize("options", [{}, {"curves": "all"}])
@pytest.mark.parametrize("turned", [False, True])
def test_the_one_sheet_with_spectra_is_read(tmp_path, options, turned):
    def write(**more):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, table in (SHEETS | more).items():
                table.to_excel(book, sheet_name=name, index=name in more)
        return tmp_path / "book.xlsx"

    frame = pd.DataFrame(VALUES, NAMES, AXIS)
    frame = frame.T if turned else frame
    assert_array_equal(fdsel.read_spectra(write(nir=frame), **options).frame, VALUES)
    with pytest.raises(ValueError, match="The sheets 'a', 'b' all hold"):
        fdsel.read_spectra(write(a=frame.astype(object).replace(VALUES[3, 3], "x"), b=frame))


def test_placeholders_in_another_order_or_over_a_lost_position(read):
    rows = [["id", "grade", *(f"Var{k}" for k in range(3, 27))], ["", "", *AXIS], *named(VALUES)]
    assert_array_equal(read(text(*(row[::-1] for row in rows))).frame, VALUES)
    with pytest.raises(ValueError, match="Column 3 carries the spectra on"):
        read(text(*rows).replace("600.0", "NaN"))


@pytest.mark.parametrize("slip", ["K0", "k0."])
def test_a_name_that_is_spelled_twice_does_not_split_a_sample(read, slip):
    wide = pd.DataFrame(VALUES, NAMES, AXIS).rename_axis("sample").reset_index()
    content = wide.melt("sample", var_name="nm").to_csv(index=False).replace("k0", slip, 1)
    with pytest.raises(ValueError, match=r"Rows 2 and 11 .* seem to be one sample"):
        read(content)


def test_a_dilution_series_is_not_taken_for_a_ratio(read):
    series = [100 * 10 ** (-c * VALUES[0]) for c in (0.1, 0.2, 0.3)]
    assert len(read(export(["low", "mid", "high"], *series)).frame) == 3
