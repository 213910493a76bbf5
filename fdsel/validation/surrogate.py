"""A quick stand-in for a tuned model, whose held-out predictions need no fit for each fold.

It is one of the kinds that the tuned fit's ensemble holds: a ridge regression, or a Gaussian
process, on pretreated spectra.
"""

from dataclasses import dataclass, replace

import numpy as np

from fdsel.calibration.base_models import Targets, fit_pretreated, mean_model
from fdsel.calibration.pretreatment import (
    ALL_THE_SAME,
    Pretreated,
    Settings,
    candidate_pretreatments,
    prepare,
)
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.numerics.arrays import Array, Mask, center_and_scale, spread_rows, varies
from fdsel.numerics.regression.gaussian_process import tune_process
from fdsel.numerics.regression.ridge import ScoredModel, fit_ridge
from fdsel.numerics.threads import single_blas
from fdsel.validation.region_fits import RegionFits, held_out_guess

# These bound the cost of one fit, of which `importance` makes about a hundred.
_MOST_SAMPLES, _MOST_COLUMNS, _TUNING_ROWS, _COMPONENTS = 400, 150, 80, 20
_AS_IT_IS = Settings(snv=False, window=1, order=0, degree=0)


@dataclass(frozen=True)
class _Surrogate:
    """A model of the `data` after a pretreatment: a Gaussian process if `curved`, or a ridge."""

    data: CalibrationSet
    settings: Settings
    standardised: bool
    curved: bool

    def fit(self, kept: Mask, known: Targets) -> ScoredModel:
        """On the `kept` channels, with its penalty and its kernel tuned again."""
        # The pretreatment is redone too, since SNV would carry a region into all the others.
        # A region that is narrower than the filter is taken as it is.
        pretreatment = prepare([self.settings, _AS_IT_IS], self.data.axis, kept, {})[0]
        X = Pretreated(self.data.values)(pretreatment)
        if not (live := varies(X)).any():
            return mean_model(pretreatment, known).fit
        deviation = center_and_scale(X := X[:, live])[1]
        X = X / (deviation if self.standardised else deviation.max())
        if min(X.shape) > _MOST_COLUMNS:
            starts = np.linspace(0, X.shape[1], _MOST_COLUMNS, endpoint=False).astype(np.intp)
            X = np.add.reduceat(X, starts, axis=1)
        scale = np.ones(X.shape[1])
        if not self.curved:
            return fit_ridge(X, known.Y, scale, known.splits, known.noise)
        return tune_process(
            X,
            known.Y,
            scale,
            whitening=0.5,
            components=_COMPONENTS,
            tuning_rows=_TUNING_ROWS,
            noise=known.noise,
        ).judged(known.splits)


def _likeliest(data: CalibrationSet, known: Targets) -> _Surrogate:
    """The pretreatment and the scale whose ridge is likeliest; curved if that predicts better."""
    seen = Pretreated(data.values)
    ridges = [
        fit_pretreated(x, seen, known) for x in candidate_pretreatments(data.axis, data.allowed)
    ]
    best = min(filter(None, ridges), key=lambda ridge: ridge.fit.score, default=None)
    if best is None:
        raise ValueError(ALL_THE_SAME)
    standardised = len(np.unique(best.scale[np.isfinite(best.scale)])) > 1
    line = _Surrogate(data, best.pretreatment.settings, standardised, curved=False)
    return min(
        line,
        replace(line, curved=True),
        key=lambda x: known.mean_square(x.fit(data.allowed, known).cv),
    )


def surrogate_fits(data: CalibrationSet, n_folds: int, rng: np.random.Generator) -> RegionFits:
    """For one response. Replicates are averaged, and many samples are thinned."""
    data = data.averaged
    data = data.take(spread_rows(len(data), _MOST_SAMPLES))
    design, response, Y = data.design, data.response, data.response.columns()
    splits = design.splits(response, n_folds, rng)
    known = Targets(Y, 1 / design.row_weights, [] if design.independent else splits)
    with single_blas():
        surrogate = _likeliest(data, known)

    def predict(kept: Mask, alone: bool) -> Array:
        predicted = Y - surrogate.fit(kept, known).cv
        if response.classes is None:
            return predicted[:, 0]
        return (predicted / Y.sum(axis=0).clip(1)).argmax(axis=1)  # classes count alike

    kind = "a Gaussian process" if surrogate.curved else "a ridge regression"
    held = f"{len(splits)} folds" if known.splits else "each sample"
    words = (
        f"{kind} as a stand-in, on {len(data)} samples (pretreatment: {surrogate.settings}), "
        f"with {held} held out in turn"
    )
    return RegionFits(
        response.values, held_out_guess(response, design, splits)[:, 0], design, predict, words
    )
