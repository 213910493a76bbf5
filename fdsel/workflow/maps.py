"""Predicting an image cube, which gives a map."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fdsel.io.cubes import map_contents, map_paths
from fdsel.io.maps import coded
from fdsel.io.strips import by_strips
from fdsel.workflow.inputs import Tell
from fdsel.workflow.outputs import OutputFile


def _files(output: OutputFile) -> list[Path]:
    """A link is followed first, since ENVI's two files must lie side by side."""
    place = output.place()
    if place.suffix.lower() not in (".nc", ".hdr", ".img"):
        raise ValueError(
            f"An image gives a map, so {place.name} must end in .nc (NetCDF), or in .hdr or .img "
            "(ENVI). Choose another --out."
        )
    paths = map_paths(place)
    if len(paths) > 1 and (bare := place.with_suffix("")).is_file():
        raise ValueError(f"{paths[0]} would pass for the header of {bare}. Choose another --out.")
    return paths


def predict_map(
    apply: Callable[[xr.DataArray], xr.Dataset],
    cube: xr.DataArray,
    labels: Sequence[object],
    output: OutputFile,
    tell: Tell,
) -> pd.DataFrame:
    """Write the map, and count its pixels. `labels` are all that a classifier can predict."""
    paths = _files(output)
    output.check(paths)

    def numbers(strip: xr.DataArray) -> xr.Dataset:
        result = apply(strip)
        named = [name for name in ("prediction", "nearest") if labels and name in result]
        result = result.assign({name: coded(result[name], labels) for name in named})
        return result.rename({x: str(x).replace("/", "_") for x in result})  # as in "pvalue_PE/PP"

    with by_strips(numbers, cube, paths[0].parent) as result:
        pixels, first = result["flagged"].size, result[next(iter(result))].to_numpy()
        masked = int(np.count_nonzero(np.isnan(first)))
        flagged = int(np.count_nonzero(result["flagged"])) - masked
        output.write_together(map_contents(result, paths[0]))
    if masked:
        tell(f"{masked} of {pixels} pixels lack a value, so they have no prediction.")
    if flagged:
        tell(f"{flagged} of {pixels} pixels are flagged as unlike the calibration set.")
    return pd.DataFrame([{"pixels": pixels, "masked": masked, "flagged": flagged}])
