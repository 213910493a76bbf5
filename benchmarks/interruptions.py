"""Kill a writer, or make it fail, at each of its calls to the file system, and see what is left.

python benchmarks/interruptions.py [CASE ...]
python benchmarks/interruptions.py watch [FILES]

Old and new files must never lie side by side. A failed run must leave all the old ones. After a
kill, the next command must bring back a whole output, and replace it without --force. The folder's
other files must stay intact. Needs fork.

`watch` writes scans slowly into a folder, and kills `fdsel predict --watch` at random. Each scan
must get one row, with the prediction of the whole file. Then it times the rows without kills.
"""

import errno
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from pathlib import Path
from unittest.mock import patch

import filelock  # noqa: F401 (or each child would be killed while it imports)
import numpy as np
import pandas as pd
from common import show, spectra

import fdsel
from fdsel.workflow.outputs import EQUATION_FILES, FIT_FILES, OutputFile, OutputFolder

CALLS = {"open", "write", "flush", "fsync", "chmod", "fchmod", "utime", "flock", "sendfile"}
CALLS |= {"mkdir", "rmdir", "rename", "replace", "link", "symlink", "unlink"}
OTHERS = ("notes.txt", "raw/scan.txt")
WRITERS = 8
FAILED, NOT_REACHED = 3, 4  # exit codes
# --out, whether an earlier output is there, and the calls that the file system lacks.
CASES = {
    "new folder": ("out", False, ()),
    "earlier results": ("out", True, ()),
    "working folder": (".", True, ()),
    "only other files": (".", False, ()),
    "linked folder": ("link", True, ()),
    "no links": ("out", True, ("link", "symlink")),
    "one file": ("out.csv", True, ()),
}


def files(out, version):
    """The earlier fit has an equation, and the later ones have none."""
    if out is not None and out.suffix:
        return {out.name: version}
    return dict.fromkeys(FIT_FILES + EQUATION_FILES * (version == "old"), version)


def output(out):
    if out is not None and out.suffix:
        return OutputFile(out, "predict", ["fat"])
    return OutputFolder(out, ["fat"])


def write(out, version):
    (target := output(out)).check()
    target.write(version if isinstance(target, OutputFile) else files(out, version))


def present(out):
    paths = [out] if out.suffix else [out / name for name in files(out, "old")]
    return {path.name: path.read_text() for path in paths if path.exists()}


def start(work, *arguments):
    if child := os.fork():
        return child
    code = 1
    try:
        code = work(*arguments) or 0
    except (OSError, ValueError):
        code = FAILED
    finally:
        os._exit(code)


def exit_code(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def write_until(out, step, kill):
    steps = itertools.count()

    def watch(frame, event, function):
        if event != "c_call" or isinstance(function.__self__, str):
            return
        if function.__name__ in CALLS and next(steps) == step:
            if kill:
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.EIO, "Input/output error")

    sys.setprofile(watch)
    write(out, "new")
    return NOT_REACHED if next(steps) <= step else 0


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


def outcome(out, earlier, step, kill):
    """What an interruption at `step` leaves; None if the write has fewer steps."""
    others, old, new = prepare(out, earlier), present(out), files(out, "new")
    if (code := exit_code(start(write_until, out, step, kill))) == NOT_REACHED:
        return None
    left = present(out)
    output(out).check()
    recovered = present(out)
    write(out, "next")
    if len(set(left.values())) > 1:
        return "mixed"
    if (
        recovered not in (old, new)
        or (not kill and left not in (old, new))
        or (code == 0 and left != new)
        or (old and next(iter(new)) not in left)
        or present(out) != files(out, "next")
        or any(Path().rglob(".fdsel.*part"))
        or any(path.read_text() != "mine" for path in others)
    ):
        return "lost"
    return "old" if left == old else "new" if left == new else "recovered"


def interrupt_every_step(name, kill):
    out, earlier, lacking = CASES[name]
    counts = Counter(old=0, new=0, recovered=0, mixed=0, lost=0)
    for step in itertools.count():
        with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
            for call in lacking:
                stack.enter_context(patch(f"os.{call}", side_effect=PermissionError, create=True))
            if (left := outcome(Path(out), earlier, step, kill)) is None:
                return counts
        counts[left] += 1


