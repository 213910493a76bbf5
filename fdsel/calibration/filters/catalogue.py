"""The filters that a design may choose from, as the user's options describe them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from fdsel.calibration.filters.optics import Bench, Filter
from fdsel.curves.labels import format_point, list_some, near_matches
from fdsel.curves.options import check_range
from fdsel.numerics.arrays import Array, Indices

Widths: TypeAlias = float | Sequence[float] | None
Fixed: TypeAlias = Sequence[float | str | tuple[float, float]] | None
Catalogue: TypeAlias = pd.DataFrame | Sequence[tuple[float, float]] | None

_PER_WIDTH = 4  # centres that are tried within one width
_NARROWEST = 0.5  # of the step: the spectra say nothing of finer detail
_SHAPES = "center and width, or name, position and response for measured curves"


@dataclass(frozen=True)
class Candidates:
    """The `filters` on offer. The first `fixed` are in every design."""

    bench: Bench
    filters: list[Filter]
    fixed: int
    noise: float

    @property
    def places(self) -> Indices:
        """A code for each filter's centre. Readings go by their centres, so these must differ."""
        return np.unique([band.center for band in self.filters], return_inverse=True)[1]


def _label(band: Filter) -> str:
    return f"at {format_point(band.center)}" if band.name is None else repr(band.name)


def _numbers(rows: pd.DataFrame, column: str) -> Array:
    values = pd.to_numeric(rows[column], errors="coerce").to_numpy(np.float64)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise ValueError(
            f"The catalogue has {rows[column].tolist()[bad[0]]!r} as the {column} in row "
            f"{rows.index[bad[0]] + 1}. Put a number there, or remove the row."
        )
    return values


def _measured(name: str, rows: pd.DataFrame) -> Filter:
    """Unless they are stated, its centre and width are those of its half-maximum points."""
    curve = np.array([_numbers(rows, "position"), _numbers(rows, "response").clip(0)])
    at, response = curve = curve[:, np.argsort(curve[0], kind="stable")]
    if len(at) < 3 or not response.any() or not np.diff(at).all():
        raise ValueError(
            f"The curve of {name!r} in the catalogue needs at least 3 rows, at distinct positions, "
            "and a response above 0. Give each point of the curve one row."
        )
    half = response.max() / 2
    first, last = np.flatnonzero(response >= half)[[0, -1]]
    low, high = (
        np.interp(half, response[pair], at[pair])
        for pair in ([max(first - 1, 0), first], [min(last + 1, len(at) - 1), last])
    )
    size = {"center": float(f"{(low + high) / 2:.5g}"), "width": float(f"{high - low:.3g}")}
    for key in (key for key in size if key in rows and rows[key].notna().any()):
        size[key] = float(_numbers(rows.dropna(subset=key), key)[0])
    return Filter(size["center"], size["width"], name, curve)


def read_catalogue(catalogue: Catalogue) -> list[Filter]:
    """A row for each Gaussian filter, and one for each point of a measured curve."""
    if not isinstance(catalogue, pd.DataFrame):
        if isinstance(catalogue, str) or np.array(catalogue, object).shape[1:] != (2,):
            raise TypeError(
                f"catalogue must be (center, width) pairs, or a DataFrame with the columns "
                f"{_SHAPES}; got {catalogue!r:.60}. Read a file with pandas.read_csv."
            )
        return read_catalogue(pd.DataFrame(catalogue, columns=["center", "width"]))
    table = catalogue.rename(columns=lambda name: str(name).strip().lower())
    table = table.rename(columns={"centre": "center", "fwhm": "width"}).reset_index(drop=True)
    curves = table[:0]
    if {"name", "position", "response"} <= set(table):
        curves = table.dropna(subset=["position", "response"], how="all")
    plain, entries = table.drop(curves.index), []
    if table.empty or (len(plain) and not {"center", "width"} <= set(table)):
        raise ValueError(
            f"The catalogue needs rows that give {_SHAPES}. It has {len(table)} row(s), and the "
            f"columns {list_some(list(table))}."
        )
    if len(curves):
        entries = [_measured(str(k), rows) for k, rows in curves.groupby("name", dropna=False)]
    if len(plain):
        names = [None if pd.isna(x) else str(x) for x in plain.get("name", [None] * len(plain))]
        sizes = (_numbers(plain, key).tolist() for key in ("center", "width"))
        entries += map(Filter, *sizes, names)
    return sorted(entries, key=lambda band: (band.center, band.width, band.name or ""))


