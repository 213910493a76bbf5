"""`fdsel predict --watch`: each finished file gets its rows, once."""

import hashlib
import json
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import fdsel
from fdsel.cli import main
from fdsel.workflow import watch
from fdsel.workflow.results_log import ResultsLog

OUT = Path("results.csv")


@pytest.fixture(autouse=True)
def folder(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(watch, "_PATIENCE", 0.3)
    fdsel.save(lab.model(), "model.json")
    Path("scans").mkdir()


@pytest.fixture
def X(lab):
    return lab.scan(lab.draw(4, 1)[0])


def text(X, k):
    return "nm,absorbance\n" + X.iloc[k].to_csv(header=False, lineterminator="\n")


def rows(out=OUT):
    return pd.read_csv(out)


def run(*steps, out=OUT):
    """Each step is a number of rows to wait for, of seconds to wait, or something to do."""

    def script():
        for step in steps:
            start = time.monotonic()
            while isinstance(step, int) and len(rows(out)) < step:
                assert time.monotonic() < start + 30
                yield False
            while isinstance(step, float) and time.monotonic() < start + step:
                yield False
            if callable(step):
                step()
        yield True

    stop, reading = script().__next__, {}
    watch.watch_folder(Path("model.json"), Path("scans"), reading, out, print, settle=0, stop=stop)
    return rows(out)


def test_old_and_new_files_get_rows_with_checksums(lab, X):
    Path("scans/a.csv").write_text(text(X, 0))
    for name in (".hidden", "Thumbs.db", "draft.csv.tmp"):
        Path("scans", name).write_text("no scan")
    table = run(1, lambda: Path("scans/draft.csv.tmp").write_text(text(X, 1)), 0.1)
    assert table["file"].tolist() == ["a.csv"]
    table = run(0.1, lambda: Path("scans/draft.csv.tmp").rename("scans/=b.csv"), 2)
    assert table["file"].tolist() == ["a.csv", "'=b.csv"]
    expected = lab.model().predict_table(X[:2])
    pd.testing.assert_frame_equal(table[expected.columns], expected)
    assert table["file_sha256"][0] == hashlib.sha256(Path("scans/a.csv").read_bytes()).hexdigest()
    assert {*table["model_sha256"]} == {json.loads(Path("model.json").read_text())["sha256"]}
    assert abs(pd.Timestamp(table["time"][1]).timestamp() - time.time()) < 60
    assert len(run(0.2)) == 2


def test_an_identity_model_keeps_its_columns(lab, X):
    fdsel.save(model := fdsel.IdentityModel().fit(lab.scan(lab.draw(40, 0)[0])), "model.json")
    Path("scans/a.csv").write_text(text(X := X.set_axis(X.columns[::-1], axis=1), 0))
    assert run(1).dropna(axis=1).columns[3:-4].tolist() == [*model.predict_table(X)]


def test_a_file_counts_again_only_with_other_content(X):
    (scan := Path("scans/last.csv")).write_text(text(X, 0))
    out = Path("scans/results.csv")  # which is no scan
    table = run(1, scan.touch, 0.1, lambda: scan.write_text(text(X, 1)), 2, 0.5, out=out)
    assert len(table) == table["file_sha256"].nunique() == table["prediction"].nunique() == 2


def test_a_bad_file_gets_one_row_with_its_reason(X):
    Path("scans/notes.txt").write_text("The lamp was\nchanged today.\n")
    Path("scans/empty.csv").touch()
    Path("scans/good.csv").write_text(text(X, 0))
    table = run(3).set_index("file")
    assert table.index[0] == "good.csv"  # it did not wait for the others
    assert table["error"].notna().tolist() == table["flagged"].tolist() == [False, True, True]
    assert len(run(0.5)) == 3


@pytest.mark.parametrize("cut", [-9, -200, 20])
def test_a_file_that_is_closed_half_way_is_waited_for(lab, X, monkeypatch, cut):
    monkeypatch.setattr(watch, "_PATIENCE", 60)
    (scan := Path("scans/a.csv")).write_text(text(X, 0)[:cut])
    table = run(0.2, lambda: scan.write_text(text(X, 0)), 1)
    assert table["prediction"].tolist() == pytest.approx(lab.model().predict(X[:1]))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells which files are open.")
def test_an_open_file_is_waited_for(X):
    lines = X.rename(index="s{}".format).to_csv(index_label="sample").splitlines(keepends=True)
    with Path("scans/tray.csv").open("w") as file:
        file.writelines(lines[:3])
        table = run(file.flush, 0.5, lambda: file.writelines(lines[3:]), file.close, 1)
    assert table["sample"].tolist() == ["s0", "s1", "s2", "s3"]


def test_a_write_that_is_cut_at_any_byte_is_done_again():
    files = {"a\n,b": pd.DataFrame({"y": [1.0]}), "ü": pd.DataFrame({"y": [2.0, 3.0]})}

    def write():
        with (log := ResultsLog(OUT, ["y"])).opened():
            for name, table in files.items():
                if not log.has(name, "0f"):
                    log.append(name, "0f", table)
        return OUT.read_bytes()

    whole = write()
    assert rows()["y"].tolist() == [1, 2, 3]
    for size in range(len(whole) + 1):
        OUT.write_bytes(whole[:size])
        assert write() == whole
    header, *lines = whole.splitlines(keepends=True)
    OUT.write_bytes(newest_first := b"".join([header, lines[0], *lines[:0:-1]]))
    assert write() == newest_first


def test_other_files_and_other_watchers_are_left_alone():
    def refusal(line):
        return CliRunner().invoke(main, f"predict model.json {line}".split()).stderr

    OUT.write_text("mine")
    assert "other columns" in refusal("scans --watch --out results.csv")
    assert OUT.read_text() == "mine"
    with ResultsLog(Path("busy.csv").resolve(), []).opened():
        assert "Another watcher" in refusal("scans --watch --out busy.csv")
    assert "one folder" in refusal("scans --watch")
    assert "one folder" in refusal("results.csv --watch --out new.csv")
    assert "needs --watch" in refusal("scans --settle 1")
