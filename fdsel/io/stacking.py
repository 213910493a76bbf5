"""Files that hold other samples of the same curves, one below the other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from fdsel.io.grids import is_near, stacked, stacked_in_place
from fdsel.io.join import as_texts
from fdsel.io.options import option
from fdsel.io.reading import Reading, some_notes
from fdsel.io.spectra import Spectra, frame_of, is_running, name_column

STACK = f"If they hold different samples of one curve, pass {option('stack', True)}."


def _reading(frame: pd.DataFrame) -> Reading:
    units = frame.attrs.get("axis_unit"), frame.attrs.get("signal_unit")
    return Reading(frame.to_numpy(), frame.columns.to_numpy(), [], [], *units)


def are_alike(files: Sequence[Spectra]) -> bool:
    """Whether all have the same curves, on the same axes, and the same other columns."""
    first, *others = files
    return all(
        (list(x.frames), set(x.table)) == (list(first.frames), set(first.table)) for x in others
    ) and all(
        frame.columns.equals(columns := x.frames[name].columns)
        or is_near(columns.to_numpy(), frame.columns.to_numpy())
        for x in others
        for name, frame in first.frames.items()
    )


def _keys(spectra: Spectra, columns: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(as_texts(spectra.table[title]) for title in columns), strict=True))


def hold_other_samples(files: Sequence[Spectra], names: str | None) -> bool:
    """By their names and their other columns; where those say nothing, by their counts."""
    first = files[0]
    name = names if names in first.table else first.name_column
    titles = [x for x in first.table if not all(is_running(file.table[x]) for file in files)]
    keys = [_keys(x, [title for title in titles if title != name]) for x in files]
    telling = all(len(set(file)) > max(len(file) / 2, 1) for file in keys)
    pairs = combinations(map(set, keys), 2)
    if telling and any(len(a & b) > min(len(a), len(b)) / 2 for a, b in pairs):
        return False
    if name is not None and name in titles:
        every = [set(_keys(x, [name])) for x in files]
        return sum(map(len, every)) == len(set().union(*every))
    counts = {len(x.frame) for x in files}
    return telling or len(counts) > 1 or counts == {1}


def _table(files: Sequence[Spectra | ValueError], titles: Sequence[str]) -> pd.DataFrame:
    tables = []
    for file, title in zip(files, titles, strict=True):
        table = file.table if isinstance(file, Spectra) else pd.DataFrame(index=range(1))
        name = file.name_column if isinstance(file, Spectra) else None
        if name is not None and len(table) > 1 and is_running(table[name]):
            # Numbers that start again in each file would pass for replicates.
            table = table.assign(**{name: [f"{title}:{x}" for x in table[name]]})
        tables.append(table)
    whole, sizes = pd.concat(tables, ignore_index=True), list(map(len, tables))
    # As a title, "file" says that the column names the samples.
    if (origin := "file" if max(sizes) == 1 else "source") not in whole:
        whole[origin] = np.repeat(titles, sizes)
    return whole


def one_below_another(
    files: Sequence[Spectra | ValueError], titles: Sequence[str], keep_spoiled: bool
) -> Spectra:
    """With `keep_spoiled`, a file that was not read keeps a row of missing values."""
    read = {title: x for title, x in zip(titles, files, strict=True) if isinstance(x, Spectra)}
    if errors := [x for x in files if isinstance(x, ValueError) and not (keep_spoiled and read)]:
        raise errors[0]
    (title, first), frames = next(iter(read.items())), {}
    notes = [f"{title}: {note}" for title, file in read.items() for note in file.notes]
    if odd := [name for name, file in read.items() if set(file.frames) != set(first.frames)]:
        raise ValueError(f"{odd[0]} holds other curves than {title}, so they cannot be stacked.")
    for name in first.frames:
        parts = [_reading(x.frames[name]) if isinstance(x, Spectra) else x for x in files]
        sound = [part for part in parts if isinstance(part, Reading)]
        whole = stacked_in_place(parts, titles) if keep_spoiled else stacked(sound, titles)
        frames[name] = frame_of(whole)
        notes += [note for note in whole.notes if note not in notes]
    table = _table(files, titles)
    notes.append(f"Stacked the {len(table)} samples of {len(files)} files.")
    formats = ", ".join(dict.fromkeys(str(file.format) for file in read.values()))
    described = tuple(some_notes(notes)), name_column(table), formats, first.orientation
    return Spectra(next(iter(frames.values())), table, *described, frames)
