"""JCAMP-DX's ##CONCENTRATIONS=, which lists (name, concentration, unit) for each component."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.io.cells import NUMBER
from fdsel.io.reading import Columns

_GROUP = re.compile(r"\(((?:[^()]|\([^()]*\))*)\)")
# Names such as 1,2-dioxane hold commas, and so do the numbers of some writers.
_ENTRY = re.compile(rf"(?P<name>.+?) ?, ?(?P<value>{NUMBER.pattern}|\??) ?(?:,(?P<unit>[^,]*))?")
_QUOTES = " <>\"'"


def concentration_columns(records: Sequence[str], notes: list[str]) -> Columns:
    """A column for each component, from one record for each spectrum."""
    amounts: dict[tuple[str, str], dict[int, float]] = {}
    unread = []
    for row, record in enumerate(records):
        for group in _GROUP.findall(record):
            if not (entry := _ENTRY.fullmatch(group)):
                unread += [group] if "," in group else []  # or it is the heading, (NCU)
            elif value := entry["value"].strip("?"):
                component = entry["name"].strip(_QUOTES), (entry["unit"] or "").strip(_QUOTES)
                amounts.setdefault(component, {})[row] = float(value.replace(",", "."))
    names = [name for name, _ in amounts]
    described = [f"{name} ({unit})" if unit else name for name, unit in amounts]
    if amounts:
        notes.append(f"Read the concentrations of {list_some(described, 12)}.")
    if unread:
        notes.append(f"Left out the concentrations {list_some(unread)}, which are not numbers.")
    rows = np.arange(len(records))
    return [
        (name if names.count(name) == 1 else title, pd.Series(values).reindex(rows))
        for name, title, values in zip(names, described, amounts.values(), strict=True)
    ]
