"""The committee itself as the model, for an instrument that measures the whole spectrum."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fdsel.calibration.committee import Committee
from fdsel.calibration.members import Function, Member
from fdsel.calibration.pretreatment import Viewed
from fdsel.calibration.students import Course, FilterStudent, Outcome, PathStep, PointStudent, Rung
from fdsel.numerics.arrays import Array, standardize
from fdsel.numerics.regression.anchors import move_anchors
from fdsel.numerics.regression.functions import Ensemble, GaussianProcess, LinearModel, Part
from fdsel.numerics.regression.subsets import least_squares_path
from fdsel.prediction.steps import LinearMap, Step, apply_steps

COMMITTEE = "committee"
_MOST_ANCHORS = 400
_WATCHED = 20  # features
Chain = tuple[Step, ...]


def _chains(member: Member) -> list[Chain]:
    """The steps to each view's share of the few sums that it reads."""
    (weights, offsets, _), chains = member.reduced, list[Chain]()
    for view, own in zip(member.views, weights, strict=True):
        columns = np.arange(len(view.positions))[member.columns].tolist()
        chains.append((*view.readout(columns), LinearMap.of(own, 0.0 if chains else offsets)))
    return chains


def _shareable(model: Function, weight: float, sums: Array, shares: int) -> Function:
    """The weighted model on the shares of the `sums`. Its anchors move, to keep no sample."""
    if isinstance(model, GaussianProcess):
        model = move_anchors(model, sums, min(_MOST_ANCHORS, 3 * len(model.anchors)))
    adding = np.tile(np.eye(sums.shape[1]), (shares, 1))
    line = model.line if isinstance(model, GaussianProcess) else model
    line = LinearModel(np.zeros(len(adding)), weight * adding @ line.slopes, weight * line.level)
    if isinstance(model, LinearModel):
        return line
    return GaussianProcess(line, adding @ model.projection, model.anchors, weight * model.weights)


def _flatten(committee: Committee, seen: Viewed) -> tuple[list[Chain], list[Part]]:
    chains, parts, width = list[Chain](), [], 0
    for member, weight in zip(committee.members, committee.weights, strict=True):
        own, sums = _chains(member), member.sums(seen)
        columns = width + np.arange(len(own) * sums.shape[1])
        for share, model in member.models:
            parts.append(Part(columns, _shareable(model, weight * share, sums, len(own))))
        chains, width = chains + own, width + len(columns)
    return chains, parts


def _telling(committee: Committee) -> Array:
    """Which features show an odd sample.

    Not the lines of the processes: they agree on the calibration set far better than beyond it.
    """
    found = []
    for member in committee.members:
        _, offsets, model = member.reduced
        lines = len(model.line.level) if isinstance(model, GaussianProcess) else 0
        found += [np.arange(len(offsets)) >= lines] * len(member.views)
    return np.concatenate(found)


def _features(chains: list[Chain], values: Array) -> Array:
    return np.hstack([apply_steps(chain, values) for chain in chains])


class WholeStudent:
    """Keeps the committee, in a form that holds no sample."""

    def __init__(self, course: Course) -> None:
        self.course, self.committee = course, course.committee
        self.allowed = course.views[0].allowed

    def _errors(self) -> Array:
        task, values, units, lessons, *_ = self.course
        predicted = self.committee.predict(values[lessons.rows])
        if lessons.denoised:
            return lessons.honest_errors(task.Y, predicted)
        # Most rows were new to the committee. The others get its held-out errors.
        codes, errors = units.codes[lessons.rows], task.Y[lessons.rows] - predicted
        known = np.unique(units.codes[units.seen])
        fitted = np.isin(codes, known)
        errors[fitted] = self.committee.held_out[np.searchsorted(known, codes[fitted])]
        return errors

    def _table(self) -> pd.DataFrame:
        rows = [
            {
                "pretreatment": "; ".join(str(view.pretreatment) for view in member.views),
                "n_points": sum(len(view.positions[member.columns]) for view in member.views),
                "model": "gp" if isinstance(member.fit.model, GaussianProcess) else "lm",
                "score": self.course.task.unit * np.sqrt(np.mean(member.fit.apart**2)),
                "kept": True,
                "reason": f"{weight:.0%} of the vote",
            }
            for member, weight in zip(self.committee.members, self.committee.weights, strict=True)
        ]
        return pd.DataFrame(rows).sort_values("score", ignore_index=True)

    def final(self) -> Outcome:
        """The members, on the few sums that they read."""
        lessons, views = self.course.lessons, self.course.views
        errors, first = self._errors(), self.committee.members[0]
        if len(self.committee.members) == 1 and first.columns == []:
            return Outcome(
                self.allowed[:0],
                "none",
                views[0].readout([]),
                "lm",
                first.fit.model,
                errors,
                self._table(),
            )
        chains, parts = _flatten(self.committee, lessons.seen)
        features = _features(chains, lessons.values)
        guides = np.hstack([lessons.trend, lessons.bends])
        telling = standardize(features) * _telling(self.committee)
        watched = least_squares_path(telling, guides, _WATCHED)[0]
        weights = self.committee.view_weights()
        return Outcome(
            self.allowed,
            "; ".join(str(view.pretreatment) for view in weights),
            chains[0],
            COMMITTEE,
            Ensemble(tuple(parts)),
            errors,
            self._table(),
            next(iter(weights)),
            further=tuple(chains[1:]),
            watched=watched,
        )

    def path(self) -> list[PathStep]:
        """It has one size."""
        return [PathStep(len(self.allowed), len(self.allowed), float(np.mean(self._errors() ** 2)))]

    def rungs(self) -> Iterator[Rung]:
        """It has one size."""
        yield Rung(len(self.allowed), len(self.allowed), np.asarray, self.committee)


Student = PointStudent | FilterStudent | WholeStudent
