"""Bruker OPUS and Galactic SPC files, through the extra `instruments`."""

import logging
import struct
from pathlib import Path

import numpy as np

from fdsel.curves.extras import import_extra
from fdsel.curves.labels import list_some
from fdsel.io.options import ReadOptions, check_cells, option
from fdsel.io.spectra import Spectra, assemble

OPUS_MAGIC = b"\n\n\xfe\xfe"
_RESULT_BLOCKS = {"a": "absorbance", "r": "reflectance", "t": "transmittance", "ra": "Raman"}
_DAMAGED = "It cannot be read as {}, so it may be damaged. Export it again, or as CSV."


def read_opus(path: Path, options: ReadOptions) -> Spectra:
    """The block named by `signal`, or else the first of `_RESULT_BLOCKS` in the file."""
    brukeropus = import_extra("brukeropus", "instruments")
    try:
        file = brukeropus.read_opus(path)
        keys = [*file.data_keys, *file.series_keys]
    except Exception as error:  # the library has no error type of its own
        raise ValueError(_DAMAGED.format("OPUS")) from error
    key = options.signal or next((key for key in _RESULT_BLOCKS if key in keys), "")
    if key not in keys:
        raise ValueError(
            f"It holds the blocks {list_some(keys, 12) or 'none'}, "
            f"but no {key or 'result spectrum'}."
            + (f" Choose one, as in {option('signal', keys[0])}." if keys else "")
        )
    block, note = getattr(file, key), f"Read the {_RESULT_BLOCKS.get(key, key)} block."
    return assemble(np.atleast_2d(block.y), block.x, [], [note])


def read_spc(path: Path) -> Spectra:
    """Every spectrum in the file. They must share one axis."""
    spc_io = import_extra("spc_io", "instruments")
    logging.getLogger("spc_io").setLevel(logging.ERROR)  # it complains of every unset date
    with path.open("rb") as file:
        head = file.read(28).ljust(28)
        if head[1] == 0x4D:
            raise ValueError(
                "It has the old SPC layout (0x4D), which cannot be read. "
                "Save it in the new SPC format, or as CSV."
            )
        if head[1] != 0x4B:
            raise ValueError(_DAMAGED.format("SPC"))
        points, count = struct.unpack("<4xI16xI", head)
        check_cells(max(count, 1), 1 if head[0] & 0x40 else points)  # 0x40: an axis per spectrum
        file.seek(0)
        try:
            scans = list(spc_io.SPC.from_bytes_io(file))
            axis = scans[0].xarray
        except Exception as error:  # the library has no error type of its own
            raise ValueError(_DAMAGED.format("SPC")) from error
    if not all(np.array_equal(scan.xarray, axis) for scan in scans):
        raise ValueError("Its spectra lie on different axes. Export them on one grid.")
    return assemble(np.array([scan.yarray for scan in scans]), axis, [], [])
