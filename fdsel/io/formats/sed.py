"""Spectral Evolution .sed: settings, then titled columns."""

import re
from pathlib import Path

from fdsel.curves.labels import list_some
from fdsel.io import units
from fdsel.io.decoding import decode
from fdsel.io.formats.binary import damaged
from fdsel.io.formats.columns import number_columns
from fdsel.io.options import ReadOptions, chosen_signal, option
from fdsel.io.reading import Reading

MAGIC = rb"(?s)(?:\xef\xbb\xbf)?(?=Comment:|Version:).*[\r\n]Columns \[\d+\]:\s+Data:"
_TITLES = re.compile(r"^Data:\s*\n(.*)\n", re.MULTILINE)
_CHANNELS = re.compile(r"^Channels:\s*(\d{1,9})", re.MULTILINE)
_PREFERRED = ("Reflect", "Tgt./Ref", "Trans", "Abs", "(Target)")


def read_sed(path: Path, options: ReadOptions) -> Reading:
    """The reflectance; or the target's signal in a direct measurement."""
    text, _ = decode(path.read_bytes(), options.encoding)
    if not (head := _TITLES.search(text)):
        raise damaged("SED", "no titles follow 'Data:'")
    titles = [title.strip() for title in head[1].strip().split("\t")]
    table = number_columns("SED", text, head.end())
    if "Wvl" not in titles or len(titles) != table.shape[1]:
        raise damaged("SED", f"its {table.shape[1]} columns are titled {list_some(titles)}")
    if (channels := _CHANNELS.search(text, 0, head.start())) and int(channels[1]) != len(table):
        raise damaged("SED", f"it declares {channels[1]} channels, but holds {len(table)}")
    if not text[-1].isspace() and len({len(line) for line in text.rsplit("\n", 2)[1:]}) > 1:
        raise damaged("SED", "its last line is cut short")
    signals = [title for title in titles if title not in ("Wvl", "Chan.#")]
    results = (title for word in _PREFERRED for title in signals if word in title)
    name = chosen_signal(options, signals, next(results, signals[0] if len(signals) == 1 else ""))
    if not name:
        raise ValueError(
            f"None of its columns {list_some(titles)} is a result. "
            f"Choose one, as in {option('signal', titles[-1])}."
        )
    others = [title for title in signals if title != name]
    notes = [f"Read {name!r}, and left out {list_some(others)}."] if others else []
    unit = units.signal_unit(name.replace("Tgt./Ref.", "Reflectance"))
    values, axis = table[:, titles.index(name)].copy(), table[:, titles.index("Wvl")].copy()
    return Reading(values[None], axis, [], notes, "nm", unit, block=unit or name)
