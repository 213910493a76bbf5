"""Forward selection and a shrunk fit, for a response that is a curve."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdsel.additive.table_fit import on_covariates
from fdsel.curves.gridding import Gridded
from fdsel.fitting.calibration_set import CalibrationSet
from fdsel.fitting.fit import Fit
from fdsel.forward.candidates import unusable
from fdsel.forward.curve_bands import CurveErrors, prediction_band
from fdsel.forward.curve_model import CurveModel, filled, fit_model
from fdsel.forward.curve_search import CurveSearch
from fdsel.forward.method import ForwardOptions, forced_positions
from fdsel.numerics.arrays import Array, root_mean_square
from fdsel.numerics.axis.grid import quadrature_weights
from fdsel.numerics.threads import single_blas
from fdsel.prediction.curve_head import CurveHead
from fdsel.prediction.validated import Validated
from fdsel.study.effective_size import EffectiveSize, heavy_rows

_FOLDS = 5


def _select(
    data: CalibrationSet, curves: Gridded, forced: list[int], options: ForwardOptions
) -> tuple[CurveSearch, CurveModel]:
    """The rows of `data` say which of the `curves` are theirs."""
    curves = replace(curves, values=curves.values[data.rows])
    Y, widths = filled(curves, curves.values, data.design), quadrature_weights(curves.layout.axis)
    periods, unit = options.periods or {}, np.abs(Y - Y[0]).max() or 1.0
    search = CurveSearch(data.covariates, Y / unit, widths, data.design, periods, options.alpha)
    search.run(forced, options.max_covariates, options.n_jobs)
    parts = [form.built for form in search.chosen.values()]
    return search, fit_model(parts, curves, Y, data.design)


def _held_out(
    data: CalibrationSet, curves: Gridded, forced: list[int], options: ForwardOptions
) -> tuple[Array, Array]:
    """Each row's errors, and its leverage, when all is done again without its fold."""
    errors, leverages = curves.values[data.rows], np.zeros(len(data))
    for train, held in data.design.splits(data.response, _FOLDS, np.random.default_rng(0)):
        rest = data.take(train)
        usable = [k for k in forced if k not in unusable(rest.covariates)]
        search, model = _select(rest, curves, usable, options)
        features = [np.empty((len(held), 0))]
        for k, part in zip(search.chosen, model.parts, strict=True):
            values = data.inputs[k][held]
            if data.layout.items[k].kind == "factor":  # the fold may lack a level
                levels = pd.Index(np.unique(rest.inputs[k]))
                values = levels.get_indexer(values[:, 0])[:, None]
            features.append(values if part.scores is None else part.scores.apply(values))
        line, design = model.function.line, model.function.design(np.hstack(features))
        errors[held] -= line.predict(design)
        leverages[held] = model.uncertainty().error(design - line.center) ** 2
    return errors, leverages


def _terms(search: CurveSearch, model: CurveModel) -> pd.DataFrame:
    parts = (model.X[search.heavy, span] @ model.fit.slopes[span] for span in model.spans)
    edf = (model.fit.edf[span].sum() for span in model.spans)
    return search.term_table(edf, (root_mean_square(part.ravel()) for part in parts))


def fit_forward_curves(data: CalibrationSet, curves: Gridded, options: ForwardOptions) -> Fit:
    """`data` holds a number that stands for each curve; `curves` has a row for each of X."""
    forced, design = forced_positions(data, options), data.design
    with single_blas():
        search, model = _select(data, curves, forced, options)
        errors, leverages = _held_out(data, curves, forced, options)
        heavy = heavy_rows(design.weights, design.ranks)
        scores, level = errors / np.sqrt(1 + leverages)[:, None], np.nanmean(errors, axis=1)
        share = EffectiveSize.of(design.weights, len(data)).count / len(data)
        count = max(4.0, share * design.effective_samples(level, level))
        error = root_mean_square((seen := errors[heavy])[np.isfinite(seen)])
        head = CurveHead(
            model.function,
            curves.layout,
            uncertainty := model.uncertainty(),
            *prediction_band(scores[heavy], count),
            validated=Validated(error, count),
        )
    sizes = [data.layout.items[k].size for k in search.chosen]
    fitted = model.X @ model.fit.slopes
    left, total = (
        root_mean_square(x[heavy].ravel()) for x in (model.residuals, model.residuals + fitted)
    )
    findings = search.findings(data) | {
        "terms_": _terms(search, model),
        "n_samples_": design.n_samples,
        "edf_": 1 + float(model.fit.edf.sum()),
        "deviance_explained_": 1 - (left / (total or 1.0)) ** 2,
        "dispersion_": None,
        "_evidence": CurveErrors(model, errors, uncertainty, sizes),
    }
    return on_covariates(data, list(search.chosen), model.parts, head, findings)
