"""Held-out errors by group and by level, and what those near zero say of detection."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.labels import format_number
from fdsel.numerics.arrays import root_mean_square

_LEVELS = 4
_DETECTION = 3.3  # standard deviations: 5% of false positives, and as many false negatives
_BLANK = 0.1  # of the largest reference


def _levels(reference: pd.Series) -> pd.Series:
    """Quarters by rank, each named after its range. Equal references stay together."""
    quarters = reference.groupby(reference.rank(method="min").sub(1) * _LEVELS // len(reference))
    ends = (quarters.transform(end).map(format_number) for end in ("min", "max"))
    names = pd.Series([" to ".join(dict.fromkeys(pair)) for pair in zip(*ends, strict=True)])
    order = names.iloc[np.argsort(reference.to_numpy())].unique()
    return names.astype(pd.CategoricalDtype(order))


def errors_by(predictions: pd.DataFrame, labels: ArrayLike | None, classify: bool) -> pd.DataFrame:
    """See `Evaluation.errors_by`. Repeats are pooled and rows weighted, as in the other figures."""
    reference, rows = predictions["reference"], predictions["row"].to_numpy()
    if labels is None:
        groups = reference if classify else _levels(reference)
    elif np.ndim(labels) != 1 or len(given := pd.Series(labels)) <= rows.max():
        raise ValueError(
            "labels must be one for each row of X, or of the test set if there is one."
        )
    else:
        groups = given.iloc[rows]

    def figures(part: pd.DataFrame) -> dict[str, float]:
        weights = part["weight"].to_numpy() if "weight" in part else None
        if classify:
            return {
                "accuracy": np.average(part["prediction"] == part["reference"], weights=weights)
            }
        errors = (part["prediction"] - part["reference"]).to_numpy(float)
        return {
            "rmse": root_mean_square(errors, weights),
            "bias": np.average(errors, weights=weights),
        }

    parts = predictions.groupby(groups.set_axis(predictions.index), observed=True, dropna=False)
    table = {name: {"scans": part["row"].nunique(), **figures(part)} for name, part in parts}
    title = "reference" if labels is None else groups.name or "group"
    return pd.DataFrame.from_dict(table, orient="index").rename_axis(title)


def detection_limit(predictions: pd.DataFrame) -> float | None:
    """3.3 s / b as in ICH Q2, for the line of held-out predictions on references, with slope b.

    Errors often grow with the level, so s is the scatter about it in the lowest quarter.
    """
    reference, predicted = (predictions[x].to_numpy(float) for x in ("reference", "prediction"))
    weights = np.asarray(predictions.get("weight", np.ones(len(reference))))
    line = np.polynomial.Polynomial.fit(reference, predicted, 1, w=np.sqrt(weights))
    if (slope := float(line.deriv()(0))) <= 0:
        return None
    low = reference <= np.quantile(reference, 1 / _LEVELS)
    limit = _DETECTION * root_mean_square((predicted - line(reference))[low], weights[low]) / slope
    return limit if abs(reference.min()) <= min(limit, _BLANK * reference.max()) else None
