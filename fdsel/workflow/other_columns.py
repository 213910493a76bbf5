"""The label or time column of a table that a validation must respect, though no option names it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.calibration.pretreatment import candidate_pretreatments
from fdsel.calibration.tuned_pls import TunedPLS
from fdsel.curves.gridding import roughly_filled
from fdsel.curves.ranges import allowed_points
from fdsel.curves.response import Response, class_response
from fdsel.numerics.arrays import Array, Indices
from fdsel.numerics.threads import single_blas
from fdsel.study.design import StudyDesign
from fdsel.study.find import find_design
from fdsel.study.series import time_order
from fdsel.validation.confounding import Probe
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.request import Request
from fdsel.workflow.times import holds_dates, read_times

_BATCH_WORDS = re.compile(
    r"batch(es)?|(lot|run|plate|session|day|date|week|month|year|season|instrument|operator)s?"
)
_TIME_WORDS = re.compile(r"(time|timestamp|datetime|second|minute|hour|day|date|run|order)s?")
_MANY_LABELS = 5  # fewer may be all the kinds that there are
_MOST_TRIED = 4
_FEWEST_SAMPLES = 15


class Suspect(NamedTuple):
    """A column that explains the success or the errors, with a code for each row.

    The codes are labels, or if it is `timed`, steps in time. It is `certain` if new samples will
    not share its values with the calibration set.
    """

    name: str
    codes: Array
    timed: bool
    certain: bool

    @property
    def groups(self) -> Indices | None:
        """As `study_design` takes them."""
        return None if self.timed else self.codes

    @property
    def time(self) -> Indices | None:
        """Likewise."""
        return self.codes if self.timed else None

    @property
    def labels(self) -> Indices:
        """An order is cut into ten runs."""
        return self.codes * 10 // (self.codes.max() + 1) if self.timed else self.codes

    @property
    def option(self) -> str:
        """What validates by it."""
        return f"--{'time' if self.timed else 'groups'} {self.name}"


def _called(name: str, words: re.Pattern[str]) -> bool:
    return any(words.fullmatch(x.lower()) for x in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))


def _read(name: str, column: pd.Series) -> Suspect | None:
    """As labels if its values repeat; else as times if it holds dates, or is named like them."""
    count, numbers = column.nunique(), column.dtype.kind in "iuf"
    if count < 2 or column.isna().mean() > 0.5:
        return None
    named = _called(name, _BATCH_WORDS) or holds_dates(column)
    if count <= len(column) / 2 and (named or not numbers or not (column % 1).any()):
        return Suspect(name, pd.factorize(column, use_na_sentinel=False)[0], False, named)
    if column.notna().all() and (holds_dates(column) or (numbers and _called(name, _TIME_WORDS))):
        with suppress(ValueError):  # dates that allow two orders give none
            return Suspect(name, time_order(read_times(column)), True, True)
    return None


def _columns(request: Request, data: Dataset, predictors: list[str]) -> Iterator[Suspect]:
    taken = {*request.targets, *predictors, request.weights}
    for name, column in data.table.items():
        suspect = None if name in taken else _read(str(name), column)
        if suspect and not (suspect.timed and request.series is False):
            yield suspect


def _can_hold_out(design: StudyDesign, response: Response) -> bool:
    """Each class must be left to learn from."""
    if design.batches is None and design.order is None:
        return False
    splits = design.splits(response, 5, np.random.default_rng(0))
    kinds = 2 if response.classes is None else len(np.unique(response.values))
    return len(splits) > 1 and all(
        len(train) >= _FEWEST_SAMPLES / 2 and len(np.unique(response.values[train])) >= kinds
        for train, _ in splits
    )


def _confounders(probe: Probe, columns: list[Suspect], request: Request) -> Iterator[Suspect]:
    shares = [
        probe.spectra_differ(x.labels) or float(probe.errors_differ(x.labels)) for x in columns
    ]
    ranked = sorted(zip(shares, columns, strict=True), key=lambda x: (-x[1].certain, -x[0]))
    for column in [column for share, column in ranked if share][:_MOST_TRIED]:
        design = find_design(
            probe.values,
            probe.response,
            column.groups,
            time=column.time,
            replicates=request.replicates,
            series=request.series,
        )
        if not _can_hold_out(design, probe.response):
            continue
        outcome = probe.compare(design, column.groups)
        if outcome.matters:
            batches = outcome.only_label and column.codes.max() + 1 >= _MANY_LABELS
            yield column._replace(certain=column.certain or batches)


def confounder(
    request: Request,
    data: Dataset,
    y: pd.DataFrame,
    classify: bool,
    design: StudyDesign,
    predictors: list[str],
) -> Suspect | None:
    """The first column that is certain to matter for some target; or else the first that may.

    Nothing is sought where the user has said how to validate.
    """
    told = request.groups or request.time or request.test or request.series
    columns = [] if told else list(_columns(request, data, predictors))
    if not columns or design.n_samples < _FEWEST_SAMPLES:
        return None
    curves, doubtful = roughly_filled(data.spectra), None
    allowed = allowed_points(curves.axis, request.exclude or None, request.ranges or None)
    pls = TunedPLS(candidate_pretreatments(curves.axis, allowed))
    for _, target in y.items():
        rows, known = np.flatnonzero(target.notna()), target.dropna().to_numpy()
        response = class_response(known, len(rows)) if classify else Response(known.astype(float))
        probe = Probe(pls, curves.values[rows], response, design.take(rows))
        subset = [x._replace(codes=x.codes[rows]) for x in columns]
        with single_blas():
            for column in _confounders(probe, subset, request):
                whole = next(x for x in columns if x.name == column.name)
                if column.certain:
                    return whole._replace(certain=True)
                doubtful = doubtful or whole
    return doubtful
