"""Where results go, and what they may replace. Call `check` before the work, and `write` after."""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from fdsel.io.readers import files_of
from fdsel.io.write import (
    Content,
    check_folder,
    check_replaceable,
    free_draft,
    locked,
    real_path,
    replacing,
)
from fdsel.persistence.model_file import MODEL
from fdsel.workflow.legacy_outputs import SWITCH, legacy_jobs, recover_switch
from fdsel.workflow.manifest import Jobs, file_digest, job_title, read_manifest, record

METHOD = "method.toml"
FIT_FILES = (MODEL, "points.csv", "validation.csv", "report.html")
EQUATION_FILES = ("equation.txt", "equation.xlsx")
_OTHER_FORMATS = (".xlsx", ".xls", ".nc", ".hdr", ".img", ".json", ".gz")


@contextmanager
def _recovered(folder: Path) -> Iterator[None]:
    with locked(folder):
        recover_switch(folder)
        yield


def _at_rest(folder: Path) -> AbstractContextManager[None]:
    """For a look at the files. It leaves no lock file where fdsel has never written."""
    used = any(folder.glob(".fdsel.*")) or (folder / SWITCH).exists()
    return _recovered(folder) if used else nullcontext()


def _check_writable(folder: Path, option: str = "--out") -> None:
    """By trying: a mode tells neither of a read-only share nor of Windows' permissions."""
    try:
        (probe := free_draft(folder)).touch()
        probe.unlink()
    except OSError as error:
        raise ValueError(
            f"The folder {folder} cannot be written to ({error.strerror}). Choose another {option}."
        ) from error


@dataclass(frozen=True)
class _Job:
    """The rules for one command's files, whichever folder and names they get."""

    command: str
    targets: Sequence[str]
    inputs: Sequence[Path | None]
    force: bool
    option: str = "--out"

    def listed(self, path: Path) -> Jobs:
        """The contents that fdsel has written under this name."""
        jobs = read_manifest(path.parent).get(path.name, {})
        return legacy_jobs(path, self.command, self.targets) | jobs

    def author(self, path: Path) -> str | None:
        """The job that wrote this file as it is now, if any did."""
        return jobs.get(file_digest(path)) if (jobs := self.listed(path)) else None

    def _objection(self, path: Path) -> str | None:
        if path.is_symlink():
            return "is a link, which fdsel did not make"
        if not (job := self.author(path)):
            return "was not written by fdsel, or has been changed since"
        return None if job == job_title(self.command, self.targets) else f"is the output of {job}"

    def _stale(self, folder: Path, names: Collection[str]) -> list[str]:
        """The equation and the method of a model that is replaced, edited or not."""
        if MODEL not in names:
            return []
        # Where nothing is known of the model, the names are all there is to go by.
        unknown = (folder / MODEL).is_file() and not self.listed(folder / MODEL)
        equation = [name for name in EQUATION_FILES if unknown or self.listed(folder / name)]
        equation += [METHOD] if self.listed(folder / METHOD) else []
        return [name for name in equation if name not in names]

    def check_files(self, folder: Path, names: Collection[str]) -> None:
        """Refuse to lose what a write of these would replace or remove."""
        affected = (folder / name for name in (*names, *self._stale(folder, names)))
        paths = list(filter(os.path.lexists, affected))
        for path in filter(Path.exists, paths):  # not even --force may replace these
            for source in (x for x in self.inputs if x and x.exists()):
                if any(scan.exists() and path.samefile(scan) for scan in files_of(source)):
                    raise ValueError(
                        f"Writing {path} would replace an input. Choose another {self.option}."
                    )
            check_replaceable(path)
        for path in () if self.force else paths:
            if objection := self._objection(path):
                raise ValueError(
                    f"{path} {objection}. Choose another {self.option}, or pass --force to "
                    "replace it."
                )

    def write(self, folder: Path, contents: Mapping[str, Content]) -> None:
        """All or none. Hold the lock."""
        with replacing(folder, contents, self._stale(folder, contents)) as drafts:
            self.check_files(folder, contents)
            record(folder, drafts, job_title(self.command, self.targets))


@dataclass(frozen=True)
class OutputFile:
    """One file. Without `force` it replaces only what the same `job` wrote for the same targets."""

    path: Path
    job: str
    targets: Sequence[str] = ()
    inputs: Sequence[Path | None] = ()
    force: bool = False
    option: str = "--out"  # what messages call the path

    @property
    def _rules(self) -> _Job:
        return _Job(self.job, self.targets, self.inputs, self.force, self.option)

    def place(self) -> Path:
        """Where the file goes: a link is followed."""
        if (self.path.parent / SWITCH).exists():  # but not a link that a killed run left
            with _recovered(self.path.parent):
                pass
        check_folder((place := real_path(self.path)).parent)
        return place

    def check(self, companions: Sequence[Path] = ()) -> None:
        """Refuse now what `write` would refuse, or `write_together` with these files."""
        _check_writable((place := self.place()).parent, self.option)
        if any(map(os.path.lexists, paths := companions or [place])):
            with _at_rest(place.parent):
                self._rules.check_files(place.parent, [path.name for path in paths])

    def check_for_csv(self) -> None:
        """As `check`; and refuse a name under which no program would open a CSV."""
        if self.path.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"The result is CSV, so {self.path.name} would mislead. End {self.option} in .csv."
            )
        self.check()

    def write(self, content: Content) -> None:
        """Whole or not at all."""
        self.write_together({self.place(): content})

    def write_together(self, contents: Mapping[Path, Content]) -> None:
        """The file and its companions beside it, all or none."""
        with _recovered(folder := self.place().parent):
            self._rules.write(folder, {path.name: content for path, content in contents.items()})


@dataclass(frozen=True)
class OutputFolder:
    """The files of a fit, in `path` or else in a new folder named after the targets."""

    path: Path | None
    targets: Sequence[str]
    inputs: Sequence[Path | None] = ()
    force: bool = False
    extras: Sequence[str] = ()  # files beyond `FIT_FILES`
    command: str = "fit"

    @property
    def _rules(self) -> _Job:
        return _Job(self.command, self.targets, self.inputs, self.force)

    def check(self) -> None:
        """Refuse now what `write` would refuse."""
        place = real_path(self.path or Path())
        nearest = next(path for path in (place, *place.parents) if path.exists())
        if not nearest.is_dir():
            raise ValueError(
                f"{nearest} is a file, so it cannot hold the results. Choose another --out."
            )
        _check_writable(nearest)
        names = (*FIT_FILES, *self.extras)
        if (folder := self.path) and any(os.path.lexists(folder / name) for name in names):
            with _at_rest(folder):
                self._rules.check_files(folder, names)

    def _make_folder(self) -> Path:
        if self.path:
            real_path(self.path).mkdir(parents=True, exist_ok=True)
            return self.path
        stem = re.sub(r"\W+", "-", "-".join(["fdsel", *self.targets]))[:60].strip("-")
        for k in itertools.count(1):
            with suppress(FileExistsError):
                (folder := Path(stem if k == 1 else f"{stem}-{k}")).mkdir()
                break
        return folder

    def write(self, contents: Mapping[str, str | bytes]) -> list[Path]:
        """All or none, with the model first. An earlier model's equation goes with that model."""
        with _recovered(folder := self._make_folder()):
            self._rules.write(folder, contents)
        return [folder / name for name in contents]
