"""A check as one HTML page."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.resources import files

import jinja2

from fdsel.maintenance.outcome import CheckResult
from fdsel.plotting.control import ACTION, plot_control
from fdsel.report.figures import Picture, as_picture
from fdsel.report.page import as_table


def _pictures(result: CheckResult) -> Iterator[Picture]:
    chart = result.chart
    for name in chart.dropna(subset="deviation")["response"].unique():
        caption = f"Predicted minus reference {name}, over the error that the model expects."
        yield as_picture(caption, partial(plot_control, result, name))
    if chart["distance"].notna().any():
        caption = "How unlike the calibration set each scan is. Above 1 it is flagged."
        yield as_picture(caption, partial(plot_control, result, spectra=True))


def render_check(
    result: CheckResult, title: str, notes: Sequence[str], settings: Mapping[str, str]
) -> str:
    """The page. It needs no other file and runs no script."""
    source = (files("fdsel.report") / "check.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    chart = result.chart
    odd = chart["flagged"] | (chart["deviation"].abs() > ACTION)
    if "accuracy" in result.figures:
        odd |= chart["reference"].notna() & (chart["reference"] != chart["prediction"])
    tables = {
        "Tests": result.readable(),
        "Figures": result.figures.reset_index(),
        "Scans to look at": chart[odd],
    }
    return template.render(
        result=result,
        title=title,
        pictures=list(_pictures(result)),
        tables={name: as_table(table) for name, table in tables.items() if len(table)},
        notes=notes,
        settings=settings,
    )
