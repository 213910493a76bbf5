"""A chart as SVG paths, which stretch with the page, and labels, which the browser sets.

So labels wrap instead of overlapping, in any script, whatever fonts the fitting machine has.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.plotting.chart import (
    BandMark,
    Bars,
    Chart,
    ChartAxis,
    Cloud,
    Colors,
    CurveMark,
    Dots,
    Line,
    Mark,
    Rule,
    Whiskers,
    color,
)
from fdsel.report.ticks import Ruler, ruler

_SIDE = 1000  # of the square that the paths are drawn in
_COLUMNS = 250  # a longer line keeps only its lowest and highest value in each
_SAME_SPOT = 4  # dots this close, of `_SIDE`, hide one another
_MOST_NAMED = 200
_MOST_ROWS = 50
_ROOM, _ROOM_BESIDE_NAMES = 31, 17  # digits that fit along a plot on a small phone
_BAR = 0.35  # half its height, in rows


class Stroke(NamedTuple):
    """An SVG path. `look` is its CSS class, and `name` shows on hovering."""

    look: str
    path: str
    color: str
    width: float = 0
    name: str = ""


class DrawnAxis(NamedTuple):
    """An axis: its `ticks`, by their place in percent, or the `names` of its rows."""

    label: str
    ticks: list[tuple[float, str]]
    names: Sequence[str]
    free: bool  # the ticks are any text, and not numbers

    @property
    def width(self) -> int:
        """That of the longest tick, in characters."""
        return max((len(text) for _, text in self.ticks), default=0)


class Drawing(NamedTuple):
    """All that the template needs. The `legend` holds (look, colour, label)."""

    x: DrawnAxis
    y: DrawnAxis
    strokes: list[Stroke]
    legend: list[tuple[str, str, str]]
    colors: Colors | None


def _thinned(spots: Indices) -> Indices:
    if len(spots) <= 2 * _COLUMNS:
        return spots
    columns = spots[:, 0] * _COLUMNS // _SIDE
    order = np.lexsort((spots[:, 1], columns))
    starts = np.flatnonzero(np.diff(columns[order], prepend=-_SIDE))
    return spots[np.unique([0, len(spots) - 1, *order[starts], *order[starts - 1]])]


def _trace(spots: Indices) -> str:
    moves = np.diff(spots, axis=0)
    steps = moves[moves.any(axis=1)].ravel().tolist() or [0.1, 0]
    return "{} {}l".format(*spots[0]) + " ".join(map(str, steps)).replace(" -", "-")


@dataclass(frozen=True)
class _Sheet:
    """Turns values into paths. On a `turned` sheet, x runs down the page."""

    x: Ruler
    y: Ruler
    turned: bool

    def spots(self, x: Array, y: Array) -> Array:
        shares = [self.x.shares(x), self.y.shares(y)]
        right, up = reversed(shares) if self.turned else shares
        return np.rint(_SIDE * np.column_stack([right, 1 - up]))

    def runs(self, x: Array, y: Array, known: Mask | None = None) -> list[Array]:
        spots = self.spots(x, y)
        drawn = np.isfinite(spots.sum(axis=1)) if known is None else known
        edges = np.flatnonzero(np.diff(drawn, prepend=False, append=False)).reshape(-1, 2)
        return [_thinned(spots[start:end].astype(int)) for start, end in edges]

    def line(self, x: Array, y: Array) -> str:
        return "".join("M" + _trace(run) for run in self.runs(x, y))

    def area(self, x: Array, low: Array, high: Array) -> str:
        known = np.isfinite(x + low + high)
        edges = zip(self.runs(x, low, known), self.runs(x, high, known), strict=True)
        return "".join(f"M{_trace(np.vstack([a, b[::-1]]))}z" for a, b in edges)

    def dots(self, x: Array, y: Array) -> str:
        spots = self.spots(x, y)
        spots = spots[np.isfinite(spots).all(axis=1)].astype(int)
        apart = np.unique(spots // _SAME_SPOT @ [_SIDE, 1], return_index=True)[1]
        return "".join(f"M{right} {down}h.1" for right, down in spots[apart].tolist())


def _pairs(first: Array, second: Array) -> Array:
    """The ends of separate strokes."""
    return np.column_stack([first, second, np.full(len(first), np.nan)]).ravel()


def _rule(sheet: _Sheet, rule: Rule) -> Stroke:
    at = (sheet.x if rule.upright else sheet.y).shares(rule.ends)
    if rule.upright != sheet.turned:
        start, end = np.rint(_SIDE * at).astype(int)
        path = f"M{start} 0V{_SIDE}" + (f"H{end}V0z" if rule.reach else "")
    else:
        start, end = np.rint(_SIDE * (1 - at)).astype(int)
        path = f"M0 {start}H{_SIDE}" + (f"V{end}H0z" if rule.reach else "")
    line = "dashed" if rule.dashed else "line"
    return Stroke("area" if rule.reach else line, path, rule.color, 1)


def _strokes(sheet: _Sheet, mark: Mark | Rule) -> Iterator[Stroke]:
    """The first is the one that a legend shows."""
    match mark:
        case Rule():
            yield _rule(sheet, mark)
        case Line(x, y, colour):
            yield Stroke("line", sheet.line(x, y), colour, mark.width)
            if mark.dotted:
                yield Stroke("dot", sheet.dots(x, y), colour, 4 * mark.width)
        case Dots(x, y, colour):
            look, width = "dot" if mark.marker == "o" else "square", 1.4 * mark.size
            if 0 < len(mark.names) <= _MOST_NAMED:
                for k, name in enumerate(mark.names):
                    yield Stroke(look, sheet.dots(x[[k]], y[[k]]), colour, width, name)
            elif len(x):
                yield Stroke(look, sheet.dots(x, y), colour, 3 if mark.marker == "x" else width)
        case Cloud(x, y, colour):
            shades = np.array(mark.colors.each() if mark.colors else [colour] * len(x))
            for shade in np.unique(shades):
                yield Stroke(
                    "dot faint", sheet.dots(x[shades == shade], y[shades == shade]), shade, 5
                )
        case CurveMark(x, y, colour):
            for k, shade in enumerate(mark.colors.each() if mark.colors else [colour] * len(x)):
                yield Stroke("line faint", sheet.line(x[k], y[k]), shade, 0.8)
        case BandMark(x, y, colour):
            yield Stroke("area", sheet.area(x, y, mark.top), colour)
        case Whiskers(x, y, colour):
            yield Stroke("dot", sheet.dots(x, y), colour, 6)
            yield Stroke(
                "line faint", sheet.line(_pairs(x, x), _pairs(mark.low, mark.high)), colour, 1
            )
            if mark.joined:
                yield Stroke("line", sheet.line(x, y), colour, 1.5)
        case Bars(x, y, colour):
            low, high = _pairs(y - _BAR, y - _BAR), _pairs(y + _BAR, y + _BAR)
            yield Stroke("bar", sheet.area(_pairs(0 * x, x), low, high), colour)


def _extent(marks: Sequence[Mark | Rule], across: bool) -> Array:
    values: list[Array | list[float]] = [[]]
    for mark in marks:
        if not isinstance(mark, Rule):
            names = ("x",) if across else ("y", "top", "low", "high")
            values += [np.ravel(getattr(mark, name, [])) for name in names]
        elif mark.upright == across:
            values.append(mark.ends)
    return np.concatenate(values, dtype=float)


def _listed(scale: ChartAxis) -> ChartAxis:
    """Too many rows for a page are counted instead."""
    if len(scale.names) <= _MOST_ROWS:
        return scale
    return ChartAxis(f"{scale.label}, numbered", whole=True)


def _side(scale: ChartAxis, ruler: Ruler) -> DrawnAxis:
    ticks = [(round(100 * float(ruler.shares(at)), 1), text) for at, text in ruler.ticks.items()]
    return DrawnAxis(scale.label, ticks, scale.names, scale.ticks is not None)


def drawing(chart: Chart) -> Drawing:
    """Categories always run down the page, where names of any length have room."""
    x, y = _listed(chart.x), _listed(chart.y)
    turned = bool(x.names)
    xs, ys = _extent(chart.marks, True), _extent(chart.marks, False)
    if turned:
        sheet = _Sheet(ruler(x, xs), ruler(y, ys, _ROOM_BESIDE_NAMES), turned)
    else:
        up = ruler(y, ys)
        room = _ROOM_BESIDE_NAMES if y.names else _ROOM - _side(y, up).width
        sheet = _Sheet(ruler(x, xs, room), up, turned)
    strokes, legend = [], []
    for mark in chart.marks:
        strokes += (drawn := list(_strokes(sheet, mark)))
        if mark.label and drawn:
            legend.append((drawn[0].look, mark.color, mark.label))
    if (colors := chart.colors) is not None:
        legend += [("dot", color(k), name) for k, name in enumerate(colors.classes)]
    across, down = _side(x, sheet.x), _side(y, sheet.y)
    return Drawing(*((down, across) if turned else (across, down)), strokes, legend, colors)
