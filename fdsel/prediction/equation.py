"""A recipe with linear heads as coefficients, and as formulas from the raw values on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fdsel.numerics.arrays import Array
from fdsel.prediction.heads import NumberHead
from fdsel.prediction.layout import Input
from fdsel.prediction.linear_steps import LinearStep, Standardize, Take
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.scatter_step import CorrectScatter
from fdsel.prediction.steps import Step, widths
from fdsel.prediction.transform import Transform

NOT_LINEAR = 'The model is not linear. Fit it with model="lm", where that is an option.'
_ROUNDING = 1e-15  # a derivative's weights sum to nothing, so it needs no offset
_TERMS_PER_LINE = 200  # Python cannot compile a sum of thousands


def _lines(recipe: Recipe) -> tuple[Array, Array] | None:
    lines = [line for head in recipe.heads if (line := head.line(recipe.edges[-1]))]
    if not lines or len(lines) < len(recipe.heads):
        return None
    return np.hstack([slopes for slopes, _ in lines]), np.hstack([level for _, level in lines])


def has_equation(recipe: Recipe) -> bool:
    """Whether every head is linear, and every step is linear or a scatter correction."""
    steps = (step for part in recipe.features for step in part.steps)
    written = all(isinstance(step, LinearStep | CorrectScatter) for step in steps)
    return written and _lines(recipe) is not None


def coefficients(recipe: Recipe) -> tuple[Array, Array | float] | None:
    """`coef_` and `intercept_`, shaped as scikit-learn's; None unless every head is linear."""
    if (lines := _lines(recipe)) is None:
        return None
    slopes, level = lines[0].T, lines[1]
    if recipe.classes is not None and len(level) == 2:
        return np.diff(slopes, axis=0), np.diff(level)
    if recipe.classes is None and not recipe.several:
        return slopes[0], float(level[0])
    return slopes, level


@dataclass(frozen=True)
class Sum:
    """constant + (weights @ terms) / divisor."""

    name: str
    terms: list[str]
    weights: Array
    constant: float
    divisor: str | None = None


@dataclass(frozen=True)
class Deviation:
    """The standard deviation of the terms, with their number as the divisor."""

    name: str
    terms: list[str]


@dataclass
class Formulas:
    """`lines` that lead from the `inputs` to the `scores`: one for each response or class."""

    inputs: list[list[str]]
    lines: list[Sum | Deviation] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    scores: list[str] = field(default_factory=list)

    def _name(self, stem: str) -> str:
        return f"{stem}{1 + sum(line.name.startswith(stem) for line in self.lines)}"

    def add(
        self, stem: str, terms: list[str], weights: Array, constant: float, divisor: str | None
    ) -> str:
        """The name of a new sum; or of its only term, if it is just that."""
        live = np.flatnonzero(weights)
        if stem != "score" and weights[live].tolist() == [1] and not (constant or divisor):
            return terms[live[0]]
        name = self._name(stem)
        self.lines.append(Sum(name, [terms[k] for k in live], weights[live], constant, divisor))
        return name

    def _scatter(self, step: CorrectScatter, terms: list[str]) -> tuple[str, Array]:
        """The name of what the correction divides by, and the weights of what it subtracts."""
        mean = np.full(len(terms), 1 / len(terms))
        if step.reference is None:
            self.lines.append(Deviation(name := self._name("sd"), terms))
            return name, mean
        gain = step.reference - step.reference.mean()
        gain = gain / (gain @ gain)
        return self.add("gain", terms, gain, 0.0, None), mean - step.reference.mean() * gain

    def _standardized(self, step: Standardize, terms: list[str]) -> list[str]:
        """In two stages, since one sum over all the terms for each channel would be huge."""
        amounts = [self.add("amount", terms, probe, 0.0, None) for probe in step.probes.T]
        names = []
        for run, effects in zip(step.local.runs, step.effects.T, strict=True):
            near, weights = terms[run.start : run.start + len(run.weights)], run.weights
            names.append(self.add("u", near + amounts, np.r_[weights, effects], run.offset, None))
        return names

    def follow(self, steps: Sequence[Step], terms: list[str], stem: str = "x") -> list[str]:
        """The names of what the steps make of the terms."""
        if steps and isinstance(steps[0], Standardize):
            return self.follow(steps[1:], self._standardized(steps[0], terms), stem)
        if all(isinstance(step, Take) for step in steps):
            for columns in (step.columns for step in steps if isinstance(step, Take)):
                terms = [terms[k] for k in columns]
            return terms
        steps, (*sizes, last) = list(steps), widths(steps, len(terms))
        weights, constants, divisor = np.eye(last), np.zeros(last), None
        while steps and divisor is None:
            step, size = steps.pop(), sizes.pop()
            if isinstance(step, CorrectScatter):
                terms = self.follow(steps, terms, "t")
                (divisor, offset), totals = self._scatter(step, terms), weights.sum(axis=0)
                if (np.abs(totals) > _ROUNDING * np.abs(weights).sum(axis=0)).any():
                    terms = [*terms, self.add("offset", terms, offset, 0.0, None)]
                    weights = np.vstack([weights, -totals])
                continue
            if not isinstance(step, LinearStep):
                raise ValueError(
                    f"There is no equation for the step {type(step).__name__}. Apply that "
                    "pretreatment first, and fit on what it gives."
                )
            constants += (step.offset + np.zeros(len(weights))) @ weights
            weights = step.pull_back(weights, size)
        pairs = zip(weights.T, constants.tolist(), strict=True)
        return [self.add(stem, terms, column, constant, divisor) for column, constant in pairs]


