"""The report's plots, as embedded images."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fdsel import plotting
from fdsel.report.run import Run

_MOST_EFFECTS = 12
Draw = Callable[..., Axes]


class Picture(NamedTuple):
    """A caption and a data URI."""

    caption: str
    source: str


def as_picture(caption: str, draw: Draw, *, small: bool = False) -> Picture:
    figure, out = Figure((2.7, 2.1) if small else (5.2, 3.4)), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        ax = draw(ax=figure.add_subplot())
        if small:  # fixed margins: fitting them would draw each plot twice
            ax.yaxis.set_major_locator(MaxNLocator(3))
            if isinstance(ax.xaxis.get_major_locator(), MaxNLocator):
                ax.xaxis.set_major_locator(MaxNLocator(3))
            ax.tick_params(labelsize="small")
            figure.subplots_adjust(0.24, 0.22, 0.94, 0.93)
        else:
            figure.tight_layout(pad=0.5)
        figure.savefig(out, format="png", dpi=150, metadata={"Software": None})
    return Picture(caption, "data:image/png;base64," + base64.b64encode(out.getvalue()).decode())


def _plots(run: Run) -> Iterator[tuple[str, Draw]]:
    model, response, by_points = run.model, run.y.iloc[:, 0], run.method != "forward"
    colors = response.astype(str) if run.first.confusion is not None else response
    marked = by_points and not run.whole_spectrum
    caption = "The spectra, with the chosen points in red." if marked else "The spectra."
    yield caption, partial(plotting.plot_spectra, run.spectra, model if marked else None, colors)
    if run.method == "pls":
        yield "The slope on each channel.", partial(plotting.plot_regression_vector, model)
    elif by_points:
        yield (
            "How strongly each point, alone, is related to the response.",
            partial(plotting.plot_dcor, model),
        )
    else:
        caption = "Each candidate's relation to what the model has not yet explained."
        yield caption, partial(plotting.plot_forward_path, model)
    for target, result in run.results.items():
        if result.confusion is None:
            yield f"{target}: held-out predictions.", partial(plotting.plot_predicted, result)
            yield (
                f"{target}: held-out errors, with lines at twice the RMSE.",
                partial(plotting.plot_residuals, result),
            )
        else:
            yield f"{target}: held-out samples by class.", partial(plotting.plot_confusion, result)
    if run.frontier is not None:
        for against, what in (("points", "points"), ("channels", "raw channels that they need")):
            caption = f"The held-out error against the number of {what}, ± one standard error."
            yield caption, partial(plotting.plot_frontier, model, against=against)
    if run.stability is not None:
        caption = f"How often the folds chose each position (± {run.stability.tolerance:.3g})."
        unit = run.spectra.attrs.get("axis_unit")
        yield caption, partial(plotting.plot_stability, run.stability, unit=unit)
    if run.method == "sdr":
        yield (
            "The samples along the directions.",
            partial(plotting.plot_scores, model, run.X, colors),
        )
        yield "The weight of each point in each direction.", partial(plotting.plot_loadings, model)
    for name in getattr(run.chooser, "selected_", ()):
        with suppress(ValueError):  # only a curve that entered linearly has one
            run.chooser.beta(name)
            yield f"The coefficient function of {name}.", partial(plotting.plot_beta, model, name)


def main_pictures(run: Run) -> list[Picture]:
    """Every plot that suits the method, but for the partial effects."""
    if len(run.parts) == 1:
        return [as_picture(*plot) for plot in _plots(run)]
    named = ((f"{x.y.columns[0]}: ", *plot) for x in run.parts for plot in _plots(x))
    return [as_picture(name + caption.removeprefix(name), draw) for name, caption, draw in named]


def effect_pictures(run: Run) -> list[Picture]:
    """The partial effects of the first terms, where the model is additive."""
    if not hasattr(run.chooser, "partial_effect"):
        return []
    terms = run.points.iloc[:_MOST_EFFECTS, 0]
    draw = partial(plotting.plot_effect, run.model, run.X)
    return [
        as_picture(f"The partial effect of {term}", partial(draw, term), small=True)
        for term in terms
    ]
