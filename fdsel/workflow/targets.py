"""Whether a target holds numbers or classes."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.response import one_spelling
from fdsel.io.cells import NUMBER, is_number
from fdsel.workflow.inputs import Dataset

_MOST_CODES = 10
_LIMIT = re.compile(
    r"([<>≤≥≦≧~≈]=?|less than|below|under|above|over)\s*([+-]?[.,]?\d|[lmd]\.?[odl]).*"
    r"|n\.? ?d\.?|b\.?[dq]\.?l\.?|b?l?lo[dq]|not detected|traces?",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(rf"({NUMBER.pattern})\s*((?:[^\W\d_]|[%‰°*±(]).*)")


def _disguised_numbers(cells: pd.Series) -> tuple[pd.Series, str] | None:
    """The cells that keep a column of measurements from being numbers, and what is wrong."""
    plain = np.array([is_number(cell) for cell in cells])
    limits = np.array([bool(_LIMIT.fullmatch(cell)) for cell in cells])
    parts = [_WITH_UNIT.fullmatch(cell) for cell in cells.mask(plain, "")]
    # Codes such as 1a, 1b, 2a, 2b have as many endings as numbers; measurements have fewer.
    amounts = {part[1] for part in parts if part} | set(cells[plain])
    measured = len(amounts) > len({part[2] for part in parts if part})
    units = np.array([measured and part is not None for part in parts])
    if np.mean(plain | limits | units) > 0.5:
        if limits.any() and cells.str.contains(r"\d").any():
            return cells[limits], "limits and not measurements: give each a number, or empty it"
        if units.any():
            return cells[units], "numbers with a unit or a remark: leave only the number"
    if cells[plain].nunique() > _MOST_CODES and not plain.all():
        return cells[~plain], "text among numbers: give each a number, or empty it"
    return None


def _refuse_disguised_numbers(data: Dataset, name: str) -> None:
    cells = data.values(name, False).dropna()
    if cells.dtype.kind in "iuf" or cells.empty:
        return
    if disguised := _disguised_numbers(cells.astype(str).str.strip()):
        wrong, cause = disguised
        raise ValueError(
            f"{data.path}: column {name!r} has {wrong.iloc[0]!r} for sample {wrong.index[0]!r}. "
            f"{len(wrong)} of its {len(cells)} values are such {cause}. If they do name classes, "
            "pass --task classification."
        )


def as_classes(y: pd.DataFrame) -> pd.DataFrame:
    """Labels as text; whole numbers without a decimal point."""
    return y.map(lambda x: f"{x:.15g}" if isinstance(x, float) else str(x))


def _is_classification(data: Dataset, y: pd.DataFrame, task: str | None) -> bool:
    """Whether to classify: text and two values are classes, and other numbers are numbers."""
    name, column = y.columns[0], y.iloc[:, 0]
    text = [k for k in y if y[k].dtype.kind not in "iuf"]
    if y.shape[1] > 1:
        if text or task == "classification":
            raise ValueError("Several targets must all be numbers. Fit classes on their own.")
        counts = ", ".join(f"{name} in {count} rows" for name, count in y.count().items())
        data.note(f"Regression on {y.shape[1]} responses: {counts}.")
        return False
    levels = np.sort(column.unique())
    few = len(levels) <= min(_MOST_CODES, len(y) / 4)
    codes = not text and few and levels[0] in (0, 1) and (np.diff(levels) == 1).all()
    if codes and len(levels) > 2 and task is None:
        raise ValueError(
            f"{data.path}: column {name!r} holds the whole numbers {levels[0]:g} to "
            f"{levels[-1]:g}, which may be amounts or the codes of classes. Pass --task regression "
            "or --task classification."
        )
    if not (task == "classification" if task else text or (few and len(levels) == 2)):
        data.note(f"Regression: {name} is a number, from {levels[0]:g} to {levels[-1]:g}.")
        return False
    if len(levels) > len(y) / 2:
        raise ValueError(
            f"{name!r} has {len(levels)} different values in {len(y)} rows, so it looks like "
            "names and not like classes. Choose another --target."
        )
    other = "" if text or task else " For numbers, pass --task regression."
    data.note(f"Classification: {name} has {len(levels)} classes ({list_some(levels)}).{other}")
    return True


def read_targets(
    data: Dataset, targets: Sequence[str], task: str | None, gaps: bool = False
) -> tuple[pd.DataFrame, bool]:
    """The responses of a calibration set, and whether they are classes."""
    if task is None:
        for name in targets:
            _refuse_disguised_numbers(data, name)
    y = data.responses(targets, task, gaps)
    for name in y.select_dtypes(exclude="number"):
        labels, note = one_spelling(y[name].to_numpy(object))
        if note:
            y = y.assign(**{name: labels})
            data.note(note)
    classify = _is_classification(data, y, task)
    return as_classes(y) if classify else y, classify
