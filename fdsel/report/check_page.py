"""A check as one HTML page."""

from collections.abc import Iterator, Mapping, Sequence

from fdsel.maintenance.outcome import CheckResult
from fdsel.plotting.chart import Chart
from fdsel.plotting.control import ACTION, control_chart
from fdsel.report.blocks import Section, figures, items, render_page, table, text
from fdsel.report.record import source_blocks


def _charts(result: CheckResult) -> Iterator[tuple[str, Chart]]:
    chart = result.chart
    for name in chart.dropna(subset="deviation")["response"].unique():
        caption = f"Predicted minus reference {name}, over the error that the model expects."
        yield caption, control_chart(result, name)
    if chart["distance"].notna().any():
        caption = "How unlike the calibration set each scan is. Above 1 it is flagged."
        yield caption, control_chart(result, None, spectra=True)


def render_check(
    result: CheckResult, title: str, notes: Sequence[str], settings: Mapping[str, str]
) -> str:
    """The page."""
    chart = result.chart
    odd = chart["flagged"] | (chart["deviation"].abs() > ACTION)
    if "accuracy" in result.figures:
        odd |= chart["reference"].notna() & (chart["reference"] != chart["prediction"])
    verdict = [text(result.verdict, "strong"), text(result.remedy), items(result.cautions)]
    evidence = [
        text(f"Design: {result.design}."),
        table("Tests", result.readable()),
        table("Figures", result.figures.reset_index()),
        figures(_charts(result)),
    ]
    scans = table("Scans to look at", chart[odd]) if odd.any() else text("None.")
    sections = [
        Section("verdict", "Does the model hold?", verdict, "good" if result.holds else "bad"),
        Section("tests", "How was that tested?", evidence),
        Section("samples", "Which scans need a look?", [scans]),
        Section("record", "Record of the input", source_blocks(notes, settings)),
    ]
    return render_page(title, "Check of a calibration on new scans", sections)
