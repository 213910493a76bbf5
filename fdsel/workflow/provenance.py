"""What a report records of the run that made it."""

import hashlib
import shlex
import sys
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from fdsel.workflow.manifest import file_digest


def checksums(inputs: Iterable[Path | None]) -> dict[str, str]:
    """Of files and folders, each with a title."""
    record: dict[str, str] = {}
    for path in filter(None, inputs):
        if path.is_dir():
            digests = sorted(file_digest(file) for file in path.iterdir() if file.is_file())
            title = f"SHA-256 of the sorted SHA-256 lines of the {len(digests)} files in"
            digest = hashlib.sha256("".join(f"{file}\n" for file in digests).encode()).hexdigest()
        else:
            title, digest = "SHA-256 of", file_digest(path)
        name = path if f"{title} {path.name}" in record else path.name
        record[f"{title} {name}"] = digest
    return record


def provenance(inputs: Iterable[Path | None]) -> dict[str, str]:
    """The time, the command, and the checksums of what it read."""
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}"
    return {"Date": now, "Command": shlex.join(["fdsel", *sys.argv[1:]])} | checksums(inputs)
