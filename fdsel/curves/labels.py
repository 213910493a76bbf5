"""Column labels such as `850`, `X850`, `nm_850` or `850,5 nm` as positions on an axis."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from fdsel.numerics.arrays import Array

Pattern = tuple[str, str]  # the text before and after a label's number

# Thousands that no reader could take for decimals: 1 000, 1'000, 1,000.5, 1.000,5 or 1,000,000.
GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:(?:[ \xa0\u202f\u2009'\u2019]\d{3})+(?:[.,]\d+)?"
    r"|(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:,\d{3}){2,}|(?:\.\d{3}){2,})"
)
EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # decimals or thousands
_LABEL = re.compile(
    r"(?P<prefix>(?:\D*?[^\d\s+-][\s-]*?)??)"
    rf"(?P<number>(?:^[+-])?(?=\d)(?:{GROUPED.pattern}|\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?))"
    r"\s*(?P<suffix>\D*(?:-1|\^-1)?[)\]]?|[(\[]?1/cm[)\]]?)"
)
_BARE = re.compile(r"[\s\d.,'\u2019\u2212+-]+(?:[eE][+-]?\d+)?\s*")
_LONGEST_LABEL = 200
_WIDEST_GAP = 5  # times the usual step
_TYPESET = {ord(char) + 0xFEE0: char for char in "0123456789+-.,"} | {0x2212: "-"}


def plain_digits(text: str) -> str:
    """With ASCII for full-width digits, signs and marks, and for the long minus."""
    return text if text.isascii() else text.translate(_TYPESET)


def written_number(text: str) -> float:
    """A number with either decimal mark, and perhaps with `GROUPED` thousands."""
    if GROUPED.fullmatch(text):
        mark = text[max(text.rfind("."), text.rfind(","))]
        decimals = mark if mark in ".," and text.count(mark) == 1 else ""
        text = re.sub(rf"[^\d+{decimals}-]", "", text)
    return float(text.replace(",", "."))


def _parts(label: object) -> tuple[Pattern, str] | None:
    text = plain_digits(str(label).strip())
    if len(text) <= _LONGEST_LABEL and (match := _LABEL.fullmatch(text)):
        return (match["prefix"].strip(), match["suffix"].strip()), match["number"]
    return None


def split_label(label: object) -> tuple[Pattern, float] | None:
    """The text around a label's number, and the number; None if it has no single number."""
    parts = _parts(label)
    return (parts[0], written_number(parts[1])) if parts else None


