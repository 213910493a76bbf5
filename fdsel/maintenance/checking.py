"""Whether a model still holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.labels import list_some
from fdsel.curves.options import check_range
from fdsel.curves.response import check_lengths
from fdsel.curves.types import Data, Target
from fdsel.maintenance import accuracy
from fdsel.maintenance.accuracy import Scans, calibration_size
from fdsel.maintenance.batch import Batch, Model, read_references, response_names, unpack
from fdsel.maintenance.drift import FEWEST, drift_tests
from fdsel.maintenance.outcome import CheckResult, Finding
from fdsel.numerics.arrays import Array
from fdsel.prediction.doubt import RESTS_ON_FILLING
from fdsel.prediction.predict import predict_table
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels
from fdsel.study.series import time_order

_MEASURES = ("leverage", "spectral_residual", "class_distance")
_CONCLUSIVE = 5  # references, below which the spectra have a say too
_ADVISED = 20


def _scans(
    batch: Batch, references: Array, design: StudyDesign, filled: pd.DataFrame | None
) -> Iterator[Scans]:
    """For each head, with every row, whether or not it has a reference.

    `filled` holds the predictions of a model that fills holes, whose intervals allow for those.
    """
    recipe, features = batch.recipe, batch.features
    if recipe.classes is not None:
        odds, known = recipe.mean(features), references[:, 0]
        best = odds.argmax(axis=1)
        yield Scans(known, best, 1 - odds.max(axis=1), best == known, design)
        return
    count = calibration_size(recipe)
    for k, (head, interval) in enumerate(zip(recipe.numbers, recipe.screen.intervals, strict=True)):
        mean, y = head.mean(features)[:, 0], references[:, k]
        lower, upper = interval.bounds(head, features, mean, accuracy.LEVEL)
        expected = accuracy.expected_errors(head, interval, features, count)
        if filled is not None:
            width = upper - lower
            lower, upper = (
                filled.filter(regex=f"^{x}").to_numpy()[:, k] for x in ("lower", "upper")
            )
            expected *= np.divide(upper - lower, width, out=np.ones(len(y)), where=width > 0)
        covered = (lower <= y) & (y <= upper)
        yield Scans(y, mean, expected, covered, design, accuracy.range_share(interval, y))


def _with_references(scans: Scans, order: Array, numbers: bool) -> Scans | None:
    if not len(rows := order[~np.isnan(scans.reference[order])]):
        return None
    scans = scans.take(rows)
    if numbers and not np.ptp(scans.reference):  # a control sample, scanned again and again
        one = replace(scans.design, samples=np.zeros(len(rows), np.intp), batches=None)
        return scans._replace(design=one)
    return scans


def _chart(
    batch: Batch, every: Sequence[Scans], flags: dict[str, Array], time: Array, order: Array
) -> pd.DataFrame:
    measures = [flags[name] for name in _MEASURES if name in flags]
    if "spectral_scale" in flags:  # it is far from 0 for every curve, so it counts only as a fault
        measures.append(np.where(flags["spectral_scale"] > 1, flags["spectral_scale"], np.nan))
    distance = reduce(np.fmax, measures, np.full(len(batch), np.nan))
    parts = []
    for name, scans in zip(response_names(batch.recipe), every, strict=True):
        reference, prediction = scans.reference, scans.prediction
        deviation = np.full(len(batch), np.nan)
        if (classes := batch.recipe.classes) is None:
            deviation = (prediction - reference) / scans.expected
        else:
            labels = np.array([*classes.tolist(), None, "(another class)"], object)
            codes = np.nan_to_num(reference, nan=-2).astype(np.intp)
            reference, prediction = labels[codes], classes[prediction]
        columns = {"sample": batch.labels.to_numpy(), "time": time, "response": name}
        columns |= {"reference": reference, "prediction": prediction, "deviation": deviation}
        columns |= {"distance": distance, "flagged": flags["flagged"]}
        parts.append(pd.DataFrame(columns).iloc[order])
    return pd.concat(parts).rename_axis("row")


def _remedy(errors: Sequence[Finding], drift: Sequence[Finding], holds: bool, tested: bool) -> str:
    """From the failed tests of the `errors` and of the spectra's `drift`."""
    if holds:
        if drift:
            return "The spectra have moved, but not the errors. Look at the instrument; check soon."
        return "Keep using the model."
    again = "transfer the model with about ten standards, scanned before and after the change"
    if not errors:
        confirm = "" if tested else "Confirm it with reference values. "
        return f"{confirm}Look at the instrument. If it has changed for good, {again}."
    if drift:
        return (
            f"The spectra have moved too. Look at the instrument. If it has changed for good, "
            f"{again}, or with these reference values."
        )
    if any(x.test.startswith(("bias", "slope")) for x in errors) and all(
        x.test != "SEP" for x in errors
    ):
        return (
            "The errors are systematic. Verify the reference method and the instrument; then "
            "transfer the model with these reference values, which corrects bias and slope."
        )
    return (
        "No correction of bias or slope would mend this. Verify the references and the sample "
        "preparation; then add such samples to the calibration set and fit again."
    )


def _verdict(failed: Sequence[Finding], tested: bool) -> str:
    if failed:
        causes = ", ".join(f"{x.test} of {x.of}" for x in failed)
        return f"The model does not hold. Outside its limits: {causes}."
    if tested:
        return "The model holds: its errors are as expected."
    return "The model holds as far as spectra can show: they have not drifted."


