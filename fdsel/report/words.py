"""The verdict, in plain words."""

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_point, list_some
from fdsel.prediction.doubt import RESTS_ON_FILLING
from fdsel.prediction.screen import FLAGS
from fdsel.report.run import Run
from fdsel.validation.outcome import Evaluation

_FEW_SAMPLES = 50
_LARGE_ERROR = 3  # times the RMSE
_LOW_COVERAGE = 0.9  # of intervals that state 95%
_LOW_RECALL = 0.5


def cost(run: Run) -> str:
    """What must be measured: the points, and the raw channels that they need."""
    count, total = len(run.points), run.spectra.shape[1]
    if run.bands is not None:
        return (
            f"It needs the readings of {count} filter(s); or, to work those out from a spectrum, "
            f"{run.channels} of the {total} raw channels."
        )
    if run.whole_spectrum:
        return f"It needs {run.channels} of the {total} raw channels."
    what = "covariate(s)" if run.method == "forward" else "point(s)"
    return f"It uses {count} {what}, which need {run.channels or 0} of the {total} raw channels."


def how_many(run: Run) -> str:
    """What the frontier says of the number of points; nothing if there is none."""
    if len(run.parts) > 1:
        return "\n".join(f"{x.y.columns[0]}: {text}" for x in run.parts if (text := how_many(x)))
    if (table := run.frontier) is None:
        return ""
    what = "point(s)" if run.bands is None else "band(s)"
    best = table.loc[table["error"].idxmin()]
    enough = table[table["error"] <= best["error"] + best["standard_error"]].iloc[0]
    text = (
        f"How many: {enough['points']:g} {what} come within one standard error of the least "
        f"held-out error, {best['error']:.3g} with {best['points']:g}."
    )
    level = table.loc[table["error"] <= table["pls"], "points"]
    pls = f"PLS on the whole spectrum ({best['pls']:.3g})"
    if len(level):
        return f"{text} It takes {level.iloc[0]} to match {pls}."
    return f"{text} No number up to {table['points'].max()} matches {pls}."


def choice(run: Run) -> str:
    """Which bands or covariates the model uses."""
    step, targets = run.chooser, ", ".join(run.results)
    if len(run.parts) > 1 and run.bands is None:
        return "\n".join(map(choice, run.parts))
    if not len(run.points):
        return f"Nothing in these data is significantly related to {targets}."
    if run.method == "forward":
        names = ", ".join(map(str, step.selected_))
        return f"{targets} is predicted from {names}, out of {len(step.steps_)} candidates."
    if run.whole_spectrum:
        how = "PLS" if run.method == "pls" else "a committee of models"
        return f"{targets} is predicted from the whole spectrum, by {how}."
    points = ", ".join(map(format_point, np.sort(step.points_)))
    count = f"{len(step.points_)} of {step.n_features_in_} points"
    if run.bands is not None:
        count = f"{len(step.points_)} band(s), centred at"
    return f"{targets} {'are' if len(run.results) > 1 else 'is'} predicted from {count}: {points}."


def headline(target: str, result: Evaluation) -> str:
    """Whether the model is of use, and how well it does on held-out samples."""
    opening = "" if result.useful else f"This model is useless for predicting {target}. "
    if result.confusion is not None:
        return (
            f"{opening}The balanced accuracy for {target} is {result.balanced_accuracy:.1%}, where "
            f"{result.guess} gives {result.baseline['balanced_accuracy']:.1%}, by {result.scheme}."
        )
    return (
        f"{opening}On held-out samples the error in {target} is {result.rmse:.3g} (RMSE; R² "
        f"{result.r2:.3f}), where {result.guess} gives {result.baseline['rmse']:.3g}, by "
        f"{result.scheme}."
    )


def headlines(run: Run) -> list[str]:
    """One for each response, with what the model needs to be measured."""
    return [
        f"{headline(*item)} {cost(part)}" for part in run.parts for item in part.results.items()
    ]


def details(result: Evaluation) -> str:
    """What the headline leaves out: the classes one by one, the intervals and the flags."""
    parts = []
    if result.recall is not None:
        shares = ", ".join(f"{label} {share:.0%}" for label, share in result.recall.items())
        parts.append(
            f"Recall by class: {shares}. Plain accuracy is {result.accuracy:.1%}; always naming "
            f"the majority class gives {result.majority_accuracy:.1%}."
        )
    if "coverage" in result.metrics:
        parts.append(f"The 95% intervals hold {result.coverage:.0%} of the held-out references.")
    if "flagged_share" in result.metrics:
        parts.append(f"{result.flagged_share:.1%} of the held-out spectra are flagged.")
    return " ".join(parts)


