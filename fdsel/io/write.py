"""Replacing files so that a failed or killed run loses nothing."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from filelock import BaseFileLock

Content = str | bytes | Callable[[BinaryIO], object]  # or what writes it, if it is large
_LOCK = ".fdsel.lock"
_STAGE = ".fdsel.{}.part"  # one for each run, so that none takes another's files where locks fail
_PATIENCE = 60  # seconds; a lock is held only while files are written


def free_draft(folder: Path) -> Path:
    """A hidden name that no other run uses."""
    return folder / f".fdsel-{uuid.uuid4().hex}.part"


def _write_draft(draft: Path, content: Content, replaces: Path) -> None:
    """A new file, flushed to the disk, with the permissions of the one that it will replace."""
    with draft.open("x+b") as file:
        with suppress(OSError):  # there is none, or the file system has no permissions
            shutil.copymode(replaces, draft)
        if callable(content):
            content(file)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


def replace_file(path: Path, content: Content, draft: Path) -> None:
    """Write one file whole or not at all, by way of `draft` on the same disk."""
    try:
        _write_draft(draft, content, path)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def move_missing(source: Path, folder: Path) -> None:
    """Move the files of `source`, if it exists, to the names that are free in `folder`."""
    for path in list(source.iterdir()) if source.exists() else ():
        if not os.path.lexists(folder / path.name):
            path.replace(folder / path.name)


def _due(stage: Path) -> Path:
    """The new files once the first of them is in place, and until then the old."""
    return stage / ("old" if (stage / "first").exists() else "new")


def _recover(stage: Path) -> None:
    """Finish or undo a `replacing`."""
    move_missing(_due(stage), stage.parent)
    with suppress(FileNotFoundError):  # before `first`, without which they would count as due
        shutil.rmtree(stage / "new")
    shutil.rmtree(stage)


@contextmanager
def holding(lock: "BaseFileLock", refusal: str) -> Iterator[None]:
    """Hold the lock where the drive has any. If another program keeps it, raise the `refusal`."""
    from filelock import Timeout

    with ExitStack() as held:
        try:
            held.enter_context(lock)
        except Timeout:
            raise ValueError(refusal) from None
        except (OSError, NotImplementedError):
            pass  # some network drives have no locks
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, and first recover from a killed one. Do not nest."""
    from filelock import FileLock

    lock = FileLock(folder / _LOCK, _PATIENCE, mode=0o666)
    with holding(lock, f"Another program keeps {folder} locked. Wait for it, or write elsewhere."):
        for stage in [x for x in folder.glob(_STAGE.format("*")) if not x.is_symlink()]:
            if any(_due(stage).glob("*")):
                _recover(stage)
            elif lock.is_locked:  # or its run may still be writing
                with suppress(OSError):  # nothing in it is missed
                    _recover(stage)
        yield


def _swap(stage: Path, drafts: Mapping[str, Path], remove: Iterable[str]) -> None:
    (first, *others), folder, old = drafts, stage.parent, stage / "old"
    for name in (*others, *remove):
        with suppress(FileNotFoundError):
            (folder / name).replace(old / name)
    if others and os.path.lexists(folder / first):
        shutil.copyfile(folder / first, old / first, follow_symlinks=False)
        with suppress(OSError):  # the file system has no permissions
            shutil.copystat(folder / first, old / first, follow_symlinks=False)
    placed: list[str] = []
    try:
        for name, draft in drafts.items():
            draft.replace(folder / name)
            placed.append(name)
    except OSError as error:
        for undone in reversed(placed):
            (folder / undone).replace(drafts[undone])
        raise OSError(error.errno, error.strerror, str(folder / name)) from error


@contextmanager
def replacing(
    folder: Path, contents: Mapping[str, Content], remove: Iterable[str] = ()
) -> Iterator[dict[str, Path]]:
    """Give the drafts of `contents` by name, and on leaving move them into the `locked` folder.

    No system call renames several files. So the other old files step aside, the first is replaced
    in one step, and the other new ones follow. Old and new never lie side by side, and whatever is
    missing after a kill waits in the hidden stage. The names in `remove` go with the old files.
    """
    stage = folder / _STAGE.format(uuid.uuid4().hex)
    drafts = {name: stage / "new" / name for name in contents}
    drafts[next(iter(contents))] = stage / "first"
    stage.mkdir()
    try:
        (stage / "old").mkdir()
        (stage / "new").mkdir()
        for name, draft in drafts.items():
            _write_draft(draft, contents[name], folder / name)
        yield drafts
        _swap(stage, drafts, remove)
    finally:
        with suppress(OSError):  # the next run tries again
            _recover(stage)


def check_replaceable(path: Path) -> None:
    """Refuse anything at `path` but a writable, regular file. Its mode binds root too."""
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Choose another name.")
    writable = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    if not (writable and os.access(path, os.W_OK)):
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
    """Replace whatever is at these paths. The files of one folder change together."""
    folders: dict[Path, dict[str, Content]] = {}
    for path, content in contents.items():
        check_replaceable(place := real_path(path))
        check_folder(place.parent)
        folders.setdefault(place.parent, {})[place.name] = content
    for folder, files in folders.items():
        if len(files) == 1:
            ((name, content),) = files.items()
            replace_file(folder / name, content, free_draft(folder))
        else:
            with locked(folder), replacing(folder, files):
                pass
