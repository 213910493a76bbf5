"""The verdict, in plain words."""

from collections.abc import Iterable, Iterator

import numpy as np

from fdsel.calibration.frontier import TUNING
from fdsel.curves.labels import format_number, format_point, list_some
from fdsel.maintenance.outcome import MET, MISSED, UNDECIDED
from fdsel.numerics.arrays import root_mean_square
from fdsel.outliers.rule import Outliers, describe
from fdsel.prediction.imputation_variance import RESTS_ON_FILLING
from fdsel.report.run import Run
from fdsel.validation.outcome import Evaluation

_FEW_SAMPLES = 50
_MOST_NAMES = 100
_LOW_COVERAGE = 0.9  # of intervals that state 95%
_LOW_RECALL = 0.5
_OFTEN = 0.5  # of the refits


def counted(count: float, noun: str) -> str:
    """Such as "1 point" or "2 points"."""
    return f"{count:.0f} {noun}" if count == 1 else f"{count:.0f} {noun}s"


def listed(names: Iterable[object]) -> str:
    """The names of samples, up to as many as anyone would read."""
    texts = [*map(str, names)]
    more = f" and {len(texts) - _MOST_NAMES} more" if len(texts) > _MOST_NAMES else ""
    return ", ".join(texts[:_MOST_NAMES]) + more


def usable(result: Evaluation) -> bool:
    """Whether the model beats a guess, without a bias or a wrong slope, and meets any criteria."""
    return result.useful and not result.systematic and result.accepted is not False


def _reservation(run: Run) -> tuple[str, str]:
    """What speaks against the model, apart from any criteria: an answer, and its reason."""
    for opening, fault, holds in (
        ("No", "gains little or nothing on a guess without measurements", lambda x: not x.ahead),
        ("Undecided", "does not clearly beat a guess", lambda x: not x.useful),
        ("Not as it is", "has systematic errors", lambda x: x.systematic),
    ):
        targets = ", ".join(target for target, result in run.results.items() if holds(result))
        if targets and len(run.results) > 1:
            return f"Not for {targets}, where it {fault}.", f"for {targets} it {fault}"
        if targets:
            return f"{opening}. It {fault}.", f"it {fault}"
    return "", ""


def _by_criteria(run: Run) -> str:
    def named(status: str) -> str:
        tests = (x for result in run.results.values() for x in result.tests if x.is_criterion)
        several = len(run.results) > 1
        return ", ".join(x.test + f" of {x.of}" * several for x in tests if x.status == status)

    if named(MISSED):
        return f"No. It misses the acceptance criteria on: {named(MISSED)}."
    if named(UNDECIDED):
        return f"Undecided. These samples cannot settle the criteria on: {named(UNDECIDED)}."
    if not named(MET):
        return ""
    if reservation := _reservation(run)[1]:
        return f"It meets every acceptance criterion, but {reservation}."
    if run.fixed and not run.tested:
        return "It meets the criteria, unless its fixed choices came from these samples."
    return "Yes, for samples like these. It meets every acceptance criterion."


def answer(run: Run) -> str:
    """Whether the model meets the criteria. Without any, only the user can say yes."""
    if verdict := _by_criteria(run):
        return verdict
    if len(run.results) > 1:
        error = "Its errors are in the table"
    elif run.first.confusion is None:
        error = f"Its error is {format_number(run.first.rmse, 3)} (RMSE)"
    else:
        error = f"Its balanced accuracy is {run.first.balanced_accuracy:.1%}"
    if opening := _reservation(run)[0]:
        return f"{opening} {error}."
    return f"{error}. No acceptance criteria were given, so judge whether that serves your purpose."


def _curves_read(run: Run) -> list[tuple[str, int, int]]:
    """Each curve that a prediction reads: its name, the channels needed, and all that it has."""
    recipe = getattr(run.model, "recipe_", None)
    inputs = () if recipe is None else zip(recipe.layout.items, recipe.needed, strict=True)
    return [(str(x.name), int(used.sum()), x.size) for x, used in inputs if x.layout is not None]


def _raw_channels(needed: int, size: int) -> str:
    return f"all {size} raw channels" if needed == size else f"{needed} of the {size} raw channels"


def cost(run: Run) -> str:
    """What must be measured: the points, and the raw channels that they need."""
    count, channels = len(run.points), _raw_channels(run.channels or 0, run.spectra.shape[1])
    if run.bands is not None:
        return (
            f"It needs the readings of {counted(count, 'filter')}; or, to work those out from a "
            f"spectrum, {channels}."
        )
    if run.whole_spectrum:
        return f"It needs {channels}."
    if run.method != "forward":
        return f"It uses {counted(count, 'point')}, and needs {channels}."
    curves = [
        _raw_channels(needed, size) + (f" of {name}" if len(run.curves) > 1 else "")
        for name, needed, size in _curves_read(run)
        if needed
    ]
    return f"It uses {counted(count, 'covariate')}, and needs {' and '.join(curves) or 'no curve'}."


