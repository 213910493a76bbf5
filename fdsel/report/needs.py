"""What must be measured, and what the model does with it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from fdsel.curves.labels import format_point
from fdsel.estimator.flattening import leaves
from fdsel.plotting.chart import PALETTE, Chart, ChartAxis
from fdsel.plotting.curves import regression_vector_chart, spectra_chart
from fdsel.plotting.directions import directions_chart, response_chart, scores_chart
from fdsel.plotting.effects import effect_chart, term_charts
from fdsel.plotting.frontier import frontier_chart
from fdsel.prediction.equation import has_equation
from fdsel.report import words
from fdsel.report.blocks import Block, beside, code, figures, heading, text
from fdsel.report.columns import explained
from fdsel.report.importance import importance_blocks
from fdsel.report.run import Run

_MOST_CURVES = 40
_MOST_EFFECTS = 24
_MOST_DIRECTIONS = 3
_MOST_RANGES = 60
_LONGEST_EQUATION = 2000  # characters
Captioned = Iterator[tuple[str, Chart]]


def _response(run: Run) -> pd.Series:
    first = run.y.iloc[:, 0]
    return first if run.first.confusion is None else first.astype(str)


def _channel_ranges(run: Run) -> str:
    channels = getattr(run.model, "channels_", None)
    axis = getattr(getattr(next(leaves(run.model)), "layout_", None), "axis", ())
    if channels is None or not len(axis) or len(channels) in (0, len(run.points), len(axis)):
        return ""
    channels = np.sort(channels)
    runs = np.split(channels, np.flatnonzero(np.diff(np.searchsorted(axis, channels)) > 1) + 1)
    if len(runs) > _MOST_RANGES:
        return ""
    spans = (" to ".join(map(format_point, np.unique(run_points[[0, -1]]))) for run_points in runs)
    return f"The raw channels: {', '.join(spans)}."


def _spectra(run: Run) -> Captioned:
    marked = run.method != "forward" and not run.whole_spectrum and len(run.points) > 0
    shown = f"{_MOST_CURVES} of the" if len(run.spectra) > _MOST_CURVES else "The"
    chosen = f", with a line at each chosen {run.chosen}"
    several = len(run.curves) > 1
    for name, frame in (
        islice(run.curves.items(), _MOST_EFFECTS) if several else [("", run.spectra)]
    ):
        chart = spectra_chart(frame, run.model if marked else None, _response(run), _MOST_CURVES)
        if several:
            chart = replace(chart, y=ChartAxis(f"{chart.y.label} of {name}"))
        yield f"{shown} calibration curves{chosen if marked else ''}.", chart
    if run.method == "pls":
        yield "The slope of the prediction on each channel.", regression_vector_chart(run.model)


def _frontiers(run: Run) -> Captioned:
    if run.frontier is not None and len(run.points):
        chosen = f"{run.chosen}s"
        for against, what in (("points", chosen), ("channels", "raw channels that they need")):
            if against == "points" or run.frontier["channels"].nunique() > 1:
                caption = f"The tuning error against the number of {what}. It is optimistic."
                source = run.model if run.first.frontier is None else run.first
                if source is run.first:
                    caption = (
                        f"The held-out error against the number of {what}, ± one standard error."
                    )
                yield caption, frontier_chart(source, against, run.y.columns[0])


def _directions(run: Run) -> Captioned:
    model, count = run.model, run.model[-2].n_components_
    caption = "How the channels that were searched follow each direction. Dots are chosen points."
    yield caption, directions_chart(model, run.X)
    y = run.y if len(run.results) > 1 else _response(run)
    for k in range(1, min(count, _MOST_DIRECTIONS) + 1):
        yield f"The calibration scans along direction {k}.", response_chart(model, run.X, y, k)
    if count > 1:
        caption = "The calibration scans along the first two directions."
        yield caption, scores_chart(model, run.X, _response(run))


def _effects(run: Run) -> Captioned:
    if run.method == "forward":
        for name, chart in term_charts(run.model, run.X, _MOST_CURVES):
            if chart.colors is not None:
                yield f"Curves of {name}, in the colour of their effect.", chart
            elif chart.y.label == "effect":
                yield f"The partial effect of {name}.", chart
            else:
                yield f"The coefficient function of {name}.", chart
    elif run.method == "lmdc" and run.chooser.model_type_ in ("lm", "gam"):
        step, seen = run.chooser, run.X
        for before in [*leaves(run.model)][:-1]:
            seen = before.transform(seen)
        for point in step.points_:
            chart = effect_chart(
                step.partial_effect(seen, point), f"value at {format_point(point)}"
            )
            yield f"The partial effect of the point {format_point(point)}.", chart


def _chosen(run: Run) -> Iterator[Block]:
    if run.method == "forward":
        terms = run.chooser.terms_
        if (stability := run.covariate_stability) is not None:
            terms = terms.assign(frequency=stability.frequency[terms["covariate"]].to_numpy())
        yield from explained("What was chosen", terms)
        for name, points in run.chooser.curve_points_.items():
            yield text(f"{name} enters at {', '.join(map(format_point, points))}.")
    elif not run.whole_spectrum:
        points = run.points.drop(columns=["start", "end"], errors="ignore").sort_values("point")
        if run.method == "cv":  # the distance correlation is not why the tuned model chose them
            points = points.drop(columns="dcor")
        names = {} if run.bands is None else {"point": "centre"}
        yield from explained("What was chosen", points.rename(columns=names))


def _how_many(run: Run) -> list[Block]:
    return [text(words.how_many(run)), figures(_frontiers(run))]


def _model_blocks(run: Run) -> Iterator[Block]:
    yield text(f"{words.cost(run)} {words.choice(run)}")
    yield text(words.pretreatment(run))
    yield text(_channel_ranges(run))
    plots = [figures(_spectra(run))]
    yield beside([*plots, *_how_many(run)] if len(run.parts) == 1 else plots, _chosen(run))
    if run.method == "cv" and run.bands is None and len(run.points):
        yield from importance_blocks(run)


def needs_blocks(run: Run) -> Iterator[Block]:
    """Points, channels and bands, and how many are enough; then the terms or the directions."""
    several, shared = len(run.parts) > 1, run.bands is not None
    if shared or not several:
        yield from _model_blocks(run)
    else:
        yield text(f"Each response has a model of its own. {words.total_cost(run)}")
    for part in run.parts if several else ():
        yield heading(part.y.columns[0])
        yield from _how_many(part) if shared else _model_blocks(part)
    if run.method == "sdr":
        yield heading("The directions")
        yield figures(_directions(run))
    distinct = run.first.confusion is None or len(run.first.confusion) <= len(PALETTE)
    if len(run.points) and distinct and (effects := list(islice(_effects(run), _MOST_EFFECTS))):
        yield heading("How each term acts")
        yield text(
            "Effects are on the scale of the model's link. Their 95% bands take the selection as "
            "given, so they are a guide and no test.",
            "quiet",
        )
        yield figures(effects)
    equation = (
        run.model.equation()
        if hasattr(run.model, "coef_") and has_equation(run.model.recipe_)
        else ""
    )
    if 0 < len(equation) <= _LONGEST_EQUATION:
        yield heading("The equation")
        yield code(equation)
