"""Bruker OPUS, through the extra `instruments`."""

import struct
from pathlib import Path

import numpy as np

from fdsel.curves.extras import import_extra
from fdsel.curves.labels import list_some
from fdsel.io.formats.binary import Binary
from fdsel.io.options import ReadOptions, option
from fdsel.io.reading import Reading

MAGIC = b"\n\n\xfe\xfe"
_UNITS = {"a": "absorbance", "r": "reflectance", "t": "transmittance", "km": "Kubelka-Munk"}
_RESULT_BLOCKS = _UNITS | {
    "logr": "log-reflectance",
    "atr": "ATR",
    "ra": "Raman",
    "pas": "photoacoustic",
    "e": "emission",
}
_AXIS_UNITS = {"WN": "cm-1", "MI": "um", "NM": "nm"}


def _check_directory(file: Binary) -> None:
    """The library skips a block that is cut off, and another would be read in its place."""
    start, _, count = file.fields(12, "3i")
    file.require(start, 12 * count)
    for _, words, at in struct.iter_unpack("<3i", file.data[start : start + 12 * count]):
        if at > 0:
            file.require(at, 4 * words)


def _chosen_block(keys: list[str], signal: str | None) -> str:
    """The library's keys start with the kind, as in "a_2ch". "rf" is the background."""
    results = [key for kind in _RESULT_BLOCKS for key in sorted(keys) if key.split("_")[0] == kind]
    if (key := signal or next(iter(results), "")) in keys:
        return key
    remedy = "Compute one in OPUS, and save the file again."
    if results:
        remedy = f"Choose one, as in {option('signal', results[0])}."
    elif "sm" in keys:
        remedy += f" Or pass {option('signal', 'sm')} for the sample's single-channel spectrum."
    holds = list_some(keys, 12) or "none"
    raise ValueError(f"It holds the blocks {holds}, but no {key or 'result spectrum'}. {remedy}")


def read_opus(path: Path, options: ReadOptions) -> Reading:
    """The block named by `signal`, or else the first of `_RESULT_BLOCKS` in the file."""
    brukeropus = import_extra("brukeropus", "instruments")
    _check_directory(raw := Binary.of(path, "OPUS"))
    try:
        with np.errstate(all="ignore"):
            file = brukeropus.read_opus(path)
        keys = [*file.data_keys, *file.series_keys]
    except Exception as error:  # the library has no error type of its own
        raise raw.damaged("its blocks do not fit together") from error
    key = _chosen_block(keys, options.signal)
    block, name = getattr(file, key), _RESULT_BLOCKS.get(key, key)
    values = np.atleast_2d(block.y)
    if values.shape[1] != len(block.x):
        raise raw.damaged(f"its {name} block is shorter than its axis")
    others = [other for other in keys if other != key]
    note = f"Read the {name} block" + (
        f", and left out {list_some(others, 12)}." if others else "."
    )
    axis_unit = _AXIS_UNITS.get(block.params.dxu) if "dxu" in block.params.keys() else None  # noqa: SIM118
    unit = _UNITS.get(key.partition("_")[0])
    return Reading(values, block.x, [], [note], axis_unit, unit, block=unit or f"the {name} block")
