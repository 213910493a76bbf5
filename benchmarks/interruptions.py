"""Kill a writer before each of its calls to the file system, and see what is left.

python benchmarks/interruptions.py [CASE ...]

After each SIGKILL the output must be all old or all new, the folder's other files must be intact,
and the next run must succeed without --force and leave nothing behind. Needs fork.
"""

import itertools
import os
import signal
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, chdir
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from common import show

from fdsel.workflow.outputs import FIT_FILES, OutputFile, OutputFolder

CALLS = {"open", "write", "flush", "fsync", "chmod", "utime", "setxattr", "flock", "sendfile"}
CALLS |= {"mkdir", "rmdir", "rename", "replace", "link", "symlink", "unlink"}
OTHERS = ("notes.txt", "raw/scan.txt")
WRITERS = 8
# --out, whether an earlier output is there, and the calls that the file system lacks.
CASES = {
    "new folder": ("out", False, ()),
    "earlier results": ("out", True, ()),
    "working folder": (".", True, ()),
    "only other files": (".", False, ()),
    "linked folder": ("link", True, ()),
    "no hard links": ("out", True, ("link",)),
    "no links": ("out", True, ("link", "symlink")),
    "one file": ("out.csv", True, ()),
    "one file, no attributes": ("out.csv", True, ("setxattr",)),
}


def write(out, version):
    if out is not None and out.suffix:
        output, content = OutputFile(out, "predict", ["fat"]), f"{version}\n"
    else:
        output, content = OutputFolder(out, ["fat"]), dict.fromkeys(FIT_FILES, f"{version}\n")
    output.check()
    output.write(content)


def versions(out):
    """What each file of the output starts with; None if it is not there."""
    paths = [out] if out.suffix else [out / name for name in FIT_FILES]
    return {path.read_text().split("\n")[0] if path.exists() else None for path in paths}


def start(work, *arguments):
    if child := os.fork():
        return child
    code = 1
    try:
        work(*arguments)
        code = 0
    finally:
        os._exit(code)


def exit_code(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def write_until(out, step):
    steps = itertools.count()

    def watch(frame, event, function):
        if event != "c_call" or isinstance(function.__self__, str):
            return
        if function.__name__ in CALLS and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    write(out, "new")


def prepare(out, earlier):
    """Returns the user's other files."""
    if out.name == "link":
        Path("elsewhere").mkdir()
        out.symlink_to("elsewhere")
    if earlier:
        write(out, "old")
    others = [(out if out.is_dir() else Path()) / name for name in OTHERS]
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    return others


def litter():
    links = [path for name in FIT_FILES for path in Path().rglob(name) if path.is_symlink()]
    return [*links, *Path().rglob(".fdsel*")]


def outcome(out, earlier, step):
    """What a kill at `step` leaves; None if the write has fewer steps."""
    others = prepare(out, earlier)
    if (code := exit_code(start(write_until, out, step))) != -signal.SIGKILL:
        return "faults" if code or versions(out) != {"new"} else None
    left = versions(out)
    write(out, "next")
    if versions(out) != {"next"} or litter() or any(p.read_text() != "mine" for p in others):
        return "faults"
    if left == {"new"} or left == {"old" if earlier else None}:
        return "new" if left == {"new"} else "old"
    return "incomplete" if len(left - {None}) < 2 else "mixed"


def kill_at_every_step(name):
    out, earlier, lacking = CASES[name]
    counts = Counter(old=0, new=0, incomplete=0, mixed=0, faults=0)
    for step in range(1000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
            for call in lacking:
                stack.enter_context(patch(f"os.{call}", side_effect=PermissionError, create=True))
            if (found := outcome(Path(out), earlier, step)) is None:
                break
        counts[found] += 1
    return counts


def race(out):
    """Whether writers that start together all succeed, and leave only whole outputs."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        children = [start(write, out, f"run {k}") for k in range(WRITERS)]
        failed = any([exit_code(child) for child in children])  # noqa: C419 (wait for them all)
        found = [versions(path) for path in Path().iterdir()]
        whole = all(len(one) == 1 and None not in one for one in found)
        return whole and not failed and len(set().union(*found)) == (1 if out else WRITERS)


if __name__ == "__main__":
    table = pd.DataFrame({name: kill_at_every_step(name) for name in sys.argv[1:] or CASES}).T
    show("What the kills left", table, None if sys.argv[1:] else "interruptions")
    rounds = 2 if sys.argv[1:] else 20
    races = [race(out) for out in (Path("out"), None) for _ in range(rounds)]
    print(f"{sum(races)} of {len(races)} races of {WRITERS} writers left only whole outputs.")
    incomplete = table["incomplete"].drop("no links", errors="ignore")
    sys.exit(int(table[["mixed", "faults"]].any(axis=None) or incomplete.any() or not all(races)))
