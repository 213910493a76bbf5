"""What an updated model keeps of the old one, and of the update."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.estimator.flattening import leaves
from fdsel.estimator.pipeline import change_heads
from fdsel.fitting.conformal import validate
from fdsel.maintenance.batch import unpack
from fdsel.numerics.arrays import Array
from fdsel.persistence.document import assemble
from fdsel.persistence.summary import describe
from fdsel.updating.seasons import Seasons
from fdsel.updating.trial import Trial


def record_errors(trial: Trial, new: BaseEstimator, predicted: Array | None) -> None:
    """The old model's names and criteria go to the new, with the error of `predicted`."""
    recipe, y, heads = unpack(new).recipe, trial.truth, []
    for k, (before, head) in enumerate(
        zip(unpack(trial.model).recipe.heads, recipe.heads, strict=True)
    ):
        known = before.validated
        if predicted is not None and head.validated.error is not None:
            rows = np.flatnonzero(trial.trusted & pd.notna(y[:, k]))
            interval = None if trial.classify else recipe.screen.intervals[k]
            figures = validate(
                interval, y[rows, k], predicted[rows, k], trial.data.sample.design.take(rows)
            )
            known = replace(figures, source="evaluate", criteria=known.criteria)
        heads.append(replace(head, name=before.name, validated=known))
    change_heads(new, heads)


def lineage(model: BaseEstimator, data: Seasons, action: str, keep_points: bool) -> pd.DataFrame:
    """That of the old `model`, with a row for this update."""
    try:
        parent = assemble(describe(model))["sha256"]
    except TypeError:  # it has a step of another library, and so can have no file
        parent = ""
    generation = {
        "parent": parent,
        "action": action,
        "old_samples": data.old.design.n_samples,
        "new_samples": data.new.design.n_samples,
        "kept_points": keep_points,
    }
    earlier = getattr([*leaves(model)][-1], "lineage_", None)
    return pd.concat([earlier, pd.DataFrame([generation])], ignore_index=True)
