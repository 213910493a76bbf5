"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from fdsel.calibration.filters.catalogue import Catalogue, Fixed, Stock, Widths, take_stock
from fdsel.calibration.filters.optics import Bench, describe_widths, with_noise
from fdsel.calibration.final_models import FAMILIES
from fdsel.calibration.frontier import Frontier
from fdsel.calibration.kept_students import offer_student
from fdsel.calibration.learner import Learner
from fdsel.calibration.lessons import Units
from fdsel.calibration.pretreatment import View, candidate_views
from fdsel.calibration.students import Course, Outcome, Task
from fdsel.calibration.weeding import weeded
from fdsel.calibration.whole_spectrum import COMMITTEE, Student
from fdsel.curves.cubes import map_rows
from fdsel.curves.labels import format_number, format_point
from fdsel.curves.options import check_choice, check_count
from fdsel.curves.progress import progress_bar
from fdsel.curves.ranges import allowed_points
from fdsel.curves.read import Curves
from fdsel.curves.response import Response
from fdsel.curves.types import Seed
from fdsel.estimator.base import require_fitted
from fdsel.estimator.points import PointEstimator
from fdsel.estimator.predictors import Predicts
from fdsel.estimator.responses import Subject, Subjects, stacked
from fdsel.numerics.arrays import Array
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.threads import single_blas
from fdsel.prediction.conformal import HeldOut
from fdsel.prediction.finish import Training
from fdsel.prediction.heads import Head
from fdsel.prediction.layout import Input
from fdsel.prediction.steps import widths

MIN_SAMPLES = 6  # what a fold leaves of 8
_FILTER_OPTIONS = ("bandwidth", "include", "noise", "catalogue")
_MODEL_NAMES = {"lm": "linear", "gam": "additive", "gp": "Gaussian process"}


class Calibration(NamedTuple):
    """The chosen model, whose steps start from `size` channels or readings."""

    course: Course
    outcome: Outcome
    size: int

    @property
    def held_out(self) -> Array:
        """Predictions of Y that owe nothing to the rows' own references."""
        return self.course.task.Y[self.course.lessons.rows] - self.outcome.errors

    @property
    def width(self) -> int:
        """The number of features."""
        chains = (self.outcome.steps, *self.outcome.further)
        return sum(widths(chain, self.size)[-1] for chain in chains)


