"""Files that appear whole or not at all, and CSV that a spreadsheet will not run."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_files(texts: Mapping[Path, str]) -> None:
    """Write every text beside its target first, so that a failure leaves the old files whole."""
    targets = {path.resolve(): text for path, text in texts.items()}
    for path in targets:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a regular file. Choose another name.")
        if not path.parent.is_dir():
            raise FileNotFoundError(2, "No such folder", str(path.parent))
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in targets}
    try:
        for path, draft in drafts.items():
            with draft.open("x", encoding="utf-8", newline="") as file:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                file.write(targets[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _as_text(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if formula else cell


def csv_text(table: pd.DataFrame) -> str:
    """The table without its index. Text that starts like a formula gets a leading apostrophe."""
    safe = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(_as_text)
    )
    return str(safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))
