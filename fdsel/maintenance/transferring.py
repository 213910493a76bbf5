"""Moving a model to a second instrument."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.curves.types import Data, Target
from fdsel.estimator.base import adopt
from fdsel.estimator.pipeline import make_pipeline
from fdsel.maintenance.batch import (
    Batch,
    Model,
    curve_inputs,
    read_references,
    response_names,
    unpack,
)
from fdsel.maintenance.channels import Channels, as_map, match_channels
from fdsel.maintenance.expected import range_share
from fdsel.maintenance.paired import in_step, learn_from_pairs
from fdsel.maintenance.rebuild import TransferErrors, new_layout, rebuild
from fdsel.maintenance.referenced import learn_from_references
from fdsel.maintenance.standards import paired_standards, referenced_standards
from fdsel.maintenance.transferred import (
    Transferred,
    TransferredClassifier,
    TransferredIdentityModel,
    TransferredRegressor,
)
from fdsel.numerics.arrays import Array
from fdsel.numerics.threads import single_blas
from fdsel.prediction.layout import Features
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.signal_scale import other_scale
from fdsel.study.find import Labels

_ENOUGH = 8
_MUCH_WORSE = 2.0
_USELESS = 0.8  # of the response's deviation
_AGREEMENT = 0.8
_NARROW = 0.16  # of the calibration's variance


def one_class(recipe: Recipe) -> bool:
    """Whether it is an identity model whose standards need no labels, as all are genuine."""
    return recipe.identity is not None and len(recipe.identity.classes) == 1


def _read_standards(recipe: Recipe, channels: Mapping[int, Channels], standards: Data) -> Batch:
    """On the new instrument's own axis."""
    curves = [Features(k, (as_map(matched.weights),)) for k, matched in channels.items()]
    others = [part for part in recipe.features if part.input not in channels]
    return Batch.read(Recipe(new_layout(recipe, channels), (*curves, *others)), standards)


def _other_scales(recipe: Recipe, channels: Mapping[int, Channels], new: Batch) -> list[str]:
    """No linear correction turns reflectance into absorbance."""
    inputs, have = [*new.inputs], [*new.have]
    for k, matched in channels.items():
        inputs[k], have[k] = matched.spread(matched.gather(inputs[k])), matched.used
    return [*other_scale(recipe, inputs, have)]


def _predictions(recipe: Recipe, features: Array) -> Array:
    """A column for each response. A class is its position."""
    return recipe.decide(recipe.mean(features)) * 1.0


def _number_figures(old: Recipe, new: Recipe, evidence: TransferErrors) -> pd.DataFrame:
    """In the response's units."""
    rows = []
    for before, after, errors in zip(old.numbers, new.numbers, evidence.errors, strict=True):
        known, rmse = before.validated, np.sqrt(np.nanmean(errors**2))
        unit = np.nan if known.error is None else known.error / (known.scaled_rmse or 1.0)
        rows.append(unit * np.array([known.scaled_rmse, after.validated.scaled_rmse, rmse]))
    return pd.DataFrame(rows, response_names(old), ["before", "after", "standards"])


def _spreads(recipe: Recipe) -> Iterator[float]:
    """About the deviation of each response in the calibration set."""
    for interval in recipe.screen.intervals:
        yield float(np.ptp(interval.transform.inverse(np.array([-1.0, 1.0])))) / 2


def _cautions(
    old: Recipe, new: Recipe, channels: Mapping[int, Channels], figures: pd.DataFrame, count: int
) -> Iterator[str]:
    if count < _ENOUGH:
        yield (
            f"{count} standards are too few to trust the correction or its error. Use ten or more."
        )
    for matched in channels.values():
        if matched.absent:
            yield f"The new instrument lacks {matched.absent}, which the model reads."
    if len(new.screen.residuals) < len(old.screen.residuals):
        yield "The source lacks part of the spectrum, so foreign samples can no longer be flagged."
    remedy = "Check that each standard is the sample it should be, or calibrate on this instrument."
    if "agreement" in figures:
        if (share := figures["agreement"].iloc[0]) < _AGREEMENT:
            yield f"The instruments are too different: {share:.0%} of the classes agree. {remedy}"
        return
    for (name, row), spread in zip(figures.iterrows(), _spreads(old), strict=True):
        before, after = (format_number(row[when], 2) for when in ("before", "after"))
        change = f"the error of {name} grows from {before} to about {after}"
        if row["after"] > max(_USELESS * spread, 1.3 * row["before"]):
            yield (
                f"The instruments are too different: {change}, which is little better than a "
                f"guess. {remedy}"
            )
        elif row["after"] > _MUCH_WORSE * row["before"]:
            yield f"The instruments differ much: {change}. More standards may help."


