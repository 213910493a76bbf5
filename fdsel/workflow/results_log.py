"""A CSV file of results that only grows. It is also the record of which files are done."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock

from fdsel.io.escaping import escaped
from fdsel.io.export import csv_text
from fdsel.io.write import holding

FIRST = ("time", "file", "sample")
LAST = ("error", "spectrum", "spectra", "file_sha256", "model_sha256")


def _one_line(cell: object) -> object:
    """Text that fits in a line of UTF-8, whatever a file is called."""
    if not isinstance(cell, str):
        return cell
    return " ".join(cell.splitlines()).encode(errors="backslashreplace").decode()


class ResultsLog:
    """Each row is one line, and counts its file's spectra, so a write that was cut short shows."""

    def __init__(self, path: Path, results: Sequence[str]) -> None:
        self.path, self.columns = path, [*FIRST, *results, *LAST]
        self._header = csv_text(pd.DataFrame(columns=self.columns).rename(columns=_one_line))
        self._done: set[tuple[object, str]] = set()

    def has(self, name: str, digest: str) -> bool:
        """Whether this file has its rows, with this content."""
        return (escaped(_one_line(name)), digest) in self._done

    def append(self, name: str, digest: str, table: pd.DataFrame) -> None:
        """All the rows of one file. They are on the disk when this returns."""
        numbers = {"spectrum": range(1, len(table) + 1), "spectra": len(table)}
        table = table.assign(file=name, file_sha256=digest, **numbers)
        rows = table.reindex(columns=self.columns).to_numpy(object)
        lines = pd.DataFrame([[*map(_one_line, row)] for row in rows])
        self._write(csv_text(lines).partition("\n")[2])
        self._done.add((escaped(_one_line(name)), digest))

    def _write(self, text: str) -> None:
        with self.path.open("ab") as file:
            file.write((text if file.tell() else self._header + text).encode())
            file.flush()
            os.fsync(file.fileno())

    def _resume(self) -> None:
        """Read which files are done, and take off the rows of one that is not."""
        with self.path.open("a+b") as file:
            file.seek(0)
            header, first = self._header.encode(), file.readline()
            if not header.startswith(first.replace(b"\r\n", b"\n")):
                raise ValueError(
                    f"{self.path} has other columns than --watch writes for this model, so it "
                    "cannot be continued. Choose another --out."
                )
            whole = file.tell() if first.endswith(b"\n") else 0
            for line in file:
                if line.endswith(b"\n") and line.strip():
                    cells = next(csv.reader([line.decode(errors="replace")]))
                    if len(cells) != len(self.columns):
                        raise ValueError(
                            f"{self.path} was edited: the row {line[:60]!r} has {len(cells)} of "
                            f"{len(self.columns)} cells. Mend it, or choose another --out."
                        )
                    row = dict(zip(self.columns, cells, strict=True))
                    key = (row["file"], row["file_sha256"])
                    if row["spectrum"] == row["spectra"] or key in self._done:  # it may be sorted
                        self._done.add(key)
                        whole = file.tell()
            file.truncate(whole)
        self._write("")

    @contextmanager
    def opened(self) -> Iterator[None]:
        """For one writer at a time. The system frees the lock of one that is killed."""
        lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), 0)
        refusal = f"Another watcher writes to {self.path}. Stop it, or choose another --out."
        with holding(lock, refusal):
            self._resume()
            yield
