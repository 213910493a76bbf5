"""`fdsel fit --method identity`: the class models, their validation and the report."""

import warnings
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import fdsel
from fdsel.curves.covariates import level_text
from fdsel.curves.labelled import surely_curves
from fdsel.curves.labels import list_some
from fdsel.curves.response import TooFewSamples, spelled_as
from fdsel.estimator.pipeline import name_responses
from fdsel.identity.estimator import IdentityModel
from fdsel.identity.samples import read_labels, with_repeats
from fdsel.identity.validation import cross_validate
from fdsel.io.export import csv_text
from fdsel.io.readers import blaming
from fdsel.numerics.arrays import Array, Indices, Mask
from fdsel.numerics.folds import duplicate_codes
from fdsel.outliers.rule import describe
from fdsel.persistence.model_file import model_text
from fdsel.prediction.reading import read_inputs
from fdsel.report.identity import IdentityRun, render_identity
from fdsel.study.design import StudyDesign
from fdsel.study.find import find_design
from fdsel.workflow.design import complete_column, time_column
from fdsel.workflow.holes import filler, leave_out_empty, note_holes
from fdsel.workflow.inputs import Dataset, Tell, load
from fdsel.workflow.leaving_out import leave_out_named, refuse_absent
from fdsel.workflow.method_file import method_text
from fdsel.workflow.outputs import FIT_FILES, METHOD, OutputFolder
from fdsel.workflow.provenance import provenance
from fdsel.workflow.request import OptionError, Request
from fdsel.workflow.targets import as_classes
from fdsel.workflow.testing import load_test_set

_OPTIONS = {
    *("reading", "data", "targets", "method", "task", "drop", "out", "force", "seed", "jobs"),
    *("groups", "time", "replicates", "series", "test", "testing", "genuine", "foreign"),
    *("alpha", "max_points", "ranges", "exclude", "keep_all", "fill"),
    *("leave_out", "like", "freeze", "options"),
}


def _check_options(request: Request) -> None:
    if len(request.targets) > 1:
        raise OptionError("--method identity takes one --target, the column of the classes.")
    if request.genuine and not request.targets:
        raise OptionError("--genuine names classes, so it needs --target.")
    for option in fields(request):
        if option.name not in _OPTIONS and getattr(request, option.name) != option.default:
            flag = option.name.replace("_", "-")
            raise OptionError(f"--{flag} does not apply to --method identity.")


def _labels(request: Request, data: Dataset) -> Array | None:
    """Rows without a curve, or without a label, are left out."""
    data.check_one_curve("--method identity")
    leave_out_empty(data)
    if not request.targets:
        return None
    return as_classes(data.responses(request.targets, "classification")).to_numpy()[:, 0]


def _codes(labels: Array, classes: Array) -> Indices:
    """The position of each label among the classes, or -1."""
    known = {level_text(label): k for k, label in enumerate(classes.tolist())}
    return np.array([known.get(level_text(x), -1) for x in spelled_as(labels, classes)], np.intp)


def _design(request: Request, data: Dataset, X: pd.DataFrame, y: Array | None) -> StudyDesign:
    response = read_labels(y, len(X))
    design = find_design(
        X.to_numpy(),
        response,
        None if request.groups is None else complete_column(data, request.groups, "--groups"),
        names=data.names,
        time=None if request.time is None else time_column(data, request.time),
        replicates=request.replicates,
        series=request.series,
    )
    return with_repeats(design, X.to_numpy(), response.values) if request.replicates else design


def _split_off_foreign(
    request: Request, data: Dataset, y: Array | None
) -> tuple[Array | None, list[pd.DataFrame]]:
    """The labels of the genuine rows, which alone stay in `data`; and the foreign spectra."""
    foreign = []
    if request.genuine:
        assert y is not None
        codes = _codes(y, np.array(request.genuine, object))
        if absent := [label for k, label in enumerate(request.genuine) if k not in codes]:
            raise ValueError(
                f"{data.path}: --genuine names {absent[0]!r}, but {request.targets[0]!r} has only "
                f"{list_some(pd.unique(y).tolist(), 12)}."
            )
        foreign, y = [data.spectra[codes < 0]], y[codes >= 0]
        data.keep(codes >= 0, "taken as foreign")
    if request.foreign is not None:
        reading = request.reading | {"reference": None, "reference_sheet": None}
        others = load(request.foreign, reading, data.tell, request.drop, must_drop=False)
        others.check_one_curve("--method identity")
        leave_out_empty(others)
        if not others.spectra.columns.equals(data.spectra.columns):
            raise ValueError(f"{others.path} is on another axis than {data.path.name}. Match them.")
        foreign.append(others.spectra)
    return y, foreign


