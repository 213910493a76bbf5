"""What a recipe takes in, and the features that it makes of that."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fdsel.curves.layout import Layout
from fdsel.numerics.arrays import Array, Mask, mask_of
from fdsel.prediction.filling import CurveImputation, Imputation
from fdsel.prediction.linear_steps import LinearMap
from fdsel.prediction.steps import Step, needed_columns

CURVES = "curves"  # the name of an input that is all of X


@dataclass(frozen=True)
class Optics:
    """How the readings of a filter instrument follow from a spectrum on `layout`."""

    layout: Layout
    weights: LinearMap

    @cached_property
    def needed(self) -> Mask:
        """The channels that any filter lets through."""
        return needed_columns((self.weights,), len(self.layout.axis))


@dataclass(frozen=True)
class Input:
    """A "curve" or "multivariate" block with its `layout`, a "factor", or a "scalar".

    A factor becomes the position of its label in `levels`, or -1. No check looks at the `ignored`
    positions of a curve. With `optics`, the curve is the readings of filters at their centres,
    and a spectrum may stand in for it. With a `filling`, values may be missing.
    """

    name: Hashable
    kind: str
    layout: Layout | None = None
    levels: Array | None = None
    ignored: Array = field(default_factory=lambda: np.empty(0, np.intp))
    optics: Optics | None = None
    filling: Imputation | None = None

    @classmethod
    def of_readings(cls, centers: Array, spectra: Layout, weights: LinearMap) -> "Input":
        """For filters at the ascending `centers`."""
        order = np.arange(len(centers))
        layout = replace(spectra, axis=centers, order=order, labelled=True, names=None)
        return cls(CURVES, "curve", layout, optics=Optics(spectra, weights))

    @property
    def fitted(self) -> Layout | None:
        """The layout of what was given in fit."""
        if isinstance(self.filling, CurveImputation) and self.filling.source is not None:
            return self.filling.source
        return self.layout if self.optics is None else self.optics.layout

    @property
    def size(self) -> int:
        """Its number of columns."""
        return 1 if self.layout is None else len(self.layout.axis)

    @property
    def allowed(self) -> Mask:
        """Which of them the checks may look at."""
        return ~mask_of(self.ignored, self.size)


@dataclass(frozen=True)
class Inputs:
    """All the inputs. `names` are the columns of the table seen in fit, used or not.

    Where X is no table, or lacks the first of the curves by name, X itself is those curves.
    """

    items: tuple[Input, ...]
    table: bool = False
    names: tuple[Hashable, ...] | None = None
    named: bool = True  # False where the table was a bare array, whose names are made up

    @classmethod
    def of_curves(cls, layout: Layout, allowed: Mask | None = None) -> "Inputs":
        """For a model that takes curves and nothing else."""
        ignored = np.empty(0, np.intp) if allowed is None else np.flatnonzero(~allowed)
        return cls((Input(CURVES, "curve", layout, None, ignored),))

    @property
    def fills(self) -> bool:
        """Whether any input may have missing values."""
        return any(item.filling is not None for item in self.items)

    @property
    def main(self) -> int | None:
        """The position of the only curves, if there is one such input."""
        curves = [k for k, item in enumerate(self.items) if item.kind == "curve"]
        return curves[0] if len(curves) == 1 else None


@dataclass(frozen=True)
class Features:
    """Columns of the feature matrix: `steps` applied to one of the inputs.

    A transformer's features may be `curves` again, on the same axis, and go by a `name`.
    """

    input: int
    steps: tuple[Step, ...] = ()
    curves: bool = False
    name: Hashable = None
