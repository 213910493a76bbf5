"""What a run may replace, and what it leaves when it fails or is killed."""

import errno
import hashlib
import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

from fdsel.io.write import write_files
from fdsel.workflow.outputs import EQUATION_FILES, FIT_FILES, OutputFile, OutputFolder

ROOT = Path(__file__).parents[2]
OUT, TABLE = Path("out"), Path("table.csv")
posix = pytest.mark.skipif(os.name == "nt", reason="needs links or fork")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results(text, equation=False):
    return dict.fromkeys(FIT_FILES + EQUATION_FILES * equation, text)


def visible():
    return {path.name: path.read_text() for path in OUT.glob("[!.]*")}


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(output, content, message):
    before = snapshot()
    with pytest.raises(ValueError, match=message):
        output.check()
    assert snapshot() == before
    with pytest.raises(ValueError, match=message):
        output.write(content)
    assert snapshot().items() >= before.items()


def test_a_fit_replaces_its_own_files_and_keeps_the_others():
    OutputFolder(OUT, ["fat"]).write(results("old"))
    (OUT / "notes.txt").write_text("mine")
    (OUT / "points.csv").chmod(0o600)
    OutputFolder(OUT, ["fat"]).write(results("new"))
    assert visible() == results("new") | {"notes.txt": "mine"}
    assert os.name == "nt" or (OUT / "points.csv").stat().st_mode & 0o777 == 0o600
    assert_refused(OutputFolder(OUT, ["water"]), results("next"), "output of fdsel fit for 'fat'")


@pytest.mark.parametrize("name", FIT_FILES)
def test_an_edited_result_needs_force(name):
    OutputFolder(OUT, ["fat"]).write(results("old"))
    with (OUT / name).open("a") as file:
        file.write("my remark")
    assert_refused(OutputFolder(OUT, ["fat"]), results("new"), f"{name} .*changed.*--force")
    OutputFolder(OUT, ["fat"], force=True).write(results("new"))
    assert "remark" not in (OUT / name).read_text()


def test_an_equation_goes_with_its_model():
    OutputFolder(OUT, ["fat"]).write(results("old", equation=True))
    OutputFolder(OUT, ["fat"]).write(results("new"))
    assert visible() == results("new")


@pytest.mark.parametrize("spoiled", ["equation.xlsx", "report.html", ".fdsel.json"])
def test_force_leaves_no_equation_of_another_model(spoiled):
    OutputFolder(OUT, ["fat"]).write(results("old", equation=True))
    (OUT / spoiled).write_text("edited")
    assert_refused(OutputFolder(OUT, ["fat"]), results("new"), "--force")
    OutputFolder(OUT, ["water"], force=True).write(results("new"))
    assert visible() == results("new")


def test_a_transferred_model_takes_the_equation_of_the_one_it_replaces():
    OutputFolder(OUT, ["fat"]).write(results("old", equation=True))
    OutputFile(OUT / "model.json", "transfer", force=True).write("new")
    assert visible() == results("old") | {"model.json": "new"}


def test_an_equation_that_no_fit_wrote_stays():
    OUT.mkdir()
    (OUT / "equation.txt").write_text("mine")
    for _ in range(2):
        OutputFolder(OUT, ["fat"]).write(results("new"))
    (OUT / "model.json").write_text("edited")
    OutputFolder(OUT, ["fat"], force=True).write(results("new"))
    assert visible() == results("new") | {"equation.txt": "mine"}
    linear = OutputFolder(OUT, ["fat"], extras=EQUATION_FILES)
    assert_refused(linear, results("next", equation=True), "equation.txt was not written")


def test_one_file_is_known_by_the_manifest():
    TABLE.write_text("mine")
    assert_refused(output := OutputFile(TABLE, "predict", ["fat"]), "old", "not written by fdsel")
    TABLE.unlink()
    output.write("old")
    OutputFile(Path("other.csv"), "select").write("other")
    output.write(b"new")
    assert TABLE.read_text() == "new"
    assert_refused(OutputFile(TABLE, "predict", ["water"]), "next", "predict for 'fat'")
    assert_refused(OutputFile(TABLE, "select", ["fat"]), "next", "predict for 'fat'")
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


@posix
def test_a_link_among_the_results_needs_force():
    OUT.mkdir()
    TABLE.write_text("mine")
    (OUT / "points.csv").symlink_to(TABLE.resolve())
    assert_refused(OutputFolder(OUT, ["fat"]), results("new"), "is a link")
    OutputFolder(OUT, ["fat"], force=True).write(results("new"))
    assert (TABLE.read_text(), (OUT / "points.csv").read_text()) == ("mine", "new")


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_folder_is_judged_by_a_write_and_not_by_its_mode(monkeypatch):
    OUT.mkdir()
    stat = os.stat

    def as_windows_shows_documents(*arguments, **options):
        mode, *others = stat(*arguments, **options)
        return os.stat_result((mode & ~0o222, *others))

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", as_windows_shows_documents)
        OutputFolder(OUT, ["fat"]).check()
        OutputFile(OUT / TABLE, "predict").check()
    monkeypatch.setattr(os, "open", failing(errno.EROFS))
    with pytest.raises(ValueError, match=r"cannot be written to \(Read-only"):
        OutputFolder(OUT / "deep" / "down", ["fat"]).check()


