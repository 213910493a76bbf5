"""`fdsel fit` where the target is a curve."""

from dataclasses import replace

import pandas as pd

from fdsel.curves.curve_response import on_axis, stand_in
from fdsel.curves.labelled import surely_curves
from fdsel.curves.types import Data
from fdsel.estimator.pipeline import name_responses
from fdsel.io.export import csv_text
from fdsel.io.readers import blaming
from fdsel.persistence.model_file import model_text
from fdsel.report.curve import CurveRun, render_curve_report
from fdsel.validation.evaluation import evaluate
from fdsel.workflow.covariates import offered_columns
from fdsel.workflow.design import leave_out_weightless, requested_design
from fdsel.workflow.holes import filler, note_holes
from fdsel.workflow.inputs import Dataset
from fdsel.workflow.leaving_out import leave_out_named, refuse_absent
from fdsel.workflow.method_file import forward_choices, method_text
from fdsel.workflow.models import build_model
from fdsel.workflow.outputs import FIT_FILES, METHOD
from fdsel.workflow.provenance import provenance
from fdsel.workflow.request import OptionError, Request
from fdsel.workflow.testing import load_test_set
from fdsel.workflow.workers import workers


def names_a_curve(request: Request, data: Dataset) -> bool:
    """Whether the target is one of the curves. Options that cannot apply then are refused."""
    if not any(name in data.curves and name not in data.table for name in request.targets):
        return False
    if request.method != "forward":
        raise OptionError("A curve as the target needs --method forward, and no other target.")
    if unusable := [*request.criteria, *request.given("task", "family", "by")]:
        raise OptionError(
            f"--{unusable[0].replace('_', '-')} does not apply to a curve as the target."
        )
    return True


def _leave_out_unknown(data: Dataset, target: str) -> None:
    if (empty := data.curves[target].isna().all(axis=1).to_numpy()).any():
        data.note(f"Left out {empty.sum()} row(s) of {data.path.name} without a value of {target}.")
        data.keep(~empty, "no reference value")


def _without(data: Dataset, target: str) -> Dataset:
    return replace(data, curves={name: x for name, x in data.curves.items() if name != target})


def _calibrate(request: Request, data: Dataset) -> CurveRun:
    (target,), checked = request.targets, data
    refuse_absent(leave_out_named(request.leave_out, data), data)
    _leave_out_unknown(data, target)
    y = leave_out_weightless(data, request.weights, data.curves[target])
    columns, inputs = offered_columns(request, data), _without(data, target)
    if not (columns or inputs.curves):
        raise OptionError(f"Nothing is offered to predict {target}. Add --covariate, or a curve.")
    if request.test is not None:
        _leave_out_unknown(checked := load_test_set(request, request.test, data), target)
    parts = [inputs] if checked is data else [inputs, _without(checked, target)]
    fill = any([note_holes(part, columns) for part in parts]) or request.fill  # noqa: C419
    X, *new = (part.predictors(columns, mixed=True, fill=fill) for part in parts)
    model = build_model(
        request,
        False,
        filler=filler(inputs, mixed=True) if fill and inputs.curves else None,
        smooth=[] if request.derivative is None else [*inputs.curves],
    )
    response, truth = (surely_curves(part.curves[target]) for part in (data, checked))
    test: tuple[Data, ...] | None = (new[0], truth, checked.names) if new else None
    with blaming(data.path), workers(request.scheduler, None) as n_jobs:
        design = requested_design(request, data, X, pd.DataFrame({target: stand_in(response)}))
        data.tell(f"Design: {design.describe()}")
        result = evaluate(
            model,
            X,
            response,
            design,
            test=test,
            n_folds=request.folds,
            n_repeats=request.repeats or 1,
            random_state=request.seed,
            n_jobs=n_jobs,
        )
    name_responses(result.model, request.targets)
    head = result.model.recipe_.curve
    held_out = pd.DataFrame(on_axis(truth, head.layout), checked.spectra.index, head.points)
    settings = {"Model": " ".join(repr(model).split())} | provenance(request.inputs)
    notes = data.notes + (checked.notes if new else [])
    return CurveRun(target, data.path.name, X, y, held_out, result, notes, settings)


def curve_files(request: Request, data: Dataset) -> tuple[CurveRun, dict[str, str | bytes]]:
    """The run, and the contents of its files."""
    run = _calibrate(request, data)
    method = method_text(request, forward_choices(run.chooser))
    tables = csv_text(run.terms), csv_text(run.validation)
    texts = model_text(run.result.model), *tables, render_curve_report(run, method)
    return run, dict(zip((*FIT_FILES, METHOD), (*texts, method), strict=True))
