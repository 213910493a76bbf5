"""Predictions against the user's acceptance criteria, for a validation and a check alike."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fdsel.maintenance import confidence
from fdsel.maintenance.outcome import Finding
from fdsel.numerics.arrays import Array
from fdsel.prediction.criteria import USUAL_ERROR_RATIO, Criteria
from fdsel.study.design import StudyDesign


def number_criteria(
    name: str, reference: Array, predicted: Array, design: StudyDesign, criteria: Criteria
) -> Iterator[Finding]:
    """A finding for each criterion that is stated."""

    def finding(test: str, estimate: Sequence[float], low: float, high: float) -> Finding:
        return Finding(name, test, estimate[0], low, high, *estimate[1:])

    errors = predicted - reference
    if criteria.max_error is not None:
        yield finding("RMSE", confidence.rmse_interval(errors, design), -np.inf, criteria.max_error)
    if criteria.lab_error is not None:
        ratio = confidence.rmse_interval(errors / criteria.lab_error, design)
        most = criteria.max_error_ratio or USUAL_ERROR_RATIO
        yield finding(f"RMSE over the laboratory's {criteria.lab_error:g}", ratio, -np.inf, most)
    if criteria.max_bias is not None:
        bias = confidence.bias_interval(errors, design)
        yield finding("bias", bias, -criteria.max_bias, criteria.max_bias)
    if criteria.slope_range is not None:
        slope = confidence.slope_interval(reference, predicted, design)
        yield finding("slope", slope, *criteria.slope_range)


def class_criteria(
    name: str,
    reference: Array,
    predicted: Array,
    design: StudyDesign,
    criteria: Criteria,
    labels: Mapping[object, object],
) -> Iterator[Finding]:
    """The recall of each class in `labels`, which names them. An absent one is undecided."""
    if criteria.min_recall is None:
        return
    for code, label in labels.items():
        recall, lower, upper = np.nan, 0.0, 1.0
        if len(rows := np.flatnonzero(reference == code)):
            right = predicted[rows] == code
            recall, lower, upper = confidence.share_interval(right, design.take(rows))
        yield Finding(name, f"recall of {label}", recall, criteria.min_recall, np.inf, lower, upper)


def overruling(criteria: Sequence[Finding], tests: Sequence[Finding]) -> list[Finding]:
    """The criteria, then the other tests. The user's limit takes the place of a derived one."""
    stated = {finding.test for finding in criteria}
    return [*criteria, *(finding for finding in tests if finding.test not in stated)]
