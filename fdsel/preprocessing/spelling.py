"""Pretreatments in words, such as "SNV, then a first derivative over 15 channels"."""

import re
from collections.abc import Callable
from inspect import signature
from typing import NamedTuple

from fdsel.estimator.curves import CurveTransformer
from fdsel.prediction.baseline_step import METHODS, POLYNOMIALS
from fdsel.preprocessing.absorbance import Absorbance
from fdsel.preprocessing.baseline import Baseline
from fdsel.preprocessing.derivative import Derivative
from fdsel.preprocessing.despike import Despike
from fdsel.preprocessing.detrend import EMSC, Detrend
from fdsel.preprocessing.normalize import Normalize
from fdsel.preprocessing.register import Register
from fdsel.preprocessing.scatter import MSC, SNV
from fdsel.preprocessing.splice import Splice

AUTO, DESPIKE, REGISTER = "auto", "despike", "register"
_FROM, _SAVGOL = r"(?:(?:reflectance|transmittance) to )?", r"(?:savitzky.golay |savgol )?"
_SCALES = ("percent", "fraction")
_FILLERS = re.compile(
    r"then|and|an?|the|over|of|with|by|at|to|from|channels?|points?|correction|removal|none"
    r"|raw|reference"
)
_NAMING = {"window": "window", "lam": "lam"}
_NAMING |= dict.fromkeys(("degree", "polynomial", "order"), "degree")
_QUALIFIED = re.compile(
    rf"\b(vector|sum|area|band|shift|warp|{'|'.join(METHODS)}) (normali\w+|baseline|registration)"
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


def _absorbance(method: str) -> Callable[..., Absorbance]:
    return lambda scale=None: Absorbance(method=method, percent=scale and scale == "percent")


def _baseline(method: str | float = "arpls", number: float | None = None) -> Baseline:
    if not isinstance(method, str):
        return Baseline(lam=method)
    option = "degree" if method in POLYNOMIALS else "lam"
    return Baseline(method=method).set_params(**{} if number is None else {option: number})


def _normalize(
    method: str = "vector", low: float | None = None, high: float | None = None
) -> Normalize:
    return Normalize(method=method, band=low if low is None or high is None else (low, high))


def _register(method: str | float = "shift", number: float | None = None) -> Register:
    if not isinstance(method, str):
        return Register(max_shift=method)
    option = "penalty" if method == "warp" else "max_shift"
    return Register(method=method).set_params(**{} if number is None else {option: number})


SPELLINGS = {
    "SNV": Spelling(r"snv|standard normal variate", lambda: SNV()),
    "MSC": Spelling(r"msc", lambda: MSC()),
    "EMSC": Spelling(r"emsc", lambda degree=2: EMSC(degree=degree)),
    "absorbance": Spelling(rf"{_FROM}absorbance", _absorbance("log"), _SCALES),
    "Kubelka-Munk": Spelling(rf"{_FROM}kubelka.munk", _absorbance("kubelka-munk"), _SCALES),
    DESPIKE: Spelling(
        r"despik(?:e|ing)|cosmic.rays?",
        lambda width=3, threshold=3: Despike(width=width, threshold=threshold),
    ),
    REGISTER: Spelling(r"regist(?:er|ration)|align(?:ment)?", _register, ("shift", "warp")),
    "splice": Spelling(r"splice", lambda *at: Splice(at=at or None)),
    "detrend": Spelling(r"de-?trend(?:ing)?", lambda degree=2: Detrend(degree=degree)),
    "baseline": Spelling(r"baseline", _baseline, METHODS),
    "normalize": Spelling(r"normali[sz](?:e|ation)", _normalize, ("vector", "sum", "area", "band")),
    "band mean": Spelling(r"band means?|moving average", _savgol(0, 0)),
    "smoothing": Spelling(rf"{_SAVGOL}smooth(?:ing)?", _savgol(0)),
    "first derivative": Spelling(rf"{_SAVGOL}(?:first|1st) derivative", _savgol(1)),
    "second derivative": Spelling(rf"{_SAVGOL}(?:second|2nd) derivative", _savgol(2)),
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


def _arguments(part: str, spelling: Spelling | None, text: str) -> tuple[float | str, ...]:
    """In the order that `make` takes them. A number that follows "degree" is the degree."""
    arguments, named, name = list[float | str](), dict[str, float](), None
    for token in _TOKEN.findall(part):
        if spelling and token in spelling.words:
            arguments.append(token)
        elif token in _NAMING:
            name = _NAMING[token]
        elif re.fullmatch(r"-?\d*\.?\d+(?:e[-+]?\d+)?", token):
            number = int(float(token)) if float(token).is_integer() else float(token)
            if name is None:
                arguments.append(number)
            else:
                named[name], name = number, None
        elif not _FILLERS.fullmatch(token):
            raise _unreadable(token, text)
    if name and name not in named and arguments and not isinstance(last := arguments[-1], str):
        arguments, named[name] = arguments[:-1], last  # as in "a 15-point window"
    if spelling and spelling.make is _baseline:  # its one number has a name by the method
        option = "degree" if set(arguments) & set(POLYNOMIALS) else "lam"
        named = {"number" if key == option else key: x for key, x in named.items()}
    try:
        bound = signature(spelling.make if spelling else lambda: None).bind(*arguments, **named)
    except TypeError:
        raise _unreadable([*arguments, *named][-1], text) from None
    if named:
        bound.apply_defaults()
    return tuple(x for x in bound.args if x is not None)


def read_steps(text: str) -> tuple[NamedStep, ...]:
    """The steps in their order. Case, punctuation and words such as "then" do not matter."""
    plain = _QUALIFIED.sub(r"\2 \1", " ".join(text.lower().split()))
    start, *parts = _NAMES.split(plain)
    _arguments(start, None, text)
    steps = []
    for said, rest in zip(parts[::2], parts[1::2], strict=True):
        name = next((k for k, x in SPELLINGS.items() if re.fullmatch(x.pattern, said)), AUTO)
        steps.append(NamedStep(name, _arguments(rest, SPELLINGS.get(name), text)))
    if any(step.name == AUTO for step in steps[:-1]):
        raise ValueError(f"In the pretreatment {text!r}, {AUTO!r} must come last.")
    return tuple(steps)
