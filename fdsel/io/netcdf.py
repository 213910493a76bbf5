"""Spectra from NetCDF."""

from pathlib import Path

import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.read import as_floats, axis_dimension, read_layout
from fdsel.io.options import ReadOptions, check_bytes, option
from fdsel.io.spectra import Spectra, assemble


def read_netcdf(path: Path, options: ReadOptions) -> Spectra:
    """The one two-dimensional variable, and every variable along its samples."""
    import xarray as xr

    try:
        data = xr.open_dataset(path, create_default_indexes=False)
    except (OSError, ValueError, TypeError, IndexError) as error:
        raise ValueError("It cannot be opened as NetCDF. Save it again.") from error
    with data:
        check_bytes(data.nbytes, "It unpacks to")
        found = [str(name) for name, variable in data.data_vars.items() if variable.ndim == 2]
        chosen = [name for name in found if options.signal in (None, name)]
        if len(chosen) != 1:
            raise ValueError(
                f"It needs one variable of (sample, axis), and has {list_some(found) or 'none'}."
                + (f" Choose one, as in {option('signal', found[0])}." if found else "")
            )
        spectra = data[chosen[0]].load()
        along = axis_dimension(spectra)
        spectra = spectra.transpose(..., along).assign_coords({along: data[along].to_numpy()})
        per_sample = {str(k): v for k, v in data.variables.items() if v.dims == spectra.dims[:1]}
        names = sorted(per_sample, key=lambda name: name != spectra.dims[0])
        table = [(name, pd.Series(per_sample[name].to_numpy())) for name in names]
        return assemble(as_floats(spectra), read_layout(spectra).input_axis, table, [], str(along))