def _cautions(
    batch: Batch, counts: dict[str, int], flags: dict[str, Array], filled: pd.DataFrame | None
) -> Iterator[str]:
    if any(counts.values()):
        if none := [name for name, count in counts.items() if not count]:
            yield f"Not tested, for lack of references: {list_some(none)}."
        if (least := min(filter(None, counts.values()))) < _ADVISED:
            yield f"With {least} reference sample(s), only a large fault shows. Use {_ADVISED}."
    if batch.recipe.screen.impossible(batch.have):
        yield "X lacks part of the spectrum, so gain, offset and axis were not tested."
    if filled is not None and (count := filled[RESTS_ON_FILLING].sum()):
        yield f"{count} of {len(batch)} rows rest on filled values, so a fault shows less clearly."
    if count := flags["flagged"].sum():
        yield f"{count} of {len(batch)} rows are flagged as unlike the calibration set."


def _gross_errors(batch: Batch, every: Sequence[Scans]) -> Iterator[str]:
    if batch.recipe.classes is not None:
        return
    for name, scans in zip(response_names(batch.recipe), every, strict=True):
        rows = np.flatnonzero(~np.isnan(scans.reference))
        if len(rows) and (gross := scans.take(rows).gross).any():
            labels = list_some(batch.labels[rows[gross]].tolist())
            yield (
                f"The error of {name} is gross for {labels}, which the tests of bias and slope "
                "leave out. Verify the reference and the scan."
            )


def check(
    model: Model,
    X: Data,
    y: "Target | None" = None,
    *,
    groups: Labels = None,
    time: ArrayLike | None = None,
    alpha: float = 0.05,
) -> CheckResult:
    """Test whether a fitted or loaded model still holds on new samples.

    With references, their bias, slope, SEP and the intervals' coverage decide. Without, the
    spectra are tested together for drift.

    Args:
        model: Any predictor of fdsel's.
        X: New samples, which played no part in the fit.
        y: Their references, with NaN for a gap. For several responses, a column each. A pandas
            object goes by its index, as do `groups` and `time`.
        groups: Labels of samples or of batches. Replicates are also found from names and values.
        time: Numbers or dates. They order the control chart, and add a test of the latest samples.
        alpha: The chance that a sound batch fails, over all tests and responses.

    Examples:
        >>> import fdsel
        >>> tecator = fdsel.datasets.load_tecator()
        >>> X, fat = tecator.frame, tecator.table["fat"]
        >>> model = fdsel.LMDCRegressorCV().fit(X[:129], fat[:129])
        >>> check(model, X[129:], fat[129:]).holds, check(model, X[129:], fat[129:] + 1).holds
        (True, False)
    """
    check_range("alpha", alpha, 1e-6, 0.5)
    whole = unpack(model)
    recipe, names = whole.recipe, response_names(whole.recipe)
    batch = Batch.read(recipe, X := whole.prepare(X))
    filled = predict_table(recipe, X) if recipe.layout.fills else None
    n, numbers = len(batch), recipe.classes is None
    references = None if y is None else read_references(recipe, batch.matched(y, "y"), n)
    design, times = batch.design(references, batch.matched(groups, "groups")), np.arange(1, n + 1)
    if time is not None:
        check_lengths(n, len(times := np.ravel(batch.matched(time, "time"))), "time")
    order = np.argsort(time_order(times), kind="stable") if time is not None else np.arange(n)
    gaps = np.full((n, len(names)), np.nan)
    every = list(_scans(batch, gaps if references is None else references, design, filled))
    flags = batch.flags

    known = [_with_references(scans, order, numbers) for scans in every]
    counts = {name: x.design.n_samples if x else 0 for name, x in zip(names, known, strict=True)}
    tested = {name: x for name, x in zip(names, known, strict=True) if x}
    # A classifier stores no error to compare with, so its spectra always have a say.
    spectra_decide = not numbers or min(counts.values()) < _CONCLUSIVE
    alpha /= 2 if tested and spectra_decide else 1
    errors, figures, count = [], {}, calibration_size(recipe)
    for name, scans in tested.items():
        found, figures[name] = (
            accuracy.number_tests(name, scans, count, alpha / len(tested), time is not None)
            if numbers
            else accuracy.class_tests(name, scans, count, alpha)
        )
        errors += found
    drift = drift_tests(batch, design, alpha)
    if not tested and design.n_samples < FEWEST:
        raise ValueError(
            f"Without references, a check needs at least {FEWEST} samples; X has "
            f"{design.n_samples}, in {n} scan(s). Give more, or reference values. Predictions flag "
            "single samples."
        )
    if not tested and not drift:
        raise ValueError("This model keeps no account of its inputs. Give reference values.")
    rows = [(*x, x.passed, True) for x in errors] + [(*x, x.passed, spectra_decide) for x in drift]
    errors, drift = ([x for x in found if not x.passed] for found in (errors, drift))
    failed = errors + drift if spectra_decide else errors
    return CheckResult(
        holds=not failed,
        verdict=_verdict(failed, bool(tested)),
        remedy=_remedy(errors, drift, not failed, bool(tested)),
        tests=pd.DataFrame(rows, columns=[*Finding._fields, "passed", "decides"]),
        figures=pd.DataFrame.from_dict(figures, orient="index").rename_axis("response"),
        chart=_chart(batch, every, flags, times, order),
        design=design.describe(),
        cautions=(*_cautions(batch, counts, flags, filled), *_gross_errors(batch, every)),
    )
