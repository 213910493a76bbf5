"""What `LMDCRegressorCV` and `LMDCClassifierCV` share."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdsel.curves.cubes import map_rows
from fdsel.curves.estimator import require_fitted
from fdsel.curves.labels import format_point
from fdsel.curves.options import check_choice, check_count, generator
from fdsel.curves.progress import progress_bar
from fdsel.curves.response import check_samples, group_codes, group_means
from fdsel.lmdc import distillation
from fdsel.lmdc.committee import fit_committee, gross_errors
from fdsel.lmdc.final_models import FAMILIES, fit_family
from fdsel.lmdc.predictor import PointPredictor
from fdsel.lmdc.pretreatment import candidate_views
from fdsel.lmdc.selection import Ranges, allowed_points
from fdsel.numerics.arrays import Array, spread_rows
from fdsel.numerics.augment import synthetic_spectra
from fdsel.numerics.dcov import dcor_columns, vector_variable
from fdsel.numerics.folds import assign_folds, duplicate_codes, merge_codes
from fdsel.numerics.ridge import Predictor
from fdsel.numerics.threads import single_blas

MIN_SAMPLES = 8
COMMITTEE_ROWS = 1000  # with more samples than this, the response needs no denoising
_SEARCH_ROWS = 3000
_SYNTHETIC_ROWS = 300
_FINALIST_VIEWS = 4
_MODEL_NAMES = {"lm": "linear", "gam": "additive", "gp": "Gaussian process"}
RHO = 0


class Calibration(NamedTuple):
    """The model on the points, and held-out predictions for the `rows` that it was judged on."""

    predictor: Predictor
    rows: Array
    held_out: Array


def _independent_units(values: Array, Y: Array, groups: Array | None) -> Array:
    """A code per row, shared by replicates and duplicates, and ranked by the data themselves.

    So nothing that follows depends on the order of the rows.
    """
    units = merge_codes(duplicate_codes(values), groups)
    keys = group_means(np.column_stack([values[:, spread_rows(values.shape[1], 3)], Y]), units)
    keys = ((keys - keys.min(axis=0)) / (np.ptp(keys, axis=0) + 1e-300)).round(9)
    return np.argsort(np.lexsort(keys.T))[units]


class TunedModel(PointPredictor):
    """Raw spectra in; the pretreatment, the points and the model on them are chosen."""

    def __init__(
        self,
        *,
        max_points: int = 30,
        model: str = "auto",
        filter_instrument: bool = False,
        exclude: Ranges | None = None,
        argvals: Any = None,
        progress: bool = False,
        random_state: Any = 0,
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

    def _at_points(self, values: Array) -> Array:
        return self.readout_.apply(values)

    @property
    def pretreatment_(self) -> str:
        """The chosen pretreatment, in words."""
        require_fitted(self, "readout_")
        return str(self.readout_.pretreatment)

    @property
    def channels_(self) -> Array:
        """The raw argvals that a prediction needs."""
        require_fitted(self, "readout_")
        return self.layout_.axis[self.readout_.channels]

    def _calibrate(
        self, values: Array, Y: Array, groups: Any, *, unit: float, robust: bool
    ) -> Calibration:
        """Y is centred, with about unit variance; `unit` scales the scores that are shown."""
        check_count("max_points", self.max_points)
        check_choice("model", self.model, ("auto", *FAMILIES))
        units = _independent_units(values, Y, group_codes(groups, len(Y)))
        count, axis, rng = units.max() + 1, self.layout_.axis, generator(self.random_state)
        check_samples(count, MIN_SAMPLES, type(self).__name__, units if count < len(Y) else None)
        views = candidate_views(axis, allowed_points(axis, self.exclude), self.filter_instrument)
        means, targets = group_means(values, units), group_means(Y, units)
        with single_blas(), progress_bar(self.progress, 3, "Calibrating") as bar:
            sample = spread_rows(count, COMMITTEE_ROWS)
            committee, sound = fit_committee(
                views,
                means[sample],
                targets[sample],
                most=self.max_points,
                robust=robust,
                n_jobs=self.n_jobs,
            )
            bar.update()
            denoise, fitted = count <= COMMITTEE_ROWS, map_rows(committee.predict, means)
            own_error = np.zeros(targets.shape)
            if denoise:
                own_error[sound] = committee.held_out
            else:
                wrong = gross_errors((targets - fitted)[:, 0], robust * count // 10)
                sound = np.delete(np.arange(count), wrong)
            trusted = np.isin(units, sound)
            self.outliers_ = np.flatnonzero(~trusted)
            rows = np.flatnonzero(trusted)[np.argsort(units[trusted], kind="stable")]
            searched = rows[spread_rows(len(rows), _SEARCH_ROWS)]
            codes = np.unique(units[searched], return_inverse=True)[1]
            folds = assign_folds(codes, codes, distillation.N_FOLDS, rng)
            spectra, labels = values[searched], (fitted[units] if denoise else Y)[searched]
            if RHO:
                labels = labels + (Y[searched] - labels) * count / (count + RHO)
            if denoise:
                parents = np.arange(_SYNTHETIC_ROWS) * len(searched) // _SYNTHETIC_ROWS
                partners = np.array(
                    [rng.choice(np.flatnonzero(folds == folds[k])) for k in parents]
                )
                extra = synthetic_spectra(spectra, parents, partners, rng)
                spectra, labels = (
                    np.vstack([spectra, extra]),
                    np.vstack([labels, committee.predict(extra)]),
                )
                folds = np.r_[folds, folds[parents]]
            lessons = distillation.Lessons(
                spectra, labels, folds, float(np.mean(own_error[sound] ** 2))
            )

            weights = committee.view_weights()
            families = FAMILIES if self.model == "auto" else (self.model,)
            trials = distillation.cross_validate(
                list(weights)[:_FINALIST_VIEWS], lessons, self.max_points, families, self.n_jobs
            )
            bar.update()
            best, columns = distillation.choose(trials, lessons)
            self.readout_, self.positions_ = (
                best.view.readout(columns),
                best.view.positions[columns],
            )
            if denoise:
                predictor = fit_family(best.family, self._at_points(spectra), labels)
            else:
                predictor = fit_family(
                    best.family, map_rows(self._at_points, values)[rows], Y[rows]
                )
            self.model_type_ = best.family
            self.steps_ = distillation.trial_table(trials, best, lessons.noise, unit)
            self.pretreatments_ = pd.DataFrame(
                {
                    "pretreatment": [str(view.pretreatment) for view in views],
                    "weight": [weights.get(view, 0.0) for view in views],
                }
            ).sort_values("weight", ascending=False, kind="stable", ignore_index=True)
            curve = dcor_columns(
                best.view.apply(values[searched]), vector_variable(Y[searched]), self.n_jobs
            )
            self.dcor_ = np.interp(axis, axis[best.view.positions], curve)
            bar.update()
        self._committee = committee
        missed = own_error[units[searched]] + best.misses[: len(searched)]
        return Calibration(predictor, searched, Y[searched] - missed)

    def summary(self) -> str:
        """What was chosen, and why."""
        require_fitted(self, "model_")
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
            f"Raw channels needed: {len(self.channels_)} of {self.n_features_in_}",
        ]
        if len(self.outliers_):
            lines.append(f"Reference values set aside as gross errors: {len(self.outliers_)}")
        return "\n".join(lines)
