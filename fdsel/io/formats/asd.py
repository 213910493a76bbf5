"""ASD FieldSpec and LabSpec files, versions 1 to 8."""

from pathlib import Path

import numpy as np

from fdsel.io.formats.binary import Binary, even_axis
from fdsel.io.options import ReadOptions, chosen_signal
from fdsel.io.reading import Reading
from fdsel.numerics.arrays import Array

MAGIC = rb"(?s)(?:ASD|asd|as[1-9]).{0,200}\x00.{0,200}\x00\x00"
_HEADER = 484
_NUMBER_TYPES = {0: "f4", 2: "f8"}
_RAW, _TRANSMITTANCE = 0, 6
_STORED_UNITS = {_RAW: "counts", 1: "reflectance", _TRANSMITTANCE: "transmittance", 8: "absorbance"}


def _white_reference(file: Binary, at: int, kind: str, count: int) -> Array | None:
    """It follows a flag, two times and a description."""
    taken, described = file.fields(at, "H16xH")
    white = file.numbers(at + 20 + described, kind, count)
    return white if taken and white.any() else None


def _exposure(file: Binary) -> str:
    """Counts compare only at the same settings, which change whenever the instrument optimises."""
    time, first_gain, second_gain = file.fields(390, "I42x2H")
    return f"counts at {time} ms with the SWIR gains {first_gain} and {second_gain}"


def read_asd(path: Path, options: ReadOptions) -> Reading:
    """The target over the white reference; or the stored spectrum if there is no reference."""
    file = Binary.of(path, "ASD")
    content, first, step, number_type, count = file.fields(186, "B4x2fB4xH")
    if number_type not in _NUMBER_TYPES:
        raise file.damaged(f"its numbers are of type {number_type}, not floating point")
    kind = _NUMBER_TYPES[number_type]
    target = file.numbers(_HEADER, kind, count)
    axis = even_axis("ASD", first, first + step * (count - 1), count)
    # Version 1 stores the result. Later ones store the detector's counts, whatever was displayed.
    if first_version := file.data[2:3] in b"Dd1":
        white, unit = None, _STORED_UNITS.get(content)
    else:
        white = _white_reference(file, _HEADER + count * int(kind[1]), kind, count)
        unit = "counts" if content == _RAW or white is not None else None
    if white is None:
        chosen_signal(options, ["target"], "target")
        block = (unit or "raw signal") if first_version and content != _RAW else _exposure(file)
        note = f"Read the stored spectrum ({block}): the file holds no white reference."
        return Reading(target[None], axis, [], [note], "nm", unit, block=block)
    ratio = "transmittance" if content == _TRANSMITTANCE else "reflectance"
    with np.errstate(all="ignore"):
        signals = {ratio: np.where(white != 0, target / white, np.nan)}
    signals |= {"target": target, "reference": white}
    name = chosen_signal(options, list(signals), ratio)
    unit, block = (ratio, ratio) if name == ratio else ("counts", _exposure(file))
    note = f"Read the {name} ({block})."
    note = "Divided the target by the white reference." if name == ratio else note
    return Reading(signals[name][None], axis, [], [note], "nm", unit, block=block)