def _narrow_ranges(recipe: Recipe, values: Array) -> Iterator[str]:
    """`values` are the standards' references, or else what the old instrument made of them."""
    if recipe.classes is not None:
        if len(np.unique(values[~np.isnan(values)])) < min(2, len(recipe.classes)):
            yield "The standards are all of one class, so the others can go wrong unseen. Add some."
        return
    responses = zip(recipe.screen.intervals, values.T, response_names(recipe), strict=True)
    for interval, y, name in responses:
        if range_share(interval, y) < _NARROW:
            yield (
                f"The standards span little of the range of {name}, so a wrong slope can go "
                "unseen. Add standards with low and high values."
            )


def transfer(
    model: Model,
    standards: Data,
    *,
    source: "Data | None" = None,
    y: "Target | None" = None,
    groups: Labels = None,
) -> Any:
    """A model for a second instrument, or for the same one after a change.

    It needs no calibration data, and leaves `model` as it is. Each of its `cautions_` is also
    given as a warning.

    Args:
        model: Any fitted or loaded predictor of fdsel's, even a transferred one.
        standards: A few samples, measured on the new instrument. Its axis may be another.
        source: The same samples on the old instrument, under the same names or in the same order.
        y: Instead of `source`, their references, with NaN for a gap. A pandas object goes by its
            index. An identity model of one class needs neither, if the standards are genuine.
        groups: Labels shared by scans of one standard. They are also found from names and values.

    Returns:
        A `TransferredRegressor`, `TransferredClassifier` or `TransferredIdentityModel`, for the new
        instrument's curves. Steps of other libraries stay before it, in a pipeline.

    Examples:
        >>> import fdsel
        >>> tecator = fdsel.datasets.load_tecator()
        >>> X, fat = tecator.frame, tecator.table["fat"]
        >>> model = fdsel.LMDCRegressorCV().fit(X[:129], fat[:129])
        >>> other = 0.9 * X + X.columns.to_numpy() / 1000
        >>> moved = transfer(model, other[:10], source=X[:10])
        >>> bool(abs(moved.predict(other) - model.predict(X)).max() < 1e-6)
        True
    """
    whole = unpack(model)
    recipe, standards = whole.recipe, whole.prepare(standards)
    if (source is None) == (y is None) and not (y is None and one_class(recipe)):
        raise ValueError(
            "Give either source=, the standards as the old instrument measured them, or y=, their "
            "reference values; and not both."
        )
    curves, old = curve_inputs(recipe), None
    if not curves and (source is not None or recipe.classes is not None):
        raise ValueError("The model reads no curves. Only a number can be corrected, with y=.")
    if source is not None:
        try:
            old = Batch.read(recipe, whole.prepare(source))
        except ValueError as error:
            raise ValueError(f"In the source, from the old instrument: {error}") from error
    have = recipe.watched if old is None else old.have
    channels = {k: match_channels(recipe, k, standards, have[k]) for k in curves}
    new = _read_standards(recipe, channels, standards)
    scales = _other_scales(recipe, channels, new)
    groups, references = new.matched(groups, "groups"), None
    with single_blas():
        if old is not None:
            old, (new, samples, noticed) = paired_standards(
                in_step(old, new), new, channels, groups
            )
            learnt = learn_from_pairs(old, new, channels, samples)
        else:
            given = np.zeros((len(new), 1))
            if y is not None:
                given = read_references(recipe, new.matched(y, "y"), len(new))
            references, left_out = referenced_standards(recipe, new, channels, given, groups)
            new, samples, noticed = left_out
            learnt = learn_from_references(recipe, new, channels, references, samples)
        moved = rebuild(learnt.recipe, new, channels, learnt.corrections, learnt.evidence)
    if old is None:
        assert references is not None
        wanted, features = references, moved.matrix(new.inputs)
    else:
        wanted, features = (
            _predictions(recipe, old.features),
            old.features + learnt.evidence.features,
        )
    result: Transferred
    if recipe.identity is not None:
        before = True if old is None else recipe.mean(old.features).min(axis=1) <= 1
        agrees = (moved.mean(moved.matrix(new.inputs)).min(axis=1) <= 1) == before
        figures = pd.DataFrame({"agreement": [agrees.mean()]}, response_names(recipe))
        result = TransferredIdentityModel()
    elif recipe.classes is None:
        result, figures = TransferredRegressor(), _number_figures(recipe, moved, learnt.evidence)
    else:
        agrees = (_predictions(recipe, features) == wanted)[~np.isnan(wanted)]
        figures = pd.DataFrame({"agreement": [agrees.mean()]}, response_names(recipe))
        result = TransferredClassifier()
    adopt(result, moved)
    result.n_standards_, result.corrections_ = learnt.evidence.count, learnt.table
    result.figures_ = figures.rename_axis("response")
    result.cautions_ = [
        *scales,
        *noticed,
        *_cautions(recipe, moved, channels, figures, result.n_standards_),
        *_narrow_ranges(recipe, wanted),
    ]
    for line in result.cautions_:
        warnings.warn(line, stacklevel=2)
    return make_pipeline(*whole.before, result) if whole.before else result
