"""What a page is made of, and the page."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Real
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number, format_point
from fdsel.numerics.arrays import Array
from fdsel.plotting.chart import Chart
from fdsel.report.drawing import drawing

MOST_ROWS = 200
_PHONE = 37  # characters across a small one
_POSITIONS = ("point", "start", "end", "center", "centre")
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"


class Block(NamedTuple):
    """`kind` names the part of the template that shows the `content`."""

    kind: str
    content: object


class Table(NamedTuple):
    """Each cell is (text, whether it is a number, shade). `more` rows are not shown."""

    label: str
    head: list[str]
    rows: list[list[tuple[str, bool, float]]]
    more: int

    @property
    def wide(self) -> bool:
        """Whether its columns overflow a phone, where each row then becomes a paragraph."""
        columns = zip(self.head, *([text for text, *_ in row] for row in self.rows), strict=True)
        return sum(2 + max(map(_narrowest, column)) for column in columns) > _PHONE


def _narrowest(words: str) -> int:
    """In characters. The template lets a long text break anywhere."""
    return 12 if len(words) > 20 else max(map(len, words.split()), default=0)


class Section(NamedTuple):
    """The answer to one question. `look` is a CSS class."""

    anchor: str
    title: str
    blocks: Iterable[Block]
    look: str = ""


def heading(words: str) -> Block:
    """Within a section."""
    return Block("heading", words)


def text(words: str, look: str = "") -> Block:
    """A paragraph, which may be "strong" or "quiet"."""
    return Block("text", (words, look) if words else None)


def items(lines: Iterable[str]) -> Block:
    """A list."""
    return Block("items", list(lines))


def code(lines: str) -> Block:
    """Text to copy."""
    return Block("code", lines)


def facts(named: Mapping[str, str]) -> Block:
    """Values to copy, by name."""
    return Block("facts", named)


def figures(charts: Iterable[tuple[str, Chart]]) -> Block:
    """Charts side by side, each with its caption."""
    return Block("figures", [(caption, drawing(chart)) for caption, chart in charts])


def beside(*groups: Iterable[Block]) -> Block:
    """Side by side, where there is room."""
    return Block("beside", list(filter(None, map(_filled, groups))))


def _filled(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if block.content]


def resolved(value: float, error: float) -> str:
    """With the digits that show a difference the size of `error`, such as in 1.33305."""
    if np.isnan(value):
        return ""
    return format_number(
        value, 2 + int(np.log10(np.clip(abs(value) / (error or np.inf), 100, 1e10)))
    )


def cell(value: object, column: object = "") -> str:
    """A value for people."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    return format_point(value) if column in _POSITIONS else format_number(value)


def table(
    label: str, frame: pd.DataFrame, shades: Array | None = None, most: int = MOST_ROWS
) -> Block:
    """Its first rows, without empty columns. `shades` darken the cells, from 0 to 1."""
    values, head = frame.head(most).astype(object).to_numpy(), [*map(str, frame.columns)]
    shades = np.zeros(values.shape) if shades is None else shades
    texts = [list(map(cell, row, head)) for row in values]
    shown = [k for k in range(len(head)) if any(row[k] for row in texts)]
    rows = [
        [(row_texts[k], isinstance(row[k], Real), dark[k]) for k in shown]
        for row_texts, row, dark in zip(texts, values, shades, strict=True)
    ]
    content = Table(label, [head[k] for k in shown], rows, len(frame) - len(rows))
    return Block("table", content if rows else None)


def _isolated(words: str) -> str:
    """As markup, in which a name in Arabic or Hebrew does not pull the figure after it forward."""
    run = f"{_RIGHT_TO_LEFT}( {_RIGHT_TO_LEFT})*"
    return re.sub(run, r"<bdi>\g<0></bdi>", html.escape(words))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fdsel.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": format_number, "isolated": _isolated}
    return environment.get_template("page.html")


def render_page(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """It needs no other file and runs no script. Empty blocks and sections are left out."""
    filled = (x._replace(blocks=_filled(x.blocks)) for x in sections)
    return _template().render(
        title=title, subtitle=subtitle, sections=[x for x in filled if x.blocks]
    )
