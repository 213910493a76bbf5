"""The head that accepts or rejects a sample by class models, and says why."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fdsel.curves.labels import format_point
from fdsel.numerics.arrays import Array, Indices, namespace
from fdsel.prediction.class_models import ClassModels
from fdsel.prediction.heads import check_head
from fdsel.prediction.requirements import require
from fdsel.prediction.validated import Validated

REJECTED = "rejected"


def _by_band(squares: Array, width: int) -> Array:
    """A slope lies between two bands, which share it."""
    if squares.shape[1] == width:
        return squares
    return (np.pad(squares, ((0, 0), (1, 0))) + np.pad(squares, ((0, 0), (0, 1)))) / 2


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

    def shares(self, features: Array, codes: Indices) -> tuple[Array, Array]:
        """Of each row's squared distance from the class in `codes`: T²'s share, and each band's.

        A band's is the square of its whitened difference (the complete decomposition of Alcala and
        Qin 2011). Both are means over the pretreatments.
        """
        t2, bands = np.zeros(len(features)), np.zeros(features.shape)
        for model in self.function.models:
            rows = codes == model.code
            pretreated = self.function.pretreated(features[rows])
            for ellipsoid, values in zip(model.ellipsoids, pretreated, strict=True):
                scores, rest = ellipsoid.standardized(values)
                squares = (scores @ ellipsoid.axes.T + rest) ** 2
                total = len(pretreated) * (
                    np.vecdot(scores, scores) + np.vecdot(rest, rest) + 1e-300
                )
                t2[rows] += np.vecdot(scores, scores) / total
                bands[rows] += _by_band(squares, self.width) / total[:, None]
        return t2, bands / (bands.sum(axis=1, keepdims=True) + 1e-300)

    def columns(self, features: Array, distances: Array) -> dict[str, Array]:
        """For `predict_table`. A class is its position, and a rejection the one after the last."""
        nearest, least = distances.argmin(axis=1), distances.min(axis=1)
        pvalues = [model.pvalue(distances[:, model.code]) for model in self.function.models]
        t2, bands = self.shares(features, nearest)
        columns = {
            "prediction": np.where(least <= 1, nearest, len(self.classes)),
            "accepted": least <= 1,
            "pvalue": np.max(pvalues, axis=0),
            "distance": least,
            "t2": t2 * least**2,
            "q": (1 - t2) * least**2,
            "differs_at": np.where(least <= 1, np.nan, self.positions[bands.argmax(axis=1)]),
        }
        if len(self.classes) == 1:
            return columns
        columns |= {"nearest": nearest, "matches": np.sum(distances <= 1, axis=1)}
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
