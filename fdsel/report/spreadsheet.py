"""A linear model as a workbook with live formulas."""

import io
from typing import TYPE_CHECKING

import lazy_loader
import numpy as np
import pandas as pd

from fdsel.numerics.arrays import spread_rows
from fdsel.prediction.equation import Deviation, Formulas, Sum, formulas, way_back
from fdsel.prediction.predict import predict
from fdsel.prediction.reading import read_inputs
from fdsel.prediction.recipe import Recipe

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

openpyxl = lazy_loader.load("openpyxl")  # slow to import, and most fits write no workbook
_MOST_COLUMNS = 16_384  # of Excel
_MOST_EXAMPLES, _MOST_CELLS = 200, 40_000
_LEADING = ("sample", "prediction", "fdsel's prediction")
_TO_FILL = "FFF6D5"


def _letter(column: int) -> str:
    return str(openpyxl.utils.get_column_letter(column))


def _put(sheet: "Worksheet", row: int, column: int, value: object) -> None:
    """A number, or text that stays text even if it looks like a formula."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        sheet.cell(row, column, value)
    else:
        text = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub(" ", str(value))
        sheet.cell(row, column, text).data_type = "s"


def _span(columns: list[int], row: int, anchor: str = "") -> str:
    ends = (f"{anchor}{_letter(k)}{anchor}{row}" for k in (min(columns), max(columns)))
    return ":".join(ends)


def _formula(line: Sum | Deviation, number: int, place: dict[str, int], row: int) -> str:
    """A sum's weights stand in row `number` of the other sheet, in the columns of its terms."""
    columns = [place[term] for term in line.terms]
    if isinstance(line, Deviation):  # of all the inputs, or of all of one stage
        return f"=STDEVP({_span(columns, row)})"
    text = f"=Coefficients!$B${number}"
    if columns:
        text += f"+SUMPRODUCT({_span(columns, row)},Coefficients!{_span(columns, number, '$')})"
    return f"{text}/{_letter(place[line.divisor])}{row}" if line.divisor else text


def _prediction(recipe: Recipe, scores: list[int], first: int, row: int) -> str:
    """The scores' own rows of coefficients start at `first`, and hold the classes' labels."""
    if recipe.classes is None:
        cell = f"{_letter(scores[0])}{row}"
        return "=" + way_back(cell, recipe.numbers[0].transform, "^").upper().replace(" ", "")
    cells, labels = _span(scores, row), f"Coefficients!$C${first}:$C${first + len(scores) - 1}"
    return f"=INDEX({labels},MATCH(MAX({cells}),{cells},0))"


def _write_coefficients(
    sheet: "Worksheet", recipe: Recipe, written: Formulas, place: dict[str, int]
) -> None:
    labels = [] if recipe.classes is None else recipe.classes.tolist()
    classes = dict(zip(written.scores, labels, strict=False))
    for row, line in enumerate(written.lines, 2):
        _put(sheet, row, 1, line.name)
        if isinstance(line, Sum):
            _put(sheet, row, 2, line.constant)
            for term, weight in zip(line.terms, line.weights.tolist(), strict=True):
                _put(sheet, row, place[term], weight)
        if line.name in classes:
            _put(sheet, row, 3, classes[line.name])


def spreadsheet(recipe: Recipe, spectra: pd.DataFrame) -> bytes | None:
    """For a model of one response on curves, with some `spectra` as examples. None if too wide."""
    written = formulas(recipe)
    used = {term for line in written.lines for term in line.terms}
    inputs = [k for k, name in enumerate(written.inputs[0]) if name in used]
    names = [*(written.inputs[0][k] for k in inputs), *(line.name for line in written.lines)]
    if len(_LEADING) + len(names) > _MOST_COLUMNS:
        return None
    place = {name: k for k, name in enumerate(names, len(_LEADING) + 1)}
    book = openpyxl.Workbook()
    main, weights = book.active, book.create_sheet("Coefficients")
    main.title = "Predict"
    for sheet, leading in ((main, _LEADING), (weights, ("sum", "constant", "class"))):
        for column, name in enumerate([*leading, *names], 1):
            _put(sheet, 1, column, name)
            sheet.cell(1, column).font = openpyxl.styles.Font(bold=True)
            sheet.column_dimensions[_letter(column)].width = 18
        sheet.freeze_panes = "C2"
    _write_coefficients(weights, recipe, written, place)

    count = min(_MOST_EXAMPLES, _MOST_CELLS // len(names))
    spectra = spectra.iloc[spread_rows(len(spectra), count)]
    values = read_inputs(recipe, spectra, "the model").tables()[0][:, inputs].tolist()
    examples = zip(
        spectra.index, np.asarray(predict(recipe, spectra)).tolist(), values, strict=True
    )
    scores, first = [place[x] for x in written.scores], 2 + len(written.lines) - len(written.scores)
    fill = openpyxl.styles.PatternFill("solid", fgColor=_TO_FILL)
    for row, (sample, expected, given) in enumerate(examples, 2):
        _put(main, row, 1, sample)
        main.cell(row, 2, _prediction(recipe, scores, first, row))
        _put(main, row, 3, expected)
        for column, value in enumerate(given, len(_LEADING) + 1):
            main.cell(row, column, value).fill = fill
        for number, line in enumerate(written.lines, 2):
            main.cell(row, place[line.name], _formula(line, number, place, row))
    book.save(out := io.BytesIO())
    return out.getvalue()
