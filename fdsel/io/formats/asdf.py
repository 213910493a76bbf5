"""The lines of a JCAMP-DX table (X++(Y..Y)), plain or compressed.

McDonald and Wilks (1988), Applied Spectroscopy 42, 151-162, section 5. A letter stands for the sign
and first digit of a value (SQZ), of a difference (DIF), or of a count of repeats (DUP).
"""

import math
import re
import string
from dataclasses import dataclass

import numpy as np

from fdsel.io.cells import is_number
from fdsel.io.formats.binary import damaged
from fdsel.numerics.arrays import Array

Lines = list[tuple[int, str]]  # each with its number in the file

_DIGITS = [*map(str, range(10)), *(f"-{digit}" for digit in range(1, 10))]
_VALUE, _DIFFERENCE, _REPEAT = "", "d", "r"
# Spells each letter out, so that splitting at blanks gives the items.
_SPELLED = str.maketrans(
    {
        letter: f" {kind}{digit}"
        for kind, letters, digits in (
            (_VALUE, "@ABCDEFGHIabcdefghi", _DIGITS),
            (_DIFFERENCE, "%JKLMNOPQRjklmnopqr", _DIGITS),
            (_REPEAT, "STUVWXYZs", _DIGITS[1:10]),
        )
        for letter, digit in zip(letters, digits, strict=True)
    }
    | {"+": " +", "-": " -", ",": " ", ";": " ", "?": " nan "}
)
_PLAIN_CHARACTERS = str.maketrans("", "", " \t\n0123456789.,;+-?")
_LETTERS = str.maketrans("", "", "@%" + string.ascii_uppercase + string.ascii_lowercase[:19])
_BLANKS = str.maketrans(",;()", "    ")
_TWO_EXPONENTS = re.compile(r"[Ee][\d.]*[Ee]|(?<![\d.])[Ee]")
_LEADING_EXPONENT = re.compile(r"\s*[+-]?\d*\.\d*[Ee][+-]\d+")


@dataclass(frozen=True)
class Ordinates:
    """The values; and for each line its number, its X, and the index of its first value."""

    values: Array
    lines: Array
    x: Array
    starts: Array


def plain_numbers(lines: Lines) -> tuple[Array, Array]:
    """All numbers, and how many each line has. Blanks, commas, semicolons or signs part them."""
    text = "\n".join(line for _, line in lines).upper().translate(_BLANKS).replace("?", " nan ")
    text = text.replace("+", " +").replace("-", " -").replace("E +", "E+").replace("E -", "E-")
    rows = text.split("\n")
    try:
        return np.array(text.split(), np.float64), np.array([len(row.split()) for row in rows])
    except ValueError:
        bad = (
            k
            for k, row in enumerate(rows)
            if not all(map(is_number, row.replace("nan", "").split()))
        )
        raise damaged(
            "JCAMP-DX", f"line {lines[next(bad, 0)][0]} is not a row of numbers"
        ) from None


def _expanded(line: str, room: int) -> tuple[list[float], bool]:
    """X and the values of a line, and whether the line ends in a difference."""
    start = _LEADING_EXPONENT.match(line)
    items = line[start.end() if start else 0 :].translate(_SPELLED).split()
    numbers, step = [float(start[0] if start else items.pop(0))], None
    last = None
    for item in items:
        if item[0] == _DIFFERENCE and last is not None:
            step = float(item[1:])
            last += step
        elif item[0] == _REPEAT and last is not None:
            if (count := int(item[1:])) + len(numbers) > room + 3:
                raise ValueError
            numbers += [last + k * (step or 0) for k in range(1, count)]
            last = numbers[-1]
            continue
        else:
            last, step = float(item), None
        numbers.append(last)
    return numbers, step is not None


def _plain(lines: Lines) -> Ordinates:
    numbers, sizes = plain_numbers(lines)
    firsts = np.cumsum(sizes) - sizes
    starts, used = firsts - (np.cumsum(sizes > 0) - (sizes > 0)), sizes > 1
    numbered = np.array([number for number, _ in lines] or [0])
    values = np.delete(numbers, firsts[sizes > 0])
    return Ordinates(values, numbered[used], numbers[firsts[used]], starts[used])


def _compressed(lines: Lines, most: int) -> Ordinates:
    """A line after one that ends in a difference repeats its last value, as a check."""
    values, marks, checks = list[float](), [], False
    for number, line in lines:
        try:
            (x, *row), ends_in_difference = _expanded(line, most - len(values))
        except (ValueError, IndexError):
            cause = f"line {number} is not a row of numbers within the declared points"
            raise damaged("JCAMP-DX", cause) from None
        if not row:
            continue
        marks.append((number, x, len(values) - checks))
        if checks:
            closing_zero = row == [0] and number == lines[-1][0]  # some writers end the table so
            if not (closing_zero or math.isclose(row[0], values[-1], rel_tol=1e-9, abs_tol=1e-9)):
                cause = f"line {number} starts with the check value {row[0]:g}, not {values[-1]:g}"
                raise damaged("JCAMP-DX", cause)
            del row[0]
        values += row
        checks = ends_in_difference
    numbered, positions, starts = np.array(marks).reshape(-1, 3).T
    return Ordinates(np.array(values), numbered, positions, starts.astype(int))


def read_ordinates(lines: Lines, most: int) -> Ordinates:
    """Counts of repeats may give no more than `most` values."""
    whole = "\n".join(line for _, line in lines)
    letters = whole.translate(_PLAIN_CHARACTERS)
    if foreign := letters.translate(_LETTERS):
        number = lines[whole.count("\n", 0, whole.index(foreign[0]))][0]
        raise damaged("JCAMP-DX", f"line {number} holds {foreign[0]!r} among its numbers")
    # E and e are both letters of SQZ and the start of an exponent.
    if letters.strip("Ee") or (letters and _TWO_EXPONENTS.search(whole)):
        return _compressed(lines, most)
    return _plain(lines)