class TunedModel(Predicts, PointEstimator):
    """Raw spectra in; the pretreatment, the points and the model on them are chosen."""

    max_points: int | None
    model: str
    filter_instrument: bool
    bandwidth: Widths
    include: Fixed
    noise: float | None
    catalogue: Catalogue
    progress: bool
    random_state: Seed
    n_jobs: int | None
    outliers_: Array
    _trace: Callable[[], pd.DataFrame]

    def _task(self, values: Array, response: Response, units: Units, views: list[View]) -> Task:
        raise NotImplementedError

    def _stock(self, axis: Array, allowed: Array) -> Stock | None:
        options = {name: getattr(self, name) for name in _FILTER_OPTIONS}
        if self.filter_instrument and self.max_points is None:
            raise ValueError(
                "max_points=None uses the whole spectrum, which a filter instrument does not "
                "measure. Give the number of bands as max_points."
            )
        if self.filter_instrument and self.max_points:
            return take_stock(Bench(axis, allowed), self.max_points, **options)
        if given := [name for name, value in options.items() if value is not None]:
            raise ValueError(f"{given[0]} describes filters. Add filter_instrument=True.")
        return None

    def _learner(self, axis: Array) -> Learner:
        check_count("max_points", self.max_points, optional=True)
        check_choice("model", self.model, ("auto", *FAMILIES))
        if self.max_points is None and self.model != "auto":
            raise ValueError(
                f"max_points=None keeps the whole committee, so model={self.model!r} cannot apply. "
                "Leave model out, or give a number as max_points."
            )
        allowed, twin = allowed_points(axis, self.exclude), clone(self)
        views, stock = candidate_views(axis, allowed), self._stock(axis, allowed)
        options = self.model, self.max_points, twin.random_state, self.n_jobs
        return Learner(twin._task, views, stock, *options)

    def _describe(self, axis: Array, best: View, course: Course) -> None:
        lessons, weights = course.lessons, course.committee.view_weights()
        shares = [(str(view.pretreatment), weights.get(view, 0.0)) for view in course.views]
        shares.sort(key=lambda share: -share[1])
        self.pretreatments_ = pd.DataFrame(shares, columns=["pretreatment", "weight"])
        seen = lessons.seen(best)[: len(lessons.rows)]
        curve = dcor_columns(seen, vector_variable(course.task.Y[lessons.rows]), self.n_jobs)
        self.dcor_ = np.interp(axis, axis[best.positions], curve).round(5)

    def _head(self, subject: Subject, found: Calibration) -> tuple[Head, HeldOut | None]:
        raise NotImplementedError

    def _conclude(self, curves: Curves, subject: Subject, student: Student) -> Array:
        """End the fit of one response. Gives the rows of X that its committee saw."""
        course, found = student.course, student.final()
        self._describe(curves.axis, found.view or course.views[0], course)
        self.positions_, self.pretreatment_ = found.positions, found.pretreatment
        self.model_type_, self.steps_, self.bands_ = found.family, found.trials, found.bands
        instrument = None
        if found.bands is not None and found.optics is not None:
            centers = found.bands["center"].to_numpy(copy=True)
            instrument = Input.of_readings(centers, curves.layout, found.optics)
        inputs, trusted = self._measured(instrument, subject.values), course.lessons.trusted
        training = Training([inputs], subject.response.values, subject.design, trusted)
        head, errors = self._head(subject, Calibration(course, found, inputs.shape[1]))
        parts = (found.steps, head, errors, training, instrument)
        self._finish(curves, *parts, further=found.further, watched=found.watched)
        return subject.rows[course.units.seen]

    def _measured(self, item: Input | None, values: Array) -> Array:
        """The spectra, or what an instrument's detector would give for them."""
        if item is None or item.optics is None:
            return values
        return with_noise(map_rows(item.optics.weights.apply, values), self.noise or 0.0)

    def _calibrate(self, curves: Curves, whole: Subjects) -> tuple[list[Self], Subjects]:
        """Fit this model; or, for several responses, a copy for each. Also gives the rows used."""
        given = [subject.rows for subject in whole.checked(MIN_SAMPLES, type(self).__name__)]
        learner = self._learner(curves.axis)
        if getattr(self, "robust", True):
            with single_blas():
                whole = weeded(learner.views, whole, MIN_SAMPLES)
        subjects = whole.each()
        for name in ("frontier_", "estimators_"):
            self.__dict__.pop(name, None)
        parts = [self] if len(subjects) == 1 else [clone(self) for _ in subjects]
        with single_blas(), progress_bar(self.progress, 2 * len(parts), "Calibrating") as bar:

            def conclude(k: int, student: Student) -> Array:
                offer_student(k, student)
                bar.update()
                seen = parts[k]._conclude(curves, subjects[k], student)
                trusted = subjects[k].rows[student.course.lessons.trusted]
                parts[k].outliers_ = np.setdiff1d(given[k], trusted)
                bar.update()
                return seen

            seen = np.unique(np.concatenate(learner.teach(subjects, conclude)))
        frontier = Frontier(learner, whole.take(np.searchsorted(whole.rows, seen)))
        for k, part in enumerate(parts):
            part._trace = partial(frontier.table, k)
        return parts, whole

    @cached_property
    def frontier_(self) -> pd.DataFrame:
        """The held-out `error`, with its `standard_error`, against `points` and raw `channels`.

        `pls` is the error of tuned full-spectrum PLS on the same folds. The error is the RMSE, or
        one minus the balanced accuracy. Each of five folds repeats the whole calibration, when
        this is first read or the model is saved. None for a model from a file of format 1.
        """
        require_fitted(self)
        if (parts := vars(self).get("estimators_")) is not None:
            return stacked({name: part.frontier_ for name, part in parts.items()})
        table, self._trace = self._trace(), pd.DataFrame
        return table

    def take_frontiers(self, tables: Sequence[pd.DataFrame]) -> None:
        """One for each response, from folds that were fitted elsewhere."""
        for part, table in zip(
            vars(self).get("estimators_", {"": self}).values(), tables, strict=True
        ):
            part.__dict__.update(frontier_=table, _trace=pd.DataFrame)

    def _choices(self) -> list[str]:
        rivals = self.steps_[self.steps_["n_points"] > 0].groupby("model")["score"].min()
        compared = ", ".join(
            f"{_MODEL_NAMES[str(name)]} {format_number(score, 3)}" for name, score in rivals.items()
        )
        if self.bands_ is None:
            first = f"Pretreatment: {self.pretreatment_}, of {len(self.pretreatments_)} tried"
        else:
            noise = f", with a noise of {self.noise:g} in each reading" if self.noise else ""
            first = f"Filter instrument: {describe_widths(self.bands_['width'].to_numpy())}{noise}"
        places = ", ".join(map(format_point, self.points_)) or "none"
        return [
            first,
            f"Model: {_MODEL_NAMES[self.model_type_]}, the simplest within reach of the best "
            f"tuning score ({compared or 'none beats the mean'})",
            f"{'Points' if self.bands_ is None else 'Bands'} ({len(self.points_)}): {places}",
        ]

    def summary(self) -> str:
        """What was chosen, and why."""
        require_fitted(self)
        if self.model_type_ == COMMITTEE:
            lines = [
                f"Model: a committee of {len(self.steps_)} on the whole spectrum",
                f"Pretreatment: {self.pretreatment_}",
            ]
        else:
            lines = self._choices()
        lines.append(f"Raw channels needed: {len(self.channels_)} of {self.n_features_in_}")
        if (heads := self.recipe_.numbers) and (power := heads[0].transform.power) != 1:
            lines.append(
                f"The response is skewed, and is modelled as its {'root' if power else 'logarithm'}"
            )
        if len(self.outliers_):
            lines.append(f"Rows set aside as gross errors: {len(self.outliers_)}")
        return "\n".join(lines)