def test_a_run_waits_for_the_lock_where_there_is_one(monkeypatch):
    monkeypatch.setattr("fdsel.io.write._PATIENCE", 0)
    with filelock.FileLock(".fdsel.lock"), pytest.raises(ValueError, match="locked"):
        OutputFile(TABLE, "predict").write("new")
    monkeypatch.setattr(filelock.FileLock, "acquire", failing(errno.ENOLCK))
    OutputFile(TABLE, "predict").write("new")
    assert TABLE.read_text() == "new"


def test_runs_without_locks_keep_to_their_own_files(monkeypatch):
    monkeypatch.setattr(filelock.FileLock, "acquire", failing(errno.ENOLCK))

    def meanwhile(file):
        file.write(b"first")
        OutputFile(Path("other.csv"), "predict").write("second")

    OutputFile(TABLE, "predict").write(meanwhile)
    assert (TABLE.read_text(), Path("other.csv").read_text()) == ("first", "second")


def test_a_file_that_another_program_holds_is_named(monkeypatch):
    OutputFile(TABLE, "predict").write("old")
    replace, held = os.replace, failing(errno.EACCES)
    monkeypatch.setattr(
        os,
        "replace",
        lambda old, new: (held if Path(new).name == TABLE.name else replace)(old, new),
    )
    with pytest.raises(PermissionError, match=TABLE.name):
        OutputFile(TABLE, "predict").write("new")
    assert TABLE.read_text() == "old"


def write_with_faults(monkeypatch, start, count):
    """Make `count` file operations fail, from number `start`. Gives success, and their number."""
    steps = itertools.count()

    def faulty(operation):
        return lambda *given, **options: (
            failing(errno.EIO) if start <= next(steps) < start + count else operation
        )(*given, **options)

    with monkeypatch.context() as patch:
        for name in ("replace", "mkdir", "rmdir", "unlink", "fsync", "chmod", "utime"):
            patch.setattr(os, name, faulty(getattr(os, name)))
        patch.setattr(io, "open", faulty(io.open))
        try:
            OutputFolder(OUT, ["fat"]).write(results("new"))
        except (OSError, ValueError):
            return False, next(steps)
    return True, next(steps)


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("count", [1, 2, 10**6], ids=["once", "twice", "for good"])
def test_a_fault_in_any_file_operation_loses_nothing(tmp_path, monkeypatch, count, links):
    for name in () if links else ("link", "symlink"):
        monkeypatch.setattr(os, name, failing(errno.EPERM))
    old, new, mine = results("old", equation=True), results("new"), {"notes.txt": "mine"}
    for start in itertools.count():
        (tmp_path / str(start)).mkdir()
        monkeypatch.chdir(tmp_path / str(start))
        (output := OutputFolder(OUT, ["fat"])).write(old)
        (OUT / "notes.txt").write_text("mine")
        succeeded, steps = write_with_faults(monkeypatch, start, count)
        assert not {"old", "new"} <= set(visible().values())
        if succeeded or count == 1:
            assert visible() == (new if succeeded else old) | mine
        output.check()
        assert visible() in (old | mine, new | mine)
        output.write(results("next"))
        assert visible() == results("next") | mine
        assert {path.name for path in OUT.glob(".*")} <= {".fdsel.json", ".fdsel.lock"}
        if steps <= start:
            break
    assert start > 30


@posix
def test_a_kill_at_any_step_loses_nothing():
    script = [sys.executable, ROOT / "benchmarks/interruptions.py", "working folder", "one file"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    old, new = done.stdout.partition("killed")[2].split()[:2]
    assert min(int(old), int(new)) > 4


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def legacy_fit(folder):
    contents = results("old", equation=True)
    seal = dict.fromkeys(contents, digest("old")) | {"for": digest('["fit", ["fat"]]')}
    contents["report.html"] += f"<!-- fdsel wrote {json.dumps(seal)} -->\n"
    folder.mkdir(parents=True)
    for name, text in contents.items():
        (folder / name).write_bytes(text.encode())
    return contents


def test_outputs_without_a_manifest_are_known_by_their_marks():
    legacy_fit(OUT)
    assert_refused(OutputFolder(OUT, ["water"]), results("new"), "another target")
    OutputFolder(OUT, ["fat"]).write(results("new"))
    assert visible() == results("new")
    legacy_fit(edited := Path("edited"))
    (edited / "report.html").write_bytes(b"my remark" + (edited / "report.html").read_bytes())
    assert_refused(OutputFolder(edited, ["fat"]), results("new"), "report.html .*changed")
    TABLE.write_text("old")
    Path(".table.csv.fdsel").write_text(digest("old") + " " + digest('["predict", ["fat"]]'))
    assert_refused(OutputFile(TABLE, "select", ["fat"]), "new", "another target or command")
    OutputFile(TABLE, "predict", ["fat"]).write("new")


@posix
def test_the_links_that_an_earlier_version_left_become_files():
    old = legacy_fit((stage := OUT / ".fdsel-switch") / "old")
    (stage / "current").symlink_to("old")
    for name in old:
        (OUT / name).symlink_to(Path(stage.name, "current", name))
    OutputFolder(OUT, ["fat"]).check()
    assert visible() == old
    assert not stage.exists()
