"""What do the spectra show?"""

from collections.abc import Iterator

import pandas as pd
from sklearn.base import BaseEstimator

from fdsel.plotting import pls
from fdsel.plotting.chart import PALETTE, Chart
from fdsel.plotting.exploring import pca_charts, pretreated_chart
from fdsel.report.blocks import Block, figures, heading
from fdsel.report.run import Run

_MOST_CURVES = 40


def _pretreater(run: Run) -> BaseEstimator | None:
    """What takes the run's spectra and changes them, if anything does."""
    if run.method in ("cv", "pls"):
        return None if run.bands is not None or run.chooser.pretreatment_ == "none" else run.chooser
    return run.model if run.method != "forward" and run.derivatives else None


def _batches(run: Run) -> pd.Series | None:
    """As colours: the groups, by number if they are many; or else the order of a series."""
    if run.groups is not None and run.groups.nunique() <= len(PALETTE):
        return run.groups.astype(str)
    if run.groups is not None:
        codes = pd.factorize(run.groups, sort=True)[0] + 1.0
        return pd.Series(codes, name=f"{run.groups.name}, by rank")
    order = run.first.design.order
    return None if order is None else pd.Series(order + 1.0, name="step in the series")


def _charts(run: Run) -> Iterator[tuple[str, Chart]]:
    y = run.y.iloc[:, 0]
    y = y if run.first.confusion is None else y.astype(str)
    which = "raw"
    if (model := _pretreater(run)) is not None:
        which, chart = "pretreated", pretreated_chart(model, run.spectra, y, _MOST_CURVES)
        first = "first " if ";" in getattr(model, "pretreatment_", "") else ""
        yield f"Calibration curves after the model's {first}pretreatment.", chart
    labels = [x for x in (y, _batches(run)) if x is not None]
    for x, chart in zip(labels, pca_charts(run.spectra, [*labels], model), strict=True):
        yield f"Principal components of the {which} calibration curves, by {x.name}.", chart


def _pls_charts(model: BaseEstimator) -> Iterator[tuple[str, Chart]]:
    caption = "The error that guided the number of components. It is optimistic."
    yield caption, pls.components_chart(model)
    yield "The loadings of the first components.", pls.pls_loadings_chart(model)
    yield "Importance in the projection. Above 1 is more than average.", pls.vip_chart(model)
    caption = "Each channel's variance that goes with the prediction, over the rest."
    yield caption, pls.selectivity_chart(model)


def spectra_blocks(run: Run) -> Iterator[Block]:
    """For each model: the pretreated curves and their scores; and the diagnostics of PLS."""
    for part in run.parts:
        yield heading(part.y.columns[0] if len(run.parts) > 1 else "")
        yield figures(_charts(part))
        if run.method == "pls":
            yield figures(_pls_charts(part.chooser))
