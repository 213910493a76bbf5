"""`fdsel predict` gives one row for each row or file, whatever is wrong with some of them."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from samples import mixtures

import fdsel
from fdsel.cli import main

X, Y = mixtures(60)
X = X.round(5)
MODELS = {
    "pls": fdsel.PLSRegressorCV(max_components=3).fit(X, Y),
    "filling": fdsel.make_pipeline(fdsel.Resample(), fdsel.PLSRegressorCV(max_components=3)).fit(
        X, Y
    ),
    "one point": fdsel.LMDCRegressor(model="lm", max_points=1).fit(X, Y),
}
OTHER_COLUMNS = {
    "id": lambda k: f"k{k:02}",
    "name": lambda k: ["oat", "rye", "red wheat", "mix_1.5"][k % 4] + "x" * (k // 4),
    "fat": lambda k: f"{Y[k]:.2f}",
    "lot": lambda k: "ab"[k // 2 % 2],
}
SPOILERS = {
    "empty": lambda cells, at: [""] * len(cells),
    "NaN": lambda cells, at: ["NaN"] * len(cells),
    "errors": lambda cells, at: ["ERR"] * len(cells),
    "all inf": lambda cells, at: ["inf"] * len(cells),
    "hole": lambda cells, at: [*cells[:at], "", *cells[at + 1 :]],
    "inf": lambda cells, at: [*cells[:at], "-inf", *cells[at + 1 :]],
    "word": lambda cells, at: [*cells[:at], "OVER", *cells[at + 1 :]],
    "cut": lambda cells, at: cells[: max(at, 1)],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fdsel.save(MODELS["pls"], "model.json")


def run(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.stderr
    return result


def predicted(path):
    return pd.read_csv(io.StringIO(run(f"predict model.json {path}").stdout), dtype={"sample": str})


def write(rows, sep):
    if sep != "sheet":
        with Path("new").open("w", newline="") as file:
            csv.writer(file, delimiter=sep).writerows(rows)
        return
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([cell or None for cell in row])
    book.save("new")


@pytest.mark.parametrize("seed", range(150))
def test_any_spoiled_rows_keep_their_places(seed):
    rng = np.random.default_rng(seed)
    kind, sep = rng.choice(list(MODELS)), rng.choice([",", ",", ";", "\t", "sheet"])
    fdsel.save(model := MODELS[kind], "model.json")
    n, others = rng.choice([2, 3, 10, 40]), [x for x in OTHER_COLUMNS if rng.random() < 0.3]
    spoiled = rng.permutation(np.arange(n) < rng.integers(1, n))
    spoiled[-1] &= sep != "sheet"  # a sheet ends at its last value
    label = rng.choice(["{:g}", "X{:g}", "{:g} nm"])
    rows = [[*others, *map(label.format, X.columns)]]
    for k in range(n):
        cells = list(map(str, X.iloc[k]))
        if spoiled[k]:
            cells = SPOILERS[rng.choice(list(SPOILERS))](cells, rng.integers(len(cells)))
        rows.append([OTHER_COLUMNS[x](k) for x in others] + cells)
    write(rows, sep)
    table = predicted("new")
    names = [OTHER_COLUMNS[x] for x in others if x in ("id", "name") or (x == "lot" and n < 2)]
    assert table["sample"].tolist() == [names[0](k) if names else str(k + 1) for k in range(n)]
    assert_allclose(table["prediction"][~spoiled], model.predict(X[:n])[~spoiled], rtol=1e-5)
    faulty = table["missing_values"] | (table.get("filled", 0) > 0)
    assert faulty.tolist() == spoiled.tolist()
    assert table["flagged"][table["missing_values"]].all()


@pytest.mark.parametrize("others", [[], ["fat"], ["id"], ["id", "fat"]])
@pytest.mark.parametrize("row", [0, 2, 9])
def test_an_empty_scan_is_a_sample_to_every_reader(others, row):
    table = X[:10].mask(pd.Series(np.arange(10) == row), axis=0)
    for title in others:
        table.insert(0, title, [OTHER_COLUMNS[title](k) for k in range(10)])
    table.to_csv("new.csv", index=False)
    assert np.flatnonzero(fdsel.read_spectra("new.csv").frame.isna().all(axis=1)).tolist() == [row]
    assert "Left out 1 row(s)" in run("check model.json new.csv").stderr


def test_an_empty_line_among_the_readings_of_one_filter():
    fdsel.save(model := MODELS["one point"], "model.json")
    (channel,) = model.channels_
    Path("new.csv").write_text(f"{channel}\n{X[channel][0]}\n\n{X[channel][2]}\n\n")
    assert_allclose(predicted("new.csv")["prediction"], model.predict(X[:3]) * [1, np.nan, 1], 1e-5)


def test_a_spoiled_column_keeps_its_place():
    table = X[:5].astype(object).set_axis(list("abcde"))
    table.iloc[1], table.iloc[2, 4], table.iloc[3] = np.nan, "OVER", np.inf
    table.T.rename_axis("nm").to_csv("new.csv")
    found = predicted("new.csv")
    assert found["sample"].tolist() == list("abcde")
    assert found["missing_values"].tolist() == [False, True, True, True, False]


@pytest.mark.parametrize("kept", [0, 0.01, 0.1, 0.5, 0.9, 0.96])
@pytest.mark.parametrize("spoiled", ["a", "c"])
def test_a_half_written_file_keeps_its_place(kept, spoiled):
    Path("scans").mkdir()
    for k, name in enumerate("abc"):
        text = X.iloc[k].rename_axis("nm").rename("signal").to_csv()
        Path("scans", name).write_text(text[: int(kept * len(text))] if name == spoiled else text)
    table, sound = predicted("scans"), np.array(list("abc")) != spoiled
    assert table["sample"].tolist() == list("abc")
    assert table["missing_values"].tolist() == (~sound).tolist()
    assert_allclose(
        table["prediction"], np.where(sound, MODELS["pls"].predict(X[:3]), np.nan), 1e-5
    )
    assert f"{spoiled}: " in run("predict model.json scans").stderr
