"""Replacing several files of a folder in one step, while its other files stay where they are.

No system call renames several files, and exchanging the whole folder fails for a mount point and
strands a shell that stands in it. So each name first becomes a link through `current` to its old
content. Turning `current` to the new content switches them all, and then they become files again.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fdsel.io.write import Content, write_draft

_STAGE = ".fdsel-switch"


def fill(draft: Path, contents: Mapping[str, Content], replaces: Path) -> None:
    """A new folder, with the files that are to replace those of another."""
    draft.mkdir()
    for name, content in contents.items():
        write_draft(draft / name, content, replaces / name)
    _flush(draft)


def _flush(folder: Path) -> None:
    """So that the steps reach the disk in order. Windows cannot open a folder."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _through_current(name: str) -> Path:
    return Path(_STAGE, "current", name)


def _link(stage: Path, path: Path, target: Path) -> None:
    (stage / "link").symlink_to(target)
    (stage / "link").replace(path)


def _can_link(stage: Path) -> bool:
    if os.name == "nt":  # it cannot replace a link to a folder in one step
        return False
    try:
        (stage / "current").symlink_to("old")
    except OSError:
        return False
    return True


def _keep(path: Path, copy: Path) -> None:
    if path.is_symlink():
        copy.symlink_to(os.path.realpath(path))
    elif path.exists():
        try:
            copy.hardlink_to(path)
        except OSError:
            shutil.copy2(path, copy)


def _switch_by_links(folder: Path, stage: Path, names: list[str]) -> None:
    for name in names:
        _keep(folder / name, stage / "old" / name)
    _flush(stage / "old")
    for name in names:
        _link(stage, folder / name, _through_current(name))
    _flush(folder)
    _link(stage, stage / "current", Path("new"))


def _switch_by_moves(folder: Path, stage: Path, names: list[str]) -> None:
    """Every old file leaves before a new one comes, so some may be missing but none are mixed."""
    for name in names:
        if os.path.lexists(folder / name):
            (folder / name).replace(stage / "old" / name)
    (stage / "current").touch()


def settle(folder: Path) -> None:
    """Finish a switch that got past its turning point, and undo any other. Hold the lock."""
    stage = folder / _STAGE
    if stage.is_symlink() or not stage.is_dir():
        return
    current = stage / "current"
    turned = current.readlink() == Path("new") if current.is_symlink() else current.exists()
    side = stage / ("new" if turned else "old")
    for name in sorted({path.name for path in stage.glob("*/*")}):
        path = folder / name
        linked = path.is_symlink() and path.readlink() == _through_current(name)
        if os.path.lexists(side / name) and (linked or not os.path.lexists(path)):
            (side / name).replace(path)
        elif linked:
            path.unlink()
    _flush(folder)
    shutil.rmtree(stage)


def switch(folder: Path, contents: Mapping[str, Content]) -> None:
    """Put `contents` into a folder that is locked and settled."""
    stage = folder / _STAGE
    stage.mkdir()
    try:
        (stage / "old").mkdir()
        fill(stage / "new", contents, folder)
        (_switch_by_links if _can_link(stage) else _switch_by_moves)(folder, stage, list(contents))
        _flush(stage)
    finally:
        settle(folder)
