"""The head that accepts or rejects a sample by class models, and says why."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fdsel.curves.labels import format_point
from fdsel.numerics.arrays import Array, Indices, namespace
from fdsel.numerics.portable import per_row
from fdsel.prediction.class_models import ClassModel, ClassModels
from fdsel.prediction.heads import check_head
from fdsel.prediction.requirements import require
from fdsel.prediction.validated import Validated

REJECTED = "rejected"


def _by_band(squares: Array) -> Array:
    """A slope lies between two bands, which share it."""
    parts = [squares[:, :1], squares[:, :-1] + squares[:, 1:], squares[:, -1:]]
    return namespace(squares).concat(parts, axis=1) / 2


@dataclass(frozen=True)
class IdentityHead:
    """The `function` has a model for each of `classes`, on bands at `positions` of the axis."""

    function: ClassModels
    classes: Array
    positions: Array
    name: str | None = None
    validated: Validated = field(default_factory=Validated)

    @property
    def width(self) -> int:
        return len(self.positions)

    @property
    def uncertainty(self) -> None:
        return None

    @property
    def link_unit(self) -> float:
        return 1.0

    def mean(self, features: Array) -> Array:
        """The distance from each class over its limit, (n, classes). Up to 1, it is accepted."""
        return self.function.predict(features)

    def decide(self, means: Array) -> Array:
        """The nearest class, whether or not that accepts the sample."""
        return namespace(means).argmin(means, axis=-1, keepdims=True)

    def line(self, total: int) -> None:
        return None

    def check(self, total: int) -> None:
        codes = [model.code for model in self.function.models]
        fits = codes == [*range(len(self.classes))] and total == self.width
        require(fits and not self.function.steps, "a head is misshapen")
        check_head(self, 0, len(codes), total)

    def _shares_in(self, model: ClassModel, features: Array) -> tuple[Array, Array]:
        xp, pretreated = namespace(features), self.function.pretreated(features)
        t2, bands = per_row(features, 0.0), xp.zeros_like(features)
        for ellipsoid, values in zip(model.ellipsoids, pretreated, strict=True):
            scores, rest = ellipsoid.standardized(values)
            squares = (scores @ xp.asarray(ellipsoid.axes.T) + rest) ** 2
            squares = squares if len(ellipsoid.center) == self.width else _by_band(squares)
            total = len(pretreated) * (xp.vecdot(scores, scores) + xp.vecdot(rest, rest) + 1e-300)
            t2, bands = t2 + xp.vecdot(scores, scores) / total, bands + squares / total[:, None]
        return t2, bands

    def shares(self, features: Array, codes: Indices) -> tuple[Array, Array]:
        """Of each row's squared distance from the class in `codes`: T²'s share, and each band's.

        A band's is the square of its whitened difference (the complete decomposition of Alcala and
        Qin 2011). Both are means over the pretreatments.
        """
        xp = namespace(features)
        t2, bands = per_row(features, 0.0), xp.zeros_like(features)
        for model in self.function.models:
            rows = codes == model.code
            if xp is np:
                t2[rows], bands[rows] = self._shares_in(model, features[rows])
            else:  # a graph of fixed size cannot pick rows
                its_t2, its_bands = self._shares_in(model, features)
                t2, bands = xp.where(rows, its_t2, t2), xp.where(rows[:, None], its_bands, bands)
        return t2, bands / (xp.sum(bands, axis=1, keepdims=True) + 1e-300)

    def columns(self, features: Array, distances: Array) -> dict[str, Array]:
        """For `predict_table`. A class is its position, and a rejection the one after the last."""
        xp = namespace(features)
        nearest, least = xp.argmin(distances, axis=1), xp.min(distances, axis=1)
        pvalues = [model.pvalue(distances[:, model.code]) for model in self.function.models]
        t2, bands = self.shares(features, nearest)
        farthest = xp.take(xp.asarray(self.positions), xp.argmax(bands, axis=1))
        columns = {
            "prediction": xp.where(least <= 1, nearest, len(self.classes)),
            "accepted": least <= 1,
            "pvalue": xp.max(xp.stack(pvalues), axis=0),
            "distance": least,
            "t2": t2 * least**2,
            "q": (1 - t2) * least**2,
            "differs_at": xp.where(least <= 1, np.nan, farthest),
        }
        if len(self.classes) == 1:
            return columns
        matches = xp.sum(xp.astype(distances <= 1, xp.int64), axis=1)
        columns |= {"nearest": nearest, "matches": matches}
        return columns | {f"pvalue_{x}": p for x, p in zip(self.classes, pvalues, strict=True)}


def reason(row: Mapping[Hashable, Any]) -> str:
    """The decision on one row of `predict_table`, in words."""
    if np.isnan(row["distance"]):
        return "it has missing values"
    if not row["accepted"]:
        nearest = f"nearest to {row['nearest']}, but " if "nearest" in row else ""
        cause = "a shape that the class lacks (Q)"
        if row["t2"] > row["q"]:
            cause = "beyond the class's usual variation (T2)"
        return f"{nearest}{cause}, most of all near {format_point(row['differs_at'])}"
    matches = row.get("matches", 1)
    within = f"within the limits of {matches:.0f} classes" if matches > 1 else "within the limit"
    return f"{within}, but the whole spectrum is unusual" if row.get("unusual_spectrum") else within
