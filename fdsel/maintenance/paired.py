"""A transfer from standards that were measured on both instruments."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.labels import list_some
from fdsel.curves.matching import by_label
from fdsel.curves.response import group_means
from fdsel.maintenance.batch import Batch
from fdsel.maintenance.channels import Channels
from fdsel.maintenance.corrections import PIECEWISE, Correction, blend, candidates
from fdsel.maintenance.rebuild import TransferErrors, held_out_rows
from fdsel.maintenance.sensitivity import sensitivity
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.prediction.recipe import Recipe

# A weight falls with this power of the held-out error. Ten standards cannot pick one winner.
_SHARPNESS = 5
_WIDE_ENOUGH = 0.3  # of the calibration's variance


class Learnt(NamedTuple):
    """The `recipe` with any new heads, a correction per input, and a table of what went into it."""

    recipe: Recipe
    corrections: Mapping[int, Correction]
    evidence: TransferErrors
    table: pd.DataFrame


def in_step(source: Batch, standards: Batch) -> Batch:
    """The source's rows, one for each row of the standards: by name, or else by position."""
    old, new = source.labels, standards.labels
    if old.equals(new):
        return source
    codes, samples = pd.factorize(old)
    rows = by_label(pd.Series(np.arange(len(samples)), samples), new, "source")
    if rows.index.equals(new):
        inputs = [group_means(x, codes)[rows.to_numpy()] for x in source.inputs]
        return replace(source, inputs=inputs, labels=new)
    if source.names is not None and standards.names is not None and (known := new.isin(old)).any():
        raise ValueError(
            f"The source lacks the standards {list_some(new[~known].unique().tolist())}. Give each "
            "the same name on both instruments, or leave those out."
        )
    if len(old) != len(new):
        raise ValueError(
            f"There are {len(new)} standards but {len(old)} rows in the source. Give the same "
            "samples in the same order, or give them the same names."
        )
    return source


def outputs(recipe: Recipe, features: Array) -> Array:
    """The numbers, unrestrained and on the scales of their intervals; or the classes' scores."""
    if recipe.classes is not None:
        return recipe.heads[0].function.predict(features)
    pairs = zip(recipe.numbers, recipe.screen.intervals, strict=True)
    return np.column_stack(
        [i.transform.forward(head.transform.inverse(head.link(features))) for head, i in pairs]
    )


def _losses(errors: Array) -> Array:
    """For each candidate, the geometric mean over the outputs of its root mean square error."""
    return np.exp(np.mean(np.log(np.mean(errors**2, axis=1) + 1e-200), axis=1) / 2)


def _weights(errors: Array, seen: Array) -> Array:
    """`seen` is the share of each candidate's error that the standards can show."""
    weights = ((losses := _losses(errors) / seen).min() / losses) ** _SHARPNESS
    return np.asarray(weights / weights.sum())


def _narrowness(recipe: Recipe, features: Array) -> Array:
    """For each head, from 0 for standards that span its range to 1 for those of one grade."""
    if recipe.classes is not None:
        return np.array([0.0 if np.ptp(recipe.decide(recipe.mean(features))) else 1.0])
    return np.maximum(1 - outputs(recipe, features).var(axis=0, ddof=1) / _WIDE_ENOUGH, 0)


def learn_from_pairs(
    source: Batch, standards: Batch, channels: Mapping[int, Channels], samples: Indices
) -> Learnt:
    """A blend of corrections, weighted by how well each keeps the held-out predictions."""
    recipe, folds = source.recipe, held_out_rows(samples)
    old = {k: source.inputs[k][:, matched.used] for k, matched in channels.items()}
    new = {k: matched.gather(standards.inputs[k]) for k, matched in channels.items()}
    metrics = {
        k: sensitivity(recipe, k, source.inputs[k].mean(axis=0))[matched.used]
        for k, matched in channels.items()
    }

    def fit(rows: Mask) -> dict[int, dict[str, Correction]]:
        return {
            k: candidates(old[k][rows], new[k][rows], channels[k].slope, metrics[k]) for k in old
        }

    final = fit(np.ones(len(samples), bool))
    names = list(next(iter(final.values())))
    features = np.empty((len(names), *source.features.shape))
    for held in folds:
        fitted = fit(~held)
        inputs = [np.concatenate([x[held]] * len(names)) for x in source.inputs]
        for k, matched in channels.items():
            inputs[k] = matched.spread(
                np.vstack([c.apply(new[k][held]) for c in fitted[k].values()])
            )
        features[:, held] = recipe.matrix(inputs).reshape(len(names), held.sum(), -1)
    wanted = outputs(recipe, source.features)
    errors = np.array([outputs(recipe, table) - wanted for table in features])
    blended, narrow = np.empty_like(source.features), _narrowness(recipe, source.features)
    # A piecewise correction can flatten the response, which shows by the standards' spread in it.
    spread = np.sqrt(1 - narrow.max() + 1e-6) if recipe.numbers else 1.0
    seen = np.array([spread if name.startswith(PIECEWISE) else 1.0 for name in names])
    for held in folds:  # the weights are learnt too, so a standard has no say in its own
        weights = _weights(errors[:, ~held], seen)
        blended[held] = np.tensordot(weights, features[:, held], 1)
    weights, missed = _weights(errors, seen), outputs(recipe, blended) - wanted
    # New samples lie at a mean square of 1 + mean^2 from them, along a slope that they cannot see.
    missed *= np.sqrt(1 + narrow * (1 + wanted.mean(axis=0) ** 2))
    evidence = TransferErrors(
        paired=True,
        samples=samples,
        curves={k: source.inputs[k] for k in channels},
        features=blended - source.features,
        errors=list(missed.T) if recipe.numbers else [],
    )
    losses = _losses(errors)
    table = pd.DataFrame({"weight": weights, "relative_error": losses / losses.min()}, names)
    corrections = {k: blend(list(fitted.values()), weights) for k, fitted in final.items()}
    return Learnt(recipe, corrections, evidence, table.rename_axis("correction"))
