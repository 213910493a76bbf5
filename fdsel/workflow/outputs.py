"""Where results go, and what they may replace. Call `check` before the work, and `write` after."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from fdsel.io.readers import files_of
from fdsel.io.write import (
    Content,
    check_folder,
    check_replaceable,
    draft_in,
    is_read_only,
    locked,
    real_path,
    write_content,
    write_draft,
)
from fdsel.workflow import ownership
from fdsel.workflow.switch import fill, settle, switch

FIT_FILES = (ownership.MODEL, ownership.POINTS, ownership.VALIDATION, ownership.REPORT)
EQUATION_FILES = ("equation.txt", "equation.xlsx")
_OTHER_FORMATS = (".xlsx", ".xls", ".nc", ".hdr", ".img", ".json", ".gz")


def _protect(out: Path, inputs: Iterable[Path | None], option: str = "--out") -> None:
    """Refuse what not even --force may replace."""
    for source in (path for path in inputs if path and path.exists() and out.exists()):
        if any(scan.exists() and out.samefile(scan) for scan in files_of(source)):
            raise ValueError(f"Writing {out} would replace an input. Choose another {option}.")
    check_replaceable(out)


def _refuse(objection: str | None, option: str = "--out") -> None:
    if objection:
        raise ValueError(f"{objection}. Choose another {option}, or pass --force to replace it.")


def _check_writable(folder: Path, option: str = "--out") -> None:
    """By trying: permissions do not tell of a read-only disk or share."""
    cause = "it is read-only"
    if not is_read_only(folder):
        try:
            with draft_in(folder) as probe:
                return probe.touch()
        except OSError as error:
            cause = str(error.strerror)
    raise ValueError(
        f"The folder {folder} cannot be written to ({cause}). Choose another {option}."
    )


@dataclass(frozen=True)
class OutputFile:
    """One file. Without `force` it replaces only what the same `job` wrote for the same targets."""

    path: Path
    job: str
    targets: Sequence[str] = ()
    inputs: Sequence[Path | None] = ()
    force: bool = False
    option: str = "--out"  # what messages call the path

    def _place(self) -> Path:
        check_folder((place := real_path(self.path)).parent)
        return place

    def _check(self, place: Path) -> None:
        _protect(self.path if place == real_path(self.path) else place, self.inputs, self.option)
        _check_writable(place.parent, self.option)
        if place.exists() and not self.force:
            _refuse(ownership.objection_to_file(place, self.job, self.targets), self.option)

    def check(self) -> None:
        """Refuse now what `write` would refuse."""
        with locked((place := self._place()).parent):
            self._check(place)

    def check_for_csv(self) -> None:
        """As `check`; and refuse a name under which no program would open a CSV."""
        if self.path.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"The result is CSV, so {self.path.name} would mislead. End {self.option} in .csv."
            )
        self.check()

    def write(self, content: Content) -> None:
        """Whole or not at all."""
        with locked((place := self._place()).parent), draft_in(place.parent) as draft:
            self._check(place)
            write_draft(draft, content, place)
            ownership.stamp(draft, place, self.job, self.targets)
            draft.replace(place)

    def settled(self) -> Path:
        """Where the file goes. A run killed in `write_together` may have left it as a link."""
        if self.path.is_symlink():
            with locked(self.path.parent):
                settle(self.path.parent)
        return self._place()

    def _check_all(self, places: Sequence[Path]) -> None:
        _check_writable(places[0].parent, self.option)
        settle(places[0].parent)
        for place in places:
            self._check(place)

    def _stamped(self, content: Content, place: Path, draft: BinaryIO) -> None:
        write_content(content, draft)
        ownership.stamp(Path(draft.name), place, self.job, self.targets)

    def check_together(self, places: Sequence[Path]) -> None:
        """Refuse now what `write_together` would refuse."""
        with locked(self._place().parent):
            self._check_all(places)

    def write_together(self, contents: Mapping[Path, Content]) -> None:
        """The file and its companions beside it, all or none."""
        if len(contents) == 1:
            return self.write(*contents.values())
        with locked(folder := self._place().parent):
            self._check_all(list(contents))
            switch(folder, {k.name: partial(self._stamped, x, k) for k, x in contents.items()})


@dataclass(frozen=True)
class OutputFolder:
    """The files of a fit, in `path` or else in a new folder named after the targets."""

    path: Path | None
    targets: Sequence[str]
    inputs: Sequence[Path | None] = ()
    force: bool = False
    extras: Sequence[str] = ()  # files beyond `FIT_FILES`

    def _free_name(self) -> Path:
        stem = re.sub(r"\W+", "-", "-".join(["fdsel", *self.targets]))[:60].strip("-")
        names = (Path(stem if k == 1 else f"{stem}-{k}") for k in itertools.count(1))
        return next(path for path in names if not os.path.lexists(path))

    def _check_existing(self, folder: Path) -> None:
        _check_writable(folder)
        settle(folder)
        for name in (names := [*FIT_FILES, *self.extras]):
            _protect(folder / name, self.inputs)
        if not self.force:
            _refuse(ownership.objection_to_fit(folder, names, self.targets))

    def check(self) -> None:
        """Refuse now what `write` would refuse."""
        place = real_path(folder := self.path or self._free_name())
        nearest = next(path for path in (place, *place.parents) if path.exists())
        if not nearest.is_dir():
            raise ValueError(
                f"{nearest} is a file, so it cannot hold the results. Choose another --out."
            )
        with locked(nearest):
            if nearest == place and self.path:
                self._check_existing(folder)
            else:
                _check_writable(nearest)

    def _create(self, contents: Mapping[str, str | bytes]) -> Path | None:
        """A folder that appears complete; None if `path` is there already."""
        parent = real_path(self.path).parent if self.path else Path()
        parent.mkdir(parents=True, exist_ok=True)
        with locked(parent), draft_in(parent) as draft:
            if (folder := self.path or self._free_name()).exists():
                return None
            fill(draft, contents, folder)
            draft.rename(real_path(folder))
        return folder

    def write(self, contents: Mapping[str, str | bytes]) -> list[Path]:
        """All or none. An earlier fit's equation goes, as it is not this model's."""
        contents = ownership.sealed(contents, self.targets)
        folder = None if self.path and self.path.exists() else self._create(contents)
        if folder is None:
            with locked(folder := self.path or self._free_name()):
                self._check_existing(folder)
                for name in set(EQUATION_FILES) - set(contents):
                    if ownership.is_sealed(folder / name):
                        (folder / name).unlink()
                switch(folder, contents)
        return [folder / name for name in contents]
