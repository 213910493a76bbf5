"""What a run may replace, and what it leaves when it is killed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import mixtures

import fdsel
from fdsel.estimator.pipeline import name_responses
from fdsel.io.write import write_files
from fdsel.persistence.model_file import load_recipe
from fdsel.workflow.outputs import FIT_FILES, OutputFile, OutputFolder

ROOT = Path(__file__).parents[2]
OUT, TABLE = Path("out"), Path("table.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results(text):
    return dict.fromkeys(FIT_FILES, text)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(output, content, message):
    before = snapshot()
    with pytest.raises(ValueError, match=message):
        output.check()
    with pytest.raises(ValueError, match=message):
        output.write(content)
    assert snapshot() == before


def test_a_fit_replaces_its_own_files_and_keeps_the_others():
    OutputFolder(OUT, ["fat"]).write(results("old"))
    (OUT / "notes.txt").write_text("mine")
    (OUT / "points.csv").chmod(0o600)
    OutputFolder(OUT, ["fat"]).write(results("new"))
    assert {path.name: path.read_text()[:3] for path in OUT.iterdir()} == results("new") | {
        "notes.txt": "min"
    }
    assert os.name == "nt" or (OUT / "points.csv").stat().st_mode & 0o777 == 0o600
    assert_refused(OutputFolder(OUT, ["water"]), results("next"), "another target")


@pytest.mark.parametrize("name", FIT_FILES)
def test_an_edited_result_needs_force(name):
    OutputFolder(OUT, ["fat"]).write(results("old"))
    with (OUT / name).open("a") as file:
        file.write("my remark")
    assert_refused(OutputFolder(OUT, ["fat"]), results("new"), f"{name} .*changed.*--force")
    OutputFolder(OUT, ["fat"], force=True).write(results("new"))
    assert "remark" not in (OUT / name).read_text()


def test_results_of_format_1_are_known_by_their_model():
    OUT.mkdir()
    model = shutil.copy(ROOT / "tests/model_files/v1/command_lmdc.json", OUT / "model.json")
    (OUT / "points.csv").write_text("point,dcor\n")
    targets, written = [load_recipe(model).heads[0].name], model.stat().st_mtime
    assert_refused(OutputFolder(OUT, ["other"]), results("new"), "is a model of")
    os.utime(OUT / "points.csv", (written, written + 60))
    assert_refused(OutputFolder(OUT, targets), results("new"), "points.csv")
    os.utime(OUT / "points.csv", (written, written))
    OutputFolder(OUT, targets).write(results("new"))
    assert model.read_text() == "new"


def test_a_model_that_no_report_vouches_for_is_kept():
    OUT.mkdir()
    name_responses(model := fdsel.PLSRegressorCV().fit(*mixtures(30)), ["fat"])
    fdsel.save(model, OUT / "model.json")
    assert_refused(OutputFolder(OUT, ["fat"]), results("new"), "model.json .*--force")


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_one_file_is_known_by_its_stamp(platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", sys.platform if platform == "linux" else platform)
    output = OutputFile(TABLE, "predict", ["fat"])
    output.write("old")
    output.write(b"new")
    assert TABLE.read_text() == "new"
    assert_refused(OutputFile(TABLE, "predict", ["water"]), "next", "another target")
    assert_refused(OutputFile(TABLE, "select", ["fat"]), "next", "or command")
    TABLE.write_text("new, and my column")
    assert_refused(output, "next", "changed since")


def test_force_spares_inputs_and_what_is_read_only():
    points = OutputFolder(OUT, ["fat"]).write(results("old"))[1]
    TABLE.hardlink_to(points)
    assert_refused(OutputFolder(OUT, ["fat"], [TABLE], True), results("new"), "an input")
    assert_refused(OutputFile(points, "select", [], [OUT], True), "new", "an input")
    points.chmod(0o444)
    assert_refused(OutputFolder(OUT, ["fat"], force=True), results("new"), "read-only")
    assert_refused(OutputFile(points, "select", force=True), "new", "read-only")
    with pytest.raises(ValueError, match="read-only"):
        write_files({points: b"new"})


@pytest.mark.skipif(os.name == "nt", reason="needs links and the modes of folders")
def test_links_and_unwritable_folders():
    OUT.mkdir(0o555)
    with pytest.raises(ValueError, match="cannot be written to"):
        OutputFolder(OUT / "deep" / "down", ["fat"]).check()
    OUT.chmod(0o755)
    TABLE.write_text("mine")
    (OUT / "points.csv").symlink_to(TABLE.resolve())
    assert_refused(OutputFolder(OUT, ["fat"]), results("new"), "is a link")
    OutputFolder(OUT, ["fat"], force=True).write(results("new"))
    assert (TABLE.read_text(), (OUT / "points.csv").read_text()) == ("mine", "new")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_the_old_or_the_new():
    script = [sys.executable, ROOT / "benchmarks/interruptions.py", "working folder", "one file"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    old, new = done.stdout.partition("working folder")[2].split()[:2]
    assert min(int(old), int(new)) > 4