def total_cost(run: Run) -> str:
    """The same for several responses, which may each have points of their own."""
    if len(run.parts) == 1 or run.bands is not None:
        return cost(run)
    return f"Together the models need {_raw_channels(run.channels or 0, run.spectra.shape[1])}."


def pretreatment(run: Run) -> str:
    """What is done to the raw channels before the model reads them."""
    if run.method == "forward":
        return ""
    if run.bands is not None:
        return f"{method_lines(run.parts[0])[0]}."
    steps = [f"derivative of order {x}" for x in run.derivatives]
    return f"Pretreatment: {getattr(run.chooser, 'pretreatment_', ', '.join(steps) or 'none')}."


def how_many(run: Run) -> str:
    """What the held-out frontier of one response says of the number of points, if it has one."""
    if (table := run.frontier) is None or not len(run.points):
        return ""
    best = table.loc[table["error"].idxmin()]
    if best["basis"] == TUNING:
        return ""
    enough = table[table["error"] <= best["error"] + best["standard_error"]].iloc[0]
    text = (
        f"How many: where each fold chooses the number, as this model did, the held-out error is "
        f"{format_number(run.first.error, 3)}. With the number fixed, it is at best "
        f"{format_number(best['error'], 3)}, with {counted(best['points'], run.chosen)}"
    )
    if enough["points"] < best["points"]:
        text += f"; with {enough['points']:g} it is within one standard error of that"
    level = table.loc[table["error"] <= table["pls"], "points"]
    pls = f"PLS on the whole spectrum ({format_number(best['pls'], 3)})"
    if len(level):
        return f"{text}. It takes {level.iloc[0]} to match {pls}."
    return f"{text}. No fixed number up to {table['points'].max()} matches {pls}."


def choice(run: Run) -> str:
    """Which bands or covariates one model uses."""
    step, targets = run.chooser, ", ".join(run.results)
    if not len(run.points):
        return f"Nothing in these data is significantly related to {targets}."
    if run.method == "forward":
        names = ", ".join(map(str, step.selected_))
        return f"Chosen from {counted(len(step.steps_), 'candidate')}: {names}."
    if run.whole_spectrum:
        how = "PLS" if run.method == "pls" else "An ensemble of models"
        whole = len(step.channels_) == len(step.layout_.axis)
        return f"{how} reads {'the whole spectrum' if whole else 'all of its allowed ranges'}."
    points = ", ".join(map(format_point, np.sort(step.points_)))
    unit = f" {stated}" if (stated := run.spectra.attrs.get("axis_unit")) else ""
    return f"{'Points' if run.bands is None else 'Band centres'}: {points}{unit}."


def headline(target: str, result: Evaluation) -> str:
    """Whether the model is of use, and how well it does on held-out samples."""
    opening = "" if result.ahead else f"This model is useless for predicting {target}. "
    if result.confusion is not None:
        return (
            f"{opening}The balanced accuracy for {target} is {result.balanced_accuracy:.1%}, where "
            f"{result.guess} gives {result.baseline['balanced_accuracy']:.1%}, by {result.scheme}."
        )
    error, plain = (format_number(x, 3) for x in (result.rmse, result.baseline["rmse"]))
    return (
        f"{opening}On held-out samples the error in {target} is {error} "
        f"(RMSE; R² {result.r2:.3f}), where {result.guess} gives {plain}, by {result.scheme}."
    )


def details(result: Evaluation) -> str:
    """What the headline leaves out: the classes one by one, or the intervals."""
    parts = []
    if result.recall is not None:
        shares = ", ".join(f"{label} {share:.1%}" for label, share in result.recall.items())
        parts.append(
            f"Recall by class: {shares}. Plain accuracy is {result.accuracy:.1%}; always naming "
            f"the majority class gives {result.majority_accuracy:.1%}."
        )
    if "coverage" in result.metrics:
        parts.append(f"The 95% prediction intervals hold {result.coverage:.1%} of the references.")
    return " ".join([*parts, detection(result)]).strip()


def detection(result: Evaluation) -> str:
    """The detection limit, if there is one."""
    if (limit := result.detection_limit) is None:
        return ""
    return f"The detection limit is about {format_number(limit, 2)}, from the errors near zero."


def method_lines(run: Run) -> list[str]:
    """How the model works."""
    if len(run.parts) > 1:
        return [f"{x.y.columns[0]}: {line}" for x in run.parts for line in method_lines(x)]
    if run.method == "sdr":
        count = counted(run.model[-2].n_components_, "direction")
        return [f"Model: {count} by directional regression, then an additive model"]
    return run.chooser.summary().split("\n\n")[0].splitlines()


