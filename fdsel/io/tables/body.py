"""The rows under a table's header, as numbers and text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fdsel.curves.labels import list_some
from fdsel.io import cells
from fdsel.io.cells import Row
from fdsel.io.options import option
from fdsel.io.reading import some_notes
from fdsel.numerics.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Format:
    """How the rows are written. With `thousands`, the other mark may set thousands apart."""

    header: Row
    skip: int
    decimal: str
    thousands: bool = False

    def split(self, as_text: Collection[int]) -> tuple[list[int], list[int]]:
        """The columns of numbers, and those of text."""
        words = set(as_text)
        return [k for k in range(len(self.header)) if k not in words], sorted(words)

    def not_a_number(self, row: int, column: int, cell: str) -> ValueError:
        """The error for a cell among the values."""
        grouped = not cells.to_numbers([cell], self.decimal, True)[1]
        mark = self.decimal if grouped else {".": ",", ",": "."}[self.decimal]
        hint = f", or pass {option('decimal', mark)}" if cells.is_number(cell) else ""
        return ValueError(
            f"Row {row}, column {column + 1} ({self.header[column]!r}) holds {cell[:40]!r}, which "
            f"is not a number with the decimal mark {self.decimal!r}. "
            f"Correct or empty that cell{hint}."
        )


@dataclass
class Body:
    """The rows that are not blank. `odd` keeps those with stray text or extra cells."""

    format: Format
    number_columns: list[int]
    text_columns: list[int]
    rows: Indices  # each one's number in the file
    sizes: Array  # its count of cells
    values: Array
    texts: Array
    odd: dict[int, Row] = field(default_factory=dict)
    empty: list[int] = field(default_factory=list)  # the numbers of full rows of empty cells

    @classmethod
    def joined(cls, parts: Sequence["Body"]) -> "Body":
        """Consecutive parts, which still have their blank rows."""
        parts = [part for part in parts if len(part.rows)] or parts
        every = zip(*((x.rows, x.sizes, x.values, x.texts) for x in parts), strict=True)
        rows, sizes, values, texts = (np.concatenate(x) if len(x) > 1 else x[0] for x in every)
        odd = {part.rows[at]: row for part in parts for at, row in part.odd.items()}
        blank = np.isnan(values[:, :1]).all(axis=1) & ~np.isin(rows, list(odd))
        blank[blank] = np.isnan(values[blank]).all(axis=1) & (texts[blank] == "").all(axis=1)
        width = len(parts[0].format.header)
        # In a table of one column, an empty cell is a blank line.
        full = (sizes >= width) | ((width == 1) & (rows < rows[~blank].max(initial=0)))
        kept = ~blank if blank.any() else slice(None)
        places = np.searchsorted(rows[kept], list(odd)).tolist()
        return replace(
            parts[0],
            rows=rows[kept],
            sizes=sizes[kept],
            values=values[kept],
            texts=texts[kept],
            odd=dict(zip(places, odd.values(), strict=True)),
            empty=rows[blank & full].tolist(),
        )

    def text(self, column: int) -> Array:
        """The cells of one of the `text_columns`."""
        return self.texts[:, self.text_columns.index(column)]

    def stray(self, at: int) -> list[int]:
        """The columns in which a row has text for a number."""
        if not (row := self.odd.get(at)):
            return []
        numeric_cells = [row[k] for k in self.number_columns if k < len(row)]
        wrong = cells.to_numbers(numeric_cells, self.format.decimal, self.format.thousands)[1]
        return [self.number_columns[k] for k in wrong]

    def _faults(
        self, used: Array, columns: Collection[int] | None
    ) -> Iterator[tuple[int, bool, ValueError]]:
        """Each faulty row, whether its cells may have shifted, and what is wrong."""
        header = self.format.header
        for at, row in self.odd.items():
            if not used[at]:
                continue
            if any(row[len(header) :]):
                error = ValueError(
                    f"The rows do not form a table (row {self.rows[at]} has {len(row)} cells where "
                    f"{len(header)} are expected). Look there for a stray quote or separator."
                )
                yield at, True, error
            elif stray := [k for k in self.stray(at) if columns is None or k in columns]:
                yield at, False, self.format.not_a_number(self.rows[at], stray[0], row[stray[0]])
        last = max([k for k, label in enumerate(header) if label] + self.number_columns, default=0)
        for at in np.flatnonzero(used & (self.sizes <= last)).tolist():
            error = ValueError(
                f"Row {self.rows[at]} has {self.sizes[at]} cells where {last + 1} are expected. "
                "The file may be cut short; complete or delete that row."
            )
            yield at, True, error

    def check(self, used: Mask, columns: Collection[int] | None = None) -> None:
        """Refuse used rows with text for a number, or with cells lost or added."""
        for _, _, error in self._faults(used, columns):
            raise error

    def spoil(self, used: Mask, notes: list[str], columns: Collection[int] | None = None) -> None:
        """Instead of `check`, take what cannot be trusted as missing, unless nothing is left."""
        faults = list(self._faults(used, columns))
        self.values[[at for at, shifted, _ in faults if shifted]] = np.nan
        if faults and np.isnan(self.values[used]).all():
            raise faults[0][2]
        notes += some_notes([str(error) for _, _, error in faults])

    def leave_out(self, which: Array | list[int], why: str, notes: list[str]) -> None:
        """Say which rows are not used."""
        if len(rows := self.rows[which]):
            notes.append(f"Left out row {list_some(rows.tolist())}: {why}.")
