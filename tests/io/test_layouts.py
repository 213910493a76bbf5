"""Which way a table lies, which of its columns are spectra, and where its axis is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fdsel
from fdsel.curves.labels import label_positions
from fdsel.io import units

AXIS = 960.0 + 4 * np.arange(24)


def smooth(n, p=24, seed=0):
    weights = np.random.default_rng(seed).uniform(0.1, 1, (n, 3))
    return (weights @ np.cos(np.outer([0, 2, 4], np.linspace(0, 1, p))) + 2).round(5)


def table(names, corner, values, axis=AXIS):
    return pd.DataFrame(values, pd.Index(names, name=corner), [f"{x:g}" for x in axis])


STEPPED = {"S10": [f"S{10 * k}" for k in range(1, 9)], "1010": [1010 + 10 * k for k in range(8)]}


@pytest.mark.parametrize("names", STEPPED.values(), ids=STEPPED)
@pytest.mark.parametrize("corner", ["", "sample", "id"])
def test_evenly_stepped_names(read, names, corner):
    frame = table(names, corner, smooth(8))
    for text in (frame.to_csv(), frame.T.rename_axis(corner and "wavelength").to_csv()):
        spectra = read(text)
        assert_array_equal(spectra.frame, smooth(8))
        assert spectra.names.tolist() == list(map(str, names))


@pytest.mark.parametrize("corner", ["id", "Wavelength (nm)"])
def test_noise_with_numbers_along_both_sides_is_refused(read, corner):
    noise = np.random.default_rng(0).normal(size=(24, 24)).round(4)
    with pytest.raises(ValueError, match="could be the axis"):
        read(table(range(350, 374), corner, noise, 2001 + np.arange(24)).to_csv())
    assert_array_equal(read(table(range(1, 25), "id", noise).to_csv()).frame, noise)


def test_full_width_digits(read):
    def wide(text):
        return "".join(chr(ord(char) + 0xFEE0) for char in text)

    frame = table(list("abc"), "name", smooth(3), AXIS + 0.5).assign(fat=[-7.25, 8, 9])
    for layout in (frame, frame.T):
        text = layout.to_csv().replace("960.5", wide("960.5")).replace("-7.25", wide("-7.25"))
        spectra = read(text)
        assert_array_equal(spectra.frame.columns, AXIS + 0.5)
        assert spectra.table["fat"].tolist() == [-7.25, 8, 9]


def test_a_corner_that_says_wavelength(read):
    for names in (STEPPED["S10"], range(1, 9), range(101, 109)):
        assert_array_equal(read(table(names, "Wavelength", smooth(8)).to_csv()).frame, smooth(8))
    with pytest.raises(ValueError, match="samples='rows'"):
        read(table(STEPPED["1010"], "Wavelength", smooth(8)).to_csv())


@pytest.mark.parametrize("mark", [",", ".", " ", "\xa0", "'"])
@pytest.mark.parametrize("form", ["{:,.0f}", "{:,.1f}", "{:,.0f} nm"])
def test_thousands_in_labels(read, mark, form):
    decimal = "," if mark == "." else "."
    marks = str.maketrans(",.", mark + decimal)
    labels = [form.format(x).translate(marks) for x in AXIS]
    assert_array_equal(label_positions(labels), AXIS)
    for start in (0, 10):  # from 1,000 on, no smaller label shows the scale
        frame = table(list("abc"), "name", smooth(3)).set_axis(labels, axis=1).iloc[:, start:]
        for layout in (frame, frame.T):
            spectra = read(layout.to_csv(sep=";", decimal=decimal))
            assert_array_equal(spectra.frame.columns, AXIS[start:])


def test_three_decimals_are_not_thousands(read):
    axis = 998 + np.arange(24) / 8
    for sep, decimal in (",.", ";,"):
        frame = pd.DataFrame(smooth(3).T, axis, list("abc"))
        text = frame.to_csv(sep=sep, decimal=decimal)
        assert_array_equal(read(text).frame.columns, axis)


def scan(**columns):
    return pd.DataFrame({"Wavelength": AXIS, **columns}).to_csv(index=False)


A, B, C = smooth(3)
SIGNALS = {
    "counts": scan(**{"Ref. counts": B, "Target counts": C, "Reflect. %": A}),
    "bare words": scan(Sample=B, Dark=C, Ref=C, Transmittance=A),
    "processed": pd.DataFrame({"Wavelength": AXIS, "Processed": A, "Raw": B, "Dark": C}).to_csv(
        index_label="Pixel"
    ),
    "row of units": scan(Dark=B, Abs=A).replace("\n", "\n[nm],[counts],[AU]\n", 1),
    "uncertainty": scan(absorbance=A, sd=B),
    "doubled tabs": scan(y=A).replace("Wavelength,y", "#Wave,,#Intensity").replace(",", "\t"),
    "blanks in titles": scan(y=A)
    .replace("Wavelength,y", "# Wavelength (nm) Abs")
    .replace(",", " "),
    "no header": pd.DataFrame(np.c_[AXIS, B, A * B / 100, A]).to_csv(header=False, index=False),
    "trailing separators": "scan,,\n" + scan(Abs=A).replace("\n", ",\n") + "\nRange,960,1052\n",
    "settings": scan(y=A) + "\n[Settings]\nLaser,532\n785,nm\nSlit,100,um\n",
}


@pytest.mark.parametrize("content", SIGNALS.values(), ids=SIGNALS)
def test_one_result_among_other_things(read, content):
    spectra = read(content)
    assert_array_equal(spectra.frame, [A])
    assert_array_equal(spectra.frame.columns, AXIS)
    assert list(spectra.table) == ["file"]


@pytest.mark.parametrize("titles", [("Dark", "Reference", "Sample"), ("Abs", "%T", "Raw")])
def test_signals_without_one_result_are_refused(read, titles):
    text = scan(**dict(zip(titles, (A, B, C), strict=True)))
    with pytest.raises(ValueError, match=r"different signals.*signal="):
        read(text)
    assert_array_equal(read(text, signal=titles[1]).frame, [B])
    assert_array_equal(read(text, samples="columns").frame, [A, B, C])


def test_columns_as_pandas_numbers_them(read):
    frame = pd.DataFrame(np.c_[AXIS - 950, A, B, C])
    for index in (True, False):
        assert_array_equal(read(frame.to_csv(index=index)).frame, [A, B, C])


def test_a_last_column_of_means_is_left_out(read):
    assert_array_equal(read(scan(oat=A, rye=B, Mean=(A + B) / 2)).frame, [A, B])


def test_points_that_may_mark_thousands(read):
    counts = 900 + 17 * np.arange(24)
    text = "nm;a\n" + "".join(f"{x:g};{y:,}\n" for x, y in zip(AXIS, counts, strict=True))
    with pytest.raises(ValueError, match=r"point in '1\.002' may mark decimals or thousands"):
        read(text.replace(",", "."))
    assert_array_equal(read(text.replace(",", "."), decimal=",").frame, [counts])


def test_pairs_of_axis_and_values(read):
    pairs = pd.DataFrame(np.c_[AXIS, A, AXIS, B]).to_csv(header=False, index=False)
    spectra = read("oat,,rye,\nWavelength (nm),Abs,Wavelength (nm),Abs\n" + pairs)
    assert_array_equal(spectra.frame, [A, B])
    assert spectra.names.tolist() == ["oat", "rye"]
    assert_array_equal(read(pairs).frame, [A, B])
    shifted = pd.DataFrame(np.c_[AXIS, AXIS / 100, AXIS + 1, (AXIS + 1) / 100])
    assert_allclose(read(shifted.to_csv(header=False, index=False)).frame, [AXIS / 100] * 2)


def test_overlapping_detectors_are_spliced(read):
    axis, values = np.r_[AXIS, 1035 + 6 * np.arange(10)], np.repeat([[1.5, 2.5]], [24, 10], axis=1)
    frame = table(["a", "b"], "name", np.vstack([values, 2 * values]), axis)
    for layout in (frame, frame.T, frame.T[::-1]):
        spectra = read(layout.to_csv())
        assert spectra.frame.iloc[0].tolist() == [1.5] * 21 + [2.5] * 8
        assert "Spliced them at 1043.5." in spectra.notes[-1]
    with pytest.raises(ValueError, match="starts again at 961"):
        read(table(["a"], "name", [np.r_[A, B]], np.r_[AXIS, AXIS + 1]).T.to_csv())


def test_labels_sorted_as_text_are_no_overlap(read):
    frame = table(list("abc"), "name", smooth(3, 120), np.arange(1, 121)).sort_index(axis=1)
    assert_array_equal(read(frame.to_csv()).frame, smooth(3, 120))


def long(n=3, p=24):
    names = np.repeat([f"s{k}" for k in range(n)], p)
    axis = np.tile(960 + 4 * np.arange(p), n)
    return pd.DataFrame({"sample": names, "wavelength": axis, "abs": smooth(n, p).ravel()})


def test_long_tables(read):
    assert_array_equal(read(long(2, 400).to_csv(index=False)).frame, smooth(2, 400))
    timed = long(2, 400).assign(sample=np.repeat([0, 7.5], 400))
    assert_array_equal(read(timed.to_csv(index=False, header=False)).frame, smooth(2, 400))
    assert read(long().drop(index=30).to_csv(index=False)).frame.isna().sum().sum() == 1
    assert_array_equal(read(long().to_csv()).frame, smooth(3))
    assert_array_equal(read(long().to_csv(index=False) + "\nGain,2\n").frame, smooth(3))
    assert_array_equal(read(long().to_csv(index=False) + "Total,72432,99\n").frame, smooth(3))
    first_lost = long().assign(abs=np.r_[np.nan, smooth(3).ravel()[1:]])
    assert read(first_lost.to_csv(index=False, na_rep="NA")).frame.shape == (3, 24)
    drifting = long().assign(wavelength=lambda x: x["wavelength"] + np.repeat([0, 0.1, 0.3], 24))
    assert_allclose(read(drifting.to_csv(index=False)).frame, smooth(3), rtol=0.02)
    spaced = long().to_csv(index=False).replace("s1", "s 1").replace("s 1,968", "s\xa01,968")
    assert_array_equal(read(spaced).frame, smooth(3))
    replicates = pd.concat([long().assign(rep=1), long().assign(rep=2)])
    assert read(replicates.to_csv(index=False)).table["rep"].tolist() == [1, 1, 1, 2, 2, 2]
    with pytest.raises(ValueError, match="Rows 2 and 74 both give one sample's value at 960"):
        read(replicates.drop(columns="rep").to_csv(index=False))
    with pytest.raises(ValueError, match="signal='other'"):
        read(
            long()
            .rename(columns={"abs": "one"})
            .assign(other=np.arange(72) / 7)
            .to_csv(index=False)
        )


@pytest.mark.parametrize("index", [False, True])
def test_last_visits_on_days_of_their_own_are_kept(read, index):
    days = [0, 180, 360] * 6 + [0, 171, 355, 530]
    table = pd.DataFrame({"id": np.repeat(list("abcdefg"), [3] * 6 + [4]), "day": days})
    table = table.assign(albumin=smooth(1, 22)[0], chol=smooth(1, 22, 1)[0])
    table.loc[[19, 21], "chol"] = np.nan
    frames = read(table.to_csv(index=index), curves="all").frames
    assert_array_equal(frames["albumin"].iloc[-1].dropna(), table["albumin"][-4:])


def test_a_long_table_without_values_is_refused(read):
    empty = long().assign(fat=np.repeat([1.5, 2.5, 3.5], 24), abs=np.nan)
    with pytest.raises(ValueError, match="no column of values"):
        read(empty.to_csv(index=False))


def test_a_last_subject_without_an_outcome_is_kept(read):
    visits = long(4).assign(outcome=np.repeat([1.5, 2.5, 3.5, np.nan], 24), age=40)
    visits["wavelength"] += np.repeat([0, 0, 0, 100], 24)
    visits.loc[72:, "age"] = np.nan
    untitled = visits[["sample", "outcome", "wavelength", "abs"]].rename(
        columns={"wavelength": "day"}
    )
    for text in (visits.to_csv(index=False), untitled.to_csv(index=False)):
        assert read(text).frame.count(axis=1).tolist() == [24] * 4


@pytest.mark.parametrize("title", ["id", "subject"])
def test_numbered_samples_are_not_the_axis_of_a_melted_table(read, title):
    wide = table(range(101, 131), title, smooth(30), np.arange(24)).reset_index()
    melted = wide.melt(title, var_name="month", value_name="level")
    assert_array_equal(read(melted.to_csv(index=False)).frame, smooth(30))


@pytest.mark.parametrize("curves", [None, "all"])
@pytest.mark.parametrize(
    ("form", "minus", "first"),
    [
        ("X{}", "-", -14),
        ("X{}", ".", -8),
        ("cd4_{}", "-", -8),
        ("t_{}", "-", -8),
        ("t_{}", "-", -30),
    ],
)
def test_positions_below_zero(read, form, minus, first, curves):
    axis = first + np.arange(24)
    labels = [form.format(str(x).replace("-", minus)) for x in axis]
    text = table(list("abc"), "name", smooth(3)).set_axis(labels, axis=1).to_csv()
    spectra = read(text, curves="all" if "4" in form else curves)
    assert_array_equal(spectra.frame.columns, axis)
    assert_array_equal(spectra.frame, smooth(3))
    assert not spectra.notes


def test_a_hyphen_or_a_point_is_otherwise_no_minus(read):
    for form in ("NIR-{:g}", "NIR.{:g}"):
        frame = table(list("abc"), "name", smooth(3)).set_axis(map(form.format, AXIS), axis=1)
        frame.insert(0, "NIR1", 5)
        assert_array_equal(read(frame.to_csv()).frame.columns, AXIS)


@pytest.mark.parametrize("known", [0, 2, 15])
def test_holes_in_the_first_rows_do_not_hide_the_header(read, known):
    values = smooth(30)
    values[:2, known:] = np.nan
    frame = table(range(101, 131), "id", values).add_prefix("X").assign(fat=1.5)
    assert_array_equal(read(frame.to_csv()).frame, values)


@pytest.mark.parametrize("corner", ["wavelength", "time"])
def test_labels_like_names_along_both_sides_are_not_guessed(read, corner):
    frame = table([f"p{k}" for k in range(30)], "id", smooth(30), np.arange(24)).add_prefix("t_")
    assert_array_equal(read(frame.rename_axis(corner).to_csv()).frame, smooth(30))
    with pytest.raises(ValueError, match="could be the axis"):
        read(text := frame.T.rename_axis(corner).to_csv())
    assert_array_equal(read(text, samples="columns").frame, smooth(30))


@pytest.mark.parametrize(
    ("unit", "spellings"),
    [
        ("nm", ["Wavelength (nm)", "NANOMETERS", "nm_"]),
        ("um", ["µm", "Micrometers", "wavelength [um]"]),
        ("cm-1", ["1/CM", "cm^-1", "Wavenumbers", "Raman Shift [cm-1]"]),
        (None, ["Wavelength", "Wavenumber (nm)", "column", "Unknown"]),
    ],
)
def test_axis_units(unit, spellings):
    assert set(map(units.axis_unit, spellings)) == {unit}


@pytest.mark.parametrize(
    ("title", "scale", "unit"),
    [
        ("Abs", 1, "absorbance"),
        ("log(1/R)", 1, "absorbance"),
        ("%T", 20, "% transmittance"),
        ("Transmittance", 20, "% transmittance"),
        ("Transmittance", 0.2, "transmittance"),
        ("Reflectance", 2000, None),
        ("A", 1, None),
        ("Absorbance, 2nd derivative", 1, None),
    ],
)
def test_signal_units(read, title, scale, unit):
    spectra = read(scan(**{title: scale * A}))
    assert spectra.signal_unit == unit
    assert spectra.frame.attrs == ({"signal_unit": unit} if unit else {})


NAMES = {
    "words": lambda n: [f"{'abcdefg'[k % 7] * 2} {k // 7}x{k % 3}" for k in range(n)],
    "numbered": lambda n: [f"leaf{k + 1}" for k in range(n)],
    "stepped": lambda n: [f"S{10 * k + 10}" for k in range(n)],
    "counter": lambda n: [str(k + 1) for k in range(n)],
    "IDs": lambda n: [str(2001 + k) for k in range(n)],
    "stepped IDs": lambda n: [str(1010 + 10 * k) for k in range(n)],
}
AXES = {
    "even": lambda p: 980 + 2.0 * np.arange(p),
    "whole": lambda p: 350.0 + np.arange(p),
    "falling": lambda p: 4000 - 1.93 * np.arange(p).round(2),
    "drifting": lambda p: (1e7 / (9000 - 16 * np.arange(p))).round(2),
}


@st.composite
def written_tables(draw):
    def any_of(*choices):
        return draw(st.sampled_from(choices))

    n, p, seed = any_of(2, 3, 7, 30), any_of(8, 25, 60), draw(st.integers(0, 99))
    names, axis = NAMES[any_of(*NAMES)](n), AXES[any_of(*AXES)](p).round(2)
    noise = np.random.default_rng(seed).normal(size=(n, p))
    values = any_of(noise.round(4), smooth(n, p, seed), smooth(n, p, seed) + noise / 1000)
    sep, decimal = any_of(",.", ";.", ";,", "\t.", "\t,", "|.")
    pattern, layout = (
        any_of("{}", "{}", "X{}", "{} nm"),
        any_of("rows", "columns", "long", "melted"),
    )
    labels = [pattern.format(f"{x:g}".replace(".", decimal)) for x in axis]
    frame, fat = pd.DataFrame(values, names, labels), any_of(None, (noise[:, 0] + 9).round(2))
    if layout in ("long", "melted"):
        frame = frame.rename_axis("sample").assign(**{} if fat is None else {"fat": fat})
        frame = frame.reset_index().melt(["sample", *frame.columns[p:]], var_name="wavelength")
        order = np.argsort(np.arange(n * p) % n, kind="stable") if layout == "long" else slice(None)
        frame = frame.iloc[order].set_index("sample")
    else:
        if fat is not None:
            frame.insert(any_of(0, p), "fat", fat)
        corner = any_of("", "sample", "id", "Wavelength (nm)")
        frame = (frame if layout == "rows" else frame.T).rename_axis(corner)
    text = frame.to_csv(sep=sep, decimal=decimal, lineterminator="\n")
    text = text.replace("\n", any_of("\n", "\n", sep + "\n"))
    text = any_of("", "Run 7\n", f"Operator{sep}Kim\n\n") + text
    text += any_of("", "End\n", f"\n[Settings]\nGain{sep}3\nSlit{sep}100 um\n")
    order = np.argsort(axis)
    return text.replace("\n", any_of("\n", "\r\n")), names, axis[order], values[:, order], fat


@settings(max_examples=400)
@given(written=written_tables())
def test_any_table_reads_back_exactly_or_is_refused(tmp_path_factory, written):
    text, names, axis, values, fat = written
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(text.encode())
    try:
        spectra = fdsel.read_spectra(path)
    except ValueError as error:
        assert "could be the axis. Pass samples=" in str(error)
        return
    assert_array_equal(spectra.frame.columns, axis)
    assert_array_equal(spectra.frame, values)
    assert spectra.table.iloc[:, 0].astype(str).tolist() == names
    assert spectra.table.shape[1] == 1 + (fat is not None)
    assert fat is None or spectra.table["fat"].tolist() == fat.tolist()
