"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdsel.calibration import distillation
from fdsel.calibration.committee import fit_committee
from fdsel.calibration.final_models import FAMILIES, fit_family
from fdsel.calibration.lessons import Lessons, Units, prepare_lessons
from fdsel.calibration.pretreatment import View, candidate_views
from fdsel.curves.cubes import map_rows
from fdsel.curves.labels import format_point
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.progress import progress_bar
from fdsel.curves.ranges import allowed_points
from fdsel.curves.read import Curves
from fdsel.curves.response import Response, check_samples
from fdsel.curves.types import Groups, Seed
from fdsel.estimator.base import require_fitted
from fdsel.estimator.points import PointEstimator
from fdsel.numerics.arrays import Array
from fdsel.numerics.dcov.correlation import dcor_columns, vector_variable
from fdsel.numerics.regression.functions import Predictor
from fdsel.numerics.threads import single_blas
from fdsel.prediction.steps import Step, apply_steps
from fdsel.study.samples import design_of

MIN_SAMPLES = 8
_FINALIST_VIEWS = 4
_MODEL_NAMES = {"lm": "linear", "gam": "additive", "gp": "Gaussian process"}


class Calibration(NamedTuple):
    """The model on the points, and held-out predictions for the real spectra of the lessons."""

    steps: tuple[Step, ...]
    predictor: Predictor
    lessons: Lessons
    held_out: Array
    errors: Array  # of those predictions, less what they owe to the rows' own references


class TunedModel(PointEstimator):
    """Raw spectra in; the pretreatment, the points and the model on them are chosen."""

    max_points: int
    model: str
    filter_instrument: bool
    progress: bool
    random_state: Seed
    n_jobs: int | None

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

    def _prepare(
        self, curves: Curves, response: Response, groups: Groups
    ) -> tuple[Units, list[View]]:
        """The samples, and the pretreatments to try."""
        check_count("max_points", self.max_points)
        check_choice("model", self.model, ("auto", *FAMILIES))
        design = design_of(curves, response, groups)
        check_samples(design.n_samples, MIN_SAMPLES, type(self).__name__, design.replicates)
        allowed = allowed_points(curves.axis, self.exclude)
        units = Units.of(curves.values, response.values, design)
        return units, candidate_views(curves.axis, allowed, self.filter_instrument)

    def _calibrate(
        self,
        curves: Curves,
        Y: Array,
        units: Units,
        views: list[View],
        *,
        unit: float = 1.0,
        leniency: Array | None = None,
        mistakes: Callable[[Array, Array], float] | None = None,
    ) -> Calibration:
        """Y is centred, with about unit variance; `unit` scales the scores that are shown.

        Gross errors in Y are set aside if there is a `leniency`, the usual size of each row's
        error. For classes, `mistakes` counts the errors of held-out predictions.
        """
        values, axis, most = curves.values, curves.axis, self.max_points
        families = FAMILIES if self.model == "auto" else (self.model,)
        usual = None if leniency is None else units.means(leniency)
        means = (units.means(values), units.means(Y), units.among_means())
        with single_blas(), progress_bar(self.progress, 3, "Calibrating") as bar:
            committee = fit_committee(views, *means, most=most, leniency=usual, n_jobs=self.n_jobs)
            bar.update()
            lessons = prepare_lessons(
                committee, values, Y, units, leniency, generator(self.random_state)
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
        held_out = best.held_out(lessons)
        return Calibration(steps, predictor, lessons, held_out, lessons.honest_errors(Y, held_out))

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
        if (heads := self.recipe_.numbers) and (power := heads[0].transform.power) != 1:
            lines.append(
                f"The response is skewed, and is modelled as its {'root' if power else 'logarithm'}"
            )
        if len(self.outliers_):
            lines.append(f"Reference values set aside as gross errors: {len(self.outliers_)}")
        return "\n".join(lines)
