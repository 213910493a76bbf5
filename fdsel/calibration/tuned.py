"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.calibration import distillation
from fdsel.calibration.committee import fit_committee
from fdsel.calibration.final_models import FAMILIES, fit_family
from fdsel.calibration.lessons import COMMITTEE_ROWS, Lessons, independent_units, prepare_lessons
from fdsel.calibration.pretreatment import View, candidate_views
from fdsel.curves.cubes import map_rows
from fdsel.curves.labels import format_point
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.progress import progress_bar
from fdsel.curves.ranges import Ranges, allowed_points
from fdsel.curves.read import Curves
from fdsel.curves.response import check_samples, group_codes, group_means
from fdsel.curves.types import Argvals, Groups, Seed
from fdsel.estimator.base import adopt, require_fitted
from fdsel.estimator.points import PointEstimator, point_recipe
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.regression.functions import Predictor
from fdsel.numerics.threads import single_blas
from fdsel.prediction.heads import Head
from fdsel.prediction.intervals import Interval
from fdsel.prediction.layout import Inputs
from fdsel.prediction.steps import Step, apply_steps

MIN_SAMPLES = 8
_FINALIST_VIEWS = 4
_MODEL_NAMES = {"lm": "linear", "gam": "additive", "gp": "Gaussian process"}


class Calibration(NamedTuple):
    """The model on the points, and held-out predictions for the real spectra of the lessons."""

    steps: tuple[Step, ...]
    predictor: Predictor
    lessons: Lessons
    held_out: Array
    errors: Array  # the committee's own, plus what the points miss of it


class TunedModel(PointEstimator):
    """Raw spectra in; the pretreatment, the points and the model on them are chosen."""

    def __init__(
        self,
        *,
        max_points: int = 30,
        model: str = "auto",
        filter_instrument: bool = False,
        exclude: Ranges | None = None,
        argvals: Argvals = None,
        progress: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_points = max_points
        self.model = model
        self.filter_instrument = filter_instrument
        self.exclude = exclude
        self.argvals = argvals
        self.progress = progress
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _describe(
        self,
        axis: Array,
        views: list[View],
        weights: dict[View, float],
        best: View,
        lessons: Lessons,
        Y: Array,
    ) -> None:
        self.outliers_ = np.flatnonzero(~lessons.trusted)
        shares = [(str(view.pretreatment), weights.get(view, 0.0)) for view in views]
        shares.sort(key=lambda share: -share[1])
        self.pretreatments_ = pd.DataFrame(shares, columns=["pretreatment", "weight"])
        seen = best.apply(lessons.values[: len(lessons.rows)])
        curve = dcor_columns(seen, vector_variable(Y[lessons.rows]), self.n_jobs)
        self.dcor_ = np.interp(axis, axis[best.positions], curve).round(5)

    def _calibrate(
        self,
        curves: Curves,
        Y: Array,
        groups: Groups,
        *,
        unit: float = 1.0,
        mistakes: Callable[[Array, Array], int] | None = None,
    ) -> Calibration:
        """Y is centred, with about unit variance; `unit` scales the scores that are shown.

        For classes, `mistakes` counts the errors of held-out predictions, and no row is set aside.
        """
        robust, values = mistakes is None, curves.values
        check_count("max_points", self.max_points)
        check_choice("model", self.model, ("auto", *FAMILIES))
        units = independent_units(values, Y, group_codes(groups, len(Y)))
        count, axis, most = units.max() + 1, curves.axis, self.max_points
        check_samples(count, MIN_SAMPLES, type(self).__name__, units if count < len(Y) else None)
        views = candidate_views(axis, allowed_points(axis, self.exclude), self.filter_instrument)
        families = FAMILIES if self.model == "auto" else (self.model,)
        seen = np.isin(units, spread_rows(count, COMMITTEE_ROWS))
        codes = np.unique(units[seen], return_inverse=True)[1]
        means = [group_means(table[seen], codes) for table in (values, Y)]
        with single_blas(), progress_bar(self.progress, 3, "Calibrating") as bar:
            committee = fit_committee(views, *means, most=most, robust=robust, n_jobs=self.n_jobs)
            bar.update()
            lessons = prepare_lessons(
                committee, values, Y, units, robust, generator(self.random_state)
            )
            weights = committee.view_weights()
            trials = distillation.cross_validate(
                list(weights)[:_FINALIST_VIEWS], lessons, most, families, self.n_jobs
            )
            bar.update()
            shortlist = (
                distillation.linear_unless_beaten(trials, lessons, mistakes) if mistakes else trials
            )
            best, columns = distillation.choose(shortlist, lessons)
            steps, self.positions_ = best.view.readout(columns), best.view.positions[columns]
            self.pretreatment_ = str(best.view.pretreatment)
            if lessons.denoised:
                points, targets = apply_steps(steps, lessons.values), lessons.targets
            else:
                points = map_rows(lambda rows: apply_steps(steps, rows), values)[lessons.trusted]
                targets = Y[lessons.trusted]
            predictor = fit_family(best.family, points, targets, final=True)
            self.model_type_ = best.family
            self.steps_ = distillation.trial_table(trials, best, lessons.noise, unit)
            self._describe(axis, views, weights, best.view, lessons, Y)
            bar.update()
        errors = lessons.own_error + best.misses[: len(lessons.rows)]
        return Calibration(steps, predictor, lessons, best.held_out(lessons), errors)

    def _finish(
        self, curves: Curves, found: Calibration, head: Head, interval: Interval | None, y: Array
    ) -> None:
        layout = Inputs.of_curves(curves.layout, allowed_points(curves.axis, self.exclude))
        trusted, owner = y[found.lessons.trusted], type(self).__name__
        with single_blas():
            recipe = point_recipe(
                layout, curves.values, found.steps, head, interval, trusted, owner
            )
        adopt(self, recipe)

    def summary(self) -> str:
        """What was chosen, and why."""
        require_fitted(self)
        steps, share = self.steps_, self.pretreatments_.set_index("pretreatment")["weight"]
        rivals = steps[steps["n_points"] > 0].groupby("model")["score"].min()
        compared = ", ".join(
            f"{_MODEL_NAMES[str(name)]} {score:.3g}" for name, score in rivals.items()
        )
        lines = [
            f"Pretreatment: {self.pretreatment_}, which has {share[self.pretreatment_]:.0%} of the "
            f"evidence among {len(share)} tried",
            f"Model: {_MODEL_NAMES[self.model_type_]}, the simplest within reach of the best "
            f"tuning score ({compared})",
            f"Points ({len(self.points_)}): {', '.join(map(format_point, self.points_)) or 'none'}",
            f"Raw channels needed: {self.recipe_.needed[0].sum()} of {self.n_features_in_}",
        ]
        if len(self.outliers_):
            lines.append(f"Reference values set aside as gross errors: {len(self.outliers_)}")
        return "\n".join(lines)
