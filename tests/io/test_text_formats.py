"""JCAMP-DX, SED and SIG files."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fdsel

COUNTS = [0, 5, 10, 15, 15, 15, -32, -32, 551, 552, 553, 7]
AXIS = 1000.0 + 2 * np.arange(12)


def lettered(number, positive, negative=""):
    first, rest = int(str(abs(number))[0]), str(abs(number))[1:]
    return (negative if number < 0 else positive)[first] + rest


def squeezed(value):
    return lettered(value, "@ABCDEFGHI", " abcdefghi")


def differences(row):
    steps = (lettered(step, "%JKLMNOPQR", " jklmnopqr") for step in np.diff(row))
    return [squeezed(row[0]), *steps]


def counted(items):
    runs = ((item, len(list(run))) for item, run in groupby(items))
    return "".join(item + (lettered(n, " STUVWXYZs") if n > 1 else "") for item, n in runs)


FORMS = {
    "FIX": lambda row: "".join(f" {value}" for value in row),
    "commas": lambda row: "".join(f", {value}" for value in row),
    "exponents": lambda row: "".join(f" {value:.6E}" for value in row),
    "PAC": lambda row: "".join(f"{value:+d}" for value in row),
    "SQZ": lambda row: "".join(map(squeezed, row)),
    "SQZDUP": lambda row: counted(map(squeezed, row)),
    "DIF": lambda row: "".join(differences(row)),
    "DIFDUP": lambda row: counted(differences(row)),
}


def lines(counts, form, width=5):
    checks = form.startswith("DIF")
    rows = ((k, counts[k : k + width + checks]) for k in range(0, len(counts), width))
    return "".join(f"{500 + k}{FORMS[form](row)} $$ a comment\n" for k, row in rows)


def jcamp(counts=COUNTS, form="DIFDUP", title="oil", unit="ABSORBANCE", width=5):
    return (
        f"##TITLE= {title}\n##JCAMP-DX= 4.24\n##X_UNITS= 1/CM\n##yunits= {unit}\n##XFACTOR= 2\n"
        f"##YFACTOR= 0.001\n##FIRSTX= 1000\n##LASTX= {998 + 2 * len(counts)}\n"
        f"##NPOINTS= {len(counts)}\n##XYDATA= (X++(Y..Y))\n{lines(counts, form, width)}##END=\n"
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_jcamp(read, form):
    spectra = read(jcamp(form=form).replace("\n", "\r\n"), "oil.txt")
    assert_allclose(spectra.frame, [np.array(COUNTS) / 1000])
    assert_array_equal(spectra.frame.columns, AXIS)
    assert (spectra.axis_unit, spectra.signal_unit) == ("cm-1", "absorbance")


@settings(max_examples=150)
@given(
    counts=st.lists(st.integers(-3, 6) | st.integers(-(10**6), 10**6), min_size=3, max_size=40),
    form=st.sampled_from(list(FORMS)),
    width=st.integers(1, 25),
)
def test_any_counts_read_back(tmp_path_factory, counts, form, width):
    path = tmp_path_factory.getbasetemp() / "any.jdx"
    path.write_text(jcamp(counts, form, width=width))
    assert_allclose(fdsel.read_spectra(path).frame, [np.array(counts) / 1000])


def test_a_question_mark_is_a_missing_value(read):
    assert read(jcamp(form="FIX").replace(" 552", " ?")).frame.isna().sum().sum() == 1


def linked(*blocks):
    return f"##TITLE= all\n##DATA TYPE= LINK\n##BLOCKS= {len(blocks)}\n{''.join(blocks)}##END=\n"


PEAKS = "##TITLE= peaks\n##PEAK TABLE= (XY..XY)\n1004,3\n##END=\n"


def test_blocks(read):
    spectra = read(linked(jcamp(title="a"), PEAKS, jcamp(COUNTS[::-1], "PAC", "b")))
    assert_allclose(1000 * spectra.frame, [COUNTS, COUNTS[::-1]])
    assert spectra.names.tolist() == ["a", "b"]
    mixed = linked(jcamp(title="a"), jcamp(title="b"), jcamp(title="c", unit="TRANSMITTANCE"))
    with pytest.raises(ValueError, match=r"'c' in transmittance.*signal='a'"):
        read(mixed)
    assert read(mixed, signal="c").signal_unit == "transmittance"


def test_pairs_of_x_and_y(read):
    text = (
        "##TITLE= a\n##XFACTOR=10\n##NPOINTS=4\n##XYPOINTS=(XY..XY)\n9,1; 7,2\n4,-3 1,4E-1\n##END="
    )
    assert read(text).frame.iloc[0].to_dict() == {10: 0.4, 40: -3, 70: 2, 90: 1}


def test_dark_and_reference_blocks_with_decimal_commas(read):
    def block(title, y):
        head = f"##TITLE= EXPORT: {title} SPECTRUM\n##FIRSTX= 1,5\n##NPOINTS= 2\n"
        return f"{head}##XYPOINTS= (XY..XY)\n1,5, {y},25\n2,5, 7,5\n##END=\n"

    spectra = read(linked(block("DARK", 1), block("PROCESSED", 2), block("REFERENCE", 3)))
    assert spectra.frame.to_dict("records") == [{1.5: 2.25, 2.5: 7.5}]


def test_ntuples_give_the_real_part(read):
    pages = (
        f"##PAGE= N={k}\n##DATA TABLE= (X++({x}..{x})), XYDATA\n{lines(row, 'DIFDUP')}"
        for k, x, row in ((1, "R", COUNTS), (2, "I", COUNTS[::-1]))
    )
    spectra = read(
        "##TITLE= a\n##NTUPLES= NMR SPECTRUM\n##SYMBOL= X, R, I, N\n##VAR_DIM= 12, 12, 12, 2\n"
        "##UNITS= HZ, ARBITRARY UNITS, ARBITRARY UNITS,\n##FACTOR= 2, 3, 5, 1\n"
        f"##FIRST= 1000, 0, 35, 1\n##LAST= 1022, 21, 0, 2\n{''.join(pages)}"
        "##END NTUPLES= NMR SPECTRUM\n##END=\n"
    )
    assert_allclose(spectra.frame, [3 * np.array(COUNTS)])
    assert spectra.axis_unit == "Hz"


DAMAGED = {
    "check value": (jcamp().replace("505A5", "505A6"), "line 12 starts with the check value 16"),
    "count": (jcamp(form="FIX").replace(" 552", ""), "declares 12 points, but holds 11"),
    "X": (jcamp(form="FIX").replace("505 ", "509 "), "line 12 starts at X = 1018, where 1010"),
    "end": (jcamp().removesuffix("##END=\n"), "before its ##END="),
    "lost block": (linked(jcamp(), jcamp()).rpartition("##TITLE")[0], "before its ##END="),
    "repeats": (jcamp().replace("@N", "@Ns9999999999"), "within the declared points"),
    "peaks": (PEAKS, "only a table of peaks"),
}


@pytest.mark.parametrize(("content", "message"), DAMAGED.values(), ids=DAMAGED)
def test_jcamp_checks(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def sed(titles="Wvl\tRad. (Ref.)\tRad. (Target)\tReflect. %", row="{x}\t200\t{y}\t{half:7.3f}"):
    rows = (row.format(x=x, y=20 + k, half=10 + k / 2, k=k) for k, x in enumerate(AXIS))
    head = f"Comment: \nVersion: 2.2\nChannels: 12\nColumns [4]:\nData:\n{titles}\n"
    return head + "\n".join(rows) + "\n"


def test_sed(read):
    spectra = read(sed().replace("\n", "\r\n"), "a.sed")
    assert_allclose(spectra.frame, [10 + np.arange(12) / 2])
    assert (spectra.axis_unit, spectra.signal_unit) == ("nm", "% reflectance")
    direct = sed("Chan.#\tWvl\tIrrad. (Ref.)\tIrrad. (Target)", "{k}\t{x}\t3\t{y},5")
    assert_allclose(read(direct, "a.sed").frame, [20.5 + np.arange(12)])
    assert_allclose(read(sed(), "a.sed", signal="Rad. (Ref.)").frame, 200)
    with pytest.raises(ValueError, match="line 8 is not a full row"):
        read(sed().replace("\t21\t", "\t"), "a.sed")


def test_jcamp_as_careless_programs_write_it(read):
    whole = read(jcamp()).frame
    for text in (
        "##DATA TYPE= INFRARED SPECTRUM\n" + jcamp(),
        jcamp().replace("= (X++(Y..Y))", "=\t(X++(Y..Y)"),
    ):
        assert read(text).frame.equals(whole)
    rows = "".join(f"{k / 250:.1f} {k} {k}\n" for k in range(0, 100, 2))
    coarse = f"##TITLE=a\n##FIRSTX=0\n##LASTX=0.396\n##XYDATA=(X++(Y..Y))\n{rows}##END="
    assert_allclose(read(coarse).frame.columns, np.arange(100) / 250)
    twice = read("##TITLE=a\n##XYPOINTS=(XY..XY)\n3,1\n2,2\n2,3\n1,4\n##END=")
    assert twice.frame.iloc[0].tolist() == [4, 2.5, 1]


def sig(axis=AXIS):
    rows = "".join(f"{x}  200.00  {2 * k}.00  {k}.00\n" for k, x in enumerate(axis))
    return f"/*** Spectra Vista SIG Data ***/\nname= a.sig\nexternal data mask= 0\ndata= \n{rows}"


def test_sig(read):
    spectra = read(sig(), "a.sig")
    assert_allclose(spectra.frame, [np.arange(12)])
    assert spectra.signal_unit == "% reflectance"
    overlapping = read(sig(np.r_[AXIS, 1017 + 4 * np.arange(8)]), "a.sig").frame
    assert overlapping.iloc[0].tolist() == [*range(10), *range(13, 20)]
    assert read(sig().replace("SIG Data", "HR-1024"), "a.sig").frame.equals(spectra.frame)
    with pytest.raises(ValueError, match="GER's older format"):
        read("///GER SIGNATUR FILE///\ndata=\n400 1 2\n401 3 4\n", "a.sig")
    with pytest.raises(ValueError, match="cut short"):
        read(sig()[:-5], "a.sig")


def test_damaged_files(fuzz):
    fuzz(jcamp(), "a.jdx", rounds=300)
    fuzz(linked(jcamp(form="PAC"), jcamp(form="SQZDUP")), "b.jdx")
    fuzz(sed(), "a.sed")
    fuzz(sig(), "a.sig", cuts=False)  # it declares no length


DARK, WHITE = np.array([1000, 1100, 1200, 900]), np.array([5000, 9100, 21200, 900])
RATIO = np.array([0.5, 0.1, 1, np.nan])
SAMPLE = DARK + np.nan_to_num(RATIO) * (WHITE - DARK) + [0, 0, 0, 3]


def pairs(title, values, unit="", more=""):
    points = "".join(f"{k + 400}, {value}\n" for k, value in enumerate(values))
    return f"##TITLE= {title}\n##YUNITS= {unit}\n{more}##XYPOINTS= (XY..XY)\n{points}##END=\n"


def with_dark_and_reference(samples, unit, their_unit=None):
    blocks = [pairs(f"sample {k}", values, unit) for k, values in enumerate(samples)]
    support = {"DARK SPECTRUM": DARK, "REFERENCE SPECTRUM": WHITE}
    return linked(*blocks, *(pairs(k, x, their_unit or unit) for k, x in support.items()))


@pytest.mark.parametrize(
    ("stated", "unit", "expected"),
    [
        ("Transmission (%)", "% transmittance", 100 * RATIO),
        ("REFLECTANCE", "reflectance", RATIO),
        ("Absorbance (OD)", "absorbance", -np.log10(RATIO)),
        ("Intensity (counts)", "counts", SAMPLE),
    ],
)
@pytest.mark.parametrize("n", [1, 2])
def test_blocks_of_counts_give_the_result_that_they_name(read, stated, unit, expected, n):
    spectra = read(with_dark_and_reference([SAMPLE] * n, stated))
    assert_allclose(spectra.frame, [expected] * n)
    assert spectra.signal_unit == unit


def test_counts_are_never_labelled_as_transmittance(read):
    text = with_dark_and_reference([SAMPLE], unit := "Transmission (%)")
    for title, values in (("sample 0", SAMPLE), ("REFERENCE SPECTRUM", WHITE)):
        spectra = read(text, signal=title)
        assert_allclose(spectra.frame, [values])
        assert spectra.signal_unit == "counts"
    no_reference = linked(pairs("a", SAMPLE, unit), pairs("DARK SPECTRUM", DARK, unit))
    assert read(no_reference).signal_unit == "counts"


@pytest.mark.parametrize("their_unit", ["counts", None])
def test_a_result_beside_counts_is_not_divided_again(read, their_unit):
    spectra = read(with_dark_and_reference([[50, 10, 99, 7]], "%T", their_unit))
    assert_allclose(spectra.frame, [[50, 10, 99, 7]])
    assert spectra.signal_unit == "% transmittance"


def test_concentrations_become_columns(read, tmp_path):
    records = [
        "(NCU)\n(Fat (dry), 3.5, %)\n(<1,2,4-triazole>,12,ppm) (salt, 1, %)\n(ash, low, %)",
        "(NCU)\n(Fat (dry), 4,25, %)\n(1,2,4-triazole, ?, ppm)\n(salt, 9E2, mg/kg)",
    ]
    blocks = [pairs(k, DARK, more=f"##CONCENTRATIONS= {x}\n") for k, x in enumerate(records)]
    spectra = read(linked(*blocks))
    assert list(spectra.table)[1:] == ["Fat (dry)", "1,2,4-triazole", "salt (%)", "salt (mg/kg)"]
    assert_array_equal(
        spectra.table.iloc[:, 1:], [[3.5, 12, 1, np.nan], [4.25, *[np.nan] * 2, 900]]
    )
    assert "'ash, low, %'" in spectra.notes[-1]
    (folder := tmp_path / "scans").mkdir()
    for k, block in enumerate(blocks):
        (folder / f"{k}.dx").write_text(block)
    assert fdsel.read_spectra(folder).table["Fat (dry)"].tolist() == [3.5, 4.25]
