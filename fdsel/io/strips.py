"""A cube's results, found strip by strip and kept on disk, so that it may have any size."""

import tempfile
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import xarray as xr

from fdsel.curves.progress import progress_bar
from fdsel.io.lazy import strip_rows
from fdsel.numerics.arrays import blocks


@contextmanager
def by_strips(
    function: Callable[[xr.DataArray], xr.Dataset], cube: xr.DataArray, folder: Path
) -> Iterator[xr.Dataset]:
    """`function`, which gives numbers or flags of (y, x), on the whole cube.

    The result is mapped from nameless files in `folder`: the system's own may lie in memory.
    """
    strips, files = blocks(len(cube), strip_rows(cube)), dict[Hashable, IO[bytes]]()
    with ExitStack() as stack:
        with progress_bar(None, len(strips), "Predicting") as bar:
            for rows in strips:
                result = function(cube.isel(y=rows).compute()).transpose("y", "x")
                for name, variable in result.items():
                    if name not in files:
                        files[name] = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                    files[name].write(variable.to_numpy().tobytes())
                    files[name].flush()
                bar.update()
        whole = xr.Dataset(coords=cube.isel(wavelength=0, drop=True).coords)
        for name, file in files.items():
            values = np.memmap(file, result[name].dtype, "r", shape=cube.shape[:2])
            whole[name] = (("y", "x"), np.asarray(values), result[name].attrs)
        yield whole
