"""The files that arrive in a folder, each once its writer has finished."""

import errno
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fdsel.io.folder import is_visible

# A header is read with its data file. The others are drafts that will be renamed.
_PASSED_OVER = (".hdr", ".tmp", ".part", ".partial", ".filepart", ".crdownload")
_NETWORK = (b"nfs", b"cifs", b"smb")
_TICK = 40  # milliseconds
_LISTING = 5.0  # seconds between looks at every file, since network drives report no changes
Stamp = tuple[int, int, int]


def _stamp(path: Path) -> Stamp | None:
    """What a write changes. None unless it is a file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size, status.st_ino) if path.is_file() else None


def _open_for_writing(path: Path) -> bool:
    """Linux tells a file's owner, by refusing a read lease (see fcntl(2)). Otherwise False."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            # A writer that comes during the lease sets off a signal. This one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


def _grants_leases(folder: Path) -> bool:
    """Not on a network drive, which refuses them whether or not a file is being written."""
    try:
        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
    except OSError:
        return False
    device = folder.stat().st_dev
    number = f"{os.major(device)}:{os.minor(device)}".encode()
    return not any(x[2] == number and x[x.index(b"-") + 1].startswith(_NETWORK) for x in mounts)


@dataclass
class Arrival:
    """A file in one state. It is offered when it is `due`, and again only after a `postpone`."""

    path: Path
    stamp: Stamp
    due: float | None
    postponed: bool = False

    @property
    def unchanged(self) -> bool:
        """Whether the file is still in this state."""
        return _stamp(self.path) == self.stamp

    def postpone(self, seconds: float) -> None:
        """Offer it again after this time, unless it changes before."""
        self.due, self.postponed = time.monotonic() + seconds, True


def arrivals(folder: Path, settle: float, stop: Callable[[], bool]) -> Iterator[Arrival]:
    """The files that are there and those that come, until `stop`; and again if they change.

    A file is taken for finished once it is closed, and has not changed for `settle` seconds.
    """
    from watchfiles import watch

    known: dict[str, Stamp] = {}
    waiting: dict[str, Arrival] = {}
    listed, leases = time.monotonic() - _LISTING, _grants_leases(folder)

    def notice(name: str) -> None:
        if not is_visible(name) or name.lower().endswith(_PASSED_OVER):
            return
        if (stamp := _stamp(folder / name)) is None:
            known.pop(name, None)
            waiting.pop(name, None)
        elif stamp != known.get(name):
            known[name] = stamp
            waiting[name] = Arrival(folder / name, stamp, time.monotonic() + settle)

    for changes in watch(
        folder,
        watch_filter=None,
        debounce=_TICK,
        step=_TICK // 2,
        rust_timeout=_TICK,
        yield_on_timeout=True,
        recursive=False,
    ):
        names = {Path(path).name for _, path in changes} | {*waiting}
        if time.monotonic() - listed >= _LISTING:  # first when the watch is on, so none slips by
            names, listed = {*names, *known, *(x.name for x in folder.iterdir())}, time.monotonic()
        for name in names:
            notice(name)
        for name, arrival in sorted(waiting.items(), key=lambda item: (item[1].stamp[0], item[0])):
            ripe = arrival.due is not None and arrival.due <= time.monotonic()
            if ripe and arrival.unchanged and not (leases and _open_for_writing(arrival.path)):
                arrival.due = None
                yield arrival
                if arrival.due is None:
                    del waiting[name]
        if stop():
            return
