"""All that prediction needs, as one frozen value."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from fdsel.numerics.arrays import Array, namespace
from fdsel.prediction.class_models import ClassModels
from fdsel.prediction.curve_head import CurveHead
from fdsel.prediction.filling import fill
from fdsel.prediction.heads import Head, NumberHead, PartOfWhole
from fdsel.prediction.identity import IdentityHead
from fdsel.prediction.layout import Features, Inputs
from fdsel.prediction.registration_steps import Registration
from fdsel.prediction.screen import Screen
from fdsel.prediction.shortcuts import MANY_VALUES, Applicable, shortcuts
from fdsel.prediction.spike_step import RemoveSpikes
from fdsel.prediction.steps import Step, needed_columns, widths

LEADING = (RemoveSpikes, Registration)


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """What every fit ends in, as `recipe_`. Predictions, flags and the model file rest on it alone.

    Attributes:
        layout: The inputs: their axes, names, kinds and levels.
        features: The steps from each input to columns of the feature matrix.
        heads: From that matrix to each response. A transformer has none.
        screen: The checks of a new sample, and the intervals.
        several: Whether predictions have a column per response.
    """

    layout: Inputs
    features: tuple[Features, ...]
    heads: tuple[Head, ...] = ()
    screen: Screen = field(default_factory=Screen)
    several: bool = False

    @cached_property
    def edges(self) -> list[int]:
        """Where each of `features` starts in the feature matrix, and where the last ends."""
        sizes = [widths(f.steps, self.layout.items[f.input].size)[-1] for f in self.features]
        return np.cumsum([0, *sizes]).tolist()

    @cached_property
    def needed(self) -> list[Array]:
        """For each input, the columns that a prediction depends on."""
        masks = [np.zeros(item.size, bool) for item in self.layout.items]
        for part in self.features:
            masks[part.input] |= needed_columns(part.steps, len(masks[part.input]))
        return masks

    @cached_property
    def watched(self) -> list[Array]:
        """For each input, the columns that the checks look at."""
        return self.screen.watched(self.layout)

    def leading(self, k: int) -> tuple[Step, ...]:
        """Any despiking and registration that input k's features, and so its checks, start with."""
        chains = [part.steps for part in self.features if part.input == k]
        shared = takewhile(
            lambda steps: all(isinstance(x, LEADING) and type(x) is type(steps[0]) for x in steps),
            zip(*chains, strict=False),
        )
        return tuple(steps[0] for steps in shared)

    @property
    def channels(self) -> Array | None:
        """The raw argvals that a prediction needs, where there is one input of curves."""
        if (main := self.layout.main) is None or (layout := self.layout.items[main].layout) is None:
            return None
        if (optics := self.layout.items[main].optics) is not None:
            return optics.layout.axis[optics.needed]
        return layout.axis[self.needed[main]]

    @property
    def classes(self) -> Array | None:
        """The labels, if it classifies."""
        return self.heads[0].classes if self.heads else None

    @property
    def identity(self) -> IdentityHead | None:
        """The head, if it accepts or rejects samples."""
        return next((head for head in self.heads if isinstance(head, IdentityHead)), None)

    @property
    def class_models(self) -> tuple[ClassModels, ...]:
        """Those of the screen or of the head, each with all its steps from the input."""
        if self.identity is None:
            return self.screen.class_models
        (part,) = self.features
        return (replace(self.identity.function, input=part.input, steps=part.steps),)

    @property
    def numbers(self) -> list[NumberHead]:
        """The heads that predict a number."""
        return [head for head in self.heads if isinstance(head, NumberHead)]

    @cached_property
    def wholes(self) -> dict[int, PartOfWhole]:
        """By position, the responses that sum to a whole."""
        return {k: head.whole for k, head in enumerate(self.numbers) if head.whole}

    @property
    def curve(self) -> CurveHead | None:
        """The head, if it predicts a curve."""
        return next((head for head in self.heads if isinstance(head, CurveHead)), None)

    @property
    def with_intervals(self) -> list[Head]:
        """The heads that predict a number or a curve."""
        return [head for head in self.heads if isinstance(head, NumberHead | CurveHead)]

    @property
    def outputs(self) -> int:
        """The number of columns that `mean` gives."""
        if self.curve is not None:
            return len(self.curve.layout.axis)
        return len(self.heads if self.classes is None else self.classes)

    def filled(self, given: Sequence[Array]) -> Sequence[Array]:
        """The inputs' tables, with their missing values filled in where the recipe can."""
        if not self.layout.fills:
            return given
        pairs = zip(self.layout.items, given, strict=True)
        return [fill(item.filling, item.levels, table) for item, table in pairs]

    @cached_property
    def _shortcuts(self) -> list[list[Applicable]]:
        return [shortcuts(f.steps, self.layout.items[f.input].size) for f in self.features]

    def matrix(self, inputs: Sequence[Array]) -> Array:
        """The feature matrix. `inputs` has a table per input, and at least one."""
        parts = []
        for k, part in enumerate(self.features):
            values = inputs[part.input]
            many = isinstance(values, np.ndarray) and values.size >= MANY_VALUES
            for step in self._shortcuts[k] if many else part.steps:
                values = step.apply(values)
            parts.append(values)
        if len(parts) == 1:
            return parts[0]
        return namespace(inputs[0]).concat([inputs[0][:, :0], *parts], axis=1)

    def mean(self, features: Array) -> Array:
        """A column per response, or the probability of each class."""
        means = [head.mean(features) for head in self.heads]
        parts_sum = sum(means[k] for k in self.wholes)
        for k, whole in self.wholes.items():
            means[k] = means[k] + whole.share * (whole.total - parts_sum)
        return namespace(features).concat(means, axis=1)

    def decide(self, means: Array) -> Array:
        """From what `mean` gives to a column per response. A class is its position."""
        return self.heads[0].decide(means)

    def __repr__(self) -> str:
        inputs = ", ".join(str(item.name) for item in self.layout.items)
        heads = ", ".join(type(head.function).__name__ for head in self.heads) or "no head"
        return f"Recipe({inputs} -> {self.edges[-1]} features -> {heads})"
