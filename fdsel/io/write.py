"""Files that appear whole or not at all."""

import errno
import hashlib
import os
import shutil
import stat
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

Content = str | bytes | Callable[[BinaryIO], object]  # or what writes it, if it is large
_DRAFT = ".fdsel-{}.part"
_PATIENCE = 60  # seconds; a lock is held only while files are written

if sys.platform == "win32":
    import msvcrt

    def _open_lock(folder: Path) -> int:
        name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()
        return os.open(Path(tempfile.gettempdir(), f"fdsel-{name}.lock"), os.O_CREAT | os.O_RDWR)

    def _try_lock(handle: int) -> None:
        try:
            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        except PermissionError as error:
            raise BlockingIOError from error

else:
    import fcntl

    # The folder itself is locked: the locking libraries would leave a file among the user's.
    def _open_lock(folder: Path) -> int:
        return os.open(folder, os.O_RDONLY)

    def _try_lock(handle: int) -> None:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _acquire(folder: Path, held: ExitStack) -> bool:
    """False where the file system has no locks."""
    deadline = time.monotonic() + _PATIENCE
    with suppress(OSError):
        held.callback(os.close, handle := _open_lock(folder))
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                _try_lock(handle)
                return True
            time.sleep(0.02)
        raise ValueError(f"Another program keeps {folder} locked. Wait for it, or write elsewhere.")
    return False


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, and clear away the drafts of killed ones. Do not nest."""
    with ExitStack() as held:
        if _acquire(folder, held):
            for stale in list(folder.glob(_DRAFT.format("?" * 32))):
                _discard(stale)
        yield


def _discard(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A free hidden name in a `locked` folder. Whatever is left under it is removed."""
    draft = folder / _DRAFT.format(uuid.uuid4().hex)
    try:
        yield draft
    finally:
        _discard(draft)


def as_bytes(content: str | bytes) -> bytes:
    """Text is UTF-8."""
    return content.encode() if isinstance(content, str) else content


def write_content(content: Content, file: BinaryIO) -> None:
    """All of it, flushed."""
    if callable(content):
        content(file)
    else:
        file.write(as_bytes(content))
    file.flush()


def write_draft(draft: Path, content: Content, replaces: Path) -> None:
    """A new file, flushed to the disk, with the permissions of the one that it will replace."""
    with draft.open("x+b") as file:
        with suppress(OSError):  # there is none, or the file system has no permissions
            shutil.copymode(replaces, draft)
        write_content(content, file)
        os.fsync(file.fileno())


def is_read_only(path: Path) -> bool:
    """By its mode too, which root could override."""
    writable = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return not (writable and os.access(path, os.W_OK))


def check_replaceable(path: Path) -> None:
    """Refuse anything at `path` but a writable, regular file."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file. Choose another name.")
    if path.exists() and is_read_only(path):
        raise ValueError(f"{path} is read-only. Choose another name, or make it writable.")


def check_folder(folder: Path) -> None:
    """Refuse a folder that is not there."""
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(folder))


def real_path(path: Path) -> Path:
    """Where `path` leads. `Path.resolve` would raise RuntimeError on a loop of links."""
    if (real := Path(os.path.realpath(path))).is_symlink():
        raise ValueError(f"{path} is a link that leads back to itself. Choose another name.")
    return real


def write_files(contents: Mapping[Path, Content]) -> None:
    """Write every content beside its target first, so that a failure leaves the old files whole."""
    targets = {real_path(path): content for path, content in contents.items()}
    for path in targets:
        check_replaceable(path)
        check_folder(path.parent)
    with ExitStack() as stack:
        for folder in sorted({path.parent for path in targets}):
            stack.enter_context(locked(folder))
        drafts = {path: stack.enter_context(draft_in(path.parent)) for path in targets}
        for path, draft in drafts.items():
            write_draft(draft, targets[path], path)
        for path, draft in drafts.items():
            draft.replace(path)
