"""Tables and spectra as the content of a clean CSV or NetCDF file."""

from functools import partial

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some, split_label
from fdsel.io.escaping import escaped
from fdsel.io.spectra import Spectra
from fdsel.io.write import Content

_AXES = {"cm-1": "wavenumber", "nm": "wavelength", "um": "wavelength"}


def csv_text(table: pd.DataFrame) -> str:
    """The table without its index. Text that starts like a formula gets a leading apostrophe."""
    safe = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(escaped)
    )
    return str(safe.rename(columns=escaped).to_csv(index=False, lineterminator="\n"))


def _names_first(spectra: Spectra) -> pd.DataFrame:
    return spectra.table[sorted(spectra.table, key=lambda name: name != spectra.name_column)]


def _plain(position: float) -> float:
    return int(position) if float(position).is_integer() else float(position)


def spectra_csv(spectra: Spectra) -> str:
    """A row for each sample: its name, its other columns, then its values under plain labels.

    Several curves are labelled like temp_1.
    """
    table = _names_first(spectra)
    if len(spectra.frames) > 1:
        named = (
            frame.set_axis([f"{name}_{_plain(x)}" for x in frame.columns], axis=1)
            for name, frame in spectra.frames.items()
        )
        return csv_text(pd.concat([table, *named], axis=1))
    if clashes := [x for x in table if (part := split_label(x)) and part[0] == ("", "")]:
        raise ValueError(
            f"In a CSV file the columns {list_some(clashes)} would pass for part of the spectrum. "
            "Rename them, or write NetCDF."
        )
    if not table.shape[1]:  # without it, a reader cannot tell the labels from a first spectrum
        table = pd.DataFrame({"sample": np.arange(1, len(table) + 1)})
    # As numbers, since a text that starts with a minus would be escaped like a formula.
    labels = pd.Index(list(map(_plain, spectra.frame.columns)), dtype=object)
    return csv_text(pd.concat([table, spectra.frame.set_axis(labels, axis=1)], axis=1))


def spectra_netcdf(spectra: Spectra) -> Content:
    """The variable `spectra` of (sample, axis) with its units, and a variable for each column.

    Several curves get a variable and an axis each, under their names.
    """
    import xarray as xr

    dataset, several = xr.Dataset(), len(spectra.frames) > 1
    for title, frame in spectra.frames.items():
        axis_unit, signal_unit = map(frame.attrs.get, ("axis_unit", "signal_unit"))
        name, axis = title.replace("/", "_"), _AXES.get(axis_unit, "argvals")
        name, axis = (name, f"{name}_{axis}") if several else ("spectra", axis)
        attrs, axis_attrs = ({"units": unit} if unit else {} for unit in (signal_unit, axis_unit))
        dataset[name] = (("sample", axis), frame.to_numpy(), attrs)
        dataset.coords[axis] = (axis, frame.columns.to_numpy(), axis_attrs)
    for title, column in _names_first(spectra).items():
        name = str(title).replace("/", "_")  # a slash would start a group
        while name in dataset.variables:
            name += "_"
        is_text = column.dtype.kind not in "biufM"
        values = column.astype(object).fillna("").map(str).to_numpy(object) if is_text else column
        dataset[name] = ("sample", np.asarray(values))
    return partial(dataset.to_netcdf, engine="h5netcdf")