def is_sorted(numbers: Array) -> bool:
    """Whether they rise throughout, or fall throughout."""
    return bool((numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all())


def _widest_gap(numbers: Array) -> float:
    steps = np.diff(np.unique(numbers))
    return float(steps.max() / np.median(steps)) if len(steps) else 1.0


def _series(texts: list[str], decimal: str | None) -> Array:
    """The numbers of one pattern. Whether 1,000 is one or a thousand is judged by the others."""
    numbers = np.array([written_number(text) for text in texts])
    marks = np.array([match[1] if (match := EITHER.fullmatch(x)) else "" for x in texts])
    for mark in ".,":
        either = marks == mark
        rest = [text for text, doubtful in zip(texts, either, strict=True) if not doubtful]
        if not either.any() or any(mark in x and not GROUPED.fullmatch(x) for x in rest):
            continue
        scaled = np.where(either, np.round(1000 * numbers), numbers)
        if not np.isfinite(scaled).all():
            continue
        if not rest:
            thousands = decimal not in (None, mark) and (mark == "," or numbers.max() < 100)
        elif is_sorted(scaled) != is_sorted(numbers):
            thousands = is_sorted(scaled)
        else:
            thousands = 3 * _widest_gap(scaled) < _widest_gap(numbers)
        numbers = scaled if thousands else numbers
    return numbers


@lru_cache(maxsize=4)  # the files of a folder mostly share their labels
def _plain_numbers(lines: str, decimal: str | None) -> Array | None:
    """The quick way, for bare numbers in order."""
    foreign = "." if decimal == "," else ","
    if foreign not in lines and "_" not in lines:  # Python reads 1_2 as twelve
        with suppress(ValueError):
            numbers = np.array(lines.replace(",", ".").split("\n"), np.float64)
            if np.isfinite(numbers).all() and is_sorted(numbers):
                return numbers
    return None


def split_labels(
    labels: Sequence[object] | Array, decimal: str | None = None
) -> tuple[list[Pattern | None], Array]:
    """Each label's pattern and number; None and NaN where it has no single number.

    `decimal` is the mark of the values beside the labels, where it is known.
    """
    start, end = 0, len(labels)  # words often come before and after a run of bare numbers
    while start < end and _is_word(labels[start]):
        start += 1
    while start < end and _is_word(labels[end - 1]):
        end -= 1
    plain = _plain_numbers("\n".join(map(str, labels[start:end])), decimal)
    if plain is None or len(plain) != end - start:
        return _split_each(labels, decimal)
    bare: list[Pattern | None] = [("", "")] * len(plain)
    if len(plain) == len(labels):
        return bare, plain.copy()
    patterns, numbers = _split_each([*labels[:start], *labels[end:]], decimal)
    return patterns[:start] + bare + patterns[start:], np.insert(numbers, start, plain)


def _is_word(label: object) -> bool:
    return not _BARE.fullmatch(str(label))


def _ends_in_minus(start: str, numbers: Array, block: list[int], above: list[int]) -> bool:
    """In t_-2 it does. In X-2 and R's X.2 it does only if they lead on to labels like X0, X1."""
    if start.endswith("_-"):
        return True
    if not (start.endswith(("-", ".")) and above):
        return False
    signed = np.r_[-numbers[block], numbers[above]][np.argsort(block + above)]
    return len(signed) > 3 and is_sorted(signed) and _widest_gap(signed) < _WIDEST_GAP


def _split_each(
    labels: Sequence[object] | Array, decimal: str | None
) -> tuple[list[Pattern | None], Array]:
    numbers = np.full(len(labels), np.nan)
    members: dict[Pattern, dict[int, str]] = defaultdict(dict)
    parts = list(map(_parts, labels))
    for k, part in enumerate(parts):
        if part:
            members[part[0]][k] = part[1]
    for texts in members.values():
        numbers[list(texts)] = _series(list(texts.values()), decimal)
    numbers[np.isinf(numbers)] = np.nan
    patterns = [part[0] if part else None for part in parts]
    for (start, end), texts in members.items():
        unsigned, below = (start[:-1].strip(), end), list(texts)
        if _ends_in_minus(start, numbers, below, list(members.get(unsigned, ()))):
            numbers[below] *= -1
            for k in below:
                patterns[k] = unsigned
    return patterns, numbers


def commonest_series(
    labels: Sequence[object] | Array, decimal: str | None = None
) -> tuple[Pattern, Array]:
    """The commonest pattern, and the numbers of the labels that follow it, with NaN for others."""
    patterns, numbers = split_labels(labels, decimal)
    if patterns.count(("", "")) == len(patterns):
        return ("", ""), numbers
    common = next(iter(Counter(filter(None, patterns)).most_common(1)), (("", ""), 0))[0]
    return common, np.where([pattern == common for pattern in patterns], numbers, np.nan)


def label_positions(labels: Sequence[str | float] | Array) -> Array:
    """The number in each label that follows the commonest pattern, and NaN for the others."""
    with suppress(TypeError, ValueError):
        numbers = np.array([float(label) for label in labels])
        if is_sorted(numbers) or not any(EITHER.fullmatch(str(label)) for label in labels):
            return numbers
    return commonest_series(labels)[1]


def format_position(position: float) -> str:
    """A label that reads back as the same position."""
    return f"{position:.12g}"


def list_some(items: Sequence[object] | Array, most: int = 5) -> str:
    """The first few items, for a message."""
    shown = [repr(item.item() if isinstance(item, np.generic) else item) for item in items[:most]]
    return ", ".join(shown) + (f" and {len(items) - most} more" if len(items) > most else "")


def near_matches(name: object, names: Sequence[object], kind: str = "columns") -> str:
    """A sentence that suggests what a mistyped name may have meant."""
    lowered = {str(known).lower(): known for known in names}
    if close := difflib.get_close_matches(str(name).lower(), lowered):
        return f"Did you mean {' or '.join(repr(lowered[match]) for match in close)}?"
    return f"The {kind} are {list_some(list(names), 12)}." if len(names) else "There are none."


def format_point(position: float) -> str:
    """A position for people to read."""
    return f"{position:.5g}" if abs(position) < 1e4 else f"{position:.7g}"


def format_number(value: float, digits: int = 4) -> str:
    """For people: without an exponent, unless it is very large or very small."""
    if not 1e-7 <= abs(value) < 1e9:
        return f"{value:.{digits}g}"
    digits = max(digits, len(str(int(abs(value)))))
    return np.format_float_positional(value, digits, fractional=False, trim="-")
