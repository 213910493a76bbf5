"""A chart on Matplotlib's axes. It is imported only then, as the report draws without it."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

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

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.collections import Collection

_ONE_LINE = 33  # characters that fit along a plot
_LONGEST_NAME = 25  # in a line of a legend or a tick


def plain(text: object) -> str:
    """Users' text, which Matplotlib must not take for mathematics."""
    return str(text).replace("$", r"\$")


def _wrapped(name: str) -> str:
    return plain(textwrap.fill(name, _LONGEST_NAME))


def prepare(ax: "Axes | None", xlabel: object, ylabel: object) -> "Axes":
    """Labelled axes; new ones if none are given."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.set(xlabel=plain(xlabel), ylabel=plain(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _paint(ax: "Axes", drawn: "Collection", colors: Colors | None) -> "Collection":
    from matplotlib.colors import LinearSegmentedColormap

    if colors is not None and colors.classes:
        drawn.set_color(colors.each())
    elif colors is not None:
        shades = LinearSegmentedColormap.from_list("", colors.stops)
        drawn.set(color=None, array=colors.values, cmap=shades, clim=colors.ends)
        ax.figure.colorbar(drawn, ax=ax, label=plain(colors.label), pad=0.02)
    return drawn


def _rule(ax: "Axes", rule: Rule) -> "Artist":
    if rule.reach:
        span = ax.axvspan if rule.upright else ax.axhspan
        return span(*rule.ends, color=rule.color, alpha=0.2, linewidth=0)
    line = ax.axvline if rule.upright else ax.axhline
    return line(rule.at, color=rule.color, linewidth=0.9, linestyle="--" if rule.dashed else "-")


def _mark(ax: "Axes", mark: Mark | Rule) -> Any:
    """What stands for it in a legend."""
    from matplotlib.collections import LineCollection

    match mark:
        case Rule():
            return _rule(ax, mark)
        case Line(x, y, colour):
            style = "o-" if mark.dotted else "-"
            return ax.plot(x, y, style, color=colour, linewidth=mark.width, ms=3 * mark.width)[0]
        case Dots(x, y, colour):
            return ax.plot(x, y, mark.marker, color=colour, markersize=mark.size)[0]
        case Cloud(x, y, colour):
            return _paint(ax, ax.scatter(x, y, 14, color=colour, alpha=0.6, lw=0), mark.colors)
        case CurveMark(x, y, colour):
            lines = LineCollection([*np.stack([x, y], axis=2)], color=colour, lw=0.7, alpha=0.7)
            ax.add_collection(lines)
            ax.autoscale_view()
            return _paint(ax, lines, mark.colors)
        case BandMark(x, y, colour):
            return ax.fill_between(x, y, mark.top, color=colour, alpha=0.2, linewidth=0)
        case Whiskers(x, y, colour):
            errors, style = np.abs([y - mark.low, mark.high - y]), "o-" if mark.joined else "o"
            return ax.errorbar(x, y, errors, fmt=style, color=colour, markersize=4, elinewidth=0.8)
        case Bars(x, y, colour):
            return ax.barh(y, x, color=colour)


def _ticks(axis: "Axis", scale: ChartAxis) -> None:
    from matplotlib.ticker import MaxNLocator

    if ticks := scale.ticks or dict(enumerate(scale.names)):
        crowded = axis is axis.axes.xaxis and len(" ".join(scale.names)) > _ONE_LINE
        labels = [_wrapped(text) for text in ticks.values()]
        axis.set_ticks([*ticks], labels, rotation=90 if crowded else 0, fontsize="small")
    elif scale.whole:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def _legend(ax: "Axes", entries: list[tuple[Any, str]], title: str) -> None:
    handles, labels = [x for x, _ in entries], [_wrapped(x) for _, x in entries]
    place: dict[str, Any] = {"title": _wrapped(title)}
    if not title and len("".join(labels)) <= _ONE_LINE and len(labels) <= 3:
        place = {"ncols": 3, "loc": "lower right", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(handles, labels, fontsize="small", **place)


def draw(chart: Chart, ax: "Axes | None") -> "Axes":
    """On `ax`, or on a new figure."""
    ax = prepare(ax, chart.x.label, chart.y.label)
    drawn = [(_mark(ax, mark), mark.label) for mark in chart.marks]
    entries, title = [entry for entry in drawn if entry[1]], ""
    if (colors := chart.colors) is not None and colors.classes:
        title = colors.label
        entries += [(ax.plot([], "s", c=color(k))[0], x) for k, x in enumerate(colors.classes)]
    if entries:
        _legend(ax, entries, title)
    for scale, axis, set_scale, set_limits in (
        (chart.x, ax.xaxis, ax.set_xscale, ax.set_xlim),
        (chart.y, ax.yaxis, ax.set_yscale, ax.set_ylim),
    ):
        if scale.log:
            set_scale("log")
        _ticks(axis, scale)
        if (scale.low, scale.high) != (None, None):
            set_limits(scale.low, scale.high)
    if chart.y.names:
        ax.yaxis.set_inverted(True)
    return ax
