"""The significant peaks of a file of spectra."""

import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.estimator.flattening import leaves
from fdsel.estimator.pipeline import make_pipeline
from fdsel.estimator.routing import fit_with_groups
from fdsel.io.export import csv_text
from fdsel.lmdc.recursive import RecursiveLMDCSelector
from fdsel.study.rows import adjusted_design
from fdsel.validation.steps import point_step
from fdsel.workflow.covariates import check_curves
from fdsel.workflow.design import complete_covariates, find_study_design
from fdsel.workflow.holes import filler, leave_out_empty, note_holes
from fdsel.workflow.inputs import Tell, load
from fdsel.workflow.models import build_model
from fdsel.workflow.outputs import OutputFile
from fdsel.workflow.request import OptionError, Request
from fdsel.workflow.targets import read_targets


def _recursive(model: BaseEstimator) -> BaseEstimator:
    """The same steps, with the recursive selector as the last."""
    *before, last = leaves(model)
    options = {key: getattr(last, key) for key in ("alpha", "exclude", "random_state", "n_jobs")}
    selector = RecursiveLMDCSelector(**options)
    selector.set_params(max_points=last.max_points or selector.max_points)
    return make_pipeline(*before, selector) if before else selector


def select_file(request: Request, tell: Tell, recursive: bool = False) -> pd.DataFrame:
    """The peaks, or the `recursive` selector's steps. They are also written to `request.out`."""
    if recursive and request.min_dcor is not None:
        raise OptionError("--recursive stops by its tests alone. Give --alpha, not --min-dcor.")
    output = None
    if request.out is not None:
        output = OutputFile(request.out, "select", request.targets, request.inputs, request.force)
        output.check_for_csv()
    data = load(request.data, request.reading, tell, request.drop)
    check_curves(request, data)
    leave_out_empty(data)
    complete_covariates(data, request.adjust)
    y, classify = read_targets(data, request.targets, request.task)
    X = data.predictors((), mixed=False, fill=(fill := note_holes(data)))
    design = find_study_design(request, data, X, y, classify, [*request.adjust])[0]
    if request.adjust:
        known = complete_covariates(data, request.adjust)
        design = adjusted_design(X, y.squeeze(axis=1), design, known)
    model = build_model(request, classify, filler=filler(data, mixed=False) if fill else None)
    model = _recursive(model) if recursive else model
    step = point_step(fit_with_groups(model, X, y.squeeze(axis=1), design))
    if not len(peaks := step.steps_ if recursive else step.peaks_):
        tell("No point is significantly related to the target.")
    if output is not None:
        output.write(csv_text(peaks))
    return peaks
