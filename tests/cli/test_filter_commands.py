"""An instrument designed from the command line."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from openpyxl import load_workbook
from samples import mixtures

import fdsel
from fdsel.cli import main

X, Y = mixtures(40)
FIT = "fit data.csv --target y --out out --folds 2 --repeats 1 --jobs 1 --max-points 3"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=Y + 1, name=[f"=A{k}" for k in range(40)]).to_csv("data.csv", index=False)


def run(command, code=0):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == code, result.output
    return result


def recalculated(book, cell):
    """Enough of a spreadsheet for a line on readings."""

    def span(found):
        return repr([c.value or 0 for c in book[found[1] or "Predict"][found[2]][0]])

    def single(found):
        sheet = book[found[1] or "Predict"]
        return repr(recalculated(book, sheet[found[2]]))

    if cell.data_type != "f":
        return cell.value
    text = re.sub(r"(?:(\w+)!)?([A-Z]\d+:[A-Z]\d+)", span, cell.value[1:].replace("$", ""))
    text = re.sub(r"(?:(\w+)!)?\b([A-Z]\d+)", single, text)
    return eval(text, {"SUMPRODUCT": np.dot, "MAX": max, "np": np})


def test_from_a_catalogue_to_a_spreadsheet(tmp_path):
    rows = ["name;center;width;position;response", "<b>;1018,5;8;;", "7;1069;10;;", "end;1086;6;;"]
    rows += ["mid;;;1038;0", "mid;;;1046;0,9", "mid;;;1056;0"]
    (tmp_path / "filters.csv").write_text("\n".join(rows))
    options = "--names name --filter-instrument --catalogue filters.csv --include <b> --noise 0.002"
    found = json.loads(run(f"{FIT} {options} --model lm --json").stdout)
    assert [band["name"] for band in found["points"]][:2] == ["<b>", "mid"]
    assert [row["points"] for row in found["frontier"]] == [1, 2, 3]
    page, model = (tmp_path / "out/report.html").read_text(), fdsel.load("out/model.json")
    assert ">&lt;b&gt;</td>" in page and "How many: " in page
    assert (
        f"readings of 3 filters; or, to work those out from a spectrum, {found['channels']}" in page
    )
    assert (tmp_path / "out/equation.txt").read_text().strip() == model.equation()

    book = load_workbook("out/equation.xlsx")
    names, live = book["Predict"]["A"][1:], book["Predict"]["B"][1:]
    assert {cell.data_type for cell in names} == {"s"} and names[0].value == "=A0"
    assert_allclose([recalculated(book, cell) for cell in live], model.predict(X), atol=1e-9)

    pd.DataFrame(model.transform(X), columns=model.points_).to_csv("seen.csv", index=False)
    tables = [
        pd.DataFrame(json.loads(run(f"predict out {name} --json").stdout)).drop(columns="sample")
        for name in ("seen.csv", "data.csv")
    ]
    pd.testing.assert_frame_equal(*tables)

    assert "raw channels" in run(f"{FIT} --method lmdc").stdout
    assert not list(tmp_path.glob("out/equation*"))


def test_the_user_s_own_equation_is_kept(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/equation.txt").write_text("mine")
    assert "equation.txt was not written by fdsel" in run(f"{FIT} --model lm", 1).output
    assert "needs --filter-instrument" in run(f"{FIT} --bandwidth 8", 2).output


def test_a_filter_is_not_lost_to_a_comma_for_thousands(tmp_path):
    (tmp_path / "filters.csv").write_text('name,center,width\na,1020,8\nb,"1,046",8\n')
    line = f"{FIT} --filter-instrument --catalogue filters.csv --json"
    assert "'1,046' may mark decimals or thousands" in run(line, 1).output
    found = json.loads(run(f"{line} --decimal .").stdout)
    assert 1046 in [band["point"] for band in found["points"]]
