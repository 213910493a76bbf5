"""The old and the new model side by side, on predictions that were held out."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.maintenance.batch import response_names, unpack
from fdsel.numerics.arrays import Array, root_mean_square
from fdsel.study.design import StudyDesign
from fdsel.updating.trial import Trial
from fdsel.validation.metrics import class_figures, paired_interval


def _error(y: Array, predicted: Array, weights: Array, classify: bool) -> float:
    """The RMSE, or the balanced error rate, of the rows with a reference."""
    if not (known := pd.notna(y)).any():
        return np.nan
    y, predicted, weights = y[known], predicted[known], weights[known]
    if classify:
        return 1 - class_figures(y, predicted, weights)["balanced_accuracy"]
    return float(root_mean_square(predicted - y, weights))


def _compared(
    y: Array, old: Array, new: Array, design: StudyDesign, classify: bool
) -> dict[str, float]:
    """For one response: both errors, and the interval of their difference."""
    known, weights, ends = pd.notna(y), design.row_weights, (np.nan, np.nan)
    if known.any():
        units = design.held_together[known]
        ends = paired_interval(y[known], new[known], old[known], units, classify, weights[known])
    return {
        "count": len(np.unique(design.samples[known])),
        "old_error": _error(y, old, weights, classify),
        "new_error": _error(y, new, weights, classify),
        "lower": ends[0],
        "upper": ends[1],
    }


def harder_than_before(comparison: pd.DataFrame) -> Iterator[str]:
    """Intervals come mostly from the old samples, so they miss an error that has doubled."""
    new, old = (
        comparison[comparison["samples"] == x].set_index("response") for x in ("new", "old")
    )
    for name in new.index[new["new_error"] > 2 * old["old_error"]]:
        yield (
            f"The error of {name} on the new samples is still over twice that on the old, so its "
            "intervals may be too narrow for them. Add more new samples."
        )


def conclude(comparison: pd.DataFrame, action: str) -> tuple[str, str]:
    """The status, and the verdict."""
    lines = [f"Updated by a {action}."]
    for row in comparison.dropna().itertuples():
        before, after = (format_number(x, 3) for x in (row.old_error, row.new_error))
        change = (
            "better" if row.upper < 0 else "worse" if row.lower > 0 else "not clearly different"
        )
        if row.samples == "new" or change == "worse":
            lines.append(
                f"On the {row.samples} samples it is {change} for {row.response}: the error goes "
                f"from {before} to {after}."
            )
    new = comparison[comparison["samples"] == "new"]
    if (new["lower"] > 0).any():
        return "worse", " ".join([*lines, "Keep the old model, and verify the new references."])
    return "better" if (new["upper"] < 0).any() else "undecided", " ".join(lines)


def tabulate(trial: Trial, old: Array, new: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The comparison and the predictions, as `UpdateResult` has them."""
    data, y, classify, figures, tables = trial.data, trial.truth, trial.classify, [], []
    for k, name in enumerate(response_names(unpack(trial.model).recipe)):
        for title, season in (("new", data.new), ("old", data.old)):
            counted, key = trial.trusted[season.rows], {"response": name, "samples": title}
            rows, design = season.rows[counted], season.design.take(counted)
            figures.append(
                key | _compared(y[rows, k], old[rows, k], new[rows, k], design, classify)
            )
            columns = {"reference": y, "old_prediction": old, "new_prediction": new}
            values = {column: x[season.rows, k] for column, x in columns.items()}
            tables.append(
                pd.DataFrame({**key, "row": season.numbers, **values, "outlier": ~counted})
            )
    return pd.DataFrame(figures), pd.concat(tables).dropna(subset="reference", ignore_index=True)


def errors_on_new(trial: Trial, tried: Mapping[str, Array]) -> pd.DataFrame:
    """A row for each set of predictions of the new samples, and a column for each response."""
    new, names = trial.data.new, response_names(unpack(trial.model).recipe)
    y, weights = trial.truth[new.rows], new.design.row_weights * trial.trusted[new.rows]
    errors = [
        [_error(y[:, k], x[:, k], weights, trial.classify) for k in range(len(names))]
        for x in tried.values()
    ]
    return pd.DataFrame(errors, [*tried], names)
