"""A filter instrument's options, from the words of a command."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from fdsel.calibration.filters.catalogue import read_catalogue
from fdsel.io.cells import typed_column
from fdsel.io.options import ReadOptions
from fdsel.io.readers import blaming
from fdsel.io.reference import decimal_of, read_reference
from fdsel.workflow.request import Request


def _band(text: str, names: Collection[str | None]) -> float | str | tuple[float, float]:
    """A name in the catalogue comes first, even if it looks like a number."""
    center, colon, width = text.partition(":")
    try:
        if text not in names:
            return (float(center), float(width)) if colon else float(center)
    except ValueError:
        pass  # the estimator lists the names that there are
    return text


def _catalogue(path: Path, options: ReadOptions) -> pd.DataFrame:
    cells = read_reference(path, options)
    decimal, table = decimal_of(cells, options), cells.where(cells != "")
    for title in (x for x in cells if x.lower() != "name"):
        table[title] = typed_column(cells[title].to_numpy(), decimal, options.thousands)
    return table


def filter_options(request: Request) -> dict[str, object]:
    """The keywords of a tuned estimator, for those that were given."""
    options = request.given("filter_instrument", "noise")
    names: list[str | None] = []
    if widths := request.bandwidth:
        options["bandwidth"] = widths[0] if len(widths) == 1 else list(widths)
    if (path := request.catalogue) is not None:
        with blaming(path):
            table = _catalogue(path, ReadOptions(decimal=request.reading.get("decimal")))
            options["catalogue"], names = table, [band.name for band in read_catalogue(table)]
    if request.include:
        options["include"] = [_band(text, names) for text in request.include]
    return options
