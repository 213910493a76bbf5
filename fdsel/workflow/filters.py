"""A filter instrument's options, from the words of a command."""

from collections.abc import Collection, Sequence
from pathlib import Path

from fdsel.calibration.filters.catalogue import read_catalogue
from fdsel.io.options import ReadOptions
from fdsel.io.readers import blaming
from fdsel.io.reference import read_reference


def _band(text: str, names: Collection[str | None]) -> float | str | tuple[float, float]:
    """A name in the catalogue comes first, even if it looks like a number."""
    center, colon, width = text.partition(":")
    try:
        if text not in names:
            return (float(center), float(width)) if colon else float(center)
    except ValueError:
        pass  # the estimator lists the names that there are
    return text


def filter_options(
    bandwidth: Sequence[float], include: Sequence[str], catalogue: Path | None
) -> dict[str, object]:
    """The keywords of a tuned estimator, for those that were given."""
    options: dict[str, object] = {}
    names: list[str | None] = []
    if bandwidth:
        options["bandwidth"] = bandwidth[0] if len(bandwidth) == 1 else list(bandwidth)
    if catalogue is not None:
        with blaming(catalogue):
            table = read_reference(catalogue, ReadOptions())
            table = table.where(table != "")
            for column in (x for x in table if str(x).strip().lower() != "name"):
                table[column] = table[column].replace(r"(?<=\d),(?=\d)", ".", regex=True)
            names = [band.name for band in read_catalogue(table)]
        options["catalogue"] = table
    if include:
        options["include"] = [_band(text, names) for text in include]
    return options
