"""Can the model be used, and how well does it predict?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.maintenance.outcome import MET, MISSED, UNDECIDED, readable
from fdsel.plotting.validation import predicted_chart, residuals_chart
from fdsel.report import words
from fdsel.report.blocks import Block, figures, heading, items, resolved, table, text
from fdsel.report.run import Run
from fdsel.validation.outcome import Evaluation

_MEANINGS = {
    "rmsecv": "RMSECV, the held-out error",
    "rmsep": "RMSEP, the error on the test set",
    "bias": "Bias, the mean of predicted minus reference",
    "sep": "SEP, the error without the bias",
    "slope": "Slope of reference on predicted",
    "r2": "R², the share of variance explained",
    "rpd": "RPD, the references' spread over SEP",
    "balanced_accuracy": "Balanced accuracy, the mean of the classes' recalls",
    "accuracy": "Accuracy, the share of scans that are right",
    "coverage": "References inside their 95% interval",
    "flagged_share": "Scans flagged as unlike the rest",
    "rmsec": "RMSEC, on the samples fitted (optimistic)",
    "calibration_accuracy": "Accuracy on the samples fitted (optimistic)",
}
_SHARES = ("balanced_accuracy", "accuracy", "coverage", "flagged_share", "calibration_accuracy")
_NOT_OF_A_GUESS = ("bias", "sep", "slope", "rpd")
_STATISTICS = {"mean": "mean", "std": "SD", "min": "least", "median": "median", "max": "largest"}
_SHRINKAGE = "Even a sound model tends to predict low references too high, and high ones too low."
_MOST_GROUPS = 40
_MOST_CLASSES = 12  # in a matrix
_SHORT_CLASS = 8  # characters that can head a column


def _against_pls(result: Evaluation) -> str | None:
    if result.difference is None:
        return None
    low, high = result.difference
    if high < 0 and result.useful:
        return "better"
    return "worse" if low > 0 else "no clear gap"


def _against_guess(result: Evaluation) -> str:
    return "better" if result.useful else "no clear gap" if result.ahead else "NO BETTER"


def _acceptance(result: Evaluation) -> str | None:
    statuses = set(result.criteria["status"])
    return next((x for x in (MISSED, UNDECIDED, MET) if x in statuses), None)


def criteria_table(run: Run) -> pd.DataFrame:
    """The acceptance criteria of every response, for people."""
    frame = readable(pd.concat([result.criteria for result in run.results.values()]))
    frame = frame.rename(columns={"of": "response", "test": "criterion"})
    return frame if len(run.results) > 1 else frame.drop(columns="response")


def _criteria_blocks(run: Run) -> Iterator[Block]:
    if len(frame := criteria_table(run)):
        yield table("Acceptance criteria", frame)
        yield text(
            "A criterion is met if its confidence interval lies within the limits, and missed if "
            "it lies outside them. It is wide where samples or batches are few.",
            "quiet",
        )


def overview(run: Run) -> pd.DataFrame:
    """A row for each of several responses."""
    rows = [
        {
            "response": target,
            "criteria": _acceptance(result),
            "samples": result.design.n_samples,
            "RMSE": result.rmse,
            "R²": result.r2,
            "against a guess": _against_guess(result),
            "RMSE of PLS": result.pls.get("rmse"),
            "against PLS": _against_pls(result),
            f"{run.chosen}s": None if part.whole_spectrum else len(part.points),
            "channels": part.channels,
        }
        for target, result, part in run.each
    ]
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def _filling(run: Run) -> str:
    """How much of the data was missing, if any was."""
    if "filled" not in run.checks:
        return ""
    holes, lines = [pd.isna(np.asarray(x)) for x in run.inputs.values()], []
    for which, shares in (
        ("calibration", np.column_stack(holes).mean(axis=1)),
        ("test", run.checks["filled"].to_numpy() if run.tested else np.zeros(1)),
    ):
        if shares.any():
            lines.append(
                f"{format_number(100 * shares.mean(), 2)}% of the values were missing and were "
                f"filled, in {np.count_nonzero(shares)} of the {len(shares)} {which} scans."
            )
    learned = "The filling was learned without the held-out samples, so the error allows for it."
    return " ".join([*lines, learned]) if lines else ""


def verdict_blocks(run: Run) -> Iterator[Block]:
    """The answer, the figures that it rests on, and what to be careful of."""
    yield text(words.answer(run), "strong")
    yield from _criteria_blocks(run)
    if len(run.results) > 1:
        yield table("Overview", overview(run))
        yield text(f"The errors are on held-out samples, by {run.first.scheme}.")
        yield text(words.total_cost(run))
    else:
        yield text(words.headline(run.y.columns[0], run.first))
        yield text(run.first.verdict if run.first.pls else "")
        yield text(words.details(run.first))
        yield text(words.cost(run))
    yield text(_filling(run))
    if cautions := words.cautions(run):
        yield heading("Be careful of")
        yield items(cautions)


def merit(result: Evaluation) -> pd.DataFrame:
    """A row per figure, and a column each for the model, PLS and the guess."""
    guess = {name: x for name, x in result.baseline.items() if name not in _NOT_OF_A_GUESS}
    columns = {"this model": result.metrics, "tuned PLS": result.pls, result.guess: guess}
    frame = pd.DataFrame({name: figures for name, figures in columns.items() if figures})
    return frame.loc[[name for name in _MEANINGS if name in result.metrics]]


def _merit_table(result: Evaluation) -> Block:
    frame = merit(result).astype(object)
    for name in frame.index.intersection(_SHARES):
        frame.loc[name] = frame.loc[name].map("{:.1%}".format, na_action="ignore")
    if "r2" in frame.index:  # a guess's is 0 but for chance, and so has no significant digits
        frame.loc["r2"] = frame.loc["r2"].map(lambda x: round(x, 4) + 0.0)
    return table("Figures of merit", frame.rename(_MEANINGS).reset_index(names="figure"))


def _class_blocks(confusion: pd.DataFrame, recall: pd.Series) -> Iterator[Block]:
    counts, names = confusion.to_numpy(), [*map(str, confusion.index)]
    recalls = recall.reindex(confusion.index).map("{:.1%}".format, na_action="ignore").to_numpy()
    if len(names) > _MOST_CLASSES:
        wrong = counts - np.diag(counts.diagonal())
        rivals = [names[row.argmax()] if row.any() else "" for row in wrong]
        columns = {"class": names, "scans": counts.sum(axis=1), "recall": recalls}
        yield table("Classes", pd.DataFrame(columns | {"most often taken for": rivals}))
        return
    heads = names
    if max(map(len, names)) > _SHORT_CLASS:
        heads = [f"({k + 1})" for k in range(len(names))]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    frame = pd.DataFrame(
        zip(names, *counts.round(1).T, recalls, strict=True),
        columns=["reference", *(f"as {head}" for head in heads), "recall"],
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    yield heading("Held-out scans, by their reference class and as predicted")
    yield table("Confusion matrix", frame, np.pad(shares, ((0, 0), (1, 1))))


def _error_figures(target: str, result: Evaluation) -> Block:
    captions = {
        "level": "Errors against level. A bend or a funnel means that the error depends on it.",
        "order": "Errors against order. A trend or a step points to drift or to batches.",
    }
    lines = "The dashed lines are at twice the RMSE."
    return figures(
        [
            ("Held-out predictions. On the line they are exact.", predicted_chart(result, target)),
            *(
                (f"{caption} {lines}", residuals_chart(result, x, target))
                for x, caption in captions.items()
            ),
        ]
    )


def _references(run: Run, target: str, result: Evaluation) -> Iterator[Block]:
    """Their statistics, scan by scan, in the calibration set and any test set."""
    sets = {"calibration": run.y[target].dropna()}
    if run.tested:
        sets["test"] = result.predictions["reference"]
    if result.confusion is not None:
        counts = pd.DataFrame({f"{name} scans": y.value_counts() for name, y in sets.items()})
        frame = counts.fillna(0).astype(int).sort_index().reset_index(names="class")
    else:
        rows = [
            (name, len(y), *(resolved(x, y.std()) for x in y.agg([*_STATISTICS])))
            for name, y in sets.items()
        ]
        frame = pd.DataFrame(rows, columns=["references", "scans", *_STATISTICS.values()])
    yield table("References", frame)


def _breakdown(run: Run, result: Evaluation) -> Iterator[Block]:
    """The errors by level, and by group; or in a series, by run."""
    tables = {} if result.confusion is not None else {"Errors by level": result.errors_by()}
    rows = pd.RangeIndex(result.predictions["row"].max() + 1)
    if run.groups is not None and "group" in run.held_out:
        labels = run.held_out["group"].astype(object).reindex(rows)
        tables["Errors by group"] = result.errors_by(labels.rename(run.groups.name))
    elif result.design.order is not None and not run.tested:
        tables["Errors by group"] = result.errors_by(run.held_out["fold"].reindex(rows))
    for label, frame in tables.items():
        if "accuracy" in frame:
            frame["accuracy"] = frame["accuracy"].map("{:.1%}".format)
        frame = frame.rename(index=str, columns={"rmse": "RMSE"}).reset_index(allow_duplicates=True)
        yield heading(label)
        yield table(label, frame, most=_MOST_GROUPS)
        yield text(_SHRINKAGE if label == "Errors by level" else "", "quiet")


def _pls_settings(result: Evaluation) -> str:
    """What the baseline chose, the commonest first."""
    if (settings := result.pls_settings) is None:
        return ""
    chosen = [
        f"{'no pretreatment' if name == 'none' else name}, with "
        f"{' to '.join(map(str, dict.fromkeys([x.min(), x.max()])))} component(s)"
        + (f", in {words.counted(len(x), 'fold')}" if len(settings) > 1 else "")
        for name, x in sorted(
            settings.groupby("pretreatment")["n_components"], key=lambda pair: -len(pair[1])
        )
    ]
    return f"The PLS baseline chose: {'; '.join(chosen)}."


def accuracy_blocks(run: Run) -> Iterator[Block]:
    """How the error was measured; then each response's figures and plots."""
    how = (
        "The test set took no part in any choice."
        if run.tested
        else "Every choice that was left to the fit, from the pretreatment to the final model, was "
        "made again in each fold without its held-out samples."
    )
    if run.first.pls:
        how += " The PLS baseline was tuned without those samples too, and then predicted them."
    yield text(f"The error was measured by {run.first.scheme}. {how}")
    yield text(f"Design: {run.first.design.describe()}." if len(run.parts) == 1 else "")
    for target, result, _ in run.each:
        if len(run.results) > 1:
            yield heading(target)
            yield text(f"Design: {result.design.describe()}." if len(run.parts) > 1 else "")
            yield text(result.verdict if result.pls else "")
            yield text(words.detection(result))
        yield from _references(run, target, result)
        yield _merit_table(result)
        yield text(_pls_settings(result), "quiet")
        if result.confusion is None:
            yield _error_figures(target, result)
        else:
            yield from _class_blocks(result.confusion, result.recall)
        yield from _breakdown(run, result)
    if run.first.predictions["repeat"].any():
        shown = "The plots show the first" if run.first.confusion is None else "Counts are per"
        yield text(f"The figures pool the errors of all repeats. {shown} repeat.", "quiet")
