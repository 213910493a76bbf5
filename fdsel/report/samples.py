"""Which samples need a look?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.plotting.chart import ACCENT, Chart, ChartAxis, Rule
from fdsel.plotting.control import limit_scale, sample_dots
from fdsel.plotting.exploring import extreme_measure, influence_chart
from fdsel.plotting.validation import first_repeat
from fdsel.prediction.imputation_variance import RESTS_ON_FILLING
from fdsel.prediction.predict import CLIPPED
from fdsel.report import words
from fdsel.report.blocks import Block, figures, resolved, table, text
from fdsel.report.run import Run
from fdsel.validation.outcome import Evaluation

_LARGE_ERROR = 3  # times the RMSE
# Each flag in words, with the measures that raise it.
_FLAGS = {
    "outside_range": ("predicted outside the calibrated range", []),
    "high_leverage": ("high leverage", ["leverage"]),
    "unusual_spectrum": ("unusual spectrum", ["spectral_residual", "spectral_scale"]),
    "covariate_outside_range": ("a covariate is outside its range", []),
    "unseen_level": ("a level that the calibration lacks", []),
    "none_of_these": ("like none of the classes", ["class_distance"]),
    CLIPPED: ("below the end of the response's root scale", []),
    RESTS_ON_FILLING: ("rests on filled values", []),
}
_EXTREME = {
    "leverage": "extreme in what the model reads",
    "class_distance": "far from every class",
    "spectral_scale": "unusual in its size",
}
Reasons = Iterator[tuple[object, str]]


def _errors(run: Run) -> Reasons:
    for target, outliers in run.set_aside.items():
        for row, reason in zip(*outliers, strict=True):
            yield run.y.index[row], f"set aside for {target}: {reason}"
    for target, result in run.results.items():
        rows = first_repeat(result)
        if result.confusion is None:
            wrong = (rows["prediction"] - rows["reference"]).abs() > _LARGE_ERROR * result.rmse
        else:
            wrong = rows["prediction"] != rows["reference"]
        for row in rows[wrong].itertuples():
            if result.confusion is None:
                known, predicted = (
                    resolved(x, result.rmse) for x in (row.reference, row.prediction)
                )
                reason = f"{target} is {known}, predicted {predicted}"
            else:
                reason = f"is {row.reference}, classed as {row.prediction}"
            yield run.checks.index[row.row], reason


def _flags(run: Run) -> Reasons:
    checks = run.checks
    for flag in checks.columns.intersection(list(_FLAGS)):
        reason, measures = _FLAGS[flag]
        ratios = checks.filter(items=measures).max(axis=1)
        for name, ratio in ratios[checks[flag].to_numpy()].items():
            yield (
                name,
                f"{reason} ({format_number(ratio, 3)} times the limit)" if ratio > 1 else reason,
            )
    if "flagged" in run.held_out and not run.tested:
        unusual = run.held_out.loc[run.held_out["flagged"], "sample"]
        yield from ((name, "flagged when held out") for name in unusual)


def flagged_samples(run: Run) -> pd.DataFrame:
    """Each sample that deserves a second look, and why. Doubtful references come first."""
    reasons: dict[object, dict[str, None]] = {}
    for name, reason in (*_errors(run), *_flags(run)):
        reasons.setdefault(name, {})[reason] = None
    rows = [(str(name), "; ".join(said)) for name, said in reasons.items()]
    return pd.DataFrame(rows, columns=["sample", "reason"])


def _pull(checks: pd.DataFrame, measure: str, target: str, result: Evaluation) -> Chart:
    rows = first_repeat(result)
    checks = checks.iloc[rows["row"]]
    across = limit_scale(measure.replace("_", " "), x := checks[measure].to_numpy())
    y = (rows["prediction"] - rows["reference"]).to_numpy() / (result.rmse or 1.0)
    beyond = (x > 1) | (np.abs(y) > _LARGE_ERROR)
    limits = [Rule(side * _LARGE_ERROR, ACCENT, dashed=True) for side in (-1, 1)]
    limits.append(Rule(1, ACCENT, upright=True, dashed=True))
    dots = sample_dots(x, y, beyond, checks.index.to_numpy(), "beyond a limit")
    return Chart(across, ChartAxis(f"held-out error in {target}, over the RMSE"), [*limits, *dots])


def _charts(run: Run) -> Iterator[tuple[str, Chart]]:
    if (measure := extreme_measure(run.checks)) is None:
        return
    if (influence := influence_chart(run.checks, run.calibration_checks)) is not None:
        caption = (
            f"Influence. A scan to the right is {_EXTREME[measure]}; one at the top has a shape "
            "that the calibration set lacks."
        )
        yield caption, influence
    for target, result in run.results.items():
        if result.confusion is None:
            caption = "A scan that is both extreme and badly predicted matters most."
            yield caption, _pull(run.checks, measure, target, result)


def samples_blocks(run: Run) -> Iterator[Block]:
    """The influence plots, and the samples with their reasons."""
    flagged = flagged_samples(run)
    yield text(
        f"{words.counted(len(flagged), 'sample')} to look at. A flag is a reason to check the scan "
        "and its reference, and no proof of a fault: a few sound samples are flagged by chance."
        if len(flagged)
        else "None: no scan is flagged or badly predicted."
    )
    yield figures(_charts(run))
    alike = flagged.groupby("reason", sort=False)["sample"].agg(words.listed)
    yield table("Flagged samples", alike.reset_index(name="samples")[["samples", "reason"]])
