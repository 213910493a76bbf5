"""Spectra as the content of a clean CSV or NetCDF file."""

from functools import partial

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some, split_label
from fdsel.io.spectra import Spectra
from fdsel.io.write import Content, csv_text


def _names_first(spectra: Spectra) -> pd.DataFrame:
    return spectra.table[sorted(spectra.table, key=lambda name: name != spectra.name_column)]


def spectra_csv(spectra: Spectra) -> str:
    """A row for each sample: its name, its other columns, then its values under plain labels."""
    table = _names_first(spectra)
    if clashes := [x for x in table if (part := split_label(x)) and part[0] == ("", "")]:
        raise ValueError(
            f"In a CSV file the columns {list_some(clashes)} would pass for part of the spectrum. "
            "Rename them, or write NetCDF."
        )
    if not table.shape[1]:  # without it, a reader cannot tell the labels from a first spectrum
        table = pd.DataFrame({"sample": np.arange(1, len(table) + 1)})
    # As numbers, since a text that starts with a minus would be escaped like a formula.
    positions = spectra.frame.columns.tolist()
    labels = pd.Index([int(x) if float(x).is_integer() else x for x in positions], dtype=object)
    return csv_text(pd.concat([table, spectra.frame.set_axis(labels, axis=1)], axis=1))


def spectra_netcdf(spectra: Spectra) -> Content:
    """The variable `spectra` of (sample, axis) with its units, and a variable for each column."""
    import xarray as xr

    axis = {"cm-1": "wavenumber", "nm": "wavelength", "um": "wavelength"}.get(
        spectra.axis_unit or "", "argvals"
    )
    axis_attrs = {"units": spectra.axis_unit} if spectra.axis_unit else {}
    attrs = {"units": spectra.signal_unit} if spectra.signal_unit else {}
    dataset = xr.Dataset(
        {"spectra": (("sample", axis), spectra.frame.to_numpy(), attrs)},
        {axis: (axis, spectra.frame.columns.to_numpy(), axis_attrs)},
    )
    for title, column in _names_first(spectra).items():
        name = str(title).replace("/", "_")  # a slash would start a group
        while name in dataset.variables:
            name += "_"
        is_text = column.dtype.kind not in "biufM"
        values = column.astype(object).fillna("").map(str).to_numpy(object) if is_text else column
        dataset[name] = ("sample", np.asarray(values))
    return partial(dataset.to_netcdf, engine="h5netcdf")
