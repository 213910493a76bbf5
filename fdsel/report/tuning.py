"""How was the model chosen?"""

from collections.abc import Iterator

import pandas as pd

from fdsel.curves.labels import format_number
from fdsel.plotting.chart import Chart
from fdsel.plotting.curves import dcor_chart, stability_chart
from fdsel.plotting.forward import covariate_stability_chart, forward_path_chart
from fdsel.plotting.style import axis_scale
from fdsel.report import words
from fdsel.report.blocks import Block, figures, heading, items, text
from fdsel.report.columns import explained
from fdsel.report.run import Run

_MOST_TRIALS, _MOST_STEPS = 12, 40  # the chosen ones come first


def _charts(run: Run) -> Iterator[tuple[str, Chart]]:
    if run.method == "forward":
        caption = "Each candidate's relation to what the model has not yet explained."
        yield caption, forward_path_chart(run.model)
    elif not run.whole_spectrum and run.method != "cv":
        caption = "How strongly each position, alone, is related to the response."
        yield caption, dcor_chart(run.model)
    if (covariates := run.covariate_stability) is not None and any(covariates.selections):
        yield "How often the folds chose each covariate.", covariate_stability_chart(covariates)
    if run.stability is not None and run.stability.share.any():
        near = format_number(run.stability.tolerance, 3)
        caption = f"How often the folds chose each position, or one within {near} of it."
        step, share = run.chooser, run.stability.share
        across, chosen = axis_scale(step.layout_, run.model), share[step.positions_]
        yield caption, stability_chart(across, step.layout_.axis, share, step.points_, chosen)


def _sized(run: Run, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=dict.fromkeys(("points", "n_points"), f"{run.chosen}s"))


def _frontier(run: Run) -> Iterator[Block]:
    if run.first.frontier is not None and run.frontier is not None and len(run.points):
        yield text(
            "The held-out error at each size. Each fold repeated the whole calibration with the "
            "size fixed, so it need not equal the model's error above."
        )
        yield from explained(
            "The frontier", _sized(run, run.frontier.filter(regex="^(?!pls|basis)"))
        )


def tuning_blocks(run: Run) -> Iterator[Block]:
    """What was tried, for each model."""
    yield text(
        "Scores and correlations here guided the choices. They come from the samples that were "
        "fitted, so they are neither tests nor errors of the final model."
    )
    for part in run.parts:
        yield heading(part.y.columns[0] if len(run.parts) > 1 else "")
        yield items(words.method_lines(part))
        yield figures(_charts(part))
        most = _MOST_TRIALS if run.method == "cv" else _MOST_STEPS
        yield from explained("What was tried", _sized(part, part.steps), most)
        yield from _frontier(part)