def _filled(fill: "fdsel.Resample | None", spectra: pd.DataFrame) -> pd.DataFrame:
    if fill is None:
        return spectra
    values = read_inputs(fill.recipe_, surely_curves(spectra), "Resample").tables()[0]
    filled = pd.DataFrame(values, spectra.index, fill.grid_)
    filled.attrs = spectra.attrs
    return filled


def _without_repeats(checked: Dataset, new: pd.DataFrame, X: pd.DataFrame, data: Dataset) -> Mask:
    """Which test rows stay in `checked`: those that are no copies of a calibration spectrum."""
    if not new.columns.equals(X.columns):
        return np.ones(len(new), bool)
    codes = duplicate_codes(np.vstack([new, X]))
    if not (fresh := ~np.isin(codes[: len(new)], codes[len(new) :])).any():
        raise ValueError(
            f"All {len(new)} rows of the test set repeat calibration samples, so they test "
            "nothing. Test on other samples, or leave --test out to cross-validate."
        )
    if not fresh.all():
        data.note(f"{(~fresh).sum()} test rows also occur in training, and are not counted.")
        checked.keep(fresh, "also in training")
    return fresh


def _calibrate(request: Request, tell: Tell) -> tuple[IdentityRun, BaseEstimator]:
    """The run, and the model to save, which may fill holes first."""
    data = load(request.data, request.reading, tell, request.drop)
    refuse_absent(leave_out_named(request.leave_out, data), data)
    y, fill = _labels(request, data), None
    checked = None if request.test is None else load_test_set(request, request.test, data)
    holes = [note_holes(part) for part in (data, checked) if part is not None]
    y, foreign = _split_off_foreign(request, data, y)
    X, n = pd.concat([data.spectra, *foreign]), len(data.spectra)
    X.attrs = data.spectra.attrs
    if any(holes) or request.fill or X.isna().any(axis=None):
        fill = filler(data, mixed=False).fit(surely_curves(data.spectra))
    X = _filled(fill, X)
    model = IdentityModel(
        robust=not request.keep_all, **request.given("alpha", "ranges", "exclude")
    )
    model.set_params(max_points=None if request.max_points == "all" else request.max_points)
    with blaming(data.path), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Set aside|Too few samples")  # said below, by name
        design = _design(request, data, X[:n], y)
        tell(f"Design: {design.describe()}")
        model.fit(X[:n], y, design, foreign=X[n:] if len(X) > n else None)
    if aside := describe(X.index[model.outliers_].tolist(), model.outlier_reasons_):
        data.note(f"Set aside {aside}. Check them, or fit them with --keep-all.")
    if checked is None:
        codes = np.zeros(n, np.intp) if y is None else _codes(y, model.classes_)
        known, scheme = np.flatnonzero(codes >= 0), "cross-validation"  # a tiny class has no model
        rows, part = np.r_[known, n : len(X)], design.take(known)
        codes = np.r_[codes[known], np.full(len(X) - n, -1)]
        samples = np.r_[part.samples, n : len(X)]
        try:
            held_out = cross_validate(model, X := X.iloc[rows], codes, part)
        except TooFewSamples as error:
            raise ValueError(
                f"{data.path}: too few samples to hold some out. Add more, or give --test."
            ) from error
        rows = held_out.index.to_numpy()
        X, codes, samples = X.iloc[rows], codes[rows], samples[rows]
    else:
        truth, scheme = _labels(request, checked), f"the test set {checked.path.name}"
        new = _without_repeats(checked, tested := _filled(fill, checked.spectra), X, data)
        X, truth = tested[new], None if truth is None else truth[new]
        codes = np.zeros(len(X), np.intp) if truth is None else _codes(truth, model.classes_)
        with blaming(checked.path):
            held_out = model.predict_table(X)
        samples = find_design(X.to_numpy(), read_labels(codes, len(X)), names=checked.names).samples
    settings = {"Model": " ".join(repr(model).split()), "Study design": design.describe()}
    run = IdentityRun(
        model=model,
        source=data.path.name,
        spectra=X,
        held_out=held_out.set_axis(X.index),
        codes=codes,
        samples=samples,
        scheme=scheme,
        notes=data.notes,
        settings=settings | provenance(request.inputs),
        left_out=data.left_out,
    )
    if request.targets:
        name_responses(model, request.targets)
    return run, model if fill is None else fdsel.make_pipeline(fill, model)


def fit_identity_file(request: Request, tell: Tell) -> tuple[IdentityRun, list[Path]]:
    """The run, and its files. Nothing is written until everything has succeeded."""
    _check_options(request)
    job = ["identity", *request.targets]
    (output := OutputFolder(request.out, job, request.inputs, request.force, [METHOD])).check()
    run, model = _calibrate(request, tell)
    tables = csv_text(run.model.bands_), csv_text(run.decisions)
    texts = model_text(model), *tables, render_identity(run)
    method = method_text(request, {})
    return run, output.write(dict(zip(FIT_FILES, texts, strict=True)) | {METHOD: method})
