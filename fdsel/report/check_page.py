"""A check as one HTML page."""

from collections.abc import Iterator, Mapping, Sequence

from fdsel.maintenance.outcome import CheckResult
from fdsel.plotting.chart import Chart
from fdsel.plotting.control import control_chart, time_label
from fdsel.report.blocks import Block, Section, figures, items, render_page, resolved, table, text
from fdsel.report.record import source_blocks

_FIGURES_KEY = (
    "bias: the mean of predicted minus reference. slope: of the references on the predictions. "
    "SEP: the error without the bias. expected: the error that the model expects. coverage: the "
    "references inside their 95% interval."
)
_SCANS_KEY = {
    "deviation": "deviation: the error, over the expected one.",
    "distance": "distance: from the calibration set, over its limit.",
}


def _charts(result: CheckResult) -> Iterator[tuple[str, Chart]]:
    chart = result.chart
    for name in chart.dropna(subset="deviation")["response"].unique():
        caption = f"Predicted minus reference {name}, over the error that the model expects."
        yield caption, control_chart(result, name)
    if chart["distance"].notna().any():
        caption = "How unlike the calibration set each scan is. Above 1 it is flagged."
        yield caption, control_chart(result, None, spectra=True)


def _figures(result: CheckResult) -> Iterator[Block]:
    frame = result.figures.reset_index()
    for name in frame.columns.intersection(["coverage", "accuracy", "accepted"]):
        frame[name] = frame[name].map("{:.1%}".format, na_action="ignore")
    yield table("Figures", frame.rename(columns={"sep": "SEP", "rmse": "RMSE"}))
    yield text(_FIGURES_KEY if "bias" in frame and len(frame) else "", "quiet")


def _scans(result: CheckResult) -> Iterator[Block]:
    chart, classes = result.chart, not {"accuracy", "accepted"}.isdisjoint(result.figures)
    odd = chart["flagged"] | (chart["alarm"] != "")
    if classes:
        odd |= chart["reference"].notna() & (chart["reference"] != chart["prediction"])
    if not odd.any():
        yield text("None.")
        return
    shown = chart[odd].assign(time=[*map(time_label, chart["time"][odd])])
    if "expected" in result.figures:
        errors = shown["response"].map(result.figures["expected"]).fillna(0)
        for name in ("reference", "prediction"):
            shown[name] = list(map(resolved, shown[name], errors))
    shown = shown if shown["alarm"].any() else shown.drop(columns="alarm")
    several = chart["response"].nunique() > 1
    yield table("Scans to look at", shown if several else shown.drop(columns="response"))
    key = (line for name, line in _SCANS_KEY.items() if shown[name].notna().any())
    yield text(" ".join(key), "quiet")


def render_check(
    result: CheckResult, title: str, notes: Sequence[str], settings: Mapping[str, str]
) -> str:
    """The page."""
    verdict = [text(result.verdict, "strong"), text(result.remedy), items(result.cautions)]
    warned = (~result.tests["passed"] & ~result.tests["decides"]).any()
    evidence = [
        text(f"Design: {result.design}. {result.basis}".strip()),
        table("Tests", result.readable()),
        text("A warning is outside its limits, but does not decide." if warned else "", "quiet"),
        *_figures(result),
        figures(_charts(result)),
    ]
    sections = [
        Section("verdict", "Does the model hold?", verdict, "good" if result.holds else "bad"),
        Section("tests", "How was that tested?", evidence),
        Section("samples", "Which scans need a look?", _scans(result)),
        Section("record", "Record of the input", source_blocks(notes, settings)),
    ]
    return render_page(title, "Check of a calibration on new scans", sections)
