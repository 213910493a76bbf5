"""Whether a model still holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdsel.curves.labels import format_number, list_some
from fdsel.curves.options import check_range
from fdsel.curves.response import check_lengths
from fdsel.curves.types import Data, Target
from fdsel.maintenance import accuracy
from fdsel.maintenance.accuracy import Scans
from fdsel.maintenance.batch import Batch, Model, read_references, response_names, unpack
from fdsel.maintenance.control_rules import alarms
from fdsel.maintenance.drift import FEWEST, drift_tests
from fdsel.maintenance.expected import expected_error
from fdsel.maintenance.identity import identity_figures, identity_scans, judge_identity
from fdsel.maintenance.outcome import CheckResult, findings_table
from fdsel.maintenance.verdicts import Verdict, conclude, judge_classes, judge_numbers
from fdsel.numerics.arrays import Array, Indices
from fdsel.prediction.criteria import Criteria
from fdsel.prediction.imputation_variance import RESTS_ON_FILLING
from fdsel.prediction.predict import predict_table
from fdsel.prediction.signal_scale import other_scale
from fdsel.prediction.validated import SOURCES, Validated
from fdsel.study.design import StudyDesign
from fdsel.study.find import Labels
from fdsel.study.series import time_order

_MEASURES = ("leverage", "spectral_residual", "class_distance")
_ADVISED = 20


def _scans(
    batch: Batch, references: Array, design: StudyDesign, filled: pd.DataFrame | None
) -> Iterator[Scans]:
    """For each head, with every row, whether or not it has a reference.

    `filled` holds the predictions of a model that fills holes, whose intervals allow for those.
    """
    recipe, features = batch.recipe, batch.features
    if recipe.identity is not None:
        yield identity_scans(batch, references[:, 0], design)
        return
    if recipe.classes is not None:
        odds, known = recipe.mean(features), references[:, 0]
        best = recipe.decide(odds)[:, 0]
        yield Scans(known, best, 1 - odds[np.arange(len(best)), best], best == known, design)
        return
    for k, (head, interval) in enumerate(zip(recipe.numbers, recipe.screen.intervals, strict=True)):
        mean, y = recipe.mean(features)[:, k], references[:, k]
        lower, upper = interval.bounds(head, features, mean, accuracy.LEVEL)
        expected = expected_error(recipe, k, mean)
        if filled is not None:
            width = upper - lower
            lower, upper = (
                filled.filter(regex=f"^{x}").to_numpy()[:, k] for x in ("lower", "upper")
            )
            expected *= np.divide(upper - lower, width, out=np.ones(len(y)), where=width > 0)
        covered = (lower <= y) & (y <= upper)
        if head.validated.error is None:
            expected, covered = np.full((2, len(y)), np.nan)
        yield Scans(y, mean, expected, covered, design)


def _referenced(scans: Scans, order: Indices) -> Indices:
    """The rows with a reference, in the order of time."""
    return order[~np.isnan(scans.reference[order])]


def _as_samples(scans: Scans, numbers: bool) -> Scans:
    """One value throughout is a control sample that was scanned again and again."""
    if not numbers or np.ptp(scans.reference):
        return scans
    one = np.zeros(len(scans.reference), np.intp)
    return scans._replace(design=replace(scans.design, samples=one, batches=None))


def _judge(batch: Batch, k: int, scans: Scans, rows: Indices, alpha: float, timed: bool) -> Verdict:
    if (head := batch.recipe.identity) is not None:
        return judge_identity(response_names(batch.recipe)[k], scans, head, alpha)
    name, known = response_names(batch.recipe)[k], batch.recipe.heads[k].validated
    if batch.recipe.classes is not None:
        return judge_classes(name, scans, batch.recipe.classes, known, alpha)
    steps = np.diff(scans.reference)  # sorted by their references, even sound errors have a trend
    in_order = timed or not ((steps >= 0).all() or (steps <= 0).all())
    return judge_numbers(name, scans, batch.labels[rows].to_numpy(), known, alpha, in_order)


def _chart(
    batch: Batch, every: Sequence[Scans], flags: dict[str, Array], time: Array, order: Indices
) -> pd.DataFrame:
    measures = [flags[name] for name in _MEASURES if name in flags]
    if "spectral_scale" in flags:  # it is far from 0 for every curve, so it counts only as a fault
        measures.append(np.where(flags["spectral_scale"] > 1, flags["spectral_scale"], np.nan))
    distance = reduce(np.fmax, measures, np.full(len(batch), np.nan))
    parts = []
    for name, scans in zip(response_names(batch.recipe), every, strict=True):
        reference, prediction = scans.reference, scans.prediction
        deviation, alarm = np.full(len(batch), np.nan), np.full(len(batch), "", object)
        if (classes := batch.recipe.classes) is None:
            deviation, rows = scans.deviations, _referenced(scans, order)
            alarm[rows] = alarms(deviation[rows])
        else:
            labels = np.array([*classes.tolist(), None, "(another class)"], object)
            codes = np.nan_to_num(reference, nan=-2).astype(np.intp)
            reference, prediction = labels[codes], classes[prediction]
        columns = {"sample": batch.labels.to_numpy(), "time": time, "response": name}
        columns |= {"reference": reference, "prediction": prediction, "deviation": deviation}
        columns |= {"distance": distance, "flagged": flags["flagged"], "alarm": alarm}
        parts.append(pd.DataFrame(columns).iloc[order])
    return pd.concat(parts).rename_axis("row")


def _cautions(
    batch: Batch, counts: dict[str, int], flags: dict[str, Array], filled: pd.DataFrame | None
) -> Iterator[str]:
    yield from other_scale(batch.recipe, batch.inputs, batch.have)
    if any(counts.values()):
        if none := [name for name, count in counts.items() if not count]:
            yield f"Not tested, for lack of references: {list_some(none)}."
        if (least := min(filter(None, counts.values()))) < _ADVISED:
            yield f"With {least} reference sample(s), only a large fault shows. Use {_ADVISED}."
    elif any(head.validated.criteria != Criteria() for head in batch.recipe.heads):
        yield "Without references, the acceptance criteria were not tested."
    if batch.recipe.screen.impossible(batch.have):
        yield "X lacks part of the spectrum, so gain, offset and axis were not tested."
    if filled is not None and (count := filled[RESTS_ON_FILLING].sum()):
        yield f"{count} of {len(batch)} rows rest on filled values, so a fault shows less clearly."
    if count := flags["flagged"].sum():
        yield f"{count} of {len(batch)} rows are flagged as unlike the calibration set."


def _number_cautions(
    name: str, scans: Scans, labels: Array, known: Validated, alpha: float
) -> Iterator[str]:
    if accuracy.too_good(scans, known, alpha):
        yield (
            f"The errors of {name} are far smaller than in validation. If the model was fitted on "
            "these samples, the check shows nothing."
        )
    if (gross := scans.gross).any():
        named = list_some(labels[gross].tolist())
        yield f"The error of {name} is gross for {named}. Verify the reference and the scan."


def _basis(batch: Batch, tested: dict[int, Scans]) -> str:
    """What the limits come from."""
    lines = []
    for k, scans in tested.items():
        name, known = response_names(batch.recipe)[k], batch.recipe.heads[k].validated
        if known.error is None:
            continue
        numbers = batch.recipe.classes is None
        error = format_number(known.error, 3) if numbers else f"{known.error:.1%}"
        lines.append(
            f"The limits of {name} come from an error of {error}, by {SOURCES[known.source]} "
            f"on the equivalent of {known.samples:.0f} independent samples."
        )
        if numbers and not np.allclose(scans.expected, known.error, rtol=1e-3, atol=0):
            lines.append("As that error varies with the sample, the tests weight each error by it.")
    return " ".join(dict.fromkeys(lines))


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

    With references, their bias, slope and scatter and the control chart's rules decide, against
    limits that come from the model's validated error, and so do any acceptance criteria that it
    stores. Without, the spectra are tested together for drift. The `status` is "inconclusive" where
    the batch or the model is too weak to tell.

    Args:
        model: Any predictor of fdsel's.
        X: New samples, which played no part in the fit.
        y: Their references, with NaN for a gap. For several responses, a column each. A pandas
            object goes by its index, as do `groups` and `time`.
        groups: Labels of samples or of batches. Replicates are also found from names and values.
        time: Numbers or dates. They order the control chart; by default the rows' order does.
        alpha: The chance that a sound batch fails, over all tests and responses.

    Examples:
        >>> import fdsel
        >>> tecator = fdsel.datasets.load_tecator()
        >>> X, fat = tecator.frame, tecator.table["fat"]
        >>> model = fdsel.LMDCRegressorCV().fit(X[:129], fat[:129])
        >>> check(model, X[129:], fat[129:]).status, check(model, X[129:], fat[129:] + 1).status
        ('holds', 'fails')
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

    rows = [_referenced(scans, order) for scans in every]
    tested = {k: _as_samples(every[k].take(x), numbers) for k, x in enumerate(rows) if len(x)}
    counts = {x: tested[k].design.n_samples if k in tested else 0 for k, x in enumerate(names)}
    unvalidated = any(head.validated.error is None for head in recipe.heads)
    spectra_decide = unvalidated or min(counts.values()) < accuracy.FEWEST
    alpha /= 2 if tested and spectra_decide else 1
    verdicts = [
        _judge(batch, k, scans, rows[k], alpha / len(tested), time is not None)
        for k, scans in tested.items()
    ]
    drift = drift_tests(batch, design, alpha)
    if not tested and design.n_samples < FEWEST:
        raise ValueError(
            f"Without references, a check needs at least {FEWEST} samples; X has "
            f"{design.n_samples}, in {n} scan(s). Give more, or reference values. Predictions flag "
            "single samples."
        )
    if not tested and not drift:
        raise ValueError("This model keeps no account of its inputs. Give reference values.")
    tests = [x for verdict in verdicts for x in (*verdict.tests, *verdict.retests)]
    decides = [True] * len(tests) + [spectra_decide] * len(drift)
    figures_of = accuracy.number_figures if numbers else accuracy.class_figures
    figures_of = figures_of if recipe.identity is None else identity_figures
    figures = {names[k]: figures_of(scans) for k, scans in tested.items()}
    cautions = [*_cautions(batch, counts, flags, filled)]
    for k, scans in tested.items() if numbers else ():
        labels, known = batch.labels[rows[k]].to_numpy(), recipe.heads[k].validated
        cautions += _number_cautions(names[k], scans, labels, known, alpha)
    return CheckResult(
        *conclude(verdicts, drift, spectra_decide),
        tests=findings_table([*tests, *drift]).assign(decides=decides),
        figures=pd.DataFrame.from_dict(figures, orient="index").rename_axis("response"),
        chart=_chart(batch, every, flags, times, order),
        design=design.describe(),
        basis=_basis(batch, tested),
        cautions=tuple(cautions),
    )
