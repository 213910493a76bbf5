"""Which sheets of a workbook may hold spectra, beside summaries and reference values."""

from dataclasses import replace

import numpy as np

from fdsel.curves.labels import commonest_series
from fdsel.io.cells import is_numeric
from fdsel.io.channels import channel_series
from fdsel.io.dropping import Drop
from fdsel.io.options import ReadOptions
from fdsel.io.tables.evidence import is_axis_name, is_counter
from fdsel.io.tables.long_axis import TIME_WORD
from fdsel.io.tables.series import SHORTEST_CURVE, has_series
from fdsel.io.tables.structure import find_structure
from fdsel.io.tables.text import Text


def may_hold_spectra(options: ReadOptions, text: Text) -> bool:
    """A sheet that is in doubt counts, so that it is never passed over for another."""
    try:
        structure = find_structure(text, replace(options, drop=Drop()), [])
    except ValueError:
        return any(sum(map(is_numeric, row)) >= SHORTEST_CURVE for row in text.first_rows())
    header, column = structure.format.header, structure.axis_column
    if structure.orientation == "rows":
        return has_series(header) or bool(channel_series(header, None, options.channels))
    if column is None or is_axis_name(header[column]):
        return any(is_axis_name(title) or TIME_WORD.search(title) for title in header)
    labels = [row[column] for row in structure.rows[structure.format.skip :] if len(row) > column]
    positions = commonest_series(labels, structure.format.decimal)[1]
    positions = positions[~np.isnan(positions)]
    numbers_rows = is_counter(positions) and len(header) < SHORTEST_CURVE
    return len(positions) >= SHORTEST_CURVE and not numbers_rows
