"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from fdsel.calibration.committee import fit_committee
from fdsel.calibration.filters.catalogue import Catalogue, Fixed, Stock, Widths, take_stock
from fdsel.calibration.filters.optics import Bench, describe_widths, with_noise
from fdsel.calibration.final_models import FAMILIES
from fdsel.calibration.frontier import trace_frontier
from fdsel.calibration.lessons import Lessons, Units, prepare_lessons
from fdsel.calibration.pretreatment import View, candidate_views
from fdsel.calibration.students import Course, FilterStudent, Outcome, PointStudent, Task
from fdsel.calibration.whole_spectrum import COMMITTEE, Student, WholeStudent
from fdsel.curves.cubes import map_rows
from fdsel.curves.labels import format_point
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.progress import progress_bar
from fdsel.curves.ranges import allowed_points
from fdsel.curves.read import Curves
from fdsel.curves.response import Response, check_samples
from fdsel.curves.types import Data, Groups, Seed
from fdsel.estimator.base import require_fitted
from fdsel.estimator.points import PointEstimator
from fdsel.estimator.predictors import Predicts
from fdsel.numerics.arrays import Array
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.threads import single_blas
from fdsel.prediction.layout import Input
from fdsel.prediction.steps import widths
from fdsel.study.design import StudyDesign
from fdsel.study.samples import design_of

MIN_SAMPLES = 8
_FILTER_OPTIONS = ("bandwidth", "include", "noise", "catalogue")
_MODEL_NAMES = {"lm": "linear", "gam": "additive", "gp": "Gaussian process"}


class Calibration(NamedTuple):
    """The chosen model, and what it was learnt from.

    The outcome's steps start from the `inputs`: the spectra, or an `instrument`'s readings.
    """

    task: Task
    design: StudyDesign
    lessons: Lessons
    instrument: Input | None
    inputs: Array
    outcome: Outcome

    @property
    def held_out(self) -> Array:
        """Predictions of Y that owe nothing to the rows' own references."""
        return self.task.Y[self.lessons.rows] - self.outcome.errors

    @property
    def width(self) -> int:
        """The number of features."""
        chains = (self.outcome.steps, *self.outcome.further)
        return sum(widths(chain, self.inputs.shape[1])[-1] for chain in chains)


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

    def _student(
        self,
        views: list[View],
        stock: Stock | None,
        values: Array,
        response: Response,
        design: StudyDesign,
    ) -> Student:
        """All that is learnt before the number of points is settled."""
        units = Units.of(values, response.values, design)
        task = self._task(values, response, units, views)
        usual = None if task.leniency is None else units.means(task.leniency)
        means = (units.means(values), units.means(task.Y), units.among_means())
        committee = fit_committee(views, *means, leniency=usual, n_jobs=self.n_jobs)
        rng = generator(self.random_state)
        lessons = prepare_lessons(committee, values, task.Y, units, task.leniency, rng)
        course = Course(task, values, units, lessons, views, committee)
        if self.max_points is None:
            return WholeStudent(course)
        if stock is None:
            return PointStudent(course, self.model, self.max_points, self.n_jobs)
        return FilterStudent(course, self.model, self.max_points, stock)

    def _describe(self, axis: Array, views: list[View], best: View, course: Course) -> None:
        lessons, weights = course.lessons, course.committee.view_weights()
        self.outliers_ = np.flatnonzero(~lessons.trusted)
        shares = [(str(view.pretreatment), weights.get(view, 0.0)) for view in views]
        shares.sort(key=lambda share: -share[1])
        self.pretreatments_ = pd.DataFrame(shares, columns=["pretreatment", "weight"])
        seen = best.apply(lessons.values[: len(lessons.rows)])
        curve = dcor_columns(seen, vector_variable(course.task.Y[lessons.rows]), self.n_jobs)
        self.dcor_ = np.interp(axis, axis[best.positions], curve).round(5)

    def _calibrate(self, curves: Curves, response: Response, groups: Groups) -> Calibration:
        check_count("max_points", self.max_points, optional=True)
        check_choice("model", self.model, ("auto", *FAMILIES))
        if self.max_points is None and self.model != "auto":
            raise ValueError(
                f"max_points=None keeps the whole committee, so model={self.model!r} cannot apply. "
                "Leave model out, or give a number as max_points."
            )
        values, axis, design = curves.values, curves.axis, design_of(curves, response, groups)
        check_samples(design.n_samples, MIN_SAMPLES, type(self).__name__, design.replicates)
        allowed = allowed_points(axis, self.exclude)
        views, stock = candidate_views(axis, allowed), self._stock(axis, allowed)
        with single_blas(), progress_bar(self.progress, 2, "Calibrating") as bar:
            student = self._student(views, stock, values, response, design)
            bar.update()
            course, found = student.course, student.final()
            self._describe(axis, views, found.view or views[0], course)
            bar.update()
        self.positions_, self.pretreatment_ = found.positions, found.pretreatment
        self.model_type_, self.steps_, self.bands_ = found.family, found.trials, found.bands
        instrument, inputs = None, values
        if found.bands is not None and found.optics is not None:
            centers = found.bands["center"].to_numpy(copy=True)
            instrument = Input.of_readings(centers, curves.layout, found.optics)
            inputs = with_noise(map_rows(found.optics.apply, values), self.noise or 0.0)
        # The frontier costs about ten fits, so it waits until it is asked for.
        rows, twin = np.flatnonzero(course.units.seen), clone(self)
        learn, seed = partial(twin._student, views, stock), twin.random_state
        sample = values[rows], response.take(rows), design.take(rows)
        self._trace = partial(trace_frontier, learn, views, *sample, seed)
        self.__dict__.pop("frontier_", None)
        return Calibration(course.task, design, course.lessons, instrument, inputs, found)

    @cached_property
    def frontier_(self) -> pd.DataFrame:
        """The held-out `error`, with its `standard_error`, against `points` and raw `channels`.

        `pls` is the error of tuned full-spectrum PLS on the same folds. The error is the RMSE, or
        one minus the balanced accuracy. Each of five folds repeats the whole calibration, when
        this is first read or the model is saved. None for a model from a file of format 1.
        """
        require_fitted(self)
        with single_blas():
            table = self._trace()
        self.__dict__.update(frontier_=table, _trace=None)  # which lets go of the spectra
        return table

    def _choices(self) -> list[str]:
        rivals = self.steps_[self.steps_["n_points"] > 0].groupby("model")["score"].min()
        compared = ", ".join(
            f"{_MODEL_NAMES[str(name)]} {score:.3g}" for name, score in rivals.items()
        )
        if self.bands_ is None:
            first = f"Pretreatment: {self.pretreatment_}, of {len(self.pretreatments_)} tried"
        else:
            noise = f", with a noise of {self.noise:g} in each reading" if self.noise else ""
            first = f"Filter instrument: {describe_widths(self.bands_['width'].to_numpy())}{noise}"
        return [
            first,
            f"Model: {_MODEL_NAMES[self.model_type_]}, the simplest within reach of the best "
            f"tuning score ({compared})",
            f"Points ({len(self.points_)}): {', '.join(map(format_point, self.points_)) or 'none'}",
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
            lines.append(f"Reference values set aside as gross errors: {len(self.outliers_)}")
        return "\n".join(lines)


def as_measured(model: BaseEstimator, X: Data) -> Data:
    """X as the model's instrument would measure it: with its detector's noise, if it has any."""
    if not (isinstance(model, TunedModel) and model.noise):
        return X
    readings = with_noise(np.asarray(model.transform(X)), model.noise)
    return pd.DataFrame(readings, columns=model.points_)
