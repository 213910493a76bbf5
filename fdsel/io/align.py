"""Which rows of two files are the same sample. Whatever both files hold must agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.io.join import FILE_EXTENSION, as_texts, holds_names
from fdsel.io.options import option
from fdsel.io.spectra import is_running, name_column
from fdsel.numerics.arrays import Array, Indices

_ROUNDING = 1e-6  # relative; NetCDF often keeps single precision
Pair = tuple[str, str]  # a column of each table


@dataclass(frozen=True)
class Side:
    """The other columns of a file, under its `title`."""

    title: str
    table: pd.DataFrame

    def cells(self, column: str) -> Array:
        """As text. One sample's files may be of different formats."""
        texts = as_texts(self.table[column])
        return np.array([FILE_EXTENSION.sub("", x) for x in texts] if column == "file" else texts)

    def names_samples(self, column: str) -> bool:
        """Whether the column holds names, and not measurements or row numbers."""
        single = self.table[[column]]
        return name_column(single) is not None and holds_names(column, single[column])


def _differing(first: Side, second: Side, pair: Pair, rows: Indices) -> Indices:
    """The rows of the first in which the pair disagrees."""
    ours, theirs = first.table[pair[0]], second.table[pair[1]]
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if "f" in kinds and kinds <= set("iuf"):
        ours, theirs = ours.to_numpy(float), theirs.to_numpy(float)[rows]
        whole = (ours == ours.round()) & (theirs == theirs.round())  # codes are exact
        close = np.isclose(ours, theirs, _ROUNDING, 0, equal_nan=True)
        return np.flatnonzero(np.where(whole, ours != theirs, ~close))
    return np.flatnonzero(first.cells(pair[0]) != second.cells(pair[1])[rows])


def _disagreement(first: Side, second: Side, pairs: list[Pair], rows: Indices) -> str | None:
    for ours, theirs in pairs:
        if len(wrong := _differing(first, second, (ours, theirs), rows)):
            one, other = first.cells(ours)[wrong[0]], second.cells(theirs)[rows[wrong[0]]]
            return (
                f"{ours!r} differs for {len(wrong)} of {len(rows)} samples: for number "
                f"{wrong[0] + 1} it is {str(one)!r} in {first.title}, but {str(other)!r} in "
                f"{second.title}"
            )
    return None


def _name_pair(first: Side, second: Side, asked: str | None) -> Pair | None:
    """The columns that name the samples in each, whatever their titles."""
    ours, theirs = (asked if asked in x.table else name_column(x.table) for x in (first, second))
    if ours is None or theirs is None:
        return None
    if asked == ours == theirs:
        return ours, theirs
    both = [x for x in (ours, theirs) if x in first.table and x in second.table]
    for pair in [*((x, x) for x in both), (ours, theirs)]:
        if first.names_samples(pair[0]) and second.names_samples(pair[1]):
            return pair
    return None


def _keys(side: Side, columns: list[str]) -> pd.Index:
    return pd.Index([", ".join(row) for row in zip(*map(side.cells, columns), strict=True)])


def _by_key(first: Side, second: Side, key: list[Pair], lookup: bool) -> Indices | None:
    """None unless the key tells the second's rows apart. A `lookup` may serve several rows."""
    ours, theirs = _keys(first, [x for x, _ in key]), _keys(second, [x for _, x in key])
    if not theirs.is_unique or "" in theirs or not (lookup or ours.is_unique):
        return None
    rows = np.asarray(theirs.get_indexer(ours))
    lacking = [
        (second, ours[rows < 0].unique()),
        (first, [] if lookup else theirs.difference(ours)),
    ]
    for side, names in lacking:
        if len(names):
            raise ValueError(
                f"{first.title} and {second.title} do not hold the same samples: by "
                f"{list_some([x for x, _ in key])}, {side.title} lacks {list_some(list(names))}. "
                "Give every sample a row in each; a curve's cells may be empty. Only a table under "
                f"{option('reference', 'FILE')} may lack rows."
            )
    return rows


def _refuse(first: Side, second: Side, cause: str) -> ValueError:
    return ValueError(
        f"{first.title} and {second.title} cannot be joined: {cause}. They need the same samples, "
        "in one order or with a column of names in each. A column that is meant to differ needs "
        "another title, or drop (--drop)."
    )


def matching_rows(
    first: Side, second: Side, asked: str | None, *, plain: bool
) -> tuple[Array, str]:
    """For each row of the first, that of the second; and how they were matched, in words.

    A `plain` table, without curves, may have spare rows, and one row for several scans.
    """
    pairs = [(title, title) for title in first.table if title in second.table]
    names, cause = _name_pair(first, second, asked), None
    if names is not None and names not in pairs:
        if np.isin(first.cells(names[0]), second.cells(names[1])).any():
            pairs.insert(0, names)
        elif all(is_running(first.table[title]) for title, _ in pairs):
            shown = (list_some(x.cells(y), 2) for x, y in zip((first, second), names, strict=True))
            raise _refuse(first, second, "no name is in both ({} against {})".format(*shown))
    rows, titles = np.arange(len(first.table)), [title for title, _ in pairs]
    if len(rows) != len(second.table):
        cause = f"they hold {len(rows)} and {len(second.table)} samples"
    elif (cause := _disagreement(first, second, pairs, rows)) is None:
        proof = f"they agree in {list_some(titles)}"
        return rows, f"row by row; {proof if pairs else 'no shared column confirms that order'}"
    # Row numbers always match, so they are no key.
    exact = [x for x in pairs if x == names or not is_running(first.table[x[0]])]
    whole = [x for x in exact if x == names or first.table[x[0]].dtype.kind != "f"]
    if names in pairs:
        keys = [[names], *([names, x] for x in whole if x != names), whole]
        keys.sort(key=lambda key: not _keys(second, [x for _, x in key]).is_unique)
    else:  # other columns identify a row only if both files have just the same ones
        keys = [pairs] if exact and len(rows) == len(second.table) else []
    for key in keys:
        if names not in pairs and set(_keys(first, titles)) != set(_keys(second, titles)):
            break
        if (matched := _by_key(first, second, key, plain and names in key)) is not None:
            counters = [x for x in pairs if x not in key and is_running(second.table[x[1]])]
            checked = [x for x in pairs if x not in counters or x in exact]
            if cause := _disagreement(first, second, checked, matched):
                break
            return matched, f"by {list_some([x for x, _ in key])}"
    else:
        cause = cause or "no column tells their rows apart"
    raise _refuse(first, second, str(cause))
