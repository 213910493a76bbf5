"""Whether a file is fdsel's own output, for which targets, and unchanged since.

A fit's files are listed with their checksums in the last line of its report. A CSV has no room for
that, so it is stamped: in an extended attribute, or else in a hidden file beside it.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fdsel.io.write import as_bytes, draft_in, write_draft
from fdsel.persistence.model_file import load_recipe

MODEL, POINTS, VALIDATION, REPORT = "model.json", "points.csv", "validation.csv", "report.html"
_ATTRIBUTE = "user.fdsel"
_SEAL = re.compile(rb"<!-- fdsel wrote (\{[^\n]*\}) -->\n")
_TOGETHER = 2  # seconds between the files of one run
_UNKNOWN = "was not written by fdsel, or has been changed since"


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(as_bytes(content)).hexdigest()


def _purpose(job: str, targets: Sequence[str]) -> str:
    return _digest(json.dumps([job, sorted(targets)]))


def _stamp_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.fdsel")


def _stamps(path: Path) -> list[str]:
    if sys.platform == "linux":
        with suppress(OSError):
            return [os.getxattr(path, _ATTRIBUTE).decode(errors="replace")]
    with suppress(OSError):
        return _stamp_file(path).read_text("ascii", "replace").splitlines()
    return []


def stamp(draft: Path, path: Path, job: str, targets: Sequence[str]) -> None:
    """Mark a draft that is about to become `path`. Hold the folder's lock."""
    line = f"{file_digest(draft)} {_purpose(job, targets)}"
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(draft, _ATTRIBUTE, line.encode())
            return
    # The old file keeps its stamp, in case the run is killed before it is replaced.
    present = file_digest(path) if path.is_file() else None
    lines = [old for old in _stamps(path) if old.partition(" ")[0] == present]
    with suppress(OSError), draft_in(path.parent) as note:  # unstamped, it is merely kept
        write_draft(note, "\n".join(dict.fromkeys([*lines, line])), path)
        note.replace(_stamp_file(path))


def objection_to_file(path: Path, job: str, targets: Sequence[str]) -> str | None:
    """Why an existing file is not this job's to replace; None if it is."""
    stamps = [line.partition(" ")[::2] for line in _stamps(path)]
    digest = file_digest(path) if stamps else None
    if not (purposes := [purpose for content, purpose in stamps if content == digest]):
        return f"{path} {_UNKNOWN}"
    if _purpose(job, targets) not in purposes:
        return f"{path} holds fdsel's output for another target or command"
    return None


def sealed(contents: Mapping[str, str | bytes], targets: Sequence[str]) -> dict[str, str | bytes]:
    """A fit's files, with their checksums at the end of the report."""
    record = {name: _digest(text) for name, text in contents.items()}
    seal = json.dumps(record | {"for": _purpose("fit", targets)})
    return {
        **contents,
        REPORT: as_bytes(contents[REPORT]) + f"<!-- fdsel wrote {seal} -->\n".encode(),
    }


def _read_seal(report: Path) -> dict[str, str]:
    """The checksum that each file must have. The report's own now covers its seal too."""
    with suppress(OSError, ValueError):
        if found := _SEAL.search(page := report.read_bytes()):
            record = json.loads(found[1])
            same = _digest(page[: found.start()]) == record.get(REPORT) and found.end() == len(page)
            return {**record, REPORT: _digest(page) if same else ""}
    return {}


def is_sealed(path: Path) -> bool:
    """Whether a fit wrote this file, and it is unchanged."""
    return path.is_file() and _read_seal(path.with_name(REPORT)).get(path.name) == file_digest(path)


def _model_targets(model: Path) -> list[str]:
    with suppress(OSError, ValueError):
        if recipe := load_recipe(model):
            return [str(head.name) for head in recipe.heads if head.name is not None]
    return []


def _is_from_before_seals(path: Path, model: Path) -> bool:
    """Beside a model of format 1, a file counts if it looks right and is just as old."""
    if json.loads(model.read_bytes())["format_version"] != 1:
        return False
    content = path.read_bytes()
    looks_right = {
        MODEL: True,
        POINTS: content.startswith((b"point,", b"covariate,")),
        REPORT: b'<section id="verdict">' in content and content.rstrip().endswith(b"</html>"),
    }
    lag = abs(path.stat().st_mtime - model.stat().st_mtime)
    return looks_right.get(path.name, False) and lag <= _TOGETHER


def objection_to_fit(folder: Path, names: Sequence[str], targets: Sequence[str]) -> str | None:
    """Why the files in `folder` are not for a fit of `targets` to replace; None if they are."""
    model, seal = folder / MODEL, _read_seal(folder / REPORT)
    theirs = _model_targets(model)
    if theirs and sorted(theirs) != sorted(targets):
        return f"{model} is a model of {', '.join(map(repr, theirs))}"
    if theirs and _stamps(model) and seal.get(MODEL) != file_digest(model):
        return f"{model} was written by fdsel transfer"
    if seal and seal.get("for") != _purpose("fit", targets):
        return f"{folder} holds the results for another target"
    for path in filter(os.path.lexists, (folder / name for name in names)):
        if path.is_symlink():
            return f"{path} is a link, which fdsel did not make"
        if seal:
            ours = seal.get(path.name) == file_digest(path)
        else:
            ours = bool(theirs) and _is_from_before_seals(path, model)
        if not ours:
            unsealed = "" if seal or not theirs else f" (or {REPORT}, which vouches for it, has)"
            return f"{path} {_UNKNOWN}{unsealed}"
    return None
