"""Missing values in the files: which rows are left out, and what is filled."""

from collections.abc import Hashable, Sequence

import numpy as np

import fdsel
from fdsel.curves.gridding import read_gridded
from fdsel.curves.irregular import refuse_infinite
from fdsel.curves.labels import list_some
from fdsel.io.readers import blaming
from fdsel.io.reading import SPECTRUM
from fdsel.workflow.inputs import Dataset

_EVEN = 0.01  # of a step
_MOST_POINTS = 101


def leave_out_empty(data: Dataset) -> None:
    """A row without a value in any curve teaches nothing about them."""
    empty = np.all([frame.isna().all(axis=1) for frame in data.curves.values()], axis=0)
    if empty.all():
        raise ValueError(f"{data.path}: The curves hold no values at all.")
    if empty.any():
        data.note(
            f"Left out {empty.sum()} row(s) of {data.path.name} without any value of a curve: "
            f"{list_some(data.spectra.index[empty].tolist())}."
        )
        data.keep(~empty, "no value of any curve")


def note_holes(data: Dataset, columns: Sequence[str] = (), *, refuse_inf: bool = True) -> bool:
    """Say how much of the curves and these columns is filled; and whether anything is."""
    noted = False
    for name, frame in data.curves.items():
        if refuse_inf:
            with blaming(data.path):
                refuse_infinite(frame.to_numpy(), frame.columns.to_numpy(), frame.index)
        if (holes := frame.isna().to_numpy()).any():
            noted, what = True, "the spectra" if name == SPECTRUM else repr(name)
            data.note(
                f"Filled {holes.sum():,} of the {holes.size:,} values of {what} "
                f"({100 * holes.mean():.2g}%), in {holes.any(axis=1).sum()} of {len(holes)} rows "
                f"of {data.path.name}."
            )
    counts = {name: data.values(name, None).isna().sum() for name in columns}
    if lacking := [f"{count} of {name!r}" for name, count in counts.items() if count]:
        data.note(f"Filled missing values by the median or commonest level: {', '.join(lacking)}.")
    return noted or bool(lacking)


def filler(data: Dataset, *, mixed: bool) -> "fdsel.Resample":
    """Sparse curves get an even grid, as times at which nobody came are no gap in their axis."""
    grids: dict[Hashable, int] = {}
    for name, frame in data.curves.items():
        steps = np.diff(axis := frame.columns.to_numpy())
        if len(steps) and np.ptp(steps) > _EVEN * steps.min() and read_gridded(frame).reach is None:
            grids[name] = int(min(np.round(np.ptp(axis) / steps.min()) + 1, _MOST_POINTS))
    return fdsel.Resample(grid=(grids or None) if mixed else next(iter(grids.values()), None))
