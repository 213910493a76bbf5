"""PerkinElmer's binary .sp: a description, then blocks that each give their kind and size."""

from pathlib import Path

from fdsel.io import units
from fdsel.io.formats.binary import Binary, even_axis
from fdsel.io.options import ReadOptions
from fdsel.io.reading import Reading

MAGIC = b"PEPE"
_FIRST_BLOCK, _DATA_SET = 44, 120
_RANGE, _COUNT, _X_LABEL, _Y_LABEL, _VALUES = 35698, 35701, 35703, 35704, 35708


def _blocks(file: Binary, at: int, end: int) -> dict[int, tuple[int, int]]:
    """Where the content of each kind of block starts and ends."""
    blocks: dict[int, tuple[int, int]] = {}
    while at + 6 <= end and _DATA_SET not in blocks:
        kind, size = file.fields(at, "HI")
        file.require(at + 6, size)
        blocks.setdefault(kind, (at + 6, at + 6 + size))
        at += 6 + size
    return blocks


def read_sp(path: Path, options: ReadOptions) -> Reading:
    """The one spectrum of a "2D constant interval" data set."""
    file = Binary.of(path, "PerkinElmer SP")
    outer = _blocks(file, _FIRST_BLOCK, len(file.data))
    members = _blocks(file, *outer[_DATA_SET]) if _DATA_SET in outer else {}
    if not {_RANGE, _COUNT, _VALUES} <= members.keys():
        raise ValueError(
            f"It is a PerkinElmer file ({file.text(4, 40)!r}) without a single spectrum, or it is "
            "damaged. Export it as .sp, JCAMP-DX or CSV."
        )
    at = {kind: start + 2 for kind, (start, _) in members.items()}  # past the code of its type

    def label(kind: int) -> str:
        return file.text(at[kind] + 2, *file.fields(at[kind], "H")) if kind in at else ""

    (count,), (size,) = file.fields(at[_COUNT], "I"), file.fields(at[_VALUES], "I")
    if size != 8 * count or at[_VALUES] + 4 + size > members[_VALUES][1]:
        raise file.damaged(f"it declares {count:,} points, but holds {size // 8:,}")
    values = file.numbers(at[_VALUES] + 4, "f8", count)
    first, last = file.fields(at[_RANGE], "2d")
    return Reading(
        values[None],
        even_axis(file.format, first, last, count),
        axis_unit=units.axis_unit(label(_X_LABEL)),
        signal_unit=units.stated_signal_unit(label(_Y_LABEL)),
    )