def race(out):
    """Whether writers that start together all succeed, and leave only whole outputs."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        children = [start(write, out, f"run {k}") for k in range(WRITERS)]
        failed = any([exit_code(child) for child in children])  # noqa: C419 (wait for them all)
        outputs = [present(path) for path in Path().iterdir()]
        whole = all(one == files(out, one.get(FIT_FILES[0])) for one in outputs)
        return whole and not failed and len(outputs) == (1 if out else WRITERS)


def write_slowly(path, scan, seed):
    """In four pieces, cut anywhere. Every other file is closed between them. Gives the time."""
    rng, content = np.random.default_rng(seed), scan.to_csv(header=["absorbance"]).encode()
    cuts = [0, *sorted(rng.integers(len(content), size=3)), len(content)]
    with ExitStack() as stack:
        for k, (first, last) in enumerate(itertools.pairwise(cuts)):
            time.sleep(rng.uniform(0, 0.6))
            if k == 0 or seed % 2:
                stack.close()
                file = stack.enter_context(path.open("ab", buffering=0))
            file.write(content[first:last])
    return time.time()


def watched(X, model, writers, kill):
    """What the results hold after all of X has been written."""
    command = [
        sys.executable,
        *["-m", "fdsel", "predict", "model.json", "scans", "--watch", "--out", "out.csv"],
    ]
    names, rng, kills = [f"{k}.csv" for k in range(len(X))], np.random.default_rng(0), 0
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        ThreadPoolExecutor(writers) as pool,
    ):
        fdsel.save(model, "model.json")
        Path("scans").mkdir()
        watcher = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        try:
            while not Path("out.csv").exists() and watcher.poll() is None:
                time.sleep(0.1)
            jobs = [
                pool.submit(write_slowly, Path("scans", name), X.iloc[k].rename_axis("nm"), k)
                for k, name in enumerate(names)
            ]
            while kill and not all(job.done() for job in jobs):
                time.sleep(rng.uniform(0, 4))
                watcher.kill()
                watcher.wait()
                watcher, kills = subprocess.Popen(command, stderr=subprocess.DEVNULL), kills + 1
            ends, size = pd.Series([job.result() for job in jobs], names), -1
            while size != (size := Path("out.csv").stat().st_size):
                time.sleep(10)
        finally:
            watcher.kill()
            watcher.wait()
        rows = pd.read_csv("out.csv", index_col="file")
    expected = pd.Series(model.predict(X), names)[rows.index]
    delays = rows["time"].map(lambda text: pd.Timestamp(text).timestamp()) - ends[rows.index]
    return {
        "files": len(X),
        "kills": kills,
        "lost": len({*names} - {*rows.index}),
        "twice": rows.index.duplicated().sum(),
        "wrong": (~np.isclose(rows["prediction"], expected, rtol=1e-9)).sum(),
        "median delay, s": delays.median(),
        "longest delay, s": delays.max(),
    }


def watch(count=1000):
    X, y = spectra(100 + count, 700)
    model, new = fdsel.LMDCRegressorCV().fit(X[:100], y[:100]), X[100:]
    runs = {
        "killed at random": watched(new, model, 12, kill=True),
        "left running": watched(new[: count // 10], model, 3, kill=False),
    }
    table = pd.DataFrame(runs).T
    show("The watcher's rows", table, None if sys.argv[2:] else "interruptions.watch", "watch")
    return int(table[["lost", "twice", "wrong"]].any(axis=None))


if __name__ == "__main__":
    if sys.argv[1:2] == ["watch"]:
        sys.exit(watch(*map(int, sys.argv[2:])))
    runs = {
        (name, how): interrupt_every_step(name, how == "killed")
        for name in sys.argv[1:] or CASES
        for how in ("killed", "failed")
    }
    table = pd.DataFrame(runs).T
    show("What the interruptions left", table, None if sys.argv[1:] else "interruptions")
    rounds = 2 if sys.argv[1:] else 20
    races = [race(out) for out in (Path("out"), None) for _ in range(rounds)]
    print(f"{sum(races)} of {len(races)} races of {WRITERS} writers left only whole outputs.")
    sys.exit(int(table[["mixed", "lost"]].any(axis=None) or not all(races)))
