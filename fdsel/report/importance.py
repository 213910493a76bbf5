"""Why the tuned model's points lie where they do: what the region around each is worth."""

from collections.abc import Iterator

import pandas as pd

from fdsel.curves.labels import format_number, format_point
from fdsel.plotting.places import importance_chart
from fdsel.report.blocks import Block, beside, figures, heading, table, text
from fdsel.report.run import Run
from fdsel.validation.importances import Importance, importance
from fdsel.validation.region_verdicts import NEEDED, REPLACEABLE

_KEY = (
    "loss: the rise of the error without the region, and its 95% interval. needed: the error "
    "rises clearly. replaceable: the region is of use, but another largely makes up for it. "
    "inconclusive: the error rises, but perhaps by chance. not needed: it rises by a tenth at most."
)


def _span(start: float, end: float) -> str:
    return f"{format_point(start)} to {format_point(end)}"


def _in_words(row: pd.Series) -> dict[str, str]:
    verdict = row["verdict"]
    loss, low, high = (format_number(row[x], 2) for x in ("loss", "low", "high"))
    if verdict == REPLACEABLE:
        other = "the rest" if pd.isna(row["by_start"]) else _span(row["by_start"], row["by_end"])
        verdict = f"{verdict} by {other}"
    region = _span(row["start"], row["end"])
    return {"region": region, "loss": f"{loss} ({low} to {high})", "verdict": verdict}


def _needed(result: Importance) -> str:
    """The needed regions that hold no narrower one."""
    spans = result.regions.loc[result.regions["verdict"] == NEEDED, ["start", "end"]].to_numpy()
    least = [x for x in spans if ((x[0] <= spans[:, 0]) & (spans[:, 1] <= x[1])).sum() == 1]
    if not least:
        return "No region is shown to be needed, so other points might serve as well."
    return f"Needed: {'; '.join(_span(*x) for x in sorted(map(tuple, least)))}."


def importance_blocks(run: Run) -> Iterator[Block]:
    """For a tuned model of one response."""
    model, y = run.chooser, run.y.iloc[:, 0].to_numpy()
    result = importance(model, run.spectra, y, run.first.design, progress=False)
    points = [] if run.whole_spectrum else sorted(model.points_)
    yield heading("Which regions matter")
    yield text(
        f"{_needed(result)} Each region was left out in turn. What was fitted again is not the "
        f"model, but {result.refitted}. With every region, its {result.metric} is "
        f"{format_number(result.error, 3)}."
    )
    caption = "The held-out error that is lost without each region, with its 95% interval."
    rows = [
        {"points": ", ".join(map(format_point, around.index))} | _in_words(around.iloc[0])
        for _, around in result.at(points).groupby(["start", "end"])
    ]
    listed = [table("The region around each point", pd.DataFrame(rows)), text(_KEY, "quiet")]
    yield beside([figures([(caption, importance_chart(result, points))])], listed)