def number(value: float) -> str:
    """Text that reads back as exactly this value."""
    return repr(float(value)).removesuffix(".0")


def _input_names(item: Input, table: bool) -> list[str]:
    stem = f"X[{item.name!r}]" if table else "R"
    return [stem] if item.layout is None else [f"{stem}[{number(x)}]" for x in item.layout.axis]


def formulas(recipe: Recipe) -> Formulas:
    """Every sum that a prediction takes."""
    if (head := _lines(recipe)) is None:
        raise ValueError(f"There is no equation. {NOT_LINEAR}")
    written = Formulas([_input_names(item, recipe.layout.table) for item in recipe.layout.items])
    terms = [x for f in recipe.features for x in written.follow(f.steps, written.inputs[f.input])]
    written.features = terms
    for slopes, level in zip(head[0].T, head[1].tolist(), strict=True):
        written.scores.append(written.add("score", terms, slopes, level, None))
    return written


def way_back(score: str, back: Transform, power: str = "**") -> str:
    """The response from its score. With "^" as the `power`, a spreadsheet reads it too."""
    if back.power != 1:
        score = f"max({score}, 0){power}{number(1 / back.power)}" if back.power else f"exp({score})"
        if back.shift:
            score += f" - {number(back.shift)}"
    return score if back.floor is None else f"max({score}, {number(back.floor)})"


def _line_text(line: Sum | Deviation) -> list[str]:
    if isinstance(line, Deviation):
        return [f"{line.name} = pstdev([{', '.join(line.terms)}])"]
    parts = [
        f"{'-' if weight < 0 else '+'} {number(abs(weight))} * {term}"
        for weight, term in zip(line.weights, line.terms, strict=True)
    ]
    starts = range(0, len(parts) or 1, _TERMS_PER_LINE)
    first, *rest = (" ".join(parts[k : k + _TERMS_PER_LINE]) for k in starts)
    constant = number(line.constant)
    if line.constant and not line.divisor:
        first = f"{constant} {first}".strip()
    text = [f"{line.name} = {first.removeprefix('+ ') or 0}"]
    text += [f"{line.name} += {more.removeprefix('+ ')}" for more in rest]
    if line.divisor:
        shift = f" + {constant}" if line.constant else ""
        text.append(f"{line.name} = {line.name} / {line.divisor}{shift}")
    return text


def _restraint_text(head: NumberHead, score: str, features: list[str]) -> list[str]:
    if head.restraint is None:
        return []
    check, back = head.restraint.leverage, head.transform
    terms = [features[k] for k in check.columns]
    lines = ["# Far outside the calibration set, an extreme score is held back.", "far = 0"]
    for weights in check.whitening.T:
        lines += _line_text(Sum("d", terms, weights, float(-check.center @ weights)))
        lines.append("far += d * d")
    middle = back.center - (back.shift if back.power == 1 else 0)
    low, high = number(middle - back.unit), number(middle + back.unit)
    excess = f"{number(head.restraint.gain)} * max(far - {number(check.limit)}, 0)"
    lines.append(f"usual = min(max({score}, {low}), {high})")
    return [*lines, f"{score} = usual + ({score} - usual) / (1 + {excess})"]


def _legend(recipe: Recipe) -> str:
    if recipe.layout.table:
        return "# X[name] is a covariate, and X[name][t] a curve's value at t."
    if recipe.layout.items[0].optics is not None:
        return "# R[c] is the reading of the filter with the centre c."
    return "# R[t] is the raw value at the position t."


def as_text(recipe: Recipe) -> str:
    """Lines of Python that need only the standard library, and end in the prediction y."""
    written = formulas(recipe)
    lines = [_legend(recipe)]
    if any(isinstance(line, Deviation) for line in written.lines):
        lines.append("from statistics import pstdev")
    if any(head.transform.power == 0 for head in recipe.numbers):
        lines.append("from math import exp")
    lines += [text for line in written.lines for text in _line_text(line)]
    if recipe.classes is not None:
        labels = zip(recipe.classes.tolist(), written.scores, strict=True)
        lines.append(f"scores = {{{', '.join(f'{label!r}: {score}' for label, score in labels)}}}")
        weights = getattr(recipe.heads[0], "weights", None)
        over = "" if weights is None else f", over the weights {', '.join(map(number, weights))}"
        lines.append(f"y = max(scores, key=scores.get)  # probabilities go as exp(score){over}")
    for k, head in enumerate(recipe.numbers):
        name = f"y{k + 1}" if len(recipe.heads) > 1 else "y"
        remark = "" if head.name is None else f"  # {head.name!r}"
        lines += _restraint_text(head, written.scores[k], written.features[head.first :])
        lines.append(f"{name} = {way_back(written.scores[k], head.transform)}{remark}")
    if recipe.wholes:
        lines.append(f"parts = {' + '.join(f'y{k + 1}' for k in recipe.wholes)}")
    for k, whole in recipe.wholes.items():
        lines.append(f"y{k + 1} += {number(whole.share)} * ({number(whole.total)} - parts)")
    return "\n".join(lines)
