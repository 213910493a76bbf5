"""The record of which files in a folder are fdsel's output, and of which job.

It gives each name its checksums, and each checksum the job that wrote that content. A file with any
other content is the user's.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fdsel.io.write import replace_file

_MANIFEST = ".fdsel.json"
Jobs = dict[str, str]  # by checksum


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def job_title(command: str, targets: Sequence[str]) -> str:
    """Such as "fdsel fit for 'fat'". Runs with the same title may replace each other's files."""
    return f"fdsel {command} for {', '.join(map(repr, sorted(targets))) or 'no target'}"


def read_manifest(folder: Path) -> dict[str, Jobs]:
    """Empty if it is missing or damaged, so that every file counts as the user's."""
    try:
        files = json.loads((folder / _MANIFEST).read_bytes())
        return {name: dict(jobs) for name, jobs in files.items()}
    except (FileNotFoundError, PermissionError, ValueError, TypeError, AttributeError):
        return {}


def record(folder: Path, drafts: Mapping[str, Path], job: str) -> None:
    """List the drafts that are about to take these names. Hold the folder's lock."""
    files = {x: jobs for x, jobs in read_manifest(folder).items() if (folder / x).is_file()}
    for name, draft in drafts.items():
        # The old content stays listed, in case the run stops before it is replaced.
        present = file_digest(folder / name) if name in files else None
        kept = {digest: x for digest, x in files.get(name, {}).items() if digest == present}
        files[name] = kept | {file_digest(draft): job}
    beside_drafts = next(iter(drafts.values())).with_name(_MANIFEST)  # so it is cleared with them
    with suppress(PermissionError):  # it is another user's, in a shared temporary folder
        replace_file(folder / _MANIFEST, json.dumps(files, indent=1), beside_drafts)
