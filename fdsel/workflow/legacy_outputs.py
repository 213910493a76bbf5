"""Reading what fdsel 0.2 left in an output folder, which had no manifest."""

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fdsel.io.write import move_missing
from fdsel.workflow.manifest import Jobs, job_title

SWITCH = ".fdsel-switch"
_SEAL = re.compile(rb"<!-- fdsel wrote (\{[^\n]*\}) -->\n")


def legacy_jobs(path: Path, command: str, targets: Sequence[str]) -> Jobs:
    """A file's checksums from the end of a fit's report, a hidden file or an extended attribute."""
    marks: list[list[str]] = []  # the checksums of a content and of its job
    with suppress(OSError, ValueError, KeyError):
        if seal := _SEAL.search(page := path.with_name("report.html").read_bytes()):
            listed = json.loads(seal[1])
            if hashlib.sha256(page[: seal.start()]).hexdigest() == listed["report.html"]:
                listed["report.html"] = hashlib.sha256(page[: seal.end()]).hexdigest()
            marks.append([listed[path.name], listed["for"]])
    with suppress(OSError, ValueError):
        marks += map(str.split, path.with_name(f".{path.name}.fdsel").read_text().splitlines())
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            marks.append(os.getxattr(path, "user.fdsel").decode().split())
    this_job = hashlib.sha256(json.dumps([command, sorted(targets)]).encode()).hexdigest()
    title, other = job_title(command, targets), "fdsel for another target or command"
    return {mark[0]: title if mark[-1] == this_job else other for mark in marks if mark}


def recover_switch(folder: Path) -> None:
    """A killed run left its files in a hidden folder, some behind links. Hold the lock."""
    stage = folder / SWITCH
    if stage.is_symlink() or not stage.is_dir():
        return
    current = stage / "current"
    turned = current.readlink() == Path("new") if current.is_symlink() else current.exists()
    for path in list(folder.iterdir()):
        if path.is_symlink() and path.readlink() == Path(SWITCH, "current", path.name):
            path.unlink()
    move_missing(stage / ("new" if turned else "old"), folder)
    with suppress(FileNotFoundError):  # before `current`, which says what they are worth
        shutil.rmtree(stage / "old")
    shutil.rmtree(stage)
