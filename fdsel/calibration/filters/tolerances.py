"""What each band of a design is worth, and how far its centre may be off."""

import numpy as np
import pandas as pd

from fdsel.calibration.filters.design import Design
from fdsel.numerics.arrays import Array, spread_rows

_RISE = 0.1  # of the error, that a drift may add
_MOST_ROWS = 200
_ROUNDS = 3


def _drift(design: Design, slot: int, spectra: Array, squared_error: float) -> float:
    """The shift of one band that adds `_RISE` to the error; at most its width, or one channel."""
    bench, band = design.search.candidates.bench, design.filters[slot]
    readings = bench.read(spectra, design.filters)
    before, allowed = design.predictor.predict(readings), ((1 + _RISE) ** 2 - 1) * squared_error

    def harm(shift: float) -> float:
        readings[:, slot] = bench.read(spectra, [band], shift)[:, 0]
        return float(np.mean((design.predictor.predict(readings) - before) ** 2))

    most = max(band.width, bench.step)
    shift = most / 10
    for _ in range(_ROUNDS):  # the harm grows about as the square of the shift
        shift = min(most, shift * np.sqrt(allowed / max(harm(shift), harm(-shift), 1e-300)))
    return float(f"{shift:.2g}")


def band_table(design: Design, squared_error: float, unit: float) -> pd.DataFrame:
    """A row per band. `squared_error` is the design's, in units of `unit`."""
    search, bands, filters = design.search, design.bands, design.filters
    spectra = search.distillation.values[spread_rows(len(search.distillation.rows), _MOST_ROWS)]
    without = np.array([search.error(np.delete(bands, k)) for k in range(len(bands))])
    added = np.maximum(without - search.error(bands), 0)
    table = pd.DataFrame(
        {
            "center": [band.center for band in filters],
            "width": [band.width for band in filters],
            "loss": unit * (np.sqrt(squared_error + added) - np.sqrt(squared_error)),
            "drift": [_drift(design, k, spectra, squared_error) for k in range(len(bands))],
            "fixed": bands < search.candidates.fixed,
        }
    )
    if any(band.name for band in filters):
        table["name"] = [band.name or "" for band in filters]
    return table


def shared_band_table(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Of several responses on the same bands: a `loss` for each, and the least `drift`."""
    table = next(iter(tables.values())).drop(columns="loss")
    table["drift"] = np.min([single["drift"] for single in tables.values()], axis=0)
    return table.assign(**{f"loss_{name}": single["loss"] for name, single in tables.items()})
