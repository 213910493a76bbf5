"""From genuine samples to a model of each class, with its limit and its held-out figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.class_modelling import BANDS, class_splits, with_limit
from fdsel.fitting.fit import Fit
from fdsel.fitting.limits import fewer_channels
from fdsel.identity.choice import Choice, Members, choose_bands, choose_region
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.class_models import ClassModels
from fdsel.prediction.identity import IdentityHead
from fdsel.prediction.layout import Features
from fdsel.prediction.linear_steps import fold, taking
from fdsel.prediction.steps import apply_steps, needed_columns
from fdsel.prediction.validated import Validated
from fdsel.study.design import Split, StudyDesign

_FOLDS = 10
_Chooser = Callable[[Sequence[Members], Array], Choice]


@dataclass(frozen=True)
class IdentityOptions:
    """See `IdentityModel`."""

    alpha: float
    max_points: int | None


def library_splits(codes: Indices, design: StudyDesign) -> Iterator[Split]:
    """Folds that each hold out a part of every class. Rows of the code -1 are foreign.

    Those go in runs, which keeps their replicates together.
    """
    classes = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    splits = [class_splits(design.take(rows), _FOLDS) for rows in classes]
    foreign = np.flatnonzero(codes < 0)
    for k, run in enumerate(np.array_split(foreign, max(map(len, splits)))):
        train, held = [np.setdiff1d(foreign, run)], [run]
        for rows, each in zip(classes, splits, strict=True):
            inside, outside = each[k] if k < len(each) else (slice(None), slice(0))
            train.append(rows[inside])
            held.append(rows[outside])
        yield np.sort(np.concatenate(train)), np.sort(np.concatenate(held))


def _members(values: Array, codes: Indices, design: StudyDesign) -> list[Members]:
    """The foreign rows come last, and are no part of the `design`."""
    everyone = Members(values[: len(design)], design)
    return [everyone.take(codes[: len(design)] == code) for code in range(codes.max() + 1)]


def _typical(held_out: Sequence[Array]) -> Array:
    return np.array([np.nanmedian(distances) for distances in held_out])


def _limits(library: ClassModels) -> Array:
    return np.array([model.limit for model in library.models])


def _nested_distances(
    choose: _Chooser, values: Array, codes: Indices, design: StudyDesign, alpha: float
) -> Array:
    """(rows, classes), over a typical member's, with the choice made again in every fold."""
    distances = np.full((len(values), codes.max() + 1), np.nan)
    for train, held in library_splits(codes, design):
        classes = _members(values[train], codes[train], design.take(train[codes[train] >= 0]))
        foreign = values[train[codes[train] < 0]]
        choice = choose(classes, foreign)
        library, held_out = choice.fit(classes, alpha)
        ratios = library.predict(values[held][:, choice.bands])
        distances[held] = ratios * _limits(library) / _typical(held_out)
    return distances


def _chooser(options: IdentityOptions, size: int) -> _Chooser:
    def choose(classes: Sequence[Members], foreign: Array) -> Choice:
        if options.max_points is not None and options.max_points < size:
            return choose_bands(classes, foreign, options.max_points, options.alpha)
        if len(foreign):
            return choose_region(classes, foreign, options.alpha)
        return Choice.of(np.arange(size))

    return choose


def acceptance(accepted: Array, codes: Indices, classes: Array) -> pd.DataFrame:
    """The share of each class's rows, and of the foreign ones, that each class and any accepts.

    `accepted` has a column for each of `classes`, with NaN where it is not known.
    """
    table = pd.DataFrame(accepted, columns=classes).astype(float)
    table.insert(len(classes), "any", table.max(axis=1), allow_duplicates=True)
    means = table.groupby(np.where(codes < 0, len(classes), codes)).mean()
    labels = np.array([*classes.tolist(), "foreign"], object)[means.index]
    return means.set_axis(labels).rename_axis("samples of")


def _figures(
    confusion: pd.DataFrame, classes: Sequence[Members], library: ClassModels
) -> pd.DataFrame:
    count = len(classes)
    shares = confusion.to_numpy()[:, :count]
    others = [np.delete(shares[:, k], k) for k in range(count)]
    columns = {
        "samples": [members.design.n_samples for members in classes],
        "effective_samples": [model.samples for model in library.models],
        "sensitivity": shares.diagonal(),
        "specificity": [1 - x.mean() if len(x) else np.nan for x in others],
    }
    return pd.DataFrame(columns, confusion.index[:count].rename("class"))


def fit_identity(data: CalibrationSet, foreign: Array, options: IdentityOptions) -> Fit:
    """The class models of `data`. `foreign` holds curves that belong to no class, or no rows."""
    item, alpha, labels = data.layout.items[0], options.alpha, data.response.classes
    assert labels is not None
    steps = fewer_channels(item, BANDS)
    values = np.vstack([apply_steps(steps, rows) for rows in (data.values, foreign) if len(rows)])
    codes, size = np.r_[data.response.values, np.full(len(foreign), -1)], values.shape[1]
    classes, choose = _members(values, codes, data.design), _chooser(options, size)
    choice = choose(classes, values[codes < 0])
    library, held_out = choice.fit(classes, alpha)
    if len(foreign) or len(choice.bands) < size:  # a choice flatters the rows that guided it
        distances = _typical(held_out) * _nested_distances(
            choose, values, codes, data.design, alpha
        )
        models = (
            with_limit(k, model.ellipsoids, distances[codes == k, k], classes[k].design, alpha)
            for k, model in enumerate(library.models)
        )
        library = replace(library, models=tuple(models))
    else:
        distances = library.predict(values) * _limits(library)
        for k, members in enumerate(held_out):
            distances[codes == k, k] = members
    accepted = np.where(np.isnan(distances), np.nan, distances <= _limits(library))
    confusion = acceptance(accepted, codes, labels)
    reads = ((*steps, *taking(np.array([band]), size)) for band in choice.bands)
    spans = (data.axis[needed_columns(read, item.size)] for read in reads)
    bands = pd.DataFrame(
        [(x[len(x) // 2], x[0], x[-1]) for x in spans], columns=["point", "start", "end"]
    )
    validated = Validated(alpha, sum(model.samples for model in library.models))
    head = IdentityHead(library, labels, bands["point"].to_numpy(), None, validated)
    findings = {
        "pretreatment_": ", ".join(choice.names),
        "bands_": bands,
        "confusion_": confusion,
        "figures_": _figures(confusion, classes, library),
    }
    features = Features(0, fold((*steps, *taking(choice.bands, size)), item.size))
    return Fit(data, (features,), head, None, findings)