def method_lines(run: Run) -> list[str]:
    """How the model works."""
    if len(run.parts) > 1:
        return [f"{x.y.columns[0]}: {line}" for x in run.parts for line in method_lines(x)]
    if run.method == "sdr":
        count = run.model[-2].n_components_
        return [f"Model: {count} direction(s) by directional regression, then an additive model"]
    return run.chooser.summary().split("\n\n")[0].splitlines()


def _set_aside(run: Run) -> dict[str, list[object]]:
    found = {x.y.columns[0]: getattr(x.chooser, "outliers_", []) for x in run.parts}
    return {target: run.y.index[rows].tolist() for target, rows in found.items() if len(rows)}


def flagged_samples(run: Run) -> pd.DataFrame:
    """Each sample that deserves a second look, and why."""
    checks, reasons = run.checks, []
    for flag in (flag for flag in (*FLAGS, RESTS_ON_FILLING) if flag in checks):
        reasons += [(checks.index[k], flag.replace("_", " ")) for k in np.flatnonzero(checks[flag])]
    if "flagged" in run.held_out and "rmsep" not in run.first.metrics:
        unusual = run.held_out.loc[run.held_out["flagged"], "sample"]
        reasons += [(name, "flagged when held out") for name in unusual]
    for target, names in _set_aside(run).items():
        reasons += [(name, f"{target} was set aside as a gross error") for name in names]
    for target, result in run.results.items():
        for row in result.predictions.query("repeat == 0").itertuples():
            name = checks.index[row.row]
            if result.confusion is not None:
                if row.prediction != row.reference:
                    reasons.append((name, f"is {row.reference}, classed as {row.prediction}"))
            elif abs(row.prediction - row.reference) > _LARGE_ERROR * result.rmse:
                reasons.append(
                    (name, f"{target} is {row.reference:.4g}, predicted {row.prediction:.4g}")
                )
    table = pd.DataFrame(reasons, columns=["sample", "reason"]).drop_duplicates()
    return table.groupby("sample", sort=False)["reason"].agg("; ".join).reset_index()


def _cautions_on(target: str, result: Evaluation) -> list[str]:
    found = []
    if not result.useful:
        found.append(
            f"Do not use this model: for {target} it does not clearly beat {result.guess}."
        )
    if result.confusion is None and not result.r2 > 0.5:
        found.append(f"The model explains less than half of the variance of {target}.")
    if result.recall is not None and len(missed := result.recall[result.recall < _LOW_RECALL]):
        found.append(f"Most samples of class {list_some(missed.index.tolist())} are missed.")
    pls_wins = result.difference is not None and result.difference[0] > 0
    if result.pls_useful and (pls_wins or not result.useful):
        remedy = "." if result.confusion is not None else ": use --method pls."
        found.append(f"If you can measure the whole spectrum, PLS predicts {target} better{remedy}")
    if result.metrics.get("coverage", 1) < _LOW_COVERAGE:
        found.append(f"The 95% intervals hold only {result.coverage:.0%} of held-out {target}.")
    return found


def _flag_caution(run: Run) -> list[str]:
    """By held-out flags where there are any: a model seldom flags its own calibration set."""
    if "flagged" in run.held_out:
        flags, which = run.held_out["flagged"], "held-out spectra"
    else:
        flags, which = run.checks["flagged"], "spectra"
    line = f"{flags.sum()} of {len(flags)} {which} are flagged as unlike the rest."
    return [line] if flags.any() else []


def cautions(run: Run) -> list[str]:
    """What to be careful of."""
    found = [line for item in run.results.items() for line in _cautions_on(*item)]
    if (count := min(x.design.n_samples for x in run.results.values())) < _FEW_SAMPLES:
        found.append(f"With only {count} samples, the error itself is uncertain.")
    for target, names in _set_aside(run).items():
        found.append(
            f"Check the reference values of {list_some(names)} for {target}. They were "
            "set aside in fitting, but still count in the error."
        )
    if run.stability is not None and (rare := int((run.points["frequency"] < 0.5).sum())):
        found.append(
            f"{rare} of the {len(run.points)} points recur in fewer than half of the refits. Other "
            "bands serve as well, so do not read chemistry into those."
        )
    if run.bands is not None:
        if not run.chooser.noise:
            found.append(
                "The readings were worked out from these spectra, so a noisier detector will do "
                "worse. Give its noise with --noise."
            )
    elif not run.whole_spectrum and len(channels := getattr(run.chooser, "channels_", ())) > len(
        run.points
    ):
        found.append(f"The pretreatment needs {len(channels)} raw channels to give those points.")
    found += _flag_caution(run)
    if "rmsep" not in run.first.metrics and len(run.first.fold_models) > 1:
        unseen = "instrument, season or batch"
        if run.first.design.batches is not None:
            unseen = "instrument or season"
        found.append(
            f"Cross-validation does not cover a new {unseen}. "
            "Confirm the error on a separate test set."
        )
    return found
