"""Reading a file without the columns that `--drop` names."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fdsel.curves.labels import format_position, near_matches, split_label
from fdsel.io.read import read_spectra
from fdsel.io.spectra import Spectra
from fdsel.numerics.arrays import Array

Reading = dict[str, Any]  # the keywords of `read_spectra`
_FAR = 20  # times the steps nearby


def _channel(name: str, axis: Array) -> Array:
    """Which position a label such as 1450, X1450 or 1450 nm stands for; batch2 stands for none."""
    parts = split_label(name)
    position = parts[1] if parts and parts[0][0].lower() in ("", "x") else np.nan
    return np.isclose(axis, position, rtol=1e-9, atol=0)


def _ends_in_a_stray(axis: Array) -> bool:
    steps = np.diff(axis)
    return len(axis) >= 8 and any(end[0] > _FAR * end[1:6].max() for end in (steps, steps[::-1]))


def _read(path: Path, reading: Reading, drop: Sequence[str], known: Sequence[float]) -> Spectra:
    try:
        return read_spectra(path, **reading)
    except ValueError as refusal:
        if reading.get("span") or not (known or any(map(split_label, drop))):
            raise
        # A label far from the axis is refused unless a span takes it in. It may be one to drop,
        # or one of a model's scattered channels.
        everything: Reading = {**reading, "span": (-math.inf, math.inf)}
        try:
            read = read_spectra(path, **everything)
        except ValueError:
            raise refusal from None
        kept = axis = read.frame.columns.to_numpy()
        for name in drop:
            kept = kept[~_channel(name, kept)]
        all_known = all(np.isclose(position, known, rtol=1e-4).any() for position in kept)
        if all_known or (len(kept) < len(axis) and not _ends_in_a_stray(kept)):
            return read
        raise refusal


def read_without(
    path: Path, reading: Reading, drop: Sequence[str], required: bool, known: Sequence[float]
) -> Spectra:
    """The file, less some other columns or channels. Unless `required`, it need not have them.

    `known` are positions that belong to the spectrum, however far they lie from the others.
    """
    read = _read(path, reading, drop, known)
    for name in dict.fromkeys(drop):
        axis = read.frame.columns.to_numpy()
        if name in read.table:
            read.table = read.table.drop(columns=name)
            read.name_column = None if read.name_column == name else read.name_column
        elif (channel := _channel(name, axis)).any():
            read.frame = read.frame.loc[:, ~channel]
        elif required:
            hint = near_matches(name, [*read.table, *map(format_position, axis)])
            if split_label(name):
                hint += " A channel goes by its number alone."
            raise ValueError(f"{path} has no column {name!r} to drop. {hint}")
        else:
            continue
        read.notes = (*read.notes, f"Left out the column {name!r}.")
    if not read.frame.shape[1]:
        raise ValueError(f"--drop leaves no spectrum in {path}. Drop fewer columns.")
    return read
