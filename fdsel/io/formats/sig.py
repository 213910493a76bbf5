"""Spectra Vista .sig: settings, then wavelength, reference, target and reflectance."""

import re
from pathlib import Path

from fdsel.io.decoding import decode
from fdsel.io.formats.binary import damaged
from fdsel.io.formats.columns import number_columns
from fdsel.io.options import ReadOptions, chosen_signal
from fdsel.io.reading import Reading

MAGIC = rb"(?:\xef\xbb\xbf)?(?:/\*\*\* Spectra Vista (?:SIG Data|HR-\d)|///GER )"
_DATA = re.compile(r"^data\s*=.*\n", re.MULTILINE)
_SIGNALS = ["reference", "target", "reflectance"]


def read_sig(path: Path, options: ReadOptions) -> Reading:
    """The reflectance, in percent."""
    text, _ = decode(path.read_bytes(), options.encoding)
    if text.startswith("///GER"):
        raise ValueError(
            "It is in GER's older format, whose columns do not say which is the target. Export "
            "the reflectance as CSV."
        )
    if not (head := _DATA.search(text)):
        raise damaged("SIG", "it has no line 'data='")
    table = number_columns("SIG", text, head.end())
    if table.shape[1] != 1 + len(_SIGNALS):
        raise damaged("SIG", f"it has {table.shape[1]} columns, not 4")
    if not text[-1].isspace() and not re.search(r"[.,]\d\d+$", text[-9:]):
        raise damaged("SIG", "its last line is cut short")
    name = chosen_signal(options, _SIGNALS, "reflectance")
    note = f"Read the {name}, of the columns {', '.join(_SIGNALS)}."
    unit = "% reflectance" if name == "reflectance" else None
    values = table[:, 1 + _SIGNALS.index(name)].copy()
    return Reading(values[None], table[:, 0].copy(), [], [note], "nm", unit)
