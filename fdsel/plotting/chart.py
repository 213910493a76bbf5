"""A plot as plain data, which Matplotlib or the report then draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fdsel.numerics.arrays import Array

INK, ACCENT, MUTED, BLACK = "#1f5f8b", "#d1495b", "#8a939b", "#1d252c"
PALETTE = (
    INK, ACCENT, "#2a9d6f", "#e69f00", "#8e63b5", "#56b4e9", "#8c564b", "#e377c2", "#a5a620", BLACK,
)  # fmt: skip
_RISING = ("#440154", "#3b528b", "#21918c", "#5ec962", "#e8d21d")
_EITHER_WAY = ("#3b4cc0", "#d0d0d0", "#b40426")
_SHADES = 64


def color(k: int) -> str:
    """That of the k-th series."""
    return PALETTE[k % len(PALETTE)]


@dataclass(frozen=True)
class ChartAxis:
    """An axis. It spans the marks, but for a given `low` or `high`.

    `names` make it a list of categories at 0, 1, ...; `ticks` label some positions on it.
    """

    label: str
    low: float | None = None
    high: float | None = None
    names: Sequence[str] = ()
    ticks: Mapping[float, str] | None = None
    whole: bool = False
    log: bool = False


@dataclass(frozen=True)
class Colors:
    """A colour per sample: by its number, or by its code among the `classes`."""

    label: str
    values: Array
    classes: Sequence[str] = ()
    centered: bool = False

    @property
    def stops(self) -> Sequence[str]:
        """The colours at even steps from one of `ends` to the other."""
        return _EITHER_WAY if self.centered else _RISING

    @property
    def ends(self) -> tuple[float, float]:
        """The numbers that get the first and the last colour."""
        low, high = float(np.nanmin(self.values)), float(np.nanmax(self.values))
        return (-max(-low, high), max(-low, high)) if self.centered else (low, high)

    def each(self) -> list[str]:
        """As #rrggbb."""
        if self.classes:
            return [color(code) for code in self.values]
        (low, high), stops = self.ends, np.array([[*bytes.fromhex(x[1:])] for x in self.stops])
        shares = np.round((self.values - low) / (high - low or 1.0) * _SHADES) / _SHADES
        places = np.linspace(0, 1, len(stops))
        mixed = np.column_stack([np.interp(np.nan_to_num(shares), places, x) for x in stops.T])
        return [
            MUTED if np.isnan(share) else "#" + bytes(rgb).hex()
            for share, rgb in zip(shares, mixed.astype(np.uint8), strict=True)
        ]


@dataclass(frozen=True)
class Mark:
    """Something drawn at `x` and `y`. With a `label` it is in the legend."""

    x: Array
    y: Array
    color: str = INK
    label: str = ""


@dataclass(frozen=True)
class Line(Mark):
    """NaN breaks it."""

    width: float = 1.5
    dotted: bool = False  # with a dot at each value


@dataclass(frozen=True)
class Dots(Mark):
    """The `marker` is "o", "x" or "D". A page shows each dot's entry in `names` on hovering."""

    marker: str = "o"
    size: float = 3.5
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Cloud(Mark):
    """Translucent dots."""

    colors: Colors | None = None


@dataclass(frozen=True)
class CurveMark(Mark):
    """`x` and `y` have a row per curve."""

    colors: Colors | None = None


@dataclass(frozen=True, kw_only=True)
class BandMark(Mark):
    """The area from `y` up to `top`."""

    top: Array


@dataclass(frozen=True, kw_only=True)
class Whiskers(Mark):
    """Dots, each on a stroke from `low` to `high`."""

    low: Array
    high: Array
    joined: bool = False


@dataclass(frozen=True)
class Bars(Mark):
    """From 0 across to `x`."""


@dataclass(frozen=True)
class Rule:
    """A line across the plot; with a `reach`, a strip that wide on either side."""

    at: float
    color: str = MUTED
    label: str = ""
    upright: bool = False
    dashed: bool = False
    reach: float = 0.0

    @property
    def ends(self) -> Array:
        """Those of the strip."""
        return np.array([self.at - self.reach, self.at + self.reach])


@dataclass(frozen=True)
class Chart:
    """The marks are drawn in order."""

    x: ChartAxis
    y: ChartAxis
    marks: Sequence[Mark | Rule]

    @property
    def colors(self) -> Colors | None:
        """Those that need a key."""
        colorings = (mark.colors for mark in self.marks if isinstance(mark, Cloud | CurveMark))
        return next(filter(None, colorings), None)
