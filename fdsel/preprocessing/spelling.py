"""Pretreatments in words, such as "SNV, then a first derivative over 15 channels"."""

import re
from collections.abc import Callable
from inspect import signature
from typing import NamedTuple

from fdsel.estimator.curves import CurveTransformer
from fdsel.preprocessing.derivative import Derivative
from fdsel.preprocessing.scatter import MSC, SNV

AUTO = "auto"
_FILLERS = re.compile(
    r"then|and|an?|the|over|of|with|by|at|to|from|channels?|points?|window|degree|polynomial"
    r"|order|savitzky|golay|savgol|correction|removal|none|raw"
)
_TOKEN = re.compile(r"(?<![\w.])-?\d*\.?\d+(?:e[-+]?\d+)?(?![\w.])|[\w.]+")


class Spelling(NamedTuple):
    """The `pattern` that names a step. `make` takes the numbers, and the `words`, that follow."""

    pattern: str
    make: Callable[..., CurveTransformer]
    words: tuple[str, ...] = ()


def _savgol(order: int, usual: int = 2) -> Callable[..., Derivative]:
    return lambda window=11, degree=usual: Derivative(
        order=order, method="savgol", window=window, degree=degree
    )


SPELLINGS = {
    "SNV": Spelling(r"snv|standard normal variate", lambda: SNV()),
    "MSC": Spelling(r"msc", lambda: MSC()),
    "band mean": Spelling(r"band means?|moving average", _savgol(0, 0)),
    "smoothing": Spelling(r"smooth(?:ing)?", _savgol(0)),
    "first derivative": Spelling(r"(?:(?:first|1st) )?derivative", _savgol(1)),
    "second derivative": Spelling(r"(?:second|2nd) derivative", _savgol(2)),
}
_NAMES = re.compile(rf"\b({'|'.join(x.pattern for x in SPELLINGS.values())}|{AUTO})\b")


class NamedStep(NamedTuple):
    """One of the `SPELLINGS`, or `AUTO`, with what follows its name."""

    name: str
    arguments: tuple[float | str, ...] = ()

    def transformer(self) -> CurveTransformer:
        """A new one, which is not fitted."""
        return SPELLINGS[self.name].make(*self.arguments)

    def __str__(self) -> str:
        if self.name != AUTO and isinstance(step := self.transformer(), Derivative):
            usual = step.degree == (0 if self.name == "band mean" else 2)
            degree = "" if usual else f", degree {step.degree}"
            return f"{self.name} ({step.window} channels{degree})"
        return " ".join([self.name, *map(str, self.arguments)])


def _unreadable(word: object, text: str) -> ValueError:
    return ValueError(
        f"Cannot read {word!r} in the pretreatment {text!r}. Name each step before its numbers, "
        f"as in 'snv, first derivative 15'. The steps are: {', '.join(SPELLINGS)}, {AUTO}, none."
    )


def _arguments(part: str, words: tuple[str, ...], text: str) -> tuple[float | str, ...]:
    arguments = list[float | str]()
    for token in _TOKEN.findall(part):
        if token in words:
            arguments.append(token)
        elif re.fullmatch(r"-?\d*\.?\d+(?:e[-+]?\d+)?", token):
            number = float(token)
            arguments.append(int(number) if number.is_integer() else number)
        elif not _FILLERS.fullmatch(token):
            raise _unreadable(token, text)
    return tuple(arguments)


def read_steps(text: str) -> tuple[NamedStep, ...]:
    """The steps in their order. Case, punctuation and words such as "then" do not matter."""
    start, *parts = _NAMES.split(" ".join(text.lower().split()))
    if early := _arguments(start, (), text):
        raise _unreadable(early[0], text)
    steps = []
    for said, rest in zip(parts[::2], parts[1::2], strict=True):
        name = next((k for k, x in SPELLINGS.items() if re.fullmatch(x.pattern, said)), AUTO)
        spelling = SPELLINGS.get(name)
        arguments = _arguments(rest, spelling.words if spelling else (), text)
        if len(arguments) > (most := len(signature(spelling.make).parameters) if spelling else 0):
            raise _unreadable(arguments[most], text)
        steps.append(NamedStep(name, arguments))
    if any(step.name == AUTO for step in steps[:-1]):
        raise ValueError(f"In the pretreatment {text!r}, {AUTO!r} must come last.")
    return tuple(steps)
