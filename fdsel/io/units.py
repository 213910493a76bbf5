"""One spelling for each unit of an axis or a signal. A text that leaves doubt gives None."""

import re

import numpy as np

from fdsel.numerics.arrays import Array


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])", re.IGNORECASE)


_AXIS_UNITS = {
    "nm": _words(r"nm|nanomet(?:er|re)s?"),
    "um": _words(r"[uµμ]m|microns?|micromet(?:er|re)s?"),
    "cm-1": _words(r"cm[\s^*({]*[-\u2212]1|cm⁻¹|1\s*/\s*cm|wave[ _]?numbers?|raman[ _]?shift"),
    "eV": _words("ev"),
    "ppm": _words("ppm"),
    "Hz": _words("hz"),
    "s": re.compile(r"^(?:s|sec|seconds?)$|[(\[]s[)\]]", re.IGNORECASE),
    "min": re.compile(r"^minutes?$|[(\[]min[)\]]", re.IGNORECASE),
}
_SIGNAL_UNITS = {
    "absorbance": _words(r"absorbance|absorbanz|abs|log(?:10)?\s*\(?1\s*/\s*[rt]|-log reflect"),
    "transmittance": _words(r"transmittance|transmission|%\s?t|t\s?[(\[]?%"),
    "reflectance": _words(r"(?<!log )reflect(?:ance|ion|ivity)?|refl|%\s?r|r\s?[(\[]?%"),
    "Kubelka-Munk": _words(r"kubelka.?munk"),
    "counts": _words("counts"),
}
_LETTERS = {"A": "absorbance", "T": "transmittance", "R": "reflectance"}
HIGHEST_PERCENT = 200  # of a transmittance or reflectance
_RATIOS = ("transmittance", "reflectance")
_DERIVED = re.compile(r"deriv|counts\s*(?:/|per)", re.IGNORECASE)


def _only_match(units: dict[str, re.Pattern[str]], text: str) -> str | None:
    matches = [unit for unit, pattern in units.items() if pattern.search(text.strip())]
    return matches[0] if len(matches) == 1 else None


def axis_unit(text: str) -> str | None:
    """The unit in a text such as "Wavelength (nm)" or "1/CM"."""
    return _only_match(_AXIS_UNITS, text)


def signal_unit(text: str) -> str | None:
    """The unit in a title such as "Reflect. %" or "Abs"."""
    unit = None if _DERIVED.search(text) else _only_match(_SIGNAL_UNITS, text)
    percent = unit in _RATIOS and ("%" in text or "percent" in text.lower())
    return f"% {unit}" if percent else unit


def stated_signal_unit(text: str) -> str | None:
    """The unit in a field that is meant for one, where a single letter is enough."""
    return _LETTERS.get(text.strip().upper()) or signal_unit(text)


def scaled_unit(unit: str | None, values: Array) -> str | None:
    """Files say "transmittance" of fractions and of percentages alike, so the values decide."""
    if unit is None or unit.removeprefix("% ") not in _RATIOS:
        return unit
    some = values[:: max(1, len(values) // 50)]
    some = some[np.isfinite(some)]
    high = np.partition(some, k := int(0.8 * len(some)))[k] if len(some) else 0
    if high > HIGHEST_PERCENT:  # counts, or integers on a scale that the file does not give
        return None
    return f"% {unit}" if high > 2 and unit in _RATIOS else unit
