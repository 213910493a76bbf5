"""What a refusal offers works, and is worded for the command line."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.io
from click.testing import CliRunner
from samples import mixtures

from fdsel.cli import main

X, Y = mixtures(40)
TABLE = X.round(4).assign(y=Y)
FIT = "--method pls --folds 2 --repeats 1 --out fit --force --json"
PYTHON = re.compile(r"\w=[\w'(]|fdsel\.\w+\(|np\.|\{'")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, shlex.split(line))


SCAN = pd.DataFrame({"nm": X.columns, "Dark (counts)": 5, "Sample (counts)": X.iloc[0].to_numpy()})
REFUSED = {
    "no header": X.to_csv(header=False, index=False),
    "signals": SCAN.to_csv(index=False),
    "far label": TABLE.rename(columns={"y": 99999}).to_csv(index=False),
    "thousands": "id;850;852;854\n" + "".join(f"s{k};1,20{k};2,345;999\n" for k in range(5)),
    "second axis": pd.concat(
        [pd.DataFrame([50 + np.arange(24) ** 2], columns=X.columns), X]
    ).to_csv(index=False),
}


@pytest.mark.parametrize("content", REFUSED.values(), ids=REFUSED)
def test_the_first_remedy_works(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    message = run("inspect a.csv").stderr
    assert not PYTHON.search(message)
    remedy = re.search(r"--span \S+ \S+|--\w+ ('[^']*'|\w+)", message)[0]
    assert run(f"inspect a.csv {remedy}").exit_code == 0


def test_an_inf_is_refused_without_python():
    TABLE.mask(TABLE.iloc[3, 3] == TABLE, np.inf).to_csv("a.csv", index=False)
    message = run(f"fit a.csv --target y {FIT}").stderr
    assert "inf in sample" in message and not PYTHON.search(message)


def held_out(line):
    assert (result := run(f"fit {line} {FIT}")).exit_code == 0, result.stderr
    return pd.read_csv("fit/validation.csv")["reference"].to_numpy()


def test_a_test_set_in_another_sheet():
    with pd.ExcelWriter("book.xlsx") as book:
        TABLE[:30].to_excel(book, sheet_name="train", index=False)
        TABLE[30:].to_excel(book, sheet_name="test", index=False)
    line = "book.xlsx --target y --sheet train"
    assert "--test-sheet" in run(f"fit {line} --test book.xlsx {FIT}").stderr
    assert np.allclose(held_out(f"{line} --test-sheet test"), Y[30:])


@pytest.mark.parametrize("cut", [20, 30])
def test_a_test_set_in_another_variable(cut):
    values, axis = X.to_numpy(), X.columns.to_numpy()
    found = {"Xcal": values[:cut], "ycal": Y[:cut], "Xtest": values[cut:], "ytest": Y[cut:]}
    scipy.io.savemat("a.mat", found | {"wavelength": axis}, oned_as="column")
    line = "a.mat --target ycal --signal Xcal --test-signal Xtest"
    assert "--test-target" in run(f"fit {line} {FIT}").stderr
    assert np.allclose(held_out(f"{line} --test-target ytest"), Y[cut:])


def test_files_of_other_samples_are_fitted_and_predicted_together():
    TABLE[:20].to_csv("a.csv", index=False)
    TABLE[20:].to_csv("b.csv", index=False)
    assert np.allclose(held_out("a.csv b.csv --target y"), Y)
    X[:5].to_csv("c.csv", index=False)
    assert len(json.loads(run("predict fit c.csv c.csv --json").stdout)) == 10


@pytest.mark.parametrize(("rows", "method"), [(8, "cv"), (9, "lmdc"), (8, "forward")])
def test_eight_samples_are_enough(rows, method):
    TABLE[:rows].to_csv("a.csv", index=False)
    assert run(f"fit a.csv --target y --method {method} --repeats 1 --out fit").exit_code == 0


def test_a_table_that_does_not_fit_in_memory(monkeypatch):
    TABLE.to_csv("a.csv", index=False)
    monkeypatch.setattr("fdsel.io.cells.to_numbers", lambda *_: np.empty(2**57))
    result = run("inspect a.csv")
    assert result.exit_code == 1 and "a.csv: It does not fit in memory" in result.stderr