def _cautions_on(target: str, result: Evaluation) -> list[str]:
    lines = []
    if not result.ahead:
        lines.append(
            f"Do not use it: for {target} the model gains little or nothing on {result.guess}."
        )
    elif not result.useful:
        lines.append(
            f"For {target}, the lead over {result.guess} may be chance. Validate on more samples "
            "or batches before you rely on it."
        )
    if result.systematic:
        lines.append(
            f"{result.systematic} Add such samples to the calibration of {target}, or correct the "
            "model with fdsel transfer."
        )
    if result.confusion is None and not result.r2 > 0.5:
        lines.append(f"The model explains less than half of the variance of {target}.")
    if result.recall is not None and len(missed := result.recall[result.recall < _LOW_RECALL]):
        lines.append(f"Most samples of class {list_some(missed.index.tolist())} are missed.")
    pls_wins = result.difference is not None and result.difference[0] > 0
    if result.pls_useful and (pls_wins or not result.useful):
        remedy = "." if result.confusion is not None else ": use --method pls."
        does = f"predicts {target} better" if pls_wins else f"clearly beats a guess at {target}"
        lines.append(f"If you can measure the whole spectrum, PLS {does}{remedy}")
    if result.metrics.get("coverage", 1) < _LOW_COVERAGE:
        lines.append(f"The 95% prediction intervals of {target} hold only {result.coverage:.1%}.")
    return lines


def _flag_caution(run: Run) -> list[str]:
    """By held-out flags where there are any: a model seldom flags its own calibration set."""
    if "flagged" in run.held_out:
        flags, which = run.held_out["flagged"], "held-out scans"
    else:
        flags, which = run.checks["flagged"], "scans"
    line = f"Flagged as unlike the rest: {flags.sum()} of the {len(flags)} {which}."
    return [line] if flags.any() else []


def _rare_choices(run: Run) -> list[str]:
    if (covariates := run.covariate_stability) is not None:
        rare = [x for x in run.chooser.selected_ if covariates.frequency[x] < _OFTEN]
        line = f"Fewer than half of the refits chose {list_some(rare)}. Others may serve as well."
        return [line] if rare else []
    if "frequency" not in run.points or not (count := (run.points["frequency"] < _OFTEN).sum()):
        return []
    chosen = counted(len(run.points), run.chosen)
    return [
        f"Of the {chosen}, {count} recurred in fewer than half of the refits. "
        "Others serve as well, so do not read chemistry into those."
    ]


def _set_aside(run: Run, target: str, outliers: Outliers) -> str:
    named = describe(run.y.index[outliers.rows].tolist(), outliers.reasons)
    line, result = f"Set aside in fitting {target}: {named}. Check them.", run.results[target]
    if run.tested:
        return line
    rest = result.predictions[~result.predictions["row"].isin(outliers.rows)]
    if result.confusion is not None:
        return f"{line} They still count in the error."
    errors = (rest["prediction"] - rest["reference"]).to_numpy(float)
    without = format_number(root_mean_square(errors, rest.get("weight")), 3)
    return f"{line} They still count in the error; without them, the RMSE is {without}."


def _by_column(run: Run) -> Iterator[str]:
    for column, results in run.by_column.items():
        figures = [
            f"the RMSE of {target} is {format_number(result.rmse, 3)} (R² {result.r2:.2f}), "
            f"against {format_number(run.results[target].rmse, 3)}"
            if result.confusion is None
            else f"the balanced accuracy is {result.balanced_accuracy:.1%}, against "
            f"{run.first.balanced_accuracy:.1%}"
            for target, result in results.items()
        ]
        yield (
            f"With each value of {column!r} held out whole, {'; '.join(figures)}. If new samples "
            f"may bring other values of it, go by that figure, and fit with --groups {column}."
        )


def cautions(run: Run) -> list[str]:
    """What to be careful of."""
    lines = [line for item in run.results.items() for line in _cautions_on(*item)]
    lines += _by_column(run)
    if (count := min(x.design.n_samples for x in run.results.values())) < _FEW_SAMPLES:
        lines.append(f"With only {count} samples, the error itself is uncertain.")
    lines += [_set_aside(run, *item) for item in run.set_aside.items()]
    lines += _rare_choices(run)
    if run.fixed:
        held = "the test samples" if run.tested else "these samples"
        lines.append(f"If the fixed choices were made on {held}, the error is optimistic.")
    if run.bands is not None and not run.chooser.noise:
        lines.append(
            "The readings were worked out from these spectra, so a noisier detector will do "
            "worse. Give its noise with --noise."
        )
    if RESTS_ON_FILLING in run.checks and (count := run.checks[RESTS_ON_FILLING].sum()):
        lines.append(f"For {counted(count, 'scan')}, the prediction rests on filled values.")
    lines += _flag_caution(run)
    if not run.tested:
        unseen = "instrument, season or batch"
        if run.first.design.batches is not None:
            unseen = "instrument or season"
        lines.append(
            f"Cross-validation does not cover a new {unseen}. "
            "Confirm the error on a separate test set."
        )
    return lines
