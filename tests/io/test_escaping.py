"""Text that starts like a formula stays text in a spreadsheet, and reads back as it was."""

import numpy as np
import pandas as pd
from click.testing import CliRunner
from samples import mixtures

import fdsel
from fdsel.cli import main
from fdsel.io.export import csv_text

TEXTS = ["+ve", "-ve", "=1+1", "@home", "'+ve", "''-", "'tis", "-5", "-", "plain"]
X, Y = mixtures(40)


def test_text_reads_back_as_it_was(read):
    labels = pd.DataFrame({"id": TEXTS, "=kind": TEXTS[::-1]})
    text = csv_text(pd.concat([labels, X[:10]], axis=1))
    assert not any(cell[0] in "=+-@" for line in text.splitlines() for cell in line.split(",")[:2])
    assert read(text).table.to_dict("list") == labels.to_dict("list")


def test_a_reference_table_reads_back_too(read, tmp_path):
    (tmp_path / "lab.csv").write_text(csv_text(pd.DataFrame({"id": TEXTS, "+fat": Y[:10]})))
    spectra = read(X[:10].assign(id=TEXTS).to_csv(index=False), reference=tmp_path / "lab.csv")
    assert np.allclose(spectra.table["+fat"][:4], Y[:4])


def test_check_knows_the_classes_in_a_converted_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classes = pd.Series(np.where(np.median(Y) < Y, "+ve", "-ve"), name="test")
    fdsel.save(fdsel.LMDCClassifier(max_points=1).fit(X, classes), "model.json")
    X.assign(test=classes).to_csv("mine.csv", index=False)
    CliRunner().invoke(main, ["convert", "mine.csv", "clean.csv"])
    mine, clean = (
        CliRunner().invoke(main, ["check", "model.json", name, "--target", "test"])
        for name in ("mine.csv", "clean.csv")
    )
    assert clean.exit_code == mine.exit_code != 1
