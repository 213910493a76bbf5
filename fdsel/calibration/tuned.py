"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from fdsel.calibration.distillation import Units
from fdsel.calibration.filters.catalogue import (
    Candidates,
    Catalogue,
    Fixed,
    Widths,
    candidate_filters,
)
from fdsel.calibration.filters.optics import Bench, describe_widths, with_noise
from fdsel.calibration.final_models import FAMILIES
from fdsel.calibration.frontier import tuning_frontier
from fdsel.calibration.kept_students import offer_student
from fdsel.calibration.learner import Learner
from fdsel.calibration.pretreatment import Pretreatment, candidate_pretreatments
from fdsel.calibration.students import Course, Outcome, Task
from fdsel.calibration.whole_spectrum import ENSEMBLE, Student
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
from fdsel.estimator.responses import Subject, Subjects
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
        return self.course.task.Y[self.course.distillation.rows] - self.outcome.errors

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
    frontier_: pd.DataFrame

    def _task(
        self, values: Array, response: Response, units: Units, pretreatments: list[Pretreatment]
    ) -> Task:
        raise NotImplementedError

    def _candidates(self, axis: Array, allowed: Array) -> Candidates | None:
        options = {name: getattr(self, name) for name in _FILTER_OPTIONS}
        if self.filter_instrument and self.max_points is None:
            raise ValueError(
                "max_points=None uses the whole spectrum, which a filter instrument does not "
                "measure. Give the number of bands as max_points."
            )
        if self.filter_instrument and self.max_points:
            return candidate_filters(Bench(axis, allowed), self.max_points, **options)
        if given := [name for name, value in options.items() if value is not None]:
            raise ValueError(f"{given[0]} describes filters. Add filter_instrument=True.")
        return None

    def _learner(self, axis: Array, allowed: Array) -> Learner:
        check_count("max_points", self.max_points, optional=True)
        check_choice("model", self.model, ("auto", *FAMILIES))
        if self.max_points is None and self.model != "auto":
            raise ValueError(
                f"max_points=None keeps the whole committee, so model={self.model!r} cannot apply. "
                "Leave model out, or give a number as max_points."
            )
        pretreatments, candidates = (
            candidate_pretreatments(axis, allowed),
            self._candidates(axis, allowed),
        )
        options = self.model, self.max_points, clone(self).random_state, self.n_jobs
        return Learner(self._task, pretreatments, candidates, *options)

    def _describe(self, axis: Array, best: Pretreatment, course: Course) -> None:
        distillation, weights = course.distillation, course.ensemble.pretreatment_weights()
        shares = [
            (str(pretreatment), weights.get(pretreatment, 0.0))
            for pretreatment in course.pretreatments
        ]
        shares.sort(key=lambda share: -share[1])
        self.pretreatments_ = pd.DataFrame(shares, columns=["pretreatment", "weight"])
        seen = distillation.seen(best)[: len(distillation.rows)]
        curve = dcor_columns(seen, vector_variable(course.task.Y[distillation.rows]), self.n_jobs)
        self.dcor_ = np.interp(axis, axis[best.positions], curve).round(5)

    def _head(self, subject: Subject, found: Calibration) -> tuple[Head, HeldOut | None]:
        raise NotImplementedError

    def _conclude(self, curves: Curves, subject: Subject, student: Student) -> None:
        """End the fit of one response."""
        course, found = student.course, student.final()
        self._describe(curves.axis, found.pretreatment or course.pretreatments[0], course)
        self.positions_, self.pretreatment_ = found.positions, found.description
        self.model_type_, self.steps_, self.bands_ = found.family, found.trials, found.bands
        self.outliers_, self.outlier_reasons_ = subject.outliers
        self.frontier_ = tuning_frontier(student.path(), course.task)
        instrument = None
        if found.bands is not None and found.optics is not None:
            centers = found.bands["center"].to_numpy(copy=True)
            instrument = Input.of_readings(centers, curves.layout, found.optics)
        inputs, y = self._measured(instrument, subject.values), subject.response.values
        training = Training([inputs], y, subject.design, subject.outliers.references)
        head, errors = self._head(subject, Calibration(course, found, inputs.shape[1]))
        parts = (found.steps, head, errors, training, instrument)
        self._finish(curves, *parts, further=found.further, watched=found.watched)

    def _measured(self, item: Input | None, values: Array) -> Array:
        """The spectra, or what an instrument's detector would give for them."""
        if item is None or item.optics is None:
            return values
        return with_noise(map_rows(item.optics.weights.apply, values), self.noise or 0.0)

    def _calibrate(self, curves: Curves, whole: Subjects) -> tuple[list[Self], Subjects]:
        """Fit this model; or, for several responses, a copy for each. Also gives the rows used."""
        allowed, owner = allowed_points(curves.axis, self.exclude), type(self).__name__
        learner = self._learner(curves.axis, allowed)
        self.__dict__.pop("estimators_", None)
        with single_blas():
            whole, subjects = whole.screened(allowed, MIN_SAMPLES, owner, self.robust)
        parts = [self] if len(subjects) == 1 else [clone(self) for _ in subjects]
        with single_blas(), progress_bar(self.progress, 2 * len(parts), "Calibrating") as bar:

            def conclude(k: int, student: Student) -> None:
                offer_student(k, student)
                bar.update()
                parts[k]._conclude(curves, subjects[k], student)
                bar.update()

            learner.teach(subjects, conclude)
        return parts, whole

    def _choices(self) -> list[str]:
        others_tried = self.steps_[self.steps_["n_points"] > 0].groupby("model")["score"].min()
        compared = ", ".join(
            f"{_MODEL_NAMES[str(name)]} {format_number(score, 3)}"
            for name, score in others_tried.items()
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
        if self.model_type_ == ENSEMBLE:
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
        return "\n".join(lines + self._outlier_lines())
