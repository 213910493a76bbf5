"""The options that settle an ambiguous file, and the size limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral

from fdsel.curves.labels import near_matches
from fdsel.curves.options import check_choice
from fdsel.io.dropping import Drop

MOST_BYTES = 2**30  # of a file, or of what it unpacks to
MOST_VALUES = 2**27  # cells of a table
NO_HEADER = "none"
READ_ALL = (
    "If they are curves of the same samples, curves='all' (fit --method forward) takes them all."
)


@dataclass(frozen=True)
class ReadOptions:
    """See `read_spectra`."""

    samples: str | None = None
    header: int | str | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    signal: str | None = None
    prefix: str | None = None
    span: tuple[float, float] | None = None
    names: str | None = None
    channels: tuple[float, ...] = ()
    drop: Drop = field(default_factory=Drop)
    axis: str | None = None
    curves: tuple[str, ...] | None = None  # empty for all; None for a single spectrum
    joined: bool = False  # then a sample may have values in the other files alone
    keep_spoiled: bool = False
    stack: bool | None = None

    def __post_init__(self) -> None:
        check_choice("samples", self.samples or "rows", ("rows", "columns"))
        check_choice("decimal", self.decimal or ".", (".", ","))
        check_choice("sep", self.sep or ",", (",", ";", "\t", "|", " "))
        if self.header not in (None, NO_HEADER) and not (
            isinstance(self.header, Integral) and self.header > 0
        ):
            raise ValueError(
                f"{self.header!r} is no row for the header. Rows count from 1; for a table without "
                f"labels, pass {option('header', NO_HEADER)}."
            )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"There is no encoding {self.encoding!r}. Pass one such as 'utf-8' or 'cp1252'."
            ) from None

    @property
    def thousands(self) -> bool:
        """Whether the other mark than `decimal` sets thousands apart: only once that is given."""
        return self.decimal is not None


class SeveralCurves(ValueError):
    """Each of the `choices` for the reader's `option` may give a curve of its own."""

    def __init__(self, message: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(f"{message} {READ_ALL}")
        self.option, self.choices = option, choices


def option(name: str, value: object) -> str:
    """An option as it is written in Python and on the command line."""
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{name})"
    typed = " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    typed = typed if typed.isalnum() or name == "span" else repr(typed)
    return f"{name}={value!r} (--{name.replace('_', '-')} {typed})"


def chosen_signal(options: ReadOptions, names: Sequence[str], default: str) -> str:
    """The one of `names` that `signal` asks for, or else the default."""
    if options.signal is not None and options.signal not in names:
        hint = near_matches(options.signal, names, "signals")
        raise ValueError(f"It holds no signal {options.signal!r}. {hint}")
    return options.signal or default


def check_bytes(size: int, what: str = "It holds") -> None:
    """Refuse a file past the limit."""
    if size > MOST_BYTES:
        raise ValueError(
            f"{what} {size / 2**30:.1f} GiB, and the limit is {MOST_BYTES / 2**30:g} GiB. "
            "Split it, or load it yourself and use the Python interface."
        )


def check_cells(rows: int, columns: int, most: int = MOST_VALUES) -> None:
    """Refuse a table past the limit."""
    if rows * columns > most:
        raise ValueError(
            f"It spans {rows:,} rows by {columns:,} columns, and the limit is {most:,} cells. "
            "Delete stray cells and empty rows, or split it."
        )
