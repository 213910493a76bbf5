"""What the caller tells the reader: columns to leave out, and positions that it needs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fdsel

AXIS = 1000 + 4 * np.arange(12)
NAMES = ["oat", "rye", "rice"]
VALUES = (np.outer([1, 2, 4], np.cos(np.linspace(0, 1, 12))) / 10).round(4)
FRAME = pd.DataFrame(VALUES, pd.Index(NAMES, name="sample"), AXIS)


def long(frame):
    return frame.rename_axis(columns="wavelength").stack().rename("absorbance")


LAYOUTS = {
    "rows": lambda frame: frame,
    "columns": lambda frame: frame.T.rename_axis("wavelength"),
    "long": long,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("fault", ["text", "twice"])
def test_dropping_rescues_a_bad_channel(read, layout, fault):
    frame = FRAME.astype(object)
    if fault == "text":
        frame.loc["rye", 1020] = "saturated"
    else:
        frame.insert(6, 1020, 0.5, allow_duplicates=True)
    text = (
        frame.melt(ignore_index=False, var_name="nm") if layout is long else layout(frame)
    ).to_csv()
    with pytest.raises(ValueError, match=r"saturated|1020"):
        read(text)
    spectra = read(text, drop=[1020])
    assert_array_equal(spectra.frame, FRAME.drop(columns=1020))
    assert (list(spectra.table), spectra.names.tolist()) == (["sample"], NAMES)
    assert spectra.notes[-1] == "Left out the column '1020'."


def test_dropping_comes_before_the_layout(read):
    text = FRAME.T.rename_axis("x").reset_index().set_axis(list("abcdefghijkl")).rename_axis("tag")
    assert_array_equal(read(text.to_csv(), drop="tag").frame, VALUES)
    assert read(FRAME.T.to_csv(), drop="rye").names.tolist() == ["oat", "rice"]
    assert_array_equal(
        read(long(FRAME).to_frame().assign(T=np.arange(36) / 7).to_csv(), drop="T").frame, VALUES
    )
    with pytest.raises(ValueError, match="Nothing of the spectra is left"):
        read(FRAME.to_csv(), drop=["sample", *AXIS])


def test_dropping_the_first_point_of_a_bare_scan(read):
    assert_array_equal(read(FRAME.T["oat"].to_csv(header=False), drop="1000").frame, VALUES[:1, 1:])


def test_another_column_names_the_samples(read):
    text = FRAME.assign(code=list("xxy")).to_csv()
    assert read(text).name_column == "sample"
    assert read(text, drop="sample").names.tolist() == list("xxy")
    assert read(FRAME.T.to_csv(), drop="sample").name_column is None
    with pytest.raises(ValueError, match=r"no column 'cod' to drop\. Did you mean 'code'"):
        read(text, drop="cod")
    assert read(text, drop="cod", must_drop=False).table.shape == (3, 2)


def test_dropping_a_rival_key(read, tmp_path):
    (lab := tmp_path / "lab.csv").write_text("name,old name,fat\noat,rye,1\nrye,rice,2\nrice,oat,3")
    with pytest.raises(ValueError, match="could hold the sample names"):
        read(FRAME.to_csv(), reference=lab)
    assert read(FRAME.to_csv(), reference=lab, drop="old name").table["fat"].tolist() == [1, 2, 3]


CHANNELS = [
    [1940],
    [2100, 1680],
    [1681, 1680, 1682],
    [*range(1000, 1016, 2), 2400],
    [*range(1000, 1500, 100), *range(1005, 1500, 100)],
]
FORMS = {
    **{name: lambda x, layout=layout: layout(x).to_csv() for name, layout in LAYOUTS.items()},
    "no names": lambda x: x.to_csv(index=False),
    "numbered": lambda x: x.reset_index(drop=True).to_csv(),
    "IDs": lambda x: x.set_axis(pd.Index([10, 20, 30], name="lot")).to_csv(),
    "other columns": lambda x: x.add_prefix("X").assign(batch2=1, fat=2.5).to_csv(),
    "commas": lambda x: "Run 7\n" + x.add_suffix(" nm").to_csv(sep=";", decimal=","),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_file_of_just_the_channels(read, form):
    for channels in CHANNELS:
        frame = FRAME.iloc[:, : len(channels)].set_axis(channels, axis=1)
        for rows in (frame, (frame * 1e4).round()):
            spectra = read(form(rows), channels=sorted(channels))
            assert_array_equal(spectra.frame.columns, sorted(channels))
            np.testing.assert_allclose(spectra.frame, rows.sort_index(axis=1))


def test_a_folder_of_just_the_channels(tmp_path):
    for k, name in enumerate("abc"):
        (tmp_path / name).write_text(f"2100,0.{k}\n1680,0.5\n")
    frame = fdsel.read_spectra(tmp_path, channels=[1680, 2100]).frame
    assert_array_equal(frame, [[0.5, 0], [0.5, 0.1], [0.5, 0.2]])


def test_channels_give_no_false_certainty(read):
    with pytest.raises(ValueError, match="may mark decimals or separate cells"):
        read("1940\n0,5\n0,7\n", channels=[1940])
    assert read("1940\n0,5\n0,7\n", channels=[1940], sep=";").frame[1940].tolist() == [0.5, 0.7]
    assert read("1940\n1\n2\n3\n1940\n", channels=[1940]).frame[1940].tolist() == [1, 2, 3, 1940]
    assert len(read("1940\n1\n2\n3\n", channels=[1940]).frame) == 3  # the last is no total
    for header in ("", "Wavelength,Abs\n"):
        text = f"Points,1024\n{header}" + FRAME.T["oat"].to_csv(header=False)
        assert_array_equal(read(text, channels=[1024]).frame, VALUES[:1])
    scans = FRAME.set_axis([1001, 1002, 1003]).T.rename_axis("sample")
    with pytest.raises(ValueError, match="could be the axis"):
        read(scans.to_csv(), channels=[1002])
    by_id = FRAME.set_axis(pd.Index([1001, 1002, 1003], name="lot")).assign(day1002=7)
    assert_array_equal(read(by_id.to_csv(), channels=[1002]).frame, VALUES)
