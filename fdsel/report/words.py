"""The verdict, in plain words."""

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_point, list_some
from fdsel.prediction.screen import FLAGS
from fdsel.report.run import Run
from fdsel.validation.outcome import Evaluation

_FEW_SAMPLES = 50
_LARGE_ERROR = 3  # times the RMSE


def choice(run: Run) -> str:
    """Which bands or covariates the model uses."""
    step, targets = run.chooser, ", ".join(run.results)
    if not len(run.points):
        return f"Nothing in these data is significantly related to {targets}."
    if run.method == "forward":
        names = ", ".join(map(str, step.selected_))
        return f"{targets} is predicted from {names}, out of {len(step.steps_)} candidates."
    points = ", ".join(map(format_point, np.sort(step.points_)))
    count = f"{len(step.points_)} of {step.n_features_in_} points"
    return f"{targets} {'are' if len(run.results) > 1 else 'is'} predicted from {count}: {points}."


def accuracy(target: str, result: Evaluation) -> str:
    """How well, on held-out samples."""
    if result.confusion is not None:
        return (
            f"{result.accuracy:.1%} of held-out samples get the right {target}, by {result.scheme}."
        )
    return (
        f"On held-out samples the error in {target} is {result.rmse:.3g} (RMSE; R² "
        f"{result.r2:.3f}), by {result.scheme}."
    )


def method_lines(run: Run) -> list[str]:
    """How the model works."""
    if run.method == "sdr":
        count = run.model[-2].n_components_
        return [f"Model: {count} direction(s) by directional regression, then an additive model"]
    return run.chooser.summary().split("\n\n")[0].splitlines()


def flagged_samples(run: Run) -> pd.DataFrame:
    """Each sample that deserves a second look, and why."""
    checks, reasons = run.checks, []
    for flag in (flag for flag in FLAGS if flag in checks):
        reasons += [(checks.index[k], flag.replace("_", " ")) for k in np.flatnonzero(checks[flag])]
    for k in getattr(run.chooser, "outliers_", ()):
        reasons.append((run.y.index[k], "reference value set aside as a gross error"))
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
    table = pd.DataFrame(reasons, columns=["sample", "reason"])
    return table.groupby("sample", sort=False)["reason"].agg("; ".join).reset_index()


def cautions(run: Run) -> list[str]:
    """What to be careful of."""
    found = []
    for target, result in run.results.items():
        if result.confusion is None and not result.r2 > 0.5:
            found.append(f"The model explains less than half of the variance of {target}.")
        if result.difference is not None and result.difference[0] > 0:
            found.append(f"If you can measure the whole spectrum, PLS predicts {target} better.")
    if len(run.y) < _FEW_SAMPLES:
        found.append(f"With only {len(run.y)} samples, the error itself is uncertain.")
    if len(aside := getattr(run.chooser, "outliers_", ())):
        found.append(
            f"Check the reference values of {list_some(run.y.index[aside].tolist())}. They were "
            "set aside in fitting, but still count in the error."
        )
    if run.stability is not None and (rare := int((run.points["frequency"] < 0.5).sum())):
        found.append(
            f"{rare} of the {len(run.points)} points recur in fewer than half of the refits. Other "
            "bands serve as well, so do not read chemistry into those."
        )
    if len(channels := getattr(run.chooser, "channels_", ())) > len(run.points):
        found.append(f"The pretreatment needs {len(channels)} raw channels to give those points.")
    if flagged := int(run.checks["flagged"].sum()):
        found.append(f"{flagged} of {len(run.checks)} spectra are flagged as unlike the rest.")
    if "rmsep" not in run.first.metrics and len(run.first.fold_models) > 1:
        found.append(
            "Cross-validation does not cover a new instrument, season or batch. "
            "Confirm the error on a separate test set."
        )
    return found