def _check_width(what: str, width: float, bench: Bench) -> None:
    check_range(what, width, 0, 1e300)
    if 0 < width < _NARROWEST * bench.step:
        raise ValueError(
            f"{what} is {width:g}, but the channels are {bench.step:g} apart. Give the full width "
            "at half maximum in the units of the axis, or 0 for a single channel."
        )


def _gaussian(center: float, width: float, bench: Bench, name: str | None = None) -> Filter:
    """A single channel is the nearest one, if the centre is on the axis at all."""
    nearest = bench.axis[np.abs(bench.axis - center).argmin()]
    snap = not width and abs(nearest - center) <= bench.step
    return Filter(float(nearest if snap else center), float(width), name)


def _along_axis(widths: list[float], bench: Bench) -> list[Filter]:
    strides = (max(1, int(width / _PER_WIDTH / bench.step + 1e-6)) for width in widths)
    return [
        Filter(center, float(width))
        for width, stride in zip(widths, strides, strict=True)
        for center in bench.axis[::stride].tolist()
    ]


def _included(item: object, widths: list[float], listed: list[Filter], bench: Bench) -> Filter:
    if isinstance(item, str):
        named = {band.name: band for band in listed if band.name is not None}
        if item not in named:
            hint = near_matches(item, list(named), "names") if named else "Give its centre."
            raise ValueError(f"include names {item!r}, which is not in a catalogue. {hint}")
        return named[item]
    if isinstance(item, Real):
        same = [band for band in listed if band.center == item]
        if len(same) == 1:
            return same[0]
        if listed or len(widths) > 1:
            raise ValueError(
                f"include has a band at {item}, whose width is open. Give its centre and its "
                "width, or its name in the catalogue."
            )
        item = (item, widths[0])
    if not isinstance(item, tuple | list | np.ndarray) or len(item) != 2:
        raise TypeError(f"include takes centres, (center, width) pairs or names; got {item!r}.")
    check_range("A centre in include", item[0], -1e300, 1e300)
    _check_width("A width in include", item[1], bench)
    return _gaussian(item[0], item[1], bench)


def _as_list(option: object) -> list:
    if isinstance(option, list | tuple | np.ndarray | pd.Series | pd.Index):
        return list(option)
    return [] if option is None else [option]


def candidate_filters(
    bench: Bench,
    most: int,
    bandwidth: Widths,
    include: Fixed,
    noise: float | None,
    catalogue: Catalogue,
) -> Candidates:
    """Check the options, and list the filters whose readings the spectra can give."""
    check_range("noise", noise := 0.0 if noise is None else noise, 0, 1e300)
    if bandwidth is not None and catalogue is not None:
        raise ValueError("bandwidth and catalogue both say which filters there are. Give only one.")
    widths, listed = _as_list(bandwidth) or [0.0], []
    for width in widths:
        _check_width("bandwidth", width, bench)
    for band in [] if catalogue is None else read_catalogue(catalogue):
        if band.curve is None:
            _check_width(f"The width of the filter {_label(band)}", band.width, bench)
            band = _gaussian(band.center, band.width, bench, band.name)
        listed.append(band)
    fixed = [_included(item, widths, listed, bench) for item in _as_list(include)]
    for band in fixed:
        if objection := bench.objection(band):
            raise ValueError(f"The included band {_label(band)} {objection}. Move or narrow it.")
    if len(taken := {band.center for band in fixed}) < len(fixed):
        raise ValueError("include has two bands with one centre. Give each centre once.")
    if len(fixed) > most:
        raise ValueError(f"include has {len(fixed)} bands, but max_points is {most}. Raise it.")
    offered = listed or _along_axis(sorted(set(widths)), bench)
    free = [band for band in offered if band.center not in taken and not bench.objection(band)]
    if not fixed and not free:
        band = offered[len(offered) // 2]
        raise ValueError(
            f"No filter fits the spectra: the one {_label(band)}, for example, "
            f"{bench.objection(band)}. Give centres and widths in the units of the axis."
        )
    fixed.sort(key=lambda band: band.center)
    return Candidates(bench, fixed + free, len(fixed), float(noise))
