"""The parts of a linear or additive prediction."""

import numpy as np
import pandas as pd

from fdsel.curves.options import check_range
from fdsel.numerics.arrays import Array
from fdsel.prediction.curve_head import CurveHead
from fdsel.prediction.heads import ClassHead, Head, as_line
from fdsel.prediction.intervals import student
from fdsel.prediction.layout import Input
from fdsel.prediction.terms import Additive, LinearTerm

_GRID = 100


def effect(head: Head, x: Array, columns: slice) -> Array:
    """The part of the link from the features x in `columns`: (n, 1), or (n, classes) past two."""
    design, line, span = as_line(head.function, x, columns)
    part = design @ line.slopes[span]
    if part.shape[1] > 1 and isinstance(head, ClassHead) and head.logits is not None:
        return part @ head.logits.slopes
    return head.link_unit * part


def straight_slopes(head: Head, columns: slice) -> Array | None:
    """The link's slope in each of those features; None unless there is one, and it is constant."""
    width = columns.stop - columns.start
    if isinstance(head.function, Additive) and not all(
        isinstance(term, LinearTerm) for term in head.function.terms[columns]
    ):
        return None
    _, line, span = as_line(head.function, np.zeros((1, width)), columns)
    if line.slopes.shape[1] > 1:
        return None
    terms = head.function.terms[columns] if isinstance(head.function, Additive) else ()
    scales = [term.scale for term in terms if isinstance(term, LinearTerm)] or 1.0
    return head.link_unit * line.slopes[span, 0] / scales


def effect_table(
    head: Head, x: Array, columns: slice, level: float, source: Input | None = None
) -> pd.DataFrame:
    """`effect`, `lower` and `upper`; past two classes, the effect on each class instead.

    The index is a grid over x, a factor's levels, or the leading score of each curve or block.
    For a curve as the response, its second level is that curve's axis.
    """
    check_range("level", level, 0.01, 0.9999)
    if source is not None and source.levels is not None:
        x, rows = np.arange(len(source.levels))[:, None], pd.Index(source.levels, name="level")
    elif source is not None and source.layout is not None:
        x = x[np.argsort(x[:, 0])]
        rows = pd.Index(x[:, 0], name="leading score")
    else:
        x = np.linspace(x.min(), x.max(), _GRID)[:, None]
        rows = pd.Index(x[:, 0], name="value")
    part = effect(head, x, columns)
    if isinstance(head, ClassHead) and part.shape[1] > 1:
        return pd.DataFrame(part, rows, head.classes)
    (design, _, span), half = as_line(head.function, x, columns), np.full(len(x), np.nan)
    if head.uncertainty is not None:
        error = head.link_unit * head.uncertainty.error(design, span)
        half = student(level, head.uncertainty.df) * error
    if isinstance(head, CurveHead):
        rows = pd.MultiIndex.from_product([rows, head.points])
        half = np.outer(half, head.spread).ravel()
    middle = part.ravel()
    return pd.DataFrame({"effect": middle, "lower": middle - half, "upper": middle + half}, rows)
